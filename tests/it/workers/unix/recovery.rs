//! Failures in the middle of a job, none of which may lose or replay work.

use super::*;

const REMAINDER: &str = "only what remains";

#[tokio::test]
async fn a_transient_failure_that_changed_nothing_is_retried_twice() {
    let site = Site::new().await;
    let _worker = site.scripted("[ $n = 2 ] && echo Done || exit 75");
    let task = site.job("write").await;
    assert_eq!((task.text("result"), &task["run"]["partial_execution_possible"]), ("Done", &json!(false)));
    assert_eq!(site.prompt(1), site.prompt(2));

    assert_fails(&site.job("write").await, "unreachable");
    assert_eq!(site.runs(), 5);
}

#[tokio::test]
async fn a_stack_trace_is_not_taken_for_a_transient_failure() {
    let site = Site::new().await;
    let _worker = site.scripted("echo 'deploy.py, line 500, at a.js:429:7: no temporary file' >&2; exit 1");
    assert_fails(&site.job("write").await, "backend_error");
    assert_eq!(site.runs(), 1);
}

#[tokio::test]
async fn after_a_change_the_job_goes_on_in_a_fresh_thread() {
    let site = Site::new().await;
    let _worker =
        site.codex("touch step-$n; [ $n = 1 ] && fail 'last status: 429 Too Many Requests'; say Done; complete");
    let task = site.job("write").await;
    assert_eq!(task["result"], "Done");
    task["run"].assert_has(json!({"partial_execution_possible": true, "changed_files": ["step-1", "step-2"],
        "interrupted_thread_id": agents::thread(1), "thread_id": agents::thread(2)}));
    assert_lacks(&site.arguments(2), "resume");
    ["Rename the module", "- step-1", REMAINDER].iter().for_each(|words| assert_says(&site.prompt(2), words));
}

#[tokio::test]
async fn it_goes_on_only_once_each_time_that_the_owner_assigns_it() {
    let site = Site::new().await;
    let _worker = site.scripted("echo $n >>notes.txt; exit 75");
    let task = site.job("write").await;
    assert_fails(&task, "unreachable");
    assert_eq!((site.runs(), &task["run"]["partial_execution_possible"]), (2, &json!(true)));

    // These edits add no path to those already changed.
    site.room.cli(&format!("reassign {}", task.id())).await;
    assert_fails(&site.outcome(&task.id()).await, "unreachable");
    assert_eq!(site.runs(), 4);
}

#[tokio::test]
async fn a_timeout_is_never_retried_and_keeps_its_thread() {
    let site = Site::new().await;
    site.script(&format!("{}touch half; hold", agents::CODEX));
    let _worker = site.start("--backend codex --program ./program --timeout 3s");
    let task = site.job("write").await;
    assert_fails(&task, "timeout");
    task["run"].assert_has(json!({"partial_execution_possible": true, "thread_id": agents::thread(1)}));
    assert_fails(&site.consult(json!({"question": "Why?", "timeout_seconds": 2})).await, "timeout");
    assert_eq!(site.runs(), 2);
}

#[tokio::test]
async fn a_write_job_that_was_cut_off_is_not_replayed_even_if_it_changed_no_file() {
    let site = Site::new().await;
    let worker = site.scripted("hold");
    let task = site.submit("write").await;
    site.until_exists("out/held").await;
    worker.stop().await;
    let _worker = site.scripted("echo Done");
    site.room.cli(&format!("reassign {task}")).await;
    assert_eq!(site.outcome(&task).await["result"], "Done");
    assert_says(&site.prompt(2), REMAINDER);
}

#[tokio::test]
async fn a_write_job_whose_worker_died_waits_for_the_owner_and_then_goes_on() {
    let site = Site::new().await;
    // Its last change comes after the next worker has started.
    let worker = site.codex("exec 2>/dev/null; trap 'sleep 1; touch half; exit' TERM; hold");
    let task = site.submit("write").await;
    site.until_exists("out/held").await;
    kill(worker).await;

    let _worker = site.codex("touch rest; say Done; complete");
    let failed = site.outcome(&task).await;
    assert_fails(&failed, "interrupted");
    failed["run"].assert_has(json!({"partial_execution_possible": true, "changed_files": ["half"]}));
    assert_eq!(site.runs(), 1);
    assert_says(site.room.owner().inbox().await.find("kind", "failed").text("warning"), "part of this job");

    site.room.cli(&format!("reassign {task} --note 'Keep the old name too'")).await;
    assert_eq!(site.outcome(&task).await["run"]["changed_files"], json!(["half", "rest"]));
    ["- half", REMAINDER, "Keep the old name"].iter().for_each(|words| assert_says(&site.prompt(2), words));
    assert_lacks(&site.arguments(2), "resume");
}

