//! What a worker adds to a job that does nothing, beside git's own work, and what the room stores of a plan's jobs.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use serde_json::json;
use tempfile::TempDir;

use crate::{
    comment, compare, milliseconds_since, percentile, report,
    server::{Room, Server},
};

const SAMPLES: usize = 7;
const NOTHING: [&str; 2] = [env!("CARGO_BIN_EXE_agent-bridge"), "--version"];

/// Its milliseconds.
pub fn git(repository: &Path, arguments: &[&str]) -> f64 {
    let start = Instant::now();
    let mut command = Command::new("git");
    command.current_dir(repository).args(["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]);
    let output = command.args(["-c", "gc.auto=0"]).args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    milliseconds_since(start)
}

pub fn repository(files: usize) -> TempDir {
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    for n in 0..files {
        let module = folder.path().join(format!("module{}", n / 100));
        fs::create_dir_all(&module).unwrap();
        fs::write(module.join(format!("{n}.txt")), comment(n).repeat(10)).unwrap();
    }
    // Git reads a file again and again while it is as young as the index.
    std::thread::sleep(Duration::from_secs(2));
    for arguments in [&["init"][..], &["add", "."], &["commit", "-qm", "Start"]] {
        git(folder.path(), arguments);
    }
    folder
}

fn worker(server: &Server<'_>, name: &str, root: &Path, program: &[&str]) -> tokio::process::Child {
    worker_with(&[], server, name, root, program)
}

fn worker_with(
    flags: &[&str],
    server: &Server<'_>,
    name: &str,
    root: &Path,
    program: &[&str],
) -> tokio::process::Child {
    server.room.run(&["agent", "add", name, "--provider", "bench", "--worker"]);
    let mut command = tokio::process::Command::from(server.room.command(&["worker", name, "--backend", "command"]));
    command.args(flags).arg("--root").arg(root).arg("--").args(program);
    command.env("BRIDGE_URL", server.url());
    command.stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap()
}

/// The milliseconds from the task to its result, which is left for the owner.
async fn job(server: &Server<'_>, worker: &str) -> f64 {
    let mut owner = server.connect("owner").await;
    let start = Instant::now();
    let task = json!({ "assigned_to": worker, "title": "Job", "instructions": "Work", "mode": "write" });
    let id = owner.call("submit_task", task).await["id"].clone();
    let ended = owner.call("get_task", json!({ "task_id": id, "wait_seconds": 50 })).await;
    assert_eq!(ended["status"], "approval_required", "{ended}");
    milliseconds_since(start)
}

pub async fn run() {
    let room = Room::new().await;
    let server = room.serve();
    let small = repository(1);
    let _steady = worker(&server, "steady", small.path(), &NOTHING);
    for _ in 0..59 {
        job(&server, "steady").await;
    }
    let settled_calls = async || {
        tokio::time::sleep(Duration::from_secs(1)).await;
        server.calls_by("steady")
    };
    let before = settled_calls().await;
    job(&server, "steady").await;
    let calls = settled_calls().await - before;
    report("a worker's 60th unapproved job", &format!("{calls} calls"), "under 15", (1..15).contains(&calls));

    sandbox_cost(&server, small.path()).await;

    let large = repository(20_000);
    let _worker = worker(&server, "large", large.path(), &NOTHING);
    let trees = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let mut times = [Vec::new(), Vec::new()];
    for n in 0..SAMPLES {
        let tree = trees.path().join(n.to_string()).display().to_string();
        times[0].push(git(large.path(), &["worktree", "add", "--detach", &tree]));
        times[1].push(job(&server, "large").await);
        // The worker removes its checkout after the report.
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
    compare("20,000 files: git worktree add, and a job", times, 1.5);

    let (few, many) = (bytes_stored(5).await, bytes_stored(50).await);
    let figure = format!("{:.1} times ({:.2} MB, then {:.2} MB)", many / few, few / 1e6, many / 1e6);
    report("stored for 5 reviewed steps, and for 50", &figure, "at most 12", many <= 12.0 * few);
}

/// What the best sandbox of this machine adds to a job.
async fn sandbox_cost(server: &Server<'_>, root: &Path) {
    let _free = worker_with(&["--unconfined"], server, "free", root, &NOTHING);
    let _confined = worker(server, "confined", root, &NOTHING);
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..41 {
        for (times, name) in times.iter_mut().zip(["free", "confined"]) {
            times.push(job(server, name).await);
            // The worker cleans up after the report.
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
    let [free, confined] = times.map(|times| percentile(times, 50));
    let figure = format!("{:.0} ms, or {:.2} times ({free:.0} ms without)", confined - free, confined / free);
    report("what the sandbox adds to a job", &figure, "under 50 ms", confined - free < 50.0);
}

/// How much a chain of reviewed steps adds to a room. Each step writes a file of 26 kB.
async fn bytes_stored(steps: usize) -> f64 {
    let room = Room::on_sqlite();
    let server = room.serve();
    let root = repository(1);
    let write = r#"step=${PWD##*/}; seq -f "line %g of step ${step%???????????}" 1200 >"step-$step.txt"; echo Done"#;
    let _author = worker(&server, "author", root.path(), &["sh", "-c", write]);
    let _reviewer = worker(&server, "reviewer", root.path(), &["sh", "-c", "echo VERDICT: pass"]);
    let size = || {
        let copy = room.path("copy.sqlite");
        room.run(&["backup", "--force", copy.to_str().unwrap()]);
        fs::metadata(copy).unwrap().len() as f64
    };
    let step = |n: usize| {
        let before = Vec::from_iter(n.checked_sub(1).map(|n| format!("s{n}")));
        json!({ "key": format!("s{n}"), "title": "Step", "instructions": "Work", "assigned_to": "author",
            "review_by": "reviewer", "depends_on": before })
    };
    let empty = size();
    let mut owner = server.connect("owner").await;
    let plan =
        owner.call("submit_plan", json!({ "title": "Chain", "steps": Vec::from_iter((0..steps).map(step)) })).await;
    let wait = json!({ "task_id": plan["id"], "wait_seconds": 50 });
    loop {
        let plan = owner.call("get_task", wait.clone()).await;
        if plan["status"] == "approval_required" {
            return size() - empty;
        }
        assert!(plan["steps"].as_array().unwrap().iter().all(|step| step["status"] != "failed"), "{plan}");
    }
}
