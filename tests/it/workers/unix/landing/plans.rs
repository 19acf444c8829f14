//! A plan's result as one checked commit.

use super::*;

/// Passes every review, keeps both sides of a conflict, and otherwise does what follows `Run: `.
const AGENT: &str = r#"prompt="$OUT/$NAME.prompt"
if grep -q '^## Under review' "$prompt"; then echo 'VERDICT: pass'; exit; fi
if grep -q '^## Conflicts to resolve' "$prompt"; then grep -v '^[<=>]' notes.txt >both; mv both notes.txt; fi
eval "$(sed -n 's/^Run: //p' "$prompt" | head -n 1)"
echo 'All 304 tests pass'
"#;

fn step(key: &str, script: &str, depends_on: &[&str]) -> Value {
    json!({"key": key, "title": key, "instructions": format!("Run: {script}"), "assigned_to": "engineering",
        "review_by": "qa-release", "depends_on": depends_on})
}

async fn hire(site: &Site, name: &str, terms: &str) -> Running {
    site.hire(name, &format!("{terms} --cover-after 0s"), "--project shop", &format!("NAME={name}\n{AGENT}")).await
}

/// A plan that adds the line `left` to `notes.txt`, and waits for the owner.
async fn finished_plan() -> (Site, String) {
    let site = Site::with_checks("").await;
    let _worker = hire(&site, "openai", "--covers engineering").await;
    let steps = [changed(step("left", "echo left >>notes.txt", &[]), json!({"review_by": null}))];
    let plan = site.room.owner().call("submit_plan", json!({"title": "Notes", "steps": steps})).await.id();
    site.until_status(&plan, "approval_required").await;
    (site, plan)
}

#[tokio::test]
async fn a_plan_that_has_come_to_conflict_is_shown_as_it_was_checked_with_a_warning() {
    let (site, plan) = finished_plan().await;
    site.sh("echo right >>notes.txt && git commit -qam Own").await;
    let page = site.browser().await.get(&format!("/tasks/{plan}/changes")).await;
    assert_says(page.with_status(200), "now conflicts with this change");
    assert_says(&page.text, "<code>left</code>");
}

#[tokio::test]
async fn a_plan_keeps_its_diff_when_the_branch_has_moved_before_the_room_hears_of_it() {
    let (site, plan) = finished_plan().await;
    let trailers = format!("Agent-Bridge-Task: {plan}\nAgent-Bridge-Agent: openai");
    site.sh(&format!("echo left >>notes.txt && git commit -qam Notes -m '{trailers}'")).await;
    let page = site.browser().await.get(&format!("/tasks/{plan}/changes")).await;
    assert_says(page.with_status(200), "<code>left</code>");
}

