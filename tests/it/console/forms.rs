//! A form means what the owner meant, is safe to repeat, and says what it did.

use super::*;

impl Browser {
    /// Sends the form twice, and gives the page that the second leads to.
    async fn post_twice(&self, path: &str, fields: Value) -> String {
        let fields = changed(json!({"key": self.get("/tasks/new").await.field("key")}), fields);
        self.post(path, fields.clone()).await.leads_to();
        self.after(&self.post(path, fields).await).await
    }

    /// The page that a form leads to, which has its outcome.
    pub async fn after(&self, posted: &Page) -> String {
        let mut told = self.clone();
        told.cookie += &format!("; {}", posted.header("set-cookie").split(';').next().unwrap());
        let page = told.get(posted.leads_to()).await;
        assert_says(page.header("set-cookie"), "Max-Age=0");
        page.with_status(200).into()
    }
}

#[tokio::test]
async fn every_form_sent_twice_acts_once_and_says_so() {
    let (room, browser) = signed_in().await;
    let task = room.agent("dot").submit("ops", "Paint").await;
    let task = format!("/tasks/{task}");
    let topic = format!("/topics/{}", room.owner().open("Talk").await);
    let routine =
        json!({"title": "Look", "instructions": "Look.", "assigned_to": "ops", "schedule": "daily", "cron": "@daily"});
    for (path, fields, events, told) in [
        (&*task, json!({"action": "approve", "version": 1}), 1, "Approved “Paint” to start."),
        (&task, json!({"action": "edit", "version": 2, "priority": "high"}), 1, "Saved your changes"),
        (&task, json!({"action": "reassign", "version": 3, "assigned_to": "growth"}), 1, "Queued “Paint” for growth"),
        (&task, json!({"action": "cancel", "version": 4}), 1, "Cancelled “Paint”."),
        ("/topics", json!({"title": "New"}), 1, "Opened “New”."),
        (&topic, json!({"body": "One"}), 1, "Posted your comment."),
        (&format!("{topic}/close"), json!({"body": "Two"}), 2, "Posted your comment, and closed “Talk”."),
        ("/pause", json!({"agent": "dot", "span": "1h"}), 1, "Paused dot until "),
        ("/resume", json!({"agent": "dot"}), 1, "Resumed dot."),
        ("/tasks", routine, 1, "Scheduled “Look”."),
        ("/schedules/daily/run", json!({}), 2, "Queued the task of daily."),
        ("/schedules/daily/remove", json!({}), 1, "Removed the schedule daily."),
        ("/pause", json!({}), 1, "Paused the room until you resume it."),
        ("/goals", json!({"goal": "Ship it"}), 1, "Your goal goes to a planner."),
    ] {
        let head = room.head().await;
        assert_says(&browser.post_twice(path, fields).await, told);
        assert_eq!(room.head().await, head + events, "{told}");
    }
    room.assert_verifies().await;
}

#[tokio::test]
async fn only_the_console_can_say_what_a_form_did() {
    let (room, browser) = signed_in().await;
    let posted = room.browser().await.post("/topics", json!({"title": "Elsewhere"})).await;
    assert!(!browser.after(&posted).await.contains("Opened “Elsewhere”"));
}

#[tokio::test]
async fn a_consent_sent_twice_makes_one_connector_whichever_code_arrives() {
    let room = Room::public("").await;
    let connector = room.connector().await;
    let link = connector.link(json!({}));
    let form = json!({"action": "approve", "identity": "dot", "key": connector.browser.get(&link).await.field("key")});
    let first = connector.browser.post(&link, form.clone()).await.answer();
    let second = connector.browser.post(&link, form.clone()).await.answer();
    assert_says(&connector.browser.get("/agents").await.text, "never finished");
    let tokens = connector.exchange(&first["code"], json!({})).await.json(200);
    connector.exchange(&second["code"], json!({})).await.with_status(400);
    assert_says(connector.browser.post(&link, form).await.with_status(200), "It is connected");
    assert_eq!(room.cli("grant list").await.each("identity"), ["dot"]);
    assert_eq!(room.caller(tokens.text("access_token")).ping().await, 200);
    assert_says(&connector.browser.get(&link).await.text, "taken, by chat.example");

    let grant = room.cli("grant list").await[0].id();
    assert_says(
        &connector.browser.get("/agents").await.text,
        &format!("Shut out “Chatty” at chat.example, which is dot? It is {grant:.8}, allowed"),
    );
    let audit = connector.browser.get("/audit?last=1h").await.text;
    assert_says(&audit, &format!("connector {grant:.8} of dot at chat.example\n       <bdi>“Chatty”"));
    assert_says(&connector.browser.post_twice(&format!("/grants/{grant}/revoke"), json!({})).await, "Revoked");
}

