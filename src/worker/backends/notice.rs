//! Telling a vendor's notice of a failure from an answer. Some programs print one in its place, and exit with 0.

use regex::regex;

use super::diagnosis::classify;
use crate::domain::jobs::run::ErrorType;

/// In bytes. No notice is longer.
const LONGEST: usize = 1_000;

pub fn is_failure(answer: &str) -> bool {
    // This is the whole first sentence of a notice, as Claude Code, Codex and Gemini CLI word them.
    let headline = regex!(
        r"(?ix) ^\W* (
          you(.ve|\ have)?\ (hit|reached|exceeded|exhausted)\ your\ (\S+\ ){0,3}(limit|cap|quota|capacity)
            (\ (for|on|set)\ .*)?
        | (you.re|your\ (org|workspace)\ is)\ out\ of\ (extra\ usage|usage(\ credits)?|credits)
        | (\S+\ ){0,2}(usage|session|spend|\d-hour|daily|weekly|monthly)\ limit\ reached(\ for\ .*)?
        | your\ seat\ type\ doesn.t\ include\ .* | your\ usage\ allocation\ has\ been\ disabled.*
        | your\ group.s\ usage\ limit\ is\ set\ .* | (\S+\ ){1,2}requires\ usage\ credits
        | credit\ balance\ is\ too\ low | quota\ exceeded | to\ use\ codex\ with\ your\ chatgpt\ plan,.*
        | invalid\ api\ key | not\ logged\ in | (login|session|oauth\ token)\ (expired|revoked)
        | failed\ to\ authenticate(:\ .*)? | your\ access\ token\ could\ not\ be\ refreshed.*
        | prompt\ is\ too\ long
        ) \W*$"
    );
    // Each further sentence of a notice begins so. An answer that explains the notice goes on in other ways.
    let advice = regex!(
        r"(?ix) ^\W* ( [0-9]{10}$ | (it\ |access\ |your\ (\S+\ ){1,3})?resets?\b | usage-credits | upgrade | try\ again
        | please | visit | ask\ (an|your) | add\ (funds|credits) | increase | switch | run | check\ your | fix\ external
        | to\ get\ more | contact\ your | see\ usage | (log|sign)\ in | set\ claude_ | api\ error )"
    );
    // Agents introduce an error of their model's service so, whatever it says.
    let wrapper = regex!(r"(?i)^\W*(api error\b.{0,20}:|error: ((non)?retriable|connect)error:)");

    let answer = answer.trim();
    if answer.len() > LONGEST {
        return false;
    }
    let mut sentences = regex!(r"\.\s+|\s*[·∙•|\n]\s*").split(answer).filter(|sentence| !sentence.is_empty());
    let is_worded_so = sentences.next().is_some_and(|first| headline.is_match(first));
    (is_worded_so && sentences.all(|sentence| advice.is_match(sentence)))
        || (wrapper.is_match(answer) && !answer.contains("\n\n"))
        || (regex!(r"(?i)^\W*error: [^\n]*$").is_match(answer) && classify(None, answer) != ErrorType::BackendError)
}

#[cfg(test)]
mod tests {
    use super::{super::Fault, *};

    #[test]
    fn each_vendors_notice_is_a_failure_of_its_kind() {
        use ErrorType::*;
        for (notice, kind) in [
            ("You've hit your weekly limit · resets 7am (UTC)\n", Quota),
            ("You've hit your Opus limit · resets Jan 2, 2pm", Quota),
            ("You've hit your channel's monthly spend limit. Run /usage-credits to raise it", Quota),
            ("You've reached your Fable limit for this week. Switch models?", Quota),
            ("You're out of usage credits", Quota),
            ("Your org is out of usage · add funds to continue", Quota),
            ("Your seat type doesn't include extra usage", Quota),
            ("Your usage allocation has been disabled by your admin", Quota),
            ("Your group's usage limit is set to $0", Quota),
            ("Fable 5 requires usage credits", Quota),
            ("Claude AI usage limit reached|1798566063", Quota),
            ("5-hour limit reached ∙ resets 3am", Quota),
            ("Credit balance is too low", Quota),
            ("You hit your spend cap set by the owner of your workspace.", Quota),
            ("You hit your spend cap set in your workspace. Increase your spend cap to continue.", Quota),
            ("Your workspace is out of credits. Ask your workspace owner to refill in order to continue.", Quota),
            ("You’ve hit your usage limit for gpt. Switch to another model now, or try again at 3:05 PM.", Quota),
            ("To use Codex with your ChatGPT plan, upgrade to Plus: https://chatgpt.com/explore/plus.", Quota),
            ("Quota exceeded. Check your plan and billing details.", Quota),
            ("You have exhausted your daily quota on this model.", Quota),
            ("Usage limit reached for all Pro models.\nAccess resets at 3:05 PM.", Quota),
            ("Failed to authenticate: OAuth session expired and could not be refreshed", NotSignedIn),
            ("Failed to authenticate: this login reached its time limit · Sign in again to continue", NotSignedIn),
            ("OAuth token revoked · Please run /login", NotSignedIn),
            ("Your access token could not be refreshed. Please log out and sign in again.", NotSignedIn),
            ("API Error: Server is temporarily limiting requests (not your usage limit)", RateLimited),
            ("API Error: Repeated 529 Overloaded errors", Unreachable),
            ("Error: RetriableError: [aborted] The stream stalled", Unreachable),
            ("Error: NonRetriableError: The provider refused", BackendError),
            ("Prompt is too long", PromptTooLarge),
        ] {
            assert_eq!(Fault::in_place_of_answer(notice).map(|fault| fault.kind), Some(kind), "{notice}");
        }
    }

    #[test]
    fn an_answer_about_limits_is_an_answer() {
        for answer in [
            "Claude prints \"You've hit your weekly limit · resets 7am (UTC)\" and exits with 0.",
            "You've hit your weekly limit because the loop never ends.",
            "You've hit your weekly limit. That message means that the plan is used up.",
            "The weekly limit is reached on Fridays.",
            "It prints:\n\nYou've hit your weekly limit · resets 7am (UTC)",
            "API Error: 500 is what the log shows.\n\nThe cause is a null pointer.",
            "error: unused variable `x`",
        ] {
            assert!(!is_failure(answer), "{answer}");
        }
    }
}
