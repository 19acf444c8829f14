//! A task's texts and events, read no further than a reply can show.

use std::collections::HashMap;

use serde::Deserialize;

use crate::{
    domain::{
        error::Result,
        id::TaskId,
        record::event::Verb,
        tasks::{StoredTask, Task},
        time::Time,
    },
    store::{Db, engine::sql::Sql},
};

/// Both engines take positions in a text as 32 bits.
pub(super) const LONGEST_SUBSTRING: usize = 1 << 30;
/// What happens to a task in the queue is in the audit log, and would drown its history.
const OF_TASK: &str = "FROM events WHERE kind = 'task' AND subject = $1 AND action <> 'offered'";

/// A stretch of a text, in characters.
#[derive(Clone, Copy)]
pub struct Window {
    pub offset: usize,
    pub length: usize,
}

impl Window {
    pub const WHOLE: Self = Self::first(usize::MAX);

    pub const fn first(length: usize) -> Self {
        Self { offset: 0, length }
    }

    fn of(self, column: &str) -> Sql {
        sql!(
            format!("substr({column}, CAST($1 AS INTEGER), CAST($2 AS INTEGER))"),
            self.offset.min(LONGEST_SUBSTRING) + 1,
            self.length.min(LONGEST_SUBSTRING / 2)
        )
    }
}

#[derive(Deserialize)]
pub struct PastEvent {
    pub seq: i64,
    pub actor: String,
    pub action: Verb,
    pub created_at: Time,
    /// Only an edit, a reassignment or a review comes with the task's state.
    pub state: Option<Task>,
    pub details: Option<String>,
}

/// The current result is shown once, as the result. `skipped` is its event.
fn past_events(skipped: Option<i64>, length: usize) -> Sql {
    sql!(
        "SELECT seq, actor, action, created_at,
            CASE WHEN action IN ('edited', 'reassigned', 'review_passed', 'review_failed') THEN facts END AS state,
            CASE WHEN seq <> $1 THEN",
        skipped.unwrap_or(0)
    )
    .then(Window::first(length).of("details"))
    .then(sql!("END AS details"))
}

impl Db {
    /// The title and the instructions as they were submitted.
    pub async fn first_texts(&self, id: &TaskId, window: Window) -> Result<(String, String)> {
        self.one(sql!("SELECT title,").then(window.of("instructions")).then(sql!("FROM tasks WHERE id = $1", id))).await
    }

    /// By event.
    pub async fn details(&self, seqs: impl IntoIterator<Item = i64>, window: Window) -> Result<HashMap<i64, String>> {
        let seqs: Vec<i64> = seqs.into_iter().collect();
        if seqs.is_empty() {
            return Ok(HashMap::new());
        }
        let query =
            sql!("SELECT seq,").then(window.of("details")).then(sql!("FROM events WHERE seq IN")).then_list(seqs);
        let rows: Vec<(i64, Option<String>)> = self.all(query).await?;
        Ok(rows.into_iter().filter_map(|(seq, details)| Some((seq, details?))).collect())
    }

    /// Reads the history from event `from` up to the task's state. `is_current` adds the late results and redactions
    /// after it.
    pub async fn history(
        &self,
        task: &Task,
        from: i64,
        is_current: bool,
        limit: usize,
        length: usize,
    ) -> Result<Vec<PastEvent>> {
        let later = if is_current { "OR action IN ('late_result', 'redacted')" } else { "" };
        let selection = format!("{OF_TASK} AND seq >= $2 AND (seq <= $3 {later}) ORDER BY seq LIMIT $4");
        self.all(past_events(task.result_seq, length).then(sql!(selection, &task.id, from, task.seq, limit))).await
    }

    pub async fn past_events_at(&self, seqs: &[i64], length: usize) -> Result<Vec<PastEvent>> {
        if seqs.is_empty() {
            return Ok(Vec::new());
        }
        let selection = sql!("FROM events WHERE seq IN").then_list(seqs.iter().copied()).then(sql!("ORDER BY seq"));
        self.all(past_events(None, length).then(selection)).await
    }

    /// The newest `count` events with one of these verbs, newest first. With `length` zero, those without details too.
    pub async fn latest_events(
        &self,
        id: &TaskId,
        verbs: &[Verb],
        count: usize,
        length: usize,
    ) -> Result<Vec<PastEvent>> {
        let with_details = if length > 0 { "AND details IS NOT NULL" } else { "" };
        let selection =
            sql!(format!("{OF_TASK} {with_details} AND action IN"), id).then_list(verbs.iter().map(Verb::to_string));
        self.all(past_events(None, length).then(selection).then(sql!("ORDER BY seq DESC LIMIT $1", count))).await
    }

    /// The first of its newest `count` events up to event `through`.
    pub async fn start_of_newest(&self, id: &TaskId, through: i64, count: usize) -> Result<Option<i64>> {
        let newest = format!("SELECT seq {OF_TASK} AND seq <= $2 ORDER BY seq DESC LIMIT $3");
        self.one(sql!(format!("SELECT MIN(seq) FROM ({newest}) AS newest"), id, through, count)).await
    }

    /// The state that event `seq` changed. An imported task may have none.
    pub async fn state_before(&self, id: &TaskId, seq: i64) -> Result<Option<Task>> {
        let query = format!(
            "SELECT facts, texts, salt {OF_TASK} AND seq < $2 AND facts <> '{{}}'
             AND action NOT IN ('late_result', 'redacted') ORDER BY seq DESC LIMIT 1"
        );
        Ok(self.optional::<StoredTask>(sql!(query, id, seq)).await?.map(Task::from))
    }

    /// The holder's last progress note, unless the task has been claimed anew since.
    pub async fn last_progress(&self, id: &TaskId) -> Result<Option<String>> {
        let query = format!(
            "SELECT CASE WHEN action = 'progress' THEN details END {OF_TASK}
             AND (action = 'claimed' OR (action = 'progress' AND details IS NOT NULL)) ORDER BY seq DESC LIMIT 1"
        );
        Ok(self.optional::<Option<String>>(sql!(query, id)).await?.flatten())
    }

    /// Since event `after`, oldest first: each handover, takeover and send-back, with its task.
    pub async fn turns_since(&self, after: i64) -> Result<Vec<(TaskId, String, Verb, Option<String>)>> {
        self.all(sql!(
            "SELECT subject, actor, action, substr(details, 1, 300) FROM events WHERE seq > $1 AND kind = 'task'
                AND (action IN ('handed_over', 'review_failed') OR (action = 'claimed' AND details LIKE '%taken over%'))
             ORDER BY seq",
            after
        ))
        .await
    }
}
