//! Which work a branch has taken already. It is not merged again, so the owner's later edits to it stand.
//!
//! The answer depends on history alone, so every clone arrives at the same one.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{Commits, GitPath, Integrator, MissingCommit, PatchConflict, Repository, show};
use crate::domain::jobs::{
    changes::ObjectId,
    revision::{Revision, RevisionId, Source},
};

/// Each revision that has landed, with a commit of the branch that holds it.
type Landings = BTreeMap<RevisionId, ObjectId>;

impl Integrator<'_> {
    /// The revisions whose own commits are in the history of `tip`, as after the owner has merged a job's branch.
    pub(super) async fn merged_into(&self, tip: &ObjectId) -> Result<Landings> {
        let asked: String = self.present.iter().map(|present| format!("{present}\n")).collect();
        let listing = self.repository.git().args(["rev-list", "--stdin"]).input(format!("{asked}^{tip}\n"));
        let elsewhere = BTreeSet::from_iter(listing.lines().await?);
        let commits = self.work.revisions.iter().filter_map(|each| Some((each.id.clone(), each.id.commit.clone()?)));
        Ok(commits.filter(|(_, commit)| self.present.contains(commit) && !elsewhere.contains(&**commit)).collect())
    }

    /// Those of `wanted` that some commit of `tip` holds, also if it got them by `apply`, a squash or a rebase.
    pub(super) async fn landed_in(&mut self, tip: &ObjectId, wanted: &BTreeSet<RevisionId>) -> Result<Landings> {
        let mut landings = self.merged_into(tip).await?;
        let work = self.work;
        for revision in work.revisions.iter().filter(|revision| wanted.contains(&revision.id)) {
            let has_just_begun = matches!(&revision.source, Source::Job { origin, .. } if origin == tip);
            if has_just_begun || revision.was_done_in_place() || landings.contains_key(&revision.id) {
                continue;
            }
            let key = (tip.clone(), revision.id.clone());
            let landing = match self.landings.get(&key) {
                Some(known) => known.clone(),
                None => self.find_landing(tip, revision, &landings).await?,
            };
            self.landings.insert(key, landing.clone());
            if let Some(commit) = landing {
                for id in work.ancestors(revision).into_iter().chain([revision.id.clone()]) {
                    landings.entry(id).or_insert_with(|| commit.clone());
                }
            }
        }
        Ok(landings)
    }

    /// The first commit of `tip` that holds the revision, with all that it was built on.
    async fn find_landing(
        &mut self,
        tip: &ObjectId,
        revision: &Revision,
        known: &Landings,
    ) -> Result<Option<ObjectId>> {
        let rest = match self.rest_of(revision, &known.keys().cloned().collect(), tip).await {
            Err(cause) if cause.is::<MissingCommit>() || cause.is::<PatchConflict>() => return Ok(None),
            rest => rest?,
        };
        let repository = self.repository;
        let inputs: BTreeSet<_> = self.work.ancestors(revision).iter().filter_map(|id| known.get(id)).collect();
        'candidates: for candidate in repository.commits_that_may_hold(tip, &rest).await? {
            let merged = repository.merge_trees(&rest.base, &candidate, &rest.commit).await?;
            if !merged.conflicts.is_empty() || merged.tree != repository.tree_of(&candidate).await? {
                continue;
            }
            // A change that undoes part of an input seems to be in every commit from before that input.
            for input in &inputs {
                if repository.merge_base(input, &candidate).await?.as_ref() != Some(input) {
                    continue 'candidates;
                }
            }
            return Ok(Some(candidate));
        }
        Ok(None)
    }
}

impl Repository {
    /// The commits of `tip` since the change began that touch its paths, once all of those have been touched.
    async fn commits_that_may_hold(&self, tip: &ObjectId, change: &Commits) -> Result<Vec<ObjectId>> {
        let listing = ["rev-list", "--first-parent", "--reverse", "--parents", tip, &format!("^{}", change.commit)];
        let lines = self.git().args(listing).lines().await?;
        if lines.is_empty() {
            return Ok(Vec::new());
        }
        // A merge counts as a change to its first parent.
        let pairs: String = lines.iter().map(|line| Vec::from_iter(line.split(' ').take(2)).join(" ") + "\n").collect();
        let diffing = self.git().args(["diff-tree", "--stdin", "--always", "-r", "-z", "--name-only", "--no-renames"]);
        let mut commits = lines.iter().filter_map(|line| line.split(' ').next()).peekable();

        let changes = self.changes_between(&change.base, &change.commit).await?;
        let paths: BTreeSet<GitPath> = changes.into_iter().map(|change| change.path).collect();
        let mut untouched = paths.clone();
        let mut current = None;
        let mut candidates = Vec::new();
        // Git prints each commit's name, and then its paths.
        for record in diffing.input(pairs).paths().await? {
            if commits.next_if(|commit| commit.as_bytes() == record).is_some() {
                current = Some(ObjectId::try_from(show(&record))?);
            } else if paths.contains(&record) {
                untouched.remove(&record);
                candidates.extend(current.take_if(|_| untouched.is_empty()));
            }
        }
        Ok(candidates)
    }
}
