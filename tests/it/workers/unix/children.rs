//! What a back end's program gets, and how it ends.

use std::os::unix::fs::OpenOptionsExt;

use super::*;

/// A child, one that ignores TERM, and an orphan in a process group of its own. Each holds a pipe open while it lives,
/// since a process's id means nothing outside its sandbox.
const FAMILY: &str = r#"
mkfifo "$OUT/alive"; exec 3<>"$OUT/alive"
sleep 300 &
(trap '' TERM; exec sleep 300) &
bash -c 'set -m; sleep 300 &'
"#;

async fn assert_family_ends(site: &Site) {
    let opening = || File::options().write(true).custom_flags(nix::libc::O_NONBLOCK).open(site.path("out/alive"));
    let has_no_reader = |cause: std::io::Error| cause.raw_os_error() == Some(nix::libc::ENXIO);
    eventually("every descendant to end", async || opening().is_err_and(has_no_reader)).await;
}

/// A worker in the middle of a job that has descendants.
async fn busy() -> (Site, Running, String) {
    let site = Site::new().await;
    let worker = site.scripted(&format!("{FAMILY}hold"));
    let task = site.submit("write").await;
    site.until_exists("out/held").await;
    (site, worker, task)
}

#[tokio::test]
async fn descendants_end_on_a_timeout() {
    let site = Site::new().await;
    let _worker = site.scripted(&format!("{FAMILY}hold"));
    assert_fails(&site.consult(json!({"question": "Why?", "timeout_seconds": 3})).await, "timeout");
    assert_family_ends(&site).await;
}

#[tokio::test]
async fn descendants_end_on_a_cancellation_and_the_worker_goes_on() {
    let (site, _worker, task) = busy().await;
    site.room.cli(&format!("cancel {task}")).await;
    assert_family_ends(&site).await;
    site.script("echo Yes.");
    assert_eq!(site.ask("Free again?").await["result"], "Yes.");
    assert_eq!(site.outcome(&task).await["status"], "cancelled");
}

#[tokio::test]
async fn descendants_end_on_a_lost_claim() {
    let (site, _worker, task) = busy().await;
    site.room.cli(&format!("reassign {task} --to dot")).await;
    assert_family_ends(&site).await;
    site.room.owner().task(&task).await.assert_has(json!({"status": "queued", "assigned_to": "dot"}));
}

#[tokio::test]
async fn descendants_end_on_shutdown() {
    let (site, worker, task) = busy().await;
    worker.stop().await;
    assert_family_ends(&site).await;
    assert_says(site.outcome(&task).await.text("failure"), "was stopped");
}

#[tokio::test]
async fn descendants_end_when_the_worker_is_killed() {
    let (site, worker, _) = busy().await;
    kill(worker).await;
    assert_family_ends(&site).await;
}

#[tokio::test]
async fn what_a_finished_program_left_behind_ends_too() {
    let site = Site::new().await;
    let _worker = site.scripted(&format!("{FAMILY}echo Done"));
    assert_eq!(site.ask("Why?").await["result"], "Done");
    assert_family_ends(&site).await;
}

#[tokio::test]
async fn a_child_gets_no_setting_of_the_rooms_and_a_private_temporary_folder() {
    let site = Site::new().await;
    site.script(r#"env >"$OUT/env"; touch "$TMPDIR/probe" && ls -ld "$TMPDIR""#);
    let mut command = site.command("helper", "--env KEPT --backend command -- ./program");
    command.env("BRIDGE_HELPER_TOKEN", site.room.token("helper")).env("TMPDIR", site.path("missing"));
    let _worker = site.spawn(command.env("KEPT", "yes"));
    let task = site.ask("Where?").await;
    assert!(task.text("result").starts_with("drwx------"), "{task}");
    let environment = site.read("out/env");
    assert_lacks(&environment, "BRIDGE_");
    assert_says(&environment, "KEPT=yes");
    let folder = environment.lines().find_map(|line| line.strip_prefix("TMPDIR=")).unwrap();
    assert!(!fs::exists(folder).unwrap());
}

#[tokio::test]
async fn a_flood_on_stderr_before_stdin_is_read_blocks_nothing() {
    let site = Site::new().await;
    let flood = "yes $(seq 30) | head -c 4000000 >&2; grep -q FAIL && { echo last words >&2; exit 3; }; echo Done";
    let _worker = site.start(&format!("--backend command -- sh -c '{flood}'"));
    assert_eq!(site.ask(&"long ".repeat(60_000)).await["result"], "Done");
    let failed = site.ask("FAIL").await;
    assert_fails(&failed, "backend_error");
    assert!(failed.text("failure").ends_with("last words") && failed.text("failure").len() < 5_000, "{failed}");
}

#[tokio::test]
async fn no_text_of_a_task_becomes_a_flag_or_meets_a_shell() {
    let site = Site::new().await;
    let text = "--yolo $(touch a) `touch b`; touch c";
    site.write("root/--help/--yolo", "");
    let question = json!({"question": text, "files": ["--yolo"], "cwd": "--help"});
    let worker = site.codex("say Fine; complete");
    assert_eq!(site.consult(question.clone()).await["status"], "completed");
    assert_says(&site.prompt(1), text);
    assert_lacks(&site.arguments(1), "--yolo");
    assert_lacks(&site.arguments(1), " --help");
    site.room.agent("claude").refused("invalid_argument", "consult", json!({"question": "Q", "model": "--yolo"})).await;
    worker.stop().await;

    let _worker = site.hermes(r#"echo "$# $1 $2 ${3%%=*}""#);
    site.consult(question).await.assert_has(json!({"status": "completed", "result": "3 chat -Q --query"}));
}

#[tokio::test]
async fn secrets_in_an_answer_or_a_failure_are_masked() {
    let site = Site::new().await;
    let key = format!("ghp_{}", "a1B2c3".repeat(6));
    site.write("out/leak", &format!("{key} {} a\0b", site.room.token("dot")));
    site.script(r#"cat "$OUT/leak"; echo " $MY_API_KEY"; cat "$OUT/leak" >&2; [ $n = 1 ]"#);
    let mut command = site.command("helper", "--env MY_API_KEY --backend command -- ./program");
    let _worker = site.spawn(command.env("MY_API_KEY", "of-no-known-form"));
    assert_eq!(site.ask("One?").await["result"], "<SECRET> <SECRET> a\u{fffd}b <SECRET>");
    let failed = site.ask("Two?").await;
    assert_says(failed.text("failure"), "<SECRET>");
    assert_lacks(&format!("{failed}{}", site.read("worker.log")), &key);
}
