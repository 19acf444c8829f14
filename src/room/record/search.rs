//! Searching, and keeping the index up with the log.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    domain::{
        access::{identity::Caller, policy::Action},
        error::{Result, error},
        id::TaskId,
        record::{
            entry::Entry,
            event::{Kind, Verb},
            search::{self, Query},
        },
        text,
        time::Time,
    },
    room::{Progress, Room, parse_cursor, unwatched},
    store::{Candidate, Chores},
    system::heavy,
};

/// Ranking considers this many of the newest matching records at a time, so that a common word stays cheap.
const RANKED: usize = 300;
/// What one search looks at, and reads, at most. Its cursor goes on from there.
const MOST_CANDIDATES: usize = 10_000;
const MOST_TEXTS: usize = 1_000;
const MOST_BYTES: usize = 32 << 20;
const CANDIDATES_PER_QUERY: usize = 1_000;
/// Once so many of a task's texts have matched, the rest are passed over.
const TEXTS_PER_TASK: usize = 5;
const TEXTS_PER_QUERY: usize = 100;
const INDEXED_PER_WRITE: usize = 500;
/// So many events are searched without the index. A search then needs no write.
const UNINDEXED: i64 = 200;
/// A search waits this long for one write to the index, and then goes on without it.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default, Deserialize)]
pub struct SearchQuery {
    pub query: String,
    pub kind: Option<Kind>,
    pub limit: usize,
    pub cursor: Option<String>,
}

/// The hits of one stretch of the log, which is that before event `before`.
pub struct Found {
    pub hits: Vec<Hit>,
    before: i64,
    /// How many of the stretch's hits earlier pages had, and how many it has.
    skipped: usize,
    total: usize,
    /// Where the next stretch begins, if this one was cut off.
    rest: Option<i64>,
}

impl Found {
    /// What follows the hits that it has now.
    pub fn next_cursor(&self) -> Option<String> {
        let seen = self.skipped + self.hits.len();
        if seen < self.total {
            Some(format!("{}.{seen}", self.before))
        } else {
            self.rest.map(|rest| format!("{rest}.0"))
        }
    }
}

#[derive(Serialize)]
pub struct Hit {
    pub kind: Kind,
    /// A number for a comment or checkpoint, else a UUID.
    pub id: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic_id: Option<String>,
    /// The title of the task or topic. For a checkpoint it is the role.
    pub title: String,
    pub actor: String,
    pub created_at: Time,
    pub snippet: String,
    /// The event whose text matched.
    #[serde(skip)]
    pub seq: i64,
    /// The text that matched begins with the title.
    #[serde(skip)]
    pub starts_with_title: bool,
}

/// The room's own remarks would only be noise.
fn is_searched(kind: Kind, action: Verb) -> bool {
    Kind::WITH_TEXT.contains(&kind.into()) && !matches!(action, Verb::Claimed | Verb::DependenciesChanged)
}

/// What of an entry can be found.
fn searchable(entry: &Entry) -> Option<String> {
    let event = &entry.event;
    let texts = match event.verb {
        _ if event.salt.is_none() || !is_searched(event.kind, event.verb) => return None,
        Verb::Submitted => vec![entry.title.as_deref()?, entry.instructions.as_deref()?],
        _ => entry.texts(),
    };
    (!texts.is_empty()).then(|| texts.join("\n"))
}

fn starts_with_title(verb: Verb) -> bool {
    matches!(verb, Verb::Submitted | Verb::TopicOpened)
}

fn hit(Entry { event, title, .. }: Entry, snippet: String) -> Hit {
    Hit {
        seq: event.seq,
        starts_with_title: starts_with_title(event.verb),
        kind: event.kind,
        id: event.record.map_or_else(|| event.subject.clone().into(), Value::from),
        topic_id: (event.kind == Kind::Comment).then(|| event.subject.clone()),
        title: title.unwrap_or(event.subject),
        actor: event.actor,
        created_at: event.created_at,
        snippet,
    }
}

fn score(query: &Query, entry: Entry, text: &str) -> Option<(f64, Hit)> {
    let title_length =
        if starts_with_title(entry.event.verb) { entry.title.as_ref().map_or(0, String::len) } else { 0 };
    let matched = heavy::if_long(text.len(), || query.matches(text, title_length))?;
    Some((matched.score, hit(entry, matched.snippet)))
}

impl Room {
    /// Searches the room, and returns the best match first.
    pub async fn search(&self, caller: &Caller, request: SearchQuery) -> Result<Found> {
        self.authorize(caller, Action::Read).await?;
        let query = Query::parse(&request.query)?;
        let (position, head) = self.store.search_progress().await?;
        if head - position > UNINDEXED
            && let Err(cause) = self.index_for_search(&unwatched).await
        {
            tracing::debug!(%cause, "searching without the newest part of the index");
        }
        let (before, skipped) = match request.cursor.as_deref() {
            None => (head + 1, 0),
            Some(cursor) => {
                let (before, skipped) = cursor.split_once('.').unwrap_or_default();
                (parse_cursor(before)?, usize::try_from(parse_cursor(skipped)?).unwrap_or(usize::MAX))
            }
        };
        let (mut scored, rest) = self.scan(caller, &query, request.kind, before).await?;
        scored.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        let mut hits: Vec<Hit> = scored.into_iter().map(|(_, hit)| hit).collect();
        if request.kind.is_none_or(|kind| kind == Kind::Task)
            && let Some(named) = self.task_named(caller, &request.query).await
        {
            hits.retain(|hit| hit.id != named.id);
            hits.insert(0, named);
        }
        let total = hits.len();
        let mut hits: Vec<Hit> = hits.into_iter().skip(skipped).take(request.limit).collect();
        let ids =
            hits.iter().filter(|hit| hit.kind == Kind::Task).filter_map(|hit| Some(hit.id.as_str()?.to_owned().into()));
        for task in self.store.task_records(caller, &ids.collect::<Vec<_>>(), 0).await? {
            hits.iter_mut().filter(|hit| hit.id == *task.task.id).for_each(|hit| hit.title = task.title.clone());
        }
        Ok(Found { hits, before, skipped, total, rest })
    }

