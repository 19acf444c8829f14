//! Starting a flow, and keeping the queue in step with time and with the team.

use std::time::Duration;

use crate::{
    domain::{
        access::{directory::Directory, identity::Identity},
        error::Result,
        record::event::Draft,
        tasks::{CLOCK_SLACK, Context, Status, Task, flow::Flow},
    },
    room::Room,
    store::{Change, Db, Tx},
    system::clock,
};

/// Starts a flow whose events follow those of `change`. `change` must get no other event until the flow is recorded.
pub(in crate::room) fn flow<'a>(tx: &'a Tx, change: &Change) -> Flow<'a, Db> {
    flow_among(tx, change, &tx.directory)
}

/// Starts a flow in a write that also changes the team to `directory`.
pub(in crate::room) fn flow_among<'a>(tx: &'a Tx, change: &Change, directory: &'a Directory) -> Flow<'a, Db> {
    Flow::new(tx, Context { now: tx.now, seq: change.next_seq(), lease: tx.lease, directory })
}

pub(in crate::room) async fn reconsider_open_tasks(tx: &Tx, flow: &mut Flow<'_, Db>) -> Result<()> {
    for task in tx.tasks_that_are(&[Status::Queued, Status::Claimed]).await? {
        flow.advance(&task, Task::reconsider);
    }
    Ok(())
}

/// Saves an identity, and what that means for the tasks that it could take.
pub(in crate::room) async fn save_identity(
    tx: &Tx,
    change: &mut Change,
    draft: Draft,
    identity: &Identity,
) -> Result<()> {
    change.save_identity(draft, identity);
    let directory = tx.directory.with(identity);
    let mut flow = flow_among(tx, change, &directory);
    reconsider_open_tasks(tx, &mut flow).await?;
    change.record_flow(flow.settle().await?);
    Ok(())
}

impl Room {
    /// Records the leases and pauses that have ended, and the covers whose turn has come. Says when more is due.
    pub async fn advance_queue(&self) -> Result<Option<Duration>> {
        let now = clock::now();
        let lease = self.store.lease();
        let horizon = now.plus(lease + CLOCK_SLACK);
        let directory = self.store.directory();
        let at = Context { now, seq: 0, lease, directory: &directory };
        if self.store.tasks_due(now, horizon).await?.iter().any(|task| task.reconsider(at).is_some()) {
            let advanced = self.store.write(move |tx| async move {
                let mut change = tx.change();
                let mut flow = flow(&tx, &change);
                for task in tx.tasks_due(tx.now, horizon).await? {
                    flow.advance(&task, Task::reconsider);
                }
                change.record_flow(flow.settle().await?);
                Ok(change.yielding(()))
            });
            advanced.await?;
        }
        Ok(self.store.next_task_due().await?.map(|due| due.since(clock::now())))
    }

    /// Updates the queue of a room that began in format 1, whose tasks do not record that their agent is revoked.
    pub(in crate::room) async fn reconsider_old_queue(&self) -> Result<()> {
        if self.store.began_in_format_1().await? { self.reconsider_queue().await } else { Ok(()) }
    }

    pub(in crate::room) async fn reconsider_queue(&self) -> Result<()> {
        self.store
            .write(move |tx| async move {
                let mut change = tx.change();
                let mut flow = flow(&tx, &change);
                reconsider_open_tasks(&tx, &mut flow).await?;
                change.record_flow(flow.settle().await?);
                Ok(change.yielding(()))
            })
            .await
    }
}
