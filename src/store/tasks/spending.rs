//! What workers' runs have used.

use serde::Deserialize;

use crate::{
    domain::{error::Result, id::TaskId, jobs::run::Usage, record::event::Verb, tasks::Task, time::Time},
    store::{Change, Db},
};

const COST_PER_DOLLAR: f64 = 1e6;

/// One run.
#[derive(Deserialize)]
pub struct Spent {
    pub agent: String,
    pub plan_id: Option<TaskId>,
    pub created_at: Time,
    input_tokens: u64,
    output_tokens: u64,
    cost: Option<i64>,
}

impl Spent {
    pub fn usage(&self) -> Usage {
        let cost_usd = self.cost.map(|cost| cost as f64 / COST_PER_DOLLAR);
        Usage { input_tokens: self.input_tokens, output_tokens: self.output_tokens, cost_usd }
    }
}

impl Db {
    pub async fn spent_since(&self, moment: Time) -> Result<Vec<Spent>> {
        self.all(sql!("SELECT * FROM spending WHERE created_at >= $1", moment)).await
    }

    /// Each verdict of a check or a review after this event, with the state that it left its task in. Oldest first.
    pub async fn verdicts_after(&self, seq: i64) -> Result<Vec<(Verb, Task)>> {
        // Spelled as in the index `events_of_verdicts`, so that it is used.
        self.all(sql!(
            "SELECT action, facts FROM events
             WHERE action IN ('check_passed', 'check_failed', 'review_passed', 'review_failed') AND seq > $1 ORDER BY seq",
            seq
        ))
        .await
    }

    pub async fn spent_on(&self, task: &TaskId) -> Result<Vec<Spent>> {
        let events = "SELECT seq FROM events WHERE kind = 'task' AND subject = $1";
        self.all(sql!(format!("SELECT * FROM spending WHERE seq IN ({events})"), task)).await
    }
}

impl Change {
    /// Under this change's first event, which reports the run.
    pub fn spend(&mut self, agent: &str, plan_id: Option<&TaskId>, usage: Usage) {
        let count = |tokens: u64| i64::try_from(tokens).unwrap_or(i64::MAX);
        self.annotate(|event| {
            sql!(
                "INSERT INTO spending (seq, agent, plan_id, created_at, input_tokens, output_tokens, cost)
                 VALUES ($1, $2, $3, $4, $5, $6, $7)",
                event.seq,
                agent,
                plan_id,
                event.created_at,
                count(usage.input_tokens),
                count(usage.output_tokens),
                usage.cost_usd.map(|cost| (cost * COST_PER_DOLLAR).round() as i64)
            )
        });
    }
}
