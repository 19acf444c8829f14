//! One run of a project's `--prepare` and `--check` on one commit, and the memory of those that passed.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::{Result, ensure};

use tokio_util::sync::CancellationToken;

use crate::{
    config::projects::ProjectFile,
    domain::{
        access::token::sha256,
        jobs::{changes::ObjectId, log::Log, run::ErrorType},
        projects::Project,
        to_json,
    },
    system::{
        git::Repository,
        platform,
        sandbox::{Access, Sandbox},
    },
    worker::{
        backends::{Fault, run_logged},
        checkout::WarmCheckout,
        confinement::{Confinement, grants_in},
        host::Host,
        journal::Journal,
        logbook::Logbook,
    },
};

/// What a shell exits with when it cannot find or start a program: `sh` with the first two, and `cmd` with the last.
const NO_SUCH_PROGRAM: [i32; 3] = [126, 127, 9009];
const MOST_PASSES_KEPT: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    Passed,
    Failed,
    NotPrepared,
    NoRunner,
    TimedOut,
}

impl Ending {
    /// Returns the option of `project set` that is most likely to mend it.
    pub fn option(self) -> &'static str {
        match self {
            Self::NotPrepared => "--prepare COMMAND",
            Self::TimedOut => "--check-timeout DURATION",
            Self::Passed | Self::Failed | Self::NoRunner => "--check COMMAND",
        }
    }
}

pub(super) struct CommandRun {
    pub ending: Ending,
    pub exit_code: Option<i32>,
    pub duration_ms: u64,
    pub log: Log,
    /// The grants that its output suggests it lacked, as a paragraph.
    pub advice: String,
}

impl CommandRun {
    pub fn headline(&self, file: &ProjectFile) -> String {
        let how = self.exit_code.map_or("was killed".into(), |code| format!("exited with {code}"));
        let [prepare, check] = [&file.prepare, &file.check].map(|command| command.as_deref().unwrap_or_default());
        match self.ending {
            Ending::Passed | Ending::Failed => format!("`{check}` {how}."),
            Ending::NotPrepared => format!("`{prepare}`, which prepares the check, {how}."),
            Ending::NoRunner => format!("`{check}` {how}, so a program that it needs is missing."),
            Ending::TimedOut => {
                format!("`{check}` did not end within {}.", humantime::format_duration(file.check_timeout()))
            }
        }
    }
}

/// Notes a pass, and forgets the oldest ones.
fn remember(pass: &Path, commit: &ObjectId) -> std::io::Result<()> {
    let folder = platform::folder_of(pass);
    fs::create_dir_all(folder)?;
    let mut passes = platform::entries_of(folder);
    if passes.len() >= MOST_PASSES_KEPT {
        passes.sort_by_cached_key(|pass| fs::metadata(pass).and_then(|file| file.modified()).ok());
        passes.iter().take(MOST_PASSES_KEPT / 2).try_for_each(fs::remove_file)?;
    }
    fs::write(pass, &**commit)
}

/// What running a project's commands takes.
#[derive(Clone, Copy)]
pub(super) struct CommandRunner<'a> {
    pub project: &'a Project,
    pub file: &'a ProjectFile,
    pub repository: &'a Repository,
    pub host: &'a Host,
    pub journal: &'a Journal,
    pub sandbox: Option<&'a Sandbox>,
    pub logbook: &'a Logbook<'a>,
    pub stop: &'a CancellationToken,
}

impl CommandRunner<'_> {
    /// Names the file that exists once these commands, with these grants and this `PATH`, have passed on the commit's
    /// tree.
    async fn pass_of(&self, commit: &ObjectId) -> Result<PathBuf> {
        let ProjectFile { prepare, check, grants, .. } = &self.file;
        let key = to_json(&(self.repository.tree_of(commit).await?, prepare, check, grants.lines(), &self.host.path));
        Ok(self.journal.passes().join(sha256(&key)))
    }

    /// Runs `--prepare` and the check, unless they have passed on these files before. The caller must hold the
    /// checkout's lock. `is_base` says that the commit is not the work under judgement.
    pub(super) async fn run(
        &self,
        check: &str,
        commit: &ObjectId,
        trusted: &ObjectId,
        is_base: bool,
    ) -> Result<CommandRun> {
        let mut run = CommandRun {
            ending: Ending::Passed,
            exit_code: Some(0),
            duration_ms: 0,
            log: Log::default(),
            advice: String::new(),
        };
        let pass = self.pass_of(commit).await?;
        if let Ok(earlier) = fs::read_to_string(&pass) {
            self.logbook
                .say(&format!("It was not run again. The same commands passed on the same files, at {earlier}."));
            return Ok(run);
        }
        let checkout = WarmCheckout::at(commit, trusted, self.repository, &self.host.checkouts).await?;
        let confinement = self.confine(&checkout)?;

        let began = Instant::now();
        let deadline = tokio::time::Instant::now() + self.file.check_timeout();
        let prepare = self.file.prepare.iter().map(|command| (&**command, Ending::NotPrepared));
        for (command, failure) in prepare.chain([(check, Ending::Failed)]) {
            run.log.push(&format!("$ {command}"));
            let stop = async { drop(tokio::time::timeout_at(deadline, self.stop.cancelled()).await) };
            let status = run_logged(command, &checkout.folder, &confinement, &mut run.log, self.logbook, stop).await;
            let status = status.map_err(|fault| anyhow::anyhow!(fault.message))?;
            ensure!(!self.stop.is_cancelled(), "it was stopped");
            run.exit_code = status.and_then(|status| status.code());
            run.ending = match (status, run.exit_code) {
                (None, _) => Ending::TimedOut,
                (_, Some(0)) => continue,
                (_, Some(code)) if failure == Ending::Failed && NO_SUCH_PROGRAM.contains(&code) => Ending::NoRunner,
                _ => failure,
            };
            break;
        }
        run.duration_ms = began.elapsed().as_millis().try_into().unwrap_or(u64::MAX);

        if run.ending == Ending::Passed {
            remember(&pass, commit)?;
        } else {
            let fault = Fault { partial: run.log.excerpt(), ..Fault::new(ErrorType::BackendError, "") };
            run.advice = confinement.explain(fault).message;
        }
        if (run.ending == Ending::Passed || is_base)
            && let Err(cause) = checkout.keep_caches().await
        {
            tracing::warn!("what the check has built will not be kept: {cause:#}");
        }
        Ok(run)
    }

    fn confine(&self, checkout: &WarmCheckout) -> Result<Confinement> {
        let Self { host, repository, file, .. } = self;
        let home = host.checkouts.warm_home();
        platform::remove_path(&home)?;
        let owners_tree = [repository.top(), repository.common_dir()];
        let grants = grants_in(Some(self.project), file.grants.clone());
        let mut confinement = host.confine(self.sandbox.cloned(), &grants, &file.root, &owners_tree, Some(home))?;
        confinement.set(&checkout.folder, Access::Write);
        checkout.history.iter().for_each(|path| confinement.show(path));
        confinement.write_in_home(".gitconfig", &checkout.identity)?;
        Ok(confinement)
    }
}
