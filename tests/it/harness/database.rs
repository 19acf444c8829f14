//! All that the tests know about the database engine.

use std::{fs, path::PathBuf};

use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use super::Room;

/// A way into a room's database that goes around the program.
pub struct Database {
    file: PathBuf,
}

impl Room {
    pub fn database(&self) -> Database {
        Database { file: self.home().join("bridge.sqlite") }
    }
}

impl Database {
    async fn connect(&self) -> AnyConnection {
        sqlx::any::install_default_drivers();
        let url = format!("sqlite://{}?mode=rwc", self.file.display());
        AnyConnection::connect(&url).await.unwrap()
    }

    /// Runs `sql` as another program would.
    pub async fn execute(&self, sql: &str) -> Result<u64, sqlx::Error> {
        let mut connection = self.connect().await;
        // Foreign keys are off by default in SQLite, so the guards may not rely on them.
        let sql = AssertSqlSafe(format!("PRAGMA foreign_keys = OFF; {sql}"));
        let outcome = sqlx::raw_sql(sql).execute(&mut connection).await;
        connection.close().await.unwrap();
        outcome.map(|done| done.rows_affected())
    }

    /// Drops the triggers that keep records immutable, then runs `sql`, which must change a row.
    pub async fn tamper(&self, sql: &str) {
        let mut connection = self.connect().await;
        let query = sqlx::query_scalar("SELECT name FROM sqlite_master WHERE type = 'trigger'");
        let guards: Vec<String> = query.fetch_all(&mut connection).await.unwrap();
        connection.close().await.unwrap();
        for guard in guards {
            self.execute(&format!("DROP TRIGGER {guard}")).await.unwrap();
        }
        assert!(self.execute(sql).await.unwrap() > 0, "no row was changed by {sql}");
    }

    /// Everything that is stored, the write-ahead log included.
    pub fn bytes(&self) -> Vec<u8> {
        let files = [self.file.clone(), self.file.with_extension("sqlite-wal")];
        files.iter().flat_map(|file| fs::read(file).unwrap_or_default()).collect()
    }

    /// Whether `text` is anywhere in the stored bytes.
    pub fn holds(&self, text: &str) -> bool {
        String::from_utf8_lossy(&self.bytes()).contains(text)
    }
}
