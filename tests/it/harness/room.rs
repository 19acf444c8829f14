//! A room in a temporary folder: its server, its clock and the owner's command line.

use std::{
    fs::{self, File},
    path::PathBuf,
    process::Stdio,
    sync::Arc,
    time::Instant,
};

use serde_json::Value;
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
};

use super::{
    Caller, PATIENCE,
    caller::Seats,
    database::{Database, shared_cluster},
    eventually, promptly,
};

const PROGRAM: &str = env!("CARGO_BIN_EXE_agent-bridge");
const OWNER_TOKEN: &str = "owner0token0for0the0tests0of0this0room";

/// Leaves a program only the variables without which Windows gives it no shell, programs, sockets or temporary folder.
pub fn clear_environment(command: &mut Command) -> &mut Command {
    let needed = ["ComSpec", "PATHEXT", "SystemRoot", "TEMP"]
        .into_iter()
        .filter_map(|name| Some((name, std::env::var_os(name)?)));
    command.env_clear().envs(needed)
}

/// Dropping a room kills its server and removes its files.
pub struct Room {
    server: Option<Running>,
    address: String,
    database: Database,
    folder: TempDir,
    seats: Arc<Seats>,
}

impl Room {
    /// An empty place for a room: on PostgreSQL under `scripts/with-postgres`, and otherwise on SQLite.
    pub fn empty() -> Self {
        shared_cluster().map_or_else(Self::sqlite, |cluster| Self::in_cluster(&cluster))
    }

    /// An empty place on SQLite, whichever engine the other tests use.
    pub fn sqlite() -> Self {
        let folder = TempDir::new().unwrap();
        let database = Database::Sqlite(folder.path().join("home/bridge.sqlite"));
        let seats = Arc::new(Seats::new(folder.path().join("log")));
        let room = Self { server: None, address: String::new(), database, folder, seats };
        fs::write(room.path("clock"), "0").unwrap();
        room
    }

    /// An empty place on PostgreSQL.
    pub fn postgres() -> Self {
        Self::in_cluster(&shared_cluster().expect("run this test under scripts/with-postgres"))
    }

    pub fn in_cluster(url: &str) -> Self {
        Self::on(Database::create_in(url))
    }

    /// An empty home of its own, as on another machine, for this database.
    pub fn on(database: Database) -> Self {
        let mut room = Self::sqlite();
        room.database = database;
        room
    }

    /// A running room in which the owner has a token too.
    pub async fn start() -> Self {
        Self::start_with("").await
    }

    pub async fn start_with(flags: &str) -> Self {
        Self::empty().started_with(flags).await
    }

    pub async fn started(self) -> Self {
        self.started_with("").await
    }

    /// Another server on this room's PostgreSQL.
    pub async fn replica(&self, flags: &str) -> Self {
        let replica = Self::on(self.database());
        replica.copy_tokens(self);
        replica.started_with(flags).await
    }

    pub async fn started_with(mut self, flags: &str) -> Self {
        let mut command = self.command(&format!("serve --port 0 {flags}"));
        self.launch(command.env("BRIDGE_OWNER_TOKEN", OWNER_TOKEN)).await;
        self
    }

    pub fn database(&self) -> Database {
        self.database.clone()
    }

    /// Copies another room's `.env`, as an owner who moves a room does.
    pub fn copy_tokens(&self, from: &Self) {
        fs::create_dir_all(self.home()).unwrap();
        fs::copy(from.home().join(".env"), self.home().join(".env")).unwrap();
    }

    /// Starts the server on a free port. Earlier callers keep the earlier port.
    pub async fn serve(&mut self) {
        self.launch(&mut self.command("serve --port 0")).await;
    }

    pub async fn launch(&mut self, command: &mut Command) {
        let log = File::options().create(true).append(true).open(self.path("log")).unwrap();
        // Only this level says when a call has begun to wait. A flag still overrides it.
        command.env("BRIDGE_LOG", "trace");
        let mut server = Running::spawn(command.stderr(log));
        let line = server.line().await.unwrap_or_else(|| panic!("serve ended: {}", self.log()));
        let address = line.strip_prefix("Agent Bridge is listening on http://").unwrap();
        self.address = address.strip_suffix("/mcp").unwrap().to_owned();
        self.server = Some(server);
    }

    pub fn server(&mut self) -> &mut Running {
        self.server.as_mut().unwrap()
    }

