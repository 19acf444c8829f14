//! A check or a landing, as a task of its own. Only its project's worker holds it, and it is in no list.

use std::time::Duration;

use super::{
    Context, Mode, Status, Task, TaskKind, Transition,
    eligibility::{Eligibility, Hold},
    flow::Wording,
};
use crate::domain::{
    access::identity::{Assignee, ROOM},
    id::{ClaimId, TaskId},
    jobs::{
        check::{Check, CheckStatus},
        duties::DutyOutcome,
        landing::Landing,
    },
    projects,
    record::event::Verb,
    spelling::short,
    time::Time,
};

/// A running worker renews a duty's lease about once a minute, so the owner soon hears of one that has died.
pub const LEASE: Duration = Duration::from_mins(4);
/// A running worker claims all its duties at once, however busy it is. So it is absent if one is still free after this
/// long.
const TIME_TO_CLAIM: Duration = Duration::from_secs(20);

impl Task {
    pub fn is_duty(&self) -> bool {
        matches!(self.kind(), TaskKind::Check | TaskKind::Landing)
    }

    /// Returns the task that this duty checks or lands.
    pub fn duty_to(&self) -> Option<&TaskId> {
        self.checks.as_ref().or(self.lands.as_ref())
    }

    /// Builds the duty that this task waits for, ready to be submitted.
    pub(super) fn new_duty(&self, at: Context) -> Option<(Self, Wording)> {
        let worker = Assignee::Identity(projects::worker_name(self.project.as_ref()?));
        let mut duty = Self::new(self.duty.clone()?, ROOM, worker, at.now);
        let is_check = self.status == Status::InReview;
        *(if is_check { &mut duty.checks } else { &mut duty.lands }) = Some(self.id.clone());
        duty.mode = if is_check { Mode::ReadOnly } else { Mode::Write };
        duty.project = self.project.clone();
        duty.requires_completion_approval = false;
        let title = format!("{} task {}", if is_check { "Check" } else { "Land" }, short(&self.id));
        Some((duty, Wording { instructions: format!("{title}."), title, fingerprint: None }))
    }

    /// Claims this duty for its worker if it is free, or renews its lease if half of that is gone.
    pub fn claim_or_renew_duty(&self, at: Context) -> Option<Transition> {
        if !self.is_duty() {
            return None;
        }
        let worker = self.assigned_to.name();
        let mut next = self.successor();
        next.lease(at);
        if self.status == Status::Queued || self.is_stalled(at.now) {
            next.claimed_by = Some(worker.into());
            next.claim_id = Some(ClaimId::generate());
            *next.holders.entry(worker.into()).or_default() += 1;
            return Some(self.transition_to(next, worker, Verb::Claimed, None, at));
        }
        let is_due = self.lease_expires_at?.since(at.now) < LEASE / 2;
        is_due.then(|| self.transition_to(next, worker, Verb::LeaseRenewed, None, at))
    }

    /// Completes this duty. Its outcome goes into an event of the task that it was for.
    pub fn finish_duty(&self, at: Context) -> Option<Transition> {
        let mut next = self.successor();
        next.enter(Status::Completed);
        (!self.status.is_final())
            .then(|| self.transition_to(next, self.assigned_to.name(), Verb::ResultReported, None, at))
    }

    pub(super) fn eligibility_of_duty(&self, now: Time) -> Eligibility {
        let deadline = self.claimable_since.map(|since| since.plus(TIME_TO_CLAIM));
        if self.is_stalled(now) || deadline.is_some_and(|deadline| deadline <= now) {
            return Eligibility { hold: Some(Hold::NoTaker), ..Eligibility::default() };
        }
        Eligibility { recheck_at: deadline, ..Eligibility::default() }
    }

    /// Updates this task when its duty changes without an outcome: the duty's worker is absent, or the duty is
    /// cancelled.
    pub fn follow_duty(&self, duty: &Self, at: Context) -> Option<Transition> {
        if self.duty.as_ref() != Some(&duty.id) {
            return None;
        }
        if duty.status == Status::Cancelled && duty.kind() == TaskKind::Check {
            let check = Some(Check { status: CheckStatus::CouldNotRun, ..Check::default() });
            let outcome =
                DutyOutcome { check, output: Some("The check was cancelled.".into()), ..DutyOutcome::default() };
            return self.take_check(ROOM, &outcome, at);
        }
        if duty.status == Status::Cancelled {
            let outcome = Landing::blocked("It was cancelled.").into();
            return self.take_landing(ROOM, &outcome, false, at);
        }
        let next = Self { is_unattended: duty.eligibility.hold.is_some(), ..self.successor() };
        (next.is_unattended != self.is_unattended).then(|| self.transition_to(next, ROOM, Verb::Offered, None, at))
    }

    pub(super) fn await_duty(&mut self, duty: Option<TaskId>) {
        self.duty = duty;
        self.is_unattended = false;
    }

    /// Names the absent project's worker that this task waits for, and says how the owner can start it.
    pub fn how_to_get_it_attended(&self) -> Option<String> {
        let (true, Some(project)) = (self.is_unattended, &self.project) else { return None };
        Some(format!(
            "the worker of the project {project}, which is not running. `agent-bridge serve` runs it, as does \
             `agent-bridge project run {project}`"
        ))
    }
}
