//! The one merge. A job's start, a plan's result, `diff`, `apply` and a landing all come from here, so they cannot disagree.
//!
//! A revision is merged against the base that it recorded, and never against one that history suggests. So it brings
//! what its jobs did and nothing else, also after the owner has rebased or changed branches.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use anyhow::{Result, bail};
use futures_util::future::LocalBoxFuture;

use super::{GitPath, PatchConflict, Repository, show};
use crate::domain::{
    id::{FileId, TaskId},
    jobs::{
        changes::ObjectId,
        revision::{Commits, Revision, RevisionId, Source, Work},
    },
    spelling::short,
    text,
};

/// The outcome of a merge. With conflicts there is a commit too, whose files hold the markers.
#[derive(Clone)]
pub struct Merge {
    pub commit: ObjectId,
    pub conflicts: Vec<Conflict>,
    included: BTreeSet<RevisionId>,
}

#[derive(Clone)]
pub struct Conflict {
    pub path: GitPath,
    /// The task whose work met the conflict, and its commit.
    pub task: TaskId,
    pub commit: ObjectId,
    /// That task deleted the file.
    pub is_deletion: bool,
}

impl Merge {
    pub fn at(commit: &ObjectId) -> Self {
        Self { commit: commit.clone(), conflicts: Vec::new(), included: BTreeSet::new() }
    }

    /// Returns a line for each conflict.
    pub fn list_conflicts(&self) -> String {
        let line = |Conflict { path, task, commit, is_deletion }: &Conflict| {
            let deed = if *is_deletion { "deleted" } else { "changed" };
            format!("{}: {deed} by task {} (commit {:.12})", show(path), short(task), &**commit)
        };
        text::bullets(self.conflicts.iter().map(line))
    }
}

/// This clone cannot get the exact tree of a revision.
#[derive(Debug, thiserror::Error)]
#[error("the work of task {} is not in this repository: {why}", short(.task))]
pub struct MissingCommit {
    task: TaskId,
    why: String,
}

/// Reads a patch from the room. `None` if it has been redacted.
type ReadPatch<'a> = &'a dyn Fn(FileId) -> LocalBoxFuture<'a, Result<Option<Vec<u8>>>>;

pub struct Integrator<'a> {
    pub(super) repository: &'a Repository,
    pub(super) work: &'a Work,
    read_patch: ReadPatch<'a>,
    /// Those of the revisions' own commits that this repository has.
    pub(super) present: BTreeSet<ObjectId>,
    /// The searches so far for where a revision landed, by the tip that was searched.
    pub(super) landings: BTreeMap<(ObjectId, RevisionId), Option<ObjectId>>,
    rebuilt: BTreeMap<RevisionId, Commits>,
    has_fetched: bool,
}

impl<'a> Integrator<'a> {
    pub async fn new(repository: &'a Repository, work: &'a Work, read_patch: ReadPatch<'a>) -> Result<Self> {
        let commits = work.revisions.iter().filter_map(|revision| revision.id.commit.as_ref());
        let present = if work.revisions.is_empty() { BTreeSet::new() } else { repository.present(commits).await? };
        Ok(Self {
            repository,
            work,
            read_patch,
            present,
            landings: BTreeMap::new(),
            rebuilt: BTreeMap::new(),
            has_fetched: false,
        })
    }

    /// Merges these revisions, and all that they were built on, into `onto`.
    pub async fn integrate(&mut self, onto: &ObjectId, tips: &[RevisionId]) -> Result<Merge> {
        self.extend(Merge::at(onto), tips).await
    }

    /// Merges the work's tips into the project's branch. Work that the room knows to have landed is left as the owner
    /// has left it.
    pub async fn unlanded_onto(&mut self, tip: &ObjectId) -> Result<Merge> {
        let work = self.work;
        let landed = work.revisions.iter().filter(|revision| revision.landed.is_some());
        self.extend(
            Merge { included: landed.map(|revision| revision.id.clone()).collect(), ..Merge::at(tip) },
            &work.tips,
        )
        .await
    }

    async fn extend(&mut self, mut merge: Merge, tips: &[RevisionId]) -> Result<Merge> {
        // Whatever may have settled a conflict goes first, or the two sides would meet again before it.
        let mut tips = tips.iter().map(|tip| self.work.get(tip)).collect::<Result<Vec<_>, _>>()?;
        tips.sort_by_cached_key(|tip| Reverse((matches!(tip.source, Source::Named(_)), self.work.resolutions_in(tip))));
        if !tips.is_empty() {
            let wanted = tips.iter().flat_map(|tip| self.work.ancestors(tip).into_iter().chain([tip.id.clone()]));
            let wanted = wanted.filter(|id| !merge.included.contains(id)).collect();
            merge.included.extend(Box::pin(self.landed_in(&merge.commit, &wanted)).await?.into_keys());
        }
        for tip in tips {
            merge = Box::pin(self.add(merge, tip)).await?;
        }
        Ok(merge)
    }

