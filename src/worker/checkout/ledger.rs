//! What a worker keeps on disk about one task's changes, until the task is final.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::Result;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    domain::{
        access::directory::Directory,
        error::Code,
        id::FileId,
        jobs::changes::{Change, NetChange, ObjectId, Totals},
        talk::file,
        to_json,
    },
    system::platform,
    worker::{
        git::{Diff, Repository},
        snapshot::Area,
    },
};

/// Git would take minutes over a patch that nobody could store.
const LARGEST_DIFFED: u64 = 4 * file::LARGEST as u64;

#[derive(Clone)]
pub struct Ledger(pub PathBuf);

/// How a run began, so that it can be accounted for after a death.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    InPlace { tree: ObjectId, began: SystemTime },
    Isolated { checkout: String, can_write: bool },
}

/// A patch that waits in the ledger.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Upload {
    Patch,
    BasePatch,
}

/// Tells one state of a task's work from another.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Version(Option<ObjectId>, Option<FileId>, Totals);

impl Version {
    fn of(net: &NetChange) -> Self {
        Self(net.commit.clone(), net.patch.clone(), net.change_totals)
    }
}

/// A task's changes after its last run here.
#[derive(Default, Serialize, Deserialize)]
pub struct Account {
    pub net: NetChange,
    pub uploads: Vec<Upload>,
    /// Where the change itself is, as in `on the branch B`.
    pub place: String,
    /// From the root: the paths in the net change, and those that were in it before the last run.
    paths: BTreeSet<String>,
    earlier_paths: BTreeSet<String>,
}

impl Account {
    /// Corrects a list of what runs touched by what came of it.
    pub fn correct(&self, touched: &BTreeSet<String>) -> BTreeSet<String> {
        &(touched - &self.earlier_paths) | &self.paths
    }

    pub fn withhold_patch(&mut self, why: &str) {
        self.add_note(&format!("The patch was not stored: {why}. The change is {}.", self.place));
    }

    pub fn add_note(&mut self, note: &str) {
        self.net.patch_note = Some(match self.net.patch_note.take() {
            Some(first) => format!("{first} {note}"),
            None => note.into(),
        });
    }
}

/// The trees between which a task's change lies.
pub struct Trees<'a> {
    pub base: &'a ObjectId,
    /// Before the last run.
    pub previous: &'a ObjectId,
    pub now: &'a ObjectId,
}

/// The room screens a patch's text, but git takes a text in UTF-16 for binary, and compresses it.
fn hides_a_secret(diff: &Diff) -> Result<bool> {
    for content in diff.binary_contents() {
        if file::inspect(&content?, &Directory::default()).is_err_and(|refusal| refusal.code == Code::SecretDetected) {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Ledger {
    pub fn file(&self, upload: Upload) -> PathBuf {
        self.0.join(match upload {
            Upload::Patch => "net.patch",
            Upload::BasePatch => "base.patch",
        })
    }

    /// Where git keeps the objects of a job that works in the owner's root.
    pub fn objects(&self) -> PathBuf {
        self.0.join("objects")
    }

    /// Empty if there is none.
    pub fn patch(&self, upload: Upload) -> io::Result<Vec<u8>> {
        match fs::read(self.file(upload)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            read => read,
        }
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.0.join(name)).ok()?).ok()
    }

    fn write(&self, name: &str, content: &[u8]) -> Result<()> {
        fs::create_dir_all(&self.0)?;
        Ok(platform::replace_file(&self.0.join(name), content)?)
    }

    pub fn account(&self) -> Option<Account> {
        self.read("account")
    }

    /// Ours is newer if the room has heard nothing since our last run began. Otherwise it is dropped.
    pub fn account_unless_superseded(&self, told: &NetChange) -> Option<Account> {
        let told = Version::of(told);
        let account = self.account()?;
        if told == Version::of(&account.net) || Some(told) == self.read("heard") {
            return Some(account);
        }
        if let Err(cause) = platform::remove_folder(&self.0) {
            tracing::warn!("cannot remove {}: {cause}", self.0.display());
        }
        None
    }

    pub fn save(&self, account: &Account) -> Result<()> {
        self.write("account", to_json(account).as_bytes())
    }

    /// `told` is what the room knows as the run begins.
    pub fn begin(&self, start: &Start, told: &NetChange) -> Result<()> {
        self.write("heard", to_json(&Version::of(told)).as_bytes())?;
        self.write("start", to_json(start).as_bytes())
    }

    pub fn start(&self) -> Option<Start> {
        self.read("start")
    }

    pub fn keep_earlier_patch(&self, patch: &[u8]) -> Result<()> {
        fs::create_dir_all(&self.0)?;
        Ok(fs::write(self.0.join("earlier.patch"), patch)?)
    }

    /// The task's patch as the run began.
    pub fn earlier_patch(&self) -> io::Result<Vec<u8>> {
        fs::read(self.0.join("earlier.patch"))
    }

    /// Lists the change and writes its patch. `root` tells how paths are named.
    pub fn draw_up(
        &self,
        repository: &Repository,
        trees: Trees,
        root: &Area,
        place: String,
        scratch: &Path,
    ) -> Result<Account> {
        let diff = Diff::between(repository, trees.base, trees.now, scratch)?;
        let earlier = Diff::between(repository, trees.base, trees.previous, scratch)?;
        let from_root =
            |changes: &[Change]| changes.iter().flat_map(Change::paths).map(|path| root.name_of(path)).collect();
        let mut account = Account {
            place,
            paths: from_root(&diff.changes),
            earlier_paths: from_root(&earlier.changes),
            ..Account::default()
        };
        let is_written = self.write_patch(&diff, Upload::Patch)?;
        if let Some(path) = diff.without_content.first() {
            account.withhold_patch(&format!("{path} is too large, unreadable, or a submodule"));
        } else if !is_written {
            account.withhold_patch("it is too large");
        } else if hides_a_secret(&diff)? {
            account.withhold_patch("it holds a secret");
        } else if !diff.changes.is_empty() {
            account.uploads.push(Upload::Patch);
        }
        account.net.set_changes(diff.changes);
        Ok(account)
    }

    /// Whether it is small enough to be made.
    pub fn write_patch(&self, diff: &Diff, upload: Upload) -> Result<bool> {
        fs::create_dir_all(&self.0)?;
        fs::write(self.file(upload), "")?;
        if diff.changes.is_empty() {
            return Ok(true);
        }
        if diff.largest_file()? > LARGEST_DIFFED {
            return Ok(false);
        }
        diff.write_patch(&self.file(upload))?;
        fs::File::options().write(true).open(self.file(upload))?.sync_all()?;
        Ok(true)
    }
}
