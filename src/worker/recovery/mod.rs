//! What a worker does next about a task. Nothing here does I/O.
//!
//! The entry is saved before each step is taken, and a worker that starts again begins with [`Event::Woken`]. So a
//! death at any point loses no report and replays no work.

#[cfg(test)]
mod properties;
mod retries;

use std::path::PathBuf;

use super::journal::{Entry, Phase, Report};
use crate::domain::{error::Code, id::ClaimId, jobs::run::ErrorType, tasks::Status};

pub use self::retries::{Retries, Retry};

/// In bytes. Anything between a worker and its room lets this much through.
const SHORT_REPORT: usize = 8_000;

/// What just happened.
#[derive(Debug)]
pub enum Event {
    /// The worker has started, or there is news of the task.
    Woken,
    Offered {
        key: String,
        is_takeover: bool,
    },
    Claimed {
        claim_id: ClaimId,
    },
    /// The room refused the claim, or its renewal before the job.
    ClaimRefused,
    Read(Standing),
    /// The room no longer shows the task to this worker.
    Gone,
    Ran {
        report: Box<Report>,
        can_write: bool,
    },
    Accepted(Status),
    /// The report came after the claim was lost, and is kept in the task's history.
    TooLate,
    Refused {
        code: Code,
        kept_in: PathBuf,
    },
    Released,
}

/// How a task stands, as far as the next step depends on it.
#[derive(Debug, Clone, Copy)]
pub struct Standing {
    pub status: Status,
    /// This worker holds it.
    pub is_ours: bool,
    /// A run here may leave something behind.
    pub can_write: bool,
    /// The room knows of a run that a second one could repeat.
    pub has_begun: bool,
    /// The room knows of files that a run changed.
    pub has_changes: bool,
    /// It is a role's, so its last holder may have been any agent.
    pub is_covered: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    Claim {
        key: String,
    },
    Read,
    Run(Aim),
    /// Account for the job of a worker that died, without running it.
    Abandon,
    Deliver(Box<Report>),
    /// Give the task back, as nothing happened that a second run would repeat.
    Release(Box<Report>),
    /// Wait for news.
    Rest,
    /// Drop the entry, and whatever else is kept for the task.
    Forget,
}

/// What a run is for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Aim {
    Whole,
    /// What is left after an attempt that broke off.
    Remainder,
    /// A new version of a result that was sent back.
    Revision,
}

/// Brings the entry up to date with the event, and gives the next step.
pub fn next_step(entry: &mut Entry, event: Event) -> Step {
    match event {
        Event::Woken => resume(entry),
        Event::Offered { key, is_takeover } => {
            // What the journal has comes first. If the offer still stands afterwards, it will come again.
            if entry.phase == Phase::Idle {
                entry.phase = Phase::Claiming { key, is_takeover };
            }
            resume(entry)
        }
        Event::Claimed { claim_id } => {
            entry.claim_id = claim_id;
            entry.has_answered = false;
            Step::Read
        }
        Event::ClaimRefused if entry.claim_id.is_empty() => Step::Forget,
        Event::ClaimRefused | Event::TooLate | Event::Released => {
            entry.go_idle();
            Step::Read
        }
        Event::Read(task) => after_reading(entry, task),
        Event::Gone => Step::Forget,
        Event::Ran { report, can_write } => {
            let was_interrupted = report.run.error_type == Some(ErrorType::Interrupted);
            if was_interrupted && !can_write && report.run.changed_count == 0 {
                return Step::Release(report);
            }
            entry.phase = Phase::Finished(report);
            resume(entry)
        }
        Event::Accepted(status) => rest(entry, status),
        Event::Refused { code, kept_in } => match &entry.phase {
            // Left claimed, the task would stall and be run again.
            Phase::Finished(report) if code == Code::TooLarge && report.text.len() > SHORT_REPORT => {
                entry.phase = Phase::Finished(report.too_large(&kept_in).into());
                resume(entry)
            }
            Phase::Idle | Phase::Claiming { .. } | Phase::Running | Phase::Finished(_) | Phase::Delivered => {
                entry.go_idle();
                Step::Rest
            }
        },
    }
}

fn resume(entry: &Entry) -> Step {
    match &entry.phase {
        Phase::Claiming { key, .. } => Step::Claim { key: key.clone() },
        Phase::Finished(report) => Step::Deliver(report.clone()),
        Phase::Idle | Phase::Running | Phase::Delivered => Step::Read,
    }
}

fn after_reading(entry: &mut Entry, task: Standing) -> Step {
    let has_changed_here = entry.changed.as_ref().is_some_and(|paths| !paths.is_empty());
    match (&entry.phase, task.is_ours) {
        (Phase::Finished(_), _) => resume(entry),
        (Phase::Claiming { .. }, true) if task.is_covered => {
            Step::Run(if task.can_write && task.has_begun { Aim::Remainder } else { Aim::Whole })
        }
        (Phase::Claiming { is_takeover: false, .. }, true) if task.can_write && task.has_begun => {
            Step::Run(Aim::Remainder)
        }
        (Phase::Claiming { is_takeover: false, .. }, true) => Step::Run(Aim::Whole),
        (Phase::Claiming { is_takeover: true, .. } | Phase::Running, true) => {
            if task.can_write || task.has_changes || has_changed_here {
                Step::Abandon
            } else if entry.has_answered {
                Step::Run(Aim::Revision)
            } else {
                Step::Run(Aim::Whole)
            }
        }
        // The task has moved on, and no other report will say what the dead worker's job changed.
        (Phase::Running, false) if has_changed_here => Step::Abandon,
        (Phase::Delivered, true) => Step::Run(Aim::Revision),
        (Phase::Delivered, false) => rest(entry, task.status),
        (Phase::Idle, _) | (Phase::Claiming { .. } | Phase::Running, false) => {
            entry.go_idle();
            if task.status.is_final() { Step::Forget } else { Step::Rest }
        }
    }
}

/// After a report, which left the task in this status.
fn rest(entry: &mut Entry, status: Status) -> Step {
    if status.is_final() {
        return Step::Forget;
    }
    if may_come_back(status) {
        entry.phase = Phase::Delivered;
    } else {
        entry.go_idle();
    }
    Step::Rest
}

/// Whether the claim outlives a report that leads to this status.
fn may_come_back(status: Status) -> bool {
    !matches!(status, Status::Queued | Status::Claimed | Status::Failed)
}
