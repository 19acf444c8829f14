//! One run of one task: holding its claim, trying its back end, and accounting for what that changed.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{
    Worker,
    assignment::Assignment,
    backends::Fault,
    background::Background,
    brief::Thread,
    checkout::Account,
    journal::{Entry, Phase, Report},
    link::unless_refused,
    recovery::{Aim, Event, Retries, Retry},
    workspace::Workspace,
};
use crate::{
    client::Failure,
    domain::{
        jobs::run::{ErrorType, Run, Usage},
        spelling,
        tasks::Mode,
        text,
    },
};

const BETWEEN_ACTIVITIES: Duration = Duration::from_secs(2);

pub(super) struct Job<'a> {
    pub worker: &'a Worker,
    pub task: &'a Assignment,
    pub aim: Aim,
    pub thread: Thread,
    pub background: Background,
    /// The owner's uncommitted files that its checkout lacks.
    pub uncopied: Vec<String>,
    /// Cancelled by the deadline, a lost claim and shutdown.
    pub stop: CancellationToken,
    pub run: Run,
    pub entry: Mutex<Entry>,
    /// What the back end last said that it is doing.
    pub activity: watch::Sender<String>,
    pub usage: Mutex<Option<Usage>>,
    pub denied: Mutex<Vec<String>>,
    /// By this run. `None` when git could not tell.
    changes: Option<BTreeSet<String>>,
}

impl Worker {
    pub(super) async fn run_job(&self, task: &Assignment, aim: Aim, entry: &mut Entry) -> Result<Event> {
        let background = self.gather(task).await?;
        let mut job = Job::new(self, task, aim, entry.clone(), self.earlier_thread(task, aim).await?, background);
        // If this worker dies, the room already knows that part of the job may be done.
        let while_running = Run { partial_execution_possible: self.can_write(task), ..job.run.clone() };
        let Some(renewed) = unless_refused(self.room.renew(entry, &while_running).await)? else {
            return Ok(Event::ClaimRefused);
        };
        tracing::info!(task = spelling::short(&entry.task_id), mode = %task.mode, "started");

        let began = Instant::now();
        let stop = job.stop.clone();
        let activity = job.activity.subscribe();
        let outcome = {
            let mut working = std::pin::pin!(job.carry_out());
            tokio::select! {
                biased;
                cause = self.cause_to_stop(task, self.hold_claim(entry, &while_running, &renewed, activity)) => {
                    stop.cancel();
                    working.await.map_err(|fault| {
                        if fault.kind == ErrorType::Interrupted { Fault { partial: fault.partial, ..cause } } else { fault }
                    })
                }
                outcome = &mut working => outcome,
            }
        };
        job.run.duration_ms = began.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        self.readiness.follow_job(&task.id, outcome.as_ref().err());
        let report = job.report(&outcome);
        let changed = job.all_changes();
        *entry = Entry { changed, ..job.entry.into_inner() };
        entry.has_answered |= outcome.is_ok();
        Ok(Event::Ran { report: report.into(), can_write: self.can_write(task) })
    }

    pub(super) fn abandon_job(&self, task: &Assignment, entry: &Entry) -> Result<Event> {
        // As for a revision, the thread stays the one that the job had.
        let mut job = Job::new(self, task, Aim::Revision, entry.clone(), Thread::default(), Background::empty(self)?);
        job.run.partial_execution_possible = self.can_write(task);
        let mut cause = String::from("The worker died during this job");
        if task.is_held_by(&self.settings.name) && task.covered_role().is_none() {
            cause += ", which was not run again. Reassign the task to have it finish what remains";
        }
        let report = job.report(&Err(Fault::new(ErrorType::Interrupted, cause + ".")));
        Ok(Event::Ran { report: report.into(), can_write: self.can_write(task) })
    }

