//! Workers, driving scripted programs and mock APIs.

mod acp;
mod agents;
mod apis;
mod applying;
mod calls;
mod children;
mod console;
mod consult;
mod contents;
mod covers;
mod files;
mod goals;
mod isolation;
mod jobs;
mod landing;
mod logs;
mod merging;
mod mock;
mod notes;
mod one_command;
mod patches;
mod projects;
mod prompts;
mod pruning;
#[cfg(target_os = "linux")]
mod random_plans;
mod recovery;
mod redaction;
#[cfg(target_os = "linux")]
mod sandbox;
mod saved;
#[cfg(target_os = "linux")]
mod soak;
mod stdio;
mod usage;
mod verdicts;
mod verification;

use std::{
    fs::{self, File},
    os::unix::fs::PermissionsExt,
    path::PathBuf,
};

use tokio::process::Command;

use self::mock::Mock;
use crate::harness::*;

/// Starts every scripted program. Run `$n` leaves its stdin and arguments in `$OUT`, outside the root.
const PRELUDE: &str = r#"#!/bin/sh
case "$*" in
    'login status') test ! -e "$OUT/signed-out"; exit ;;
    'exec --help') echo --skip-git-repo-check; exit ;;
    'sessions export '*) echo "$*" >"$OUT/export"; cp "$OUT/session" "$3"; exit ;;
esac
n=$(($(cat "$OUT/runs" 2>/dev/null) + 1))
cat >"$OUT/prompt.$n"
printf '%s\n' "$@" >"$OUT/arguments.$n"
echo $n >"$OUT/runs"
hold() { touch "$OUT/held"; until [ -e "$OUT/go" ]; do sleep 0.05; done; }
"#;

