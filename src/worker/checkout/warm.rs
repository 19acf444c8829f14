//! The checkout in which a project's checks run. It stays, so that a build need not start from nothing.
//!
//! Each run finds exactly its commit's files. Beside them it finds only files that git ignores, and of those only the
//! ones that a passing run, or a run of a change's base, has made.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::Result;
use tempfile::TempDir;

use super::{Checkouts, create, history_of, private_folder, settings, submodules};
use crate::{
    domain::{jobs::changes::ObjectId, to_json},
    system::{
        git::{GitPath, Repository, Worktree},
        platform,
    },
    worker::confinement::caches_of,
};

pub struct WarmCheckout {
    pub folder: PathBuf,
    /// The folders outside it from which its git reads history.
    pub history: Vec<PathBuf>,
    /// The owner's name and address, as a settings file for any repository that a test makes.
    pub identity: String,
    worktree: Worktree,
}

impl Checkouts {
    fn warm(&self) -> PathBuf {
        self.folder().join("check")
    }

    /// A check's home folder is always in one place, because builds note the paths of the packages in it.
    pub fn warm_home(&self) -> PathBuf {
        self.folder().join("home")
    }

    /// Makes a folder for one duty's new objects. A check reads them, so they cannot be in the room's home.
    pub fn quarantine_folder(&self) -> io::Result<TempDir> {
        let all = self.folder().join("staging");
        platform::create_private_folder(&all)?;
        tempfile::tempdir_in(all)
    }

    pub fn clear_quarantine(&self) -> io::Result<()> {
        platform::remove_path(&self.folder().join("staging"))
    }
}

/// This file lists the untracked paths that may stay.
fn kept_list(folder: &Path) -> PathBuf {
    private_folder(folder).join("kept.json")
}

/// This file exists while there may be untracked paths that must go. Its time is the start of the run that may have
/// left them.
fn dirty_marker(folder: &Path) -> PathBuf {
    private_folder(folder).join("in-doubt")
}

impl WarmCheckout {
    /// Brings the checkout to `commit`. `trusted` is the owner's commit that chooses the filters and the submodules'
    /// addresses.
    pub async fn at(commit: &ObjectId, trusted: &ObjectId, owner: &Repository, checkouts: &Checkouts) -> Result<Self> {
        let folder = checkouts.warm();
        let caches = caches_of(checkouts);
        let warming = Self::switch(folder.clone(), &caches, commit, trusted, owner).await;
        if let Err(cause) = &warming {
            // An earlier run may have left anything, such as a folder that cannot be written.
            tracing::warn!("the check's checkout is made anew: {cause:#}");
            platform::remove_path(&private_folder(&folder))?;
            return Self::switch(folder, &caches, commit, trusted, owner).await;
        }
        warming
    }

    async fn switch(
        folder: PathBuf,
        caches: &Path,
        commit: &ObjectId,
        trusted: &ObjectId,
        owner: &Repository,
    ) -> Result<Self> {
        let index = private_folder(&folder).join("index");
        let worktree = Worktree::of_job(owner, &folder, &index, trusted).await?;
        if !kept_list(&folder).exists() || !platform::is_folder(&folder) {
            platform::remove_path(&folder)?;
            platform::remove_path(caches)?;
            platform::remove_path(&private_folder(&folder))?;
            platform::create_private_folder(&private_folder(&folder))?;
            fs::create_dir(&folder)?;
            worktree.check_out(trusted).await?;
            fs::write(kept_list(&folder), "[]")?;
        }
        platform::remove_path(&folder.join(".git"))?;
        if let Ok(began) = fs::metadata(dirty_marker(&folder)).and_then(|mark| mark.modified()) {
            let kept: BTreeSet<GitPath> = serde_json::from_slice(&fs::read(kept_list(&folder))?)?;
            for path in worktree.untracked_or_ignored().await? {
                let file = worktree.files.file(path.strip_suffix(b"/").unwrap_or(&path));
                if kept.contains(&path) { platform::remove_newer(&file, began) } else { platform::remove_path(&file) }?;
            }
            platform::remove_newer(caches, began)?;
        }
        fs::write(dirty_marker(&folder), "")?;
        let (_, _, identity) =
            tokio::try_join!(worktree.reset(commit), create::init(owner, &folder, commit), settings::identity(owner))?;
        worktree.copy_index_to(&folder.join(".git/index"))?;

        let mut stores = Vec::new();
        if folder.join(".gitmodules").exists() {
            let mut changes = owner.changes_between(trusted, commit).await?.into_iter();
            let may_fetch = changes.all(|change| change.path != b".gitmodules");
            for (path, _) in submodules::listed_in(owner, commit).await? {
                platform::remove_path(&worktree.files.file(&path))?;
                fs::create_dir(worktree.files.file(&path))?;
            }
            submodules::fill(owner, &folder, commit, may_fetch, &mut stores).await?;
        }
        Ok(Self { history: history_of(&folder, stores), folder, identity, worktree })
    }

    /// Lets later runs find what this one has made.
    pub async fn keep_caches(&self) -> Result<()> {
        fs::write(kept_list(&self.folder), to_json(&self.worktree.untracked_or_ignored().await?))?;
        Ok(fs::remove_file(dirty_marker(&self.folder))?)
    }
}
