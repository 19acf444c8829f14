//! What differs between two trees.

use std::{fs::File, path::Path};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use super::{Git, GitPath, Repository, index::SUBMODULE_MODE, records, show};
use crate::{
    domain::jobs::changes::{Change, Kind, ObjectId},
    system::platform,
};

const NO_MODE: &str = "000000";
/// The opening and closing markers of our own merges, which name a commit in full. A job may have mangled the name.
const MARKER: &str = "^(<{7,}|>{7,}) [0-9A-Za-z]{30}";

/// What a path has become. A rename counts as a deletion and an addition.
#[derive(Clone)]
pub struct TreeChange {
    pub path: GitPath,
    pub mode: String,
    pub object: String,
    pub old_mode: String,
}

impl TreeChange {
    /// `like` is any object of the repository, whose names have its length.
    pub fn deletion(path: GitPath, like: &ObjectId) -> Self {
        Self { path, mode: NO_MODE.into(), object: "0".repeat(like.len()), old_mode: String::new() }
    }

    /// Reads git's raw listing.
    pub(super) fn all_in(listing: &[u8]) -> Result<Vec<Self>> {
        let mut fields = records(listing);
        let mut changes = Vec::new();
        while let (Some(record), Some(path)) = (fields.next(), fields.next()) {
            let record = String::from_utf8_lossy(&record[1..]);
            let [old_mode, mode, _, object, _] = record.split(' ').collect::<Vec<_>>()[..] else { bail!("{record}") };
            changes.push(Self {
                path: path.into(),
                mode: mode.into(),
                object: object.into(),
                old_mode: old_mode.into(),
            });
        }
        Ok(changes)
    }

    pub fn is_addition(&self) -> bool {
        self.old_mode == NO_MODE
    }

    pub fn is_deletion(&self) -> bool {
        self.mode == NO_MODE
    }

    pub fn is_file(&self) -> bool {
        self.mode.starts_with("100")
    }

    pub fn is_new_link(&self) -> bool {
        self.mode == "120000" && self.is_addition()
    }

    pub fn concerns_a_submodule(&self) -> bool {
        self.mode == SUBMODULE_MODE || self.old_mode == SUBMODULE_MODE
    }
}

impl Repository {
    /// Compares two trees, either of which may be given as a commit.
    pub async fn changes_between(&self, old: &ObjectId, new: &ObjectId) -> Result<Vec<TreeChange>> {
        if old == new {
            return Ok(Vec::new());
        }
        let listing = self.git().args(["diff-tree", "-r", "-z", "--ignore-submodules=none", old, new]).run().await?;
        TreeChange::all_in(&listing)
    }

    /// What the index of a job's own repository has staged, against `base`. Reading it runs nothing.
    pub async fn changes_staged_in(&self, index: &Path, base: &ObjectId) -> Result<Vec<TreeChange>> {
        let comparing = self.git().index_file(index).args(["diff-index", "--cached", "-z", "--ignore-submodules=none"]);
        TreeChange::all_in(&comparing.args([base]).arg("--").run().await?)
    }

    /// The paths in `tree` that show a conflict of one of our merges, and that did not in `origin`.
    pub async fn marked_conflicts(&self, origin: &ObjectId, tree: &ObjectId) -> Result<Vec<String>> {
        let search = ["diff-tree", "-r", "-z", "--name-only", "--no-textconv", "--diff-filter=d", "-G", MARKER];
        let mut marked = Vec::new();
        for path in self.git().args(search).args([origin, tree]).paths().await? {
            let grep = self.git().args(["--literal-pathspecs", "grep", "--quiet", "-E", MARKER, tree, "--"]);
            if grep.path(&platform::path_from(&path)).succeeds().await? {
                marked.push(show(&path));
            }
        }
        // Where a file meets a folder, git moves the file aside, and adds the commit's name to its own.
        let is_moved_aside = |path: &String| {
            path.rsplit_once('~').is_some_and(|(_, ending)| ObjectId::try_from(ending.to_owned()).is_ok())
        };
        let changes = self.changes_between(origin, tree).await?.into_iter().filter(|change| !change.is_deletion());
        marked.extend(changes.map(|change| show(&change.path)).filter(is_moved_aside));
        Ok(marked)
    }
}

