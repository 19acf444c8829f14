//! Tasks. Their state is read from their last event; the tables here find them and hold their text.

use super::history::LONGEST_SUBSTRING;
use crate::{
    domain::{
        access::identity::Caller,
        error::Result,
        id::{IdPrefix, TaskId, TopicId},
        tasks::{Status, StoredTask, Task, flow::TaskReader},
        text,
        time::Time,
    },
    store::{
        Db,
        engine::{row::Row, sql::Sql},
        talk::topics::id_range,
    },
};

const UNFINISHED: &str = "t.status NOT IN ('completed', 'rejected', 'cancelled')";
const STATES: &str = "SELECT e.facts, e.texts, e.salt FROM tasks t JOIN events e ON e.seq = t.seq";

/// A task with its texts.
#[derive(Debug, Clone)]
pub struct TaskRecord {
    pub task: Task,
    pub title: String,
    pub instructions: String,
    pub result: Option<String>,
    /// The owner's last note.
    pub note: Option<String>,
    /// The open question, or the reason for failing.
    pub remark: Option<String>,
    /// The result of its last review.
    pub findings: Option<String>,
    /// Why its check did not pass. Lists of tasks leave it out.
    pub check_output: Option<String>,
}

fn record(row: &Row) -> Result<TaskRecord> {
    Ok(TaskRecord {
        task: row.decode::<StoredTask>()?.into(),
        title: row.part("title")?.unwrap_or_default(),
        instructions: row.part("instructions")?.unwrap_or_default(),
        result: row.part("result")?,
        note: row.part("note")?,
        remark: row.part("remark")?,
        findings: row.part("findings")?,
        check_output: None,
    })
}

/// Selects [`TaskRecord`]s with their long texts cut to `length` characters.
///
/// The texts are not joined: past eight tables, PostgreSQL joins all tasks before it picks the few that were asked for.
fn records(length: usize) -> Sql {
    sql!(
        "SELECT e.facts, e.texts, e.salt,
            COALESCE((SELECT details FROM events WHERE seq = t.title_seq), t.title) AS title,
            substr(COALESCE((SELECT details FROM events WHERE seq = t.instructions_seq), t.instructions),
                1, CAST($1 AS INTEGER)) AS instructions,
            (SELECT substr(details, 1, CAST($1 AS INTEGER)) FROM events WHERE seq = t.result_seq) AS result,
            (SELECT details FROM events WHERE seq = t.note_seq) AS note,
            (SELECT substr(details, 1, CAST($2 AS INTEGER)) FROM events WHERE seq = t.remark_seq) AS remark,
            (SELECT substr(details, 1, CAST($2 AS INTEGER)) FROM events WHERE seq = t.findings_seq) AS findings
         FROM tasks t JOIN events e ON e.seq = t.seq",
        length.min(LONGEST_SUBSTRING),
        length.clamp(text::NOTE + 1, LONGEST_SUBSTRING),
    )
}

/// The owner can also read a check or a landing, which is in none of their lists.
fn readable_by(caller: &Caller) -> Sql {
    if caller.is_owner() { sql!("1 = 1") } else { visible_to(caller) }
}

fn visible_to(caller: &Caller) -> Sql {
    sql!("(EXISTS (SELECT 1 FROM task_viewers v WHERE v.task_id IN (t.id, t.plan_id) AND v.address IN")
        .then_list(&caller.sight())
        .then(sql!(") OR EXISTS (SELECT 1 FROM task_inputs o WHERE o.task_id = t.id AND o.reader = $1))", &caller.name))
}

#[derive(Debug, Clone, Default)]
pub struct TaskFilter {
    pub status: Option<Status>,
    pub assigned_to: Option<String>,
    /// Only the unfinished tasks of this role.
    pub active_role: Option<String>,
    pub plan_id: Option<TaskId>,
    pub topic_id: Option<TopicId>,
    /// `Some(None)` asks for the tasks that have no project.
    pub project: Option<Option<String>>,
    /// Only those last changed after this event.
    pub after: Option<i64>,
    pub before: Option<i64>,
}

impl Db {
    pub(in crate::store) async fn states(&self, selection: Sql) -> Result<Vec<Task>> {
        Ok(self.all::<StoredTask>(sql!(STATES).then(selection)).await?.into_iter().map(Task::from).collect())
    }

