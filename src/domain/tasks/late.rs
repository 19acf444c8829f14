//! What a holder sends after it has lost its claim. A result goes into the history, and a job's half-done work is
//! kept for whoever comes next.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Context, Mode, Status, Task, Transition};
use crate::domain::{
    access::{
        identity::{Caller, Identity},
        token::sha256,
    },
    id::ClaimId,
    jobs::run::Run,
    record::event::{Draft, Event, Kind, Verb},
    text,
    time::Time,
};

/// How long other workers wait for the work of a job that was cut off. Its worker needs seconds, unless it is dead.
const TIME_TO_HAND_IN: Duration = Duration::from_mins(1);

/// A job whose task was taken from it while it ran.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CutOff {
    pub worker: String,
    claim_id: ClaimId,
    /// Until then, no other worker starts the task.
    until: Time,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Facts {
    /// One byte of the result's hash: enough to know most repeats after a redaction, and too little to guess it by.
    mark: String,
}

impl Task {
    /// Returns the job that is cut off if `actor` ends the claim now.
    pub(super) fn job_cut_off_by(&self, actor: &str, now: Time) -> Option<CutOff> {
        let (worker, run) = (self.holder()?, self.run.as_ref()?);
        if self.status != Status::Claimed || worker == actor || !run.is_open() {
            return None;
        }
        let until = if run.is_unreported() && !self.is_stalled(now) { now.plus(TIME_TO_HAND_IN) } else { now };
        Some(CutOff { worker: worker.clone(), claim_id: self.claim_id.clone()?, until })
    }

    /// Returns the worker whose half-done work `taker` must wait for, and until when.
    pub(super) fn awaited_by(&self, taker: &Identity, now: Time) -> Option<(&str, Time)> {
        let CutOff { worker, until, .. } = self.cut_off.as_ref()?;
        (taker.is_worker() && taker.name != *worker && now < *until).then_some((worker, *until))
    }

    /// Whether the job under this claim was cut off, and `run` has something that the next one must carry on.
    pub fn is_awaiting(&self, worker: &str, claim_id: &str, run: &Run) -> bool {
        let was_cut_off = self.cut_off.as_ref().is_some_and(|job| job.worker == worker && *job.claim_id == *claim_id);
        was_cut_off && (self.mode == Mode::Write || run.violation)
    }

    /// Takes the run of the job that was cut off, if this is its report.
    pub fn keep_work(&self, worker: &str, claim_id: &str, run: &Run, at: Context) -> Option<Transition> {
        let mut next = Self { cut_off: None, ..self.successor() };
        next.take_run(run);
        self.is_awaiting(worker, claim_id, run).then(|| self.transition_to(next, worker, Verb::WorkKept, None, at))
    }

    /// Returns the event to log, unless the result is a repeat, and what to tell its sender.
    pub fn keep_late_result(
        &self,
        caller: &Caller,
        result: String,
        history: &[Event],
        now: Time,
    ) -> (Option<Draft>, &'static str) {
        const KEPT: &str = "Your result is kept in its history.";
        let facts = Facts { mark: text::head(&sha256(&result), 2).into() };
        for earlier in history.iter().filter(|event| event.verb == Verb::LateResult && event.actor == caller.name) {
            if earlier.details.as_ref() == Some(&result) {
                return (None, KEPT);
            }
            if earlier.is_redacted() && earlier.facts::<Facts>().is_some_and(|known| known == facts) {
                return (None, "Your result looks like one that the owner has redacted, so it was not kept again.");
            }
        }
        let event = Draft::new(&caller.name, Verb::LateResult, Kind::Task, &self.id, now);
        (Some(event.facts(&facts).details(Some(result))), KEPT)
    }
}
