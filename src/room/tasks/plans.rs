//! Proposing a plan, or further steps for one: all of them, or none.

use serde::{Deserialize, Serialize};

use super::{
    Outline, Receipt, Submission,
    goals::{self, Target},
    queue::flow,
    steps::{NewStep, id_for, in_step, order_of, read_steps},
    submit::{duplicate_of, read_reference},
    work::repeated,
};
use crate::{
    domain::{
        access::{
            identity::{Assignee, Caller, OWNER},
            policy::Action,
            token::sha256,
        },
        error::{Result, refuse},
        id::{TaskId, TopicId},
        is_default,
        spelling::short,
        tasks::{
            Command, Decision, Dependencies, Status, Task,
            flow::{Flow, Wording},
        },
        text::{self, Screen},
        to_json,
    },
    room::{Room, projects::ProjectChoice, retry},
    store::{Db, Outcome, Tx},
};

#[derive(Serialize, Deserialize)]
pub struct NewPlan {
    title: String,
    instructions: Option<String>,
    steps: Vec<NewStep>,
    topic_id: Option<String>,
    idempotency_key: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub project: Option<String>,
    #[serde(rename = "ref", skip_serializing_if = "is_default")]
    pub reference: Option<String>,
    /// The plan that the steps are for, or the goal that they answer.
    #[serde(skip_serializing_if = "is_default")]
    plan_id: Option<String>,
}

/// A valid plan that is not yet in the room.
pub(super) struct Draft {
    pub plan: Task,
    wording: Wording,
    /// As they were given.
    steps: Vec<(Task, Wording)>,
    /// Their positions, each after those that it waits for.
    order: Vec<usize>,
    /// The task that is already doing what it asks for.
    pub duplicate: Option<Task>,
}

/// Refuses further steps that `plan` cannot take, or that would wait for it.
pub(super) async fn check_addition(db: &Db, plan: &Task, steps: &[Task]) -> Result<()> {
    plan.check_growth(steps.len())?;
    for id in steps.iter().flat_map(|step| &step.depends_on) {
        if db.leads_to(id, &plan.id).await? {
            refuse!(
                InvalidArgument,
                "depending on {} would make a cycle: it is the plan, or waits for it. Name steps in its place.",
                short(id)
            );
        }
    }
    Ok(())
}

/// Gives the plan and its steps one project, unless its steps are for workers whose roots differ.
async fn place(tx: &Tx, caller: &Caller, named: Option<&str>, plan: &mut Task, steps: &mut [Task]) -> Result<()> {
    let project_choice = ProjectChoice::of(tx, caller, named, steps).await?;
    project_choice.assign(plan, tx)?;
    for step in steps {
        match project_choice {
            ProjectChoice::Several => {
                ProjectChoice::of(tx, caller, None, std::slice::from_ref(step)).await?.assign(step, tx)?
            }
            _ => project_choice.assign(step, tx)?,
        }
    }
    Ok(())
}

impl NewPlan {
    pub(super) async fn draft(&self, tx: &Tx, caller: &Caller, target: &Target) -> Result<Draft> {
        let screen = Screen(&tx.directory);
        let title = screen.required("title", &self.title, text::TITLE)?;
        let mut goal =
            screen.optional("instructions", self.instructions.as_deref(), text::DOCUMENT)?.unwrap_or_default();
        let earlier = tx.tasks_with_ids(target.plan.as_ref().map_or(&[], |plan| &plan.steps)).await?;
        let mut given = read_steps(&self.steps, &earlier, &screen)?;
        let order = order_of(&given)?;
        // The plan that these steps join keeps its own goal.
        if target.plan.is_some() && !goal.is_empty() {
            let purpose = format!("\n\nWhat this step was added for: {}", std::mem::take(&mut goal));
            for Wording { instructions, .. } in given.iter_mut().map(|step| &mut step.wording) {
                *instructions += &purpose;
                text::bounded("instructions", instructions, text::DOCUMENT)?;
            }
        }

        let mut plan = Task::new(TaskId::generate(), &caller.name, Assignee::Identity(OWNER.into()), tx.now);
        plan.source = target.source.as_ref().map(|source| source.id.clone());
        plan.extends = target.plan.as_ref().map(|extended| extended.id.clone());
        plan.topic_id = match &self.topic_id {
            Some(id) => Some(tx.topic(&TopicId::prefix(id)?).await?.id),
            None => target.origin().and_then(|origin| origin.topic_id.clone()),
        };
        plan.reference = match (target.goal(), &plan.extends) {
            (Some(goal), _) => goal.reference.clone(),
            (None, None) => read_reference(self.reference.as_deref(), &screen)?,
            (None, Some(_)) => None,
        };
        let mut steps = Vec::new();
        for step in &mut given {
            step.submission.depends_on.extend(target.builds_on.iter().map(ToString::to_string));
            let mut task = step.submission.resolve_as_step(tx, caller).await.map_err(in_step(&step.key))?;
            task.key = Some(step.key.clone());
            task.plan_id = Some(plan.id.clone());
            task.topic_id = plan.topic_id.clone();
            task.source = plan.source.clone();
            plan.steps.push(task.id.clone());
            plan.readers.extend(task.participants());
            steps.push(task);
        }
        if let Some(extended) = &target.plan {
            check_addition(tx, extended, &steps).await?;
        }
        for (task, step) in steps.iter_mut().zip(&given) {
            for other in &step.waits_for {
                task.depends_on.push(plan.steps[*other].clone());
                task.dependencies = task.dependencies.max(Dependencies::Waiting);
            }
        }
        let project = target.project(self.project.as_deref());
        place(tx, caller, project, &mut plan, &mut steps).await?;

        let proposed = to_json(&(&caller.name, &title, &goal, &self.steps, &self.topic_id));
        let links = [plan.project.as_deref(), plan.extends.as_deref(), plan.source.as_deref()];
        let of_wording = sha256(&(proposed + &links.into_iter().flatten().collect::<String>()));
        let (fingerprint, duplicate) = duplicate_of(tx, &plan, of_wording, self.idempotency_key.is_some()).await?;
        Ok(Draft {
            plan,
            wording: Wording { title, instructions: goal, fingerprint: Some(fingerprint) },
            steps: steps.into_iter().zip(given.into_iter().map(|step| step.wording)).collect(),
            order,
            // A goal shares its issue with its plan.
            duplicate: if target.goal().is_some() { None } else { duplicate },
        })
    }
}

