//! The tools of three other bridges, as a table over `consult` and tasks.

use std::time::{Duration, Instant};

use rmcp::model::{JsonObject, Tool};
use serde_json::{Value, json};

use super::Forwarder;
use crate::{
    domain::{error::Error, spelling},
    mcp::arguments::{self, Arguments, Param, Type::*, optional, required},
};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Like {
    AskChatMcp,
    ChatgptMcp,
    ChatgptDeepseekBridge,
}

#[derive(Clone, Copy)]
enum Call {
    /// A consultation that goes on in this process's thread.
    Converse,
    /// A consultation of this kind that stands alone.
    Ask(&'static str),
    Readiness,
    /// A task in this mode.
    Start(&'static str),
    Continue,
    JobStatus,
    JobResult,
}

type Entry = (&'static str, &'static str, &'static [Param], Call);

const QUESTION: Param = required("question", Text, "");
const CONVERSATION: &[Param] = &[
    QUESTION,
    optional("files", Words, "Paths in the worker's root."),
    optional("cwd", Word, "A folder in that root."),
    optional("session", Word, "new, last, or a thread's id. Default: this conversation's."),
    optional("model", Word, ""),
    optional("timeout_seconds", Amount { least: 1, default: 300, most: 86_400 }, ""),
];
const BRIEFING: &[Param] = &[
    QUESTION,
    optional("context", Text, ""),
    optional("constraints", Text, ""),
    optional("expectedOutput", Text, ""),
    optional("projectSummary", Text, ""),
    optional("taskSummary", Text, ""),
    optional("relevantFiles", Words, "Paths in the worker's root."),
    optional("logs", Text, ""),
];
const TASK: Param = required("task", Text, "All that a stranger needs to do it.");
const JOB: &[Param] = &[required("job_id", Word, "")];
const USUAL_TIMEOUT: u64 = 300;
/// The worker's own deadline comes first, and says more.
const SLACK: Duration = Duration::from_secs(5);

impl Like {
    fn entries(self) -> &'static [Entry] {
        match self {
            Self::AskChatMcp => &[
                ("ask_chatgpt", "Ask another model, and wait for its answer.", CONVERSATION, Call::Converse),
                (
                    "chatgpt_status",
                    "Whether it is installed and signed in, and which thread this is.",
                    &[],
                    Call::Readiness,
                ),
            ],
            Self::ChatgptMcp => &[
                ("ask_chatgpt", "Get another model's view.", BRIEFING, Call::Ask("ask")),
                ("review_plan", "Have a plan reviewed before it is carried out.", BRIEFING, Call::Ask("review_plan")),
                ("review_code", "Have code reviewed.", BRIEFING, Call::Ask("review_code")),
                ("debug_issue", "Get help in finding the cause of a fault.", BRIEFING, Call::Ask("debug_issue")),
                ("architecture_review", "Have an architecture reviewed.", BRIEFING, Call::Ask("architecture_review")),
            ],
            Self::ChatgptDeepseekBridge => {
                const {
                    &[
                        (
                            "deepseek_investigate",
                            "Start a read-only job. Returns its job_id at once.",
                            &[TASK],
                            Call::Start("read_only"),
                        ),
                        (
                            "deepseek_execute",
                            "Start a job that changes files on a branch of its own, once the owner approves.",
                            &[TASK],
                            Call::Start("write"),
                        ),
                        (
                            "deepseek_continue",
                            "Start a job in an earlier one's session.",
                            &[required("session_id", Word, ""), TASK],
                            Call::Continue,
                        ),
                        (
                            "deepseek_job_status",
                            "Whether a job is queued, running, completed or failed.",
                            JOB,
                            Call::JobStatus,
                        ),
                        (
                            "deepseek_job_result",
                            "A job's report, its changes and its session_id.",
                            JOB,
                            Call::JobResult,
                        ),
                        ("bridge_status", "Whether the worker can take a job.", &[], Call::Readiness),
                    ]
                }
            }
        }
    }

    pub fn tools(self) -> Vec<Tool> {
        self.entries()
            .iter()
            .map(|(name, about, params, _)| Tool::new(*name, *about, arguments::schema(params)))
            .collect()
    }

    pub fn error(self, cause: &str) -> String {
        match self {
            Self::ChatgptMcp => format!("Error: {cause}"),
            Self::AskChatMcp | Self::ChatgptDeepseekBridge => cause.into(),
        }
    }
}

fn word<'a>(value: &'a Value, field: &str) -> &'a str {
    value[field].as_str().unwrap_or_default()
}

