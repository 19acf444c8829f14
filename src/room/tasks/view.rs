//! A task as callers see it.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Offer;
use crate::{
    domain::{
        access::directory::Directory,
        id::{ClaimId, CommentId, TaskId, TopicId},
        is_default,
        jobs::{
            changes::{NetChange, ObjectId},
            check::Check,
            landing::{Landing, LandingStatus},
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

/// Ids and cursors come first, in case a client cuts the reply.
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
    /// Only with `inputs`: the branch that the project's work starts from, and what every agent should know.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_notes: Option<String>,
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    pub depends_on: Vec<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dependencies: Option<Dependencies>,
    /// For the owner: `depends_on`, by title and status.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<Link>,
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
    /// The room's own finding, which is apart from any agent's words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<CheckView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub landing: Option<Box<Landing>>,
    /// Only for the owner.
    #[serde(flatten)]
    pub offer: Offer,
    /// It is completed, and has a change that is not on its branch and that nothing is landing.
    #[serde(skip_serializing_if = "is_default")]
    pub unlanded: bool,
    /// It has code for a project.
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
    /// By all its runs. Lists leave it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    pub lease_expires_at: Option<Time>,
    pub stalled: bool,
    pub created_at: Time,
    pub updated_at: Time,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub news: Vec<News>,
    pub approval_note: Option<String>,
    /// Only when there is more than `approval_note`.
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
    /// Only with `inputs`: the task's newest checkpoint, or else the role's, or null.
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
pub struct Link {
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

/// The words here are the reviewer's, not the owner's.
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
    /// The owner's, oldest first.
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
    /// Keys, or the ids of tasks outside the plan.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<String>,
    pub requires_completion_approval: bool,
    /// Only where there is no limit on the reply.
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
    pub result: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct CheckpointView {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<&'static str>,
    #[serde(flatten)]
    pub checkpoint: Checkpoint,
}

impl From<&TaskRecord> for Link {
    fn from(record: &TaskRecord) -> Self {
        Self { id: record.task.id.clone(), title: record.title.clone(), status: record.task.status }
    }
}

/// The workers that may take the task or its review.
pub(in crate::room) fn covers(task: &Task, directory: &Directory) -> Vec<String> {
    let assignees = task.review_by.iter().chain([&task.assigned_to]).filter(|_| !task.status.is_final());
    let covers = assignees
        .flat_map(|assignee| directory.covers_of(assignee))
        .filter(|worker| !task.barred.contains(&worker.name));
    covers.map(|worker| worker.name.clone()).collect::<BTreeSet<_>>().into_iter().collect()
}

impl TaskView {
    /// Without its history.
    pub(in crate::room) fn of(record: TaskRecord, directory: &Directory, now: Time) -> Self {
        let TaskRecord { task, title, instructions, result, note, remark, findings, check_output } = record;
        let has_failed = task.status == Status::Failed;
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
            unlanded: task.is_watched() && task.landing.is_none(),
            stalled: task.is_stalled(now),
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
            // A reader has `depends_on`, and this list can be longer than a reply.
            run: task.run.map(|run| Run { net: NetChange { parents: Vec::new(), ..run.net }, ..*run }.into()),
            commit: task.commit.or(task.merged.map(|merged| merged.commit)),
            reference: task.reference,
            failed_checks: task.failed_checks,
            check: task.check.map(|check| CheckView::new(*check, check_output)),
            landing: task.landing,
            offer: Offer::default(),
            repair: task.repair,
            repairs: task.repairs,
            lease_expires_at: task.lease_expires_at,
            created_at: task.created_at,
            updated_at: task.updated_at,
            approval_note: note,
            question: remark.clone().filter(|_| !has_failed),
            failure: remark.filter(|_| has_failed),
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

    /// All that a caller learns of another's task, when it has proposed a second one for the same issue.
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

    /// What the room itself knows of its change, in a few words. `None` if it has none.
    pub fn check_verdict(&self) -> Option<String> {
        let unchecked = (self.has_change && self.result.is_some()).then(|| "not checked".into());
        self.check.as_ref().map(|view| view.check.verdict()).or(unchecked)
    }

    pub fn landing_summary(&self) -> Option<String> {
        self.landing.as_ref().map(|landing| landing.summary()).or(self.unlanded.then(|| "not on its branch".into()))
    }

    pub fn may_be_landed(&self) -> bool {
        self.unlanded || self.landing.as_ref().is_some_and(|landing| landing.status == LandingStatus::Blocked)
    }

    /// It waits for the owner, and its check has failed or could not run.
    pub fn lacks_a_pass(&self) -> bool {
        let is_open = self.status == Status::ApprovalRequired || self.may_be_landed();
        is_open && self.check.as_ref().is_some_and(|view| !view.check.has_passed())
    }

    pub fn has_diff(&self) -> bool {
        self.has_change || self.run.as_ref().is_some_and(|run| run.net.patch.is_some())
    }

    pub fn landing_reason(&self) -> Option<&str> {
        self.landing.as_ref()?.reason.as_deref()
    }

    /// What a person should know of a worker's task besides its texts, as headed lines.
    pub fn job_details(&self) -> Vec<(&'static str, Vec<String>)> {
        let named = |name: &str, value: &Option<String>| value.as_ref().map(|value| format!("{name} {value}"));
        let mut details = Vec::new();
        if let Some(asked) = &self.consultation {
            let how = [Some(asked.kind.to_string()), named("in", &asked.cwd), named("with", &asked.model)];
            details.push(("Consultation", vec![how.into_iter().flatten().collect::<Vec<_>>().join(", ")]));
            details.push(("Files", asked.files.clone()));
        }
        if let Some(run) = &self.run {
            let took = (run.duration_ms > 0).then(|| format!("{:.1} s", run.duration_ms as f64 / 1000.0));
            let how = [
                Some(run.backend.clone()).filter(|name| !name.is_empty()),
                run.model.clone(),
                took,
                named("sandbox", &run.sandbox.map(|mechanism| mechanism.to_string())),
                named("thread", &run.thread_id),
            ];
            details.push(("Run", vec![how.into_iter().flatten().collect::<Vec<_>>().join(", ")]));
            details.push(("Changed", run.change_lines()));
            if self.landing.as_ref().is_none_or(|landing| landing.status != LandingStatus::Landed) {
                details.push(("Branch", run.net.branch.iter().cloned().collect()));
            }
            details.push(("Patch", run.net.patch_note.iter().cloned().collect()));
            details.push(("Unverified", run.net.unverified.clone()));
            details.push(("Denied", run.denied.clone()));
            details.push(("Left out", run.left_out.clone()));
        }
        details.push(("Commit", self.commit.iter().map(ToString::to_string).collect()));
        details.push(("Used", self.usage.iter().map(ToString::to_string).collect()));
        details.retain(|(_, lines)| !lines.is_empty());
        details
    }

    pub fn is_plan(&self) -> bool {
        self.kind == TaskKind::Plan
    }

    pub fn is_review(&self) -> bool {
        self.kind == TaskKind::Review
    }

    /// Whether its waiver still has a say.
    pub fn completes_unasked(&self) -> bool {
        !self.requires_completion_approval && !self.status.is_final() && self.status != Status::ApprovalRequired
    }

    /// What its worker's job leaves behind if the task is cancelled.
    pub fn leftovers(&self) -> Option<String> {
        let run = self.run.as_ref()?;
        let changed = text::preview(&run.changed_paths().join(", "), 1_000);

        match &run.net.branch {
            Some(branch) => Some(format!("Its work stays on a branch, until you drop it: git branch -D {branch}")),
            None if run.is_unreported() => {
                Some("Its job was under way. What it has changed goes to a branch, which its history will name.".into())
            }
            // An earlier release worked in place.
            None if run.changed_count > 0 && run.net.commit.is_none() && !run.violation => {
                Some(format!("Its changes stay in the worker's tree: {changed}"))
            }
            None => None,
        }
    }

    /// The fields that may be too long for one reply.
    pub fn long_texts(&mut self) -> impl Iterator<Item = &mut String> {
        let optional = [&mut self.result, &mut self.approval_note, &mut self.question, &mut self.failure];
        let findings = self.review.as_mut().and_then(|review| review.findings.as_mut());
        let output = self.check.as_mut().and_then(|check| check.output.as_mut());
        [&mut self.instructions].into_iter().chain(optional.into_iter().flatten()).chain(findings).chain(output)
    }

    /// With long texts cut, as lists show it.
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