/// A change as people read it, with renames and counts of lines.
pub struct Diff {
    repository: Repository,
    trees: [ObjectId; 2],
    /// Git compares in here, where no `.gitattributes` can pass a text off as binary.
    empty: TempDir,
    pub changes: Vec<Change>,
    /// The old and the new object of each change.
    objects: Vec<[Option<String>; 2]>,
}

impl Diff {
    /// Compares two trees, either of which may be given as a commit.
    pub async fn between(repository: &Repository, old: &ObjectId, new: &ObjectId) -> Result<Self> {
        let empty = repository.temporary_folder()?;
        let mut diff = Self {
            repository: repository.with_files_of(empty.path()),
            trees: [old.clone(), new.clone()],
            empty,
            changes: Vec::new(),
            objects: Vec::new(),
        };
        if old != new {
            let listing = diff.git(&["-z", "--raw", "--numstat"]).run().await?;
            diff.read(&listing).context("git lists changes in an unknown form")?;
        }
        Ok(diff)
    }

    fn git(&self, flags: &[&str]) -> Git {
        let git = self.repository.git().index_file(&self.empty.path().join("index"));
        let git = git.args(["diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"]);
        git.args(flags).args(&self.trees)
    }

    /// The listing has a record of each change, and then the line counts of each.
    fn read(&mut self, listing: &[u8]) -> Result<()> {
        let mut fields = listing.split(|byte| *byte == 0).map(String::from_utf8_lossy).peekable();
        while let Some(record) = fields.next_if(|field| field.starts_with(':')) {
            let parts: Vec<_> = record[1..].split(' ').collect();
            let [old_mode, new_mode, old, new, status] = parts[..] else { bail!("{record}") };
            let kind = match status.chars().next() {
                Some('A') => Kind::Added,
                Some('D') => Kind::Deleted,
                Some('R') => Kind::Renamed,
                _ => Kind::Modified,
            };
            let from = if kind == Kind::Renamed { fields.next().map(String::from) } else { None };
            let path = fields.next().context("no path")?.into_owned();
            let is_content = |mode| old != new && ![NO_MODE, SUBMODULE_MODE].contains(&mode);
            self.objects.push([is_content(old_mode).then(|| old.into()), is_content(new_mode).then(|| new.into())]);
            self.changes.push(Change { from, ..Change::new(path, kind) });
        }
        for change in &mut self.changes {
            let record = fields.next().context("no line counts")?;
            let mut counts = record.split('\t').map(str::parse::<u64>);
            match (counts.next(), counts.next()) {
                (Some(Ok(added)), Some(Ok(removed))) => (change.added, change.removed) = (added, removed),
                _ => change.binary = true,
            }
            if change.change == Kind::Renamed {
                fields.nth(1);
            }
        }
        Ok(())
    }

    /// The size in bytes of the largest content that the patch would be made from.
    pub async fn largest_file(&self) -> Result<u64> {
        let objects: String = self.objects.iter().flatten().flatten().map(|object| format!("{object}\n")).collect();
        let sizes = self.repository.git().args(["cat-file", "--batch-check=%(objectsize)"]).input(objects);
        Ok(sizes.lines().await?.iter().filter_map(|size| size.parse().ok()).max().unwrap_or(0))
    }

    /// Whether `is_found` holds for the old and the new content of any file that the patch holds compressed.
    pub async fn any_binary(&self, is_found: impl Fn(&[u8], &[u8]) -> bool) -> Result<bool> {
        let content = async |object: &Option<String>| match object {
            Some(object) => self.repository.git().args(["cat-file", "blob", object]).run().await,
            None => Ok(Vec::new()),
        };
        for (change, [old, new]) in self.changes.iter().zip(&self.objects) {
            if change.binary && new.is_some() && is_found(&content(old).await?, &content(new).await?) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns the patch, in the form that `git apply` takes.
    pub async fn patch(&self) -> Result<Vec<u8>> {
        self.git(&["--patch", "--binary", "--full-index"]).run().await
    }

    /// Writes the patch straight into a file, which is on disk when this returns.
    pub async fn write_patch(&self, path: &Path) -> Result<()> {
        let file = File::create(path)?;
        self.git(&["--patch", "--binary", "--full-index"]).writing(file.try_clone()?).run().await?;
        Ok(file.sync_all()?)
    }
}
