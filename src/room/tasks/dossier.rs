//! A task with all that the owner should know before deciding on it.

use super::{Extent, Link, TaskView};
use crate::{
    domain::{
        access::{identity::Caller, policy::Action},
        error::Result,
        id::TaskId,
        tasks::{Status, flow::Source},
    },
    room::Room,
    store::TaskFilter,
};

/// Of each status.
const MOST_PREREQUISITES: usize = 20;

pub struct Dossier {
    pub task: TaskView,
    /// The oldest version on which a decision still holds. Progress leaves it as it is.
    pub version: i64,
    /// The unfinished tasks that wait for it.
    pub dependants: Vec<Link>,
    pub plan: Option<Link>,
    pub reviewed: Option<Link>,
    pub open_check: Option<TaskId>,
    pub last_progress: Option<String>,
    /// The events whose texts the task shows as its own.
    pub instructions_event: Option<i64>,
    pub result_event: Option<i64>,
}

impl Room {
    /// With long texts cut to `length` characters.
    pub async fn dossier(&self, caller: &Caller, id: &str, length: usize) -> Result<Dossier> {
        self.authorize(caller, Action::Administer).await?;
        let receipt = self.task(caller, id, 0).await?;
        let task = receipt.task.clone();
        let dependants: Vec<TaskId> = self.store.dependants(&task.id).await?.into_iter().map(|each| each.id).collect();
        let is_held = task.status == Status::Claimed;
        Ok(Dossier {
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

    /// The newest tasks that another could usefully wait for, unfinished ones first.
    pub async fn prerequisites(&self, caller: &Caller) -> Result<Vec<Link>> {
        use Status::*;
        self.authorize(caller, Action::Read).await?;
        let mut links = Vec::new();
        for status in [PendingApproval, Queued, Claimed, NeedsInput, InReview, Running, ApprovalRequired, Completed] {
            let filter = TaskFilter { status: Some(status), ..TaskFilter::default() };
            let records = self.store.tasks(caller, &filter, MOST_PREREQUISITES, 0).await?;
            links.extend(records.iter().filter(|record| !record.task.is_review()).map(Link::from));
        }
        Ok(links)
    }

    async fn links(&self, caller: &Caller, ids: &[TaskId]) -> Result<Vec<Link>> {
        Ok(self.records_in_order(caller, ids, 0).await?.iter().map(Link::from).collect())
    }
}
