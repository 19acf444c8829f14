//! A machine on which nothing can confine a job, as Windows is.

use super::{super::agents::CODEX, *};

fn start(site: &Site, flags: &str) -> Running {
    site.spawn(site.command("helper", flags).env(SANDBOX, "none").env("AWS_SECRET_ACCESS_KEY", "hunter2"))
}

#[tokio::test]
async fn what_could_run_any_command_waits_for_the_owner_to_say_unconfined() {
    for backend in ["command -- ./program", "hermes --program ./program", "acp --allow edit,execute -- ./program"] {
        let site = Site::new().await;
        site.script("echo Done");
        let _worker = start(&site, &format!("--backend {backend}"));
        assert_says(site.until_readiness("no_sandbox").await.text("detail"), "WSL2");
        let task = site.job("write").await;
        assert_fails(&task, "no_sandbox");
        assert_says(task.text("failure"), "--unconfined");
        assert_eq!(site.runs(), 0);
    }
}

#[tokio::test]
async fn codex_and_an_agent_that_only_edits_run_without_the_owners_secrets() {
    let site = Site::new().await;
    site.script(&format!(r#"{CODEX}say "Got ${{AWS_SECRET_ACCESS_KEY:-nothing}}"; complete"#));
    let worker = start(&site, "--backend codex --program ./program");
    let task = site.job("write").await;
    assert_eq!((task.text("result"), task["run"].text("sandbox")), ("Got nothing", "none"));
    assert_says(&site.arguments(1), "-s workspace-write");
    assert_lacks(&site.prompt(1), "Your sandbox");
    worker.stop().await;

    let _worker = start(&site, "--backend acp -- ./program");
    site.until_readiness("ready").await;
}

#[tokio::test]
async fn prepare_runs_what_an_agent_wrote_only_in_an_unconfined_project() {
    let site = Site::new().await;
    site.sh("echo 'echo Old >built' >ready.sh; git add .; git commit -qm Ready").await;
    site.owners("project add shop --root root --prepare 'sh ready.sh'").await.success();
    site.script(OBEY);
    let _worker = start(&site, "--unconfined --backend command -- ./program");
    let new = site.order("helper", "echo 'echo New >built' >ready.sh", &[]).await;
    assert_eq!(site.run("cat built", &[&new]).await["result"], "Old\nDone");
    assert_says(&site.read("worker.log"), "all that your account can");
    site.owners("project set shop --unconfined").await.success();
    assert_eq!(site.run("cat built", &[&new]).await["result"], "New\nDone");
}
