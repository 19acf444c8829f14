//! A repository with a working tree: where its parts are, and what it holds.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use super::{Git, replace::stamp};
use crate::{
    domain::{
        jobs::changes::ObjectId,
        projects::{LandMode, Project},
    },
    system::platform,
};

#[derive(Clone)]
pub struct Repository {
    top: PathBuf,
    git_dir: PathBuf,
    common_dir: PathBuf,
    /// The quarantine: a folder that takes new objects in place of the repository.
    store: Option<PathBuf>,
    /// Where temporary indexes are made.
    scratch: PathBuf,
}

/// How the files stood in which git may keep a branch.
#[derive(Default)]
pub struct BranchStamp(Vec<(PathBuf, Option<(u64, SystemTime)>)>);

impl BranchStamp {
    /// Whether the branch cannot have moved since.
    pub fn is_current(&self) -> bool {
        self.0.iter().all(|(file, then)| stamp(file) == *then)
    }
}

impl Repository {
    pub async fn containing(folder: &Path) -> Result<Self> {
        let asked = ["rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir"];
        let answer = Git::in_folder(&dunce::canonicalize(folder)?).args(asked).run().await?;
        let lines: Vec<_> = answer.strip_suffix(b"\n").unwrap_or(&answer).split(|byte| *byte == b'\n').collect();
        let [top, git_dir, common_dir] = lines[..] else { bail!("its path holds a line break") };
        let locate = |line: &[u8]| dunce::canonicalize(folder.join(platform::path_from(line)));
        Ok(Self { git_dir: locate(git_dir)?, common_dir: locate(common_dir)?, ..Self::at(&locate(top)?) })
    }

    /// Opens the repository whose `.git` folder is in `top`. If that is gone, git fails rather than look further up.
    pub fn at(top: &Path) -> Self {
        let git_dir = top.join(".git");
        Self { top: top.into(), common_dir: git_dir.clone(), git_dir, store: None, scratch: std::env::temp_dir() }
    }

    /// Returns the same objects and settings, with the files of another folder.
    pub fn with_files_of(&self, top: &Path) -> Self {
        Self { top: top.into(), ..self.clone() }
    }

    /// Quarantines new objects and temporary files in `folder`, so that the repository itself is only read.
    pub fn quarantined_in(&self, folder: &Path) -> Result<Self> {
        let store = folder.join("objects");
        self.lend_objects_to(&store)?;
        Ok(Self { store: Some(store), scratch: folder.into(), ..self.clone() })
    }

    /// Lets another object store read ours.
    pub fn lend_objects_to(&self, store: &Path) -> Result<()> {
        let own = self.common_dir.join("objects");
        let stores = [&own].into_iter().chain(&self.store);
        let lines: Vec<&[u8]> = stores.map(|path| dunce::simplified(path).as_os_str().as_encoded_bytes()).collect();
        fs::create_dir_all(store.join("info"))?;
        Ok(fs::write(store.join("info/alternates"), lines.join(&b'\n'))?)
    }

    /// Copies a quarantined commit into the repository itself, with its history back to `known`.
    pub async fn import_commit(&self, commit: &ObjectId, known: &ObjectId) -> Result<()> {
        // The empty commit that stands in for an unborn `HEAD` is itself only in quarantine.
        let known =
            self.without_quarantine().find_commit(known).await?.map(|known| format!("^{known}\n")).unwrap_or_default();
        let folder = self.temporary_folder()?;
        let pack = folder.path().join("pack");
        let range = format!("{commit}\n{known}");
        let packing = self.git().args(["pack-objects", "--quiet", "--revs", "--local", "--stdout"]).input(range);
        packing.writing(fs::File::create(&pack)?).run().await?;
        self.without_quarantine()
            .git()
            .args(["unpack-objects", "-q"])
            .reading(fs::File::open(&pack)?)
            .run()
            .await
            .map(drop)
    }

    /// Returns the repository without its quarantined objects, to which no ref may point.
    pub fn without_quarantine(&self) -> Self {
        Self { store: None, ..self.clone() }
    }

