//! A patch as a reviewer reads it: files by folder, and their numbered lines.

use std::{
    sync::LazyLock,
    time::{Duration, Instant},
};

use diffy::patch_set::FileMode;
use regex::Regex;

use super::{
    emphasis::{self, Pieces},
    images::is_image,
};
use crate::{
    domain::{
        error::{Result, error},
        jobs::changes::{Change, Kind, Totals},
        text,
    },
    system::git::{
        interdiff::Interdiff,
        patch::{FileDiff, Line, Patch},
    },
};

pub const FILES_PER_PAGE: usize = 500;
/// With more files than this, each starts folded, so that the list can be taken in.
const MOST_UNFOLDED: usize = 25;
/// In bytes, with an allowance for each line's markup: for the lines that a page brings unasked, and for the file
/// that is asked for.
const UNASKED: usize = 600_000;
const ASKED: usize = 1_000_000;
const PER_LINE: usize = 90;
/// After this, lines are shown without marks on their words.
const PATIENCE: Duration = Duration::from_secs(1);

/// Only the path counts. A marker inside a file would let an agent fold any code away.
static GENERATED: LazyLock<Regex> = LazyLock::new(|| {
    let names = r"(?ix) (^|/) (dist | vendor | node_modules | generated | __generated__) /
        | (^|/) (package-lock\.json | npm-shrinkwrap\.json | pnpm-lock\.yaml | go\.sum | packages\.lock\.json) $
        | ( \.lock | \.min\.(js|css) | \.(js|css)\.map | \.pb\.(go|cc|h) | _pb2(_grpc)?\.py | \.generated\.\w+ ) $";
    Regex::new(names).expect("the pattern is valid")
});

pub struct Row {
    pub old: Option<usize>,
    pub new: Option<usize>,
    pub pieces: Pieces,
    /// Its line end, where that is part of what changed.
    pub ending: Option<&'static str>,
    /// Lines are left out above it.
    pub follows_gap: bool,
}

impl Row {
    /// Its class and its sign.
    pub fn kind(&self) -> (&'static str, &'static str) {
        match (self.old, self.new) {
            (None, _) => ("inserted", "+"),
            (_, None) => ("removed", "−"),
            _ => ("kept", ""),
        }
    }
}

pub struct Entry {
    pub position: usize,
    pub change: Change,
    /// What a reader could overlook in its lines, or would not find there.
    pub remarks: Vec<&'static str>,
    pub is_generated: bool,
    pub is_open: bool,
    /// Each with its caption.
    pub images: Vec<(&'static str, String)>,
    /// `None` if they did not fit on this page.
    pub rows: Option<Vec<Row>>,
    pub is_cut: bool,
}

impl Entry {
    pub fn folder(&self) -> &str {
        folder_and_name(&self.change).0
    }

    pub fn name(&self) -> &str {
        folder_and_name(&self.change).1
    }
}

pub struct Listing {
    pub totals: Totals,
    /// Of the whole change, of which this may be only what is new.
    pub file_count: usize,
    /// Each with its position.
    pub deleted: Vec<(usize, String)>,
    /// What it conflicts with on the branch as it is now.
    pub conflicts: Option<String>,
    entries: Vec<Entry>,
}

fn folder_and_name(change: &Change) -> (&str, &str) {
    change.path.rsplit_once('/').unwrap_or(("", &change.path))
}

fn parse(patch: &[u8]) -> Result<Patch<'_>> {
    Patch::parse(patch).map_err(|cause| error!(Conflict, "its patch cannot be shown: {cause}. Download it instead."))
}

impl Listing {
    /// With `earlier`, it has only what `patch` does differently. `asked` is the position of a file to show whole.
    pub fn new(earlier: Option<&[u8]>, patch: &[u8], skip: usize, asked: Option<usize>) -> Result<Self> {
        let (earlier, patch) = (earlier.map(parse).transpose()?, parse(patch)?);
        let files = patch.files();
        let file_count = files.len();
        let Interdiff { mut files, whole, dropped } = match &earlier {
            Some(earlier) => Interdiff::between(earlier.files(), files),
            None => Interdiff { files, whole: Default::default(), dropped: Default::default() },
        };
        files.sort_by(|a, b| folder_and_name(&a.change).cmp(&folder_and_name(&b.change)));
        let deleted = files.iter().enumerate().filter(|(_, file)| file.change.change == Kind::Deleted);

        let mut entries = Vec::new();
        let mut budget = UNASKED;
        let deadline = Instant::now() + PATIENCE;
        for (position, file) in files.iter().enumerate().skip(skip).take(FILES_PER_PAGE) {
            let is_generated = GENERATED.is_match(&file.change.path);
            let is_asked_for = asked == Some(position);
            let cost: usize = file.lines.iter().map(cost_of).sum();
            let is_shown = cost <= budget.min(UNASKED / if is_generated { 50 } else { 5 });
            budget -= if is_shown { cost } else { 0 };
            let is_whole = whole.contains(&file.change.path).then_some("its whole change, not only what is new");
            let is_dropped = dropped.contains(&file.change.path).then_some("no longer part of the change");
            entries.push(Entry {
                position,
                change: file.change.clone(),
                remarks: [mode_of(file), ends_of(file), is_whole, is_dropped].into_iter().flatten().collect(),
                is_generated,
                is_open: is_asked_for || (files.len() <= MOST_UNFOLDED && !is_generated),
                images: images_of(file),
                rows: (is_shown || is_asked_for).then(|| rows_of(&file.lines, deadline)),
                is_cut: is_asked_for && cost > ASKED,
            });
        }
        Ok(Self {
            totals: Totals::of(files.iter().map(|file| &file.change)),
            file_count,
            conflicts: None,
            deleted: deleted.map(|(position, file)| (position, file.change.path.clone())).collect(),
            entries,
        })
    }

