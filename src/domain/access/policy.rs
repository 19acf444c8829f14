//! Who may do what to which thing. Hiding a tool from a list is a courtesy; this enforces.

use super::identity::{Caller, Class};
use crate::domain::{
    error::{Result, refuse},
    record::event::Kind,
    tasks::{Status, Task},
    words,
};

words! {
    pub enum Action {
        Read,
        Subscribe,
        OpenTopic,
        PostComment,
        SubmitTask,
        SubmitPlan,
        AttachFile,
        SaveCheckpoint,
        ClaimTask,
        ReportResult,
        UpdateTask,
        WithdrawTask,
        ReportRun,
        /// What a project's own worker does.
        ReportDuty,
        AppendLog,
        ApproveTask,
        RejectTask,
        AnswerTask,
        ReassignTask,
        EditTask,
        CancelTask,
        CheckTask,
        LandTask,
        CloseTopic,
        /// Identities, roles, credentials, the audit log, redaction and copies of the room.
        Administer,
    }
}

/// What an action is done to.
#[derive(Clone, Copy)]
pub enum Object<'a> {
    /// Nothing in particular, or something that has not been read yet.
    Room,
    /// A role that the caller wants to act as.
    Role(&'a str),
    Task(&'a Task),
    /// A task whose thread the caller wants a worker to resume.
    Thread(&'a Task),
}

/// An action, and the caller's name for its object. A refusal is logged under both.
pub struct Attempt {
    pub action: Action,
    pub object: Option<(Kind, String)>,
}

impl From<Action> for Attempt {
    fn from(action: Action) -> Self {
        Self { action, object: None }
    }
}

impl Action {
    pub fn on<'a>(self, kind: Kind, name: impl Into<Option<&'a str>>) -> Attempt {
        Attempt { action: self, object: name.into().map(|name| (kind, name.into())) }
    }

    pub fn allows(self, class: Class) -> bool {
        use Action::*;
        match self {
            Read => true,
            ReportDuty => class == Class::Project,
            AppendLog => matches!(class, Class::Worker | Class::Project),
            _ if class == Class::Project => false,
            Subscribe | OpenTopic | PostComment | SubmitTask | SubmitPlan | AttachFile | SaveCheckpoint => true,
            ReportRun => class == Class::Worker,
            ClaimTask | ReportResult | UpdateTask | WithdrawTask => class != Class::Owner,
            ApproveTask | RejectTask | AnswerTask | ReassignTask | EditTask | CancelTask | CheckTask | LandTask
            | CloseTopic | Administer => class == Class::Owner,
        }
    }
}

pub fn check(caller: &Caller, action: Action, object: Object) -> Result<()> {
    check_class(caller, action)?;
    match object {
        Object::Room => Ok(()),
        Object::Role(role) => check_role(caller, role),
        Object::Task(task) if action == Action::ClaimTask => check_claim(caller, task),
        Object::Task(task) if action == Action::WithdrawTask => check_creator(caller, task),
        Object::Task(task) if action == Action::AttachFile => check_attachment(caller, task),
        Object::Task(task) => check_task(caller, task),
        Object::Thread(task) => check_thread(caller, task),
    }
}

fn check_class(caller: &Caller, action: Action) -> Result<()> {
    if action.allows(caller.class) {
        return Ok(());
    }
    if matches!(action, Action::ReportRun | Action::AppendLog) {
        refuse!(Forbidden, "that tool is for `agent-bridge worker`. Use report_result.");
    }
    if action == Action::ReportDuty {
        refuse!(Forbidden, "only a project's own worker checks and lands.");
    }
    if caller.is_owner() {
        refuse!(Forbidden, "{action} is for agents. The owner submits, approves and cancels tasks.");
    }
    refuse!(Forbidden, "{} may not {action}. Leave that to the owner, who sees what waits in their inbox.", caller.name)
}

fn check_role(caller: &Caller, role: &str) -> Result<()> {
    let name = &caller.name;
    match (caller.class, &caller.role) {
        (Class::Owner | Class::AnyRole, _) => Ok(()),
        (Class::Worker, _) if caller.terms.covers.iter().any(|covered| covered == role) => Ok(()),
        (_, Some(bound)) if bound == role => Ok(()),
        (_, Some(bound)) => {
            refuse!(Forbidden, "{name} acts only as {bound}, not as {role}. Leave `role` out.")
        }
        (_, None) => {
            refuse!(Forbidden, "{name} has no role, so it cannot act as {role}. Leave `role` out.")
        }
    }
}

fn check_claim(caller: &Caller, task: &Task) -> Result<()> {
    if task.is_plan() {
        refuse!(Forbidden, "this is a plan, which nobody claims. Claim one of its `steps`.");
    }
    if task.barred.contains(&caller.name) {
        refuse!(Forbidden, "{} worked on the task under review, so another agent must review it.", caller.name);
    }
    if !caller.answers_to(&task.assigned_to) {
        refuse!(
            Forbidden,
            "this task is for {}, not for {}. get_inbox lists the tasks that you can claim.",
            task.assigned_to.name(),
            caller.name
        );
    }
    Ok(())
}

fn check_creator(caller: &Caller, task: &Task) -> Result<()> {
    if task.created_by != caller.name {
        refuse!(Forbidden, "{} proposed this, and only its creator can withdraw it.", task.created_by);
    }
    Ok(())
}

/// After the approval, a file from the creator would be an instruction that the owner never saw.
fn check_attachment(caller: &Caller, task: &Task) -> Result<()> {
    let is_proposer = task.created_by == caller.name && task.status == Status::PendingApproval;
    if !caller.is_owner() && task.holder() != Some(&caller.name) && !is_proposer {
        refuse!(
            Forbidden,
            "a task takes files from its holder, and from its creator until it is approved. Attach it to a topic."
        );
    }
    Ok(())
}

/// The owner decides on any task. An agent works only on one that it has claimed.
fn check_task(caller: &Caller, task: &Task) -> Result<()> {
    match &task.claimed_by {
        Some(holder) if !caller.is_owner() && !task.holders.contains_key(&caller.name) => {
            refuse!(Forbidden, "{holder} claimed this task, not {}. Only its holder can do that.", caller.name)
        }
        Some(_) | None => Ok(()),
    }
}

/// A worker's thread holds what was said in it, so only its creator and the owner may resume it.
fn check_thread(caller: &Caller, earlier: &Task) -> Result<()> {
    if !caller.is_owner() && earlier.created_by != caller.name {
        refuse!(
            Forbidden,
            "that task was created by {}, and you can continue only your own. Leave it out to start afresh.",
            earlier.created_by
        );
    }
    Ok(())
}
