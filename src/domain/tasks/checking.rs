//! A result's way through its project's check, which comes before any review.

use super::{
    Context, Status, Task, Transition,
    review::{Caveat, MOST_ROUNDS},
};
use crate::domain::{
    error::{Result, refuse},
    id::TaskId,
    jobs::{
        check::{Check, CheckStatus},
        duties::DutyOutcome,
        revision::Revision,
    },
    projects::Project,
    record::event::Verb,
};

impl Task {
    /// Says whether the task has a change for its project's branch. A repair stands for the work that it mends.
    pub fn has_change(&self) -> bool {
        self.has_changed_steps || self.repairs.is_some() || self.has_own_change()
    }

    pub fn has_own_change(&self) -> bool {
        Revision::of(self, "").is_some_and(|own| own.has_change())
    }

    pub fn is_being_checked(&self) -> bool {
        self.status == Status::InReview && self.duty.is_some()
    }

    /// Says whether the task's check has failed, or could not run.
    pub fn lacks_a_pass(&self) -> bool {
        self.check.as_ref().is_some_and(|check| matches!(check.status, CheckStatus::Failed | CheckStatus::CouldNotRun))
    }

    pub(super) fn project_in<'a>(&self, at: Context<'a>) -> Option<&'a Project> {
        at.directory.project(self.project.as_deref()?)
    }

    /// Starts a check of the result if there is anything to check, and says whether there is. A plan's steps are merged
    /// even without a check command.
    pub(super) fn begin_check(&mut self, at: Context) -> bool {
        let is_checked = self.project_in(at).is_some_and(|project| {
            self.is_plan() || (project.is_checked && Revision::of(self, "").is_some_and(|own| own.id.commit.is_some()))
        });
        self.check = None;
        if is_checked && self.has_change() {
            self.enter(Status::InReview);
            self.await_duty(Some(TaskId::generate()));
            self.check =
                Some(Check { commit: Revision::of(self, "").and_then(|own| own.id.commit), ..Check::default() }.into());
        }
        self.check.is_some()
    }

    pub(super) fn check_again(&mut self, at: Context) -> Result<Verb> {
        if self.status != Status::ApprovalRequired {
            refuse!(Conflict, "this task is {}, and only a result that waits for you is checked again.", self.status);
        }
        if !self.begin_check(at) {
            refuse!(Conflict, "there is nothing to check: it has no commit, or its project has no `--check`.");
        }
        Ok(Verb::CheckRequested)
    }

    /// Stores the outcome's check. Its output becomes the details of the event that is being made.
    pub(super) fn note_check(&mut self, outcome: &DutyOutcome, at: Context) {
        let output_seq = outcome.output.as_ref().map(|_| at.seq);
        self.check = outcome.check.clone().map(|check| Check { output_seq, ..check }.into());
    }

    /// Moves the task on once its check has ended.
    pub fn take_check(&self, worker: &str, outcome: &DutyOutcome, at: Context) -> Option<Transition> {
        if !self.is_being_checked() {
            return None;
        }
        let mut next = self.successor();
        next.await_duty(None);
        next.note_check(outcome, at);
        next.merged = outcome.merged.clone();
        let verb = match outcome.check.as_ref().map(|check| check.status) {
            None => next.go_on_after(Verb::Merged),
            Some(CheckStatus::Passed) => next.go_on_after(Verb::CheckPassed),
            Some(CheckStatus::Failed) => next.fail_check(at),
            Some(CheckStatus::CouldNotRun | CheckStatus::Running) => {
                next.enter(Status::ApprovalRequired);
                Verb::CheckCouldNotRun
            }
        };
        Some(self.transition_to(next, worker, verb, outcome.output.clone(), at))
    }

    fn go_on_after(&mut self, verb: Verb) -> Verb {
        self.route_checked_result(self.caveat == Some(Caveat::UnclearVerdict));
        verb
    }

    fn fail_check(&mut self, at: Context) -> Verb {
        self.failed_checks += 1;
        if self.failed_checks >= MOST_ROUNDS {
            self.enter(Status::ApprovalRequired);
        } else if self.is_plan() {
            self.enter(Status::Running);
            self.repair = Some(TaskId::generate());
            self.steps.extend(self.repair.clone());
        } else {
            self.return_to_holder(at);
        }
        Verb::CheckFailed
    }

    /// Returns what the owner must not overlook about a result that has not passed.
    pub(super) fn warning_of_check(&self) -> Option<&'static str> {
        let (Status::ApprovalRequired, Some(check)) = (self.status, &self.check) else { return None };
        match check.status {
            CheckStatus::Passed if check.is_on_branch => Some(
                "Its commit is on the branch already, so there is nothing to land. Its agent may not have committed.",
            ),
            CheckStatus::Failed => Some("It fails the project's check."),
            CheckStatus::CouldNotRun => Some("The project's check could not run, so this result is not checked."),
            CheckStatus::Running | CheckStatus::Passed => None,
        }
    }
}
