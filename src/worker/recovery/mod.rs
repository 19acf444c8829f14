//! What a worker does next about a task. Nothing here does I/O.
//!
//! The entry is saved before each step is taken, and a worker that starts again begins with [`Event::Woken`]. So a
//! death at any point loses no report and replays no work.

#[cfg(test)]
mod properties;
mod retries;

use std::path::PathBuf;

pub use self::retries::{Retries, Retry};
use super::journal::{Entry, Phase, Report};
use crate::domain::{
    error::Code,
    id::{ClaimId, FileId},
    jobs::run::Run,
};

/// In bytes. Anything between a worker and its room lets this much through.
const SHORT_REPORT: usize = 8_000;

/// What just happened.
#[derive(Debug)]
pub enum Event {
    /// The worker has started, has claimed the task, or has news of it.
    Woken,
    Read(Standing),
    /// The claim was lost before the job began.
    NotBegun,
    Ran(Box<Report>),
    /// The patch's file in the room, or why it has none.
    Uploaded(Result<FileId, String>),
    /// The room has the report: as the task's outcome, or if it came too late in the task's history.
    Delivered,
    Refused {
        code: Code,
        kept_in: PathBuf,
    },
}

/// How the room says that a task stands.
#[derive(Debug)]
pub enum Standing {
    /// This worker holds it. `run` is what a run would start with.
    Held {
        claim_id: ClaimId,
        run: Box<Run>,
        is_under_way: bool,
        can_write: bool,
    },
    Elsewhere,
    Over,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    Read,
    Run,
    /// Account for the job of a worker that died, without running it again.
    Salvage,
    Upload,
    Deliver(Box<Report>),
    /// Wait for news.
    Rest,
    /// Drop whatever is kept for the task.
    Forget,
}

/// Brings the entry up to date with the event, and gives the next step.
pub fn next_step(entry: &mut Entry, event: Event) -> Step {
    match (event, &mut entry.phase) {
        (Event::Woken, _) => {}
        (Event::Read(Standing::Held { claim_id, run, is_under_way, can_write }), _) => {
            // A run that only the room knows of was begun by a worker whose journal is lost.
            let may_have_written = is_under_way && can_write;
            *entry = Entry {
                claim_id,
                run: *run,
                phase: Phase::Running,
                may_have_written,
                ..Entry::new(entry.task_id.clone())
            };
            return if is_under_way { Step::Salvage } else { Step::Run };
        }
        (Event::Read(Standing::Elsewhere), _) => return Step::Rest,
        (Event::Read(Standing::Over), _) => return Step::Forget,
        (Event::Ran(report), phase) => *phase = Phase::Finished(report),
        (Event::Uploaded(outcome), Phase::Finished(report)) => {
            report.has_patch = false;
            match outcome {
                Ok(file) => report.run.net.patch = Some(file),
                Err(why) => report.run.net.withhold_patch(&why),
            }
        }
        (Event::Delivered, _) => entry.go_idle(),
        // Left claimed, the task would stall and be run again.
        (Event::Refused { code: Code::TooLarge, kept_in }, Phase::Finished(report))
            if report.text.len() > SHORT_REPORT =>
        {
            **report = report.too_large(&kept_in);
        }
        (Event::NotBegun | Event::Refused { .. } | Event::Uploaded(_), _) => {
            entry.go_idle();
            return Step::Rest;
        }
    }
    match &entry.phase {
        Phase::Idle => Step::Read,
        Phase::Running => Step::Salvage,
        Phase::Finished(report) if report.has_patch => Step::Upload,
        Phase::Finished(report) => Step::Deliver(report.clone()),
    }
}
