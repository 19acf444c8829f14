//! A task's state. Each of its events carries the whole of it.

mod audience;
mod checking;
mod decisions;
pub mod duty;
pub mod eligibility;
pub mod flow;
pub mod goal;
mod holding;
pub mod inbox;
mod landing;
mod late;
mod machine;
pub mod plan;
#[cfg(test)]
mod properties;
mod repair;
pub mod review;
mod run_report;
pub mod schedule;
mod states;
mod stored;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use self::{
    eligibility::Eligibility,
    goal::Goal,
    inbox::Recipient,
    late::CutOff,
    review::{Caveat, Review, Verdict},
};
use super::{
    access::{
        directory::Directory,
        identity::{Assignee, Class, Identity, OWNER},
        token::sha256,
    },
    error::{Result, refuse},
    text,
    time::Time,
    to_json,
};
use crate::domain::{
    access::{
        identity::Caller,
        policy::{self, Action, Object},
    },
    id::{ClaimId, CommentId, TaskId, TopicId},
    is_default,
    jobs::{
        changes::ObjectId,
        check::Check,
        landing::Landing,
        revision::Commits,
        run::{Consultation, Run},
    },
};

pub use decisions::{Decision, Edit, Field, Note};
pub use holding::{HolderAction, HolderUpdate};
pub use machine::{Command, Context, Transition};
pub use states::{Dependencies, Mode, Priority, Status, TaskKind};
pub use stored::StoredTask;

pub const MOST_DEPENDENCIES: usize = 100;
/// At most this many unfinished tasks may wait for one task, because they all change in the write that ends it.
pub const MOST_DEPENDANTS: usize = 200;
/// A lease that begins further ahead than this was taken while the clock was wrong.
pub const CLOCK_SLACK: Duration = Duration::from_hours(1);

/// Returns a digest of what a submission says, white space aside. `manner` is how a question to a worker is put.
pub fn wording_digest(title: &str, instructions: &str, manner: Option<String>) -> String {
    sha256(&to_json(&(text::one_line(title), text::one_line(instructions), manner)))
}

/// Returns the fingerprint of a submission that names an issue. It is the same however the address was copied.
pub fn fingerprint_of_issue(reference: &str) -> String {
    let page = reference.split('#').next().unwrap_or_default();
    sha256(&format!("issue {}", page.trim_end_matches('/').to_lowercase()))
}

const DUPLICATE_WINDOW: Duration = Duration::from_mins(10);

