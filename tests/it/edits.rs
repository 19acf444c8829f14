//! Changing course: edits, notes, resuming, and checkpoints that stay with their task.

use crate::harness::*;

#[tokio::test]
async fn a_result_that_may_have_missed_an_edit_waits_for_the_owner() {
    let room = Room::start().await;
    let ops = room.agent("ops");
    for (has_read, status) in [(false, "approval_required"), (true, "completed")] {
        let task = room.owner().submit_with("ops", "Old", json!({"requires_completion_approval": false})).await.id();
        let cursor = ops.cursor().await;
        let mut version = ops.claim(&task).await["version"].take();
        room.cli(&format!("edit {task} --title New --instructions 'Do more.'")).await;
        assert_eq!(ops.news(&cursor).await.find("kind", "edited")["title"], "New");
        if has_read {
            version = ops.task(&task).await["version"].take();
        }
        let reply =
            ops.call("report_result", json!({"task_id": task, "result": "R", "version": version, "brief": true})).await;
        assert_eq!(reply["status"], status);
        assert_eq!(reply["news"].each("instructions"), ["Do more."]);
        assert_eq!(room.owner().task(&task).await["events"][0]["details"], "Old\n\nDo it well.");
    }
    room.assert_verifies().await;
}

#[tokio::test]
async fn with_brief_a_task_of_two_kilobytes_costs_under_eight() {
    let room = Room::start().await;
    let ops = room.agent("ops");
    let task = room.owner().submit_with("ops", "Work", json!({"instructions": "word ".repeat(410)})).await.id();
    let mut bytes = ops.inbox().await.to_string().len() + ops.claim(&task).await.to_string().len();
    for _ in 0..5 {
        let progress = json!({"task_id": task, "action": "progress", "note": "On it. ".repeat(30), "brief": true});
        bytes += ops.call("update_task", progress).await.to_string().len();
    }
    let last = ops.call("report_result", json!({"task_id": task, "result": "Done", "brief": true})).await;
    assert_eq!(
        Vec::from_iter(last.as_object().unwrap().keys()),
        ["id", "status", "version", "lease_expires_at", "news"]
    );
    assert!(bytes + last.to_string().len() < 8_000, "{bytes}");
}

#[tokio::test]
async fn an_answer_stays_with_its_question_and_every_note_stands_in_order() {
    let room = Room::start().await;
    let ops = room.agent("ops");
    let task = room.held_by("ops", "ops", "Move").await;
    ops.update(&task, "ask", "Tonight?").await;
    room.cli(&format!("answer {task} --note Yes")).await;
    assert_eq!(ops.update(&task, "ask", "Drop the old one?").await["approval_note"], Value::Null);
    room.cli(&format!("answer {task} --note No")).await;
    ops.update(&task, "fail", "No access").await;
    let cursor = ops.cursor().await;
    assert_eq!(room.cli(&format!("reassign {task}")).await["approval_note"], Value::Null);
    assert_eq!(ops.news(&cursor).await.each("kind"), ["claimable"]);
    room.cli(&format!("reassign {task} --note First")).await;
    room.cli(&format!("reassign {task} --note Second")).await;
    let claim = ops.claim(&task).await;
    assert_eq!(claim["notes"].each("note"), ["Yes", "No", "First", "Second"]);
    assert_eq!(claim["notes"][0]["question"], "Tonight?");

    let progress = json!({"task_id": task, "action": "progress"});
    assert_says(&ops.refused("invalid_argument", "update_task", progress).await, "resume");
    let resumed = ops.call("claim_task", json!({"task_id": task, "resume": true})).await;
    let with = |claim: &Value| json!({"task_id": task, "action": "progress", "claim_id": claim["claim_id"]});
    ops.call("update_task", with(&resumed)).await;
    ops.refused("claim_lost", "update_task", with(&claim)).await;
}

#[tokio::test]
async fn a_claim_gets_its_own_tasks_checkpoint() {
    let room = Room::start().await;
    let ops = room.agent("ops");
    let shop = room.held_by("ops", "ops", "Shop").await;
    let of_shop = ops.checkpoint("ops", "Shop so far").await;
    ops.update(&shop, "release", "Later").await;
    let blog = room.owner().submit("ops", "Blog").await;
    assert_says(ops.claim(&blog).await["checkpoint"].text("note"), "another task");
    ops.checkpoint("ops", "Blog so far").await;
    let codex = room.agent("codex");
    assert_eq!(codex.claim(&shop).await["checkpoint"]["summary"], "Shop so far");
    let next = json!({"task_id": shop, "summary": "More", "next_action": "N", "based_on": of_shop["id"]});
    codex.call("save_role_checkpoint", next.clone()).await;
    codex.refused("conflict", "save_role_checkpoint", next).await;
    room.assert_verifies().await;
}

