//! Checks that run from the records to the log. A walk of the log cannot find a row that has no event.

use serde::de::DeserializeOwned;

use crate::{
    domain::{
        access::{
            identity::Identity,
            oauth::{Client, Grant, GrantToken},
        },
        delivery::Endpoint,
        error::Result,
        talk::topic::Topic,
        tasks::Task,
        time::Time,
    },
    store::{
        Db,
        access::identities::Presence,
        tasks::{rows::Keys, spending::Spent},
    },
};

const UNACCOUNTED: [(&str, &str); 6] = [
    (
        "project",
        "SELECT name FROM projects p WHERE p.seq <> COALESCE(
        (SELECT MAX(seq) FROM events e WHERE e.kind = 'project' AND e.subject = p.name AND e.action <> 'redacted'), 0)
        ORDER BY p.seq LIMIT 1",
    ),
    (
        "file",
        "SELECT id FROM files f WHERE NOT EXISTS
            (SELECT 1 FROM events e WHERE e.seq = f.seq AND e.action = 'file_attached' AND e.subject = f.id
                AND e.facts LIKE '%' || f.place || '%')
         ORDER BY seq LIMIT 1",
    ),
    (
        "comment",
        "SELECT CAST(id AS TEXT) FROM comments c WHERE NOT EXISTS
        (SELECT 1 FROM events e WHERE e.seq = c.seq AND e.action = 'comment_posted' AND e.record = c.id)
        ORDER BY c.id LIMIT 1",
    ),
    (
        "checkpoint",
        "SELECT CAST(id AS TEXT) FROM checkpoints k WHERE NOT EXISTS
        (SELECT 1 FROM events e WHERE e.seq = k.seq AND e.action = 'checkpoint_saved' AND e.record = k.id)
        ORDER BY k.id LIMIT 1",
    ),
    (
        "topic",
        "SELECT id FROM topics p WHERE NOT EXISTS
        (SELECT 1 FROM events e WHERE e.seq = p.first_seq AND e.action = 'topic_opened' AND e.subject = p.id
                                  AND e.actor = p.created_by AND e.created_at = p.created_at)
        OR status <> CASE WHEN id IN (SELECT subject FROM events WHERE action = 'topic_closed')
            THEN 'closed' ELSE 'open' END
        ORDER BY first_seq LIMIT 1",
    ),
    (
        "task",
        "SELECT id FROM tasks t WHERE t.seq <> COALESCE(
        (SELECT MAX(seq) FROM events e WHERE e.kind = 'task' AND e.subject = t.id AND e.facts <> '{}'
                                          AND e.action <> 'late_result'), 0)
        ORDER BY t.seq LIMIT 1",
    ),
];

impl Db {
    /// A table with a row that does not decode, among those whose columns the log does not vouch for.
    pub async fn unreadable_table(&self) -> Result<Option<&'static str>> {
        let outcomes = [
            ("identities", self.decodes::<Identity>("SELECT * FROM identities").await?),
            ("identities", self.decodes::<Presence>("SELECT * FROM identities").await?),
            ("topics", self.decodes::<Topic>("SELECT * FROM topics").await?),
            ("spending", self.decodes::<Spent>("SELECT * FROM spending").await?),
            ("schedules", self.decodes::<Time>("SELECT next_at FROM schedules").await?),
            ("clients", self.decodes::<Client>("SELECT * FROM clients").await?),
            ("grants", self.decodes::<Grant>("SELECT * FROM grants").await?),
            ("grant_tokens", self.decodes::<GrantToken>("SELECT * FROM grant_tokens").await?),
            ("endpoints", self.decodes::<Endpoint>("SELECT * FROM endpoints").await?),
        ];
        Ok(outcomes.into_iter().find(|(_, decodes)| !decodes).map(|(table, _)| table))
    }

    async fn decodes<T: DeserializeOwned>(&self, query: &'static str) -> Result<bool> {
        let mut decodes = true;
        self.each_row(sql!(query), |row| {
            decodes = row.decode::<T>().is_ok();
            Ok(decodes)
        })
        .await?;
        Ok(decodes)
    }

    /// The name of a record that disagrees with the log, such as `comment 12`.
    pub async fn unaccounted_record(&self) -> Result<Option<String>> {
        for (kind, query) in UNACCOUNTED {
            if let Some(id) = self.optional::<String>(sql!(query)).await? {
                return Ok(Some(format!("{kind} {id}")));
            }
        }
        let mut after = String::new();
        loop {
            let query = format!(
                "SELECT {}, (SELECT facts FROM events e WHERE e.seq = t.seq) AS facts FROM tasks t WHERE id > $1
                 ORDER BY id LIMIT 500",
                Keys::COLUMNS
            );
            let rows = self.rows_within(usize::MAX, sql!(query, &after)).await?;
            for row in &rows {
                after = row.decode()?;
                let logged = row.part::<(Task,)>("facts")?.map(|(task,)| Keys::of(&task));
                if row.decode::<Keys>().ok() != logged {
                    return Ok(Some(format!("task {after}")));
                }
            }
            if rows.is_empty() {
                return Ok(None);
            }
        }
    }
}
