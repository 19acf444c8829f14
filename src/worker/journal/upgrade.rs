//! Bringing a journal of formats 1 and 2 up to date.
//!
//! Those kept a folder `NAME.changes` and a file `NAME.snapshot` beside each entry, and a record beside each checkout.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Entry, Journal, Phase, Report, file_name, read, remove};
use crate::{
    domain::{
        id::{ClaimId, TaskId},
        jobs::{
            changes::{NetChange, ObjectId},
            run::ErrorType,
        },
    },
    system::{
        git::{Diff, Worktree},
        platform,
    },
    worker::{
        backends::Fault,
        checkout::{Checkouts, Record},
        scope::{Serves, repository_of},
    },
};

#[derive(Deserialize)]
struct OldEntry {
    task_id: TaskId,
    claim_id: ClaimId,
    phase: OldPhase,
    thread_id: Option<String>,
}

/// The room now says all that `Claiming` and `Delivered` did.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum OldPhase {
    Idle,
    Claiming {},
    Running,
    Finished(Box<Report>),
    Delivered,
}

/// The file `account`: a job's change, and which of its patches the room still lacked.
#[derive(Deserialize)]
struct OldChange {
    net: NetChange,
    uploads: Vec<String>,
}

/// The file `start`, if a write job worked in place: the owner's files as it began.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum OldStart {
    InPlace { tree: ObjectId },
}

#[derive(Deserialize)]
struct OldCheckout {
    line: OldCommits,
}

#[derive(Deserialize)]
struct OldCommits {
    origin: ObjectId,
    base: ObjectId,
    commit: ObjectId,
}

fn is_old(entry: &Path) -> Result<bool> {
    Ok(read::<Value>(entry)?.get("run").is_none())
}

impl Journal {
    pub fn is_outdated(&self) -> Result<bool> {
        self.entry_paths()?.iter().try_fold(false, |any, path| Ok(any || is_old(path)?))
    }

    /// Each entry is replaced in one step, so a kill leaves a journal that can be upgraded again.
    pub async fn upgrade(&self, checkouts: &Checkouts, serves: &Serves) -> Result<()> {
        for path in self.entry_paths()? {
            let changes = path.with_extension("changes");
            if is_old(&path)? {
                self.save(&self.upgraded(read(&path)?, &changes, checkouts, serves).await?)?;
            }
            platform::remove_folder(&changes)?;
            remove(&path.with_extension("snapshot"))?;
        }
        Ok(())
    }

    async fn upgraded(&self, old: OldEntry, changes: &Path, checkouts: &Checkouts, serves: &Serves) -> Result<Entry> {
        let mut entry = Entry { claim_id: old.claim_id, ..Entry::new(old.task_id) };
        match old.phase {
            OldPhase::Idle | OldPhase::Claiming {} | OldPhase::Delivered => {}
            OldPhase::Finished(mut report) => {
                if let Ok(OldChange { net, uploads }) = read(&changes.join("account")) {
                    report.run.net = net;
                    report.has_patch = uploads.iter().any(|upload| upload == "patch");
                }
                if report.has_patch {
                    fs::copy(changes.join("net.patch"), self.patch(&entry.task_id))?;
                }
                entry.phase = Phase::Finished(report);
            }
            OldPhase::Running => {
                let Serves::Root(root) = serves else { return Ok(entry) };
                entry.phase = Phase::Running;
                entry.run.thread_id = old.thread_id;
                let folder = checkouts.folder().join(file_name(&entry.task_id));
                let salvaging = async {
                    match read(&folder.with_extension("json")) {
                        Ok(OldCheckout { line: OldCommits { origin, base, commit } }) => {
                            let record = Record::adopt(&entry.task_id, folder, root, origin, base, commit).await?;
                            entry.checkout = Some(record.into());
                            entry.may_have_written = true;
                            Ok(())
                        }
                        Err(_) => self.end_job_in_place(&mut entry, root, changes).await,
                    }
                };
                if let Err(cause) = salvaging.await {
                    // The room knows that the job was under way, and has it reported as interrupted.
                    tracing::warn!("the changes of a job that was running cannot be read: {cause:#}");
                    entry.go_idle();
                }
            }
        }
        Ok(entry)
    }

    /// Reports a job that died in the owner's root. Its files stay there, and format 2 can also give their patch.
    async fn end_job_in_place(&self, entry: &mut Entry, root: &Path, changes: &Path) -> Result<()> {
        let digests: BTreeMap<String, String> = read(&changes.with_extension("snapshot"))?;
        let repository = repository_of(root).await?.quarantined_in(changes)?;
        let head = repository.head().await?;
        let now = Worktree::of_owner(&repository).await?.snapshot(|_| true).await?.commit;
        for change in repository.changes_between(&head, &now).await? {
            let file = repository.file(&change.path);
            let Ok(name) = file.strip_prefix(root).map(|name| name.to_string_lossy().replace('\\', "/")) else {
                continue;
            };
            if digests.get(&name) != digest_of(&file).as_ref() {
                entry.run.changed_files.push(name);
            }
        }
        entry.run.changed_count = entry.run.changed_files.len();
        ensure!(entry.run.changed_count > 0, "it left none in {}", root.display());

        let mut has_patch = false;
        if let Ok(OldStart::InPlace { tree }) = read(&changes.join("start")) {
            let before = repository.commit_change(&head, &tree, "Before the job").await?;
            let earlier = fs::read(changes.join("earlier.patch"))?;
            let base = repository.without_patch(&before, &earlier).await?.unwrap_or(before);
            let diff = Diff::between(&repository, &base, &now).await?;
            diff.write_patch(&self.patch(&entry.task_id)).await?;
            entry.run.net.set_changes(diff.changes);
            has_patch = true;
        }
        entry.may_have_written = true;
        entry.run.partial_execution_possible = true;
        let message = format!("The worker died during this job. What it had changed is in {}.", root.display());
        let report = entry.report(Err(Fault::new(ErrorType::Interrupted, message)));
        entry.phase = Phase::Finished(Report { has_patch, ..report }.into());
        Ok(())
    }
}

/// As a snapshot has it for a plain file: of its kind, whether it is executable, and its content.
fn digest_of(path: &Path) -> Option<String> {
    let kind = [0, 1, u8::from(platform::is_executable(&fs::metadata(path).ok()?))];
    Some(hex::encode(&Sha256::new_with_prefix(kind).chain_update(fs::read(path).ok()?).finalize()[..16]))
}
