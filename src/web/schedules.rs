//! Tasks that recur.

use askama::Template;
use axum::extract::Path;
use jiff::tz::TimeZone;

use super::{
    form::{Back, Posted, done},
    page::{Frame, Outcome, render_as},
    session::Visit,
    show::*,
};
use crate::{
    domain::{error::Error, time::Time},
    room::ScheduleView,
};

const MOST_SKIPPED: usize = 3;

#[derive(Template)]
#[template(path = "schedules.html")]
struct Schedules {
    frame: Frame,
    schedules: Vec<ScheduleView>,
}

/// By the clock that the schedule follows.
fn in_its_zone(schedule: &ScheduleView, time: &Time) -> String {
    let zone = schedule.rhythm.zone().unwrap_or(TimeZone::UTC);
    time.timestamp().to_zoned_datetime(zone).strftime("%a %-d %b, %H:%M").to_string()
}

/// Whether its last task would make it skip a run now.
fn is_held_up(schedule: &ScheduleView) -> bool {
    schedule.last.as_ref().is_some_and(|last| !last.status.is_final() && last.status != Status::Failed)
}

async fn list_page(visit: &Visit, refusal: Option<Error>) -> Outcome {
    let frame = Frame { refusal, ..visit.frame("Schedules", "/schedules").await? };
    render_as(frame.status(), Schedules { frame, schedules: visit.room.schedules(&visit.owner).await? })
}

pub async fn page(visit: Visit) -> Outcome {
    list_page(&visit, None).await
}

pub async fn run(Path(name): Path<String>, Posted(visit, Back { next }): Posted<Back>) -> Outcome {
    match done(visit.room.run_schedule(&visit.once(&name), &name).await) {
        Ok(()) => visit.tell(&next, &format!("Queued the task of {name}.")),
        Err(refusal) => list_page(&visit, Some(refusal)).await,
    }
}

pub async fn remove(Path(name): Path<String>, Posted(visit, _): Posted<Back>) -> Outcome {
    match done(visit.room.remove_schedule(&visit.once(&name), &name).await) {
        Ok(()) => visit.tell("/schedules", &format!("Removed the schedule {name}. The tasks that it made stay.")),
        Err(refusal) => list_page(&visit, Some(refusal)).await,
    }
}
