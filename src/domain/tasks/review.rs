//! Where a result goes: to a reviewer, back to its holder, or to the owner. A review is an ordinary task.

use serde::{Deserialize, Serialize};

use super::{Context, Mode, Status, Task, Transition, inbox::Recipient};
use crate::domain::{
    access::identity::ROOM,
    error::{Result, refuse},
    id::TaskId,
    is_default,
    record::event::Verb,
    text, words,
};

pub(super) const MOST_ROUNDS: u32 = 3;

words! {
    pub enum Verdict {
        Pass,
        Fail,
    }
}

words! {
    pub enum Caveat {
        ReviewsFailed,
        ReviewCancelled,
        UnclearVerdict,
    }
}

/// A task's link to its review.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub id: TaskId,
    pub findings: Option<Findings>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    pub by: String,
    pub verdict: Verdict,
    /// The event whose details are the review's result.
    pub seq: i64,
    /// The reviewer asked to run or change something, and was not allowed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub was_refused: bool,
}

impl Task {
    /// Returns what the owner must not overlook.
    pub fn warning(&self) -> Option<&'static str> {
        let of_run = if self.status == Status::Queued { None } else { self.run.as_ref().and_then(|run| run.warning()) };
        of_run.or(self.warning_of_check()).or(match (self.caveat, self.verdict) {
            (Some(Caveat::ReviewsFailed), _) => Some("It failed three reviews, so no review has passed this result."),
            (Some(Caveat::ReviewCancelled), _) => Some("Its review was cancelled, so nobody has checked this result."),
            (Some(Caveat::UnclearVerdict), _) => Some("Its verdict is unclear: read whether it says that all is well."),
            (None, Some(Verdict::Fail)) if self.status == Status::Failed => Some("Its verdict is fail."),
            (None, _) if self.outdated => Some("The result is outdated: it may not follow your last edit."),
            (None, _) if self.findings().is_some_and(|findings| findings.was_refused) && self.result_seq.is_some() => {
                Some("Its reviewer was refused a command, so it may have judged without running anything.")
            }
            (None, _) => None,
        })
    }

    /// Returns the review that the task waits for.
    pub fn open_review(&self) -> Option<&TaskId> {
        let is_open = self.status == Status::InReview && !self.is_being_checked();
        if is_open { self.review.as_ref().map(|review| &review.id) } else { None }
    }

    pub fn findings(&self) -> Option<&Findings> {
        self.review.as_ref()?.findings.as_ref()
    }

    /// Sets the status that a result which has just come in leads to.
    pub(super) fn route_result(&mut self, is_in_doubt: bool, at: Context) -> Result<()> {
        match (self.verdict, self.is_review()) {
            (None, true) => {
                refuse!(InvalidArgument, "a review needs a `verdict`: pass or fail. Send it again with one.")
            }
            (Some(Verdict::Fail), false) => self.enter(Status::Failed),
            _ if self.goal.is_some() && self.proposal.is_none() => refuse!(
                InvalidArgument,
                "this is a goal, which is answered with submit_plan. If it cannot be planned, use update_task with \
                 `ask` or `fail`."
            ),
            // The goal's plan waits for the owner, who needs no second decision on the goal.
            _ if self.goal.is_some() => self.enter(Status::Completed),
            _ if self.begin_check(at) => self.caveat = is_in_doubt.then_some(Caveat::UnclearVerdict),
            _ => self.route_checked_result(is_in_doubt),
        }
        Ok(())
    }

    /// Sets the status of a result that has passed its check, or needs none.
    pub(super) fn route_checked_result(&mut self, is_in_doubt: bool) {
        let has_passed_review =
            self.findings().is_some_and(|found| found.verdict == Verdict::Pass && Some(found.seq) > self.result_seq);
        if is_in_doubt {
            self.escalate(Caveat::UnclearVerdict);
        } else if has_passed_review {
            // The owner had it checked again, and is still to decide.
            self.enter(Status::ApprovalRequired);
        } else if self.review_by.is_none() {
            self.conclude();
        } else if self.failed_reviews >= MOST_ROUNDS {
            self.escalate(Caveat::ReviewsFailed);
        } else {
            self.replace_review();
        }
    }

    /// Whether a new reviewer applies to the result that is in, and not only to the next.
    pub(super) fn result_can_go_to_review(&self) -> bool {
        match self.status {
            Status::InReview => !self.is_being_checked(),
            Status::ApprovalRequired => self.review_by.is_some() && self.failed_reviews < MOST_ROUNDS,
            _ => false,
        }
    }

    pub(super) fn replace_review(&mut self) {
        if self.review_by.is_none() {
            return self.escalate(Caveat::ReviewCancelled);
        }
        self.enter(Status::InReview);
        self.caveat = None;
        self.review = Some(Review { id: TaskId::generate(), findings: None });
    }

    fn escalate(&mut self, caveat: Caveat) {
        self.enter(Status::ApprovalRequired);
        self.caveat = Some(caveat);
    }

    /// Completes the task, or leaves it to the owner. No waiver covers a violation, a check that has not passed, or a
    /// result that may have missed an edit.
    fn conclude(&mut self) {
        let is_violation = self.run.as_ref().is_some_and(|run| run.violation);
        let needs_owner = self.requires_completion_approval || self.outdated || is_violation || self.lacks_a_pass();
        self.enter(if needs_owner { Status::ApprovalRequired } else { Status::Completed });
    }

    /// Builds the review that this task waits for, ready to be submitted.
    pub(super) fn new_review(&self, at: Context) -> Option<Self> {
        let mut review = Self::new(self.open_review()?.clone(), ROOM, self.review_by.clone()?, at.now);
        review.reviews = Some(self.id.clone());
        review.mode = Mode::ReadOnly;
        review.priority = self.priority;
        review.requires_completion_approval = false;
        review.topic_id = self.topic_id.clone();
        review.project = self.project.clone();
        review.barred = self.holders.keys().cloned().collect();
        review.readers = self.holders.keys().chain([&self.created_by]).map(|name| Recipient::identity(name)).collect();
        // Whoever carries the work on after a send-back needs the findings.
        review.readers.extend(self.assigned_to.recipients());
        Some(review)
    }

    /// Moves the task on once its review has ended.
    pub(super) fn take_review(&self, review: &Self, at: Context) -> Option<Transition> {
        if self.open_review() != Some(&review.id) || !review.status.is_final() {
            return None;
        }
        let mut next = self.successor();
        let (Status::Completed, Some(by), Some(verdict), Some(seq)) =
            (review.status, &review.claimed_by, review.verdict, review.result_seq)
        else {
            next.escalate(Caveat::ReviewCancelled);
            return Some(self.transition_to(next, ROOM, Verb::ReviewCancelled, None, at));
        };
        let was_refused = review.run.as_ref().is_some_and(|run| !run.denied.is_empty());
        let findings = Findings { by: by.clone(), verdict, seq, was_refused };
        next.review = Some(Review { id: review.id.clone(), findings: Some(findings) });
        if verdict == Verdict::Pass {
            next.conclude();
            return Some(self.transition_to(next, by, Verb::ReviewPassed, None, at));
        }
        next.failed_reviews += 1;
        if next.failed_reviews >= MOST_ROUNDS {
            next.escalate(Caveat::ReviewsFailed);
        } else {
            next.return_to_holder(at);
        }
        Some(self.transition_to(next, by, Verb::ReviewFailed, None, at))
    }

    /// Ends a task of the room's own making, or a step, that is no longer wanted.
    pub(super) fn end_as(&self, status: Status, why: &str, at: Context) -> Option<Transition> {
        let mut next = self.successor();
        next.enter(status);
        let verb = if status == Status::Rejected { Verb::DispatchRejected } else { Verb::Cancelled };
        (!self.status.is_final()).then(|| self.transition_to(next, ROOM, verb, Some(why.into()), at))
    }
}

pub(super) fn title(of_reviewed: &str) -> String {
    text::preview(&format!("Review: {of_reviewed}"), text::TITLE - 1)
}

pub(super) fn instructions(reviewed: &Task) -> String {
    format!(
        "Review the result of task {}, in round {} of at most {MOST_ROUNDS}. Read what that task asked for, and check \
         the result against it yourself. Change nothing. The verdict is pass if it does what was asked, and otherwise \
         fail, with findings that its holder can act on.",
        reviewed.id,
        reviewed.failed_reviews + 1
    )
}
