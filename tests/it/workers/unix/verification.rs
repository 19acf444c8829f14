//! What a job changed, as git shows it.

use super::*;

#[tokio::test]
async fn every_change_by_a_read_only_job_is_a_violation_that_waits_for_the_owner() {
    let site = Site::new().await;
    site.sh("echo dirty >>notes.txt; mkdir new; echo a >new/a; git init -q inner; echo a >inner/a").await;
    let _worker = site.scripted("");
    for (change, paths) in [
        ("echo again >>notes.txt", &["notes.txt"][..]),
        ("echo b >new/a; touch 'new/é b'", &["new/a", "new/é b"]),
        ("rm src/lib.rs", &["src/lib.rs"]),
        ("chmod +x notes.txt", &["notes.txt"]),
        ("ln -s notes.txt link", &["link"]),
        ("echo b >inner/a", &["inner/a"]),
        ("git add notes.txt", &[".git/index"]),
        ("git commit -q --allow-empty -m Second", &[".git/HEAD"]),
        ("git branch side", &[".git/refs/heads/side"]),
        ("git symbolic-ref HEAD refs/heads/side", &[".git/HEAD"]),
        ("git config alias.st status", &[".git/config"]),
        ("mkdir -p .git/hooks; touch .git/hooks/pre-push", &[".git/hooks/pre-push"]),
    ] {
        site.script(&format!("{change}; echo Looked."));
        let task = site.ask(change).await;
        task.assert_has(json!({"status": "approval_required", "result": "Looked."}));
        task["run"].assert_has(json!({"violation": true, "changed_files": paths}));
    }
    assert_says(site.room.owner().inbox().await[0].text("warning"), "changed files");
}

#[tokio::test]
async fn looking_and_ignored_files_are_no_violation() {
    let site = Site::new().await;
    site.sh("echo build >.gitignore; echo dirty >>notes.txt").await;
    let _worker = site.scripted("touch notes.txt src/lib.rs build; git status; git diff");
    let task = site.ask("What is dirty?").await;
    assert_eq!(task["status"], "completed");
    task["run"].assert_has(json!({"violation": false, "changed_files": []}));
}

#[tokio::test]
async fn a_violation_is_not_cleared_by_a_failure_or_a_revision() {
    let site = Site::new().await;
    let _worker = site.scripted("case $n in 1) touch one; exit 75 ;; 2) touch two ;; esac; echo Looked.");
    let failed = site.ask("One?").await;
    failed["run"].assert_has(json!({"error_type": "unreachable", "violation": true, "changed_files": ["one"]}));

    let task = site.ask("Two?").await.id();
    site.room.cli(&format!("reject {task} --note Explain")).await;
    let revised = site.outcome(&task).await;
    assert_eq!((revised.text("status"), site.runs()), ("approval_required", 3));
    revised["run"].assert_has(json!({"violation": true, "changed_files": ["two"]}));
}

#[tokio::test]
async fn a_violation_is_not_cleared_by_a_reassignment_or_a_death() {
    let site = Site::new().await;
    let body = r#"[ $n = 3 ] || { touch made-$n "$OUT/made-$n"; hold; }; echo Looked."#;
    let worker = site.scripted(body);
    let task = site.submit("read_only").await;
    site.until_exists("out/made-1").await;
    site.room.cli(&format!("reassign {task}")).await;
    site.until_exists("out/made-2").await;
    kill(worker).await;
    site.room.cli(&format!("reassign {task}")).await;

    let _worker = site.scripted(body);
    site.outcome(&task).await["run"].assert_has(json!({"violation": true, "changed_files": ["made-1", "made-2"]}));
}

#[tokio::test]
async fn what_a_cancelled_job_changed_is_kept_in_its_history_even_if_its_worker_died() {
    for dies in [false, true] {
        let site = Site::new().await;
        let mut worker = Some(site.scripted("touch made; hold"));
        let task = site.submit("read_only").await;
        site.until_exists("out/held").await;
        if let Some(worker) = worker.take_if(|_| dies) {
            kill(worker).await;
        }
        site.room.cli(&format!("cancel {task}")).await;
        let _worker = worker.unwrap_or_else(|| site.scripted(""));
        let history = async || site.room.owner().task(&task).await["events"].to_string();
        eventually("the late report", async || history().await.contains("This read-only job changed: made.")).await;
    }
}

#[tokio::test]
async fn a_job_is_not_charged_with_what_changed_between_its_runs() {
    let site = Site::new().await;
    let _worker = site.scripted("touch step-$n; [ $n != 1 ] && echo Done");
    let first = site.job("write").await.id();
    site.job("write").await;
    site.room.cli(&format!("reassign {first}")).await;
    assert_eq!(site.outcome(&first).await["run"]["changed_files"], json!(["step-1", "step-3"]));
    assert_lacks(&site.prompt(3), "step-2");
}

#[tokio::test]
async fn a_write_job_lists_what_it_changed_and_counts_what_does_not_fit() {
    let site = Site::new().await;
    site.sh("touch there-before").await;
    let _worker = site.scripted("echo b >>notes.txt; touch added; echo Done");
    let run = &site.job("write").await["run"];
    run.assert_has(json!({"changed_files": ["added", "notes.txt"], "violation": false}));

    site.script("seq -f generated-%g.txt 2000 | xargs touch; echo Done");
    let task = site.job("write").await;
    assert_eq!((task.text("result"), &task["run"]["changed_count"]), ("Done", &json!(2000)));
    assert!(task.to_string().len() < REPLY_BUDGET);
}

#[tokio::test]
async fn a_job_that_git_cannot_verify_fails() {
    let site = Site::new().await;
    let worker = site.scripted("echo '* working-tree-encoding=none' >.gitattributes; echo a >made; echo Done");
    let during = site.job("write").await;
    assert_fails(&during, "git_verification_failed");
    assert_eq!(during["run"]["partial_execution_possible"], true);
    site.sh("test -e ../.local/share/agent-bridge-checkouts/*/kept-*/made").await;

    site.sh("rm -rf .git").await;
    assert_fails(&site.job("write").await, "git_verification_failed");
    assert_fails(&site.ask("Why?").await, "git_verification_failed");
    assert_eq!(site.runs(), 1);

    worker.stop().await;
    let _worker = site.scripted("echo Done");
    site.until_readiness("git_verification_failed").await;
}

#[tokio::test]
async fn a_back_end_that_cannot_write_needs_no_git() {
    let site = Site::new().await;
    let mock = Mock::start().await;
    site.sh("rm -rf .git").await;
    let worker = site.on_api(&mock, "--backend openai");
    assert_eq!(site.job("write").await["result"], "Looks fine.");
    assert_says(&mock.prompt(), "cannot touch files");
    worker.stop().await;

    let _worker = site.codex("say Sandboxed; complete");
    assert_eq!(site.ask("Why?").await["result"], "Sandboxed");
    assert_fails(&site.job("write").await, "git_verification_failed");
}
