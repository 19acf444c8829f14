//! Getting a change as one patch, from the room or from its project's repository.

use crate::{
    config::projects,
    domain::error::{Result, error},
    room::Changes,
    system::git::Repository,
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

pub async fn whole(console: &Console, visit: &Visit, changes: &Changes) -> Result<Vec<u8>> {
    let needs_merging = !changes.is_stored_whole() && changes.missing.is_empty();
    let merge = async |repository| visit.room.merged_patch(&visit.owner, changes, &repository).await;
    let merged = if needs_merging { in_repository(console, changes, merge) } else { None };
    match (merged, changes.patches.last()) {
        (Some(Ok(Ok(patch))), _) => Ok(patch),
        (Some(Ok(Err(conflicts))), _) => {
            Err(error!(Conflict, "it conflicts with the branch, or within itself:\n{conflicts}"))
        }
        (Some(Err(cause)), _) => Err(error!(Conflict, "its parts cannot be merged: {cause:#}.")),
        (None, Some((_, file))) if file.place.id() == &*changes.task.id => {
            visit.room.read_range(file, 0, file.bytes).await
        }
        (None, _) if needs_merging => Err(error!(
            Conflict,
            "showing it as one diff takes its repository, which is no project of this machine. In that repository, \
             `agent-bridge diff {}` shows it.",
            changes.task.id
        )),
        (None, _) => Ok(Vec::new()),
    }
}
