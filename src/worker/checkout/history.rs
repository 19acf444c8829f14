//! The commits and branches that isolated jobs leave in the owner's repository.
//!
//! A task has one commit, which each run replaces. A commit depends only on its parents, its tree and its task, so
//! another clone that applies the task's patch arrives at the same one.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::{
    domain::{id::TaskId, jobs::changes::ObjectId, spelling},
    worker::git::{Diff, Index, Repository, complaint},
};

const AUTHOR: &str = "Agent Bridge";
const ADDRESS: &str = "agent-bridge@localhost";

/// Where a task's work stands in a repository.
#[derive(Clone, Serialize, Deserialize)]
pub struct Line {
    /// The owner's commit from which it grew.
    pub origin: ObjectId,
    /// `origin` with the work of the task's inputs.
    pub base: ObjectId,
    pub commit: ObjectId,
}

impl Line {
    pub fn at(commit: ObjectId) -> Self {
        Self { origin: commit.clone(), base: commit.clone(), commit }
    }

    /// The start of a task that builds on this one.
    pub fn continued(self) -> Self {
        Self { base: self.commit.clone(), ..self }
    }
}

/// A task's branch, with the commit at which we last saw it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Branch {
    pub name: String,
    tip: Option<ObjectId>,
}

pub struct History<'a> {
    pub repository: &'a Repository,
    pub scratch: &'a Path,
}

