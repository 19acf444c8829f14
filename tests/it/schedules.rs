//! Tasks that recur.

use crate::harness::*;

const ADD: &str =
    "schedule add check --cron '0 * * * *' --timezone Europe/Berlin --to ops --title Check --instructions Look";

async fn after_ticks(room: &Room, span: &str) -> Value {
    let due = room.cli("schedule list").await[0]["next_run"].take();
    room.advance(span);
    eventually("the tick", async || room.cli("schedule list").await[0]["next_run"] != due).await;
    room.cli("list").await
}

#[tokio::test]
async fn missed_ticks_become_one_and_none_comes_while_the_last_is_unfinished_or_the_room_is_paused() {
    let room = Room::start().await;
    let ops = room.agent("ops");
    room.cli(ADD).await;
    let first = after_ticks(&room, "5h").await;
    assert_eq!(first.each("title"), ["Check"]);
    assert_eq!(after_ticks(&room, "1h").await.items().len(), 1);
    assert_says(&room.run("schedule run check").await.failure(1), "still queued");
    ops.claim(&first[0].id()).await;
    assert_eq!(ops.report(&first[0].id(), "Fine").await["status"], "completed");
    assert_eq!(room.owner().inbox().await, json!([]));

    room.cli("pause").await;
    assert_eq!(after_ticks(&room, "3h").await.items().len(), 1);
    room.cli("resume").await;
    let second = room.cli("schedule run check").await.id();
    ops.claim(&second).await;
    ops.call("report_result", json!({"task_id": second, "result": "Disk full", "verdict": "fail"})).await;
    assert_eq!(room.cli("schedule list").await[0]["last"]["status"], "failed");
    assert_eq!(after_ticks(&room, "1h").await.each("status"), ["queued", "failed", "completed"]);
    assert_eq!(room.owner().inbox().await.each("kind"), ["failed"]);

    room.cli("redact schedule check").await;
    assert_eq!(room.cli("schedule list").await, json!([]));
    room.assert_verifies().await;
}

#[tokio::test]
async fn a_schedule_that_cannot_work_is_refused_or_reaches_the_owner() {
    let room = Room::start().await;
    for (good, bad, words) in [
        ("0 * * * *", "0 0 30 2 *", "names no date"),
        ("0 * * * *", "0 * *", "five"),
        ("Europe/Berlin", "Mars", "zone"),
        ("0 * * * *", "*/90 * * * *", "not mean every 90 minutes"),
        ("0 * * * *", "0 1,0-23/36 * * *", "not mean every 36 hours"),
    ] {
        assert_says(&room.run(&ADD.replace(good, bad)).await.failure(1), words);
    }
    room.cli(&ADD.replace("ops", "dot")).await;
    room.cli("agent revoke dot").await;
    after_ticks(&room, "1h").await;
    after_ticks(&room, "1h").await;
    assert_eq!(room.owner().inbox().await.each("kind"), ["blocked"]);
    assert_eq!(room.cli("repair").await["corrected"], json!({}));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn two_servers_make_one_task() {
    let room = Room::postgres().started().await;
    let replica = room.replica("").await;
    room.cli(ADD).await;
    replica.advance("1h");
    room.advance("1h");
    eventually("the tick", async || room.cli("list").await != json!([])).await;
    assert_eq!(after_ticks(&room, "1h").await.items().len(), 1);
}
