//! The one rule for where a job starts: the branch as it is now, merged with the work that the job builds on, and with
//! its own work so far.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::branch;
use crate::{
    domain::{
        id::FileId,
        jobs::{
            JobSpec,
            changes::ObjectId,
            revision::{Commits, Revision, RevisionId},
        },
        tasks::{Mode, TaskKind},
        text,
    },
    system::git::{self, Integrator, Merge, PatchConflict, Repository, Worktree},
};

/// The commits that a job starts from. They are part of the stored format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Start {
    /// The owner's commit, which no job wrote. Its attributes choose the filters, and without a sandbox `--prepare`
    /// runs in it.
    #[serde(rename = "rules")]
    pub trusted: ObjectId,
    pub origin: ObjectId,
    pub parents: Vec<RevisionId>,
    /// `origin` merged with `parents`. It is the checkout's `HEAD`.
    pub base: ObjectId,
    /// The files that the model finds: `base`, with the task's own work or the owner's uncommitted files.
    pub commit: ObjectId,
    pub resolves_conflicts: bool,
    /// The paths that are in conflict in `commit`.
    pub conflicts: Vec<String>,
    /// Another clone can make `base` from `origin` and `parents`.
    pub is_replayable: bool,
    /// The commit of the task's work so far, which its branch may be moved away from.
    pub previous: Option<ObjectId>,
    pub repository: Option<ObjectId>,
    pub replaces: Option<FileId>,
}

/// A line for each conflict that the model finds, or nothing.
pub type Conflicts = String;

impl Start {
    pub fn at(commit: ObjectId) -> Self {
        Self {
            trusted: commit.clone(),
            origin: commit.clone(),
            parents: Vec::new(),
            base: commit.clone(),
            commit,
            resolves_conflicts: false,
            conflicts: Vec::new(),
            is_replayable: true,
            previous: None,
            repository: None,
            replaces: None,
        }
    }

    /// A review gets exactly the commit under review.
    pub fn of_review(tip: ObjectId, commit: ObjectId) -> Self {
        Self { base: commit.clone(), commit, ..Self::at(tip) }
    }

    /// Says whether the job reads the owner's working tree, with its uncommitted files. A project's job does so only
    /// while the owner has its branch checked out, or if it is a question.
    pub async fn uses_working_tree(job: &JobSpec, repository: &Repository) -> Result<bool> {
        // A plan is made for the branch that its steps will start from.
        let is_of_the_branch = job.mode == Mode::Write || (job.kind == TaskKind::Goal && job.project.is_some());
        if is_of_the_branch || !job.work.tips.is_empty() || job.work.own.is_some() {
            return Ok(false);
        }
        Ok(match &job.project {
            Some(project) if job.kind != TaskKind::Consultation => {
                repository.current_branch().await?.as_ref() == Some(&project.branch)
            }
            _ => true,
        })
    }

    pub async fn of_work(
        tip: ObjectId,
        job: &JobSpec,
        repository: &Repository,
        integrator: &mut Integrator<'_>,
    ) -> Result<(Self, Conflicts)> {
        let own = job.work.own()?;
        let mut start = Self { parents: job.work.tips.clone(), ..Self::at(tip) };
        if let Some(own) = own.filter(|own| own.was_done_in_place()) {
            start.origin = origin_for_work_in_place(own, &start.origin, repository, integrator).await?;
        }
        let inputs = integrator.integrate(&start.origin, &start.parents).await?;
        start.base = inputs.commit.clone();
        start.resolves_conflicts = !inputs.conflicts.is_empty();
        let merge = match own {
            Some(own) => {
                start.previous = Some(integrator.commits(own, &start.base).await?.commit);
                start.replaces = if own.was_done_in_place() { own.patch.clone() } else { own.replaces.clone() };
                integrator.with_own(&start.origin, inputs).await?
            }
            None => start.with_unreported_work(job, inputs, repository, integrator).await?,
        };
        start.commit = merge.commit.clone();

        let mut conflicts = merge.list_conflicts();
        start.conflicts = merge.conflicts.iter().map(|conflict| git::show(&conflict.path)).collect();
        if merge.conflicts.is_empty() && start.previous.is_some() {
            start.conflicts = repository.marked_conflicts(&start.origin, &start.commit).await?;
            conflicts = text::bullets(&start.conflicts);
        }
        Ok((start, conflicts))
    }

    /// Takes up the branch of a job whose report came too late for the room.
    async fn with_unreported_work(
        &mut self,
        job: &JobSpec,
        inputs: Merge,
        repository: &Repository,
        integrator: &Integrator<'_>,
    ) -> Result<Merge> {
        if job.mode == Mode::ReadOnly || job.last_run.is_none() {
            return Ok(inputs);
        }
        let Some(Commits { base, commit }) = branch::find(repository, &job.task_id).await? else { return Ok(inputs) };
        self.previous = Some(commit.clone());
        let id = RevisionId { task: job.task_id.clone(), commit: Some(commit.clone()) };
        integrator.merge(inputs, &id, &base, &commit).await
    }
}

/// Chooses the origin for work that an earlier release did in the owner's files. If its patch needs their uncommitted
/// files, the job starts from those.
async fn origin_for_work_in_place(
    own: &Revision,
    tip: &ObjectId,
    repository: &Repository,
    integrator: &mut Integrator<'_>,
) -> Result<ObjectId> {
    let Err(cause) = integrator.commits(own, tip).await else { return Ok(tip.clone()) };
    if !cause.is::<PatchConflict>() {
        return Err(cause);
    }
    let present = Worktree::of_owner(repository).await?.snapshot(|_| true).await?.commit;
    repository.without_patch(&present, &integrator.patch_of(own).await?).await?.ok_or(cause)
}
