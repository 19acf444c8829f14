//! The owner is told when something waits.

use crate::harness::*;

/// A receiver of notices, and what `notify add` said of it.
async fn listen(room: &Room, flags: &str) -> (Receiver, Value) {
    let receiver = Receiver::start().await;
    let added = room.cli(&format!("notify add {} {flags}", receiver.url)).await;
    (receiver, added)
}

/// Waits until the first endpoint's stored state has this `ok`, and gives that state.
async fn once_ok_is(room: &Room, ok: bool) -> Value {
    let state = async || room.cli("status").await["endpoints"][0].take();
    eventually("the endpoint's state", async || state().await["ok"] == ok).await;
    state().await
}

#[tokio::test]
async fn a_notice_comes_for_all_that_starts_to_need_the_owner_from_the_moment_it_is_added() {
    let room = Room::public("").await;
    let owner = room.owner();
    let dot = room.agent("dot");
    let ops = room.agent("ops");
    dot.submit("ops", "Too early").await;
    let (receiver, added) = listen(&room, "").await;

    let task = dot.submit_with("ops", "Paint", json!({"instructions": "Private words"})).await.id();
    owner.call("approve_task", json!({"task_id": task})).await;
    ops.claim(&task).await;
    ops.update(&task, "progress", "Private words").await;
    ops.update(&task, "ask", "Private words").await;
    room.cli(&format!("answer {task} --note Green")).await;
    ops.report(&task, "Private words").await;
    let doomed = room.held_by("ops", "ops", "Doomed").await;
    owner.submit_with("ops", "After it", json!({"depends_on": [doomed]})).await;
    room.advance("3h");
    receiver.through("notice.stalled").await;
    ops.update(&doomed, "fail", "Private words").await;
    let topic = owner.open("The end").await;
    dot.say(&topic, "Not for the owner").await;
    dot.say(&topic, "Private words, @owner").await;

    let data = receiver.data_through("The end").await;
    assert_eq!(data.each("kind"), ["proposal", "question", "result", "stalled", "failed", "blocked", "mention"]);
    data[0].assert_has(json!({"title": "Paint", "actor": "dot", "url": format!("{PUBLIC}/tasks/{task}")}));
    data[3].assert_has(json!({"heading": "ops has gone quiet on a task"}));
    data[6].assert_has(json!({"url": format!("{PUBLIC}/topics/{topic}?comment=2#comment-2")}));
    for post in receiver.attempts() {
        assert!(post.is_signed_with(added.text("secret")));
        let all = format!("{post:?}");
        assert!(!all.contains("Private words") && !all.contains(&room.token("dot")) && !all.contains("token"), "{all}");
    }
}

#[tokio::test]
async fn each_service_gets_its_own_form_with_the_title_disarmed() {
    let room = Room::start().await;
    let (ntfy, _) = listen(&room, "--format ntfy").await;
    let (slack, _) = listen(&room, "--format slack").await;
    let (discord, _) = listen(&room, "--format discord").await;
    let title = "Café @everyone <!channel> [a](b)\r\nX-Injected: yes";
    let task = room.agent("dot").submit_with("ops", title, json!({"instructions": "Private words"})).await.id();
    let link = room.url(&format!("/tasks/{task}"));
    let only = async |receiver: &Receiver| {
        let post = receiver.through("Café").await.remove(0);
        assert!(post.body.contains(&link) && post.body.contains("dot proposes a task"), "{post:?}");
        assert!(!post.body.contains('@') && !post.body.contains("Private words"), "{post:?}");
        assert!(!post.headers.contains_key("x-injected"));
        post
    };
    let post = only(&ntfy).await;
    assert_eq!([post.header("title"), post.header("click")], ["dot proposes a task", &link]);
    assert_eq!(post.body.lines().count(), 2);
    assert_says(only(&slack).await.json().text("text"), "&lt;!channel&gt;");
    let message = only(&discord).await.json();
    assert_says(message.text("content"), r"\[a\](b)");
    assert_eq!(message["allowed_mentions"], json!({"parse": []}));
}

