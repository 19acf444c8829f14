//! Recognising a database as ours, and creating or upgrading its tables.

use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;

use super::{
    connection::{self, Engine},
    copies,
};
use crate::{
    domain::error::{Code, Result, error, refuse},
    store::{Db, Location, record::scrub},
    system::platform,
};

/// How long another process's upgrade of a large room is waited for.
const PATIENCE_WITH_UPGRADE: Duration = Duration::from_mins(10);

struct Migration {
    /// The scripts for SQLite and for PostgreSQL.
    scripts: (&'static str, &'static str),
    /// It is today's code, so it runs on today's tables: after the scripts of all later migrations too.
    step: Option<Step>,
}

type Step = fn(&Db) -> BoxFuture<'_, Result<()>>;

/// These files of `migrations/`, joined: SQLite's, and PostgreSQL's.
macro_rules! scripts {
    ($($file:literal),+) => {(
        concat!($(include_str!(concat!("../../../migrations/sqlite/", $file))),+),
        concat!($(include_str!(concat!("../../../migrations/postgres/", $file))),+),
    )};
}

/// Migration `n` takes the format from version `n - 1` to `n`. A released one never changes.
const MIGRATIONS: &[Migration] = &[
    Migration { scripts: scripts!("0001_room.sql"), step: None },
    Migration {
        scripts: scripts!("0002/record.sql", "0002/tasks.sql", "0002/delivery.sql", "0002/access.sql", "0002/talk.sql"),
        step: Some(|db| Box::pin(db.rebuild_derived_rows())),
    },
    Migration { scripts: scripts!("0003/projects.sql", "0003/logs.sql", "0003/console.sql"), step: None },
];
pub const FORMAT: usize = MIGRATIONS.len();

/// Says whether it upgraded a room of an earlier format.
pub async fn prepare(location: &Location) -> Result<bool> {
    let start = Instant::now();
    loop {
        match try_prepare(location).await {
            Ok(was_upgraded) => return Ok(was_upgraded),
            Err(cause) if connection::is_locked(&cause) && start.elapsed() < PATIENCE_WITH_UPGRADE => {
                tracing::info!("waiting for another process, which may be upgrading the room");
            }
            Err(cause) if cause.code == Code::Conflict => refuse!(Conflict, "{location} {}", cause.message),
            Err(cause) => refuse!(Busy, "cannot open {location}: {}", cause.message),
        }
    }
}

async fn try_prepare(location: &Location) -> Result<bool> {
    let db = match location {
        Location::Sqlite(path) => {
            // SQLite gives its -wal and -shm files the permissions of this one.
            platform::create_private_file(path).map_err(|cause| error!(Busy, "{cause}"))?;
            // A kill during the switch to WAL leaves a journal, which only a writer can roll back.
            if connection::beside(path, "-journal").exists() {
                location.connect().await?
            } else {
                connection::inspect(path).await?
            }
        }
        Location::Postgres(_) => location.connect().await?,
    };
    let is_ready = db.is_ready().await;
    db.close().await;
    if is_ready? {
        return Ok(false);
    }
    let db = location.connect().await?;
    let was_upgraded = bring_up_to_date(&db, location).await;
    db.close().await;
    was_upgraded
}

/// In one transaction, so a failure or a kill leaves the room as it was.
async fn bring_up_to_date(db: &Db, location: &Location) -> Result<bool> {
    match db.engine() {
        Engine::Sqlite => {
            db.script_when_unlocked("PRAGMA journal_mode = WAL").await?;
            db.script_when_unlocked("BEGIN IMMEDIATE").await?;
        }
        Engine::Postgres => {
            db.script("BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(8787)").await?
        }
    }
    // Another process may have migrated while we waited for the lock.
    let format = db.format_version().await?;
    let is_upgrade = (1..FORMAT).contains(&format);
    if is_upgrade {
        upgrade(db, location, format).await?;
    } else {
        db.migrate_from(format).await?;
    }
    db.script("COMMIT").await?;
    Ok(is_upgrade)
}

async fn upgrade(db: &Db, location: &Location, format: usize) -> Result<()> {
    tracing::warn!("upgrading the room from format {format} to {FORMAT}, which earlier releases cannot open");
    match location {
        Location::Sqlite(path) => {
            let copy = copies::make(db, path, format).await.map_err(|cause| {
                error!(Busy, "it must be copied before its upgrade, but {}. Nothing was changed.", cause.cause())
            })?;
            tracing::warn!("a copy from before the upgrade is in {}. Delete it once all is well", copy.display());
            db.migrate_from(format).await?;
            // Format 1 left deleted text in the file's free space.
            if format == 1 {
                db.execute(scrub::owe(0)).await?;
            }
            Ok(())
        }
        Location::Postgres(_) => {
            // Servers that still run must finish their writes first, and see the new format at their next.
            db.script("LOCK TABLE head").await?;
            db.migrate_from(format).await
        }
    }
}

impl Db {
    pub(in crate::store) async fn table_names(&self) -> Result<Vec<String>> {
        self.all(match self.engine() {
            Engine::Sqlite => sql!("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'"),
            Engine::Postgres => {
                sql!("SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE schemaname = current_schema()")
            }
        })
        .await
    }

    async fn is_ready(&self) -> Result<bool> {
        let is_current = self.format_version().await? == FORMAT;
        // A backup is not in WAL mode until it is first opened.
        Ok(is_current
            && (self.engine() == Engine::Postgres || self.one::<String>(sql!("PRAGMA journal_mode")).await? == "wal"))
    }

    /// Returns the database's format, which is zero if it is empty.
    async fn format_version(&self) -> Result<usize> {
        let tables = self.table_names().await?;
        let has = |name: &str| tables.iter().any(|table| table == name);
        if tables.is_empty() {
            return Ok(0);
        }
        if !has("room_format") && self.is_legacy().await {
            refuse!(
                Conflict,
                "is a database of Agent Handoff Bridge, and was left alone. Unset BRIDGE_DB_PATH or move the file \
                 away, then move in with `agent-bridge import FOLDER`, where FOLDER holds its .env."
            );
        }
        if !has("room_format") {
            refuse!(
                Conflict,
                "holds another program's tables, and was left alone. Choose another file or an empty database."
            );
        }
        let version: usize = self.one(sql!("SELECT version FROM room_format")).await?;
        if version > FORMAT {
            refuse!(
                Conflict,
                "was written by a newer Agent Bridge (format {version}; this one reads up to {FORMAT}), and was left \
                 alone. Upgrade agent-bridge."
            );
        }
        Ok(version)
    }

    /// The bare tables of `format`, in an empty database.
    pub(in crate::store) async fn create_tables(&self, format: usize) -> Result<()> {
        self.run_scripts(0, format).await
    }

    pub(in crate::store) async fn migrate_from(&self, format: usize) -> Result<()> {
        self.run_scripts(format, FORMAT).await?;
        for migration in &MIGRATIONS[format..] {
            if let Some(step) = migration.step {
                step(self).await?;
            }
        }
        Ok(())
    }

    async fn run_scripts(&self, from: usize, to: usize) -> Result<()> {
        for Migration { scripts: (sqlite, postgres), .. } in &MIGRATIONS[from..to] {
            self.script(if self.engine() == Engine::Sqlite { sqlite } else { postgres }).await?;
        }
        self.execute(sql!("UPDATE room_format SET version = $1", to)).await
    }
}
