//! Replacing files in the owner's working tree: all of them or none, also across a kill.
//!
//! The new files are first written to a folder inside the tree. Then a list of the steps is saved, and each old file is
//! moved aside and its successor moved in. While that list exists, the steps can be undone.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{GitPath, Repository, TreeChange, show};
use crate::{domain::to_json, system::platform};

/// It is in the working tree, because a file can be renamed only within its file system.
const FOLDER: &str = ".agent-bridge-apply";
const IGNORE_ALL: &str = "# If `agent-bridge apply` was killed, run it again. Your earlier files are in old/.\n*\n";

#[derive(Serialize, Deserialize)]
struct Step {
    path: GitPath,
    /// The length and time of the new file, by which it is known again. `None` for a deletion.
    new: Option<(u64, SystemTime)>,
}

pub(super) struct Replacement<'a>(&'a Repository);

/// Keeps other runs out until the lock is dropped, and undoes what a killed one has left.
pub(super) fn lock_and_recover(repository: &Repository) -> Result<fs::File> {
    let lock =
        platform::lock_folder(repository.git_dir())?.context("another `apply` or landing is at work in this folder")?;
    if Replacement(repository).undo()? {
        tracing::warn!("an earlier `apply` or landing was cut off here, and its files were put back first");
    }
    Ok(lock)
}

pub(super) fn stamp(file: &Path) -> Option<(u64, SystemTime)> {
    let file = fs::symlink_metadata(file).ok()?;
    Some((file.len(), file.modified().ok()?))
}

fn move_file(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(platform::folder_of(to))?;
    fs::rename(from, to)
}

impl<'a> Replacement<'a> {
    pub fn begin(repository: &'a Repository) -> Result<Self> {
        let replacement = Self(repository);
        fs::create_dir(replacement.folder())
            .with_context(|| format!("cannot write in {}", repository.top().display()))?;
        fs::write(replacement.folder().join(".gitignore"), IGNORE_ALL)?;
        Ok(replacement)
    }

    fn folder(&self) -> PathBuf {
        self.0.top().join(FOLDER)
    }

    /// Where the new files must be before [`Self::finish`].
    pub fn new_files(&self) -> PathBuf {
        self.folder().join("new")
    }

    fn old_file(&self, path: &[u8]) -> PathBuf {
        self.folder().join("old").join(platform::path_from(path))
    }

    /// It lies where no applied change can put one.
    fn list(&self) -> PathBuf {
        self.0.git_dir().join("agent-bridge-apply.json")
    }

    /// It never waits, so a signal cannot stop it half-way.
    pub fn finish(self, changes: &[TreeChange]) -> Result<()> {
        let mut steps = Vec::new();
        for TreeChange { path, .. } in changes {
            // The repository's own folder can have any name.
            let is_ours = |folder: &Path| self.0.file(path).starts_with(folder);
            ensure!(!is_ours(self.0.common_dir()) && !is_ours(&self.folder()), "{} is git's own", show(path));
        }
        // A file may take the place of a folder that goes, so deletions come first.
        for is_deletion in [true, false] {
            for TreeChange { path, .. } in changes.iter().filter(|change| change.is_deletion() == is_deletion) {
                let new = if is_deletion { None } else { stamp(&self.new_files().join(platform::path_from(path))) };
                ensure!(is_deletion || new.is_some(), "git did not write {}", show(path));
                steps.push(Step { path: path.clone(), new });
            }
        }
        platform::replace_file(&self.list(), to_json(&steps).as_bytes())?;
        for step in &steps {
            if let Err(cause) = self.take(step) {
                self.undo()?;
                bail!("{}: {cause:#}", show(&step.path));
            }
        }
        Ok(fs::remove_file(self.list())?)
    }

    fn take(&self, Step { path, new }: &Step) -> Result<()> {
        let file = self.0.file(path);
        let old = self.old_file(path);
        if self.0.has_file(path) {
            move_file(&file, &old)?;
        }
        if new.is_none() {
            self.remove_empty_folders(&file);
            return Ok(());
        }
        if let Some(obstacle) = self.0.obstacle_to(path) {
            bail!("{} is not a folder", show(obstacle));
        }
        if file.is_dir() {
            fs::remove_dir(&file).context("a folder of yours is in the way")?;
        }
        let new = self.new_files().join(platform::path_from(path));
        // A file that the owner had made private stays so.
        if let (Ok(old), Ok(written)) = (fs::symlink_metadata(&old), fs::symlink_metadata(&new))
            && old.is_file()
            && written.is_file()
            && platform::is_executable(&old) == platform::is_executable(&written)
        {
            fs::set_permissions(&new, old.permissions())?;
        }
        Ok(move_file(&new, &file)?)
    }

    /// Says whether there was anything to undo. A file that the owner has edited since is left as it is.
    fn undo(&self) -> Result<bool> {
        if !self.list().exists() {
            return Ok(false);
        }
        let steps: Vec<Step> = serde_json::from_slice(&fs::read(self.list())?)?;
        for Step { path, new } in steps.iter().rev() {
            let (file, old) = (self.0.file(path), self.old_file(path));
            let undoing = || {
                if new.is_some() && self.0.has_file(path) && stamp(&file) == *new {
                    fs::remove_file(&file)?;
                    self.remove_empty_folders(&file);
                }
                let is_moved_aside = fs::symlink_metadata(&old).is_ok_and(|old| !old.is_dir());
                if is_moved_aside && !self.0.has_file(path) { move_file(&old, &file) } else { Ok(()) }
            };
            undoing().with_context(|| format!("cannot put {} back. It is in {}", show(path), old.display()))?;
        }
        fs::remove_file(self.list())?;
        Ok(true)
    }

    fn remove_empty_folders(&self, file: &Path) {
        let mut folders = file.ancestors().skip(1).take_while(|folder| *folder != self.0.top());
        // The first that holds something refuses.
        let _ = folders.try_for_each(fs::remove_dir);
    }
}

impl Drop for Replacement<'_> {
    /// While the list exists, the folder may hold the only copy of the owner's files.
    fn drop(&mut self) {
        if !self.list().exists()
            && let Err(cause) = platform::remove_folder(&self.folder())
        {
            tracing::warn!("cannot remove {}: {cause}", self.folder().display());
        }
    }
}
