//! What a worker's job changed, and where to find it.

use std::ffi::OsStr;

use serde::{Deserialize, Serialize};

use super::revision::RevisionId;
use crate::domain::{id::FileId, is_default, text, words};

/// The list of changes is cut to this size, so that a task's reply keeps room for its text.
const LIST_BYTES: usize = 3_000;
const UNVERIFIED_BYTES: usize = 1_000;
const LONGEST_NOTE: usize = 600;
const LONGEST_PATH: usize = 300;

/// The full name of a git commit or tree. Being all hex, it can be neither a flag nor an expression.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ObjectId(String);

#[derive(Debug, thiserror::Error)]
#[error("not the name of a git object")]
pub struct NotAnObjectId;

impl TryFrom<String> for ObjectId {
    type Error = NotAnObjectId;

    fn try_from(name: String) -> Result<Self, NotAnObjectId> {
        let is_valid = matches!(name.len(), 40 | 64) && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_valid { Ok(Self(name.to_ascii_lowercase())) } else { Err(NotAnObjectId) }
    }
}

impl std::ops::Deref for ObjectId {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<OsStr> for ObjectId {
    fn as_ref(&self) -> &OsStr {
        self.0.as_ref()
    }
}

impl std::fmt::Display for ObjectId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

words! {
    /// In the order in which they are listed: what is hardest to notice comes first.
    pub enum Kind {
        Deleted,
        Renamed,
        Modified,
        Added,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// The path from the top of the repository.
    pub path: String,
    pub change: Kind,
    /// The old path of a renamed file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    pub added: u64,
    pub removed: u64,
    /// It has no lines to count.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub binary: bool,
}

impl Change {
    pub fn new(path: String, change: Kind) -> Self {
        Self { path, change, from: None, added: 0, removed: 0, binary: false }
    }

    pub fn name(&self) -> String {
        match &self.from {
            Some(from) => format!("{from} → {}", self.path),
            None => self.path.clone(),
        }
    }

    pub fn size(&self) -> String {
        if self.binary { "binary".into() } else { format!("+{} -{}", self.added, self.removed) }
    }
}

/// Counts all changes, also those that a cut list leaves out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Totals {
    pub deleted: usize,
    pub renamed: usize,
    pub modified: usize,
    pub added: usize,
    pub lines_added: u64,
    pub lines_removed: u64,
}

impl Totals {
    pub fn of<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Self {
        let mut totals = Self::default();
        for change in changes {
            match change.change {
                Kind::Deleted => totals.deleted += 1,
                Kind::Renamed => totals.renamed += 1,
                Kind::Modified => totals.modified += 1,
                Kind::Added => totals.added += 1,
            }
            totals.lines_added += change.added;
            totals.lines_removed += change.removed;
        }
        totals
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            deleted: self.deleted.saturating_add(other.deleted),
            renamed: self.renamed.saturating_add(other.renamed),
            modified: self.modified.saturating_add(other.modified),
            added: self.added.saturating_add(other.added),
            lines_added: self.lines_added.saturating_add(other.lines_added),
            lines_removed: self.lines_removed.saturating_add(other.lines_removed),
        }
    }

    fn by_kind(&self) -> [(Kind, usize); 4] {
        [
            (Kind::Deleted, self.deleted),
            (Kind::Renamed, self.renamed),
            (Kind::Modified, self.modified),
            (Kind::Added, self.added),
        ]
    }

    pub fn files(&self) -> usize {
        self.by_kind().iter().fold(0, |sum, (_, count)| sum.saturating_add(*count))
    }

    pub fn is_empty(&self) -> bool {
        self.files() == 0
    }
}

/// As in `1 deleted, 2 added, +14 -3`.
impl std::fmt::Display for Totals {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for (kind, count) in self.by_kind().into_iter().filter(|(_, count)| *count > 0) {
            write!(f, "{count} {kind}, ")?;
        }
        write!(f, "+{} -{}", self.lines_added, self.lines_removed)
    }
}

