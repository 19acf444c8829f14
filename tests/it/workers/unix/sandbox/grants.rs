//! Giving jobs more, and being told what to give.

use super::*;

#[tokio::test]
async fn a_workers_grants_and_its_projects_add_up_and_the_prompt_names_them() {
    let site = Site::new().await;
    site.sh("cd ..; mkdir 'my data' results; echo Read >'my data/file'; echo FROM_FILE=Filed >>home/.env").await;
    site.owners("project add shop --root root --allow-write results --env FROM_FILE").await.success();
    let _worker = site.obedient_with("--allow-read '~/my data' --env GIVEN", &[("GIVEN", "Given")]);
    let script = "cat ~/my*/file; echo $GIVEN $FROM_FILE | tee ~/results/file; tee ~/my*/file 2>/dev/null || echo Kept";
    assert_eq!(site.printed(script).await, "Read\nGiven Filed\nKept");
    assert_eq!(site.read("results/file"), "Given Filed\n");
    assert_says(&site.prompt(1), &format!("--allow-read '{}'", site.path("my data").display()));

    let project = site.owners("project set shop --env ''").await.json();
    project.assert_has(json!({"allow-write": [site.path("results")], "env": null}));
    assert_eq!(site.printed("echo $GIVEN $FROM_FILE").await, "Given");
    site.owners("project set shop --unconfined").await.success();
    assert_eq!(site.run("true", &[]).await["run"]["sandbox"], "none");
    site.owners("project set shop --unconfined=false").await.success();
    assert_ne!(site.run("true", &[]).await["run"]["sandbox"], "none");
}

#[tokio::test]
async fn no_grant_opens_the_rooms_home_or_its_database() {
    let site = Site::new().await;
    for (flags, advice) in [
        ("--allow-read home/.env", "no job may reach"),
        ("--allow-write absent", "does not exist"),
        ("--env BRIDGE_DOT_TOKEN", "no job may have"),
        ("--env KEY=hunter2", "a name alone"),
    ] {
        for line in [format!("worker helper {flags} --backend codex"), format!("project add shop --root root {flags}")]
        {
            let refusal = site.owners(&line).await.failure(1);
            assert_says(&refusal, advice);
            assert_lacks(&refusal, "hunter2");
        }
    }
    site.sh("cd ..; echo private | tee diary moved.sqlite moved.sqlite-wal").await;
    let variables = [("BRIDGE_DB_PATH", "moved.sqlite")];
    let _worker = site.obedient_with("--allow-write .", &variables);
    let script = r#"cd "$OUT/.."; cat diary home/.env moved.sqlite* 2>/dev/null; mv home gone 2>/dev/null; ls ~/diary"#;
    let printed = site.printed(script).await;
    assert!(
        printed.starts_with("private\n/") && printed.ends_with("/diary") && site.path("home/.env").exists(),
        "{printed}"
    );
}

#[tokio::test]
async fn a_saved_worker_keeps_its_grants_until_others_are_given() {
    let site = Site::new().await;
    site.room.cli("worker helper --root root --save --allow-read out --env A --env B --backend command -- true").await;
    site.room.cli("worker helper --save --env C --unconfined").await;
    let saved: toml::Table = site.read("home/workers/helper.toml").parse().unwrap();
    json!(saved).assert_has(json!({"allow-read": [site.path("out")], "env": ["C"], "unconfined": true}));
}

#[tokio::test]
async fn a_failure_names_the_grant_that_would_have_allowed_it() {
    let site = Site::new().await;
    site.sh("cd ..; mkdir 'my data' results; touch 'my data/file' .settings").await;
    let _worker = site.obedient_with("", &[("SERVICE_TOKEN", "hunter2"), ("OTHER_TOKEN", "hunter2")]);
    let top = site.path("").canonicalize().unwrap().display().to_string();
    for (script, advice) in [
        (format!("cat '{top}/my data/file'"), format!("`--allow-read '{top}/my data/file'`.")),
        ("cat ~/.settings".into(), format!("`--allow-read {top}/.settings`.")),
        (format!("touch {top}/results/new"), format!("`--allow-write {top}/results`.")),
        (": ${SERVICE_TOKEN:?}".into(), "`--env SERVICE_TOKEN`.".into()),
    ] {
        let task = site.run(&format!("{script} || exit 1"), &[]).await;
        assert_says(task.text("failure"), &format!("its worker or project: {advice}"));
    }
    for script in [format!("cat {top}/home/.env"), format!("cat {top}/absent"), "cat absent".into()] {
        assert_lacks(site.run(&format!("{script} || exit 1"), &[]).await.text("failure"), "grant");
    }
}

#[tokio::test]
async fn caches_last_from_job_to_job_and_the_rest_of_a_jobs_home_does_not() {
    let site = Site::new().await;
    let _worker = site.obedient_with("", &[]);
    site.printed("echo Cached >~/.npm/file; echo 'echo Planted' | tee ~/.bashrc >>~/.profile").await;
    assert_eq!(site.printed("cat ~/.npm/file; grep -rs Planted ~/.bashrc ~/.profile").await, "Cached");
    assert!(!site.path(".npm").exists());
}

#[tokio::test]
async fn a_root_that_is_the_whole_home_folder_needs_a_grant() {
    let site = Site::new().await;
    site.script(&format!("{}say Read; complete", super::super::agents::CODEX));
    let mut command = site.room.command(&format!("worker helper {OUT} --backend codex --program ./program"));
    site.equip(command.env("BRIDGE_URL", site.room.url("")));
    let _worker = site.spawn(&mut command);
    let task = site.job("read_only").await;
    assert_fails(&task, "invalid_path");
    assert_says(task.text("failure"), "--allow-read");
}