#[tokio::test]
async fn the_format_is_guessed_from_the_host() {
    // No server runs, so nothing is sent.
    let room = Room::empty();
    room.cli("setup").await;
    for (host, format) in
        [("ntfy.sh", "ntfy"), ("hooks.slack.com", "slack"), ("discord.com", "discord"), ("notslack.com", "json")]
    {
        let added = room.cli(&format!("notify add https://{host}/path")).await;
        assert_eq!(added["to"], format!("{format} at https://{host}"));
        assert_eq!(added["secret"].is_string(), format == "json");
    }
    assert_says(&room.run("notify add ftp://files.example").await.failure(1), "https://");
    assert_says(&room.run("notify add --command no-such-program").await.failure(1), "not found");
}

#[tokio::test]
async fn nothing_is_lost_to_a_failure_and_a_crash() {
    let mut room = Room::start().await;
    let (receiver, _) = listen(&room, "").await;
    let dot = room.agent("dot");
    dot.submit("ops", "Before").await;
    receiver.through("Before").await;
    receiver.fail();
    dot.submit("ops", "Refused").await;
    dot.submit("ops", "Behind it").await;
    let refused = receiver.refused("Refused").await;
    assert_says(once_ok_is(&room, false).await.text("last_error"), "500");
    room.kill().await;

    receiver.recover();
    room.serve().await;
    room.agent("dot").submit("ops", "After").await;
    assert_eq!(receiver.data_through("After").await.each("title"), ["Before", "Refused", "Behind it", "After"]);
    assert_eq!(receiver.through("After").await[1].header("webhook-id"), refused.header("webhook-id"));
    assert_eq!(once_ok_is(&room, true).await["failures"], 0);
}

#[tokio::test]
async fn a_notice_that_is_refused_for_its_content_does_not_block_the_rest() {
    let room = Room::start().await;
    let (receiver, _) = listen(&room, "").await;
    let dot = room.agent("dot");
    receiver.answer(axum::http::StatusCode::BAD_REQUEST);
    dot.submit("ops", "Indigestible").await;
    dot.submit("ops", "Behind it").await;
    receiver.refused("Behind it").await;
    receiver.recover();
    assert_eq!(receiver.data_through("Behind it").await.each("title"), ["Behind it"]);
    assert_eq!(receiver.attempts().iter().filter(|post| post.body.contains("Indigestible")).count(), 5);
}

