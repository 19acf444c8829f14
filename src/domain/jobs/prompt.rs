//! What a worker's model is told, around the text of its task.

use super::{brief::Reach, run::Purpose};
use crate::domain::{
    access::identity::{BUILDER, REVIEWER},
    tasks::Mode,
};

pub const ABOUT_CONTEXT: &str = "End with a short part headed \"Context\": say whether the context you had was enough, what \
                       else you would have wanted to see, and what you assumed.";

pub const AS_A_COVER: &str = "You have none of the room's tools. Your answer is reported for you.";
pub const FOR_A_GOAL: &str = "Plan how to reach this goal, in one step if it is small. Do not do the work.";
pub const FOR_A_REVIEW: &str = "Review another agent's work. Check it yourself: do not take its word.";
pub const FOR_A_MENTION: &str = "Take part in a discussion. Write only your comment: short, with the point first.";
pub const FOR_REWORK: &str =
    "Your last answer was sent back, or your question answered. Go on as what follows says, and answer in full.";
pub const FOR_CONFLICTS: &str = "The branch as it is now, the work that this task builds on and any earlier work of \
    its own did not merge cleanly. Resolve each conflict first, keeping what both sides meant, and remove every marker: \
    with one left, the job fails. Between `=======` and `>>>>>>>` stands the named task's version. A binary, encrypted or \
    deleted file has no markers, and holds only one side. `git cat-file --filters COMMIT:PATH` gives that task's version.";
pub const VERDICT_REQUIRED: &str = "As the very last line, write `VERDICT: pass` or `VERDICT: fail`. If only the \
    owner can settle something, write `QUESTION: ` and your question there instead.";
pub const QUESTION_ALLOWED: &str = "If you cannot go on without the owner, end with `QUESTION: ` and your question.";
pub const VERDICT_ALLOWED: &str = "If asked to verify something, end with `VERDICT: pass` or `VERDICT: fail`.";
pub const STEPS_ALLOWED: &str = "If the plan lacks a step, propose it in a fenced block tagged `plan`: \
    {\"title\", \"steps\": [{\"key\", \"title\", \"instructions\", \"assigned_to\"}]}.";
pub const FOR_LATE_NOTES: &str = "The owner has sent the following while you worked. Follow it, keeping the work that \
    it does not change. Then give your whole answer, in the form that was first asked for.";
pub const VERDICT_AGAIN: &str = "Your answer's verdict is missing, cannot be read, or contradicts itself. Do no more \
    work, and change nothing. Reply with one line alone: `VERDICT: pass` if all is well and the work that depends on \
    this can go on, or else `VERDICT: fail`.";

pub fn for_consultation(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::Ask => {
            "Another AI agent asks for your independent view. Answer the question first, then give your reasons. \
             Disagree where you have grounds to, and keep what you verified apart from what you believe."
        }
        Purpose::ReviewPlan => {
            "Review this plan before anyone carries it out. Begin with a verdict: go ahead, revise, or stop. Then name \
             missing steps, steps in the wrong order, risky assumptions and whatever is hard to undo. Offer a simpler \
             plan if one reaches the same goal, and say how to tell that it worked."
        }
        Purpose::ReviewCode => {
            "Review this code. Look for wrong behaviour, security holes, lost data, races and missing tests before \
             style. List findings from most to least severe, each with its file and line, an input that shows it, and \
             a fix. If you find nothing serious, say so."
        }
        Purpose::DebugIssue => {
            "Help find the cause of this fault. Rank the likely root causes, with the evidence for and against each. \
             Give the quickest check that tells them apart, then the smallest fix for the likeliest and a test that \
             would have caught it."
        }
        Purpose::ArchitectureReview => {
            "Review this architecture against its goals and constraints. Weigh its boundaries, who owns which data, \
             how it fails, how it grows and what it costs to run. Compare it with the best alternative, name the \
             decisions that are hard to reverse, and recommend one course."
        }
    }
}

pub fn for_job(mode: Mode, can_write: bool) -> &'static str {
    match (mode, can_write) {
        (Mode::ReadOnly, _) => "Investigate the following, and report what you find with the evidence for it.",
        (Mode::Write, true) => {
            "Implement this in your folder, and do not commit. Publish or spend nothing unless it says to. Report what \
             you changed, how you checked it, and what is left."
        }
        (Mode::Write, false) => {
            "Carry out the following. You cannot touch files, so give any change as a patch, and say that it is not \
             applied."
        }
    }
}

/// How to give a plan. `roles` are those that someone is there to take.
pub fn plan_format(is_required: bool, roles: &[String]) -> String {
    let has = |role: &str| roles.iter().any(|known| known == role);
    let opening = if is_required { "End with the plan" } else { "To propose work, add a plan" };
    let builder = if has(BUILDER) { BUILDER } else { roles.first().map_or(BUILDER, String::as_str) };
    let review = if has(REVIEWER) { format!(", \"review_by\": \"{REVIEWER}\"") } else { String::new() };
    format!(
        "{opening}, as JSON in a fenced block tagged `plan`:\n\
         {{\"title\": \"…\", \"instructions\": \"the goal\", \"steps\": [{{\"key\": \"a\", \"title\": \"…\", \
         \"instructions\": \"…\", \"assigned_to\": \"{builder}\"{review}, \"depends_on\": []}}]}}\n\
         A step gets only the work of the keys in `depends_on`. Roles: {}.",
        roles.join(", ")
    )
}

pub fn plan_again(reason: &str) -> String {
    format!(
        "The room cannot take your plan: {reason}\n\nDo no more work, and change nothing. Reply with the whole plan \
         again, mended, as JSON in a fenced block tagged `plan`."
    )
}

/// A titled part of a prompt.
pub fn section(heading: &str, body: &str) -> String {
    format!("\n\n## {heading}\n\n{body}")
}

pub fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| format!("- {}", item.as_ref())).collect::<Vec<_>>().join("\n")
}

/// In a fence that nothing in the text can close.
pub fn fenced(text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}\n{text}\n{fence}")
}

/// What follows the opening.
pub fn restraint(mode: Mode, may_build: bool) -> &'static str {
    match mode {
        Mode::Write => "",
        Mode::ReadOnly if may_build => " You may build and run tests, but change no file that git tracks.",
        Mode::ReadOnly => " This is read-only: create, change and delete nothing.",
    }
}

pub fn for_sandbox(Reach { grants, are_commands_offline }: Reach) -> String {
    let network = if are_commands_offline { "Your commands have no network" } else { "The network is open" };
    let granted = if grants.is_empty() { String::new() } else { format!(" Granted: {}.", grants.join(", ")) };
    format!(
        "A sandbox lets you reach only it, `$TMPDIR` and the toolchains. {network}.{granted} If that stops you, do not \
         work around it or call the work done: ask for `--allow-read PATH`, `--allow-write PATH` or `--env NAME`."
    )
}

/// `attachments` are further [`section`]s.
pub fn compose(opening: &str, request: &str, attachments: &str, closing: &str) -> String {
    format!("{opening}{}{attachments}\n\n{closing}\n", section("Request", request))
}
