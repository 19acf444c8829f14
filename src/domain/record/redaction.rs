//! What can be redacted, and what of an old event cannot.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::event::{Draft, Event, Kind, Verb};
use crate::domain::{
    id::{ClientId, FileId, TaskId},
    talk::{
        checkpoint::Checkpoint,
        topic::{Comment, Topic},
    },
    tasks::Task,
    time::Time,
    words,
};

words! {
    /// The kinds of record that hold free text.
    pub enum Redactable {
        Comment,
        Task,
        Checkpoint,
        Topic,
        File,
        Schedule,
        Project,
        Role,
        Agent,
        Client,
    }
}

/// The record that a redaction is of.
pub enum Redaction {
    Comment(Comment),
    Task(TaskId),
    /// Only the title and instructions that a task was submitted with.
    Wording(TaskId),
    /// Only the event with this number among a task's.
    TaskEvent(TaskId, i64),
    Checkpoint(Checkpoint),
    Topic(Topic),
    File(FileId),
    Schedule(String),
    Project(String),
    Role(String),
    Agent(String),
    Client(ClientId),
}

impl Redaction {
    /// It names the record as the record's own events do, which lets the database's guards change them.
    pub fn draft(&self, actor: &str, now: Time) -> Draft {
        let about = |kind, subject: &str| Draft::new(actor, Verb::Redacted, kind, subject, now);
        match self {
            Self::Comment(comment) => about(Kind::Comment, &comment.topic_id).record(Some(comment.id.0)),
            Self::Task(id) | Self::Wording(id) | Self::TaskEvent(id, _) => about(Kind::Task, id),
            Self::Checkpoint(checkpoint) => about(Kind::Checkpoint, &checkpoint.role).record(Some(checkpoint.id.0)),
            Self::Topic(topic) => about(Kind::Topic, &topic.id),
            Self::File(id) => about(Kind::File, id),
            Self::Schedule(name) => about(Kind::Schedule, name),
            Self::Project(name) => about(Kind::Project, name),
            Self::Role(name) => about(Kind::Role, name),
            Self::Agent(name) => about(Kind::Agent, name),
            Self::Client(id) => about(Kind::Client, id),
        }
    }

    pub fn kind(&self) -> Redactable {
        match self {
            Self::Comment(_) => Redactable::Comment,
            Self::Task(_) | Self::Wording(_) | Self::TaskEvent(..) => Redactable::Task,
            Self::Checkpoint(_) => Redactable::Checkpoint,
            Self::Topic(_) => Redactable::Topic,
            Self::File(_) => Redactable::File,
            Self::Schedule(_) => Redactable::Schedule,
            Self::Project(_) => Redactable::Project,
            Self::Role(_) => Redactable::Role,
            Self::Agent(_) => Redactable::Agent,
            Self::Client(_) => Redactable::Client,
        }
    }

    /// The record's full id, or its name.
    pub fn id(&self) -> Value {
        match self {
            Self::Comment(comment) => json!(comment.id),
            Self::Task(id) | Self::Wording(id) | Self::TaskEvent(id, _) => json!(id),
            Self::Checkpoint(checkpoint) => json!(checkpoint.id),
            Self::Topic(topic) => json!(topic.id),
            Self::File(id) => json!(id),
            Self::Schedule(name) | Self::Project(name) | Self::Role(name) | Self::Agent(name) => json!(name),
            Self::Client(id) => json!(id),
        }
    }
}

/// A place that may hold a redacted task's text, and that the redaction leaves alone.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Elsewhere {
    /// In the owner's repository.
    Branch { name: String },
    /// In the files of the agent that a worker drives.
    Session { backend: String, id: String },
    /// It gave the task its instructions, and will give them to the next.
    Schedule { name: String },
}

impl Elsewhere {
    pub fn named_in(task: Task) -> Vec<Self> {
        let mut places = Vec::from_iter(task.schedule.map(|name| Self::Schedule { name }));
        let Some(run) = task.run else { return places };
        places.extend(run.net.branch.map(|name| Self::Branch { name }));
        // These back ends keep no session.
        if !["command", "openai", "ollama"].contains(&&*run.backend) {
            let threads = run.thread_id.into_iter().chain(run.interrupted_thread_id);
            places.extend(threads.map(|id| Self::Session { backend: run.backend.clone(), id }));
        }
        places
    }
}

/// Text that format 1 put among an event's facts, where the chain's hashes cover it.
#[derive(Serialize)]
pub struct Remnant {
    pub event: i64,
    /// Such as `consultation.files`.
    pub fields: Vec<String>,
}

impl Remnant {
    /// The facts of a redacted event that are no longer shown as its task's state.
    pub fn in_event(event: &Event) -> Option<Self> {
        let stored = json!(event.facts::<Task>()?);
        let shown = json!(Task::after(event)?);
        let mut fields = Vec::new();
        for (part, facts) in stored.as_object()? {
            for (name, fact) in facts.as_object().unwrap_or(&Map::new()) {
                if *fact != shown[part][name] {
                    fields.push(format!("{part}.{name}"));
                }
            }
        }
        (!fields.is_empty()).then_some(Self { event: event.seq, fields })
    }
}
