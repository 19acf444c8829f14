//! The page of one task or plan.

use askama::Template;
use axum::extract::{Path, Query};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::{
    Choices,
    picture::Picture,
    typed::{Editable, Typed},
};
use crate::{
    domain::{error::Error, record::event::Verb},
    room::{Dossier, History, HistoryLine, Link, StepView},
    web::{
        page::{Frame, Outcome, address, filled, render_as},
        session::Visit,
        show::*,
    },
};

/// Of the events that a refused decision had not seen.
const MOST_MISSED: usize = 5;

/// Which part of the history is shown, and which event is marked.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Place {
    from: Option<i64>,
    event: Option<i64>,
}

#[derive(Template)]
#[template(path = "task.html")]
struct TaskPage {
    frame: Frame,
    dossier: Dossier,
    history: History,
    marked: Option<i64>,
    choices: Choices,
    typed: Typed,
}

impl TaskPage {
    /// A decision that was refused leads back to where it was first made.
    fn next(&self) -> String {
        filled(&self.typed.next).unwrap_or_else(|| format!("/tasks/{}", self.dossier.task.id))
    }

    fn is_marked(&self, event: &Option<i64>) -> bool {
        event.is_some() && *event == self.marked
    }

    /// The instructions and the result are shown above the history, and links to their events land there.
    fn is_shown_above(&self, line: &HistoryLine) -> bool {
        let instructions = self.dossier.instructions_event.filter(|_| !self.dossier.task.instructions.is_empty());
        [instructions, self.dossier.result_event].contains(&Some(line.id))
    }

    /// What has happened since the version that a refused decision was made on.
    fn missed(&self) -> Vec<&HistoryLine> {
        let is_outdated = self.frame.refusal.is_some() && self.typed.version < self.dossier.version;
        let unseen = self.dossier.task.version.saturating_sub(self.typed.version);
        let count = if is_outdated { usize::try_from(unseen).unwrap_or(0).min(MOST_MISSED) } else { 0 };
        let is_a_version = |line: &&HistoryLine| {
            !matches!(line.action, Verb::LateResult | Verb::Redacted | Verb::TitleEdited | Verb::InstructionsEdited)
        };
        let mut lines: Vec<_> = self.history.lines.iter().map(|(line, _)| line).filter(is_a_version).collect();
        lines.drain(..lines.len().saturating_sub(count));
        lines
    }

    fn has_changes(&self) -> bool {
        let mut runs = self.dossier.task.steps.iter().filter_map(|step| step.task.as_ref()?.run.as_ref());
        self.dossier.task.has_change || runs.any(|run| run.net.patch.is_some() || run.lacks_patch())
    }

    /// The unfinished steps that wait for this one.
    fn steps_after(&self, step: &StepView) -> Vec<Link> {
        let waits = |other: &&StepView| other.depends_on.contains(&step.key) && !other.status.is_final();
        let link = |other: &StepView| Link { id: other.id.clone(), title: other.title.clone(), status: other.status };
        self.dossier.task.steps.iter().filter(waits).map(link).collect()
    }
}

pub async fn render_task(visit: &Visit, id: &str, place: Place, typed: Typed, refusal: Option<Error>) -> Outcome {
    let dossier = visit.room.dossier(&visit.owner, id, usize::MAX).await?;
    let task = &dossier.task;
    let history = visit.room.history(&visit.owner, &task.id, place.from, place.event).await?;
    // Pinned, so that a live update adds to the history and takes nothing away.
    let pinned = Place { from: history.lines.first().map(|(line, _)| line.id), ..place };
    let frame = Frame { refusal, ..visit.frame(&task.title, &address(&format!("/tasks/{}", task.id), &pinned)).await? };
    let choices = Choices::new(visit, !task.status.is_final()).await?;
    render_as(frame.status(), TaskPage { frame, dossier, history, marked: place.event, choices, typed })
}

pub async fn page(visit: Visit, Path(id): Path<String>, Query(place): Query<Place>) -> Outcome {
    render_task(&visit, &id, place, Typed::default(), None).await
}
