//! Making commits, and merging two.
//!
//! A job's commit depends only on its tree, its parents and its message, so every clone arrives at the same one.

use anyhow::{Context, Result, ensure};

use super::{
    GitPath, Repository,
    command::{complaint, object_in},
    records,
};
use crate::domain::{
    id::TaskId,
    jobs::{changes::ObjectId, landing::TASK_TRAILER},
    text,
};

const AUTHOR: &str = "Agent Bridge";
const ADDRESS: &str = "agent-bridge@localhost";

/// A merged tree. Where there are conflicts, its files hold markers.
pub struct MergedTree {
    pub tree: ObjectId,
    /// Each path in conflict, and whether the incoming side has deleted it.
    pub conflicts: Vec<(GitPath, bool)>,
}

impl Repository {
    pub async fn tree_of(&self, commit: &ObjectId) -> Result<ObjectId> {
        self.git().args(["rev-parse", &format!("{commit}^{{tree}}")]).object().await
    }

    pub async fn empty_commit(&self) -> Result<ObjectId> {
        let tree = self.git().args(["hash-object", "-t", "tree", "-w", "--stdin"]).object().await?;
        self.commit_tree(&tree, &[], "Start from nothing").await
    }

    /// Commits a task's work. It returns `base` itself if the tree is no different.
    pub async fn commit_work(&self, task: &TaskId, title: &str, base: &ObjectId, tree: &ObjectId) -> Result<ObjectId> {
        let message = format!("{}\n\n{TASK_TRAILER}: {task}", text::one_line(title));
        self.commit_change(base, tree, &message).await
    }

    pub async fn commit_change(&self, base: &ObjectId, tree: &ObjectId, message: &str) -> Result<ObjectId> {
        if self.tree_of(base).await? == *tree {
            return Ok(base.clone());
        }
        self.commit_tree(tree, &[base], message).await
    }

    /// Whether git knows whose name to put on the owner's commits.
    pub async fn has_an_author(&self) -> bool {
        self.git().args(["var", "GIT_AUTHOR_IDENT"]).run().await.is_ok()
    }

    /// Commits the files of `like` on top of `parent`, as `git commit` would for the owner, but with no hook.
    pub async fn commit_as_owner(&self, like: &ObjectId, parent: &ObjectId, message: &str) -> Result<ObjectId> {
        let is_signed = self.setting(&["--type=bool"], "commit.gpgSign").await?.is_some_and(|value| value == "true");
        let git = self.git().args(["-c", "i18n.commitEncoding=UTF-8", "commit-tree"]).args(is_signed.then_some("-S"));
        let git = git.args(["-p", parent, &format!("{like}^{{tree}}")]).input(format!("{message}\n"));
        git.starting_programs(is_signed).object().await.context("git cannot commit under your identity")
    }

    /// Commits a tree, dated one second after its newest parent, so that every clone makes the same commit.
    pub(super) async fn commit_tree(&self, tree: &ObjectId, parents: &[&ObjectId], message: &str) -> Result<ObjectId> {
        let mut seconds: u64 = 0;
        if !parents.is_empty() {
            let listing = self.git().args(["rev-list", "--no-walk", "--timestamp"]).args(parents).lines().await?;
            let dates = listing.iter().filter_map(|line| line.split(' ').next()?.parse().ok());
            seconds = dates.max().context("a commit has no date")?;
        }
        let parents: Vec<&str> = parents.iter().map(|parent| &***parent).collect();
        self.commit_dated(tree, &parents, message, seconds.saturating_add(1)).await
    }

    async fn commit_dated(&self, tree: &str, parents: &[&str], message: &str, seconds: u64) -> Result<ObjectId> {
        let mut git = self.git().args(["-c", "i18n.commitEncoding=UTF-8", "commit-tree", "--no-gpg-sign"]);
        for role in ["AUTHOR", "COMMITTER"] {
            git = git.env(&format!("GIT_{role}_NAME"), AUTHOR).env(&format!("GIT_{role}_EMAIL"), ADDRESS);
            git = git.env(&format!("GIT_{role}_DATE"), format!("@{seconds} +0000"));
        }
        for parent in parents {
            git = git.args(["-p", parent]);
        }
        git.arg(tree).input(format!("{message}\n")).object().await
    }

    /// Brings the change from `base` to `theirs` into `ours`. Merge drivers are those of the owner's working tree.
    pub async fn merge_trees(&self, base: &ObjectId, ours: &ObjectId, theirs: &ObjectId) -> Result<MergedTree> {
        // Git before 2.40 cannot be told the base, so it gets a history of three commits that allows no other. Their
        // names label the markers, which thus depend on the trees alone.
        let tree = |commit: &ObjectId| format!("{commit}^{{tree}}");
        let base = self.commit_dated(&tree(base), &[], "Base", 0).await?;
        let ours = self.commit_dated(&tree(ours), &[&base], "Ours", 1).await?;
        let theirs = self.commit_dated(&tree(theirs), &[&base], "Theirs", 1).await?;
        let merging = self.git().args(["merge-tree", "--write-tree", "-z", "--no-messages", &ours, &theirs]);
        let output = merging.attempt().await?;
        ensure!(matches!(output.status.code(), Some(0 | 1)) && !output.stdout.is_empty(), "{}", complaint(&output));

        let mut records = records(&output.stdout);
        let mut merged = MergedTree { tree: object_in(records.next().unwrap_or_default())?, conflicts: Vec::new() };
        // Each side of a conflict is listed as `MODE OBJECT STAGE\tPATH`, and stage 3 is theirs.
        for record in records {
            let tab =
                record.iter().position(|byte| *byte == b'\t').context("git lists conflicts in an unknown form")?;
            let (sides, path) = (&record[..tab], &record[tab + 1..]);
            merged.conflicts.pop_if(|(last, _)| last == path);
            merged.conflicts.push((path.into(), !sides.ends_with(b"3")));
        }
        Ok(merged)
    }
}
