//! What the owner can do to a task, and the notes that come with it.

use serde::{Deserialize, Serialize};

use super::{Context, Dependencies, Priority, Status, Task};
use crate::domain::{
    access::{identity::Assignee, policy::Action},
    error::{Result, refuse},
    id::TaskId,
    record::event::Verb,
    words,
};

/// A task keeps only this many notes, because each is in every later event of the task. Older ones stay in its history.
const MOST_NOTES: usize = 30;

#[derive(Debug, Clone)]
pub enum Decision {
    Approve,
    Reject,
    Answer,
    Cancel,
    Reassign(Edit),
    Edit(Edit),
    /// Runs the project's check again.
    Check,
    Land {
        unchecked: bool,
    },
    Dismiss,
}

/// What is to change. A new title or new instructions are the details of an earlier event.
#[derive(Debug, Clone, Default)]
pub struct Edit {
    pub title_seq: Option<i64>,
    pub instructions_seq: Option<i64>,
    pub priority: Option<Priority>,
    pub assigned_to: Option<Assignee>,
    pub depends_on: Option<(Vec<TaskId>, Dependencies)>,
    pub review_by: Option<Option<Assignee>>,
}

words! {
    pub enum Field {
        Title,
        Instructions,
        Priority,
        AssignedTo,
        DependsOn,
        ReviewBy,
    }
}

/// The event whose details are a note of the owner's.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub seq: i64,
    /// The event whose question it answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<i64>,
}

impl Decision {
    pub fn action(&self) -> Action {
        match self {
            Self::Approve => Action::ApproveTask,
            Self::Reject => Action::RejectTask,
            Self::Answer => Action::AnswerTask,
            Self::Cancel => Action::CancelTask,
            Self::Reassign(_) => Action::ReassignTask,
            Self::Edit(_) => Action::EditTask,
            Self::Check => Action::CheckTask,
            Self::Land { .. } => Action::LandTask,
            Self::Dismiss => Action::Administer,
        }
    }
}

pub(super) fn push_within_limit<T>(list: &mut Vec<T>, item: T) {
    list.push(item);
    list.drain(..list.len().saturating_sub(MOST_NOTES));
}

impl Task {
    /// Returns the owner's notes that still apply. A task of format 1 recorded only its last one.
    pub fn standing_notes(&self) -> Vec<Note> {
        match self.note_seq {
            Some(seq) if self.notes.is_empty() => vec![Note { seq, question: None }],
            _ => self.notes.clone(),
        }
    }

    /// Stops showing an answer as the owner's last note, since it would mislead without its question. `notes` keeps
    /// both.
    pub(super) fn forget_answer(&mut self) {
        if self.notes.iter().any(|note| Some(note.seq) == self.note_seq && note.question.is_some()) {
            self.note_seq = None;
        }
    }

    pub(super) fn decide(&mut self, decision: &Decision, has_note: bool, at: Context) -> Result<Verb> {
        self.check_not_passed_on()?;
        if matches!(decision, Decision::Reject | Decision::Answer) && !has_note {
            refuse!(InvalidArgument, "`note` is required: the agent reads it word for word.");
        }
        match decision {
            Decision::Land { unchecked } => return self.land(*unchecked, at),
            Decision::Dismiss => return self.dismiss(),
            _ if self.status.is_final() => {
                refuse!(Conflict, "this task is {}, which is final. Submit a new one.", self.status)
            }
            Decision::Check => return self.check_again(at),
            Decision::Cancel => {}
            _ if self.is_duty() => refuse!(Conflict, "this is a {}, which can only be cancelled.", self.kind()),
            _ => {}
        }
        let question = if matches!(decision, Decision::Answer) { self.remark_seq } else { None };
        let verb = self.carry_out(decision, has_note, at)?;
        if verb != Verb::Edited {
            self.forget_answer();
        }
        // An earlier note still guides whoever works on the task next, but not once it has ended.
        if self.status.is_final() {
            self.notes.clear();
            self.note_seq = None;
        }
        if has_note {
            self.notes = self.standing_notes();
            push_within_limit(&mut self.notes, Note { seq: at.seq, question });
            self.note_seq = Some(at.seq);
        }
        Ok(verb)
    }

