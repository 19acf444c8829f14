//! One run of one task, under its claim: set up, try the back end, commit, report.

use std::{path::PathBuf, time::Instant};

use anyhow::Result;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::{
    Worker,
    backends::Fault,
    checkout::Inspection,
    ending::TIME_TO_COMMIT,
    journal::{Entry, Report},
    logbook::Logbook,
    notes::Notes,
    recovery::{Event, Retries, Retry},
    room::{unless_refused, with_grace},
    workspace::Workspace,
};
use crate::{
    domain::{
        jobs::{
            Aim, JobSpec,
            run::{ErrorType, Run},
        },
        spelling,
        tasks::Mode,
    },
    system::process,
};

pub(super) struct Job<'a> {
    pub worker: &'a Worker,
    pub spec: &'a JobSpec,
    pub aim: Aim,
    /// The back end's own session to resume.
    pub session: Option<String>,
    /// The deadline, a lost claim and shutdown each cancel this.
    pub stop: CancellationToken,
    pub entry: Mutex<Entry>,
    pub log: &'a Logbook<'a>,
    pub notes: &'a Notes,
    has_patch: bool,
}

impl Worker {
    pub(super) fn can_write(&self, job: &JobSpec) -> bool {
        job.mode == Mode::Write && self.settings.backend.is_agent()
    }

    /// Makes the record that a run starts with. What earlier runs changed is still the task's, even if another worker
    /// made them.
    pub(super) fn new_run(&self, job: &JobSpec) -> Run {
        let earlier = job.last_run.clone().unwrap_or_default();
        let is_remainder = job.aim(self.settings.backend.is_agent()) == Aim::Remainder;
        Run {
            backend: self.settings.backend.name().into(),
            model: job.consultation.as_ref().and_then(|asked| asked.model.clone()).or(self.settings.model.clone()),
            last_redaction: job.last_redaction,
            partial_execution_possible: is_remainder,
            interrupted_thread_id: if is_remainder { earlier.thread_id } else { None },
            violation: earlier.violation,
            changed_files: earlier.changed_files,
            changed_count: earlier.changed_count,
            net: earlier.net,
            ..Run::default()
        }
    }

    pub(super) async fn run_job(&self, spec: &JobSpec, entry: &mut Entry) -> Result<Event> {
        let renewal = entry.renewal(self.can_write(spec));
        if unless_refused(self.room.report(&renewal).await)?.is_none() {
            return Ok(Event::NotBegun);
        }
        tracing::info!(task = spelling::short(&spec.task_id), mode = %spec.mode, "started");
        let backend = &self.settings.backend;
        let aim = spec.aim(backend.is_agent());
        let own_session = spec.thread.sessions.iter().find(|(name, _)| name == backend.name() && aim != Aim::Remainder);
        let (log, notes) = (Logbook::new(&self.host, &spec.task_id), Notes::default());
        let mut job = Job {
            worker: self,
            spec,
            aim,
            session: own_session.map(|(_, id)| id.clone()),
            stop: self.stopping.child_token(),
            entry: entry.clone().into(),
            log: &log,
            notes: &notes,
            has_patch: false,
        };
        if aim == Aim::Rework {
            job.entry.get_mut().run.thread_id.clone_from(&job.session);
        }

        let began = Instant::now();
        let stop = job.stop.clone();
        let holding = self.hold_claim(spec, &renewal, &notes);
        let running = async {
            let mut working = std::pin::pin!(job.carry_out());
            let outcome = tokio::select! {
                biased;
                cause = self.cause_to_stop(spec, holding) => {
                    stop.cancel();
                    working.await.map_err(|fault| match fault.kind {
                        ErrorType::Interrupted => Fault { partial: fault.partial, ..cause },
                        _ => fault,
                    })
                }
                outcome = &mut working => outcome,
            };
            if let Err(fault) = &outcome {
                log.say(&format!("[The run failed: {}. {}]", fault.kind, fault.message));
            }
            outcome
        };
        let (outcome, log) = log.send_during(&self.room, running).await;
        self.readiness.follow_job(&spec.task_id, outcome.as_ref().err());
        *entry = job.entry.into_inner();
        entry.run.duration_ms = began.elapsed().as_millis().try_into().unwrap_or(u64::MAX).max(1);
        let version = notes.version_told().or(Some(spec.version));
        let report = Report { version, log, has_patch: job.has_patch, ..self.report(entry, outcome) };
        Ok(Event::Ran(report.into()))
    }
}

