//! What a job changed, as a patch.

use super::*;

#[tokio::test]
async fn a_patch_has_every_kind_of_change_and_none_of_the_owners() {
    let site = Site::new().await;
    site.sh("echo MIT >LICENSE; seq 50 >old; git add .; git commit -qm More; git clone -q . ../copy").await;
    site.sh("echo mine >>src/lib.rs; echo mine >draft; cp .git/index ../index").await;
    let _worker = site.scripted(
        r#"rm LICENSE; mv old 'né "w"'; echo more >>notes.txt; chmod +x notes.txt; printf '\0\1' >blob
        mkdir gen; for i in $(seq 300); do echo $i >gen/a-long-generated-name-$i; done; echo Done"#,
    );
    let task = site.job("write").await;
    let changes = &task["run"]["changes"];
    changes[0].assert_has(json!({"path": "LICENSE", "change": "deleted", "removed": 1}));
    changes[1].assert_has(json!({"path": "né \"w\"", "change": "renamed", "from": "old"}));
    changes[2].assert_has(json!({"path": "notes.txt", "change": "modified", "added": 1}));
    assert_lacks(&site.room.run(&format!("diff {}", task.id())).await.success(), "mine");
    site.sh("cmp .git/index ../index").await;

    assert_says(&site.apply(&task.id(), "copy").await.failure(1), "only completed");
    site.room.cli(&format!("approve {}", task.id())).await;
    site.write("copy/notes.txt", "rewritten\n");
    assert_says(&site.apply(&task.id(), "copy").await.failure(1), "notes.txt");
    site.sh("cd ../copy && test -e LICENSE && test ! -e gen && git checkout -q .").await;
    site.apply(&task.id(), "copy").await.success();
    let branch = task["run"].text("branch");
    site.sh(&format!("test $(git rev-parse {branch}:) = $(cd ../copy && git add -A && git write-tree)")).await;
}

#[tokio::test]
async fn a_send_back_gives_the_net_change_and_cancel_says_what_stays() {
    let site = Site::new().await;
    let _worker =
        site.scripted("if [ $n = 1 ]; then rm notes.txt; echo a >a; else git checkout -q notes.txt; fi; echo Done");
    let task = site.job("write").await.id();
    site.room.cli(&format!("reject {task} --note 'Keep the notes'")).await;
    let run = site.outcome(&task).await["run"].take();
    assert_eq!(run["changes"].each("path"), ["a"]);
    assert_eq!(run["changed_files"], json!(["a"]));
    assert_says(&site.room.run(&format!("cancel {task}")).await.stderr, "git branch -D bridge/");
}

#[tokio::test]
async fn a_patch_with_a_secret_is_not_stored_and_the_task_says_where_the_change_is() {
    let site = Site::new().await;
    let _worker = site.scripted(&format!("echo ghp_{} >key; echo Done", "aB3d".repeat(9)));
    let task = site.job("write").await;
    assert_says(task["run"].text("patch_note"), "holds a secret. The change is on the branch bridge/");
    assert_says(&site.room.run(&format!("diff {}", task.id())).await.failure(1), "secret");
}

#[tokio::test]
async fn the_model_gets_the_files_of_its_task_and_of_its_inputs() {
    let site = Site::new().await;
    let input = site.room.held_by("content", "content", "Copy").await;
    site.room
        .agent("content")
        .call("attach_file", json!({"task_id": input, "name": "copy.md", "text": "Buy now"}))
        .await;
    site.room.agent("content").report(&input, "See the file").await;
    let task = site.room.owner().submit_with("helper", "Page", json!({"depends_on": [input]})).await.id();
    site.room.cli(&format!("file add --task {task} root/notes.txt")).await;
    site.room.cli(&format!("approve {input}")).await;
    let _worker = site.scripted(r#"cat $(sed -n 's/^- .*): //p' "$OUT/prompt.$n")"#);
    assert_eq!(site.outcome(&task).await["result"], "Buy nowfirst");
}

#[tokio::test]
async fn an_unreadable_file_is_named_and_fails_the_job() {
    let site = Site::new().await;
    // Nobody can open a path this long, not even root, though git can list it.
    let folder = format!("{}/", "d".repeat(250)).repeat(16);
    let _worker = site.scripted(&format!("mkdir -p {folder} && touch {folder}{}; echo Done", "f".repeat(70)));
    let task = site.job("write").await;
    assert_fails(&task, "change_not_kept");
    assert_eq!(task["run"]["unverified"].items().len(), 1, "{task}");
}

#[tokio::test]
async fn a_secret_in_utf_16_keeps_a_patch_out_too() {
    let site = Site::new().await;
    let _worker = site.scripted(&format!("echo ghp_{} | iconv -t utf-16 >key.ps1; echo Done", "aB3d".repeat(9)));
    let task = site.job("write").await;
    assert_eq!(task["run"]["patch"], Value::Null);
    assert_says(task["run"].text("patch_note"), "holds a secret");
}

#[tokio::test]
async fn only_a_secret_that_the_job_added_keeps_its_patch_out() {
    let site = Site::new().await;
    let key = |letters: &str| format!("AIza{}", letters.repeat(7));
    site.write("root/firebase.js", &format!("apiKey: '{}',\nregion: 'eu'\n", key("aB3dE")));
    site.sh("git add . && git commit -qm Key").await;
    let _worker = site.obedient("");
    let beside = site.run("sed -i.old 's/eu/us/; s/^/  /' firebase.js; rm *.old", &[]).await;
    site.apply(&beside.id(), "root").await.success();
    site.write("out/other", &key("zY7xW"));
    let added = site.run(r#"cat "$OUT/other" >>firebase.js"#, &[]).await;
    assert_says(added["run"].text("patch_note"), "holds a secret");
    assert_says(&site.apply(&added.id(), "root").await.failure(1), "holds a secret");
}

#[tokio::test]
async fn each_change_is_stored_once_and_its_redaction_leaves_no_copy() {
    let site = Site::new().await;
    let _worker = site.obedient("");
    let _judge = site.hire_obedient("judge", "", "--root root").await;
    let mut tasks: Vec<String> = Vec::new();
    for step in 0..4 {
        let terms = json!({"depends_on": Vec::from_iter(tasks.last()), "review_by": "judge"});
        tasks.push(site.order_with("helper", &format!("seq 1000 >file-{step}"), terms).await);
    }
    site.until_status(&tasks[3], "completed").await;
    let stored = async || site.room.database().texts("SELECT DISTINCT file_id FROM file_chunks").await.len();
    // Each task has its patch, its log and the log of its review.
    assert_eq!(stored().await, 4 * 3);
    site.room.cli(&format!("redact task {}", tasks[0])).await;
    assert_eq!(stored().await, 3 * 3);
}
