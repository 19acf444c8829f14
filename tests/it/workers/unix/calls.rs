//! A worker's calls to its room, as a proxy between them sees them.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use axum::http::HeaderMap;

use super::*;

/// Starts a worker behind a proxy. `intercept` hears each call's tool, and may answer in the room's place.
async fn behind_proxy(
    site: &Site,
    intercept: impl Fn(&str) -> Option<Value> + Clone + Send + Sync + 'static,
) -> Running {
    let room = site.room.url("/mcp");
    let forward = move |headers: HeaderMap, body: String| async move {
        if let Some(reply) = intercept(headers["mcp-name"].to_str().unwrap()) {
            return reply.to_string();
        }
        let Ok(response) = http().post(&room).headers(headers).body(body).send().await else {
            return String::new();
        };
        response.text().await.unwrap_or_default()
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(forward)).into_future());
    site.script("echo Done");
    site.spawn(site.command("helper", "--backend command -- ./program").env("BRIDGE_URL", address))
}

#[tokio::test]
async fn the_sixtieth_job_takes_few_calls_while_the_earlier_results_await_approval() {
    let site = Site::new().await;
    let calls = Arc::new(AtomicUsize::new(0));
    let counted = calls.clone();
    let _worker = behind_proxy(&site, move |_| {
        counted.fetch_add(1, Ordering::SeqCst);
        None
    })
    .await;
    let owner = site.room.owner();
    let job = async |number: u32| site.outcome(&owner.submit("helper", &format!("Job {number}")).await).await;
    let first = job(1).await.id();
    for number in 2..60 {
        job(number).await;
    }
    calls.store(0, Ordering::SeqCst);
    assert_eq!(job(60).await["status"], "approval_required");
    let calls = calls.load(Ordering::SeqCst);
    assert!(calls < 15, "{calls} calls");

    site.room.cli(&format!("reject {first} --note Again")).await;
    assert_eq!(site.outcome(&first).await["status"], "approval_required");
    let is_entry = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "json");
    eventually("an empty journal", async || !files_in(&site.path("home/workers/helper")).keys().any(is_entry)).await;
}

#[tokio::test]
async fn a_worker_stops_and_says_why_when_the_room_calls_its_request_invalid() {
    let site = Site::new().await;
    let invalid = json!({"jsonrpc": "2.0", "id": 1, "error": {"code": -32602, "message": "unknown tool"}});
    let mut worker = behind_proxy(&site, move |_| Some(invalid.clone())).await;
    assert_eq!(worker.exit().await.code(), Some(1));
    assert_says(&site.read("worker.log"), "unknown tool (its answer to report_worker, with code -32602)");
}
