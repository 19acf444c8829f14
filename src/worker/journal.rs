//! What a worker keeps on disk about each task, so that neither its own death nor the room's absence loses or
//! repeats work.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::{backends::Fault, checkout::Ledger};
use crate::{
    domain::{
        access::token::sha256,
        id::{ClaimId, TaskId},
        jobs::run::{ErrorType, Run},
        to_json,
    },
    system::platform,
};

/// Part of the stored format: a field added later needs a default.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub task_id: TaskId,
    /// Empty until the first claim.
    pub claim_id: ClaimId,
    pub phase: Phase,
    pub thread_id: Option<String>,
    /// The room's newest redaction as the task's last run here began.
    pub last_redaction: Option<i64>,
    /// Whether the model has answered under this claim. Only the room keeps what it said, so a redaction reaches it.
    #[serde(alias = "turns", deserialize_with = "flag_or_list")]
    pub has_answered: bool,
    /// What its runs here have changed, which the room may not have heard. `None` when that is not known.
    pub changed: Option<BTreeSet<String>>,
}

/// Formats 1 and 2 kept the list of exchanges.
fn flag_or_list<'de, D: Deserializer<'de>>(stored: D) -> Result<bool, D::Error> {
    let stored = Value::deserialize(stored)?;
    Ok(stored == true || stored.as_array().is_some_and(|turns| !turns.is_empty()))
}

impl Entry {
    pub fn new(task_id: TaskId) -> Self {
        let claim_id = String::new().into();
        Self {
            task_id,
            claim_id,
            phase: Phase::Idle,
            thread_id: None,
            last_redaction: None,
            has_answered: false,
            changed: None,
        }
    }

    pub fn go_idle(&mut self) {
        self.phase = Phase::Idle;
        self.has_answered = false;
    }
}

/// Each is saved before the step that it names is taken.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Not ours now. It is kept in case the owner reassigns the task.
    Idle,
    Claiming {
        key: String,
        is_takeover: bool,
    },
    Running,
    Finished(Box<Report>),
    /// The owner has yet to approve the result.
    Delivered,
}

impl Phase {
    /// Whether only news of the task can give the worker something to do about it.
    pub fn is_at_rest(&self) -> bool {
        matches!(self, Self::Idle | Self::Delivered)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub key: String,
    pub run: Run,
    pub text: String,
    /// Of the task that the model was shown.
    #[serde(default)]
    pub version: Option<i64>,
}

impl Report {
    /// The failure to send in place of a report that cannot get through.
    pub fn too_large(&self, kept_in: &Path) -> Self {
        let cause = format!(
            "The answer was refused as too large, perhaps by a proxy. The worker keeps it in {}.",
            kept_in.display()
        );
        let fault = Fault::new(ErrorType::BackendError, cause);
        let run = Run { error_type: Some(fault.kind), ..self.run.clone() };
        Self { key: format!("{}-short", self.key), run, text: fault.to_string(), version: self.version }
    }
}

pub struct Journal {
    folder: PathBuf,
    _lock: fs::File,
}

impl Journal {
    pub fn open(home: &Path, worker: &str) -> Result<Self> {
        let folder = home.join("workers").join(worker);
        let created = platform::create_private_folder(home).and_then(|()| platform::create_private_folder(&folder));
        let lock = created.and_then(|()| platform::lock_folder(&folder)).with_context(|| {
            format!("cannot write to {}. Set BRIDGE_HOME to a folder of your own", folder.display())
        })?;
        Ok(Self {
            _lock: lock
                .with_context(|| format!("another worker runs as {worker}. Stop it, or add a second identity"))?,
            folder,
        })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The id comes from the room, so it is not trusted as a file name.
    pub fn name_for(task_id: &TaskId) -> String {
        format!("{:.16}", sha256(task_id))
    }

    fn path(&self, task_id: &TaskId, extension: &str) -> PathBuf {
        self.folder.join(Self::name_for(task_id)).with_extension(extension)
    }

    pub fn ledger(&self, task_id: &TaskId) -> Ledger {
        Ledger(self.path(task_id, "changes"))
    }

    fn write(&self, path: &Path, content: &str) -> Result<()> {
        platform::replace_file(path, content.as_bytes()).with_context(|| format!("cannot write {}", path.display()))
    }

    fn paths(&self) -> io::Result<Vec<PathBuf>> {
        fs::read_dir(&self.folder)?.map(|file| Ok(file?.path())).collect()
    }

    pub fn entries(&self) -> Result<Vec<Entry>> {
        let paths = self.paths()?;
        let entries = paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "json"));
        entries.map(|path| read_entry(path)).collect()
    }

    pub fn entry(&self, task_id: &TaskId) -> Result<Option<Entry>> {
        let path = self.path(task_id, "json");
        path.exists().then(|| read_entry(&path)).transpose()
    }

    pub fn save(&self, entry: &Entry) -> Result<()> {
        let path = self.path(&entry.task_id, "json");
        let content = to_json(entry);
        // Most steps leave the entry as it is, and a write waits for the disk.
        if fs::read_to_string(&path).is_ok_and(|saved| saved == content) {
            return Ok(());
        }
        self.write(&path, &content)
    }

    /// How the job's folder stood before the task's last run.
    pub fn snapshot_file(&self, task_id: &TaskId) -> PathBuf {
        self.path(task_id, "snapshot")
    }

    pub fn remove_snapshot(&self, task_id: &TaskId) -> Result<()> {
        remove(&self.snapshot_file(task_id))
    }

    pub fn remove(&self, task_id: &TaskId) -> Result<()> {
        remove(&self.path(task_id, "json"))
    }

    /// Keeps a report that the room will not take, for a person to read.
    pub fn set_aside(&self, task_id: &TaskId, report: &Report) -> Result<PathBuf> {
        let path = self.folder.join(format!("undelivered-{}-{}.md", Self::name_for(task_id), report.key));
        self.write(&path, &report.text).map(|()| path)
    }

    /// The task's reports that were set aside.
    pub fn undelivered(&self, task_id: &TaskId) -> Result<Vec<PathBuf>> {
        let start = format!("undelivered-{}-", Self::name_for(task_id));
        let mut paths = self.paths()?;
        paths.retain(|path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&start)));
        Ok(paths)
    }

    pub fn remove_undelivered(&self, task_id: &TaskId) -> Result<()> {
        self.undelivered(task_id)?.iter().try_for_each(|path| remove(path))
    }
}

fn read<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}

fn read_entry(path: &Path) -> Result<Entry> {
    read(path).with_context(|| format!("cannot read {}. Move it away to go on without it", path.display()))
}

fn remove(path: &Path) -> Result<()> {
    if path.exists() {
        fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
    }
    Ok(())
}