#[tokio::test]
async fn several_approvals_are_each_decided_and_reported() {
    let room = Room::start().await;
    let first = room.agent("dot").submit("ops", "First").await;
    let second = room.agent("dot").submit("ops", "Second").await;
    let report = room.run(&format!("approve {first} {UNKNOWN_ID} {second}")).await.failed_report();
    assert_eq!(report.each("status"), [json!("queued"), Value::Null, json!("queued")]);
    assert_says(report[1].text("error"), "not_found");
}

#[tokio::test]
async fn the_owners_notes_on_a_plan_reach_its_steps() {
    let room = Room::start().await;
    let ops = room.agent("ops");
    let steps = json!([{"key": "a", "title": "Deploy", "instructions": "Deploy it.", "assigned_to": "ops"}]);
    let plan = room.agent("dot").call("submit_plan", json!({"title": "Launch", "steps": steps})).await;
    let step = plan["steps"][0].id();
    room.cli(&format!("approve {} --note 'Staging only'", plan.id())).await;
    assert_eq!(ops.claim(&step).await["plan"]["notes"], json!(["Staging only"]));
    room.cli(&format!("edit {} --note 'Not before noon'", plan.id())).await;
    assert_eq!(ops.inbox().await.each("kind"), ["edited"]);
    ops.update(&step, "progress", "On it").await["news"][0]
        .assert_has(json!({"of_plan": true, "note": "Not before noon"}));
    assert_eq!(ops.report(&step, "Done").await["status"], "completed");
    room.assert_verifies().await;
}

#[tokio::test]
async fn news_comes_with_a_checkpoint_and_a_file_and_a_made_up_version_proves_nothing() {
    let room = Room::start().await;
    let ops = room.agent("ops");
    let task = room.owner().submit_with("ops", "Old", json!({"requires_completion_approval": false})).await.id();
    ops.claim(&task).await;
    room.cli(&format!("edit {task} --note Careful")).await;
    assert_eq!(ops.checkpoint("ops", "Halfway").await["news"].each("note"), ["Careful"]);
    let file = ops.call("attach_file", json!({"task_id": task, "name": "a.md", "text": "A"})).await;
    assert_eq!(file["news"].each("note"), ["Careful"]);
    let reply = ops.call("report_result", json!({"task_id": task, "result": "R", "version": 9999})).await;
    reply.assert_has(json!({"status": "approval_required", "outdated": true}));
    #[cfg(unix)]
    assert!(!room.terminal(&format!("show {task}")).await.contains("WITHOUT"));
}

#[tokio::test]
async fn a_reviewer_named_after_the_report_reviews_that_result() {
    let room = Room::start().await;
    let task = room.held_by("ops", "ops", "Move").await;
    room.agent("ops").report(&task, "Done").await;
    assert_eq!(room.cli(&format!("edit {task} --review-by qa-release")).await["status"], "in_review");
    room.agent("qa-release").review("pass", "Good").await;
    assert_eq!(room.owner().task(&task).await["status"], "approval_required");
}

#[tokio::test]
async fn what_a_revoked_agent_holds_reaches_the_owner_and_can_be_taken_over() {
    let room = Room::start().await;
    let task = room.held_by("ops", "ops", "Move").await;
    room.cli("agent revoke ops").await;
    assert_eq!(room.owner().inbox().await.each("kind"), ["stalled"]);
    assert_eq!(room.agent("codex").claim(&task).await["claimed_by"], "codex");
}

#[tokio::test]
async fn a_plans_summary_does_not_lay_a_cancellation_on_the_holder() {
    let room = Room::start().await;
    let steps = json!([{"key": "a", "title": "Test", "instructions": "Test it.", "assigned_to": "ops"}]);
    let plan = room.owner().call("submit_plan", json!({"title": "Launch", "steps": steps})).await;
    let step = plan["steps"][0].id();
    room.agent("ops").claim(&step).await;
    room.agent("ops").call("report_result", json!({"task_id": step, "result": "Broken", "verdict": "fail"})).await;
    room.cli(&format!("cancel {step}")).await;
    let summary = room.owner().task(&plan.id()).await;
    assert_says(summary.text("result"), "Test: cancelled, after work by ops, with the verdict fail. Broken");
}
