//! Reviewing a task's or a plan's change: its check, its diff, and the decision on it.

mod comments;
mod emphasis;
pub mod images;
mod listing;
mod patches;

use askama::Template;
use axum::{
    extract::{Path, Query, State},
    http::HeaderMap,
};
use serde::{Deserialize, Serialize};

use self::{
    comments::Feedback,
    listing::{FILES_PER_PAGE, Listing},
    patches::Whole,
};
use super::{
    Console, Shared,
    form::Posted,
    page::{Frame, Outcome, address, render_as},
    session::{Visit, is_live_update},
    show::*,
    tasks::decision,
};
use crate::{
    domain::{
        error::{Error, Result, error},
        jobs::{changes::Kind, landing::LandingStatus, log},
    },
    room::{Changes, DecisionArgs, TaskDetail},
    system::{decode, heavy},
};

/// In characters, of the agent's result.
const RESULT: usize = 20_000;
const LOG_LINES: usize = 200;
/// As `since`, it asks for the whole change.
const THE_START: i64 = 0;

/// Which diff is shown, and which part of it.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct View {
    /// The event after which the change is read. Every link of the page keeps it, so the diff stays what it was.
    at: Option<i64>,
    /// The event after which the owner last looked.
    since: Option<i64>,
    skip: Option<usize>,
    /// The position of the file to open.
    file: Option<usize>,
}

#[derive(Template)]
#[template(path = "review.html")]
struct Review {
    frame: Frame,
    detail: TaskDetail,
    view: View,
    /// The earlier revision that it can be compared with, and the name of that view.
    comparison: Option<(i64, &'static str)>,
    changes: Changes,
    /// How many of the patches that the diff is made from are gone.
    gaps: usize,
    /// A newer revision than the one that is shown has arrived.
    is_outdated: bool,
    check_log: Option<String>,
    /// A live update has none, since it leaves the diff alone.
    listing: Option<Result<Listing>>,
    typed: Feedback,
}

impl Review {
    fn address(&self, view: View) -> String {
        address(&format!("/tasks/{}/changes", self.detail.task.id), &view)
    }

    fn is_partial(&self) -> bool {
        self.view.since != Some(THE_START)
    }

    fn link_since(&self, since: &i64) -> String {
        self.address(View { since: Some(*since), skip: None, file: None, ..self.view })
    }

    fn link_to_newest(&self) -> String {
        self.address(View::default())
    }

    fn link_to_file(&self, position: &usize) -> String {
        let skip = Some(position - position % FILES_PER_PAGE).filter(|skip| *skip > 0);
        format!("{}#change-{position}", self.address(View { file: Some(*position), skip, ..self.view }))
    }

    fn link_to_page(&self, skip: &usize) -> String {
        format!("{}#files", self.address(View { skip: Some(*skip), file: None, ..self.view }))
    }

