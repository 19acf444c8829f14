//! What the commands that run a worker share: its client, and when it is to stop.

use anyhow::{Context, Result};
use tokio::io::AsyncReadExt;
use tokio_util::sync::CancellationToken;

use super::output;
use crate::{
    client::Client,
    config::Config,
    domain::{access::token, projects},
    system::platform,
    worker::ProjectWorker,
};

/// Runs a worker until a signal comes or, if it `is_supervised`, until `serve` dismisses it.
///
/// `serve` closes stdin to end a worker now, and writes to it to end the worker once `finishing` has.
pub async fn until_dismissed(
    working: impl Future<Output = Result<()>>,
    finishing: impl Future<Output = ()>,
    is_supervised: bool,
    stopping: &CancellationToken,
) -> Result<()> {
    let stop_requested = platform::stop_requested()?;
    let dismissal = async {
        let mut stdin = tokio::io::stdin();
        if stdin.read_u8().await.is_ok() {
            let mut discarded = tokio::io::sink();
            tokio::select! {
                () = finishing => {}
                _ = tokio::io::copy(&mut stdin, &mut discarded) => {}
            }
        }
    };
    let ending = async {
        tokio::select! {
            () = stop_requested => {}
            () = dismissal, if is_supervised => {}
        }
        stopping.cancel();
        std::future::pending().await
    };
    tokio::select! { outcome = working => outcome, never = ending => never }
}

pub async fn run_project(config: Config, project: String, is_supervised: bool) -> Result<()> {
    let variable = token::variable(&projects::worker_name(&project));
    let token = config.saved_variable(&variable).with_context(|| {
        format!("{variable} is not set. `agent-bridge project set {project}` puts it in the .env of the room's home")
    })?;
    let address = config.room_url()?;
    let client = Client::new(&address, &token).context("BRIDGE_URL cannot be used")?;
    let stopping = CancellationToken::new();
    let greeting = format!("Checking and landing the work of {project}, for the room at {address}");
    let worker = ProjectWorker::new(project, config, client, stopping.clone())?;
    let working = async {
        let _ = output::say(&greeting);
        worker.run().await
    };
    until_dismissed(working, async {}, is_supervised, &stopping).await
}