    /// Ends the server with no warning.
    pub async fn kill(&mut self) {
        self.server.take().unwrap().child.kill().await.unwrap();
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap_or_default()
    }

    /// Moves the clock on, for the server and the command line alike.
    pub fn advance(&self, duration: &str) {
        let ahead: u64 = fs::read_to_string(self.path("clock")).unwrap().parse().unwrap();
        let ahead = ahead + humantime::parse_duration(duration).unwrap().as_secs();
        self.replace("clock", ahead);
    }

    /// Replaces a file in one step. Windows may refuse that for as long as the program is reading it.
    fn replace(&self, name: &str, seconds: u64) {
        fs::write(self.path("next"), seconds.to_string()).unwrap();
        let start = Instant::now();
        while let Err(cause) = fs::rename(self.path("next"), self.path(name)) {
            assert!(start.elapsed() < PATIENCE, "{cause}");
        }
    }

    /// The server's pauses, time limits and rate limit then move only with [`Self::set_timer`].
    pub fn with_stopped_timer(self) -> Self {
        self.set_timer(0);
        self
    }

    /// Sets how many seconds have passed since the server started.
    pub fn set_timer(&self, second: u64) {
        self.replace("timer", second);
    }

    /// Waits until `count` sleeps have begun that end at this second of the stopped timer.
    pub async fn until_asleep(&self, count: usize, second: u64) {
        let line = format!("asleep until second {second}.");
        eventually(&line, async || self.log().matches(&line).count() >= count).await;
    }

    /// A path in the folder that commands run in, beside the home.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn home(&self) -> PathBuf {
        self.path("home")
    }

    /// The server's `host:port`.
    pub fn address(&self) -> &str {
        &self.address
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn env_file(&self) -> String {
        fs::read_to_string(self.home().join(".env")).unwrap()
    }

    /// The token that `.env` holds for an identity.
    pub fn token(&self, name: &str) -> String {
        let key = format!("BRIDGE_{}_TOKEN=", name.to_uppercase().replace('-', "_"));
        let file = self.env_file();
        let token = file.lines().find_map(|line| line.strip_prefix(&key));
        token.unwrap_or_else(|| panic!("no {key} in .env")).to_owned()
    }

    pub fn caller(&self, token: &str) -> Caller {
        Caller::new(self.url("/mcp"), token, self.seats.clone())
    }

    pub fn agent(&self, name: &str) -> Caller {
        self.caller(&self.token(name)).named(name)
    }

    pub fn owner(&self) -> Caller {
        self.caller(OWNER_TOKEN).named("owner")
    }

    /// Has the owner queue a task and `agent` claim it, and gives its id.
    pub async fn held_by(&self, agent: &str, to: &str, title: &str) -> String {
        let task = self.owner().submit(to, title).await;
        self.agent(agent).claim(&task).await;
        task
    }

    /// The program with a clean environment and the arguments of `line`, split as a shell would.
    pub fn command(&self, line: &str) -> Command {
        self.prepare(Command::new(PROGRAM), line)
    }

    /// The same, but a write past `blocks` of 512 bytes fails in any file, as on a full disk.
    #[cfg(unix)]
    pub fn command_with_space(&self, blocks: &str, line: &str) -> Command {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", r#"trap '' XFSZ; ulimit -S -f "$0"; exec "$@""#, blocks, PROGRAM]);
        self.prepare(shell, line)
    }

    #[cfg(unix)]
    pub fn command_under_nohup(&self, line: &str) -> Command {
        let mut nohup = Command::new("/usr/bin/nohup");
        nohup.arg(PROGRAM);
        self.prepare(nohup, line)
    }

    fn prepare(&self, mut command: Command, line: &str) -> Command {
        clear_environment(&mut command)
            .args(shell_words::split(line).unwrap())
            .current_dir(self.folder.path())
            .env("HOME", self.folder.path())
            .envs(["USERPROFILE", "APPDATA", "LOCALAPPDATA"].map(|name| (name, self.folder.path())))
            .env("BRIDGE_HOME", self.home())
            .env("BRIDGE_TEST_CLOCK", self.path("clock"))
            .env("BRIDGE_RATE_LIMIT", "0")
            .stdin(Stdio::null())
            .kill_on_drop(true);
        if self.path("timer").exists() {
            command.env("BRIDGE_TEST_TIMER", self.path("timer"));
        }
        if let Database::Postgres(_) = self.database {
            command.env("BRIDGE_DATABASE_URL", self.database.url());
        }
        command
    }

    pub async fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line), "").await
    }

    /// The JSON of a command that must succeed.
    pub async fn cli(&self, line: &str) -> Value {
        self.run(line).await.json()
    }

    /// Starts a command that keeps printing.
    pub fn follow(&self, line: &str) -> Running {
        Running::spawn(&mut self.command(line))
    }

    /// The number of the newest audit event.
    pub async fn head(&self) -> i64 {
        self.cli("audit head").await["seq"].as_i64().unwrap()
    }

    pub async fn assert_verifies(&self) {
        assert_eq!(self.cli("audit verify").await["ok"], true);
    }

    /// What a command prints on a terminal.
    #[cfg(unix)]
    pub async fn terminal(&self, line: &str) -> String {
        self.terminal_of(160, line).await
    }

    #[cfg(unix)]
    pub async fn terminal_of(&self, columns: u16, line: &str) -> String {
        use std::io::Read;

        let size = nix::pty::Winsize { ws_row: 50, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        let terminal = nix::pty::openpty(&size, None).unwrap();
        // The copies close on exec, so the commands of other tests do not keep them open.
        let screen = terminal.master.try_clone();
        let device = terminal.slave.try_clone();
        drop(terminal);
        let mut child = self.command(line).stdout(device.unwrap()).spawn().unwrap();
        let shown = tokio::task::spawn_blocking(|| {
            let mut shown = Vec::new();
            // Linux reports the end of a terminal as an error.
            let _ = File::from(screen.unwrap()).read_to_end(&mut shown);
            String::from_utf8(shown).unwrap()
        });
        assert!(promptly(line, child.wait()).await.unwrap().success(), "{line} failed");
        promptly(line, shown).await.unwrap()
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("The log ends:\n{}", lines[lines.len().saturating_sub(5)..].join("\n"));
        }
    }
}

