//! What the owner says while a job runs. `acp.rs` has the agents that can be steered.

use super::*;

const HOLD_FIRST: &str =
    r#"if [ $n = 1 ]; then echo old >work.txt; hold; else echo new >>work.txt; fi; echo "Answer $n""#;

#[tokio::test]
async fn a_note_is_followed_before_the_result_is_reported() {
    let site = Site::new().await;
    let _worker = site.scripted(HOLD_FIRST);
    let task = site.order("helper", "Write it", &[]).await;
    site.until_exists("out/held").await;
    assert_says(&site.room.terminal(&format!("edit {task} --note 'Use tabs'")).await, "before the result is reported");
    site.room.cli(&format!("edit {task} --instructions 'Write it twice'")).await;
    site.write("out/go", "");

    let done = site.outcome(&task).await;
    done.assert_has(json!({"status": "completed", "result": "Answer 2"}));
    assert_eq!(done["run"]["change_totals"]["lines_added"], 2, "both turns worked in one checkout");
    for words in ["Answer 1", "Use tabs", "Write it twice"] {
        assert_says(&site.prompt(2), words);
    }
    assert_eq!(site.runs(), 2);
}

#[tokio::test]
async fn a_note_on_a_plan_reaches_its_running_step() {
    let site = Site::new().await;
    let _worker = site.scripted(HOLD_FIRST);
    let steps = [json!({"key": "api", "title": "Write", "instructions": "It", "assigned_to": "helper"})];
    let plan = site.room.owner().call("submit_plan", json!({"title": "Export", "steps": steps})).await.id();
    site.until_exists("out/held").await;
    assert_says(&site.room.terminal(&format!("edit {plan} --note 'Use tabs'")).await, "The step api gets it when");
    site.write("out/go", "");
    assert_says(site.outcome(&plan).await.text("result"), "Answer 2");
    assert_says(&site.prompt(2), "note on the plan\n\nUse tabs");
}

#[tokio::test]
async fn no_note_makes_up_for_a_dependency_that_the_folder_lacks() {
    let site = Site::new().await;
    let other = site.room.held_by("codex", "codex", "Other").await;
    let _worker = site.scripted(HOLD_FIRST);
    let task = site.order("helper", "Write it", &[]).await;
    site.until_exists("out/held").await;
    site.room.cli(&format!("edit {task} --depends-on {other} --note 'Build on that'")).await;
    site.write("out/go", "");
    site.outcome(&task).await.assert_has(json!({"status": "approval_required", "outdated": true}));
}
