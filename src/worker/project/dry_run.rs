//! Trying a project's check on its branch, with no room and no task.

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use super::{
    clear_checkouts,
    commands::{CommandRunner, Ending},
};
use crate::{
    config::{Config, projects::ProjectFile, serving},
    domain::{
        id::TaskId,
        jobs::check::CheckStatus,
        projects::{Project, worker_name},
    },
    system::{git::Repository, platform, sandbox::Sandbox},
    worker::{host::Host, journal::Journal, logbook::Logbook},
};

/// A dry run uses this name while the project's worker is running. No identity can have it.
const STAND_IN: &str = "_trial";

pub struct DryRun {
    pub status: CheckStatus,
    /// How it ended, and if it did not pass, what it said.
    pub output: String,
}

/// Runs the check as the project's worker would. What it builds is kept for the first real check, unless that worker is
/// running.
pub async fn try_check(
    config: &Config,
    project: &Project,
    file: &ProjectFile,
    sandbox: Option<&Sandbox>,
    stop: &CancellationToken,
) -> Result<DryRun> {
    let check = file.check.as_deref().context("the project has no check")?;
    let own = worker_name(&project.name);
    let (name, journal) = match Journal::open(&config.home, &own)? {
        Some(journal) => (&*own, journal),
        None => (STAND_IN, Journal::open(&config.home, STAND_IN)?.context("another `init` is trying a check")?),
    };
    journal.clear_scratch()?;
    let mut host = Host::new(config, name, &journal)?;
    host.path = serving::worker_path(&config.home).or(config.worker_path());
    let scratch = host.checkouts.quarantine_folder()?;
    let repository = Repository::containing(&file.root).await?.quarantined_in(scratch.path())?;
    let tip = repository.starting_point(Some(project)).await?;
    let logbook = &Logbook::new(&host, &TaskId::generate());
    let runner = CommandRunner {
        project,
        file,
        repository: &repository,
        host: &host,
        journal: &journal,
        sandbox,
        logbook,
        stop,
    };
    let run = runner.run(check, &tip, &tip, true).await;
    if name == STAND_IN {
        clear_checkouts(&config.home, name)?;
        platform::remove_path(&journal.passes())?;
    }
    let run = run?;
    let status = match run.ending {
        Ending::Passed => return Ok(DryRun { status: CheckStatus::Passed, output: run.headline(file) }),
        Ending::Failed => CheckStatus::Failed,
        Ending::NotPrepared | Ending::NoRunner | Ending::TimedOut => CheckStatus::CouldNotRun,
    };
    Ok(DryRun { status, output: host.mask(&format!("{}{}\n\n{}", run.headline(file), run.advice, run.log.excerpt())) })
}
