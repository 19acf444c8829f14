//! How a goal, a plan or a task is coming along, for an owner who watches it.

use std::time::Duration;

use serde::Serialize;

use crate::{
    domain::{
        access::{identity::Caller, policy::Action},
        error::Result,
        id::TaskId,
        jobs::landing::LandingStatus,
        tasks::{
            Dependencies, Status, Task, TaskKind,
            inbox::{Reason, Recipient},
        },
        time::Time,
    },
    room::{
        AgentView, Room,
        access::status::{has_lost_its_worker, obstacle},
    },
    store::TaskRecord,
    system::clock,
};

/// A worker needs at most this long to start and to claim a task.
const USUAL_WAIT: Duration = Duration::from_secs(8);
const MOST_UNDER_WAY: usize = 100;

#[derive(Clone, PartialEq, Serialize)]
pub struct StatusReport {
    #[serde(flatten)]
    pub whole: StatusLine,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<StatusLine>,
    /// What waits for the owner, the most pressing first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub needs_you: Vec<Need>,
    /// Where the work goes on: a goal's plan, a rejected plan's next try, or a landing's repair.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sequel: Option<TaskId>,
    /// Nothing more will happen to it.
    #[serde(skip)]
    pub is_over: bool,
    #[serde(skip)]
    pub is_landing_blocked: bool,
}

/// How one task stands: the followed task itself, or one of its steps.
#[derive(Clone, PartialEq, Serialize)]
pub struct StatusLine {
    pub id: TaskId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    pub title: String,
    pub status: Status,
    /// Whoever is at work on it, on its review, or last was.
    pub agent: Option<String>,
    /// The task's state in a few words, for people.
    pub state: String,
    /// When the present work on the task began, if there is any.
    pub since: Option<Time>,
    pub activity: Option<String>,
    /// How long the task's last run took.
    pub duration_ms: Option<u64>,
    /// The task waits for the owner, for earlier steps, or briefly for a worker. None of that needs the watcher's
    /// attention.
    #[serde(skip)]
    pub is_idle: bool,
    /// Whoever holds it has gone quiet, or is a worker that has stopped.
    #[serde(skip)]
    pub is_abandoned: bool,
    /// The task is for a role, so pausing its holder would hand it to another.
    #[serde(skip)]
    pub is_for_a_role: bool,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Need {
    pub task_id: TaskId,
    pub version: i64,
    pub kind: Reason,
}

fn need_of(task: &Task) -> Option<Need> {
    let kind = *task.needs().get(&Recipient::owner())?;
    Some(Need { task_id: task.id.clone(), version: task.version, kind })
}

fn state_of(task: &Task) -> String {
    let was_failed_by = |what: &str, is_so: bool| is_so.then(|| format!("mending what {what} found"));
    match (task.status, task.kind()) {
        (Status::Claimed, _) if task.stalled => "stalled".into(),
        (Status::Claimed, TaskKind::Goal) => "planning".into(),
        (Status::Claimed, TaskKind::Review) => "reviewing".into(),
        (Status::Claimed, _) => was_failed_by("the check", task.lacks_a_pass() && task.failed_checks > 0)
            .or(was_failed_by("its review", task.failed_reviews > 0))
            .unwrap_or("working".into()),
        (Status::Queued, _) if task.dependencies == Dependencies::Waiting => "waits for earlier steps".into(),
        (Status::InReview, _) => "being checked".into(),
        (Status::PendingApproval | Status::ApprovalRequired, _) => "waits for you".into(),
        (Status::NeedsInput, _) => "has a question".into(),
        (Status::Completed, TaskKind::Goal) => "planned".into(),
        (Status::Completed, _) if task.landing_status() == Some(LandingStatus::Waiting) => "landing".into(),
        (Status::Completed, _) => {
            let check = task.check.as_ref().filter(|check| check.has_passed()).map(|_| ", checked".to_owned());
            let review = task.findings().map(|findings| format!(", {} from {}", findings.verdict, findings.by));
            format!("done{}{}", check.unwrap_or_default(), review.unwrap_or_default())
        }
        (status, _) => status.to_string(),
    }
}

impl Room {
    pub async fn status_report(&self, caller: &Caller, id: &str) -> Result<StatusReport> {
        self.authorize(caller, Action::Administer).await?;
        let task = self.store.task(caller, &TaskId::prefix(id)?).await?;
        let ids = [std::slice::from_ref(&task.id), &task.steps].concat();
        let records = self.records_in_order(caller, &ids, 0).await?;
        let reviews = records.iter().filter_map(|record| record.task.open_review().cloned());
        let reviews = self.store.tasks_with_ids(&reviews.collect::<Vec<_>>()).await?;
        let workers = self.workers().await?;
        let mut steps = Vec::new();
        for record in &records {
            let review = reviews.iter().find(|review| Some(&review.id) == record.task.open_review());
            steps.push(self.status_line(record, review, &workers).await?);
        }
        // The task was read a moment ago, so its record comes first. That record is the newer of the two readings.
        let (whole, task) = (steps.remove(0), &records[0].task);

        let mut proposals = self.store.tasks_that_are(&[Status::PendingApproval]).await?;
        proposals.retain(|proposal| proposal.extends.as_ref() == Some(&task.id));
        let parts = proposals.iter().chain(&reviews).chain(records.iter().rev().map(|record| &record.task));
        let mut needs_you: Vec<Need> = parts.filter_map(need_of).collect();
        // What blocks a step is most often another's failure.
        needs_you.sort_by_key(|need| need.kind == Reason::Blocked);

        let is_landing_blocked = task.landing_status() == Some(LandingStatus::Blocked);
        let mut repair = self.store.linked_task(task.repair.as_ref()).await?;
        repair.take_if(|repair| !is_landing_blocked || repair.status.is_final());
        let is_over = task.status.is_final() && task.landing_status() != Some(LandingStatus::Waiting);
        let proposal = if task.plan_id.is_none() { task.proposal.as_ref() } else { None };
        let joined = if task.status == Status::Completed { task.extends.as_ref() } else { None };
        let sequel = proposal.or(task.next_try.as_ref()).or(joined).or(repair.as_ref().map(|repair| &repair.id));
        Ok(StatusReport {
            whole,
            steps,
            needs_you,
            sequel: if is_over { sequel.cloned() } else { None },
            is_over,
            is_landing_blocked,
        })
    }

