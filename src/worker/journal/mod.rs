//! What a worker keeps on disk about each task, so that neither its own death nor the room's absence loses or
//! repeats work.

mod upgrade;

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{backends::Fault, checkout};
use crate::{
    domain::{
        access::token::sha256,
        id::{ClaimId, TaskId},
        jobs::{
            protocol::{AppendLog, RunReport},
            run::{ErrorType, Run},
        },
        spelling, to_json,
    },
    system::platform,
};

/// Part of the stored format: a field added later needs a default.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub task_id: TaskId,
    pub claim_id: ClaimId,
    pub phase: Phase,
    /// The run as far as it has come.
    pub run: Run,
    /// A model has been started where it can write, so running the job again could repeat something.
    pub may_have_written: bool,
    pub checkout: Option<Box<checkout::Record>>,
}

/// Each is saved before the step that it names is taken.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Idle,
    Running,
    Finished(Box<Report>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub key: String,
    pub run: Run,
    pub text: String,
    /// Of the task that the model was shown.
    #[serde(default)]
    pub version: Option<i64>,
    /// A patch waits beside the entry, and must be in the room first.
    #[serde(default)]
    pub has_patch: bool,
    /// Nothing happened that a second run would repeat, so the task can go back to the queue.
    #[serde(default)]
    pub is_release: bool,
    /// The end of the run's log, which must be in the room first.
    #[serde(default)]
    pub log: Vec<AppendLog>,
}

impl Entry {
    pub fn new(task_id: TaskId) -> Self {
        let claim_id = String::new().into();
        Self { task_id, claim_id, phase: Phase::Idle, run: Run::default(), may_have_written: false, checkout: None }
    }

    /// Drops every text, since only the room's can be redacted.
    pub fn go_idle(&mut self) {
        self.phase = Phase::Idle;
        self.run = Run { last_redaction: self.run.last_redaction, ..Run::default() };
    }

    /// The report of its run, which has ended with this answer or fault.
    pub fn report(&self, outcome: Result<String, Fault>) -> Report {
        let mut run = self.run.clone();
        let fault = outcome.as_ref().err();
        run.error_type = fault.map(|fault| fault.kind);
        run.reset_in_seconds = fault.and_then(|fault| fault.retry_after).map(|wait| wait.as_secs());
        Report {
            key: spelling::new_id(),
            is_release: run.error_type == Some(ErrorType::Interrupted) && !self.may_have_written && !run.violation,
            run,
            text: outcome.unwrap_or_else(|fault| fault.to_string()),
            version: None,
            has_patch: false,
            log: Vec::new(),
        }
    }

    /// Renews the lease. If this worker dies, the room then already knows whether part of the job may be done.
    pub fn renewal(&self, can_write: bool) -> RunReport {
        RunReport {
            task_id: self.task_id.to_string(),
            claim_id: self.claim_id.to_string(),
            run: to_json(&Run { partial_execution_possible: can_write, ..self.run.clone() }),
            text: None,
            idempotency_key: None,
            version: None,
            release: false,
        }
    }
}

impl Report {
    pub fn for_room(&self, entry: &Entry) -> RunReport {
        RunReport {
            run: to_json(&self.run),
            text: Some(self.text.clone()),
            idempotency_key: Some(self.key.clone()),
            version: self.version,
            release: self.is_release,
            ..entry.renewal(false)
        }
    }

    /// The failure to send in place of a report that cannot get through.
    pub fn too_large(&self, kept_in: &Path) -> Self {
        let cause = format!(
            "The answer was refused as too large, perhaps by a proxy. The worker keeps it in {}.",
            kept_in.display()
        );
        let fault = Fault::new(ErrorType::BackendError, cause);
        let run = Run { error_type: Some(fault.kind), ..self.run.clone() };
        Self { key: format!("{}-short", self.key), run, text: fault.to_string(), ..self.clone() }
    }
}

pub struct Journal {
    folder: PathBuf,
    _lock: fs::File,
}

/// The id comes from the room, so it is not trusted as a file name.
pub fn file_name(task_id: &TaskId) -> String {
    format!("{:.16}", sha256(task_id))
}

