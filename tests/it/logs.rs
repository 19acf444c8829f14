//! One line for each call, with no token and no text.

use crate::harness::*;

/// The lines that a served call and a refused one leave.
async fn lines_of_two_calls(flags: &str) -> Vec<String> {
    let room = Room::start_with(flags).await;
    room.agent("dot").open("Confidential").await;
    room.agent("ops").refused("not_found", "get_task", json!({"task_id": UNKNOWN_ID})).await;
    let log = room.log();
    for private in [&room.token("dot"), &room.token("ops"), "Confidential"] {
        assert!(!log.contains(private), "{log}");
    }
    log.lines().map(Into::into).collect()
}

#[tokio::test]
async fn a_text_line_has_the_actor_the_tool_the_outcome_and_the_time() {
    let lines = lines_of_two_calls("--log debug").await;
    assert_eq!(lines.len(), 2, "{lines:?}");
    assert_says(&lines[0], r#"actor="dot" tool="open_topic" outcome="ok" ms="#);
    assert_says(&lines[1], r#"actor="ops" tool="get_task" outcome="not_found" ms="#);
}

#[tokio::test]
async fn a_json_line_has_the_same() {
    let lines = lines_of_two_calls("--log-format json").await;
    let lines: Vec<Value> = lines.iter().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(lines.len(), 2, "{lines:?}");
    lines[0].assert_has(json!({"level": "INFO", "actor": "dot", "tool": "open_topic", "outcome": "ok"}));
    lines[1].assert_has(json!({"actor": "ops", "tool": "get_task", "outcome": "not_found"}));
    assert!(lines[0]["ms"].as_f64().unwrap() > 0.0);
    lines[0].text("timestamp").parse::<jiff::Timestamp>().unwrap();
}

#[tokio::test]
async fn calls_are_not_logged_above_info() {
    assert_eq!(lines_of_two_calls("--log warn").await, [""; 0]);
}