#[tokio::test]
async fn a_dead_workers_write_job_is_not_replayed_even_without_its_journal() {
    let site = Site::new().await;
    let worker = site.scripted("touch half; hold");
    let task = site.submit("write").await;
    site.until_exists("out/held").await;
    kill(worker).await;
    fs::remove_dir_all(site.path("home/workers")).unwrap();

    let _worker = site.scripted("echo Done");
    assert_fails(&site.outcome(&task).await, "interrupted");
    site.room.cli(&format!("reassign {task}")).await;
    assert_eq!(site.outcome(&task).await["result"], "Done");
    ["None of its changes", REMAINDER].iter().for_each(|words| assert_says(&site.prompt(2), words));
}

#[tokio::test]
async fn another_worker_is_told_what_the_first_one_changed() {
    let site = Site::new().await;
    site.room.cli("agent add other --provider test --worker").await;
    let worker = site.scripted("[ $n = 1 ] && { touch half; hold; }; touch rest; echo Done");
    let task = site.submit("write").await;
    site.until_exists("out/held").await;
    worker.stop().await;
    assert_fails(&site.outcome(&task).await, "interrupted");

    let _other = site.spawn(&mut site.command("other", "--backend command -- ./program"));
    site.room.cli(&format!("reassign {task} --to other")).await;
    assert_eq!(site.outcome(&task).await["run"]["changed_files"], json!(["half", "rest"]));
    ["- half", REMAINDER].iter().for_each(|words| assert_says(&site.prompt(2), words));
}

#[tokio::test]
async fn a_read_only_job_simply_runs_again_after_a_death_or_a_shutdown() {
    let site = Site::new().await;
    let task = site.submit("read_only").await;
    let worker = site.scripted("hold");
    site.until_exists("out/held").await;
    kill(worker).await;
    let worker = site.scripted("hold");
    eventually("the second run", async || site.runs() == 2).await;
    worker.stop().await;
    assert_eq!(site.room.owner().task(&task).await["status"], "queued");

    let _worker = site.scripted("echo Found");
    assert_eq!(site.outcome(&task).await["result"], "Found");
    assert_eq!(site.prompt(1), site.prompt(3));
}

#[tokio::test]
async fn a_result_that_is_sent_back_resumes_its_thread_with_the_note() {
    let site = Site::new().await;
    let body = r#"touch step-$n; say "Version $n"; complete"#;
    let worker = site.codex(body);
    let task = site.job("write").await.id();
    worker.stop().await;
    site.room.cli(&format!("reject {task} --note 'Add a test'")).await;

    let _worker = site.codex(body);
    let revised = site.outcome(&task).await;
    revised.assert_has(json!({"status": "approval_required", "result": "Version 2"}));
    assert_eq!(revised["run"]["changed_files"], json!(["step-1", "step-2"]));
    assert_says(&site.arguments(2), &format!("resume {}", agents::thread(1)));
    assert_says(&site.prompt(2), "Add a test");
    assert_lacks(&site.prompt(2), "Rename the module");
}

#[tokio::test]
async fn a_revision_is_told_its_task_when_the_first_answer_is_over_the_budget() {
    let site = Site::new().await;
    let _worker = site.scripted("seq 50000");
    let task = site.job("write").await.id();
    site.room.cli(&format!("reject {task} --note Shorter")).await;
    site.outcome(&task).await;
    ["Shorter", "Rename the module"].iter().for_each(|words| assert_says(&site.prompt(2), words));
}

#[tokio::test]
async fn a_failed_revision_does_not_make_the_job_start_over() {
    let site = Site::new().await;
    let _worker = site.scripted("case $n in 1) touch whole ;; 2) exit 1 ;; esac; echo Done");
    let task = site.job("write").await.id();
    site.room.cli(&format!("reject {task} --note 'Add a test'")).await;
    assert_fails(&site.outcome(&task).await, "backend_error");
    site.room.cli(&format!("reassign {task}")).await;
    assert_eq!(site.outcome(&task).await["result"], "Done");
    ["- whole", REMAINDER, "Add a test"].iter().for_each(|words| assert_says(&site.prompt(3), words));
}

