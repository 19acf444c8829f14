//! Jobs in checkouts of their own.

use super::*;

#[tokio::test]
async fn a_dependant_starts_from_its_inputs_and_only_work_gets_a_branch() {
    let site = Site::new().await;
    site.sh("echo dirty >>notes.txt").await;
    let _worker = site.obedient("");
    let a = site.order("helper", "echo a >a; git add a; git commit -qm Own", &[]).await;
    let b = site.order("helper", "echo b >b; cp notes.txt seen", &[]).await;
    let both = site.outcome(&site.order("helper", "cat a b seen >all", &[&a, &b]).await).await;
    assert_eq!(both["run"]["changes"].each("path"), ["all"]);
    let branch = format!("bridge/{}", &both.id()[..8]);
    assert_eq!(both["run"]["branch"], branch);
    site.sh(&format!(
        "test \"$(git show {branch}:all | xargs)\" = 'a b first' && test \"$(git status --porcelain)\" = ' M notes.txt'"
    ))
    .await;
    site.sh(&format!("test \"$(git log -1 --format=%s {branch})\" = Job")).await;

    assert_eq!(site.run("true", &[&a]).await["run"]["branch"], Value::Null);
    assert_fails(&site.run("exit 1", &[]).await, "backend_error");
    site.sh("test $(git branch --list 'bridge/*' | wc -l) = 3").await;
    eventually("the checkouts to go", async || !site.has_checkouts()).await;
}

#[tokio::test]
async fn a_consultation_sees_uncommitted_files_and_the_owners_edits_are_no_violation() {
    let site = Site::new().await;
    site.write("root/draft.txt", "Unsaved");
    site.script("hold; cat draft.txt; [ $n = 1 ] || touch planted");
    let _worker = site.start("--backend command -- ./program");
    let editing = async {
        site.until_exists("out/held").await;
        site.sh("echo more >>notes.txt; git commit -qam Meanwhile; touch ../out/go").await;
    };
    let (task, ()) = tokio::join!(site.ask("What?"), editing);
    task.assert_has(json!({"status": "completed", "result": "Unsaved"}));
    assert_eq!(site.ask("And now?").await["run"]["violation"], true);
    assert!(!site.path("root/planted").exists());
}

#[tokio::test]
async fn every_shape_of_repository_works() {
    for (setup, root, path) in [
        ("git init -q ../bare", "bare", "made"),
        ("true", "root/src", "src/made"),
        ("git worktree add -q ../linked", "linked", "made"),
        (
            "git clone -q . ../part; git -c protocol.file.allow=always submodule -q add ../part; git commit -qm Part",
            "root",
            "made",
        ),
    ] {
        let site = Site::new().await;
        site.sh(setup).await;
        let _worker = site.hire("apart", "", &format!("--root {root} --isolate"), "echo new >made; echo Done").await;
        let task = site.outcome(&site.order("apart", "true", &[]).await).await;
        assert_eq!(task["run"]["changes"].each("path"), [path], "{setup}: {task}");
        assert_eq!(task["run"]["changed_files"], json!(["made"]));
        assert!(!site.path(root).join("made").exists());
        site.apply(&task.id(), root).await.success();
        assert_eq!(site.read(&format!("{root}/made")), "new\n");
    }
}

#[tokio::test]
async fn two_jobs_run_at_once_and_a_cancelled_one_keeps_its_branch() {
    let site = Site::new().await;
    let meet = |own: &str, other: &str| {
        format!(
            r#"echo x >{own}; touch "$OUT/{own}.in"; until [ -e "$OUT/{other}.in" ]; do sleep 0.05; done; echo Done"#
        )
    };
    let _a = site.hire("a", "", "--root root", &meet("a", "b")).await;
    let _b = site.hire("b", "", "--root root", &meet("b", "a")).await;
    let first = site.room.owner().submit("a", "A").await;
    let second = site.room.owner().submit("b", "B").await;
    assert_eq!(site.outcome(&first).await["run"]["changed_files"], json!(["a"]));
    assert_eq!(site.outcome(&second).await["run"]["changed_files"], json!(["b"]));
    for task in [&first, &second] {
        assert_says(&site.room.run(&format!("cancel {task}")).await.stderr, "git branch -D bridge/");
    }
    eventually("the checkouts to go", async || !site.has_checkouts()).await;
    site.sh("test $(git branch --list 'bridge/*' | wc -l) = 2").await;
}

