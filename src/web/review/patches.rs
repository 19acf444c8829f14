//! Getting a change as one patch, from the room or from its project's repository.

use crate::{
    config::projects,
    domain::{
        error::{Result, error},
        jobs::revision::Commits,
    },
    room::Changes,
    system::git::{Diff, Repository},
    web::{Console, session::Visit},
};

/// Does `work` in the repository of the change's project. `None` if this home lacks that.
pub fn in_repository<T>(
    console: &Console,
    changes: &Changes,
    work: impl AsyncFnOnce(Repository) -> anyhow::Result<T>,
) -> Option<anyhow::Result<T>> {
    let root = projects::read(&console.home, changes.task.project.as_ref()?).ok()?.root;
    let working = async { work(Repository::containing(&root).await?).await };
    // Merging stays on one thread, and a handler must be able to move between them.
    Some(tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(working)))
}

#[derive(Default)]
pub struct Whole {
    pub patch: Vec<u8>,
    /// The branch has moved, so the patch is the change as it was checked.
    pub conflicts: Option<String>,
}

pub async fn whole(console: &Console, visit: &Visit, changes: &Changes) -> Result<Whole> {
    let needs_merging = !changes.is_stored_whole() && changes.missing.is_empty();
    let merge = async |repository: Repository| {
        Ok(match (visit.room.merged_patch(&visit.owner, changes, &repository).await?, &changes.merged) {
            (Ok(patch), _) => Ok(Whole { patch, conflicts: None }),
            (Err(conflicts), Some(Commits { base, commit })) if repository.find_commit(commit).await?.is_some() => {
                let patch = Diff::between(&repository, base, commit).await?.patch().await?;
                Ok(Whole { patch, conflicts: Some(conflicts) })
            }
            (Err(conflicts), _) => Err(conflicts),
        })
    };
    let merged = if needs_merging { in_repository(console, changes, merge) } else { None };
    match (merged, changes.patches.last()) {
        (Some(Ok(Ok(whole))), _) => Ok(whole),
        (Some(Ok(Err(conflicts))), _) => {
            Err(error!(Conflict, "it conflicts with the branch, or within itself:\n{conflicts}"))
        }
        (Some(Err(cause)), _) => Err(error!(Conflict, "its parts cannot be merged: {cause:#}.")),
        (None, Some((_, file))) if file.place.id() == &*changes.task.id => {
            Ok(Whole { patch: visit.room.read_range(file, 0, file.bytes).await?, conflicts: None })
        }
        (None, _) if needs_merging => Err(error!(
            Conflict,
            "showing it as one diff takes its repository, which is no project of this machine. In that repository, \
             `agent-bridge diff {}` shows it.",
            changes.task.id
        )),
        (None, _) => Ok(Whole::default()),
    }
}
