//! What one task's change means for the others: its dependants, its check, review, landing and repair, its plan
//! and its steps.
//!
//! A flow reads tasks from a [`TaskReader`] and gathers what is to be written. It writes nothing itself.

use std::collections::{HashMap, HashSet, VecDeque};

use super::{Command, Context, Dependencies, Status, Task, Transition, review};
use crate::domain::{
    access::identity::{Caller, OWNER},
    error::Result,
    id::TaskId,
    record::event::{Draft, Verb},
};

/// Reads tasks as they stood before the flow began.
pub trait TaskReader: Sync {
    fn tasks(&self, ids: &[TaskId]) -> impl Future<Output = Result<Vec<Task>>> + Send;
    /// Reads the unfinished tasks that depend on this one.
    fn dependants(&self, id: &TaskId) -> impl Future<Output = Result<Vec<Task>>> + Send;
    fn title(&self, task: &Task) -> impl Future<Output = Result<String>> + Send;
}

/// What a new task says.
#[derive(Debug, Clone)]
pub struct Wording {
    pub title: String,
    pub instructions: String,
    /// A repeated submission is recognised by this.
    pub fingerprint: Option<String>,
}

/// One event, with what else must be stored for it.
pub enum Written {
    Submitted(Box<Transition>, Wording),
    Changed(Box<Task>, Box<Transition>),
    Logged(Box<Draft>),
}

pub struct Flow<'a, S> {
    source: &'a S,
    at: Context<'a>,
    latest: HashMap<TaskId, Task>,
    /// Changes whose consequences have yet to be drawn: the task before, the task after, and what was done.
    unsettled: VecDeque<(Task, Task, Verb)>,
    written: Vec<Written>,
}

impl<'a, S: TaskReader> Flow<'a, S> {
    pub fn new(source: &'a S, at: Context<'a>) -> Self {
        Self { source, at, latest: HashMap::new(), unsettled: VecDeque::new(), written: Vec::new() }
    }

    pub fn submit(&mut self, task: &Task, approved: bool, wording: Wording) -> Task {
        let transition = task.submit(approved, self.at);
        let task = transition.task.clone();
        self.latest.insert(task.id.clone(), task.clone());
        self.write(Written::Submitted(transition.into(), wording));
        task
    }

    pub fn apply(&mut self, task: &Task, command: &Command, caller: &Caller, text: Option<String>) -> Result<Task> {
        let transition = task.apply(command, caller, text, self.at)?;
        Ok(self.record(task, transition))
    }

    /// Records the transition that `step` gives for the task's latest state, if it gives one.
    pub fn advance(&mut self, task: &Task, step: impl FnOnce(&Task, Context) -> Option<Transition>) {
        let task = self.latest(task).clone();
        if let Some(transition) = step(&task, self.at) {
            self.record(&task, transition);
        }
    }

