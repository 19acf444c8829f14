//! Accepting connections, and finishing them at shutdown. `axum::serve` has no time limit on headers.

use std::time::Duration;

use axum::{Router, serve::Listener};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
    service::TowerToHyperService,
};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

const HEADER_TIME: Duration = Duration::from_secs(20);
const SHUTDOWN_TIME: Duration = Duration::from_secs(10);

/// Serves until `closing` is cancelled, then finishes the requests in flight.
pub async fn serve(mut listener: TcpListener, router: Router, closing: &CancellationToken) {
    let connections = GracefulShutdown::new();
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIME);
    // axum's `accept` rides out errors such as running out of file descriptors.
    while let Some((stream, _)) = closing.run_until_cancelled(Listener::accept(&mut listener)).await {
        // It only fails for a peer that has already gone.
        let _ = stream.set_nodelay(true);
        tokio::spawn(
            connections.watch(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router.clone()))),
        );
    }
    drop(listener);
    if tokio::time::timeout(SHUTDOWN_TIME, connections.shutdown()).await.is_err() {
        tracing::warn!("gave up on connections that did not finish in time");
    }
}
