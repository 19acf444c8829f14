//! A folder of files, read into trees and written from them under the owner's settings.

use std::{collections::BTreeSet, fs, io, path::Path, time::Duration};

use anyhow::{Result, ensure};

use super::{
    Git, GitPath, Index, Repository, TreeChange,
    command::complaint,
    filters::{Choice, Filters},
    records,
    replace::stamp,
    show,
};
use crate::{domain::jobs::changes::ObjectId, system::platform};

/// A snapshot leaves out an uncommitted file that is larger than this, since no patch could hold it.
const LARGEST_COPY: u64 = 25 << 20;

pub struct Worktree {
    /// The owner's repository, with this folder as its working tree.
    pub files: Repository,
    /// It remembers how each file stood when it was last read or written, so that git reads only the others.
    pub index: Index,
    filters: Filters,
    /// The owner's commit whose attributes choose the filters. `None` in the owner's own folder.
    trusted: Option<ObjectId>,
}

/// The owner's files as they are, as a commit on top of `HEAD`.
pub struct Snapshot {
    pub commit: ObjectId,
    /// The files that are too large or unreadable. The commit has them as they were last staged, or not at all.
    pub skipped: Vec<String>,
}

/// A file that could not be put into the index.
pub struct Unstaged {
    pub path: String,
    pub why: String,
}

impl Worktree {
    /// Opens a folder that an agent may write to. `index` lies outside it.
    pub async fn of_job(owner: &Repository, folder: &Path, index: &Path, trusted: &ObjectId) -> Result<Self> {
        let files = owner.with_files_of(folder);
        let filters = Filters::of(owner).await?;
        Ok(Self { index: Index::at(&files, index), files, filters, trusted: Some(trusted.clone()) })
    }

    /// Opens the owner's own folder, with a copy of their index.
    pub async fn of_owner(owner: &Repository) -> Result<Self> {
        let index = Index::temporary(owner)?;
        let original = owner.git_dir().join("index");
        if original.exists() {
            copy_index(&original, index.file())?;
        }
        Ok(Self { files: owner.clone(), index, filters: Filters::of(owner).await?, trusted: None })
    }

    fn git(&self) -> Git {
        self.index.git().args(self.filters.switched_off())
    }

    /// Fills an empty folder from a commit of the owner's. No agent has a say in it, so git may run the filters.
    pub async fn check_out(&self, commit: &ObjectId) -> Result<()> {
        self.git().args(["-c", "checkout.workers=0", "read-tree", "--reset", "-u", commit]).run().await?;
        if self.filters.are_absent() {
            return Ok(());
        }
        // The filtered files are written again, because a filter's program may be one of the other files.
        let paths = self.git().args(["ls-files", "-z", ":(exclude,attr:!filter)"]).paths().await?;
        let filtered = self.filters.named(&paths.iter().collect::<Vec<_>>(), &self.files, Some(commit)).await?;
        if filtered.is_empty() {
            return Ok(());
        }
        for path in filtered.keys() {
            platform::remove_path(&self.files.file(path))?;
        }
        let writing = self.index.git().args(self.filters.required_to_smudge());
        let writing = writing.args(["checkout-index", "--index", "-z", "--stdin"]).records(filtered.keys());
        writing.starting_programs(true).run().await.map(drop)
    }

    /// Turns the files from one tree into another, and leaves alone those in which the trees agree.
    pub async fn switch(&self, from: &ObjectId, to: &ObjectId) -> Result<()> {
        if from == to {
            return Ok(());
        }
        self.git().args(["read-tree", "--reset", "-u", from, to]).run().await?;
        let smudged = self.smudge(self.files.changes_between(from, to).await?, to, self.files.top()).await?;
        // This has git forget their sizes, by which it would take them for modified.
        self.index.update(smudged).await
    }

    /// Gives every tracked file its content in `commit`, and removes all others that git does not ignore.
    pub async fn reset(&self, commit: &ObjectId) -> Result<()> {
        let differing = self.git().args(["diff-index", "-R", "-z", "--ignore-submodules=all", commit, "--"]);
        let changes = TreeChange::all_in(&differing.run().await?)?;
        let times: Vec<_> = changes
            .iter()
            .filter(|change| change.is_file())
            .map(|change| self.files.file(&change.path))
            .filter_map(|file| Some((stamp(&file)?.1, file)))
            .collect();
        self.git().args(["read-tree", "--reset", "-u", commit]).run().await?;
        self.git().args(["clean", "-ffdq"]).run().await?;
        self.index.update(self.smudge(changes, commit, self.files.top()).await?).await?;
        // Some tools, such as Python, take a file for unchanged if its size and the second of its time are the same.
        for (next_second, file) in times.into_iter().map(|(time, file)| (time + Duration::from_secs(1), file)) {
            if !file.is_symlink() && stamp(&file).is_some_and(|(_, time)| time < next_second) {
                fs::File::options().append(true).open(file)?.set_modified(next_second)?;
            }
        }
        Ok(())
    }