#[tokio::test]
async fn a_job_runs_on_through_a_restart_of_the_room() {
    let mut site = Site::new().await;
    let _worker = site.scripted("hold; echo Done");
    let task = site.submit("write").await;
    site.until_exists("out/held").await;
    site.room.kill().await;
    site.revive_room().await;
    site.write("out/go", "");
    assert_eq!((site.outcome(&task).await.text("result"), site.runs()), ("Done", 1));
    assert_eq!(site.ask("Still there?").await["result"], "Done");
}

#[tokio::test]
async fn a_result_finished_while_the_room_is_down_is_kept_on_disk() {
    let mut site = Site::new().await;
    let worker = site.scripted("hold; touch made; echo Hard-won");
    let task = site.submit("write").await;
    site.until_exists("out/held").await;
    site.room.kill().await;
    site.write("out/go", "");
    site.sh(r#"until grep -qs Hard-won ../home/workers/helper/*.json; do sleep 0.05; done"#).await;
    kill(worker).await;

    site.room.serve().await;
    let _worker = site.scripted("echo Replayed");
    let task = site.outcome(&task).await;
    assert_eq!((task.text("result"), &task["run"]["changed_files"], site.runs()), ("Hard-won", &json!(["made"]), 1));
    site.room.assert_verifies().await;
}

#[tokio::test]
async fn an_answer_that_a_proxy_refuses_is_kept_and_fails_its_task() {
    let site = Site::new().await;
    let room = site.room.url("/mcp");
    let forward = async move |headers: axum::http::HeaderMap, body: String| {
        http().post(&room).headers(headers).body(body).send().await.unwrap().text().await.unwrap()
    };
    let proxy = axum::Router::new().fallback(forward).layer(axum::extract::DefaultBodyLimit::max(10_000));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, proxy).into_future());

    site.script("seq 5000");
    let _worker = site.spawn(site.command("helper", "--backend command -- ./program").env("BRIDGE_URL", address));
    let task = site.job("read_only").await;
    assert_fails(&task, "backend_error");
    let (_, kept_in) = task.text("failure").trim_end_matches('.').split_once("keeps it in ").unwrap();
    assert!(site.read(kept_in).ends_with("\n5000"));
}

#[tokio::test]
async fn a_send_back_after_a_restore_into_a_new_home_is_taken_up_at_once() {
    let site = Site::new().await;
    let worker = site.scripted("echo $n >>work; echo Done");
    let task = site.job("write").await.id();
    worker.stop().await;
    site.sh("rm -r ../home/workers ../.local; git clone -q --single-branch --no-local . ../clone").await;
    site.room.cli(&format!("reject {task} --note More")).await;
    let mut moved = site.room.command(&format!("worker helper --root clone {OUT} --backend command -- ./program"));
    site.equip(moved.env("BRIDGE_URL", site.room.url("")));
    let _worker = site.spawn(&mut moved);
    assert_eq!(site.outcome(&task).await["run"]["change_totals"]["lines_added"], 2);
    assert_says(&site.prompt(2), "was sent back");
}

#[tokio::test]
async fn a_read_only_job_that_keeps_ending_its_worker_fails() {
    let site = Site::new().await;
    let task = site.submit("read_only").await;
    for signal in ["KILL", "TERM", "TERM", "TERM"] {
        site.script(&format!("kill -{signal} $PPID; sleep 60"));
        site.start("--unconfined --backend command -- ./program").exit().await;
    }
    assert_fails(&site.outcome(&task).await, "interrupted");
    assert_eq!(site.runs(), 4);
}

#[tokio::test]
async fn an_attachment_that_does_not_fit_the_disk_fails_its_job_and_no_other() {
    let site = Site::new().await;
    site.write("large.txt", &"a".repeat(2 << 20));
    let task = site.submit("read_only").await;
    site.room.cli(&format!("file add --task {task} large.txt")).await;
    site.script("echo Done");
    let mut worker = site
        .room
        .command_with_space("2000", &format!("worker helper --root root {OUT} --backend command -- ./program"));
    site.equip(worker.env("BRIDGE_URL", site.room.url("")));
    let _worker = site.spawn(&mut worker);
    assert_says(site.outcome(&task).await.text("failure"), "large.txt (attached to your task) cannot be written");
    assert_eq!(site.ask("Next?").await["result"], "Done");
}
