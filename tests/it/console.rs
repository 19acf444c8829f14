//! What the owner sees and decides in the console. `scripts/check-console` covers what needs a browser.

mod forms;
mod pages;
mod schedules;
mod team;
mod topics;

use std::time::Duration;

use crate::harness::*;

async fn signed_in() -> (Room, Browser) {
    let room = Room::start().await;
    room.set_password(PASSWORD).await;
    let browser = room.browser().await;
    (room, browser)
}

/// Sends the form on a task's page.
async fn decide(browser: &Browser, task: &str, action: &str, fields: Value) {
    let path = format!("/tasks/{task}");
    let page = browser.get(&path).await;
    assert_says(&page.text, &format!(r#"name="action" value="{action}""#));
    let form = json!({"action": action, "version": page.field("version"), "next": page.field("next")});
    browser.post(&path, changed(form, fields)).await.leads_to();
}

#[tokio::test]
async fn every_page_renders_under_a_strict_policy() {
    let (room, browser) = signed_in().await;
    for (path, hint) in
        [("/", "agent-bridge connect codex"), ("/tasks", "Nothing to decide"), ("/agents", "notify add")]
    {
        assert_says(browser.get(path).await.with_status(200), hint);
    }
    let codex = room.agent("codex");
    let task = codex.submit("ops", "Paint the shed").await;
    let topic = codex.open("Colours").await;
    codex.call("post_comment", json!({"topic_id": topic, "body": "Green, @owner?", "role": "content"})).await;
    codex.checkpoint("ops", "Sanded the door").await;
    for (path, status, words) in [
        ("/", 200, "Do it well."),
        ("/", 200, "Green, @owner?"),
        ("/tasks", 200, "Paint the shed"),
        ("/tasks?status=pending_approval", 200, "Paint the shed"),
        ("/tasks/new", 200, "qa-release"),
        (&format!("/tasks/{task}"), 200, "Do it well."),
        ("/topics", 200, "Colours"),
        (&format!("/topics/{topic}"), 200, "as content"),
        ("/roles", 200, "Saved by codex"),
        ("/roles/ops", 200, "Sanded the door"),
        ("/agents", 200, "never seen"),
        ("/search", 200, "<form"),
        ("/search?q=shed", 200, &format!("/tasks/{task}")),
        ("/search?q=green", 200, &format!("/topics/{topic}")),
        ("/audit", 200, "The log verifies"),
        ("/audit?before=3", 200, r#"id="event-2""#),
        ("/sign-in", 200, "password"),
        ("/assets/live.js", 200, "/activity"),
        (&format!("/tasks/{UNKNOWN_ID}"), 404, "task"),
        (&format!("/topics/{UNKNOWN_ID}"), 404, "topic"),
    ] {
        let page = browser.get(path).await;
        assert_says(page.with_status(status), words);
        let policy = page.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && policy.contains("frame-ancestors 'none'"), "{path}");
        assert!(!policy.contains("unsafe") && !policy.contains(['*', ':']), "{path}: {policy}");
        assert_eq!(page.header("cache-control") == "no-store", !path.starts_with("/assets/"), "{path}");
    }
}

#[tokio::test]
async fn odd_addresses_are_not_faults_of_the_server() {
    let (room, browser) = signed_in().await;
    let topic = room.owner().open("Talk").await;
    let task = room.owner().submit("ops", "Paint").await;
    let most = i64::MAX;
    let least = i64::MIN;
    let paths = format!(
        "/tasks/x /tasks/%00 /tasks?status=nope /tasks?status=queued&before=-1 /topics?before=-1 \
         /topics/{topic}?before={least} /topics/{topic}?before={most} /roles/nope /roles/%00 /roles/ops?limit=0 \
         /roles/ops?limit=65535 /search?q=%22*%00 /audit?before={least} /audit?before={most} /activity?after=x \
         /oauth/authorize /tasks/{task}/changes?at={most}&since={most}&skip={most}&file={most} \
         /tasks/{task}/changes?at={least}&since={least} /tasks/{task}/images/x /tasks/{task}/log?find=%00 /?q=%00"
    );
    for path in paths.split(' ') {
        assert!(browser.get(path).await.status < 500, "{path}");
    }
}

#[tokio::test]
async fn the_owner_takes_a_task_through_every_decision() {
    let (room, browser) = signed_in().await;
    let dot = room.agent("dot");
    let ops = room.agent("ops");
    let growth = room.agent("growth");
    let task = dot.submit("ops", "Wanted").await;
    let unwanted = dot.submit("ops", "Unwanted").await;
    let front_page_says = async |words| assert_says(&browser.get("/").await.text, words);

    decide(&browser, &unwanted, "reject", json!({"note": "No."})).await;
    assert_eq!(dot.task(&unwanted).await["status"], "rejected");
    decide(&browser, &task, "approve", json!({"note": "One\r\nTwo"})).await;
    assert_eq!(ops.claim(&task).await["approval_note"], "One\nTwo");

    ops.update(&task, "ask", "Which colour?").await;
    front_page_says("Which colour?").await;
    let cursor = ops.cursor().await;
    decide(&browser, &task, "answer", json!({"note": "Green."})).await;
    ops.news(&cursor).await[0].assert_has(json!({"kind": "answered", "text": "Green."}));

    room.advance("3h");
    front_page_says("ops has gone quiet").await;
    ops.update(&task, "fail", "Out of paint").await;
    front_page_says("Out of paint").await;
    decide(&browser, &task, "reassign", json!({"assigned_to": "growth"})).await;
    growth.claim(&task).await;
    growth.report(&task, "One coat").await;
    front_page_says("One coat").await;
    decide(&browser, &task, "reject", json!({"note": "Another."})).await;
    growth.report(&task, "Two coats").await;
    decide(&browser, &task, "approve", json!({})).await;
    assert_eq!(dot.task(&task).await["status"], "completed");
    front_page_says("Nothing needs you").await;
    room.assert_verifies().await;
}

#[tokio::test]
async fn a_new_task_is_made_once_and_can_be_freed_from_a_cancelled_one() {
    let (room, browser) = signed_in().await;
    let first = room.owner().submit("ops", "First").await;
    let form = json!({
        "title": "Second", "instructions": "Keep my words", "assigned_to": "ops", "priority": "high",
        "depends_on": first, "key": browser.get("/tasks/new").await.field("key"),
    });
    let refused = browser.post("/tasks", changed(form.clone(), json!({"title": " "}))).await;
    assert_says(refused.with_status(400), "Keep my words");
    let made = browser.post("/tasks", form.clone()).await;
    let again = browser.post("/tasks", form).await;
    assert_eq!(made.leads_to(), again.leads_to());
    let second = made.leads_to().strip_prefix("/tasks/").unwrap();

    decide(&browser, &first, "cancel", json!({})).await;
    assert_says(&browser.get("/").await.text, "It waits for “First”, which was cancelled.");
    decide(&browser, second, "reassign", json!({"assigned_to": "ops", "instead_of": [first], "after": ""})).await;
    room.agent("ops").claim(second).await.assert_has(json!({"created_by": "owner", "priority": "high"}));
}

#[tokio::test]
async fn a_decision_on_an_outdated_page_is_refused_and_shows_what_changed() {
    let (room, browser) = signed_in().await;
    let ops = room.agent("ops");
    let task = room.held_by("ops", "ops", "Report").await;
    ops.report(&task, "The first draft").await;
    let stale = browser.get("/").await;
    room.cli(&format!("reject {task} --note Again")).await;
    ops.report(&task, "Something else entirely").await;

    let form = json!({"action": "approve", "version": stale.field("version"), "note": "My note"});
    let refused = browser.post(&format!("/tasks/{task}"), form).await;
    for words in ["Nothing was changed", "Sent back, by you", "Something else entirely", "My note"] {
        assert_says(refused.with_status(409), words);
    }
    assert_eq!(browser.post(&format!("/tasks/{task}"), json!({"action": "approve"})).await.status, 409);
    assert_eq!(ops.task(&task).await["status"], "approval_required");
}

#[tokio::test]
async fn the_owner_opens_a_topic_answers_a_mention_and_closes_it() {
    let (room, browser) = signed_in().await;
    let path = browser.post("/topics", json!({"title": "Plans"})).await.leads_to().to_owned();
    let dot = room.agent("dot");
    let topic = path.strip_prefix("/topics/").unwrap();
    dot.say(topic, "Well, @owner?").await;
    let front = browser.get("/").await;
    let cursor = dot.cursor().await;
    let reply = json!({"body": "Yes", "reply_to": front.field("reply_to"), "key": front.field("key"), "next": "/"});
    for _ in 0..2 {
        assert_eq!(browser.post(&path, reply.clone()).await.leads_to(), "/");
    }
    assert_eq!(dot.news(&cursor).await.each("kind"), ["reply"]);
    assert_says(&browser.get("/").await.text, "Nothing needs you");
    browser.post(&format!("{path}/close"), json!({})).await.leads_to();
    assert_says(browser.post(&path, json!({"body": "One more thing"})).await.with_status(409), "One more thing");
}

#[tokio::test]
async fn the_long_poll_waits_for_activity_and_misses_none() {
    let (room, browser) = signed_in().await;
    let path = format!("/activity?after={}", room.head().await);
    let mut poll = std::pin::pin!(browser.get(&path));
    assert!(tokio::time::timeout(Duration::from_millis(500), &mut poll).await.is_err(), "it ended with no news");
    room.agent("dot").open("News").await;
    // A poll that nothing woke ends after 25 seconds, with the same status.
    let both = async { [poll.await.status, browser.get(&path).await.status] };
    assert_eq!(tokio::time::timeout(Duration::from_secs(20), both).await.unwrap(), [204, 204]);
}

#[tokio::test]
async fn a_broken_audit_log_is_shown_as_broken() {
    for damage in ["UPDATE comments SET body = 'forged'", "UPDATE events SET action = 'nonsense' WHERE kind = 'topic'"]
    {
        let (room, browser) = signed_in().await;
        let dot = room.agent("dot");
        dot.say(&dot.open("Talk").await, "The truth").await;
        room.database().tamper(damage).await;
        let page = browser.get("/audit").await;
        assert_says(page.with_status(200), r#"role="alert""#);
        assert!(!page.text.contains("The log verifies"), "{damage}");
    }
}