/// The net change of all a task's runs. Its fields stand among those of the run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NetChange {
    /// The changes, sorted by kind and cut to fit.
    pub changes: Vec<Change>,
    #[serde(skip_serializing_if = "Totals::is_empty")]
    pub change_totals: Totals,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<FileId>,
    /// Why there is no patch or what it lacks, and where the change is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch_note: Option<String>,
    /// Files that could not be read, so that a change to them may have been missed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unverified: Vec<String>,
    /// The owner's commit from which the work grew.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<ObjectId>,
    /// The first commit of the repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository: Option<ObjectId>,
    /// The inputs that no other input was built on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parents: Vec<RevisionId>,
    /// The parents conflicted with each other or with `origin`, so `base` has markers.
    #[serde(skip_serializing_if = "is_default")]
    pub resolves_conflicts: bool,
    /// The tree of `commit`, by which another clone knows that it has rebuilt the same files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tree: Option<ObjectId>,
    /// The patch of an earlier run that worked in place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<FileId>,
    /// `origin` merged with `parents`. The patch leads from here to `commit`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<ObjectId>,
    /// Only in format 2: a copy of the inputs' changes, which a redaction of those must reach.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_patch: Option<FileId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<ObjectId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
}

impl NetChange {
    pub fn set_changes(&mut self, mut changes: Vec<Change>) {
        changes.sort_by_key(|change| change.change);
        self.change_totals = Totals::of(&changes);
        self.changes = changes;
    }

    /// What may stand in the chain. Every field is named, so that a new one must be judged.
    pub(super) fn without_text(&self) -> Self {
        Self {
            changes: Vec::new(),
            change_totals: self.change_totals,
            patch: self.patch.clone(),
            patch_note: None,
            unverified: Vec::new(),
            origin: self.origin.clone(),
            repository: self.repository.clone(),
            parents: self.parents.clone(),
            resolves_conflicts: self.resolves_conflicts,
            tree: self.tree.clone(),
            replaces: self.replaces.clone(),
            base: self.base.clone(),
            base_patch: self.base_patch.clone(),
            commit: self.commit.clone(),
            branch: None,
        }
    }

    /// Cut to size, with `clean` applied to each text.
    pub(super) fn bounded(mut self, clean: impl Fn(&str) -> String) -> Self {
        let path = |path: &str| text::preview(&clean(path), LONGEST_PATH);
        self.changes.sort_by_key(|change| change.change);
        let changes = self.changes.into_iter().map(|change| Change {
            path: path(&change.path),
            from: change.from.as_deref().map(path),
            ..change
        });
        self.changes = within(LIST_BYTES, changes);
        self.unverified = within(UNVERIFIED_BYTES, self.unverified.iter().map(|name| path(name)));
        self.patch_note = self.patch_note.map(|note| text::preview(&clean(&note), LONGEST_NOTE));
        self.branch = self.branch.map(|branch| text::preview(&clean(&branch), text::TITLE));
        self
    }

    pub fn add_note(&mut self, note: &str) {
        self.patch_note = Some(match self.patch_note.take() {
            Some(first) => format!("{first} {note}"),
            None => note.into(),
        });
    }

    /// Says why the room gets no patch, and where the change is.
    pub fn withhold_patch(&mut self, why: &str) {
        let place = self.branch.as_ref().map_or("in the worker's root".into(), |name| format!("on the branch {name}"));
        self.add_note(&format!("The patch was not stored: {why}. The change is {place}."));
    }

    /// How many changes the list leaves out.
    pub fn unlisted(&self) -> usize {
        self.change_totals.files().saturating_sub(self.changes.len())
    }

    /// There are changes, or may be, and the room has no patch of them.
    pub fn lacks_patch(&self) -> bool {
        let is_unknown = self.commit.is_none() && self.patch_note.is_some();
        self.patch.is_none() && (!self.change_totals.is_empty() || is_unknown)
    }
}

/// The first items, as many as fit in so many bytes of JSON.
pub(super) fn within<T: Serialize>(mut bytes: usize, items: impl Iterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        let Some(rest) = bytes.checked_sub(crate::domain::to_json(&item).len() + 1) else { break };
        bytes = rest;
        kept.push(item);
    }
    kept
}
