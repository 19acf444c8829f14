//! Throughput and memory. Measures take turns, and each figure is the median of its rounds.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::{
    AGENTS,
    client::{Connection, tool_reply},
    comment, percentile, release, report,
    server::{Room, Server},
};

const CONNECTIONS: usize = 32;
const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(2);
const IDLE_WAITERS: usize = 1_000;

/// Calls per second. `call` gets a number that no other call of the round gets.
async fn rate(server: &Server<'_>, call: impl AsyncFn(&mut Connection, usize)) -> f64 {
    let connections = join_all((0..CONNECTIONS).map(|n| server.connect(AGENTS[n % AGENTS.len()]))).await;
    let start = Instant::now();
    let call = &call;
    let loops = connections.into_iter().enumerate().map(|(lane, mut connection)| async move {
        let mut calls = 0;
        while start.elapsed() < ROUND {
            call(&mut connection, calls * CONNECTIONS + lane).await;
            calls += 1;
        }
        calls
    });
    join_all(loops).await.into_iter().sum::<usize>() as f64 / start.elapsed().as_secs_f64()
}

async fn post(connection: &mut Connection, topic: &Value, n: usize) {
    let body = comment(n);
    assert_eq!(connection.call("post_comment", json!({ "topic_id": topic, "body": body })).await["body"], body);
}

/// Includes the search indexing that the posts cause, all but its last moment.
async fn posting(server: &Server<'_>, topic: &Value) -> f64 {
    let rate = rate(server, async |connection, n| post(connection, topic, n).await).await;
    server.connect("codex").await.call("search", json!({ "query": "settled" })).await;
    rate
}

/// A server with a topic to post to, and one of 50 comments to read.
struct Forum<'a> {
    server: Server<'a>,
    busy: Value,
    request: String,
    page: Vec<u8>,
}

impl<'a> Forum<'a> {
    async fn open(room: &'a Room) -> Self {
        let server = room.serve();
        let mut codex = server.connect("codex").await;
        let busy = codex.call("open_topic", json!({ "title": "Busy" })).await["id"].clone();
        let quiet = codex.call("open_topic", json!({ "title": "Quiet" })).await["id"].clone();
        for n in 0..50 {
            post(&mut codex, &quiet, n).await;
        }
        let request = codex.request("get_topic", json!({ "topic_id": quiet, "limit": 50 }));
        codex.send(&request).await;
        let page = codex.receive("200").await.to_vec();
        let comments = tool_reply(&page)["comments"].clone();
        assert!((0..50).all(|n| comments[n]["body"] == comment(n)));
        Self { server, busy, request, page }
    }

    async fn posting(&self) -> f64 {
        posting(&self.server, &self.busy).await
    }

    async fn reading(&self) -> f64 {
        let get_topic = async |connection: &mut Connection, _| {
            connection.send(&self.request).await;
            assert!(connection.receive("200").await == self.page);
        };
        rate(&self.server, get_topic).await
    }
}

/// Each round measures both programs, and they take turns to go first.
async fn beside(other: &str) {
    let rooms = [Room::new().await, Room::of(other).await];
    let forums = join_all(rooms.iter().map(Forum::open)).await;
    let (mut posts, mut reads) = (Vec::new(), Vec::new());
    for round in 0..3 * ROUNDS {
        let mut rates = [(0.0, 0.0); 2];
        for turn in [round % 2, 1 - round % 2] {
            rates[turn] = (forums[turn].posting().await, forums[turn].reading().await);
        }
        posts.push(rates[0].0 / rates[1].0);
        reads.push(rates[0].1 / rates[1].1);
    }
    for (measure, shares) in [("post_comment", posts), ("get_topic of 50", reads)] {
        let share = percentile(shares, 50);
        report(measure, &format!("{:.0}% of the other release's rate", 100.0 * share), "at least 90%", share >= 0.9);
    }
    if let Some((ours, theirs)) = forums[0].server.peak_memory().zip(forums[1].server.peak_memory()) {
        report("peak memory", &format!("{ours:.0} MiB, the other's {theirs:.0}"), "under 64 MiB", ours < 64.0);
    }
}

pub async fn run() {
    if let Some(other) = release() {
        beside(&other).await;
    }
    let room = Room::new().await;
    let forum = Forum::open(&room).await;
    let Forum { server, busy, .. } = &forum;
    let mut bare = Vec::new();
    let mut posts = Vec::new();
    let mut reads = Vec::new();
    for _ in 0..ROUNDS {
        let not_found = async |connection: &mut Connection, _| {
            connection.send("GET /nothing HTTP/1.1\r\nHost: localhost\r\n\r\n").await;
            assert!(connection.receive("404").await.starts_with(b"Not found"));
        };
        bare.push(rate(server, not_found).await);
        posts.push(forum.posting().await);
        reads.push(forum.reading().await);
    }
    let bare = percentile(bare, 50);
    println!("{:<44}{bare:.0}/s", "bare route (404)");
    for (measure, rates) in [("post_comment", posts), ("get_topic of 50", reads)] {
        let rate = percentile(rates, 50);
        report(
            measure,
            &format!("{rate:.0}/s, {:.1}% of the bare route", 100.0 * rate / bare),
            "at least 7%",
            rate / bare >= 0.07,
        );
    }
    match server.peak_memory() {
        Some(peak) => report("peak memory", &format!("{peak:.0} MiB"), "under 64 MiB", peak < 64.0),
        None => println!("peak memory is measured on Linux only"),
    }

    let mut kept = Vec::new();
    for _ in 0..ROUNDS {
        let alone = forum.posting().await;
        kept.push(posting_beside_waiters(server, busy).await / alone);
    }
    let kept = percentile(kept, 50);
    report(
        "writes beside 1,000 idle waiters",
        &format!("{:.0}% of their rate alone", 100.0 * kept),
        "at least 80%",
        kept >= 0.8,
    );
}

/// Half wait on another topic and half on an inbox. Afterwards one mention must wake them all.
async fn posting_beside_waiters(server: &Server<'_>, busy: &Value) -> f64 {
    let mut claude = server.connect("claude").await;
    let topic = claude.call("open_topic", json!({ "title": "Idle" })).await["id"].clone();
    let cursor = claude.call("get_inbox", json!({})).await["next_cursor"].clone();
    let mut waiters = Vec::new();
    for n in 0..IDLE_WAITERS {
        let mut waiter = server.connect("claude").await;
        let request = match n % 2 {
            0 => waiter.request("get_topic", json!({ "topic_id": topic, "wait_seconds": 50 })),
            _ => waiter.request("get_inbox", json!({ "cursor": cursor, "wait_seconds": 50 })),
        };
        waiter.send(&request).await;
        waiters.push(waiter);
    }
    tokio::time::sleep(Duration::from_secs(1)).await;
    let rate = posting(server, busy).await;
    server.connect("codex").await.call("post_comment", json!({ "topic_id": topic, "body": "@claude wake up" })).await;
    for waiter in &mut waiters {
        assert!(waiter.reply().await.to_string().contains("wake up"));
    }
    rate
}
