//! Landing on a branch, beside the owner's own work.

use super::*;

#[tokio::test]
async fn accepting_makes_one_signed_commit_keeps_the_owners_edits_and_runs_no_hook() {
    let site = Site::with_checks("").await;
    site.write("sign", "#!/bin/sh\ncat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED D\\n' >&2; echo SIGNATURE\n");
    site.sh("chmod +x ../sign && git config gpg.program $PWD/../sign && git config core.hooksPath hooks").await;
    let _worker = site.obedient("");
    let hooks = "mkdir hooks; for h in post-commit post-merge post-checkout reference-transaction post-index-change; do \
        printf '#!/bin/sh\\ntouch ../hooked\\n' >hooks/$h; chmod +x hooks/$h; done";
    let task = site.result_of(&format!("{hooks}; echo new >new.txt; rm src/lib.rs"), &[]).await.id();
    site.sh("echo own >own.txt && git add . && git commit -qm Own && git config commit.gpgSign true").await;
    site.sh("echo staged >>own.txt && git add own.txt && echo edited >>notes.txt && echo loose >loose.txt").await;

    let landed = site.landing_after("approve", &task).await;
    assert!(!site.path("hooked").exists());
    site.sh("git config --unset core.hooksPath").await;
    let tip = site.said_by("git rev-parse main").await;
    landed["landing"].assert_has(json!({"status": "landed", "commit": tip}));
    landed["check"].assert_has(json!({"status": "passed", "commit": tip}));
    let trailers = format!("Agent-Bridge-Task: {task}\nAgent-Bridge-Agent: helper");
    assert_eq!(site.said_by("git log -1 --format='%an %cn %B'").await, format!("Test Test Job\n\n{trailers}"));
    assert_says(&site.said_by("git cat-file commit HEAD").await, "gpgsig SIGNATURE");
    assert_eq!(site.said_by("git log --format=%s; git branch").await, "Job\nOwn\nAdd the check\nFirst\n* main");
    assert_eq!(site.said_by("git status --porcelain").await, "M notes.txt\nM  own.txt\n?? loose.txt");
    assert!(site.path("root/new.txt").exists() && !site.path("root/src").exists());

    site.sh("echo mine >new.txt && git commit -qm Mine new.txt").await;
    assert_eq!(site.apply(&task, "root").await.json()["applied"], false);
    assert_says(&site.room.run(&format!("land {task}")).await.failure(1), "landed as");
    assert_eq!(
        site.run("cp new.txt copy.txt; grep -q mine copy.txt || echo BUG >copy.txt", &[&task]).await["status"],
        "completed"
    );
    site.assert_is_sound().await;
}

#[tokio::test]
async fn nothing_changes_while_an_edit_or_a_rebase_is_in_the_way() {
    let site = Site::with_checks("").await;
    let _worker = site.obedient("");
    let script = "echo second >>notes.txt; echo new >new.txt; echo more >>src/lib.rs";
    let task = site.result_of(script, &[]).await.id();
    site.sh("git update-index --assume-unchanged notes.txt && echo mine >>notes.txt && echo mine >new.txt").await;
    let before = (site.said_by("git rev-parse HEAD").await, site.read("root/src/lib.rs"));
    let blocked = site.landing_after("approve", &task).await;
    assert_says(blocked["landing"].text("reason"), "- new.txt\n- notes.txt");
    assert_eq!((site.said_by("git rev-parse HEAD").await, site.read("root/src/lib.rs")), before);
    assert_eq!((site.needs().await, &blocked["repair"]), (vec![json!("blocked")], &Value::Null));

    site.sh("git update-index --no-assume-unchanged notes.txt && git stash -qu && ! git rebase -q --exec false HEAD~")
        .await;
    assert_says(site.landing_after("land", &task).await["landing"].text("reason"), "a rebase is under way");
    site.sh("git rebase --abort && touch .git/index.lock").await;
    assert_says(site.landing_after("land", &task).await["landing"].text("reason"), "index.lock");
    assert_eq!(site.said_by("rm .git/index.lock && git status --porcelain").await, "");

    // The files that `apply` has written are not in the way of the same work.
    site.apply(&task, "root").await.success();
    let browser = site.browser().await;
    assert_says(browser.get("/").await.with_status(200), "Try again");
    let version = site.room.owner().task(&task).await["version"].take();
    browser.post(&format!("/tasks/{task}"), json!({"action": "land", "version": version})).await.leads_to();
    site.until_landing(&task, "landed").await;
    assert_eq!(site.said_by("git status --porcelain").await, "");
    assert!(site.needs().await.is_empty());
}

