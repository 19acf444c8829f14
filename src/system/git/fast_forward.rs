//! Moving one of the owner's branches forward, with the files of any working tree that has it checked out.
//!
//! The branch is locked first, so the owner cannot commit in between. Then the files move, the index, and last the
//! branch. After a kill at any point it can be done again, since a file that has its new content is not in the way.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::Child,
};

use super::{
    GitPath, Index, Repository, TreeChange, Worktree,
    command::complaint,
    replace::{self, Replacement},
    show,
};
use crate::{
    domain::{jobs::changes::ObjectId, text},
    system::platform,
};

/// What git keeps while it waits for the owner to finish something, and what that is.
const OPERATIONS: [(&str, &str); 6] = [
    ("rebase-merge", "a rebase"),
    ("rebase-apply", "a rebase"),
    ("MERGE_HEAD", "a merge"),
    ("CHERRY_PICK_HEAD", "a cherry-pick"),
    ("REVERT_HEAD", "a revert"),
    ("sequencer", "a cherry-pick or a revert"),
];
const SWITCHED: &str = "you switched branches while it was landing.";
/// An editor runs `git status` now and then, which locks the index for a moment.
const TRIES_AT_THE_INDEX: usize = 30;
const BETWEEN_TRIES: Duration = Duration::from_millis(100);

/// A change of a branch that git has verified and locked. Git gives it up when this is dropped, or we die.
struct LockedBranch(Child);

impl LockedBranch {
    async fn prepare(repository: &Repository, name: &str, old: &ObjectId, new: &ObjectId) -> Result<Self> {
        let git = repository.git().args(["-c", "core.filesRefLockTimeout=2000"]);
        let mut child = git.args(["update-ref", "-m", "agent-bridge: land", "--stdin"]).detached()?;
        let stdin = child.stdin.as_mut().context("git takes no input")?;
        stdin.write_all(format!("start\nupdate {name} {new} {old}\nprepare\n").as_bytes()).await?;
        let mut answers = BufReader::new(child.stdout.as_mut().context("git gives no output")?).lines();
        while let Some(answer) = answers.next_line().await? {
            if answer == "prepare: ok" {
                return Ok(Self(child));
            }
        }
        bail!("{}", complaint(&child.wait_with_output().await?))
    }

    async fn commit(mut self) -> Result<()> {
        self.0.stdin.take().context("git takes no input")?.write_all(b"commit\n").await?;
        let output = self.0.wait_with_output().await?;
        ensure!(output.status.success(), "{}", complaint(&output));
        Ok(())
    }
}

/// The owner's files, as they follow their branch.
struct Files<'a> {
    repository: &'a Repository,
    worktree: Worktree,
    /// All that changes in the index.
    changes: Vec<TreeChange>,
    /// The paths among those that a sparse checkout leaves out.
    sparse: BTreeSet<GitPath>,
    /// The paths whose files are written or removed.
    replaced: BTreeSet<GitPath>,
}

impl<'a> Files<'a> {
    async fn of(repository: &'a Repository, quarantined: &Repository, old: &ObjectId, new: &ObjectId) -> Result<Self> {
        let worktree = Worktree::of_owner(quarantined).await?;
        let (changes, mut entries) = tokio::try_join!(quarantined.changes_between(old, new), worktree.index.entries())?;
        let files = changes.iter().filter(|change| !change.concerns_a_submodule());
        let mut replaced: BTreeSet<GitPath> = files.map(|change| change.path.clone()).collect();
        // Work that stops tracking a file and ignores it leaves the owner their copy.
        let deleted = changes.iter().filter(|change| change.is_deletion()).map(|change| change.path.clone());
        let untracked = quarantined.ignored_in(new, deleted.collect()).await?;
        entries.retain(|entry| !entry.is_ordinary && replaced.contains(&entry.path));
        let is_absent = |path: &GitPath| !repository.has_file(path);
        let sparse = entries.iter().filter(|entry| entry.is_skipped).map(|entry| entry.path.clone()).filter(is_absent);
        let sparse: BTreeSet<GitPath> = sparse.collect();
        replaced.retain(|path| !untracked.contains(path) && !sparse.contains(path));
        let files = Self { repository, worktree, changes, sparse, replaced };

        let mut in_the_way = files.edited(old).await?;
        // Git overlooks edits to files that are assumed unchanged or skipped, until they are taken out of the index.
        let overlooked = entries.iter().map(|entry| &entry.path).filter(|path| files.replaced.contains(*path));
        files.worktree.unstage(&Vec::from_iter(overlooked)).await?;
        in_the_way.extend(files.worktree.stage(&files.replaced).await?.into_iter().map(|file| file.path));
        in_the_way.extend(files.edited(old).await?);
        refuse_if_any(repository, in_the_way)?;
        Ok(files)
    }

    /// Finds the paths to be replaced that our copy of the index has neither as they were nor as they will be.
    async fn edited(&self, old: &ObjectId) -> Result<BTreeSet<String>> {
        let replaced = self.changes.iter().filter(|change| self.replaced.contains(&change.path));
        let wanted: BTreeMap<_, _> = replaced.map(|change| (&change.path, &change.object)).collect();
        let mut edits = self.worktree.files.changes_staged_in(self.worktree.index.file(), old).await?;
        edits.retain(|edit| wanted.get(&edit.path).is_some_and(|object| **object != edit.object));
        Ok(edits.iter().map(|edit| show(&edit.path)).collect())
    }

