//! Plans that change after they were made, and what reaches their steps.

use crate::harness::*;

fn step(key: &str, depends_on: &[&str]) -> Value {
    json!({"key": key, "title": key, "instructions": "Do it", "assigned_to": "engineering", "depends_on": depends_on})
}

async fn running(room: &Room, keys: &[&str]) -> String {
    let steps: Vec<_> = keys.iter().map(|key| step(key, &[])).collect();
    room.owner().call("submit_plan", json!({"title": "Export", "steps": steps})).await.id()
}

/// Gives the claim of the task that it finished.
async fn finish_next(room: &Room) -> Value {
    let claim = room.agent("engineering").call("claim_task", json!({})).await;
    room.agent("engineering").report(&claim.id(), "Done").await;
    claim
}

#[tokio::test]
async fn the_owner_adds_steps_also_to_a_plan_that_has_finished() {
    let room = Room::start().await;
    let plan = running(&room, &["api"]).await;
    finish_next(&room).await;
    let seen = room.owner().task(&plan).await["version"].clone();
    let create = format!("create --plan {plan} --to engineering --title Docs --instructions Write --depends-on");
    let added = room.cli(&format!("{create} api")).await;
    added.assert_has(json!({"plan_id": plan, "key": "step-2", "status": "queued", "dependencies": "met"}));
    assert_says(&room.run(&format!("{create} {plan}")).await.failure(1), "cycle");
    let more = json!({"plan_id": plan, "title": "More", "steps": [step("ui", &["step-2"])]});
    let grown = room.owner().call("submit_plan", more.clone()).await;
    assert_eq!(
        (grown.id(), grown["steps"].each("key")),
        (plan.clone(), vec!["api".into(), "step-2".into(), json!("ui")])
    );
    assert_says(&room.owner().refused("invalid_argument", "submit_plan", more).await, "has a step with this `key`");

    assert_eq!(finish_next(&room).await["title"], "Docs");
    finish_next(&room).await;
    room.run(&format!("approve {plan} --version {seen}")).await.failure(1);
    assert_says(room.cli(&format!("approve {plan}")).await.text("result"), "3 of 3 steps");
    assert_says(&room.run(&format!("{create} api")).await.failure(1), "takes no more steps");
    assert_says(&room.run("doctor").await.stdout, "they agree with the log");
}

#[tokio::test]
async fn an_agents_steps_wait_for_the_owner_as_one_proposal() {
    let room = Room::start().await;
    let (plan, builder) = (running(&room, &["api"]).await, room.agent("engineering"));
    let more = |key: &str| json!({"plan_id": plan, "title": "More", "instructions": "Cover the gap", "steps": [step(key, &["api"]), step(&key.repeat(2), &[key])]});
    room.agent("ops").refused("not_found", "submit_plan", more("x")).await;
    let [wanted, unwanted, late] = [more("a"), more("b"), more("c")];
    let wanted = builder.call("submit_plan", wanted).await;
    wanted.assert_has(json!({"status": "pending_approval", "extends": plan}));
    let (unwanted, late) =
        (builder.call("submit_plan", unwanted).await.id(), builder.call("submit_plan", late).await.id());
    finish_next(&room).await;
    assert_eq!(room.owner().inbox().await.each("kind"), ["result", "proposal", "proposal", "proposal"]);
    builder.refused("not_found", "claim_task", json!({})).await;

    room.cli(&format!("reject {unwanted} --note No")).await;
    let dependant = format!("create --to ops --title Next --instructions Go --depends-on {}", wanted.id());
    assert_says(&room.run(&dependant).await.failure(1), "Depend on the plan");
    assert_eq!(room.cli(&format!("approve {} --note 'No new crates'", wanted.id())).await["gate"], "dispatch");
    assert_says(&room.run(&format!("apply {}", wanted.id())).await.failure(1), &plan[..6]);
    let grown = room.owner().task(&plan).await;
    assert_eq!((grown.text("status"), grown["steps"].items().len()), ("running", 3));
    let claim = finish_next(&room).await;
    assert_eq!((claim["plan"].text("id"), claim.text("approval_note")), (&*plan, "No new crates"));
    assert_says(claim.text("instructions"), "Cover the gap");
    finish_next(&room).await;
    room.cli(&format!("approve {plan}")).await;
    assert_eq!(room.cli(&format!("approve {late}")).await["status"], "running", "it is a plan of its own by now");
    assert_says(&room.run("doctor").await.stdout, "they agree with the log");
}

#[tokio::test]
async fn a_finished_plan_that_is_sent_back_gets_the_note_as_a_step() {
    let room = Room::start().await;
    let plan = running(&room, &["api", "page"]).await;
    finish_next(&room).await;
    let second = finish_next(&room).await.id();
    assert_eq!(room.cli(&format!("reject {plan} --note 'Redo step 2'")).await["status"], "running");
    let revision = finish_next(&room).await;
    assert_eq!((revision.text("title"), revision["inputs"].items().len()), ("Redo step 2", 2));
    assert_says(revision.text("instructions"), &format!("step 2 is task {}", &second[..6]));
    assert_eq!(room.owner().inbox().await.each("kind"), ["result"]);
    room.cli(&format!("redact task {}", revision.id())).await;
    assert!(!room.database().holds("Redo step 2"));
    assert_eq!(room.cli(&format!("approve {plan}")).await["status"], "completed");
    room.assert_verifies().await;
}

#[tokio::test]
async fn a_plan_is_read_from_its_fence_and_a_dry_run_creates_nothing() {
    let room = Room::start().await;
    let plan = json!({"title": "Export", "steps": [step("api", &[]), step("page", &["api"])]});
    let copied = format!("\u{feff}Here is the plan:\r\n\r\n```json\r\n{plan:#}\r\n```\r\nShall I go on?");
    std::fs::write(room.path("plan.md"), &copied).unwrap();
    std::fs::write(room.path("wrong.md"), copied.replace("engineering", "enginering")).unwrap();
    let head = room.head().await;
    assert_eq!(room.cli("plan plan.md --dry-run").await["steps"][1]["depends_on"], json!(["api"]));
    assert_says(&room.run("plan wrong.md --dry-run").await.failure(1), "step api");
    assert_eq!(room.head().await, head);
    assert_eq!(room.cli("plan plan.md").await["status"], "running");
}

#[tokio::test]
async fn a_claim_has_the_files_of_its_plan_and_topic_and_a_reviews_has_what_was_asked() {
    let room = Room::start().await;
    let (owner, builder, reviewer) = (room.owner(), room.agent("engineering"), room.agent("qa-release"));
    let topic = owner.open("Design").await;
    let steps = [changed(step("api", &[]), json!({"review_by": "qa-release"}))];
    let plan = owner.call("submit_plan", json!({"title": "Export", "topic_id": topic, "steps": steps})).await.id();
    for (place, name) in [(format!("--task {plan}"), "spec.md"), (format!("--topic {topic}"), "sketch.md")] {
        std::fs::write(room.path(name), name).unwrap();
        room.cli(&format!("file add {place} {name}")).await;
    }
    let claim = finish_next(&room).await;
    assert_eq!(claim["files"].each("name"), ["spec.md", "sketch.md"]);
    builder.call("get_file", json!({"file_id": claim["files"][0]["id"]})).await;

    reviewer.review("fail", "It takes -5").await;
    builder.report(&claim.id(), "Mended").await;
    let second = reviewer.call("claim_task", json!({})).await;
    second["inputs"][0]
        .assert_has(json!({"instructions": "Do it", "earlier_findings": "It takes -5", "result": "Mended"}));
}
