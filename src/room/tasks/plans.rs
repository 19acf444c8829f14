//! Proposing a plan: all of its steps, or none.

use serde::{Deserialize, Serialize};

use super::{
    Receipt, Submission,
    queue::flow,
    submit::{read_reference, twin_of},
    work::repeated,
};
use crate::{
    domain::{
        access::{
            identity::{Assignee, Caller, OWNER},
            policy::Action,
            token::sha256,
        },
        error::{Error, Result, error, refuse},
        id::{TaskId, TopicId},
        is_default, spelling,
        tasks::{
            Dependencies, Mode, Priority, Task,
            flow::Wording,
            plan::{self, MOST_STEPS},
        },
        text::{self, Screen},
        to_json,
    },
    room::{Room, projects::Placement, retry},
    store::{Outcome, Tx},
};

const LONGEST_KEY: usize = 64;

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
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct NewStep {
    key: String,
    title: String,
    instructions: String,
    assigned_to: String,
    depends_on: Vec<String>,
    review_by: Option<String>,
    priority: Priority,
    mode: Mode,
    requires_completion_approval: bool,
}

/// A step whose texts have been admitted.
struct Step {
    key: String,
    wording: Wording,
    /// With only the dependencies outside the plan.
    submission: Submission,
    /// The positions of other steps.
    waits_for: Vec<usize>,
}

fn in_step(key: &str) -> impl Fn(Error) -> Error {
    move |refusal| Error { message: format!("step {key}: {} Nothing was created.", refusal.message), ..refusal }
}

fn read_steps(given: &[NewStep], screen: &Screen) -> Result<Vec<Step>> {
    match given.len() {
        0 => refuse!(InvalidArgument, "`steps` is empty. A plan needs at least one."),
        1..=MOST_STEPS => {}
        count => refuse!(TooLarge, "`steps` has {count} steps and the limit is {MOST_STEPS}. Split the plan."),
    }
    let mut keys: Vec<String> = Vec::new();
    for (at, step) in given.iter().enumerate() {
        let key =
            screen.required("key", &text::one_line(&step.key), LONGEST_KEY).map_err(in_step(&(at + 1).to_string()))?;
        if keys.contains(&key) {
            return Err(in_step(&key)(error!(InvalidArgument, "two steps have this `key`. Give each its own.")));
        }
        keys.push(key);
    }
    given.iter().zip(&keys).map(|(step, key)| read_step(step, key, &keys, screen).map_err(in_step(key))).collect()
}

fn read_step(step: &NewStep, key: &str, keys: &[String], screen: &Screen) -> Result<Step> {
    let mut submission = Submission {
        title: step.title.clone(),
        instructions: step.instructions.clone(),
        assigned_to: step.assigned_to.clone(),
        review_by: step.review_by.clone(),
        priority: step.priority,
        mode: step.mode,
        requires_completion_approval: Some(step.requires_completion_approval),
        ..Submission::default()
    };
    let mut waits_for = Vec::new();
    for named in &step.depends_on {
        let spelled = spelling::choose("key in `depends_on`", named, keys.iter().map(String::as_str));
        let position = |name: &str| keys.iter().position(|key| key == name);
        match position(named).or_else(|| position(spelled.as_ref().ok()?)) {
            Some(other) if waits_for.contains(&other) => {}
            Some(other) => waits_for.push(other),
            None if TaskId::prefix(named).is_ok() => submission.depends_on.push(named.clone()),
            None => drop(spelled?),
        }
    }
    Ok(Step { key: key.into(), wording: submission.wording(screen)?, submission, waits_for })
}

fn order_of(steps: &[Step]) -> Result<Vec<usize>> {
    plan::order(&steps.iter().map(|step| step.waits_for.clone()).collect::<Vec<_>>()).map_err(|ring| {
        let keys: Vec<&str> = ring.iter().chain(ring.first()).map(|at| &*steps[*at].key).collect();
        in_step(keys[0])(error!(
            InvalidArgument,
            "`depends_on` makes a cycle: {}. Remove one link.",
            keys.join(" waits for ")
        ))
    })
}

