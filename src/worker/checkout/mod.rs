//! A job's checkout: made from a commit, read back into one, and removed.
//!
//! It is a repository of its own that borrows the owner's objects, where a worktree would also share refs, settings
//! and hooks. So nothing that a job does with git reaches the owner. Once a model has run there, we take no setting
//! from it: we read its files through an index of our own, in a private folder beside it.

mod aside;
pub mod branch;
mod commit;
mod create;
mod inspect;
mod settings;
mod side_work;
mod start;
mod submodules;
mod warm;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tokio::task::JoinHandle;

use super::{journal, scope::repository_of};
use crate::{
    config::grants::lies_in,
    domain::{
        access::token::sha256,
        id::TaskId,
        jobs::changes::{NetChange, ObjectId},
    },
    system::{
        git::{Repository, Worktree},
        platform,
    },
};

pub use self::{
    commit::Committed,
    inspect::Inspection,
    settings::disarm,
    start::{Conflicts, Start},
    warm::WarmCheckout,
};

/// The folder in a checkout for the room's files. Some agents open nothing outside their own folder.
pub const HANDOUTS: &str = ".agent-bridge-files";

/// One worker's checkouts.
pub struct Checkouts(PathBuf);

impl Checkouts {
    /// Locates a worker's checkouts. They lie outside the home, because some agents load the `.env` of any folder above
    /// theirs.
    pub fn of(home: &Path, worker: &str) -> Self {
        let name = format!("{worker}-{:.8}", sha256(&home.to_string_lossy()));
        Self(platform::checkouts_folder().join(name))
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    /// Returns where a checkout is kept whose change no commit could hold.
    pub fn kept(&self, task: &TaskId) -> PathBuf {
        self.0.join(format!("kept-{}", journal::file_name(task)))
    }

    /// Makes an empty folder, named after the thread, because some agents find a thread only in the folder where it
    /// began.
    pub fn reserve(&self, thread: &TaskId) -> Result<PathBuf> {
        let reserving = || {
            platform::create_private_folder(&self.0)?;
            let mut folder = self.0.join(journal::file_name(thread));
            if folder.exists() || private_folder(&folder).exists() {
                folder.set_file_name(journal::file_name(&TaskId::generate()));
            }
            fs::create_dir(&folder).map(|()| folder)
        };
        reserving().with_context(|| format!("cannot make a checkout in {}", self.0.display()))
    }

    /// Removes a checkout in the background. What stays is removed when the worker next starts.
    pub fn discard(&self, folder: &Path) -> JoinHandle<()> {
        let folder = folder.to_owned();
        tokio::task::spawn_blocking(move || {
            if let Err(cause) =
                platform::remove_path(&folder).and_then(|()| platform::remove_path(&private_folder(&folder)))
            {
                tracing::warn!("cannot remove the checkout {}: {cause}", folder.display());
            }
        })
    }
}

fn private_folder(checkout: &Path) -> PathBuf {
    checkout.with_extension("private")
}

/// Lists the object stores outside a checkout that it borrows from. `borrowers` are the stores of its submodules.
fn history_of(folder: &Path, mut borrowers: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut stores = Vec::new();
    borrowers.push(folder.join(".git/objects"));
    while let Some(store) = borrowers.pop().and_then(|store| dunce::canonicalize(store).ok()) {
        if !stores.contains(&store) {
            let lenders = fs::read(store.join("info/alternates")).unwrap_or_default();
            let lenders = lenders.split(|byte| *byte == b'\n').filter(|line| !line.is_empty());
            borrowers.extend(lenders.map(|line| store.join(platform::path_from(line))).filter(|path| path.exists()));
            // LFS looks for its files beside each store that git borrows from.
            stores.extend([store.with_file_name("lfs").join("objects"), store]);
        }
    }
    stores.retain(|store| !lies_in(store, folder));
    stores
}

/// What the journal keeps of a checkout, so that its work can be committed after a death. Part of the stored format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub folder: PathBuf,
    /// The owner's folder that the job is about.
    root: PathBuf,
    task: TaskId,
    title: String,
    can_write: bool,
    /// The job is read-only, but may leave files that git does not track.
    #[serde(default)]
    may_build: bool,
    start: Start,
    /// The tree of the start's commit.
    pub starting_tree: ObjectId,
    /// The tree of its files as the model found them, with whatever `--prepare` wrote.
    ready: ObjectId,
    /// A digest of each thing that no commit can hold: the files of its `.git`, and its submodules.
    watched: BTreeMap<String, String>,
}

