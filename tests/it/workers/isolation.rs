//! Jobs in checkouts of their own.

use super::*;

const ISOLATED: &str = "--isolate --backend command -- ./program";
/// Does what follows `Run: ` in its instructions.
const OBEY: &str = r#"eval "$(sed -n 's/^Run: //p' "$OUT/prompt.$n" | head -n 1)"; echo Done"#;

impl Site {
    async fn order(&self, to: &str, script: &str, depends_on: &[&str]) -> String {
        let terms = json!({"instructions": format!("Run: {script}"), "depends_on": depends_on, "requires_completion_approval": false});
        self.room.owner().submit_with(to, "Job", terms).await.id()
    }

    fn has_checkouts(&self) -> bool {
        let mut workers = std::fs::read_dir(self.path(".local/share/agent-bridge-checkouts")).unwrap();
        workers.any(|worker| worker.unwrap().path().read_dir().unwrap().next().is_some())
    }
}

#[tokio::test]
async fn a_dependant_starts_from_its_inputs_and_a_conflict_names_its_paths() {
    let site = Site::new().await;
    site.sh("echo dirty >>notes.txt").await;
    site.script(OBEY);
    let _worker = site.start(ISOLATED);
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

    let rival = site.order("helper", "echo other >b", &[]).await;
    let clash = site.outcome(&site.order("helper", "true", &[&b, &rival]).await).await;
    assert_fails(&clash, "inputs_conflict");
    assert_says(clash.text("failure"), "- b");
    eventually("the checkouts to go", async || !site.has_checkouts()).await;
}

#[tokio::test]
async fn a_consultation_sees_uncommitted_files_and_the_owners_edits_are_no_violation() {
    let site = Site::new().await;
    site.write("root/draft.txt", "Unsaved");
    site.script("hold; cat draft.txt; [ $n = 1 ] || touch planted");
    let _worker = site.start(ISOLATED);
    let editing = async {
        site.until_exists("held").await;
        site.sh("echo more >>notes.txt; git commit -qam Meanwhile; touch ../go").await;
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
        for (name, flags) in [("apart", "--isolate"), ("within", "")] {
            let _worker = site.hire(name, "", &format!("--root {root} {flags}"), "echo new >made; echo Done").await;
            let task = site.outcome(&site.order(name, "true", &[]).await).await;
            assert_eq!(task["run"]["changes"].each("path"), [path], "{setup}: {task}");
            assert_eq!(site.path(root).join("made").exists(), name == "within");
        }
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
    let _a = site.hire("a", "", "--root root --isolate", &meet("a", "b")).await;
    let _b = site.hire("b", "", "--root root --isolate", &meet("b", "a")).await;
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
async fn nothing_that_a_job_wrote_is_run_by_git_or_by_prepare() {
    let site = Site::new().await;
    site.write("root/ready.sh", "echo built >artifact");
    site.sh(r#"git add .; git commit -qm Ready; git config core.hooksPath hooks; git config filter.x.clean 'touch "$OUT/ran"; cat'
        git config filter.x.smudge 'touch "$OUT/ran"; cat'"#).await;
    site.script(OBEY);
    let _worker = site.start(&format!("--prepare 'sh ready.sh' {ISOLATED}"));
    let plant = r#"mkdir hooks; for f in ready.sh hooks/post-checkout hooks/reference-transaction; do printf '#!/bin/sh\ntouch $OUT/ran' >$f; chmod +x $f; done; echo '* filter=x' >.gitattributes"#;
    let first = site.order("helper", plant, &[]).await;
    let second = site.outcome(&site.order("helper", "cp artifact proof", &[&first]).await).await;
    assert_eq!(second["run"]["changes"].each("path"), ["proof"]);
    assert!(!site.path("ran").exists());
}

#[tokio::test]
async fn a_kill_while_a_checkout_is_made_or_removed_leaves_nothing_behind() {
    let site = Site::new().await;
    site.script(OBEY);
    site.write("slow.sh", r#"test -e "$OUT/held" || { touch "$OUT/held"; sleep 60; }"#);
    let flags = format!("--prepare \"sh '{}'\" {ISOLATED}", site.path("slow.sh").display());
    let worker = site.start(&flags);
    let task = site.room.owner().submit_with("helper", "Job", json!({"instructions": "Run: touch made"})).await.id();
    site.until_exists("held").await;
    kill(worker).await;
    let worker = site.start(&flags);
    assert_eq!(site.outcome(&task).await["run"]["changed_files"], json!(["made"]));

    kill(worker).await;
    site.room.cli(&format!("approve {task}")).await;
    // A removal takes the checkout's record first.
    site.sh("rm ../.local/share/agent-bridge-checkouts/*/*.json").await;
    let _worker = site.start(&flags);
    eventually("the checkout to go", async || !site.has_checkouts()).await;
}

#[tokio::test]
async fn a_plans_diff_is_the_sum_of_its_steps() {
    let site = Site::new().await;
    site.sh("git clone -q . ../copy").await;
    site.script(OBEY);
    let _worker = site.start(ISOLATED);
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
    let _worker = site.start(ISOLATED);
    assert_eq!(site.ask("What?").await["result"], "Done");
}
