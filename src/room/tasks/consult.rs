//! Asking a worker a question, as a read-only task.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    domain::{
        access::{
            directory::Directory,
            identity::{Caller, Class},
            policy::Action,
        },
        error::{Result, refuse},
        jobs::{prompt, run::Consultation},
        spelling,
        tasks::{Mode, Status, Task},
        text::{self, Screen},
    },
    room::{Extent, Room, Submission, TaskView},
    store::Tx,
};

const MANUAL: &str = "manual";
/// Chats tend to turn a longer paste into an attachment, or to refuse it.
const COMFORTABLE_PASTE: usize = 30_000;
const THREAD_STAYS_WARM: Duration = Duration::from_hours(2);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Question {
    pub question: String,
    pub to: Option<String>,
    #[serde(flatten)]
    pub consultation: Consultation,
    pub context: Option<String>,
    pub constraints: Option<String>,
    pub expected_output: Option<String>,
    pub project_summary: Option<String>,
    pub task_summary: Option<String>,
    pub logs: Option<String>,
    pub thread: Option<String>,
    pub project: Option<String>,
    pub wait_seconds: u64,
    pub idempotency_key: Option<String>,
}

impl Question {
    fn instructions(&self, screen: &Screen) -> Result<String> {
        let mut instructions = screen.required("question", &self.question, text::DOCUMENT)?;
        for (field, heading, given) in [
            ("project_summary", "The project", &self.project_summary),
            ("task_summary", "The task at hand", &self.task_summary),
            ("context", "Background", &self.context),
            ("constraints", "Constraints", &self.constraints),
            ("logs", "Logs", &self.logs),
            ("expected_output", "Expected output", &self.expected_output),
        ] {
            instructions.extend(
                screen.optional(field, given.as_deref(), text::DOCUMENT)?.map(|body| prompt::section(heading, &body)),
            );
        }
        Ok(text::bounded("question, with its context", &instructions, text::DOCUMENT)?.into())
    }
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Consulted {
    Task(Box<TaskView>),
    Manual {
        #[serde(skip_serializing_if = "Option::is_none")]
        warning: Option<String>,
        prompt: String,
    },
}

/// Which of the caller's threads to go on with, when no task is named.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum ThreadChoice {
    None,
    Recent,
    Last,
}

impl ThreadChoice {
    /// The consultation that `task` continues.
    pub(in crate::room) async fn find(self, tx: &Tx, task: &Task) -> Result<Option<Task>> {
        let folder = |task: &Task| (task.project.clone(), task.consultation.as_ref().map(|asked| asked.cwd.clone()));
        if self == Self::None {
            return Ok(None);
        }
        let mut before = i64::MAX;
        loop {
            let page = tx.consultations(&task.created_by, task.assigned_to.name(), before).await?;
            let is_warm = |earlier: &&Task| self == Self::Last || tx.now.since(earlier.updated_at) < THREAD_STAYS_WARM;
            let fits = |earlier: &&Task| {
                folder(earlier) == folder(task) && !matches!(earlier.status, Status::Rejected | Status::Cancelled)
            };
            match (page.iter().filter(is_warm).find(fits), page.last().filter(is_warm)) {
                (None, Some(oldest)) => before = oldest.seq,
                (fitting, _) => return Ok(fitting.cloned()),
            }
        }
    }
}

fn addressee<'a>(to: Option<&str>, directory: &'a Directory) -> Result<&'a str> {
    let workers = directory.identities.iter().filter(|identity| identity.class == Class::Worker && !identity.revoked);
    let workers: Vec<&str> = workers.map(|worker| worker.name.as_str()).collect();
    match (to, &workers[..]) {
        (Some(given), _) => spelling::choose("worker", given, workers.into_iter().chain([MANUAL])),
        (None, [only]) => Ok(only),
        (None, []) => refuse!(
            InvalidArgument,
            "this room has no worker. Pass to=manual for a prompt to paste, or ask the owner to add one with \
             `agent-bridge agent add --worker`."
        ),
        (None, _) => refuse!(
            InvalidArgument,
            "`to` is required, because there are several workers. Valid: {}, {MANUAL}.",
            workers.join(", ")
        ),
    }
}

fn for_pasting(instructions: &str, asked: &Consultation) -> Consulted {
    let files = prompt::section("Files (ask for any that is not attached)", &prompt::list(&asked.files));
    let files = if asked.files.is_empty() { "" } else { &files };
    let opening = [prompt::for_consultation(asked.kind), prompt::restraint(Mode::ReadOnly, false)].concat();
    let prompt = prompt::compose(&opening, instructions, files, prompt::ABOUT_CONTEXT);
    let length = prompt.chars().count();
    let warning = (length > COMFORTABLE_PASTE).then(|| {
        format!("The prompt has {length} characters. Above 30,000 a chat may cut or refuse it: send less context.")
    });
    Consulted::Manual { warning, prompt }
}

impl Room {
    pub async fn consult(&self, caller: &Caller, question: Question, extent: Extent) -> Result<Consulted> {
        self.authorize(caller, Action::SubmitTask).await?;
        let directory = self.directory().await?;
        let screen = Screen(&directory);
        let to = addressee(question.to.as_deref(), &directory)?;
        let instructions = question.instructions(&screen)?;
        let consultation = question.consultation.screened(&screen)?;
        if to == MANUAL {
            return Ok(for_pasting(&instructions, &consultation));
        }
        let (thread, continues) = match question.thread.as_deref().map(spelling::fold).as_deref() {
            None => (ThreadChoice::Recent, None),
            Some("new") => (ThreadChoice::None, None),
            Some("last") => (ThreadChoice::Last, None),
            Some(id) if id.bytes().all(|byte| byte.is_ascii_hexdigit()) => (ThreadChoice::None, question.thread),
            Some(_) => refuse!(InvalidArgument, "`thread` must be new, last, or the id of your earlier consultation."),
        };
        let submission = Submission {
            title: text::preview(&text::one_line(text::head(&question.question, text::TITLE * 10)), 100),
            instructions,
            assigned_to: to.into(),
            requires_completion_approval: Some(false),
            mode: Mode::ReadOnly,
            continues,
            project: question.project,
            consultation: Some((consultation, thread)),
            idempotency_key: question.idempotency_key,
            ..Submission::default()
        };
        let submitted = self.submit_task(caller, submission).await?;
        // The task exists now, so a wait that is refused must not hide its id.
        let mut receipt = self.task(caller, submitted.id(), question.wait_seconds).await.unwrap_or(submitted.clone());
        receipt.marks.duplicate = submitted.marks.duplicate;
        Ok(Consulted::Task(self.view(caller, receipt, extent).await?.into()))
    }
}
