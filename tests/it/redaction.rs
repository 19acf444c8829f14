//! A redaction reaches all text, and either finishes or says that it has not.

use std::fs;

use sqlx::{AnyConnection, Connection};

use crate::harness::*;

const SLIP: &str = "zqxjkvslip";

#[tokio::test]
async fn paths_runs_profiles_readiness_and_client_names_are_within_reach() {
    let room = Room::public("").await;
    room.cli("agent add helper --provider test --worker --auto-approve claude").await;
    let helper = room.agent("helper");
    let assert_erases = async |record: String| {
        assert!(room.database().holds(SLIP), "{record}");
        assert_eq!(room.cli(&format!("redact {record}")).await["remains"], json!([]));
        assert!(!room.database().holds(SLIP), "{record}");
        room.assert_verifies().await;
    };

    let question = json!({"question": "Why?", "files": [SLIP], "cwd": SLIP, "model": SLIP, "wait_seconds": 0});
    let task = room.agent("claude").call("consult", question).await.id();
    let run = json!({"backend": SLIP, "thread_id": SLIP, "changed_files": [SLIP], "left_out": [SLIP]}).to_string();
    let claim_id = helper.claim(&task).await["claim_id"].take();
    helper.call("report_run", json!({"task_id": task, "claim_id": claim_id, "run": run, "text": "Because."})).await;
    assert_erases(format!("task {task}")).await;

    fs::write(room.path("profile.md"), SLIP).unwrap();
    room.cli("role add design --profile profile.md").await;
    room.cli("role set design --profile profile.md").await;
    assert_erases("role Design".into()).await;
    assert_eq!(room.cli("role show design").await["profile"], "[redacted]");
    room.cli("redact role ops").await;
    assert_eq!(room.cli("role show ops").await["built_in"], true);

    let readiness = json!({"backend": "command", "readiness": "offline", "detail": SLIP});
    let request = json!({"name": "helper", "readiness": readiness, "scope": {"projects": [SLIP]}}).to_string();
    let outdated = json!({"protocol": 2, "request": request});
    assert_says(&helper.refused("conflict", "report_worker", outdated).await, "speaks job protocol 2");
    helper.call("report_worker", json!({"protocol": 5, "request": request})).await;
    assert_erases("agent helper".into()).await;

    for is_removed in [false, true] {
        let client = room.register(json!({"client_name": SLIP})).await.json(201);
        let id = client.text("client_id");
        if is_removed {
            room.cli(&format!("client remove {id}")).await;
        }
        assert_erases(format!("client {id:.8}")).await;
    }
    assert_says(&room.run(&format!("redact client {UNKNOWN_ID}")).await.failure(1), "no client");
}

#[tokio::test]
async fn a_result_that_is_being_read_in_pieces_is_gone_from_the_next_piece() {
    let room = Room::start().await;
    let ops = room.agent("ops");
    let task = room.held_by("ops", "ops", "Long").await;
    let offset = ops.report(&task, &SLIP.repeat(20_000)).await["next_offset"].take();
    let piece = async || ops.call("get_task", json!({"task_id": task, "offset": offset})).await.to_string();
    assert!(piece().await.contains(SLIP));

    room.cli(&format!("redact task {task}")).await;
    assert!(!piece().await.contains(SLIP));
}

/// A SQLite room with no server. Comment 1, far into its file and in its search index, holds the slip.
async fn room_with_a_slip() -> Room {
    let room = Room::sqlite();
    room.cli("setup").await;
    let mut create = room.command("create --to ops --title Filler --instructions -");
    Run::of(&mut create, &"Filler. ".repeat(100_000)).await.success();
    let topic = room.cli("topic open --title Talk").await.id();
    // So long that it needs pages of its own, at the end of the file.
    room.cli(&format!("topic comment {topic} --message '{SLIP} {}'", "and so on ".repeat(700))).await;
    room.cli(&format!("search {SLIP}")).await;
    room
}

