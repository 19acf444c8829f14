//! Saving a role's state, and resuming from it.

use serde::{Deserialize, Serialize};

use crate::{
    domain::{
        access::{identity::Caller, policy::Action},
        error::{Result, refuse},
        id::{CheckpointId, TaskId},
        record::event::Kind,
        talk::checkpoint::{self, Checkpoint},
        text::{self, Screen},
    },
    room::{
        Page, Room, TaskView, retry,
        tasks::{queue::flow, view::PREVIEW},
    },
    store::{Outcome, TaskFilter, Tx},
};

const MOST_ROLE_TASKS: usize = 50;

#[derive(Default, Serialize, Deserialize)]
pub struct NewCheckpoint {
    pub summary: String,
    pub next_action: String,
    pub role: Option<String>,
    pub blockers: Option<String>,
    pub artifacts: Option<String>,
    pub based_on: Option<CheckpointId>,
    pub idempotency_key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_id: Option<String>,
}

#[derive(Serialize)]
pub struct RoleContext {
    pub role: String,
    /// Whether checkpoints or tasks were left out to keep the reply small.
    pub has_more: bool,
    /// This note keeps an empty list from being taken for an idle role.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<&'static str>,
    /// Before the profile, in case a client cuts the reply.
    pub checkpoints: Vec<Checkpoint>,
    pub profile: String,
    pub tasks: Vec<TaskView>,
}

async fn check_based_on(tx: &Tx, based_on: CheckpointId, role: &str, task: Option<&TaskId>) -> Result<()> {
    let mut rivals = Vec::from_iter(tx.untied_checkpoint(role).await?);
    if let Some(task) = task {
        rivals.extend(tx.checkpoint_of_task(task, i64::MAX).await?.filter(|rival| rival.role == role));
    }
    let is_known = based_on.0 == 0 || tx.checkpoint(based_on).await?.is_some_and(|base| base.role == role);
    checkpoint::check_based_on(based_on, is_known, role, rivals.iter().max_by_key(|rival| rival.id))
}

impl Room {
    pub async fn role_context(&self, caller: &Caller, role: &str, checkpoint_limit: usize) -> Result<RoleContext> {
        let role = self.role(caller, role).await?;
        let checkpoints = self.store.checkpoints(&role.name, i64::MAX, checkpoint_limit).await?;
        let filter = TaskFilter { active_role: Some(role.name.clone()), ..TaskFilter::default() };
        let page =
            Page::of(self.store.tasks(caller, &filter, MOST_ROLE_TASKS + 1, PREVIEW + 1).await?, MOST_ROLE_TASKS);
        let tasks = self.listed(caller, page.items).await?.into_iter().map(TaskView::previewed).collect();
        Ok(RoleContext {
            role: role.name,
            has_more: page.has_more,
            note: None,
            profile: role.profile,
            checkpoints,
            tasks,
        })
    }

    /// Lists checkpoints, newest first, among those saved before event `before`.
    pub async fn checkpoints(
        &self,
        caller: &Caller,
        role: &str,
        before: i64,
        limit: usize,
    ) -> Result<Page<Checkpoint>> {
        let role = self.role(caller, role).await?;
        Ok(Page::of(self.store.checkpoints(&role.name, before, limit + 1).await?, limit))
    }

    /// Saves a checkpoint, and renews the leases of the tasks that the caller holds as that role.
    pub async fn save_checkpoint(&self, caller: &Caller, new: NewCheckpoint) -> Result<Checkpoint> {
        let retry = retry::new(caller, Action::SaveCheckpoint, new.idempotency_key.as_deref(), &new)?;
        let directory = self.store.directory();
        let screen = Screen(&directory);
        let summary = screen.required("summary", &new.summary, text::NOTE)?;
        let next_action = screen.required("next_action", &new.next_action, text::NOTE)?;
        let blockers = screen.optional("blockers", new.blockers.as_deref(), text::NOTE)?;
        let artifacts = screen.optional("artifacts", new.artifacts.as_deref(), text::NOTE)?;

        self.write(caller, Action::SaveCheckpoint.on(Kind::Role, new.role.as_deref()), move |tx, caller| async move {
            if let Some(first) = retry::first_attempt(&tx, retry.as_ref()).await? {
                return first.checkpoint.map(Outcome::unchanged).ok_or_else(retry::reused);
            }
            let named_task = match &new.task_id {
                Some(id) => Some(tx.task(&caller, &TaskId::prefix(id)?).await?),
                None => None,
            };
            if let Some(task) = &named_task
                && !caller.is_owner()
                && !task.holders.contains_key(&caller.name)
            {
                refuse!(Conflict, "you have not claimed that task. Claim it first, or leave `task_id` out.");
            }
            let task_role =
                named_task.as_ref().and_then(|task| task.active_role()).filter(|role| tx.directory.role(role).is_ok());
            let Some(role) =
                caller.named_role(new.role.as_deref().or(task_role), &tx.directory)?.or(caller.role.clone())
            else {
                refuse!(
                    InvalidArgument,
                    "a checkpoint belongs to a role, so `role` is required. Valid: {}.",
                    tx.directory.roles.join(", ")
                );
            };
            let mut held = tx.tasks_held_by(&caller).await?;
            held.retain(|task| task.is_worked_on_by(&caller.name, &role));
            let only_held = if held.len() == 1 { held.first() } else { None };
            let task_id = named_task.as_ref().or(only_held).map(|task| task.id.clone());
            if let Some(based_on) = new.based_on {
                check_based_on(&tx, based_on, &role, task_id.as_ref()).await?;
            }
            let mut change = tx.change();
            let checkpoint = Checkpoint {
                id: tx.next_checkpoint_id().await?,
                seq: change.next_seq(),
                role,
                task_id,
                actor: caller.name.clone(),
                provider: caller.provider.clone(),
                created_at: tx.now,
                summary,
                next_action,
                blockers,
                artifacts,
            };
            change.save_checkpoint(&checkpoint);
            let mut flow = flow(&tx, &change);
            for task in &held {
                flow.advance(task, |task, at| task.renew(&caller, &checkpoint.role, at));
            }
            change.record_flow(flow.settle().await?);
            Ok(change.yielding(checkpoint).remembering(retry))
        })
        .await
    }
}
