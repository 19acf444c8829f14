//! Rooms to measure, served by the release binary with its default durability and logging.

use std::{
    collections::HashMap,
    fmt::Display,
    fs::{self, File},
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use sqlx::{AssertSqlSafe, Connection as _, PgConnection};
use tempfile::TempDir;

use crate::client::Connection;

pub const PASSWORD: &str = "correct-horse-battery";

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_agent-bridge");

pub struct Room {
    program: String,
    home: TempDir,
    database_url: String,
}

pub fn postgres() -> Option<String> {
    std::env::var("BRIDGE_TEST_POSTGRES").ok()
}

/// Empty for SQLite.
async fn new_database() -> String {
    let Some(server) = postgres() else { return String::new() };
    let name = format!("bench_{}", uuid::Uuid::new_v4().simple());
    let mut admin = PgConnection::connect(&server).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}"))).execute(&mut admin).await.unwrap();
    let mut url = url::Url::parse(&server).unwrap();
    url.set_path(&name);
    url.into()
}

impl Room {
    pub async fn new() -> Self {
        Self::of(PROGRAM).await
    }

    /// A room of any build of the program.
    pub async fn of(program: &str) -> Self {
        Self::at(program, new_database().await)
    }

    pub fn on_sqlite() -> Self {
        Self::at(PROGRAM, String::new())
    }

    /// Takes a SQLite room to PostgreSQL, if that is the engine being measured.
    pub async fn move_to_engine(&mut self) {
        if postgres().is_some() {
            let file = self.home.path().join("export").display().to_string();
            self.run(&["export", &file]);
            self.database_url = new_database().await;
            self.run(&["import", &file]);
        }
    }

    fn at(program: &str, database_url: String) -> Self {
        // Under `target`, because the system's temporary folder may be in memory, where a sync is free.
        let home = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let room = Self { program: program.into(), home, database_url };
        room.run(&["setup"]);
        let owner: serde_json::Value = serde_json::from_slice(&room.run(&["agent", "rotate", "owner"])).unwrap();
        fs::write(room.home.path().join("owner"), owner["token"].as_str().unwrap()).unwrap();
        room
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(arguments).env("BRIDGE_HOME", self.home.path()).env("BRIDGE_DATABASE_URL", &self.database_url);
        command.env("XDG_DATA_HOME", self.path("../data"));
        command
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn set_password(&self) {
        fs::write(self.path("password"), PASSWORD).unwrap();
        let output = self.command(&["password"]).stdin(File::open(self.path("password")).unwrap()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    pub fn run(&self, arguments: &[&str]) -> Vec<u8> {
        let output = self.command(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        output.stdout
    }

    pub fn serve(&self) -> Server<'_> {
        let log = File::create(self.home.path().join("log")).unwrap();
        let mut command = self.command(&["serve", "--port", "0", "--rate-limit", "0"]);
        let mut child = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        Server { room: self, address: line.split('/').nth(2).unwrap().into(), child }
    }

    fn token(&self, name: &str) -> String {
        let read = |file| fs::read_to_string(self.home.path().join(file)).unwrap();
        if name == "owner" {
            return read("owner");
        }
        let variable = format!("BRIDGE_{}_TOKEN=", name.to_uppercase().replace('-', "_"));
        read(".env").lines().find_map(|line| line.strip_prefix(&variable)).unwrap().into()
    }
}

pub struct Server<'a> {
    pub room: &'a Room,
    address: String,
    child: Child,
}

impl Server<'_> {
    pub async fn connect(&self, name: &str) -> Connection {
        Connection::open(&self.address, &self.room.token(name)).await
    }

    /// In MiB. Only Linux tells.
    pub fn peak_memory(&self) -> Option<f64> {
        Some(figure(format!("/proc/{}/status", self.child.id()), "VmHWM:")? / 1024.0)
    }

    /// The ids of its process and of the workers that it runs. Only Linux tells.
    fn processes(&self) -> Option<Vec<String>> {
        let children = threads(self.child.id())?.map(|thread| fs::read_to_string(thread.join("children")).ok());
        let children: String = children.collect::<Option<_>>()?;
        Some(children.split_whitespace().map(String::from).chain([self.child.id().to_string()]).collect())
    }

    /// In MiB, of it and its workers. `kind` is a line of `smaps_rollup`.
    pub fn memory_with_workers(&self, kind: &str) -> Option<f64> {
        self.processes()?.iter().map(|id| Some(figure(format!("/proc/{id}/smaps_rollup"), kind)? / 1024.0)).sum()
    }

    /// How often each thread of it and its workers has gone to sleep.
    pub fn sleeps(&self) -> Option<HashMap<PathBuf, f64>> {
        let all = self.processes()?.into_iter().filter_map(threads).flatten();
        all.map(|thread| Some((thread.clone(), figure(thread.join("status"), "voluntary_ctxt_switches:")?))).collect()
    }

    pub fn bytes_written(&self) -> Option<f64> {
        figure(format!("/proc/{}/io", self.child.id()), "write_bytes:")
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn calls_by(&self, name: &str) -> usize {
        let log = fs::read_to_string(self.room.path("log")).unwrap();
        log.lines().filter(|line| line.contains("tool") && line.contains(name)).count()
    }
}

fn threads(process: impl Display) -> Option<impl Iterator<Item = PathBuf>> {
    Some(fs::read_dir(format!("/proc/{process}/task")).ok()?.flatten().map(|thread| thread.path()))
}

fn figure(file: impl AsRef<Path>, label: &str) -> Option<f64> {
    let text = fs::read_to_string(file).ok()?;
    text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}
