//! Turning an inspected checkout into the task's one commit, its branch and its patch.

use std::path::Path;

use anyhow::Result;

use super::{Checkout, Inspection, Record, Start, branch};
use crate::{
    domain::{
        access::directory::Directory,
        jobs::{
            changes::{NetChange, ObjectId},
            run::Run,
        },
        secrets,
        talk::file,
        text,
    },
    system::{decode, git::Diff},
};

/// Git would take minutes over a patch that nobody could store.
const LARGEST_DIFFED: u64 = 4 * file::LARGEST as u64;

/// What a run's changes came to, besides what is in the run.
#[derive(Default)]
pub struct Committed {
    /// A patch was written.
    pub has_patch: bool,
    /// A line for each change that the commit lacks.
    pub unkept: Vec<String>,
    /// The files that still show a conflict.
    pub marked: Vec<String>,
}

impl Checkout {
    /// Puts the job's changes into `run`. A write job's are committed, and their patch is written to `patch`.
    pub async fn commit(&self, mut found: Inspection, run: &mut Run, patch: &Path) -> Result<Committed> {
        let Record { task, title, can_write, start, .. } = &self.record;
        let mut net = NetChange { unverified: found.unverified.clone(), ..self.net_change() };
        if !can_write {
            // A violation is not cleared by a later run that behaves.
            let touched = [self.changed_in(&found.tree).await?, found.in_git, found.unkept, found.links];
            run.changed_files.extend(touched.concat());
            run.changed_files.sort();
            run.changed_files.dedup();
            run.changed_count = run.changed_count.max(run.changed_files.len());
            run.violation = run.changed_count > 0;
            run.net = net;
            return Ok(Committed::default());
        }

        if found.in_git.iter().any(|name| name.contains("refs")) {
            self.keep_own_branches(&mut found, &mut net).await?;
        }
        if !found.links.is_empty() {
            net.add_note(&format!("These links to folders of dependencies were left out: {}.", found.links.join(", ")));
        }
        let mut committed = Committed { unkept: found.unkept, ..Committed::default() };
        if start.has_markers {
            committed.marked = self.repository.marked_conflicts(&start.origin, &found.tree).await?;
        }
        let commit = self.repository.commit_work(task, title, &start.base, &found.tree).await?;
        let owner = self.repository.unstaged();
        if commit == start.base {
            branch::withdraw(&owner, task, start.previous.as_ref()).await?;
        } else {
            self.repository.keep(&commit, &start.rules).await?;
            net.branch = Some(branch::publish(&owner, task, start.previous.as_ref(), &commit).await?);
            committed.has_patch = self.describe(&commit, &mut net, patch).await?;
        }
        run.changed_files = self.changed_in(&found.tree).await?;
        run.changed_count = run.changed_files.len();
        run.net = NetChange { commit: Some(commit), tree: start.is_replayable.then_some(found.tree), ..net };
        Ok(committed)
    }

    /// Lists the change, and writes its patch unless the room must not get it.
    async fn describe(&self, commit: &ObjectId, net: &mut NetChange, patch: &Path) -> Result<bool> {
        let diff = Diff::between(&self.repository, &self.record.start.base, commit).await?;
        net.set_changes(diff.changes.clone());
        // The room screens a patch's text, but git takes a text in UTF-16 for binary, and compresses it.
        let adds_a_secret = |old: &[u8], new: &[u8]| {
            file::binary_type(new).is_none()
                && secrets::find_added(&decode::lossy(old), &decode::lossy(new), &Directory::default()).is_some()
        };
        if diff.largest_file().await? > LARGEST_DIFFED {
            net.withhold_patch("it is too large");
        } else if diff.any_binary(adds_a_secret).await? {
            net.withhold_patch("it holds a secret");
        } else {
            diff.write_patch(patch).await?;
            return Ok(true);
        }
        Ok(false)
    }

    /// Saves what the job committed or stashed, and then left out of its folder. If that is all its work, and on one
    /// branch, it becomes the result. Otherwise each such commit gets a branch in the owner's repository.
    async fn keep_own_branches(&self, found: &mut Inspection, net: &mut NetChange) -> Result<()> {
        let Record { task, start: Start { rules, base, commit: start, .. }, .. } = &self.record;
        let mut aside = Vec::new();
        for (name, commit) in self.fetch_own_branches().await? {
            let fork = self.repository.merge_base(base, &commit).await?;
            let changes = self.repository.changes_between(fork.as_ref().unwrap_or(base), &commit).await?;
            // The job's git may have stored such a file unfiltered, or in a store that goes with the checkout.
            if self.worktree.filters_any(&changes.iter().map(|change| &change.path).collect::<Vec<_>>()).await? {
                found.unkept.push(format!("{name}: it is not checked out, and changes files that have a filter"));
            } else if self.repository.tree_of(&commit).await? != found.tree {
                aside.push((name, commit, fork.as_ref() == Some(base)));
            }
        }
        if let [(name, commit, true)] = &aside[..]
            && name != "refs/stash"
        {
            for untouched in [start, base, rules] {
                if self.repository.tree_of(untouched).await? == found.tree {
                    let ours = if untouched == start { start } else { base };
                    let merged = self.repository.merge_trees(base, ours, commit).await?;
                    if merged.conflicts.is_empty() {
                        found.tree = merged.tree;
                        net.add_note(&format!("The job left its work on {name}, from where it was taken."));
                        return Ok(());
                    }
                }
            }
        }
        for (name, commit, _) in aside {
            self.repository.keep(&commit, rules).await?;
            let branch = branch::publish_aside(&self.repository.unstaged(), task, &commit).await?;
            let name = text::preview(&name, 100);
            net.add_note(&format!("What the job left on {name} is not in this change. It is on the branch {branch}."));
        }
        Ok(())
    }

    /// The job's branches and stash that hold commits of its own, and that its `HEAD` does not include.
    async fn fetch_own_branches(&self) -> Result<Vec<(String, ObjectId)>> {
        // Git's transport is its one way to read a repository without obeying that repository's settings.
        let transport = |command: &[&str]| {
            let git = self.repository.git().args(["-c", "protocol.file.allow=always"]).args(command);
            git.path(&self.record.folder.join(".git"))
        };
        // A job that has destroyed its `.git` has only its files.
        let listing =
            transport(&["ls-remote"]).args(["HEAD", "refs/heads/*", "refs/stash"]).lines().await.unwrap_or_default();
        let named = |line: &String| {
            let (commit, name) = line.split_once('\t')?;
            Some((name.to_owned(), ObjectId::try_from(commit.to_owned()).ok()?))
        };
        let mut refs: Vec<_> = listing.iter().filter_map(named).collect();
        let head = refs.extract_if(.., |(name, _)| name.ends_with("HEAD")).find(|(name, _)| name == "HEAD");
        let known = self.repository.present(refs.iter().map(|(_, commit)| commit)).await?;
        refs.retain(|(_, commit)| !known.contains(commit) && head.as_ref().is_none_or(|(_, head)| head != commit));
        if refs.is_empty() {
            return Ok(refs);
        }
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
        transport(&fetch).args(refs.iter().chain(&head).map(|(name, _)| name)).run().await?;
        let mut own = Vec::new();
        for (name, commit) in refs {
            let shared = match &head {
                Some((_, head)) => self.repository.merge_base(head, &commit).await?,
                None => None,
            };
            if shared.as_ref() != Some(&commit) {
                own.push((name, commit));
            }
        }
        Ok(own)
    }
}