/// The whole state of a task. It is part of the stored format, so a field that is added later needs a default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub status: Status,
    pub version: i64,
    pub created_by: String,
    pub assigned_to: Assignee,
    pub requires_completion_approval: bool,
    pub priority: Priority,
    pub mode: Mode,
    pub depends_on: Vec<TaskId>,
    pub dependencies: Dependencies,
    pub topic_id: Option<TopicId>,
    pub continues: Option<TaskId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub consultation: Option<Box<Consultation>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Box<Run>>,
    pub claimed_by: Option<String>,
    pub claimed_role: Option<String>,
    /// The id of the claim, while the claim stands.
    pub claim_id: Option<ClaimId>,
    /// How often each identity has claimed the task.
    pub holders: BTreeMap<String, u32>,
    pub lease_expires_at: Option<Time>,
    /// Whether the end of the lease has been recorded.
    pub stalled: bool,
    pub created_at: Time,
    pub updated_at: Time,
    /// The event that submitted the task.
    pub first_seq: i64,
    /// The event that made this state.
    pub seq: i64,
    /// The event whose details are the current result.
    pub result_seq: Option<i64>,
    /// The event whose details are the owner's last note.
    pub note_seq: Option<i64>,
    /// The event whose details are the open question, or the reason for failing.
    pub remark_seq: Option<i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub leased_at: Option<Time>,
    /// How many of the latest versions changed nothing that a decision rests on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub quiet_versions: i64,
    /// The owner's notes that still stand, oldest first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub notes: Vec<Note>,
    /// What the event that made this state edited.
    #[serde(default, skip_serializing_if = "is_default")]
    pub changed: Vec<Field>,
    /// The event whose details are the title, once that has been edited.
    #[serde(default, skip_serializing_if = "is_default")]
    pub title_seq: Option<i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub instructions_seq: Option<i64>,
    /// The events of the owner's edits and notes since the holder's last write.
    #[serde(default, skip_serializing_if = "is_default")]
    pub news: Vec<i64>,
    /// The `news` that the holder got in reply to the write which made this state.
    #[serde(default, skip_serializing_if = "is_default")]
    pub told: Vec<i64>,
    /// The version that the last edit to the work made, until the holder has been told of it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub edited_at_version: Option<i64>,
    /// The result may not follow the latest edit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub outdated: bool,
    /// The verdict that the holder gave with its result.
    #[serde(default, skip_serializing_if = "is_default")]
    pub verdict: Option<Verdict>,
    /// Why the result waits for the owner, even if their approval was waived.
    #[serde(default, skip_serializing_if = "is_default")]
    pub caveat: Option<Caveat>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub review_by: Option<Assignee>,
    /// The review of the latest result.
    #[serde(default, skip_serializing_if = "is_default")]
    pub review: Option<Review>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub failed_reviews: u32,
    /// The task that this one is a review of.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reviews: Option<TaskId>,
    /// Those who may not claim this review, because it is of their work.
    #[serde(default, skip_serializing_if = "is_default")]
    pub barred: BTreeSet<String>,
    /// Who may read it besides its creator, assignee and holders.
    #[serde(default, skip_serializing_if = "is_default")]
    pub readers: BTreeSet<Recipient>,
    /// A task with steps is a plan.
    #[serde(default, skip_serializing_if = "is_default")]
    pub steps: Vec<TaskId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub plan_id: Option<TaskId>,
    /// A step's name in its plan.
    #[serde(default, skip_serializing_if = "is_default")]
    pub key: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub claimable_since: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub handed_back_by: Option<String>,
    #[serde(rename = "prospects", default, skip_serializing_if = "is_default")]
    pub eligibility: Eligibility,
    /// The mention to which the result is posted as a reply.
    #[serde(default, skip_serializing_if = "is_default")]
    pub answers: Option<CommentId>,
    /// The schedule that made it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub schedule: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub project: Option<String>,
    /// The project was guessed before the task's worker had ever reported its root. That root decides it at the claim.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_project_assumed: bool,
    /// The commit that an agent with a clone of its own has named. A worker's commit is in `run`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub commit: Option<ObjectId>,
    /// The running job that the task was taken from, until that job reports or the task is claimed again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cut_off: Option<CutOff>,
    /// The first task of the thread that it continues.
    #[serde(default, skip_serializing_if = "is_default")]
    pub thread_start: Option<TaskId>,
    /// The issue that it is for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reference: Option<String>,
    /// The check of the latest result, or of the latest attempt to land it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub check: Option<Box<Check>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub failed_checks: u32,
    /// A plan has a completed step with code for its project.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_changed_steps: bool,
    /// A plan's steps as one commit on the branch.
    #[serde(default, skip_serializing_if = "is_default")]
    pub merged: Option<Commits>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub landing: Option<Box<Landing>>,
    /// This step's plan has ended, and will not land it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_left_by_plan: bool,
    /// The owner has cleared this completed work from their inbox.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_dismissed: bool,
    /// The check or the landing that it waits for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub duty: Option<TaskId>,
    /// The project's worker is not there to do that duty.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_unattended: bool,
    /// The task that this one is the check of.
    #[serde(default, skip_serializing_if = "is_default")]
    pub checks: Option<TaskId>,
    /// The task that this one is the landing of.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lands: Option<TaskId>,
    /// The latest repair of its work.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repair: Option<TaskId>,
    /// The task or plan that this one is a repair of.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repairs: Option<TaskId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub goal: Option<Goal>,
    /// The task from whose answer or wording the room made this one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub source: Option<TaskId>,
    /// The plan that its latest answer proposed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub proposal: Option<TaskId>,
    /// The goal that plans anew, since the owner has rejected this plan.
    #[serde(default, skip_serializing_if = "is_default")]
    pub next_try: Option<TaskId>,
    /// The plan that this proposal's steps join once it is approved.
    #[serde(default, skip_serializing_if = "is_default")]
    pub extends: Option<TaskId>,
    /// When its holder last began to work on it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub working_since: Option<Time>,
}

