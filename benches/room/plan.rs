//! A plan of five steps with an agent that takes no time, from its approval to its landing, beside git's own work.

use std::{
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

use serde_json::json;
use tempfile::TempDir;

use crate::{
    compare,
    jobs::{git, repository},
    milliseconds_since, report,
    server::Room,
};

const SAMPLES: usize = 7;
const STEPS: usize = 5;
const FILES: usize = 2_000;
/// Both the agent and the script run it in each step's checkout.
const WORK: &str = r#"mktemp -p . step-XXXXXXXX | xargs sh -c 'echo "$0" >"$0"'; echo Done"#;
const CHECK: &str = "true";

fn shell(folder: &Path, line: &str) {
    assert!(Command::new("sh").current_dir(folder).args(["-c", line]).output().unwrap().status.success());
}

/// What a script must do for the same result: a checkout, a commit and a check for each step, and one commit at the end.
fn by_script(root: &Path) -> f64 {
    let trees = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let checked = trees.path().join("check");
    git(root, &["worktree", "add", "--detach", checked.to_str().unwrap()]);
    let start = Instant::now();
    let mut base = "HEAD".to_owned();
    for step in 0..STEPS {
        let (tree, branch) = (trees.path().join(step.to_string()), format!("step-{step}"));
        git(root, &["worktree", "add", "-B", &branch, tree.to_str().unwrap(), &base]);
        shell(&tree, WORK);
        git(&tree, &["add", "--all"]);
        git(&tree, &["commit", "-qm", "Step"]);
        git(root, &["worktree", "remove", tree.to_str().unwrap()]);
        git(&checked, &["switch", "--detach", &branch]);
        shell(&checked, CHECK);
        base = branch;
    }
    git(root, &["merge", "--squash", &base]);
    git(root, &["commit", "-qm", "Plan"]);
    milliseconds_since(start)
}

pub async fn run() {
    let (room, root) = (Room::new().await, repository(FILES));
    let root = root.path();
    git(root, &["config", "user.name", "bench"]);
    git(root, &["config", "user.email", "bench@example.invalid"]);
    room.run(&["project", "add", "shop", "--root", root.to_str().unwrap(), "--check", CHECK]);
    // As many as `init` saves for three vendors.
    for name in ["one", "two", "three"] {
        room.run(&[
            "agent",
            "add",
            name,
            "--provider",
            name,
            "--worker",
            "--covers",
            "engineering",
            "--cover-after",
            "0s",
        ]);
        room.run(&["worker", name, "--project", "all", "--save", "--backend", "command", "--", "sh", "-c", WORK]);
    }
    let server = room.serve();
    let (mut owner, mut planner) = (server.connect("owner").await, server.connect("general-manager").await);
    let step = |n: usize| {
        let before = Vec::from_iter(n.checked_sub(1).map(|n| format!("s{n}")));
        json!({ "key": format!("s{n}"), "title": "Step", "instructions": "Work", "assigned_to": "engineering",
            "depends_on": before })
    };

    let (mut times, mut memory) = ([Vec::new(), Vec::new()], Vec::new());
    for n in 0..=SAMPLES {
        let plan = json!({ "title": format!("Plan {n}"), "steps": Vec::from_iter((0..STEPS).map(step)) });
        let plan = json!({ "task_id": planner.call("submit_plan", plan).await["id"] });
        let wait = json!({ "task_id": plan["task_id"], "wait_seconds": 50 });
        let start = Instant::now();
        owner.call("approve_task", plan.clone()).await;
        assert_eq!(owner.call("get_task", wait.clone()).await["check"]["status"], "passed");
        owner.call("approve_task", plan).await;
        assert_eq!(owner.call("get_task", wait).await["landing"]["status"], "landed");
        times[1].push(milliseconds_since(start));
        // Pages that they share are counted once.
        let now = server.memory_with_workers("Pss:").zip(server.memory_with_workers("Pss_File:"));
        memory.extend(now);
        // The workers remove their checkouts after the report.
        tokio::time::sleep(Duration::from_secs(1)).await;
        times[0].push(by_script(root));
    }
    // The first plan made the check's checkout.
    compare("five steps: a script, and a plan", times.map(|times| times[1..].to_vec()), 3.0);
    if let Some((all, mapped)) = memory.into_iter().max_by(|one, other| one.0.total_cmp(&other.0)) {
        let figure = format!("{all:.0} MiB, {mapped:.0} of them the program's file");
        report("the room and its four workers", &figure, "under 64", all < 64.0);
    }
}
