//! A plan as the owner reads it before it starts.

use serde::Serialize;

use super::goals::goal_of;
use crate::{
    domain::{
        access::identity::Caller,
        error::Result,
        id::TaskId,
        tasks::{Mode, Status, Task, flow::Wording},
    },
    room::Room,
    store::{Db, TaskRecord},
};

#[derive(Serialize)]
pub struct Outline {
    pub title: String,
    pub instructions: String,
    pub project: Option<String>,
    /// The plan answers a goal, which is planned again if the plan is rejected.
    #[serde(skip)]
    pub answers_a_goal: bool,
    pub steps: Vec<OutlinedStep>,
}

#[derive(Serialize)]
pub struct OutlinedStep {
    pub key: String,
    pub title: String,
    pub instructions: String,
    pub assigned_to: String,
    pub review_by: Option<String>,
    pub mode: Mode,
    pub requires_completion_approval: bool,
    /// The keys of other steps, or the ids of tasks that have no key.
    pub depends_on: Vec<String>,
}

impl Outline {
    pub(super) async fn new(db: &Db, plan: (&Task, &Wording), steps: &[(Task, Wording)]) -> Result<Self> {
        let extended = db.linked_task(plan.0.extends.as_ref()).await?;
        let earlier = db.tasks_with_ids(&extended.map(|plan| plan.steps).unwrap_or_default()).await?;
        let name_of = |id: &TaskId| {
            let step = steps.iter().map(|(step, _)| step).chain(&earlier).find(|step| step.id == *id);
            step.and_then(|step| step.key.clone()).unwrap_or(id.to_string())
        };
        let outline = |(step, wording): &(Task, Wording)| OutlinedStep {
            key: name_of(&step.id),
            title: wording.title.clone(),
            instructions: wording.instructions.clone(),
            assigned_to: step.assigned_to.name().into(),
            review_by: step.review_by.as_ref().map(|reviewer| reviewer.name().into()),
            mode: step.mode,
            requires_completion_approval: step.requires_completion_approval,
            depends_on: step.depends_on.iter().map(name_of).collect(),
        };
        Ok(Self {
            title: plan.1.title.clone(),
            instructions: plan.1.instructions.clone(),
            project: plan.0.project.clone(),
            answers_a_goal: goal_of(db, plan.0).await?.is_some(),
            steps: steps.iter().map(outline).collect(),
        })
    }
}

impl Room {
    /// Outlines a plan, without the steps that were cancelled.
    pub async fn outline(&self, caller: &Caller, id: &str) -> Result<Outline> {
        let plan = self.task(caller, id, 0).await?.task;
        let ids = [std::slice::from_ref(&plan.id), &plan.steps].concat();
        let worded =
            |TaskRecord { task, title, instructions, .. }| (task, Wording { title, instructions, fingerprint: None });
        let mut parts: Vec<_> =
            self.records_in_order(caller, &ids, usize::MAX).await?.into_iter().map(worded).collect();
        // The plan was read a moment ago, so it comes first.
        let (_, wording) = parts.remove(0);
        parts.retain(|(step, _)| step.status != Status::Cancelled);
        Outline::new(&self.store, (&plan, &wording), &parts).await
    }
}
