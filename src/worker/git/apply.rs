//! Applying patches to the owner's working tree, all or nothing.
//!
//! `git apply` alone falls short of that. It revives a file that one patch changes and the next deletes, and it stops
//! half-way when a file stands where a folder must go.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use super::{Diff, Index, Misfit, Repository, complaint};
use crate::{
    domain::jobs::changes::{Change, ObjectId},
    system::platform,
};

/// Patches that are known to fit a working tree, merged into one.
pub struct Fitted {
    repository: Repository,
    paths: BTreeSet<Vec<u8>>,
    scratch: TempDir,
    /// Empty if the tree has them already.
    pub changes: Vec<Change>,
    pub patch: Vec<u8>,
}

impl Repository {
    /// Writes nothing. Fails with a [`Misfit`] if the patches, in this order, do not fit the files as they are.
    pub fn fit(&self, patches: &[Vec<u8>]) -> Result<Fitted> {
        let scratch = tempfile::tempdir()?;
        let repository = self.with_store(&scratch.path().join("objects"))?;
        let index = Index::empty(&repository, scratch.path())?;
        // The commit tells modes and line ends where the file system cannot.
        if let Some(head) = repository.commit("HEAD")? {
            index.load(&head)?;
        }
        let mut paths = BTreeSet::new();
        for patch in patches {
            paths.append(&mut index.paths_in(patch)?);
        }
        self.check_ways_to(&paths)?;

        let (present, absent): (Vec<&[u8]>, Vec<&[u8]>) =
            paths.iter().map(Vec::as_slice).partition(|path| self.has_file(path));
        index.remove(&absent)?;
        // These are the owner's files, so the owner's filters apply.
        let add = repository.git().index_file(&index.file());
        add.args(["update-index", "-z", "--add", "--replace", "--stdin"]).input(present.join(&0)).run()?;
        let before = index.tree()?;
        for patch in patches {
            index.apply(patch)?;
        }
        let diff = Diff::between(&repository, &before, &index.tree()?, scratch.path())?;
        let patch = diff.patch()?;
        Ok(Fitted { repository, paths, scratch, changes: diff.changes, patch })
    }

    /// One patch that does to `base` what these do, in this order. Writes nothing.
    pub fn sum(&self, base: &ObjectId, patches: &[Vec<u8>]) -> Result<Vec<u8>> {
        let scratch = tempfile::tempdir()?;
        let repository = self.with_store(&scratch.path().join("objects"))?;
        let index = Index::of(&repository, base, scratch.path())?;
        for patch in patches {
            index.apply(patch)?;
        }
        Diff::between(&repository, base, &index.tree()?, scratch.path())?.patch()
    }

    /// Whether a file or a link is there, with nothing but real folders on the way to it.
    pub fn has_file(&self, path: &[u8]) -> bool {
        fs::symlink_metadata(self.file(path)).is_ok_and(|file| file.is_file() || file.is_symlink())
            && self.obstacle_to(path).is_none()
    }

    /// The file or link that stands where `path` needs a folder.
    fn obstacle_to<'a>(&self, path: &'a [u8]) -> Option<&'a [u8]> {
        let mut folders = (0..path.len()).filter(|at| path[*at] == b'/').map(|end| &path[..end]);
        folders.find(|folder| fs::symlink_metadata(self.file(folder)).is_ok_and(|file| !file.is_dir()))
    }

    /// Git refuses the other spellings of `.git`, and links that the patches themselves make.
    fn check_ways_to(&self, paths: &BTreeSet<Vec<u8>>) -> Result<()> {
        let mut reasons = BTreeSet::new();
        for path in paths {
            let name = platform::path_from(path);
            let is_plain = |part| matches!(part, Component::Normal(part) if !part.eq_ignore_ascii_case(".git"));
            // The repository's own folder can have any name.
            if !name.components().all(is_plain) || self.file(path).starts_with(&self.common_dir) {
                reasons.insert(format!("{}: outside the working tree", name.display()));
            } else if let Some(obstacle) = self.obstacle_to(path)
                && !paths.contains(obstacle)
            {
                reasons.insert(format!("{}: {} is not a folder", name.display(), String::from_utf8_lossy(obstacle)));
            }
        }
        if reasons.is_empty() { Ok(()) } else { Err(Misfit(reasons).into()) }
    }
}

impl Fitted {
    /// Leaves the index alone. If git cannot finish, every file is put back.
    pub fn write(self) -> Result<()> {
        if self.patch.is_empty() {
            return Ok(());
        }
        let originals = self.scratch.path().join("originals");
        let mut present = Vec::new();
        for path in self.paths.iter().filter(|path| self.repository.has_file(path)) {
            let name = platform::path_from(path);
            copy(&self.repository.file(path), &originals.join(&name))
                .with_context(|| format!("cannot keep a copy of {}", name.display()))?;
            present.push(name);
        }
        let missing_folders = self.missing_folders();
        let output = self.repository.git().args(["apply", "--whitespace=nowarn"]).input(&*self.patch).attempt()?;
        // A file that it cannot delete earns only a warning.
        if output.status.success() && !complaint(&output).contains("unable to unlink") {
            return Ok(());
        }
        if let Err(cause) = self.put_back(&originals, &present, &missing_folders) {
            let kept = self.scratch.keep().join("originals");
            bail!("{}, and putting files back failed: {cause}. They are in {}", complaint(&output), kept.display());
        }
        Err(Misfit::in_messages(&output.stderr).unwrap_or_else(|| Misfit([complaint(&output)].into())).into())
    }

    fn missing_folders(&self) -> BTreeSet<PathBuf> {
        let mut missing = BTreeSet::new();
        for file in self.paths.iter().map(|path| self.repository.file(path)) {
            missing.extend(file.ancestors().skip(1).take_while(|folder| !folder.is_dir()).map(PathBuf::from));
        }
        missing
    }

    fn put_back(&self, originals: &Path, present: &[PathBuf], missing_folders: &BTreeSet<PathBuf>) -> io::Result<()> {
        let top = self.repository.top();
        for path in self.paths.iter().filter(|path| self.repository.has_file(path)) {
            // What we cannot remove, git could not replace.
            let _ = fs::remove_file(self.repository.file(path));
        }
        for folder in missing_folders.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
        for name in present.iter().filter(|name| fs::symlink_metadata(top.join(name)).is_err()) {
            copy(&originals.join(name), &top.join(name))?;
        }
        Ok(())
    }
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(platform::folder_of(to))?;
    if from.is_symlink() { platform::copy_link(from, to) } else { fs::copy(from, to).map(drop) }
}