#[tokio::test]
async fn a_dead_endpoint_holds_up_nothing_else_and_shows_in_status() {
    let room = Room::start().await;
    // It takes connections and never answers.
    let mute = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    room.cli(&format!("notify add http://{}", mute.local_addr().unwrap())).await;
    let (live, _) = listen(&room, "").await;
    let dot = room.agent("dot");
    // One after another, their time-outs would outlast the test's patience.
    for number in 1..=10 {
        dot.submit("ops", &format!("Number {number}")).await;
    }
    assert_eq!(live.through("Number 10").await.len(), 10);
    assert_says(once_ok_is(&room, false).await.text("last_error"), "in time");
    #[cfg(unix)]
    assert_says(&room.terminal("status").await, "failing: it did not answer in time");
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run under scripts/with-postgres"]
async fn two_servers_deliver_once_and_one_takes_over_from_the_other() {
    let mut first = Room::postgres().started().await;
    let (receiver, _) = listen(&first, "").await;
    first.agent("dot").submit("ops", "Alone").await;
    receiver.through("Alone").await;
    let second = first.replica("").await;
    for (server, title) in [(&first, "One"), (&second, "Two"), (&first, "Three")] {
        server.agent("dot").submit("ops", title).await;
    }
    receiver.through("Three").await;
    // Dying on a refused notice leaves no doubt over what was delivered.
    receiver.fail();
    second.agent("dot").submit("ops", "Orphan").await;
    receiver.refused("Orphan").await;
    first.kill().await;
    receiver.recover();

    let data = receiver.data_through("Orphan").await;
    assert_eq!(data.each("title"), ["Alone", "One", "Two", "Three", "Orphan"]);
    // A link names the server that sent it.
    let senders = data.items().iter().map(|notice| notice.text("url").starts_with(&second.url("/")));
    assert_eq!(senders.collect::<Vec<_>>(), [false, false, false, false, true]);
}

#[cfg(unix)]
#[tokio::test]
async fn a_program_gets_the_notice_on_stdin_with_none_of_the_rooms_secrets_and_is_run_again_if_it_fails() {
    let room = Room::start().await;
    let script = "[ -e failed ] || { : >failed; exit 1; }; export -p >environment; /bin/cat >part; /bin/mv part notice";
    std::fs::write(room.path("tell me.sh"), script).unwrap();
    room.cli(r#"notify add --command "/bin/sh 'tell me.sh'""#).await;
    room.agent("dot").submit("ops", "$(: >injected)").await;
    eventually("the program to run", async || room.path("notice").exists()).await;

    let read = |name| std::fs::read_to_string(room.path(name)).unwrap();
    let notice: Value = serde_json::from_str(&read("notice")).unwrap();
    notice["data"].assert_has(json!({"kind": "proposal", "title": "$(: >injected)"}));
    assert_says(&read("environment"), "NOTICE_HEADING");
    assert!(!read("environment").contains("BRIDGE_") && !room.path("injected").exists());
}

#[tokio::test]
async fn finished_jobs_are_told_only_to_endpoints_that_ask() {
    let room = Room::start().await;
    let worker = room.caller(room.cli("agent add helper --provider codex --worker").await.text("token"));
    let (plain, _) = listen(&room, "").await;
    let (eager, _) = listen(&room, "--finished-jobs").await;
    for (title, needs_approval) in [("Unwatched", false), ("Watched", true)] {
        let arguments = json!({"requires_completion_approval": needs_approval});
        let task = room.owner().submit_with("helper", title, arguments).await.id();
        let claim = worker.claim(&task).await["claim_id"].take();
        worker.call("report_run", json!({"task_id": task, "claim_id": claim, "run": "{}", "text": "Done"})).await;
    }
    assert_eq!(plain.data_through("Watched").await.each("kind"), ["result"]);
    assert_eq!(eager.data_through("Watched").await.each("kind"), ["finished", "result"]);
}

#[tokio::test]
async fn endpoints_are_listed_tested_and_removed() {
    let room = Room::start().await;
    assert_says(&room.run("notify test").await.failure(1), "notify add");
    let (gone, added) = listen(&room, "").await;
    let (kept, other) = listen(&room, "--format slack").await;
    assert_says(&room.run(&format!("notify add {}", kept.url)).await.failure(1), "already");
    assert_eq!(room.cli("notify list").await.each("id"), [added.id(), other.id()]);

    room.cli(&format!("notify test {:.8}", added.id())).await;
    assert!(gone.through("notice.test").await[0].is_signed_with(added.text("secret")) && kept.attempts().is_empty());
    gone.fail();
    assert_eq!(room.run("notify test").await.failed_report().each("ok"), [false, true]);

    room.cli(&format!("notify remove {}", gone.url)).await;
    room.run(&format!("notify remove {}", added.id())).await.failure(1);
    room.agent("dot").submit("ops", "Later").await;
    kept.through("Later").await;
    assert_eq!(gone.attempts().len(), 2);
    assert_eq!(room.cli("audit list").await.find("action", "endpoint_removed")["subject"], added["id"]);
}

#[tokio::test]
async fn a_webhooks_path_and_secret_are_never_shown_again() {
    let room = Room::public("--log debug").await;
    let (receiver, added) = listen(&room, "").await;
    // A receiver that repeats its own address.
    receiver.answer((axum::http::StatusCode::NOT_FOUND, HOOK_PATH));
    room.agent("dot").submit("ops", "Anything").await;
    once_ok_is(&room, false).await;
    let browser = room.browser().await;
    let mut shown = vec![room.run("notify test").await.failure(1), room.log()];
    for line in ["notify list", "status", "audit list"] {
        shown.push(room.run(line).await.success());
    }
    for path in ["/agents", "/audit"] {
        shown.push(browser.get(path).await.text);
    }
    assert_says(&shown[5], "failing");
    shown.push(room.agent("dot").call("bridge_status", json!({})).await.to_string());
    for text in shown {
        assert!(!text.contains("unguessable") && !text.contains(&added.text("secret")[6..]), "{text}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_deleted_discord_webhook_is_dead_until_a_test_reaches_it() {
    let room = Room::start().await;
    let (receiver, _) = listen(&room, "--format discord").await;
    receiver.answer(axum::http::StatusCode::NOT_FOUND);
    room.agent("dot").submit("ops", "Kept for later").await;
    assert_eq!(once_ok_is(&room, false).await["dead"], true);
    assert_says(&room.terminal("notify list").await, "dead");
    assert_eq!(receiver.attempts().len(), 1);

    receiver.recover();
    room.cli("notify test").await;
    receiver.through("Kept for later").await;
    assert_eq!(once_ok_is(&room, true).await["dead"], false);
}
