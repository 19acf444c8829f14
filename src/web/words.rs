//! The room's own terms, in the words that the owner uses.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::{
    domain::{
        access::identity::{OWNER, ROOM},
        jobs::run::ErrorType,
        record::event::Verb,
        spelling::short,
        tasks::Status,
        text,
    },
    room::{TaskLink, TaskView},
    web::show::{local, quoted},
};

/// What the room writes for programs: a field that a refusal begins with, a time, an id, and a name with underscores.
static TERM: LazyLock<Regex> = LazyLock::new(|| {
    let terms = r"(?x) ^`(?<field>\w+)` | (?<time>\d{4}-\d\d-\d\dT[\d:.]+Z)
        | (?<id>[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12})
        | (?<name>\b[a-z]+(_[a-z]+)+\b(\.\w|/)? | ^claimed\b)
        | (?<seen>since\ version\ \d+) | (?<version>\ at\ version\ \d+) | (?<owner>\bthe\ owner:|\bfrom\ owner\b)";
    Regex::new(terms).expect("the pattern is valid")
});

/// It reads well after "is".
pub fn status(status: &Status) -> &'static str {
    match status {
        Status::PendingApproval => "proposed",
        Status::Claimed => "in progress",
        Status::NeedsInput => "waiting for your answer",
        Status::InReview => "in review",
        Status::ApprovalRequired => "ready for you",
        other => other.into(),
    }
}

pub fn actor(name: &str) -> &str {
    match name {
        OWNER => "you",
        ROOM => "the room",
        other => other,
    }
}

/// What an event says happened, as a heading.
pub fn deed(verb: &Verb) -> String {
    let words = match verb {
        Verb::Submitted => "created",
        Verb::DispatchApproved => "approved to start",
        Verb::DispatchRejected => "rejected",
        Verb::Claimed => "taken on",
        Verb::LeaseRenewed => "still at work",
        Verb::Stalled => "gone quiet",
        Verb::Released => "handed back",
        Verb::Asked => "question asked",
        Verb::LateResult => "result came too late",
        Verb::WorkKept => "half-done work kept",
        Verb::CompletionApproved => "result accepted",
        Verb::CompletionRejected => "sent back",
        Verb::Reassigned => "queued again",
        Verb::Offered => "offered to other agents",
        Verb::CheckRequested => "check asked for",
        Verb::Merged => "steps merged",
        Verb::LandingRequested => "landing begun",
        Verb::Amended => "its steps or files changed",
        Verb::StepsEnded => "all steps ended",
        Verb::PlanEnded => "its plan ended",
        Verb::Unpaused => "resumed",
        Verb::ScheduleTicked => "schedule due",
        Verb::TokenRotated => "token replaced",
        Verb::Granted => "connector let in",
        Verb::TokensIssued => "connector signed in",
        Verb::GrantRevoked => "connector shut out",
        Verb::Forbidden => "refused",
        other => &other.to_string().replace('_', " "),
    };
    capitalised(words)
}

fn field(name: &str) -> &str {
    match name {
        "body" => "the comment",
        "query" => "the search",
        "depends_on" => "the list of what it waits for",
        "instructions" => "the text of the instructions",
        "since" | "until" => "the period",
        "name" => "the name",
        "goal" => "the goal",
        "note" => "the note",
        "project" => "the project",
        "title" => "the title",
        other => other,
    }
}

fn capitalised(words: &str) -> String {
    let first = text::head(words, 1);
    first.to_uppercase() + &words[first.len()..]
}

fn reworded(term: &Captures) -> Option<String> {
    let (kind, word) = TERM.capture_names().flatten().find_map(|kind| Some((kind, term.name(kind)?.as_str())))?;
    Some(match kind {
        "field" => field(word).into(),
        "time" => local(word.parse().ok()?),
        "id" => short(word).into(),
        "name" if word.parse::<ErrorType>().is_ok() => word.replace('_', " "),
        "name" => status(&word.parse().ok()?).into(),
        "seen" => "since you read it".into(),
        "owner" => word.replace("the owner", "you").replace("owner", "you"),
        _ => String::new(),
    })
}

/// One of the room's messages, for a person. Its times are in the zone of the machine that runs the room.
pub fn plain(message: &str) -> String {
    let replaced = TERM.replace_all(message, |term: &Captures| reworded(term).unwrap_or_else(|| term[0].to_owned()));
    text::reveal(&replaced.replace('`', ""))
}

/// Why a task failed, with the kind of failure that a worker puts first in plain words.
pub fn failure(text: &str) -> String {
    match text.split_once(": ") {
        Some((kind, rest)) if kind.parse::<ErrorType>().is_ok() => {
            format!("{}: {rest}", capitalised(&kind.replace('_', " ")))
        }
        _ => text.into(),
    }
}

/// What a queued task waits for, after "waits for".
pub fn wait(task: &TaskView) -> Option<String> {
    let is_broken = |other: &&TaskLink| matches!(other.status, Status::Failed | Status::Rejected | Status::Cancelled);
    match task.after.iter().find(is_broken) {
        Some(other) if task.is_blocked() => {
            let fate = if other.status == Status::Failed { "has" } else { "was" };
            Some(format!("{}, which {fate} {}", quoted(&other.title), other.status))
        }
        _ => task.waiting_for.as_deref().map(plain),
    }
}

pub fn sentence(message: &str) -> String {
    capitalised(&plain(message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_in_the_owners_words() {
        assert_eq!(
            plain("it has changed since version 1: it is now needs_input at version 2."),
            "it has changed since you read it: it is now waiting for your answer."
        );
        assert_eq!(sentence("`body` is empty. Send some text."), "The comment is empty. Send some text.");
        assert_eq!(
            sentence("this task is in_review. Cancel its check, 4dd70b93-0000-4000-8000-0123456789ab, in `my_repo`."),
            "This task is in review. Cancel its check, 4dd70b93, in my_repo."
        );
    }
}
