//! No call can exhaust the room, and nothing is out of reach because it is old.

use crate::harness::*;

/// The most memory that the server has held, in MiB.
#[cfg(target_os = "linux")]
fn peak_memory(room: &mut Room) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", room.server().id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<usize>().unwrap() >> 10
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn huge_lists_and_many_large_bodies_stay_under_a_cap_on_memory() {
    let mut room = Room::start().await;
    let dot = room.agent("dot");
    let zeros = format!("[{}0]", "0,".repeat(4_000_000));
    let call = rpc("tools/call", json!({"name": "submit_task", "arguments": {"depends_on": "LIST"}})).to_string();
    let send = |body: String| dot.post().header("content-type", "application/json").body(body).send();
    let response = send(call.replace("\"LIST\"", &zeros)).await.unwrap();
    assert_eq!(response.status(), 413);
    assert_says(&response.text().await.unwrap(), "20000");
    assert_says(&send(call.replace("LIST", &zeros)).await.unwrap().text().await.unwrap(), "invalid_argument");
    assert!(peak_memory(&mut room) < 128, "{}", peak_memory(&mut room));

    let large = call.replace("LIST", &"x".repeat(8_000_000));
    let flood = futures_util::future::join_all((0..24).map(|_| send(large.clone())));
    let (responses, small) = tokio::join!(flood, dot.ping());
    assert_eq!(small, 200);
    assert!(responses.into_iter().all(|response| matches!(response.unwrap().status().as_u16(), 200 | 503)));
    assert!(peak_memory(&mut room) < 256, "{}", peak_memory(&mut room));
}

#[tokio::test]
async fn a_chatty_task_hides_neither_its_newest_events_nor_other_hits() {
    let room = Room::start().await;
    let ops = room.agent("ops");
    let topic = ops.open("Talk").await;
    for number in 0..3 {
        ops.say(&topic, &format!("Walrus {number}")).await;
    }
    let task = room.held_by("ops", "ops", "Chatty").await;
    for number in 0..320 {
        ops.call(
            "update_task",
            json!({"task_id": task, "action": "progress", "note": format!("Walrus {number}"), "brief": true}),
        )
        .await;
    }
    let newest = ops.call("get_task", json!({"task_id": task, "event": ops.task(&task).await["latest_event"]})).await;
    assert_eq!(newest["events"].items().last().unwrap()["details"], "Walrus 319");

    let first = ops.call("search", json!({"query": "walrus", "limit": 3})).await;
    assert_eq!(first["has_more"], true);
    let rest = ops.call("search", json!({"query": "walrus", "cursor": first["next_cursor"]})).await;
    assert_eq!((rest["results"].items().len(), &rest["has_more"]), (1, &json!(false)));
    assert_eq!(ops.search(&task[..8]).await.each("title"), ["Chatty"]);
}

#[tokio::test]
async fn the_digest_counts_and_lists_everything() {
    let room = Room::start().await;
    let step = |key: usize| json!({"key": key.to_string(), "title": "Step", "instructions": "I", "assigned_to": "ops"});
    let steps: Vec<Value> = (0..50).map(step).collect();
    for plan in 0..11 {
        room.owner().call("submit_plan", json!({"title": format!("Plan {plan}"), "steps": steps})).await;
    }
    assert_eq!(room.cli("digest").await["under_way"].items().len(), 11 * 51);
    room.set_password(PASSWORD).await;
    let page = room.browser().await.get("/digest").await.text;
    assert_says(&page, "<span>561</span>");
    assert_says(&page, "The last 200 are shown");
}

#[tokio::test]
async fn a_long_chinese_text_is_found_and_a_task_has_a_limit_on_dependants() {
    let room = Room::start().await;
    let owner = room.owner();
    let first =
        owner.submit_with("ops", "First", json!({"instructions": "天地玄黄".repeat(5_000) + "宇宙洪荒"})).await.id();
    for _ in 0..200 {
        owner.submit_with("ops", "Next", json!({"depends_on": [first]})).await;
    }
    let more = json!({"title": "T", "instructions": "I", "assigned_to": "ops", "depends_on": [first]});
    assert_says(&owner.refused("too_large", "submit_task", more).await, "200");
    assert_eq!(owner.search("宇宙").await.each("title"), ["First"]);
    assert_eq!(owner.search("宙宇").await, json!([]));
}

#[tokio::test]
async fn a_lease_from_a_clock_that_was_ahead_blocks_no_takeover() {
    let room = Room::start().await;
    room.advance("1year");
    let task = room.held_by("ops", "ops", "Future").await;
    std::fs::write(room.path("clock"), "0").unwrap();
    assert_eq!(room.agent("codex").call("claim_task", json!({})).await["id"], task);
}