impl Task {
    /// Makes a task with every default, before it is submitted.
    pub fn new(id: TaskId, created_by: &str, assigned_to: Assignee, now: Time) -> Self {
        Self {
            id,
            status: Status::PendingApproval,
            version: 0,
            created_by: created_by.into(),
            assigned_to,
            requires_completion_approval: true,
            priority: Priority::default(),
            mode: Mode::default(),
            depends_on: Vec::new(),
            dependencies: Dependencies::Met,
            topic_id: None,
            continues: None,
            consultation: None,
            run: None,
            claimed_by: None,
            claimed_role: None,
            claim_id: None,
            holders: BTreeMap::new(),
            lease_expires_at: None,
            stalled: false,
            created_at: now,
            updated_at: now,
            first_seq: 0,
            seq: 0,
            result_seq: None,
            note_seq: None,
            remark_seq: None,
            leased_at: None,
            quiet_versions: 0,
            notes: Vec::new(),
            changed: Vec::new(),
            title_seq: None,
            instructions_seq: None,
            news: Vec::new(),
            told: Vec::new(),
            edited_at_version: None,
            outdated: false,
            verdict: None,
            caveat: None,
            review_by: None,
            review: None,
            failed_reviews: 0,
            reviews: None,
            barred: BTreeSet::new(),
            readers: BTreeSet::new(),
            steps: Vec::new(),
            plan_id: None,
            key: None,
            claimable_since: None,
            handed_back_by: None,
            eligibility: Eligibility::default(),
            answers: None,
            schedule: None,
            project: None,
            is_project_assumed: false,
            commit: None,
            cut_off: None,
            thread_start: None,
            reference: None,
            check: None,
            failed_checks: 0,
            has_changed_steps: false,
            merged: None,
            landing: None,
            is_left_by_plan: false,
            is_dismissed: false,
            duty: None,
            is_unattended: false,
            checks: None,
            lands: None,
            repair: None,
            repairs: None,
            goal: None,
            source: None,
            proposal: None,
            next_try: None,
            extends: None,
            working_since: None,
        }
    }

    /// Returns a hash that is equal for two submissions which differ only in white space and in how they spell names.
    pub fn fingerprint(&self, wording: &str) -> String {
        let terms = (self.requires_completion_approval, self.priority, self.mode);
        let links = (&self.depends_on, &self.topic_id, &self.continues);
        let mut whole = to_json(&(wording, &self.created_by, &self.assigned_to, terms, links));
        whole.extend(self.review_by.as_ref().map(to_json));
        whole.extend(self.project.as_deref());
        sha256(&whole)
    }

