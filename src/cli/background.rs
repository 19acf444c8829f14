//! Starting the room in the background, stopping it, and opening its console.

use std::{fs, path::PathBuf, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use tokio::{
    process::Command,
    time::{Instant, sleep},
};

use super::{
    Session,
    output::{self, Output},
};
use crate::{
    config::{
        self, Config,
        serving::{self, Addresses},
    },
    room::LINK_LASTS,
    store::Location,
    system::{decode, platform},
};

const BETWEEN_LOOKS: Duration = Duration::from_millis(25);
/// For a start, which may upgrade the room, and for a stop, in which jobs hand in their work.
const PATIENCE: Duration = Duration::from_mins(1);

/// Where a server that has no terminal logs.
pub fn log_of(config: &Config) -> PathBuf {
    let given = config.get(&config::LOG_FILE).map(|given| config::resolve_path(&config.home, &given));
    given.unwrap_or(config.home.join("logs").join("serve.log"))
}

/// Starts `serve` unless it runs on this home, and says so.
pub async fn ensure_running(config: &Config) -> Result<Addresses> {
    let _turn = serving::turn_to_start(&config.home)?;
    if let Some(addresses) = serving::running(&config.home) {
        return Ok(addresses);
    }
    let log = log_of(config);
    let mut command = Command::new(std::env::current_exe()?);
    // It runs in the home, so it is given the paths that ours have come to.
    command.args(["serve", "--in-background"]).current_dir(&config.home);
    let variables = config::SETTINGS.iter().map(config::Setting::variable);
    command.envs(variables.filter_map(|name| Some((name.clone(), config.outside_file(&name)?))));
    command.env(config::HOME.variable(), &config.home).env(config::LOG_FILE.variable(), &log);
    if let Location::Sqlite(path) = config.location()? {
        command.env(config::DB_PATH.variable(), std::path::absolute(path)?);
    }
    let mut server = platform::in_background(&mut command).spawn().context("cannot start the room")?;
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(addresses) = serving::running(&config.home) {
            output::warn(&format!(
                "The room runs in the background, at {}. `agent-bridge stop` stops it.",
                addresses.local
            ));
            return Ok(addresses);
        }
        if server.try_wait()?.is_some() || Instant::now() > deadline {
            let said = decode::file(&log).unwrap_or_default();
            let reason = said.lines().last().unwrap_or_default();
            bail!("the room did not start: {}", reason.split_once("ERROR ").map_or(reason, |(_, error)| error));
        }
        sleep(BETWEEN_LOOKS).await;
    }
}

pub async fn stop(config: &Config, out: Output) -> Result<()> {
    let was_running = serving::running(&config.home).is_some();
    if was_running {
        let request = serving::stop_request(&config.home);
        fs::write(&request, "").with_context(|| format!("cannot write {}", request.display()))?;
        let deadline = Instant::now() + PATIENCE;
        while serving::running(&config.home).is_some() && Instant::now() < deadline {
            sleep(BETWEEN_LOOKS).await;
        }
        platform::remove_path(&request)?;
        ensure!(
            serving::running(&config.home).is_none(),
            "the room is still running. See {}",
            log_of(config).display()
        );
    }
    out.show(&json!({ "stopped": was_running }), |_| {
        if was_running { "The room and its workers have stopped." } else { "The room is not running." }.into()
    })
}

impl Session {
    pub(super) async fn open_console(&self, only_print: bool) -> Result<()> {
        let local = ensure_running(&self.config).await?.local;
        let code = self.room.issue_link(&self.owner).await?;
        let link_at = |address: &str| format!("{address}/sign-in/link?code={}", code.expose());
        if !only_print && !self.out.is_json() && open::that_detached(link_at(&local)).is_ok() {
            let lasts = humantime::format_duration(LINK_LASTS);
            return output::say(&format!(
                "If no browser opens, use this link. It works once, within {lasts}:\n{}",
                link_at(&local)
            ));
        }
        let link = link_at(self.config.addresses()?.for_people());
        self.out.as_text_unless_asked().show(&json!({ "url": link }), |_| link.clone())
    }
}
