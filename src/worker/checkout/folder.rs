//! An isolated job's folder.
//!
//! It is a repository of its own that borrows the owner's objects, where a worktree would also share refs, settings
//! and hooks. So nothing that a job does with git reaches the owner, and nothing that the owner does is charged to it.

use std::{
    collections::BTreeSet,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{
    history::{Branch, History, Line},
    mirror::{self, Capture},
};
use crate::{
    domain::{id::TaskId, jobs::changes::ObjectId, to_json},
    system::platform,
    worker::{
        git::{Git, Index, Repository},
        snapshot::{Area, Name, Snapshot},
    },
};

/// One worker's checkouts. Each is whole if there is a record beside it.
pub struct Folders(pub PathBuf);

/// What is kept of a checkout between runs.
#[derive(Serialize, Deserialize)]
struct Record {
    line: Line,
    branch: Option<Branch>,
    /// The commit whose files it was given, and how they stood once it was ready.
    first_commit: ObjectId,
    first_files: Arc<Snapshot>,
}

#[derive(Clone)]
pub struct Checkout {
    top: PathBuf,
    /// The owner's root.
    source: Area,
    scratch: PathBuf,
}

/// What a run's changes came to.
pub struct Committed {
    pub line: Line,
    pub previous: ObjectId,
    pub branch: String,
    /// Submodules and unreadable files, whose changes the commit lacks.
    pub omitted: BTreeSet<String>,
}

impl Folders {
    pub fn checkout(&self, name: &str, source: Area, scratch: &Path) -> Checkout {
        Checkout { top: self.0.join(name), source, scratch: scratch.into() }
    }

    /// Whether it was free, and is now taken.
    pub fn reserve(&self, name: &str) -> bool {
        fs::create_dir(self.0.join(name)).is_ok()
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let top = self.0.join(name);
        remove_record(&top)
            .and_then(|()| platform::remove_folder(&top))
            .with_context(|| format!("cannot remove the checkout {}", top.display()))
    }

    /// Those that a dead worker was making or removing, and those whose task is forgotten.
    pub fn strays(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in fs::read_dir(&self.0)? {
            let path = entry?.path();
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if path.is_dir() && !(record_of(&path).exists() && is_wanted(&name)) {
                names.push(name);
            }
        }
        Ok(names)
    }
}

fn record_of(top: &Path) -> PathBuf {
    top.with_extension("json")
}

fn remove_record(top: &Path) -> io::Result<()> {
    match fs::remove_file(record_of(top)) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

impl Checkout {
    pub fn name(&self) -> String {
        self.top.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// All its files, as its own repository sees them.
    pub fn area(&self) -> Area {
        Area::whole(Repository::at(&self.top))
    }

    pub fn source(&self) -> &Area {
        &self.source
    }

    pub fn history(&self) -> History<'_> {
        History { repository: &self.source.repository, scratch: &self.scratch }
    }

    /// The folder that stands for the owner's root.
    pub fn root(&self) -> Result<PathBuf> {
        let mut root = self.top.clone();
        for part in &platform::path_from(&self.source.prefix()) {
            root.push(part);
            ensure!(!root.is_symlink(), "{} is a link in this commit", part.display());
        }
        fs::create_dir_all(&root)?;
        Ok(root)
    }

    /// Its files under the owner's settings. We never read content under those that a job can write.
    fn files(&self) -> Repository {
        self.source.repository.with_files_of(&self.top)
    }

    fn own_file(&self, name: &str) -> PathBuf {
        self.top.join(".git").join(name)
    }

    /// Makes the repository at the owner's commit, and gives the command that fills it with files.
    pub fn create(&self, head: &ObjectId) -> Result<Git> {
        remove_record(&self.top)?;
        // The folder itself stays, as it may be reserved.
        fs::create_dir_all(&self.top)?;
        if self.top.read_dir()?.next().is_some() {
            platform::remove_folder(&self.top)?;
            fs::create_dir(&self.top)?;
        }
        let hash = if head.len() == 64 { "sha256" } else { "sha1" };
        let init = Git::in_folder(&self.top).env("GIT_DEFAULT_HASH", hash).env("GIT_DEFAULT_REF_FORMAT", "files");
        init.args(["init", "--quiet", "--template="]).run()?;

        let source = &self.source.repository;
        source.lend_objects_to(&self.own_file("objects"))?;
        fs::create_dir_all(self.own_file("info"))?;
        for name in ["shallow", "info/exclude", "info/attributes"] {
            if source.common_dir().join(name).exists() {
                fs::copy(source.common_dir().join(name), self.own_file(name))?;
            }
        }
        let refs = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags"];
        fs::write(self.own_file("packed-refs"), source.git().args(refs).run()?)?;
        fs::write(self.own_file("HEAD"), format!("{}\n", &**head))?;
        let own = Repository::at(&self.top);
        own.git().args(["config", "include.path"]).path(&source.common_dir().join("config")).run()?;
        // The owner's root may be a worktree of a bare repository.
        fs::File::options().append(true).open(self.own_file("config"))?.write_all(b"[core]\n\tbare = false\n")?;

        // No agent has a say in this commit, so the owner's filters apply.
        Ok(self.files().git().index_file(&self.own_file("index")).args(["read-tree", "--reset", "-u", head]))
    }

    /// Goes from the owner's commit to the task's base, with its work so far as uncommitted changes.
    pub fn switch(&self, head: &ObjectId, line: &Line, branch: Option<&Branch>) -> Result<()> {
        self.files().switch_files(&self.own_file("index"), head, &line.base)?;
        self.overlay(&self.files(), &line.base, &line.commit)?;
        fs::write(self.own_file("HEAD"), format!("{}\n", &*line.base))?;
        if let Some(branch) = branch {
            let name = format!("refs/heads/{}", branch.name);
            let own = Repository::at(&self.top);
            // Beside a branch named `bridge` this fails, and the job works detached.
            if own.git().args(["update-ref", &name, &line.base]).attempt()?.status.success() {
                fs::write(self.own_file("HEAD"), format!("ref: {name}\n"))?;
            }
        }
        Ok(())
    }

    /// Brings in the owner's uncommitted work, and names the files that are too large or unreadable.
    pub fn copy_uncommitted(&self, head: &ObjectId) -> Result<Vec<String>> {
        let store = tempfile::tempdir_in(&self.scratch)?;
        let source = self.source.repository.with_store(store.path())?;
        let names = self.source.widened().names()?.into_iter().map(|name| name.0).collect();
        let Capture { index, uncopied } = mirror::capture(&source, names, &self.scratch)?;
        self.overlay(&source.with_files_of(&self.top), head, &index.tree()?)?;
        let missing = uncopied.into_iter().filter(|path| {
            let length = |file: PathBuf| fs::metadata(file).map(|file| file.len()).ok();
            length(source.file(path)) != length(self.files().file(path))
        });
        Ok(missing.map(|path| Name(path).to_string()).collect())
    }

    /// Changes the files, and not the checkout's index.
    fn overlay(&self, files: &Repository, from: &ObjectId, to: &ObjectId) -> Result<()> {
        let folder = tempfile::tempdir_in(&self.scratch)?;
        let index = folder.path().join("index");
        fs::copy(self.own_file("index"), &index)?;
        files.switch_files(&index, from, to)
    }

    /// From here on it is whole.
    pub fn finish(&self, line: Line, branch: Option<Branch>, files: Arc<Snapshot>) -> Result<()> {
        self.save(&Record { first_commit: line.commit.clone(), first_files: files, line, branch })
    }

    fn save(&self, record: &Record) -> Result<()> {
        Ok(platform::replace_file(&record_of(&self.top), to_json(record).as_bytes())?)
    }

    fn record(&self) -> Result<Record> {
        Ok(serde_json::from_slice(&fs::read(record_of(&self.top))?)?)
    }

    /// `None` unless it is whole.
    pub fn line(&self) -> Option<Line> {
        let is_there = self.own_file("HEAD").exists();
        self.record().ok().filter(|_| is_there).map(|record| record.line)
    }

    /// Commits what has changed since it was ready, and moves the task's branch there.
    pub fn commit(&self, task: &TaskId, now: &Snapshot) -> Result<Committed> {
        let mut record = self.record()?;
        let files = self.files();
        let index = Index::of(&files, &record.first_commit, &self.scratch)?;
        let entries = index.entries()?;
        let submodules: Vec<_> = entries.iter().filter(|entry| entry.is_submodule).map(|entry| &entry.path).collect();
        let changed = now.changes_since(&record.first_files);
        let mut omitted = BTreeSet::new();
        let mut present = Vec::new();
        let mut absent = Vec::new();
        for name in changed.iter().filter(|name| !name.is_in_git()) {
            let holds = |folder: &[u8]| name.0.strip_prefix(folder).is_some_and(|rest| matches!(rest, [] | [b'/', ..]));
            if let Some(submodule) = submodules.iter().find(|submodule| holds(submodule)) {
                omitted.insert(String::from_utf8_lossy(submodule).into_owned());
            } else if now.unverified.contains(name) {
                omitted.insert(name.to_string());
            } else if now.has(name) && files.has_file(&name.0) {
                present.push(&*name.0);
            } else {
                absent.push(&*name.0);
            }
        }
        index.remove(&absent)?;
        index.add(&present)?;

        let history = self.history();
        let commit = history.commit_for(task, &record.line.base, &index.tree()?)?;
        let branch = history.publish(task, record.branch.as_ref().context("the task has no branch")?, &commit)?;
        let previous = std::mem::replace(&mut record.line.commit, commit);
        let name = branch.name.clone();
        record.branch = Some(branch);
        self.save(&record)?;
        Ok(Committed { line: record.line, previous, branch: name, omitted })
    }
}