impl Record {
    pub fn folders(&self) -> [PathBuf; 2] {
        [self.folder.clone(), private_folder(&self.folder)]
    }

    /// Makes the record of a checkout of format 2, in which a write job was running.
    pub async fn adopt(
        task: &TaskId,
        folder: PathBuf,
        root: &Path,
        origin: ObjectId,
        base: ObjectId,
        commit: ObjectId,
    ) -> Result<Self> {
        let start = Start {
            previous: Some(commit.clone()),
            commit: commit.clone(),
            base,
            is_replayable: false,
            ..Start::at(origin)
        };
        let tree = repository_of(root).await?.tree_of(&commit).await?;
        let record = Self {
            folder,
            root: root.into(),
            task: task.clone(),
            title: format!("Do task {task}"),
            can_write: true,
            may_build: false,
            start,
            starting_tree: tree.clone(),
            ready: tree,
            watched: BTreeMap::new(),
        };
        let checkout = Checkout::open(record).await?;
        checkout.worktree.index.git().args(["read-tree", &checkout.record.ready]).run().await?;
        Ok(checkout.record)
    }
}

pub struct Checkout {
    pub record: Record,
    /// The owner's repository, with new objects quarantined in the private folder.
    repository: Repository,
    worktree: Worktree,
    /// The object stores of the submodules that were filled from the owner's copies.
    submodule_stores: Vec<PathBuf>,
}

impl Checkout {
    /// Returns the owner's repository, with new objects quarantined in the private folder beside `folder`.
    pub fn quarantine(owner: &Repository, folder: &Path) -> Result<Repository> {
        owner.quarantined_in(&private_folder(folder))
    }

    pub async fn open(record: Record) -> Result<Self> {
        let repository = Self::quarantine(&repository_of(&record.root).await?, &record.folder)?;
        Self::over(repository, record).await
    }

    async fn over(repository: Repository, record: Record) -> Result<Self> {
        let index = private_folder(&record.folder).join("index");
        let worktree = Worktree::of_job(&repository, &record.folder, &index, &record.start.trusted).await?;
        Ok(Self { record, repository, worktree, submodule_stores: Vec::new() })
    }

    /// Lists the folders outside the checkout from which its git, and that of its submodules, reads history.
    pub fn history(&self) -> Vec<PathBuf> {
        history_of(&self.record.folder, self.submodule_stores.clone())
    }

    /// Returns the owner's name and address, as a settings file for any repository that the job makes.
    pub async fn identity(&self) -> Result<String> {
        settings::identity(&self.repository).await
    }

    /// Returns the path of the owner's root from the top of its repository.
    fn prefix(&self) -> &Path {
        self.record.root.strip_prefix(self.repository.top()).unwrap_or(Path::new(""))
    }

    /// Returns the folder that stands for the owner's root.
    pub fn root(&self) -> PathBuf {
        self.prefix().iter().fold(self.record.folder.clone(), |folder, part| folder.join(part))
    }

    /// Turns a path from the top of the repository into one from the root.
    fn name_from_root(&self, path: &str) -> String {
        let prefix: String = self.prefix().iter().map(|part| format!("{}/", part.to_string_lossy())).collect();
        path.strip_prefix(&prefix).unwrap_or(path).into()
    }

    /// Returns where the work stands before this run has changed anything.
    fn net_change(&self) -> NetChange {
        let Start { origin, base, parents, resolves_conflicts, repository, replaces, .. } = self.record.start.clone();
        let (origin, base) = (Some(origin), Some(base));
        NetChange {
            commit: base.clone(),
            origin,
            base,
            parents,
            resolves_conflicts,
            repository,
            replaces,
            ..NetChange::default()
        }
    }
}