    /// Writes the files of `changes`, which lead to `tree`, beside the owner's.
    async fn export(
        &self,
        tree: &ObjectId,
        mut changes: Vec<TreeChange>,
    ) -> Result<(Replacement<'a>, Vec<TreeChange>)> {
        changes.retain(|change| self.replaced.contains(&change.path));
        let replacement = Replacement::begin(self.repository)?;
        self.worktree.export(tree, &changes, &replacement.new_files()).await?;
        Ok((replacement, changes))
    }

    async fn update_index(&self) -> Result<()> {
        let index = Index::at(self.repository, &self.repository.git_dir().join("index"));
        let mut outcome = index.update(self.changes.clone()).await;
        for _ in 0..TRIES_AT_THE_INDEX {
            if outcome.is_err() {
                tokio::time::sleep(BETWEEN_TRIES).await;
                outcome = index.update(self.changes.clone()).await;
            }
        }
        let kept = self.changes.iter().filter(|change| !change.is_deletion() && self.sparse.contains(&change.path));
        let skipped: Vec<_> = kept.map(|change| &change.path).collect();
        if outcome.is_ok() && !skipped.is_empty() {
            index.git().args(["update-index", "-z", "--skip-worktree", "--stdin"]).records(skipped).run().await?;
        }
        outcome
    }
}

fn refuse_if_any(repository: &Repository, paths: BTreeSet<String>) -> Result<()> {
    ensure!(
        paths.is_empty(),
        "your uncommitted changes in {} are in the way. Commit or stash them:\n{}",
        repository.top().display(),
        text::bullets(paths)
    );
    Ok(())
}

impl Repository {
    /// Lists this working tree, and the others of its repository.
    async fn working_trees(&self) -> Result<Vec<Self>> {
        let mut trees = vec![self.without_quarantine()];
        if self.common_dir().join("worktrees").exists() {
            for record in self.git().args(["worktree", "list", "--porcelain", "-z"]).paths().await? {
                if let Some(path) = record.strip_prefix(b"worktree ")
                    && let Ok(other) = Self::containing(&platform::path_from(path)).await
                    && other.common_dir() == self.common_dir()
                    && other.git_dir() != self.git_dir()
                {
                    trees.push(other);
                }
            }
        }
        Ok(trees)
    }

    /// Finds the working tree that has the branch checked out. It fails if git is in the middle of changing that
    /// branch.
    async fn working_tree_on(&self, branch: &str) -> Result<Option<Self>> {
        let mut found = None;
        for tree in self.working_trees().await? {
            let is_on_it = tree.current_branch().await?.as_deref() == Some(branch);
            for (state, operation) in OPERATIONS.map(|(name, operation)| (tree.git_dir().join(name), operation)) {
                // A rebase detaches `HEAD`, and notes the branch that it will move.
                let rebased = fs::read_to_string(state.join("head-name")).unwrap_or_default();
                let concerns_it = is_on_it || rebased.trim_end().strip_prefix("refs/heads/") == Some(branch);
                ensure!(
                    !(concerns_it && state.exists()),
                    "{operation} is under way on {branch} in {}. Finish or abort it",
                    tree.top().display()
                );
            }
            if is_on_it {
                found.get_or_insert(tree);
            }
        }
        Ok(found)
    }

    /// Moves `branch` from `old` to `new`, which must be in the repository itself. Says whether it was still at `old`.
    ///
    /// If it was not, or this fails, nothing has changed. The future must not be dropped half-way.
    pub async fn fast_forward(&self, branch: &str, old: &ObjectId, new: &ObjectId) -> Result<bool> {
        let name = format!("refs/heads/{branch}");
        let moving = async {
            match self.working_tree_on(branch).await? {
                Some(tree) => tree.fast_forward_with_files(&name, old, new, self).await,
                None => {
                    let locked = LockedBranch::prepare(&self.without_quarantine(), &name, old, new).await?;
                    ensure!(self.working_tree_on(branch).await?.is_none(), "{SWITCHED}");
                    locked.commit().await
                }
            }
        };
        match moving.await {
            Ok(()) => Ok(true),
            Err(_) if self.find_commit(&name).await?.is_some_and(|tip| tip != *old) => Ok(false),
            Err(cause) => Err(cause),
        }
    }

    async fn fast_forward_with_files(
        &self,
        name: &str,
        old: &ObjectId,
        new: &ObjectId,
        quarantined: &Self,
    ) -> Result<()> {
        let _lock = replace::lock_and_recover(self)?;
        let scratch = quarantined.temporary_folder()?;
        let paths = self.changes_between(old, new).await?.into_iter().map(|change| change.path);
        let stamps: Vec<_> = paths.map(|path| (replace::stamp(&self.file(&path)), path)).collect();
        let files = Files::of(self, &self.quarantined_in(scratch.path())?, old, new).await?;
        let (replacement, changes) = files.export(new, files.changes.clone()).await?;

        let branch = LockedBranch::prepare(self, name, old, new).await?;
        // Git has locked `HEAD` too, if that still leads to the branch.
        ensure!(self.current_branch().await?.as_deref() == name.strip_prefix("refs/heads/"), "{SWITCHED}");
        let saved_since = stamps.iter().filter(|(stamp, path)| replace::stamp(&self.file(path)) != *stamp);
        refuse_if_any(self, saved_since.map(|(_, path)| show(path)).collect())?;
        replacement.finish(&changes)?;
        if let Err(cause) = files.update_index().await {
            let (replacement, changes) = files.export(old, self.changes_between(new, old).await?).await?;
            replacement.finish(&changes)?;
            return Err(cause);
        }
        branch.commit().await
    }
}
