//! A project's own worker. It has no model: it checks work, lands it, and looks out for work that lands by other hands.
//!
//! It keeps no journal. A check can simply run again, and a landing finds its own commit on the branch.

mod checking;
mod commands;
mod dry_run;
mod landing;
mod pull_requests;
mod watching;

use std::{collections::BTreeSet, path::Path};

use anyhow::{Context, Result, bail, ensure};
use futures_util::FutureExt;
use tempfile::TempDir;
use tokio::sync::{Mutex, watch};
use tokio_util::sync::CancellationToken;

use super::{checkout::Checkouts, confinement, host::Host, journal::Journal, room::RoomClient};
use crate::{
    client::{Client, Failure},
    config::{
        Config,
        projects::{self, ProjectFile},
    },
    domain::{
        id::TaskId,
        jobs::{
            check::{Check, CheckStatus},
            duties::{Duties, Duty, DutyOutcome, GetDuty, ReportDuty, WatchDuties},
            landing::Landing,
        },
        projects::worker_name,
        spelling::short,
    },
    system::{git::Repository, platform},
};

pub use self::dry_run::{DryRun, try_check};

pub struct ProjectWorker {
    project: String,
    config: Config,
    room: RoomClient,
    journal: Journal,
    /// The duties as the room last stated them.
    duties: watch::Sender<Duties>,
    /// Checks and landings take turns in the one checkout.
    checkout: Mutex<()>,
    stopping: CancellationToken,
}

/// One duty, with the home's settings and the repository as they are now.
struct DutyRun<'a> {
    worker: &'a ProjectWorker,
    task_id: &'a TaskId,
    duty: &'a Duty,
    config: Config,
    host: Host,
    file: ProjectFile,
    /// The owner's repository, with new objects quarantined in `_scratch`.
    repository: Repository,
    /// This is cancelled once the duty is no longer wanted, and at shutdown.
    stop: CancellationToken,
    _scratch: TempDir,
}

#[derive(Clone, Copy, PartialEq)]
enum Queue {
    Checks,
    Landings,
}

impl Queue {
    fn of(self, duties: &Duties) -> &[TaskId] {
        if self == Self::Checks { &duties.checks } else { &duties.landings }
    }
}

/// Removes the checkout and the caches of a project that is gone.
pub fn clear_project(home: &Path, project: &str) -> Result<()> {
    clear_checkouts(home, &worker_name(project))
}

fn clear_checkouts(home: &Path, worker: &str) -> Result<()> {
    let checkouts = Checkouts::of(&dunce::canonicalize(home)?, worker);
    platform::remove_path(&confinement::caches_of(&checkouts))?;
    Ok(platform::remove_path(checkouts.folder())?)
}

impl ProjectWorker {
    pub fn new(project: String, config: Config, client: Client, stopping: CancellationToken) -> Result<Self> {
        projects::read(&config.home, &project)?;
        let journal = Journal::open(&config.home, &worker_name(&project))?
            .with_context(|| format!("the worker of {project} is running already"))?;
        journal.clear_scratch()?;
        Host::new(&config, &worker_name(&project), &journal)?.checkouts.clear_quarantine()?;
        let stopping = stopping.child_token();
        Ok(Self {
            room: RoomClient::new(client, stopping.clone()),
            duties: watch::Sender::default(),
            checkout: Mutex::default(),
            project,
            config,
            journal,
            stopping,
        })
    }

    /// Works until it is stopped, or the room shuts it out.
    pub async fn run(&self) -> Result<()> {
        let loops = vec![
            self.follow_duties().boxed_local(),
            self.work_through(Queue::Checks).boxed_local(),
            self.work_through(Queue::Landings).boxed_local(),
            self.watch_branch().boxed_local(),
            self.follow_pull_requests().boxed_local(),
        ];
        match super::run_together(loops, &self.stopping).await {
            Err(cause) if matches!(cause.downcast_ref(), Some(Failure::Unauthorized)) => {
                bail!(
                    "the room does not accept its token. `agent-bridge project set {}` issues a new one",
                    self.project
                )
            }
            outcome => outcome,
        }
    }

    async fn follow_duties(&self) -> Result<()> {
        let mut known = None;
        loop {
            let has_check = projects::read(&self.config.home, &self.project).is_ok_and(|file| file.check.is_some());
            let duties = self.room.wait_for(&WatchDuties { known, has_check }).await?;
            self.duties.send_replace(duties.clone());
            known = Some(duties);
        }
    }

