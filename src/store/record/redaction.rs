//! Removing text for good: the one change that the record allows.

use super::{scrub, search};
use crate::{
    domain::{
        error::Result,
        id::{ClientId, CommentId, IdPrefix, TaskId, TopicId},
        record::{
            event::{Draft, Kind},
            redaction::Redaction,
        },
        talk::{checkpoint::Checkpoint, topic::Comment},
        tasks::Task,
        text::REDACTED,
    },
    store::{Change, Db, engine::sql::Sql, talk::topics::id_range},
};

/// Spelled as in the index `events_by_name`, so that it is used.
const NAMED_EVENTS: &str = "FROM events WHERE kind IN ('role', 'agent', 'client', 'file', 'schedule')";

impl Db {
    pub async fn last_redaction(&self) -> Result<Option<i64>> {
        // The sum keeps both engines to the index of redactions. For `MAX(seq)` they would walk the log from its end.
        self.one(sql!("SELECT MAX(seq + 0) FROM events WHERE action = 'redacted'")).await
    }

    pub async fn tasks_of_topic(&self, topic: &TopicId) -> Result<Vec<Task>> {
        self.states(sql!("WHERE t.topic_id = $1", topic)).await
    }

    /// Finds the tasks that name this. It also finds some whose state holds the name in another place.
    pub async fn tasks_naming(&self, name: &str) -> Result<Vec<Task>> {
        self.states(sql!("WHERE e.facts LIKE $1", format!("%\"{name}\"%"))).await
    }

    /// The tasks with patches that depend on this one or review it, however indirectly.
    pub async fn tasks_after(&self, id: &TaskId) -> Result<Vec<TaskId>> {
        let query = "WITH RECURSIVE later (id) AS (
                SELECT id FROM tasks WHERE id = $1
                UNION SELECT d.task_id FROM later JOIN task_dependencies d ON d.depends_on = later.id)
            SELECT DISTINCT place FROM files WHERE is_patch = 1 AND place <> $1 AND place IN
                (SELECT id FROM later UNION SELECT t.id FROM later JOIN tasks t ON t.reviews = later.id)";
        self.all(sql!(query, id)).await
    }

    pub async fn replies_to(&self, topic: &TopicId, comment: CommentId) -> Result<Vec<Comment>> {
        self.all(sql!("SELECT * FROM comments WHERE topic_id = $1 AND id > $2 AND reply_to = $2", topic, comment)).await
    }

    /// Oldest first.
    pub async fn checkpoints_of_task(&self, task: &TaskId) -> Result<Vec<Checkpoint>> {
        self.all(sql!("SELECT * FROM checkpoints WHERE task_id = $1 ORDER BY id", task)).await
    }

    /// Whether a schedule has ever had this name.
    pub async fn has_logged_schedule(&self, name: &str) -> Result<bool> {
        let query = format!("SELECT seq {NAMED_EVENTS} AND kind = 'schedule' AND subject = $1");
        Ok(self.optional::<i64>(sql!(query, name)).await?.is_some())
    }

    /// Finds a client in the log, even one that was removed or has expired.
    pub async fn logged_client(&self, id: &IdPrefix<ClientId>) -> Result<ClientId> {
        let query = sql!(format!("SELECT DISTINCT subject {NAMED_EVENTS} AND kind = 'client' AND"));
        id.only(self.all(query.then(id_range("subject", id)).then(sql!("LIMIT 2"))).await?)
    }
}