/// A child process that is killed when this is dropped.
pub struct Running {
    child: Child,
    stdout: Lines<BufReader<ChildStdout>>,
}

impl Running {
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, stdout }
    }

    async fn line(&mut self) -> Option<String> {
        promptly("a line of output", self.stdout.next_line()).await.unwrap()
    }

    /// Reads up to the line that holds `text`, and gives all that it read.
    pub async fn read_until(&mut self, text: &str) -> String {
        let mut read = String::new();
        while !read.contains(text) {
            read += &self.line().await.unwrap_or_else(|| panic!("no {text:?} in: {read}"));
            read.push('\n');
        }
        read
    }

    #[cfg(unix)]
    pub fn id(&self) -> i32 {
        self.child.id().unwrap().try_into().unwrap()
    }

    #[cfg(unix)]
    pub fn signal(&self, signal: nix::sys::signal::Signal) {
        nix::sys::signal::kill(nix::unistd::Pid::from_raw(self.id()), signal).unwrap();
    }

    /// Asks it to end, and asserts that it does so in order. Windows has no signal for that, so there it is killed.
    pub async fn stop(mut self) {
        #[cfg(unix)]
        self.signal(nix::sys::signal::Signal::SIGTERM);
        #[cfg(windows)]
        self.child.start_kill().unwrap();
        assert!(self.exit().await.success() || cfg!(windows));
    }

    pub async fn exit(&mut self) -> std::process::ExitStatus {
        promptly("the process to end", self.child.wait()).await.unwrap()
    }
}

/// A command that has ended.
#[derive(Debug)]
pub struct Run {
    code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub async fn of(command: &mut Command, input: &str) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
        let output = promptly("a command to end", child.wait_with_output()).await.unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(String::from_utf8);
        Self { code: output.status.code(), stdout: stdout.unwrap(), stderr: stderr.unwrap() }
    }

    /// Asserts success, and gives stdout.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        let stdout = self.success();
        serde_json::from_str(&stdout).unwrap_or_else(|_| panic!("not JSON: {stdout}"))
    }

    /// The JSON of a command that prints its report and then fails.
    #[track_caller]
    pub fn failed_report(self) -> Value {
        assert_eq!(self.code, Some(1), "{self:?}");
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    /// Asserts an orderly failure with this exit code, and gives stderr.
    #[track_caller]
    pub fn failure(self, code: i32) -> String {
        assert_eq!(self.code, Some(code), "{self:?}");
        assert!(!self.stderr.trim().is_empty() && !self.stderr.contains("panicked"), "{self:?}");
        self.stderr
    }
}
