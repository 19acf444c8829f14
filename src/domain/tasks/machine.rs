//! The one state machine: a task, a command and a time give a new task and its event, or a refusal.
//!
//! What holders do is in `holding`, and what the owner does in `decisions`. What one task's change means for others
//! is in `flow`.

use std::time::Duration;

use super::{Decision, Dependencies, HolderAction, HolderUpdate, Status, Task, duty};
use crate::domain::{
    access::{
        directory::Directory,
        identity::{Caller, ROOM},
        policy::{self, Action, Object},
    },
    error::{Result, refuse},
    id::ClaimId,
    jobs::check::CheckStatus,
    record::event::{Draft, Kind, Verb},
    time::Time,
};

#[derive(Debug, Clone, Copy)]
pub struct Context<'a> {
    pub now: Time,
    /// The place in the chain that the event will take.
    pub seq: i64,
    pub lease: Duration,
    pub directory: &'a Directory,
}

#[derive(Debug, Clone)]
pub enum Command {
    Claim {
        role: Option<String>,
        claim_id: ClaimId,
    },
    /// The holder gets a new claim, and its old one is lost.
    Resume {
        claim_id: ClaimId,
    },
    Update(HolderUpdate),
    Withdraw,
    Decide {
        decision: Decision,
        version: Option<i64>,
    },
}

