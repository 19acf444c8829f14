//! A task with all that the owner should know before deciding on it.

use super::{Extent, TaskLink, TaskView};
use crate::{
    domain::{
        access::{identity::Caller, policy::Action},
        error::Result,
        id::TaskId,
        jobs::changes::Totals,
        record::event::Verb,
        tasks::{Status, Task, flow::TaskReader, review::Findings},
        text,
    },
    room::Room,
    store::{TaskFilter, TaskRecord, Window},
};

/// The list of possible dependencies has at most this many tasks of each status.
const MOST_PREREQUISITES: usize = 500;
const MOST_FINDINGS: usize = 5;

pub struct TaskDetail {
    pub task: TaskView,
    /// The oldest version on which a decision still holds. A report of progress does not raise it.
    pub version: i64,
    /// The unfinished tasks that wait for it.
    pub dependants: Vec<TaskLink>,
    pub plan: Option<TaskLink>,
    pub reviewed: Option<TaskLink>,
    pub open_check: Option<TaskId>,
    pub last_progress: Option<String>,
    /// The events whose texts the task shows as its own.
    pub instructions_event: Option<i64>,
    pub result_event: Option<i64>,
    /// The size of the change. For a plan, it is the sum over its steps.
    pub size: Totals,
    /// The failed reviews of the task and its steps, newest first.
    pub failed_reviews: Vec<FailedReview>,
}

impl TaskDetail {
    /// Whether there is a change to review, or should be.
    pub fn has_diff(&self) -> bool {
        self.task.has_diff() || !self.size.is_empty()
    }
}

pub struct FailedReview {
    pub seq: i64,
    pub by: String,
    /// The step that was reviewed, if it was not the task itself.
    pub step: Option<TaskLink>,
    pub findings: String,
}

impl Room {
    /// Reads a task for the owner, with long texts cut to `length` characters.
    pub async fn task_detail(&self, caller: &Caller, id: &str, length: usize) -> Result<TaskDetail> {
        self.authorize(caller, Action::Administer).await?;
        let receipt = self.task(caller, id, 0).await?;
        let task = receipt.task.clone();
        let dependants: Vec<TaskId> = self.store.dependants(&task.id).await?.into_iter().map(|each| each.id).collect();
        let is_held = task.status == Status::Claimed;
        let steps = self.store.task_records(caller, &task.steps, 0).await?;
        let counted = steps.iter().map(|step| &step.task).filter(|step| step.status == Status::Completed);
        let runs = counted.chain([&task]).filter_map(|each| each.run.as_ref());
        let size = runs.fold(Totals::default(), |sum, run| sum.plus(run.net.change_totals));
        Ok(TaskDetail {
            size,
            failed_reviews: self.failed_reviews(&task, &steps).await?,
            task: self.view(caller, receipt, Extent::Texts { length }).await?,
            version: task.version - task.quiet_versions,
            dependants: self.links(caller, &dependants).await?,
            plan: self.links(caller, task.plan_id.as_slice()).await?.pop(),
            reviewed: self.links(caller, task.reviews.as_slice()).await?.pop(),
            open_check: if task.is_being_checked() { task.duty.clone() } else { None },
            last_progress: if is_held { self.store.last_progress(&task.id).await? } else { None },
            instructions_event: task.instructions_seq.or(task.title_seq.is_none().then_some(task.first_seq)),
            result_event: task.result_seq,
        })
    }

    async fn failed_reviews(&self, task: &Task, steps: &[TaskRecord]) -> Result<Vec<FailedReview>> {
        let parts = steps.iter().map(|step| (&step.task, Some(TaskLink::from(step)))).chain([(task, None)]);
        let mut reviews = Vec::new();
        for (part, step) in parts.filter(|(part, _)| part.failed_reviews > 0) {
            for event in self.store.latest_events(&part.id, &[Verb::ReviewFailed], MOST_FINDINGS, 0).await? {
                let Some(Findings { seq, by, .. }) = event.state.as_ref().and_then(Task::findings) else { continue };
                reviews.push(FailedReview { seq: *seq, by: by.clone(), step: step.clone(), findings: String::new() });
            }
        }
        reviews.sort_by_key(|review| -review.seq);
        reviews.truncate(MOST_FINDINGS);
        let seqs: Vec<i64> = reviews.iter().map(|review| review.seq).collect();
        let texts = self.store.details(seqs, Window::first(text::NOTE + 1)).await?;
        for review in &mut reviews {
            review.findings = text::preview(texts.get(&review.seq).map_or("", String::as_str), text::NOTE);
        }
        Ok(reviews)
    }

    /// Returns the newest tasks that another could usefully wait for, unfinished ones first.
    pub async fn prerequisites(&self, caller: &Caller) -> Result<Vec<TaskLink>> {
        use Status::*;
        self.authorize(caller, Action::Read).await?;
        let mut links = Vec::new();
        for status in [PendingApproval, Queued, Claimed, NeedsInput, InReview, Running, ApprovalRequired, Completed] {
            let filter = TaskFilter { status: Some(status), ..TaskFilter::default() };
            let records = self.store.tasks(caller, &filter, MOST_PREREQUISITES, 0).await?;
            let has_work = |task: &Task| !task.is_review() && task.goal.is_none() && task.extends.is_none();
            links.extend(records.iter().filter(|record| has_work(&record.task)).map(TaskLink::from));
        }
        Ok(links)
    }

    async fn links(&self, caller: &Caller, ids: &[TaskId]) -> Result<Vec<TaskLink>> {
        Ok(self.records_in_order(caller, ids, 0).await?.iter().map(TaskLink::from).collect())
    }
}
