//! The room's side of a project's own worker: handing out checks and landings, and taking their outcomes.

use super::{
    bundle::Bundle,
    logs,
    queue::flow,
    revisions::{Graph, revision_of},
};
use crate::{
    domain::{
        access::{identity::Caller, policy::Action},
        error::{Result, error},
        id::TaskId,
        jobs::{
            duties::{Duties, Duty, DutyOutcome, GetDuty, ReportDuty, WatchDuties},
            landing::{Landing, LandingStatus},
            log::OF_A_CHECK,
            revision::RevisionId,
        },
        projects::{self, Project},
        record::event::{Draft, Kind, Verb},
        talk::file::Place,
        tasks::{Context, Task, TaskKind, duty, flow::Flow, inbox::rank},
        text::{self, Screen},
    },
    room::Room,
    store::{Db, Interest, Outcome, Tx},
    system::clock,
};

/// A worker is told of at most this many duties. It hears of the rest as these are done.
const MOST_DUTIES: usize = 500;
const LONGEST_REASON: usize = 1_500;

async fn tasks_of(db: &Db, worker: &Caller) -> Result<Vec<Task>> {
    let needs = db.needs(&worker.inbox_recipients(None), (rank::HELD, 0), MOST_DUTIES).await?;
    let mut tasks = db.tasks_with_ids(&Vec::from_iter(needs.into_iter().map(|need| need.subject.into()))).await?;
    tasks.sort_by_key(|task| task.first_seq);
    Ok(tasks)
}

fn group_by_kind(tasks: Vec<Task>) -> Duties {
    let mut duties = Duties::default();
    for task in tasks {
        let list = match (task.kind(), task.landing_status()) {
            (TaskKind::Check, _) => &mut duties.checks,
            (TaskKind::Landing, _) => &mut duties.landings,
            (_, Some(LandingStatus::PullRequest)) => &mut duties.proposed,
            _ => &mut duties.unlanded,
        };
        list.push(task.id);
    }
    duties
}

async fn project_of(db: &Db, worker: &Caller) -> Result<Project> {
    let own = db.projects().await?.into_iter().find(|project| projects::worker_name(&project.name) == worker.name);
    own.ok_or_else(|| error!(NotFound, "the project of {} has been removed.", worker.name))
}

/// Reads a task of the worker's project, and the task whose work it is about. Those are the same unless it is a duty.
async fn task_and_subject(db: &Db, project: &Project, id: &TaskId) -> Result<(Task, Task)> {
    let find = async |id: &TaskId| {
        let task = db.tasks_with_ids(std::slice::from_ref(id)).await?.pop();
        let task = task.filter(|task| task.project.as_ref() == Some(&project.name));
        task.ok_or_else(|| error!(NotFound, "{} has no such task.", project.name))
    };
    let task = find(id).await?;
    let subject = find(task.duty_to().unwrap_or(id)).await?;
    Ok((task, subject))
}

fn is_due(task: &Task, subject: &Task) -> bool {
    if task.is_duty() { subject.duty.as_ref() == Some(&task.id) } else { task.may_reach_branch() }
}

/// Passes the state of `carrier`'s landing on to the tasks whose work lands with it.
pub(super) async fn share_landing(tx: &Tx, flow: &mut Flow<'_, Db>, carrier: &Task) -> Result<()> {
    let carrier = flow.latest(carrier).clone();
    if carrier.landing.as_ref().is_some_and(|landing| landing.with.is_none()) {
        for part in Bundle::of(tx, &carrier).await?.carried().filter(|part| part.task.id != carrier.id) {
            flow.advance(&part.task, |part, at| part.share_landing(&carrier, at));
        }
    }
    Ok(())
}

fn screened(outcome: DutyOutcome, screen: &Screen) -> DutyOutcome {
    let clean = |text: String, length| text::preview(&screen.mask(&text), length);
    let is_a_page = |url: &String| url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    DutyOutcome {
        check: outcome.check.map(|check| check.bounded(|path| screen.mask(path))),
        output: outcome.output.map(|output| clean(output, text::NOTE)),
        merged: outcome.merged,
        landing: outcome.landing.map(|landing| Landing {
            url: landing.url.filter(is_a_page).map(|url| clean(url, LONGEST_REASON)),
            reason: landing.reason.map(|reason| clean(reason, LONGEST_REASON)),
            ..landing
        }),
    }
}

impl Room {
    pub async fn watch_duties(&self, caller: &Caller, watch: WatchDuties, wait_seconds: u64) -> Result<Duties> {
        self.authorize(caller, Action::ReportDuty).await?;
        let interests = caller.inbox_recipients(None).into_iter().map(Interest::Inbox).collect();
        let mut wait = self.wait(caller, interests, wait_seconds);
        if watch.has_check && !project_of(&self.store, caller).await?.is_checked {
            self.note_check_command(caller).await?;
        }
        loop {
            let duties = group_by_kind(self.claim_duties(caller).await?);
            if watch.known.as_ref() != Some(&duties) || !wait.for_news().await? {
                return Ok(duties);
            }
        }
    }

