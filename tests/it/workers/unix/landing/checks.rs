//! What is checked, whose fault a failure is, and who is told.

use super::*;

#[tokio::test]
async fn a_failure_goes_back_with_its_output_and_the_reviewer_sees_only_the_pass() {
    let site = Site::with_checks("").await;
    let _author = site.scripted(
        r#"if [ $n = 1 ]; then echo BUG >new.txt; else echo fine >new.txt; echo '# Edited' >>check.sh; fi; echo All tests pass"#,
    );
    let _reviewer = site.hire_obedient("second", "", "--project shop").await;
    let task = site.room.owner().submit_with("helper", "Add a file", json!({"review_by": "second"})).await.id();
    let task = site.until_status(&task, "approval_required").await;

    let commit = task["run"].text("commit");
    task["check"].assert_has(json!({"status": "passed", "commit": commit, "exit_code": 0, "base_fails": false}));
    task.assert_has(json!({"failed_checks": 1, "accepting": "Accept and land on main"}));
    assert_eq!(task["check"]["tests_changed"], json!(["check.sh"]));
    assert_says(&site.prompt(2), "new.txt:1:BUG\nFAILED: there is a bug");
    let review = site.read("out/second.prompt");
    assert_says(&review, &format!("checked at {commit:.12}. It changed or deleted existing tests"));
    let log = site.room.owner().call("get_file", json!({"file_id": task["check"]["log"]})).await;
    assert_says(&log.to_string(), "$ sh check.sh");

    assert_eq!(site.room.cli("list").await.items().len(), 2, "the task and its one review, without its checks");
    assert_lacks(&site.room.terminal("status").await, "project-shop");
    assert_says(&site.room.terminal("inbox").await, "If you approve: Accept and land on main.");
    let tries = json!([{"name": "helper", "checks": {"passed": 0, "of": 1}, "reviews": {"passed": 1, "of": 1}}]);
    assert_eq!(site.room.cli("usage").await["first_tries"], tries);

    site.room.cli(&format!("redact task {}", task.id())).await;
    assert!(!site.room.database().holds("there is a bug"));
    site.room.owner().refused("not_found", "get_file", json!({"file_id": task["check"]["log"]})).await;
    site.assert_is_sound().await;
}

#[tokio::test]
async fn the_third_failure_reaches_the_owner_despite_a_waiver_and_says_that_the_base_fails() {
    let site = Site::with_checks("").await;
    site.sh("echo BUG >old.txt && git add . && git commit -qm Break").await;
    let _worker = site.obedient("");
    let task = site.run("echo $n >new.txt", &[]).await;
    task.assert_has(json!({"status": "approval_required", "warning": "It fails the project's check."}));
    task["check"].assert_has(json!({"status": "failed", "exit_code": 1, "base_fails": true}));
    assert_says(&site.prompt(3), "It does not pass without this change either");
    assert_eq!(site.runs(), 3);
}

