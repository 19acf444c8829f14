//! Claiming tasks, and working on them.

use serde::{Deserialize, Serialize};

use super::{Receipt, queue::flow};
use crate::{
    domain::{
        access::{identity::Caller, policy::Action},
        error::{Code, Error, Result, error, refuse},
        id::{ClaimId, TaskId},
        is_default,
        jobs::changes::ObjectId,
        record::event::{Kind, Verb},
        tasks::{Command, HolderAction, HolderUpdate, Task, inbox::rank, review::Verdict},
        text::{self, Screen},
        words,
    },
    room::{Room, retry},
    store::{Change, Outcome, Retry, Tx},
};

#[derive(Serialize, Deserialize)]
pub struct Claim {
    pub task_id: Option<String>,
    pub role: Option<String>,
    pub idempotency_key: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub resume: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub task_id: String,
    pub result: String,
    pub claim_id: Option<String>,
    pub idempotency_key: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "is_default")]
    pub version: Option<i64>,
    #[serde(skip_serializing_if = "is_default")]
    pub commit: Option<String>,
}

words! {
    pub enum UpdateAction {
        Progress,
        Release,
        Ask,
        Fail,
        Withdraw,
    }
}

#[derive(Deserialize)]
pub struct Update {
    pub task_id: String,
    pub action: UpdateAction,
    pub note: Option<String>,
    pub claim_id: Option<String>,
}

async fn next_claimable(tx: &Tx, caller: &Caller, role: Option<&str>) -> Result<Task> {
    let mut after = (rank::URGENT_TASK, 0);
    while let Some(need) = tx.needs(&caller.inbox_recipients(role), after, 1).await?.pop() {
        let task = tx.task(caller, &TaskId::prefix(&need.subject)?).await?;
        if need.reason.is_offer() && !task.barred.contains(&caller.name) {
            return Ok(task);
        }
        after = (need.rank, need.seq);
    }
    refuse!(NotFound, "no task is ready for you to claim. Call get_inbox with `wait_seconds` to wait for one.")
}

/// Returns the task as the first call with this key left it, if this call is a repeat.
pub(super) async fn repeated(tx: &Tx, retry: Option<&Retry>) -> Result<Option<Task>> {
    let first = retry::first_attempt(tx, retry).await?;
    first.map(|first| Task::after(&first.event).ok_or_else(retry::reused)).transpose()
}

/// Passes a refusal on. If the holder has lost its claim, its result first goes into the task's history.
pub(super) async fn keep_if_late(
    tx: &Tx,
    caller: &Caller,
    task: &Task,
    late_result: Option<String>,
    refusal: Error,
) -> Result<(Change, Error)> {
    let (Code::ClaimLost, Some(result)) = (refusal.code, late_result) else { return Err(refusal) };
    let earlier = tx.task_events(&task.id, Some(Verb::LateResult)).await?;
    let (event, fate) = task.keep_late_result(caller, result, &earlier, tx.now);
    let mut change = tx.change();
    if let Some(event) = event {
        change.log(event);
    }
    Ok((change, error!(ClaimLost, "{} {fate}", refusal.message)))
}

impl Room {
    pub async fn claim_task(&self, caller: &Caller, claim: Claim) -> Result<Receipt> {
        let retry = retry::new(caller, Action::ClaimTask, claim.idempotency_key.as_deref(), &claim)?;
        let id = claim.task_id.as_deref().map(TaskId::prefix).transpose()?;
        if id.is_none() {
            if claim.resume {
                refuse!(InvalidArgument, "`resume` needs the `task_id` of a task that you hold. get_inbox lists them.");
            }
            self.advance_queue().await?;
        }
        let attempt = match &claim.task_id {
            Some(id) => Action::ClaimTask.on(Kind::Task, id.as_str()),
            None => Action::ClaimTask.on(Kind::Role, claim.role.as_deref()),
        };
        let claimed = self.write(caller, attempt, move |tx, caller| async move {
            if let Some(first) = repeated(&tx, retry.as_ref()).await? {
                return Ok(Outcome::unchanged(first));
            }
            let role = caller.named_role(claim.role.as_deref(), &tx.directory)?;
            let task = match id {
                Some(id) => tx.task(&caller, &id).await?,
                None => next_claimable(&tx, &caller, role.as_deref()).await?,
            };
            let claim_id = ClaimId::generate();
            let command = if claim.resume { Command::Resume { claim_id } } else { Command::Claim { role, claim_id } };
            let mut change = tx.change();
            let mut flow = flow(&tx, &change);
            let task = flow.apply(&task, &command, &caller, None)?;
            change.record_flow(flow.settle().await?);
            Ok(change.yielding(task).remembering(retry))
        });
        Ok(Receipt::of_claim(claimed.await?))
    }

