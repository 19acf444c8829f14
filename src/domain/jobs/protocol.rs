//! What a worker and its room say to each other. Both ends use these types, and nothing here is cut to fit a chat.

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{JobSpec, run::Readiness};
use crate::domain::{
    error::{Result, error, refuse},
    id::TaskId,
    is_default,
    projects::Scope,
    tasks::Status,
};

/// This version goes up with any change to these types, or to what they mean.
pub const VERSION: u64 = 5;

/// A request that travels as JSON, in the argument `request` of its tool.
pub trait Request: Serialize + DeserializeOwned {
    const TOOL: &str;
    type Reply: Serialize + DeserializeOwned;

    fn read(version: u64, json: &str) -> Result<Self> {
        if version != VERSION {
            refuse!(
                Conflict,
                "this worker speaks job protocol {version}, and the room speaks {VERSION}. Run the same release of \
                 agent-bridge for both."
            );
        }
        serde_json::from_str(json).map_err(|cause| error!(InvalidArgument, "`request` cannot be read: {cause}."))
    }
}

/// Says how the worker stands. It is a worker's first call.
#[derive(Serialize, Deserialize)]
pub struct ReportWorker {
    /// The name that the worker expects to have, so that the room can notice another's token.
    pub name: String,
    pub readiness: Readiness,
    pub scope: Scope,
}

impl Request for ReportWorker {
    const TOOL: &str = "report_worker";
    type Reply = ();
}

/// Waits until something concerns the worker. Without a cursor it returns at once.
#[derive(Serialize, Deserialize)]
pub struct WatchJobs {
    pub cursor: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct JobNews {
    pub cursor: String,
    /// The tasks that the worker holds now.
    pub held: Vec<TaskId>,
    /// The tasks that it has held, and that someone else has changed since the cursor.
    pub changed: Vec<TaskId>,
    /// Those of them that were redacted.
    pub redacted: Vec<TaskId>,
}

impl Request for WatchJobs {
    const TOOL: &str = "watch_jobs";
    type Reply = JobNews;
}

/// Claims the most pressing task that the worker can do, if there is one.
#[derive(Serialize, Deserialize)]
pub struct ClaimJob {
    /// A repeat with this key claims no second task.
    pub key: String,
    pub scope: Scope,
    /// Its back end works in checkouts, so it matters which repository a task is about.
    pub is_agent: bool,
    /// Nothing is known that would make the job fail.
    pub is_fit: bool,
    pub only_read_only: bool,
    /// The tasks whose last run it has yet to account for.
    pub busy_with: Vec<TaskId>,
}

impl Request for ClaimJob {
    const TOOL: &str = "claim_job";
    type Reply = Option<TaskId>;
}

#[derive(Serialize, Deserialize)]
pub struct GetJob {
    pub task_id: TaskId,
    pub scope: Scope,
}

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    /// The job, if the worker holds the task.
    pub job: Option<Box<JobSpec>>,
    /// The task is final, or the worker can no longer see it.
    pub is_over: bool,
    /// The event of this task's newest redaction.
    pub redacted_at: Option<i64>,
}

impl Request for GetJob {
    const TOOL: &str = "get_job";
    type Reply = Assignment;
}

/// Adds to the log of a job or a check, and says what a job is doing. Sending it twice is safe.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AppendLog {
    pub task_id: TaskId,
    /// Names one run. A later run's name sorts after it.
    pub stream: String,
    /// How many bytes of the stream came before.
    pub position: usize,
    pub text: String,
    pub activity: String,
    /// A note reaches the job's model at once.
    pub is_steerable: bool,
}

impl Request for AppendLog {
    const TOOL: &str = "append_log";
    type Reply = ();
}

/// Reads what the owner has said or changed since this version of a running job's task.
#[derive(Serialize, Deserialize)]
pub struct GetNotes {
    pub task_id: TaskId,
    /// The event that made that version.
    pub after: i64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct LateNote {
    /// The event that holds the note.
    pub seq: i64,
    /// The note as the model should read it.
    pub text: String,
    /// The version of the task that the model is up to date with once it has this note. It is `None` if the job would
    /// need more than words, such as a new dependency's files.
    pub version: Option<i64>,
}

impl Request for GetNotes {
    const TOOL: &str = "get_notes";
    /// The notes come oldest first.
    type Reply = Vec<LateNote>;
}

/// Asks what is wrong with the plan in an answer, while its model can still mend it.
#[derive(Serialize, Deserialize)]
pub struct JudgePlan {
    pub task_id: TaskId,
    pub answer: String,
}

impl Request for JudgePlan {
    const TOOL: &str = "judge_plan";
    type Reply = Option<String>;
}

/// The arguments of `report_run`, which renews a job's lease or ends the job.
#[derive(Serialize, Deserialize)]
pub struct RunReport {
    pub task_id: String,
    pub claim_id: String,
    /// A [`super::run::Run`] as JSON.
    pub run: String,
    /// The answer, or why there is none. Absent while the run goes on.
    pub text: Option<String>,
    pub idempotency_key: Option<String>,
    /// The version of the task that the model was shown.
    #[serde(skip_serializing_if = "is_default")]
    pub version: Option<i64>,
    /// The run was stopped before it had any effect, so the task goes back to the queue.
    #[serde(default, skip_serializing_if = "is_default")]
    pub release: bool,
}

/// The reply to `report_run`.
#[derive(Serialize, Deserialize)]
pub struct Reported {
    pub status: Status,
}
