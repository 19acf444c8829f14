//! A plan's step completes unseen, so only what is clearly a success may release the next.

use super::*;

/// Submits a plan whose second step waits for the first, which is `to`'s, and gives their ids.
async fn two_steps(site: &Site, to: &str, title: &str) -> (String, String) {
    let steps = json!([
        {"key": "check", "title": "Check", "instructions": "Check it.", "assigned_to": to},
        {"key": "ship", "title": "Ship", "instructions": "Ship it.", "assigned_to": "ops", "depends_on": ["check"]},
    ]);
    let plan = site.room.owner().call("submit_plan", json!({"title": title, "steps": steps})).await;
    (plan["steps"][0].id(), plan["steps"][1].id())
}

#[tokio::test]
async fn a_verdict_is_read_or_asked_for_again_or_left_to_the_owner() {
    let site = Site::new().await;
    let _worker = site.scripted("");
    for (first, second, runs, status, verdict) in [
        (r"It crashes.\n```\nVERDICT: fail\n```", "", 1, "failed", json!("fail")),
        (r"It crashes.\n\n## Verdict\n\n**FAIL**", "", 1, "failed", json!("fail")),
        ("Built it.", "", 1, "completed", Value::Null),
        ("Verdict: failures fixed", "VERDICT: pass", 2, "completed", json!("pass")),
        (r"VERDICT: pass\n\nVERDICT: fail", "VERDICT: fail", 2, "failed", json!("fail")),
        ("Verdict: failures fixed", "Verdict: failures fixed", 2, "approval_required", Value::Null),
        ("Verdict: so-so", "", 2, "approval_required", Value::Null),
    ] {
        let before = site.runs();
        site.script(&format!("if [ $n = {} ]; then printf '{first}'; else printf '{second}'; fi", before + 1));
        let (check, ship) = two_steps(&site, "helper", &format!("Plan {before}")).await;
        let task = site.outcome(&check).await;
        task.assert_has(json!({"status": status, "verdict": verdict, "result": first.replace(r"\n", "\n")}));
        assert_eq!(site.runs(), before + runs, "{first}");
        assert_eq!(site.room.owner().task(&ship).await["dependencies"] == "met", status == "completed", "{first}");
        if status == "approval_required" {
            assert_says(task.text("warning"), "verdict is unclear");
        }
    }
    assert_says(&site.prompt(site.runs()), "Verdict: so-so");
    assert_says(&site.prompt(site.runs()), "Reply with one line alone");
}

#[tokio::test]
async fn a_chat_that_writes_a_fail_without_passing_it_reaches_the_owner() {
    let site = Site::new().await;
    let (check, ship) = two_steps(&site, "growth", "Plan").await;
    let growth = site.room.agent("growth");
    growth.claim(&check).await;
    assert_eq!(growth.report(&check, "It crashes.\nVERDICT: fail").await["status"], "approval_required");
    assert_eq!(site.room.owner().task(&ship).await["dependencies"], "waiting");
}

#[tokio::test]
async fn a_vendors_notice_with_exit_0_is_a_failure_and_an_answer_about_it_is_a_result() {
    let site = Site::new().await;
    let _worker = site.scripted(r#"cat "$OUT/says""#);
    let limit = "You've hit your weekly limit · resets 7am (UTC)";
    site.write("out/says", &format!("Claude prints \"{limit}\" when the plan is used up."));
    assert_eq!(site.ask("What does it print?").await["status"], "completed");

    site.write("out/says", "Failed to authenticate: OAuth session expired and could not be refreshed");
    assert_fails(&site.ask("Still there?").await, "not_signed_in");
    site.until_readiness("not_signed_in").await;

    site.write("out/says", limit);
    let (check, ship) = two_steps(&site, "helper", "Plan").await;
    assert_fails(&site.outcome(&check).await, "quota");
    assert_eq!(site.room.owner().task(&ship).await["dependencies"], "broken");
}
