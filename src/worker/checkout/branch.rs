//! The branches under `bridge/` in the owner's repository, which keep jobs' commits from being collected.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use crate::{
    domain::{
        id::TaskId,
        jobs::{
            changes::ObjectId,
            revision::{Commits, RevisionId},
        },
        spelling,
    },
    system::git::Repository,
};

/// Shortens a task's id for a branch's name. The id comes from the room, so only its hex digits are trusted.
fn short(task: &TaskId) -> String {
    spelling::short(task).replace(|c: char| !c.is_ascii_hexdigit(), "")
}

pub fn usual_name(task: &TaskId) -> String {
    format!("bridge/{}", short(task))
}

async fn tip(repository: &Repository, name: &str) -> Result<Option<ObjectId>> {
    repository.find_commit(&format!("refs/heads/{name}")).await
}

/// Finds the commit that a job has left on the task's usual branch, with its parent.
pub async fn find(repository: &Repository, task: &TaskId) -> Result<Option<Commits>> {
    let Some(commit) = tip(repository, &usual_name(task)).await? else { return Ok(None) };
    let content = repository.git().args(["cat-file", "commit", &commit]).run().await?;
    if !content.ends_with(format!(" {task}\n").as_bytes()) {
        return Ok(None);
    }
    Ok(repository.find_commit(&format!("{commit}^")).await?.map(|base| Commits { base, commit }))
}

/// Lists the task's branches that are at `commit`.
async fn at(repository: &Repository, task: &TaskId, commit: Option<&ObjectId>) -> Result<Vec<String>> {
    let Some(commit) = commit else { return Ok(Vec::new()) };
    let patterns = ["/", "-"].map(|separator| format!("refs/heads/bridge{separator}{}*", short(task)));
    let listing = repository.git().args(["for-each-ref", "--format=%(refname:lstrip=2)", "--points-at", commit]);
    listing.args(patterns).lines().await
}

/// Moves the task's branch from `previous` to `commit`. A branch that points elsewhere or is checked out stays, and
/// another is made.
pub async fn publish(
    repository: &Repository,
    task: &TaskId,
    previous: Option<&ObjectId>,
    commit: &ObjectId,
) -> Result<String> {
    let ours = at(repository, task, previous).await?;
    put(repository, ours.into_iter().chain([usual_name(task)]), task, previous, commit).await
}

/// Gives a branch to a commit that is not the task's result.
pub async fn publish_aside(repository: &Repository, task: &TaskId, commit: &ObjectId) -> Result<String> {
    put(repository, std::iter::empty(), task, None, commit).await
}

async fn put(
    repository: &Repository,
    names: impl Iterator<Item = String>,
    task: &TaskId,
    previous: Option<&ObjectId>,
    commit: &ObjectId,
) -> Result<String> {
    let suffix = format!("{}-{:.7}", short(task), &**commit);
    let mut refusal = None;
    // The last name is for a repository with a branch named `bridge`, which rules out `bridge/…`.
    for name in names.chain([format!("bridge/{suffix}"), format!("bridge-{suffix}")]) {
        match tip(repository, &name).await? {
            Some(tip) if tip == *commit => return Ok(name),
            Some(tip) if Some(&tip) != previous => {}
            _ => match repository.git().args(["branch", "--force", "--no-track", &name, commit]).run().await {
                Ok(_) => return Ok(name),
                Err(cause) => refusal = Some(cause),
            },
        }
    }
    bail!("cannot make the branch {}: {}", usual_name(task), refusal.map(|cause| cause.to_string()).unwrap_or_default())
}

/// Removes the branch of work that a later run has undone.
pub async fn withdraw(repository: &Repository, task: &TaskId, previous: Option<&ObjectId>) -> Result<()> {
    for name in at(repository, task, previous).await? {
        // Git refuses if the owner has it checked out, and then it stays.
        repository.git().args(["branch", "--quiet", "-D", &name]).succeeds().await?;
    }
    Ok(())
}

/// Removes each branch that is named after one of these revisions' tasks and points to its commit.
pub async fn remove_all(repository: &Repository, revisions: impl Iterator<Item = &RevisionId>) -> Result<()> {
    let ours: BTreeSet<_> = revisions.filter_map(|id| Some((short(&id.task), id.commit.as_deref()?))).collect();
    let listing =
        ["for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", "refs/heads/bridge/*", "refs/heads/bridge-*"];
    let lines = repository.git().args(listing).lines().await?;
    let is_ours = |(commit, name): &(&str, &str)| {
        name.get("bridge/".len()..).is_some_and(|rest| ours.contains(&(spelling::short(rest).into(), *commit)))
    };
    let names: Vec<&str> =
        lines.iter().filter_map(|line| line.split_once(' ')).filter(is_ours).map(|(_, name)| name).collect();
    if !names.is_empty() {
        repository.git().args(["branch", "--quiet", "-D"]).args(names).run().await?;
    }
    Ok(())
}
