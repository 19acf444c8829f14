//! What the main commands show to a person. The snapshots read like a manual, so review a change to them as one.

use crate::harness::*;

#[tokio::test]
async fn help_fits_a_screen_and_the_settings_are_under_serve() {
    let room = Room::empty();
    let help = async |line| room.run(line).await.success().replace("agent-bridge.exe", "agent-bridge");
    let first_page = help("--help").await;
    assert!(first_page.lines().count() <= 50 && first_page.lines().all(|line| line.len() <= 100), "{first_page}");
    insta::assert_snapshot!("help", first_page);
    insta::assert_snapshot!("serve_help", help("serve --help").await);
    insta::assert_snapshot!("do_help", help("do --help").await);
}

#[tokio::test]
async fn a_setting_is_taken_before_or_after_any_command() {
    let room = Room::sqlite();
    room.cli("--db-path other.sqlite setup").await;
    assert!(!room.home().join("bridge.sqlite").exists());
    assert_eq!(room.cli("topic list --db-path other.sqlite --port 1 --rate-limit 5").await, json!([]));
    for line in ["--port nine serve", "serve --port nine"] {
        assert_says(&room.run(line).await.failure(1), "nine");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_morning_with_a_proposal_a_question_and_a_result() {
    let room = Room::start().await;
    let proposal = room.agent("dot").submit("content", "Draft the release notes").await;
    let question = room.held_by("ops", "ops", "Rotate the certificates").await;
    room.agent("ops").update(&question, "ask", "Restart now, or tonight?").await;
    let result = room.held_by("engineering", "engineering", "Fix the login test").await;
    room.agent("engineering").report(&result, "It waited for the wrong page. Fixed.").await;
    // The server saves who it has seen a moment later.
    let is_seen = |agent: &&Value| !agent["last_seen"].is_null() && agent["name"] != "owner";
    eventually("the agents", async || room.cli("agent list").await.items().iter().filter(is_seen).count() == 3).await;

    let mut transcript = String::new();
    for line in [
        "status".into(),
        "inbox".into(),
        "list".into(),
        format!("show {result}"),
        format!("approve {result}"),
        format!("answer {question} --note Tonight"),
        format!("reject {proposal} --note Later"),
        "digest".into(),
    ] {
        transcript += &format!("$ agent-bridge {line}\n{}\n", room.terminal_of(100, &line).await);
    }
    insta::assert_snapshot!("morning", steady(&transcript));
}
