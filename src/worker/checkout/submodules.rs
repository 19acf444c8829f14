//! A checkout's submodules. A job can read and build them, but a commit of the repository cannot hold a change to one.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::Result;
use sha2::{Digest, Sha256};

use super::{create::init, settings};
use crate::{
    domain::jobs::changes::ObjectId,
    system::{
        git::{self, Git, GitPath, Repository, Worktree},
        platform,
    },
};

/// Lists the path and the commit of each submodule.
pub async fn listed_in(repository: &Repository, commit: &ObjectId) -> Result<Vec<(GitPath, ObjectId)>> {
    let listing = repository.git().args(["ls-tree", "-r", "-d", "-z", "--full-tree", commit]).paths().await?;
    let submodule = |record: &GitPath| {
        let rest = record.strip_prefix(b"160000 commit ")?;
        let (commit, path) = rest.split_at(rest.iter().position(|byte| *byte == b'\t')?);
        Some((path[1..].into(), git::show(commit).try_into().ok()?))
    };
    Ok(listing.iter().filter_map(submodule).collect())
}

/// Fills each submodule from the owner's copy, or else from the address in the owner's commit, and names those that
/// stay empty. `may_fetch` says that the addresses in `folder` are the owner's. `stores` gets the object store of each
/// submodule that borrows from a copy.
pub async fn fill(
    owner: &Repository,
    folder: &Path,
    commit: &ObjectId,
    may_fetch: bool,
    stores: &mut Vec<PathBuf>,
) -> Result<Vec<String>> {
    let mut empty = Vec::new();
    for (path, commit) in listed_in(owner, commit).await? {
        let target = folder.join(platform::path_from(&path));
        match copy_at(&owner.file(&path), &commit).await {
            Some(copy) => {
                init(&copy, &target, &commit).await?;
                Worktree::of_job(&copy, &target, &target.join(".git/index"), &commit).await?.check_out(&commit).await?;
                stores.push(target.join(".git/objects"));
                empty.extend(Box::pin(fill(&copy, &target, &commit, may_fetch, stores)).await?);
            }
            None if !may_fetch => empty.push(format!("the submodule {}, of which there is no copy", git::show(&path))),
            None => {
                if let Err(cause) = fetch(owner, folder, &path).await? {
                    empty.push(format!("the submodule {}, which could not be fetched: {cause}", git::show(&path)));
                }
            }
        }
    }
    Ok(empty)
}

/// Fetches a submodule under the owner's settings, which may say how to reach it. The inner error is git's.
async fn fetch(owner: &Repository, folder: &Path, path: &[u8]) -> Result<Result<()>> {
    let config = folder.join(".git/config");
    let given = fs::read(&config)?;
    let including = Repository::at(folder).git().args(["config", "include.path"]);
    including.path(&owner.common_dir().join("config")).run().await?;
    // The owner's root may be a worktree of a bare repository.
    fs::File::options().append(true).open(&config)?.write_all(b"[core]\n\tbare = false\n")?;

    let update = ["--literal-pathspecs", "submodule", "--quiet", "update", "--init", "--checkout", "--recursive", "--"];
    let updating = Git::in_folder(folder).args(update).path(&platform::path_from(path)).starting_programs(true);
    let outcome = updating.run().await.map(drop);
    fs::write(&config, given)?;
    settings::forget_passwords(&folder.join(".git"))?;
    Ok(outcome)
}

/// Finds the owner's copy of a submodule, if it is there and has the commit.
async fn copy_at(folder: &Path, commit: &ObjectId) -> Option<Repository> {
    let copy = Repository::containing(folder).await.ok().filter(|copy| copy.top() == folder)?;
    copy.find_commit(commit).await.ok()?.and(Some(copy))
}

/// Returns a digest of the names and contents of the files in a submodule's folder. `files` is the checkout.
pub async fn digest(files: &Repository, path: &[u8]) -> Result<String> {
    if !fs::symlink_metadata(files.file(path)).is_ok_and(|folder| folder.is_dir()) {
        return Ok(String::new());
    }
    let paths: Vec<_> = files.files_in(path).await?.into_iter().map(|path| files.file(&path)).collect();
    let hashing = move || {
        let mut hasher = Sha256::new();
        for path in paths {
            let content = match fs::read_link(&path) {
                Ok(target) => target.into_os_string().into_encoded_bytes(),
                Err(_) => fs::read(&path)?,
            };
            hasher
                .update([&Sha256::digest(path.as_os_str().as_encoded_bytes())[..], &Sha256::digest(content)].concat());
        }
        io::Result::Ok(hex::encode(hasher.finalize()))
    };
    Ok(tokio::task::spawn_blocking(hashing).await??)
}