    /// Lists the paths that the index lacks, ignored or not. A folder that holds only such paths stands for them.
    pub async fn untracked_or_ignored(&self) -> Result<BTreeSet<GitPath>> {
        Ok(self.git().args(["ls-files", "-z", "--others", "--directory"]).paths().await?.into_iter().collect())
    }

    /// Writes the new files of `changes`, which lead to `tree`, into another folder.
    pub(super) async fn export(&self, tree: &ObjectId, changes: &[TreeChange], folder: &Path) -> Result<()> {
        // Git makes only the folders that a `/` ends, and on Windows this one ends in a `\`.
        fs::create_dir_all(folder)?;
        let index = Index::of(&self.files, tree).await?;
        let writing = index.git().args(self.filters.switched_off()).args(["checkout-index", "-z"]);
        let paths = changes.iter().filter(|change| !change.is_deletion()).map(|change| &change.path);
        writing.path_after("--prefix=", &folder.join("")).arg("--stdin").records(paths).run().await?;
        self.smudge(changes.to_vec(), tree, folder).await.map(drop)
    }

    /// Writes those of the files again that have a filter in `tree`, and gives them.
    async fn smudge(&self, mut files: Vec<TreeChange>, tree: &ObjectId, folder: &Path) -> Result<Vec<TreeChange>> {
        files.retain(TreeChange::is_file);
        let paths: Vec<_> = files.iter().map(|change| &change.path).collect();
        let chosen = self.filters_of(&paths, Some(tree)).await?.chosen;
        files.retain(|change| chosen.contains_key(&change.path));
        for TreeChange { path, object, .. } in &files {
            self.filters.smudge(&chosen[path], path, object, &folder.join(platform::path_from(path))).await?;
        }
        Ok(files)
    }

    /// Lists the paths that may differ from the index, and the folders that git could not look into.
    pub async fn touched(&self) -> Result<(BTreeSet<GitPath>, Vec<String>)> {
        let dirty = self.git().args(["diff-files", "-z", "--name-only", "--ignore-submodules=all"]).paths();
        let (dirty, (new, unreadable)) = tokio::try_join!(dirty, untracked(&self.index))?;
        let mut touched = BTreeSet::from_iter(dirty);
        for path in new {
            match path.strip_suffix(b"/") {
                Some(nested) => touched.extend(self.files.files_in(nested).await?),
                None => drop(touched.insert(path)),
            }
        }
        Ok((touched, unreadable))
    }

    /// Makes the index agree with the disk on these paths, and names the files that it had to leave out.
    pub async fn stage(&self, paths: impl IntoIterator<Item = &GitPath>) -> Result<Vec<Unstaged>> {
        let mut unstaged = Vec::new();
        let mut present = Vec::new();
        let mut absent = Vec::new();
        for path in paths {
            match self.readability(path) {
                Ok(true) => present.push(path),
                Ok(false) => absent.push(path),
                Err(_) => unstaged.push(Unstaged { path: show(path), why: "it cannot be read".into() }),
            }
        }
        self.unstage(&absent).await?;
        let plain: Vec<_> = present.iter().copied().filter(|path| !self.files.file(path).is_symlink()).collect();
        let Choice { chosen: filtered, refused } = self.filters_of(&plain, None).await?;
        present.retain(|path| !filtered.contains_key(*path) && !refused.contains_key(*path));
        unstaged.extend(refused.iter().map(|(path, filter)| Unstaged {
            path: show(path),
            why: format!("it has the filter {filter}, which the owner's branch does not use yet"),
        }));
        self.update(&["--add", "--replace"], &present).await?;
        if filtered.is_empty() {
            return Ok(unstaged);
        }

        // This has git find each file's mode, without storing its unfiltered content.
        self.update(&["--add", "--replace", "--info-only"], &filtered.keys().collect::<Vec<_>>()).await?;
        let mut cleaned = Vec::new();
        for entry in self.index.entries().await? {
            if let Some(filter) = filtered.get(&entry.path) {
                let object = self.filters.clean(filter, &entry.path, &self.files.file(&entry.path)).await?.to_string();
                cleaned.push(TreeChange { path: entry.path, old_mode: entry.mode.clone(), mode: entry.mode, object });
            }
        }
        self.index.update(cleaned).await?;
        Ok(unstaged)
    }

    /// Chooses the paths' filters by the owner's attributes, and by those of `tree` or else of this folder.
    async fn filters_of(&self, paths: &[&GitPath], tree: Option<&ObjectId>) -> Result<Choice> {
        self.filters.choose(paths, self.trusted.as_ref(), self.filters.named(paths, &self.files, tree).await?).await
    }

