//! A task as callers see it.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{LandingPreview, NoteDelivery};
use crate::{
    domain::{
        access::directory::Directory,
        id::{ClaimId, CommentId, TaskId, TopicId},
        is_default,
        jobs::{
            changes::{NetChange, ObjectId},
            check::Check,
            landing::Landing,
            run::{Consultation, Run, Usage},
        },
        record::event::Verb,
        talk::{checkpoint::Checkpoint, file::File},
        tasks::{Dependencies, Field, Mode, Priority, Status, Task, TaskKind, review::Verdict},
        text,
        time::Time,
        words,
    },
    store::TaskRecord,
};

/// How many characters of a long text a list shows.
pub const PREVIEW: usize = 200;

words! {
/// Which approval was given.
pub enum Gate { Dispatch, Completion }
}

/// The ids, cursors and flags of a reply. They come first in it, in case a client cuts the reply.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Marks {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim_id: Option<ClaimId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_event: Option<i64>,
    /// Where the last page of a history that was cut begins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latest_event: Option<i64>,
    /// Where `steps`, `inputs` and `files` go on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_item: Option<usize>,
    #[serde(skip_serializing_if = "is_default")]
    pub events_truncated: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub truncated: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub duplicate: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate: Option<Gate>,
}

#[derive(Debug, Clone, Serialize)]
pub struct TaskView {
    pub id: TaskId,
    #[serde(flatten)]
    pub marks: Marks,
    #[serde(skip)]
    pub seq: i64,
    #[serde(skip)]
    pub first_seq: i64,
    #[serde(skip)]
    pub kind: TaskKind,
    pub status: Status,
    pub version: i64,
    pub title: String,
    pub created_by: String,
    pub assigned_to: String,
    pub claimed_by: Option<String>,
    pub claimed_role: Option<String>,
    pub requires_completion_approval: bool,
    pub priority: Priority,
    pub mode: Mode,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// The branch that the project's work starts from. It and the project's notes come only with `inputs`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_notes: Option<String>,
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    pub depends_on: Vec<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dependencies: Option<Dependencies>,
    /// The title and status of each task in `depends_on`. Only the owner gets them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<TaskLink>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting_for: Option<String>,
    /// The workers that may take it, or its review or steps, in a role's place.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub covered_by: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviews: Option<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "is_default")]
    pub failed_reviews: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub failed_checks: u32,
    /// The outcome of the project's check, which no agent's words can change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<CheckView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub landing: Option<Box<Landing>>,
    /// Only the owner gets this.
    #[serde(flatten)]
    pub preview: LandingPreview,
    /// The task is completed, and has a change that is not on its branch and that nothing is landing.
    #[serde(skip_serializing_if = "is_default")]
    pub unlanded: bool,
    /// The task has a change for a project.
    #[serde(skip)]
    pub has_change: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repair: Option<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repairs: Option<TaskId>,
    #[serde(skip_serializing_if = "is_default")]
    pub outdated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan_id: Option<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers: Option<CommentId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activity: Option<String>,
    /// Only the owner gets this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note_delivery: Option<NoteDelivery>,
    /// The tool that answers the task, if it is an open goal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer_with: Option<&'static str>,
    /// The plan that its answer proposed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposal: Option<TaskId>,
    /// The goal that plans anew, since this plan was rejected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_try: Option<TaskId>,
    /// The plan that this proposal's steps join.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extends: Option<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic_id: Option<TopicId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continues: Option<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub consultation: Option<Box<Consultation>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<Box<Run>>,
    /// The work that an agent with a clone of its own has named, or a plan's steps as one commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<ObjectId>,
    /// What all the task's runs have used. Lists leave it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    pub lease_expires_at: Option<Time>,
    pub stalled: bool,
    /// The worker that holds the task has stopped. Only the owner is told.
    #[serde(skip)]
    pub has_lost_its_worker: bool,
    pub created_at: Time,
    pub updated_at: Time,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub news: Vec<News>,
    pub approval_note: Option<String>,
    /// The owner's notes. The list is empty if `approval_note` says all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<NoteView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<ReviewView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    pub instructions: String,
    pub result: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<PlanView>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<StepView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<Vec<Input>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<File>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub events: Option<Vec<HistoryLine>>,
    /// The task's newest checkpoint, or else the role's, or null. It comes only with `inputs`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<Option<CheckpointView>>,
}

