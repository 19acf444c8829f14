//! The page of one task or plan.

use askama::Template;
use axum::extract::{Path, Query};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::{
    Choices,
    new::NewTask,
    picture::Picture,
    typed::{Editable, Typed},
};
use crate::{
    domain::{
        access::identity::{OWNER, ROOM},
        error::Error,
        record::event::Verb,
        tasks::inbox::Reason,
    },
    room::{History, HistoryLine, StatusReport, StepView, TaskDetail, TaskLink},
    web::{
        cards::{Card, Subject},
        page::{Frame, Outcome, address, filled, render_as},
        session::Visit,
        show::*,
    },
};

/// Of the events that a refused decision had not seen.
const MOST_MISSED: usize = 5;
const LOG_LINES: usize = 60;

/// Which part of the history is shown, and which event is marked.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Place {
    from: Option<i64>,
    event: Option<i64>,
}

/// The form that led here, if it was refused.
#[derive(Default)]
pub struct Refused {
    pub refusal: Option<Error>,
    pub typed: Typed,
    pub step: NewTask,
}

#[derive(Template)]
#[template(path = "task.html")]
struct TaskPage {
    frame: Frame,
    detail: TaskDetail,
    report: StatusReport,
    /// What a plan's steps need of the owner.
    cards: Vec<Card>,
    /// Present while a job, a check or a review runs.
    live_log: Option<String>,
    history: History,
    marked: Option<i64>,
    choices: Choices,
    typed: Typed,
    step: NewTask,
}

impl TaskPage {
    /// A decision that was refused leads back to where it was first made.
    fn next(&self) -> String {
        filled(&self.typed.next).unwrap_or_else(|| format!("/tasks/{}", self.detail.task.id))
    }

    fn is_marked(&self, event: &Option<i64>) -> bool {
        event.is_some() && *event == self.marked
    }

    /// The instructions and the result are shown above the history, and links to their events land there.
    fn is_shown_above(&self, line: &HistoryLine) -> bool {
        let instructions = self.detail.instructions_event.filter(|_| !self.detail.task.instructions.is_empty());
        [instructions, self.detail.result_event].contains(&Some(line.id))
    }

    /// What has happened since the version that a refused decision was made on.
    fn missed(&self) -> Vec<&HistoryLine> {
        let is_outdated = self.frame.refusal.is_some() && self.typed.version < self.detail.version;
        let unseen = self.detail.task.version.saturating_sub(self.typed.version);
        let count = if is_outdated { usize::try_from(unseen).unwrap_or(0).min(MOST_MISSED) } else { 0 };
        let is_a_version = |line: &&HistoryLine| {
            !matches!(line.action, Verb::LateResult | Verb::Redacted | Verb::TitleEdited | Verb::InstructionsEdited)
        };
        let mut lines: Vec<_> = self.history.lines.iter().map(|(line, _)| line).filter(is_a_version).collect();
        lines.drain(..lines.len().saturating_sub(count));
        lines
    }

    /// Whether the room wrote this line's details, which then are no agent's words.
    fn is_remark(line: &HistoryLine) -> bool {
        let is_printed = matches!(line.action, Verb::CheckFailed | Verb::CheckCouldNotRun | Verb::LandingBlocked);
        let is_rooms = line.actor == ROOM || matches!(line.action, Verb::Claimed | Verb::DependenciesChanged);
        is_rooms && !is_printed && line.review_id.is_none() && line.action != Verb::Submitted
    }

    /// The steps that a step could be made to wait for.
    fn step_links(&self) -> Vec<TaskLink> {
        let steps = self.detail.task.steps.iter();
        steps.filter(|step| !matches!(step.status, Status::Cancelled | Status::Rejected)).map(link_to).collect()
    }

    fn can_be_built_on(&self, step: &TaskLink) -> bool {
        let mut steps = self.detail.task.steps.iter().filter_map(|each| each.task.as_ref());
        steps.any(|each| each.id == step.id && each.status != Status::Failed && !each.is_blocked())
    }

    /// The unfinished steps that wait for this one.
    fn steps_after(&self, step: &StepView) -> Vec<TaskLink> {
        let waits = |other: &&StepView| other.depends_on.contains(&step.key) && !other.status.is_final();
        self.detail.task.steps.iter().filter(waits).map(link_to).collect()
    }
}

fn link_to(step: &StepView) -> TaskLink {
    TaskLink { id: step.id.clone(), title: step.title.clone(), status: step.status }
}

pub async fn render_task(visit: &Visit, id: &str, place: Place, Refused { refusal, typed, step }: Refused) -> Outcome {
    let (room, owner) = (&visit.room, &visit.owner);
    let detail = room.task_detail(owner, id, usize::MAX).await?;
    let task = &detail.task;
    let report = room.status_report(owner, &task.id).await?;
    let mut cards = Vec::new();
    for need in report.needs_you.iter().filter(|need| need.task_id != task.id) {
        cards.extend(Card::of_need(visit, need).await?);
    }
    let is_at_work = matches!(task.status, Status::Claimed | Status::InReview);
    let live_log = if is_at_work { Some(room.live_log(owner, &task.id, LOG_LINES).await?) } else { None };
    let is_busy = report.steps.iter().chain([&report.whole]).any(|part| part.since.is_some() && !part.is_abandoned);

    let history = room.history(owner, &task.id, place.from, place.event).await?;
    // Pinned, so that a live update adds to the history and takes nothing away.
    let pinned = Place { from: history.lines.first().map(|(line, _)| line.id), ..place };
    let frame = visit.frame(&task.title, &address(&format!("/tasks/{}", task.id), &pinned)).await?;
    let frame = Frame { refusal, is_busy, ..frame };
    // The list is long, and a busy page is read again every few seconds.
    let choices = match task.status.is_final() || task.is_plan() || is_busy {
        true => Choices::new(visit).await?,
        false => Choices::with_prerequisites(visit).await?,
    };
    let page = TaskPage { frame, detail, report, cards, live_log, history, marked: place.event, choices, typed, step };
    render_as(page.frame.status(), page)
}

pub async fn page(visit: Visit, Path(id): Path<String>, Query(place): Query<Place>) -> Outcome {
    render_task(&visit, &id, place, Refused::default()).await
}
