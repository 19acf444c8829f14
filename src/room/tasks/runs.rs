//! Taking the reports that only workers send: their runs and their readiness.

use std::time::Duration;

use super::{
    goals::{PlanReader, Proposal},
    logs,
    queue::{flow_among, reconsider_open_tasks},
    work::{keep_if_late, repeated},
};
use crate::{
    domain::{
        access::{
            identity::{Caller, Identity, ROOM},
            pause::{Cause, Pause},
            policy::Action,
        },
        error::{Code, Result, error, refuse},
        id::{FileId, TaskId},
        jobs::{
            log::OF_A_RUN,
            protocol::{ReportWorker, Reported, RunReport},
            run::{ErrorType, Run},
        },
        record::event::{Draft, Kind, Verb},
        talk::{checkpoint::Checkpoint, file::Place},
        tasks::{
            Command, HolderAction, Status, Task,
            inbox::{Audience, Reason, Recipient},
        },
        text::{self, Screen},
        to_json,
    },
    room::{Room, retry, talk::topics::post_answer},
    store::{Change, Chores, Outcome, Tx},
    system::clock,
};

/// Each part of a handover's checkpoint is cut to this many characters.
const LONGEST_PART: usize = 2_500;

/// Refuses a run that names a patch which no worker uploaded for this task.
async fn check_patches(tx: &Tx, task: &Task, run: &Run) -> Result<()> {
    let named: Vec<&FileId> = run.net.patch.iter().chain(&run.net.replaces).collect();
    let known = if named.is_empty() { Vec::new() } else { tx.patches(&task.id).await? };
    match named.into_iter().find(|id| known.iter().all(|patch| patch.id != **id)) {
        Some(id) => refuse!(InvalidArgument, "{id} is not a patch of this task."),
        None => Ok(()),
    }
}

/// Returns the worker with its new pause, if the run that has just ended starts or ends one.
async fn after_run(tx: &Tx, worker: &Identity, run: &Run) -> Result<Option<Identity>> {
    let standing = worker.pause_at(tx.now);
    let mut pause = match run.error_type {
        Some(ErrorType::Quota) => {
            let new = Pause::for_quota(worker.pause, run.reset_in_seconds.map(Duration::from_secs), tx.now);
            standing.filter(|old| old.cause != Cause::Quota && old.outlasts(&new)).or(Some(new))
        }
        None => standing.filter(|old| old.cause != Cause::Quota),
        Some(_) => worker.pause,
    };
    if worker.terms.has_budget() {
        let (morning, tomorrow) = clock::day_around(tx.now);
        let mut today = tx.spent_since(morning).await?;
        today.retain(|spent| spent.agent == worker.name);
        let usages = today.iter().map(|spent| spent.usage()).chain(run.usage);
        let tokens = usages.map(|usage| usage.tokens()).fold(0, u64::saturating_add);
        let new = Pause::new(Cause::Budget, Some(tomorrow));
        if worker.terms.is_budget_spent(today.len() as u64 + 1, tokens) && !pause.is_some_and(|old| old.outlasts(&new))
        {
            pause = Some(new);
        }
    }
    Ok((pause != worker.pause).then(|| Identity { pause, ..worker.clone() }))
}

fn pause_event(worker: &Identity, tx: &Tx) -> Draft {
    let Some(pause) = worker.pause else { return Draft::new(ROOM, Verb::Unpaused, Kind::Agent, &worker.name, tx.now) };
    let told = (pause.cause == Cause::Budget).then_some((Recipient::owner(), Reason::OverBudget));
    Draft::new(ROOM, Verb::Paused, Kind::Agent, &worker.name, tx.now)
        .details(Some(format!("{} is {pause}.", worker.name)))
        .audience(Audience::from_iter(told))
}

