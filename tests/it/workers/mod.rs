//! Workers. The stories here run on every platform, and those in `unix/` need a Unix shell or signals.

mod apis;
mod files;
mod landing;
mod mock;
#[cfg(unix)]
mod unix;

use std::{
    fs::{self, File},
    path::PathBuf,
};

use tokio::process::Command;

use self::mock::Mock;
use crate::harness::*;

const SANDBOX: &str = "BRIDGE_TEST_SANDBOX";
/// The grants with which a job reaches `$OUT`.
const OUT: &str = "--env OUT --allow-write out";

/// A room with the worker `helper`, which trusts `claude`, and a git repository for its root.
struct Site {
    room: Room,
}

impl Site {
    async fn new() -> Self {
        Self::around(Room::start().await).await
    }

    async fn around(room: Room) -> Self {
        room.cli("agent add helper --provider test --worker --auto-approve claude").await;
        let site = Self { room };
        fs::create_dir(site.path("out")).unwrap();
        site.write("root/notes.txt", "first\n");
        site.write("root/src/lib.rs", "fn answer() {}\n");
        site.write(".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n");
        for line in ["init -q", "add .", "commit -qm First"] {
            site.git(line).await;
        }
        site
    }

    fn path(&self, name: &str) -> PathBuf {
        self.room.path(name)
    }

    fn write(&self, name: &str, content: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|_| panic!("there is no {name}"))
    }

    fn equip(&self, command: &mut Command) {
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.path("")).env("OUT", self.path("out"));
        // This lets a whole run of the tests use another sandbox than the machine's best.
        command.envs(std::env::var_os(SANDBOX).map(|wanted| (SANDBOX, wanted)));
    }

    /// Runs git in the root, and gives what it printed.
    async fn git(&self, line: &str) -> String {
        let mut git = Command::new("git");
        self.equip(clear_environment(git.args(shell_words::split(line).unwrap()).current_dir(self.path("root"))));
        Run::of(&mut git, "").await.success()
    }

    fn command(&self, name: &str, flags: &str) -> Command {
        let mut command = self.room.command(&format!("worker {name} --root root {OUT} {flags}"));
        // A worker needs no database.
        self.equip(command.env("BRIDGE_URL", self.room.url("")).env_remove("BRIDGE_DATABASE_URL"));
        command
    }

    fn spawn(&self, command: &mut Command) -> Running {
        Running::spawn(command.stderr(File::options().create(true).append(true).open(self.path("worker.log")).unwrap()))
    }

    fn start(&self, flags: &str) -> Running {
        self.spawn(&mut self.command("helper", flags))
    }

    fn api_command(&self, mock: &Mock, flags: &str) -> Command {
        let mut command = self.command("helper", flags);
        command.env("OPENAI_BASE_URL", format!("{}/v1", mock.url)).env("OLLAMA_BASE_URL", &mock.url);
        command
    }

    fn on_api(&self, mock: &Mock, flags: &str) -> Running {
        self.spawn(&mut self.api_command(mock, flags))
    }

    /// Claude's consultation, once it has an outcome.
    async fn consult(&self, arguments: Value) -> Value {
        self.room.agent("claude").call("consult", arguments).await
    }

    async fn ask(&self, question: &str) -> Value {
        self.consult(json!({"question": question, "thread": "new"})).await
    }

    /// Waits until `bridge_status` shows this readiness, and gives the worker's entry.
    async fn until_readiness(&self, readiness: &str) -> Value {
        let owner = self.room.owner();
        let mut entry = Value::Null;
        eventually(readiness, async || {
            entry = owner.call("bridge_status", json!({})).await["agents"].find("name", "helper").clone();
            entry["readiness"] == readiness
        })
        .await;
        entry
    }

    /// Runs a command of the owner's that needs git.
    async fn owners(&self, line: &str) -> Run {
        let mut command = self.room.command(line);
        self.equip(&mut command);
        Run::of(&mut command, "").await
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The worker said:\n{}", fs::read_to_string(self.path("worker.log")).unwrap_or_default());
        }
    }
}

#[track_caller]
fn assert_fails(task: &Value, error_type: &str) {
    task.assert_has(json!({"status": "failed", "result": null}));
    assert_eq!(task["run"]["error_type"], error_type, "{task}");
    assert!(task.text("failure").starts_with(error_type), "{task}");
}

#[track_caller]
fn assert_lacks(text: &str, words: &str) {
    assert!(!text.contains(words), "{words:?} in: {text}");
}
