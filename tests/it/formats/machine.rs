//! The saved workers, journals, checkouts and repository of format 2 carry on under today's program.

use std::fs;

use sha2::{Digest, Sha256};
use tokio::process::Command;

use super::{Frozen, Source};
use crate::harness::*;

struct Machine(Frozen);

impl Machine {
    /// Unpacks it beside the room, whose `serve` then runs the saved workers.
    async fn start() -> Self {
        let source = Source::Database(2);
        let mut machine = Self(Frozen::place(Room::empty(), source).await);
        let Frozen { room, facts, .. } = &machine.0;
        let (old, new) = (facts.text("machine"), room.path("").canonicalize().unwrap());
        let mark = &hex::encode(Sha256::digest(new.join("home").to_str().unwrap()))[..8];
        let unpack = format!(
            "tar --no-same-owner -xzf '{archive}'
            grep -rl {old} home/workers .local | while read -r file; do sed 's|{old}|{new}|g' $file >next; mv next $file; done
            for folder in .local/share/agent-bridge-checkouts/*; do mv $folder ${{folder%-*}}-{mark}; done
            # Only these may note their prompts. The other workers' files stay as they were saved.
            touch prompts
            for file in home/workers/*-finished.toml home/workers/*-claiming.toml; do echo 'allow-write = [\"{new}/prompts\"]' >>$file; done",
            archive = source.file("machine.tar.gz").display(),
            new = new.display(),
        );
        machine.sh(&unpack).await;
        let mut serve = machine.command("serve --port 0 --allow-private-callbacks true");
        machine.0.room.launch(&mut serve).await;
        machine
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.0.room.command(line);
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command
    }

    async fn cli(&self, line: &str) -> String {
        Run::of(&mut self.command(line), "").await.success()
    }

    async fn sh(&self, script: &str) {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-ec", script]).current_dir(self.0.room.path("")).env_clear();
        Run::of(shell.env("PATH", std::env::var_os("PATH").unwrap()), "").await.success();
    }

    async fn outcome(&self, title: &str) -> Value {
        let task = self.0.task(title);
        let show = async || serde_json::from_str::<Value>(&self.cli(&format!("show {task}")).await).unwrap();
        eventually(title, async || !["queued", "claimed"].contains(&show().await.text("status"))).await;
        show().await
    }

    /// Approves the task once it has a result, applies it, and gives the owner's file.
    async fn take(&self, title: &str, file: &str) -> String {
        let task = self.outcome(title).await.id();
        assert_says(&self.cli(&format!("diff {task} --repo root")).await, file);
        self.cli(&format!("approve {task}")).await;
        self.cli(&format!("apply {task} --repo root")).await;
        fs::read_to_string(self.0.room.path("root").join(file)).unwrap()
    }
}

#[tokio::test]
async fn work_in_each_phase_is_read_sent_back_and_applied() {
    let machine = Machine::start().await;
    let Frozen { room, .. } = &machine.0;
    for kind in ["within", "apart"] {
        let title = |phase: &str| format!("{kind} {phase}");
        let take = async |phase: &str| machine.take(&title(phase), &format!("{kind}-{phase}.txt")).await;
        let interrupted = machine.outcome(&title("running")).await;
        assert_eq!(interrupted["run"]["error_type"], "interrupted");
        assert!(
            interrupted["run"]["changed_files"].items().contains(&json!(format!("{kind}-running.txt"))),
            "{interrupted}"
        );

        for phase in ["waiting", "claiming", "finished"] {
            assert_eq!(take(phase).await, "done\n", "{kind} {phase}");
        }
        machine.cli(&format!("reject {} --note Again", machine.0.task(&title("delivered")))).await;
        assert_eq!(take("delivered").await, "done\ndone\n");
        for phase in ["idle", "running"] {
            machine.cli(&format!("reassign {}", machine.0.task(&title(phase)))).await;
            assert_eq!(take(phase).await, "half\n", "{kind} {phase}");
        }
    }
    assert_eq!(machine.take("apart paused", "paused.txt").await, "half\n");
    assert_eq!(machine.take("Plan", "c.txt").await, "a\nb\n");
    assert!(!room.path("root/stub.txt").exists());
    let prompts = fs::read_to_string(room.path("prompts")).unwrap();
    assert!(prompts.contains(" claiming\n") && !prompts.contains(" finished\n"), "a finished job ran again");
    let checkouts = room.path(".local/share/agent-bridge-checkouts");
    eventually("the checkouts to go", async || files_in(&checkouts).is_empty()).await;
    machine.0.assert_reaches_old_head().await;
}

#[tokio::test]
async fn its_plan_applies_in_a_clone_and_a_redaction_reaches_the_copies_of_a_step() {
    let machine = Machine::start().await;
    let plan = machine.0.task("Plan");
    machine.sh("git clone -q --single-branch --no-local root clone").await;
    machine.cli(&format!("approve {plan}")).await;
    machine.cli(&format!("apply {plan} --repo clone")).await;
    machine.sh("test \"$(git -C clone status --short | xargs)\" = '?? a.txt ?? b.txt ?? c.txt'").await;

    let copies = async || {
        let chunks = machine.0.room.database().texts("SELECT data FROM file_chunks").await;
        let decoded =
            chunks.iter().map(|chunk| base64::Engine::decode(&base64::prelude::BASE64_STANDARD, chunk).unwrap());
        decoded.filter(|patch| String::from_utf8_lossy(patch).contains("+++ b/b.txt")).count()
    };
    assert!(copies().await > 1);
    machine.cli(&format!("redact task {}", machine.0.task("Step b"))).await;
    assert_eq!(copies().await, 0);
}
