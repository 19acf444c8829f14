//! The audit log.

use serde::Deserialize;

use crate::{
    domain::{
        error::{Result, refuse},
        id::TaskId,
        record::{
            entry::Entry,
            event::{Event, Head, Kind, Verb},
        },
        tasks::inbox::{Reason, Recipient},
        time::Time,
    },
    store::{
        Db, FORMAT,
        engine::{row::Row, signals::Signal, sql::Sql},
    },
};

/// How much text one page of entries may bring into memory.
const PAGE_BYTES: usize = 4 << 20;

const ENTRIES: &str = "SELECT e.*, COALESCE(t.title, p.title) AS title,
        CASE WHEN e.action = 'submitted' THEN t.instructions END AS instructions,
        c.id AS c_id, c.topic_id AS c_topic_id, c.seq AS c_seq, c.actor AS c_actor, c.provider AS c_provider,
        c.role AS c_role, c.reply_to AS c_reply_to, c.created_at AS c_created_at, c.body AS c_body,
        k.id AS k_id, k.seq AS k_seq, k.role AS k_role, k.task_id AS k_task_id,
         k.actor AS k_actor, k.provider AS k_provider,
        k.created_at AS k_created_at, k.summary AS k_summary, k.next_action AS k_next_action,
        k.blockers AS k_blockers, k.artifacts AS k_artifacts
    FROM events e
    LEFT JOIN tasks t ON e.kind = 'task' AND t.id = e.subject
    LEFT JOIN topics p ON e.kind IN ('topic', 'comment') AND p.id = e.subject
    LEFT JOIN comments c ON e.kind = 'comment' AND c.id = e.record
    LEFT JOIN checkpoints k ON e.kind = 'checkpoint' AND k.id = e.record";

const TIP: &str = "SELECT seq, hash, directory, (SELECT version FROM room_format) AS format FROM head";

/// The `head` row.
#[derive(Debug, Clone, Deserialize)]
pub(in crate::store) struct Tip {
    pub seq: i64,
    hash: String,
    pub directory: String,
    format: usize,
}

impl Tip {
    pub fn head(&self) -> Head {
        Head { seq: self.seq, hash: self.hash.clone() }
    }

    pub fn advance(&mut self, event: &Event) {
        self.seq = event.seq;
        self.hash = event.hash.clone();
        if event.changes_directory() {
            self.directory = event.hash.clone();
        }
    }

    /// The database refuses a commit that is not counted, which stops the release that wrote format 1.
    pub fn save(&self) -> Sql {
        let update = "UPDATE head SET seq = $1, hash = $2, directory = $3, commits = commits + 1";
        sql!(update, self.seq, &self.hash, &self.directory)
    }

    /// `Busy`, so that callers keep what they were sending until an upgraded server takes it.
    fn unless_outdated(self) -> Result<Self> {
        if self.format != FORMAT {
            refuse!(
                Busy,
                "the room now has format {}, and this server knows format {FORMAT}. Nothing was changed. The owner \
                 must upgrade agent-bridge and restart it.",
                self.format
            );
        }
        Ok(self)
    }
}

pub(in crate::store) fn insert(event: &Event) -> Sql {
    sql!(
        "INSERT INTO events
         (seq, created_at, actor, action, kind, subject, record, audience, facts, salt, digest, hash, details, texts, format)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)",
        event.seq,
        event.created_at,
        &event.actor,
        event.verb.to_string(),
        event.kind.to_string(),
        &event.subject,
        event.record,
        &event.audience,
        &event.facts,
        event.salt.as_ref(),
        &event.digest,
        &event.hash,
        event.details.as_ref(),
event.texts.as_ref(),
event.format as i64,
    )
}

fn entry(row: &Row) -> Result<Entry> {
    Ok(Entry {
        event: row.decode()?,
        title: row.part("title")?,
        instructions: row.part("instructions")?,
        comment: row.part("c_")?,
        checkpoint: row.part("k_")?,
    })
}

impl Db {
    pub(in crate::store) async fn tip(&self) -> Result<Tip> {
        self.one::<Tip>(sql!(TIP)).await?.unless_outdated()
    }

    /// Only for PostgreSQL, where this takes the write lock.
    pub(in crate::store) async fn locked_tip(&self) -> Result<Tip> {
        self.one::<Tip>(sql!(TIP).then(sql!("FOR UPDATE"))).await?.unless_outdated()
    }

    pub async fn head(&self) -> Result<Head> {
        Ok(self.tip().await?.head())
    }

    pub async fn began_in_format_1(&self) -> Result<bool> {
        Ok(self.optional::<i64>(sql!("SELECT seq FROM events WHERE seq = 1 AND format = 1")).await?.is_some())
    }

    /// The last event before `moment`, or 0. Times rise with the log, so halving finds it without an index.
    pub async fn last_seq_before(&self, moment: Time) -> Result<i64> {
        let mut earlier = 0;
        let mut later = self.head().await?.seq + 1;
        while later - earlier > 1 {
            let middle = earlier.midpoint(later);
            if self.one::<Time>(sql!("SELECT created_at FROM events WHERE seq = $1", middle)).await? < moment {
                earlier = middle;
            } else {
                later = middle;
            }
        }
        Ok(earlier)
    }

