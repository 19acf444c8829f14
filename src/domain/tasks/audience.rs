//! Who sees a task, whom it needs, and who hears when it changes.

use std::collections::BTreeSet;

use super::{
    Dependencies, Status, Task, TaskKind,
    eligibility::Hold,
    inbox::{Audience, Reason, Recipient, rank},
};
use crate::domain::{
    access::identity::{Assignee, OWNER},
    projects,
    record::event::Verb,
};

impl Task {
    /// A step can also be read by those who see its plan, and any task by the holders of one that needs it.
    pub fn viewers(&self) -> BTreeSet<Recipient> {
        if self.is_duty() {
            return self.assigned_to.recipients().into_iter().collect();
        }
        let named = [OWNER, &self.created_by].into_iter().chain(self.holders.keys().map(String::as_str));
        named.map(Recipient::identity).chain(self.assigned_to.recipients()).chain(self.readers.clone()).collect()
    }

    /// Returns who must act for the task to move on.
    pub fn needs(&self) -> Audience {
        let mut needs = Audience::new();
        if let (Status::Claimed, Some(holder)) = (self.status, &self.claimed_by) {
            needs.insert(Recipient::identity(holder), if self.news.is_empty() { Reason::Held } else { Reason::Edited });
        }
        // This may replace the holder's: another chat on its token may take over a stalled task that only it can do.
        if let Some(reason) = self.offer() {
            let covers = self.eligibility.covers.iter().map(|name| Recipient::identity(name));
            needs.extend(self.assigned_to.recipients().into_iter().chain(covers).map(|recipient| (recipient, reason)));
        }
        if let Some(project) = &self.project
            && self.may_reach_branch()
            && (self.is_proposed() || !self.is_dismissed)
        {
            needs.insert(Recipient::Identity(projects::worker_name(project)), Reason::Unlanded);
        }
        needs.extend(self.need_for_owner().map(|reason| (Recipient::owner(), reason)));
        needs
    }

    fn offer(&self) -> Option<Reason> {
        let is_withheld =
            self.eligibility.hold.is_some() && matches!(self.assigned_to, Assignee::Identity(_)) && !self.is_duty();
        match self.status {
            _ if self.dependencies != Dependencies::Met || is_withheld => None,
            Status::Queued => Some(Reason::Claimable),
            _ => self.stalled.then_some(Reason::Stalled),
        }
    }

    fn need_for_owner(&self) -> Option<Reason> {
        let is_blocked = self.dependencies == Dependencies::Broken || self.eligibility.hold == Some(Hold::NoTaker);
        match self.status {
            // The task that waits for a duty stands for it.
            _ if self.is_duty() => None,
            _ if self.is_unattended => Some(Reason::Blocked),
            Status::Completed => self.need_of_completed(),
            Status::PendingApproval => self.plan_id.is_none().then_some(Reason::Proposal),
            Status::Queued => is_blocked.then_some(Reason::Blocked),
            Status::Claimed => self.stalled.then_some(Reason::Stalled),
            Status::NeedsInput => Some(Reason::Question),
            Status::ApprovalRequired => Some(Reason::Result),
            Status::Failed => Some(Reason::Failed),
            Status::InReview | Status::Running | Status::Rejected | Status::Cancelled => None,
        }
    }

    /// Returns the title for services outside the room. A question's title is the start of the question, so it stays
    /// inside.
    pub fn outside_title(&self, title: &str) -> String {
        match self.kind() {
            TaskKind::Consultation => format!("{} asks {}", self.created_by, self.assigned_to.name()),
            _ => title.into(),
        }
    }

    pub fn inbox_rank(&self, reason: Reason) -> i64 {
        match reason {
            _ if reason.is_holding() => rank::HELD,
            // However much of it piles up, it must not crowd out a project's checks and landings.
            Reason::Unlanded if !self.is_proposed() => rank::UNLANDED,
            _ => rank::URGENT_TASK + self.priority as i64,
        }
    }

