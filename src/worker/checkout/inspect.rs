//! Reading what a job has made of its checkout.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use anyhow::Result;
use sha2::{Digest, Sha256};

use super::{Checkout, HANDOUTS, submodules};
use crate::{
    domain::jobs::changes::ObjectId,
    system::git::{self, GitPath, Index, TreeChange},
};

/// The parts of a checkout's `.git` that are compared before and after.
const WATCHED: [&str; 7] = ["HEAD", "config", "packed-refs", "info/exclude", "info/attributes", "hooks", "refs"];

#[derive(Clone)]
pub struct Inspection {
    /// The job's start, with what the job has changed.
    pub tree: ObjectId,
    /// What it has changed of git's own state, as paths under `.git/`.
    pub in_git: Vec<String>,
    /// The changes that no commit can hold, each with its reason.
    pub unkept: Vec<String>,
    /// The links that were left out of `tree`.
    pub links: Vec<String>,
    /// What could not be read, so that a change to it may have been missed.
    pub unverified: Vec<String>,
}

impl Checkout {
    pub async fn inspect(&self) -> Result<Inspection> {
        self.put_back()?;
        // Our own index decides what is committed. The job's index is read only for what `git add --force` and `git rm
        // --cached` did.
        let own_index = self.record.folder.join(".git/index");
        let mut staged = Vec::new();
        if self.worktree.files.has_file(b".git/index") {
            // An index that cannot be read counts as having nothing staged.
            staged = self.repository.changes_staged_in(&own_index, &self.record.start.base).await.unwrap_or_default();
        }
        let mut found = self.read_files(&staged).await?;
        let mut changes = self.repository.changes_between(&self.record.ready, &found.tree).await?;

        let links = self.links_to_leave_out(&changes, &found.tree).await?;
        changes.retain(|change| !links.contains(&change.path));
        found.links = links.iter().map(|path| git::show(path)).collect();
        let untracked = staged.iter().filter(|change| change.is_deletion()).map(|change| change.path.clone());
        let untracked = self.repository.ignored_in(&found.tree, untracked.collect()).await?;
        changes.extend(untracked.into_iter().map(|path| TreeChange::deletion(path, &found.tree)));

        let has_new_address = changes.iter().any(|change| change.path == b".gitmodules");
        let added =
            staged.iter().filter(|change| change.concerns_a_submodule() && (has_new_address || !change.is_addition()));
        let mut submodules: BTreeSet<String> = added.map(|change| git::show(&change.path)).collect();
        let (before, now) = (&self.record.watched, self.watch().await?);
        for name in
            before.keys().chain(now.keys()).filter(|name| before.get(*name) != now.get(*name)).collect::<BTreeSet<_>>()
        {
            if name.starts_with(".git/") {
                found.in_git.push(name.clone());
            } else {
                submodules.insert(name.clone());
            }
        }
        found.in_git.extend((!staged.is_empty()).then(|| ".git/index".into()));
        found.unkept.extend(submodules.iter().map(|path| format!("{path}: it is a submodule")));

        // What `--prepare` wrote is no part of the change, unless the job changed that file too.
        found.tree = self.record.starting_tree.clone();
        if !changes.is_empty() {
            let index = Index::of(&self.repository, &found.tree).await?;
            index.update(changes).await?;
            found.tree = index.tree().await?;
        }
        Ok(found)
    }

    /// Brings our index up to date with the files, and gives its tree.
    pub(super) async fn read_files(&self, staged: &[TreeChange]) -> Result<Inspection> {
        let (mut touched, unverified) = self.worktree.touched().await?;
        let added = staged.iter().filter(|change| change.is_addition() && !change.concerns_a_submodule());
        touched.extend(added.map(|change| change.path.clone()));
        let is_in_submodule = |path: &GitPath| {
            let rest_after = |folder: &String| path.strip_prefix(folder.as_bytes()).map(|rest| rest.first().copied());
            self.submodules().any(|folder| matches!(rest_after(folder), Some(None | Some(b'/'))))
        };
        touched.retain(|path| {
            !is_in_submodule(path) && path.split(|byte| *byte == b'/').all(|part| part != HANDOUTS.as_bytes())
        });
        let unstaged = self.worktree.stage(&touched).await?;
        Ok(Inspection {
            tree: self.worktree.tree().await?,
            in_git: Vec::new(),
            unkept: unstaged.iter().map(|file| format!("{}: {}", file.path, file.why)).collect(),
            links: Vec::new(),
            unverified: unverified.into_iter().chain(unstaged.into_iter().map(|file| file.path)).collect(),
        })
    }

    /// Finds new links that stand in for a folder of dependencies: git would ignore that folder, or it lies outside.
    async fn links_to_leave_out(&self, changes: &[TreeChange], tree: &ObjectId) -> Result<BTreeSet<GitPath>> {
        let links = || changes.iter().filter(|change| change.is_new_link()).map(|change| &change.path);
        let inside = |link: &GitPath| [link, &b"/file"[..]].concat();
        let ignored = self.repository.ignored_in(tree, links().map(inside).collect()).await?;
        let top = dunce::canonicalize(&self.record.folder)?;
        let leads_out = |link: &GitPath| {
            dunce::canonicalize(self.worktree.files.file(link))
                .is_ok_and(|target| target.is_dir() && !target.starts_with(&top))
        };
        Ok(links().filter(|link| ignored.contains(&inside(link)) || leads_out(link)).cloned().collect())
    }

    fn submodules(&self) -> impl Iterator<Item = &String> {
        self.record.watched.keys().filter(|name| !name.starts_with(".git/"))
    }

    /// Returns the digests of the things that no commit can hold, as they are now.
    pub(super) async fn watch(&self) -> Result<BTreeMap<String, String>> {
        let mut digests = BTreeMap::new();
        for path in self.submodules() {
            digests.insert(path.clone(), submodules::digest(&self.worktree.files, path.as_bytes()).await?);
        }
        let mut pending: Vec<String> = WATCHED.iter().map(|name| format!(".git/{name}")).collect();
        while let Some(name) = pending.pop() {
            let path = self.record.folder.join(&name);
            match fs::symlink_metadata(&path) {
                Ok(file) if file.is_dir() => {
                    let children = fs::read_dir(path)?.flatten();
                    pending.extend(children.map(|child| format!("{name}/{}", child.file_name().to_string_lossy())));
                }
                Ok(file) if file.is_file() => {
                    drop(digests.insert(name, hex::encode(&Sha256::digest(fs::read(path)?)[..8])))
                }
                Ok(_) => drop(digests.insert(name, String::new())),
                Err(_) => {}
            }
        }
        Ok(digests)
    }

    /// Lists the paths in which a tree differs from the job's base, as they are named from the root.
    pub async fn changed_in(&self, tree: &ObjectId) -> Result<Vec<String>> {
        let start = &self.record.start;
        // The owner's uncommitted files are in a question's start, and are not the job's doing.
        let before = if self.record.can_write { &start.base } else { &start.commit };
        let changes = self.repository.changes_between(before, tree).await?;
        Ok(changes.iter().map(|change| self.name_from_root(&git::show(&change.path))).collect())
    }
}
