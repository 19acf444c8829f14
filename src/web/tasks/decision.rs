//! The owner's decisions and edits, as forms.

use axum::extract::Path;

use super::{
    detail::{Place, Refused, render_task},
    typed::Typed,
};
use crate::{
    domain::{
        access::policy::Action,
        error::{Result, refuse},
    },
    room::{DecisionArgs, TaskDetail, TaskLink, TaskView},
    web::{
        form::{Posted, done},
        page::Outcome,
        session::Visit,
        show::{Status, quoted, words},
    },
};

fn titles(links: &[TaskLink]) -> String {
    links.iter().map(|link| quoted(&link.title)).collect::<Vec<_>>().join(", ")
}

/// What the owner is asked before a task is cancelled.
pub fn cancel_question(task: &TaskView, dependants: &[TaskLink]) -> String {
    let mut question = match &task.claimed_by {
        Some(holder) if task.status == Status::Claimed => {
            format!("Stop {holder}’s work on {}, and cancel it for good?", quoted(&task.title))
        }
        _ => format!("Cancel {} for good?", quoted(&task.title)),
    };
    if task.is_plan() {
        question += " Its unfinished steps end with it.";
    }
    if !dependants.is_empty() {
        question += &format!(" That blocks what waits for it: {}.", titles(dependants));
    }
    question
}

/// What the owner is asked before a task is taken from whoever is at work on it.
pub fn reassign_question(task: &TaskView) -> Option<String> {
    let title = quoted(&task.title);
    match task.status {
        Status::Claimed => Some(format!("End {}’s work on {title}, and queue it again?", task.claimed_by.as_ref()?)),
        Status::InReview => Some(format!("End the review of {title}, and queue it again?")),
        _ => None,
    }
}

/// What a decision has led to.
fn outcome(action: Action, is_note: bool, TaskDetail { task, dependants, .. }: &TaskDetail) -> String {
    let title = quoted(&task.title);
    match (action, task.status) {
        (Action::ApproveTask | Action::LandTask, _) if task.landing.is_some() => format!("Began to land {title}."),
        (Action::CheckTask, _) => format!("Began to check {title} again."),
        (Action::ApproveTask, _) if task.extends.is_some() => format!("Added the steps of {title} to their plan."),
        (Action::ApproveTask, Status::Completed) => format!("Accepted the result of {title}. It is completed."),
        (Action::ApproveTask, _) => format!("Approved {title} to start."),
        (Action::RejectTask, _) if task.next_try.is_some() => format!("Rejected {title}. Its goal is planned again."),
        (Action::RejectTask, Status::Rejected) => format!("Rejected {title}."),
        (Action::RejectTask, _) => format!("Sent {title} back."),
        (Action::AnswerTask, _) => format!("Answered the question on {title}."),
        (Action::ReassignTask, _) => {
            let waits = words::wait(task).map(|reason| format!(" It waits for {reason}."));
            format!("Queued {title} for {}.{}", task.assigned_to, waits.unwrap_or_default())
        }
        (Action::CancelTask, _) => {
            let blocked = (!dependants.is_empty()).then(|| format!("Now blocked: {}.", titles(dependants)));
            let parts = [Some(format!("Cancelled {title}.")), task.leftovers(), blocked];
            parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
        }
        _ if is_note => format!("Sent your note on {title}. {}", task.fate_of_note().unwrap_or_default()).trim().into(),
        _ => format!("Saved your changes to {title}."),
    }
}

/// Does what the button with this value says, and tells what has come of it.
pub async fn carry_out(visit: &Visit, button: &str, ruling: DecisionArgs) -> Result<String> {
    let action = match button {
        "approve" => Action::ApproveTask,
        "reject" => Action::RejectTask,
        "answer" => Action::AnswerTask,
        "reassign" => Action::ReassignTask,
        "cancel" => Action::CancelTask,
        "check" => Action::CheckTask,
        "land" | "land_unchecked" => Action::LandTask,
        "edit" | "note" => Action::EditTask,
        _ => refuse!(InvalidArgument, "the form names no decision."),
    };
    let id = ruling.task_id.clone();
    done(visit.room.decide(&visit.once(&id), action, ruling).await)?;
    Ok(outcome(action, button == "note", &visit.room.task_detail(&visit.owner, &id, 0).await?))
}

pub async fn decide(Path(id): Path<String>, Posted(visit, typed): Posted<Typed>) -> Outcome {
    let task = visit.room.task_detail(&visit.owner, &id, 0).await?.task;
    let typed = typed.into_changes_to(&task);
    let ruling = if typed.action == "note" { typed.note_alone() } else { typed.ruling() };
    match carry_out(&visit, &typed.action, ruling).await {
        Ok(told) => visit.tell(&typed.next, &told),
        Err(refusal) => {
            let refused = Refused { typed, refusal: Some(refusal), ..Refused::default() };
            render_task(&visit, &task.id, Place::default(), refused).await
        }
    }
}
