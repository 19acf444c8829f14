//! The checkouts that no job needs any more.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::{
    Worker,
    checkout::Checkouts,
    journal::{Journal, Phase},
};
use crate::domain::id::TaskId;

pub struct Leftover {
    pub path: PathBuf,
    /// The task whose change it holds, because no commit could.
    pub kept_for: Option<TaskId>,
}

/// Lists a worker's checkouts, except those whose job has yet to be reported.
fn unused(journal: &Journal, checkouts: &Checkouts) -> Result<Vec<Leftover>> {
    let entries = journal.entries()?;
    let running = entries.iter().filter(|entry| entry.phase == Phase::Running);
    let in_use: Vec<PathBuf> =
        running.filter_map(|entry| entry.checkout.as_ref()).flat_map(|record| record.folders()).collect();
    let mut unused = Vec::new();
    for found in fs::read_dir(checkouts.folder()).into_iter().flatten() {
        let path = found?.path();
        let kept_for = entries.iter().map(|entry| entry.task_id.clone()).find(|task| checkouts.kept(task) == path);
        if !in_use.contains(&path) {
            unused.push(Leftover { path, kept_for });
        }
    }
    Ok(unused)
}

/// Lists the unused checkouts of a worker that is not running, for `prune`. The worker cannot start until the first
/// value is dropped.
pub fn leftovers(home: &Path, name: &str) -> Result<(impl Sized + use<>, Vec<Leftover>)> {
    let checkouts = Checkouts::of(&dunce::canonicalize(home)?, name);
    let journal = if checkouts.folder().exists() { Journal::open(home, name)? } else { None };
    let unused = match &journal {
        // A worker clears up after an earlier release when it first starts.
        Some(journal) if !journal.is_outdated()? => unused(journal, &checkouts)?,
        _ => Vec::new(),
    };
    Ok((journal, unused))
}

impl Worker {
    /// Removes what a dead worker was making or removing.
    pub(super) async fn clear_up(&self) -> Result<()> {
        self.journal.clear_scratch()?;
        for stray in unused(&self.journal, &self.host.checkouts)?.iter().filter(|each| each.kept_for.is_none()) {
            self.host.checkouts.discard(&stray.path).await?;
        }
        Ok(())
    }
}
