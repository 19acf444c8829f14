//! All the work that lands when a task or a plan does, and what the owner is told of it beforehand.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{
    TaskLink,
    revisions::{Graph, gaps_in, revision_of},
};
use crate::{
    domain::{
        error::Result,
        id::TaskId,
        jobs::{
            duties::Description,
            revision::{Revision, Work},
        },
        tasks::{Status, Task, review::Verdict},
    },
    room::Room,
    store::{Db, TaskRecord},
};

pub(super) struct Bundle {
    /// The task itself, its steps, and the tasks that it builds on.
    pub parts: Vec<TaskRecord>,
    pub work: Work,
}

/// What the owner's decision on a result will do.
#[derive(Debug, Clone, Default, Serialize)]
pub struct LandingPreview {
    /// The label of the approval, such as "Accept and land on main".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accepting: Option<String>,
    /// The other tasks whose unlanded work would land with it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub comes_with: Vec<TaskLink>,
}

impl Bundle {
    pub async fn of(db: &Db, task: &Task) -> Result<Self> {
        Self::in_graph(Graph::new(db), task).await
    }

    pub async fn in_graph(mut graph: Graph<'_>, task: &Task) -> Result<Self> {
        let mut parts = graph.upstream(vec![task.id.clone()]).await?;
        parts.retain(|TaskRecord { task: part, .. }| {
            is_own(part, task) || (part.project == task.project && part.status == Status::Completed)
        });
        let work = graph.work(parts.iter().filter_map(revision_of).collect(), None).await?;
        // A job also builds on the task that it continues, which is none of its dependencies.
        let mut known: BTreeSet<TaskId> = parts.iter().map(|part| part.task.id.clone()).collect();
        let others = work.revisions.iter().map(|revision| &revision.id.task).filter(|id| known.insert((*id).clone()));
        parts.extend(others.filter_map(|id| graph.record(id)).cloned());
        parts.sort_by_key(|part| part.task.first_seq);
        Ok(Self { parts, work })
    }

    /// Returns the parts that have yet to land. One that has landed counts if the work builds on an earlier version of
    /// it.
    fn unlanded(&self) -> impl Iterator<Item = &TaskRecord> {
        let changes = self.work.unlanded().filter(|revision| revision.has_change());
        let brought: BTreeSet<&TaskId> = changes.map(|revision| &revision.id.task).collect();
        let is_unlanded = move |task: &Task| brought.contains(&task.id) || (task.has_change() && !task.has_landed());
        self.parts.iter().filter(move |part| is_unlanded(&part.task))
    }

    /// Returns the parts that land as they are now. The work may hold only an earlier version of the others.
    pub fn carried(&self) -> impl Iterator<Item = &TaskRecord> {
        let is_current = |own: Revision| !own.has_change() || self.work.get(&own.id).is_ok();
        self.parts.iter().filter(move |part| revision_of(part).is_none_or(is_current))
    }

    /// Returns the unlanded parts, with each plan standing for its steps.
    fn wholes(&self) -> impl Iterator<Item = &TaskRecord> {
        let is_among = |id: &TaskId| self.parts.iter().any(|part| part.task.id == *id);
        self.unlanded().filter(move |part| !part.task.plan_id.as_ref().is_some_and(is_among))
    }

    pub fn others(&self, task: &Task) -> impl Iterator<Item = &TaskRecord> {
        self.wholes().filter(|part| part.task.id != task.id)
    }

    /// Returns the reasons why part of the work must not land.
    pub async fn withheld(&self, db: &Db) -> Result<Vec<String>> {
        let parts = self.parts.iter().filter(|part| !part.task.has_landed());
        Ok(gaps_in(db, parts.collect(), self.work.unlanded().collect()).await?.1)
    }

    pub fn describe(&self, task: &Task, summary: String) -> Description {
        // A repair lands under the name of the work that it mends.
        let record_of = |id: &TaskId| self.parts.iter().find(|part| part.task.id == *id);
        let named = std::iter::successors(record_of(&task.id), |part| record_of(part.task.repairs.as_ref()?)).last();
        let is_listed = |part: &&TaskRecord| !part.task.is_plan() && named.is_none_or(|it| it.task.id != part.task.id);
        let passes = self.unlanded().filter_map(|part| part.task.findings()).filter(|it| it.verdict == Verdict::Pass);
        let names = |names: BTreeSet<&String>| names.into_iter().cloned().collect();
        Description {
            title: named.map(|part| part.title.clone()).unwrap_or_default(),
            parts: self.unlanded().filter(is_listed).map(|part| part.title.clone()).collect(),
            summary,
            reference: named.and_then(|part| part.task.reference.clone()),
            tasks: [&task.id].into_iter().chain(self.others(task).map(|part| &part.task.id)).cloned().collect(),
            agents: names(self.unlanded().flat_map(|part| part.task.holders.keys()).collect()),
            reviewers: names(passes.map(|findings| &findings.by).collect()),
        }
    }
}

fn is_own(part: &Task, task: &Task) -> bool {
    part.id == task.id || part.plan_id.as_ref() == Some(&task.id)
}

impl Room {
    pub(super) async fn landing_preview(&self, task: &Task) -> Result<LandingPreview> {
        let directory = self.store.directory();
        let project = task.project.as_deref().and_then(|name| directory.project(name));
        let is_open = matches!(task.status, Status::ApprovalRequired | Status::Completed) && !task.has_landed();
        let (Some(project), true) = (project, is_open && task.lands_by_itself()) else {
            return Ok(LandingPreview::default());
        };
        let bundle = Bundle::of(&self.store, task).await?;
        let accepting = match task.status {
            Status::Completed => None,
            _ if bundle.withheld(&self.store).await?.is_empty() => Some(project.acceptance()),
            _ => Some("Accept, though a withheld or redacted change cannot land".into()),
        };
        Ok(LandingPreview { accepting, comes_with: bundle.others(task).map(TaskLink::from).collect() })
    }
}
