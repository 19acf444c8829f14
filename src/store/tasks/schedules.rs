//! Schedules.

use crate::{
    domain::{
        error::Result,
        record::event::{Draft, Verb},
        tasks::schedule::Schedule,
        time::Time,
    },
    store::{Change, Db},
};

impl Db {
    /// The newest events of the schedules that have had this name, newest first, each with its details.
    pub async fn schedule_events(&self, name: &str, count: usize) -> Result<Vec<(Verb, Time, Option<String>)>> {
        let query = "SELECT action, created_at, details FROM events WHERE kind = 'schedule' AND subject = $1
            ORDER BY seq DESC LIMIT $2";
        self.all(sql!(query, name, count)).await
    }

    pub async fn schedules(&self) -> Result<Vec<Schedule>> {
        self.all(sql!(
            "SELECT s.name, s.next_at, s.last_task, e.facts AS rhythm, e.texts AS routine
             FROM schedules s JOIN events e ON e.seq = s.seq ORDER BY s.name"
        ))
        .await
    }
}

impl Change {
    pub fn add_schedule(&mut self, draft: Draft, schedule: &Schedule) {
        let insert = sql!(
            "INSERT INTO schedules (name, seq, next_at) VALUES ($1, $2, $3)",
            &schedule.name,
            self.next_seq(),
            schedule.next_at
        );
        self.record(draft.facts(&schedule.rhythm).texts(Some(&schedule.routine)), &[], [insert]);
    }

    pub fn tick_schedule(&mut self, draft: Draft, schedule: &Schedule) {
        let update = "UPDATE schedules SET next_at = $2, last_task = $3 WHERE name = $1";
        self.record(draft, &[], [sql!(update, &schedule.name, schedule.next_at, schedule.last_task.as_ref())]);
    }

    pub fn remove_schedule(&mut self, draft: Draft, name: &str) {
        self.record(draft, &[], [sql!("DELETE FROM schedules WHERE name = $1", name)]);
    }
}
