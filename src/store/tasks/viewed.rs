//! Which revisions of a change the owner has read. None of it is an event.

use crate::{
    domain::{error::Result, id::TaskId},
    store::{Chores, Db},
};

impl Db {
    /// Returns the last two viewed revisions up to event `through`, newest first.
    pub async fn viewed(&self, id: &TaskId, through: i64) -> Result<Vec<i64>> {
        self.all(sql!("SELECT seq FROM looks WHERE task_id = $1 AND seq <= $2 ORDER BY seq DESC LIMIT 2", id, through))
            .await
    }
}

impl Chores {
    pub fn mark_viewed(&mut self, id: &TaskId, seq: i64) {
        self.0.push(sql!("INSERT INTO looks (task_id, seq) VALUES ($1, $2) ON CONFLICT DO NOTHING", id, seq));
    }
}
