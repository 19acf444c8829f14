//! Copying a whole room: out as rows or as a SQLite file, and in as rows.

use std::{ops::Deref, path::Path};

use serde_json::{Map, Value};

use crate::{
    domain::{
        error::{Result, error, refuse},
        to_json,
    },
    store::{Db, Store, engine::connection::Engine},
};

pub type Record = Map<String, Value>;

/// Each table with its order, parents first.
const TABLES: &[(&str, &str)] = &[
    ("head", "seq"),
    ("events", "seq"),
    ("roles", "seq"),
    ("identities", "seq"),
    ("settings", "name"),
    ("topics", "id"),
    ("comments", "id"),
    ("checkpoints", "id"),
    ("tasks", "id"),
    ("task_viewers", "task_id, address"),
    ("task_dependencies", "task_id, depends_on"),
    ("task_inputs", "held, task_id, reader"),
    ("spending", "seq"),
    ("schedules", "name"),
    ("projects", "name"),
    ("files", "id"),
    ("file_chunks", "file_id, position"),
    ("log_pieces", "task_id, stream, position"),
    ("inbox", "address, rank, seq"),
    ("retries", "actor, retry_key"),
    ("clients", "id"),
    ("grants", "id"),
    ("grant_tokens", "hash"),
    ("endpoints", "id"),
];
/// These start afresh after an import.
const REBUILT_TABLES: &[&str] =
    &["sign_ins", "courier", "search", "search_position", "room_format", "scrubs", "activities", "looks"];

/// The exported tables, with commas between them.
pub(super) fn table_list() -> String {
    TABLES.iter().map(|(table, _)| *table).collect::<Vec<_>>().join(", ")
}

impl Db {
    pub async fn count_records(&self) -> Result<u64> {
        let mut total = 0;
        for (table, _) in TABLES {
            total += self.one::<u64>(sql!(format!("SELECT COUNT(*) FROM {table}"))).await?;
        }
        Ok(total)
    }

    /// Streams every row to `take`, with its table's name.
    pub async fn each_record(&self, mut take: impl FnMut(&str, Record) -> Result<()> + Send) -> Result<()> {
        for (table, order) in TABLES {
            self.each_row(sql!(format!("SELECT * FROM {table} ORDER BY {order}")), |row| {
                let mut record: Record = row.decode()?;
                // It counts this database's commits, which are no part of the room.
                record.shift_remove("commits");
                take(table, record).map(|()| true)
            })
            .await?;
        }
        Ok(())
    }

    pub async fn check_empty(&self) -> Result<()> {
        let any = "SELECT 1 WHERE EXISTS (SELECT 1 FROM topics) OR EXISTS (SELECT 1 FROM tasks)
                   OR EXISTS (SELECT 1 FROM checkpoints)";
        if self.optional::<i64>(sql!(any)).await?.is_some() {
            refuse!(
                Conflict,
                "this room is not empty: it has topics, tasks or checkpoints. Import into a new home or database."
            );
        }
        Ok(())
    }

    /// Writes a consistent, compact copy into the empty file at `path`.
    pub async fn copy_to(&self, path: &Path) -> Result<()> {
        if self.engine() != Engine::Sqlite {
            refuse!(
                InvalidArgument,
                "`backup` copies a SQLite room. For PostgreSQL use `agent-bridge export` or pg_dump."
            );
        }
        let path = path.to_str().ok_or_else(|| error!(InvalidArgument, "the file's path must be valid Unicode."))?;
        self.execute(sql!("VACUUM INTO $1", path)).await
    }
}

impl Store {
    /// Under the write lock, replaces an empty room's tables with bare ones of the given format.
    pub async fn begin_restore(&self, format: usize) -> Result<Restore> {
        let db = self.location().connect().await?;
        db.begin_write().await?;
        db.check_empty().await?;
        for (table, _) in TABLES.iter().rev() {
            db.execute(sql!(format!("DROP TABLE {table}"))).await?;
        }
        for table in REBUILT_TABLES {
            db.execute(sql!(format!("DROP TABLE {table}"))).await?;
        }
        db.create_tables(format).await?;
        db.script("DELETE FROM head").await?;
        Ok(Restore { db, format })
    }
}

/// A load in progress. Dropping it leaves the room as it was.
pub struct Restore {
    db: Db,
    format: usize,
}

impl Deref for Restore {
    type Target = Db;

    fn deref(&self) -> &Db {
        &self.db
    }
}

impl Restore {
    pub async fn insert(&self, table: &str, records: &[Record]) -> Result<()> {
        let Some(first) = records.first() else { return Ok(()) };
        // These names come from a file, and become part of the statement.
        let is_column = |name: &String| {
            !name.is_empty() && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
        };
        if !TABLES.iter().any(|(known, _)| *known == table) || !first.keys().all(is_column) {
            refuse!(InvalidArgument, "it names a table or column that a room does not have");
        }
        let list = |item: fn(&String) -> String| first.keys().map(item).collect::<Vec<_>>().join(", ");
        let columns = list(|name| format!("\"{name}\""));
        let source = match self.engine() {
            Engine::Sqlite => format!("SELECT {} FROM json_each($1)", list(|name| format!("value ->> '{name}'"))),
            Engine::Postgres => {
                format!("SELECT {columns} FROM json_populate_recordset(CAST(NULL AS {table}), CAST($1 AS json))")
            }
        };
        self.execute(sql!(format!("INSERT INTO {table} ({columns}) {source}"), to_json(records))).await
    }

    /// Readies the loaded rows for reading, and brings those of an older format up to date.
    pub async fn upgrade(&self) -> Result<()> {
        if self.engine() == Engine::Postgres {
            // Autovacuum cannot see uncommitted rows, so the planner would know nothing about them.
            self.execute(sql!(format!("ANALYZE {}", self.table_names().await?.join(", ")))).await?;
        }
        self.migrate_from(self.format).await
    }

    pub async fn commit(self) -> Result<()> {
        self.script("COMMIT").await?;
        self.close().await;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::store::Location;

    #[tokio::test]
    async fn every_table_is_either_exported_or_starts_afresh() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(Location::Sqlite(folder.path().join("room")), std::time::Duration::MAX).await.unwrap();
        let tables =
            "SELECT name FROM pragma_table_list WHERE type IN ('table', 'virtual') AND name NOT LIKE 'sqlite%'";
        let created = BTreeSet::from_iter(store.all::<String>(sql!(tables)).await.unwrap());
        let listed = TABLES.iter().map(|(table, _)| table).chain(REBUILT_TABLES).map(ToString::to_string);
        assert_eq!(BTreeSet::from_iter(listed), created, "add a new table to TABLES or REBUILT_TABLES");
    }
}