    pub fn temporary_folder(&self) -> Result<TempDir> {
        tempfile::tempdir_in(&self.scratch).with_context(|| format!("cannot write in {}", self.scratch.display()))
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// Returns the folder of its `HEAD` and index.
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// Returns the folder of its objects, refs, settings and hooks. Worktrees share it.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    pub fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    pub fn file(&self, path: &[u8]) -> PathBuf {
        self.top.join(platform::path_from(path))
    }

    /// Whether a file or a link is there, with nothing but real folders on the way to it.
    pub fn has_file(&self, path: &[u8]) -> bool {
        fs::symlink_metadata(self.file(path)).is_ok_and(|file| file.is_file() || file.is_symlink())
            && self.obstacle_to(path).is_none()
    }

    /// Finds the file or link that stands where `path` needs a folder.
    pub fn obstacle_to<'a>(&self, path: &'a [u8]) -> Option<&'a [u8]> {
        let mut folders = (0..path.len()).filter(|at| path[*at] == b'/').map(|end| &path[..end]);
        folders.find(|folder| fs::symlink_metadata(self.file(folder)).is_ok_and(|file| !file.is_dir()))
    }

    /// Starts a git command here. It runs the owner's filters, so use [`super::Worktree`] to read and write an agent's
    /// files.
    pub fn git(&self) -> Git {
        let git = Git::in_folder(&self.top).arg("--git-dir").path(&self.git_dir).arg("--work-tree").path(&self.top);
        match &self.store {
            Some(store) => git.env("GIT_OBJECT_DIRECTORY", dunce::simplified(store)),
            None => git,
        }
    }

    /// Resolves a name to a commit, if it stands for one here.
    pub async fn find_commit(&self, name: &str) -> Result<Option<ObjectId>> {
        self.git().args(["rev-parse", "--quiet", "--verify", &format!("{name}^{{commit}}")]).object_if_any().await
    }

    /// Returns those of the commits that are here.
    pub async fn present(&self, commits: impl Iterator<Item = &ObjectId>) -> Result<BTreeSet<ObjectId>> {
        let asked: String = commits.map(|commit| format!("{commit}\n")).collect();
        let listing = self.git().args(["cat-file", "--batch-check=%(objectname) %(objecttype)"]).input(asked);
        let lines = listing.lines().await?;
        Ok(lines.iter().filter_map(|line| line.strip_suffix(" commit")?.to_owned().try_into().ok()).collect())
    }

    /// Returns the commit of `HEAD`. Before the owner's first commit, an empty one stands in.
    pub async fn head(&self) -> Result<ObjectId> {
        match self.find_commit("HEAD").await? {
            Some(head) => Ok(head),
            None => self.empty_commit().await,
        }
    }

    /// Returns the branch's tip. A clone that has never checked the branch out has it from its remote.
    pub async fn branch_tip(&self, branch: &str) -> Result<Option<ObjectId>> {
        for prefix in ["refs/heads", "refs/remotes/origin"] {
            let exact = self.git().args(["show-ref", "--verify", "--hash", &format!("{prefix}/{branch}")]);
            if let Some(tip) = exact.object_if_any().await? {
                return Ok(Some(tip));
            }
        }
        Ok(None)
    }

    pub fn stamp_of(&self, branch: &str) -> BranchStamp {
        let loose = ["refs/heads", "logs/refs/heads", "refs/remotes/origin"].map(|folder| format!("{folder}/{branch}"));
        let names = loose.iter().map(String::as_str).chain(["packed-refs", "reftable/tables.list"]);
        BranchStamp(names.map(|name| self.common_dir.join(name)).map(|file| (file.clone(), stamp(&file))).collect())
    }

    /// Returns where new work starts: the project's branch, or without one `HEAD`.
    pub async fn starting_point(&self, project: Option<&Project>) -> Result<ObjectId> {
        let Some(Project { name, branch, land, .. }) = project else { return self.head().await };
        let tip = self.branch_tip(branch).await?.with_context(|| {
            let top = self.top.display();
            format!(
                "{top} has no branch {branch}. If it was renamed, run `agent-bridge project set {name} --branch NEW`"
            )
        })?;
        // Pull requests are merged on the remote, so the owner's own branch may lag behind.
        if *land == LandMode::PullRequest
            && let Ok(remote) = self.remote_of(branch).await
            && let Some(ahead) = self.find_commit(&format!("refs/remotes/{}/{branch}", remote.name)).await?
            && self.merge_base(&tip, &ahead).await?.as_ref() == Some(&tip)
        {
            return Ok(ahead);
        }
        Ok(tip)
    }

    /// Returns the branch that is checked out, unless `HEAD` is detached.
    pub async fn current_branch(&self) -> Result<Option<String>> {
        let name = self.git().args(["symbolic-ref", "--quiet", "HEAD"]).attempt().await?.stdout;
        Ok(String::from_utf8_lossy(&name).trim_end().strip_prefix("refs/heads/").map(Into::into))
    }

    /// Says whether any tracked file differs from `HEAD`.
    pub async fn has_uncommitted_changes(&self) -> Result<bool> {
        Ok(!self.git().args(["status", "--porcelain", "--untracked-files=no"]).run().await?.is_empty())
    }

    /// Finds the commit at which the history of `tip` begins, leaving aside what was merged into it.
    pub async fn first_commit(&self, tip: &ObjectId) -> Result<ObjectId> {
        self.git().args(["rev-list", "--first-parent", "--max-parents=0", tip]).object().await
    }

    /// Reads a blob, unless this repository lacks it or it is larger than `limit` bytes.
    pub async fn blob(&self, id: &ObjectId, limit: usize) -> Result<Option<Vec<u8>>> {
        let sizes =
            self.git().args(["cat-file", "--batch-check=%(objectsize)"]).input(format!("{id}\n")).lines().await?;
        if !sizes.iter().any(|size| size.parse().is_ok_and(|size: usize| size <= limit)) {
            return Ok(None);
        }
        self.git().args(["cat-file", "blob", id]).run().await.map(Some)
    }

    pub async fn merge_base(&self, one: &ObjectId, other: &ObjectId) -> Result<Option<ObjectId>> {
        self.git().args(["merge-base", one, other]).object_if_any().await
    }

    /// Fetches the branches of its remotes, and moves none of the refs that the owner sees.
    pub async fn prefetch(&self) -> Result<()> {
        let fetch = ["fetch", "--quiet", "--all", "--prefetch", "--no-tags", "--no-write-fetch-head"];
        self.without_quarantine()
            .git()
            .args(fetch)
            .arg("--no-recurse-submodules")
            .starting_programs(true)
            .run()
            .await
            .map(drop)
    }

    /// Reads those of these paths that are files in the commit, with their bytes. A link is followed only within the
    /// commit.
    pub async fn files_at(&self, commit: &ObjectId, paths: &[impl AsRef<str>]) -> Result<Vec<(String, Vec<u8>)>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let asked = paths.iter().map(|path| format!("{commit}:{}", path.as_ref()));
        let output = self.git().args(["cat-file", "--batch", "--follow-symlinks", "-z"]).records(asked).run().await?;
        let (mut rest, mut files) = (&output[..], Vec::new());
        for path in paths {
            let Some(end) = memchr::memchr(b'\n', rest) else { break };
            let header = String::from_utf8_lossy(&rest[..end]);
            rest = &rest[end + 1..];
            // Every answer but "missing" ends with the length of what follows it.
            let Some((kind, Ok(length))) = header.rsplit_once(' ').map(|(kind, size)| (kind, size.parse())) else {
                continue;
            };
            if kind.ends_with(" blob") {
                files.extend(rest.get(..length).map(|content: &[u8]| (path.as_ref().to_owned(), content.to_vec())));
            }
            rest = rest.get(length + 1..).unwrap_or_default();
        }
        Ok(files)
    }
}