    /// Returns the tasks that agents are at work on now, the oldest first.
    pub async fn work_under_way(&self, caller: &Caller) -> Result<Vec<StatusLine>> {
        self.authorize(caller, Action::Administer).await?;
        let mut tasks = self.store.tasks_that_are(&[Status::Claimed, Status::InReview]).await?;
        tasks.retain(|task| task.status == Status::Claimed || task.is_being_checked());
        tasks.sort_by_key(|task| task.first_seq);
        let ids: Vec<TaskId> = tasks.into_iter().take(MOST_UNDER_WAY).map(|task| task.id).collect();
        let workers = self.workers().await?;
        let mut lines = Vec::new();
        for record in self.records_in_order(caller, &ids, 0).await? {
            lines.push(self.status_line(&record, None, &workers).await?);
        }
        Ok(lines)
    }

    /// Describes one task. While it waits for its review, the line shows how the review stands.
    async fn status_line(
        &self,
        record: &TaskRecord,
        review: Option<&Task>,
        workers: &[AgentView],
    ) -> Result<StatusLine> {
        let TaskRecord { task, title, .. } = record;
        let doing = review.unwrap_or(task);
        let waiting_for =
            doing.waiting_for(&self.store.directory(), clock::now(), |name| obstacle(workers, name, doing));
        let has_stopped = doing.status == Status::Claimed && has_lost_its_worker(doing, workers);
        let is_abandoned = has_stopped || doing.is_stalled(clock::now());
        let state = match (waiting_for, review) {
            _ if has_stopped => "its worker is not running".into(),
            (Some(what), None) if task.dependencies != Dependencies::Waiting => format!("waits for {what}"),
            (Some(what), Some(_)) => format!("its review waits for {what}"),
            (None, Some(review)) if review.status != Status::Claimed => format!("its review: {}", state_of(review)),
            _ => state_of(doing),
        };
        let mut activity = None;
        if let (Status::Claimed, Some(claim), false) = (doing.status, &doing.claim_id, is_abandoned) {
            activity = self.store.activity(&doing.id, claim).await?.map(|it| it.line).filter(|line| !line.is_empty());
        }
        let is_with_its_project = task.duty.is_some();
        Ok(StatusLine {
            id: task.id.clone(),
            key: task.key.clone(),
            title: title.clone(),
            status: task.status,
            agent: if is_with_its_project { None } else { doing.claimed_by.clone() },
            state,
            is_idle: match doing.status {
                Status::PendingApproval => true,
                Status::Queued => doing.claimable_since.is_none_or(|since| clock::now().since(since) < USUAL_WAIT),
                _ => false,
            },
            is_abandoned,
            is_for_a_role: doing.is_for_a_role(),
            since: doing.working_since.or(is_with_its_project.then_some(task.updated_at)),
            activity,
            duration_ms: task.run.as_ref().map(|run| run.duration_ms).filter(|duration| *duration > 0),
        })
    }
}