/// Saves a checkpoint for a model that is out of quota, and so cannot save one. It includes the task's earlier
/// checkpoint.
async fn save_handover(tx: &Tx, change: &mut Change, caller: &Caller, task: &Task, account: &str) -> Result<()> {
    let earlier = tx.checkpoint_of_task(&task.id, i64::MAX).await?;
    let changed = task.run.iter().flat_map(|run| run.changed_paths()).collect::<Vec<_>>().join(", ");
    let mut summary = format!("{} stopped before the end. {}", caller.name, text::preview(account, LONGEST_PART));
    if !changed.is_empty() {
        summary += &format!("\n\nChanged so far: {}", text::preview(&changed, LONGEST_PART));
    }
    if let Some(earlier) = &earlier {
        let tail = earlier.summary.char_indices().rev().nth(LONGEST_PART).map_or(0, |(at, _)| at);
        summary += &format!("\n\nBefore that, from {}: {}", earlier.actor, &earlier.summary[tail..]);
    }
    let branch = task.run.as_ref().and_then(|run| run.net.branch.clone());
    change.save_checkpoint(&Checkpoint {
        id: tx.next_checkpoint_id().await?,
        seq: change.next_seq(),
        role: task.assigned_to.name().into(),
        task_id: Some(task.id.clone()),
        actor: caller.name.clone(),
        provider: caller.provider.clone(),
        created_at: tx.now,
        summary,
        blockers: earlier.as_ref().and_then(|earlier| earlier.blockers.clone()),
        artifacts: earlier.as_ref().and_then(|earlier| earlier.artifacts.clone()).or(branch),
        next_action: earlier
            .map_or("Inspect the current state, then do only what remains.".into(), |earlier| earlier.next_action),
    });
    Ok(())
}

async fn spend(tx: &Tx, change: &mut Change, caller: &Caller, task: &Task, run: &Run) -> Result<()> {
    let reviewed = tx.linked_task(task.reviews.as_ref()).await?;
    change.spend(&caller.name, reviewed.as_ref().unwrap_or(task).plan_id.as_ref(), run.usage.unwrap_or_default());
    Ok(())
}

