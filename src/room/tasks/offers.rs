//! Telling workers of their tasks, and choosing the next for each.

use std::collections::{BTreeSet, HashMap};

use super::{
    InboxQuery,
    item::About,
    queue::flow,
    revisions::{Graph, revision_of},
    work::repeated,
};
use crate::{
    domain::{
        access::{directory::Directory, identity::Caller, policy::Action},
        error::{Code, Result},
        id::{ClaimId, TaskId},
        jobs::{
            changes::ObjectId,
            protocol::{ClaimJob, JobNews, WatchJobs},
        },
        projects::{Project, Scope},
        tasks::{
            Command, Mode, Status, Task,
            inbox::{Reason, rank},
        },
    },
    room::{Room, retry},
    store::{Db, Outcome, Presence},
};

const OFFERS_PER_READ: usize = 50;

/// One worker's search for a task.
struct Search<'a> {
    db: &'a Db,
    directory: &'a Directory,
    worker: &'a Caller,
    wanted: &'a ClaimJob,
    /// The other workers that are ready and not paused.
    fit_workers: &'a [String],
}

impl Search<'_> {
    async fn next(&self) -> Result<Option<Task>> {
        let mut after = (rank::URGENT_TASK, 0);
        loop {
            let needs = self.db.needs(&self.worker.inbox_recipients(None), after, OFFERS_PER_READ).await?;
            for need in needs.iter().filter(|need| need.reason.is_offer()) {
                let task = self.db.task(self.worker, &TaskId::prefix(&need.subject)?).await?;
                if self.suits(&task).await? {
                    return Ok(Some(task));
                }
            }
            match needs.last() {
                Some(last) if needs.len() == OFFERS_PER_READ => after = (last.rank, last.seq),
                _ => return Ok(None),
            }
        }
    }

    /// A task that names the worker always suits it, so that a mismatch fails and reaches the owner.
    async fn suits(&self, task: &Task) -> Result<bool> {
        let ClaimJob { scope, is_agent, is_fit, only_read_only, busy_with, .. } = self.wanted;
        let is_too_long = *only_read_only && task.mode != Mode::ReadOnly;
        if is_too_long || busy_with.contains(&task.id) || task.barred.contains(&self.worker.name) {
            return Ok(false);
        }
        if !task.is_for_a_role() {
            return Ok(true);
        }
        let projects = self.db.projects().await?;
        if !scope.serves(task.project.as_deref(), &projects) {
            return Ok(false);
        }
        let presence = self.db.presence().await?;
        let others = self.directory.covers_of(&task.assigned_to).map(|cover| &cover.name);
        let covers: Vec<(&String, &Scope)> = others
            .filter(|name| **name != self.worker.name && !task.barred.contains(*name))
            .filter_map(|name| Some((name, presence.get(name)?.scope.as_ref()?)))
            .filter(|(_, scope)| scope.serves(task.project.as_deref(), &projects))
            .collect();
        // A task that would fail here is taken only if no other cover is fit for it, so that it reaches the owner.
        if !is_fit && covers.iter().any(|(name, _)| self.fit_workers.contains(name)) {
            return Ok(false);
        }
        let is_of_authors_provider = |name: &str| {
            self.directory.get(name).is_some_and(|cover| task.shares_provider_with_author(cover, self.directory))
        };
        let is_better = |name: &String| {
            !is_of_authors_provider(name) && self.fit_workers.contains(name) && task.eligibility.covers.contains(name)
        };
        if is_of_authors_provider(&self.worker.name) && covers.iter().any(|(name, _)| is_better(name)) {
            return Ok(false);
        }
        // With no project to go by, work stays with the covers in whose repository it has begun.
        let (None, true, Some(own)) = (&task.project, is_agent, scope.repository()) else { return Ok(true) };
        let elsewhere: BTreeSet<_> =
            covers.iter().filter_map(|(_, scope)| scope.repository()).filter(|other| *other != own).collect();
        if elsewhere.is_empty() {
            return Ok(true);
        }
        let begun = repositories_of(self.db, task, &presence).await?;
        Ok(begun.contains(own) || elsewhere.into_iter().all(|root| !begun.contains(root)))
    }
}

