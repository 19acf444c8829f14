//! Workers whose agents are shell scripts.

mod acp;
mod agents;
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

use std::os::unix::fs::PermissionsExt;

use super::*;

/// Starts every scripted program. Run `$n` leaves its stdin and arguments in `$OUT`, outside the root.
const PRELUDE: &str = r#"#!/bin/sh
case "$*" in
    'login status') test ! -e "$OUT/signed-out"; exit ;;
    'exec --help') echo --skip-git-repo-check; exit ;;
    'sessions export '*) echo "$*" >"$OUT/export"; cp "$OUT/session" "$3"; exit ;;
esac
n=$(($(cat "$OUT/runs" 2>/dev/null | wc -l) + 1))
cat >"$OUT/prompt.$n"
printf '%s\n' "$@" >"$OUT/arguments.$n"
echo $n >>"$OUT/runs"
hold() { touch "$OUT/held"; until [ -e "$OUT/go" ]; do sleep 0.05; done; }
"#;

/// Does what follows `Run: ` in the prompt.
const OBEY: &str = r#"eval "$(sed -n 's/^Run: //p' "$OUT/prompt.$n" | head -n 1)"; echo Done"#;

impl Site {
    async fn until_exists(&self, name: &str) {
        eventually(name, async || self.path(name).exists()).await;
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

    /// Each run adds a line. A count that was rewritten would be empty for a moment, while tests poll it.
    fn runs(&self) -> usize {
        fs::read_to_string(self.path("out/runs")).unwrap_or_default().lines().count()
    }

    fn prompt(&self, run: usize) -> String {
        self.read(&format!("out/prompt.{run}"))
    }

    /// Joined by spaces.
    fn arguments(&self, run: usize) -> String {
        self.read(&format!("out/arguments.{run}")).trim().replace('\n', " ")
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

async fn kill(mut worker: Running) {
    worker.signal(nix::sys::signal::SIGKILL);
    worker.exit().await;
}
