//! Files that git treats in a way of its own: filtered ones, submodules, ignored ones and links.

use super::*;

/// Stands for any filter that changes a file both ways. The script is one of the repository's own.
pub(super) const ROT13: &str = "echo 'tr a-z n-za-m' >rot13.sh; echo '*.rot filter=rot' >.gitattributes
    git config --global filter.rot.clean 'sh rot13.sh'; git config --global filter.rot.smudge 'sh rot13.sh'";

impl Site {
    /// Has a job and its dependant each add a line to `file`, and applies both. Gives the dependant's branch.
    async fn edit_twice(&self, file: &str) -> String {
        let _worker = self.obedient("");
        let first = self.run(&format!("git status >/dev/null || exit; echo second >>{file}"), &[]).await;
        let next = self
            .run(
                &format!(
                    "test -z \"$(git status -s)\" && grep second {file} && echo third >>{file}; echo new >new.{file}"
                ),
                &[&first.id()],
            )
            .await;
        assert_eq!(next["run"]["changed_files"].items().len(), 2, "{next}");
        self.apply(&first.id(), "root").await.success();
        self.apply(&next.id(), "root").await.success();
        assert_eq!(self.read(&format!("root/{file}")), "first\nsecond\nthird\n");
        assert_eq!(self.read(&format!("root/new.{file}")), "new\n");
        let branch = next["run"].text("branch");
        self.sh(&format!("git add -A && test $(git write-tree) = $(git rev-parse {branch}:)")).await;
        assert_eq!(self.ask("Run: cat new.*").await["result"], "new\nDone");
        branch.into()
    }
}

#[tokio::test]
async fn a_git_crypt_file_is_plain_for_the_job_and_the_owner_alone() {
    let site = Site::new().await;
    site.sh("git-crypt init && echo '*.key filter=git-crypt' >.gitattributes && echo first >a.key && git add . && git commit -qm Key").await;
    let branch = site.edit_twice("a.key").await;
    site.sh(&format!("git cat-file blob {branch}:new.a.key | grep -aq GITCRYPT")).await;
    site.sh("! git cat-file --batch-all-objects --batch | grep -aq third").await;
}

