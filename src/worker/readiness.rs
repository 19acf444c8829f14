//! Telling the room whether the back end can take a job.

use std::{path::Path, time::Duration};

use anyhow::{Result, bail};
use futures_util::FutureExt;
use tokio::sync::watch;

use super::{
    Settings, Worker,
    backends::{Evidence, Fault},
    scope::{Serves, repository_of},
};
use crate::{
    client::Failure,
    domain::{
        error::Code,
        id::TaskId,
        jobs::{
            protocol::{self, ReportWorker},
            run::{ErrorType, Fitness, Readiness},
        },
        text,
    },
    system::git::Git,
};

const RECHECK_WHEN_READY: Duration = Duration::from_mins(10);
const RECHECK_OTHERWISE: Duration = Duration::from_secs(30);

/// The reason why a job would fail now.
#[derive(Clone, PartialEq)]
pub struct Obstacle {
    kind: ErrorType,
    detail: String,
    /// Only a job can show that this obstacle is gone, because a probe runs no model.
    outlasts_probes: bool,
    /// The task whose job met it.
    task_id: Option<TaskId>,
}

impl From<&Fault> for Obstacle {
    fn from(fault: &Fault) -> Self {
        Self { kind: fault.kind, detail: fault.message.clone(), outlasts_probes: false, task_id: None }
    }
}

/// How the back end stood when it was last tried.
#[derive(Default)]
pub struct Health(watch::Sender<Option<Obstacle>>);

impl Health {
    pub fn follow_job(&self, task_id: &TaskId, fault: Option<&Fault>) {
        if fault.is_none_or(Fault::concerns_every_job) {
            let obstacle = |fault: &Fault| Obstacle {
                outlasts_probes: match fault.kind {
                    ErrorType::NotSignedIn | ErrorType::Quota => true,
                    // The program is there, but what it needs is not.
                    ErrorType::NotInstalled => fault.evidence == Evidence::Guessed,
                    _ => false,
                },
                task_id: Some(task_id.clone()),
                ..fault.into()
            };
            self.0.send_replace(fault.map(obstacle));
        }
    }

    /// Whether a job might succeed. Only a job can show that the quota is back.
    pub fn is_fit(&self) -> bool {
        self.0.borrow().as_ref().is_none_or(|obstacle| obstacle.kind == ErrorType::Quota)
    }

    /// Drops the back end's words, if they are from a job on this task, which has been redacted.
    pub fn forget_words_of(&self, task_id: &TaskId) {
        self.0.send_modify(|obstacle| {
            if let Some(obstacle) = obstacle.as_mut().filter(|obstacle| obstacle.task_id.as_ref() == Some(task_id)) {
                obstacle.detail = text::REDACTED.into();
            }
        });
    }
}

impl Worker {
    /// Probes the back end and reports to the room, which must know where this worker works before it offers any task.
    pub(super) async fn join(&self) -> Result<()> {
        self.probe().await;
        match self.report_health().await {
            Err(Failure::Refused(refusal)) if refusal.code == Code::Forbidden => bail!(
                "{} is not a worker. Add one with `agent-bridge agent add NAME --provider P --worker`",
                self.settings.name
            ),
            Err(cause @ Failure::Incompatible(_)) => {
                let need =
                    format!("this worker needs a room of its own release, with job protocol {}", protocol::VERSION);
                Err(anyhow::Error::new(cause).context(need))
            }
            reported => Ok(reported.map(drop)?),
        }
    }

    async fn probe(&self) {
        let probe = async {
            self.identify_root().await;
            self.probe_back_end().await?;
            self.probe_git().await.map_err(Fault::of_git)
        };
        let fault = self.stopping.run_until_cancelled(probe).await.and_then(Result::err);
        if let Some(fault) = &fault {
            tracing::warn!(readiness = %fault.kind, "{}", self.host.mask(&fault.message));
        }
        let stands = self.readiness.0.borrow().as_ref().is_some_and(|obstacle| obstacle.outlasts_probes);
        if fault.is_some() || !stands {
            self.readiness.0.send_replace(fault.as_ref().map(Obstacle::from));
        }
    }

    /// An agent is probed as a job would run it, with the grants of any project that it serves.
    async fn probe_back_end(&self) -> Result<(), Fault> {
        let Settings { backend, model, grants, .. } = &self.settings;
        let grants = self.project_files().await.iter().fold(grants.clone(), |all, file| all.and(&file.grants));
        let sandbox = if backend.is_agent() { self.sandbox_for(&grants).await? } else { None };
        let mut confinement = self.host.confine(sandbox, &grants, Path::new(""), &[], None)?;
        confinement.admit(backend)?;
        confinement
            .with_login(backend.probe(model.as_deref(), &confinement))
            .await
            .map_err(|fault| confinement.explain(fault))
    }

    /// A back end that can be kept from writing can also be asked about a folder that is no repository.
    async fn probe_git(&self) -> Result<()> {
        let Settings { backend, serves, .. } = &self.settings;
        if !backend.is_agent() {
            return Ok(());
        }
        if let Serves::Root(root) = serves
            && let Err(cause) = repository_of(root).await
        {
            return if backend.enforces_read_only() { Ok(()) } else { Err(cause) };
        }
        Git::version().await.map(drop)
    }

    pub(super) async fn keep_readiness_current(&self) -> Result<(), Failure> {
        let mut changes = self.readiness.0.subscribe();
        let mut told = changes.borrow_and_update().clone();
        loop {
            tokio::select! {
                () = self.stopping.cancelled() => return Ok(()),
                () = changes.wait_for(|now| *now != told).map(drop) => {}
                () = tokio::time::sleep(if told.is_some() { RECHECK_OTHERWISE } else { RECHECK_WHEN_READY }) => {
                    self.probe().await;
                }
            }
            told = self.report_health().await?;
        }
    }

    /// Reports the worker's readiness, and returns the obstacle that it reported.
    pub(super) async fn report_health(&self) -> Result<Option<Obstacle>, Failure> {
        let obstacle = self.readiness.0.borrow().clone();
        match &obstacle {
            Some(Obstacle { kind, detail, .. }) => self.report_readiness(Fitness::Failing(*kind), Some(detail)).await?,
            None => self.report_readiness(Fitness::Ready, None).await?,
        }
        Ok(obstacle)
    }

    pub(super) async fn report_readiness(&self, readiness: Fitness, detail: Option<&str>) -> Result<(), Failure> {
        let Settings { name, backend, model, .. } = &self.settings;
        let detail = detail.map(|detail| self.host.mask(text::head(detail, 1_000)));
        let readiness = Readiness { backend: backend.name().into(), model: model.clone(), readiness, detail };
        self.room.ask(&ReportWorker { name: name.clone(), readiness, scope: self.scope().await }).await
    }
}
