//! The owner's commands. They open the database directly, so they work whether or not the server runs.

/// For the end of a command's `--help`.
macro_rules! examples {
    ($line:literal) => { concat!("Example:\n  agent-bridge ", $line) };
    ($($line:literal),+ $(,)?) => { concat!("Examples:", $("\n  agent-bridge ", $line),+) };
}

mod agents;
mod args;
mod asking;
mod audit;
mod background;
mod changes;
mod connect;
mod consult;
mod doctor;
mod files;
mod follow;
mod goal;
mod help;
mod init;
mod legacy;
mod logs;
mod notify;
mod oauth;
mod output;
mod overview;
mod plugin;
mod projects;
mod prune;
mod redact;
mod render;
mod roles;
mod running;
mod saved;
mod schedules;
mod serve;
mod service;
mod stdio;
mod steps;
mod supervisor;
mod task_page;
mod tasks;
mod topics;
mod transfer;
mod worker;

use std::{io, path::Path, process::ExitCode, sync::Arc};

use anyhow::{Context, Result};
use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    fmt::writer::BoxMakeWriter,
    prelude::*,
};

use self::{
    args::{Command, RoomCommand},
    output::Output,
};
use crate::{
    config::{self, Config},
    domain::{access::identity::Caller, text},
    room::Room,
    store::Location,
    system::{log_file::LogFile, platform},
};

/// How many rows a list shows to a person. JSON has them all.
const SCREENFUL: usize = 50;
const FOLLOW_SECONDS: u64 = 3600;
/// This is what Unix gives a main thread. Windows gives it as little as 1 MiB, which a worker's job overflows.
const STACK_BYTES: usize = 8 << 20;

/// What a command that works on an existing room has at hand.
struct Session {
    room: Arc<Room>,
    owner: Caller,
    config: Config,
    out: Output,
}

pub fn main() -> ExitCode {
    match std::thread::Builder::new().stack_size(STACK_BYTES).spawn(run_command_line) {
        // A panic has printed its own message.
        Ok(thread) => thread.join().unwrap_or(ExitCode::FAILURE),
        Err(cause) => {
            output::warn(&format!("error: cannot start a thread: {cause}"));
            ExitCode::FAILURE
        }
    }
}

fn run_command_line() -> ExitCode {
    let (cli, flags) = args::parse();
    let outcome = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(run(cli.command, flags, Output::new(cli.json)));
        runtime.shutdown_background();
        outcome
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // The reader of our output, such as `head`, has had enough.
        Err(cause)
            if cause.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(cause) => {
            output::warn(&text::reveal(&format!("error: {cause:#}")));
            ExitCode::FAILURE
        }
    }
}

async fn run(command: Command, flags: args::Flags, out: Output) -> Result<()> {
    if let Command::Completions { shell } = command {
        return args::print_completions(shell);
    }
    let given = Config::before_file(flags)?;
    let config = match given.reloaded() {
        Ok(config) => config,
        // It reads the file for each call, and tells its client what is wrong.
        Err(_) if matches!(command, Command::Stdio(_)) => given,
        Err(cause) => {
            // Nobody sees a service's stderr.
            if given.get(&config::LOG_FILE).is_some() && start_logging(&given).is_ok() {
                tracing::error!("{cause:#}");
            }
            return Err(cause);
        }
    };
    start_logging(&config)?;
    match command {
        Command::Do(given) => goal::run(config, out, given).await,
        Command::Init(given) => init::run(config, out, given).await,
        Command::Stop => background::stop(&config, out).await,
        Command::Serve { tunnel, no_workers, in_background } => {
            if in_background {
                platform::leave_terminal()?;
            }
            let is_logged_to_file = config.get(&config::LOG_FILE).is_some();
            let served = serve::serve(config, tunnel, !no_workers).await;
            if let (Err(cause), true) = (&served, is_logged_to_file) {
                tracing::error!("{cause:#}");
            }
            served
        }
        Command::Stdio(arguments) => stdio::run(config, arguments).await,
        Command::Service(command) => service::run(config, out, command).await,
        Command::Worker(arguments) => worker::run(config, out, *arguments).await,
        Command::Doctor => doctor::run(config, out).await,
        Command::Import { path } if path.is_dir() => legacy::import(config, out, &path).await,
        Command::Setup { empty } => serve::setup(config, out, empty).await,
        Command::Import { path } => transfer::import(config, out, &path).await,
        Command::Completions { .. } => Ok(()),
        Command::Room(RoomCommand::Project(projects::ProjectCommand::Run { name, supervised })) => {
            running::run_project(config, name, supervised).await
        }
        Command::Room(RoomCommand::Project(command)) if has_only_a_remote_room(&config)? => {
            projects::run_without_room(&config, out, command).await
        }
        Command::Room(command) => {
            let session = Session { room: open_existing(&config).await?, owner: Caller::owner(), config, out };
            let outcome = session.run(command).await;
            session.room.close().await;
            outcome
        }
    }
}