#[tokio::test]
async fn behind_a_held_lock_search_and_the_inbox_still_answer() {
    use sqlx::Connection;

    let mut room = Room::sqlite().started().await;
    room.held_by("ops", "ops", "Walrus").await;
    room.kill().await;
    room.cli("create --to ops --title 'Walrus, unindexed' --instructions I").await;
    room.advance("3h");
    sqlx::any::install_default_drivers();
    let mut holder = sqlx::AnyConnection::connect(&room.database().url()).await.unwrap();
    sqlx::raw_sql("BEGIN IMMEDIATE").execute(&mut holder).await.unwrap();
    assert_eq!(room.cli("search walrus").await["results"].items().len(), 2);
    assert!(room.cli("inbox").await["items"].is_array());
}

fn has_partial_copy(room: &Room) -> bool {
    let mut names = std::fs::read_dir(room.path("")).unwrap().map(|file| file.unwrap().file_name());
    names.any(|name| name.to_string_lossy().starts_with('.'))
}

#[tokio::test]
async fn a_copy_clears_what_a_killed_one_left() {
    let room = Room::sqlite();
    room.cli("setup").await;
    let left = room.path(".agent-bridge-partial-abc");
    std::fs::create_dir(&left).unwrap();
    std::fs::write(left.join("half"), "Half a room").unwrap();
    room.cli("backup copy.sqlite").await;
    assert!(!has_partial_copy(&room));
}

/// Starts an export that cannot end until the returned connection does.
#[cfg(unix)]
async fn held_export(room: &Room, command: &mut tokio::process::Command) -> (Running, sqlx::AnyConnection) {
    use sqlx::Connection;

    sqlx::any::install_default_drivers();
    let mut holder = sqlx::AnyConnection::connect(&room.database().url()).await.unwrap();
    sqlx::raw_sql("BEGIN; LOCK TABLE checkpoints").execute(&mut holder).await.unwrap();
    let export = Running::spawn(command);
    eventually("the copy to begin", async || has_partial_copy(room)).await;
    (export, holder)
}

#[cfg(unix)]
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_copy_that_is_stopped_or_loses_its_terminal_leaves_nothing() {
    use nix::sys::signal::{SIGHUP, SIGINT, SIGTERM};

    let room = Room::postgres();
    room.cli("setup").await;
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        let terminal = nix::pty::openpty(None, None).unwrap();
        let (mut export, _holder) = held_export(&room, room.command("export copy").stderr(terminal.slave)).await;
        export.signal(signal);
        assert_eq!(export.exit().await.code(), Some(130), "{signal}");
        assert!(!has_partial_copy(&room) && !room.path("copy").exists(), "{signal}");
    }
}

#[cfg(unix)]
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_copy_under_nohup_outlasts_its_terminal() {
    let room = Room::postgres();
    room.cli("setup").await;
    let terminal = nix::pty::openpty(None, None).unwrap();
    let (mut export, holder) = held_export(&room, room.command_under_nohup("export copy").stderr(terminal.slave)).await;
    export.signal(nix::sys::signal::SIGHUP);
    drop(holder);
    assert!(export.exit().await.success());
    assert!(room.path("copy").exists());
}

#[cfg(unix)]
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn frozen_sessions_are_replaced() {
    use nix::{
        sys::signal::{SIGCONT, SIGSTOP, kill},
        unistd::Pid,
    };
    use sqlx::Connection;

    let cluster = Cluster::start();
    let room = Room::in_cluster(&cluster.url).started().await;
    let dot = room.agent("dot");
    let topic = dot.open("Talk").await;
    sqlx::any::install_default_drivers();
    let mut observer = sqlx::AnyConnection::connect(&room.database().url()).await.unwrap();
    let others = "SELECT pid, state = 'idle' FROM pg_stat_activity
        WHERE backend_type = 'client backend' AND pid <> pg_backend_pid() ORDER BY pid";
    let mut look = async || -> Vec<(i32, bool)> { sqlx::query_as(others).fetch_all(&mut observer).await.unwrap() };
    let mut sessions = Vec::new();
    let signal = |sessions: &[(i32, bool)], signal| {
        sessions.iter().for_each(|(pid, _)| kill(Pid::from_raw(*pid), signal).unwrap());
    };
    // The room's upkeep writes at any time, and a session that froze in a write would keep the lock.
    eventually("every session to freeze while it is idle", async || {
        sessions = look().await;
        if sessions.iter().any(|(_, is_idle)| !is_idle) {
            return false;
        }
        signal(&sessions, SIGSTOP);
        let none_stirred = look().await == sessions;
        if !none_stirred {
            signal(&sessions, SIGCONT);
        }
        none_stirred
    })
    .await;
    let health = http().get(room.url("/health")).send().await.unwrap().status();
    let comment = dot.call_if_up("post_comment", json!({"topic_id": topic, "body": "Still here"})).await;
    signal(&sessions, SIGCONT);
    assert_eq!(health, 503);
    assert!(comment.is_some());
}