    pub(in crate::store) async fn signals_between(&self, after: i64, through: i64) -> Result<Vec<Signal>> {
        self.all(sql!(
            "SELECT seq, subject, audience FROM events WHERE seq > $1 AND seq <= $2 ORDER BY seq",
            after,
            through
        ))
        .await
    }

    async fn entries(&self, bytes: usize, selection: Sql) -> Result<Vec<Result<Entry>>> {
        Ok(self.rows_within(bytes, sql!(ENTRIES).then(selection)).await?.iter().map(entry).collect())
    }

    /// Reads the events after `after`, oldest first. The page may end early when texts are long, and an unreadable row
    /// fails alone.
    pub async fn entries_after(&self, after: i64, limit: usize) -> Result<Vec<Result<Entry>>> {
        self.entries(PAGE_BYTES, sql!("WHERE e.seq > $1 ORDER BY e.seq LIMIT $2", after, limit)).await
    }

    /// Reads these events, newest first.
    pub async fn entries_at(&self, seqs: &[i64]) -> Result<Vec<Entry>> {
        if seqs.is_empty() {
            return Ok(Vec::new());
        }
        let selection = sql!("WHERE e.seq IN").then_list(seqs.iter().copied()).then(sql!("ORDER BY e.seq DESC"));
        self.entries(usize::MAX, selection).await?.into_iter().collect()
    }

    /// Reads these events, newest first. The page ends early when texts are long.
    pub async fn first_entries_at(&self, seqs: &[i64]) -> Result<Vec<Entry>> {
        let selection = sql!("WHERE e.seq IN").then_list(seqs.iter().copied()).then(sql!("ORDER BY e.seq DESC"));
        self.entries(PAGE_BYTES / 4, selection).await?.into_iter().collect()
    }

    /// The events in `(after, through]` that others than `reader` addressed to any of `recipients`.
    pub async fn addressed_seqs(
        &self,
        reader: &str,
        recipients: &[Recipient],
        after: i64,
        through: i64,
        limit: usize,
    ) -> Result<Vec<i64>> {
        let start = sql!(
            r#"SELECT seq FROM events WHERE seq > $1 AND seq <= $2
               AND (actor <> $3 OR audience LIKE '%"' || $3 || '":"' || $4 || '"%') AND (1 = 0"#,
            after,
            through,
            reader,
            Reason::HEARD_BY_ITS_CAUSE.to_string()
        );
        let query = recipients
            .iter()
            .fold(start, |query, recipient| query.then(sql!("OR audience LIKE $1", format!("%\"{recipient}\":%"))));
        self.all(query.then(sql!(") ORDER BY seq LIMIT $1", limit))).await
    }

    /// The events of one kind in `(after, through]` that others than `reader` caused.
    pub async fn seqs_about(
        &self,
        reader: &str,
        kind: Kind,
        subject: Option<&str>,
        (after, through): (i64, i64),
        limit: usize,
    ) -> Result<Vec<i64>> {
        let query = sql!(
            "SELECT seq FROM events WHERE seq > $1 AND seq <= $2 AND actor <> $3 AND kind = $4",
            after,
            through,
            reader,
            kind.to_string()
        );
        self.all(
            query.then_if(subject.map(|id| sql!("AND subject = $1", id))).then(sql!("ORDER BY seq LIMIT $1", limit)),
        )
        .await
    }

    /// A task's events of one kind, or with none given all of them.
    pub async fn task_events(&self, task_id: &TaskId, verb: Option<Verb>) -> Result<Vec<Event>> {
        let query = sql!("SELECT * FROM events WHERE kind = 'task' AND subject = $1", task_id);
        self.all(query.then_if(verb.map(|verb| sql!("AND action = $1", verb.to_string()))).then(sql!("ORDER BY seq")))
            .await
    }

    /// The newest events before `before` and after `after`, of one actor if one is given.
    pub async fn events_between(&self, after: i64, before: i64, actor: Option<&str>, limit: usize) -> Result<Vec<i64>> {
        let query = sql!("SELECT seq FROM events WHERE seq > $1 AND seq < $2", after, before);
        let query = query.then_if(actor.map(|actor| sql!("AND actor = $1", actor)));
        self.all(query.then(sql!("ORDER BY seq DESC LIMIT $1", limit))).await
    }

    /// When the owner acted after event `after`, newest first. Schedules and mentions submit tasks in their name.
    pub async fn owners_moments(&self, after: i64, limit: usize) -> Result<Vec<Time>> {
        let query = "SELECT created_at FROM events WHERE seq > $1 AND actor = 'owner' AND action <> 'submitted'
                     ORDER BY seq DESC LIMIT $2";
        self.all(sql!(query, after, limit)).await
    }
}
