//! The inbox: what needs a caller now, or what has happened since its cursor.

use std::{
    collections::{BTreeSet, HashMap},
    fmt,
    time::Duration,
};

use serde::{Deserialize, Serialize, Serializer};

use super::{
    About, Item,
    queue::flow,
    view::{PREVIEW, covers},
};
use crate::{
    domain::{
        access::{identity::Caller, policy::Action},
        error::{Result, refuse},
        id::{CommentId, TaskId, TopicId},
        record::{
            entry::Entry,
            event::{Draft, Kind, Verb},
        },
        tasks::{
            Command, Decision, Status, Task,
            inbox::{self, Reason, Recipient, rank},
        },
        text,
    },
    room::{Page, Room, parse_cursor},
    store::{Interest, TaskRecord, Window},
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct InboxQuery {
    pub cursor: Option<String>,
    pub wait_seconds: u64,
    pub role: Option<String>,
}

const PAGE: usize = 50;
const MOST_LINKS: usize = 10;
/// How long a reader waits for the queue to be brought up to date.
const PATIENCE: Duration = Duration::from_millis(500);

/// The last event seen and, while what needed the reader at that moment is still being listed, the place in that list.
#[derive(Debug, Clone, Copy)]
pub struct Cursor {
    pub seq: i64,
    listing: Option<(i64, i64)>,
}

impl Cursor {
    pub(in crate::room) fn after(seq: i64) -> Self {
        Self { seq, listing: None }
    }

    fn parse(text: &str) -> Result<Self> {
        match text.split('.').map(parse_cursor).collect::<Result<Vec<_>>>()?[..] {
            [seq] => Ok(Self::after(seq)),
            [seq, rank, first_seq] => Ok(Self { seq, listing: Some((rank, first_seq)) }),
            _ => parse_cursor(text).map(Self::after),
        }
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.listing {
            Some((rank, first_seq)) => write!(f, "{}.{rank}.{first_seq}", self.seq),
            None => self.seq.fmt(f),
        }
    }
}

impl Serialize for Cursor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Serialize)]
pub struct Inbox {
    pub next_cursor: Cursor,
    pub has_more: bool,
    pub items: Vec<Item>,
}

impl Room {
    pub async fn inbox(&self, caller: &Caller, query: InboxQuery) -> Result<Inbox> {
        self.authorize(caller, Action::Read).await?;
        let role = self.named_role(caller, Action::Read, query.role.as_deref()).await?;
        let recipients = caller.inbox_recipients(role.as_deref());
        let interests = recipients.iter().cloned().map(Interest::Inbox).collect();
        let mut wait = self.wait(caller, interests, query.wait_seconds);
        let mut inbox = match query.cursor.as_deref().map(Cursor::parse).transpose()? {
            Some(cursor) => self.read_on(caller, &recipients, cursor).await?,
            None => {
                // The inbox stays readable while the database cannot be written; the upkeep will catch up.
                let _ = tokio::time::timeout(PATIENCE, self.advance_queue()).await;
                self.needs(caller, &recipients, self.store.head().await?.seq, (rank::HELD, 0)).await?
            }
        };
        while inbox.items.is_empty() {
            if !inbox.has_more && !wait.for_news().await? {
                // Spares the next call a scan of everything that happened during this one.
                inbox.next_cursor.seq = inbox.next_cursor.seq.max(wait.quiet_through().unwrap_or(0));
                break;
            }
            inbox = self.read_on(caller, &recipients, inbox.next_cursor).await?;
        }
        Ok(inbox)
    }

    async fn read_on(&self, caller: &Caller, recipients: &[Recipient], cursor: Cursor) -> Result<Inbox> {
        match cursor.listing {
            Some(place) => self.needs(caller, recipients, cursor.seq, place).await,
            None => self.news(caller, recipients, cursor.seq).await,
        }
    }

    /// The first of what needs the owner. Decisions come before mentions, so that chatter hides none.
    pub async fn first_needs(
        &self,
        caller: &Caller,
        limit: usize,
        matches: impl Fn(&Item) -> bool,
    ) -> Result<Vec<Item>> {
        self.authorize(caller, Action::Administer).await?;
        let _ = tokio::time::timeout(PATIENCE, self.advance_queue()).await;
        let mut items = Vec::new();
        for first_rank in [rank::URGENT_TASK, rank::MENTION] {
            let mut place = Some((first_rank, 0));
            while let Some(after) = place
                && items.len() < limit
            {
                let page = self.needs(caller, &[Recipient::owner()], 0, after).await?;
                let is_wanted = |item: &Item| item.terms.is_some() == (first_rank == rank::URGENT_TASK);
                place = if page.items.iter().all(is_wanted) { page.next_cursor.listing } else { None };
                items.extend(page.items.into_iter().filter(is_wanted).filter(&matches));
            }
        }
        items.truncate(limit);
        Ok(items)
    }

