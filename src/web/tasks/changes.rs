//! What a job changed: its files by kind, and their hunks on demand.

use askama::Template;
use axum::extract::{Path, Query, State};
use diffy::{
    Line,
    patch_set::{FileMode, FilePatch, ParseOptions, PatchSet},
};
use serde::{Deserialize, Serialize};

use crate::{
    config::projects,
    domain::{
        error::{Result, error},
        jobs::changes::{Change, Totals},
        talk::file::File,
        text,
    },
    room::{self, TaskView},
    system::{
        git::{Repository, patch::change_of},
        heavy,
    },
    web::{
        Shared,
        page::{Frame, Outcome, address, render},
        session::Visit,
        show::*,
    },
};

const FILES_PER_PAGE: usize = 500;
/// In bytes, with an allowance for each line's markup: for the hunks that a page brings unasked, and for the file that is asked for.
const UNASKED: usize = 300_000;
const ASKED: usize = 2_000_000;
const PER_LINE: usize = 40;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Place {
    skip: Option<usize>,
    /// The position of the file to open.
    file: Option<usize>,
}

#[derive(Default)]
struct Hunks {
    /// Each with its class.
    lines: Vec<(&'static str, String)>,
    is_cut: bool,
}

struct Entry {
    position: usize,
    change: Change,
    mode: Option<&'static str>,
    /// `None` if they did not fit on this page.
    hunks: Option<Hunks>,
}

#[derive(Default)]
struct Listing {
    totals: Totals,
    entries: Vec<Entry>,
}

fn mode_of(patch: &FilePatch<'_, [u8]>) -> Option<&'static str> {
    match patch.new_mode().filter(|new| patch.old_mode() != Some(new))? {
        FileMode::Regular => patch.old_mode().map(|_| "now a plain file"),
        FileMode::Executable => Some("executable"),
        FileMode::Symlink => Some("symbolic link"),
        FileMode::Gitlink => Some("submodule"),
    }
}

/// As many lines as `budget` pays for.
fn hunks_of(patch: &FilePatch<'_, [u8]>, budget: &mut usize) -> Hunks {
    let mut hunks = Hunks::default();
    for hunk in patch.patch().as_text().into_iter().flat_map(|text| text.hunks()) {
        hunks.lines.push(("hunk", format!("@@ -{} +{} @@", hunk.old_range(), hunk.new_range())));
        for line in hunk.lines() {
            let (class, sign, content) = match line {
                Line::Context(content) => ("kept", ' ', content),
                Line::Delete(content) => ("removed", '-', content),
                Line::Insert(content) => ("inserted", '+', content),
            };
            let Some(rest) = budget.checked_sub(content.len() + PER_LINE) else {
                return Hunks { is_cut: true, ..hunks };
            };
            *budget = rest;
            let content = text::reveal(&String::from_utf8_lossy(content));
            hunks.lines.push((class, format!("{sign}{}", content.trim_end_matches('\n'))));
        }
    }
    hunks
}

fn listing(patch: &[u8], place: Place) -> Result<Listing> {
    let unreadable = |cause| error!(Conflict, "its patch cannot be shown: {cause}. Download it instead.");
    let mut files = Vec::new();
    for file in PatchSet::parse_bytes(patch, ParseOptions::gitdiff()) {
        let file = file.map_err(unreadable)?;
        files.push((change_of(&file), file));
    }
    files.sort_by_key(|(change, _)| change.change);
    let mut listing = Listing { totals: Totals::of(files.iter().map(|(change, _)| change)), entries: Vec::new() };
    let mut budget = UNASKED;
    for (position, (change, file)) in files.into_iter().enumerate().skip(place.skip.unwrap_or(0)).take(FILES_PER_PAGE) {
        let is_asked_for = place.file == Some(position);
        let allowance = if is_asked_for { ASKED } else { budget.min(UNASKED / 5) };
        let mut left = allowance;
        let hunks = Some(hunks_of(&file, &mut left)).filter(|hunks| is_asked_for || !hunks.is_cut);
        if hunks.is_some() && !is_asked_for {
            budget -= allowance - left;
        }
        listing.entries.push(Entry { position, mode: mode_of(&file), change, hunks });
    }
    Ok(listing)
}

#[derive(Template)]
#[template(path = "changes.html")]
struct Changes {
    frame: Frame,
    task: TaskView,
    place: Place,
    /// The listing is of all its parts together.
    is_merged: bool,
    /// A plan has one for each step that changed something.
    patches: Vec<(String, File)>,
    missing: Vec<String>,
    listing: Listing,
}

impl Changes {
    fn link_to(&self, position: &usize) -> String {
        let place = Place { file: Some(*position), ..self.place };
        format!("{}#change-{position}", address(&format!("/tasks/{}/changes", self.task.id), &place))
    }

    fn next_skip(&self) -> Option<usize> {
        Some(self.listing.entries.last()?.position + 1).filter(|shown| *shown < self.listing.totals.files())
    }
}

/// The whole of a change that has several parts. `None` if this home lacks the project's repository.
fn merged_patch(visit: &Visit, home: &std::path::Path, changes: &room::Changes) -> Option<Result<Vec<u8>>> {
    let root = projects::read(home, changes.task.project.as_ref()?).ok()?.root;
    let merging = async { visit.room.merged_patch(&visit.owner, changes, &Repository::containing(&root).await?).await };
    // Merging stays on one thread, and a handler must be able to move between them.
    Some(match tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(merging)) {
        Ok(Ok(patch)) => Ok(patch),
        Ok(Err(conflicts)) => Err(error!(Conflict, "it conflicts with the branch, or within itself: {conflicts}")),
        Err(cause) => Err(error!(Conflict, "its parts cannot be merged: {cause:#}.")),
    })
}

pub async fn page(State(console): Shared, visit: Visit, Path(id): Path<String>, Query(place): Query<Place>) -> Outcome {
    let task = visit.room.dossier(&visit.owner, &id, 0).await?.task;
    let changes = visit.room.changes(&visit.owner, &task.id).await?;
    let needs_merging = !changes.is_stored_whole() && changes.missing.is_empty();
    let merged = if needs_merging { merged_patch(&visit, &console.home, &changes) } else { None };
    let is_merged = merged.is_some();
    let patch = match (merged, changes.patches.last()) {
        (Some(merged), _) => merged,
        (None, Some((_, file))) if file.place.id() == &*task.id => {
            Ok(visit.room.read_range(file, 0, file.bytes).await?)
        }
        (None, _) => Ok(Vec::new()),
    };
    let listed = match patch {
        Ok(patch) if patch.is_empty() => Ok(Listing::default()),
        patch => patch.and_then(|patch| heavy::if_long(patch.len(), || listing(&patch, place))),
    };
    let frame = visit.frame(&task.title, &address(&format!("/tasks/{}/changes", task.id), &place)).await?;
    render(Changes {
        frame: Frame { refusal: listed.as_ref().err().cloned(), ..frame },
        task,
        place,
        is_merged,
        patches: changes.patches,
        missing: changes.missing,
        listing: listed.unwrap_or_default(),
    })
}
