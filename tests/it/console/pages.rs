//! Everything can be reached and read, and what a page says of a thing's state is true.

use super::*;

#[track_caller]
pub fn assert_in_order(page: &str, words: &[&str]) {
    let places: Vec<usize> =
        words.iter().map(|word| page.find(word).unwrap_or_else(|| panic!("no {word} in {page}"))).collect();
    assert!(places.is_sorted(), "{words:?} are at {places:?}");
}

#[tokio::test]
async fn the_queue_is_shown_in_the_order_in_which_it_is_taken() {
    let (room, browser) = signed_in().await;
    let owner = room.owner();
    let first = owner.submit("ops", "Early").await;
    owner.submit_with("ops", "Dependent", json!({"priority": "urgent", "depends_on": [first]})).await;
    owner.submit("growth", "Later").await;
    owner.submit_with("ops", "Pressing", json!({"priority": "high"})).await;
    for path in ["/tasks", "/tasks?lane=queued", "/tasks?status=queued"] {
        assert_in_order(&browser.get(path).await.text, &["Pressing", "Early", "Later", "Dependent"]);
    }
    let filtered = browser.get("/tasks?status=&assigned_to=growth").await.text;
    assert!(filtered.contains("Later") && !filtered.contains("Early"));
}

#[tokio::test]
async fn a_plan_is_approved_only_where_all_of_it_is_shown() {
    let (room, browser) = signed_in().await;
    room.cli("agent add night --provider local --worker --covers engineering").await;
    let launch: Value = serde_json::from_str(include_str!("../../../examples/launch.json")).unwrap();
    let plan = room.agent("general-manager").call("submit_plan", launch.clone()).await.id();
    room.agent("dot").submit_with("ops", "Long", json!({"instructions": "word ".repeat(1_000)})).await;
    let front = browser.get("/").await.text;
    assert!(front.contains("Read the plan") && front.contains("Read it all") && !front.contains(r#"value="approve""#));

    let page = browser.get(&format!("/tasks/{plan}")).await.text;
    for step in launch["steps"].items() {
        assert_says(&page, step.text("instructions").split(['\'', '"']).next().unwrap());
    }
    for words in ["by qa-release", "completes <strong>without you", "night may take it", "Stage 2", "Approve the plan"]
    {
        assert_says(&page, words);
    }
}

#[tokio::test]
async fn a_stalled_card_has_the_last_progress_note_and_a_history_its_reviews() {
    let (room, browser) = signed_in().await;
    let ops = room.agent("ops");
    let task = room.owner().submit_with("ops", "Paint", json!({"review_by": "qa-release"})).await.id();
    ops.claim(&task).await;
    ops.report(&task, "One coat").await;
    room.agent("qa-release").review("fail", "It shows through.").await;
    ops.update(&task, "progress", "Sanding").await;
    ops.update(&task, "progress", "Second coat drying").await;
    room.advance("3h");
    let front = browser.get("/").await.text;
    assert!(front.contains("Second coat drying") && !front.contains("Sanding"));
    assert_in_order(
        browser.get(&format!("/tasks/{task}")).await.text.split_once(r#"id="history""#).unwrap().1,
        &["One coat", "Review failed", "It shows through."],
    );
    assert_says(&browser.get("/digest").await.text, "Sent back by a reviewer");
    assert_in_order(&browser.get("/roles/ops").await.text, &["has this role", "holds", "Paint"]);
}

#[tokio::test]
async fn search_says_when_there_is_more_and_keeps_a_snippets_start() {
    let (room, browser) = signed_in().await;
    let dot = room.agent("dot");
    let topic = dot.open("Do not merge").await;
    dot.say(&topic, "Do not merge X").await;
    assert_says(&browser.get("/search?q=merge&kind=comment").await.text, ">Do not <mark>merge</mark> X<");
    let task = dot.submit("ops", "By its id").await;
    assert_says(&browser.get(&format!("/search?q={}", &task[..8])).await.text, "By its id");
    for _ in 0..51 {
        dot.say(&topic, "Again").await;
    }
    let first = browser.get("/search?q=again").await.text;
    let rest = first.split(r#"id="more-hits" href=""#).nth(1).unwrap().split('"').next().unwrap().replace("&#38;", "&");
    assert_eq!(first.matches(r#"id="hit-"#).count(), 50);
    assert_eq!(browser.get(&rest).await.text.matches(r#"id="hit-"#).count(), 1);
}

#[tokio::test]
async fn the_audit_log_has_titles_and_filters_and_a_bad_address_gets_a_page() {
    let (room, browser) = signed_in().await;
    room.agent("dot").open("Yesterday").await;
    room.advance("2days");
    room.agent("codex").submit("ops", "Today").await;
    for (query, shown, hidden) in [
        ("actor=dot", "“Yesterday”", "Today"),
        ("since=24h", "“Today”", "Yesterday"),
        ("last=1h", "“Today”", "Yesterday"),
        ("until=24h", "“Yesterday”", "Today"),
    ] {
        let page = browser.get(&format!("/audit?{query}")).await.text;
        assert!(page.contains(shown) && !page.contains(hidden), "{query}");
        assert_says(&page, "has not been checked");
    }
    assert_says(&browser.get("/audit?verify=true").await.text, "The log verifies");
    assert_says(&browser.get("/audit?before=3").await.text, "The log verifies");
    for path in
        ["/audit?before=x", "/audit?since=never", "/tasks?lane=x", "/tasks?status=x", "/usage?since=x", "/tasks/%ff"]
    {
        assert_says(browser.get(path).await.with_status(400), "<!doctype html>");
    }
}

#[tokio::test]
async fn a_failing_endpoint_needs_the_owner_until_it_works() {
    let (room, browser) = signed_in().await;
    let receiver = Receiver::start().await;
    room.cli(&format!("notify add {}", receiver.url)).await;
    assert_says(&browser.get("/agents").await.text, "untried");
    receiver.fail();
    room.run("notify test").await;
    assert_says(&browser.get("/").await.text, "Your notices are not being delivered");
    assert!(!browser.get("/agents").await.text.contains(">ok<"));
    receiver.recover();
    room.run("notify test").await.success();
    assert_says(&browser.get("/").await.text, "Nothing needs you");
}

#[tokio::test]
async fn a_connector_shows_its_last_use_and_that_its_address_is_old() {
    let mut room = Room::public("").await;
    let connector = room.connector().await;
    room.caller(connector.sign_in("dot").await.text("access_token")).call("bridge_status", json!({})).await;
    eventually("its use to be saved", async || connector.browser.get("/agents").await.text.contains("last used")).await;
    assert!(!connector.browser.get("/agents").await.text.contains("old address"));
    room.kill().await;
    let room = room.started_with("--public-url https://moved.example").await;
    assert_says(&connector.browser.at(&room).get("/agents").await.text, "old address");
}

#[tokio::test]
async fn lists_and_the_inbox_are_narrowed_by_project_and_by_words() {
    let (room, browser) = signed_in().await;
    let dot = room.agent("dot");
    dot.submit("ops", "Café’s menu").await;
    dot.submit("ops", "Other").await;
    dot.say(&dot.open("Opening the café").await, "@owner when?").await;
    dot.open("Other talk").await;
    for (path, shown) in [
        ("/?q=CAFE", "Opening the café"),
        ("/?q=cafe's+men&project=none", "Café’s menu"),
        ("/tasks?q=men+caf&project=none", "Café’s menu"),
        ("/topics?q=cafe", "Opening the café"),
        ("/?project=shop", "Nothing matches"),
    ] {
        let page = browser.get(path).await.text;
        assert!(page.contains(shown) && !page.contains("Other"), "{path}");
    }
}

#[tokio::test]
async fn any_of_many_tasks_can_be_waited_for_or_found() {
    let (room, browser) = signed_in().await;
    let mut ids = Vec::new();
    for number in 0..175 {
        ids.push(room.owner().submit("ops", &format!("Task {number}")).await);
    }
    for path in ["/tasks/new", &format!("/tasks/{}", ids[0])] {
        let page = browser.get(path).await.text;
        assert!(ids[1..].iter().all(|id| page.contains(&format!(r#"value="{id}""#))), "{path}");
    }
    assert_says(&browser.get("/tasks?q=task+0").await.text, &ids[0]);
}

#[tokio::test]
async fn a_plans_page_leads_with_what_its_steps_need() {
    let (room, browser) = signed_in().await;
    let step =
        |key| json!({"key": key, "title": key, "instructions": "Do it.", "assigned_to": "ops", "review_by": "growth"});
    let steps = ["Failing", "Asking", "Faulty"].map(step);
    let plan = room.owner().call("submit_plan", json!({"title": "Shed", "steps": steps})).await;
    let (ops, ids) = (room.agent("ops"), [0, 1, 2].map(|at| plan["steps"][at].id()));
    for (id, action, note) in [(&ids[0], "fail", "Out of paint"), (&ids[1], "ask", "Which colour?")] {
        ops.claim(id).await;
        ops.update(id, action, note).await;
    }
    ops.claim(&ids[2]).await;
    for round in 1..=3 {
        ops.report(&ids[2], "Done").await;
        room.agent("growth").review("fail", &format!("Streak {round}")).await;
    }
    let page = browser.get(&format!("/tasks/{}", plan.id())).await.text;
    let (lead, _) = page.split_once(r#"id="picture""#).unwrap();
    for words in
        ["Out of paint", "Try again with", "Which colour?", r#"value="answer""#, "Streak 1", "Streak 3", "Send back"]
    {
        assert_says(lead, words);
    }
    assert_in_order(&browser.get("/").await.text, &["3 failed reviews", "growth found", "Streak 3"]);
}

#[tokio::test]
async fn a_search_leads_to_its_phrase_and_marks_it_across_markup() {
    let (room, browser) = signed_in().await;
    let dot = room.agent("dot");
    let topic = dot.open("Talk").await;
    dot.say(&topic, "A **strong** & <quiet> word").await;
    dot.say(&topic, "A quiet and strong word").await;
    let hits = browser.get("/search?q=“strong quiet”").await.text;
    assert_eq!(hits.matches(r#"id="hit-"#).count(), 1);
    let link = hits.split(r#"id="hit-"#).nth(1).unwrap().split('"').nth(2).unwrap().replace("&#38;", "&");
    assert!(link.ends_with("#found"), "{link}");
    let marked = r#"<strong><mark id="found">strong</mark></strong><mark> &amp; &lt;quiet</mark>&gt; word"#;
    assert_says(&browser.get(&link).await.text, marked);

    let long = format!("The start. {} The okapi.", "And the rest. ".repeat(50));
    dot.submit_with("ops", "Animals", json!({"instructions": long})).await;
    let hits = browser.get("/search?q=animals+the+okapi").await.text;
    assert_says(&hits, "<mark>okapi</mark>");
    let link = hits.split(r#"id="hit-"#).nth(1).unwrap().split('"').nth(2).unwrap().replace("&#38;", "&");
    assert_says(&browser.get(&link).await.text, r#"<mark id="found">okapi"#);
}