    /// How many things need the owner, counting no further than `most`.
    pub async fn need_count(&self, caller: &Caller, most: usize) -> Result<usize> {
        self.authorize(caller, Action::Administer).await?;
        let _ = tokio::time::timeout(PATIENCE, self.advance_queue()).await;
        self.store.need_count(&Recipient::owner(), most).await
    }

    async fn with_owners_terms(
        &self,
        caller: &Caller,
        mut items: Vec<Item>,
        records: &HashMap<TaskId, TaskRecord>,
    ) -> Result<Vec<Item>> {
        if !caller.is_owner() {
            return Ok(items);
        }
        let tasks: Vec<Task> = records.values().map(|record| record.task.clone()).collect();
        let links = self.dependency_links(caller, &tasks).await?;
        let directory = self.store.directory();
        for item in &mut items {
            let (About::Task { task_id, .. }, Some(terms)) = (&item.about, &mut item.terms) else { continue };
            let Some(TaskRecord { task, .. }) = records.get(task_id) else { continue };
            terms.after = task.depends_on.iter().filter_map(|id| links.get(id).cloned()).take(MOST_LINKS).collect();
            let steps = self.store.tasks_with_ids(&task.steps).await?;
            let workers: BTreeSet<String> =
                steps.iter().chain([task]).flat_map(|each| covers(each, &directory)).collect();
            terms.covered_by = workers.into_iter().collect();
            terms.preview = self.landing_preview(task).await?;
        }
        Ok(items)
    }

    /// All that needs the caller now, however many pages it takes.
    pub async fn whole_inbox(&self, caller: &Caller) -> Result<Inbox> {
        let mut whole = self.inbox(caller, InboxQuery::default()).await?;
        while let Cursor { seq, listing: Some(place) } = whole.next_cursor {
            let mut page = self.needs(caller, &caller.inbox_recipients(None), seq, place).await?;
            whole.items.append(&mut page.items);
            whole = Inbox { items: whole.items, ..page };
        }
        Ok(whole)
    }

    async fn needs(&self, caller: &Caller, recipients: &[Recipient], head: i64, after: (i64, i64)) -> Result<Inbox> {
        let Page { items: mut needs, has_more } = Page::of(self.store.needs(recipients, after, PAGE + 1).await?, PAGE);
        let listing = if has_more { needs.last().map(|need| (need.rank, need.seq)) } else { None };
        needs.dedup_by_key(|need| need.seq);
        let (mentions, about_tasks): (Vec<_>, Vec<_>) = needs.iter().partition(|need| need.rank == rank::MENTION);
        let tasks =
            self.visible_tasks(caller, about_tasks.iter().map(|need| need.subject.clone().into()).collect()).await?;
        let comments = self.store.entries_at(&mentions.iter().map(|need| need.seq).collect::<Vec<_>>()).await?;
        let mut comments: HashMap<i64, Entry> = comments.into_iter().map(|entry| (entry.event.seq, entry)).collect();
        let items = needs.iter().filter_map(|need| {
            let cursor = Cursor { seq: head, listing: Some((need.rank, need.seq)) };
            match tasks.get(&need.subject.clone().into()) {
                // Its holder has it already, as held.
                Some(record)
                    if need.reason == Reason::Stalled
                        && record
                            .task
                            .needs()
                            .get(&Recipient::identity(&caller.name))
                            .is_some_and(|own| own.is_holding()) =>
                {
                    None
                }
                Some(record) if record.task.barred.contains(&caller.name) => None,
                Some(record) => Some(Item::of_task(need.reason, record, cursor)),
                None => Item::of_entry(need.reason, comments.remove(&need.seq)?, cursor),
            }
        });
        let items = self.with_owners_terms(caller, items.collect(), &tasks).await?;
        Ok(Inbox { items, next_cursor: Cursor { seq: head, listing }, has_more })
    }