#[tokio::test]
async fn a_filter_follows_a_folder_that_moves_and_one_that_the_branch_lacks_is_refused() {
    let site = Site::new().await;
    site.sh("git-crypt init; git lfs install; mkdir keys; echo '*.key filter=git-crypt' >keys/.gitattributes
        echo hidden >keys/a.key; git add .; git commit -qm Key")
        .await;
    let _worker = site.obedient("");
    let moved = site.run("git mv keys vault; echo more >>vault/a.key", &[]).await.id();
    assert_eq!(site.run("cat vault/a.key", &[&moved]).await["result"], "hidden\nmore\nDone");
    site.apply(&moved, "root").await.success();
    assert_eq!(site.read("root/vault/a.key"), "hidden\nmore\n");

    let large = site.run("git lfs track '*.psd'; echo hidden >a.psd", &[]).await;
    assert_fails(&large, "change_not_kept");
    assert_says(large.text("failure"), "a.psd: it has the filter lfs");
    site.sh("! git cat-file --batch-all-objects --batch | grep -aq hidden").await;
}

#[tokio::test]
async fn an_lfs_file_is_a_pointer_on_the_branch() {
    let site = Site::new().await;
    site.sh("git lfs install && git lfs track '*.bin' && echo first >a.bin && git add . && git commit -qm Large").await;
    let branch = site.edit_twice("a.bin").await;
    site.sh(&format!("git cat-file blob {branch}:a.bin | grep -q git-lfs")).await;
}

#[tokio::test]
async fn a_filter_is_that_of_the_owners_branch_whatever_the_job_writes() {
    let site = Site::new().await;
    site.sh(&format!("{ROT13}; echo first >a.rot; git add .; git commit -qm Filter")).await;
    let branch = site.edit_twice("a.rot").await;
    site.sh(&format!("git cat-file blob {branch}:a.rot | grep -q frpbaq && git commit -qm Taken")).await;

    site.room.cli("project add shop --root root").await;
    site.sh("git switch -qc bare && git rm -q .gitattributes && git commit -qm Bare").await;
    let _worker = site.obedient("");
    let task = site.run(r#"echo 'touch "$OUT/ran"; cat' >rot13.sh; rm .gitattributes; echo plain >a.rot"#, &[]).await;
    site.sh(&format!("test $(git cat-file blob {}:a.rot) = cynva", task["run"].text("branch"))).await;
    assert_eq!(site.run("cat a.rot", &[&task.id()]).await["result"], "plain\nDone");
    assert!(!site.path("out/ran").exists());

    site.sh("git config filter.rot.clean false").await;
    assert_says(site.run("echo more >>a.rot", &[]).await.text("failure"), "the filter rot failed on a.rot");
}

#[tokio::test]
async fn a_filter_that_blocks_ends_with_a_timeout_a_cancel_or_the_worker() {
    let site = Site::new().await;
    site.sh(r#"echo '*.txt filter=slow' >.gitattributes; git add .; git commit -qm Slow
        git config filter.slow.smudge 'echo $$ >"$OUT/filter.next"; mv "$OUT/filter.next" "$OUT/filter"; exec sleep 600'"#).await;
    let until_it_ends =
        async || site.sh("while kill -0 $(cat ../out/filter) 2>/dev/null; do sleep 0.05; done; rm ../out/filter").await;
    let worker = site.obedient("");
    assert_fails(&site.consult(json!({"question": "Why?", "timeout_seconds": 2})).await, "timeout");
    until_it_ends().await;
    let task = site.submit("write").await;
    site.until_exists("out/filter").await;
    site.room.cli(&format!("cancel {task}")).await;
    until_it_ends().await;
    let task = site.submit("write").await;
    site.until_exists("out/filter").await;
    worker.stop().await;
    until_it_ends().await;
    assert_eq!(site.room.owner().task(&task).await["status"], "queued");
}

#[tokio::test]
async fn submodules_are_filled_and_a_change_in_one_fails_the_job_by_name() {
    let site = Site::new().await;
    site.repository("inner").await;
    site.repository("part").await;
    site.sh("git config --global protocol.file.allow always
        git -C ../part submodule -q add ../inner && git -C ../part commit -qm Inner
        git submodule -q add ../part && git submodule -q update --init --recursive && git commit -qm Part
        git clone -q $HOME/root ../clone")
        .await;
    let _worker = site.obedient("--allow-read inner");
    let _other = site.hire_obedient("other", "", "--root clone").await;
    for worker in ["helper", "other"] {
        let task = site
            .outcome(&site.order(worker, "cat part/part.txt part/inner/inner.txt >seen; cat seen", &[]).await)
            .await;
        assert_says(task.text("result"), "partinner");
        assert_eq!(task["run"]["changed_files"], json!(["seen"]));
    }
    for script in [
        "echo x >>part/part.txt",
        "touch part/inner/new",
        "rm -r part",
        "git -c protocol.file.allow=always submodule -q add ~/inner part2",
    ] {
        let task = site.run(&format!("touch kept; {script}"), &[]).await;
        assert_fails(&task, "change_not_kept");
        assert_says(task.text("failure"), "- part");
        assert!(task["run"]["changed_files"].items().contains(&json!("kept")));
    }
    site.sh("test -e ../.local/share/agent-bridge-checkouts/*/kept-*/part/inner/new").await;
}

#[tokio::test]
async fn work_on_a_branch_of_the_jobs_own_is_its_result_or_is_named() {
    let site = Site::new().await;
    let _worker = site.obedient("");
    let aside = "git switch -qc mine; echo work >work; git add .; git commit -qm Work; git switch -q -";
    assert_eq!(site.run(aside, &[]).await["run"]["changed_files"], json!(["work"]));

    let task = site.run(&format!("{aside}; touch loose"), &[]).await;
    assert_eq!(task["run"]["changed_files"], json!(["loose"]));
    let (_, branch) = task["run"].text("patch_note").trim_end_matches('.').rsplit_once(' ').unwrap();
    site.sh(&format!("test $(git show {branch}:work) = work")).await;

    let detached = "git switch -q --detach; touch away; git add .; git commit -qm Away; git switch -q -";
    assert_eq!(site.run(detached, &[]).await["run"]["changed_files"], json!(["away"]));

    let stashed = site.run("echo more >>notes.txt; git stash -q; touch new; git stash -qu", &[]).await;
    let commands: Vec<_> = stashed["run"].text("patch_note").split('`').skip(1).step_by(2).collect();
    site.sh(&format!("{} && grep more notes.txt && test -e new", commands.join(" && "))).await;
    assert_eq!(
        site.run("git init -q inner; touch inner/a; rm -rf .git", &[]).await["run"]["changed_files"],
        json!(["inner/a"])
    );
}

#[tokio::test]
async fn a_file_that_an_earlier_run_forced_in_stays_part_of_the_work() {
    let site = Site::new().await;
    site.sh("echo '*.log' >.gitignore; git add .; git commit -qm Ignore").await;
    let _worker = site.obedient("");
    let script = "if [ -e sample.log ]; then echo two >>sample.log; else echo one >sample.log; git add -f sample.log; fi; touch other.log";
    let task = site.order_with("helper", script, json!({"requires_completion_approval": true})).await;
    site.outcome(&task).await;
    site.room.cli(&format!("reject {task} --note Again")).await;
    site.outcome(&task).await;
    site.room.cli(&format!("approve {task}")).await;
    site.write("root/sample.log", "mine\n");
    assert_says(&site.apply(&task, "root").await.failure(1), "sample.log: a file of yours is in the way");
    site.sh("rm sample.log").await;
    assert_eq!(site.apply(&task, "root").await.json()["changes"].each("path"), ["sample.log"]);
    assert_eq!(site.read("root/sample.log"), "one\ntwo\n");
    assert_eq!(site.apply(&task, "root").await.json()["applied"], false);
}

#[tokio::test]
async fn a_link_to_dependencies_is_left_out_and_said_so() {
    let site = Site::new().await;
    site.sh("echo node_modules/ >.gitignore; git add .; git commit -qm Ignore; mkdir node_modules").await;
    let _worker = site.obedient("");
    let task = site.run(r#"ln -s "$OUT/../root/node_modules" .; ln -s "$OUT" outside; ln -s src inside"#, &[]).await;
    assert_says(task["run"].text("patch_note"), "left out: node_modules, outside.");
    assert_eq!(site.apply(&task.id(), "root").await.json()["changes"].each("path"), ["inside"]);
}