    async fn cause_to_stop(&self, task: &Assignment, claim_lost: impl Future) -> Fault {
        let asked = task.consultation.as_ref().map(|asked| Duration::from_secs(asked.timeout_seconds));
        let timeout = self.settings.timeout.min(asked.unwrap_or(Duration::MAX));
        let too_slow = format!("No answer within {}.", humantime::format_duration(timeout));
        tokio::select! {
            biased;
            () = self.stopping.cancelled() => {
                Fault::new(ErrorType::Interrupted, "The worker was stopped during this job.")
            }
            () = tokio::time::sleep(timeout) => Fault::new(ErrorType::Timeout, too_slow),
            _ = claim_lost => Fault::new(ErrorType::Interrupted, "The job was ended, because its claim was lost."),
        }
    }

    /// Renews the lease and passes the activity on. Returns when the claim is lost.
    async fn hold_claim(
        &self,
        claim: &Entry,
        run: &Run,
        task: &Assignment,
        mut activity: watch::Receiver<String>,
    ) -> Result<(), Failure> {
        let third = (task.lease() / 3).max(Duration::from_millis(100));
        // Once the lease has run out, another worker may be doing a role's task.
        let patience = if task.covered_role().is_some() { third * 3 / 2 } else { Duration::MAX };
        let renewing = async {
            loop {
                tokio::time::sleep(third).await;
                let Ok(renewed) = tokio::time::timeout(patience, self.room.renew(claim, run)).await else {
                    return Ok(());
                };
                renewed?;
            }
        };
        let telling = async {
            while activity.changed().await.is_ok() {
                let line = self.mask(&activity.borrow_and_update());
                let asked = json!({ "task_id": claim.task_id, "activity": text::head(&line, text::TITLE) });
                unless_refused(self.room.call::<Value>("report_activity", asked).await)?;
                tokio::time::sleep(BETWEEN_ACTIVITIES).await;
            }
            std::future::pending().await
        };
        let watching = async {
            loop {
                self.agenda.news_of(&claim.task_id).await;
                let task = self.room.task_head(&claim.task_id).await?;
                if !task.is_held_by(&self.settings.name) {
                    return Ok(());
                }
                // As after this machine has slept.
                if task.stalled {
                    self.room.renew(claim, run).await?;
                }
            }
        };
        tokio::select! { lost = renewing => lost, lost = watching => lost, lost = telling => lost }
    }
}

impl<'a> Job<'a> {
    fn new(
        worker: &'a Worker,
        task: &'a Assignment,
        aim: Aim,
        mut entry: Entry,
        mut thread: Thread,
        background: Background,
    ) -> Self {
        let earlier = task.run.clone().unwrap_or_default();
        let asked_model = task.consultation.as_ref().and_then(|asked| asked.model.clone());
        let is_current = entry.last_redaction == task.last_redaction;
        let resumable = if is_current { entry.thread_id.clone() } else { None }.or(task.resumable_thread(&earlier));
        entry.last_redaction = task.last_redaction;
        let mut run = Run {
            last_redaction: task.last_redaction,
            backend: worker.settings.backend.name().into(),
            model: asked_model.or(worker.settings.model.clone()),
            // What earlier runs changed is still there, also if another worker made them.
            changed_files: earlier.changed_files,
            changed_count: earlier.changed_count,
            net: earlier.net,
            ..Run::default()
        };
        let own_thread = entry.thread_id.take().or(earlier.thread_id);
        match aim {
            Aim::Whole => {}
            Aim::Remainder => {
                run.partial_execution_possible = true;
                run.interrupted_thread_id = own_thread;
                thread.id = None;
            }
            Aim::Revision => {
                entry.thread_id.clone_from(&resumable);
                thread.id = resumable;
            }
        }
        Self {
            worker,
            task,
            aim,
            thread,
            stop: worker.stopping.child_token(),
            run,
            entry: entry.into(),
            activity: watch::Sender::default(),
            usage: Mutex::default(),
            denied: Mutex::default(),
            background,
            uncopied: Vec::new(),
            changes: None,
        }
    }

    async fn carry_out(&mut self) -> Result<String, Fault> {
        if self.task.is_redacted() {
            return Err(Fault::new(ErrorType::Redacted, "The task's text was redacted. Submit it anew."));
        }
        let workspace = self.worker.open_workspace(self.task, &self.background, &self.stop).await?;
        self.uncopied = workspace.uncopied.iter().map(|path| format!("{path}: too large or unreadable")).collect();
        let outcome = self.work_in(&workspace).await;
        match workspace.close().await {
            Ok(unverified) => self.run.net.unverified = unverified,
            Err(fault) if outcome.is_ok() => return Err(Fault { partial: outcome.unwrap_or_default(), ..fault }),
            Err(fault) => tracing::warn!("{}", fault.message),
        }
        outcome
    }