#[tokio::test]
async fn what_a_job_or_a_failed_check_leaves_outside_the_commit_makes_nothing_pass() {
    let site = Site::with_checks("").await;
    let _worker = site.obedient("");
    let needs_a_leftover = r#"echo 'test -e cache/left || test -e "$HOME/.cache/left" || test -e loose' >check.sh"#;
    let leave = r#"mkdir -p cache; touch cache/left "$HOME/.cache/left""#;
    let task = site.run(&format!("{leave}; {needs_a_leftover}"), &[]).await;
    assert_eq!(task["check"]["status"], "failed");

    assert_eq!(site.run("echo 'mkdir cache; touch cache/warm' >check.sh", &[]).await["check"]["status"], "passed");
    site.run(r#"echo 'touch cache/left loose "$HOME/.cache/left"; exit 1' >check.sh"#, &[]).await;
    assert_eq!(site.run("echo 'test -e cache/warm' >check.sh", &[]).await["check"]["status"], "passed");
    assert_eq!(site.run(needs_a_leftover, &[]).await["check"]["status"], "failed");
    let reach = format!("echo 'cat \"{}\"' >check.sh", site.room.home().join(".env").display());
    assert_eq!(site.run(&reach, &[]).await["check"]["status"], "failed");
}

#[tokio::test]
async fn the_checkout_stays_warm_and_a_pass_is_reused_for_the_same_tree_and_commands() {
    let site = Site::with_checks("").await;
    let install =
        format!("test -d cache || {{ mkdir cache; echo install >>\"{}\"; }}", site.path("out/installs").display());
    site.owners(&format!("project set shop --prepare '{install}'")).await.success();
    let _worker = site.obedient("");
    for script in ["echo a >a.txt", "echo b >b.txt", "echo a >a.txt"] {
        assert_eq!(site.run(script, &[]).await["check"]["status"], "passed");
    }
    // Each job installs for itself.
    assert_eq!((site.check_runs(), site.read("out/installs").lines().count()), (2, 3 + 1));
    site.owners("project set shop --check 'sh check.sh && test ! -e b.txt'").await.success();
    assert_eq!(site.run("echo a >a.txt", &[]).await["check"]["status"], "passed");
    assert_eq!(site.check_runs(), 3);
}

#[tokio::test]
async fn a_check_that_cannot_run_is_the_authors_failure_only_if_the_base_passes() {
    let site = Site::with_checks("--check-timeout 1s").await;
    let _worker = site.obedient("");
    for (script, why) in [("echo no-such-runner >check.sh", "is missing"), ("echo 'sleep 20' >check.sh", "within 1s")] {
        let task = site
            .order("helper", &format!("if [ -e \"$OUT/once\" ]; then hold; fi; touch \"$OUT/once\"; {script}"), &[])
            .await;
        let sent_back = site.until(&task, |task| task["failed_checks"] == 1).await;
        sent_back["check"].assert_has(json!({"status": "failed", "base_fails": false}));
        assert_says(sent_back["check"].text("output"), why);
        site.until_exists("out/held").await;
        site.room.cli(&format!("cancel {task}")).await;
        site.sh("rm ../out/once ../out/held").await;
    }

    site.owners("project set shop --check no-such-runner --check-timeout 1m").await.success();
    let task = site.run("echo a >a.txt", &[]).await;
    task.assert_has(json!({"status": "approval_required", "failed_checks": null}));
    task["check"].assert_has(json!({"status": "could_not_run", "exit_code": 127, "base_fails": true}));
    assert_says(task["check"].text("output"), "agent-bridge project set shop --check COMMAND");
    assert_says(&site.room.terminal("inbox").await, "not checked: the check could not run");
    site.owners("project set shop --check 'sh check.sh'").await.success();
    site.room.cli(&format!("check {}", task.id())).await;
    assert_eq!(site.until_status(&task.id(), "completed").await["check"]["status"], "passed");
}

#[tokio::test]
async fn without_a_sandbox_nothing_is_checked_unless_the_project_is_unconfined() {
    let mut site = Site::with_checks("").await;
    site.room.kill().await;
    site.room.launch(site.room.command("serve --port 0").env(SANDBOX, "none")).await;
    let commit = site
        .said_by("git switch -qc side && echo a >a.txt && git add . && git commit -qm A && git rev-parse HEAD")
        .await;
    let task = site.report_commit(&commit).await;
    assert_eq!(site.until_status(&task, "approval_required").await["check"]["status"], "could_not_run");
    assert_eq!(site.check_runs(), 0);
    site.owners("project set shop --unconfined").await.success();
    site.room.cli(&format!("check {task}")).await;
    site.until(&task, |task| task["check"]["status"] == "passed").await;
}

#[tokio::test]
async fn a_chats_commit_is_checked_and_lands_whole_or_the_chat_is_told_that_it_is_missing() {
    let site = Site::with_checks("").await;
    site.sh("git clone -q --bare . ../remote.git && git remote add origin ../remote.git && git clone -q ../remote.git ../chat").await;
    let commit =
        "cd ../chat && for f in a b; do echo $f >$f.txt; git add .; git commit -qm $f; done && git rev-parse HEAD";
    let commit = site.said_by(commit).await;
    let task = site.report_commit(&commit).await;
    site.until_status(&task, "claimed").await;
    let chat = site.room.agent("codex");
    assert_says(chat.inbox().await[0].text("text"), "Push that commit to a branch of the remote");

    site.sh("cd ../chat && git push -q origin HEAD:work").await;
    chat.report(&task, "Pushed").await;
    site.until_status(&task, "approval_required").await["check"]
        .assert_has(json!({"status": "passed", "commit": commit}));
    assert_says(&site.owners(&format!("diff {task}")).await.success(), "a.txt");
    let page = site.browser().await.get(&format!("/tasks/{task}/changes")).await;
    assert_says(page.with_status(200), "a.txt");
    assert_eq!(site.landing_after("approve", &task).await["landing"]["status"], "landed");
    assert_eq!(site.said_by("git show --name-only --format=%s").await, "By hand\n\na.txt\nb.txt");
    assert_eq!(
        site.said_by("git -C ../remote.git log --format=%s main -1").await,
        "Add the check",
        "nothing is pushed"
    );
}

#[tokio::test]
async fn a_commit_that_is_no_new_work_is_not_passed_off_as_such() {
    let site = Site::with_checks("").await;
    let commit = site.said_by("git rev-parse HEAD").await;
    let task = site.until_status(&site.report_commit(&commit).await, "approval_required").await;
    assert_says(task.text("warning"), "on the branch already");

    let look = site.room.owner().submit_with("codex", "Look", json!({"mode": "read_only"})).await.id();
    let chat = site.room.agent("codex");
    chat.call("claim_task", json!({"task_id": look})).await;
    chat.refused("invalid_argument", "report_result", json!({"task_id": look, "result": "Read", "commit": commit}))
        .await;
}

#[tokio::test]
async fn work_that_waits_for_an_absent_worker_is_blocked_and_nobody_else_can_do_its_duty() {
    let mut site = Site::with_checks("").await;
    site.room.kill().await;
    site.revive_with_projects("--no-workers").await;
    let commit = site.said_by("git commit-tree -p HEAD -m Same HEAD^{tree}").await;
    let task = site.report_commit(&commit).await;
    site.room.advance("1m");
    let item = site.room.owner().inbox().await[0].take();
    item.assert_has(json!({"kind": "blocked", "task_id": task, "status": "in_review"}));
    assert_says(item.text("text"), "agent-bridge project run shop");

    let report = json!({"protocol": 5, "request": json!({"task_id": task, "outcome": {}}).to_string()});
    for name in ["helper", "codex"] {
        site.room.agent(name).refused("forbidden", "report_duty", report.clone()).await;
        site.room.agent(name).refused("not_found", "claim_task", json!({})).await;
    }
    site.room.agent("project-shop").refused("forbidden", "open_topic", json!({"title": "Hello"})).await;

    let mut by_hand = site.room.command("project run shop");
    site.equip(by_hand.env("BRIDGE_URL", site.room.url("")).env_remove("BRIDGE_DATABASE_URL"));
    let _by_hand = site.spawn(&mut by_hand);
    assert_eq!(site.until_status(&task, "approval_required").await["check"]["status"], "passed");
    assert_eq!(site.needs().await, ["result"]);
}

#[tokio::test]
async fn a_review_goes_to_another_provider_when_one_is_ready() {
    let site = Site::new().await;
    let _author = site.obedient("");
    let _twin = site.hire_obedient("twin", "--covers qa-release --cover-after 0s", "--root root").await;
    site.room.cli("agent set twin --provider test").await;
    let other = site.hire_obedient("other", "--covers qa-release --cover-after 0s", "--root root").await;
    let reviewer = async || {
        let task = site.order_with("helper", "echo $n >a.txt", json!({"review_by": "qa-release"})).await;
        site.until_status(&task, "completed").await["review"]["by"].take()
    };
    site.until_ready("other").await;
    for _ in 0..3 {
        assert_eq!(reviewer().await, "other");
    }
    other.stop().await;
    assert_eq!(reviewer().await, "twin");
}

#[tokio::test]
async fn one_issue_gets_one_unfinished_task() {
    let room = Room::start().await;
    let issue = |url: &str| json!({"ref": url});
    let first = room.agent("dot").submit_with("ops", "Private title", issue("https://git.example/o/r/issues/7")).await;
    let again =
        room.cli("create --to ops --title Again --instructions I --ref https://git.example/o/r/issues/7/#top").await;
    again.assert_has(json!({"id": first["id"], "duplicate": true, "ref": "https://git.example/o/r/issues/7"}));
    let strangers = room.agent("growth").submit_with("ops", "Mine", issue("https://git.example/o/r/issues/7")).await;
    strangers.assert_has(json!({"id": first["id"], "duplicate": true}));
    assert_lacks(&strangers.to_string(), "Private");

    room.cli(&format!("cancel {}", first.id())).await;
    let next = room.agent("dot").submit_with("ops", "Private title", issue("https://git.example/o/r/issues/7")).await;
    assert_ne!(next["id"], first["id"]);
    assert_says(
        &room.run("create --to ops --title T --instructions I --ref javascript:1").await.failure(1),
        "web address",
    );
}
