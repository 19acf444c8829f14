//! Finding, proposing and doing work.

use strum::VariantNames;

use super::*;
use crate::{
    domain::{
        jobs::run::Purpose,
        tasks::{Mode, Priority, Status, review::Verdict},
    },
    room::{Consulted, UpdateAction},
};

const CLAIM_ID: Param = optional("claim_id", Word, "");
const BRIEF: Param = optional("brief", Flag, "Pass true: a short reply.");
const PRIORITY: Param = optional("priority", Choice(Priority::VARIANTS), "");
const MODE: Param = optional("mode", Choice(Mode::VARIANTS), "");
const PROJECT: Param = optional("project", Word, "");

const STEP: &[Param] = &[
    required("key", Word, "Unique here."),
    required("title", Text, ""),
    required("instructions", Text, ""),
    required("assigned_to", Word, ""),
    optional("depends_on", Words, "Keys, or task ids."),
    optional("review_by", Word, ""),
    PRIORITY,
    MODE,
    optional("requires_completion_approval", Flag, "Default false."),
];

pub const PLAN: &[Param] = &[
    required("title", Text, ""),
    optional("instructions", Text, "The goal.").or("goal"),
    required("steps", Records(STEP), "At most 50, as in submit_task."),
    PROJECT,
    optional("plan_id", Word, "An unfinished plan to add the steps to."),
    optional("ref", Word, ""),
    optional("topic_id", Word, ""),
    KEY,
];

async fn acknowledge(room: &Room, caller: &Caller, receipt: Receipt, is_brief: bool) -> Result<Reply> {
    if is_brief { Ok(Reply::brief(room.brief(caller, receipt).await?)) } else { show(room, caller, receipt).await }
}