    pub async fn report_result(&self, caller: &Caller, report: Report) -> Result<Receipt> {
        let retry = retry::new(caller, Action::ReportResult, report.idempotency_key.as_deref(), &report)?;
        let result = Screen(&self.store.directory()).required("result", &report.result, text::DOCUMENT)?;
        let commit = report.commit.map(ObjectId::try_from).transpose().map_err(|_| {
            error!(InvalidArgument, "`commit` must be a commit's full hash, as `git rev-parse HEAD` prints it.")
        })?;
        let Report { verdict, version, claim_id, .. } = report;
        let update = HolderUpdate { verdict, version, commit, ..HolderUpdate::new(HolderAction::Report, claim_id) };
        self.work(caller, &report.task_id, Command::Update(update), Some(result), retry).await
    }

    pub async fn update_task(&self, caller: &Caller, update: Update) -> Result<Receipt> {
        let note = Screen(&self.store.directory()).optional("note", update.note.as_deref(), text::NOTE)?;
        let work = |action| Command::Update(HolderUpdate::new(action, update.claim_id));
        let command = match update.action {
            UpdateAction::Progress => work(HolderAction::Progress),
            UpdateAction::Release => work(HolderAction::Release),
            UpdateAction::Ask => work(HolderAction::Ask),
            UpdateAction::Fail => work(HolderAction::Fail),
            UpdateAction::Withdraw => Command::Withdraw,
        };
        self.work(caller, &update.task_id, command, note, None).await
    }

    async fn work(
        &self,
        caller: &Caller,
        task_id: &str,
        command: Command,
        text: Option<String>,
        retry: Option<Retry>,
    ) -> Result<Receipt> {
        let id = TaskId::prefix(task_id)?;
        let worked = self.write(caller, command.action().on(Kind::Task, task_id), move |tx, caller| async move {
            if let Some(first) = repeated(&tx, retry.as_ref()).await? {
                return Ok(Outcome::unchanged(Ok(first)));
            }
            let task = tx.task(&caller, &id).await?;
            let mut change = tx.change();
            let mut flow = flow(&tx, &change);
            match (flow.apply(&task, &command, &caller, text.clone()), command) {
                (Ok(task), _) => {
                    change.record_flow(flow.settle().await?);
                    Ok(change.yielding(Ok(task)).remembering(retry))
                }
                // A chat may well report on the goal that its plan has just completed.
                (Err(_), Command::Update(HolderUpdate { action: HolderAction::Report, .. }))
                    if task.is_goal_answered_by(&caller.name) =>
                {
                    let earlier = tx.task_events(&task.id, Some(Verb::LateResult)).await?;
                    if let (Some(event), _) = task.keep_late_result(&caller, text.unwrap_or_default(), &earlier, tx.now)
                    {
                        change.log(event);
                    }
                    Ok(change.yielding(Ok(task)))
                }
                (Err(refusal), Command::Update(update)) => {
                    let (change, refusal) =
                        keep_if_late(&tx, &caller, &task, update.late_result(text), refusal).await?;
                    Ok(change.yielding(Err(refusal)))
                }
                (Err(refusal), _) => Err(refusal),
            }
        });
        Ok(Receipt::of_write(worked.await??))
    }
}
