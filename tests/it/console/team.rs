//! The team's page says who is busy, and a pause says what it did.

use super::{pages::assert_in_order, *};

#[tokio::test]
async fn the_team_is_listed_by_what_each_is_doing() {
    let (room, browser) = signed_in().await;
    room.held_by("growth", "growth", "Forgotten").await;
    room.advance("3h");
    room.held_by("ops", "ops", "Paint").await;
    room.agent("dot").inbox().await;
    room.cli("agent pause content --for 5h").await;
    let page = browser.get("/agents").await.text;
    let groups = [r#"id="broken""#, "Forgotten", r#"id="working""#, "Paint", r#"id="paused""#, "(by you) until"];
    assert_in_order(&page, &[&groups[..], &[r#"id="idle""#, "agent-dot", "never connected", "agent-claude"]].concat());
    assert_in_order(&page, &["1 broken", "1 working", "1 paused", "1 idle", "Today"]);
}

#[tokio::test]
async fn a_pause_names_what_went_back_to_the_queue_and_what_runs_on() {
    let (room, browser) = signed_in().await;
    room.held_by("codex", "ops", "For a role").await;
    room.held_by("codex", "codex", "For itself").await;
    assert_says(&browser.get("/agents").await.text, "Its work on “For a role” ends");
    let paused = browser.post("/pause", json!({"agent": "codex"})).await;
    assert_says(&browser.after(&paused).await, "Back in the queue: “For a role”. Still running: “For itself”.");
}