/// The steps as tasks of `plan`, which gets their ids.
async fn resolve(tx: &Tx, caller: &Caller, plan: &mut Task, steps: &[Step]) -> Result<Vec<Task>> {
    let mut tasks = Vec::new();
    for step in steps {
        let mut task = step.submission.resolve_as_step(tx, caller).await.map_err(in_step(&step.key))?;
        task.key = Some(step.key.clone());
        task.plan_id = Some(plan.id.clone());
        task.topic_id = plan.topic_id.clone();
        plan.steps.push(task.id.clone());
        plan.readers.extend(task.participants());
        tasks.push(task);
    }
    for (task, step) in tasks.iter_mut().zip(steps) {
        for other in &step.waits_for {
            task.depends_on.push(plan.steps[*other].clone());
            task.dependencies = task.dependencies.max(Dependencies::Waiting);
        }
    }
    Ok(tasks)
}

/// Gives the plan and its steps one project, unless its steps are for workers whose roots differ.
async fn place(tx: &Tx, caller: &Caller, named: Option<&str>, plan: &mut Task, steps: &mut [Task]) -> Result<()> {
    let placement = Placement::of(tx, caller, named, steps).await?;
    placement.assign(plan, tx)?;
    for step in steps {
        match placement {
            Placement::Several => {
                Placement::of(tx, caller, None, std::slice::from_ref(step)).await?.assign(step, tx)?
            }
            _ => placement.assign(step, tx)?,
        }
    }
    Ok(())
}

impl Room {
    pub async fn submit_plan(&self, caller: &Caller, new: NewPlan) -> Result<Receipt> {
        let retry = retry::new(caller, Action::SubmitPlan, new.idempotency_key.as_deref(), &new)?;
        let directory = self.store.directory();
        let screen = Screen(&directory);
        let title = screen.required("title", &new.title, text::TITLE)?;
        let goal = screen.optional("instructions", new.instructions.as_deref(), text::DOCUMENT)?.unwrap_or_default();
        let steps = read_steps(&new.steps, &screen)?;
        let order = order_of(&steps)?;
        let proposed = to_json(&(&caller.name, &title, &goal, &new.steps, &new.topic_id));
        self.write(caller, Action::SubmitPlan, move |tx, caller| async move {
            if let Some(first) = repeated(&tx, retry.as_ref()).await? {
                return Ok(Outcome::unchanged(Receipt::of_write(first)));
            }
            let mut plan = Task::new(TaskId::generate(), &caller.name, Assignee::Identity(OWNER.into()), tx.now);
            if let Some(id) = &new.topic_id {
                plan.topic_id = Some(tx.topic(&TopicId::prefix(id)?).await?.id);
            }
            let mut tasks = resolve(&tx, &caller, &mut plan, &steps).await?;
            place(&tx, &caller, new.project.as_deref(), &mut plan, &mut tasks).await?;
            plan.reference = read_reference(new.reference.as_deref(), &Screen(&tx.directory))?;
            let of_wording = sha256(&(proposed + plan.project.as_deref().unwrap_or_default()));
            let (fingerprint, twin) = twin_of(&tx, &plan, of_wording, retry.is_some()).await?;
            if let Some(twin) = twin {
                return Ok(Outcome::unchanged(Receipt::of_duplicate(twin)));
            }
            let mut change = tx.change();
            let mut flow = flow(&tx, &change);
            let plan = flow.submit(
                &plan,
                caller.is_owner(),
                Wording { title, instructions: goal, fingerprint: Some(fingerprint) },
            );
            for at in order {
                flow.submit(&tasks[at], caller.is_owner(), steps[at].wording.clone());
            }
            change.record_flow(flow.settle().await?);
            change.remember(retry);
            Ok(change.yielding(Receipt::of_write(plan)))
        })
        .await
    }
}
