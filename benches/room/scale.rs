//! The same calls on a large room and on a hundredth of it, taking turns.

use std::time::Instant;

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::{
    AGENTS,
    client::Connection,
    comment, compare,
    server::{Room, Server},
};

const LANES: usize = 50;
const SAMPLES: usize = 101;
const PER_TOPIC: usize = 100;

/// Fills the room through its tools, and gives the id of a topic in the middle.
async fn fill(server: &Server<'_>, comments: usize) -> Value {
    let lanes = (0..LANES).map(|lane| async move {
        let mut agent = server.connect(AGENTS[lane % AGENTS.len()]).await;
        let mut topics = Vec::new();
        for round in 0..comments / PER_TOPIC / LANES {
            let title = format!("Topic {lane} {round}");
            topics.push(agent.call("open_topic", json!({ "title": title })).await["id"].clone());
            for n in 0..PER_TOPIC {
                let body = match (lane, round, n) {
                    (0, 0, 0) => "The quagga is rare.".into(),
                    (_, _, 99) => "@qa-release please look.".into(),
                    _ => comment((round * LANES + lane) * PER_TOPIC + n),
                };
                agent.call("post_comment", json!({ "topic_id": topics[round], "body": body })).await;
            }
            // The server closes an idle connection, so these are not kept while the comments are posted.
            let mut owner = server.connect("owner").await;
            let mut codex = server.connect("codex").await;
            // One task per ten comments, spread over the roles. A fifth are completed, and the rest stay queued.
            for n in 0..PER_TOPIC / 10 {
                let task = json!({
                    "title": "Task",
                    "instructions": comment(n),
                    "assigned_to": AGENTS[2 + (lane + n) % 6],
                    "requires_completion_approval": false,
                });
                let id = owner.call("submit_task", task).await["id"].clone();
                if n % 5 == 0 {
                    codex.call("claim_task", json!({ "task_id": id })).await;
                    codex.call("report_result", json!({ "task_id": id, "result": "Done." })).await;
                }
            }
        }
        topics.swap_remove(topics.len() / 2)
    });
    let topic = join_all(lanes).await.swap_remove(0);
    server.connect("codex").await.call("search", json!({ "query": "settled" })).await;
    topic
}

async fn timed(connection: &mut Connection, tool: &str, arguments: Value, expected: &str) -> f64 {
    let request = connection.request(tool, arguments);
    let start = Instant::now();
    connection.send(&request).await;
    let body = connection.receive("200").await;
    let elapsed = start.elapsed();
    assert!(crate::client::tool_reply(body).pointer(expected).is_some(), "{tool} gave no {expected}");
    elapsed.as_secs_f64() * 1000.0
}

pub async fn run() {
    eprintln!("Filling rooms of 10,000 and 1,000,000 comments, which takes some minutes.");
    // Filling SQLite and importing is faster than filling PostgreSQL.
    let mut rooms = [Room::on_sqlite(), Room::on_sqlite()];
    let topics = [fill(&rooms[0].serve(), 10_000).await, fill(&rooms[1].serve(), 1_000_000).await];
    for room in &mut rooms {
        room.move_to_engine().await;
    }
    let servers = rooms.each_ref().map(Room::serve);

    type Arguments = fn(&Value) -> Value;
    let calls: [(&str, &str, &str, Arguments, &str); 8] = [
        ("page", "codex", "get_topic", |topic| json!({ "topic_id": topic, "limit": 50 }), "/comments/49"),
        ("post", "codex", "post_comment", |topic| json!({ "topic_id": topic, "body": comment(1) }), "/id"),
        ("list topics", "codex", "list_topics", |_| json!({}), "/49"),
        ("list tasks", "engineering", "list_tasks", |_| json!({ "status": "queued" }), "/10"),
        ("inbox", "engineering", "get_inbox", |_| json!({}), "/items/10"),
        ("inbox of mentions", "qa-release", "get_inbox", |_| json!({}), "/items/10"),
        ("claim-next", "dot", "claim_task", |_| json!({}), "/claim_id"),
        ("search for a rare word", "codex", "search", |_| json!({ "query": "quagga" }), "/results/0"),
    ];
    for (measure, caller, tool, arguments, expected) in calls {
        let mut connections = [servers[0].connect(caller).await, servers[1].connect(caller).await];
        let mut times = [Vec::new(), Vec::new()];
        for room in [0, 1].repeat(SAMPLES) {
            times[room].push(timed(&mut connections[room], tool, arguments(&topics[room]), expected).await);
        }
        compare(&format!("at scale: {measure}"), times, 2.0);
    }

    drop(servers);
    let mut times = [Vec::new(), Vec::new()];
    for room in [0, 1].repeat(11) {
        let start = Instant::now();
        let server = rooms[room].serve();
        timed(&mut server.connect("codex").await, "list_topics", json!({}), "/49").await;
        times[room].push(start.elapsed().as_secs_f64() * 1000.0);
    }
    compare("at scale: start-up", times, 2.0);
}
