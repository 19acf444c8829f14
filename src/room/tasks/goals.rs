//! Goals, and the plans that answer a goal or come with another task's answer.

use super::{
    NewPlan, Receipt,
    plans::Draft,
    queue::flow,
    submit::{duplicate_of, read_reference},
};
use crate::{
    domain::{
        access::{
            identity::{Caller, PLANNER},
            policy::Action,
        },
        error::{Result, error, refuse},
        id::TaskId,
        jobs::{plan_block, protocol::JudgePlan, run::ErrorType},
        projects::NONE,
        spelling::short,
        tasks::{
            self, Command, HolderAction, HolderUpdate, Status, Task,
            flow::{Flow, Wording},
            goal::Goal,
            plan::SHORT_TITLE,
            review::Verdict,
        },
        text::{self, Screen},
    },
    room::{Room, projects::ProjectChoice},
    store::{Db, Outcome, Tx},
};

/// Reads a plan's JSON as `submit_plan` reads its arguments. That forgiving reading belongs to the tools.
pub type PlanReader = fn(&str) -> Result<NewPlan>;

#[derive(Default)]
pub struct NewGoal {
    /// By default, the start of the text.
    pub title: Option<String>,
    pub text: String,
    pub project: Option<String>,
    pub reference: Option<String>,
    pub approves_plan: bool,
}

/// What a new plan belongs to.
#[derive(Default)]
pub(super) struct Target {
    /// The plan that its steps are for.
    pub plan: Option<Task>,
    /// The task that it is the answer to.
    pub source: Option<Task>,
    /// What each of its steps depends on, besides what it names.
    pub builds_on: Vec<TaskId>,
}

impl Target {
    /// A chat that holds a goal answers it. `named` is a plan, or one of several goals.
    pub async fn of_call(db: &Db, caller: &Caller, named: Option<&str>) -> Result<Self> {
        if let Some(id) = named {
            let task = db.task(caller, &TaskId::prefix(id)?).await?;
            return Ok(match task.goal {
                Some(_) => Self { source: Some(task), ..Self::default() },
                None => Self { plan: Some(task), ..Self::default() },
            });
        }
        let mut goals = if caller.is_owner() { Vec::new() } else { db.tasks_held_by(caller).await? };
        goals.retain(|task| task.goal.is_some() && task.holder() == Some(&caller.name));
        if goals.len() > 1 {
            let ids = goals.iter().map(|goal| short(&goal.id)).collect::<Vec<_>>().join(", ");
            refuse!(InvalidArgument, "you hold several goals. Name the one that this answers in `plan_id`: {ids}.");
        }
        Ok(Self { source: goals.pop(), ..Self::default() })
    }

    /// What a step finds to be missing builds on its work. Nothing can wait for one that fails, so its inputs stand in.
    async fn of_answer(db: &Db, task: &Task, verdict: Option<Verdict>) -> Result<Self> {
        let plan = db.linked_task(task.plan_id.as_ref()).await?;
        let builds_on = match (&plan, verdict) {
            (None, _) => Vec::new(),
            (_, Some(Verdict::Fail)) => task.depends_on.clone(),
            _ => vec![task.id.clone()],
        };
        Ok(Self { plan, source: Some(task.clone()), builds_on })
    }

    pub fn goal(&self) -> Option<&Task> {
        self.source.as_ref().filter(|source| source.goal.is_some())
    }

    pub fn origin(&self) -> Option<&Task> {
        self.plan.as_ref().or(self.source.as_ref())
    }

    /// The owner chose the project of a goal or a plan, so `named` cannot lead out of it.
    pub fn project<'a>(&'a self, named: Option<&'a str>) -> Option<&'a str> {
        match self.plan.as_ref().or(self.goal()) {
            Some(fixed) => Some(fixed.project.as_deref().unwrap_or(NONE)),
            None => named.or(self.source.as_ref().and_then(|source| source.project.as_deref())),
        }
    }
}

/// Completes a goal with the plan that its holder has submitted.
pub(super) fn answer(flow: &mut Flow<'_, Db>, goal: &Task, plan: &Task, caller: &Caller) -> Result<()> {
    let claim_id = goal.claim_id.as_deref().map(Into::into);
    let update = HolderUpdate { proposal: Some(plan.id.clone()), ..HolderUpdate::new(HolderAction::Report, claim_id) };
    flow.apply(goal, &Command::Update(update), caller, Some(format!("Proposed the plan {}.", plan.id))).map(drop)
}

/// The plan in a worker's answer, ready to be proposed once the answer is taken.
pub(super) struct Proposal {
    target: Target,
    draft: Draft,
}

impl Proposal {
    /// The refusal says what is wrong with the plan, for its model to read.
    async fn read(
        tx: &Tx,
        caller: &Caller,
        task: &Task,
        (answer, verdict): (&str, Option<Verdict>),
        read_plan: PlanReader,
    ) -> Result<Option<Self>> {
        let block = if task.takes_plan() { plan_block::in_answer(answer, task.goal.is_some()) } else { None };
        let Some(block) = block else {
            if task.goal.is_some() {
                refuse!(InvalidArgument, "the answer has no fenced block tagged `plan`.");
            }
            return Ok(None);
        };
        let target = Target::of_answer(tx, task, verdict).await?;
        let draft = read_plan(&block.json)?.draft(tx, caller, &target).await?;
        Ok(Some(Self { target, draft }))
    }

