//! A temporary index, in which trees are put together. The repository's own is never written.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::{Git, Repository, complaint, records};
use crate::domain::jobs::changes::ObjectId;

pub(super) const SUBMODULE_MODE: &[u8] = b"160000";
const MOST_PATHS_NAMED: usize = 50;

pub struct Index {
    repository: Repository,
    without_drivers: Vec<String>,
    folder: TempDir,
}

pub struct Entry {
    pub path: Vec<u8>,
    pub is_submodule: bool,
    /// Git compares it with its file: it is merged, and neither assumed unchanged nor outside a sparse checkout.
    pub is_ordinary: bool,
    /// Outside a sparse checkout.
    pub is_skipped: bool,
}

/// Why a patch cannot be applied: a line for each path.
#[derive(Debug, thiserror::Error)]
pub struct Misfit(pub(super) BTreeSet<String>);

impl std::fmt::Display for Misfit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for reason in self.0.iter().take(MOST_PATHS_NAMED) {
            write!(f, "\n- {reason}")?;
        }
        match self.0.len().saturating_sub(MOST_PATHS_NAMED) {
            0 => Ok(()),
            more => write!(f, "\n- and {more} more"),
        }
    }
}

impl Misfit {
    /// From the messages of `git apply`.
    pub(super) fn in_messages(stderr: &[u8]) -> Option<Self> {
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
    /// `scratch` is the folder in which it is kept.
    pub fn empty(repository: &Repository, scratch: &Path) -> Result<Self> {
        Ok(Self {
            repository: repository.clone(),
            without_drivers: repository.without_drivers()?,
            folder: tempfile::tempdir_in(scratch)?,
        })
    }

    /// `tree` may be a commit.
    pub fn of(repository: &Repository, tree: &ObjectId, scratch: &Path) -> Result<Self> {
        let index = Self::empty(repository, scratch)?;
        index.load(tree)?;
        Ok(index)
    }

    /// A copy of the repository's own, which knows what files need not be read.
    pub fn copy(repository: &Repository, scratch: &Path) -> Result<Self> {
        let index = Self::empty(repository, scratch)?;
        let mut original = match fs::File::open(repository.git_dir.join("index")) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(index),
            opened => opened?,
        };
        let mut copy = fs::File::create(index.file())?;
        io::copy(&mut original, &mut copy)?;
        // Git doubts the entries that are as young as the index.
        copy.set_modified(original.metadata()?.modified()?)?;
        Ok(index)
    }

    /// Heeds the drivers that were set up since it was made.
    pub fn reread_settings(&mut self) -> Result<()> {
        self.without_drivers = self.repository.without_drivers()?;
        Ok(())
    }

    pub(super) fn file(&self) -> PathBuf {
        self.folder.path().join("index")
    }

    fn git(&self) -> Git {
        self.repository.git().index_file(&self.file()).args(&self.without_drivers)
    }

    pub fn load(&self, tree: &ObjectId) -> Result<()> {
        self.git().args(["read-tree", tree]).run().map(drop)
    }

    pub fn entries(&self) -> Result<Vec<Entry>> {
        let listing = self.git().args(["ls-files", "-z", "-v", "--stage"]).run()?;
        let entry = |record: &[u8]| {
            let tab = record.iter().position(|byte| *byte == b'\t')?;
            Some(Entry {
                path: record[tab + 1..].into(),
                is_submodule: record.get(2..)?.starts_with(SUBMODULE_MODE),
                is_ordinary: record.starts_with(b"H"),
                is_skipped: record.first()?.eq_ignore_ascii_case(&b'S'),
            })
        };
        records(&listing).map(|record| entry(record).context("git lists its index in an unknown form")).collect()
    }

    /// The entries whose files are gone, or may differ from them.
    pub fn dirty_paths(&self) -> Result<BTreeSet<Vec<u8>>> {
        let listing = self.git().args(["diff-files", "-z", "--name-only", "--ignore-submodules=all"]).run()?;
        Ok(records(&listing).map(Vec::from).collect())
    }

    /// Takes these files as they are on disk.
    pub fn add(&self, paths: &[&[u8]]) -> Result<()> {
        self.update(&["--add", "--remove", "--replace", "--stdin"], paths.join(&0))
    }

    pub fn remove(&self, paths: &[&[u8]]) -> Result<()> {
        self.update(&["--force-remove", "--stdin"], paths.join(&0))
    }

    /// Enters files without their content, in the one form that needs no object: as submodules.
    pub fn add_without_content(&self, files: &[(&[u8], ObjectId)]) -> Result<()> {
        let line = |(path, id): &(&[u8], ObjectId)| [SUBMODULE_MODE, b" ", id.as_bytes(), b"\t", path, b"\0"].concat();
        self.update(&["--index-info"], files.iter().flat_map(line).collect())
    }

    fn update(&self, flags: &[&str], input: Vec<u8>) -> Result<()> {
        if input.is_empty() {
            return Ok(());
        }
        self.git().args(["update-index", "-z"]).args(flags).input(input).run().map(drop)
    }

    pub fn tree(&self) -> Result<ObjectId> {
        self.git().args(["write-tree", "--missing-ok"]).object()
    }

    /// Merges a patch in. After a [`Misfit`] the index is of no more use.
    pub fn apply(&self, patch: &[u8]) -> Result<()> {
        self.merge(patch, &[])
    }

    /// Takes a patch out again.
    pub fn revert(&self, patch: &[u8]) -> Result<()> {
        self.merge(patch, &["--reverse"])
    }

    fn merge(&self, patch: &[u8], flags: &[&str]) -> Result<()> {
        if patch.is_empty() {
            return Ok(());
        }
        let apply = self.git().args(["apply", "--cached", "--3way", "--whitespace=nowarn"]).args(flags);
        let output = apply.input(patch).attempt()?;
        if !output.status.success()
            && let Some(misfit) = Misfit::in_messages(&output.stderr)
        {
            return Err(misfit.into());
        }
        ensure!(output.status.success(), "{}", complaint(&output));
        Ok(())
    }

    /// Gives each file in a patch the content that it had before, whatever it has now.
    pub fn restore_originals(&self, patch: &[u8]) -> Result<()> {
        let originals = self.folder.path().join("originals");
        self.git().args(["apply", "--build-fake-ancestor"]).path(&originals).input(patch).run()?;
        let entries = self.git().index_file(&originals).args(["ls-files", "-z", "--stage"]).run()?;
        self.remove(&self.paths_in(patch)?.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        self.update(&["--index-info"], entries)
    }

    /// Every path that a patch touches, as git reads it.
    pub(super) fn paths_in(&self, patch: &[u8]) -> Result<BTreeSet<Vec<u8>>> {
        let mut paths = BTreeSet::new();
        // Each direction gives one name of a renamed file.
        for direction in [&[][..], &["--reverse"]] {
            let listing = self.git().args(["apply", "--numstat", "-z"]).args(direction).input(patch).run()?;
            let path = |record: &[u8]| record.splitn(3, |byte| *byte == b'\t').nth(2).map(Vec::from);
            paths.extend(records(&listing).filter_map(path));
        }
        Ok(paths)
    }
}

impl Repository {
    /// Turns the files from one tree into another, and leaves alone those in which the trees agree.
    pub fn switch_files(&self, index_file: &Path, from: &ObjectId, to: &ObjectId) -> Result<()> {
        if from == to {
            return Ok(());
        }
        let git = self.git().index_file(index_file).args(self.without_drivers()?);
        git.args(["read-tree", "--reset", "-u", from, to]).run().map(drop)
    }
}
