//! Writing a task: its event, and the rows that follow from its state.

use serde::Deserialize;

use super::inbox;
use crate::{
    domain::{
        id::{TaskId, TopicId},
        record::event::{Draft, Verb},
        tasks::{
            self, Status, Task, TaskKind,
            flow::{Wording, Written},
        },
        time::Time,
    },
    store::{
        Change,
        engine::sql::{Param, Sql},
    },
};

/// The columns by which a task is found. All follow from its state.
#[derive(Debug, PartialEq, Deserialize)]
pub(in crate::store) struct Keys {
    id: TaskId,
    seq: i64,
    status: Status,
    assigned_to: String,
    active_role: Option<String>,
    stalls_at: Option<Time>,
    result_seq: Option<i64>,
    note_seq: Option<i64>,
    remark_seq: Option<i64>,
    consulted_by: Option<String>,
    plan_id: Option<TaskId>,
    topic_id: Option<TopicId>,
    /// The task that it reviews, checks, lands, repairs or was made from.
    reviews: Option<TaskId>,
    title_seq: Option<i64>,
    instructions_seq: Option<i64>,
    findings_seq: Option<i64>,
    project: Option<String>,
}

impl Keys {
    pub const COLUMNS: &str =
        "id, seq, status, assigned_to, active_role, stalls_at, result_seq, note_seq, remark_seq, consulted_by,
         plan_id, topic_id, reviews, title_seq, instructions_seq, findings_seq, project";

    pub fn of(task: &Task) -> Self {
        Self {
            id: task.id.clone(),
            seq: task.seq,
            status: task.status,
            assigned_to: task.assigned_to.name().into(),
            active_role: task.active_role().map(Into::into),
            stalls_at: task.due_at(),
            result_seq: task.result_seq,
            note_seq: task.note_seq,
            remark_seq: task.remark_seq,
            consulted_by: (task.kind() == TaskKind::Consultation).then(|| task.created_by.clone()),
            plan_id: task.plan_id.clone(),
            topic_id: task.topic_id.clone(),
            reviews: task.subject().cloned(),
            title_seq: task.title_seq,
            instructions_seq: task.instructions_seq,
            findings_seq: task.findings().map(|findings| findings.seq),
            project: task.project.clone(),
        }
    }

    pub fn update(self) -> Sql {
        let id = self.id.clone();
        let columns = Self::COLUMNS.trim_start_matches("id, ");
        let update = sql!(format!("UPDATE tasks SET ({columns}) =")).then_list(self.params().into_iter().skip(1));
        update.then(sql!("WHERE id = $1", &id))
    }

    /// Returns the values in the order of [`Self::COLUMNS`].
    fn params(self) -> Vec<Param> {
        vec![
            (&self.id).into(),
            self.seq.into(),
            self.status.to_string().into(),
            self.assigned_to.into(),
            self.active_role.into(),
            self.stalls_at.into(),
            self.result_seq.into(),
            self.note_seq.into(),
            self.remark_seq.into(),
            self.consulted_by.into(),
            self.plan_id.as_ref().into(),
            self.topic_id.as_ref().into(),
            self.reviews.as_ref().into(),
            self.title_seq.into(),
            self.instructions_seq.into(),
            self.findings_seq.into(),
            self.project.into(),
        ]
    }
}

/// Pairs each input of the task with each agent that may read it for having held the task.
pub(in crate::store) fn opened_inputs(task: &Task) -> impl Iterator<Item = (&TaskId, &String)> {
    task.inputs().flat_map(|input| task.holders.keys().map(move |reader| (input, reader)))
}

/// Rewrites the rows that say who sees the task, whom it needs, and what it waits for.
fn relations(task: &Task, dependencies_changed: bool) -> Vec<Sql> {
    let mut statements = vec![sql!("DELETE FROM task_viewers WHERE task_id = $1", &task.id), inbox::clear(&task.id)];
    statements.extend(task.viewers().iter().map(|address| {
        sql!(
            "INSERT INTO task_viewers (task_id, address, status, seq) VALUES ($1, $2, $3, $4)",
            &task.id,
            address,
            task.status.to_string(),
            task.seq
        )
    }));
    statements.extend(
        task.needs()
            .iter()
            .map(|(address, reason)| inbox::add(address, task.inbox_rank(*reason), task.first_seq, *reason, &task.id)),
    );
    if dependencies_changed {
        statements.push(sql!("DELETE FROM task_dependencies WHERE task_id = $1", &task.id));
        statements.extend(
            task.depends_on.iter().map(|other| {
                sql!("INSERT INTO task_dependencies (task_id, depends_on) VALUES ($1, $2)", &task.id, other)
            }),
        );
    }
    statements
}

fn inputs(task: &Task) -> impl Iterator<Item = Sql> {
    opened_inputs(task).map(|(input, reader)| {
        sql!("INSERT INTO task_inputs (held, task_id, reader) VALUES ($1, $2, $3)", &task.id, input, reader)
    })
}

fn insert(task: &Task, title: &str, instructions: &str, fingerprint: Option<&str>) -> Vec<Sql> {
    let texts = [fingerprint.into(), title.into(), instructions.into()];
    let row = sql!(format!("INSERT INTO tasks ({}, fingerprint, title, instructions) VALUES", Keys::COLUMNS))
        .then_list(Keys::of(task).params().into_iter().chain(texts));
    [row].into_iter().chain(relations(task, !task.depends_on.is_empty())).chain(inputs(task)).collect()
}

impl Change {
    pub fn record_flow(&mut self, flow: Vec<Written>) {
        for written in flow {
            match written {
                Written::Logged(event) => self.log(*event),
                Written::Changed(before, transition) => self.update_task(&before, &transition.task, transition.event),
                Written::Submitted(transition, Wording { title, instructions, fingerprint }) => {
                    let texts = [("title", Some(&*title)), ("instructions", Some(&*instructions))];
                    self.record(
                        transition.event,
                        &texts,
                        insert(&transition.task, &title, &instructions, fingerprint.as_deref()),
                    );
                }
            }
        }
    }

    /// Adds one event of an imported task. The last one comes with the task's state.
    pub fn import_task_event(
        &mut self,
        event: Draft,
        verb: Verb,
        state: Option<&Task>,
        title: &str,
        instructions: &str,
    ) {
        let texts: &[_] =
            if verb == Verb::Submitted { &[("title", Some(title)), ("instructions", Some(instructions))] } else { &[] };
        match state {
            Some(task) => {
                let fingerprint = task.fingerprint(&tasks::wording_digest(title, instructions, None));
                self.record(task.record_in(event), texts, insert(task, title, instructions, Some(&fingerprint)));
            }
            None => self.record(event, texts, []),
        }
    }

    fn update_task(&mut self, before: &Task, task: &Task, event: Draft) {
        let mut statements = vec![Keys::of(task).update()];
        statements.extend(relations(task, task.depends_on != before.depends_on));
        if !opened_inputs(task).eq(opened_inputs(before)) {
            statements.push(sql!("DELETE FROM task_inputs WHERE held = $1", &task.id));
            statements.extend(inputs(task));
        }
        if before.status == Status::Claimed && task.status != Status::Claimed && before.run.is_some() {
            statements.push(sql!("DELETE FROM activities WHERE task_id = $1", &task.id));
        }
        self.record(event, &[], statements);
    }
}
