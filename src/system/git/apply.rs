//! Merging work into the owner's files as they are, without a commit.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::{
    Diff, GitPath, Integrator, Merge, Repository, TreeChange, Worktree,
    replace::{self, Replacement},
    show,
};
use crate::domain::{
    jobs::{
        changes::{Change, ObjectId},
        revision::Work,
    },
    text,
};

pub enum Applied {
    Done {
        /// Empty if the files had them already.
        changes: Vec<Change>,
        /// The work stops tracking these and ignores them, so the owner's copies stay.
        untracked: Vec<String>,
    },
    /// Nothing was changed. It holds a line for each path.
    Conflicts(String),
}

/// Changes every file or none. `repository` is quarantined, so that the merge leaves no object in it.
pub async fn apply(repository: &Repository, integrator: &mut Integrator<'_>, work: &Work) -> Result<Applied> {
    let _lock = replace::lock_and_recover(repository)?;
    let worktree = Worktree::of_owner(repository).await?;
    let mut snapshot = worktree.snapshot(|_| true).await?.commit;
    let (mut merge, mut untracked) = merge_into(&snapshot, repository, integrator, work).await?;
    // The owner's edits to a file that stays their own must not follow it, if the work has renamed it.
    let head = repository.head().await?;
    let mut private = repository.changes_between(&snapshot, &head).await?;
    private.retain(|edit| untracked.contains(&edit.path));
    if !private.is_empty() {
        worktree.index.update(private).await?;
        snapshot = repository.commit_change(&head, &worktree.tree().await?, "Uncommitted files").await?;
        (merge, untracked) = merge_into(&snapshot, repository, integrator, work).await?;
    }
    let changes = repository.changes_between(&snapshot, &merge.commit).await?;
    if !merge.conflicts.is_empty() {
        return Ok(Applied::Conflicts(merge.list_conflicts()));
    }
    if let Some(submodule) = changes.iter().find(|change| change.concerns_a_submodule()) {
        bail!("it changes the submodule {}, so merge its commit with git", show(&submodule.path));
    }

    // The snapshot lacks ignored and very large files, and one of those may be in the way.
    let paths: Vec<&GitPath> = changes.iter().map(|change| &change.path).collect();
    let on_disk = paths.iter().copied().filter(|path| repository.has_file(path) && !untracked.contains(*path));
    if let Some(file) = worktree.stage(on_disk).await?.first() {
        bail!("{}: {}", file.path, file.why);
    }
    let present = worktree.tree().await?;
    let merged = repository.merge_trees(&snapshot, &present, &merge.commit).await?;
    if !merged.conflicts.is_empty() {
        let in_the_way =
            merged.conflicts.iter().map(|(path, _)| format!("{}: a file of yours is in the way", show(path)));
        return Ok(Applied::Conflicts(text::bullets(in_the_way)));
    }

    let mut changes: Vec<TreeChange> = repository.changes_between(&present, &merged.tree).await?;
    changes.retain(|change| !untracked.contains(&change.path));
    let diff = Diff::between(repository, &present, &merged.tree).await?;
    if !changes.is_empty() {
        let replacement = Replacement::begin(repository)?;
        worktree.export(&merged.tree, &changes, &replacement.new_files()).await?;
        replacement.finish(&changes)?;
    }
    if !untracked.is_empty() {
        let untracking =
            repository.without_quarantine().git().args(["update-index", "-z", "--force-remove", "--stdin"]);
        untracking.records(&untracked).run().await?;
    }
    Ok(Applied::Done { changes: diff.changes, untracked: untracked.iter().map(|path| show(path)).collect() })
}

/// Also gives the files that the work stops tracking and ignores. Those are in no conflict.
async fn merge_into(
    snapshot: &ObjectId,
    repository: &Repository,
    integrator: &mut Integrator<'_>,
    work: &Work,
) -> Result<(Merge, BTreeSet<GitPath>)> {
    let onto = integrator.without_replaced_work(snapshot.clone()).await?;
    let inputs = integrator.integrate(&onto, &work.tips).await?;
    let mut merge = integrator.with_own(&onto, inputs).await?;

    let changes = repository.changes_between(snapshot, &merge.commit).await?;
    let deleted = changes.iter().filter(|change| change.is_deletion()).map(|change| &change.path);
    let edited_and_deleted = merge.conflicts.iter().filter(|each| each.is_deletion).map(|each| &each.path);
    let untracked = repository.ignored_in(&merge.commit, deleted.chain(edited_and_deleted).cloned().collect()).await?;
    merge.conflicts.retain(|conflict| !untracked.contains(&conflict.path));
    Ok((merge, untracked))
}
