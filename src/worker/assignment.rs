//! What a worker reads of a task.

use std::time::Duration;

use serde::Deserialize;

use crate::domain::{
    id::{FileId, TaskId, TopicId},
    jobs::{
        changes::NetChange,
        run::{Consultation, Run},
    },
    tasks::{Mode, Status, review::Verdict},
    text,
    time::Time,
};

#[derive(Deserialize)]
pub struct Assignment {
    pub id: TaskId,
    pub status: Status,
    pub mode: Mode,
    pub title: String,
    pub instructions: String,
    pub result: Option<String>,
    pub approval_note: Option<String>,
    pub continues: Option<TaskId>,
    pub consultation: Option<Consultation>,
    pub run: Option<Run>,
    pub stalled: bool,
    pub claimed_by: Option<String>,
    pub assigned_to: String,
    #[serde(default)]
    pub covered_by: Vec<String>,
    pub version: i64,
    pub depends_on: Vec<TaskId>,
    pub reviews: Option<TaskId>,
    pub review: Option<Review>,
    pub plan_id: Option<TaskId>,
    pub plan: Option<Plan>,
    pub schedule: Option<String>,
    pub topic_id: Option<TopicId>,
    /// The comment that it answers.
    pub answers: Option<i64>,
    pub checkpoint: Option<Checkpoint>,
    #[serde(default)]
    pub notes: Vec<Note>,
    #[serde(default)]
    pub files: Vec<Attachment>,
    #[serde(default)]
    pub events: Vec<PastEvent>,
    pub latest_event: Option<i64>,
    /// The newest in the whole room.
    pub last_redaction: Option<i64>,
    pub next_item: Option<usize>,
    updated_at: Time,
    lease_expires_at: Option<Time>,
    pub next_offset: Option<usize>,
}

impl Assignment {
    pub fn is_held_by(&self, name: &str) -> bool {
        self.status == Status::Claimed && self.claimed_by.as_deref() == Some(name)
    }

    /// The role in whose place this worker holds it, if any.
    pub fn covered_role(&self) -> Option<&str> {
        Some(&*self.assigned_to).filter(|assignee| self.claimed_by.as_deref() != Some(assignee))
    }

    /// Whether the room acts on a verdict or a question at the end of the answer.
    pub fn takes_closing_line(&self) -> bool {
        self.covered_role().is_some() || self.reviews.is_some() || self.plan_id.is_some() || self.schedule.is_some()
    }

    pub fn was_held_before(&self) -> bool {
        self.latest_event.is_some() || self.events.iter().filter(|event| event.action == "claimed").count() > 1
    }

    /// What the room knows of its changes.
    pub fn net(&self) -> NetChange {
        self.run.as_ref().map(|run| run.net.clone()).unwrap_or_default()
    }

    pub fn is_redacted(&self) -> bool {
        self.instructions == text::REDACTED
    }

    pub fn was_redacted_since(&self, known: Option<i64>) -> bool {
        let is_new = |event: &PastEvent| event.action == "redacted" && Some(event.id) > known;
        (self.is_redacted() && self.last_redaction > known) || self.events.iter().any(is_new)
    }

    /// The back end's thread of that run, unless something was redacted since. Any text may have been in its prompts.
    pub fn resumable_thread(&self, run: &Run) -> Option<String> {
        if run.last_redaction == self.last_redaction { run.thread_id.clone() } else { None }
    }

    /// By the room's clock alone, which need not agree with ours.
    pub fn lease(&self) -> Duration {
        self.lease_expires_at.map_or(Duration::ZERO, |end| end.since(self.updated_at))
    }
}

#[derive(Deserialize)]
pub struct Note {
    pub event: i64,
    pub question: Option<String>,
    pub note: String,
    #[serde(default)]
    pub truncated: bool,
}

#[derive(Deserialize)]
pub struct Review {
    pub by: Option<String>,
    pub verdict: Option<Verdict>,
    pub findings: Option<String>,
}

#[derive(Deserialize)]
pub struct Plan {
    pub id: TaskId,
    pub title: String,
    pub goal: String,
    #[serde(default)]
    pub notes: Vec<String>,
    #[serde(default)]
    pub truncated: bool,
}

#[derive(Deserialize)]
pub struct Checkpoint {
    pub actor: String,
    pub summary: String,
    pub next_action: String,
    pub blockers: Option<String>,
    pub artifacts: Option<String>,
    /// Present when it belongs to another task.
    pub note: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct Attachment {
    pub id: FileId,
    pub name: String,
    pub media_type: String,
}

#[derive(Deserialize)]
pub struct PastEvent {
    pub id: i64,
    pub actor: String,
    /// Text, because a newer room may have more kinds.
    pub action: String,
    pub details: Option<String>,
}