    /// Puts the task's own change on top of `inputs`, which is `onto` with the work's tips.
    pub async fn with_own(&mut self, onto: &ObjectId, inputs: Merge) -> Result<Merge> {
        match self.work.own()? {
            None => Ok(inputs),
            Some(own) if own.landed.is_some() && self.recorded_in(onto).await?.contains_key(&own.id) => Ok(inputs),
            // Its change is one from markers to their resolution, which means nothing without both sides.
            Some(own) if own.resolves_conflicts() => {
                self.integrate(onto, &[std::slice::from_ref(&own.id), &self.work.tips].concat()).await
            }
            Some(own) => {
                let Commits { base, commit } = self.commits(own, &inputs.commit).await?;
                self.merge(inputs, &own.id, &base, &commit).await
            }
        }
    }

    /// Merges a revision together with those of its ancestors that `merge` lacks.
    async fn add(&mut self, mut merge: Merge, revision: &Revision) -> Result<Merge> {
        // A commit that an agent has named may hold the commits of other revisions.
        if self.work.revisions.len() > 1 {
            merge.included.extend(self.merged_into(&merge.commit).await?.into_keys());
        }
        if merge.included.contains(&revision.id) {
            return Ok(merge);
        }
        let Commits { base, commit } = self.rest_of(revision, &merge.included, &merge.commit).await?;
        let mut merge = self.merge(merge, &revision.id, &base, &commit).await?;
        merge.included.extend(self.work.ancestors(revision));
        Ok(merge)
    }

    /// Returns the change that a revision and its ancestors make to `current`, which has the revisions `included`.
    pub(super) async fn rest_of(
        &mut self,
        revision: &Revision,
        included: &BTreeSet<RevisionId>,
        current: &ObjectId,
    ) -> Result<Commits> {
        let mut commits = self.commits(revision, current).await?;
        let ancestors = self.work.ancestors(revision);
        if let Source::Job { origin, .. } = &revision.source
            && !ancestors.is_subset(included)
        {
            let shared = self.work.tips_among(ancestors.intersection(included));
            commits.base = self.integrate(origin, &shared).await?.commit;
        }
        Ok(commits)
    }

    /// Brings in the change from `base` to `commit`.
    pub async fn merge(&self, mut merge: Merge, id: &RevisionId, base: &ObjectId, commit: &ObjectId) -> Result<Merge> {
        merge.included.insert(id.clone());
        if *base == merge.commit {
            return Ok(Merge { commit: commit.clone(), ..merge });
        }
        let merged = self.repository.merge_trees(base, &merge.commit, commit).await?;
        if !merged.conflicts.is_empty() || merged.tree != self.repository.tree_of(&merge.commit).await? {
            let message = format!("Merge the work of task {}", short(&id.task));
            merge.commit = self.repository.commit_tree(&merged.tree, &[&merge.commit, commit], &message).await?;
        }
        merge.conflicts.extend(merged.conflicts.into_iter().map(|(path, is_deletion)| Conflict {
            path,
            task: id.task.clone(),
            commit: commit.clone(),
            is_deletion,
        }));
        Ok(merge)
    }

    /// Finds a revision here, or rebuilds it. `current` stands in for a base that was not recorded.
    pub async fn commits(&mut self, revision: &Revision, current: &ObjectId) -> Result<Commits> {
        let is_present = |commit: &ObjectId| self.present.contains(commit);
        match (&revision.source, &revision.id.commit) {
            (Source::Job { base, .. } | Source::Format2 { base: Some(base), .. }, Some(commit))
                if is_present(commit) =>
            {
                Ok(Commits { base: base.clone(), commit: commit.clone() })
            }
            (Source::Job { origin, parents, tree, .. }, _) => {
                if let Some(rebuilt) = self.rebuilt.get(&revision.id) {
                    return Ok(rebuilt.clone());
                }
                let rebuilt = Box::pin(self.rebuild(revision, origin, parents, tree)).await?;
                self.rebuilt.insert(revision.id.clone(), rebuilt.clone());
                Ok(rebuilt)
            }
            (Source::Named(commit), _) => {
                self.require(revision, commit).await?;
                let base = self.repository.merge_base(current, commit).await?;
                let base = base.ok_or_else(|| missing(revision, "its commit shares no history with this one"))?;
                Ok(Commits { base, commit: commit.clone() })
            }
            (Source::Format2 { origin, .. }, _) => {
                if let Some(origin) = origin {
                    self.require(revision, origin).await?;
                }
                self.apply_format_2_patch(revision, current).await
            }
        }
    }

