//! Plans in the answers of workers' models.

use super::*;

const COVERS: &str = "agent set helper --covers general-manager,engineering --cover-after 0s";

fn block(key: &str, assigned_to: &str) -> String {
    let step = json!({"key": key, "title": "Zebra step", "instructions": "Test it. Verdict: fail if red", "assigned_to": assigned_to});
    format!("Here it is.\n\n```plan\n{:#}\n```\n", json!({"title": "Export", "steps": [step]}))
}

/// A worker whose run `n` gives the `n`th of these answers.
async fn answering(site: &Site, answers: &[&str]) -> Running {
    site.room.cli(COVERS).await;
    answers.iter().zip(1..).for_each(|(answer, run)| site.write(&format!("out/answer.{run}"), answer));
    site.scripted(r#"cat "$OUT/answer.$n""#)
}

async fn goal(site: &Site) -> Value {
    site.outcome(&site.room.cli("do --project none 'Add CSV export'").await.id()).await
}

#[tokio::test]
async fn a_plan_that_is_not_valid_goes_back_once_with_the_reason() {
    let site = Site::new().await;
    let (wrong, right) = (block("a", "designer"), block("a", "engineering"));
    let _worker = answering(&site, &[&wrong, &right, "I would add a route.", "```plan\n{\"title\": \n```"]).await;
    let planned = goal(&site).await;
    assert_says(&site.prompt(2), "step a: unknown");
    let plan = site.room.owner().task(planned.text("proposal")).await;
    plan.assert_has(json!({"status": "pending_approval", "created_by": "helper", "title": "Export"}));
    assert_eq!(site.room.owner().inbox().await.each("kind"), ["proposal"]);

    let failed = goal(&site).await;
    assert_says(&site.prompt(4), "no fenced block tagged `plan`");
    assert_fails(&failed, "invalid_plan");
    assert_says(failed.text("failure"), "I would add a route.");
    assert_eq!(site.runs(), 4);

    site.room.cli(&format!("redact task {}", plan["steps"][0].id())).await;
    assert!(!site.room.database().holds("Zebra step"));
    site.room.assert_verifies().await;
}

#[tokio::test]
async fn a_planner_may_ask_and_hears_why_its_plan_was_rejected() {
    let site = Site::new().await;
    let plan = block("a", "engineering");
    let _worker = answering(&site, &["QUESTION: Which columns?", &plan, &plan]).await;
    let asked = goal(&site).await;
    site.room.cli(&format!("answer {} --note 'All of them'", asked.id())).await;
    let first = site.until_status(&asked.id(), "completed").await;
    let rejected = site.room.cli(&format!("reject {} --note 'Stream it'", first.text("proposal"))).await;
    let second = site.outcome(rejected.text("next_try")).await;
    for words in ["Add CSV export", "All of them", "Zebra step", "Stream it"] {
        assert_says(&site.prompt(3), words);
    }
    assert_eq!(site.room.owner().task(second.text("proposal")).await["status"], "pending_approval");
}

#[tokio::test]
async fn a_block_proposes_a_plan_from_the_managers_task_and_more_steps_from_a_step() {
    let site = Site::new().await;
    let answers = [block("a", "engineering"), block("b", "engineering"), block("b", "engineering"), "No".into()];
    let _worker = answering(&site, &answers.each_ref().map(String::as_str)).await;
    let owner = site.room.owner();
    let plan =
        site.outcome(&owner.submit("general-manager", "What comes next?").await).await.text("proposal").to_owned();
    let first = site.room.cli(&format!("approve {plan}")).await["steps"][0].id();
    let more = site.until_status(&first, "completed").await.text("proposal").to_owned();
    assert_eq!(owner.task(&more).await["extends"], plan);
    assert_eq!(site.until_status(&plan, "approval_required").await["steps"].items().len(), 1);

    site.room.cli(&format!("approve {more}")).await;
    let grown = site.until_status(&plan, "approval_required").await;
    grown["steps"][1].assert_has(json!({"key": "b", "status": "completed", "depends_on": ["a"]}));
    assert_says(owner.task(&grown["steps"][1].id()).await.text("result"), "could not propose these steps");
}

#[tokio::test]
async fn a_step_that_fails_can_propose_its_own_remedy() {
    let site = Site::new().await;
    let _worker = answering(&site, &[&(block("fix", "engineering") + "VERDICT: fail"), "Mended"]).await;
    let steps = [json!({"key": "verify", "title": "Verify", "instructions": "It", "assigned_to": "engineering"})];
    let plan = site.room.owner().call("submit_plan", json!({"title": "Export", "steps": steps})).await;
    let failed = site.until_status(&plan["steps"][0].id(), "failed").await;
    let fix = site.room.cli(&format!("approve {}", failed.text("proposal"))).await["steps"][0].id();
    assert_eq!(site.until_status(&fix, "completed").await["result"], "Mended");
}

#[tokio::test]
async fn a_note_that_comes_while_the_plan_is_mended_is_followed() {
    let site = Site::new().await;
    site.room.cli(COVERS).await;
    let answers = [block("a", "designer"), block("a", "engineering"), block("json", "engineering")];
    answers.iter().zip(1..).for_each(|(answer, run)| site.write(&format!("out/answer.{run}"), answer));
    let _worker = site.scripted(r#"if [ $n = 2 ]; then hold; fi; cat "$OUT/answer.$n""#);
    let goal = site.room.cli("do --project none Export").await.id();
    site.until_exists("out/held").await;
    site.room.cli(&format!("edit {goal} --note 'Use JSON'")).await;
    site.write("out/go", "");
    let plan = site.room.owner().task(site.outcome(&goal).await.text("proposal")).await;
    assert_says(&site.prompt(3), "Use JSON");
    assert_eq!(plan["steps"].each("key"), ["json"]);
}

#[tokio::test]
async fn redacting_a_step_reaches_every_answer_that_held_it() {
    let site = Site::new().await;
    let (wrong, right) = (block("a", "designer"), block("a", "engineering"));
    let _worker = answering(&site, &[&wrong, &wrong, &right]).await;
    let goal = goal(&site).await.id();
    site.room.cli(&format!("reassign {goal}")).await;
    let plan = site.room.owner().task(site.until_status(&goal, "completed").await.text("proposal")).await;
    site.room.cli(&format!("redact task {}", plan["steps"][0].id())).await;
    assert!(!site.room.database().holds("Zebra step"));
}
