//! A project's checks and landings, done by the worker that `serve` runs for it.

mod branch;
mod checks;
mod github;
mod plans;
#[cfg(target_os = "linux")]
mod soak;

use super::*;

/// Notes each run outside the checkout, and fails on any text file that has a bug.
const CHECK: &str = r#"echo run >>OUT/checks
if grep -n BUG ./*.txt; then echo 'FAILED: there is a bug'; exit 1; fi
"#;

impl Site {
    /// The root is the project `shop`, which `check.sh` checks. `flags` are for `project set`.
    async fn with_checks(flags: &str) -> Self {
        Self::new().await.checked(flags).await
    }

    async fn checked(mut self, flags: &str) -> Self {
        self.write("root/check.sh", &CHECK.replace("OUT", &format!("'{}'", self.path("out").display())));
        self.write("root/.gitignore", "cache/\n");
        self.sh("git add . && git commit -qm 'Add the check'").await;
        self.owners("project add shop --root root --check 'sh check.sh' --allow-write out").await.success();
        self.owners(&format!("project set shop {flags}")).await.success();
        // A server that is running would take a few seconds to notice the project.
        self.room.kill().await;
        self.revive_with_projects("").await;
        self
    }

    async fn revive_with_projects(&mut self, flags: &str) {
        let port = self.room.address().rsplit(':').next().unwrap();
        let mut serve = self.room.command(&format!("serve --port {port} {flags}"));
        self.equip(&mut serve);
        self.room.launch(&mut serve).await;
    }

    fn check_runs(&self) -> usize {
        fs::read_to_string(self.path("out/checks")).unwrap_or_default().lines().count()
    }

    /// What a command prints in the root.
    async fn said_by(&self, script: &str) -> String {
        let mut shell = Command::new("/bin/sh");
        self.equip(shell.args(["-c", script]).current_dir(self.path("root")).env_clear());
        Run::of(&mut shell, "").await.success().trim().into()
    }

    /// Has `helper` run a script, and gives the task once its result waits for the owner.
    async fn result_of(&self, script: &str, depends_on: &[&str]) -> Value {
        let terms = json!({"requires_completion_approval": true, "depends_on": depends_on});
        self.until_status(&self.order_with("helper", script, terms).await, "approval_required").await
    }

    /// Runs one of the owner's commands on a task, and gives the task once its landing has come to something.
    async fn landing_after(&self, command: &str, task: &str) -> Value {
        assert_eq!(self.room.cli(&format!("{command} {task}")).await["landing"]["status"], "waiting");
        self.until(task, |task| task["landing"]["status"].as_str().is_some_and(|status| status != "waiting")).await
    }

    async fn until_landing(&self, task: &str, status: &str) -> Value {
        self.until(task, |task| task["landing"]["status"] == status).await
    }

    async fn needs(&self) -> Vec<Value> {
        self.room.owner().inbox().await.each("kind")
    }

    /// Has a chat report a commit for a new task, and gives the task's id.
    async fn report_commit(&self, commit: &str) -> String {
        let task = self.room.held_by("codex", "codex", "By hand").await;
        self.room
            .agent("codex")
            .call("report_result", json!({"task_id": task, "result": "Done", "commit": commit}))
            .await;
        task
    }

    async fn assert_is_sound(&self) {
        self.room.assert_verifies().await;
        assert_says(&self.room.run("doctor").await.stdout, "they agree with the log");
    }
}