impl Command {
    pub fn action(&self) -> Action {
        match self {
            Self::Claim { .. } | Self::Resume { .. } => Action::ClaimTask,
            Self::Update(HolderUpdate { run: Some(_), .. }) => Action::ReportRun,
            Self::Update(HolderUpdate { action: HolderAction::Report, .. }) => Action::ReportResult,
            Self::Update(_) => Action::UpdateTask,
            Self::Withdraw => Action::WithdrawTask,
            Self::Decide { decision, .. } => decision.action(),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Transition {
    pub task: Task,
    pub event: Draft,
}

impl Task {
    /// Makes the task's first event. `approved` says that the task needs no approval to start.
    pub fn submit(&self, approved: bool, at: Context) -> Transition {
        let status = if approved { self.status_once_approved() } else { Status::PendingApproval };
        let details = (!approved).then(|| "Owner approval required before claim".to_owned());
        self.transition_to(
            Self { status, first_seq: at.seq, ..self.clone() },
            &self.created_by,
            Verb::Submitted,
            details,
            at,
        )
    }

    /// Carries out a caller's command, or refuses it. `text` is the note or result that comes with the command.
    pub fn apply(
        &self,
        command: &Command,
        caller: &Caller,
        mut text: Option<String>,
        at: Context,
    ) -> Result<Transition> {
        policy::check(caller, command.action(), Object::Task(self))?;
        let mut next = self.successor();
        let verb = match command {
            Command::Claim { role, claim_id } => {
                text = next.claim(caller, role.as_deref(), claim_id, at)?;
                Verb::Claimed
            }
            Command::Resume { claim_id } => next.resume(caller, claim_id, at)?,
            Command::Update(update) => {
                self.check_holder(caller, update.claim_id.as_deref())?;
                next.apply_update(update, text.as_deref(), at)?
            }
            Command::Withdraw => next.withdraw()?,
            Command::Decide { decision, version } => {
                self.check_version(*version)?;
                next.decide(decision, text.is_some(), at)?
            }
        };
        Ok(self.transition_to(next, &caller.name, verb, text, at))
    }

    /// Records what time or a change of the team has done: the lease has ended, the holder is revoked, or others may
    /// now take the task.
    pub fn reconsider(&self, at: Context) -> Option<Transition> {
        let mut next = self.successor();
        let holder = self.holder().and_then(|name| at.directory.get(name));
        let is_revoked = self.status == Status::Claimed && holder.is_some_and(|holder| holder.revoked);
        if !self.stalled && (self.is_stalled(at.now) || is_revoked) {
            next.stalled = true;
            return Some(self.transition_to(next, ROOM, Verb::Stalled, None, at));
        }
        let has_changed = self.eligibility != self.eligibility_at(at.directory, at.now);
        has_changed.then(|| self.transition_to(next, ROOM, Verb::Offered, None, at))
    }

    /// Follows a change in how the dependencies stand.
    pub fn follow(&self, dependencies: Dependencies, at: Context) -> Option<Transition> {
        // It names no task, because a reader of this one may not be allowed to see that one.
        let details = match dependencies {
            Dependencies::Met => "Every dependency is completed.",
            Dependencies::Waiting => "The dependencies can complete again.",
            Dependencies::Broken => "A dependency has failed, or was rejected or cancelled.",
        };
        let next = Self { dependencies, ..self.successor() };
        let has_changed = dependencies != self.dependencies && !self.status.is_final();
        has_changed.then(|| self.transition_to(next, ROOM, Verb::DependenciesChanged, Some(details.into()), at))
    }

    /// Raises the version, so that nobody approves what they have not seen.
    pub fn amend(&self, actor: &str, at: Context) -> Transition {
        self.transition_to(self.successor(), actor, Verb::Amended, None, at)
    }

    /// Copies this state as the start of the next, without the fields that describe only its own event.
    pub(super) fn successor(&self) -> Self {
        Self { changed: Vec::new(), told: Vec::new(), ..self.clone() }
    }

    pub(super) fn transition_to(
        &self,
        mut next: Self,
        actor: &str,
        verb: Verb,
        details: Option<String>,
        at: Context,
    ) -> Transition {
        next.version = self.version + 1;
        next.seq = at.seq;
        next.updated_at = at.now;
        let is_quiet = matches!(verb, Verb::Progress | Verb::LeaseRenewed | Verb::Offered | Verb::WorkKept)
            && self.stalled == next.stalled;
        next.quiet_versions = if is_quiet { self.quiet_versions + 1 } else { 0 };
        if next.claim_id.is_none() && self.claim_id.is_some() {
            next.cut_off = self.job_cut_off_by(actor, at.now);
        }
        let goes_on = self.status == Status::Claimed && self.claim_id == next.claim_id;
        next.working_since = match next.status {
            Status::Claimed if goes_on => self.working_since,
            Status::Claimed => Some(at.now),
            _ => None,
        };
        let is_claimable = next.status == Status::Queued && next.dependencies == Dependencies::Met;
        next.claimable_since = is_claimable.then(|| next.claimable_since.unwrap_or(at.now).min(at.now));
        next.eligibility = next.eligibility_at(at.directory, at.now);
        let event = Draft::new(actor, verb, Kind::Task, &self.id, at.now);
        Transition { event: next.record_in(event).audience(next.audience(self, verb)).details(details), task: next }
    }

    pub(super) fn status_once_approved(&self) -> Status {
        if self.is_plan() { Status::Running } else { Status::Queued }
    }

    pub(super) fn lease(&mut self, at: Context) {
        self.enter(Status::Claimed);
        self.leased_at = Some(at.now);
        self.lease_expires_at = Some(at.now.plus(if self.is_duty() { duty::LEASE } else { at.lease }));
    }

    /// Sets the status, and clears what belonged to the old one. Only a claimed task has a lease, so one that waits for
    /// the owner never stalls.
    pub(super) fn enter(&mut self, status: Status) {
        self.status = status;
        self.leased_at = None;
        self.lease_expires_at = None;
        self.stalled = false;
        self.remark_seq = None;
        self.claimable_since = None;
        self.handed_back_by = None;
        if status != Status::InReview {
            self.await_duty(None);
            self.check.take_if(|check| check.status == CheckStatus::Running);
        }
        if matches!(status, Status::Queued | Status::Failed | Status::Cancelled) {
            self.claim_id = None;
            self.forget_news();
        }
        if matches!(status, Status::Queued | Status::Claimed) {
            self.result_seq = None;
            self.verdict = None;
            self.caveat = None;
            self.outdated = false;
            // A failed check still guides whoever works on the task next. A passed one would seem to vouch for their
            // work.
            self.check.take_if(|check| check.has_passed());
        }
        if status == Status::Queued {
            self.claimed_by = None;
            self.claimed_role = None;
        }
    }

    /// Moves the task from its holder back to the queue.
    pub(super) fn hand_back(&mut self) {
        let holder = self.claimed_by.clone();
        self.enter(Status::Queued);
        self.handed_back_by = holder;
    }

    /// Sends the task back to its holder, or to the queue if the holder cannot work now.
    pub(super) fn return_to_holder(&mut self, at: Context) {
        let holder = self.claimed_by.as_ref().and_then(|name| at.directory.get(name));
        if holder.is_some_and(|holder| holder.revoked || self.pause_of(holder, at.directory, at.now).is_some()) {
            self.hand_back();
        } else {
            self.lease(at);
        }
    }

    fn withdraw(&mut self) -> Result<Verb> {
        if self.status != Status::PendingApproval {
            refuse!(Conflict, "this task is {}, so only the owner can cancel it. Ask them in a topic.", self.status);
        }
        if let Some(plan) = &self.plan_id {
            refuse!(Conflict, "this is a step of the plan {plan}. Withdraw the plan, and submit a new one.");
        }
        self.enter(Status::Cancelled);
        Ok(Verb::Withdrawn)
    }

    fn check_version(&self, seen: Option<i64>) -> Result<()> {
        match seen {
            Some(seen) if !(self.version - self.quiet_versions..=self.version).contains(&seen) => refuse!(
                Conflict,
                "the task has changed since version {seen}: it is now {} at version {}. Read it again, then decide.",
                self.status,
                self.version
            ),
            Some(_) | None => Ok(()),
        }
    }
}