impl Job<'_> {
    async fn carry_out(&mut self) -> Result<String, Fault> {
        if self.spec.is_redacted() {
            return Err(Fault::new(ErrorType::Redacted, "The task's text was redacted. Submit it anew."));
        }
        let mut reserved = None;
        let workspace = match self.set_up(&mut reserved).await {
            Ok(workspace) => workspace,
            Err(fault) => {
                if let Some(folder) = reserved {
                    // No model has written in the folder, so nothing is lost. `discard` logs its own failure.
                    let _ = self.worker.host.checkouts.discard(&folder).await;
                }
                return Err(fault);
            }
        };
        let (mut outcome, inspection) = self.try_back_end(&workspace).await;
        if let Some(checkout) = &workspace.checkout {
            let entry = self.entry.get_mut();
            let patch = self.worker.journal.patch(&entry.task_id);
            let committed = match inspection {
                Some(Ok(found)) => {
                    with_grace(&self.stop, TIME_TO_COMMIT, checkout.commit(found, &mut entry.run, &patch)).await
                }
                Some(Err(cause)) => Some(Err(cause)),
                None => None,
            };
            self.has_patch =
                self.worker.fail_unless_committed(entry, checkout.record.folder.clone(), committed, &mut outcome);
        }
        outcome
    }

    /// Sets the workspace up, and saves it in the journal. If the worker dies after that, the next one commits the
    /// job's files and does not run it again.
    async fn set_up(&mut self, reserved: &mut Option<PathBuf>) -> Result<Workspace, Fault> {
        // `--prepare` ends its own programs when it is stopped, which takes a moment.
        let setting_up = self.worker.set_up(self.spec, reserved, self.log, &self.stop);
        let workspace = with_grace(&self.stop, process::LONGEST_AFTERLIFE, setting_up).await;
        let workspace = workspace.ok_or_else(Fault::interrupted)??;
        if self.stop.is_cancelled() {
            return Err(Fault::interrupted());
        }
        let entry = self.entry.get_mut();
        entry.run.sandbox = Some(workspace.confinement.mechanism());
        entry.checkout = workspace.checkout.as_ref().map(|checkout| checkout.record.clone().into());
        entry.may_have_written = self.worker.can_write(self.spec);
        self.worker.journal.save(entry).map_err(|cause| Fault::new(ErrorType::BackendError, format!("{cause:#}")))?;
        Ok(workspace)
    }

    /// Asks the back end, with retries. It also returns the checkout as the last attempt left it, unless there is none
    /// or git did not end in time.
    async fn try_back_end(&mut self, workspace: &Workspace) -> (Result<String, Fault>, Option<Result<Inspection>>) {
        let mode = self.spec.mode;
        let mut retries = Retries::default();
        let mut before =
            workspace.checkout.as_ref().map(|checkout| (checkout.record.starting_tree.clone(), Vec::new()));
        loop {
            let mut changed = Vec::new();
            if let (Aim::Remainder, Some(checkout), Some((tree, _))) = (self.aim, &workspace.checkout, &before) {
                match checkout.changed_in(tree).await {
                    Ok(paths) => changed = paths,
                    Err(cause) => return (Err(Fault::interrupted()), Some(Err(cause))),
                }
            }
            let answer = self.attempt(workspace, &changed).await;
            let mut inspection = None;
            if let Some(checkout) = &workspace.checkout {
                inspection = with_grace(&self.stop, TIME_TO_COMMIT, checkout.inspect()).await;
            }
            let now = match &inspection {
                Some(Ok(found)) => Some((found.tree.clone(), [&found.in_git[..], &found.unkept].concat())),
                None if workspace.checkout.is_none() => None,
                _ => return (answer, inspection),
            };
            let Err(fault) = &answer else { return (answer, inspection) };
            let has_changed = std::mem::replace(&mut before, now) != before;
            let run = &mut self.entry.get_mut().run;
            run.partial_execution_possible |= has_changed && mode == Mode::Write;
            let Some((retry, pause)) = retries.after(fault, mode, !has_changed) else { return (answer, inspection) };
            match retry {
                Retry::Repeat => {}
                Retry::Retell if self.session.is_none() => return (answer, inspection),
                Retry::Retell => self.session = None,
                Retry::Continue => {
                    self.aim = Aim::Remainder;
                    self.session = None;
                    run.interrupted_thread_id = run.thread_id.clone();
                }
            }
            tracing::warn!(error_type = %fault.kind, ?retry, "trying again");
            self.log.say(&format!("[Trying again, after {}. {}]", fault.kind, fault.message));
            if self.stop.run_until_cancelled(tokio::time::sleep(pause)).await.is_none() {
                return (
                    if self.worker.stopping.is_cancelled() { Err(Fault::interrupted()) } else { answer },
                    inspection,
                );
            }
        }
    }
}
