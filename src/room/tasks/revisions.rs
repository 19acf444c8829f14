//! Finding the work that a task builds on, and what a task or a plan changed.

use std::collections::{BTreeMap, BTreeSet};

use super::bundle::Bundle;
use crate::{
    domain::{
        access::{identity::Caller, policy::Action},
        error::{Result, refuse},
        id::{FileId, TaskId},
        jobs::revision::{Commits, Revision, RevisionId, Source, Work},
        spelling::short,
        talk::file::File,
        tasks::{Mode, Status, Task},
        text::REDACTED,
    },
    room::Room,
    store::{Db, TaskRecord},
};

/// What a task or a plan changed.
pub struct Changes {
    pub task: Task,
    /// The task's own revision. For a plan, or if other work would land with the task, all of the work is in the tips
    /// instead.
    pub work: Work,
    /// A plan's steps as the one commit that was checked.
    pub merged: Option<Commits>,
    /// The stored patches, each with its task's title, oldest first.
    pub patches: Vec<(String, File)>,
    /// For each task whose patch the room lacks: why, and where the change is.
    pub missing: Vec<String>,
}

/// Walks from tasks to those that they build on. It reads each task once, and a whole layer in one query.
pub(super) struct Graph<'a> {
    db: &'a Db,
    /// The tasks are read as this event left them.
    seq: i64,
    records: BTreeMap<TaskId, TaskRecord>,
}

impl<'a> Graph<'a> {
    pub fn new(db: &'a Db) -> Self {
        Self::at(db, i64::MAX)
    }

    pub fn at(db: &'a Db, seq: i64) -> Self {
        Self { db, seq, records: BTreeMap::new() }
    }

    /// A job may build on work that its worker could not list, so the room reads as the owner.
    async fn read(&mut self, ids: &[TaskId]) -> Result<()> {
        let unread: Vec<TaskId> = ids.iter().filter(|id| !self.records.contains_key(id)).cloned().collect();
        for some in unread.chunks(500) {
            for mut record in self.db.task_records(&Caller::owner(), some, 0).await? {
                if record.task.seq > self.seq {
                    let Some(earlier) = self.db.state_before(&record.task.id, self.seq + 1).await? else { continue };
                    record.task = earlier;
                }
                self.records.insert(record.task.id.clone(), record);
            }
        }
        Ok(())
    }

    /// Returns a task that an earlier call has read.
    pub fn record(&self, id: &TaskId) -> Option<&TaskRecord> {
        self.records.get(id)
    }

    /// Returns these tasks, the steps of those that are plans, and all that they depend on, whoever did it.
    pub async fn upstream(&mut self, mut layer: Vec<TaskId>) -> Result<Vec<TaskRecord>> {
        let named: BTreeSet<TaskId> = layer.iter().cloned().collect();
        let mut seen = named.clone();
        let mut found = Vec::new();
        while !layer.is_empty() {
            self.read(&layer).await?;
            for record in std::mem::take(&mut layer).iter().filter_map(|id| self.records.get(id)) {
                let task = &record.task;
                if named.contains(&task.id) || !matches!(task.status, Status::Cancelled | Status::Rejected) {
                    layer.extend(
                        task.depends_on.iter().chain(&task.steps).filter(|id| seen.insert((*id).clone())).cloned(),
                    );
                    found.push(record.clone());
                }
            }
        }
        Ok(found)
    }

    /// Returns the revisions of `inputs` and `own`, with all that they were built on.
    pub async fn work(&mut self, inputs: Vec<Revision>, own: Option<Revision>) -> Result<Work> {
        let mut wanted = BTreeSet::new();
        for input in &inputs {
            // A job that changed nothing only passes on what it started from.
            if !input.has_change() {
                wanted.extend(input.parents().iter().cloned());
            } else {
                wanted.insert(input.id.clone());
            }
        }
        let mut revisions = BTreeMap::new();
        let mut layer: Vec<RevisionId> = wanted.iter().chain(own.as_ref().map(|own| &own.id)).cloned().collect();
        while !layer.is_empty() {
            self.read(&layer.iter().map(|id| id.task.clone()).collect::<Vec<_>>()).await?;
            for id in std::mem::take(&mut layer) {
                if !revisions.contains_key(&id)
                    && let Some((seq, revision)) = self.revision(&id).await?
                {
                    layer.extend(revision.parents().iter().cloned());
                    revisions.insert(id, (seq, revision));
                }
            }
        }
        let mut revisions: Vec<_> = revisions.into_values().collect();
        revisions.sort_by_key(|(seq, _)| *seq);
        let revisions = revisions.into_iter().map(|(_, revision)| revision).collect();
        let mut work = Work { revisions, tips: Vec::new(), own: own.map(|own| own.id) };
        work.tips = work.tips_among(wanted.iter());
        Ok(work)
    }

