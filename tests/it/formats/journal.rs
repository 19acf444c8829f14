//! Today's worker takes over the journal of the release's, and repeats no work.

use std::fs;

use tokio::process::Command;

use super::{Frozen, Source};
use crate::harness::*;

/// The root as the release's worker left it, with the same commit.
const ROOT: &str = r"
    mkdir -p root/src && cd root && echo first >notes.txt && echo 'fn answer() {}' >src/lib.rs
    export GIT_AUTHOR_DATE=2025-01-01T00:00:00Z GIT_COMMITTER_DATE=2025-01-01T00:00:00Z
    git init -q --template= -b main && git add .
    git -c user.name=Test -c user.email=test@example.invalid commit -qm First
    for phase in idle delivered finished running; do echo done >$phase.txt; done";

#[tokio::test]
async fn a_job_in_each_phase_is_carried_on() {
    let frozen = Frozen::start(Source::Database(1)).await;
    let room = &frozen.room;
    let path = std::env::var_os("PATH").unwrap();
    let mut shell = Command::new("/bin/sh");
    Run::of(shell.args(["-ec", ROOT]).current_dir(room.path("")).env_clear().env("PATH", &path), "").await.success();
    let journal = room.home().join("workers/helper");
    fs::create_dir_all(&journal).unwrap();
    for (name, content) in files_in(&Source::Database(1).file("journal")) {
        fs::write(journal.join(name), content).unwrap();
    }
    fs::write(room.path("prompts"), "").unwrap();
    let mut worker = room.command(
        "worker helper --root root --allow-write prompts --backend command -- sh -c 'cat >>$HOME/prompts; echo Ran.'",
    );
    let _worker = Running::spawn(worker.env("PATH", &path).env("HOME", room.path("")).env("BRIDGE_URL", room.url("")));
    let owner = room.owner();
    let outcome =
        async |title| owner.call("get_task", json!({"task_id": frozen.task(title), "wait_seconds": LONG_WAIT})).await;
    let prompts = || fs::read_to_string(room.path("prompts")).unwrap();

    outcome("Job finished").await.assert_has(json!({"status": "approval_required", "result": "Wrote finished.txt."}));
    outcome("Job claiming").await.assert_has(json!({"status": "approval_required", "result": "Ran."}));
    let interrupted = outcome("Job running").await;
    interrupted["run"].assert_has(json!({"error_type": "interrupted", "partial_execution_possible": true}));
    assert!(interrupted["run"]["changed_files"].items().contains(&json!("running.txt")), "{interrupted}");
    for title in ["Job finished", "Job running", "Job delivered", "Job idle"] {
        assert!(!prompts().contains(title), "{title} was run again");
    }

    room.cli(&format!("reject {} --note Again", frozen.task("Job delivered"))).await;
    assert_eq!(outcome("Job delivered").await["result"], "Ran.");
    assert_says(&prompts(), "Wrote delivered.txt.");

    room.cli(&format!("reassign {}", frozen.task("Job idle"))).await;
    assert_eq!(outcome("Job idle").await["result"], "Ran.");
    assert_says(&prompts(), "idle.txt");
    frozen.assert_reaches_old_head().await;
}