#[tokio::test]
async fn dependencies_are_replaced_one_by_one_and_the_history_says_so() {
    let (room, browser) = signed_in().await;
    let owner = room.owner();
    let backup = owner.submit("ops", "Backup").await;
    let doomed = owner.submit("ops", "Doomed").await;
    let spare = owner.submit("ops", "Spare").await;
    let task = owner.submit_with("ops", "Migrate", json!({"depends_on": [backup, doomed]})).await.id();
    assert_says(&browser.get(&format!("/tasks/{doomed}")).await.text, "That blocks what waits for it: “Migrate”.");
    let cancelled = browser.post(&format!("/tasks/{doomed}"), json!({"action": "cancel", "version": 1})).await;
    assert_says(&browser.after(&cancelled).await, "Now blocked: “Migrate”.");
    assert!(!browser.get("/tasks").await.text.contains("Nothing to decide"));

    let version = browser.get("/").await.field("version").to_owned();
    let fields = json!({
        "action": "reassign", "version": version, "instead_of": [backup, doomed, ""], "after": [backup, spare, ""],
    });
    browser.post(&format!("/tasks/{task}"), fields).await.leads_to();
    owner.task(&task).await.assert_has(json!({"depends_on": [backup, spare], "dependencies": "waiting"}));
    let page = browser.get(&format!("/tasks/{task}")).await.text;
    assert_says(&page, "It no longer waits for “Doomed”.");
    assert_says(&page, "It now waits for “Spare”.");
    assert!(!page.contains("waits for “Backup”"));
}

#[tokio::test]
async fn an_edit_changes_only_what_was_changed_and_a_refused_one_keeps_its_text() {
    let (room, browser) = signed_in().await;
    let task = room.owner().submit_with("ops", "Paint", json!({"instructions": "One\r\nTwo"})).await.id();
    let path = format!("/tasks/{task}");
    let form = json!({
        "action": "edit", "version": 1, "title": "Paint", "instructions": "One\r\nTwo", "assigned_to": "ops",
        "review_by": "none", "priority": "low", "after": "", "instead_of": "",
        "shown": browser.get(&path).await.digests(),
    });
    let long = "n".repeat(10_000);
    let refused = browser.post(&path, changed(form.clone(), json!({"note": long, "title": "Mine"}))).await;
    for words in [&long, r#"value="Mine""#, "the limit is 8000"] {
        assert_says(refused.with_status(400), words);
    }
    browser.post(&path, form).await.leads_to();
    assert_eq!(room.owner().task(&task).await["events"][1]["changed"], json!(["priority"]));
}

