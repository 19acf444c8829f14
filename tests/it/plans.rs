//! Plans: proposed and approved whole, and run by the room.

use crate::harness::*;

fn step(key: &str, depends_on: &[&str]) -> Value {
    json!({"key": key, "title": key, "instructions": "Do it.", "assigned_to": "ops", "depends_on": depends_on})
}

async fn propose(room: &Room, steps: Value) -> Value {
    room.agent("dot").call("submit_plan", json!({"title": "Plan", "steps": steps})).await
}

/// The worked example of `docs/tools.md`.
#[cfg(unix)]
#[tokio::test]
async fn eight_steps_a_defect_and_an_edit_cost_the_owner_two_approvals() {
    let room = Room::start().await;
    let launch = serde_json::from_str(include_str!("../../examples/launch.json")).unwrap();
    let plan = room.agent("general-manager").call("submit_plan", launch).await;
    let id = |key| plan["steps"].find("key", key).id();
    assert_eq!(room.owner().inbox().await.each("kind"), ["proposal"]);
    let shown = room.terminal(&format!("show {}", plan.id())).await;
    for words in ["Do not send it.", "reviewed by qa-release", "WITHOUT your approval", "Build the API"] {
        assert_says(&shown, words);
    }
    room.agent("general-manager").refused("conflict", "claim_task", json!({"task_id": id("spec")})).await;
    assert_says(&room.run(&format!("approve {}", id("spec"))).await.failure(1), "step of the plan");
    assert_eq!(room.cli(&format!("approve {}", plan.id())).await["status"], "running");

    let work = async |role: &str, result: &str| {
        let task = room.agent(role).call("claim_task", json!({})).await;
        assert_eq!(task["plan"]["goal"], "Sell gift cards in the shop by Friday.");
        room.agent(role).report(&task.id(), result).await;
        task
    };
    let qa = room.agent("qa-release");
    work("general-manager", "10 to 500, no expiry").await;
    assert_eq!(work("engineering", "API done").await["inputs"].each("result"), ["10 to 500, no expiry"]);
    assert_eq!(qa.review("fail", "It takes -5.").await["inputs"].each("result"), ["API done"]);
    room.agent("engineering").inbox().await[0].assert_has(json!({"actor": "qa-release", "text": "It takes -5."}));
    room.agent("engineering").report(&id("api"), "Fixed").await;
    qa.review("pass", "Good.").await;
    work("engineering", "Page done").await;
    qa.review("pass", "Good.").await;

    let content = room.agent("content");
    content.claim(&id("copy")).await;
    room.cli(&format!("edit {} --note 'Say vouchers, not cards'", id("copy"))).await;
    assert_eq!(content.update(&id("copy"), "progress", "Half").await["news"].each("note"), ["Say vouchers, not cards"]);
    content.report(&id("copy"), "Copy done").await;
    for role in ["qa-release", "ops", "growth", "general-manager"] {
        assert_eq!(room.owner().inbox().await, json!([]));
        work(role, "Done").await;
    }

    let inbox = room.owner().inbox().await;
    assert_eq!(inbox.each("kind"), ["result"]);
    assert_says(inbox[0].text("text"), "8 of 8 steps completed");
    let digest = room.terminal("digest").await;
    for words in
        ["Finished (8)", "Build the API: by engineering, pass from qa-release", "Sent back", "Waits for you (1)"]
    {
        assert_says(&digest, words);
    }
    assert_eq!(room.cli(&format!("approve {}", plan.id())).await["status"], "completed");
    let history = room.owner().task(&plan.id()).await["events"].take();
    assert_eq!(history.each("action"), ["submitted", "dispatch_approved", "steps_ended", "completion_approved"]);
    assert_eq!(room.cli(&format!("list --plan {} --since 1h", plan.id())).await.items().len(), 8);
    room.assert_verifies().await;
    assert_eq!(room.cli("repair").await["corrected"], json!({}));
}

#[tokio::test]
async fn a_faulty_plan_names_its_step_and_creates_nothing() {
    let room = Room::start().await;
    let head = room.head().await;
    let mut stranger = step("b", &[]);
    stranger["assigned_to"] = json!("nobody");
    for (steps, words) in [
        (json!([]), "at least one"),
        (json!([step("a", &["b"]), step("b", &["a"])]), "a waits for b waits for a"),
        (json!([step("a", &[]), step("a", &[])]), "step a: two steps"),
        (json!([step("a", &["typo"])]), "step a"),
        (json!([step("a", &[]), stranger]), "step b"),
        (json!([{"key": "a", "titel": "T"}]), "item 1 (a)"),
    ] {
        let refusal =
            room.agent("dot").refused("invalid_argument", "submit_plan", json!({"title": "P", "steps": steps})).await;
        assert_says(&refusal, words);
    }
    assert_eq!(room.head().await, head);

    let loose = json!([{"Key": 1, "title": "T", "instructions": ["a", "b"], "assignedTo": "Ops", "review_by": "null"}]);
    assert_eq!(propose(&room, json!(loose.to_string())).await["steps"].each("key"), ["1"]);
}

#[tokio::test]
async fn a_changed_step_raises_the_version_and_an_ended_plan_ends_its_steps() {
    let room = Room::start().await;
    let plan = propose(&room, json!([step("later", &["first"]), step("first", &[])])).await;
    let later = plan["steps"][0].id();
    room.agent("content").refused("not_found", "get_task", json!({"task_id": later})).await;
    room.cli(&format!("edit {later} --to content")).await;
    room.agent("content").task(&plan["steps"][1].id()).await;
    assert_says(&room.run(&format!("approve {} --version 1", plan.id())).await.failure(1), "has changed");
    assert_says(&room.run(&format!("edit {later} --depends-on {}", plan.id())).await.failure(1), "cycle");
    room.agent("codex").refused("forbidden", "update_task", json!({"task_id": plan.id(), "action": "withdraw"})).await;
    let ended = room.agent("dot").update(&plan.id(), "withdraw", "Rethinking").await;
    assert_eq!(ended["steps"].each("status"), ["cancelled", "cancelled"]);
    assert_eq!(room.owner().inbox().await, json!([]));
}

#[tokio::test]
async fn fifty_steps_and_their_results_come_in_pages_that_fit() {
    let room = Room::start().await;
    let keys: Vec<String> = (0..49).map(|number| format!("step-{number}")).collect();
    let mut steps: Vec<Value> = keys.iter().map(|key| step(key, &[])).collect();
    steps.iter_mut().for_each(|step| step["title"] = json!("題".repeat(300)));
    steps.push(step("last", &keys.iter().map(String::as_str).collect::<Vec<_>>()));
    std::fs::write(room.path("plan.json"), json!({"title": "Wide", "steps": steps}).to_string()).unwrap();
    let plan = room.cli("plan plan.json").await;
    let ops = room.agent("ops");
    for step in &plan["steps"].items()[..49] {
        ops.claim(&step.id()).await;
        ops.report(&step.id(), &"Long. ".repeat(2_000)).await;
    }
    let last = plan["steps"][49].id();
    for (mut page, list, count) in [(ops.task(&plan.id()).await, "steps", 50), (ops.claim(&last).await, "inputs", 49)] {
        let mut seen = 0;
        loop {
            assert!(page.to_string().len() < REPLY_BUDGET, "{}", page.to_string().len());
            seen += page[list].items().len();
            let Some(item) = page["next_item"].as_u64() else { break };
            page = ops.call("get_task", json!({"task_id": page["id"], "item": item})).await;
        }
        assert_eq!(seen, count);
    }
}
