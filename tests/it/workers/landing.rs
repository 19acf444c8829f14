//! A job from its checkout to its landing, with git as the agent, since every platform has that.

use super::*;

/// Windows has no sandbox.
const GRANTS: &str = if cfg!(windows) { "--unconfined" } else { "" };

#[tokio::test]
async fn a_job_is_checked_and_lands_as_one_commit() {
    let mut room = Room::empty();
    let mut serve = room.command("serve --port 0");
    room.launch(serve.env("PATH", std::env::var_os("PATH").unwrap())).await;
    let site = Site::around(room).await;
    let check = "git hash-object src/notes.md";
    site.owners(&format!("project add shop --root root --check '{check}' {GRANTS}")).await.success();
    let _worker = site.start(&format!("{GRANTS} --backend command -- git mv --verbose notes.txt src/notes.md"));

    let id = site.room.cli("create --to helper --title 'Rename the notes' --instructions Do --project shop").await.id();
    let shown = async || site.room.cli(&format!("show {id}")).await;
    eventually("the check", async || shown().await["status"] == "approval_required").await;
    assert_eq!(shown().await["check"]["status"], "passed");
    assert_eq!(site.read("root/notes.txt"), "first\n");

    site.room.cli(&format!("approve {id}")).await;
    eventually("the landing", async || shown().await["landing"]["status"] == "landed").await;
    assert_eq!(site.git("log --format=%s").await, "Rename the notes\nFirst\n");
    assert_eq!(site.git("status --porcelain").await, "");
    assert_eq!(site.read("root/src/notes.md").trim_end(), "first");
}
