//! One thing that waits for the owner: a few lines about it, and behind those all that a decision needs.

use super::{session::Visit, show::item_link, words};
use crate::{
    domain::{error::Result, talk::topic::Comment, tasks::inbox::Reason, text, time::Time},
    room::{About, Item, Need, TaskDetail},
};

/// In characters, of the text that an opened card shows.
const EXCERPT: usize = 4_000;

pub enum Subject {
    Task(Box<TaskDetail>),
    Comment(Comment),
    /// An agent's name, and the alert about it.
    Agent(String, String),
}

pub struct Card {
    pub kind: Reason,
    pub title: String,
    pub link: String,
    pub since: Time,
    pub subject: Subject,
    actor: String,
}

impl Card {
    /// `None` for what has just changed: the live update brings it again under the right heading.
    pub async fn of_item(visit: &Visit, item: Item) -> Result<Option<Self>> {
        let link = item_link(&item.about);
        let subject = match item.about {
            About::Task { task_id, version, .. } => {
                let detail = visit.room.task_detail(&visit.owner, &task_id, EXCERPT + 1).await?;
                (detail.version <= version).then(|| Subject::Task(detail.into()))
            }
            About::Comment { topic_id, comment_id } => {
                let mut page = visit.room.thread_before(&visit.owner, &topic_id, Some(comment_id.0 + 1), 1).await?;
                page.items.pop().map(Subject::Comment)
            }
            About::Agent { agent } => Some(Subject::Agent(agent, item.text)),
        };
        let Item { kind, title, created_at: since, actor, .. } = item;
        Ok(subject.map(|subject| Self { kind, title, link, since, subject, actor }))
    }

    pub async fn of_need(visit: &Visit, need: &Need) -> Result<Option<Self>> {
        let detail = visit.room.task_detail(&visit.owner, &need.task_id, EXCERPT + 1).await?;
        let task = &detail.task;
        Ok((detail.version <= need.version).then_some(Self {
            kind: need.kind,
            title: task.title.clone(),
            link: format!("/tasks/{}", task.id),
            since: task.updated_at,
            actor: task.claimed_by.as_ref().unwrap_or(&task.created_by).clone(),
            subject: Subject::Task(detail.into()),
        }))
    }

    pub fn id(&self) -> String {
        match &self.subject {
            Subject::Task(detail) => format!("task-{}", detail.task.id),
            Subject::Comment(comment) => format!("comment-{}", comment.id),
            Subject::Agent(agent, _) => format!("alert-{agent}-{}", self.since.timestamp().as_millisecond()),
        }
    }

    pub fn headline(&self) -> String {
        match (&self.subject, self.kind) {
            (Subject::Task(detail), Reason::Proposal) if detail.task.extends.is_some() => {
                format!("{} proposes more steps", self.actor)
            }
            (Subject::Task(detail), Reason::Proposal) if detail.task.is_plan() => {
                format!("{} proposes a plan", self.actor)
            }
            (Subject::Task(detail), Reason::Result) if detail.task.is_plan() => "A plan has run".into(),
            (Subject::Task(detail), Reason::Blocked) if detail.task.landing.is_some() => "It has not landed".into(),
            (_, kind) => kind.headline(&self.actor),
        }
    }

    /// What the agent has to say, as opposed to what it was told.
    pub fn report(&self) -> Option<&str> {
        match &self.subject {
            Subject::Task(detail) => {
                let task = &detail.task;
                task.question.as_deref().or(task.failure.as_deref()).or(task.result.as_deref())
            }
            Subject::Comment(comment) => Some(&comment.body),
            Subject::Agent(_, alert) => Some(alert),
        }
    }

    /// The text to decide on, and whether it is all there.
    pub fn excerpt(&self) -> (&str, bool) {
        let whole = match (&self.subject, self.report()) {
            (Subject::Task(detail), None) => &detail.task.instructions,
            (_, report) => report.unwrap_or_default(),
        };
        let shown = text::head(whole, EXCERPT);
        (shown, shown.len() == whole.len())
    }

    /// What the closed card says of it.
    pub fn gist(&self) -> String {
        let obstacle = match &self.subject {
            Subject::Task(detail) => match (self.kind, &detail.task) {
                (Reason::Blocked, task) => {
                    (task.landing_reason().and_then(|reason| reason.lines().next()).map(words::plain))
                        .or(words::wait(task).map(|reason| format!("It waits for {reason}.")))
                }
                (Reason::Stalled, _) => detail.last_progress.clone(),
                (Reason::Failed, task) => task.failure.as_deref().map(words::failure),
                (_, plan) if plan.is_plan() && (self.kind == Reason::Result || plan.instructions.is_empty()) => {
                    Some(plan.steps.iter().map(|step| step.title.as_str()).collect::<Vec<_>>().join(" · "))
                }
                _ => None,
            },
            _ => None,
        };
        text::preview(obstacle.as_deref().unwrap_or(self.excerpt().0), 240)
    }

    /// Nothing is approved from a card that does not show all of it.
    pub fn must_be_opened(&self) -> bool {
        let Subject::Task(detail) = &self.subject else { return false };
        let is_cut = !self.excerpt().1;
        match self.kind {
            Reason::Proposal => is_cut || detail.task.is_plan(),
            kind => is_cut && kind == Reason::Result,
        }
    }
}