    /// Waits until `wanted` finds something among the duties. It returns `None` at shutdown.
    async fn until<T>(&self, wanted: impl Fn(&Duties) -> Option<T>) -> Option<T> {
        let mut duties = self.duties.subscribe();
        let found = self.stopping.run_until_cancelled(duties.wait_for(|duties| wanted(duties).is_some())).await?;
        wanted(&*found.ok()?)
    }

    /// Does one queue's duties in order, one at a time.
    async fn work_through(&self, queue: Queue) -> Result<()> {
        // The room's list may lag behind our own reports.
        let mut done = BTreeSet::new();
        while let Some(task_id) = self.until(|now| queue.of(now).iter().find(|id| !done.contains(*id)).cloned()).await {
            if let Some(duty) = self.duty(&task_id).await? {
                let stop = self.stopping.child_token();
                let withdrawal = async {
                    self.until(|now| (!queue.of(now).contains(&task_id)).then_some(())).await;
                    stop.cancel();
                    std::future::pending().await
                };
                let outcome = tokio::select! {
                    outcome = self.carry_out(queue, &task_id, &duty, &stop) => outcome,
                    never = withdrawal => never,
                };
                if let Some(outcome) = outcome {
                    self.report(&task_id, outcome).await?;
                }
            }
            done.retain(|id| queue.of(&self.duties.borrow()).contains(id));
            done.insert(task_id);
        }
        Ok(())
    }

    /// Does one check or landing. It returns `None` if the duty was stopped before it came to anything.
    async fn carry_out(
        &self,
        queue: Queue,
        task_id: &TaskId,
        duty: &Duty,
        stop: &CancellationToken,
    ) -> Option<DutyOutcome> {
        tracing::info!(task = short(&duty.subject), "{}", if queue == Queue::Checks { "checking" } else { "landing" });
        let working = async {
            let duty_run = self.open(task_id, duty, stop).await?;
            if queue == Queue::Checks {
                duty_run.until_stopped(duty_run.check_result()).await
            } else {
                duty_run.land().await
            }
        };
        match working.await {
            Ok(outcome) => Some(outcome),
            Err(_) if stop.is_cancelled() => None,
            Err(cause) if queue == Queue::Checks => Some(checking::could_not_run(format!("{cause:#}."), duty)),
            Err(cause) => {
                let reason = format!("Nothing was changed: {cause:#}\n{}", landing::how_to_retry(duty));
                Some(Landing::blocked(reason).into())
            }
        }
    }

    async fn duty(&self, task_id: &TaskId) -> Result<Option<Duty>> {
        Ok(self.room.ask(&GetDuty { task_id: task_id.clone() }).await?)
    }

    async fn report(&self, task_id: &TaskId, mut outcome: DutyOutcome) -> Result<()> {
        let config = self.config.reloaded().unwrap_or(self.config.clone());
        let host = Host::new(&config, &worker_name(&self.project), &self.journal)?;
        let reason = outcome.landing.as_mut().and_then(|landing| landing.reason.as_mut());
        for text in outcome.output.iter_mut().chain(reason) {
            *text = host.mask(text);
        }
        let check = outcome.check.as_ref().map(|check| <&str>::from(check.status));
        tracing::info!(
            check,
            landing = outcome.landing.as_ref().map(|landing| <&str>::from(landing.status)),
            "reported"
        );
        Ok(self.room.ask(&ReportDuty { task_id: task_id.clone(), outcome }).await?)
    }

    async fn open<'a>(&'a self, task_id: &'a TaskId, duty: &'a Duty, stop: &CancellationToken) -> Result<DutyRun<'a>> {
        let config = self.config.reloaded()?;
        let file = projects::read(&config.home, &self.project)?;
        let host = Host::new(&config, &worker_name(&self.project), &self.journal)?;
        let scratch = host.checkouts.quarantine_folder()?;
        let repository =
            super::scope::repository_of_project(&file.root, &duty.project).await?.quarantined_in(scratch.path())?;
        Ok(DutyRun {
            worker: self,
            task_id,
            duty,
            config,
            host,
            file,
            repository,
            stop: stop.clone(),
            _scratch: scratch,
        })
    }
}

impl DutyRun<'_> {
    /// Gives `work` a moment to end its programs once the duty is stopped, and then drops it.
    async fn until_stopped<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = super::room::with_grace(&self.stop, crate::system::process::LONGEST_AFTERLIFE, work).await;
        ensure!(!self.stop.is_cancelled(), "it was stopped");
        outcome.context("it was stopped")?
    }
}

/// Makes the outcome of a check that did not pass, and ran no command.
fn unrun_check(status: CheckStatus, output: String) -> DutyOutcome {
    DutyOutcome { check: Some(Check { status, ..Check::default() }), output: Some(output), ..DutyOutcome::default() }
}
