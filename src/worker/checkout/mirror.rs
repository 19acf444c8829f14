//! Git trees of the owner's files as they are, uncommitted work included.
//!
//! They are built in a store and an index of our own, so the owner's repository is only read.

use std::{collections::BTreeSet, fs, path::Path, sync::Arc, time::SystemTime};

use anyhow::Result;

use crate::{
    domain::{access::token::sha256, jobs::changes::ObjectId},
    system::platform::Stamp,
    worker::{
        git::{Index, Repository},
        snapshot::{Area, Name, Snapshot},
    },
};

/// No patch could hold more.
const LARGEST_COPY: u64 = 25 << 20;

enum OnDisk {
    Absent,
    Copyable,
    /// Too large, or unreadable.
    Uncopyable,
}

fn on_disk(repository: &Repository, path: &[u8]) -> OnDisk {
    let file = repository.file(path);
    if !repository.has_file(path) {
        OnDisk::Absent
    } else if file.is_symlink()
        || fs::File::open(&file).and_then(|file| file.metadata()).is_ok_and(|file| file.len() <= LARGEST_COPY)
    {
        OnDisk::Copyable
    } else {
        OnDisk::Uncopyable
    }
}

pub struct Capture {
    pub index: Index,
    /// Too large or unreadable. The index has them as they were last staged, or not at all.
    pub uncopied: Vec<Vec<u8>>,
}

/// Takes the tracked files and these others. It starts from the owner's index, so git reads only what is dirty.
pub fn capture(repository: &Repository, others: Vec<Vec<u8>>, scratch: &Path) -> Result<Capture> {
    let index = Index::copy(repository, scratch)?;
    let mut entries = index.entries()?;
    let mut paths: BTreeSet<&[u8]> = others.iter().map(Vec::as_slice).collect();
    // What a sparse checkout leaves out has not been deleted.
    for entry in entries.extract_if(.., |entry| entry.is_skipped && !repository.has_file(&entry.path)) {
        paths.remove(&*entry.path);
    }
    index.remove(&entries.iter().filter(|entry| !entry.is_ordinary).map(|entry| &*entry.path).collect::<Vec<_>>())?;
    let dirty = index.dirty_paths()?;
    for entry in &entries {
        if entry.is_submodule || (entry.is_ordinary && !dirty.contains(&entry.path)) {
            paths.remove(&*entry.path);
        } else {
            paths.insert(&entry.path);
        }
    }
    let uncopied = stage(&index, repository, paths)?.into_iter().map(Vec::from).collect();
    Ok(Capture { index, uncopied })
}

/// Makes the index agree with the disk on these paths, and gives those for which it cannot.
fn stage<'a>(
    index: &Index,
    repository: &Repository,
    paths: impl IntoIterator<Item = &'a [u8]>,
) -> Result<Vec<&'a [u8]>> {
    let mut absent = Vec::new();
    let mut copyable = Vec::new();
    let mut uncopyable = Vec::new();
    for path in paths {
        match on_disk(repository, path) {
            OnDisk::Absent => absent.push(path),
            OnDisk::Copyable => copyable.push(path),
            OnDisk::Uncopyable => uncopyable.push(path),
        }
    }
    index.remove(&absent)?;
    index.add(&copyable)?;
    Ok(uncopyable)
}

/// A tree that follows the snapshots of an area.
pub struct Mirror {
    pub repository: Repository,
    prefix: Vec<u8>,
    index: Index,
    snapshot: Arc<Snapshot>,
    pub tree: ObjectId,
}

impl Mirror {
    pub fn new(area: &Area, snapshot: Arc<Snapshot>, store: &Path, scratch: &Path) -> Result<Self> {
        let repository = area.repository.with_store(store)?;
        let prefix = area.prefix();
        let files = snapshot.files().map(|name| [&prefix[..], &name.0].concat()).collect();
        let Capture { index, uncopied } = capture(&repository, files, scratch)?;
        let tree = repository.empty_tree()?;
        let mut mirror = Self { repository, prefix, index, snapshot, tree };
        mirror.enter_uncopied(uncopied.iter().map(Vec::as_slice).collect())?;
        mirror.tree = mirror.index.tree()?;
        Ok(mirror)
    }

