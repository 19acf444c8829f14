//! What becomes of completed work. It is all that can still change about a final task.

use super::{Context, Status, Task, Transition, inbox::Reason};
use crate::domain::{
    access::identity::ROOM,
    error::{Result, refuse},
    id::TaskId,
    jobs::{
        check::CheckStatus,
        duties::DutyOutcome,
        landing::{Landing, LandingStatus},
        revision::Landed,
    },
    projects::LandMode,
    record::event::Verb,
};

impl Task {
    /// Says whether the task has a change that lands under its own name. A step's change lands with its plan.
    pub fn lands_by_itself(&self) -> bool {
        self.project.is_some() && (self.plan_id.is_none() || self.is_left_by_plan) && self.has_change()
    }

    pub fn landing_status(&self) -> Option<LandingStatus> {
        self.landing.as_ref().map(|landing| landing.status)
    }

    pub fn has_landed(&self) -> bool {
        self.landing_status() == Some(LandingStatus::Landed)
    }

    pub fn landed(&self) -> Option<Landed> {
        let Landing { status: LandingStatus::Landed, commit, with, .. } = self.landing.as_deref()? else { return None };
        Some(Landed { commit: commit.clone()?, task: with.as_ref().unwrap_or(&self.id).clone() })
    }

    /// Says whether the task has an open pull request.
    pub(super) fn is_proposed(&self) -> bool {
        self.landing_status() == Some(LandingStatus::PullRequest)
    }

    /// Says whether the work could reach the branch without a new landing, so that its project's worker must watch for
    /// it.
    pub fn may_reach_branch(&self) -> bool {
        match self.landing.as_deref() {
            _ if self.status != Status::Completed => false,
            None => self.lands_by_itself(),
            Some(Landing { status, with, .. }) => {
                with.is_none() && matches!(status, LandingStatus::Blocked | LandingStatus::PullRequest)
            }
        }
    }

    /// Returns why completed work is in the owner's inbox, if it is.
    pub(super) fn need_of_completed(&self) -> Option<Reason> {
        match self.landing.as_deref() {
            _ if !self.may_reach_branch() || self.is_dismissed => None,
            None => Some(Reason::Unlanded),
            Some(Landing { status: LandingStatus::PullRequest, reason: None, .. }) => None,
            Some(_) => Some(Reason::Blocked),
        }
    }

    /// Starts the landing of a result that the owner has accepted, unless its project lands by hand.
    pub(super) fn land_if_due(&mut self, at: Context) {
        if self.lands_by_itself() && self.project_in(at).is_some_and(|project| project.land != LandMode::Manual) {
            self.begin_landing(false);
        }
    }

    pub(super) fn land(&mut self, unchecked: bool, at: Context) -> Result<Verb> {
        match (self.status, &self.plan_id, self.landing.as_deref()) {
            (Status::Completed, ..) if self.project_in(at).is_none() => {
                refuse!(Conflict, "this task has no project to land in. `agent-bridge apply` takes its change.")
            }
            (Status::Completed, ..) if !self.has_change() => {
                refuse!(Conflict, "no agent has changed a file for it, so there is nothing to land.")
            }
            (_, _, Some(landing)) if landing.status != LandingStatus::Blocked => {
                refuse!(Conflict, "this work is {} already.", landing.summary())
            }
            (Status::Completed, Some(plan), _) if !self.is_left_by_plan => {
                refuse!(Conflict, "this is a step of the plan {plan}, and lands with it.")
            }
            (Status::Completed, ..) => self.begin_landing(unchecked),
            (Status::ApprovalRequired, ..) => refuse!(Conflict, "this result waits for you. Approve it first."),
            (status, ..) => refuse!(Conflict, "this task is {status}, and only completed work lands."),
        }
        Ok(Verb::LandingRequested)
    }

    fn begin_landing(&mut self, unchecked: bool) {
        self.set_landing(Some(Landing { unchecked, ..Landing::default() }));
        self.await_duty(Some(TaskId::generate()));
    }

    fn set_landing(&mut self, landing: Option<Landing>) {
        self.landing = landing.map(Into::into);
        self.is_dismissed = false;
        self.await_duty(None);
    }

    pub(super) fn dismiss(&mut self) -> Result<Verb> {
        if self.status != Status::Completed {
            refuse!(Conflict, "this task is {}, and only completed work is dismissed. Decide on it.", self.status);
        }
        self.is_dismissed = true;
        Ok(Verb::Dismissed)
    }

    /// Records the end of the task's landing, or news of its branch or its pull request. `may_repair` says that no
    /// repair is open.
    pub fn take_landing(
        &self,
        worker: &str,
        outcome: &DutyOutcome,
        may_repair: bool,
        at: Context,
    ) -> Option<Transition> {
        let unchecked = self.landing.as_ref().is_some_and(|asked| asked.unchecked);
        let landing = Landing { unchecked, with: None, ..outcome.landing.clone()? };
        if self.status != Status::Completed || self.has_landed() || self.landing.as_deref() == Some(&landing) {
            return None;
        }
        let mut next = self.successor();
        if let Some(check) = &outcome.check {
            next.note_check(outcome, at);
            if check.status == CheckStatus::Failed && may_repair {
                next.repair = Some(TaskId::generate());
            }
        }
        let verb = self.verb_for(Some(&landing));
        let details = outcome.output.clone().or(landing.reason.clone());
        next.set_landing(Some(landing));
        Some(self.transition_to(next, worker, verb, details, at))
    }

    /// Copies the landing of `carrier`, whose commit includes this task's work.
    pub fn share_landing(&self, carrier: &Self, at: Context) -> Option<Transition> {
        let shared = Landing { with: Some(carrier.id.clone()), reason: None, ..*carrier.landing.clone()? };
        let is_carried = self.landing.as_ref().is_some_and(|own| own.with == shared.with);
        let is_free = self.lands_by_itself() && self.landing_status().is_none_or(|own| own == LandingStatus::Blocked);
        let landing = match shared.status {
            _ if self.status != Status::Completed || self.has_landed() || !self.has_change() => return None,
            // The task's own landing is under way, and will find the work on the branch.
            _ if self.duty.is_some() => return None,
            LandingStatus::Landed => Some(shared),
            LandingStatus::Waiting | LandingStatus::PullRequest if is_carried || is_free => Some(shared),
            LandingStatus::Blocked if is_carried => None,
            _ => return None,
        };
        let verb = self.verb_for(landing.as_ref());
        let mut next = self.successor();
        next.set_landing(landing);
        (next.landing != self.landing).then(|| self.transition_to(next, ROOM, verb, None, at))
    }

    fn verb_for(&self, landing: Option<&Landing>) -> Verb {
        match landing.map(|landing| landing.status) {
            Some(LandingStatus::Waiting) => Verb::LandingRequested,
            Some(LandingStatus::Landed) => Verb::Landed,
            same @ Some(LandingStatus::PullRequest) if same == self.landing_status() => Verb::PullRequestChanged,
            Some(LandingStatus::PullRequest) => Verb::PullRequestOpened,
            Some(LandingStatus::Blocked) | None => Verb::LandingBlocked,
        }
    }
}
