//! Getting a new checkout ready for its agent: the job's start, `--prepare`, and what the sandbox shows of it.

use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::{
    Worker,
    backends::{Fault, run_shell},
    checkout::Checkout,
    confinement::Confinement,
    logbook::Logbook,
    scope::Root,
    workspace::Workspace,
};
use crate::{
    domain::{
        jobs::{JobSpec, run::ErrorType},
        text,
    },
    system::sandbox::Access,
};

/// The model is shown this many characters of a failure of `--prepare`, if the job goes on after it.
const MOST_TOLD: usize = 1_500;

impl Worker {
    /// Takes the checkout from the owner's commit to the job's start.
    pub(super) async fn prepare(
        &self,
        job: &JobSpec,
        root: &Root,
        checkout: &mut Checkout,
        workspace: &mut Workspace,
        log: &Logbook<'_>,
        stop: &CancellationToken,
    ) -> Result<(), Fault> {
        let confinement = &mut workspace.confinement;
        confinement.set(&checkout.record.folder, Access::Write);
        for path in checkout.history() {
            confinement.show(&path);
        }
        let identity = checkout.identity().await.map_err(Fault::of_git)?;
        confinement.write_in_home(".gitconfig", &identity)?;

        let own = self.settings.prepare.as_ref().filter(|own| Some(*own) != root.prepare.as_ref());
        let commands = [(root.prepare.as_ref(), checkout.record.folder.clone()), (own, checkout.root())];
        let commands: Vec<_> = commands.iter().filter_map(|(command, folder)| Some(((*command)?, folder))).collect();
        // `--prepare` runs on an agent's code only in a sandbox, or where the owner has allowed it. Otherwise it runs
        // on the owner's commit. The switch writes in `.git`, so it must come before any agent's code runs.
        let runs_on_the_start = confinement.sandbox.is_some() || root.grants.is_unconfined();
        if runs_on_the_start {
            checkout.switch_to_start().await.map_err(Fault::of_git)?;
        }
        let outcome = run_each(&commands, confinement, log, stop).await.map_err(|fault| confinement.explain(fault));
        match outcome {
            // An earlier job or a conflict may have broken `--prepare`, and this job may be there to mend or to judge
            // that.
            Err(fault)
                if fault.kind == ErrorType::BackendError && runs_on_the_start && !job.work.revisions.is_empty() =>
            {
                let skipped = fault.message.chars().count().saturating_sub(MOST_TOLD);
                let end = &fault.message[text::head(&fault.message, skipped).len()..];
                workspace.left_out.push(format!("what `--prepare` sets up, since it failed on this code: {end}"));
            }
            Err(fault) => return Err(fault),
            Ok(()) => workspace.prepared = commands.iter().map(|(command, _)| command.to_string()).collect(),
        }
        if !runs_on_the_start {
            checkout.switch_to_start().await.map_err(Fault::of_git)?;
        }
        checkout.note_as_ready(!commands.is_empty()).await.map_err(Fault::of_git)
    }
}

async fn run_each(
    commands: &[(&String, &impl AsRef<Path>)],
    confinement: &Confinement,
    log: &Logbook<'_>,
    stop: &CancellationToken,
) -> Result<(), Fault> {
    for (command, folder) in commands {
        log.show_activity(&format!("Preparing with {command}"));
        run_shell(command, folder.as_ref(), confinement, log, stop).await?;
    }
    Ok(())
}
