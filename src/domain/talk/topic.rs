//! Topics, and their comments, which never change.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::mention::mentions;
use crate::domain::{
    access::{
        directory::Directory,
        identity::{Assignee, Identity, OWNER},
    },
    id::{CommentId, TaskId, TopicId},
    record::event::{Draft, Kind, Text, Verb},
    tasks::{
        Mode, Task,
        flow::Wording,
        inbox::{Audience, Reason, Recipient},
    },
    time::Time,
    words,
};

const LONGEST_STREAK: i64 = 20;

words! {
    pub enum TopicStatus {
        Open,
        Closed,
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Topic {
    pub id: TopicId,
    pub title: String,
    pub created_by: String,
    pub status: TopicStatus,
    pub created_at: Time,
    pub updated_at: Time,
    #[serde(skip_serializing)]
    pub first_seq: i64,
    /// The event of its last activity.
    #[serde(skip_serializing)]
    pub seq: i64,
    /// Whoever opened it or has commented in it.
    #[serde(skip_serializing)]
    pub members: BTreeSet<String>,
    /// Agents' comments since the owner's last.
    #[serde(skip_serializing)]
    pub streak: i64,
    /// Who wrote those.
    #[serde(skip_serializing)]
    pub voices: BTreeSet<String>,
    #[serde(skip_serializing)]
    pub file_count: i64,
    /// Whether its comments have stopped waking subscribers, and workers have stopped answering them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
}

impl Topic {
    pub fn open(id: TopicId, title: String, actor: &str, seq: i64, now: Time) -> Self {
        let members = BTreeSet::from([actor.to_owned()]);
        Self {
            id,
            title,
            created_by: actor.into(),
            status: TopicStatus::Open,
            created_at: now,
            updated_at: now,
            first_seq: seq,
            seq,
            members,
            streak: 0,
            voices: BTreeSet::new(),
            file_count: 0,
            paused: false,
        }
    }

    /// Takes in a comment, and says who must hear of it. `answered` wrote the comment that it replies to.
    pub fn receive(&mut self, comment: &Comment, answered: Option<&str>, directory: &Directory) -> Audience {
        let mut audience: Audience =
            self.members.iter().map(|name| (Recipient::identity(name), Reason::Comment)).collect();
        // The owner's inbox is for decisions, so only a mention puts a comment there.
        if let Some(name) = answered.filter(|name| *name != OWNER) {
            audience.insert(Recipient::identity(name), Reason::Reply);
        }
        audience.extend(mentions(&comment.body, directory).into_iter().map(|recipient| (recipient, Reason::Mention)));
        let bound_role = directory.get(&comment.actor).and_then(|author| author.role.as_deref()).map(Recipient::role);
        audience.retain(|recipient, _| {
            *recipient != Recipient::identity(&comment.actor) && Some(recipient) != bound_role.as_ref()
        });
        if comment.actor == OWNER {
            self.streak = 0;
            self.voices.clear();
            self.paused = false;
        } else {
            self.streak += 1;
            self.voices.insert(comment.actor.clone());
        }
        if self.paused {
            audience.insert(Recipient::PausedTopic, Reason::Comment);
        }
        self.members.insert(comment.actor.clone());
        self.updated_at = comment.created_at;
        self.seq = comment.seq;
        audience
    }

    /// Two agents that wake each other could go on for ever, at the owner's cost.
    pub fn is_due_a_pause(&self) -> bool {
        !self.paused && self.streak >= LONGEST_STREAK && self.voices.len() > 1
    }

    /// One agent alone can run up a cost too, if each of its comments wakes a subscriber.
    pub fn is_due_a_pause_if_subscribed(&self) -> bool {
        !self.paused && self.streak > 0 && self.streak % LONGEST_STREAK == 0
    }

    /// A task for each mentioned worker that answers this author. They name the topic only by id, so that its
    /// redaction leaves nothing in them.
    pub fn answers_to(&self, comment: &Comment, audience: &Audience, directory: &Directory) -> Vec<(Task, Wording)> {
        let answers = |worker: &&Identity| {
            let is_mentioned = audience.get(&Recipient::identity(&worker.name)) == Some(&Reason::Mention);
            let is_trusted = comment.actor == OWNER || worker.auto_approve.contains(&comment.actor);
            worker.terms.answers_mentions && !worker.revoked && !self.paused && is_trusted && is_mentioned
        };
        let task_for = |worker: &Identity| {
            let mut task = Task::new(
                TaskId::generate(),
                &comment.actor,
                Assignee::Identity(worker.name.clone()),
                comment.created_at,
            );
            task.mode = Mode::ReadOnly;
            task.requires_completion_approval = false;
            task.topic_id = Some(self.id.clone());
            task.answers = Some(comment.id);
            let title = format!("Answer {}'s comment {}", comment.actor, comment.id);
            let instructions =
                format!("Reply to comment {} in topic {}. Your result is posted there.", comment.id, self.id);
            (task, Wording { title, instructions, fingerprint: None })
        };
        directory.identities.iter().filter(answers).map(task_for).collect()
    }

    /// Tells the owner, through the audience of the comment that was just received.
    pub fn pause(&mut self, audience: &mut Audience) {
        self.paused = true;
        audience.insert(Recipient::identity(OWNER), Reason::Paused);
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Comment {
    pub id: CommentId,
    #[serde(skip_serializing)]
    pub topic_id: TopicId,
    #[serde(skip_serializing)]
    pub seq: i64,
    pub actor: String,
    pub provider: String,
    pub role: String,
    pub reply_to: Option<CommentId>,
    pub created_at: Time,
    pub body: String,
}

impl Comment {
    pub fn texts(&self) -> [Text<'_>; 1] {
        [("body", Some(&self.body))]
    }

    /// `unanswered` are the events of its author's mentions that stay in the inbox.
    pub fn draft(&self, unanswered: &[i64]) -> Draft {
        let mut facts = json!({ "provider": self.provider, "role": self.role, "reply_to": self.reply_to });
        if !unanswered.is_empty() {
            facts["unanswered"] = json!(unanswered);
        }
        Draft::new(&self.actor, Verb::CommentPosted, Kind::Comment, &self.topic_id, self.created_at)
            .record(Some(self.id.0))
            .facts(&facts)
    }
}

/// The facts of a comment's event that bear on the inbox.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Answering {
    pub role: String,
    pub unanswered: Vec<i64>,
}

/// The recipients whose earlier mentions in a topic are answered when `actor` comments there as `role`.
pub fn answered_by(actor: &str, role: &str) -> [Recipient; 2] {
    [Recipient::identity(actor), Recipient::role(role)]
}

/// Returns those of a comment's audience in whose inbox it stays until they answer. To the others it is only news.
pub fn awaiting_answer(audience: &Audience) -> impl Iterator<Item = (&Recipient, Reason)> {
    audience.iter().map(|(recipient, reason)| (recipient, *reason)).filter(|(_, reason)| *reason != Reason::Comment)
}