/// Returns the repositories that hold work on the task, on what it reviews or builds on, or on the other steps of its
/// plan.
async fn repositories_of(db: &Db, task: &Task, presence: &HashMap<String, Presence>) -> Result<BTreeSet<ObjectId>> {
    let own = task.reviews.as_ref().unwrap_or(&task.id);
    // Work on the task itself counts before work elsewhere in its plan.
    for around in [vec![own.clone()], task.plan_id.iter().cloned().collect()] {
        let mut repositories = BTreeSet::new();
        for record in Graph::new(db).upstream(around).await? {
            let Task { id, status, mode, claimed_by, .. } = &record.task;
            let done = revision_of(&record).filter(|work| !work.is_empty).and_then(|work| work.repository);
            if id == own
                && let Some(repository) = done
            {
                return Ok([repository].into());
            }
            let is_under_way = *status == Status::Claimed && *mode == Mode::Write && *id != task.id;
            let holder = claimed_by.as_ref().and_then(|name| presence.get(name)?.scope.as_ref()?.repository());
            repositories.extend(done.or(if is_under_way { holder.cloned() } else { None }));
        }
        if !repositories.is_empty() {
            return Ok(repositories);
        }
    }
    Ok(BTreeSet::new())
}

/// The root of a named worker decides the project, if the room did not know that root when the task was made.
fn settle_project(task: &mut Task, scope: &Scope, projects: &[Project]) {
    if std::mem::take(&mut task.is_project_assumed) && scope.is_root() && !task.is_for_a_role() {
        task.project = scope.served(projects).first().map(|project| project.name.clone());
    }
}

impl Room {
    pub async fn watch_jobs(&self, caller: &Caller, watch: WatchJobs, wait_seconds: u64) -> Result<JobNews> {
        self.authorize(caller, Action::ReportRun).await?;
        let head = self.store.head().await?.seq;
        let mut news =
            JobNews { cursor: head.to_string(), held: Vec::new(), changed: Vec::new(), redacted: Vec::new() };
        if watch.cursor.is_some() {
            match self.inbox(caller, InboxQuery { cursor: watch.cursor, wait_seconds, role: None }).await {
                Ok(inbox) => {
                    news.cursor = inbox.next_cursor.to_string();
                    for item in inbox.items.into_iter().filter(|item| item.kind != Reason::Claimable) {
                        let About::Task { task_id, .. } = item.about else { continue };
                        if item.kind == Reason::Redacted {
                            news.redacted.push(task_id.clone());
                        }
                        news.changed.push(task_id);
                    }
                }
                // A room that was restored from a backup does not know the cursor, so the worker starts over.
                Err(refusal) if refusal.code == Code::InvalidArgument => {}
                Err(cause) => return Err(cause),
            }
        }
        let claimed = self.store.tasks_held_by(caller).await?.into_iter();
        news.held = claimed.filter(|task| task.holder() == Some(&caller.name)).map(|task| task.id).collect();
        Ok(news)
    }

    pub async fn claim_job(&self, caller: &Caller, wanted: ClaimJob) -> Result<Option<TaskId>> {
        self.authorize(caller, Action::ReportRun).await?;
        let retry = retry::new(caller, Action::ClaimTask, Some(&wanted.key), &())?;
        if let Some(first) = retry::first_attempt(&self.store, retry.as_ref()).await? {
            return Ok(Some(first.event.subject.into()));
        }
        self.advance_queue().await?;
        let agents = if caller.terms.covers.is_empty() { Vec::new() } else { self.agents(caller).await? };
        let fit = agents.into_iter().filter(|agent| agent.ready == Some(true) && !agent.rest.paused);
        let fit_workers: Vec<String> = fit.map(|agent| agent.identity.name).collect();
        // An idle worker asks often, and should not take the write lock to learn that there is nothing.
        let directory = self.store.directory();
        let search = Search {
            db: &self.store,
            directory: &directory,
            worker: caller,
            wanted: &wanted,
            fit_workers: &fit_workers,
        };
        if search.next().await?.is_none() {
            return Ok(None);
        }
        self.write(caller, Action::ClaimTask, move |tx, caller| async move {
            if let Some(first) = repeated(&tx, retry.as_ref()).await? {
                return Ok(Outcome::unchanged(Some(first.id)));
            }
            let search = Search {
                db: &tx,
                directory: &tx.directory,
                worker: &caller,
                wanted: &wanted,
                fit_workers: &fit_workers,
            };
            let Some(mut task) = search.next().await? else { return Ok(Outcome::unchanged(None)) };
            settle_project(&mut task, &wanted.scope, &tx.projects().await?);
            let mut change = tx.change();
            let mut flow = flow(&tx, &change);
            let claim = Command::Claim { role: None, claim_id: ClaimId::generate() };
            // Time may have overtaken the offer, which the upkeep is about to record.
            let Ok(task) = flow.apply(&task, &claim, &caller, None) else { return Ok(Outcome::unchanged(None)) };
            change.record_flow(flow.settle().await?);
            Ok(change.yielding(Some(task.id)).remembering(retry))
        })
        .await
    }
}
