//! `apply` beside the owner's own files, and when it is cut off.

use nix::sys::signal::Signal;

use super::*;

#[tokio::test]
async fn the_owners_copy_of_a_file_that_the_job_untracks_stays() {
    for own_edit in ["", "mine\n"] {
        let site = Site::new().await;
        site.sh("echo shared >local.cfg; git add .; git commit -qm Settings").await;
        site.write("root/local.cfg", &format!("shared\n{own_edit}"));
        let _worker = site.obedient("");
        let task = site.run("git rm -q --cached local.cfg; echo local.cfg >.gitignore", &[]).await;
        assert_eq!(task["run"]["changes"].each("change"), ["deleted", "added"]);
        assert_says(&site.apply(&task.id(), "root").await.stderr, "Your copies stay:\n- local.cfg");
        assert_eq!(site.read("root/local.cfg"), format!("shared\n{own_edit}"));
        site.sh(&format!("git add -A; test $(git write-tree) = $(git rev-parse {}:)", task["run"].text("branch")))
            .await;
    }
}

#[tokio::test]
async fn a_file_that_cannot_be_placed_puts_all_the_others_back() {
    let site = Site::new().await;
    let _worker = site.obedient("");
    let task = site.run("echo job >>notes.txt; rm -r src; mkdir a z; touch a/new z/new", &[]).await.id();
    site.sh("mkdir ../elsewhere; ln -s ../elsewhere z; echo z >>.git/info/exclude; chmod 600 notes.txt").await;
    assert_says(&site.apply(&task, "root").await.failure(1), "z is not a folder");
    site.sh("test -z \"$(git status --porcelain --ignored | grep -v z)$(ls ../elsewhere)\" && test ! -e a && rm z")
        .await;
    site.apply(&task, "root").await.success();
    assert_eq!(site.path("root/notes.txt").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[tokio::test]
async fn after_a_signal_the_tree_is_whole_and_after_a_kill_the_next_apply_makes_it_so() {
    let site = Site::new().await;
    site.sh("mkdir many; for n in $(seq 1000 3999); do seq 9 >many/$n; done; git add .; git commit -qm Many").await;
    let _worker = site.obedient("");
    let task = site.run("for file in many/*; do echo job >>$file; done", &[]).await.id();
    let count = "$(grep -lx job many/* | wc -l)";
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        site.sh("git checkout -q . && (echo mine; seq 9) >many/1000").await;
        let mut apply = site.room.command(&format!("apply {task} --repo root"));
        site.equip(&mut apply);
        // Its report is longer than a pipe holds, so it is still there if it has finished first.
        let mut apply = site.spawn(&mut apply);
        let is_under_way = || fs::read_to_string(site.path("root/many/1000")).is_ok_and(|text| text.contains("job"));
        promptly("the first file", async {
            while !is_under_way() {
                tokio::task::yield_now().await;
            }
        })
        .await;
        apply.signal(signal);
        if signal == Signal::SIGKILL {
            apply.exit().await;
            site.apply(&task, "root").await.success();
        } else {
            apply.read_until("applied").await;
        }
        site.sh(&format!("test {count} = 3000 && test ! -e .agent-bridge-apply")).await;
        assert_eq!(site.read("root/many/1000"), "mine\n1\n2\n3\n4\n5\n6\n7\n8\n9\njob\n");
    }
}

#[tokio::test]
async fn an_edit_to_a_file_that_stays_the_owners_own_does_not_follow_its_rename() {
    let site = Site::new().await;
    site.sh("printf 'host=a\\nport=1\\nword=changeme\\n' >local.cfg; git add .; git commit -qm Settings").await;
    let _worker = site.obedient("");
    let task =
        site.run("cp local.cfg example.cfg; git rm -q --cached local.cfg; echo local.cfg >.gitignore", &[]).await;
    site.write("root/local.cfg", "host=a\nport=1\nword=mine\n");
    site.apply(&task.id(), "root").await.success();
    assert_eq!(site.read("root/example.cfg"), "host=a\nport=1\nword=changeme\n");
    assert_eq!(site.read("root/local.cfg"), "host=a\nport=1\nword=mine\n");
}