impl Draft {
    /// Gives the plan that now holds the steps.
    pub fn submit(self, flow: &mut Flow<'_, Db>, target: &Target) -> Result<Task> {
        let is_owners = self.plan.created_by == OWNER;
        if let (Some(extended), true) = (&target.plan, is_owners) {
            return Ok(add_steps(flow, extended, self.steps, &self.order));
        }
        let plan = flow.submit(&self.plan, is_owners, self.wording);
        for at in self.order {
            flow.submit(&self.steps[at].0, is_owners, self.steps[at].1.clone());
        }
        // A plan that may have missed the owner's edit of the goal waits for them after all.
        let goal = target.goal().map(|goal| flow.latest(goal)).filter(|goal| !goal.outdated);
        if goal.and_then(|goal| goal.goal).is_some_and(|goal| goal.approves_plan) {
            let approval = Command::Decide { decision: Decision::Approve, version: None };
            return flow.apply(&plan, &approval, &Caller::owner(), None);
        }
        Ok(plan)
    }
}

/// The owner's own steps need no proposal. Gives the plan.
fn add_steps(flow: &mut Flow<'_, Db>, plan: &Task, steps: Vec<(Task, Wording)>, order: &[usize]) -> Task {
    let (mut tasks, wordings): (Vec<Task>, Vec<Wording>) = steps.into_iter().unzip();
    tasks.iter_mut().for_each(|task| task.plan_id = Some(plan.id.clone()));
    flow.advance(plan, |plan, at| Some(plan.grow(&tasks, OWNER, at)));
    for at in order {
        flow.submit(&tasks[*at], plan.status != Status::PendingApproval, wordings[*at].clone());
    }
    flow.latest(plan).clone()
}

impl Room {
    pub async fn submit_plan(&self, caller: &Caller, new: NewPlan) -> Result<Receipt> {
        let retry = retry::new(caller, Action::SubmitPlan, new.idempotency_key.as_deref(), &new)?;
        self.write(caller, Action::SubmitPlan, move |tx, caller| async move {
            if let Some(first) = repeated(&tx, retry.as_ref()).await? {
                return Ok(Outcome::unchanged(Receipt::of_write(first)));
            }
            let target = Target::of_call(&tx, &caller, new.plan_id.as_deref()).await?;
            let draft = new.draft(&tx, &caller, &target).await?;
            if let Some(duplicate) = draft.duplicate {
                return Ok(Outcome::unchanged(Receipt::of_duplicate(duplicate)));
            }
            let mut change = tx.change();
            let mut flow = flow(&tx, &change);
            if let Some(goal) = target.goal() {
                goals::answer(&mut flow, goal, &draft.plan, &caller)?;
            }
            let plan = draft.submit(&mut flow, &target)?;
            change.record_flow(flow.settle().await?);
            Ok(change.yielding(Receipt::of_write(plan)).remembering(retry))
        })
        .await
    }

    /// Checks a plan as [`Self::submit_plan`] does, and creates nothing.
    pub async fn try_plan(&self, caller: &Caller, new: NewPlan) -> Result<Outline> {
        self.write(caller, Action::SubmitPlan, move |tx, caller| async move {
            let target = Target::of_call(&tx, &caller, new.plan_id.as_deref()).await?;
            let draft = new.draft(&tx, &caller, &target).await?;
            Ok(Outcome::unchanged(Outline::new(&tx, (&draft.plan, &draft.wording), &draft.steps).await?))
        })
        .await
    }

    /// Adds one step of the owner's to a plan, and gives the step. It may name the other steps by their keys.
    pub async fn add_step(&self, caller: &Caller, plan_id: &str, mut new: Submission) -> Result<Receipt> {
        let id = TaskId::prefix(plan_id)?;
        let wording = new.wording(&Screen(&self.store.directory()))?;
        self.write(caller, Action::EditTask, move |tx, caller| async move {
            let plan = tx.task(&caller, &id).await?;
            let earlier = tx.tasks_with_ids(&plan.steps).await?;
            new.depends_on = new.depends_on.iter().map(|named| id_for(named, &earlier)).collect();
            let target = Target { plan: Some(plan.clone()), ..Target::default() };
            new.project = target.project(new.project.as_deref()).map(Into::into);
            let mut step = new.resolve(&tx, &caller).await?;
            check_addition(&tx, &plan, std::slice::from_ref(&step)).await?;
            step.topic_id = step.topic_id.or(plan.topic_id.clone());
            let is_free = |key: &String| earlier.iter().all(|step| step.key.as_ref() != Some(key));
            step.key = (plan.steps.len() + 1..).map(|number| format!("step-{number}")).find(is_free);

            let mut change = tx.change();
            let mut flow = flow(&tx, &change);
            add_steps(&mut flow, &plan, vec![(step.clone(), wording)], &[0]);
            let step = flow.latest(&step).clone();
            change.record_flow(flow.settle().await?);
            Ok(change.yielding(Receipt::of_write(step)))
        })
        .await
    }
}
