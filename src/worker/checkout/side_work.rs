//! What a job committed or stashed, and then left out of its folder.

use std::{collections::BTreeSet, fs};

use anyhow::Result;

use super::{Checkout, Inspection, Record, Start, branch};
use crate::{
    domain::{
        jobs::changes::{NetChange, ObjectId},
        text,
    },
    system::git::Git,
};

const STASH: &str = "refs/stash";

/// A commit of the job's, and where it left it.
struct SideWork {
    place: String,
    commit: ObjectId,
}

impl Checkout {
    /// Saves the commits and stashes that the job's files lack. If they are all its work, and one line of commits, they
    /// become the result. Otherwise each gets a branch in the owner's repository.
    pub(super) async fn keep_side_work(&self, found: &mut Inspection, net: &mut NetChange) -> Result<()> {
        let Record { task, start: Start { trusted, base, commit: start, .. }, .. } = &self.record;
        let mut aside = Vec::new();
        for work in self.fetch_side_work(found).await? {
            let fork = self.repository.merge_base(base, &work.commit).await?;
            // A stash keeps its untracked files in a third parent.
            let untracked = self.repository.find_commit(&format!("{}^3", work.commit)).await?;
            let mut has_filter = self.changes_a_filtered_file(fork.as_ref().unwrap_or(base), &work.commit).await?;
            if let Some(untracked) = &untracked {
                has_filter |= self.changes_a_filtered_file(&self.repository.empty_commit().await?, untracked).await?;
            }
            if has_filter {
                found
                    .unkept
                    .push(format!("{}: it is not checked out, and changes files that have a filter", work.place));
            } else if untracked.is_some() || self.repository.tree_of(&work.commit).await? != found.tree {
                aside.push((work, fork.as_ref() == Some(base)));
            }
        }
        if let [(SideWork { place, commit }, true)] = &aside[..]
            && place != STASH
        {
            for untouched in [start, base, trusted] {
                if self.repository.tree_of(untouched).await? == found.tree {
                    let ours = if untouched == start { start } else { base };
                    let merged = self.repository.merge_trees(base, ours, commit).await?;
                    if merged.conflicts.is_empty() {
                        found.tree = merged.tree;
                        net.add_note(&format!("The job left its work on {place}, from where it was taken."));
                        return Ok(());
                    }
                }
            }
        }
        for (SideWork { place, commit }, _) in aside {
            self.repository.import_commit(&commit, trusted).await?;
            let branch = branch::publish_aside(&self.repository.without_quarantine(), task, &commit).await?;
            let rest = match &*place {
                STASH => format!("`git stash apply {branch}` restores it"),
                _ => format!("It is on the branch {branch}"),
            };
            net.add_note(&format!(
                "What the job left on {} is not in this change. {rest}.",
                text::preview(&place, 100)
            ));
        }
        Ok(())
    }

    /// Says whether the commit changes a file that has a filter. The job's git may have stored such a file unfiltered,
    /// or in a store that goes with the checkout.
    async fn changes_a_filtered_file(&self, base: &ObjectId, commit: &ObjectId) -> Result<bool> {
        let changes = self.repository.changes_between(base, commit).await?;
        self.worktree.filters_any(&changes.iter().map(|change| &change.path).collect::<Vec<_>>(), commit).await
    }

    /// Fetches the job's own commits that neither its `HEAD` nor another of them includes.
    async fn fetch_side_work(&self, found: &Inspection) -> Result<Vec<SideWork>> {
        self.reclaim_git_folder()?;
        let logged = self.logged_side_work();
        if logged.is_empty() && !found.in_git.iter().any(|name| name.contains("refs")) {
            return Ok(Vec::new());
        }
        // A job that has destroyed its `.git` has only its files.
        let listing = self.transport(&["ls-remote"]).args(["HEAD", "refs/heads/*"]).lines().await.unwrap_or_default();
        let named = |line: &String| {
            let (commit, name) = line.split_once('\t')?;
            Some(SideWork { place: name.into(), commit: commit.to_owned().try_into().ok()? })
        };
        let mut left: Vec<_> = listing.iter().filter_map(named).chain(logged).collect();
        let head = left.extract_if(.., |work| work.place == "HEAD").next().map(|head| head.commit);
        let mut known = self.repository.present(left.iter().map(|work| &work.commit)).await?;
        known.extend(head.clone());
        left.retain(|work| known.insert(work.commit.clone()));
        if left.is_empty() {
            return Ok(left);
        }

        let fetch = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
        let commits: Vec<_> = left.iter().map(|work| &work.commit).chain(&head).collect();
        self.transport(&fetch).args(&commits).run().await?;
        // A stash does not stand for the commit that it was made on.
        let lines = left.iter().filter(|work| work.place != STASH).map(|work| &work.commit).chain(&head);
        let tips = self.repository.git().args(["merge-base", "--independent", &self.record.start.base]).args(lines);
        let tips = BTreeSet::from_iter(tips.lines().await?);
        left.retain(|work| work.place == STASH || tips.contains(&*work.commit));
        Ok(left)
    }

    /// Git's transport is its one way to read a repository without obeying that repository's settings.
    fn transport(&self, command: &[&str]) -> Git {
        let git = self.repository.git().args(["-c", "protocol.file.allow=always", "-c", "protocol.version=2"]);
        git.args(command).path(&self.record.folder.join(".git"))
    }

    /// Finds the commits that only the reflogs know: each stash, and each place where `HEAD` was detached when it left.
    fn logged_side_work(&self) -> Vec<SideWork> {
        let read = |log: &str| {
            let path = format!(".git/logs/{log}");
            let content =
                self.worktree.files.has_file(path.as_bytes()).then(|| fs::read(self.record.folder.join(path)));
            String::from_utf8_lossy(&content.and_then(Result::ok).unwrap_or_default()).into_owned()
        };
        // A line is `OLD NEW WHO WHEN\tMESSAGE`.
        let work = |place: &str, word: Option<&str>| {
            Some(SideWork { place: place.into(), commit: word?.to_owned().try_into().ok()? })
        };
        let (stashes, moves) = (read(STASH), read("HEAD"));
        let stashes = stashes.lines().filter_map(|line| work(STASH, line.split(' ').nth(1)));
        let detached = moves.lines().filter_map(|line| {
            work("a detached HEAD", line.split_once("\tcheckout: moving from ")?.1.split(' ').next())
        });
        stashes.chain(detached).collect()
    }
}
