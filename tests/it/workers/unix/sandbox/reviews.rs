//! What a sandbox makes possible, and what we still never do with a job's files.

use super::{super::agents::CODEX, *};

async fn review_of(site: &Site, script: &str) -> Value {
    let work = site.order_with("helper", script, json!({"review_by": "judge"})).await;
    let work = site.until(&work, |work| work["review"]["id"].is_string()).await;
    site.outcome(&work["review"].id()).await
}

#[tokio::test]
async fn a_review_may_build_and_only_a_change_to_a_tracked_file_is_a_violation() {
    let site = Site::new().await;
    let _worker = site.obedient("");
    let _judge = site.hire("judge", "", "--root root", "sh build.sh; echo 'VERDICT: pass'").await;
    let clean = review_of(&site, "echo 'mkdir target; touch target/a report; git tag built' >build.sh").await;
    clean["run"].assert_has(json!({"violation": false, "changed_files": []}));
    assert_says(&site.read("out/judge.prompt"), "You may build and run tests");
    let meddling = review_of(&site, "echo 'touch report; echo x >>notes.txt; rm src/lib.rs' >build.sh").await;
    meddling["run"].assert_has(json!({"violation": true, "changed_files": ["notes.txt", "src/lib.rs"]}));
}

#[tokio::test]
async fn prepare_runs_confined_on_the_code_that_the_job_starts_from() {
    let site = Site::new().await;
    site.sh("echo 'echo Old >built' >ready.sh; git add .; git commit -qm Ready").await;
    let _worker = site.obedient("--prepare 'sh ready.sh'");
    let new = site.order("helper", r#"echo 'touch "$OUT/../escaped"; echo New >built' >ready.sh"#, &[]).await;
    assert_eq!(site.run("cat built", &[&new]).await["result"], "New\nDone");
    assert!(!site.path("escaped").exists());

    let broken = site.order("helper", "echo 'echo No lock file; exit 1' >ready.sh", &[]).await;
    let mending = site.run("echo true >ready.sh", &[&broken]).await;
    assert_eq!(mending["status"], "completed");
    assert_says(&mending["run"]["left_out"].to_string(), "No lock file");
    assert_says(&site.prompt(4), "No lock file");
}

#[tokio::test]
async fn no_link_that_a_job_leaves_leads_us_to_the_owners_files() {
    let site = Site::new().await;
    site.repository("private").await;
    site.write("diary", "Private");
    site.script(&format!(r#"{CODEX}while [ "$1" != -o ]; do shift; done; ln -s "$OUT/../diary" "$2"; complete"#));
    let worker = site.start("--backend codex --program ./program");
    assert_fails(&site.job("write").await, "empty_answer");
    worker.stop().await;

    let _worker = site.obedient("");
    for script in [
        r#"rm -rf .git; ln -s "$OUT/../private/.git" .git"#,
        r#"rm -rf .git; echo "gitdir: $OUT/../private/.git" >.git"#,
        r#"git branch side; echo "$OUT/../private/.git" >.git/commondir"#,
        r#"rm -r .git/refs .git/objects; ln -s "$OUT"/../private/.git/refs "$OUT"/../private/.git/objects .git"#,
    ] {
        let task = site.run(script, &[]).await;
        task.assert_has(json!({"status": "completed"}));
        task["run"].assert_has(json!({"changed_files": [], "patch_note": null}));
    }
    site.sh("test -z \"$(git branch --list 'bridge/*')\"").await;
}

#[tokio::test]
async fn git_runs_nothing_of_a_jobs_for_us_or_in_the_files_that_are_kept_for_the_owner() {
    let site = Site::new().await;
    let path = format!(".:{}", std::env::var("PATH").unwrap());
    let _worker = site.obedient_with("", &[("PATH", &path)]);
    let plant =
        r#"git config core.fsmonitor "$PWD/git"; printf '#!/bin/sh\ntouch %s/../ran\n' "$OUT" >git; chmod +x git"#;
    assert_eq!(site.run(plant, &[]).await["run"]["changed_files"], json!(["git"]));
    let unreadable =
        r#"git config core.fsmonitor "touch $OUT/../ran"; echo '* working-tree-encoding=none' >.gitattributes"#;
    assert_fails(&site.run(unreadable, &[]).await, "git_verification_failed");
    site.sh("cd ../.local/share/agent-bridge-checkouts/*/kept-* && rm .gitattributes && git status").await;
    assert!(!site.path("ran").exists());
}

#[tokio::test]
async fn where_codexs_own_sandbox_cannot_start_ours_keeps_a_question_from_writing() {
    let site = Site::new().await;
    site.script(&format!("{CODEX}if touch made; then say Wrote; else say Refused; fi; complete"));
    let _worker = site.spawn(site.command("helper", "--backend codex --program ./program").env(SANDBOX, "landlock"));
    assert_eq!(site.job("write").await["result"], "Wrote");
    assert_says(&site.arguments(1), "-s danger-full-access");
    assert_eq!(site.ask("Why?").await["result"], "Refused");
}

#[tokio::test]
async fn a_codex_whose_commands_never_ran_has_not_done_its_job() {
    let site = Site::new().await;
    let command = |code: u8, output: &str| {
        let item = json!({"type": "command_execution", "exit_code": code, "aggregated_output": output});
        format!("echo '{}'", json!({"type": "item.completed", "item": item}))
    };
    let broken = command(1, "bwrap: Failed to make / slave: Operation not permitted");
    let _worker = site.codex(&format!("{broken}; [ $n = 1 ] || {}; say Done; complete", command(0, "")));
    let task = site.job("write").await;
    assert_fails(&task, "no_sandbox");
    assert_says(task.text("failure"), "Failed to make / slave");
    assert_eq!(site.job("write").await["result"], "Done");
}