    pub fn folders(&self) -> impl Iterator<Item = &[Entry]> {
        self.entries.chunk_by(|a, b| a.folder() == b.folder())
    }

    /// Where the next page starts, if there is one.
    pub fn next_skip(&self) -> Option<usize> {
        Some(self.entries.last()?.position + 1).filter(|shown| *shown < self.totals.files())
    }
}

fn cost_of(line: &Line) -> usize {
    line.text.len() + PER_LINE
}

fn mode_of(FileDiff { modes: [old, new], .. }: &FileDiff) -> Option<&'static str> {
    match (*new)? {
        FileMode::Symlink => Some("symbolic link"),
        FileMode::Gitlink => Some("submodule"),
        _ if old == new => None,
        FileMode::Regular => old.map(|_| "now a plain file"),
        FileMode::Executable => Some("executable"),
    }
}

/// The line without its end, and the name of that end.
fn split_end(line: &[u8]) -> (&[u8], &'static str) {
    match line {
        [content @ .., b'\r', b'\n'] => (content, "CRLF"),
        [content @ .., b'\n'] => (content, "LF"),
        content => (content, "no line end"),
    }
}

fn ends_of(file: &FileDiff) -> Option<&'static str> {
    let side = |is_on: fn(&&Line) -> bool| file.lines.iter().filter(is_on).map(|line| split_end(line.text).0);
    let is_alike = side(|line| line.old.is_some()).eq(side(|line| line.new.is_some()));
    (is_alike && !file.lines.is_empty()).then_some("only line ends")
}

fn images_of(file: &FileDiff) -> Vec<(&'static str, String)> {
    let sides = ["Before", "After"].into_iter().zip(file.blobs);
    let images = sides.filter_map(|(caption, blob)| Some((caption, blob?.to_owned())));
    if is_image(&file.change) { images.collect() } else { Vec::new() }
}

/// A byte that is not UTF-8 is shown by its number, so that a change to it can be seen.
fn spelled_out(line: &[u8]) -> String {
    let mut shown = String::new();
    for chunk in line.utf8_chunks() {
        shown += &text::reveal(chunk.valid());
        shown.extend(chunk.invalid().iter().map(|byte| format!("<0x{byte:02X}>")));
    }
    shown
}

/// As many as [`ASKED`] pays for.
fn rows_of(lines: &[Line], deadline: Instant) -> Vec<Row> {
    let has = |end| lines.iter().any(|line| split_end(line.text).1 == end);
    let has_mixed_ends = has("CRLF") && has("LF");
    let mut rows = Vec::new();
    let mut cost = 0;
    let mut last = [0, 0];
    for line in lines {
        cost += cost_of(line);
        if cost > ASKED {
            break;
        }
        let (content, ending) = split_end(line.text);
        let numbers = [line.old, line.new];
        rows.push(Row {
            old: line.old,
            new: line.new,
            pieces: vec![(false, spelled_out(content))],
            ending: (line.is_changed() && (has_mixed_ends || content == line.text)).then_some(ending),
            follows_gap: numbers.iter().zip(last).any(|(number, last)| number.is_some_and(|it| it.abs_diff(last) > 1)),
        });
        last = [line.old.unwrap_or(last[0]), line.new.unwrap_or(last[1])];
    }
    for block in rows.chunk_by_mut(|a, b| a.kind().0 != "kept" && b.kind().0 != "kept") {
        let (removed, inserted): (Vec<_>, Vec<_>) = block.iter_mut().partition(|row| row.new.is_none());
        let [mut removed, mut inserted] =
            [removed, inserted].map(|rows| rows.into_iter().map(|row| &mut row.pieces).collect::<Vec<_>>());
        emphasis::mark(&mut removed, &mut inserted, deadline);
    }
    rows
}