#[tokio::test]
async fn a_night_with_a_lie_a_conflict_a_quota_and_the_owners_commit_takes_two_decisions() {
    let site = Site::with_checks("").await;
    let _openai = hire(&site, "openai", "--covers engineering").await;
    let _anthropic = hire(&site, "anthropic", "--covers engineering").await;
    let _google = hire(&site, "google", "--covers qa-release").await;
    site.write("out/quota", "");
    let quota = r#"if rm "$OUT/quota"; then echo half >half.txt; echo 'Error: usage limit reached.' >&2; exit 1; fi"#;
    let steps = [
        step("lie", r#"if grep -q 'there is a bug' "$prompt"; then echo true; else echo BUG; fi >lie.txt"#, &[]),
        step("left", "echo left >>notes.txt", &[]),
        step("right", "echo right >>notes.txt", &[]),
        step("quota", &format!("{quota}; echo rest >rest.txt"), &["lie"]),
        step("idle", r#"touch "$OUT/held"; until [ -e "$OUT/go" ]; do sleep 0.05; done"#, &["quota"]),
    ];
    let plan = site.room.agent("dot").call("submit_plan", json!({"title": "Night shift", "steps": steps})).await.id();
    site.room.cli(&format!("approve {plan}")).await;
    site.until_exists("out/held").await;
    site.sh("echo own >own.txt && git add . && git commit -qm Own && touch ../out/go").await;

    let result = site.until_status(&plan, "approval_required").await;
    assert_eq!(site.needs().await, ["result"]);
    assert_eq!(result["steps"].each("key"), ["lie", "left", "right", "quota", "idle", "repair-1"]);
    result["check"].assert_has(json!({"status": "passed", "commit": result["commit"]}));
    assert_says(result.text("result"), "These write steps brought no code: idle.");
    assert_says(result.text("result").lines().find(|line| line.contains("Repair")).unwrap(), "pass from google");
    let shown = site.said_by(&format!("git show --name-only --format= {}", result.text("commit"))).await;
    assert_eq!(shown, "half.txt\nlie.txt\nnotes.txt\nrest.txt");
    let browser = site.browser().await;
    assert_says(browser.get("/").await.with_status(200), "Accept and land on main");
    assert_says(browser.get(&format!("/tasks/{plan}/changes")).await.with_status(200), "rest.txt");
    assert_eq!(site.said_by("git log -1 --format=%s").await, "Own", "accepting a step lands nothing");

    assert_eq!(site.landing_after("approve", &plan).await["landing"]["status"], "landed");
    let files = "sh check.sh && git status --porcelain && cat lie.txt half.txt rest.txt own.txt && sort notes.txt";
    assert_eq!(site.said_by(files).await, "true\nhalf\nrest\nown\nfirst\nleft\nright");
    assert_eq!(site.said_by("git log -2 --format=%s; git branch").await, "Night shift\nOwn\n* main");
    assert_says(&site.said_by("git log -1").await, "Agent: anthropic\n    Agent-Bridge-Agent: openai");
    assert_says(&site.owners(&format!("diff {plan}")).await.success(), "+rest");
    assert!(site.needs().await.is_empty());

    site.room.cli("export room.jsonl").await;
    let copy = Room::empty();
    copy.cli(&format!("import '{}'", site.path("room.jsonl").display())).await;
    assert_eq!(copy.cli(&format!("show {plan}")).await["landing"]["status"], "landed");
    site.assert_is_sound().await;
}

#[tokio::test]
async fn a_plan_that_no_repair_mends_reaches_the_owner_in_the_third_round() {
    let site = Site::with_checks("--check 'test ! -e a.txt -o ! -e b.txt'").await;
    let _builder = hire(&site, "builder", "--covers engineering").await;
    let unreviewed = |name: &str| changed(step(name, &format!("touch {name}.txt"), &[]), json!({"review_by": null}));
    let plan = json!({"title": "Clash", "steps": [unreviewed("a"), unreviewed("b")]});
    let plan = site.room.owner().call("submit_plan", plan).await.id();
    for round in 1..=2 {
        let running = site.until(&plan, |plan| plan["failed_checks"] == round).await;
        site.until_status(running.text("repair"), "approval_required").await;
        site.room.cli(&format!("approve {}", running.text("repair"))).await;
    }
    let result = site.until_status(&plan, "approval_required").await;
    result.assert_has(json!({"failed_checks": 3, "warning": "It fails the project's check."}));

    site.room.cli(&format!("cancel {plan}")).await;
    let first = result["steps"][0].id();
    assert!(site.needs().await.is_empty());
    assert_eq!(site.landing_after("land", &first).await["landing"]["status"], "landed");
}

#[tokio::test]
async fn without_a_check_a_plan_is_still_merged_and_says_that_it_is_not_checked() {
    let site = Site::with_checks("--check ''").await;
    let _builder = hire(&site, "builder", "--covers engineering").await;
    let steps = [changed(step("a", "echo BUG >a.txt", &[]), json!({"review_by": null}))];
    let plan = site.room.owner().call("submit_plan", json!({"title": "Small", "steps": steps})).await.id();
    let result = site.until_status(&plan, "approval_required").await;
    assert!(result["check"].is_null() && result["commit"].is_string(), "{result}");
    assert_says(&site.room.terminal(&format!("show {plan}")).await, "Check   not checked");
    assert_eq!(site.landing_after("approve", &plan).await["landing"]["status"], "landed");
}

#[tokio::test]
async fn work_that_a_step_comes_to_depend_on_lands_with_the_plan() {
    let site = Site::with_checks("").await;
    let _worker = site.obedient("");
    let separate = site.run("echo fix >fix.txt", &[]).await.id();
    let steps = [json!({"key": "look", "title": "Look", "instructions": "At it", "assigned_to": "codex"})];
    let plan = site.room.owner().call("submit_plan", json!({"title": "Audit", "steps": steps})).await;
    let step = plan["steps"][0].id();
    site.room.cli(&format!("edit {step} --depends-on {separate}")).await;
    site.room.agent("codex").claim(&step).await;
    site.room.agent("codex").report(&step, "It is right").await;

    assert_eq!(site.until_status(&plan.id(), "approval_required").await["comes_with"][0]["id"], separate);
    assert_says(&site.log(&separate).await, "$ sh check.sh");
    site.landing_after("approve", &plan.id()).await;
    assert_eq!(site.said_by("git show main:fix.txt").await, "fix");
}
