//! The owner's decisions and edits.

use serde::Deserialize;

use super::{
    Gate, Receipt, duties::share_landing, goals, plans::check_addition, queue::flow, submit::resolve_dependencies,
};
use crate::{
    domain::{
        access::{identity::Caller, policy::Action},
        error::{Result, refuse},
        id::TaskId,
        record::event::{Draft, Kind, Verb},
        spelling,
        tasks::{Command, Decision, Edit, Priority, Status, Task},
        text::{self, Screen},
    },
    room::Room,
    store::Tx,
};

/// Giving this name as `review_by` removes the review.
const NOBODY: &str = "none";

/// The arguments of an owner's decision a decision of the owner's. The fields after `version` are for reassigning and
/// editing.
#[derive(Default, Clone, Deserialize)]
pub struct DecisionArgs {
    pub task_id: String,
    pub note: Option<String>,
    pub version: Option<i64>,
    pub assigned_to: Option<String>,
    pub depends_on: Option<Vec<String>>,
    pub title: Option<String>,
    pub instructions: Option<String>,
    pub priority: Option<Priority>,
    pub review_by: Option<String>,
    /// The landing skips the project's check.
    #[serde(default)]
    pub unchecked: bool,
}

async fn edit_of(tx: &Tx, caller: &Caller, task: &Task, args: &DecisionArgs) -> Result<Edit> {
    let mut edit = Edit { priority: args.priority, ..Edit::default() };
    edit.assigned_to = args.assigned_to.as_deref().map(|name| tx.directory.assignee(name)).transpose()?;
    edit.review_by = match args.review_by.as_deref() {
        None => None,
        Some(name) if spelling::fold(name) == NOBODY && tx.directory.assignee(name).is_err() => Some(None),
        Some(name) => Some(Some(tx.directory.assignee(name)?)),
    };
    if let Some(named) = &args.depends_on {
        let (ids, standing) = resolve_dependencies(tx, caller, named, &task.depends_on).await?;
        for id in &ids {
            if tx.leads_to(id, &task.id).await? {
                refuse!(
                    InvalidArgument,
                    "depending on {id} would make a cycle: it is this task, or waits for it. Leave it out."
                );
            }
        }
        edit.depends_on = Some((ids, standing));
    }
    Ok(edit)
}

/// Steps that were proposed for a plan which has ended since become a plan of their own.
async fn settle_extension(tx: &Tx, proposal: &mut Task) -> Result<()> {
    match tx.linked_task(proposal.extends.as_ref()).await? {
        Some(plan) if plan.status.is_final() => proposal.extends = None,
        Some(plan) => check_addition(tx, &plan, &tx.tasks_with_ids(&proposal.steps).await?).await?,
        None => {}
    }
    Ok(())
}

impl Room {
    /// Carries out `action`, which is one of the owner's decisions on a task.
    pub async fn decide(&self, caller: &Caller, action: Action, args: DecisionArgs) -> Result<Receipt> {
        let id = TaskId::prefix(&args.task_id)?;
        let directory = self.store.directory();
        let screen = Screen(&directory);
        let note = screen.optional("note", args.note.as_deref(), text::NOTE)?;
        let title = screen.optional("title", args.title.as_deref(), text::TITLE)?;
        let instructions = screen.optional("instructions", args.instructions.as_deref(), text::DOCUMENT)?;
        let decided = self.write(caller, action.on(Kind::Task, id.as_str()), move |tx, caller| async move {
            let mut task = tx.task(&caller, &id).await?;
            let goal = if action == Action::RejectTask { goals::goal_of(&tx, &task).await? } else { None };
            if goal.is_some() {
                task.next_try = Some(TaskId::generate());
            }
            if action == Action::ApproveTask && task.status == Status::PendingApproval {
                settle_extension(&tx, &mut task).await?;
            }
            let mut edit = edit_of(&tx, &caller, &task, &args).await?;
            let mut change = tx.change();
            let mut flow = flow(&tx, &change);
            if title.is_some() || instructions.is_some() {
                let current = tx.task_records(&caller, std::slice::from_ref(&task.id), usize::MAX).await?;
                let mut log = |verb, text| {
                    flow.log(Draft::new(&caller.name, verb, Kind::Task, &task.id, tx.now).details(Some(text)))
                };
                let title = title.filter(|title| current.iter().all(|record| record.title != *title));
                let instructions = instructions.filter(|new| current.iter().all(|record| record.instructions != *new));
                edit.title_seq = title.map(|title| log(Verb::TitleEdited, title));
                edit.instructions_seq = instructions.map(|instructions| log(Verb::InstructionsEdited, instructions));
            }
            let decision = match action {
                Action::ApproveTask => Decision::Approve,
                Action::RejectTask => Decision::Reject,
                Action::AnswerTask => Decision::Answer,
                Action::CancelTask => Decision::Cancel,
                Action::ReassignTask => Decision::Reassign(edit),
                Action::EditTask => Decision::Edit(edit),
                Action::CheckTask => Decision::Check,
                Action::LandTask => Decision::Land { unchecked: args.unchecked },
                other => refuse!(Internal, "{other} is not a decision on a task"),
            };
            let command = Command::Decide { decision, version: args.version };
            let before = task;
            let task = flow.apply(&before, &command, &caller, note.clone())?;
            if let Some(goal) = &goal {
                goals::try_again(&tx, &mut flow, goal, &task).await?;
            }
            if let (Action::RejectTask, Status::Running, Some(note)) = (action, task.status, &note) {
                let mut steps = tx.tasks_with_ids(&before.steps).await?;
                steps.sort_by_key(|step| before.steps.iter().position(|id| *id == step.id));
                if let Some((step, wording)) = task.new_revision(note, &steps, flow.context()) {
                    flow.submit(&step, true, wording);
                }
            }
            // A landing may carry other tasks' work, so a decision on it applies to those tasks too.
            let carrier = tx.linked_task(task.lands.as_ref()).await?;
            if let Some(carrier) = &carrier {
                flow.advance(carrier, |carrier, at| carrier.follow_duty(&task, at));
            }
            share_landing(&tx, &mut flow, carrier.as_ref().unwrap_or(&task)).await?;
            change.record_flow(flow.settle().await?);
            Ok(change.yielding(task))
        });
        let task: Task = decided.await?;
        let gate =
            if task.status == Status::Completed && task.extends.is_none() { Gate::Completion } else { Gate::Dispatch };
        let mut receipt = Receipt::of_write(task);
        receipt.marks.gate = (action == Action::ApproveTask).then_some(gate);
        Ok(receipt)
    }
}
