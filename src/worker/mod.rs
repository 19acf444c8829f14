//! An agent that claims its own tasks and those of the roles that it covers, runs a back end and reports.
//! It is an ordinary MCP client, and never opens the database.

mod agenda;
mod attempt;
pub mod backends;
mod checkout;
mod confinement;
mod ending;
mod files;
mod guides;
mod host;
mod installed;
mod job;
mod journal;
mod lease;
mod leftovers;
mod logbook;
mod notes;
mod preparation;
mod project;
mod readiness;
mod recovery;
mod room;
mod runner;
mod scope;
mod workspace;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures_util::{
    FutureExt, TryFutureExt,
    future::{LocalBoxFuture, join_all},
};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use self::{agenda::Agenda, backends::Backend, host::Host, journal::Journal, readiness::Health, room::RoomClient};
use crate::{
    client::{Client, Failure},
    config::{Config, grants::Grants},
    domain::{
        error::{Code, Error},
        jobs::{changes::ObjectId, run::Fitness},
    },
};

pub use self::{
    confinement::{Vendor, WITHOUT_A_SANDBOX, environment::withheld_addresses},
    installed::{Installed, installed_agents},
    leftovers::{Leftover, leftovers},
    project::{DryRun, ProjectWorker, clear_project, try_check},
    scope::Serves,
};

pub struct Settings {
    pub name: String,
    pub serves: Serves,
    pub backend: Backend,
    pub model: Option<String>,
    pub timeout: Duration,
    /// How many jobs run at once.
    pub jobs: usize,
    /// How many characters a prompt may have, if the back end cannot open files.
    pub context_budget: usize,
    /// What a shell runs in each checkout, after its project's own command.
    pub prepare: Option<String>,
    pub grants: Grants,
}

pub struct Worker {
    settings: Settings,
    room: RoomClient,
    journal: Journal,
    host: Host,
    agenda: Agenda,
    readiness: Health,
    /// The first commit of the worker's root. It is cached, because finding it takes a walk through history.
    first_commit: Mutex<Option<ObjectId>>,
    stopping: CancellationToken,
}

impl Worker {
    pub fn new(mut settings: Settings, config: &Config, client: Client, stopping: CancellationToken) -> Result<Self> {
        settings.serves = settings.serves.checked(&config.home)?;
        let journal = Journal::open(&config.home, &settings.name)?
            .with_context(|| format!("another worker runs as {}. Stop it, or add a second identity", settings.name))?;
        let stopping = stopping.child_token();
        Ok(Self {
            room: RoomClient::new(client, stopping.clone()),
            host: Host::new(config, &settings.name, &journal)?,
            journal,
            agenda: Agenda::default(),
            readiness: Health::default(),
            first_commit: Mutex::default(),
            stopping,
            settings,
        })
    }

    pub fn serves(&self) -> &Serves {
        &self.settings.serves
    }

    /// Works until it is stopped, or the room shuts it out.
    pub async fn run(&self) -> Result<()> {
        let name = &self.settings.name;
        let Err(cause) = self.serve().await else { return self.say_goodbye().await };
        match cause.downcast_ref() {
            // A call that was under way as the token was revoked gets `Forbidden` in place of `Unauthorized`.
            Some(Failure::Unauthorized | Failure::Refused(Error { code: Code::Forbidden, .. })) => bail!(
                "the room does not accept the token of {name}. `agent-bridge agent rotate {name}` issues a new one"
            ),
            Some(Failure::Unavailable(_)) => self.say_goodbye().await,
            _ => Err(cause),
        }
    }

    /// Begins no more jobs, and returns when those that run have ended.
    pub async fn finish_jobs(&self) {
        tracing::info!("ending once its jobs have");
        self.agenda.close().await;
    }

    async fn serve(&self) -> Result<()> {
        self.journal.upgrade(&self.host.checkouts, &self.settings.serves).await?;
        self.clear_up().await?;
        for entry in self.journal.entries()? {
            self.agenda.mark_due(entry.task_id);
        }
        self.join().await?;
        tracing::info!("joined the room, and waiting for tasks");

        let mut loops = vec![self.follow_news().boxed_local(), self.keep_readiness_current().err_into().boxed_local()];
        // The last slot is the spare one.
        loops.extend((0..=self.settings.jobs).map(|slot| self.fill_slot(slot == self.settings.jobs).boxed_local()));
        run_together(loops, &self.stopping).await
    }

    async fn say_goodbye(&self) -> Result<()> {
        // If this report is lost, the room soon takes the worker's silence to mean the same.
        let _ = self.report_readiness(Fitness::Offline, None).await;
        Ok(())
    }
}

/// Runs the loops to their end. When one ends, the others are told to, so that a running job still ends its programs
/// and reports.
async fn run_together(loops: Vec<LocalBoxFuture<'_, Result<()>>>, stopping: &CancellationToken) -> Result<()> {
    let outcomes = join_all(loops.into_iter().map(|each| each.inspect(|_| stopping.cancel()))).await;
    // A call is given up as unavailable only when the worker stops.
    let is_stop = |cause: &anyhow::Error| matches!(cause.downcast_ref(), Some(Failure::Unavailable(_)));
    outcomes.into_iter().filter(|outcome| !outcome.as_ref().is_err_and(is_stop)).collect()
}