/// Does what follows `Run: ` in the prompt.
const OBEY: &str = r#"eval "$(sed -n 's/^Run: //p' "$OUT/prompt.$n" | head -n 1)"; echo Done"#;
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
        site.sh("git init -q && git add . && git commit -qm First").await;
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

    async fn until_exists(&self, name: &str) {
        eventually(name, async || self.path(name).exists()).await;
    }

    fn equip(&self, command: &mut Command) {
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.path("")).env("OUT", self.path("out"));
        // This lets a whole run of the tests use another sandbox than the machine's best.
        command.envs(std::env::var_os(SANDBOX).map(|wanted| (SANDBOX, wanted)));
    }

    /// Runs a script in the root.
    async fn sh(&self, script: &str) {
        let mut shell = Command::new("/bin/sh");
        self.equip(shell.args(["-c", script]).current_dir(self.path("root")).env_clear());
        Run::of(&mut shell, "").await.success();
    }

    /// Sets what `./program` does.
    fn script(&self, body: &str) {
        self.write("program.next", &format!("{PRELUDE}{body}\n"));
        fs::set_permissions(self.path("program.next"), fs::Permissions::from_mode(0o755)).unwrap();
        fs::rename(self.path("program.next"), self.path("program")).unwrap();
    }

    fn runs(&self) -> usize {
        fs::read_to_string(self.path("out/runs")).map_or(0, |runs| runs.trim().parse().unwrap())
    }

    fn prompt(&self, run: usize) -> String {
        self.read(&format!("out/prompt.{run}"))
    }

    /// Joined by spaces.
    fn arguments(&self, run: usize) -> String {
        self.read(&format!("out/arguments.{run}")).trim().replace('\n', " ")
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

    /// A worker on the `command` back end.
    fn scripted(&self, body: &str) -> Running {
        self.script(body);
        self.start("--backend command -- ./program")
    }

    /// Adds a worker that runs its own script, which gets the prompt in `$OUT/NAME.prompt`.
    async fn hire(&self, name: &str, terms: &str, flags: &str, body: &str) -> Running {
        self.room.cli(&format!("agent add {name} --provider {name} --worker {terms}")).await;
        self.write(&format!("{name}.sh"), &format!("cat >\"$OUT/{name}.prompt\"\n{body}\n"));
        self.start_hired(name, flags)
    }

    fn start_hired(&self, name: &str, flags: &str) -> Running {
        let script = self.path(&format!("{name}.sh"));
        let mut command = self
            .room
            .command(&format!("worker {name} {OUT} {flags} --backend command -- /bin/sh '{}'", script.display()));
        self.equip(command.env("BRIDGE_URL", self.room.url("")).env_remove("BRIDGE_DATABASE_URL"));
        self.spawn(&mut command)
    }

    async fn until(&self, task: &str, condition: impl Fn(&Value) -> bool) -> Value {
        let owner = self.room.owner();
        let mut seen = Value::Null;
        let waited = tokio::time::timeout(PATIENCE, async {
            while !condition(&seen) {
                tokio::time::sleep(std::time::Duration::from_millis(50)).await;
                seen = owner.task(task).await;
            }
        });
        assert!(waited.await.is_ok(), "gave up waiting: {seen}");
        seen
    }

    async fn until_status(&self, task: &str, status: &str) -> Value {
        self.until(task, |task| task["status"] == status).await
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

    /// Has the owner queue a job, and gives its id.
    async fn submit(&self, mode: &str) -> String {
        self.room.owner().submit_with("helper", "Rename the module", json!({"mode": mode})).await.id()
    }

    async fn outcome(&self, task: &str) -> Value {
        self.room.owner().call("get_task", json!({"task_id": task, "wait_seconds": LONG_WAIT})).await
    }

    async fn job(&self, mode: &str) -> Value {
        self.outcome(&self.submit(mode).await).await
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

    async fn until_ready(&self, name: &str) {
        let owner = self.room.owner();
        eventually(name, async || {
            owner.call("bridge_status", json!({})).await["agents"].find("name", name)["ready"] == true
        })
        .await;
    }

    /// A worker that does what follows `Run: ` in its prompt.
    fn obedient(&self, flags: &str) -> Running {
        self.script(OBEY);
        self.start(&format!("{flags} --backend command -- ./program"))
    }

    /// The same under another name. It passes every review.
    async fn hire_obedient(&self, name: &str, terms: &str, flags: &str) -> Running {
        let obey = format!(r#"eval "$(sed -n '/^## Under review/q; s/^Run: //p' "$OUT/{name}.prompt" | head -n 1)""#);
        self.hire(name, terms, flags, &format!("{obey}; echo 'VERDICT: pass'")).await
    }

    /// Queues a script for an obedient worker. Its result needs no approval.
    async fn order(&self, to: &str, script: &str, depends_on: &[&str]) -> String {
        self.order_with(to, script, json!({"depends_on": depends_on})).await
    }

    async fn order_with(&self, to: &str, script: &str, mut terms: Value) -> String {
        terms["instructions"] = format!("Run: {script}").into();
        terms["requires_completion_approval"] = terms["requires_completion_approval"].as_bool().unwrap_or(false).into();
        self.room.owner().submit_with(to, "Job", terms).await.id()
    }

    /// Has `helper` run a script, and gives the task once it has an outcome.
    async fn run(&self, script: &str, depends_on: &[&str]) -> Value {
        self.outcome(&self.order("helper", script, depends_on).await).await
    }

    /// Runs a command of the owner's that needs git.
    async fn owners(&self, line: &str) -> Run {
        let mut command = self.room.command(line);
        self.equip(&mut command);
        Run::of(&mut command, "").await
    }

    async fn apply(&self, task: &str, folder: &str) -> Run {
        self.owners(&format!("apply {task} --repo {folder}")).await
    }

    fn has_checkouts(&self) -> bool {
        let mut workers = fs::read_dir(self.path(".local/share/agent-bridge-checkouts")).unwrap();
        workers.any(|worker| worker.unwrap().path().read_dir().unwrap().next().is_some())
    }

    /// Starts a killed server again, where the worker looks for it.
    async fn revive_room(&mut self) {
        self.revive_room_with("").await;
    }

    async fn revive_room_with(&mut self, flags: &str) {
        let port = self.room.address().rsplit(':').next().unwrap();
        let mut serve = self.room.command(&format!("serve --port {port} {flags}"));
        self.room.launch(&mut serve).await;
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The worker said:\n{}", fs::read_to_string(self.path("worker.log")).unwrap_or_default());
        }
    }
}

async fn stop(mut worker: Running) {
    worker.signal(nix::sys::signal::SIGTERM);
    assert!(worker.exit().await.success());
}

async fn kill(mut worker: Running) {
    worker.signal(nix::sys::signal::SIGKILL);
    worker.exit().await;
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
