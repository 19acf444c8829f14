//! A worker's work on a task: what it is told, and what it reports.

pub mod brief;
pub mod changes;
pub mod check;
pub mod closing;
pub mod duties;
pub mod landing;
pub mod log;
pub mod plan_block;
pub mod prompt;
pub mod protocol;
pub mod revision;
pub mod run;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::{
    check::Check,
    revision::Work,
    run::{Consultation, Run},
};
use super::{
    id::{ClaimId, FileId, TaskId},
    projects::Project,
    tasks::{Mode, TaskKind},
    text,
};

/// All that a worker needs for one run of a task that it holds.
#[derive(Serialize, Deserialize)]
pub struct JobSpec {
    pub task_id: TaskId,
    pub claim_id: ClaimId,
    /// The task's version when this was read.
    pub version: i64,
    /// The event that made that version.
    pub seq: i64,
    pub lease: Duration,
    pub stage: Stage,
    pub kind: TaskKind,
    pub mode: Mode,
    /// The owner asked for this work or approved it, or it is the review of such work. A question never counts.
    pub is_approved: bool,
    pub request: TaskRequest,
    pub consultation: Option<Consultation>,
    /// The room acts on a verdict or a question at the end of the answer.
    pub takes_closing_line: bool,
    /// A `plan` block in the answer becomes a proposal.
    pub takes_plan: bool,
    /// The roles that some agent is there to take. Only a planner gets them.
    pub staffed_roles: Vec<String>,
    /// The role in whose place the worker holds the task.
    pub role: Option<Role>,
    pub project: Option<Project>,
    /// The worker takes the tasks of that project or, if there is no project, tasks that have none.
    pub is_served: bool,
    pub plan: Option<TaskRequest>,
    pub inputs: Vec<Input>,
    pub files: Vec<Attachment>,
    pub plan_files: Vec<Attachment>,
    pub topic_files: Vec<Attachment>,
    /// The topic around the mention, if the job is a reply to one.
    pub topic: Option<Conversation>,
    /// The newest checkpoint, as a model should read it.
    pub checkpoint: Option<String>,
    /// What the task's earlier holders said, oldest first.
    pub attempts: Vec<String>,
    pub thread: Thread,
    pub work: Work,
    /// The tasks that it builds on, and whose changes are in another repository.
    pub foreign_work: Vec<TaskId>,
    pub last_run: Option<Run>,
    /// The event of the newest redaction in the whole room.
    pub last_redaction: Option<i64>,
}

/// What has happened under the present claim.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    /// Nothing has happened yet. `has_begun` says that an earlier holder or run did something which a new run could
    /// repeat.
    Claimed { has_begun: bool },
    /// A result was sent back or a question answered. `was_edited` says that the task may read differently now.
    SentBack { was_edited: bool },
    /// A run has begun, and has not reported.
    UnderWay,
}

/// What a run is for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Aim {
    Whole,
    /// What is left after an attempt that broke off.
    Remainder,
    /// A new version of a result that was sent back.
    Rework,
}

/// What a task or a plan asks for.
#[derive(Serialize, Deserialize)]
pub struct TaskRequest {
    pub title: String,
    pub instructions: String,
    /// The owner's notes, oldest first.
    pub notes: Vec<String>,
    /// The reviewer who failed the last result, and their findings.
    pub findings: Option<(String, String)>,
    /// The check of the last result, with the output that says why it did not pass.
    pub check: Option<(Check, Option<String>)>,
}

#[derive(Serialize, Deserialize)]
pub struct Role {
    pub name: String,
    pub profile: String,
    /// The profile has been cut down to its advice on the work itself, since a job has none of the room's tools.
    pub is_craft: bool,
}

/// A task whose result the job needs.
#[derive(Serialize, Deserialize)]
pub struct Input {
    pub id: TaskId,
    pub title: String,
    pub holder: Option<String>,
    pub result: String,
    pub files: Vec<Attachment>,
    /// What that task asked for, if it is the task under review.
    pub request: Option<TaskRequest>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Attachment {
    pub id: FileId,
    pub name: String,
    pub attached_by: String,
    pub is_text: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Conversation {
    pub title: String,
    /// The comments, each with its number and author.
    pub comments: Vec<String>,
}

/// The earlier exchanges of a task's thread. The room holds them, so they outlive the worker.
#[derive(Serialize, Deserialize)]
pub struct Thread {
    /// The task that began it.
    pub first: TaskId,
    /// The back ends' own sessions that no redaction has outdated, newest first: a back end's name, and its id.
    pub sessions: Vec<(String, String)>,
    /// The exchanges, oldest first.
    pub turns: Vec<Turn>,
    /// The files that the thread's earlier questions named.
    pub files: Vec<String>,
    /// The thread goes back further than `turns`.
    pub is_longer: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Turn {
    pub asked: String,
    pub answered: String,
}

impl JobSpec {
    /// Says what the next run is for. Only an agent writes files, so only an agent can have left work half-done.
    pub fn aim(&self, is_agent: bool) -> Aim {
        match self.stage {
            Stage::SentBack { .. } => Aim::Rework,
            Stage::Claimed { has_begun: true } if is_agent && self.mode == Mode::Write => Aim::Remainder,
            Stage::Claimed { .. } | Stage::UnderWay => Aim::Whole,
        }
    }

    pub fn is_redacted(&self) -> bool {
        self.request.instructions == text::REDACTED
    }
}