    fn carry_out(&mut self, decision: &Decision, has_note: bool, at: Context) -> Result<Verb> {
        use Status::*;
        if let (Decision::Approve | Decision::Reject, PendingApproval, Some(plan)) =
            (decision, self.status, &self.plan_id)
        {
            refuse!(
                Conflict,
                "this is a step of the plan {plan}. Approve or reject the plan, or edit or cancel the step."
            );
        }
        let (status, verb) = match (decision, self.status) {
            (Decision::Edit(edit), _) => return self.edit(edit, has_note, at),
            // The proposal is complete at once, and its steps go on in the plan that they join.
            (Decision::Approve, PendingApproval) if self.extends.is_some() => (Completed, Verb::DispatchApproved),
            (Decision::Approve, PendingApproval) => (self.status_once_approved(), Verb::DispatchApproved),
            (Decision::Approve, ApprovalRequired) => (Completed, Verb::CompletionApproved),
            (Decision::Reject, PendingApproval) => (Rejected, Verb::DispatchRejected),
            (Decision::Reject, ApprovalRequired) if self.is_plan() => {
                self.reopen_with([TaskId::generate()]);
                (Running, Verb::CompletionRejected)
            }
            (Decision::Reject, ApprovalRequired) => (Claimed, Verb::CompletionRejected),
            (Decision::Answer, NeedsInput) => (Claimed, Verb::Answered),
            (Decision::Cancel, _) => (Cancelled, Verb::Cancelled),
            (Decision::Reassign(edit), Queued | Claimed | NeedsInput | InReview | Failed) if !self.is_plan() => {
                self.change_fields(edit)?;
                (Queued, Verb::Reassigned)
            }
            (_, status @ (PendingApproval | ApprovalRequired)) => {
                refuse!(Conflict, "this task is {status}. Approve, reject or cancel it.")
            }
            (_, NeedsInput) => refuse!(Conflict, "this task is needs_input. Answer, reassign or cancel it."),
            (_, InReview) if let Some(check) = &self.duty => refuse!(
                Conflict,
                "this task is in_review while it is checked. To decide on it without that, cancel its check, {check}."
            ),
            (_, InReview) => refuse!(Conflict, "this task is in_review. To decide on it yourself, cancel its review."),
            (_, Running) => refuse!(Conflict, "this plan is running. Decide on its steps, or cancel it."),
            (_, status) => refuse!(
                Conflict,
                "this task is {status} and awaits no approval or answer. It can be reassigned or cancelled."
            ),
        };
        if status == Claimed {
            self.return_to_holder(at);
        } else {
            self.enter(status);
        }
        if verb == Verb::CompletionApproved {
            self.land_if_due(at);
        }
        Ok(verb)
    }

    fn edit(&mut self, edit: &Edit, has_note: bool, at: Context) -> Result<Verb> {
        self.change_fields(edit)?;
        if self.changed.is_empty() && !has_note {
            refuse!(InvalidArgument, "that would change nothing. Give a new value, or a `note` for the holder.");
        }
        if self.changed.contains(&Field::AssignedTo) {
            if let Some(holder) = self.holder() {
                refuse!(Conflict, "{holder} holds this task, so it changes hands only by reassigning it.");
            }
            self.claimable_since = None;
        }
        let is_about_the_work = |field: &Field| matches!(field, Field::Title | Field::Instructions | Field::DependsOn);
        let changes_the_work = has_note || self.changed.iter().any(is_about_the_work);
        if self.holder().is_some() {
            push_within_limit(&mut self.news, at.seq);
            if changes_the_work {
                self.edited_at_version = Some(self.version + 1);
                self.outdated = self.result_seq.is_some();
            }
        }
        if self.changed.contains(&Field::ReviewBy) && self.result_can_go_to_review() {
            self.replace_review();
        }
        Ok(Verb::Edited)
    }

    fn change_fields(&mut self, edit: &Edit) -> Result<()> {
        let before = self.clone();
        self.title_seq = edit.title_seq.or(self.title_seq);
        self.instructions_seq = edit.instructions_seq.or(self.instructions_seq);
        self.priority = edit.priority.unwrap_or(self.priority);
        if let Some(assignee) = &edit.assigned_to {
            self.assigned_to = assignee.clone();
        }
        if let Some((ids, standing)) = &edit.depends_on {
            self.depends_on = ids.clone();
            self.dependencies = *standing;
        }
        if let Some(reviewer) = &edit.review_by {
            self.review_by = reviewer.clone();
        }
        let differences = [
            (Field::Title, self.title_seq != before.title_seq),
            (Field::Instructions, self.instructions_seq != before.instructions_seq),
            (Field::Priority, self.priority != before.priority),
            (Field::AssignedTo, self.assigned_to != before.assigned_to),
            (Field::DependsOn, self.depends_on != before.depends_on),
            (Field::ReviewBy, self.review_by != before.review_by),
        ];
        self.changed = differences.into_iter().filter(|(_, differs)| *differs).map(|(field, _)| field).collect();
        for field in &self.changed {
            if self.is_plan() && !matches!(field, Field::Title | Field::Instructions) {
                refuse!(InvalidArgument, "a plan has no `{field}` of its own. Edit its steps.");
            }
            if self.is_review() && matches!(field, Field::DependsOn | Field::ReviewBy) {
                refuse!(InvalidArgument, "a review has no `{field}`. Edit the task that it reviews.");
            }
        }
        Ok(())
    }
}