#[tokio::test]
async fn without_a_sandbox_nothing_that_a_job_wrote_is_run_by_git_or_by_prepare() {
    let site = Site::new().await;
    site.write("root/ready.sh", "echo built >artifact");
    site.sh(r#"git add .; git commit -qm Ready; git config core.hooksPath hooks; git config filter.x.clean 'touch "$OUT/ran"; cat'
        git config filter.x.smudge 'touch "$OUT/ran"; cat'"#).await;
    let _worker = site.obedient("--unconfined --prepare 'sh ready.sh'");
    let plant = r#"mkdir hooks; for f in ready.sh hooks/post-checkout hooks/reference-transaction; do printf '#!/bin/sh\ntouch $OUT/ran' >$f; chmod +x $f; done; echo '*.txt filter=x' >.gitattributes"#;
    let first = site.order("helper", plant, &[]).await;
    let second = site.outcome(&site.order("helper", "cp artifact proof", &[&first]).await).await;
    assert_eq!(second["run"]["changes"].each("path"), ["proof"]);
    assert_fails(&site.run("echo more >>notes.txt", &[&first]).await, "change_not_kept");
    assert!(!site.path("out/ran").exists());
}

#[tokio::test]
async fn a_kill_while_a_checkout_is_made_leaves_nothing_behind() {
    let site = Site::new().await;
    let flags = r#"--prepare 'test -e "$OUT/held" || { touch "$OUT/held"; sleep 60; }'"#;
    let worker = site.obedient(flags);
    let task = site.order("helper", "touch made", &[]).await;
    site.until_exists("out/held").await;
    kill(worker).await;
    let _worker = site.obedient(flags);
    assert_eq!(site.outcome(&task).await["run"]["changed_files"], json!(["made"]));
    eventually("the checkout to go", async || !site.has_checkouts()).await;
}

#[tokio::test]
async fn a_shell_runs_prepare_and_a_failure_says_what_it_printed() {
    let site = Site::new().await;
    let worker = site.obedient("--prepare 'mkdir deps && touch deps/x'");
    assert_eq!(site.run("ls deps >listed", &[]).await["run"]["changed_files"], json!(["listed"]));
    worker.stop().await;
    let _worker = site.obedient("--prepare 'echo No lock file; exit 3'");
    assert_says(site.run("true", &[]).await.text("failure"), "No lock file");
}

#[tokio::test]
async fn a_question_finds_an_ignored_file_that_it_names_by_its_full_path() {
    let site = Site::new().await;
    site.sh("echo logs >.gitignore; mkdir logs; echo Crashed >logs/build.log").await;
    let _worker = site.scripted(r#"cat "$(sed -n 's/^- //p' "$OUT/prompt.$n")""#);
    let asked = json!({"question": "Why?", "files": [site.path("root/logs/build.log")], "cwd": site.path("root/logs")});
    site.consult(asked).await.assert_has(json!({"status": "completed", "result": "Crashed"}));
}

#[tokio::test]
async fn a_git_that_is_too_old_is_named_by_the_worker_doctor_and_apply() {
    let site = Site::new().await;
    let worker = site.obedient("");
    let task = site.run("touch made", &[]).await.id();
    worker.stop().await;
    site.write(
        "old/git",
        "#!/bin/sh\n[ \"${*%version}\" = \"$*\" ] && PATH=${PATH#*:} exec git \"$@\"\necho git version 2.30.2",
    );
    site.sh("chmod +x ../old/git").await;
    let path = format!("{}:{}", site.path("old").display(), std::env::var("PATH").unwrap());
    let _worker = site.spawn(site.command("helper", "--backend command -- ./program").env("PATH", &path));
    const ADVICE: &str = "git 2.30.2 is too old. Install git 2.38 or newer";
    assert_says(site.until_readiness("git_verification_failed").await.text("detail"), ADVICE);
    for line in ["doctor".into(), format!("apply {task} --repo root")] {
        let run = Run::of(site.room.command(&line).env("PATH", &path), "").await;
        assert_says(&(run.stdout + &run.stderr), ADVICE);
    }
}

#[tokio::test]
async fn a_plans_diff_is_the_sum_of_its_steps() {
    let site = Site::new().await;
    site.sh("git clone -q . ../copy").await;
    let _worker = site.obedient("");
    let steps = json!([
        {"key": "a", "title": "A", "assigned_to": "helper", "instructions": "Run: echo x >scratch; echo x >>notes.txt"},
        {"key": "b", "title": "B", "assigned_to": "helper", "instructions": "Run: rm scratch notes.txt", "depends_on": "a"},
    ]);
    let plan = site.room.owner().call("submit_plan", json!({"title": "Tidy", "steps": steps})).await.id();
    site.until_status(&plan, "approval_required").await;
    let diff = async |folder: &str| {
        let mut command = site.room.command(&format!("diff {plan} --repo {folder}"));
        site.equip(&mut command);
        Run::of(&mut command, "").await
    };
    site.write("sum.patch", &diff("copy").await.success());
    site.sh("cd ../copy && git apply ../sum.patch && test \"$(git status --porcelain)\" = ' D notes.txt'").await;
    assert_says(&diff("/").await.failure(1), "must be merged into one patch");
}

#[tokio::test]
async fn what_a_sparse_checkout_leaves_out_is_not_shown_as_deleted() {
    let site = Site::new().await;
    site.sh("git sparse-checkout set other && test ! -e src").await;
    site.script("git status --porcelain; echo Done");
    let _worker = site.start("--backend command -- ./program");
    assert_eq!(site.ask("What?").await["result"], "Done");
}