    /// Returns the time and the team that this flow goes by.
    pub fn context(&self) -> Context<'a> {
        self.at
    }

    /// Returns the task as this flow has left it so far.
    pub fn latest<'t>(&'t self, task: &'t Task) -> &'t Task {
        self.latest.get(&task.id).unwrap_or(task)
    }

    /// Adds an event that changes no state, and returns its place in the chain.
    pub fn log(&mut self, event: Draft) -> i64 {
        self.write(Written::Logged(event.into()));
        self.at.seq - 1
    }

    /// Draws every consequence, and gives all that is to be written, in order.
    pub async fn settle(mut self) -> Result<Vec<Written>> {
        while let Some((before, task, verb)) = self.unsettled.pop_front() {
            self.settle_duty(&before, &task).await?;
            self.settle_repair(&before, &task).await?;
            self.settle_review(&before, &task).await?;
            self.settle_plan(&before, &task, verb).await?;
            if Dependencies::of([before.status]) != Dependencies::of([task.status]) {
                self.settle_dependants(&task).await?;
            }
        }
        Ok(self.written)
    }

    async fn settle_duty(&mut self, before: &Task, task: &Task) -> Result<()> {
        if before.duty != task.duty {
            self.cancel(&before.duty, "The task no longer waits for it.").await?;
            if let Some((duty, wording)) = task.new_duty(self.at) {
                self.submit(&duty, true, wording);
            }
        }
        for subject in self.tasks(task.duty_to()).await? {
            self.advance(&subject, |subject, at| subject.follow_duty(task, at));
        }
        Ok(())
    }

    async fn settle_repair(&mut self, before: &Task, task: &Task) -> Result<()> {
        if before.repair != task.repair {
            let steps = self.tasks(&before.steps).await?;
            if let Some((repair, wording)) = task.new_repair(&self.source.title(before).await?, &steps, self.at) {
                self.submit(&repair, true, wording);
            }
        }
        if task.has_landed() {
            self.cancel(&task.repair, "The work has landed without it.").await?;
        }
        Ok(())
    }

    async fn cancel(&mut self, ids: impl IntoIterator<Item = &TaskId>, why: &str) -> Result<()> {
        for unwanted in self.tasks(ids).await? {
            self.advance(&unwanted, |task, at| task.end_as(Status::Cancelled, why, at));
        }
        Ok(())
    }

    async fn settle_review(&mut self, before: &Task, task: &Task) -> Result<()> {
        if before.open_review() != task.open_review() {
            self.cancel(before.open_review(), "The task no longer waits for it.").await?;
            if let Some(new) = task.new_review(self.at) {
                let title = review::title(&task.outside_title(&self.source.title(before).await?));
                self.submit(&new, true, Wording { title, instructions: review::instructions(task), fingerprint: None });
            }
        }
        if task.status.is_final() {
            for reviewed in self.tasks(&task.reviews).await? {
                self.advance(&reviewed, |reviewed, at| reviewed.take_review(task, at));
            }
        }
        Ok(())
    }

    async fn settle_plan(&mut self, before: &Task, task: &Task, verb: Verb) -> Result<()> {
        if task.status == Status::Completed && verb == Verb::DispatchApproved {
            self.join_steps(task).await?;
        } else if task.is_plan() && before.status != task.status {
            for step in self.tasks(&task.steps).await? {
                self.advance(&step, |step, at| step.follow_plan(task, at));
            }
            self.follow_steps(task, false).await?;
        }
        if verb == Verb::Edited {
            for step in self.tasks(&task.steps).await? {
                self.advance(&step, |step, at| step.hear_of_edit(task, at));
            }
        }
        let is_amended = matches!(verb, Verb::Edited | Verb::Amended | Verb::Reassigned | Verb::Cancelled);
        if is_amended || (task.status.is_final() && !before.status.is_final()) {
            for plan in self.tasks(&task.plan_id).await? {
                self.follow_steps(&plan, is_amended).await?;
            }
        }
        Ok(())
    }

    /// Moves the steps of an approved proposal into the plan that it extends.
    async fn join_steps(&mut self, proposal: &Task) -> Result<()> {
        let mut steps = self.tasks(&proposal.steps).await?;
        steps.retain(|step| !step.status.is_final());
        for plan in self.tasks(&proposal.extends).await? {
            self.advance(&plan, |plan, at| Some(plan.grow(&steps, OWNER, at)));
            steps.iter().for_each(|step| self.advance(step, |step, at| Some(step.join_plan(proposal, &plan, at))));
        }
        Ok(())
    }

    async fn follow_steps(&mut self, plan: &Task, is_amended: bool) -> Result<()> {
        let steps = self.tasks(&self.latest(plan).steps.clone()).await?;
        let is_over = steps.iter().all(|step| step.status.is_final());
        let inputs = if is_over { self.inputs_of(&steps).await? } else { Vec::new() };
        self.advance(plan, |plan, at| plan.follow_steps(&steps, &inputs, is_amended, at));
        Ok(())
    }

    /// Returns the other tasks that the completed ones among these depend on, however indirectly, down to work that has
    /// landed.
    async fn inputs_of(&mut self, tasks: &[Task]) -> Result<Vec<Task>> {
        let mut seen: HashSet<TaskId> = tasks.iter().map(|task| task.id.clone()).collect();
        let (mut layer, mut inputs) = (tasks.to_vec(), Vec::new());
        while !layer.is_empty() {
            layer.retain(|task| task.status == Status::Completed && !task.has_landed());
            let earlier = layer.iter().flat_map(|task| &task.depends_on).filter(|id| seen.insert((*id).clone()));
            layer = self.tasks(&earlier.cloned().collect::<Vec<_>>()).await?;
            inputs.extend(layer.iter().cloned());
        }
        Ok(inputs)
    }

    async fn settle_dependants(&mut self, task: &Task) -> Result<()> {
        let mut dependants = self.source.dependants(&task.id).await?;
        // The source does not know the tasks that this flow has made.
        dependants.extend(self.written.iter().filter_map(|written| match written {
            Written::Submitted(new, _) if new.task.depends_on.contains(&task.id) => Some(new.task.clone()),
            _ => None,
        }));
        for dependant in dependants {
            let inputs = self.tasks(&dependant.depends_on).await?;
            let standing = Dependencies::of(inputs.iter().map(|input| input.status));
            self.advance(&dependant, |dependant, at| dependant.follow(standing, at));
        }
        Ok(())
    }

    /// Reads tasks in their latest state, and in the order of `ids`.
    async fn tasks(&mut self, ids: impl IntoIterator<Item = &TaskId>) -> Result<Vec<Task>> {
        let ids: Vec<TaskId> = ids.into_iter().cloned().collect();
        let unread: Vec<TaskId> = ids.iter().filter(|id| !self.latest.contains_key(id)).cloned().collect();
        for task in self.source.tasks(&unread).await? {
            self.latest.insert(task.id.clone(), task);
        }
        Ok(ids.iter().filter_map(|id| self.latest.get(id).cloned()).collect())
    }

    fn record(&mut self, before: &Task, transition: Transition) -> Task {
        let task = transition.task.clone();
        self.latest.insert(task.id.clone(), task.clone());
        self.unsettled.push_back((before.clone(), task.clone(), transition.event.verb()));
        self.write(Written::Changed(before.clone().into(), transition.into()));
        task
    }

    fn write(&mut self, written: Written) {
        self.written.push(written);
        self.at.seq += 1;
    }
}
