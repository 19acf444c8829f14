//! What the largest legal calls cost the server and its other callers.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use serde_json::json;

use crate::{
    comment, milliseconds_since, percentile, report,
    server::{Room, Server},
};

pub async fn run() {
    large_bodies().await;
    bystanders().await;
}

fn report_memory(measure: &str, server: &Server<'_>, also: &str, most: f64) {
    match server.peak_memory() {
        Some(peak) => report(measure, &format!("{peak:.0} MiB, {also}"), &format!("under {most} MiB"), peak < most),
        None => println!("{measure}: memory is measured on Linux only"),
    }
}

async fn large_bodies() {
    let room = Room::new().await;
    let server = room.serve();
    let mut dot = server.connect("dot").await;
    let zeros = dot.request("submit_task", json!({ "depends_on": vec![0; 4_190_000] }));
    let refused_in = dot.time(&zeros, "413").await;
    report_memory("8 MiB of zeros", &server, &format!("refused in {refused_in:.0} ms"), 128.0);

    let large = dot.request("submit_task", json!({ "title": "x".repeat(8_380_000) }));
    let flood = join_all((0..64).map(async |_| server.connect("dot").await.time(&large, "200").await));
    let slowest = bystander(&server, async { drop(flood.await) }).await;
    report_memory("64 bodies of 8 MiB at once", &server, &format!("small calls' p99 {slowest:.0} ms"), 256.0);
}

/// The p99 of another agent's posts while `load` runs.
async fn bystander(server: &Server<'_>, load: impl Future<Output = ()>) -> f64 {
    let mut growth = server.connect("growth").await;
    let topic = growth.call("open_topic", json!({ "title": "Bystander" })).await["id"].clone();
    let is_over = Cell::new(false);
    let mut times = Vec::new();
    let posting = async {
        while !is_over.get() {
            let start = Instant::now();
            growth.call("post_comment", json!({ "topic_id": topic, "body": comment(times.len()) })).await;
            times.push(milliseconds_since(start));
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    let loading = async {
        load.await;
        is_over.set(true);
    };
    tokio::join!(posting, loading);
    percentile(times, 99)
}

async fn bystanders() {
    let room = Room::new().await;
    let server = room.serve();
    let mut owner = server.connect("owner").await;
    let mut ops = server.connect("ops").await;
    let task = json!({ "assigned_to": "ops", "title": "Task", "instructions": "Work" });
    let mut finish = async |result: &str| {
        let id = server.connect("owner").await.call("submit_task", task.clone()).await["id"].clone();
        ops.call("claim_task", json!({ "task_id": id })).await;
        ops.call("report_result", json!({ "task_id": id, "result": result, "brief": true })).await;
        ops.call("search", json!({ "query": "settled" })).await;
    };
    let megabyte: String = (0..4_990).map(comment).collect();
    for _ in 0..30 {
        finish(&megabyte).await;
    }
    let first = owner.call("submit_task", task.clone()).await["id"].clone();
    for _ in 0..200 {
        let next = json!({ "assigned_to": "ops", "title": "Next", "instructions": "Work", "depends_on": [first] });
        owner.call("submit_task", next).await;
    }

    let quiet = bystander(&server, tokio::time::sleep(Duration::from_secs(3))).await;
    let beside = |load: &str, p99: f64| {
        let figure = format!("{:.1} times (p99 {quiet:.1} ms, then {p99:.1} ms)", p99 / quiet);
        report(&format!("a post beside {load}"), &figure, "at most 10", p99 <= 10.0 * quiet);
    };
    let search = async || server.connect("ops").await.call("search", json!({ "query": "word5" })).await;
    let searches = async {
        let found = join_all([search(), search()]).await;
        assert!(found.iter().all(|reply| reply.pointer("/results/0").is_some()));
    };
    beside("two searches of 30 MB", bystander(&server, searches).await);
    let chinese: String =
        (0..333_000_u32).filter_map(|n| char::from_u32(0x4e00 + n * 31 % 997 * (n % 7 + 1))).collect();
    beside("indexing 1 MB of Chinese", bystander(&server, finish(&chinese)).await);
    let cancel = async { drop(owner.call("cancel_task", json!({ "task_id": first })).await) };
    beside("cancelling 200 dependants", bystander(&server, cancel).await);
}
