//! An index of our own, in which trees are put together. The repository's own is only read.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use super::{Git, GitPath, Repository, TreeChange, command::complaint, filters::Filters, records};
use crate::domain::{jobs::changes::ObjectId, text};

pub(super) const SUBMODULE_MODE: &str = "160000";

pub struct Index {
    repository: Repository,
    file: PathBuf,
    _folder: Option<TempDir>,
}

pub struct Entry {
    pub path: GitPath,
    pub mode: String,
    /// Git compares it with its file: it is merged, and neither assumed unchanged nor outside a sparse checkout.
    pub is_ordinary: bool,
    /// The entry is outside a sparse checkout.
    pub is_skipped: bool,
}

impl Entry {
    pub fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE_MODE
    }
}

/// Why a patch cannot be applied: a line for each path.
#[derive(Debug, thiserror::Error)]
#[error("its patch does not fit these files:\n{}", text::bullets(.0))]
pub struct PatchConflict(BTreeSet<String>);

impl PatchConflict {
    /// Reads the conflicts from the messages of `git apply`.
    fn in_messages(stderr: &[u8]) -> Option<Self> {
        let mut reasons = BTreeSet::new();
        for line in String::from_utf8_lossy(stderr).lines() {
            if let Some(path) = line.strip_prefix("U ") {
                reasons.insert(format!("{path}: changed on both sides"));
            } else if let Some(reason) = line.strip_prefix("error: ")
                && !reason.starts_with("patch failed")
                && !reason.starts_with("repository lacks")
            {
                reasons.insert(reason.replace(" in index", ""));
            }
        }
        (!reasons.is_empty()).then_some(Self(reasons))
    }
}

impl Index {
    pub fn at(repository: &Repository, file: &Path) -> Self {
        Self { repository: repository.clone(), file: file.into(), _folder: None }
    }

    /// Makes an empty index, which is removed when it is dropped.
    pub fn temporary(repository: &Repository) -> Result<Self> {
        let folder = repository.temporary_folder()?;
        Ok(Self { repository: repository.clone(), file: folder.path().join("index"), _folder: Some(folder) })
    }

    /// Makes an index of `tree`, which may be a commit. Git refuses one with a path that leads out of the working tree
    /// or into `.git`.
    pub async fn of(repository: &Repository, tree: &ObjectId) -> Result<Self> {
        let index = Self::temporary(repository)?;
        index.git().args(["read-tree", tree]).run().await?;
        Ok(index)
    }

    pub fn file(&self) -> &Path {
        &self.file
    }

    pub fn git(&self) -> Git {
        self.repository.git().index_file(&self.file)
    }

    pub async fn entries(&self) -> Result<Vec<Entry>> {
        let listing = self.git().args(["ls-files", "-z", "-v", "--stage"]).run().await?;
        let entry = |record: &[u8]| {
            let tab = record.iter().position(|byte| *byte == b'\t')?;
            let mut fields = str::from_utf8(&record[..tab]).ok()?.split(' ');
            let tag = fields.next()?;
            Some(Entry {
                path: record[tab + 1..].into(),
                mode: fields.next()?.into(),
                is_ordinary: tag == "H",
                is_skipped: tag.eq_ignore_ascii_case("S"),
            })
        };
        records(&listing).map(|record| entry(record).context("git lists its index in an unknown form")).collect()
    }

    /// Gives each path its new mode and object. A mode of zeros removes it.
    pub async fn update(&self, changes: impl IntoIterator<Item = TreeChange>) -> Result<()> {
        let mut changes: Vec<_> = changes.into_iter().collect();
        if changes.is_empty() {
            return Ok(());
        }
        // A file may take the place of a folder that goes.
        changes.sort_by_key(|change| !change.is_deletion());
        let line = |change: TreeChange| [format!("{} {}\t", change.mode, change.object).into(), change.path].concat();
        let updating = self.git().args(["update-index", "-z", "--replace", "--index-info"]);
        updating.records(changes.into_iter().map(line)).run().await.map(drop)
    }

    pub async fn tree(&self) -> Result<ObjectId> {
        self.git().args(["write-tree", "--missing-ok"]).object().await
    }
}

impl Repository {
    /// Returns the tree that a patch makes of `base`. `flags` are for `git apply`.
    pub(super) async fn patched(&self, base: &ObjectId, patch: &[u8], flags: &[&str]) -> Result<ObjectId> {
        let index = Index::of(self, base).await?;
        let applying = index.git().args(["apply", "--cached", "--allow-empty", "--whitespace=nowarn"]).args(flags);
        let output = applying.input(patch).attempt().await?;
        match PatchConflict::in_messages(&output.stderr) {
            _ if output.status.success() => index.tree().await,
            Some(conflict) => Err(conflict.into()),
            None => bail!("{}", complaint(&output)),
        }
    }

    /// Makes a commit on top of `commit` that takes the patch out again. `None` if the patch is not in it.
    pub async fn without_patch(&self, commit: &ObjectId, patch: &[u8]) -> Result<Option<ObjectId>> {
        match self.patched(commit, patch, &["--reverse"]).await {
            Ok(tree) => Ok(Some(self.commit_change(commit, &tree, "Take out work that was done in place").await?)),
            Err(cause) if cause.is::<PatchConflict>() => Ok(None),
            Err(cause) => Err(cause),
        }
    }

    /// Returns those of the paths that git would ignore in a checkout of `tree`, whether or not they are tracked.
    pub async fn ignored_in(&self, tree: &ObjectId, paths: Vec<GitPath>) -> Result<BTreeSet<GitPath>> {
        if paths.is_empty() {
            return Ok(BTreeSet::new());
        }
        let folder = self.temporary_folder()?;
        let index = Index::of(&self.with_files_of(folder.path()), tree).await?;
        let rules = index.git().args(["ls-files", "-z", ":(glob)**/.gitignore"]).paths().await?;
        let without_filters = Filters::of(self).await?.switched_off();
        index.git().args(without_filters).args(["checkout-index", "-z", "--stdin"]).records(rules).run().await?;
        // The dot keeps a path that starts with a colon from being read as a pattern.
        let asked = paths.iter().map(|path| [b"./", &path[..]].concat());
        let answer = index.git().args(["check-ignore", "--no-index", "-z", "--stdin"]).records(asked).attempt().await?;
        Ok(records(&answer.stdout).filter_map(|path| path.strip_prefix(b"./")).map(Vec::from).collect())
    }
}