    /// Returns the two commits of a change that is to be reviewed, and whether they span all of it.
    pub async fn under_review(&mut self, revision: &Revision, tip: &ObjectId) -> Result<(Commits, bool)> {
        let Commits { base, commit } = self.commits(revision, tip).await?;
        if base != commit || !matches!(revision.source, Source::Named(_)) {
            return Ok((Commits { base, commit }, true));
        }
        // The agent has committed on the branch itself, so nothing tells where its work began.
        let base = match self.repository.find_commit(&format!("{commit}^")).await? {
            Some(parent) => parent,
            None => self.repository.empty_commit().await?,
        };
        Ok((Commits { base, commit }, false))
    }

    /// Makes another clone's commit again, from its origin, its parents and its patch.
    async fn rebuild(
        &mut self,
        revision: &Revision,
        origin: &ObjectId,
        parents: &[RevisionId],
        recorded_tree: &ObjectId,
    ) -> Result<Commits> {
        self.require(revision, origin).await?;
        let base = self.integrate(origin, parents).await?.commit;
        let tree = match self.repository.patched(&base, &self.patch_of(revision).await?, &[]).await {
            Ok(tree) if tree == *recorded_tree => tree,
            Err(cause) if !cause.is::<PatchConflict>() => return Err(cause),
            _ => bail!(missing(revision, "its patch gives other files here. Fetch its branch from the worker's clone")),
        };
        let commit = self.repository.commit_work(&revision.id.task, &revision.title, &base, &tree).await?;
        Ok(Commits { base, commit })
    }

    /// Fits a patch of an earlier release to the files as they are. One that was made in place may be in them already.
    async fn apply_format_2_patch(&self, revision: &Revision, current: &ObjectId) -> Result<Commits> {
        let patch = self.patch_of(revision).await?;
        match self.repository.patched(current, &patch, &["--3way"]).await {
            Ok(tree) => {
                let commit = self.repository.commit_work(&revision.id.task, &revision.title, current, &tree).await?;
                Ok(Commits { base: current.clone(), commit })
            }
            Err(cause) => match self.repository.without_patch(current, &patch).await? {
                Some(base) => Ok(Commits { base, commit: current.clone() }),
                None => Err(cause.context(format!("task {}", short(&revision.id.task)))),
            },
        }
    }

    pub async fn patch_of(&self, revision: &Revision) -> Result<Vec<u8>> {
        let patch = match &revision.patch {
            Some(file) => (self.read_patch)(file.clone()).await?,
            None => revision.is_empty.then(Vec::new),
        };
        Ok(patch.ok_or_else(|| missing(revision, "the room has no patch of it"))?)
    }

    /// Returns `commit` without what the revisions' earlier runs had left in the owner's files.
    pub(super) async fn without_replaced_work(&self, mut commit: ObjectId) -> Result<ObjectId> {
        for file in self.work.revisions.iter().filter_map(|revision| revision.replaces.clone()) {
            if let Some(patch) = (self.read_patch)(file).await? {
                commit = self.repository.without_patch(&commit, &patch).await?.unwrap_or(commit);
            }
        }
        Ok(commit)
    }

    /// Makes sure that this clone has a commit which no patch can give it.
    async fn require(&mut self, revision: &Revision, commit: &ObjectId) -> Result<()> {
        let repository = self.repository;
        let is_here = async || anyhow::Ok(repository.find_commit(commit).await?.is_some());
        if is_here().await? || repository.empty_commit().await? == *commit {
            return Ok(());
        }
        let mut why =
            format!("it needs the commit {commit}. Push that commit to a branch of the remote, or fetch it here");
        if !std::mem::replace(&mut self.has_fetched, true)
            && let Err(cause) = repository.prefetch().await
        {
            why += &format!(" (fetching failed: {cause})");
        }
        if !is_here().await? {
            bail!(missing(revision, &why));
        }
        let commits = self.work.revisions.iter().filter_map(|revision| revision.id.commit.as_ref());
        self.present = repository.without_quarantine().present(commits).await?;
        Ok(())
    }
}

fn missing(revision: &Revision, why: &str) -> MissingCommit {
    MissingCommit { task: revision.id.task.clone(), why: why.into() }
}
