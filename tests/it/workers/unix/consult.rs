//! Asking a worker a question.

use std::collections::HashSet;

use super::*;

#[tokio::test]
async fn each_kind_has_its_own_prompt_and_all_ask_about_context() {
    let site = Site::new().await;
    let _worker = site.scripted("echo Yes.");
    let mut openings = HashSet::new();
    for kind in ["ask", "review_plan", "review_code", "debug_issue", "architecture_review"] {
        let arguments = json!({"question": "Is it sound?", "kind": kind, "thread": "new",
            "relevantFiles": ["src/lib.rs"], "context": "=1", "constraints": "=2", "expectedOutput": "=3",
            "project_summary": "=4", "task_summary": "=5", "logs": "=6"});
        let task = site.consult(arguments).await;
        task.assert_has(json!({"status": "completed", "result": "Yes.", "mode": "read_only", "claimed_by": "helper"}));
        task["run"].assert_has(json!({"backend": "command", "violation": false, "changed_files": []}));
        task["run"].assert_keys("model thread_id duration_ms partial_execution_possible");

        let prompt = site.prompt(site.runs());
        for words in ["Is it sound?", "- src/lib.rs", "was enough", "wanted to see", "assumed", "read-only"] {
            assert_says(&prompt, words);
        }
        (1..=6).for_each(|part| assert_says(&prompt, &format!("={part}")));
        assert_lacks(&prompt, "fn answer");
        assert!(openings.insert(prompt.lines().next().unwrap().to_owned()), "{kind} shares its prompt");
    }
    site.room.assert_verifies().await;
}

#[tokio::test]
async fn manual_gives_a_prompt_to_paste_and_makes_no_task() {
    let room = Room::start().await;
    let dot = room.agent("dot");
    let short = dot.call("consult", json!({"question": "Why?", "to": "manual", "files": ["a.rs"]})).await;
    ["Why?", "a.rs", "assumed"].iter().for_each(|words| assert_says(short.text("prompt"), words));
    assert!(short["warning"].is_null());

    let logs = "é".repeat(30_000);
    let long = dot.call("consult", json!({"question": "Why?", "to": "manual", "logs": logs})).await;
    assert_says(long.text("warning"), "30,000");
    assert!(long.text("prompt").contains(&logs));
    assert_says(room.cli("consult Why? --to manual --kind debug_issue").await.text("prompt"), "root causes");
    assert_eq!(room.cli("list").await, json!([]));
}

#[tokio::test]
async fn to_is_needed_unless_there_is_exactly_one_worker() {
    let room = Room::start().await;
    let dot = room.agent("dot");
    let plain = json!({"question": "Why?", "wait_seconds": 0});
    assert_says(&dot.refused("invalid_argument", "consult", plain.clone()).await, "manual");
    room.cli("agent add first --provider test --worker").await;
    assert_eq!(dot.call("consult", plain.clone()).await["assigned_to"], "first");
    room.cli("agent add second --provider test --worker").await;
    assert_says(&dot.refused("invalid_argument", "consult", plain).await, "first, second");
    dot.refused("invalid_argument", "consult", json!({"question": "Why?", "to": "codex"})).await;
    let named = dot.call("consult", json!({"question": "Why?", "to": "Second", "wait_seconds": 0})).await;
    assert_eq!(named["assigned_to"], "second");
}

#[tokio::test]
async fn only_a_trusted_callers_read_only_task_starts_unasked() {
    let site = Site::new().await;
    let _worker = site.scripted("echo Yes.");
    let claude = site.room.agent("claude");
    let dot = site.room.agent("dot");
    let untrusted = dot.call("consult", json!({"question": "May I?", "wait_seconds": 0})).await;
    assert_eq!(untrusted["status"], "pending_approval");
    let write = claude.submit_with("helper", "Edit", json!({"requires_completion_approval": false})).await;
    write.assert_has(json!({"status": "pending_approval", "mode": "write"}));
    let look = claude.submit_with("helper", "Look", json!({"mode": "read_only"})).await;
    assert_eq!(site.outcome(&look.id()).await["status"], "approval_required");
    assert_eq!(site.runs(), 1);

    site.room.cli(&format!("approve {}", untrusted.id())).await;
    site.outcome(&untrusted.id()).await.assert_has(json!({"status": "completed", "result": "Yes."}));
    assert_eq!(site.room.cli("consult 'And the owner?'").await["result"], "Yes.");
}