/// The events that hold the record's text, to follow `IN`.
fn events_of(redaction: &Redaction) -> Sql {
    let named = |kind: Kind, subject: &str| {
        let query = format!("(SELECT seq {NAMED_EVENTS} AND kind = $1 AND subject = $2 AND action <> 'redacted')");
        sql!(query, kind.to_string(), subject)
    };
    match redaction {
        Redaction::Comment(comment) => sql!("($1)", comment.seq),
        Redaction::Task(id) => {
            sql!("(SELECT seq FROM events WHERE kind = 'task' AND subject = $1 AND action <> 'redacted')", id)
        }
        Redaction::Wording(id) => {
            sql!("(SELECT seq FROM events WHERE kind = 'task' AND subject = $1 AND action = 'submitted')", id)
        }
        Redaction::TaskEvent(_, seq) => sql!("($1)", *seq),
        Redaction::Checkpoint(checkpoint) => sql!("($1)", checkpoint.seq),
        Redaction::Topic(topic) => sql!("($1)", topic.first_seq),
        Redaction::File(id) => named(Kind::File, id),
        Redaction::Schedule(name) => named(Kind::Schedule, name),
        Redaction::Project(name) => {
            sql!("(SELECT seq FROM events WHERE kind = 'project' AND subject = $1 AND action <> 'redacted')", name)
        }
        Redaction::Role(name) => named(Kind::Role, name),
        Redaction::Agent(name) => named(Kind::Agent, name),
        Redaction::Client(id) => named(Kind::Client, id),
    }
}

/// Replaces the text in the record's own row.
fn erase_row(redaction: &Redaction) -> Option<Sql> {
    Some(match redaction {
        Redaction::Comment(comment) => sql!("UPDATE comments SET body = $2 WHERE id = $1", comment.id, REDACTED),
        Redaction::TaskEvent(..) | Redaction::Project(_) => return None,
        Redaction::Task(id) | Redaction::Wording(id) => {
            sql!("UPDATE tasks SET title = $2, instructions = $2, fingerprint = NULL WHERE id = $1", id, REDACTED)
        }
        Redaction::Checkpoint(checkpoint) => sql!(
            "UPDATE checkpoints SET summary = $2, next_action = $2,
             blockers = CASE WHEN blockers IS NOT NULL THEN $2 END,
             artifacts = CASE WHEN artifacts IS NOT NULL THEN $2 END WHERE id = $1",
            checkpoint.id,
            REDACTED,
        ),
        Redaction::Topic(topic) => sql!("UPDATE topics SET title = $2 WHERE id = $1", &topic.id, REDACTED),
        Redaction::Role(name) => {
            sql!("UPDATE roles SET profile = $2 WHERE name = $1 AND profile IS NOT NULL", name, REDACTED)
        }
        Redaction::File(id) => sql!("DELETE FROM file_chunks WHERE file_id = $1", id),
        // It has nothing left to ask for.
        Redaction::Schedule(name) => sql!("DELETE FROM schedules WHERE name = $1", name),
        Redaction::Agent(name) => sql!("UPDATE identities SET readiness = NULL, scope = NULL WHERE name = $1", name),
        Redaction::Client(id) => sql!("UPDATE clients SET name = $2 WHERE id = $1", id, REDACTED),
    })
}

impl Change {
    pub fn redact(&mut self, db: &Db, draft: Draft, redaction: &Redaction) {
        let erase_events = sql!(
            "UPDATE events SET salt = NULL, texts = NULL, details = CASE WHEN details IS NOT NULL THEN $1 END
             WHERE seq IN",
            REDACTED
        );
        // A whole unsalted hash would let short text be guessed. One byte of it still tells most calls apart.
        let shorten_fingerprints = sql!("UPDATE retries SET fingerprint = substr(fingerprint, 1, 10) WHERE seq IN");
        let by_event = [erase_events, shorten_fingerprints, search::forget(db.engine())]
            .map(|statement| statement.then(events_of(redaction)));
        let mut statements = Vec::from(by_event);
        statements.extend(erase_row(redaction));
        statements.push(scrub::owe(self.next_seq()));
        statements.extend(match redaction {
            Redaction::Task(id) => vec![
                sql!("DELETE FROM activities WHERE task_id = $1", id),
                sql!("DELETE FROM log_pieces WHERE task_id = $1", id),
            ],
            Redaction::File(id) => vec![sql!("DELETE FROM log_pieces WHERE file_id = $1", id)],
            _ => Vec::new(),
        });
        self.record(draft, &[], statements);
    }
}
