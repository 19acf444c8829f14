//! `prune` removes what holds nothing unlanded, and nothing else.

use super::*;

#[tokio::test]
async fn prune_removes_landed_and_dropped_work_and_stray_checkouts() {
    let site = Site::new().await;
    let worker = site.obedient("");
    let plan = site.plan(&[("a", "echo a >file", &[]), ("b", "echo b >file", &["a"])]).await.id();
    site.apply(&plan, "root").await.success();
    let unlanded = site.run("touch unlanded", &[]).await;
    let waiting = async |script: &str| {
        site.outcome(&site.order_with("helper", script, json!({"requires_completion_approval": true})).await).await
    };
    let (dropped, added_to, unfinished) =
        (waiting("touch a").await, waiting("touch b").await, waiting("touch c").await);
    for task in [&dropped, &added_to] {
        site.room.cli(&format!("cancel {}", task.id())).await;
    }
    let branch = |task: &Value| task["run"].text("branch").to_owned();
    let mine = branch(&added_to);
    site.sh(&format!("git branch bridge/mine; git branch -f {mine} $(git commit-tree {mine}: -p {mine} -m Mine)"))
        .await;
    worker.stop().await;
    site.sh("cd ../.local/share/agent-bridge-checkouts/helper-* && mkdir stray").await;

    let planned = site.owners("prune --dry-run").await.json();
    assert_eq!(planned["branches"].each("name"), [branch(&dropped)]);
    assert_eq!(planned["checkouts"].items().len(), 1);
    assert!(site.has_checkouts());

    site.sh("git add file; git commit -qm Taken").await;
    let pruned = site.owners("prune").await.json();
    assert_eq!(pruned["branches"].items().len(), 3, "{pruned}");
    let mut kept = [branch(&unlanded), mine, branch(&unfinished), "bridge/mine".into()];
    kept.sort();
    site.sh(&format!("test \"$(git branch --list 'bridge/*' | xargs)\" = '{}'", kept.join(" "))).await;
    assert!(!site.has_checkouts());
    assert_says(&site.owners(&format!("diff {}", dropped.id())).await.success(), "diff --git a/a b/a");
}

#[tokio::test]
async fn prune_keeps_what_it_has_no_branch_to_compare_with() {
    let site = Site::new().await;
    let _worker = site.obedient("");
    let loose = site.run("touch a", &[]).await;
    site.room.cli("project add shop --root root").await;
    site.run("touch b", &[]).await;
    site.sh(&format!("git switch -q --detach {}; git branch -m main trunk", loose["run"].text("branch"))).await;
    let pruned = site.owners("prune").await.json();
    assert_eq!((pruned["branches"].items().len(), pruned["kept"].items().len()), (0, 2), "{pruned}");
    assert_says(site.run("true", &[]).await.text("failure"), "project set shop --branch");
}
