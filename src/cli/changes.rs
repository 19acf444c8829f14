//! Seeing and taking what workers' jobs changed.

use std::{
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Subcommand;
use serde_json::json;

use super::{Session, output};
use crate::{
    config::projects,
    domain::{
        jobs::{
            changes::{Change, Totals},
            landing::LandingStatus,
            revision::Revision,
        },
        spelling::short,
        tasks::{Status, Task},
        text,
    },
    room::Changes,
    system::{
        decode,
        git::{self, Applied, Git, Integrator, Repository},
        platform,
    },
};

#[derive(Subcommand)]
pub enum ChangesCommand {
    /// Print a task's or a plan's patch, in the form that `git apply` takes
    #[command(after_help = examples!("diff 3f9a1c"))]
    Diff {
        id: String,
        /// A folder in the repository, where a plan's steps are merged [default: this one, or the project's]
        #[arg(long, value_name = "DIR")]
        repo: Option<PathBuf>,
    },
    /// Merge a completed task's or plan's change into a working tree, all or nothing
    #[command(after_help = examples!("apply 3f9a1c --repo ~/project"))]
    Apply {
        id: String,
        /// A folder in the repository [default: this one, or outside any the project's]
        #[arg(long, value_name = "DIR")]
        repo: Option<PathBuf>,
    },
    /// Remove the checkouts and bridge/ branches that hold nothing unlanded
    #[command(after_help = examples!("prune --dry-run"))]
    Prune {
        /// Only say what would go
        #[arg(long)]
        dry_run: bool,
    },
}

fn print(patch: &[u8]) -> Result<()> {
    if io::stdout().is_terminal() { output::say(&decode::lossy(patch)) } else { Ok(io::stdout().write_all(patch)?) }
}

/// A task that depends on conflicting work gets it with markers, and its own result then holds all of it.
fn how_to_settle(task: &Task) -> String {
    format!(
        "To have a worker settle it, run `agent-bridge create --to WORKER --depends-on {} --title Merge \
         --instructions 'Resolve the conflicts.'`, and take that task's change in place of this one",
        short(&task.id)
    )
}

impl Session {
    pub(super) async fn changes(&self, command: ChangesCommand) -> Result<()> {
        let changes = async |id: String| self.room.changes(&self.owner, &id).await;
        let stopped = platform::stop_or_hangup()?;
        let working = async {
            match command {
                ChangesCommand::Diff { id, repo } => print(&self.patch_of(&changes(id).await?, repo.as_deref()).await?),
                ChangesCommand::Apply { id, repo } => {
                    self.wait_for_landing(&id).await?;
                    self.apply(&changes(id).await?, repo.as_deref()).await
                }
                ChangesCommand::Prune { dry_run } => self.prune(dry_run).await,
            }
        };
        tokio::select! {
            biased;
            outcome = working => outcome,
            () = stopped => bail!("it was interrupted. Running it again is safe"),
        }
    }

    /// The branch of the task's project.
    pub(super) async fn branch_of(&self, task: &Task) -> Result<Option<String>> {
        let mut projects = self.room.projects(&self.owner).await?.into_iter();
        Ok(projects.find(|project| Some(&project.name) == task.project.as_ref()).map(|project| project.branch))
    }

    fn project_root(&self, task: &Task) -> Option<PathBuf> {
        Some(projects::read(&self.config.home, task.project.as_ref()?).ok()?.root)
    }

    /// The repository that holds `folder`, if the work was done in it or in a clone of it.
    async fn repository_for(&self, Changes { task, work, .. }: &Changes, folder: &Path) -> Result<Repository> {
        Git::version().await?;
        let repository = Repository::containing(folder).await.with_context(|| {
            format!("{} is not in a git repository. Give the one that was worked on with --repo", folder.display())
        })?;
        let top = repository.top().display();
        if let (Some(wanted), Some(found)) = (&task.project, projects::containing(&self.config.home, folder).await) {
            ensure!(*wanted == found, "the work is for the project {wanted}, and {top} is that of {found}");
        }
        // A shallow clone lacks the first commit, by which a repository is known.
        if repository.is_shallow() {
            return Ok(repository);
        }
        let first_commits = || work.revisions.iter().filter_map(|revision| revision.repository.as_ref());
        let present = repository.present(first_commits()).await?;
        for revision in &work.revisions {
            ensure!(
                revision.repository.as_ref().is_none_or(|first| present.contains(first)),
                "task {} was done in another repository than {top}. Give that one with --repo",
                short(&revision.id.task)
            );
        }
        Ok(repository)
    }

    pub(super) async fn show_diff(&self, id: &str) -> Result<()> {
        print(&self.patch_of(&self.room.changes(&self.owner, id).await?, None).await?)
    }

    /// The files in the diff.
    pub(super) async fn changed_by(&self, id: &str) -> Result<Vec<Change>> {
        git::patch::changes_in(&self.patch_of(&self.room.changes(&self.owner, id).await?, None).await?)
    }

    async fn patch_of(&self, changes: &Changes, folder: Option<&Path>) -> Result<Vec<u8>> {
        let Changes { task, work, patches, missing, .. } = changes;
        ensure!(missing.is_empty(), "the room lacks part of the change: {}", missing.join(" "));
        let stored = async || match patches.last() {
            Some((_, file)) => anyhow::Ok(self.room.read_range(file, 0, file.bytes).await?),
            None => {
                output::warn("No worker has changed a file for it.");
                Ok(Vec::new())
            }
        };
        if changes.is_stored_whole() {
            return stored().await;
        }
        let mut found = self.repository_for(changes, folder.unwrap_or(Path::new("."))).await;
        if let (Err(_), None, Some(root)) = (&found, folder, self.project_root(task)) {
            found = self.repository_for(changes, &root).await;
        }
        let is_one_patch = work.revisions.len() == 1 && patches.len() == 1;
        // Work that an earlier release did in place is in the owner's files, and need not fit any commit.
        if is_one_patch && (found.is_err() || work.revisions.iter().all(|revision| revision.was_done_in_place())) {
            return stored().await;
        }
        let repository = found.context("its parts must be merged into one patch")?;
        let patch = self.room.merged_patch(&self.owner, changes, &repository).await?.map_err(|conflicts| {
            let advice = format!("`agent-bridge diff TASK` shows one part. {}", how_to_settle(task));
            anyhow!("its parts conflict with each other or with the branch:\n{conflicts}\n{advice}")
        })?;
        if patch.is_empty() {
            output::warn("It changes nothing on the branch as it is now.");
        }
        Ok(patch)
    }

    /// A landing that is under way writes the same files, so `apply` lets it end first.
    async fn wait_for_landing(&self, id: &str) -> Result<()> {
        if self.room.changes(&self.owner, id).await?.task.landing_status() == Some(LandingStatus::Waiting) {
            output::warn("It is being landed. Waiting for that; Ctrl-C stops.");
            self.room.start_following();
            // Only a running server notes that the project's worker is absent.
            while self.room.task(&self.owner, id, 5).await?.is_being_landed() {
                self.room.advance_queue().await?;
            }
        }
        Ok(())
    }

    async fn apply(&self, changes: &Changes, folder: Option<&Path>) -> Result<()> {
        let Changes { task, work, missing, .. } = changes;
        ensure!(task.status == Status::Completed, "it is {}, and only completed work is applied", task.status);
        ensure!(missing.is_empty(), "nothing was changed, because the room lacks part of it: {}", missing.join(" "));
        let has_work = match work.own()? {
            Some(own) => !own.is_empty || own.resolves_conflicts(),
            None => !work.tips.is_empty(),
        };
        ensure!(has_work, "no worker has changed a file for it, so there is nothing to apply");
        let here = Path::new(".");
        let folder = match (folder, self.project_root(task)) {
            (None, Some(root)) if Repository::containing(here).await.is_err() => root,
            (given, _) => given.unwrap_or(here).into(),
        };
        let scratch = tempfile::tempdir()?;
        let repository = self.repository_for(changes, &folder).await?.quarantined_in(scratch.path())?;
        let read_patch = |id| self.room.read_patch(&self.owner, id);
        let mut integrator = Integrator::new(&repository, work, &read_patch).await?;
        let inputs = work.own()?.filter(|own| !own.resolves_conflicts()).map_or(&[][..], Revision::parents);
        let inputs = inputs.iter().map(|parent| short(&parent.task)).collect::<Vec<_>>().join(", ");
        let (changed, untracked) = match git::apply(&repository, &mut integrator, work).await {
            Ok(Applied::Done { changes, untracked }) => (changes, untracked),
            Ok(Applied::Conflicts(paths)) => {
                let mut advice = format!("If those are your own edits, commit or stash them. {}", how_to_settle(task));
                if !inputs.is_empty() {
                    advice = format!("It was built on {inputs}. Apply that first, if you have not.\n{advice}");
                }
                bail!("the change does not fit this tree, so nothing was changed:\n{paths}\n{advice}")
            }
            Err(cause) => return Err(cause.context("it was not applied")),
        };

        let top = repository.top().display().to_string();
        let report = json!({ "applied": !changed.is_empty(), "repository": top, "changes": changed });
        self.out.show(&report, |_| {
            let lines = changed.iter().map(|each| format!("  {} {}\n", each.change, text::one_line(&each.name())));
            match changed.len() {
                0 => format!("{top} has these changes already."),
                _ => format!("{}Applied to {top}, uncommitted: {}.", lines.collect::<String>(), Totals::of(&changed)),
            }
        })?;
        if !untracked.is_empty() {
            let paths = text::reveal(&text::bullets(&untracked));
            output::warn(&format!(
                "note: git no longer tracks these. Since it ignores them, your copies stay:\n{paths}"
            ));
        }
        if !inputs.is_empty() {
            output::warn(&format!("note: this is the task's own change. It was built on {inputs}."));
        }
        Ok(())
    }
}
