//! What the room adds to a check that does nothing, and to a landing, beside `git status`.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    client::Connection,
    compare,
    jobs::{git, repository},
    milliseconds_since,
    server::Room,
};

const SAMPLES: usize = 9;

/// The milliseconds from `start` until the task is so.
async fn until(owner: &mut Connection, id: &Value, start: Instant, is_so: impl Fn(&Value) -> bool) -> f64 {
    loop {
        let task = owner.call("get_task", json!({ "task_id": id })).await;
        if is_so(&task) {
            assert_eq!(task["check"]["status"], "passed", "{task}");
            return milliseconds_since(start);
        }
        assert!(start.elapsed() < Duration::from_mins(1), "{task}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

pub async fn run() {
    let (room, root) = (Room::new().await, repository(20_000));
    let (root, clone) = (root.path(), TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
    git(root, &["config", "user.name", "bench"]);
    git(root, &["config", "user.email", "bench@example.invalid"]);
    git(root, &["worktree", "add", "--detach", clone.path().to_str().unwrap()]);
    room.run(&["project", "add", "large", "--root", root.to_str().unwrap(), "--check", "true"]);
    let server = room.serve();
    let (mut owner, mut chat) = (server.connect("owner").await, server.connect("codex").await);

    let (mut statuses, mut checks, mut landings) = (Vec::new(), Vec::new(), Vec::new());
    for n in 0..=SAMPLES {
        for (folder, file) in [(clone.path(), format!("module{n}/work.txt")), (root, format!("module{n}/own.txt"))] {
            std::fs::write(folder.join(&file), "New").unwrap();
            git(folder, &["add", &file]);
            git(folder, &["commit", "-qm", &file]);
        }
        // Git reads a file again while it is as young as the index, which would flatter the ratios.
        tokio::time::sleep(Duration::from_secs(2)).await;
        statuses.push(git(root, &["status"]));

        let head = std::process::Command::new("git").current_dir(&clone).args(["rev-parse", "HEAD"]).output().unwrap();
        let commit = String::from_utf8(head.stdout).unwrap();
        let task = json!({ "assigned_to": "codex", "title": format!("Change {n}"), "instructions": "Work" });
        let id = owner.call("submit_task", task).await["id"].clone();
        chat.call("claim_task", json!({ "task_id": id })).await;
        let start = Instant::now();
        chat.call("report_result", json!({ "task_id": id, "result": "Done", "commit": commit.trim() })).await;
        checks.push(until(&mut owner, &id, start, |task| task["status"] == "approval_required").await);

        // The owner has committed meanwhile, so the landing merges, and checks a new tree.
        let start = Instant::now();
        owner.call("approve_task", json!({ "task_id": id })).await;
        landings.push(until(&mut owner, &id, start, |task| task["landing"]["status"] == "landed").await);
        git(clone.path(), &["fetch", root.to_str().unwrap(), "HEAD"]);
        git(clone.path(), &["switch", "--detach", "FETCH_HEAD"]);
    }
    // The first check made the checkout.
    let warm = |times: &[f64]| times[1..].to_vec();
    compare("20,000 files: git status, and a warm check", [warm(&statuses), warm(&checks)], 10.0);
    compare("20,000 files: git status, and a landing", [warm(&statuses), warm(&landings)], 10.0);
}