    async fn records(&self, query: Sql) -> Result<Vec<TaskRecord>> {
        self.rows_within(usize::MAX, query).await?.iter().map(record).collect()
    }

    /// A task that the caller may not see does not exist for it, not even to make a prefix ambiguous.
    pub async fn task(&self, caller: &Caller, id: &IdPrefix<TaskId>) -> Result<Task> {
        let selection = sql!("WHERE").then(id_range("t.id", id)).then(sql!("AND")).then(readable_by(caller));
        id.only(self.states(selection.then(sql!("LIMIT 2"))).await?)
    }

    pub async fn tasks_with_ids(&self, ids: &[TaskId]) -> Result<Vec<Task>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        self.states(sql!("WHERE t.id IN").then_list(ids)).await
    }

    /// Reads the task that another one points to, if it points to any.
    pub async fn linked_task(&self, id: Option<&TaskId>) -> Result<Option<Task>> {
        let Some(id) = id else { return Ok(None) };
        Ok(self.states(sql!("WHERE t.id = $1", id)).await?.pop())
    }

    /// Reads those of `ids` that the caller may see, in no order.
    pub async fn task_records(&self, caller: &Caller, ids: &[TaskId], length: usize) -> Result<Vec<TaskRecord>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        self.records(
            records(length).then(sql!("WHERE t.id IN")).then_list(ids).then(sql!("AND")).then(readable_by(caller)),
        )
        .await
    }

    /// Lists the tasks that match, last changed first.
    pub async fn tasks(
        &self,
        caller: &Caller,
        filter: &TaskFilter,
        limit: usize,
        length: usize,
    ) -> Result<Vec<TaskRecord>> {
        let newest = |table: &str| {
            sql!(
                format!("AND {table}.seq < $1 AND {table}.seq > $2"),
                filter.before.unwrap_or(i64::MAX),
                filter.after.unwrap_or(0)
            )
            .then_if(filter.status.map(|status| sql!(format!("AND {table}.status = $1"), status.to_string())))
            .then(sql!(format!("ORDER BY {table}.seq DESC LIMIT $1"), limit))
        };
        let conditions = [
            filter.active_role.as_ref().map(|role| sql!("t.active_role = $1 AND", role)),
            filter.assigned_to.as_ref().map(|name| sql!("t.assigned_to = $1 AND", name)),
            filter.plan_id.as_ref().map(|plan| sql!("t.plan_id = $1 AND", plan)),
            filter.topic_id.as_ref().map(|topic| sql!("t.topic_id = $1 AND", topic)),
            filter.project.as_ref().map(|project| match project {
                Some(name) => sql!("t.project = $1 AND", name),
                None => sql!("t.project IS NULL AND"),
            }),
        ];
        let selection = match conditions.into_iter().flatten().reduce(Sql::then) {
            Some(by_column) => sql!("WHERE").then(by_column).then(visible_to(caller)).then(newest("t")),
            None => sql!("WHERE t.id IN (SELECT task_id FROM (")
                .then_union(&caller.sight(), |address| {
                    sql!("SELECT task_id, seq FROM task_viewers v WHERE address = $1", address).then(newest("v"))
                })
                .then(sql!("ORDER BY seq DESC LIMIT $1) AS newest) ORDER BY t.seq DESC", limit)),
        };
        self.records(records(length).then(selection)).await
    }

    pub async fn task_counts(&self, caller: &Caller) -> Result<Vec<(Status, i64)>> {
        let query = sql!("SELECT status, COUNT(DISTINCT task_id) FROM task_viewers WHERE address IN")
            .then_list(&caller.sight());
        self.all(query.then(sql!("GROUP BY status"))).await
    }

    /// Reads the tasks that time has changed, and those whose time lies so far ahead that the clock may have been
    /// wrong.
    pub async fn tasks_due(&self, now: Time, horizon: Time) -> Result<Vec<Task>> {
        let mut due = self.states(sql!("WHERE t.stalls_at <= $1 ORDER BY t.stalls_at LIMIT 200", now)).await?;
        due.extend(self.states(sql!("WHERE t.stalls_at > $1 ORDER BY t.stalls_at DESC LIMIT 200", horizon)).await?);
        Ok(due)
    }

    pub async fn next_task_due(&self) -> Result<Option<Time>> {
        self.one(sql!("SELECT MIN(stalls_at) FROM tasks WHERE stalls_at IS NOT NULL")).await
    }

    /// Reads the tasks that have one of these statuses, last changed last.
    pub async fn tasks_that_are(&self, statuses: &[Status]) -> Result<Vec<Task>> {
        let ids = sql!("WHERE t.id IN (SELECT task_id FROM task_viewers WHERE address = 'owner' AND status IN");
        self.states(ids.then_list(statuses.iter().map(Status::to_string)).then(sql!(") ORDER BY t.seq"))).await
    }

    pub async fn unfinished_tasks(&self) -> Result<Vec<Task>> {
        self.states(sql!(format!("WHERE {UNFINISHED}"))).await
    }

    /// Reads the task's reviews, checks, landings and repairs, and the tasks that the room made from its words.
    pub async fn tasks_made_for(&self, id: &TaskId) -> Result<Vec<Task>> {
        self.states(sql!("WHERE t.reviews = $1", id)).await
    }

    /// Reads the reviews of these tasks, oldest first.
    pub async fn reviews_of(&self, ids: &[TaskId]) -> Result<Vec<Task>> {
        let mut made = self.states(sql!("WHERE t.reviews IN").then_list(ids)).await?;
        made.retain(Task::is_review);
        made.sort_by_key(|review| review.first_seq);
        Ok(made)
    }

    pub async fn dependant_count(&self, id: &TaskId) -> Result<usize> {
        let query = "SELECT COUNT(*) FROM task_dependencies d JOIN tasks t ON t.id = d.task_id WHERE d.depends_on = $1";
        self.one(sql!(format!("{query} AND {UNFINISHED}"), id)).await
    }

    pub async fn tasks_held_by(&self, caller: &Caller) -> Result<Vec<Task>> {
        let held = "WHERE t.id IN (SELECT task_id FROM task_viewers WHERE address = $1 AND status = 'claimed')";
        self.states(sql!(held, &caller.name)).await
    }

    /// Whether `id` is `other` or waits for it, however indirectly. A plan waits for its steps.
    pub async fn leads_to(&self, id: &TaskId, other: &TaskId) -> Result<bool> {
        let query = "WITH RECURSIVE reached (id) AS (
                SELECT id FROM tasks WHERE id = $1
                UNION SELECT COALESCE(d.depends_on, step.id) FROM reached
                LEFT JOIN task_dependencies d ON d.task_id = reached.id LEFT JOIN tasks step ON step.plan_id = reached.id)
            SELECT id FROM reached WHERE id = $2";
        Ok(self.optional::<String>(sql!(query, id, other)).await?.is_some())
    }

    /// Reads what `creator` has asked of `worker`, last changed first.
    pub async fn consultations(&self, creator: &str, worker: &str, before: i64) -> Result<Vec<Task>> {
        self.states(sql!(
            "WHERE t.assigned_to = $1 AND t.seq < $2 AND t.consulted_by = $3 ORDER BY t.seq DESC LIMIT 20",
            worker,
            before,
            creator
        ))
        .await
    }

    pub async fn tasks_submitted_as(&self, fingerprint: &str) -> Result<Vec<Task>> {
        self.states(sql!("WHERE t.fingerprint = $1 ORDER BY t.seq DESC LIMIT 20", fingerprint)).await
    }
}

impl TaskReader for Db {
    async fn tasks(&self, ids: &[TaskId]) -> Result<Vec<Task>> {
        self.tasks_with_ids(ids).await
    }

    async fn dependants(&self, id: &TaskId) -> Result<Vec<Task>> {
        let dependants = "SELECT task_id FROM task_dependencies WHERE depends_on = $1";
        self.states(sql!(format!("WHERE t.id IN ({dependants}) AND {UNFINISHED} ORDER BY t.seq"), id)).await
    }

    async fn title(&self, task: &Task) -> Result<String> {
        let query = "SELECT COALESCE((SELECT details FROM events WHERE seq = $2), title) FROM tasks WHERE id = $1";
        self.one(sql!(query, &task.id, task.title_seq)).await
    }
}