impl Journal {
    /// `None` if a running worker has it.
    pub fn open(home: &Path, worker: &str) -> Result<Option<Self>> {
        let folder = home.join("workers").join(worker);
        let created = platform::create_private_folder(home).and_then(|()| platform::create_private_folder(&folder));
        let lock = created.and_then(|()| platform::lock_folder(&folder)).with_context(|| {
            format!("cannot write to {}. Set BRIDGE_HOME to a folder of your own", folder.display())
        })?;
        Ok(lock.map(|_lock| Self { folder, _lock }))
    }

    /// For what each of a back end's threads has spent so far.
    pub fn tallies(&self) -> PathBuf {
        self.folder.join("tallies")
    }

    /// It is emptied when the worker starts.
    pub fn scratch(&self) -> PathBuf {
        self.folder.join("scratch")
    }

    pub fn clear_scratch(&self) -> io::Result<()> {
        platform::remove_folder(&self.scratch()).and_then(|()| fs::create_dir(self.scratch()))
    }

    /// For a file named after each tree that has passed a project's check.
    pub fn passes(&self) -> PathBuf {
        self.folder.join("passes")
    }

    fn path(&self, task_id: &TaskId, extension: &str) -> PathBuf {
        self.folder.join(file_name(task_id)).with_extension(extension)
    }

    /// Where a job's patch waits for the room.
    pub fn patch(&self, task_id: &TaskId) -> PathBuf {
        self.path(task_id, "patch")
    }

    fn write(&self, path: &Path, content: &str) -> Result<()> {
        platform::replace_file(path, content.as_bytes()).with_context(|| format!("cannot write {}", path.display()))
    }

    fn paths(&self) -> io::Result<Vec<PathBuf>> {
        fs::read_dir(&self.folder)?.map(|file| Ok(file?.path())).collect()
    }

    fn entry_paths(&self) -> io::Result<Vec<PathBuf>> {
        let mut paths = self.paths()?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
        Ok(paths)
    }

    pub fn entries(&self) -> Result<Vec<Entry>> {
        self.entry_paths()?.iter().map(|path| read(path)).collect()
    }

    pub fn entry(&self, task_id: &TaskId) -> Result<Option<Entry>> {
        let path = self.path(task_id, "json");
        path.exists().then(|| read(&path)).transpose()
    }

    pub fn save(&self, entry: &Entry) -> Result<()> {
        let path = self.path(&entry.task_id, "json");
        let content = to_json(entry);
        // Many steps leave the entry as it is, and a write waits for the disk.
        if fs::read_to_string(&path).is_ok_and(|saved| saved == content) {
            return Ok(());
        }
        self.write(&path, &content)
    }

    pub fn remove(&self, task_id: &TaskId) -> Result<()> {
        remove(&self.path(task_id, "json"))
    }

    pub fn remove_patch(&self, task_id: &TaskId) -> Result<()> {
        remove(&self.patch(task_id))
    }

    /// Keeps a report that the room will not take, for a person to read.
    pub fn set_aside(&self, task_id: &TaskId, report: &Report) -> Result<PathBuf> {
        let path = self.folder.join(format!("undelivered-{}-{}.md", file_name(task_id), report.key));
        self.write(&path, &report.text).map(|()| path)
    }

    /// The task's reports that were set aside.
    pub fn undelivered(&self, task_id: &TaskId) -> Result<Vec<PathBuf>> {
        let start = format!("undelivered-{}-", file_name(task_id));
        let mut paths = self.paths()?;
        paths.retain(|path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&start)));
        Ok(paths)
    }

    pub fn remove_undelivered(&self, task_id: &TaskId) -> Result<()> {
        self.undelivered(task_id)?.iter().try_for_each(|path| remove(path))
    }
}

fn read<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let reading = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    reading().with_context(|| format!("cannot read {}. Move it away to go on without it", path.display()))
}

fn remove(path: &Path) -> Result<()> {
    platform::remove_path(path).with_context(|| format!("cannot remove {}", path.display()))
}
