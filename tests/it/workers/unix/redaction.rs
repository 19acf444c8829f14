//! A redaction reaches the copies that the room and its workers make by themselves.

use super::{agents::thread, *};

const SLIP: &str = "zqxjkvslip";

impl Site {
    /// Whether the database, or any other file in the home, holds the slip.
    fn holds_the_slip(&self) -> bool {
        let in_a_file = |content: &Vec<u8>| String::from_utf8_lossy(content).contains(SLIP);
        self.room.database().holds(SLIP) || files_in(&self.room.home()).values().any(in_a_file)
    }

    async fn assert_erases(&self, record: &str) -> Value {
        assert!(self.holds_the_slip(), "{record}");
        let report = self.room.cli(&format!("redact {record}")).await;
        assert!(!self.holds_the_slip(), "{record}");
        assert_eq!(self.room.owner().search(SLIP).await, json!([]));
        self.room.assert_verifies().await;
        report
    }
}

#[tokio::test]
async fn a_send_back_after_a_redaction_neither_retells_the_text_nor_resumes_its_thread() {
    let site = Site::new().await;
    site.script(&format!("{}touch made; [ $n = 1 ] && say {SLIP} || say Done; complete", agents::CODEX));
    let _worker = site.start("--backend codex --program ./program");
    let task = site.room.owner().submit_with("helper", "Job", json!({"instructions": SLIP})).await.id();
    let branch = site.outcome(&task).await["run"]["branch"].take();
    let session = json!({"kind": "session", "backend": "codex", "id": thread(1)});
    let report = site.assert_erases(&format!("task {task}")).await;
    assert_eq!(report["elsewhere"], json!([{"kind": "branch", "name": branch}, session]));

    site.room.cli(&format!("edit {task} --instructions 'Do it anew'")).await;
    for run in [2, 3] {
        site.room.cli(&format!("reject {task} --note Again")).await;
        assert_eq!(site.outcome(&task).await["result"], "Done");
        assert_lacks(&site.prompt(run), SLIP);
    }
    assert_lacks(&site.arguments(2), "resume");
    assert_says(&site.arguments(3), &format!("resume {}", thread(2)));
}

#[tokio::test]
async fn a_follow_up_does_not_resume_a_thread_that_saw_redacted_text() {
    let site = Site::new().await;
    let _worker = site.codex(r#"say "Answer $n"; complete"#);
    let first = site.ask(SLIP).await.id();
    site.consult(json!({"question": "Two?"})).await;
    site.assert_erases(&format!("task {first}")).await;
    site.consult(json!({"question": "Three?"})).await;
    assert_lacks(&site.arguments(3), "resume");
    assert_lacks(&site.prompt(3), SLIP);
    assert_says(&site.prompt(3), "Answer 2");
}

#[tokio::test]
async fn a_long_result_that_is_sent_back_is_retold_whole_from_the_room() {
    let site = Site::new().await;
    let _worker = site.scripted("seq 20000");
    let task = site.job("write").await.id();
    site.room.cli(&format!("reject {task} --note Again")).await;
    site.outcome(&task).await;
    assert_says(&site.prompt(2), &(1..=20_000).map(|number| format!("{number}\n")).collect::<String>());
}

#[tokio::test]
async fn a_workers_reply_and_its_task_are_redacted_together() {
    let site = Site::new().await;
    site.room.cli("agent set helper --answers-mentions true").await;
    let _worker = site.scripted(&format!("echo {SLIP}"));
    let owner = site.room.owner();
    let topic = owner.open("Talk").await;
    for (kind, other) in [("comment", "task"), ("task", "comment")] {
        let mention = owner.say(&topic, &format!("@helper what of the {kind}?")).await["id"].take();
        let waiting = json!({"topic_id": topic, "after_comment_id": mention, "wait_seconds": LONG_WAIT});
        let reply = owner.call("get_topic", waiting).await["comments"][0].id();
        let id = if kind == "comment" { reply } else { site.room.cli("list").await[0].id() };
        assert_eq!(site.assert_erases(&format!("{kind} {id}")).await["also_redacted"].each("kind"), [other, "file"]);
    }
}

#[tokio::test]
async fn a_handover_is_redacted_with_its_task_and_with_the_checkpoint_that_it_carries() {
    let site = Site::new().await;
    let room = &site.room;
    room.cli("agent set helper --covers ops --cover-after 0s").await;
    let task = room.held_by("ops", "ops", "Job").await;
    let saved = room.agent("ops").checkpoint("ops", SLIP).await.id();
    room.agent("ops").update(&task, "release", "Yours").await;
    let _worker = site.scripted(&format!("[ $n = 1 ] || echo {SLIP} >&2; echo 'Error: quota exceeded' >&2; exit 1"));
    let until_handed_over = async |times: usize| {
        let handovers = |task: &Value| task.to_string().matches(r#""action":"handed_over""#).count();
        site.until(&task, |task| handovers(task) == times).await;
    };
    until_handed_over(1).await;
    assert_eq!(site.assert_erases(&format!("checkpoint {saved}")).await["also_redacted"].each("kind"), ["checkpoint"]);

    room.cli("agent resume helper").await;
    until_handed_over(2).await;
    let detail = async || site.until_readiness("quota").await["detail"].take();
    eventually("the readiness", async || detail().await.to_string().contains(SLIP)).await;
    site.assert_erases(&format!("task {task}")).await;
    assert_eq!(detail().await, "[redacted]");
}

#[tokio::test]
async fn a_handovers_checkpoint_takes_its_event_along_and_leaves_the_task() {
    let site = Site::new().await;
    site.room.cli("agent set helper --covers ops --cover-after 0s").await;
    let _worker = site.scripted(&format!("echo {SLIP}; echo 'Error: quota exceeded' >&2; exit 1"));
    let task = site.room.owner().submit("ops", "Job").await;
    site.until(&task, |task| task["run"]["error_type"] == "quota").await;
    site.assert_erases("checkpoint 1").await;
    assert_eq!(site.room.owner().task(&task).await["title"], "Job");
}

#[tokio::test]
async fn a_schedules_tasks_lose_its_wording_and_a_roles_plugins_its_profile() {
    let site = Site::new().await;
    let room = &site.room;
    room.cli(&format!(
        "schedule add daily --cron @daily --to ops --review-by growth --title {SLIP} --instructions {SLIP}"
    ))
    .await;
    let task = room.cli("schedule run daily").await.id();
    room.agent("ops").claim(&task).await;
    room.agent("ops").report(&task, "All is well").await;
    site.assert_erases("schedule daily").await;
    room.owner().task(&task).await.assert_has(json!({"instructions": "[redacted]", "result": "All is well"}));

    site.write("profile.md", SLIP);
    room.cli("role add design --profile profile.md").await;
    room.cli("connect codex").await;
    site.assert_erases("role design").await;
}

#[tokio::test]
async fn a_question_goes_out_as_who_asks_whom() {
    let site = Site::new().await;
    let receiver = Receiver::start().await;
    site.room.cli(&format!("notify add {} --finished-jobs", receiver.url)).await;
    let _worker = site.scripted("echo Yes");
    let asked = site.room.agent("dot").call("consult", json!({"question": SLIP, "wait_seconds": 0})).await.id();
    site.room.cli(&format!("approve {asked}")).await;
    receiver.through("notice.finished").await;
    assert_eq!(receiver.attempts().len(), 2);
    for post in receiver.attempts() {
        assert_says(&post.body, r#""title":"dot asks helper""#);
        assert_lacks(&post.body, SLIP);
    }
}
