//! Telling the room whether the back end can take a job.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{
    Settings, Worker,
    backends::{Evidence, Fault},
    link::unless_refused,
};
use crate::{
    client::Failure,
    domain::{
        id::TaskId,
        jobs::run::{ErrorType, Fitness, Readiness},
        text,
    },
};

const RECHECK_WHEN_READY: Duration = Duration::from_mins(10);
const RECHECK_OTHERWISE: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
struct Team {
    agents: Vec<Colleague>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Colleague {
    name: String,
    covers: Vec<String>,
    ready: bool,
    paused: bool,
}

/// What a job would meet.
#[derive(Clone, PartialEq)]
pub struct Obstacle {
    kind: ErrorType,
    detail: String,
    /// A probe runs no model, so it cannot tell that what a job met is gone.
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
    pub(super) async fn probe(&self) {
        let probe = async {
            self.settings.backend.probe(self.settings.model.as_deref()).await?;
            self.probe_workspace().await
        };
        let fault = self.stopping.run_until_cancelled(probe).await.and_then(Result::err);
        if let Some(fault) = &fault {
            tracing::warn!(readiness = %fault.kind, "{}", self.mask(&fault.message));
        }
        let stands = self.readiness.0.borrow().as_ref().is_some_and(|obstacle| obstacle.outlasts_probes);
        if fault.is_some() || !stands {
            self.readiness.0.send_replace(fault.as_ref().map(Obstacle::from));
        }
    }

    /// A task that would fail here is taken only if no other cover is fit for it, so that it reaches the owner.
    pub(super) async fn leaves_to_a_fit_cover(&self, task_id: &TaskId) -> Result<bool, Failure> {
        // Only a job can show that the quota is back.
        if self.readiness.0.borrow().as_ref().is_none_or(|obstacle| obstacle.kind == ErrorType::Quota) {
            return Ok(false);
        }
        let Some(task) = unless_refused(self.room.task_head(task_id).await)? else { return Ok(false) };
        let team: Team = self.room.call("bridge_status", json!({})).await?;
        let is_fit = |other: &Colleague| other.ready && !other.paused && other.name != self.settings.name;
        let may_take =
            |other: &Colleague| other.covers.contains(&task.assigned_to) && task.covered_by.contains(&other.name);
        Ok(team.agents.iter().any(|other| is_fit(other) && may_take(other)))
    }

    pub(super) async fn keep_readiness_current(&self) -> Result<(), Failure> {
        let mut changes = self.readiness.0.subscribe();
        loop {
            let obstacle = changes.borrow_and_update().clone();
            match &obstacle {
                Some(Obstacle { kind, detail, .. }) => {
                    self.report_readiness(Fitness::Failing(*kind), Some(detail)).await?
                }
                None => self.report_readiness(Fitness::Ready, None).await?,
            }
            tokio::select! {
                () = self.stopping.cancelled() => return Ok(()),
                _ = changes.wait_for(|now| *now != obstacle) => continue,
                () = tokio::time::sleep(if obstacle.is_some() { RECHECK_OTHERWISE } else { RECHECK_WHEN_READY }) => {}
            }
            self.probe().await;
        }
    }

    pub(super) async fn report_readiness(&self, readiness: Fitness, detail: Option<&str>) -> Result<(), Failure> {
        let Settings { backend, model, .. } = &self.settings;
        let detail = detail.map(|detail| self.mask(text::head(detail, 1_000)));
        let reported = Readiness { backend: backend.name().into(), model: model.clone(), readiness, detail };
        self.room.send::<Value>("report_readiness", json!(reported)).await.map(drop)
    }
}
