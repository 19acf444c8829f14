//! The owner's decisions.

use strum::VariantNames;

use super::*;
use crate::domain::tasks::Priority;

macro_rules! decision {
    ($name:literal, $action:ident, $about:literal, $params:expr) => {
        Tool {
            name: $name,
            action: Action::$action,
            about: $about,
            params: $params,
            run: handler!(|room, caller, arguments| {
                show(room, caller, room.decide(caller, Action::$action, arguments.into()?).await?).await?
            }),
        }
    };
}

const NOTE: Param = optional("note", Text, "The agent reads it word for word. At most 8,000 characters.");
const REQUIRED_NOTE: Param = required("note", Text, "The agent reads it word for word. At most 8,000 characters.");
const VERSION: Param =
    optional("version", Number, "The version that you read. Refused if the task has changed since.").never_zero();
const ASSIGNED_TO: Param = optional("assigned_to", Word, "An agent, a role, or any. Default: unchanged.");
const DEPENDS_ON: Param = optional("depends_on", Words, "Replaces its dependencies; [] removes them.");

pub static TOOLS: &[Tool] = &[
    decision!(
        "approve_task",
        ApproveTask,
        "Approve a proposal or plan, which starts it, or a result, which completes it. `gate` in the reply says which. \
         A result's `accepting` says beforehand where that lands it.",
        &[TASK_ID, NOTE, VERSION]
    ),
    decision!(
        "reject_task",
        RejectTask,
        "Reject a proposal or plan for good, or send a result back to its holder.",
        &[TASK_ID, REQUIRED_NOTE, VERSION]
    ),
    decision!(
        "answer_task",
        AnswerTask,
        "Answer the holder's question, so that it carries on.",
        &[TASK_ID, REQUIRED_NOTE, VERSION]
    ),
    decision!(
        "reassign_task",
        ReassignTask,
        "Put a queued, claimed, waiting or failed task back in the queue. Its holder loses it.",
        &[TASK_ID, ASSIGNED_TO, DEPENDS_ON, NOTE, VERSION]
    ),
    decision!(
        "edit_task",
        EditTask,
        "Change an unfinished task. Its holder keeps it, and is told. A note alone is a message to the holder.",
        &[
            TASK_ID,
            optional("title", Text, ""),
            optional("instructions", Text, "Replaces them whole."),
            optional("priority", Choice(Priority::VARIANTS), ""),
            ASSIGNED_TO,
            DEPENDS_ON,
            optional("review_by", Word, "A role, an agent, or none."),
            NOTE,
            VERSION,
        ]
    ),
    decision!("cancel_task", CancelTask, "Cancel a task or plan for good.", &[TASK_ID, NOTE, VERSION]),
    decision!(
        "check_task",
        CheckTask,
        "Run the project's check again, on a result that waits for you.",
        &[TASK_ID, VERSION]
    ),
    decision!(
        "land_task",
        LandTask,
        "Land a completed task or plan of a project, with all in its `comes_with`, or try again. Wait with get_task.",
        &[TASK_ID, optional("unchecked", Flag, "Land it without the project's check."), VERSION]
    ),
    Tool {
        name: "close_topic",
        action: Action::CloseTopic,
        about: "Close a topic for good. It stays readable, and takes no more comments.",
        params: &[TOPIC_ID],
        run: handler!(|room, caller, arguments| Reply::whole(
            &room.close_topic(caller, &arguments.get::<String>("topic_id")?).await?
        )),
    },
];
