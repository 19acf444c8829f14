//! What happened while the owner was away, and what waits.

use std::{collections::HashMap, time::Duration};

use serde::Serialize;

use super::{Item, Spending};
use crate::{
    domain::{
        access::{identity::Caller, policy::Action},
        error::Result,
        id::TopicId,
        record::event::Verb,
        tasks::{Status, TaskKind},
        text,
        time::Time,
    },
    room::{Room, access::status::obstacle},
    store::{TaskFilter, TaskRecord},
    system::clock,
};

/// How many of the owner's latest actions are searched for an absence.
const MOST_MOMENTS: usize = 500;
const REMARK: usize = 120;
const SHORTEST_ABSENCE: Duration = Duration::from_hours(1);
const LONGEST_ABSENCE: Duration = Duration::from_hours(14 * 24);

/// A task or topic, and what became of it.
#[derive(Serialize)]
pub struct Mentioned {
    pub id: String,
    pub title: String,
    pub what: String,
}

#[derive(Serialize)]
pub struct Digest {
    pub since: Time,
    pub finished: Vec<Mentioned>,
    pub failed: Vec<Mentioned>,
    pub sent_back: Vec<Mentioned>,
    pub handed_over: Vec<Mentioned>,
    pub dropped: Vec<Mentioned>,
    pub discussed: Vec<Mentioned>,
    /// Whenever they began.
    pub under_way: Vec<Mentioned>,
    pub spent: Spending,
    pub waiting: Vec<Item>,
}

impl Digest {
    pub fn sections(&self) -> [(&'static str, &[Mentioned]); 7] {
        [
            ("Finished", &self.finished),
            ("Failed", &self.failed),
            ("Sent back by a reviewer", &self.sent_back),
            ("Handed over", &self.handed_over),
            ("Cancelled or rejected", &self.dropped),
            ("Under way", &self.under_way),
            ("Discussed", &self.discussed),
        ]
    }
}

fn remark(text: &str) -> String {
    text::preview(text.lines().next().unwrap_or_default(), REMARK)
}

fn outcome(record: TaskRecord, waiting_for: Option<String>) -> Mentioned {
    let task = &record.task;
    let mut what = match &task.claimed_by {
        Some(holder) if task.status == Status::Completed => format!("by {holder}"),
        Some(holder) => format!("{}, {holder}", task.status),
        None => task.status.to_string(),
    };
    match (task.status, task.findings()) {
        (Status::Failed, _) => what += &format!(": {}", remark(&record.remark.or(record.result).unwrap_or_default())),
        (Status::Completed, Some(findings)) => what += &format!(", {} from {}", findings.verdict, findings.by),
        _ => {}
    }
    what.extend(task.check.as_ref().map(|check| format!(", {}", check.summary())));
    what.extend(task.landing.as_ref().map(|landing| format!(", {}", landing.summary())));
    what.extend(waiting_for.map(|cause| format!(", waiting for {cause}")));
    Mentioned { id: task.id.to_string(), title: record.title, what }
}

impl Room {
    pub async fn digest(&self, caller: &Caller, since: Time) -> Result<Digest> {
        let spent = self.spending(caller, since).await?;
        let after = self.store.last_seq_before(since).await?;
        let mut digest = Digest {
            since,
            finished: self.outcomes(caller, &[Status::Completed], after).await?,
            failed: self.outcomes(caller, &[Status::Failed], after).await?,
            sent_back: Vec::new(),
            handed_over: Vec::new(),
            dropped: self.outcomes(caller, &[Status::Cancelled, Status::Rejected], after).await?,
            discussed: self.discussions(after).await?,
            under_way: self
                .outcomes(caller, &[Status::Running, Status::Claimed, Status::InReview, Status::Queued], 0)
                .await?,
            spent,
            waiting: self.first_needs(caller, usize::MAX, |_| true).await?,
        };
        let turns = self.store.turns_since(after).await?;
        let mut tasks = HashMap::new();
        // One query takes only so many ids.
        for some in turns.chunks(500) {
            tasks.extend(self.visible_tasks(caller, some.iter().map(|(id, ..)| id.clone()).collect()).await?);
        }
        for (id, actor, verb, details) in turns {
            let title = tasks.get(&id).map(|record| record.title.clone()).unwrap_or_default();
            let said = remark(&details.unwrap_or_default());
            let mention = |what| Mentioned { id: id.to_string(), title, what };
            match (verb, said.split_once("taken over from ")) {
                (Verb::ReviewFailed, _) => digest.sent_back.push(mention(format!("by {actor}"))),
                (Verb::Claimed, Some((_, earlier))) => {
                    digest.handed_over.push(mention(format!("{actor} took over from {earlier}")))
                }
                _ => digest.handed_over.push(mention(format!("by {actor}: {said}"))),
            }
        }
        Ok(digest)
    }

    /// When the owner's last absence began: the last hour or more in which they did nothing.
    pub async fn away_since(&self, caller: &Caller) -> Result<Time> {
        self.authorize(caller, Action::Administer).await?;
        let mut later = clock::now();
        let earliest = later.minus(LONGEST_ABSENCE);
        for moment in self.store.owners_moments(self.store.last_seq_before(earliest).await?, MOST_MOMENTS).await? {
            if later.since(moment) >= SHORTEST_ABSENCE {
                return Ok(moment);
            }
            later = moment;
        }
        Ok(earliest)
    }

    /// Oldest first. A review that went as it should is told with its task, and an answer with its topic.
    async fn outcomes(&self, caller: &Caller, statuses: &[Status], after: i64) -> Result<Vec<Mentioned>> {
        let mut records = Vec::new();
        for status in statuses {
            let filter = TaskFilter { status: Some(*status), after: Some(after), ..TaskFilter::default() };
            records.extend(self.store.tasks(caller, &filter, usize::MAX, REMARK + 1).await?);
        }
        records.retain(|TaskRecord { task, .. }| {
            !matches!(task.kind(), TaskKind::Review | TaskKind::Reply) || task.status == Status::Failed
        });
        records.sort_by_key(|record| record.task.seq);
        let directory = self.store.directory();
        let workers = self.workers().await?;
        let mention = |record: TaskRecord| {
            let waiting_for =
                record.task.waiting_for(&directory, clock::now(), |name| obstacle(&workers, name, &record.task));
            outcome(record, waiting_for)
        };
        Ok(records.into_iter().map(mention).collect())
    }

    async fn discussions(&self, after: i64) -> Result<Vec<Mentioned>> {
        let speakers: Vec<(TopicId, String, String, i64)> = self.store.speakers_since(after).await?;
        let mention = |speakers: &[(TopicId, String, String, i64)]| {
            let counts: Vec<String> =
                speakers.iter().map(|(.., actor, count)| format!("{count} from {actor}")).collect();
            let (id, title, ..) = speakers.first()?;
            Some(Mentioned {
                id: id.to_string(),
                title: title.clone(),
                what: format!("comments: {}", counts.join(", ")),
            })
        };
        Ok(speakers.chunk_by(|a, b| a.0 == b.0).filter_map(mention).collect())
    }
}
