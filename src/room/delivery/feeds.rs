//! What an endpoint is due, read from the log as its identity may see it now. Nobody gets their own write.

use serde::Serialize;

use crate::{
    domain::{
        access::identity::Caller,
        delivery::{Endpoint, Feed},
        error::Result,
        record::{
            entry::Entry,
            event::{Kind, Verb},
        },
        tasks::{
            Task,
            inbox::{Reason, Recipient},
        },
        time::Time,
    },
    room::{About, Item, Page, Room, tasks::inbox::Cursor},
    system::clock,
};

const PAGE: usize = 50;

#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
pub enum Cause {
    /// Why it is in an inbox.
    Inbox(Reason),
    /// What was done to a task.
    Task(Verb),
}

/// A short summary of one event. It holds no instructions and no results.
#[derive(Serialize)]
pub struct Push {
    #[serde(skip)]
    pub seq: i64,
    #[serde(skip)]
    pub created_at: Time,
    pub kind: Cause,
    #[serde(flatten)]
    pub about: About,
    pub title: String,
    pub actor: String,
    /// The start of a comment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

impl From<Item> for Push {
    fn from(Item { kind, about, outside_title: title, actor, created_at, cursor, text, .. }: Item) -> Self {
        let text = matches!(about, About::Comment { .. }).then_some(text);
        Self { seq: cursor.seq, created_at, kind: Cause::Inbox(kind), about, title, actor, text }
    }
}

impl Room {
    /// The first pushes after event `after`, and how far the log was read for them.
    pub async fn due(&self, endpoint: &Endpoint, after: i64) -> Result<(Vec<Push>, i64)> {
        let directory = self.directory().await?;
        if !endpoint.feed.is_notices() && directory.room_pause(clock::now()).is_some() {
            return Ok((Vec::new(), after));
        }
        let caller = Caller::of(directory.identity(&endpoint.identity)?, None);
        match &endpoint.feed {
            Feed::Notices { finished_jobs } => {
                let mut recipients = caller.inbox_recipients(None);
                if *finished_jobs {
                    recipients.push(Recipient::FinishedJobs);
                }
                let news = self.news(&caller, &recipients, after).await?;
                let items =
                    news.items.into_iter().filter(|item| item.kind.needs_the_owner() || item.kind.is_worth_a_notice());
                Ok((items.map(|item| Push { text: None, ..item.into() }).collect(), news.next_cursor.seq))
            }
            Feed::Inbox { role } => {
                let news = self.news(&caller, &caller.inbox_recipients(role.as_deref()), after).await?;
                Ok((
                    news.items.into_iter().filter(|item| !item.is_muted).map(Push::from).collect(),
                    news.next_cursor.seq,
                ))
            }
            Feed::Comments { topic_id } => {
                let (entries, through) = self.entries_about(&caller, Kind::Comment, Some(topic_id), after).await?;
                let items = entries.into_iter().filter_map(|entry| {
                    let cursor = Cursor::after(entry.event.seq);
                    Item::of_comment(Reason::Comment, entry, cursor)
                });
                Ok((items.filter(|item| !item.is_muted).map(Push::from).collect(), through))
            }
            Feed::Tasks { task_id, role } => {
                let (entries, through) = self.entries_about(&caller, Kind::Task, task_id.as_deref(), after).await?;
                Ok((self.task_updates(&caller, entries, role.as_deref()).await?, through))
            }
        }
    }

    /// Oldest first.
    async fn entries_about(
        &self,
        caller: &Caller,
        kind: Kind,
        subject: Option<&str>,
        after: i64,
    ) -> Result<(Vec<Entry>, i64)> {
        let head = self.store.head().await?.seq;
        let page = Page::of(self.store.seqs_about(&caller.name, kind, subject, (after, head), PAGE + 1).await?, PAGE);
        let through = if page.has_more { *page.items.last().unwrap_or(&head) } else { head };
        Ok((self.store.entries_at(&page.items).await?.into_iter().rev().collect(), through))
    }

    async fn task_updates(&self, caller: &Caller, entries: Vec<Entry>, role: Option<&str>) -> Result<Vec<Push>> {
        let visible = self
            .visible_tasks(caller, entries.iter().map(|entry| entry.event.subject.clone().into()).collect())
            .await?;
        let updates = entries.into_iter().filter_map(|Entry { event, .. }| {
            let record = visible.get(&event.subject.clone().into())?;
            let task = Task::after(&event).unwrap_or_else(|| record.task.clone());
            let is_heartbeat = matches!(event.verb, Verb::Progress | Verb::LeaseRenewed) && event.details.is_none();
            let is_part_of_an_edit = matches!(event.verb, Verb::TitleEdited | Verb::InstructionsEdited);
            let is_wanted =
                role.is_none_or(|role| task.assigned_to.name() == role || task.claimed_role.as_deref() == Some(role));
            // It may have just left the role.
            let is_lost = event.audience().get(&Recipient::identity(&caller.name)) == Some(&Reason::ClaimLost);
            ((is_wanted || is_lost) && !is_heartbeat && !is_part_of_an_edit).then(|| Push {
                seq: event.seq,
                created_at: event.created_at,
                kind: Cause::Task(event.verb),
                about: About::task(&task),
                title: record.task.outside_title(&record.title),
                actor: event.actor,
                text: None,
            })
        });
        Ok(updates.collect())
    }
}