    /// Returns the revision, with a place in the log that comes after those of its dependencies.
    async fn revision(&self, id: &RevisionId) -> Result<Option<(i64, Revision)>> {
        let Some(TaskRecord { task, title, .. }) = self.records.get(&id.task) else { return Ok(None) };
        let in_state = |state: &Task| {
            let revision = Revision::of(state, title).filter(|revision| revision.id == *id)?;
            Some((state.result_seq.unwrap_or(state.seq), revision))
        };
        if let Some(current) = in_state(task) {
            return Ok(Some(current));
        }
        // A task that was continued before its approval may have been revised since.
        let events = self.db.task_events(&id.task, None).await?;
        Ok(events.iter().rev().filter_map(Task::after).find_map(|state| in_state(&state)))
    }
}

pub(super) fn revision_of(record: &TaskRecord) -> Option<Revision> {
    Revision::of(&record.task, &record.title)
}

/// Says why the room has no patch of what the task's jobs changed, if it has none.
fn gap_in(TaskRecord { task, title, .. }: &TaskRecord) -> Option<&str> {
    if task.commit.is_some() || task.has_changed_steps {
        return (title == REDACTED).then_some("the owner has redacted it.");
    }
    let (Mode::Write, Some(run)) = (task.mode, &task.run) else { return None };
    if run.lacks_patch() {
        Some(run.net.patch_note.as_deref().unwrap_or("its worker stored no patch."))
    } else if run.net.patch.is_none() && run.is_unreported() && task.status != Status::Claimed {
        Some("its job was cut off. Its history says what it changed, and where.")
    } else {
        None
    }
}

/// Returns the patches of these revisions, each with its title, and a line for each task whose change the room lacks.
pub(super) async fn gaps_in<'a>(
    db: &Db,
    parts: Vec<&'a TaskRecord>,
    revisions: Vec<&'a Revision>,
) -> Result<(Vec<(String, File)>, Vec<String>)> {
    let mut gaps: BTreeMap<&TaskId, &str> =
        parts.into_iter().filter_map(|part| Some((&part.task.id, gap_in(part)?))).collect();
    let mut patches = Vec::new();
    for revision in revisions {
        match &revision.patch {
            Some(id) => match db.files_matching(&FileId::prefix(id)?).await?.pop() {
                Some(file) if !file.is_redacted() => patches.push((revision.title.clone(), file)),
                _ => drop(gaps.insert(&revision.id.task, "the owner has redacted that file.")),
            },
            None if revision.is_empty || matches!(revision.source, Source::Named(_)) => {}
            None => drop(gaps.entry(&revision.id.task).or_insert("its patch was not stored.")),
        }
    }
    Ok((patches, gaps.iter().map(|(task, why)| format!("task {}: {why}", short(task))).collect()))
}

impl Room {
    /// Returns what a task changed. For a plan, that is the work of its steps, but for cancelled and rejected ones,
    /// with all that they build on.
    pub async fn changes(&self, caller: &Caller, id: &str) -> Result<Changes> {
        self.changes_at(caller, id, i64::MAX).await
    }

    /// Returns the change as it stood after event `seq`.
    pub async fn changes_at(&self, caller: &Caller, id: &str, seq: i64) -> Result<Changes> {
        self.authorize(caller, Action::Administer).await?;
        let task = self.store.task(caller, &TaskId::prefix(id)?).await?;
        task.check_not_passed_on()?;
        let mut graph = Graph::at(&self.store, seq);
        graph.read(std::slice::from_ref(&task.id)).await?;
        let Some(record) = graph.record(&task.id).cloned() else {
            refuse!(NotFound, "the task did not exist yet at that point.");
        };
        let merged = record.task.merged.clone();
        let is_whole = task.is_plan() || task.repairs.is_some() && task.plan_id.is_none();
        let Bundle { parts, work } = if is_whole || !self.landing_preview(&record.task).await?.comes_with.is_empty() {
            Bundle::in_graph(graph, &task).await?
        } else {
            Bundle { work: graph.work(Vec::new(), revision_of(&record)).await?, parts: vec![record] }
        };
        let stands_alone = work.own()?.is_some_and(|own| !own.resolves_conflicts());
        let revisions = work.revisions.iter().filter(|each| !stands_alone || Some(&each.id) == work.own.as_ref());
        let (patches, missing) = gaps_in(&self.store, parts.iter().collect(), revisions.collect()).await?;
        Ok(Changes { task, work, merged, patches, missing })
    }
}
