//! Where a job starts: its inputs merged, conflicts, commits that chats name, and what a review gets.

use super::*;

impl Site {
    /// Each step is a key, a script for `helper`, and the keys that it waits for.
    pub(super) async fn plan(&self, steps: &[(&str, &str, &[&str])]) -> Value {
        let step = |(key, script, after): &(&str, &str, &[&str])| json!({"key": key, "title": key, "instructions": format!("Run: {script}"), "assigned_to": "helper", "depends_on": after});
        let steps: Vec<Value> = steps.iter().map(step).collect();
        let plan = self.room.owner().call("submit_plan", json!({"title": "Plan", "steps": steps})).await;
        self.until_status(&plan.id(), "approval_required").await;
        self.room.cli(&format!("approve {}", plan.id())).await
    }
}

#[tokio::test]
async fn inputs_that_cross_revive_no_file() {
    let site = Site::new().await;
    let _worker = site.obedient("");
    let plan = site
        .plan(&[
            ("api", "echo api >api.stub", &[]),
            ("db", "echo db >db.stub", &[]),
            ("clean", "rm *.stub", &["api", "db"]),
            ("docs", "echo docs >docs", &["db", "api"]),
            ("qa", r#"ls >"$OUT/seen""#, &["clean", "docs"]),
        ])
        .await;
    assert_eq!(site.read("out/seen"), "docs\nnotes.txt\nsrc\n");
    assert_eq!(site.apply(&plan.id(), "root").await.json()["changes"].each("path"), ["docs"]);
}

#[tokio::test]
async fn a_conflict_goes_to_a_write_job_with_markers_which_are_no_result() {
    let site = Site::new().await;
    let _worker = site.obedient("");
    let plan = site.plan(&[("a", "echo a >notes.txt", &[]), ("b", "echo b >notes.txt", &[])]).await;
    assert_says(plan.text("result"), "changed the same files: notes.txt");
    let plan = plan.id();
    for command in ["diff", "apply"] {
        let refusal = site.owners(&format!("{command} {plan} --repo root")).await.failure(1);
        assert_says(&refusal, "- notes.txt: changed by task");
        assert_says(&refusal, &format!("--depends-on {}", &plan[..8]));
    }
    let looking = site.order_with("helper", "true", json!({"depends_on": [plan], "mode": "read_only"})).await;
    assert_fails(&site.outcome(&looking).await, "inputs_conflict");

    let merge = site.run("touch other", &[&plan]).await;
    assert_fails(&merge, "inputs_conflict");
    assert_says(&site.prompt(3), "## Conflicts to resolve");
    let merge = merge.id();
    site.sh("echo more >>src/lib.rs; git commit -qam Meanwhile").await;
    site.room.cli(&format!("edit {merge} --instructions 'Run: grep -c ======= notes.txt && echo ab >notes.txt'")).await;
    site.room.cli(&format!("reassign {merge}")).await;
    assert_eq!(site.outcome(&merge).await["result"], "1\nDone");
    assert_says(&site.prompt(4), "- notes.txt");

    site.sh("echo again >>src/lib.rs; git commit -qam Later").await;
    assert_eq!(site.run("cat notes.txt", &[&plan, &merge]).await["result"], "ab\nDone");
    assert_eq!(site.apply(&merge, "root").await.json()["changes"].each("path"), ["notes.txt", "other"]);
    assert_eq!(site.read("root/notes.txt"), "ab\n");
}

#[tokio::test]
async fn a_job_that_runs_again_starts_from_its_new_inputs_and_the_branch_as_it_is() {
    let site = Site::new().await;
    let _worker = site.obedient("");
    let qa = site.run("echo tried >>log; cat fix mine log || exit 1", &[]).await.id();
    let fix = site.run("echo fixed >fix", &[]).await.id();
    site.sh("echo mine >mine; git add mine; git commit -q --amend -m Mine").await;
    site.room.cli(&format!("reassign {qa} --depends-on {fix}")).await;
    let task = site.outcome(&qa).await;
    assert_eq!(task["result"], "fixed\nmine\ntried\ntried\nDone");
    assert_eq!(task["run"]["changed_files"], json!(["log"]));
}

#[tokio::test]
async fn work_that_the_owner_has_applied_merged_or_dropped_is_not_brought_twice() {
    let site = Site::new().await;
    site.sh("echo x >dropped; git add .; git commit -qm Dropped").await;
    let _worker = site.obedient("");
    let first = site.run("echo one >file", &[]).await.id();
    let second = site.run("echo two >file", &[&first]).await;
    site.sh("git reset -q --hard HEAD~").await;
    site.apply(&first, "root").await.success();
    site.sh("git add .; git commit -qm First").await;
    assert_eq!(site.run("cat file; ls", &[&second.id()]).await["result"], "two\nfile\nnotes.txt\nsrc\nDone");

    let third = site.run("echo three >other", &[]).await;
    let fourth = site.run("touch last", &[&third.id()]).await.id();
    site.sh(&format!("git merge -q {} && git rm -q other && git commit -qm Undone", third["run"].text("branch"))).await;
    assert_eq!(site.run("ls", &[&fourth]).await["result"], "file\nlast\nnotes.txt\nsrc\nDone");
}

#[tokio::test]
async fn work_passes_through_a_chats_task_and_takes_the_commit_that_a_chat_names() {
    let site = Site::new().await;
    site.sh("git clone -q --bare . ../remote && git remote add origin ../remote && git clone -q ../remote ../chat")
        .await;
    let _worker = site.obedient("");
    let _judge = site.hire("judge", "", "--root root", "cat pushed; echo 'VERDICT: pass'").await;
    let chat = site.room.agent("content");
    let code = site.run("echo code >code", &[]).await.id();
    let copy = site.order("content", "true", &[&code]).await;
    chat.claim(&copy).await;
    chat.report(&copy, "Buy now").await;
    assert_eq!(site.run("cat code", &[&copy]).await["result"], "code\nDone");

    let named = site.order_with("content", "true", json!({"depends_on": [copy], "review_by": "judge"})).await;
    chat.claim(&named).await;
    site.sh("cd ../chat; echo pushed >pushed; git add .; git commit -qm Chat; git push -q origin HEAD:work; git rev-parse HEAD >../id").await;
    let report = |commit: &str| json!({"task_id": named, "result": "See the commit", "commit": commit});
    assert_says(&chat.refused("invalid_argument", "report_result", report("work")).await, "full hash");
    chat.call("report_result", report(site.read("id").trim())).await;
    assert_says(site.until_status(&named, "completed").await["review"].text("findings"), "pushed");
    assert_says(&site.read("out/judge.prompt"), "+pushed");
    assert_eq!(site.run("cat code pushed", &[&named]).await["result"], "code\npushed\nDone");
    site.sh("test -z \"$(git branch --remotes)\"").await;

    let local = site.order_with("content", "true", json!({"review_by": "judge"})).await;
    chat.claim(&local).await;
    site.sh("echo local >local; git add .; git commit -qm Local; git rev-parse HEAD >../id").await;
    chat.call("report_result", json!({"task_id": local, "result": "Done", "commit": site.read("id").trim()})).await;
    site.until_status(&local, "completed").await;
    assert_says(&site.read("out/judge.prompt"), "+local");
    assert_says(&site.read("out/judge.prompt"), "the diff is that of its last commit");
}

#[tokio::test]
async fn a_reviewer_in_another_clone_gets_exactly_the_commit_or_refuses() {
    let site = Site::new().await;
    site.sh("git clone -q . ../clone; git -C ../clone remote remove origin; echo new >newest; git add .; git commit -qm Newest").await;
    let _worker = site.obedient("");
    let _judge =
        site.hire("judge", "", "--root clone", "git rev-parse HEAD; git status --short; echo 'VERDICT: pass'").await;
    let inputs = [site.run("echo a >a", &[]).await.id(), site.run("echo b >b", &[]).await.id()];
    let task = site.order_with("helper", "cat a b >both", json!({"depends_on": inputs, "review_by": "judge"})).await;
    let reviewed = site.until_status(&task, "in_review").await;
    let review = reviewed["review"].id();
    assert_fails(&site.outcome(&review).await, "missing_commit");

    site.sh("git -C ../clone fetch -q ../root main").await;
    site.room.cli(&format!("reassign {review}")).await;
    assert_eq!(site.outcome(&review).await["result"], format!("{}\nVERDICT: pass", reviewed["run"].text("commit")));
    assert_says(&site.read("out/judge.prompt"), "+++ b/both\n@@ -0,0 +1,2 @@\n+a\n+b\n");
}

#[tokio::test]
async fn a_long_diff_is_a_file_inside_the_reviewers_folder_and_an_api_gets_it_too() {
    let site = Site::new().await;
    let mock = Mock::start().await;
    let _judge =
        site.hire("judge", "", "--root root", "tail -n 1 .agent-bridge-files/*.patch; echo 'VERDICT: pass'").await;
    let _author = site.hire_obedient("author", "", "--root root").await;
    let task = site.order_with("author", "seq 20000 >long", json!({"review_by": "judge"})).await;
    assert_says(site.until_status(&task, "completed").await["review"].text("findings"), "+20000");

    mock.reply(200, mock::chat("VERDICT: pass", "stop"));
    let _api = site.on_api(&mock, "--backend openai");
    let task = site.order_with("author", "echo short >file", json!({"review_by": "helper"})).await;
    site.until_status(&task, "completed").await;
    assert_says(&mock.prompt(), "+short");
}

#[tokio::test]
async fn the_owners_edits_to_work_that_they_applied_stand() {
    let site = Site::new().await;
    let _worker = site.obedient("");
    let first = site.run("echo v1 >new; echo stub >stub; echo old >old", &[]).await.id();
    let undoing = site.run("rm old", &[&first]).await.id();
    let adding = site.run("echo v1b >>new", &[&first]).await.id();
    assert_says(&site.apply(&adding, "root").await.failure(1), &format!("built on {}. Apply that first", &first[..8]));

    // The second task would change nothing in these commits, and has not landed for that.
    site.sh("touch old; git add .; git commit -qm Before; git rm -q old; git commit -qm Gone").await;
    site.apply(&first, "root").await.success();
    site.sh("git add new; git commit -qm Part; git add .; git commit -qm Rest").await;
    site.sh("git rm -q stub; echo v2 >new; git commit -qam Tweak").await;
    assert_eq!(site.run("cat new; ls", &[&undoing]).await["result"], "v2\nnew\nnotes.txt\nsrc\nDone");
    assert_eq!(site.owners("prune").await.json()["branches"].each("name"), [format!("bridge/{}", &first[..8])]);
}

#[tokio::test]
async fn a_conflict_that_a_job_only_seems_to_settle_is_named() {
    let site = Site::new().await;
    let _worker = site.obedient("");
    let plan = site.plan(&[("a", "printf '\\0a' >image", &[]), ("b", "printf '\\0b' >image", &[])]).await.id();
    assert_says(site.run("true", &[&plan]).await["run"].text("patch_note"), "one side's version: image.");
    assert_eq!(site.run("printf '\\0ab' >image", &[&plan]).await["run"]["patch_note"], Value::Null);

    let plan = site.plan(&[("a", "echo a >notes.txt", &[]), ("b", "echo b >notes.txt", &[])]).await.id();
    assert_fails(&site.run("tr a-f A-F <notes.txt >new; mv new notes.txt", &[&plan]).await, "inputs_conflict");
}
