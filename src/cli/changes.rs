//! Seeing and taking what workers' jobs changed.

use std::{
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use clap::Subcommand;
use serde_json::json;

use super::{Session, output};
use crate::{
    domain::{
        jobs::changes::{ObjectId, Totals},
        tasks::Status,
        text,
    },
    room::Patches,
    system::{
        decode,
        git::{Misfit, Repository},
    },
};

#[derive(Subcommand)]
pub enum ChangesCommand {
    /// Print a task's or a plan's patch, in the form that `git apply` takes
    #[command(after_help = examples!("diff 3f9a1c"))]
    Diff {
        id: String,
        /// A folder in the repository, where a plan's patches are summed into one
        #[arg(long, value_name = "DIR", default_value = ".")]
        repo: PathBuf,
    },
    /// Apply a completed task's or plan's patch to a working tree, all or nothing
    #[command(after_help = examples!("apply 3f9a1c --repo ~/project"))]
    Apply {
        id: String,
        /// A folder in the repository
        #[arg(long, value_name = "DIR", default_value = ".")]
        repo: PathBuf,
    },
}

fn sum(patches: &[Vec<u8>], origin: Option<&ObjectId>, folder: &Path) -> Result<Vec<u8>> {
    let origin = origin.context("no job of the plan was isolated")?;
    let elsewhere = || format!("{} is not in the repository where they were made (see --repo)", folder.display());
    let repository = Repository::containing(folder).with_context(elsewhere)?;
    let origin = repository.commit(origin)?.with_context(elsewhere)?;
    repository.sum(&origin, patches).context("they do not fit one commit")
}

impl Session {
    pub(super) async fn changes(&self, command: ChangesCommand) -> Result<()> {
        match command {
            ChangesCommand::Diff { id, repo } => self.diff(self.room.patches(&self.owner, &id).await?, &repo).await,
            ChangesCommand::Apply { id, repo } => self.apply(self.room.patches(&self.owner, &id).await?, repo).await,
        }
    }

    async fn contents(&self, patches: &Patches) -> Result<Vec<Vec<u8>>> {
        let mut contents = Vec::new();
        for (_, file) in &patches.files {
            contents.push(self.room.read_range(file, 0, file.bytes).await?);
        }
        Ok(contents)
    }

    async fn diff(&self, patches: Patches, folder: &Path) -> Result<()> {
        let mut contents = self.contents(&patches).await?;
        if contents.len() > 1 {
            match sum(&contents, patches.origin.as_ref(), folder) {
                Ok(sum) => contents = vec![sum],
                Err(cause) => output::warn(&format!(
                    "The steps' patches follow one another, because {cause}. Where two change one file, `git apply` can get that wrong: use `agent-bridge apply`."
                )),
            }
        }
        for patch in contents {
            if io::stdout().is_terminal() {
                output::say(&decode::lossy(&patch))?;
            } else {
                io::stdout().write_all(&patch)?;
            }
        }
        ensure!(patches.missing.is_empty(), "the room lacks part of the change: {}", patches.missing.join(" "));
        if patches.files.is_empty() {
            output::warn("No worker has changed a file for it.");
        }
        Ok(())
    }

    async fn apply(&self, patches: Patches, folder: PathBuf) -> Result<()> {
        ensure!(patches.status == Status::Completed, "it is {}, and only completed work is applied", patches.status);
        ensure!(
            patches.missing.is_empty(),
            "nothing was changed, because the room lacks part of it: {}",
            patches.missing.join(" ")
        );
        ensure!(!patches.files.is_empty(), "no worker has changed a file for it, so there is nothing to apply");
        let contents = self.contents(&patches).await?;
        let repository = Repository::containing(&folder)
            .with_context(|| format!("{} is not in a git repository. Give one with --repo", folder.display()))?;
        let applied = repository.fit(&contents).and_then(|fitted| {
            let changes = fitted.changes.clone();
            fitted.write().map(|()| changes)
        });
        let changes = match applied {
            Err(cause) if cause.is::<Misfit>() => {
                bail!("the patch does not fit this tree, so nothing was changed:{cause}")
            }
            applied => applied?,
        };
        let top = repository.top().display().to_string();
        self.out.show(&json!({ "applied": !changes.is_empty(), "repository": top, "changes": changes }), |_| {
            let lines = changes.iter().map(|each| format!("  {} {}\n", each.change, text::one_line(&each.name())));
            match changes.len() {
                0 => format!("{top} has these changes already."),
                _ => format!("{}Applied to {top}, uncommitted: {}.", lines.collect::<String>(), Totals::of(&changes)),
            }
        })
    }
}
