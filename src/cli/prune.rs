//! Removing the branches and checkouts that hold nothing which would be lost.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::Serialize;

use super::{Session, saved};
use crate::{
    domain::{
        jobs::{changes::ObjectId, revision::Source},
        tasks::Status,
        text,
    },
    room::Changes,
    system::{
        git::{Integrator, Merge, Repository},
        platform,
    },
    worker::{self, Leftover},
};

#[derive(Default, Serialize)]
struct Pruned {
    dry_run: bool,
    branches: Vec<Branch>,
    checkouts: Vec<PathBuf>,
    /// The branches that stay.
    kept: Vec<Branch>,
}

#[derive(Serialize)]
struct Branch {
    repository: PathBuf,
    name: String,
    why: &'static str,
}

/// What a job's branch holds, from what can go to what must stay.
#[derive(Clone, Copy, PartialEq)]
enum Holding {
    Landed,
    /// The task was cancelled or rejected, and the room has its patch.
    Unwanted,
    Unlanded,
    Unfinished,
    /// There is no branch to compare it with.
    Unknown,
    /// Commits that are no task's result in this room, such as the owner's own.
    Other,
}

impl Holding {
    fn describe(self) -> &'static str {
        match self {
            Self::Landed => "its work is on your branch",
            Self::Unwanted => "its task was dropped, and `diff` still shows the change",
            Self::Unlanded => "its work is not on your branch",
            Self::Unfinished => "its task is not finished",
            Self::Unknown => "its project's branch is missing, or you are on no branch",
            Self::Other => "it holds commits of which the room has no copy",
        }
    }
}

impl Pruned {
    fn page(&self) -> String {
        let line = |branch: &Branch| format!("  {} in {}: {}\n", branch.name, branch.repository.display(), branch.why);
        let checkouts = self.checkouts.iter().map(|path| format!("  {}\n", path.display()));
        let removed: String = self.branches.iter().map(line).chain(checkouts).collect();
        let mut page = match (removed.is_empty(), self.dry_run) {
            (true, _) => "Nothing to remove.\n".into(),
            (false, true) => format!("Would remove:\n{removed}"),
            (false, false) => format!("Removed:\n{removed}"),
        };
        if !self.kept.is_empty() {
            page += &format!("Kept:\n{}", self.kept.iter().map(line).collect::<String>());
        }
        text::reveal(&page)
    }
}

impl Session {
    pub(super) async fn prune(&self, dry_run: bool) -> Result<()> {
        let mut pruned = Pruned { dry_run, ..Pruned::default() };
        for repository in self.known_repositories().await? {
            self.prune_branches(&repository, &mut pruned).await?;
        }
        for agent in self.room.directory().await?.identities.iter().filter(|agent| agent.is_worker()) {
            let (_lock, leftovers) = worker::leftovers(&self.config.home, &agent.name)?;
            for Leftover { path, kept_for } in leftovers {
                if let Some(task) = kept_for
                    && !self.room.changes(&self.owner, &task).await?.task.status.is_final()
                {
                    continue;
                }
                if !dry_run {
                    platform::remove_path(&path)?;
                }
                pruned.checkouts.push(path);
            }
        }
        self.out.show(&pruned, Pruned::page)
    }

    /// Those of the projects, of the workers' roots and of this folder, each once.
    async fn known_repositories(&self) -> Result<Vec<Repository>> {
        let home = &self.config.home;
        let mut folders: Vec<PathBuf> =
            self.projects().await?.into_iter().filter_map(|each| Some(each.file?.root)).collect();
        folders.extend(
            saved::names(home).iter().filter_map(|name| saved::read(home, name).ok()?.anchored(home).ok()?.root),
        );
        let agents = self.room.agents(&self.owner).await?;
        // What a worker says of its root counts only if the worker runs in this home.
        let local = agents.into_iter().filter(|agent| home.join("workers").join(&agent.identity.name).is_dir());
        folders.extend(local.filter_map(|agent| agent.root.map(PathBuf::from)));
        let mut repositories = BTreeMap::new();
        for folder in folders.iter().map(PathBuf::as_path).chain([Path::new(".")]) {
            if let Ok(repository) = Repository::containing(folder).await {
                repositories.entry(repository.common_dir().to_owned()).or_insert(repository);
            }
        }
        Ok(repositories.into_values().collect())
    }