impl History<'_> {
    /// The owner's commit. Before the first, an empty one stands in.
    pub fn head(&self) -> Result<ObjectId> {
        match self.repository.commit("HEAD")? {
            Some(head) => Ok(head),
            None => self.commit(&self.repository.empty_tree()?, &[], "Start from nothing"),
        }
    }

    /// `base` itself if the tree is no different.
    pub fn commit_for(&self, task: &TaskId, base: &ObjectId, tree: &ObjectId) -> Result<ObjectId> {
        if self.repository.git().args(["rev-parse", &format!("{}^{{tree}}", &**base)]).object()? == *tree {
            return Ok(base.clone());
        }
        self.commit(tree, &[base], &subject(task))
    }

    pub fn commit_patch(&self, task: &TaskId, base: &ObjectId, patch: &[u8]) -> Result<ObjectId> {
        let index = Index::of(self.repository, base, self.scratch)?;
        index.apply(patch)?;
        self.commit_for(task, base, &index.tree()?)
    }

    /// The start of a task that builds on both. It merges as `apply` will, and fails with a misfit.
    pub fn merge(&self, ours: Line, theirs: Line) -> Result<Line> {
        let fork = self.fork(&ours.commit, &theirs.commit)?.unwrap_or_else(|| theirs.origin.clone());
        if fork == theirs.commit {
            return Ok(ours);
        }
        if fork == ours.commit {
            return Ok(theirs.continued());
        }
        let index = Index::of(self.repository, &ours.commit, self.scratch)?;
        index.apply(&Diff::between(self.repository, &fork, &theirs.commit, self.scratch)?.patch()?)?;
        let merged = self.commit(&index.tree()?, &[&ours.commit, &theirs.commit], "Merge the inputs of a task")?;
        let theirs_is_newer = self.fork(&ours.origin, &theirs.origin)?.as_ref() == Some(&ours.origin);
        Ok(Line { origin: if theirs_is_newer { theirs.origin } else { ours.origin }, ..Line::at(merged) })
    }

    fn fork(&self, one: &ObjectId, other: &ObjectId) -> Result<Option<ObjectId>> {
        self.repository.git().args(["merge-base", one, other]).object_if_any()
    }

    fn commit(&self, tree: &ObjectId, parents: &[&ObjectId], message: &str) -> Result<ObjectId> {
        let mut seconds = 0;
        for parent in parents {
            let time = self.repository.git().args(["rev-list", "-1", "--timestamp", parent]).run()?;
            let time = String::from_utf8_lossy(&time).split(' ').next().and_then(|time| time.parse::<u64>().ok());
            seconds = seconds.max(time.context("a commit has no date")?);
        }
        let mut git = self.repository.git().args(["-c", "i18n.commitEncoding=UTF-8", "commit-tree", "--no-gpg-sign"]);
        for role in ["AUTHOR", "COMMITTER"] {
            git = git.env(&format!("GIT_{role}_NAME"), AUTHOR).env(&format!("GIT_{role}_EMAIL"), ADDRESS);
            git = git.env(&format!("GIT_{role}_DATE"), format!("@{} +0000", seconds.saturating_add(1)));
        }
        for parent in parents {
            git = git.args(["-p", parent]);
        }
        git.arg(&**tree).input(format!("{message}\n")).object()
    }

    /// Takes up the work of a job that lost its claim, of which the room has no patch.
    pub fn with_unreported_work(&self, task: &TaskId, line: Line) -> Result<Line> {
        let Some(tip) = self.tip(&usual_branch(task))? else { return Ok(line) };
        let has_same_base = self.repository.commit(&format!("{}^", &*tip))?.as_ref() == Some(&line.base);
        Ok(if has_same_base && self.is_work_on(task, &tip)? { Line { commit: tip, ..line } } else { line })
    }

    /// The branch of a task whose work is at `line`. One that someone else has made or added to is not ours to move.
    pub fn branch(&self, task: &TaskId, name: Option<String>, line: &Line) -> Result<Branch> {
        let usual = usual_branch(task);
        let name = name.filter(|name| name.replace("bridge-", "bridge/").starts_with(&usual)).unwrap_or(usual);
        let Some(tip) = self.tip(&name)? else { return Ok(Branch { name, tip: None }) };
        if tip == line.base || tip == line.commit {
            return Ok(Branch { name, tip: Some(tip) });
        }
        if !self.is_work_on(task, &tip)? {
            return Ok(Branch { name, tip: None });
        }
        // Another run's work, which this one does not build on, gets a branch of its own.
        self.publish(task, &Branch { name: format!("{}-{:.7}", usual_branch(task), &*tip), tip: None }, &tip)?;
        Ok(Branch { name, tip: Some(tip) })
    }

    fn is_work_on(&self, task: &TaskId, commit: &ObjectId) -> Result<bool> {
        let content = self.repository.git().args(["cat-file", "commit", commit]).run()?;
        Ok(content.ends_with(format!("\n\n{}\n", subject(task)).as_bytes()))
    }

    fn tip(&self, branch: &str) -> Result<Option<ObjectId>> {
        self.repository.commit(&format!("refs/heads/{branch}"))
    }

    /// Moves the branch to `commit`. If it has moved meanwhile, or the owner has it checked out, another is made.
    pub fn publish(&self, task: &TaskId, branch: &Branch, commit: &ObjectId) -> Result<Branch> {
        let suffix = format!("{}-{:.7}", short(task), &**commit);
        let mut refusal = String::new();
        // The last is for a repository with a branch named `bridge`.
        for name in [branch.name.clone(), format!("bridge/{suffix}"), format!("bridge-{suffix}")] {
            let tip = self.tip(&name)?;
            if tip.as_ref() != Some(commit) {
                if tip.is_some() && tip != branch.tip {
                    continue;
                }
                let moved = self.repository.git().args(["branch", "--force", "--no-track", &name, commit]).attempt()?;
                if !moved.status.success() {
                    refusal = complaint(&moved);
                    continue;
                }
            }
            return Ok(Branch { name, tip: Some(commit.clone()) });
        }
        bail!("cannot make the branch {}: {refusal}", branch.name)
    }
}

fn usual_branch(task: &TaskId) -> String {
    format!("bridge/{}", short(task))
}

/// It has no title, because `redact` could not reach one here.
fn subject(task: &TaskId) -> String {
    format!("Do task {task}")
}

/// The id comes from the room, so it is not trusted as part of a name.
fn short(task: &TaskId) -> String {
    spelling::short(task).replace(|c: char| !c.is_ascii_hexdigit(), "")
}