    /// Brings a worker's report in line with the plan in it. Without a valid one, a goal fails.
    pub async fn in_report(
        tx: &Tx,
        caller: &Caller,
        task: &Task,
        (update, answer): (&mut HolderUpdate, &mut Option<String>),
        read_plan: PlanReader,
    ) -> Result<Option<Self>> {
        let (HolderAction::Report, Some(answer)) = (update.action, answer) else { return Ok(None) };
        if update.verdict == Some(Verdict::Fail) && task.goal.is_some() {
            return Ok(None);
        }
        match Self::read(tx, caller, task, (answer, update.verdict), read_plan).await {
            Ok(proposal) => {
                let plan = proposal.as_ref().map(|Self { draft, .. }| draft.duplicate.as_ref().unwrap_or(&draft.plan));
                update.proposal = plan.map(|plan| plan.id.clone());
                return Ok(proposal);
            }
            Err(cause) if cause.is_the_rooms() => return Err(cause),
            // The work of a step stands without what it proposes besides.
            Err(cause) if task.plan_id.is_some() => {
                *answer += &format!("\n\nThe room could not propose these steps: {}", cause.message);
            }
            Err(cause) => {
                update.action = HolderAction::Fail;
                update.run.iter_mut().for_each(|run| run.error_type = Some(ErrorType::InvalidPlan));
                *answer = format!("{}: {}\n\n{answer}", ErrorType::InvalidPlan, cause.message);
            }
        }
        Ok(None)
    }

    pub fn submit(self, flow: &mut Flow<'_, Db>) -> Result<()> {
        if self.draft.duplicate.is_none() {
            self.draft.submit(flow, &self.target)?;
        }
        Ok(())
    }
}

/// The goal that this proposal answers.
pub(super) async fn goal_of(db: &Db, plan: &Task) -> Result<Option<Task>> {
    let source = db.linked_task(plan.source.as_ref()).await?;
    Ok(source.filter(|source| source.goal.is_some() && plan.is_plan() && plan.status == Status::PendingApproval))
}

/// Has the goal planned again, with the note that its plan was rejected with.
pub(super) async fn try_again(tx: &Tx, flow: &mut Flow<'_, Db>, goal: &Task, rejected: &Task) -> Result<()> {
    let record = tx.task_records(&Caller::owner(), std::slice::from_ref(&goal.id), usize::MAX).await?.pop();
    if let Some((next, record)) = goal.goal_again(rejected, tx.now).zip(record) {
        let fingerprint = next.reference.as_deref().map(tasks::fingerprint_of_issue);
        flow.submit(&next, true, Wording { title: record.title, instructions: record.instructions, fingerprint });
    }
    Ok(())
}

impl Room {
    pub async fn submit_goal(&self, caller: &Caller, new: NewGoal) -> Result<Receipt> {
        let directory = self.store.directory();
        let screen = Screen(&directory);
        let instructions = screen.required("goal", &new.text, text::DOCUMENT)?;
        let title = new.title.as_deref().or(instructions.lines().next()).unwrap_or_default();
        let title = screen.required("title", &text::preview(&text::one_line(title), SHORT_TITLE), text::TITLE)?;
        let reference = read_reference(new.reference.as_deref(), &screen)?;
        self.write(caller, Action::Administer, move |tx, caller| async move {
            tx.directory.role(PLANNER).map_err(|_| {
                error!(
                    NotFound,
                    "a goal goes to the role {PLANNER}, which this room lacks. `agent-bridge init` adds it."
                )
            })?;
            // An issue's text is a stranger's, so its plan is always read.
            let terms = Goal { approves_plan: new.approves_plan && reference.is_none() };
            let mut goal = Task { reference, ..Task::new_goal(TaskId::generate(), terms, tx.now) };
            let project_choice =
                ProjectChoice::of(&tx, &caller, new.project.as_deref(), std::slice::from_ref(&goal)).await?;
            project_choice.assign(&mut goal, &tx)?;
            let of_wording = goal.fingerprint(&tasks::wording_digest(&title, &instructions, None));
            let (fingerprint, duplicate) = duplicate_of(&tx, &goal, of_wording, false).await?;
            if let Some(duplicate) = duplicate {
                return Ok(Outcome::unchanged(Receipt::of_duplicate(duplicate)));
            }
            let mut change = tx.change();
            let mut flow = flow(&tx, &change);
            let goal = flow.submit(&goal, true, Wording { title, instructions, fingerprint: Some(fingerprint) });
            change.record_flow(flow.settle().await?);
            Ok(change.yielding(Receipt::of_write(goal)))
        })
        .await
    }

    /// What is wrong with the plan in an answer that a worker is about to report, if anything.
    pub async fn judge_plan(
        &self,
        caller: &Caller,
        JudgePlan { task_id, answer }: JudgePlan,
        read_plan: PlanReader,
    ) -> Result<Option<String>> {
        let id = TaskId::prefix(&task_id)?;
        let answer = Screen(&self.store.directory()).mask(&answer);
        self.write(caller, Action::ReportRun, move |tx, caller| async move {
            let task = tx.task(&caller, &id).await?;
            match Proposal::read(&tx, &caller, &task, (&answer, None), read_plan).await {
                Err(cause) if cause.is_the_rooms() => Err(cause),
                reading => Ok(Outcome::unchanged(reading.err().map(|refusal| refusal.message))),
            }
        })
        .await
    }
}