    /// Whether any of these paths of `tree` has one of the owner's filters.
    pub async fn filters_any(&self, paths: &[&GitPath], tree: &ObjectId) -> Result<bool> {
        let Choice { chosen, refused } = self.filters_of(paths, Some(tree)).await?;
        Ok(!chosen.is_empty() || !refused.is_empty())
    }

    /// Takes these paths out of the index, and leaves their files.
    pub async fn unstage(&self, paths: &[&GitPath]) -> Result<()> {
        self.update(&["--force-remove"], paths).await
    }

    pub async fn tree(&self) -> Result<ObjectId> {
        self.git().args(["write-tree", "--missing-ok"]).object().await
    }

    async fn update(&self, flags: &[&str], paths: &[&GitPath]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        self.git().args(["update-index", "-z"]).args(flags).arg("--stdin").records(paths).run().await.map(drop)
    }

    /// Says whether a file or a link is there. It fails if that cannot be read.
    fn readability(&self, path: &[u8]) -> io::Result<bool> {
        let file = self.files.file(path);
        match fs::symlink_metadata(&file) {
            Err(cause) if !matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Err(cause),
            _ if !self.files.has_file(path) => Ok(false),
            _ if file.is_symlink() => Ok(true),
            _ => fs::File::open(file).map(|_| true),
        }
    }

    /// Commits the owner's files as they are. An uncommitted file counts only if `is_wanted`.
    pub async fn snapshot(&self, is_wanted: impl Fn(&Path) -> bool) -> Result<Snapshot> {
        // Git overlooks edits to files that are assumed unchanged or skipped. What a sparse checkout leaves out has not
        // been deleted, though.
        let mut overlooked = self.index.entries().await?;
        overlooked.retain(|entry| {
            !entry.is_ordinary && !entry.is_submodule() && (!entry.is_skipped || self.files.has_file(&entry.path))
        });
        let overlooked: Vec<_> = overlooked.iter().map(|entry| &entry.path).collect();
        self.unstage(&overlooked).await?;

        let (mut touched, mut skipped) = self.touched().await?;
        touched.extend(overlooked.into_iter().cloned());
        touched.retain(|path| is_wanted(&self.files.file(path)));
        let is_large =
            |path: &GitPath| fs::symlink_metadata(self.files.file(path)).is_ok_and(|file| file.len() > LARGEST_COPY);
        skipped.extend(touched.extract_if(.., is_large).map(|path| show(&path)));
        skipped.extend(self.stage(&touched).await?.into_iter().map(|file| file.path));
        let (head, tree) = (self.files.head().await?, self.tree().await?);
        Ok(Snapshot { commit: self.files.commit_change(&head, &tree, "Uncommitted files").await?, skipped })
    }

    /// Gives a job's own repository an index that knows how the files stand.
    pub fn copy_index_to(&self, path: &Path) -> Result<()> {
        Ok(copy_index(self.index.file(), path)?)
    }
}

impl Repository {
    /// Lists the files in a folder that its own rules do not ignore, also where it holds repositories.
    pub async fn files_in(&self, folder: &[u8]) -> Result<Vec<GitPath>> {
        let mut folders = vec![[folder, b"/"].concat()];
        let mut files = Vec::new();
        while let Some(folder) = folders.pop() {
            for name in untracked(&Index::temporary(&self.with_files_of(&self.file(&folder)))?).await?.0 {
                let list = if name.ends_with(b"/") { &mut folders } else { &mut files };
                list.push([&folder[..], &name].concat());
            }
        }
        Ok(files)
    }
}

/// Lists the files that the index lacks and git does not ignore, and the folders that it could not open. A repository
/// among the files is listed as its folder, with a slash.
async fn untracked(index: &Index) -> Result<(Vec<GitPath>, Vec<String>)> {
    let output = index.git().args(["ls-files", "-z", "--others", "--exclude-standard"]).attempt().await?;
    ensure!(output.status.success(), "{}", complaint(&output));
    let unreadable =
        |line: &str| Some(line.strip_prefix("warning: could not open directory '")?.rsplit_once("': ")?.0.to_owned());
    let unreadable = String::from_utf8_lossy(&output.stderr).lines().filter_map(unreadable).collect();
    Ok((records(&output.stdout).map(Vec::from).collect(), unreadable))
}

/// Copies an index with its time, because git doubts the entries that are as young as the index.
fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    let mut original = fs::File::open(from)?;
    let mut copy = fs::File::create(to)?;
    io::copy(&mut original, &mut copy)?;
    copy.set_modified(original.metadata()?.modified()?)
}