    /// The mirror that a worker had when it died.
    pub fn resume(area: &Area, snapshot: Arc<Snapshot>, tree: ObjectId, store: &Path, scratch: &Path) -> Result<Self> {
        let repository = area.repository.with_store(store)?;
        let index = Index::of(&repository, &tree, scratch)?;
        Ok(Self { repository, prefix: area.prefix(), index, snapshot, tree })
    }

    /// Moves on to `now`, and gives the tree with which to compare it to see what was done since `began`.
    pub fn advance(&mut self, now: Arc<Snapshot>, began: SystemTime) -> Result<ObjectId> {
        let changed = now.changes_since(&self.snapshot);
        let has_new_rules = changed.iter().any(|name| name.0.ends_with(b".gitignore") || name.0.ends_with(b"/exclude"));
        // The files of a folder that was moved keep their stamps.
        let vanished: BTreeSet<_> =
            changed.iter().filter(|name| !now.has(name)).filter_map(|name| self.snapshot.digest(name)).collect();
        let files = changed.into_iter().filter(|name| !name.is_in_git());
        // Such a file of the owner's only came into git's view or left it.
        let (bystanders, edited): (Vec<_>, Vec<_>) = files.partition(|name| {
            has_new_rules
                && now.has(name) != self.snapshot.has(name)
                && !now.digest(name).is_some_and(|digest| vanished.contains(&digest))
                && fs::symlink_metadata(self.repository.file(&self.path(name)))
                    .is_ok_and(|file| Stamp::of(&file).predates(began))
        });
        let (shown, hidden): (Vec<_>, Vec<_>) = bystanders.into_iter().partition(|name| now.has(name));
        self.update(&shown, &hidden)?;
        let before = self.tree.clone();
        self.update(&edited, &[])?;
        self.snapshot = now;
        Ok(before)
    }

    fn path(&self, name: &Name) -> Vec<u8> {
        [&self.prefix[..], &name.0].concat()
    }

    fn update(&mut self, taken: &[Name], dropped: &[Name]) -> Result<()> {
        if taken.is_empty() && dropped.is_empty() {
            return Ok(());
        }
        self.index.reread_settings()?;
        let dropped: Vec<_> = dropped.iter().map(|name| self.path(name)).collect();
        self.index.remove(&dropped.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        let taken: Vec<_> = taken.iter().map(|name| self.path(name)).collect();
        self.enter_uncopied(stage(&self.index, &self.repository, taken.iter().map(Vec::as_slice))?)?;
        self.tree = self.index.tree()?;
        Ok(())
    }

    /// Each gets an id made from its stamp, so that a change to it shows.
    fn enter_uncopied(&self, paths: Vec<&[u8]>) -> Result<()> {
        let mut files = Vec::new();
        for path in paths {
            let stamp = fs::symlink_metadata(self.repository.file(path)).ok().map(|file| Stamp::of(&file));
            let mut id = sha256(&format!("{stamp:?}"));
            id.truncate(self.tree.len());
            files.push((path, id.try_into()?));
        }
        self.index.add_without_content(&files)
    }
}

pub struct Base {
    pub tree: ObjectId,
    /// The owner changed the same lines as the patch, so that the two could not be told apart.
    pub drops_later_edits: bool,
}

/// `tree` without a task's earlier patch, and with whatever the owner has done since.
pub fn without_patch(repository: &Repository, tree: &ObjectId, patch: &[u8], scratch: &Path) -> Result<Base> {
    let unchanged = Base { tree: tree.clone(), drops_later_edits: false };
    if patch.is_empty() {
        return Ok(unchanged);
    }
    let index = Index::of(repository, tree, scratch)?;
    let drops_later_edits = index.revert(patch).is_err();
    if drops_later_edits {
        index.load(tree)?;
        if index.restore_originals(patch).is_err() {
            // It was made from files that were never here.
            return Ok(unchanged);
        }
    }
    Ok(Base { tree: index.tree()?, drops_later_edits })
}