    /// What others have done since event `after`.
    pub(in crate::room) async fn news(&self, caller: &Caller, recipients: &[Recipient], after: i64) -> Result<Inbox> {
        let head = self.store.head().await?.seq;
        if after > head {
            refuse!(InvalidArgument, "`cursor` lies beyond this room's history. Call get_inbox without it.");
        }
        let Page { items: seqs, has_more } =
            Page::of(self.store.addressed_seqs(&caller.name, recipients, after, head, PAGE + 1).await?, PAGE);
        let entries = self.store.entries_at(&seqs).await?;
        let about_tasks = entries.iter().filter(|entry| entry.event.kind == Kind::Task);
        let tasks =
            self.visible_tasks(caller, about_tasks.map(|entry| entry.event.subject.clone().into()).collect()).await?;
        let items = entries.into_iter().rev().filter_map(|entry| {
            let mut reasons = inbox::reasons_for(&entry.event.audience(), recipients).into_iter();
            if entry.event.kind != Kind::Task {
                let cursor = Cursor::after(entry.event.seq);
                return Item::of_entry(reasons.next()?, entry, cursor);
            }
            let record = tasks.get(&entry.event.subject.clone().into())?;
            // An offer that someone else has taken is not worth an agent's tokens.
            let is_spent = !caller.is_owner() && inbox::reasons_for(&record.task.needs(), recipients).is_empty();
            let is_spent = is_spent || record.task.barred.contains(&caller.name);
            Some(Item::of_task_event(reasons.find(|kind| !(kind.is_offer() && is_spent))?, record, entry))
        });
        let reached = if has_more { *seqs.last().unwrap_or(&head) } else { head };
        let items = self.with_owners_terms(caller, items.collect(), &tasks).await?;
        Ok(Inbox { items, next_cursor: Cursor::after(reached), has_more })
    }

    /// Clears one comment's mention, a topic's mentions, an agent's alerts or unlanded work from the owner's inbox.
    pub async fn dismiss(&self, caller: &Caller, named: &str) -> Result<()> {
        let given = named.to_owned();
        self.write(caller, Action::Administer, move |tx, caller| async move {
            let comment = match given.strip_prefix("comment-").and_then(|id| id.parse().ok()) {
                Some(id) => tx.comment(CommentId(id)).await?,
                None => None,
            };
            let subject = match (&comment, tx.directory.identity(&given)) {
                (Some(comment), _) => comment.topic_id.to_string(),
                (None, Ok(agent)) => agent.name.clone(),
                (None, Err(_)) if let Ok(role) = tx.directory.role_or_removed(&given) => role.into(),
                (None, Err(_)) if let Ok(task) = tx.task(&caller, &TaskId::prefix(&given)?).await => {
                    let mut change = tx.change();
                    let mut flow = flow(&tx, &change);
                    flow.apply(&task, &Command::Decide { decision: Decision::Dismiss, version: None }, &caller, None)?;
                    change.record_flow(flow.settle().await?);
                    return Ok(change.yielding(()));
                }
                (None, Err(_)) => tx.topic(&TopicId::prefix(&given)?).await?.id.to_string(),
            };
            let mut change = tx.change();
            let only = comment.map(|comment| comment.seq);
            change.dismiss(Draft::new(&caller.name, Verb::Dismissed, Kind::Room, &subject, tx.now), &subject, only);
            Ok(change.yielding(()))
        })
        .await
    }

    pub(in crate::room) async fn visible_tasks(
        &self,
        caller: &Caller,
        ids: Vec<TaskId>,
    ) -> Result<HashMap<TaskId, TaskRecord>> {
        let mut records = self.store.task_records(caller, &ids, PREVIEW + 1).await?;
        let output_seq = |record: &TaskRecord| record.task.check.as_ref()?.output_seq;
        let seqs: Vec<i64> = records.iter().filter_map(output_seq).collect();
        let outputs = self.store.details(seqs, Window::first(text::NOTE)).await?;
        for record in &mut records {
            record.check_output = output_seq(record).and_then(|seq| outputs.get(&seq).cloned());
            match (record.task.status, record.task.result_seq) {
                (Status::ApprovalRequired, None) => record.result = self.summary_of(caller, &record.task).await?,
                // With a verdict of fail, the result is the reason.
                (Status::Failed, Some(seq)) => {
                    record.result = self.store.details([seq], Window::first(text::NOTE + 1)).await?.remove(&seq);
                }
                _ => {}
            }
        }
        Ok(records.into_iter().map(|record| (record.task.id.clone(), record)).collect())
    }
}
