//! Workers that cover roles, hand over on quota, rest, and join discussions.

use super::*;

const IN_ROOT: &str = "--root root";
const OUT_OF_QUOTA: &str = "echo 'Error: You have hit your usage limit. Try again in 3 hours.' >&2; exit 1";

#[tokio::test]
async fn a_night_shift_costs_the_owner_two_approvals() {
    let site = Site::new().await;
    let room = &site.room;
    let receiver = Receiver::start().await;
    room.cli(&format!("notify add {}", receiver.url)).await;
    site.sh("git clone -q . ../clone").await;
    let _first =
        site.hire("first", "--covers engineering", IN_ROOT, &format!("echo half >a.txt; {OUT_OF_QUOTA}")).await;
    let review = "if [ -e fix.txt ]; then echo 'VERDICT: pass'; else printf 'No fix.txt.\\nVERDICT: fail'; fi";
    let _third = site.hire("third", "--covers qa-release --cover-after 0s", IN_ROOT, review).await;
    let steps = json!([
        {"key": "build", "title": "Build", "instructions": "Build it.", "assigned_to": "engineering", "review_by": "qa-release"},
        {"key": "docs", "title": "Document", "instructions": "Describe it.", "assigned_to": "engineering", "depends_on": "build"},
    ]);
    let plan = room
        .agent("dot")
        .call("submit_plan", json!({"title": "Night", "instructions": "Ship it.", "steps": steps}))
        .await;
    assert_eq!(room.owner().inbox().await[0]["covered_by"], json!(["first", "third"]));
    room.cli(&format!("approve {} --note 'Staging only'", plan.id())).await;
    let build = plan["steps"][0].id();
    room.agent("engineering").claim(&build).await;
    room.agent("engineering").checkpoint("engineering", "The parser is done").await;
    room.advance("121m");

    let waiting = site.until_status(&build, "queued").await;
    assert_says(waiting.text("waiting_for"), "first is paused, out of quota, until");
    let finish = r#"if grep -q 'Describe it' "$OUT/second.prompt"; then cat a.txt fix.txt >docs.txt
        elif grep -q 'No fix.txt' "$OUT/second.prompt"; then echo fixed >fix.txt
        else cp "$OUT/second.prompt" "$OUT/handover"; echo whole >>a.txt; fi; echo Done"#;
    let _second = site.hire("second", "--covers engineering --cover-after 0s", "--root clone", finish).await;
    site.until_status(&plan.id(), "approval_required").await;
    for words in
        ["Your role: engineering", "Ship it.", "Staging only", "The parser is done", "a.txt", "only what remains"]
    {
        assert_says(&site.read("out/handover"), words);
    }
    assert_eq!(room.owner().inbox().await.each("kind"), ["result"]);
    let digest = room.cli("digest").await;
    assert_eq!(digest["finished"].each("what"), ["by second, pass from third", "by second"]);
    assert_says(&digest["handed_over"].to_string(), "first took over from engineering");
    assert_says(&digest["handed_over"].to_string(), "by first: quota");
    assert_eq!(digest["spent"]["by_plan"][0]["jobs"], 6);
    let notices = receiver.data_through("\"kind\":\"result\"").await;
    assert_eq!(notices.each("kind").iter().filter(|kind| *kind == "handed_over").count(), 1);

    site.sh("test -z \"$(git status --porcelain)\"").await;
    room.cli(&format!("approve {}", plan.id())).await;
    let mut apply = room.command(&format!("apply {} --repo root", plan.id()));
    site.equip(&mut apply);
    assert_eq!(Run::of(&mut apply, "").await.json()["changes"].each("path"), ["a.txt", "docs.txt", "fix.txt"]);
    assert_eq!(site.read("root/docs.txt"), "half\nwhole\nfixed\n");
    eventually("the checkouts to go", async || files_in(&site.path(".local/share/agent-bridge-checkouts")).is_empty())
        .await;
    assert_eq!(room.cli("repair").await["corrected"], json!({}));
}