#[tokio::test]
async fn a_refused_edit_comes_back_with_what_changed_elsewhere_in_the_fields_that_were_not_touched() {
    let (room, browser) = signed_in().await;
    let task = room.owner().submit("ops", "Paint").await;
    let path = format!("/tasks/{task}");
    let form = json!({
        "action": "edit", "version": 1, "title": "Mine", "assigned_to": "ops", "priority": "normal",
        "shown": browser.get(&path).await.digests(),
    });
    room.cli(&format!("edit {task} --priority urgent --to growth")).await;
    let refused = browser.post(&path, form).await;
    let (_, edit) = refused.with_status(409).split_once(r#"id="edit-"#).unwrap();
    for words in [r#"value="Mine""#, "<option selected>urgent", "<option selected>growth"] {
        assert_says(edit, words);
    }
}

#[tokio::test]
async fn a_note_leaves_a_task_with_its_holder() {
    let (room, browser) = signed_in().await;
    let task = room.owner().submit("engineering", "Paint").await;
    let version = room.agent("codex").call("claim_task", json!({"task_id": task})).await["version"].clone();
    let form = json!({"action": "note", "version": version, "note": "In blue", "assigned_to": "growth"});
    assert_says(&browser.post_twice(&format!("/tasks/{task}"), form).await, "Sent your note on “Paint”.");
    room.owner().task(&task).await.assert_has(json!({"claimed_by": "codex", "approval_note": "In blue"}));
}

#[tokio::test]
async fn several_approvals_are_each_decided_and_reported() {
    let (room, browser) = signed_in().await;
    let dot = room.agent("dot");
    let fresh = dot.submit("ops", "Fresh").await;
    let stale = dot.submit("ops", "Stale").await;
    dot.call("attach_file", json!({"task_id": stale, "name": "late.txt", "text": "Unread"})).await;
    let fields = json!({"task": [format!("{fresh}:1"), format!("{stale}:1")], "note": ["Go", ""]});
    let page = browser.post("/approve", fields).await;
    assert_says(page.with_status(409), "Approved 1: “Fresh”.");
    assert_says(&page.text, "“Stale” was not approved");
    assert!(!page.text.contains("Nothing was changed"));
    dot.task(&fresh).await.assert_has(json!({"status": "queued", "approval_note": "Go"}));
    assert_eq!(dot.task(&stale).await["status"], "pending_approval");
}

#[tokio::test]
async fn one_mention_is_dismissed_and_the_other_stays() {
    let (room, browser) = signed_in().await;
    let dot = room.agent("dot");
    let topic = dot.open("Talk").await;
    let first = dot.say(&topic, "@owner first").await;
    dot.say(&topic, "@owner second").await;
    browser.post_twice(&format!("/dismiss/comment-{}", first["id"]), json!({})).await;
    assert_eq!(room.owner().inbox().await.each("text"), ["@owner second"]);
    room.run("doctor").await.success();
}

#[tokio::test]
async fn a_browser_has_one_sign_in_and_a_late_form_leads_back_to_its_page() {
    let (_room, browser) = signed_in().await;
    assert_eq!(browser.get("/sign-in?next=/topics").await.leads_to(), "/topics");
    assert!(!browser.get("/sign-in").await.text.contains(r#"type="password""#));
    let mut other_tab = browser.clone();
    other_tab.prefix.clear();
    let signed_in = other_tab.post("/sign-in", json!({"password": PASSWORD})).await;
    assert!(signed_in.header("set-cookie").starts_with(&browser.cookie));
    other_tab.prefix = signed_in.leads_to().trim_end_matches('/').into();
    assert!(other_tab.is_signed_in().await && browser.is_signed_in().await);
    browser.post("/sign-out", json!({})).await.leads_to();
    assert!(!other_tab.is_signed_in().await && !browser.is_signed_in().await);
    let late = browser.form("/topics", json!({"title": "Late"})).header("referer", browser.url("/topics?status=open"));
    assert_eq!(browser.send(late).await.leads_to(), "/sign-in?next=%2Ftopics%3Fstatus%3Dopen");
}

#[tokio::test]
async fn a_step_is_added_once_and_a_refused_one_keeps_its_text() {
    let (room, browser) = signed_in().await;
    let steps = json!([{"key": "a", "title": "Sand", "instructions": "Do it.", "assigned_to": "ops"}]);
    let plan = room.agent("dot").call("submit_plan", json!({"title": "Shed", "steps": steps})).await;
    let (path, first) = (format!("/tasks/{}/steps", plan.id()), plan["steps"][0].id());
    let step = json!({"title": "Paint", "instructions": "In green", "assigned_to": "growth", "depends_on": first});
    let refused = browser.post(&path, changed(step.clone(), json!({"title": " "}))).await;
    assert_says(refused.with_status(400), "The title is empty.");
    assert_says(&refused.text, "In green");
    assert_says(&browser.post_twice(&path, step).await, "Added the step “Paint”.");
    let steps = &room.owner().task(&plan.id()).await["steps"];
    assert_eq!(steps.each("title"), ["Sand", "Paint"]);
    steps[1].assert_has(json!({"depends_on": ["a"], "requires_completion_approval": false}));
}
