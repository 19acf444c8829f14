//! A worker's life: joining, taking jobs, holding them and leaving.

use super::*;

#[tokio::test]
async fn jobs_queue_for_an_absent_worker_which_takes_only_its_own_one_at_a_time() {
    let site = Site::new().await;
    let owner = site.room.owner();
    let anyones = owner.submit("any", "For anyone").await;
    let low = site.submit("write").await;
    let urgent = owner.submit_with("helper", "Fix it", json!({"priority": "urgent"})).await.id();
    let _worker = site.scripted(r#"hold; echo "Done $n""#);
    site.until_exists("out/held").await;
    assert_eq!(owner.task(&low).await["status"], "queued");
    site.write("out/go", "");

    site.outcome(&urgent).await.assert_has(json!({"status": "approval_required", "result": "Done 1"}));
    assert_eq!(site.outcome(&low).await["result"], "Done 2");
    assert_says(&site.prompt(1), "Implement");
    assert_eq!(owner.task(&anyones).await["status"], "queued");

    let next = owner.submit_with("helper", "Go on", json!({"continues": urgent, "mode": "read_only"})).await;
    assert_eq!(site.outcome(&next.id()).await["result"], "Done 3");
    assert_says(&site.prompt(3), "Investigate");
    assert_says(&site.prompt(3), "Done 1");
    assert_lacks(&site.prompt(3), "Done 2");
}

#[tokio::test]
async fn a_long_job_renews_its_lease() {
    let site = Site::around(Room::start_with("--lease 1s").await).await;
    let _worker = site.scripted("hold; echo Done");
    let owner = site.room.owner();
    let task = site.submit("write").await;
    eventually("renewals", async || {
        owner.task(&task).await["events"].each("action").iter().filter(|action| *action == "progress").count() > 4
    })
    .await;
    site.write("out/go", "");
    assert_eq!((site.outcome(&task).await.text("result"), site.runs()), ("Done", 1));
}

#[tokio::test]
async fn one_process_runs_as_a_worker_and_a_dead_ones_lock_frees_itself() {
    let site = Site::new().await;
    let worker = site.scripted("echo Yes.");
    site.until_readiness("ready").await;
    let mut rival = site.command("helper", "--backend command -- ./program");
    assert_says(&Run::of(&mut rival, "").await.failure(1), "another worker runs as helper");

    kill(worker).await;
    let _rival = site.spawn(&mut rival);
    assert_eq!(site.room.cli("consult Ready?").await["result"], "Yes.");
}

#[tokio::test]
async fn status_follows_the_worker_and_its_back_end() {
    let site = Site::new().await;
    let worker = site.start("--backend command --model m1 -- ./program");
    site.until_readiness("not_installed").await.assert_has(json!({"ready": false, "backend": "command"}));
    assert_fails(&site.ask("Anyone?").await, "not_installed");
    assert_says(&site.room.run("consult Anyone?").await.failure(1), "no answer");
    site.script("echo Yes.");
    site.ask("And now?").await;
    site.until_readiness("ready").await.assert_has(json!({"ready": true, "model": "m1"}));
    worker.stop().await;
    site.until_readiness("offline").await;

    let worker = site.scripted("");
    site.until_readiness("ready").await;
    kill(worker).await;
    eventually("silence to count", async || {
        site.room.advance("3m");
        site.room.cli("status").await["agents"].find("name", "helper")["readiness"] == "offline"
    })
    .await;
}

#[tokio::test]
async fn a_worker_that_cannot_work_says_why_and_ends() {
    let site = Site::new().await;
    let refusal = async |name: &str, flags: &str| Run::of(&mut site.command(name, flags), "").await.failure(1);
    assert_says(&refusal("nobody", "--backend command -- true").await, "BRIDGE_NOBODY_TOKEN");
    assert_says(&refusal("dot", "--backend command -- true").await, "not a worker");
    assert_says(&refusal("helper", "--backend command").await, "needs a program");

    let mut worker = site.scripted("");
    site.until_readiness("ready").await;
    site.room.cli("agent revoke helper").await;
    assert_eq!(worker.exit().await.code(), Some(1));
    assert_says(&site.read("worker.log"), "agent rotate helper");
}

#[tokio::test]
async fn a_worker_elsewhere_needs_only_the_address_and_its_token() {
    let site = Site::new().await;
    site.script("echo Yes.");
    let mut command = site.command("helper", "--backend command -- ./program");
    command.env("BRIDGE_HOME", site.path("far")).env("BRIDGE_HELPER_TOKEN", site.room.token("helper"));
    let _worker = site.spawn(&mut command);
    assert_eq!(site.ask("There?").await["result"], "Yes.");
    assert!(!site.path("far/bridge.sqlite").exists());
}

#[tokio::test]
async fn a_redacted_task_is_not_run_and_leaves_the_journal() {
    let site = Site::new().await;
    let worker = site.scripted("echo hunter2");
    let task = site.job("write").await.id();
    worker.stop().await;
    site.room.cli(&format!("redact task {task}")).await;
    let _worker = site.scripted("echo hunter2");
    site.sh(r#"while grep -qr hunter2 ../home/workers; do sleep 0.05; done"#).await;

    site.room.cli(&format!("reject {task} --note Again")).await;
    assert_fails(&site.outcome(&task).await, "redacted");
    assert_eq!(site.runs(), 1);
}