    async fn prune_branches(&self, repository: &Repository, pruned: &mut Pruned) -> Result<()> {
        let format = "--format=%(objectname) %(refname:lstrip=2)";
        let listing = repository.git().args(["for-each-ref", format, "refs/heads/bridge/*", "refs/heads/bridge-*"]);
        let mut branches = Vec::new();
        let mut landed = BTreeSet::new();
        for line in listing.lines().await? {
            let Some((tip, name)) = line.split_once(' ') else { continue };
            let tip = ObjectId::try_from(tip.to_owned())?;
            // A branch that is named after no task of this room is none of ours.
            let id = text::head(&name["bridge/".len()..], 8);
            let Ok(changes) = self.room.changes(&self.owner, id).await else { continue };
            branches.push((name.to_owned(), self.holding(repository, &tip, &changes, &mut landed).await?, tip));
        }
        for (name, mut holding, tip) in branches {
            if holding == Holding::Unlanded && landed.contains(&tip) {
                holding = Holding::Landed;
            }
            let mut branch = Branch { repository: repository.top().into(), name, why: holding.describe() };
            let mut is_gone = matches!(holding, Holding::Landed | Holding::Unwanted);
            if is_gone && !pruned.dry_run && !repository.git().args(["branch", "-D", &branch.name]).succeeds().await? {
                (is_gone, branch.why) = (false, "it is checked out");
            }
            if is_gone { pruned.branches.push(branch) } else { pruned.kept.push(branch) }
        }
        Ok(())
    }

    /// `landed` gets the commits that landed work was built on, whose own lines later steps may have replaced.
    async fn holding(
        &self,
        repository: &Repository,
        tip: &ObjectId,
        Changes { task, work, missing, .. }: &Changes,
        landed: &mut BTreeSet<ObjectId>,
    ) -> Result<Holding> {
        if !task.status.is_final() {
            return Ok(Holding::Unfinished);
        }
        // A plan's branch holds only its steps' work, merged.
        if task.merged.as_ref().is_some_and(|merged| merged.commit == *tip) {
            return Ok(match task.status {
                _ if task.has_landed() => Holding::Landed,
                Status::Completed => Holding::Unlanded,
                _ => Holding::Unwanted,
            });
        }
        let scratch = tempfile::tempdir()?;
        let repository = repository.quarantined_in(scratch.path())?;
        let name = self.branch_of(task).await?.or(repository.current_branch().await?);
        let Some(name) = name else { return Ok(Holding::Unknown) };
        let Some(branch) = repository.branch_tip(&name).await? else { return Ok(Holding::Unknown) };
        if repository.merge_base(&branch, tip).await?.as_ref() == Some(tip) {
            return Ok(Holding::Landed);
        }
        let Some(own) = work.own()?.filter(|own| own.id.commit.as_ref() == Some(tip)) else {
            return Ok(Holding::Other);
        };
        let (Source::Job { base, .. } | Source::Format2 { base: Some(base), .. }) = &own.source else {
            return Ok(Holding::Other);
        };
        let read_patch = |id| self.room.read_patch(&self.owner, id);
        let mut integrator = Integrator::new(&repository, work, &read_patch).await?;
        let tree = repository.tree_of(&branch).await?;
        let changes_nothing = async |merge: Merge| {
            anyhow::Ok(merge.conflicts.is_empty() && repository.tree_of(&merge.commit).await? == tree)
        };
        if let Ok(whole) = integrator.integrate(&branch, std::slice::from_ref(&own.id)).await
            && changes_nothing(whole).await?
        {
            landed.extend(work.ancestors(own).into_iter().filter_map(|id| id.commit));
            return Ok(Holding::Landed);
        }
        Ok(match task.status {
            _ if changes_nothing(integrator.merge(Merge::at(&branch), &own.id, base, tip).await?).await? => {
                Holding::Landed
            }
            Status::Completed => Holding::Unlanded,
            _ if missing.is_empty() => Holding::Unwanted,
            _ => Holding::Other,
        })
    }
}