#[derive(Debug, Clone, Serialize)]
pub struct HistoryLine {
    pub id: i64,
    pub actor: String,
    pub action: Verb,
    pub created_at: Time,
    #[serde(skip_serializing_if = "is_default")]
    pub truncated: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<Field>,
    /// The review whose findings are the details.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review_id: Option<TaskId>,
    pub details: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct TaskLink {
    pub id: TaskId,
    pub title: String,
    pub status: Status,
}

/// An edit or a note of the owner's that the holder has not been told of.
#[derive(Debug, Clone, Serialize)]
pub struct News {
    pub event: i64,
    pub version: i64,
    /// It is the task's plan that was edited.
    #[serde(skip_serializing_if = "is_default")]
    pub of_plan: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<Field>,
    #[serde(skip_serializing_if = "is_default")]
    pub truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct NoteView {
    pub event: i64,
    pub action: Verb,
    #[serde(skip_serializing_if = "is_default")]
    pub truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    pub note: String,
}

/// A task's review. Its words are the reviewer's, and not the owner's.
#[derive(Debug, Clone, Serialize)]
pub struct ReviewView {
    pub id: TaskId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// The reviewer was refused a command.
    #[serde(skip_serializing_if = "is_default")]
    pub refused: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub findings: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct CheckView {
    #[serde(flatten)]
    pub check: Check,
    /// Why it did not pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
}

impl CheckView {
    pub(super) fn new(check: Check, output: Option<String>) -> Self {
        Self { check: Check { output_seq: None, ..check }, output }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct PlanView {
    pub id: TaskId,
    pub title: String,
    #[serde(skip_serializing_if = "is_default")]
    pub truncated: bool,
    pub goal: String,
    /// The owner's notes on the plan, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct StepView {
    pub key: String,
    pub id: TaskId,
    pub title: String,
    pub assigned_to: String,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review_by: Option<String>,
    /// The keys of other steps, or the ids of tasks outside the plan.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<String>,
    pub requires_completion_approval: bool,
    /// The whole step. It is present only where the reply has no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Box<TaskView>>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Input {
    pub id: TaskId,
    pub title: String,
    pub claimed_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<ObjectId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<CheckView>,
    pub files: Vec<File>,
    #[serde(skip_serializing_if = "is_default")]
    pub truncated: bool,
    /// Only the task under review has these three: what was asked, and why its last review failed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier_findings: Option<String>,
    pub result: Option<String>,
}

impl Input {
    /// Returns the fields that may be too long for a reply, and the flag to set if one is cut.
    pub fn long_texts(&mut self) -> (Vec<&mut String>, &mut bool) {
        let optional = [&mut self.instructions, &mut self.earlier_findings, &mut self.result];
        (optional.into_iter().flatten().chain(&mut self.notes).collect(), &mut self.truncated)
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct CheckpointView {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<&'static str>,
    #[serde(flatten)]
    pub checkpoint: Checkpoint,
}

impl From<&TaskRecord> for TaskLink {
    fn from(record: &TaskRecord) -> Self {
        Self { id: record.task.id.clone(), title: record.title.clone(), status: record.task.status }
    }
}

/// Returns the workers that may take the task or its review.
pub(in crate::room) fn covers(task: &Task, directory: &Directory) -> Vec<String> {
    if task.status.is_final() {
        return Vec::new();
    }
    let assignees = task.review_by.iter().chain([&task.assigned_to]);
    let covers = assignees
        .flat_map(|assignee| directory.covers_of(assignee))
        .filter(|worker| !task.barred.contains(&worker.name));
    covers.map(|worker| worker.name.clone()).collect::<BTreeSet<_>>().into_iter().collect()
}

impl TaskView {
    /// Makes the part of a view that follows from the record alone. [`crate::room::Room::view`] adds the rest.
    pub(in crate::room) fn of(record: TaskRecord, directory: &Directory, now: Time) -> Self {
        let TaskRecord { task, title, instructions, result, note, remark, findings, check_output } = record;
        let (question, failure) = if task.status == Status::Failed { (None, remark) } else { (remark, None) };
        let review = task.review.as_ref().map(|review| ReviewView {
            id: review.id.clone(),
            by: task.findings().map(|findings| findings.by.clone()),
            verdict: task.findings().map(|findings| findings.verdict),
            refused: task.findings().is_some_and(|findings| findings.was_refused),
            findings,
        });
        Self {
            kind: task.kind(),
            has_change: task.project.is_some() && task.has_change(),
            unlanded: task.may_reach_branch() && task.landing.is_none(),
            stalled: task.is_stalled(now),
            has_lost_its_worker: false,
            warning: task.warning(),
            covered_by: covers(&task, directory),
            review_by: task.review_by.as_ref().map(|reviewer| reviewer.name().into()),
            assigned_to: task.assigned_to.name().into(),
            dependencies: (!task.depends_on.is_empty()).then_some(task.dependencies),
            id: task.id,
            marks: Marks::default(),
            seq: task.seq,
            first_seq: task.first_seq,
            status: task.status,
            version: task.version,
            title,
            created_by: task.created_by,
            claimed_by: task.claimed_by,
            claimed_role: task.claimed_role,
            requires_completion_approval: task.requires_completion_approval,
            priority: task.priority,
            mode: task.mode,
            project: task.project,
            project_branch: None,
            project_notes: None,
            depends_on: task.depends_on,
            topic_id: task.topic_id,
            continues: task.continues,
            consultation: task.consultation,
            // The run's parents can be longer than a reply, and the reader has `depends_on` instead.
            run: task.run.map(|run| Run { net: NetChange { parents: Vec::new(), ..run.net }, ..*run }.into()),
            commit: task.commit.or(task.merged.map(|merged| merged.commit)),
            reference: task.reference,
            failed_checks: task.failed_checks,
            check: task.check.map(|check| CheckView::new(*check, check_output)),
            landing: task.landing,
            preview: LandingPreview::default(),
            repair: task.repair,
            repairs: task.repairs,
            lease_expires_at: task.lease_expires_at,
            created_at: task.created_at,
            updated_at: task.updated_at,
            approval_note: note,
            question,
            failure,
            review,
            reviews: task.reviews,
            verdict: task.verdict,
            failed_reviews: task.failed_reviews,
            outdated: task.outdated,
            plan_id: task.plan_id,
            key: task.key,
            schedule: task.schedule,
            answers: task.answers,
            after: Vec::new(),
            waiting_for: None,
            activity: None,
            note_delivery: None,
            answer_with: (task.goal.is_some() && !task.status.is_final()).then_some("submit_plan"),
            proposal: task.proposal,
            next_try: task.next_try,
            extends: task.extends,
            usage: None,
            news: Vec::new(),
            notes: Vec::new(),
            plan: None,
            steps: Vec::new(),
            inputs: None,
            files: Vec::new(),
            instructions,
            result,
            events: None,
            checkpoint: None,
        }
    }

    /// Makes the view for a caller that may not read the task, but has proposed a second one for the same issue.
    pub(super) fn of_hidden(task: &Task, directory: &Directory) -> Self {
        let blank = Task::new(task.id.clone(), &task.created_by, task.assigned_to.clone(), task.created_at);
        let record = TaskRecord {
            task: Task { status: task.status, reference: task.reference.clone(), ..blank },
            title: "Another agent's task for this ref".into(),
            instructions: String::new(),
            result: None,
            note: None,
            remark: None,
            findings: None,
            check_output: None,
        };
        Self::of(record, directory, task.created_at)
    }

    /// Returns the fields that may be too long for one reply.
    pub fn long_texts(&mut self) -> impl Iterator<Item = &mut String> {
        let optional = [&mut self.result, &mut self.approval_note, &mut self.question, &mut self.failure];
        let findings = self.review.as_mut().and_then(|review| review.findings.as_mut());
        let output = self.check.as_mut().and_then(|check| check.output.as_mut());
        [&mut self.instructions].into_iter().chain(optional.into_iter().flatten()).chain(findings).chain(output)
    }

    /// Cuts the long texts to the length that lists show.
    pub fn previewed(mut self) -> Self {
        let mut truncated = false;
        for text in self.long_texts() {
            let kept = text::head(text, PREVIEW).len();
            truncated |= kept < text.len();
            text.truncate(kept);
        }
        self.marks.truncated = truncated;
        self
    }
}