/// Whether this is the home of a worker on another machine.
fn has_only_a_remote_room(config: &Config) -> Result<bool> {
    let has_no_database = matches!(config.location()?, Location::Sqlite(path) if !path.exists());
    Ok(has_no_database && config.get(&config::URL).is_some())
}

/// A mistyped home must not look like an empty room.
async fn open_existing(config: &Config) -> Result<Arc<Room>> {
    let location = config.location()?;
    open_if_any(config).await?.with_context(|| {
        format!(
            "there is no room in {location} yet. Run `agent-bridge setup` or `agent-bridge serve`, or check BRIDGE_HOME"
        )
    })
}

async fn open_if_any(config: &Config) -> Result<Option<Arc<Room>>> {
    let location = config.location()?;
    if matches!(&location, Location::Sqlite(path) if !path.exists()) {
        return Ok(None);
    }
    Ok(Some(Room::open(location, config.limits()?).await?).filter(|room| room.is_set_up()))
}

/// Only our own events are logged: a library's could hold a request, token and all.
fn start_logging(config: &Config) -> Result<()> {
    let filter = Targets::new().with_target(env!("CARGO_CRATE_NAME"), config.parsed::<LevelFilter>(&config::LOG)?);
    let writer = match config.get(&config::LOG_FILE) {
        Some(given) => {
            let file = LogFile::open(config::resolve_path(&config.home, &given))
                .context("BRIDGE_LOG_FILE cannot be written")?;
            BoxMakeWriter::new(std::sync::Mutex::new(file))
        }
        None => BoxMakeWriter::new(io::stderr),
    };
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(writer)
        .with_target(false)
        .with_ansi(false)
        .log_internal_errors(false);
    let lines = match config.parsed::<String>(&config::LOG_FORMAT)?.to_lowercase().as_str() {
        "text" => lines.boxed(),
        "json" => lines.json().flatten_event(true).boxed(),
        _ => anyhow::bail!("BRIDGE_LOG_FORMAT must be text or json"),
    };
    Ok(tracing_subscriber::registry().with(lines).with(filter).try_init()?)
}

impl Session {
    /// The owner, for a command that makes a task and so may take its project from the working folder.
    async fn owner_here(&self) -> Caller {
        let working_project = config::projects::containing(&self.config.home, Path::new(".")).await;
        Caller { working_project, ..self.owner.clone() }
    }

    fn list_limit(&self, given: Option<usize>) -> usize {
        given.unwrap_or(if self.out.is_json() { usize::MAX } else { SCREENFUL })
    }

    fn mention_more(&self, has_more: bool) {
        if has_more && !self.out.is_json() {
            output::warn("There are more: raise --limit.");
        }
    }

    async fn run(&self, command: RoomCommand) -> Result<()> {
        match command {
            RoomCommand::Overview(command) => self.overview(command).await,
            RoomCommand::Task(command) => self.task(command).await,
            RoomCommand::Changes(command) => self.changes(command).await,
            RoomCommand::Project(command) => self.project(command).await,
            RoomCommand::File(command) => self.file(command).await,
            RoomCommand::Schedule(command) => self.schedule(command).await,
            RoomCommand::Connect(connect) => self.connect(connect).await,
            RoomCommand::Consult(consult) => self.consult(consult).await,
            RoomCommand::Notify(command) => self.notify(command).await,
            RoomCommand::Grant(command) => self.grant(command).await,
            RoomCommand::Client(command) => self.client(command).await,
            RoomCommand::Topic(command) => self.topic(command).await,
            RoomCommand::Checkpoint(command) => self.checkpoint(command).await,
            RoomCommand::Backup(destination) => self.backup(destination).await,
            RoomCommand::Export(destination) => self.export(destination).await,
            RoomCommand::Agent(command) => self.agent(command).await,
            RoomCommand::Open { print } => self.open_console(print).await,
            RoomCommand::Password => self.password().await,
            RoomCommand::Role(command) => self.role(command).await,
            RoomCommand::Audit(command) => self.audit(command).await,
            RoomCommand::Redact(redact) => self.redact(redact).await,
            RoomCommand::Repair => self.repair().await,
        }
    }
}
