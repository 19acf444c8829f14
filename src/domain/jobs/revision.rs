//! Work as git sees it: which commit a task left, and what it was built on.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::changes::ObjectId;
use crate::domain::{
    error::{Result, error},
    id::{FileId, TaskId},
    tasks::{Mode, Task},
};

/// Names one state of a task's work. Part of the stored format.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RevisionId {
    pub task: TaskId,
    /// The commit is absent if an earlier release did the work directly in the owner's files.
    pub commit: Option<ObjectId>,
}

/// A change is what differs between these two. Part of the stored format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Commits {
    pub base: ObjectId,
    pub commit: ObjectId,
}

/// The commit that brought a revision to its branch, and the task or plan that this commit is named after.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Landed {
    pub commit: ObjectId,
    pub task: TaskId,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Revision {
    pub id: RevisionId,
    /// The task's title, which is also the commit's subject.
    pub title: String,
    /// The first commit of its repository, where that is known.
    pub repository: Option<ObjectId>,
    pub source: Source,
    /// The patch leads from the base to the commit. It holds nothing of the parents.
    pub patch: Option<FileId>,
    /// Its commit has the files of its base.
    pub is_empty: bool,
    /// The patch of an earlier run that worked in place, and so is still in the owner's files.
    pub replaces: Option<FileId>,
    pub landed: Option<Landed>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// A worker's job. Its `base` is the owner's commit `origin`, merged with its `parents`.
    Job { origin: ObjectId, parents: Vec<RevisionId>, base: ObjectId, tree: ObjectId, resolves_conflicts: bool },
    /// A commit that an agent made in a clone of its own.
    Named(ObjectId),
    /// A job of format 2, which did not record its parents, and had no commits if it worked in place.
    #[serde(rename = "earlier")]
    Format2 { origin: Option<ObjectId>, base: Option<ObjectId> },
}

impl Revision {
    /// Returns the work that the task holds in this state, if any.
    pub fn of(task: &Task, title: &str) -> Option<Self> {
        let net = task.run.as_ref().map(|run| run.net.clone()).unwrap_or_default();
        let source = match (&task.commit, net.origin, net.base, net.tree) {
            _ if task.mode == Mode::ReadOnly => return None,
            (Some(commit), ..) => Source::Named(commit.clone()),
            _ if net.commit.is_none() && net.patch.is_none() => return None,
            (None, Some(origin), Some(base), Some(tree)) => {
                Source::Job { origin, parents: net.parents, base, tree, resolves_conflicts: net.resolves_conflicts }
            }
            (None, origin, base, _) => Source::Format2 { origin, base },
        };
        Some(Self {
            landed: task.landed(),
            id: RevisionId { task: task.id.clone(), commit: task.commit.clone().or(net.commit) },
            title: title.into(),
            repository: net.repository,
            is_empty: task.commit.is_none() && net.patch.is_none() && net.change_totals.is_empty(),
            source,
            patch: net.patch,
            replaces: net.replaces,
        })
    }

    pub fn parents(&self) -> &[RevisionId] {
        match &self.source {
            Source::Job { parents, .. } => parents,
            Source::Named(_) | Source::Format2 { .. } => &[],
        }
    }

    /// Whether its base had conflicts, which its job then settled.
    pub fn resolves_conflicts(&self) -> bool {
        matches!(self.source, Source::Job { resolves_conflicts: true, .. })
    }

    pub fn has_change(&self) -> bool {
        !self.is_empty || self.resolves_conflicts()
    }

    pub fn was_done_in_place(&self) -> bool {
        self.id.commit.is_none()
    }

    /// Whether it is known to belong to another repository than the one with this first commit.
    pub fn is_foreign_to(&self, repository: Option<&ObjectId>) -> bool {
        self.repository.as_ref().zip(repository).is_some_and(|(its, other)| its != other)
    }
}

/// The revisions that a job starts from, or that `apply` takes.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Work {
    /// Every revision that the other fields name, with its ancestors. The oldest comes first.
    pub revisions: Vec<Revision>,
    /// The inputs that no other input was built on.
    pub tips: Vec<RevisionId>,
    /// The task's own work so far. For a review, it is the work under review.
    pub own: Option<RevisionId>,
}

impl Work {
    pub fn get(&self, id: &RevisionId) -> Result<&Revision> {
        let found = self.revisions.iter().find(|revision| revision.id == *id);
        found.ok_or_else(|| error!(Internal, "the room no longer knows a commit of task {}", id.task))
    }

    pub fn own(&self) -> Result<Option<&Revision>> {
        self.own.as_ref().map(|own| self.get(own)).transpose()
    }

    /// Returns all that the revision was built on, however indirectly.
    pub fn ancestors(&self, revision: &Revision) -> BTreeSet<RevisionId> {
        self.reachable_from(revision.parents().iter().collect())
    }

    /// Returns those of the revisions that no other of them was built on, oldest first.
    pub fn tips_among<'a>(&self, ids: impl Iterator<Item = &'a RevisionId>) -> Vec<RevisionId> {
        let ids: BTreeSet<_> = ids.collect();
        let among = || self.revisions.iter().filter(|revision| ids.contains(&revision.id));
        let covered = self.reachable_from(among().flat_map(Revision::parents).collect());
        among().map(|revision| revision.id.clone()).filter(|id| !covered.contains(id)).collect()
    }

    /// Returns the revisions that have landed neither by themselves nor beneath another.
    pub fn unlanded(&self) -> impl Iterator<Item = &Revision> {
        let landed = self.revisions.iter().filter(|revision| revision.landed.is_some());
        let landed = self.reachable_from(landed.map(|revision| &revision.id).collect());
        self.revisions.iter().filter(move |revision| !landed.contains(&revision.id))
    }

    /// Counts the revisions that resolve conflicts among this one and its ancestors.
    pub fn resolutions_in(&self, revision: &Revision) -> usize {
        let brought = self.reachable_from(vec![&revision.id]);
        self.revisions.iter().filter(|each| each.resolves_conflicts() && brought.contains(&each.id)).count()
    }

    fn reachable_from<'a>(&'a self, mut pending: Vec<&'a RevisionId>) -> BTreeSet<RevisionId> {
        let mut reached = BTreeSet::new();
        while let Some(id) = pending.pop() {
            if reached.insert(id.clone())
                && let Ok(revision) = self.get(id)
            {
                pending.extend(revision.parents());
            }
        }
        reached
    }
}
