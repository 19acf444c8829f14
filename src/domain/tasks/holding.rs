//! Claiming a task, and what its holder can do.

use super::{Context, Dependencies, Mode, Status, Task, Transition, review::Verdict};
use crate::domain::{
    access::identity::{Assignee, Caller, Class, ROOM},
    error::{Error, Result, error, refuse},
    id::{ClaimId, TaskId},
    jobs::{changes::ObjectId, run::Run},
    record::event::Verb,
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum HolderAction {
    Progress,
    Release,
    /// A worker cannot go on, and leaves the rest to another.
    HandOver,
    Ask,
    Fail,
    Report,
}

/// What a task's holder sends in one call: an action, and all that comes with it.
#[derive(Debug, Clone)]
pub struct HolderUpdate {
    pub action: HolderAction,
    pub claim_id: Option<String>,
    /// Only a worker reports a run.
    pub run: Option<Box<Run>>,
    pub verdict: Option<Verdict>,
    /// The version that a result follows.
    pub version: Option<i64>,
    /// The commit that a result names.
    pub commit: Option<ObjectId>,
    /// The plan that a result proposes.
    pub proposal: Option<TaskId>,
}

impl HolderUpdate {
    pub fn new(action: HolderAction, claim_id: Option<String>) -> Self {
        Self { action, claim_id, run: None, verdict: None, version: None, commit: None, proposal: None }
    }

    /// Returns the text that is worth keeping even if the claim is lost. A worker's failure may hold most of an answer.
    pub fn late_result(&self, text: Option<String>) -> Option<String> {
        let Some(run) = &self.run else { return if self.action == HolderAction::Report { text } else { None } };
        if self.action == HolderAction::Progress || (self.action == HolderAction::Release && run.usage.is_none()) {
            return None;
        }
        let mut kept = text?;
        if run.changed_count > 0 {
            let heading = if run.violation { "This read-only job changed" } else { "This job changed" };
            let place = run.net.branch.as_ref().map(|branch| format!(", on the branch {branch}"));
            kept = format!("{heading}: {}{}.\n\n{kept}", run.changed_paths().join(", "), place.unwrap_or_default());
        }
        // The usage also tells apart two runs that broke off with the same words, so that both are counted.
        kept.extend(run.usage.map(|usage| format!("\n\nUsed: {usage}.")));
        Some(kept)
    }
}

impl Task {
    /// Renews the lease if the caller holds the task as `role`. Saving a checkpoint for that role calls this.
    pub fn renew(&self, caller: &Caller, role: &str, at: Context) -> Option<Transition> {
        let mut next = self.successor();
        next.lease(at);
        self.is_worked_on_by(&caller.name, role)
            .then(|| self.transition_to(next, &caller.name, Verb::LeaseRenewed, None, at))
    }

    pub fn is_worked_on_by(&self, name: &str, role: &str) -> bool {
        self.status == Status::Claimed
            && self.claimed_by.as_deref() == Some(name)
            && self.claimed_role.as_deref() == Some(role)
    }

    /// Puts a role's task back in the queue, if it is `holder` who works on it.
    pub fn take_from(&self, holder: &str, at: Context) -> Option<Transition> {
        let mut next = self.successor();
        next.forget_answer();
        next.hand_back();
        let is_theirs = self.is_for_a_role() && self.is_worked_on_by(holder, self.assigned_to.name());
        is_theirs.then(|| self.transition_to(next, ROOM, Verb::HandedOver, Some(format!("{holder} was paused.")), at))
    }

    /// Gives the task to the caller, and returns the details for the event.
    pub(super) fn claim(
        &mut self,
        caller: &Caller,
        role: Option<&str>,
        claim_id: &ClaimId,
        at: Context,
    ) -> Result<Option<String>> {
        let role = match (&self.assigned_to, role) {
            (Assignee::Role(wanted), Some(named)) if wanted != named => {
                refuse!(Forbidden, "this task is for the role {wanted}, not {named}. Leave `role` out.")
            }
            (Assignee::Role(wanted), _) => wanted,
            (Assignee::Anyone | Assignee::Identity(_), named) => named.unwrap_or(caller.default_role()),
        }
        .to_owned();
        self.check_claimable(caller, at)?;
        self.check_turn(caller, at)?;
        let as_role = (role != caller.name).then(|| format!("role={role}"));
        let displaced = self.claimed_by.replace(caller.name.clone()).map(|holder| format!("taken over from {holder}"));
        if displaced.is_some() {
            self.forget_answer();
        }
        self.claimed_role = Some(role);
        self.begin_claim(caller, claim_id);
        self.lease(at);
        Ok([as_role, displaced].into_iter().flatten().reduce(|a, b| format!("{a}; {b}")))
    }

    pub(super) fn resume(&mut self, caller: &Caller, claim_id: &ClaimId, at: Context) -> Result<Verb> {
        if self.holder() != Some(&caller.name) || self.status.is_final() {
            refuse!(
                Conflict,
                "this task is {} and {} does not hold it, so there is nothing to resume. Leave `resume` out.",
                self.status,
                caller.name
            );
        }
        self.begin_claim(caller, claim_id);
        if self.status == Status::Claimed {
            self.lease(at);
        }
        Ok(Verb::Resumed)
    }

    /// Starts a new claim. Its reply shows the task as it is, so no earlier edit is news after it.
    fn begin_claim(&mut self, caller: &Caller, claim_id: &ClaimId) {
        self.claim_id = Some(claim_id.clone());
        self.cut_off = None;
        *self.holders.entry(caller.name.clone()).or_default() += 1;
        self.tell_news();
    }

    fn check_claimable(&self, caller: &Caller, at: Context) -> Result<()> {
        let holder = self.claimed_by.as_deref().unwrap_or_default();
        let is_free = self.status == Status::Queued || self.is_stalled(at.now);
        match self.status {
            _ if is_free && self.dependencies == Dependencies::Met => Ok(()),
            _ if is_free => refuse!(
                Conflict,
                "this task depends on {}, which must be completed first. Wait with get_inbox.",
                self.depends_on.iter().map(TaskId::to_string).collect::<Vec<_>>().join(", ")
            ),
            Status::Claimed | Status::NeedsInput | Status::InReview | Status::ApprovalRequired => {
                let advice = if holder == caller.name { "To take it into this chat, add resume=true. " } else { "" };
                refuse!(
                    AlreadyClaimed,
                    "{holder} holds this task. {advice}If that is not this chat, leave it and call get_inbox for \
                     other work."
                )
            }
            Status::PendingApproval => {
                refuse!(
                    Conflict,
                    "this task is pending_approval: the owner has not approved it yet. Wait with get_inbox."
                )
            }
            status => {
                refuse!(Conflict, "this task is {status}, so it cannot be claimed. Call get_inbox for other work.")
            }
        }
    }

    fn check_turn(&self, caller: &Caller, at: Context) -> Result<()> {
        let identity = at.directory.identity(&caller.name)?;
        if let Some(pause) = self.pause_of(identity, at.directory, at.now) {
            refuse!(Conflict, "{} is {pause}, and claims nothing. Reading and commenting still work.", caller.name);
        }
        if let Some((worker, _)) = self.awaited_by(identity, at.now) {
            refuse!(Conflict, "{worker} is handing in its half-done work on this task. Wait with get_inbox.");
        }
        let is_cover = caller.class == Class::Worker && self.is_for_a_role();
        if is_cover && !self.eligibility_at(at.directory, at.now).covers.contains(&caller.name) {
            refuse!(Conflict, "the role's own agents have their turn first. Wait with get_inbox.");
        }
        Ok(())
    }

    pub(super) fn check_holder(&self, caller: &Caller, claim_id: Option<&str>) -> Result<()> {
        let Some(&claims) = self.holders.get(&caller.name) else {
            refuse!(Conflict, "this task is {} and you have not claimed it. Call claim_task first.", self.status);
        };
        let standing = match &self.claim_id {
            Some(standing) if self.holder() == Some(&caller.name) => standing,
            _ => return Err(self.claim_lost()),
        };
        let is_standing = |given| ClaimId::prefix(given).is_ok_and(|id| id.matches(standing));
        match (claim_id.map(is_standing), claims) {
            (Some(true), _) | (None, 1) => {}
            (Some(false), 1) => refuse!(
                InvalidArgument,
                "that is not this claim's `claim_id`. Pass the one that claim_task gave, or leave it out."
            ),
            (Some(false), _) => return Err(self.claim_lost()),
            (None, _) => refuse!(
                InvalidArgument,
                "{} has claimed this task more than once, so `claim_id` is required. Pass the one that your \
                 claim_task gave. If this chat has none, call claim_task with resume=true.",
                caller.name
            ),
        }
        match self.status {
            Status::Claimed => Ok(()),
            Status::NeedsInput => {
                refuse!(Conflict, "this task is needs_input: the owner has not answered yet. Wait with get_inbox.")
            }
            status => refuse!(
                Conflict,
                "this task is {status}: its result is already in. Call get_inbox for what comes next."
            ),
        }
    }

    fn claim_lost(&self) -> Error {
        let now = match self.holder() {
            Some(holder) => format!("{holder} has claimed it since"),
            None => format!("it is now {}", self.status),
        };
        error!(ClaimLost, "you no longer hold this task: {now}. Stop working on it.")
    }

    pub(super) fn apply_update(&mut self, update: &HolderUpdate, text: Option<&str>, at: Context) -> Result<Verb> {
        let HolderUpdate { action, run, .. } = update;
        if update.commit.is_some() && self.mode == Mode::ReadOnly {
            refuse!(
                InvalidArgument,
                "this task is read_only, so no commit is its work. Report again without `commit`."
            );
        }
        let seen = update.version.filter(|seen| *seen <= self.version);
        let is_outdated = self.edited_at_version.is_some_and(|edited| seen < Some(edited));
        match run {
            Some(run) => self.take_run(run),
            None if matches!(action, HolderAction::Report | HolderAction::Fail) => {
                self.run = None;
                self.commit = update.commit.clone().or(self.commit.take());
            }
            None => {}
        }
        // A worker renews its lease while its model works on unaware, so a renewal does not count as being told.
        if run.is_none() || *action != HolderAction::Progress {
            self.tell_news();
        }
        Ok(match action {
            HolderAction::Progress => {
                self.lease(at);
                Verb::Progress
            }
            HolderAction::Release | HolderAction::HandOver => {
                self.forget_answer();
                self.hand_back();
                if *action == HolderAction::Release { Verb::Released } else { Verb::HandedOver }
            }
            HolderAction::Ask if text.is_none() => {
                refuse!(InvalidArgument, "`note` is required: it is your question to the owner.")
            }
            HolderAction::Ask => {
                self.forget_answer();
                self.enter(Status::NeedsInput);
                self.remark_seq = Some(at.seq);
                Verb::Asked
            }
            HolderAction::Fail => {
                self.enter(Status::Failed);
                self.remark_seq = Some(at.seq);
                Verb::Failed
            }
            HolderAction::Report => {
                self.result_seq = Some(at.seq);
                self.verdict = update.verdict;
                self.outdated = is_outdated;
                self.proposal = update.proposal.clone();
                self.route_result(self.is_in_doubt(update, text.unwrap_or_default()), at)?;
                Verb::ResultReported
            }
        })
    }

    /// Stores the run. A job's commit includes any commit that a chat named before it, so it replaces that one.
    pub(super) fn take_run(&mut self, run: &Run) {
        if run.net.commit.is_some() {
            self.commit = None;
        }
        self.run = Some(run.clone().into());
    }

    fn tell_news(&mut self) {
        self.told = self.news.clone();
        self.forget_news();
    }

    pub(super) fn forget_news(&mut self) {
        self.news.clear();
        self.edited_at_version = None;
    }
}