    /// Marks the project as checked. The owner may have typed the command into its file, without telling the room.
    async fn note_check_command(&self, caller: &Caller) -> Result<()> {
        self.write(caller, Action::ReportDuty, move |tx, caller| async move {
            let project = Project { is_checked: true, ..project_of(&tx, &caller).await? };
            let mut change = tx.change();
            let draft = Draft::new(&caller.name, Verb::ProjectChanged, Kind::Project, &project.name, tx.now);
            change.save_project(draft, &project);
            Ok(change.yielding(()))
        })
        .await
    }

    /// Claims the worker's free duties, renews the leases of the others, and returns all its tasks.
    async fn claim_duties(&self, caller: &Caller) -> Result<Vec<Task>> {
        let tasks = tasks_of(&self.store, caller).await?;
        let directory = self.store.directory();
        let at = Context { now: clock::now(), seq: 0, lease: duty::LEASE, directory: &directory };
        if tasks.iter().all(|task| task.claim_or_renew_duty(at).is_none()) {
            return Ok(tasks);
        }
        self.write(caller, Action::ReportDuty, move |tx, caller| async move {
            let tasks = tasks_of(&tx, &caller).await?;
            let mut change = tx.change();
            let mut flow = flow(&tx, &change);
            tasks.iter().for_each(|task| flow.advance(task, Task::claim_or_renew_duty));
            change.record_flow(flow.settle().await?);
            Ok(change.yielding(tasks))
        })
        .await
    }

    pub async fn duty(&self, caller: &Caller, GetDuty { task_id }: GetDuty) -> Result<Option<Duty>> {
        self.authorize(caller, Action::ReportDuty).await?;
        let project = project_of(&self.store, caller).await?;
        let (task, subject) = task_and_subject(&self.store, &project, &task_id).await?;
        if !is_due(&task, &subject) {
            return Ok(None);
        }
        let owner = Caller::owner();
        let record = self.store.task_records(&owner, std::slice::from_ref(&subject.id), text::NOTE + 1).await?.pop();
        let own = if task.kind() == TaskKind::Check { record.as_ref().and_then(revision_of) } else { None };
        let summary = record.and_then(|record| record.result).or(self.summary_of(&owner, &subject).await?);
        let bundle = Bundle::of(&self.store, &subject).await?;
        let merge_of =
            |part: &Task| Some(RevisionId { task: part.id.clone(), commit: Some(part.merged.clone()?.commit) });
        Ok(Some(Duty {
            project,
            exactly: own.as_ref().map(|own| own.id.clone()),
            withheld: bundle.withheld(&self.store).await?,
            merges: bundle.parts.iter().filter_map(|part| merge_of(&part.task)).collect(),
            description: bundle.describe(&subject, summary.unwrap_or_default()),
            work: if own.is_some() { Graph::new(&self.store).work(Vec::new(), own).await? } else { bundle.work },
            landing: subject.landing.map(|landing| *landing),
            subject: subject.id,
        }))
    }

    pub async fn report_duty(&self, caller: &Caller, ReportDuty { task_id, outcome }: ReportDuty) -> Result<()> {
        self.authorize(caller, Action::ReportDuty).await?;
        let mut outcome = screened(outcome, &Screen(&self.store.directory()));
        let (_, subject) = task_and_subject(&self.store, &project_of(&self.store, caller).await?, &task_id).await?;
        let log = if outcome.check.is_some() { self.gather_log(&subject.id, caller).await? } else { None };
        self.write(caller, Action::ReportDuty, move |tx, caller| async move {
            let (task, subject) = task_and_subject(&tx, &project_of(&tx, &caller).await?, &task_id).await?;
            // A landing that was cancelled too late has happened all the same.
            let status = outcome.landing.as_ref().map(|landing| landing.status);
            let is_a_fact = matches!(status, Some(LandingStatus::Landed | LandingStatus::PullRequest));
            let counts = is_due(&task, &subject) || (is_a_fact && task.is_duty() && subject.may_reach_branch());
            if !counts {
                return Ok(Outcome::unchanged(()));
            }
            let mut change = tx.change();
            if let Some(check) = &mut outcome.check {
                let file = log.map(|log| log.as_file(OF_A_CHECK, &caller, Place::Task(subject.id.clone()), tx.now));
                if let Some(file) = &file {
                    logs::file_log(&tx, &mut change, file, &subject.id).await?;
                }
                check.log = file.map(|file| file.id);
            }
            let mut flow = flow(&tx, &change);
            if task.is_duty() {
                flow.advance(&task, Task::finish_duty);
            }
            if task.kind() == TaskKind::Check {
                flow.advance(&subject, |subject, at| subject.take_check(&caller.name, &outcome, at));
            } else {
                let repair = tx.linked_task(subject.repair.as_ref()).await?;
                let may_repair = repair.is_none_or(|repair| repair.status.is_final());
                flow.advance(&subject, |subject, at| subject.take_landing(&caller.name, &outcome, may_repair, at));
                share_landing(&tx, &mut flow, &subject).await?;
            }
            change.record_flow(flow.settle().await?);
            Ok(change.yielding(()))
        })
        .await
    }
}
