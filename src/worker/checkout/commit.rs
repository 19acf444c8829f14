//! Turning an inspected checkout into the task's one commit, its branch and its patch.

use std::{collections::BTreeSet, path::Path};

use anyhow::Result;

use super::{Checkout, Inspection, Record, branch};
use crate::{
    domain::{
        access::directory::Directory,
        jobs::{
            changes::{NetChange, ObjectId},
            run::Run,
        },
        secrets,
        talk::file,
        text,
    },
    system::{
        decode,
        git::{self, Diff},
    },
};

/// No patch is made if a file is larger than this, since git would take minutes over one that nobody could store.
const LARGEST_DIFFED: u64 = 4 * file::LARGEST as u64;

/// What a run's changes came to, besides what is in the run.
#[derive(Default)]
pub struct Committed {
    /// A patch was written.
    pub has_patch: bool,
    /// A line for each change that the commit lacks.
    pub unkept: Vec<String>,
    /// The files that still show a conflict.
    pub marked: Vec<String>,
}

impl Checkout {
    /// Puts the job's changes into `run`. A write job's are committed, and their patch is written to `patch`.
    pub async fn commit(&self, mut found: Inspection, run: &mut Run, patch: &Path) -> Result<Committed> {
        let Record { task, title, can_write, may_build, start, .. } = &self.record;
        let mut net = NetChange { unverified: found.unverified.clone(), ..self.net_change() };
        if !can_write {
            let touched = if *may_build {
                self.tracked_changes_in(&found.tree).await?
            } else {
                [self.changed_in(&found.tree).await?, found.in_git, found.unkept, found.links].concat()
            };
            // A violation is not cleared by a later run that behaves.
            run.changed_files.extend(touched);
            run.changed_files.sort();
            run.changed_files.dedup();
            run.changed_count = run.changed_count.max(run.changed_files.len());
            run.violation = run.changed_count > 0;
            run.net = net;
            return Ok(Committed::default());
        }

        self.keep_side_work(&mut found, &mut net).await?;
        if !found.links.is_empty() {
            net.add_note(&format!("These links to folders of dependencies were left out: {}.", found.links.join(", ")));
        }
        let mut committed = Committed { unkept: found.unkept, ..Committed::default() };
        if !start.conflicts.is_empty() {
            committed.marked = self.repository.marked_conflicts(&start.origin, &found.tree).await?;
            let mut untouched = BTreeSet::from_iter(start.conflicts.iter().cloned());
            let changes = self.repository.changes_between(&start.commit, &found.tree).await?;
            for path in changes.iter().map(|change| git::show(&change.path)).chain(committed.marked.clone()) {
                untouched.remove(&path);
            }
            if !untouched.is_empty() {
                let paths = text::preview(&Vec::from_iter(untouched).join(", "), 500);
                net.add_note(&format!(
                    "These were in conflict, and the job left them with one side's version: {paths}."
                ));
            }
        }
        let commit = self.repository.commit_work(task, title, &start.base, &found.tree).await?;
        let owner = self.repository.without_quarantine();
        if commit == start.base {
            branch::withdraw(&owner, task, start.previous.as_ref()).await?;
        } else {
            self.repository.import_commit(&commit, &start.trusted).await?;
            net.branch = Some(branch::publish(&owner, task, start.previous.as_ref(), &commit).await?);
            committed.has_patch = self.describe(&commit, &mut net, patch).await?;
        }
        run.changed_files = self.changed_in(&found.tree).await?;
        run.changed_count = run.changed_files.len();
        run.net = NetChange { commit: Some(commit), tree: start.is_replayable.then_some(found.tree), ..net };
        Ok(committed)
    }

    /// Lists the files of the job's start that a tree has changed or lacks, as they are named from the root.
    async fn tracked_changes_in(&self, tree: &ObjectId) -> Result<Vec<String>> {
        let mut changes = self.repository.changes_between(&self.record.start.commit, tree).await?;
        changes.retain(|change| !change.is_addition());
        Ok(changes.iter().map(|change| self.name_from_root(&git::show(&change.path))).collect())
    }

    /// Lists the change, and writes its patch unless the room must not get it.
    async fn describe(&self, commit: &ObjectId, net: &mut NetChange, patch: &Path) -> Result<bool> {
        let diff = Diff::between(&self.repository, &self.record.start.base, commit).await?;
        net.set_changes(diff.changes.clone());
        // The room screens a patch's text, but git takes a text in UTF-16 for binary, and compresses it.
        let adds_a_secret = |old: &[u8], new: &[u8]| {
            file::binary_type(new).is_none()
                && secrets::find_added(&decode::lossy(old), &decode::lossy(new), &Directory::default()).is_some()
        };
        if diff.largest_file().await? > LARGEST_DIFFED {
            net.withhold_patch("it is too large");
        } else if diff.any_binary(adds_a_secret).await? {
            net.withhold_patch("it holds a secret");
        } else {
            diff.write_patch(patch).await?;
            return Ok(true);
        }
        Ok(false)
    }
}
