//! Making a checkout: first at the owner's commit, and then at the job's start.

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};

use super::{Checkout, Record, Start, branch, settings, submodules};
use crate::{
    domain::{
        jobs::{JobSpec, changes::ObjectId},
        tasks::Mode,
    },
    system::git::{self, Git, Repository},
};

/// The files of the owner's `.git` that a checkout needs to read its history and its files as the owner does.
const COPIED: [&str; 3] = ["shallow", "info/exclude", "info/attributes"];

impl Checkout {
    /// Fills the reserved `folder` at the owner's commit. It also names the submodules that had to stay empty.
    pub async fn create(
        repository: Repository,
        folder: PathBuf,
        root: &Path,
        job: &JobSpec,
        start: Start,
        may_build: bool,
    ) -> Result<(Self, Vec<String>)> {
        let tip = start.trusted.clone();
        let tree = repository.tree_of(&start.commit).await?;
        let record = Record {
            folder,
            root: root.into(),
            task: job.task_id.clone(),
            title: job.request.title.clone(),
            can_write: job.mode == Mode::Write,
            may_build,
            starting_tree: tree.clone(),
            ready: tree,
            start,
            watched: BTreeMap::new(),
        };
        let mut checkout = Self::over(repository, record).await?;
        let folder = &checkout.record.folder;
        init(&checkout.repository, folder, &tip).await?;
        checkout.worktree.check_out(&tip).await?;
        checkout.worktree.copy_index_to(&folder.join(".git/index"))?;
        let empty = submodules::fill(&checkout.repository, folder, &tip, true, &mut checkout.submodule_stores).await?;
        checkout.make_root()?;
        Ok((checkout, empty))
    }

    /// Goes on to the job's base, with the rest of its start as uncommitted changes.
    pub async fn switch_to_start(&self) -> Result<()> {
        let Record { folder, task, can_write, start: Start { trusted, base, commit, .. }, .. } = &self.record;
        if trusted != base {
            self.worktree.switch(trusted, base).await?;
            self.worktree.copy_index_to(&folder.join(".git/index"))?;
            fs::write(folder.join(".git/HEAD"), format!("{base}\n"))?;
        }
        if *can_write {
            let name = format!("refs/heads/{}", branch::usual_name(task));
            // Beside a branch named `bridge` this fails, and the job works detached.
            if Repository::at(folder).git().args(["update-ref", &name, base]).succeeds().await? {
                fs::write(folder.join(".git/HEAD"), format!("ref: {name}\n"))?;
            }
        }
        self.worktree.switch(base, commit).await?;
        self.make_root()
    }

    /// Notes how the agent finds its files, so that only what it changes counts.
    pub async fn note_as_ready(&mut self, was_prepared: bool) -> Result<()> {
        self.make_root()?;
        let submodules = submodules::listed_in(&self.repository, &self.record.start.commit).await?;
        self.record.watched = submodules.into_iter().map(|(path, _)| (git::show(&path), String::new())).collect();
        self.record.watched = self.watch().await?;
        if was_prepared {
            self.record.ready = self.read_files(&[]).await?.tree;
        }
        Ok(())
    }

    fn make_root(&self) -> Result<()> {
        let mut root = self.record.folder.clone();
        for part in self.prefix() {
            root.push(part);
            ensure!(!root.is_symlink(), "{} is a link in this commit", part.display());
        }
        Ok(fs::create_dir_all(root)?)
    }
}

/// Makes `folder` a repository at `commit`, with the objects, refs and settings of `source`, and no files yet.
pub(super) async fn init(source: &Repository, folder: &Path, commit: &ObjectId) -> Result<()> {
    let hash = if commit.len() == 64 { "sha256" } else { "sha1" };
    let init = Git::in_folder(folder).env("GIT_DEFAULT_HASH", hash).env("GIT_DEFAULT_REF_FORMAT", "files");
    init.args(["init", "--quiet", "--template="]).run().await?;

    let own = folder.join(".git");
    source.lend_objects_to(&own.join("objects"))?;
    fs::create_dir_all(own.join("info"))?;
    for name in COPIED.into_iter().filter(|name| source.common_dir().join(name).exists()) {
        fs::copy(source.common_dir().join(name), own.join(name))?;
    }
    // The job's own git runs the owner's filters too, and git-crypt looks for its keys here.
    for key in fs::read_dir(source.git_dir().join("git-crypt/keys")).into_iter().flatten().flatten() {
        fs::create_dir_all(own.join("git-crypt/keys"))?;
        fs::copy(key.path(), own.join("git-crypt/keys").join(key.file_name()))?;
    }
    let refs = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags"];
    fs::write(own.join("packed-refs"), source.git().args(refs).run().await?)?;
    fs::write(own.join("HEAD"), format!("{commit}\n"))?;
    let given = settings::given(source, &[""]).await?;
    Ok(fs::File::options().append(true).open(own.join("config"))?.write_all(given.as_bytes())?)
}