    fn link_to_image(&self, blob: &str) -> String {
        let view = View { skip: None, file: None, ..self.view };
        address(&format!("/tasks/{}/images/{blob}", self.detail.task.id), &view)
    }
}

async fn check_log(visit: &Visit, TaskDetail { task, .. }: &TaskDetail) -> Result<Option<String>> {
    let Some(view) = &task.check else { return Ok(None) };
    let text = match &view.check.log {
        // A redacted log is not found.
        Some(id) if let Ok(file) = visit.room.file(&visit.owner, id).await => {
            log::tail(&decode::lossy(&visit.room.read_range(&file, 0, file.bytes).await?), LOG_LINES)
        }
        None if task.status == Status::InReview => visit.room.live_log(&visit.owner, &task.id, LOG_LINES).await?,
        _ => String::new(),
    };
    Ok(Some(text).filter(|text| !text.is_empty()))
}

async fn listing(
    console: &Console,
    visit: &Visit,
    (earlier, changes): (Option<&Changes>, &Changes),
    view: View,
) -> Result<Listing> {
    let Whole { patch, conflicts } = patches::whole(console, visit, changes).await?;
    let earlier = match earlier {
        Some(earlier) if !earlier.missing.is_empty() => return Err(error!(Conflict, "the earlier revision is gone.")),
        Some(earlier) => Some(patches::whole(console, visit, earlier).await?.patch),
        None => None,
    };
    let skip = view.skip.unwrap_or(0);
    heavy::if_long(patch.len() + earlier.as_ref().map_or(0, Vec::len), || {
        let mut listing = Listing::new(earlier.as_deref(), &patch, skip, view.file)?;
        listing.conflicts = conflicts;
        Ok(listing)
    })
}

async fn review(console: &Console, visit: &Visit, id: &str, asked: View, has_diff: bool) -> Result<Review> {
    let (room, owner) = (&visit.room, &visit.owner);
    // The version is read first, so that no form can accept more than the diff shows.
    let detail = room.task_detail(owner, id, RESULT).await?;
    let task = &detail.task;
    let at = asked.at.map_or(visit.seq, |at| at.clamp(0, visit.seq));
    let changes = room.changes_at(owner, &task.id, at).await?;
    let is_outdated = !changes.is_same_work_as(&room.changes(owner, &task.id).await?);

    let viewed = room.viewed(owner, &changes, at).await?;
    let since = asked.since.filter(|since| (THE_START + 1..at).contains(since));
    let comparison = match since.or(viewed.last).or(viewed.sent_back) {
        Some(since) if viewed.last.is_none() && Some(since) == viewed.sent_back => {
            Some((since, "Since you sent it back"))
        }
        since => since.map(|since| (since, "Since your last look")),
    };
    let is_a_result = matches!(task.status, Status::InReview | Status::ApprovalRequired);
    // Unasked, the page leaves out only what the owner has been shown.
    let since = if asked.since.is_none() && is_a_result { viewed.last } else { since };
    let earlier = match since {
        Some(since) => Some(room.changes_at(owner, &task.id, since).await?),
        None => None,
    };
    let view = View { at: Some(at), since: since.or(Some(THE_START)), ..asked };
    let listing = if has_diff { Some(listing(console, visit, (earlier.as_ref(), &changes), view).await) } else { None };
    let is_shown = matches!(listing, Some(Ok(_))) && (since.is_none() || since == viewed.last);
    let is_a_new_look = is_shown && is_a_result && !is_outdated && !viewed.is_known;
    if is_a_new_look && let Err(cause) = room.mark_viewed(owner, &changes, at).await {
        tracing::warn!(%cause, "a look at a change was not saved, so the next will show more");
    }
    let frame = visit.frame(&task.title, &address(&format!("/tasks/{}/changes", task.id), &view)).await?;
    Ok(Review {
        frame: Frame { is_busy: detail.open_check.is_some(), ..frame },
        listing,
        gaps: changes.missing.len() + earlier.map_or(0, |earlier| earlier.missing.len()),
        check_log: check_log(visit, &detail).await?,
        typed: Feedback::default(),
        detail,
        view,
        comparison,
        changes,
        is_outdated,
    })
}

pub async fn page(
    State(console): Shared,
    visit: Visit,
    request: HeaderMap,
    Path(id): Path<String>,
    Query(view): Query<View>,
) -> Outcome {
    let page = review(&console, &visit, &id, view, !is_live_update(&request)).await?;
    render_as(page.frame.status(), page)
}

/// Shows the newest revision, in case that is why.
async fn refused(console: &Console, visit: &Visit, id: &str, view: View, typed: Feedback, refusal: Error) -> Outcome {
    let is_outdated = review(console, visit, id, view, false).await?.is_outdated;
    let view = if is_outdated { View::default() } else { view };
    let page = review(console, visit, id, view, true).await?;
    let frame = Frame { refusal: Some(refusal), ..page.frame };
    render_as(frame.status(), Review { frame, typed, ..page })
}

pub async fn decide(
    State(console): Shared,
    Path(id): Path<String>,
    Query(view): Query<View>,
    Posted(visit, typed): Posted<Feedback>,
) -> Outcome {
    let task_id = visit.room.task_detail(&visit.owner, &id, 0).await?.task.id;
    let directory = visit.room.directory().await?;
    let deciding = async {
        let note = typed.note_for_decision(&directory)?;
        let ruling = DecisionArgs {
            task_id: task_id.to_string(),
            version: Some(typed.version),
            note,
            ..DecisionArgs::default()
        };
        decision::carry_out(&visit, &typed.action, ruling).await
    };
    match deciding.await {
        // What follows a send-back is a job, and the task's page shows that.
        Ok(told) if typed.sends_comments() => visit.tell(&format!("/tasks/{task_id}"), &told),
        Ok(told) => visit.tell(&format!("/tasks/{task_id}/changes"), &told),
        Err(refusal) => refused(&console, &visit, &task_id, view, typed, refusal).await,
    }
}