impl Room {
    pub async fn report_run(&self, caller: &Caller, report: RunReport, read_plan: PlanReader) -> Result<Reported> {
        let retry = retry::new(caller, Action::ReportRun, report.idempotency_key.as_deref(), &report)?;
        let id = TaskId::prefix(&report.task_id)?;
        let directory = self.store.directory();
        let screen = Screen(&directory);
        let run: Run = serde_json::from_str(&report.run).map_err(|_| {
            error!(InvalidArgument, "`run` is not a run that this room can read. Run a worker of the room's version.")
        })?;
        let mut run = run.bounded(|text| screen.mask(text));
        let whole = report.text.map(|text| screen.mask(&text));
        let text = whole.as_deref().map(|whole| text::head(whole.trim(), text::DOCUMENT).to_owned());
        if text.as_deref() != whole.as_deref().map(str::trim) {
            run.error_type.get_or_insert(ErrorType::AnswerCutShort);
        }
        self.authorize(caller, Action::ReportRun.on(Kind::Task, id.as_str())).await?;
        let mut log = None;
        if text.is_some() {
            log = self.gather_log(&self.store.task(caller, &id).await?.id, caller).await?;
        }
        run.log = log.as_ref().map(|log| log.id.clone());
        let reported =
            self.write(caller, Action::ReportRun.on(Kind::Task, id.as_str()), move |tx, caller| async move {
                if let Some(first) = repeated(&tx, retry.as_ref()).await? {
                    return Ok(Outcome::unchanged(Ok(first)));
                }
                let task = tx.task(&caller, &id).await?;
                check_patches(&tx, &task, &run).await?;
                let (mut update, mut text) = task.update_from_run(&caller.name, run.clone(), text, report.release);
                let proposal = Proposal::in_report(&tx, &caller, &task, (&mut update, &mut text), read_plan).await?;
                update.claim_id = Some(report.claim_id.clone());
                update.version = report.version;
                let is_a_job = update.action != HolderAction::Progress
                    && (update.action != HolderAction::Release || run.usage.is_some());
                let worker =
                    if is_a_job { after_run(&tx, tx.directory.identity(&caller.name)?, &run).await? } else { None };
                let team = worker.as_ref().map(|worker| tx.directory.with(worker));
                let team = team.as_ref().unwrap_or(&tx.directory);

                let mut change = tx.change();
                let mut flow = flow_among(&tx, &change, team);
                let outcome = match flow.apply(&task, &Command::Update(update.clone()), &caller, text.clone()) {
                    Ok(reported) => {
                        if reported.proposal != task.proposal
                            && let Some(earlier) = tx.linked_task(task.proposal.as_ref()).await?
                        {
                            flow.advance(&earlier, Task::supersede);
                        }
                        proposal.map_or(Ok(()), |proposal| proposal.submit(&mut flow))?;
                        Ok(reported)
                    }
                    Err(refusal) if refusal.code != Code::ClaimLost || update.action == HolderAction::Progress => {
                        return Err(refusal);
                    }
                    Err(refusal) => {
                        let mut late = update.late_result(text.clone());
                        if logs::is_redacted(&tx, &task.id).await? {
                            late = late.and(Some(text::REDACTED.into()));
                        }
                        let (kept, refusal) = match late {
                            Some(result) => keep_if_late(&tx, &caller, &task, Some(result), refusal).await?,
                            None => (tx.change(), refusal),
                        };
                        // This report adds nothing, so it is a repeat whose usage has been counted.
                        let is_awaited = task.is_awaiting(&caller.name, &report.claim_id, &run);
                        if kept.next_seq() == change.next_seq() && !is_awaited && log.is_none() {
                            return Err(refusal);
                        }
                        change = kept;
                        flow = flow_among(&tx, &change, team);
                        flow.advance(&task, |task, at| task.keep_work(&caller.name, &report.claim_id, &run, at));
                        Err(refusal)
                    }
                };
                if worker.is_some() {
                    reconsider_open_tasks(&tx, &mut flow).await?;
                }
                change.record_flow(flow.settle().await?);
                // A report that brings only its log has no event to count it under.
                if is_a_job && change.next_seq() > tx.change().next_seq() {
                    spend(&tx, &mut change, &caller, &task, &run).await?;
                }
                if let Ok(task) = &outcome {
                    let text = text.unwrap_or_default();
                    if update.action == HolderAction::HandOver {
                        save_handover(&tx, &mut change, &caller, task, &text).await?;
                    }
                    if let (Status::Completed, Some(mention)) = (task.status, task.answers) {
                        post_answer(&tx, &mut change, &caller, mention, &text).await?;
                    }
                }
                if let Some(worker) = worker {
                    change.save_identity(pause_event(&worker, &tx), &worker);
                }
                if let Some(log) = log {
                    let file = log.as_file(OF_A_RUN, &caller, Place::Task(task.id.clone()), tx.now);
                    logs::file_log(&tx, &mut change, &file, &task.id).await?;
                }
                let retry = if outcome.is_ok() { retry } else { None };
                Ok(change.yielding(outcome).remembering(retry))
            });
        Ok(Reported { status: reported.await??.status })
    }

    pub async fn report_worker(&self, caller: &Caller, report: ReportWorker) -> Result<()> {
        self.authorize(caller, Action::ReportRun).await?;
        let ReportWorker { name, readiness: mut reported, scope } = report;
        if name != caller.name {
            refuse!(InvalidArgument, "the token given for {name} is that of {}.", caller.name);
        }
        text::bounded("scope", &to_json(&scope), text::NOTE)?;
        let directory = self.store.directory();
        let optional = [&mut reported.model, &mut reported.detail].into_iter().flatten();
        for text in optional.chain([&mut reported.backend]) {
            *text = text::preview(&Screen(&directory).mask(text), text::TITLE);
        }
        let mut chores = Chores::default();
        chores.saw(&caller.name, clock::now());
        chores.set_readiness(&caller.name, &reported);
        chores.set_scope(&caller.name, &scope);
        self.store.do_chores(chores).await
    }
}
