//! Which work a branch has taken already. It is not merged again, so the owner's later edits to it stand.
//!
//! The room records each landing. Whether a given commit has it, or has the work by other means, is read from that
//! commit's history, so every clone arrives at the same answer.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{GitPath, Integrator, MissingCommit, PatchConflict, Repository, show};
use crate::domain::{
    id::TaskId,
    jobs::{
        changes::ObjectId,
        landing::{AGENT_TRAILER, TASK_TRAILER},
        revision::{Commits, Revision, RevisionId, Source, Work},
    },
};

/// Each revision that has landed, with a commit of the branch that holds it.
type Landings = BTreeMap<RevisionId, ObjectId>;

impl Integrator<'_> {
    /// Finds the revisions whose own commits are in the history of `tip`, as after the owner has merged a job's branch.
    pub(super) async fn merged_into(&self, tip: &ObjectId) -> Result<Landings> {
        let held = self.repository.ancestors_among(tip, &self.present).await?;
        let commits = self.work.revisions.iter().filter_map(|each| Some((each.id.clone(), each.id.commit.clone()?)));
        Ok(commits.filter(|(_, commit)| held.contains(commit)).collect())
    }

    /// Finds the revisions whose recorded landing is in the history of `tip`, also after the owner has amended or
    /// rebased it.
    pub(super) async fn recorded_in(&self, tip: &ObjectId) -> Result<Landings> {
        let recorded = || self.work.revisions.iter().filter_map(|each| Some((&each.id, each.landed.as_ref()?)));
        let mut landings = Landings::new();
        if recorded().next().is_none() {
            return Ok(landings);
        }
        let present = self.repository.present(recorded().map(|(_, landed)| &landed.commit)).await?;
        let held = self.repository.ancestors_among(tip, &present).await?;
        let mut by_task = BTreeMap::new();
        for (id, landed) in recorded() {
            if held.contains(&landed.commit) {
                by_task.insert(&landed.task, Some(landed.commit.clone()));
            } else if !by_task.contains_key(&landed.task) {
                by_task.insert(&landed.task, self.repository.landing_of(&landed.task, tip, self.work).await?);
            }
            landings.extend(by_task[&landed.task].clone().map(|commit| (id.clone(), commit)));
        }
        Ok(landings)
    }

    /// Finds a commit of `tip` that has the last of the work's tips, if `tip` has them all.
    pub async fn find_on(&mut self, tip: &ObjectId) -> Result<Option<ObjectId>> {
        let landings = self.landed_in(tip, &self.work.revisions.iter().map(|each| each.id.clone()).collect()).await?;
        let commits: Option<Vec<_>> = self.work.tips.iter().map(|id| landings.get(id)).collect();
        Ok(commits.and_then(|commits| commits.last().copied().cloned()))
    }

    /// Finds those of `wanted` that some commit of `tip` holds, also if it got them by `apply`, a squash or a rebase.
    pub(super) async fn landed_in(&mut self, tip: &ObjectId, wanted: &BTreeSet<RevisionId>) -> Result<Landings> {
        let mut landings = self.merged_into(tip).await?;
        landings.extend(self.recorded_in(tip).await?);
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

    /// Finds the first commit of `tip` that holds the revision, with all that it was built on.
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
    /// Returns those of `commits`, which are all here, that are in the history of `tip`.
    async fn ancestors_among(&self, tip: &ObjectId, commits: &BTreeSet<ObjectId>) -> Result<BTreeSet<ObjectId>> {
        let asked: String = commits.iter().map(|commit| format!("{commit}\n")).collect();
        let listing = self.git().args(["rev-list", "--stdin"]).input(format!("{asked}^{tip}\n"));
        let elsewhere = BTreeSet::from_iter(listing.lines().await?);
        Ok(commits.iter().filter(|commit| !elsewhere.contains(&***commit)).cloned().collect())
    }

    /// Finds the commit of `tip` that a landing made for this task. `work` tells how far back it can be.
    pub async fn landing_of(&self, task: &TaskId, tip: &ObjectId, work: &Work) -> Result<Option<ObjectId>> {
        let before = work.revisions.first().map(|oldest| match &oldest.source {
            Source::Job { origin, .. } => Some(origin),
            _ => oldest.id.commit.as_ref(),
        });
        // A title may quote a trailer, so git is asked which ones the commit really has.
        let format = format!("--format=%H %(trailers:key={TASK_TRAILER},key={AGENT_TRAILER},separator=%x20)");
        let search =
            ["rev-list", "--ignore-missing", "--no-commit-header", &format, "--fixed-strings", "--grep", task, tip];
        let lines = self.git().args(search).args(before.flatten().map(|commit| format!("^{commit}"))).lines().await?;
        let own = format!("{TASK_TRAILER}: {task}");
        let found = lines.iter().rfind(|line| line.contains(&own) && line.contains(AGENT_TRAILER));
        Ok(found.and_then(|line| line.split(' ').next()?.to_owned().try_into().ok()))
    }

    /// Lists the commits of `tip` since the change began that touch its paths, once all of those have been touched.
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
