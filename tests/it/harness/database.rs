//! All that the tests know about the database engines.

use std::{
    env, fs,
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::Arc,
};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::{AnyConnection, AssertSqlSafe, Connection};
use url::Url;

/// A way into a room's database that goes around the program.
#[derive(Clone)]
pub enum Database {
    Sqlite(PathBuf),
    Postgres(Arc<Scratch>),
}

/// A PostgreSQL database that is dropped with its last room.
pub struct Scratch {
    cluster: String,
    name: String,
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // The cluster is thrown away too, so a failure here leaves nothing behind.
        let _ = blocking(execute(&self.cluster, &format!("DROP DATABASE {} WITH (FORCE)", self.name)));
    }
}

/// The cluster that `scripts/with-postgres` started for this run.
pub fn shared_cluster() -> Option<String> {
    env::var("BRIDGE_TEST_POSTGRES").ok()
}

/// Finishes `work` where nothing can be awaited.
fn blocking<T: Send>(work: impl Future<Output = T> + Send) -> T {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    std::thread::scope(|scope| scope.spawn(|| runtime().block_on(work)).join().unwrap())
}

async fn connect(url: &str) -> Result<AnyConnection, sqlx::Error> {
    sqlx::any::install_default_drivers();
    AnyConnection::connect(url).await
}

async fn execute(url: &str, sql: &str) -> Result<u64, sqlx::Error> {
    let mut connection = connect(url).await?;
    let outcome = sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await;
    connection.close().await?;
    outcome.map(|done| done.rows_affected())
}

impl Database {
    pub(super) fn create_in(cluster: &str) -> Self {
        let name = format!("room_{}", uuid::Uuid::new_v4().simple());
        blocking(execute(cluster, &format!("CREATE DATABASE {name}"))).unwrap();
        Self::Postgres(Arc::new(Scratch { cluster: cluster.into(), name }))
    }

    pub fn url(&self) -> String {
        match self {
            Self::Sqlite(file) => {
                format!("sqlite:{}?mode=rwc", utf8_percent_encode(file.to_str().unwrap(), NON_ALPHANUMERIC))
            }
            Self::Postgres(scratch) => {
                let mut url = Url::parse(&scratch.cluster).unwrap();
                url.set_path(&scratch.name);
                url.into()
            }
        }
    }

    fn either<'a>(&self, sqlite: &'a str, postgres: &'a str) -> &'a str {
        if matches!(self, Self::Sqlite(_)) { sqlite } else { postgres }
    }

    /// Runs `sql` as another program would.
    pub async fn execute(&self, sql: &str) -> Result<u64, sqlx::Error> {
        // Foreign keys are off by default in SQLite, so the guards may not rely on them.
        execute(&self.url(), &format!("{}{sql}", self.either("PRAGMA foreign_keys = OFF; ", ""))).await
    }

    /// The one text column of a query.
    pub async fn texts(&self, sql: &str) -> Vec<String> {
        let mut connection = connect(&self.url()).await.unwrap();
        let texts = sqlx::query_scalar(AssertSqlSafe(sql)).fetch_all(&mut connection).await.unwrap();
        connection.close().await.unwrap();
        texts
    }

    pub async fn tables(&self) -> Vec<String> {
        self.texts(self.either(
            "SELECT name FROM pragma_table_list WHERE type IN ('table', 'virtual') AND name NOT LIKE 'sqlite%'",
            "SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE schemaname = 'public'",
        ))
        .await
    }

    /// Holds the write lock until the connection is closed.
    pub async fn lock(&self) -> AnyConnection {
        let mut connection = connect(&self.url()).await.unwrap();
        let sql = self.either("BEGIN IMMEDIATE", "BEGIN; SELECT seq FROM head FOR UPDATE");
        sqlx::raw_sql(sql).execute(&mut connection).await.unwrap();
        connection
    }

    /// Gets past the triggers that keep records immutable, then runs `sql`, which must change a row.
    pub async fn tamper(&self, sql: &str) {
        if let Self::Sqlite(_) = self {
            for guard in self.texts("SELECT name FROM sqlite_master WHERE type = 'trigger'").await {
                self.execute(&format!("DROP TRIGGER {guard}")).await.unwrap();
            }
        }
        let unguarded = format!("{}{sql}", self.either("", "SET session_replication_role = replica; "));
        assert!(self.execute(&unguarded).await.unwrap() > 0, "no row was changed by {sql}");
    }

    /// Everything that is stored: SQLite's files with the write-ahead log, or PostgreSQL's tables and rows.
    pub fn bytes(&self) -> Vec<u8> {
        let Self::Sqlite(file) = self else {
            let dump = "SELECT concat(tablename, query_to_xml(format('TABLE %I', tablename), true, false, ''))
                        FROM pg_tables WHERE schemaname = 'public' ORDER BY tablename";
            return blocking(self.texts(dump)).concat().into_bytes();
        };
        let files = [file.clone(), file.with_extension("sqlite-wal")];
        files.iter().flat_map(|file| fs::read(file).unwrap_or_default()).collect()
    }

    /// Whether `text` is anywhere in the stored bytes.
    pub fn holds(&self, text: &str) -> bool {
        String::from_utf8_lossy(&self.bytes()).contains(text)
    }
}

/// A PostgreSQL of one test's own, which it may stop without disturbing the others.
pub struct Cluster {
    pub url: String,
    pg_ctl: String,
    script: Child,
}

impl Cluster {
    pub fn start() -> Self {
        use std::io::{BufRead, BufReader};

        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/with-postgres"))
            .args(["sh", "-c", "printenv BRIDGE_TEST_POSTGRES BRIDGE_TEST_PG_CTL && cat"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(script.stdout.take().unwrap()).lines();
        let mut line = || lines.next().expect("PostgreSQL did not start").unwrap();
        Self { url: line(), pg_ctl: line(), script }
    }

    pub async fn control(&self, line: &str) {
        let status = tokio::process::Command::new(&self.pg_ctl).args(line.split(' ')).status().await.unwrap();
        assert!(status.success(), "pg_ctl {line} failed");
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Waiting closes the script's input, which ends it.
        let _ = self.script.wait();
    }
}
