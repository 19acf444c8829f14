//! What differs between two trees.

use std::path::Path;

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use super::{Git, Repository, index::SUBMODULE_MODE};
use crate::domain::jobs::changes::{Change, Kind, ObjectId};

pub struct Diff {
    repository: Repository,
    trees: [ObjectId; 2],
    /// Git compares in here, where no `.gitattributes` can pass a text off as binary.
    empty: TempDir,
    pub changes: Vec<Change>,
    /// The changed paths for which git has no content.
    pub without_content: Vec<String>,
    /// Each with the position of its change.
    blobs: Vec<(usize, String)>,
}

impl Diff {
    /// Either tree may be a commit.
    pub fn between(repository: &Repository, old: &ObjectId, new: &ObjectId, scratch: &Path) -> Result<Self> {
        let empty = tempfile::tempdir_in(scratch)?;
        let mut diff = Self {
            repository: repository.with_files_of(empty.path()),
            trees: [old.clone(), new.clone()],
            empty,
            changes: Vec::new(),
            without_content: Vec::new(),
            blobs: Vec::new(),
        };
        if old != new {
            let listing = diff.git(&["-z", "--raw", "--numstat"]).run()?;
            diff.read(&listing).context("git lists changes in an unknown form")?;
        }
        Ok(diff)
    }

    fn git(&self, flags: &[&str]) -> Git {
        let git = self.repository.git().index_file(&self.empty.path().join("index"));
        let git = git.args(["diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"]);
        git.args(flags).args(self.trees.iter().map(|tree| &**tree))
    }

    /// The listing has a record of each change, and then the line counts of each.
    fn read(&mut self, listing: &[u8]) -> Result<()> {
        let mut fields = listing.split(|byte| *byte == 0).map(String::from_utf8_lossy).peekable();
        while let Some(record) = fields.next_if(|field| field.starts_with(':')) {
            let parts: Vec<_> = record[1..].split(' ').collect();
            let [old_mode, new_mode, old_blob, new_blob, status] = parts[..] else { bail!("{record}") };
            let kind = match status.chars().next() {
                Some('A') => Kind::Added,
                Some('D') => Kind::Deleted,
                Some('R') => Kind::Renamed,
                _ => Kind::Modified,
            };
            let from = if kind == Kind::Renamed { fields.next().map(String::from) } else { None };
            let path = fields.next().context("no path")?.into_owned();
            if [old_mode, new_mode].map(str::as_bytes).contains(&SUBMODULE_MODE) {
                self.without_content.push(path.clone());
            } else if old_blob != new_blob {
                let present = [old_blob, new_blob].into_iter().filter(|blob| blob.bytes().any(|digit| digit != b'0'));
                self.blobs.extend(present.map(|blob| (self.changes.len(), blob.into())));
            }
            self.changes.push(Change { from, ..Change::new(path, kind) });
        }
        for change in &mut self.changes {
            let record = fields.next().context("no line counts")?;
            let mut counts = record.split('\t').map(str::parse::<u64>);
            match (counts.next(), counts.next()) {
                (Some(Ok(added)), Some(Ok(removed))) if !self.without_content.contains(&change.path) => {
                    change.added = added;
                    change.removed = removed;
                }
                _ => change.binary = true,
            }
            if change.change == Kind::Renamed {
                fields.nth(1);
            }
        }
        Ok(())
    }

    /// The size in bytes of the largest content that the patch would be made from.
    pub fn largest_file(&self) -> Result<u64> {
        let sizes = self.repository.git().args(["cat-file", "--batch-check=%(objectsize)"]);
        let sizes = sizes.input(self.blobs.iter().map(|(_, blob)| format!("{blob}\n")).collect::<String>()).run()?;
        Ok(String::from_utf8_lossy(&sizes).lines().filter_map(|size| size.parse().ok()).max().unwrap_or(0))
    }

    /// The old and new contents that the patch holds compressed, one at a time.
    pub fn binary_contents(&self) -> impl Iterator<Item = Result<Vec<u8>>> {
        let binary = self.blobs.iter().filter(|(position, _)| self.changes[*position].binary);
        binary.map(|(_, blob)| self.repository.git().args(["cat-file", "blob", blob]).run())
    }

    /// In the form that `git apply` takes.
    pub fn patch(&self) -> Result<Vec<u8>> {
        self.git(&["--patch", "--binary", "--full-index"]).run()
    }

    /// The same, straight into a file.
    pub fn write_patch(&self, file: &Path) -> Result<()> {
        self.git(&["--patch", "--binary", "--full-index"]).arg("--output").path(file).run().map(drop)
    }
}
