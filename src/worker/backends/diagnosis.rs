//! Telling a failure's kind: by its code and status first, and by its words only where those leave it open.

use std::sync::LazyLock;

use regex::{RegexSet, regex};

use crate::domain::jobs::run::ErrorType::{self, *};

/// Vendors' codes, spelled in lower case without underscores.
const CODES: [(ErrorType, &[&str]); 6] = [
    (
        Quota,
        &[
            "insufficientquota",
            "usagelimitreached",
            "usagelimitexceeded",
            "usagenotincluded",
            "billingerror",
            "billinghardlimitreached",
            "billingnotactive",
            "exceededcurrentquotaerror",
            "terminalquotaerror",
            "balancedepleted",
            "accountonhold",
        ],
    ),
    (
        NotSignedIn,
        &["invalidapikey", "apikeyinvalid", "authenticationerror", "authenticationfailed", "oauthorgnotallowed"],
    ),
    (UnknownModel, &["modelnotfound", "modeldecommissioned"]),
    (PromptTooLarge, &["contextlengthexceeded", "contextwindowexceeded", "requesttoolarge"]),
    (RateLimited, &["ratelimitexceeded"]),
    (Unreachable, &["overloadederror", "serveroverloaded", "serverisoverloaded"]),
];

/// Naming a quota is not enough: it must be said to be used up. The wordings are those of Claude Code, Codex, Gemini
/// CLI and Hermes.
const USED_UP: &str = r"(?x)
    \b(exceeded|exhausted|reached|hit|out\ of|used\ (up|all)|insufficient)\b [^.]{0,40}
        \b(quota|credits?|balance|funds|(usage|spend|spending|session|\d-hour|daily|weekly|monthly)\ (limits?|cap))\b
    | \b(quota|credits?|balance|(usage|spend|spending|session|\d-hour|daily|weekly|monthly)\ limits?)\b [^.]{0,30}
        \b(exceeded|exhausted|reached|used\ up|too\ low|depleted)\b
    | (hit|reached)\ your\ ((opus|sonnet|fable|plan)\ )?limit | exhausted\ your\ capacity | out\ of\ (extra\ )?usage
    | payment\ required | billing\ hard\ limit | ((n.t|not)\ have\ any|no\ usable|top\ up\ your|requires\ usage)\ credits
    | seat\ type\ doesn.t\ include | usage\ (allocation\ has\ been\ disabled|limit\ is\ set\ to)
    | to\ use\ codex\ with\ your\ chatgpt\ plan";

/// Of those that match one error, the first counts.
const SIGNS: [(ErrorType, &str); 8] = [
    (
        NotInstalled,
        r"(?x) \benv:\ \W*(node|bun|deno|python[0-9.]*)\W*:\ no\ such\ file | \bnode:\ (command\ )?not\ found
        | \bnode\W*\ is\ not\ recognized | bad\ interpreter | ^error:\ the\ program\ .*\ cannot\ be\ started | ^bwrap:\ execvp
        | missing\ optional\ dependency\ @",
    ),
    (Quota, USED_UP),
    (
        NotSignedIn,
        r"(?x) unauthori[sz]ed | not\ (logged|signed)\ in | (log|sign)\ ?in\ again | codex\ login | run\ /login
        | (invalid|incorrect|missing|no)\ (x-)?api.key | api.key\ (is\ )?(not\ valid|invalid|missing|expired)
        | authentication\ (failed|required|error) | no\ inference\ provider | failed\ to\ authenticate
        | (oauth\ (token|session)|login|refresh\ token|credentials)\ (has\ |have\ |was\ )?(expired|revoked)
        | (token|session)\ could\ not\ be\ refreshed | ^\W*session\ expired",
    ),
    (UnknownModel, r"(unknown|invalid|unsupported) model|model\b.{0,80}(not found|not exist|not supported)"),
    (PromptTooLarge, r"context.(length|window|size)|(input|prompt) (is )?(too (long|large)|exceeds)"),
    (
        AnswerCutShort,
        r"max_output_tokens|incomplete response|response (was )?truncated|output (length limit|token maximum)",
    ),
    (RateLimited, r"\brate.?limit(s|ed)?\b|too many requests|temporarily limiting"),
    (
        Unreachable,
        r"(?x) overloaded | high\ demand | at\ capacity | temporar(ily|y\ (error|failure)) | bad\ gateway
        | (service|server|model).{0,20}unavailable | gateway\ time-?out | stream\ disconnected | econn(reset|refused)
        | connection\ (error|reset|refused|closed|failed) | error\ sending\ request | network\ error
        | \bretriableerror | capacity\ is\ unavailable",
    ),
];

