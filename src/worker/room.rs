//! The worker's calls to the room. Each is repeated until the room answers or the worker stops.

use std::time::Duration;

use futures_util::{FutureExt, future::LocalBoxFuture};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::{
    client::{Client, Failure},
    domain::{
        id::{FileId, TaskId},
        jobs::protocol::{self, AppendLog, Reported, Request, RunReport},
        to_json,
    },
};

const WAIT_SECONDS: u64 = 45;
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// A call gets this long once the worker is stopping.
const LAST_CHANCE: Duration = Duration::from_secs(3);

pub struct RoomClient {
    client: Client,
    stopping: CancellationToken,
}

fn arguments(request: &impl Request) -> Value {
    json!({ "protocol": protocol::VERSION, "request": to_json(request) })
}

impl RoomClient {
    pub fn new(client: Client, stopping: CancellationToken) -> Self {
        Self { client, stopping }
    }

    pub async fn ask<R: Request>(&self, request: &R) -> Result<R::Reply, Failure> {
        self.call(R::TOOL, arguments(request), LAST_CHANCE).await
    }

    pub async fn wait_for<R: Request>(&self, request: &R) -> Result<R::Reply, Failure> {
        let mut arguments = arguments(request);
        arguments["wait_seconds"] = WAIT_SECONDS.into();
        self.call(R::TOOL, arguments, Duration::ZERO).await
    }

    pub async fn report(&self, report: &RunReport) -> Result<Reported, Failure> {
        self.call("report_run", json!(report), LAST_CHANCE).await
    }

    /// Sends pieces of a log. A job is worth more than its log, so a refusal is no failure.
    pub async fn append_log(&self, pieces: &[AppendLog]) -> Result<(), Failure> {
        for piece in pieces {
            unless_refused(self.ask(piece).await)?;
        }
        Ok(())
    }

    /// Downloads a file, or returns `None` if it has been redacted.
    pub async fn download(&self, file: &FileId) -> Result<Option<Vec<u8>>, Failure> {
        unless_refused(self.persist("download", Duration::ZERO, || self.client.download(file)).await)
    }

    /// Downloads a patch in the form that [`crate::system::git::Integrator`] takes.
    pub fn read_patch(&self, file: FileId) -> LocalBoxFuture<'_, anyhow::Result<Option<Vec<u8>>>> {
        async move { Ok(self.download(&file).await?) }.boxed_local()
    }

    pub async fn upload_patch(&self, task: &TaskId, patch: &[u8]) -> Result<FileId, Failure> {
        self.persist("upload", LAST_CHANCE, || self.client.upload_patch(task, patch.into())).await
    }

    async fn call<T: DeserializeOwned>(&self, tool: &str, arguments: Value, grace: Duration) -> Result<T, Failure> {
        self.persist(tool, grace, || self.client.call(tool, &arguments)).await
    }

    /// Repeats a call while the room is unavailable. It gives up when the worker has been stopping for `grace`.
    async fn persist<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        tool: &str,
        grace: Duration,
        attempt: impl Fn() -> F,
    ) -> Result<T, Failure> {
        let trying = async {
            let mut pause = Duration::ZERO;
            loop {
                match attempt().await {
                    Err(Failure::Unavailable(cause)) if pause.is_zero() => {
                        tracing::warn!(tool, cause, "cannot reach the room; will keep trying")
                    }
                    Err(Failure::Unavailable(_)) => {}
                    outcome => return outcome,
                }
                pause = (pause * 2).clamp(Duration::from_millis(200), LONGEST_PAUSE);
                tokio::time::sleep(pause).await;
            }
        };
        let outcome = with_grace(&self.stopping, grace, trying).await;
        outcome.unwrap_or_else(|| Err(Failure::Unavailable("the worker is stopping".into())))
    }
}

/// Runs `work`, and returns `None` if it has not ended within `grace` after `stop`.
pub async fn with_grace<T>(stop: &CancellationToken, grace: Duration, work: impl Future<Output = T>) -> Option<T> {
    let deadline = async {
        stop.cancelled().await;
        tokio::time::sleep(grace).await;
    };
    tokio::select! {
        outcome = work => Some(outcome),
        () = deadline => None,
    }
}

/// Turns a refusal into `None`, for a call whose refusal is an answer too.
pub fn unless_refused<T>(reply: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match reply {
        Err(Failure::Refused(_)) => Ok(None),
        reply => reply.map(Some),
    }
}