/// In the other bridge's four words, and what the job waits for.
fn job_status(task: &Value) -> Value {
    let (status, waits) = match word(task, "status") {
        "pending_approval" => ("queued", Some("It waits for the owner's approval.".into())),
        "queued" => ("queued", Some(format!("It waits for {}.", word(task, "waiting_for")))),
        "needs_input" => ("running", Some("It waits for the owner's answer.".into())),
        "approval_required" => ("completed", Some("The work is done, and waits for the owner's approval.".into())),
        "completed" => ("completed", None),
        "failed" | "rejected" | "cancelled" => ("failed", None),
        _ => ("running", None::<String>),
    };
    let mut reply = json!({ "job_id": task["id"], "status": status, "mode": task["mode"] });
    if let Some(note) = waits {
        reply["note"] = note.into();
    }
    if status == "failed" {
        reply["error"] = why_not(task).into();
    }
    reply
}

fn why_not(task: &Value) -> String {
    let id = word(task, "id");
    match (word(task, "status"), task["failure"].as_str()) {
        (_, Some(failure)) => failure.into(),
        ("pending_approval", _) => {
            format!("No answer yet: it waits for the owner, who can run `agent-bridge approve {id}`.")
        }
        ("queued", _) => format!("No answer yet: it waits for {}.", word(task, "waiting_for")),
        (status, _) => format!("No answer: task {id} is {status}. {}", word(task, "approval_note")).trim_end().into(),
    }
}

impl Forwarder {
    pub(super) async fn call_like(&self, like: Like, name: &str, given: JsonObject) -> Result<String, String> {
        let refused = |refusal: Error| refusal.to_string();
        let name = spelling::choose("tool", name, like.entries().iter().map(|(name, ..)| *name)).map_err(refused)?;
        let (_, _, params, call) = like.entries().iter().find(|(known, ..)| *known == name).ok_or("unknown tool")?;
        let mut given: Value = Arguments::read(params, given).and_then(Arguments::into).map_err(refused)?;
        match *call {
            Call::Converse => {
                let session = given.as_object_mut().and_then(|fields| fields.remove("session"));
                given["thread"] =
                    session.unwrap_or_else(|| self.thread.lock().as_ref().map_or(json!("new"), |id| json!(id)));
                self.consult(given).await
            }
            Call::Ask(kind) => {
                given["kind"] = kind.into();
                given["thread"] = "new".into();
                self.consult(given).await
            }
            Call::Readiness => self.readiness(like).await,
            Call::Start(mode) => self.start(word(&given, "task"), mode, None).await,
            Call::Continue => {
                let earlier: Value = self.call("get_task", json!({ "task_id": given["session_id"] })).await?;
                self.start(word(&given, "task"), word(&earlier, "mode"), Some(word(&earlier, "id"))).await
            }
            Call::JobStatus => {
                Ok(job_status(&self.call("get_task", json!({ "task_id": given["job_id"] })).await?).to_string())
            }
            Call::JobResult => self.job_result(word(&given, "job_id")).await,
        }
    }

    async fn consult(&self, mut question: Value) -> Result<String, String> {
        let seconds = question["timeout_seconds"].as_u64().unwrap_or(USUAL_TIMEOUT);
        let deadline = Instant::now() + Duration::from_secs(seconds) + SLACK;
        question["to"] = json!(self.worker);
        question["wait_seconds"] = 0.into();
        let mut task: Value = self.call("consult", question).await?;
        if let Some(prompt) = task["prompt"].as_str() {
            return Ok(prompt.into());
        }
        *self.thread.lock() = Some(word(&task, "id").to_owned().into());
        while matches!(word(&task, "status"), "pending_approval" | "queued" | "claimed") && Instant::now() < deadline {
            let wait = deadline.saturating_duration_since(Instant::now()).as_secs().max(1);
            task = self.call("get_task", json!({ "task_id": task["id"], "wait_seconds": wait })).await?;
        }
        let answer = self.whole_result(&task).await?.ok_or_else(|| why_not(&task))?;
        Ok(task["warning"].as_str().map(|warning| format!("Warning: {warning}\n\n")).unwrap_or_default() + &answer)
    }

