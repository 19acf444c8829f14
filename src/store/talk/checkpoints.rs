//! Role checkpoints.

use crate::{
    domain::{
        error::Result,
        id::{CheckpointId, TaskId},
        talk::checkpoint::Checkpoint,
    },
    store::{Change, Db},
};

impl Db {
    /// Reads a role's checkpoints, newest first, among those saved before event `before`.
    pub async fn checkpoints(&self, role: &str, before: i64, limit: usize) -> Result<Vec<Checkpoint>> {
        self.all(sql!(
            "SELECT * FROM checkpoints WHERE role = $1 AND seq < $2 ORDER BY id DESC LIMIT $3",
            role,
            before,
            limit
        ))
        .await
    }

    /// The newest before event `before`, whatever its role.
    pub async fn checkpoint_of_task(&self, task: &TaskId, before: i64) -> Result<Option<Checkpoint>> {
        self.optional(sql!(
            "SELECT * FROM checkpoints WHERE task_id = $1 AND seq < $2 ORDER BY id DESC LIMIT 1",
            task,
            before
        ))
        .await
    }

    /// Reads the role's newest checkpoint that is tied to no task.
    pub async fn untied_checkpoint(&self, role: &str) -> Result<Option<Checkpoint>> {
        self.optional(sql!(
            "SELECT * FROM checkpoints WHERE task_id IS NULL AND role = $1 ORDER BY id DESC LIMIT 1",
            role
        ))
        .await
    }

    pub async fn checkpoint(&self, id: CheckpointId) -> Result<Option<Checkpoint>> {
        self.optional(sql!("SELECT * FROM checkpoints WHERE id = $1", id)).await
    }

    pub async fn next_checkpoint_id(&self) -> Result<CheckpointId> {
        self.one(sql!("SELECT COALESCE(MAX(id), 0) + 1 FROM checkpoints")).await
    }
}

impl Change {
    pub fn save_checkpoint(&mut self, checkpoint: &Checkpoint) {
        let statement = sql!(
            "INSERT INTO checkpoints
             (id, seq, role, actor, provider, created_at, summary, next_action, blockers, artifacts, task_id)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
            checkpoint.id,
            checkpoint.seq,
            &checkpoint.role,
            &checkpoint.actor,
            &checkpoint.provider,
            checkpoint.created_at,
            &checkpoint.summary,
            &checkpoint.next_action,
            checkpoint.blockers.as_ref(),
            checkpoint.artifacts.as_ref(),
            checkpoint.task_id.as_ref(),
        );
        self.record(checkpoint.draft(), &checkpoint.texts(), [statement]);
    }
}