    /// The task whose id the query is.
    async fn task_named(&self, caller: &Caller, query: &str) -> Option<Hit> {
        let task = self.store.task(caller, &TaskId::prefix(query).ok()?).await.ok()?;
        let entry = self.store.entries_at(&[task.first_seq]).await.ok()?.pop()?;
        let snippet = text::one_line(&text::preview(entry.instructions.as_deref()?, 200));
        Some(Hit { starts_with_title: false, ..hit(entry, snippet) })
    }

    /// The records that match, newest first, each with its score. Also gives where it stopped, if before the end.
    async fn scan(
        &self,
        caller: &Caller,
        query: &Query,
        kind: Option<Kind>,
        mut before: i64,
    ) -> Result<(Vec<(f64, Hit)>, Option<i64>)> {
        let mut scored: Vec<(f64, Hit)> = Vec::new();
        let Some(terms) = query.terms() else { return Ok((scored, None)) };
        let (indexed, _) = self.store.search_progress().await?;
        let mut texts_of_task = HashMap::<String, usize>::new();
        let mut texts = 0;
        let mut bytes = 0;
        for _ in 0..MOST_CANDIDATES / CANDIDATES_PER_QUERY {
            let is_indexed = before <= indexed + 1;
            let candidates = match is_indexed {
                true => self.store.search_candidates(caller, &terms, kind, before, CANDIDATES_PER_QUERY).await?,
                false => self.store.unindexed_candidates(caller, kind, indexed, before, CANDIDATES_PER_QUERY).await?,
            };
            let mut unread = &candidates[..];
            loop {
                let is_new = |candidate: &&Candidate| {
                    candidate.task_id.as_ref().and_then(|id| texts_of_task.get(id)) < Some(&TEXTS_PER_TASK)
                };
                let seqs: Vec<i64> = unread.iter().filter(is_new).take(TEXTS_PER_QUERY).map(|each| each.seq).collect();
                if seqs.is_empty() {
                    break;
                }
                if scored.len() >= RANKED || texts >= MOST_TEXTS || bytes >= MOST_BYTES {
                    return Ok((scored, Some(before)));
                }
                for entry in self.store.first_entries_at(&seqs).await? {
                    before = entry.event.seq;
                    let text = searchable(&entry).unwrap_or_default();
                    texts += 1;
                    bytes += text.len();
                    let Some((score, hit)) = score(query, entry, &text) else { continue };
                    if let (Kind::Task, Some(id)) = (hit.kind, hit.id.as_str()) {
                        *texts_of_task.entry(id.into()).or_default() += 1;
                    }
                    match scored.iter_mut().find(|(_, known)| known.kind == hit.kind && known.id == hit.id) {
                        Some(known) if known.0 < score => *known = (score, hit),
                        Some(_) => {}
                        None => scored.push((score, hit)),
                    }
                }
                unread = &unread[unread.partition_point(|candidate| candidate.seq >= before)..];
            }
            before = match candidates.last() {
                Some(oldest) if candidates.len() == CANDIDATES_PER_QUERY => oldest.seq,
                _ if is_indexed => return Ok((scored, None)),
                _ => indexed + 1,
            };
        }
        Ok((scored, Some(before)))
    }

    /// Indexes every event that was committed when this was called.
    pub async fn index_for_search(&self, progress: Progress<'_>) -> Result<()> {
        let (_, goal) = self.store.search_progress().await?;
        loop {
            let (position, head) = self.store.search_progress().await?;
            progress("Indexing", position.unsigned_abs(), head.unsigned_abs());
            if position >= goal.min(head) {
                return Ok(());
            }
            // Outside the write lock, so that writers do not wait for the tokenising.
            let texts = self.store.texts_after(position, INDEXED_PER_WRITE).await?;
            let through = texts.last().map_or(head, |(seq, ..)| *seq);
            let terms = texts.into_iter().filter_map(|(seq, kind, action, text)| {
                let text = text.filter(|text| !text.is_empty() && is_searched(kind, action))?;
                Some((seq, heavy::if_long(text.len(), || search::index_terms(&text))))
            });
            let indexing = self.store.indexing(&terms.collect::<BTreeMap<_, _>>(), through);
            let indexed = self.store.write(move |tx| async move {
                let is_stale = tx.search_progress_is_stale(position, head).await?;
                Ok(if is_stale { Chores::default() } else { indexing }.yielding(()))
            });
            let is_held_up = |_| error!(Busy, "another write holds up the index.");
            tokio::time::timeout(PATIENCE, indexed).await.map_err(is_held_up)??;
        }
    }
}