#[tokio::test]
async fn the_files_follow_in_whichever_working_tree_has_the_branch() {
    let site = Site::with_checks("").await;
    let _worker = site.obedient("");
    site.sh("git switch -qc other").await;
    site.landing_after("approve", &site.result_of("echo a >a.txt", &[]).await.id()).await;
    assert_eq!(site.said_by("git show main:a.txt; git status --porcelain; ls a.txt 2>/dev/null; true").await, "a");

    site.sh("git worktree add -q ../linked main && git -C ../linked sparse-checkout set none").await;
    site.landing_after("approve", &site.result_of("echo b >b.txt; echo b >>src/lib.rs", &[]).await.id()).await;
    assert_eq!(site.said_by("cd ../linked; git status --porcelain; ls").await, "a.txt\nb.txt\ncheck.sh\nnotes.txt");
}

#[tokio::test]
async fn a_commit_during_the_check_is_merged_and_checked_too() {
    let site = Site::with_checks("").await;
    let _worker = site.obedient("");
    let task = site.result_of("echo a >a.txt", &[]).await.id();
    let out = site.path("out");
    let holding =
        format!("touch \"{0}/held\"; until [ -e \"{0}/go\" ]; do sleep 0.05; done; sh check.sh", out.display());
    site.owners(&format!("project set shop --check '{holding}'")).await.success();
    site.room.cli(&format!("approve {task}")).await;
    site.until_exists("out/held").await;
    site.sh("echo own >own.txt && git add . && git commit -qm Own && touch ../out/go").await;
    site.until_landing(&task, "landed").await;
    assert_eq!((site.said_by("git log -2 --format=%s").await, site.check_runs()), ("Job\nOwn".into(), 3));
}

#[tokio::test]
async fn a_conflict_or_a_failure_blocks_the_landing_and_its_repair_waits_for_the_owner() {
    let site = Site::with_checks("").await;
    let mend = r#"if grep -q 'Repair: Job' "$OUT/prompt.$n"; then echo both >notes.txt; rm -f a.txt; fi"#;
    let _worker = site.scripted(&format!("{mend}; {OBEY}"));
    let meanwhile = ["echo mine >notes.txt", "echo 'test ! -e a.txt' >>check.sh"];
    for (script, edit, why) in
        [("echo theirs >notes.txt", meanwhile[0], "notes.txt"), ("touch a.txt b.txt", meanwhile[1], "fails the check")]
    {
        let task = site.result_of(script, &[]).await.id();
        let tip = site.said_by(&format!("{edit} && git commit -qam Meanwhile && git rev-parse HEAD")).await;
        let blocked = site.landing_after("approve", &task).await;
        assert_says(blocked["landing"].text("reason"), why);
        let repair = site.until_status(blocked.text("repair"), "approval_required").await;
        assert_eq!(
            (&repair["check"]["status"], repair["comes_with"].each("id")),
            (&json!("passed"), vec![json!(task)])
        );
        assert_eq!(
            site.landing_after("land", &task).await["repair"],
            repair["id"],
            "a second try queues no second repair"
        );
        assert_eq!(site.said_by("git rev-parse HEAD").await, tip);

        site.landing_after("approve", &repair.id()).await;
        site.room.owner().task(&task).await["landing"].assert_has(json!({"status": "landed", "with": repair["id"]}));
        assert_eq!(
            site.said_by("git log -2 --format=%s; git branch; cat notes.txt").await,
            "Job\nMeanwhile\n* main\nboth"
        );
    }
    assert!(site.path("root/b.txt").exists() && site.needs().await.is_empty());
    site.assert_is_sound().await;
}

#[tokio::test]
async fn unchecked_work_lands_only_when_the_owner_says_so_and_its_repair_is_then_dropped() {
    let site = Site::with_checks("").await;
    let worker = site.obedient("");
    let task = site.result_of("echo BUG >a.txt", &[]).await.id();
    worker.stop().await;
    let repair = site.landing_after("approve", &task).await["repair"].take();
    let landed = site.landing_after("land --unchecked", &task).await;
    landed["landing"].assert_has(json!({"status": "landed", "unchecked": true}));
    assert_eq!(site.room.owner().task(repair.as_str().unwrap()).await["status"], "cancelled");
}