/// `error` is one error: a line, a message, or an API's JSON.
pub fn classify(status: Option<u16>, error: &str) -> ErrorType {
    // What a failed test says is about the code under test, and not about the back end.
    let failed_test = regex!(
        r"(?i)\bassert(ion)?(error)?\b|\bexpected\b.*\b(got|received|actual)\b|^\W*(fail(ed)?|not ok)\b.*\btests?[_/]"
    );
    if status.is_none() && failed_test.is_match(error) {
        return BackendError;
    }
    // A bare number is no status: it may be a line's, or what a test expected.
    let named_status =
        regex!(r#"(?i)(?:^|\b(?:HTTP(?:/[0-9.]+)?|status|code|error|rejected)[ :=("]+)([45][0-9]{2})\b"#);
    let status = status.or_else(|| named_status.captures(error)?[1].parse().ok());
    match by_code(error) {
        Some(RateLimited) => by_window(error).unwrap_or(RateLimited),
        Some(kind) => kind,
        None => by_status(status, error),
    }
}

fn by_code(error: &str) -> Option<ErrorType> {
    let named: Vec<String> =
        regex!("(?i)[a-z0-9_]+").find_iter(error).map(|word| word.as_str().replace('_', "").to_lowercase()).collect();
    let is_named = |code: &&str| named.iter().any(|word| word == code);
    CODES.iter().find(|(_, codes)| codes.iter().any(is_named)).map(|(kind, _)| *kind)
}

fn by_status(status: Option<u16>, error: &str) -> ErrorType {
    let said = by_words(error);
    let Some(status) = status else { return said };
    match (status, said) {
        (402, _) | (400 | 403, Quota) => Quota,
        (403 | 404, UnknownModel) => UnknownModel,
        (401 | 403, _) => NotSignedIn,
        (413, _) => PromptTooLarge,
        (429, Quota) => Quota,
        (429, _) => by_window(error).unwrap_or(RateLimited),
        (408 | 409 | 500.., _) => Unreachable,
        (300.., RateLimited | Unreachable) => BackendError,
        (_, said) => said,
    }
}

fn by_words(error: &str) -> ErrorType {
    static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
        RegexSet::new(SIGNS.map(|(_, pattern)| format!("(?i){pattern}"))).expect("the patterns are valid")
    });
    let first = PATTERNS.matches(&regex!("(?i)disk quota").replace_all(error, "")).iter().next();
    match first.map_or(BackendError, |at| SIGNS[at].0) {
        Quota => by_window(error).unwrap_or(Quota),
        kind => kind,
    }
}

/// Vendors call both a limit and a quota by either name. What differs is how long it lasts.
pub fn by_window(error: &str) -> Option<ErrorType> {
    let long_window = regex!(r"(?i)per[ _-]?(day|week|month)|\b[RT]PD\b");
    let short_window = regex!(r"(?i)per[ _-]?(min|sec)|\b[RT]PM\b|retry in [0-9.]+ ?(m?s|seconds?)\b");
    if long_window.is_match(error) {
        return Some(Quota);
    }
    short_window.is_match(error).then_some(RateLimited)
}

/// Whether the error says that its limit is about the pace of requests, which a wait mends.
pub fn is_passing_limit(error: &str) -> bool {
    by_window(error) == Some(RateLimited) || error.contains("temporarily limiting")
}

/// The line of a program's output that says why it failed. Earlier ones may be of errors that it got over, so they
/// count only if all after them merely say that it failed.
pub fn last_error_line(output: &str) -> Option<&str> {
    let error_word = regex!(r"(?i)(error|exception)\b|\b(fail|fatal|panic)");
    // Warnings, progress, and the frames of a stack trace are no errors.
    let aside = regex!(
        r#"(?i)^[^a-z]*(?:T[0-9:.Z]+[^a-z]*)?([a-z]*warn(ing)?|info|debug|note|hint|retrying)\b|^ +(at |File ")"#
    );
    let lines = output.lines().rev().filter(|line| !aside.is_match(line));
    let mut errors = lines.filter(|line| error_word.is_match(line) || classify(None, line) != BackendError).peekable();
    let last = *errors.peek()?;
    errors.find(|line| !is_vague(line)).or(Some(last))
}

