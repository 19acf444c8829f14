//! `doctor` passes a healthy room, and names the fix for each thing that can be wrong.

use std::fs;

use axum::{Router, http::StatusCode};
use tokio::net::{TcpListener, TcpSocket};

use crate::harness::*;

/// Asserts that exactly these checks fail, each with a fix that holds these words.
async fn assert_finds(room: &Room, flags: &str, expected: &[(&str, &str)]) -> Value {
    let report = room.run(&format!("doctor {flags}")).await.failed_report();
    let failed: Vec<_> = report["checks"].items().iter().filter(|check| check["ok"] == false).collect();
    assert_eq!((&report["ok"], failed.len()), (&json!(false), expected.len()), "{report}");
    for (name, fix) in expected {
        assert_says(report["checks"].find("name", name).text("fix"), fix);
    }
    report
}

/// Refuses connections, and keeps other tests off its port.
fn closed_port() -> (TcpSocket, u16) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let port = socket.local_addr().unwrap().port();
    (socket, port)
}

#[tokio::test]
async fn a_healthy_room_passes_and_no_agent_seems_to_have_connected() {
    let room = Room::start().await;
    room.cli("agent revoke growth").await;
    let head = room.head().await;
    let report = room.cli(&format!("doctor --public-url {}", room.url(""))).await;
    assert_eq!(report["ok"], true);
    assert_says(report["checks"].find("name", "audit chain").text("detail"), &format!("{head} events"));
    assert_eq!(report["checks"].find("name", "BRIDGE_QA_RELEASE_TOKEN")["detail"], "calls as qa-release");
    assert_says(report["checks"].find("name", "public address").text("detail"), "answers MCP calls");
    assert!(!report.to_string().contains(&room.token("dot")));
    #[cfg(unix)]
    assert_says(&room.terminal("doctor").await, "ok    server: http://");

    assert_eq!(room.head().await, head);
    let status = room.agent("codex").call("bridge_status", json!({})).await;
    assert!(status["agents"].find("name", "codex")["last_seen"].is_string(), "{status}");
    assert!(status["agents"].find("name", "dot")["last_seen"].is_null(), "{status}");
}

#[tokio::test]
async fn a_missing_room_and_a_stopped_server_are_told_apart() {
    let room = Room::empty();
    let (_held, port) = closed_port();
    let flags = format!("--port {port}");
    assert_finds(&room, &flags, &[("home", "setup"), ("database", "setup"), ("server", "serve")]).await;
    assert!(!room.home().exists());
    room.cli("setup").await;
    assert_finds(&room, &flags, &[("server", "agent-bridge serve")]).await;

    room.cli("agent add helper --provider test --worker").await;
    room.cli("worker helper --backend ollama --save").await;
    let report = room.run(&format!("doctor {flags}")).await.failed_report();
    assert_says(report["checks"].find("name", "worker helper").text("fix"), "It starts with the room");
}

#[cfg(unix)]
#[tokio::test]
async fn the_fix_for_open_permissions_can_be_run_as_it_is() {
    use std::os::unix::fs::PermissionsExt;

    let room = Room::start().await;
    for path in [room.home(), room.home().join(".env")] {
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let report = assert_finds(&room, "", &[("home", "chmod")]).await;
    let fix = report["checks"].find("name", "home").text("fix");
    Run::of(tokio::process::Command::new("sh").args(["-c", fix]), "").await.success();
    assert_eq!(room.cli("doctor").await["ok"], true);
}

#[tokio::test]
async fn an_edited_record_breaks_the_chain() {
    let room = Room::start().await;
    room.agent("dot").open("Ship it").await;
    room.database().tamper("UPDATE topics SET title = 'Scrap it'").await;
    assert_finds(&room, "", &[("audit chain", "backup")]).await;
}

#[tokio::test]
async fn each_wrong_token_is_named() {
    let room = Room::start().await;
    let edited = room
        .env_file()
        .replace(&room.token("dot"), "a0token0that0this0room0never0issued")
        .replace(&room.token("ops"), &room.token("codex"))
        .replace("BRIDGE_GROWTH_TOKEN", "BRIDGE_GROWHT_TOKEN");
    fs::write(room.home().join(".env"), edited).unwrap();
    let fixes = [
        ("BRIDGE_DOT_TOKEN", "agent rotate dot"),
        ("BRIDGE_OPS_TOKEN", "agent rotate ops"),
        ("BRIDGE_GROWTH_TOKEN", "agent rotate growth"),
        ("BRIDGE_GROWHT_TOKEN", "remove the line"),
    ];
    let report = assert_finds(&room, "", &fixes).await;
    assert_says(report["checks"].find("name", "BRIDGE_OPS_TOKEN").text("detail"), "token of codex");
}

#[tokio::test]
async fn a_public_address_must_lead_to_this_room() {
    let room = Room::start().await;
    let other = Room::start().await;
    let (_held, port) = closed_port();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let proxy = format!("http://{}", listener.local_addr().unwrap());
    let (tell, heard) = std::sync::mpsc::channel();
    let bad_gateway = async move |request: axum::extract::Request| {
        tell.send(request.headers().contains_key("authorization")).unwrap();
        StatusCode::BAD_GATEWAY
    };
    tokio::spawn(axum::serve(listener, Router::new().fallback(bad_gateway)).into_future());

    for (url, cause) in
        [(format!("http://127.0.0.1:{port}"), "refused"), (proxy, "502"), (other.url(""), "another room")]
    {
        let report = assert_finds(&room, &format!("--public-url {url}"), &[("public address", &room.url(""))]).await;
        assert_says(report["checks"].find("name", "public address").text("detail"), cause);
    }
    assert_eq!(heard.try_iter().collect::<Vec<_>>(), [false], "what is not a room gets no token");
}