#[tokio::test]
async fn waived_work_waits_as_unlanded_and_says_what_comes_with_it() {
    let site = Site::with_checks("").await;
    let _worker = site.obedient("");
    let first = site.run("echo a >a.txt", &[]).await.id();
    let second = site.run("echo b >b.txt", &[&first]).await;
    let idle = site.run("true", &[]).await.id();
    // Unlanded work comes last in every list, so no pile of it hides a newer duty or decision.
    let proposal = site.room.agent("dot").submit_with("ops", "Later", json!({"priority": "low"})).await.id();
    assert_eq!(site.needs().await, ["proposal", "unlanded", "unlanded"]);
    site.room.cli(&format!("cancel {proposal}")).await;
    assert_eq!(site.said_by("git log -1 --format=%s").await, "Add the check");
    assert_eq!(second["comes_with"].each("id"), [json!(first)]);
    assert_says(&site.room.terminal("inbox").await, "This work lands with it");
    assert_says(&site.owners(&format!("diff {}", second.id())).await.success(), "a.txt");
    assert_says(&site.room.run(&format!("land {idle}")).await.failure(1), "nothing to land");
    site.room.agent("codex").refused("forbidden", "land_task", json!({"task_id": first})).await;

    site.room.cli(&format!("dismiss {first}")).await;
    assert_eq!(site.needs().await, ["unlanded"]);
    site.room.owner().call("land_task", json!({"task_id": second["id"]})).await;
    site.until_landing(&first, "landed").await;
    assert_says(&site.said_by("git log -1").await, &first);

    // An amended landing is still one, so the next job does not get the first version back.
    site.sh("echo amended >a.txt && git commit -qa --amend --no-edit").await;
    assert_eq!(
        site.run("grep -qx amended a.txt && touch c.txt", &[&second.id()]).await["run"]["changed_files"],
        json!(["c.txt"])
    );
    site.assert_is_sound().await;
}

#[tokio::test]
async fn work_that_the_owner_applies_and_commits_counts_as_landed() {
    let site = Site::with_checks("--land manual").await;
    let _worker = site.obedient("");
    let task = site.result_of("echo a >a.txt", &[]).await;
    assert_eq!(task["accepting"], "Accept without landing");
    site.room.cli(&format!("approve {}", task.id())).await.assert_has(json!({"landing": null, "unlanded": true}));
    site.apply(&task.id(), "root").await.success();
    let commit = site.said_by("git add . && git commit -qm Mine && git rev-parse HEAD").await;
    assert_eq!(site.until_landing(&task.id(), "landed").await["landing"]["commit"], commit);
    assert_eq!((site.said_by("git branch").await, site.needs().await), ("* main".into(), vec![]));
}

#[tokio::test]
async fn a_change_that_was_withheld_or_redacted_never_lands() {
    let site = Site::with_checks("").await;
    let _worker = site.obedient("");
    let secret = site.run(&format!("echo ghp_''{} >key.txt", "aB3d".repeat(9)), &[]).await.id();
    let on_top = site.result_of("echo a >a.txt", &[&secret]).await;
    assert_says(on_top.text("accepting"), "cannot land");
    let redacted = site.run("echo b >b.txt", &[]).await.id();
    site.room.cli(&format!("redact task {redacted}")).await;
    for (command, task) in [("approve", on_top.id()), ("land --unchecked", secret), ("land", redacted)] {
        assert_says(site.landing_after(command, &task).await["landing"].text("reason"), "never lands");
    }
    assert_eq!(site.said_by("git log -1 --format=%s").await, "Add the check");
}

#[tokio::test]
async fn work_on_an_earlier_version_of_a_task_shows_that_version_and_does_not_stand_for_the_later_one() {
    for lands_first in [false, true] {
        let site = Site::with_checks("--land manual").await;
        let _worker =
            site.scripted("case $n in 1) touch bad.txt ;; 2) touch b.txt ;; 3) mv bad.txt good.txt ;; esac; echo Done");
        let first = site.result_of("true", &[]).await.id();
        let terms = json!({"continues": first, "requires_completion_approval": false});
        let second = site.order_with("helper", "true", terms).await;
        site.until_status(&second, "completed").await;
        site.room.cli(&format!("reject {first} --note Again")).await;
        site.until_status(&first, "approval_required").await;
        site.room.cli(&format!("approve {first}")).await;
        if lands_first {
            site.landing_after("land", &first).await;
        }
        assert_eq!(site.room.owner().task(&second).await["comes_with"].each("id"), [json!(first)]);
        assert_says(&site.owners(&format!("diff {second}")).await.success(), "bad.txt");
        site.landing_after("land", &second).await;
        assert_eq!(site.room.owner().task(&first).await["unlanded"] == true, !lands_first);
    }
}