async fn doctor_on_redactions(room: &Room) -> Value {
    // No server can have port 0, so the report as a whole fails.
    room.run("doctor --port 0").await.failed_report()["checks"].find("name", "redactions").clone()
}

#[cfg(unix)]
#[tokio::test]
async fn on_a_full_disk_it_says_that_it_is_not_finished_and_repair_finishes_it() {
    let room = room_with_a_slip().await;
    let complaint = Run::of(&mut room.command_with_space("600", "redact comment 1"), "").await.failure(1);
    assert_says(&complaint, "not finished");
    assert_says(&complaint, "disk may be full");
    assert!(!complaint.contains("Nothing was changed"), "{complaint}");
    assert_says(doctor_on_redactions(&room).await.text("fix"), "agent-bridge repair");

    assert_eq!(room.cli("repair").await["scrubbed"], true);
    assert!(!room.database().holds(SLIP));
    assert_eq!(doctor_on_redactions(&room).await["ok"], true);
}

#[tokio::test]
async fn after_a_kill_the_server_finishes_it() {
    let mut room = room_with_a_slip().await;
    // A reader of an earlier moment holds the scrub up.
    sqlx::any::install_default_drivers();
    let mut reader = AnyConnection::connect(&room.database().url()).await.unwrap();
    sqlx::raw_sql("BEGIN; SELECT * FROM head").execute(&mut reader).await.unwrap();
    let mut redacting = room.command("redact comment 1").spawn().unwrap();
    let bodies = async || room.database().texts("SELECT body FROM comments").await;
    eventually("the redaction", async || bodies().await == ["[redacted]"]).await;
    redacting.kill().await.unwrap();
    assert_eq!(doctor_on_redactions(&room).await["ok"], false);
    reader.close().await.unwrap();

    room.serve().await;
    eventually("the scrub", async || room.database().texts("SELECT 'owed' FROM scrubs").await.is_empty()).await;
    assert!(!room.database().holds(SLIP));
}

#[tokio::test]
async fn a_copy_that_sqlite_left_in_the_gap_of_a_page_goes_too() {
    let room = room_with_a_slip().await;
    let page = room.database().texts("SELECT CAST(rootpage AS TEXT) FROM sqlite_schema WHERE name = 'comments'").await;
    let in_gap = (page[0].parse::<usize>().unwrap() - 1) * 4096 + 100;
    let file = room.home().join("bridge.sqlite");
    let mut bytes = fs::read(&file).unwrap();
    bytes[in_gap..][..SLIP.len()].copy_from_slice(SLIP.as_bytes());
    fs::write(&file, bytes).unwrap();

    room.cli("redact comment 1").await;
    assert!(!room.database().holds(SLIP));
    assert_eq!(room.database().texts("PRAGMA integrity_check").await, ["ok"]);
}

#[tokio::test]
async fn a_room_with_auto_vacuum_stays_whole() {
    let room = room_with_a_slip().await;
    room.database().execute("PRAGMA auto_vacuum = FULL; VACUUM").await.unwrap();
    room.cli("redact comment 1").await;
    assert!(!room.database().holds(SLIP));
    assert_eq!(room.database().texts("PRAGMA integrity_check").await, ["ok"]);
    room.assert_verifies().await;
}

#[tokio::test]
async fn writes_wait_for_redactions_and_none_is_harmed() {
    let room = Room::sqlite().started().await;
    let load = Load::new(&room).await;
    let topic = room.agent("dot").open("Slips").await;
    let redacting = async {
        for _ in 0..5 {
            let comment = room.agent("dot").say(&topic, SLIP).await.id();
            assert_eq!(room.agent("dot").search(SLIP).await.items().len(), 1);
            load.progress(20).await;
            room.cli(&format!("redact comment {comment}")).await;
            assert!(!room.database().holds(SLIP));
        }
    };
    tokio::select! {
        () = load.run(&room) => panic!("a redaction stopped the writers"),
        () = redacting => {}
    }
    load.assert_kept(&room).await;
    assert_eq!(room.database().texts("PRAGMA integrity_check").await, ["ok"]);
}