    async fn work_in(&mut self, workspace: &Workspace) -> Result<String, Fault> {
        let noted = self.update_entry(|entry| entry.phase = Phase::Running);
        noted.map_err(|cause| Fault::new(ErrorType::BackendError, format!("{cause:#}")))?;

        let mut retries = Retries::default();
        loop {
            let answer = self.attempt(&workspace.root, &workspace.cwd).await;
            let has_changed = match workspace.inspect().await {
                Ok(has_changed) => has_changed,
                Err(unverified) => {
                    self.run.partial_execution_possible = true;
                    self.entry.get_mut().changed = None;
                    return Err(Fault { partial: answer.unwrap_or_else(|fault| fault.partial), ..unverified });
                }
            };
            self.changes = workspace.changes();
            let Err(fault) = answer else { return answer };
            self.run.partial_execution_possible |= has_changed && self.task.mode == Mode::Write;
            let Some((retry, pause)) = retries.after(&fault, self.task.mode, !has_changed) else { return Err(fault) };
            match retry {
                Retry::Repeat => {}
                Retry::Retell if self.thread.id.is_none() => return Err(fault),
                Retry::Retell => self.thread.id = None,
                Retry::Continue => {
                    self.aim = Aim::Remainder;
                    self.thread.id = None;
                    self.run.interrupted_thread_id = self.entry.get_mut().thread_id.clone();
                }
            }
            tracing::warn!(error_type = %fault.kind, ?retry, "trying again");
            if self.stop.run_until_cancelled(tokio::time::sleep(pause)).await.is_none() {
                return Err(if self.worker.stopping.is_cancelled() { Fault::interrupted() } else { fault });
            }
        }
    }

    pub fn update_entry(&self, update: impl FnOnce(&mut Entry)) -> Result<()> {
        let mut entry = self.entry.lock();
        update(&mut entry);
        self.worker.journal.save(&entry)
    }

    /// By this run and the earlier ones. `None` when nothing is known.
    pub fn all_changes(&self) -> Option<BTreeSet<String>> {
        let reported = (self.run.changed_count > 0).then(|| self.run.changed_files.iter().cloned().collect());
        let known = [self.changes.clone(), self.entry.lock().changed.clone(), reported];
        let touched = known.into_iter().flatten().reduce(|a, b| &a | &b)?;
        Some(self.account().map_or_else(|| touched.clone(), |account| account.correct(&touched)))
    }

    fn account(&self) -> Option<Account> {
        self.worker.journal.ledger(&self.task.id).account().filter(|_| self.task.mode == Mode::Write)
    }

    fn report(&self, outcome: &Result<String, Fault>) -> Report {
        let changes = self.all_changes().unwrap_or_default();
        let account = self.account();

        let mut run = Run {
            denied: self.denied.lock().clone(),
            reset_in_seconds: outcome.as_ref().err().and_then(|fault| fault.retry_after).map(|wait| wait.as_secs()),
            thread_id: self.entry.lock().thread_id.clone(),
            usage: *self.usage.lock(),
            violation: self.task.mode == Mode::ReadOnly && !changes.is_empty(),
            changed_count: if account.is_some() { changes.len() } else { changes.len().max(self.run.changed_count) },
            changed_files: changes.into_iter().collect(),
            error_type: outcome.as_ref().err().map(|fault| fault.kind),
            ..self.run.clone()
        };
        if let Some(account) = account {
            run.net = account.net;
        }
        let text = match outcome {
            Ok(answer) => answer.clone(),
            Err(fault) => text::head(&self.worker.mask(&fault.to_string()), text::DOCUMENT).into(),
        };
        Report {
            key: spelling::new_id(),
            run: run.bounded(|text| self.worker.mask(text)),
            text,
            version: Some(self.task.version),
        }
    }
}