    /// Who hears that `verb` turned `before` into this task.
    pub(super) fn audience(&self, before: &Self, verb: Verb) -> Audience {
        if before.status.is_final() {
            let known = before.needs();
            return self.needs().into_iter().filter(|(whom, reason)| known.get(whom) != Some(reason)).collect();
        }
        let is_new_to_all = matches!(verb, Verb::Submitted | Verb::Reassigned);
        let known = if is_new_to_all { Audience::new() } else { before.needs() };
        let mut audience = Audience::new();
        // One notice for each worker that gives up, however often it tries again.
        let is_first_claim = before.claimed_by.as_ref().and_then(|name| self.holders.get(name)) == Some(&1);
        audience.extend(self.creator_hears(verb).map(|reason| (Recipient::identity(&self.created_by), reason)));
        if verb == Verb::HandedOver && is_first_claim && before.run != self.run {
            audience.insert(Recipient::owner(), Reason::HandedOver);
        }
        for (recipient, reason) in self.needs() {
            if !reason.is_holding() && known.get(&recipient) != Some(&reason) {
                audience.insert(recipient, reason);
            }
        }
        if let (Some(holder), Some(reason)) = (&before.claimed_by, self.holder_hears(before, verb)) {
            audience.insert(Recipient::identity(holder), reason);
        }
        // A worker that had a turn may keep files of the task until it hears of the end.
        if self.run.is_some() && matches!(self.status, Status::Completed | Status::Cancelled) {
            let reason = if self.status == Status::Completed { Reason::Completed } else { Reason::Cancelled };
            let earlier = self.holders.keys().filter(|name| Some(*name) != self.claimed_by.as_ref());
            audience.extend(earlier.map(|name| (Recipient::identity(name), reason)));
        }
        if self.run.is_some() && matches!(verb, Verb::ResultReported | Verb::Failed) {
            audience.insert(Recipient::FinishedJobs, Reason::Finished);
        }
        audience
    }

    fn creator_hears(&self, verb: Verb) -> Option<Reason> {
        let is_step = self.plan_id.is_some();
        match (verb, self.status) {
            _ if self.is_duty() => None,
            // The creator hears it once, of the plan.
            (Verb::DispatchApproved | Verb::DispatchRejected, _) if is_step => None,
            (Verb::DispatchApproved, _) => Some(Reason::Approved),
            // The owner hears of its plan.
            (Verb::ResultReported, Status::Completed) if self.goal.is_some() => None,
            (_, Status::Rejected) => Some(Reason::Rejected),
            (_, Status::Completed) => Some(Reason::Completed),
            (_, Status::Cancelled) => Some(Reason::Cancelled),
            (Verb::Failed | Verb::ResultReported, Status::Failed) => Some(Reason::Failed),
            (Verb::ResultReported, _) => Some(Reason::Reported),
            (
                Verb::StepsEnded | Verb::Merged | Verb::CheckPassed | Verb::CheckFailed | Verb::CheckCouldNotRun,
                status,
            ) => (self.is_plan() && status == Status::ApprovalRequired).then_some(Reason::Reported),
            _ => None,
        }
    }

    fn holder_hears(&self, before: &Self, verb: Verb) -> Option<Reason> {
        let held = before.holder().is_some();
        match (verb, self.status) {
            (Verb::Answered, Status::Claimed) => Some(Reason::Answered),
            (Verb::CompletionRejected | Verb::ReviewFailed | Verb::CheckFailed, Status::Claimed) => {
                Some(Reason::SentBack)
            }
            (Verb::CompletionApproved | Verb::ReviewPassed | Verb::CheckPassed, Status::Completed) => {
                Some(Reason::Completed)
            }
            (Verb::Stalled, _) => Some(Reason::Stalled),
            (Verb::Cancelled, _) => Some(Reason::Cancelled),
            (Verb::Edited, _) if held => Some(Reason::Edited),
            (Verb::Claimed, _) if held => Some(Reason::ClaimLost),
            (_, Status::Queued) if held => Some(Reason::ClaimLost),
            _ => None,
        }
    }
}
