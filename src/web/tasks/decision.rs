//! The owner's decisions and edits, as forms.

use axum::extract::Path;

use super::{
    detail::{Place, render_task},
    typed::Typed,
};
use crate::{
    domain::{access::policy::Action, error::error},
    room::{Dossier, Link, TaskView},
    web::{
        form::{Posted, done},
        page::Outcome,
        show::{Status, quoted, with_local_times},
    },
};

fn titles(links: &[Link]) -> String {
    links.iter().map(|link| quoted(&link.title)).collect::<Vec<_>>().join(", ")
}

/// What the owner is asked before a task is cancelled.
pub fn cancel_question(task: &TaskView, dependants: &[Link]) -> String {
    let mut question = format!("Cancel {} for good?", quoted(&task.title));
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
fn outcome(action: Action, is_note: bool, Dossier { task, dependants, .. }: &Dossier) -> String {
    let title = quoted(&task.title);
    match (action, task.status) {
        (Action::ApproveTask | Action::LandTask, _) if task.landing.is_some() => format!("{title} is being landed."),
        (Action::CheckTask, _) => format!("{title} is being checked again."),
        (Action::ApproveTask, _) if task.extends.is_some() => format!("Added the steps of {title} to their plan."),
        (Action::ApproveTask, Status::Completed) => format!("Approved the result of {title}. It is completed."),
        (Action::ApproveTask, _) => format!("Approved {title} to start."),
        (Action::RejectTask, _) if task.next_try.is_some() => format!("Rejected {title}. Its goal is planned again."),
        (Action::RejectTask, Status::Rejected) => format!("Rejected {title}."),
        (Action::RejectTask, _) => format!("Sent {title} back."),
        (Action::AnswerTask, _) => format!("Answered the question on {title}."),
        (Action::ReassignTask, _) => {
            let waits = task.waiting_for.as_ref().map(|reason| format!(" It waits for {}.", with_local_times(reason)));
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

pub async fn decide(Path(id): Path<String>, Posted(visit, typed): Posted<Typed>) -> Outcome {
    let action = match typed.action.as_str() {
        "approve" => Action::ApproveTask,
        "reject" => Action::RejectTask,
        "answer" => Action::AnswerTask,
        "reassign" => Action::ReassignTask,
        "cancel" => Action::CancelTask,
        "check" => Action::CheckTask,
        "land" | "land_unchecked" => Action::LandTask,
        "edit" | "note" => Action::EditTask,
        _ => return Err(error!(InvalidArgument, "the form names no decision.").into()),
    };
    let room = &visit.room;
    let task = room.dossier(&visit.owner, &id, 0).await?.task;
    let typed = typed.into_changes_to(&task);
    let is_note = typed.action == "note";
    let ruling = if is_note { typed.note_alone() } else { typed.ruling() };
    match done(room.decide(&visit.once(&task.id), action, ruling).await) {
        Ok(()) => visit.tell(&typed.next, &outcome(action, is_note, &room.dossier(&visit.owner, &task.id, 0).await?)),
        Err(refusal) => render_task(&visit, &task.id, Place::default(), typed, Some(refusal)).await,
    }
}