    async fn whole_result(&self, task: &Value) -> Result<Option<String>, String> {
        let Some(mut result) = task["result"].as_str().map(String::from) else { return Ok(None) };
        let mut offset = task["next_offset"].as_u64();
        while offset.is_some() {
            let piece: Value = self.call("get_task", json!({ "task_id": task["id"], "offset": offset })).await?;
            result += word(&piece, "result");
            offset = piece["next_offset"].as_u64();
        }
        Ok(Some(result))
    }

    /// As `bridge_status` lists it.
    async fn chosen_worker(&self) -> Result<Value, String> {
        let status: Value = self.call("bridge_status", json!({})).await?;
        let agents = status["agents"].as_array().into_iter().flatten();
        let is_chosen = |agent: &&Value| {
            self.worker.as_ref().is_none_or(|name| spelling::fold(name) == spelling::fold(word(agent, "name")))
        };
        match agents.filter(|agent| agent["class"] == "worker").filter(is_chosen).collect::<Vec<_>>()[..] {
            [only] => {
                let mut worker = only.clone();
                worker["paused"] = (only["paused"] == true || status["paused"] == true).into();
                Ok(worker)
            }
            [] => {
                Err("The room has no such worker. The owner adds one with `agent-bridge agent add NAME --worker`."
                    .into())
            }
            _ => Err("The room has several workers. The owner must add --worker NAME to this server's command.".into()),
        }
    }

    async fn readiness(&self, like: Like) -> Result<String, String> {
        let worker = self.chosen_worker().await?;
        let readiness = match worker["readiness"].as_str().unwrap_or("offline") {
            "ready" if worker["paused"] == true => "paused",
            other => other,
        };
        if like == Like::ChatgptDeepseekBridge {
            let status = if readiness == "ready" { "ok" } else { readiness };
            return Ok(json!({ "status": status, "worker": worker }).to_string());
        }
        let state = match readiness {
            "ready" => "installed and signed in".into(),
            "paused" => "installed and signed in, but paused".into(),
            "offline" => "not known, because the worker is not running".into(),
            other => format!("{}. {}", other.replace('_', " "), word(&worker, "detail")),
        };
        let thread = self.thread.lock().as_ref().map_or("none yet".into(), ToString::to_string);
        Ok(format!(
            "Worker: {}\nBack end: {}, {state}\nThread: {thread}",
            word(&worker, "name"),
            word(&worker, "backend")
        ))
    }

    async fn start(&self, task: &str, mode: &str, continues: Option<&str>) -> Result<String, String> {
        let worker = self.chosen_worker().await?;
        // A title goes out in notices, so it takes nothing from the task's text.
        let deed = if mode == "write" { "make a change" } else { "investigate" };
        let submission = json!({
            "title": format!("{} asks {} to {deed}", self.name, word(&worker, "name")),
            "instructions": task,
            "assigned_to": worker["name"],
            "mode": mode,
            "continues": continues,
            "requires_completion_approval": mode == "write",
        });
        let submitted: Value = self.call("submit_task", submission).await?;
        let mut reply = json!({ "status": "accepted", "job_id": submitted["id"], "mode": mode });
        if submitted["status"] == "pending_approval" {
            reply["note"] = "It waits for the owner's approval.".into();
        }
        Ok(reply.to_string())
    }

    async fn job_result(&self, id: &str) -> Result<String, String> {
        let task: Value = self.call("get_task", json!({ "task_id": id })).await?;
        let mut reply = job_status(&task);
        if matches!(word(&reply, "status"), "completed" | "failed") {
            let run = &task["run"];
            reply["report"] = self.whole_result(&task).await?.into();
            reply["git_verification"] = json!({
                "changed_files": run["changed_files"],
                "violation": run["violation"],
                "partial_execution_possible": run["partial_execution_possible"],
                "branch": run["branch"],
            });
            if let Some(branch) = run["branch"].as_str() {
                let id = spelling::short(word(&task, "id"));
                reply["how_to_take_it"] = format!(
                    "The change is on the branch {branch}, and not in your folder. `agent-bridge diff {id}` shows it. \
                     Once the owner has run `agent-bridge approve {id}`, `agent-bridge apply {id}` brings it in."
                )
                .into();
            }
            // The room finds the back end's thread by the task.
            reply["session_id"] = task["id"].clone();
            reply["duration_ms"] = run["duration_ms"].clone();
        }
        Ok(reply.to_string())
    }
}
