//! A goal that a chat answers with a plan.

use crate::harness::*;

fn plan(title: &str) -> Value {
    json!({"title": title, "steps": [{"key": "a", "title": "Write it", "instructions": "Now", "assigned_to": "engineering"}]})
}

async fn goal(room: &Room, words: &str) -> String {
    room.cli(&format!("do --project none {words}")).await.id()
}

#[tokio::test]
async fn a_chat_answers_with_a_plan_and_a_rejection_asks_for_another() {
    let room = Room::start().await;
    let planner = room.agent("general-manager");
    let first = goal(&room, "'Add CSV export'").await;
    planner
        .claim(&first)
        .await
        .assert_has(json!({"mode": "read_only", "instructions": "Add CSV export", "answer_with": "submit_plan"}));
    let report = json!({"task_id": first, "result": "I would add a route."});
    assert_says(&planner.refused("invalid_argument", "report_result", report.clone()).await, "submit_plan");
    let proposal = planner.call("submit_plan", plan("Export")).await.id();
    planner.call("report_result", report).await.assert_has(json!({"status": "completed", "proposal": proposal}));
    assert_eq!(room.owner().inbox().await.each("kind"), ["proposal"]);

    let rejected = room.cli(&format!("reject {proposal} --note 'Stream it'")).await;
    let again = planner.claim(rejected.text("next_try")).await;
    again.assert_has(json!({"instructions": "Add CSV export", "approval_note": "Stream it", "continues": first}));
    let second = planner.call("submit_plan", plan("Streamed export")).await.id();
    let followed = room.run(&format!("show {first} --follow")).await.success();
    let last: Value = serde_json::from_str(followed.lines().last().unwrap()).unwrap();
    last["needs_you"][0].assert_has(json!({"task_id": second, "kind": "proposal"}));

    room.cli(&format!("cancel {second}")).await;
    assert!(planner.inbox().await.items().is_empty(), "cancelling asks for no other plan");
    room.cli(&format!("redact task {}", again.id())).await;
    assert!(!room.database().holds("Add CSV export"));
    room.assert_verifies().await;
}

#[tokio::test]
async fn yes_approves_the_plan_of_that_goal_alone_and_never_its_result() {
    let room = Room::start().await;
    let (planner, builder) = (room.agent("general-manager"), room.agent("engineering"));
    let (trusted, other) = (goal(&room, "--yes One").await, goal(&room, "Two").await);
    planner.claim(&trusted).await;
    planner.claim(&other).await;
    assert_says(&planner.refused("invalid_argument", "submit_plan", plan("Which?")).await, &trusted[..6]);
    let not_its_own = changed(plan("Mine"), json!({"plan_id": trusted}));
    room.agent("dot").refused("forbidden", "submit_plan", not_its_own.clone()).await;

    let approved = planner.call("submit_plan", not_its_own.clone()).await;
    assert_eq!(approved["status"], "running");
    planner.refused("conflict", "submit_plan", not_its_own).await;
    assert_eq!(planner.call("submit_plan", plan("Second")).await["status"], "pending_approval");
    let step = approved["steps"][0].id();
    builder.claim(&step).await;
    builder.report(&step, "Done").await;
    assert_eq!(room.owner().task(&approved.id()).await["status"], "approval_required");
}

#[tokio::test]
async fn yes_does_not_cover_a_plan_that_missed_an_edit_and_a_goals_id_leads_to_its_plan() {
    let room = Room::start().await;
    assert_says(&room.run("do --project none add a --yes flag").await.failure(1), "in quotes");
    let (planner, goal) = (room.agent("general-manager"), goal(&room, "--yes CSV").await);
    let create = "create --to ops --title Next --instructions Go";
    assert_says(&room.run(&format!("{create} --depends-on {goal}")).await.failure(1), "Depend on the plan");
    planner.claim(&goal).await;
    room.cli(&format!("edit {goal} --instructions 'JSON, not CSV'")).await;
    let plan = planner.call("submit_plan", plan("CSV")).await;
    assert_eq!(plan["status"], "pending_approval");
    for command in ["cancel", "approve", "diff", &format!("{create} --plan"), &format!("{create} --depends-on")] {
        assert_says(&room.run(&format!("{command} {goal}")).await.failure(1), &plan.id()[..6]);
    }
}

#[tokio::test]
async fn a_link_signs_one_browser_in_without_a_password() {
    let room = Room::start().await;
    let link = async || room.run("open").await.success().trim().strip_prefix(&room.url("")).unwrap().to_owned();
    let first = link().await;
    let signed_in = room.stranger().get(&first).await;
    let cookie = signed_in.header("set-cookie").split(';').next().unwrap();
    let front = Page::of(http().get(room.url(signed_in.header("location"))).header("cookie", cookie)).await;
    assert_says(front.with_status(200), "Sign out");
    assert_says(room.stranger().get(&first).await.with_status(401), "agent-bridge open");

    let late = link().await;
    let code = late.rsplit('=').next().unwrap();
    let as_cookie = Page::of(http().get(room.url("/")).header("cookie", format!("agent_bridge={code}"))).await;
    assert!(!as_cookie.with_status(200).contains("Sign out") && !room.log().contains(code));
    room.advance("11m");
    room.stranger().get(&late).await.with_status(401);
}
