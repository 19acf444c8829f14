//! Reading what a patch changes.

use diffy::{
    Line,
    patch_set::{FileOperation, FilePatch, ParseOptions, PatchSet},
};

use crate::{
    domain::jobs::changes::{Change, Kind},
    system::decode,
};

pub fn changes_in(patch: &[u8]) -> anyhow::Result<Vec<Change>> {
    if patch.is_empty() {
        return Ok(Vec::new());
    }
    PatchSet::parse_bytes(patch, ParseOptions::gitdiff()).map(|file| Ok(change_of(&file?))).collect()
}

pub fn change_of(patch: &FilePatch<'_, [u8]>) -> Change {
    let name = |path: &[u8]| decode::lossy(path).into_owned();
    // Git puts `a/` and `b/` before every path but those of a rename.
    let plain = |path: &[u8]| name(path.get(2..).unwrap_or(path));
    let mut change = match patch.operation() {
        FileOperation::Delete(path) => Change::new(plain(path), Kind::Deleted),
        FileOperation::Create(path) => Change::new(plain(path), Kind::Added),
        FileOperation::Modify { modified, .. } => Change::new(plain(modified), Kind::Modified),
        FileOperation::Rename { from, to } => Change { from: Some(name(from)), ..Change::new(name(to), Kind::Renamed) },
        FileOperation::Copy { to, .. } => Change::new(name(to), Kind::Added),
    };
    change.binary = patch.patch().is_binary();
    for line in patch.patch().as_text().into_iter().flat_map(|text| text.hunks()).flat_map(|hunk| hunk.lines()) {
        change.added += u64::from(matches!(line, Line::Insert(_)));
        change.removed += u64::from(matches!(line, Line::Delete(_)));
    }
    change
}
