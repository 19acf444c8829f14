//! Starting `serve` at login.

use std::{
    fs,
    io::{self, Write},
    process::Stdio,
};

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use serde_json::json;

use super::{background::log_of, open_existing, output::Output, serve};
use crate::{
    config::{self, Config, Setting, serving},
    domain::{access::token::sha256, text},
    store::Location,
    system::{
        decode,
        platform::{
            self,
            service::{Platform, Service},
        },
    },
};

/// These are on the service's command line, or mean nothing to `serve`. Every other setting is saved in `.env`.
const NOT_SAVED: [Setting; 4] = [config::HOME, config::DB_PATH, config::WORKER_PATH, config::URL];

#[derive(Subcommand)]
pub enum ServiceCommand {
    /// Start `serve` now and at each login, as you, with today's PATH
    Install {
        /// Only print the definition
        #[arg(long)]
        print: bool,
        /// The platform to print it for [default: this one]
        #[arg(long, requires = "print", ignore_case = true)]
        platform: Option<Platform>,
        /// Also run a tunnel, as `serve --tunnel` does
        #[arg(long, value_name = "COMMAND")]
        tunnel: Option<Option<String>>,
    },
    /// Stop it, and start it no more
    Uninstall,
    /// Say whether it is installed and running, and where its log is
    Status,
}

/// `None` unless the command starts with the bare name of a program that is on the PATH.
fn with_full_path(command: &str) -> Option<String> {
    let name = command.split_whitespace().next()?;
    let program = which::which(name).ok()?;
    Some(command.replacen(name, &shell_words::quote(&program.to_string_lossy()), 1))
}

fn service(config: &Config, platform: Platform, tunnel: Option<Option<String>>) -> Result<Service> {
    let home = config.home.display().to_string();
    let is_usual_home = platform::default_home().as_ref() == Some(&config.home);
    let name = if is_usual_home { crate::NAME.into() } else { format!("{}-{:.8}", crate::NAME, sha256(&home)) };
    let program = dunce::canonicalize(std::env::current_exe()?)?.display().to_string();
    let path = config.worker_path().unwrap_or_default();
    let log = log_of(config).display().to_string();
    let mut command =
        Vec::from([&program, "serve", "--home", &home, "--log-file", &log, "--worker-path", &path].map(String::from));
    if let (Some(_), Location::Sqlite(path)) = (config.outside_file(&config::DB_PATH.variable()), config.location()?) {
        command.push(format!("--db-path={}", path.display()));
    }
    if let Some(given) = tunnel {
        // A service has none of the shell's PATH.
        let found = || which::which("cloudflared").context(platform::INSTALL_CLOUDFLARED);
        command.push(match given {
            Some(given) => format!("--tunnel={}", with_full_path(&given).unwrap_or(given)),
            None => format!(
                "--tunnel={} tunnel --no-autoupdate --url {{url}}",
                shell_words::quote(&found()?.to_string_lossy())
            ),
        });
    }
    Ok(Service { platform, name, command, home: config.home.clone() })
}

fn execute(words: &[String]) -> Result<()> {
    let line = shell_words::join(words);
    let (program, arguments) = words.split_first().context("there is no command")?;
    let output = std::process::Command::new(program).args(arguments).stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run `{line}`"))?;
    ensure!(output.status.success(), "`{line}` failed: {}", text::one_line(&decode::lossy(&output.stderr)));
    Ok(())
}

fn stop(service: &Service) {
    for command in service.stop(&service.file()) {
        if let Err(cause) = execute(&command) {
            tracing::debug!("{cause:#}");
        }
    }
}

fn start(service: &Service, definition: &[u8]) -> Result<()> {
    let file = service.file();
    let written =
        fs::create_dir_all(platform::folder_of(&file)).and_then(|()| platform::replace_file(&file, definition));
    written.with_context(|| format!("cannot write {}", file.display()))?;
    service.start(&file).iter().try_for_each(|command| execute(command))
}

/// A failure leaves the settings, and a service that was there, as they were.
async fn install(config: &Config, service: &Service) -> Result<()> {
    serve::Options::of(config)?;
    open_existing(config).await?.close().await;
    let earlier_definition = fs::read(service.file()).ok();
    let earlier_settings = fs::read(config.env_path()).unwrap_or_default();
    ensure!(
        earlier_definition.is_some() || serving::running(&config.home).is_none(),
        "the room is running by hand. Run `agent-bridge stop` first: the service takes its place"
    );
    // The service will see neither this shell's variables nor these flags.
    serve::keep_given(config, config::SETTINGS.iter().filter(|setting| !NOT_SAVED.contains(setting)))?;
    if earlier_definition.is_some() {
        stop(service);
    }
    let Err(failure) = start(service, &service.encoded()) else { return Ok(()) };
    stop(service);
    platform::replace_file(&config.env_path(), &earlier_settings)?;
    let outcome = match earlier_definition.map(|earlier| start(service, &earlier)) {
        Some(Ok(())) => "the earlier service runs again",
        Some(Err(_)) => "the earlier service is kept, but did not start either",
        None => {
            // There is no file if writing it was what failed.
            let _ = fs::remove_file(service.file());
            "nothing was changed"
        }
    };
    Err(failure.context(format!("the service was not installed, and {outcome}. `service install --print` shows it")))
}

pub async fn run(config: Config, out: Output, command: ServiceCommand) -> Result<()> {
    let current = service(&config, Platform::CURRENT, None)?;
    let file = current.file();
    match command {
        ServiceCommand::Install { print: true, platform, tunnel } => {
            let definition = service(&config, platform.unwrap_or(Platform::CURRENT), tunnel)?.definition();
            return Ok(io::stdout().write_all(definition.as_bytes())?);
        }
        ServiceCommand::Install { tunnel, .. } => {
            install(&config, &service(&config, Platform::CURRENT, tunnel)?).await?
        }
        ServiceCommand::Uninstall if file.exists() => {
            stop(&current);
            fs::remove_file(&file).with_context(|| format!("cannot remove {}", file.display()))?;
        }
        ServiceCommand::Uninstall | ServiceCommand::Status => {}
    }
    let is_running = serving::running(&config.home).is_some();
    let log = log_of(&config).display().to_string();
    let report =
        json!({ "installed": file.exists(), "running": is_running, "file": file.display().to_string(), "log": log });
    out.show(&report, |_| match (file.exists(), is_running) {
        (false, _) => "The service is not installed.".into(),
        (true, true) => format!("The service is installed, and the room is running. Its log is {log}"),
        (true, false) => format!("The service is installed. The room is starting, or has stopped: see {log}"),
    })
}