    /// Returns the worker that the task is assigned to, if any.
    pub fn worker<'a>(&self, directory: &'a Directory) -> Option<&'a Identity> {
        directory.get(self.assigned_to.name()).filter(|identity| identity.class == Class::Worker)
    }

    /// Whether a worker might do it or review it.
    pub fn may_reach_a_worker(&self, directory: &Directory) -> bool {
        let mut assignees = self.review_by.iter().chain([&self.assigned_to]);
        assignees.any(|assignee| directory.identities.iter().any(|agent| agent.is_worker() && agent.may_take(assignee)))
    }

    /// Whether the task may start without the owner being asked.
    pub fn starts_unasked(&self, directory: &Directory) -> bool {
        let is_trusted = self.worker(directory).is_some_and(|worker| worker.auto_approve.contains(&self.created_by));
        self.created_by == OWNER || (self.mode == Mode::ReadOnly && is_trusted && self.review_by.is_none())
    }

    pub fn continue_from(&mut self, earlier: &Self, caller: &Caller, directory: &Directory) -> Result<()> {
        if self.worker(directory).is_none() || earlier.assigned_to != self.assigned_to {
            refuse!(
                InvalidArgument,
                "only a task of the same worker can be continued, and that one went to {}. Leave it out to start \
                 afresh.",
                earlier.assigned_to.name()
            );
        }
        policy::check(caller, Action::SubmitTask, Object::Thread(earlier))?;
        self.join_thread_of(earlier);
        Ok(())
    }

    pub fn join_thread_of(&mut self, earlier: &Self) {
        self.continues = Some(earlier.id.clone());
        self.thread_start = Some(earlier.thread_start.as_ref().unwrap_or(&earlier.id).clone());
    }

    /// Returns the role whose unfinished work this is.
    pub fn active_role(&self) -> Option<&str> {
        if self.status.is_final() {
            return None;
        }
        match &self.assigned_to {
            Assignee::Role(role) => Some(role),
            Assignee::Anyone | Assignee::Identity(_) => self.claimed_role.as_deref(),
        }
    }

    /// Returns the name of the task's holder, while their claim stands.
    pub fn holder(&self) -> Option<&String> {
        self.claim_id.as_ref().and(self.claimed_by.as_ref())
    }

    pub fn kind(&self) -> TaskKind {
        match self {
            Self { reviews: Some(_), .. } => TaskKind::Review,
            Self { checks: Some(_), .. } => TaskKind::Check,
            Self { lands: Some(_), .. } => TaskKind::Landing,
            Self { goal: Some(_), .. } => TaskKind::Goal,
            Self { consultation: Some(_), .. } => TaskKind::Consultation,
            Self { answers: Some(_), .. } => TaskKind::Reply,
            Self { steps, .. } if !steps.is_empty() => TaskKind::Plan,
            _ => TaskKind::Work,
        }
    }

    pub fn is_plan(&self) -> bool {
        self.kind() == TaskKind::Plan
    }

    pub fn is_review(&self) -> bool {
        self.kind() == TaskKind::Review
    }

    pub fn is_for_a_role(&self) -> bool {
        matches!(self.assigned_to, Assignee::Role(_))
    }

    /// Returns the task for whose sake the room made this one.
    pub fn subject(&self) -> Option<&TaskId> {
        self.reviews.as_ref().or(self.duty_to()).or(self.repairs.as_ref()).or(self.source.as_ref())
    }

    /// Returns the tasks whose results this one needs. Its holders may read them.
    pub fn inputs(&self) -> impl Iterator<Item = &TaskId> {
        self.reviews.iter().chain(&self.depends_on)
    }

    /// Returns when time alone will change the task: its lease runs out, a pause ends, or a cover's turn comes.
    pub fn due_at(&self) -> Option<Time> {
        let lease_end = if self.stalled { None } else { self.lease_expires_at };
        lease_end.into_iter().chain(self.eligibility.recheck_at).min()
    }

    pub fn is_stalled(&self, now: Time) -> bool {
        let Some(end) = self.lease_expires_at else { return false };
        let is_from_the_future = self.leased_at.unwrap_or(self.updated_at) > now.plus(CLOCK_SLACK);
        self.stalled || end <= now || is_from_the_future
    }

    /// Whether someone who waits on the task has something to read.
    pub fn has_outcome(&self) -> bool {
        if self.status == Status::Completed {
            return self.duty.is_none() || self.is_unattended;
        }
        !matches!(
            self.status,
            Status::PendingApproval | Status::Queued | Status::Claimed | Status::InReview | Status::Running
        )
    }

    /// Whether an identical submission is a repeat of this task, and not a wish to do it again.
    pub fn absorbs_duplicates(&self, now: Time) -> bool {
        match self.status {
            status if self.reference.is_some() => !status.is_final(),
            Status::Completed => self.mode == Mode::Write && now.since(self.updated_at) < DUPLICATE_WINDOW,
            status => !status.is_final() && status != Status::Failed,
        }
    }
}
