//! Reading what a patch changes.

use anyhow::{Context, Result};
use diffy::{
    binary::{BinaryBlockKind, BinaryPatch},
    patch_set::{FileMode, FileOperation, FilePatch, ParseOptions, PatchSet},
};

use crate::{
    domain::{
        jobs::changes::{Change, Kind},
        talk::file,
    },
    system::decode,
};

const BASE_85: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

/// One file's part of a patch. Each pair has the old side first.
pub struct FileDiff<'a> {
    pub change: Change,
    pub modes: [Option<FileMode>; 2],
    /// The names of its contents. A side has none if the file is absent there, or if its content stays the same.
    pub blobs: [Option<&'a str>; 2],
    /// The lines of all its hunks. Where their numbers jump, a hunk ends.
    pub lines: Vec<Line<'a>>,
    /// The compressed content of a binary file, where the patch has it whole.
    pub(super) literals: [Option<&'a [u8]>; 2],
}

/// A line with its numbers. A removed line has no new one, and an inserted line no old one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Line<'a> {
    pub old: Option<usize>,
    pub new: Option<usize>,
    /// With its line end, if it has one.
    pub text: &'a [u8],
}

impl Line<'_> {
    pub fn is_changed(&self) -> bool {
        self.old.is_none() || self.new.is_none()
    }
}

pub fn changes_in(patch: &[u8]) -> Result<Vec<Change>> {
    Ok(Patch::parse(patch)?.files().into_iter().map(|file| file.change).collect())
}

/// Each file's section of the text, and what it says.
pub struct Patch<'a>(Vec<(&'a [u8], FilePatch<'a, [u8]>)>);

impl<'a> Patch<'a> {
    pub fn parse(text: &'a [u8]) -> Result<Self> {
        // Each line of content starts with a sign, so none can look like this.
        let starts = memchr::memmem::find_iter(text, b"\ndiff --git ").map(|at| at + 1);
        let bounds: Vec<usize> = [0].into_iter().chain(starts).chain([text.len()]).collect();
        let mut files = Vec::new();
        for section in bounds.windows(2).map(|bounds| &text[bounds[0]..bounds[1]]).filter(|it| !it.is_empty()) {
            let file = PatchSet::parse_bytes(section, ParseOptions::gitdiff()).next().context("it names no file")??;
            files.push((section, file));
        }
        Ok(Self(files))
    }

    pub fn files(&self) -> Vec<FileDiff<'_>> {
        self.0.iter().map(|(section, patch)| FileDiff::new(section, patch)).collect()
    }
}

impl<'a> FileDiff<'a> {
    fn new(section: &'a [u8], patch: &'a FilePatch<'a, [u8]>) -> Self {
        let literals = match patch.patch().as_binary() {
            Some(BinaryPatch::Full { forward, reverse }) => {
                [reverse, forward].map(|block| (block.kind == BinaryBlockKind::Literal).then_some(block.data.data))
            }
            _ => [None, None],
        };
        let (blobs, mode) = index_in(section).unwrap_or_default();
        let diff = Self {
            change: Change { binary: patch.patch().is_binary(), ..change_of(patch) },
            modes: [patch.old_mode(), patch.new_mode()].map(|named| named.copied().or(mode)),
            blobs,
            lines: Vec::new(),
            literals,
        };
        diff.with_lines(lines_of(patch))
    }

    pub(super) fn with_lines(mut self, lines: Vec<Line<'a>>) -> Self {
        self.change.added = lines.iter().map(|line| u64::from(line.old.is_none())).sum();
        self.change.removed = lines.iter().map(|line| u64::from(line.new.is_none())).sum();
        Self { lines, ..self }
    }

    /// The content with this name, if the patch holds all of it.
    pub fn content(&self, blob: &str) -> Option<Vec<u8>> {
        let side = self.blobs.iter().position(|name| *name == Some(blob))?;
        if !self.change.binary {
            let is_whole = matches!(self.change.change, Kind::Added | Kind::Deleted);
            return is_whole.then(|| self.lines.iter().flat_map(|line| line.text).copied().collect());
        }
        let compressed = from_base_85(self.literals[side]?)?;
        miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(&compressed, file::LARGEST).ok()
    }
}

fn change_of(patch: &FilePatch<'_, [u8]>) -> Change {
    let name = |path: &[u8]| decode::lossy(path).into_owned();
    // Git puts `a/` and `b/` before every path but those of a rename.
    let plain = |path: &[u8]| name(path.get(2..).unwrap_or(path));
    match patch.operation() {
        FileOperation::Delete(path) => Change::new(plain(path), Kind::Deleted),
        FileOperation::Create(path) => Change::new(plain(path), Kind::Added),
        FileOperation::Modify { modified, .. } => Change::new(plain(modified), Kind::Modified),
        FileOperation::Rename { from, to } => Change { from: Some(name(from)), ..Change::new(name(to), Kind::Renamed) },
        FileOperation::Copy { to, .. } => Change::new(name(to), Kind::Added),
    }
}

/// Reads the header `index OLD..NEW MODE`. It has a mode only if that stays the same.
fn index_in(section: &[u8]) -> Option<([Option<&str>; 2], Option<FileMode>)> {
    let header = section.split(|byte| *byte == b'\n').find_map(|line| line.strip_prefix(b"index "))?;
    let mut fields = str::from_utf8(header).ok()?.split(' ');
    let (old, new) = fields.next()?.split_once("..")?;
    let blobs = [old, new].map(|name| name.bytes().any(|digit| digit != b'0').then_some(name));
    Some((blobs, fields.next().and_then(|mode| mode.parse().ok())))
}

fn lines_of<'a>(patch: &'a FilePatch<'a, [u8]>) -> Vec<Line<'a>> {
    let mut lines = Vec::new();
    for hunk in patch.patch().as_text().into_iter().flat_map(|text| text.hunks()) {
        let mut old = hunk.old_range().start()..usize::MAX;
        let mut new = hunk.new_range().start()..usize::MAX;
        lines.extend(hunk.lines().iter().map(|line| match *line {
            diffy::Line::Context(text) => Line { old: old.next(), new: new.next(), text },
            diffy::Line::Delete(text) => Line { old: old.next(), new: None, text },
            diffy::Line::Insert(text) => Line { old: None, new: new.next(), text },
        }));
    }
    lines
}

/// Each line starts with a letter that counts its bytes. diffy's own decoder has no limit on what it inflates.
fn from_base_85(lines: &[u8]) -> Option<Vec<u8>> {
    let value = |digit: &u8| memchr::memchr(*digit, BASE_85);
    let mut bytes = Vec::new();
    for (count, digits) in lines.split(|byte| *byte == b'\n').filter_map(<[u8]>::split_first) {
        let end = bytes.len() + value(count)?.checked_sub(9)?;
        for group in digits.chunks(5) {
            let word = group.iter().try_fold(0, |word, digit| Some(word * 85 + value(digit)? as u64))?;
            bytes.extend(u32::try_from(word).ok()?.to_be_bytes());
        }
        bytes.truncate(end);
    }
    Some(bytes)
}