/// Whether the line says little more than that something failed.
pub fn is_vague(line: &str) -> bool {
    const EMPTY_WORDS: &str = "a above after agent an aborted aborting code command critical details did error errors \
        execution exit exited exiting fail failed failure fatal for has internal job log logs non not object occurred \
        process program request run see something status task the to turn unexpected unknown was went with wrong zero";
    let words = line.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    let telling = words.filter(|word| !EMPTY_WORDS.split(' ').any(|empty| word.eq_ignore_ascii_case(empty)));
    telling.count() < 3 && classify(None, line) == BackendError
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_or_a_status_outweighs_the_words() {
        let credits = "Your team has either used all available credits or reached its monthly spending limit.";
        let daily = r#"You exceeded your current quota. Retry in 3s. {"quotaId":"GenerateRequestsPerDayPerProject"}"#;
        for (status, error, kind) in [
            (429, "Quota exceeded for metric 'requests per minute'. Please retry in 1s.", RateLimited),
            (429, r#"{"code":"rate_limit_exceeded","message":"Raise your quota under billing."}"#, RateLimited),
            (429, r#"{"code":"rate_limit_exceeded","message":"Limit reached on tokens per day (TPD)"}"#, Quota),
            (429, "Slow down. See your quota in the console.", RateLimited),
            (429, r#"{"type":"usage_limit_reached"}"#, Quota),
            (429, daily, Quota),
            (429, credits, Quota),
            (403, credits, Quota),
            (403, "Your newly created team doesn't have any credits yet.", Quota),
            (429, r#"{"type":"exceeded_current_quota_error","message":"Suspended."}"#, Quota),
            (400, "Your credit balance is too low to access the API.", Quota),
            (400, "API key not valid. Please pass a valid API key.", NotSignedIn),
            (400, "`quota` is not a known parameter", BackendError),
            (401, "No quota was exceeded: the key is unknown.", NotSignedIn),
            (503, "The authentication failed to load, and the quota service is down.", Unreachable),
        ] {
            assert_eq!(classify(Some(status), error), kind, "{status} {error}");
        }
    }

    #[test]
    fn only_a_programs_last_error_line_counts() {
        for (output, kind) in [
            ("FAILED: expected 200, got 500", BackendError),
            ("FAILED: expected 200, got 401", BackendError),
            ("FAILED tests/test_quota.py::test_rate_limit - AssertionError", BackendError),
            ("FAILED tests/test_bank.py::test_withdraw - ValueError: insufficient balance", BackendError),
            ("AssertionError: insufficient balance", BackendError),
            ("Error: expected status 200, got status 401", BackendError),
            ("FAILED: You've hit your usage limit.", Quota),
            ("cp: error writing 'a': Disk quota exceeded", BackendError),
            ("HTTP 429, trying once more\nTypeError: x is undefined\n    at rate.limit (a.js:429:7)", BackendError),
            ("2026-01-01T10:00:00Z WARN quota exceeded\nDone, with nothing to show", BackendError),
            ("Error: connection reset\nError: You've hit your usage limit.\nSee the pricing page.", Quota),
            ("You've hit your limit · resets 3pm", Quota),
            ("Error: quota exceeded\nError: HTTP 503", Unreachable),
            ("ERROR: You hit your spend cap set in your workspace.\nError: turn failed (exit code 1)", Quota),
            ("TerminalQuotaError: Come back tomorrow\nAn unexpected critical error occurred:[object Object]", Quota),
            ("Error: Invalid API key\nError: could not complete\nFatal: command failed", NotSignedIn),
            ("Error: quota exceeded\nError: cannot open settings.json", BackendError),
            ("Billing or credits exhausted: no usable credits", Quota),
            ("/usr/bin/env: ‘node’: No such file or directory", NotInstalled),
            ("'\"node\"' is not recognized as an internal or external command,", NotInstalled),
            ("Selected model is at capacity. Please try a different model.", Unreachable),
            ("Invalid API key · Please run /login", NotSignedIn),
            ("openai.RateLimitError: Error code: 429 - {'code': 'insufficient_quota'}", Quota),
            ("exceeded retry limit, last status: 429 Too Many Requests", RateLimited),
        ] {
            assert_eq!(last_error_line(output).map_or(BackendError, |line| classify(None, line)), kind, "{output}");
        }
    }
}