#[tokio::test]
async fn a_thread_continues_by_default_for_two_hours_in_one_folder() {
    let site = Site::new().await;
    let _worker = site.scripted(r#"echo "Answer $n from ${PWD##*/}""#);
    let first = site.consult(json!({"question": "One?"})).await;
    let second = site.consult(json!({"question": "Two?"})).await;
    assert_eq!((&second["continues"], &second["run"]["thread_id"]), (&first["id"], &first["run"]["thread_id"]));
    ["One?", "Answer 1"].iter().for_each(|words| assert_says(&site.prompt(2), words));

    let inner = site.consult(json!({"question": "Three?", "cwd": "src"})).await;
    inner.assert_has(json!({"continues": null, "result": "Answer 3 from src"}));
    assert_eq!(site.consult(json!({"question": "Four?", "cwd": "./src/"})).await["continues"], inner["id"]);
    assert!(site.ask("Five?").await["continues"].is_null());
    assert_lacks(&site.prompt(5), "One?");

    let by_id = site.consult(json!({"question": "Six?", "thread": second.id()[..8]})).await;
    assert_says(&site.prompt(6), "Two?");
    assert_lacks(&site.prompt(6), "Five?");
    site.room.advance("119m");
    assert_eq!(site.consult(json!({"question": "Seven?"})).await["continues"], by_id["id"]);
    site.room.advance("121m");
    let cold = site.consult(json!({"question": "Eight?"})).await;
    assert!(cold["continues"].is_null());
    site.room.advance("3days");
    assert_eq!(site.consult(json!({"question": "Nine?", "thread": "last"})).await["continues"], cold["id"]);
}

#[tokio::test]
async fn a_thread_outlives_the_room_and_the_worker() {
    let mut site = Site::new().await;
    let worker = site.scripted(r#"echo "Answer $n""#);
    site.consult(json!({"question": "One?"})).await;
    kill(worker).await;
    site.room.kill().await;
    fs::remove_dir_all(site.path("home/workers")).unwrap();

    site.room.serve().await;
    let _worker = site.scripted("echo Again");
    assert_eq!(site.consult(json!({"question": "Two?"})).await["result"], "Again");
    assert_says(&site.prompt(2), "Answer 1");
}

#[tokio::test]
async fn a_thread_belongs_to_its_creator_and_its_worker() {
    let site = Site::new().await;
    site.room.cli("agent add other --provider test --worker").await;
    let claude = site.room.agent("claude");
    let dot = site.room.agent("dot");
    let owner = site.room.owner();
    let to = |worker: &str, thread: &Value| json!({"question": "Q", "to": worker, "thread": thread, "wait_seconds": 0});
    let mine = claude.call("consult", to("helper", &Value::Null)).await["id"].take();
    assert!(dot.call("consult", to("helper", &json!("last"))).await["continues"].is_null());
    dot.refused("not_found", "consult", to("helper", &mine)).await;
    claude.refused("invalid_argument", "consult", to("other", &mine)).await;
    claude.refused("invalid_argument", "consult", to("helper", &json!("yesterday"))).await;
    assert_eq!(owner.call("consult", to("helper", &mine)).await["continues"], mine);
}

#[tokio::test]
async fn a_repeated_question_or_a_second_read_never_runs_the_model_again() {
    let site = Site::new().await;
    let _worker = site.scripted(r#"hold; echo "Answer $n""#);
    let hasty = json!({"question": "Why?", "wait_seconds": 0});
    let first = site.consult(hasty.clone()).await;
    site.until_exists("out/held").await;
    site.consult(hasty).await.assert_has(json!({"id": first["id"], "duplicate": true, "result": null}));
    site.write("out/go", "");
    assert_eq!(site.outcome(&first.id()).await["result"], "Answer 1");
    assert_eq!(site.outcome(&first.id()).await["result"], "Answer 1");

    let keyed = json!({"question": "Why?", "idempotency_key": "k"});
    assert_eq!(site.consult(keyed.clone()).await["result"], "Answer 2");
    assert_eq!(site.consult(keyed).await["result"], "Answer 2");
    site.room.agent("claude").refused("conflict", "consult", json!({"question": "How?", "idempotency_key": "k"})).await;
    assert_eq!(site.runs(), 2);
}

#[tokio::test]
async fn a_million_characters_arrive_whole_and_one_more_is_a_failure() {
    let site = Site::new().await;
    let _worker = site.scripted(r#"cat "$OUT/answer""#);
    let question = "?ü".repeat(100_000);
    let answer = "é\"🦀\n.".repeat(200_000);
    site.write("out/answer", &answer);
    let mut piece = site.ask(&question).await;
    assert!(site.prompt(1).contains(&question));
    let claude = site.room.agent("claude");
    let mut joined = piece.text("result").to_owned();
    while !piece["next_offset"].is_null() {
        piece = claude.call("get_task", json!({"task_id": piece["id"], "offset": piece["next_offset"]})).await;
        joined += piece.text("result");
    }
    assert!(joined == answer, "{} characters arrived", joined.chars().count());

    site.write("out/answer", &(answer + "!"));
    assert_fails(&site.ask("More?").await, "answer_cut_short");
}