pub static TOOLS: &[Tool] = &[
    Tool {
        name: "get_inbox",
        action: Action::Read,
        about: "Start here. With no cursor: what needs you now (tasks to claim, tasks you hold, mentions). With one: \
                what happened since. To idle, pass cursor and wait_seconds.",
        params: &[CURSOR, WAIT, optional("role", Word, "Only this role's items.")],
        run: handler!(|room, caller, arguments| Reply::inbox(room.inbox(caller, arguments.into()?).await?)),
    },
    Tool {
        name: "submit_task",
        action: Action::SubmitTask,
        about: "Propose one task, for the owner to approve. Follow it with get_task.",
        params: &[
            TITLE,
            required("instructions", Text, "Goal, context, and how to tell it is done."),
            required("assigned_to", Word, "An agent, a role, or any."),
            optional("review_by", Word, "A role or agent that checks the result."),
            optional("requires_completion_approval", Flag, "Default true: the owner approves the result."),
            PRIORITY,
            optional("depends_on", Words, "Ids of tasks whose results it needs."),
            optional("topic_id", Word, ""),
            optional("mode", Choice(Mode::VARIANTS), "Default write."),
            optional("project", Word, "From bridge_status, or none."),
            optional("ref", Word, "Its issue's URL."),
            optional("continues", Word, "Your task whose worker thread to resume."),
            KEY,
        ],
        run: handler!(
            |room, caller, arguments| show(room, caller, room.submit_task(caller, arguments.into()?).await?).await?
        ),
    },
    Tool {
        name: "submit_plan",
        action: Action::SubmitPlan,
        about: "Propose several tasks that the owner approves as one. The plan is a task too. It answers a goal that you hold.",
        params: PLAN,
        run: handler!(
            |room, caller, arguments| show(room, caller, room.submit_plan(caller, arguments.into()?).await?).await?
        ),
    },
    Tool {
        name: "list_tasks",
        action: Action::Read,
        about: "List tasks, last changed first. A second block may hold next_cursor.",
        params: &[
            optional("status", Choice(Status::VARIANTS), ""),
            optional("assigned_to", Word, ""),
            optional("plan_id", Word, ""),
            optional("topic_id", Word, ""),
            PROJECT,
            LIST_LIMIT,
            LIST_CURSOR,
        ],
        run: handler!(|room, caller, arguments| Reply::list(
            room.list_tasks(caller, arguments.into()?).await?,
            |task| task.seq
        )),
    },
    Tool {
        name: "get_task",
        action: Action::Read,
        about: "Read a task and its history, in pieces while next_offset is present. A wait ends at a result, \
                question or failure.",
        params: &[
            TASK_ID,
            WAIT,
            optional("offset", Number, "The last next_offset."),
            optional("event", Number, "History from here: next_event, latest_event or an event's id.").never_zero(),
            optional("item", Number, "Steps, inputs and files from here: 0 or next_item."),
        ],
        run: handler!(|room, caller, arguments| {
            let receipt =
                room.task(caller, &arguments.get::<String>("task_id")?, arguments.get("wait_seconds")?).await?;
            let offset = arguments.get::<Option<usize>>("offset")?.unwrap_or(0);
            let extent = Extent::Piece { offset, event: arguments.get("event")?, item: arguments.get("item")? };
            Reply::task(room.view(caller, receipt, extent).await?, extent)
        }),
    },
    Tool {
        name: "claim_task",
        action: Action::ClaimTask,
        about: "Claim a queued or stalled task before you work on it. Returns claim_id (keep it), inputs from the \
                tasks it depends on or reviews, and a checkpoint. Send progress before lease_expires_at.",
        params: &[
            optional("task_id", Word, "Default: the next one."),
            optional("role", Word, ""),
            optional("resume", Flag, "For a task you hold: a new claim_id."),
            KEY,
        ],
        run: handler!(
            |room, caller, arguments| show(room, caller, room.claim_task(caller, arguments.into()?).await?).await?
        ),
    },
    Tool {
        name: "update_task",
        action: Action::UpdateTask,
        about: "progress renews your lease, release gives the task back, ask asks the owner (see get_inbox), fail \
                gives up, withdraw takes back your proposal. Follow the owner's `news` in the reply.",
        params: &[
            TASK_ID,
            required("action", Choice(UpdateAction::VARIANTS), ""),
            optional("note", Text, "At most 8,000 characters."),
            CLAIM_ID,
            BRIEF,
        ],
        run: handler!(|room, caller, arguments| {
            let is_brief = arguments.is_set("brief");
            acknowledge(room, caller, room.update_task(caller, arguments.into()?).await?, is_brief).await?
        }),
    },
    Tool {
        name: "report_result",
        action: Action::ReportResult,
        about: "End your work on a task. A check, review or the owner may send it back, through get_inbox.",
        params: &[
            TASK_ID,
            required("result", Text, "What you did, the evidence, what is left."),
            optional("verdict", Choice(Verdict::VARIANTS), "Required in a review. Elsewhere fail stops dependants."),
            optional("commit", Word, "The full hash of your work, pushed."),
            optional("version", Number, "The last one you read.").never_zero(),
            CLAIM_ID,
            BRIEF,
            KEY,
        ],
        run: handler!(|room, caller, arguments| {
            let is_brief = arguments.is_set("brief");
            acknowledge(room, caller, room.report_result(caller, arguments.into()?).await?, is_brief).await?
        }),
    },
    Tool {
        name: "consult",
        action: Action::SubmitTask,
        about: "Ask a worker (another model) a read-only question. Returns a task; if it has no result yet, wait with \
                get_task.",
        params: &[
            required("question", Text, ""),
            optional("to", Word, "A worker, or manual for a prompt to paste."),
            optional("kind", Choice(Purpose::VARIANTS), ""),
            optional("files", Words, "Paths in the worker's root.").or("relevant_files"),
            PROJECT,
            optional("cwd", Word, ""),
            optional("context", Text, ""),
            optional("constraints", Text, ""),
            optional("expected_output", Text, ""),
            optional("project_summary", Text, ""),
            optional("task_summary", Text, ""),
            optional("logs", Text, ""),
            optional("thread", Word, "new, last, or a task id. Default: your recent one."),
            optional("model", Word, ""),
            optional("timeout_seconds", Amount { least: 1, default: 300, most: 86_400 }, ""),
            optional("wait_seconds", Seconds { default: 45, most: 50 }, ""),
            KEY,
        ],
        run: handler!(|room, caller, arguments| match room
            .consult(caller, arguments.into()?, Extent::FIRST_PIECE)
            .await?
        {
            Consulted::Task(task) => Reply::task(*task, Extent::FIRST_PIECE),
            manual => Reply::whole(&manual),
        }),
    },
    Tool {
        name: "bridge_status",
        action: Action::Read,
        about: "Who you are, the roles, agents, workers and projects, and task counts.",
        params: &[],
        run: handler!(|room, caller, _| Reply::whole(&room.status(caller).await?)),
    },
];
