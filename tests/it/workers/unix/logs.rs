//! What a job did, while it runs and afterwards.

use super::*;

const KEY: &str = "ghp_16C7e42F292c6912E7710c838347Ae178B4a";

impl Site {
    pub(super) async fn log(&self, task: &str) -> String {
        self.room.run(&format!("log {task}")).await.success()
    }
}

#[tokio::test]
async fn a_job_that_times_out_leaves_what_it_printed() {
    let site = Site::new().await;
    site.script("echo Looking; printf 'The port is taken' >&2; sleep 60");
    let _worker = site.start("--timeout 2s --prepare 'echo Fetched' --backend command -- ./program");
    let task = site.job("write").await;
    assert_fails(&task, "timeout");
    assert_eq!(task["files"].find("name", "run.log")["id"], task["run"]["log"]);
    let log = site.log(&task.id()).await;
    for words in ["$ echo Fetched\nFetched", "Looking", "The port is taken", "timeout"] {
        assert_eq!(log.matches(words).count(), 1, "{words}: {log}");
    }
    let file = site.room.owner().call("get_file", json!({"file_id": task["run"]["log"]})).await;
    assert_says(&file.to_string(), "The port is taken");

    site.room.cli("export room.jsonl").await;
    let copy = Room::empty();
    copy.cli(&format!("import '{}'", site.path("room.jsonl").display())).await;
    assert_eq!(copy.run(&format!("log {}", task.id())).await.success(), log);
}

#[tokio::test]
async fn a_log_is_followed_live_with_no_events_and_no_secrets() {
    let site = Site::new().await;
    let body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7";
    let (start, end) = KEY.split_at(10);
    let _worker = site.scripted(&format!(
        "printf -- 'First\\n-----BEGIN PRIVATE KEY-----\\n' >&2; printf 'Its key is {start}'; hold
         echo {end}; printf '{body}\\n-----END PRIVATE KEY-----\\nLast\\n' >&2"
    ));
    let task = site.submit("write").await;
    let mut follower = site.room.follow(&format!("log {task} --follow"));
    let head = async || site.room.head().await;
    let mut shown = follower.read_until("First").await;
    let before = head().await;
    shown += &follower.read_until("Its key is").await;
    assert_eq!(head().await, before);
    site.write("out/go", "");
    shown += &follower.read_until("Last").await;
    assert!(follower.exit().await.success());
    assert_eq!(shown.matches("First").count(), 1, "{shown}");
    for secret in [start, end, body] {
        assert!(!shown.contains(secret) && !site.room.database().holds(secret), "{secret}: {shown}");
    }

    site.room.cli(&format!("redact task {task}")).await;
    assert_eq!(site.log(&task).await, "");
    assert!(!site.room.database().holds("Last"));
    site.room.assert_verifies().await;
}

#[tokio::test]
async fn a_flood_keeps_its_start_and_its_end() {
    let site = Site::new().await;
    let _worker =
        site.scripted("for round in 1 2 3 4; do seq -f \"line $round.%g\" 60000 >&2; sleep 0.7; done; hold; echo Done");
    let task = site.submit("write").await;
    eventually("the flood's end", async || site.log(&task).await.contains("line 4.60000")).await;
    let live = site.log(&task).await;
    site.write("out/go", "");
    site.outcome(&task).await;
    for (log, most) in [(live, 800_000), (site.log(&task).await, 270_000)] {
        assert!(log.len() < most && log.contains("line 1.1\n") && log.contains("line 4.60000"), "{}", log.len());
        assert_says(&log, "left out");
    }
}

#[tokio::test]
async fn the_log_of_a_job_outlasts_its_cancellation_and_its_workers_death() {
    let site = Site::new().await;
    let worker = site.scripted("echo \"Run $n\"; sleep 60");
    let cancelled = site.submit("write").await;
    eventually("its line", async || site.log(&cancelled).await.contains("Run 1")).await;
    site.room.cli(&format!("cancel {cancelled}")).await;
    eventually("its end", async || site.log(&cancelled).await.contains("interrupted")).await;

    let orphaned = site.submit("write").await;
    eventually("its line", async || site.log(&orphaned).await.contains("Run 2")).await;
    kill(worker).await;
    let _worker = site.scripted("echo Never");
    assert!(site.outcome(&orphaned).await["run"]["log"].is_string());
    assert_eq!(site.log(&orphaned).await.matches("Run 2").count(), 1);
    assert_eq!(site.log(&cancelled).await.matches("Run 1").count(), 1);

    site.room.cli("agent add other --provider test --worker").await;
    let forged =
        json!({"task_id": orphaned, "stream": "s", "position": 0, "text": "x", "activity": "", "is_steerable": false});
    site.room
        .agent("other")
        .refused("forbidden", "append_log", json!({"protocol": 5, "request": forged.to_string()}))
        .await;
}

#[tokio::test]
async fn a_job_that_is_still_stopping_does_not_put_redacted_text_back() {
    let site = Site::new().await;
    let _worker = site.scripted("[ $n = 1 ] || exit; trap '' TERM; while :; do echo Zebra; sleep 0.1; done");
    let task = site.submit("write").await;
    eventually("its line", async || site.log(&task).await.contains("Zebra")).await;
    site.room.cli(&format!("cancel {task}")).await;
    site.room.cli(&format!("redact task {task}")).await;
    // The worker takes another write job only once it has reported this one.
    site.job("write").await;
    assert!(!site.room.database().holds("Zebra"));
    site.room.assert_verifies().await;
}

#[tokio::test]
async fn a_known_secret_of_several_words_or_lines_is_masked_however_it_is_printed() {
    let site = Site::new().await;
    site.script(
        "printf 'Use correct horse '; sleep 2; echo battery staple9; echo first-half; sleep 1; echo second-half",
    );
    let mut worker = site.command("helper", "--backend command -- ./program");
    worker.env("PHRASE_SECRET", "correct horse battery staple9").env("LINES_SECRET", "first-half\nsecond-half");
    let _worker = site.spawn(&mut worker);
    let log = site.log(&site.job("write").await.id()).await;
    assert_says(&log, "Use <SECRET>\n<SECRET>\n<SECRET>");
}
