//! Totals and budgets count all that a back end has stated, and nothing else.

use super::{agents::CODEX, *};

/// Says that its thread has used `$n` hundred tokens in, and `$n` ten out.
const STATE: &str = r#"printf '{"type":"turn.completed","usage":{"input_tokens":%d00,"output_tokens":%d0}}\n' $n $n"#;

#[tokio::test]
async fn a_task_sums_its_runs_and_a_failed_one_counts() {
    let site = Site::new().await;
    let _worker = site.codex(&format!("[ $n = 2 ] || say Done; {STATE}"));
    let task = site.job("write").await.id();
    site.room.cli(&format!("reject {task} --note Again")).await;
    let failed = site.until_status(&task, "failed").await;
    assert_eq!(failed["run"]["usage"], json!({"input_tokens": 100, "output_tokens": 10}));
    assert_eq!(failed["usage"], json!({"input_tokens": 200, "output_tokens": 20}));
    assert_says(&site.room.terminal(&format!("show {task}")).await, "200 tokens in, 20 out");
}

#[tokio::test]
async fn a_run_that_is_stopped_or_cancelled_counts_and_can_spend_the_budget() {
    let site = Site::new().await;
    site.room.cli("agent set helper --daily-tokens 300").await;
    let worker = site.codex(&format!("{STATE}; hold"));
    let task = site.submit("read_only").await;
    site.until_exists("out/held").await;
    worker.stop().await;
    site.room.owner().task(&task).await.assert_has(json!({"status": "queued"}));
    assert_eq!(site.room.cli("usage").await["total"]["input_tokens"], 100);

    fs::remove_file(site.path("out/held")).unwrap();
    site.script(&format!("{CODEX}{STATE}; hold"));
    let _worker = site.start("--backend codex --program ./program");
    site.until_exists("out/held").await;
    site.room.cli(&format!("cancel {task}")).await;
    eventually("the late report", async || site.room.cli("usage").await["total"]["input_tokens"] == 300).await;
    assert_eq!(site.room.cli("agent list").await.find("name", "helper")["pause_reason"], "budget");
    site.room.assert_verifies().await;
}

#[tokio::test]
async fn tokens_that_were_not_stated_are_unknown_and_not_zero() {
    let site = Site::new().await;
    let _worker = site.codex(&format!("say Done; if [ $n = 1 ]; then complete; else {STATE}; fi"));
    assert!(site.ask("One?").await["usage"].is_null());
    assert_eq!(site.room.cli("usage").await["total"], json!({"name": "all", "jobs": 1, "uncounted_jobs": 1}));
    assert_says(&site.room.terminal("usage").await, "unknown");
    assert_says(&site.room.terminal("digest").await, "tokens not stated");
    site.room.set_password(PASSWORD).await;
    assert_says(&site.room.browser().await.get("/usage").await.text, "<td>unknown</td>");

    site.ask("Two?").await;
    assert_says(&site.room.terminal("usage").await, "over 200");
}