#[tokio::test]
async fn two_exhausted_workers_wait_for_the_reset_across_a_restart() {
    let mut site = Site::new().await;
    let body = format!(r#"echo run >>"$OUT/tries"; if [ -e "$OUT/reset" ]; then echo Done; else {OUT_OF_QUOTA}; fi"#);
    let _a = site.hire("a", "--covers ops --cover-after 0s", IN_ROOT, &body).await;
    let _b = site.hire("b", "--covers ops --cover-after 0s", IN_ROOT, &body).await;
    let task = site.room.owner().submit("ops", "Move").await;
    site.until(&task, |task| task["waiting_for"].to_string().matches("out of quota").count() == 2).await;
    assert_says(site.room.cli("digest").await["under_way"][0].text("what"), "a is paused, out of quota, until");
    site.room.kill().await;
    site.revive_room().await;
    site.write("out/reset", "");
    site.room.advance("181m");
    site.until_status(&task, "approval_required").await;
    assert_eq!(site.read("out/tries").lines().count(), 3);
}

#[tokio::test]
async fn a_named_job_fails_on_quota_and_those_behind_it_wait_until_a_question_succeeds() {
    let site = Site::new().await;
    let first = site.submit("write").await;
    let second = site.submit("write").await;
    let _worker = site.scripted(&format!("if [ $n = 1 ]; then {OUT_OF_QUOTA}; fi; echo Done"));
    assert_fails(&site.outcome(&first).await, "quota");
    assert_says(site.room.owner().task(&second).await.text("waiting_for"), "helper is paused");
    site.until_readiness("quota").await.assert_has(json!({"paused": true, "pause_reason": "quota"}));
    assert_says(&site.room.run("doctor").await.stdout, "It goes on by itself");
    assert_eq!(site.ask("Back?").await["result"], "Done");
    assert_eq!(site.outcome(&second).await["status"], "approval_required");
}

#[tokio::test]
async fn a_cover_waits_its_turn_unless_the_bot_is_paused_and_can_ask_the_owner() {
    let site = Site::new().await;
    let room = &site.room;
    let asks = r#"if grep -q 'Answered: Blue' "$OUT/night.prompt"; then echo Painted; else echo 'QUESTION: Which colour?'; fi"#;
    let _night = site.hire("night", "--covers ops", "--root root", asks).await;
    let task = room.owner().submit("ops", "Paint").await;
    site.until(&task, |task| task["waiting_for"].as_str().is_some_and(|why| why.contains("night covers it from")))
        .await;
    room.agent("night").refused("conflict", "claim_task", json!({"task_id": task})).await;
    room.agent("ops").claim(&task).await;
    room.cli("agent pause ops --for 5h").await;
    site.until_status(&task, "needs_input")
        .await
        .assert_has(json!({"question": "Which colour?", "claimed_role": "ops"}));
    room.cli("pause").await;
    assert_says(room.cli(&format!("answer {task} --note Blue")).await.text("waiting_for"), "the room is paused");
    room.cli("resume").await;
    assert_eq!(site.until_status(&task, "approval_required").await["result"], "Painted");
}

#[tokio::test]
async fn a_review_without_a_verdict_and_a_missing_key_reach_the_owner() {
    let site = Site::new().await;
    let _judge = site.hire("judge", "", IN_ROOT, "echo Looks fine").await;
    let _keyless =
        site.hire("keyless", "--covers growth --cover-after 0s", IN_ROOT, "echo Invalid API key; exit 1").await;
    let task = site.room.owner().submit_with("ops", "Work", json!({"review_by": "judge"})).await.id();
    site.room.agent("ops").claim(&task).await;
    let review = site.room.agent("ops").report(&task, "Done").await["review"].id();
    assert_fails(&site.outcome(&review).await, "no_verdict");
    assert_fails(&site.outcome(&site.room.owner().submit("growth", "Grow").await).await, "not_signed_in");
}

#[tokio::test]
async fn tokens_are_counted_and_a_budget_pauses_until_the_next_day() {
    let site = Site::new().await;
    let mock = Mock::start().await;
    site.room.cli("agent set helper --daily-tokens 100").await;
    let mut reply = mock::chat("Done", "stop");
    reply["usage"] = json!({"prompt_tokens": 90, "completion_tokens": 20});
    mock.reply(200, reply);
    let _worker = site.on_api(&mock, "--backend openai --model m");
    let cursor = site.room.owner().cursor().await;
    assert_eq!(site.job("read_only").await["run"]["usage"], json!({"input_tokens": 90, "output_tokens": 20}));
    assert_eq!(site.room.owner().news(&cursor).await.find("kind", "over_budget")["agent"], "helper");
    assert_eq!(
        site.room.cli("usage").await["by_agent"],
        json!([{"name": "helper", "jobs": 1, "input_tokens": 90, "output_tokens": 20}])
    );
    let next = site.submit("read_only").await;
    assert_says(site.room.owner().task(&next).await.text("waiting_for"), "daily budget");
    site.room.advance("24h");
    assert_eq!(site.outcome(&next).await["status"], "approval_required");
}

#[tokio::test]
async fn two_workers_argue_until_the_topic_is_paused() {
    let site = Site::new().await;
    let _pro = site.hire("pro", "--answers-mentions true", IN_ROOT, "echo 'Yes, @con'").await;
    let _con = site.hire("con", "--answers-mentions true --auto-approve pro", IN_ROOT, "echo 'No, @pro'").await;
    site.room.cli("agent set pro --auto-approve con").await;
    let owner = site.room.owner();
    let topic = owner.open("Tabs?").await;
    site.room.agent("dot").say(&topic, "@pro does not trust me").await;
    let question = owner.say(&topic, "@pro, are tabs better?").await;
    let comments = async || owner.call("get_topic", json!({"topic_id": topic})).await["comments"].take();
    for count in [12, 22] {
        eventually("the argument", async || comments().await.items().len() >= count).await;
    }
    comments().await[2].assert_has(json!({"actor": "pro", "reply_to": question["id"]}));
    assert_eq!(owner.inbox().await.each("kind"), ["paused"]);
    assert_eq!(site.room.cli("list").await.each("status"), ["completed"; 20]);
    assert_says(&site.read("out/con.prompt"), "are tabs better?");
}

#[tokio::test]
async fn a_running_job_shows_its_activity_and_lets_a_question_pass() {
    let site = Site::new().await;
    assert_says(
        site.consult(json!({"question": "Anyone?", "wait_seconds": 0})).await.text("waiting_for"),
        "not running",
    );
    site.script(r#"if grep -q Rename "$OUT/prompt.$n"; then echo Compiling >&2; hold; fi; echo Done"#);
    let _worker = site.start("--backend command -- ./program");
    let job = site.submit("write").await;
    let running = site.until(&job, |task| task["activity"] == "Compiling").await;
    assert_lacks(&running["events"].to_string(), "Compiling");
    assert_eq!(site.ask("Meanwhile?").await["result"], "Done");
    assert_eq!(site.room.owner().task(&job).await["status"], "claimed");
}

#[tokio::test]
async fn a_cover_that_is_signed_out_leaves_the_queue_to_one_that_is_not() {
    let site = Site::new().await;
    let owner = site.room.owner();
    let terms = "--covers ops --cover-after 0s";
    let waits = r#"until [ -e "$OUT/go" ]; do sleep 0.05; done; echo Done"#;
    let _good = site.hire("good", terms, IN_ROOT, waits).await;
    site.until_status(&owner.submit("ops", "First").await, "claimed").await;
    let _bad = site.hire("bad", terms, IN_ROOT, "echo Invalid API key; exit 1").await;
    assert_fails(&site.outcome(&owner.submit("ops", "Second").await).await, "not_signed_in");
    let third = owner.submit("ops", "Third").await;
    // It has passed the third by, once it has taken a later one.
    assert_fails(&site.outcome(&owner.submit("bad", "By name").await).await, "not_signed_in");
    site.write("out/go", "");
    assert_eq!(site.outcome(&third).await["result"], "Done");
}

#[tokio::test]
async fn an_idle_cover_waits_for_the_half_done_work_of_a_job_that_is_cut_off() {
    for cut_off in ["agent pause a", "reassign TASK --to b"] {
        let site = Site::new().await;
        site.sh("git clone -q . ../clone").await;
        let terms = "--covers ops --cover-after 0s";
        let slow_to_stop = r#"trap 'sleep 1; exit' TERM; echo half >work; touch "$OUT/held"; sleep 60"#;
        let _a = site.hire("a", terms, IN_ROOT, slow_to_stop).await;
        let task = site.room.owner().submit("ops", "Move").await;
        site.until_exists("out/held").await;
        let _b = site.hire("b", terms, "--root clone", "echo whole >>work; echo Done").await;
        site.until_ready("b").await;
        site.room.cli(&cut_off.replace("TASK", &task)).await;
        let branch = site.until_status(&task, "approval_required").await["run"].text("branch").to_owned();
        site.sh(&format!("test \"$(git -C ../clone show {branch}:work | xargs)\" = 'half whole'")).await;
        assert_says(&site.read("out/b.prompt"), "- work\n\nDo not start over");
    }
}

#[tokio::test]
async fn a_cover_waits_only_a_minute_for_a_dead_worker_whose_work_then_keeps_a_branch() {
    let site = Site::new().await;
    let terms = "--covers ops --cover-after 0s";
    let a = site.hire("a", terms, IN_ROOT, r#"echo half >work; touch "$OUT/held"; sleep 60"#).await;
    let task = site.room.owner().submit("ops", "Move").await;
    site.until_exists("out/held").await;
    kill(a).await;
    let _b = site.hire("b", terms, IN_ROOT, "echo other >work; echo Done").await;
    site.until_ready("b").await;
    site.room.cli("agent pause a").await;
    assert_says(site.room.owner().task(&task).await.text("waiting_for"), "a is handing in its half-done work");
    site.room.advance("61s");
    site.until_status(&task, "approval_required").await;
    assert_lacks(&site.read("out/b.prompt"), "Do not start over");

    let _a = site.start_hired("a", IN_ROOT);
    site.until(&task, |task| task["events"].to_string().contains("late_result")).await;
    site.sh("test \"$(git show $(git branch --list 'bridge/*-*'):work)\" = half").await;
}

#[tokio::test]
async fn a_first_attempt_after_a_long_history_is_not_told_of_an_earlier_one() {
    let site = Site::new().await;
    let task = site.room.owner().submit("ops", "Move").await;
    for number in 0..30 {
        site.room.owner().call("edit_task", json!({"task_id": task, "title": "Move".repeat(40 + number)})).await;
    }
    let _a = site.hire("a", "--covers ops --cover-after 0s", IN_ROOT, "echo Done").await;
    site.until_status(&task, "approval_required").await;
    assert_lacks(&site.read("out/a.prompt"), "earlier attempt");
}
