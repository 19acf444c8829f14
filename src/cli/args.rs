//! The command line as a whole. Each group of commands is declared beside its code.

use std::{
    collections::HashMap,
    ffi::OsString,
    io::{self, Read, Write},
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

use anyhow::{Context, Result, ensure};
use clap::{
    Arg, CommandFactory, FromArgMatches, Parser, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use clap_complete::Shell;

use super::{
    agents::AgentCommand,
    audit::AuditCommand,
    changes::ChangesCommand,
    connect::Connect,
    consult::Consult,
    files::FileCommand,
    goal::Do,
    help,
    init::Init,
    notify::NotifyCommand,
    oauth::{ClientCommand, GrantCommand},
    overview::OverviewCommand,
    projects::ProjectCommand,
    redact::Redact,
    roles::RoleCommand,
    schedules::ScheduleCommand,
    service::ServiceCommand,
    stdio::Stdio,
    tasks::TaskCommand,
    topics::{CheckpointCommand, TopicCommand},
    transfer::Destination,
    worker::WorkerArgs,
};
use crate::{
    config::{HOME, SETTINGS, Setting, URL, span},
    domain::{record::event::Kind, spelling, time::Time},
    system::{clock, decode},
};

/// A room where AI agents from different vendors work together under one human owner
#[derive(Parser)]
#[command(name = crate::NAME, version, max_term_width = 110)]
pub struct Cli {
    /// Print JSON on a terminal too
    #[arg(long, global = true, display_order = 900)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Take a goal to a checked commit in this repository
    #[command(after_help = examples!("do 'Add CSV export'", "do --issue https://github.com/o/r/issues/7"))]
    Do(Do),
    /// Make this repository a project, with a worker for each installed agent
    #[command(after_help = examples!("init", "init --yes --check 'make lint test'"))]
    Init(Init),
    /// Run the room, creating it on the first start
    #[command(after_help = examples!("serve --tunnel", "serve --tunnel 'ngrok http {port} --log stdout'"))]
    Serve {
        /// Also run a tunnel: cloudflared, or this command, in which {url} and {port} stand for the server's
        #[arg(long, value_name = "COMMAND")]
        tunnel: Option<Option<String>>,
        /// Do not run the saved workers
        #[arg(long)]
        no_workers: bool,
        /// Outlive the terminal, which is how `do` and `open` start it
        #[arg(long, hide = true)]
        in_background: bool,
    },
    /// Stop the room that runs on this home, and its workers
    Stop,
    /// Create the home, the database and the tokens, without listening
    #[command(after_help = examples!("setup --home ./room"))]
    Setup {
        /// Without the default roles and agents
        #[arg(long)]
        empty: bool,
    },
    /// Check everything from the files to the public address
    Doctor,
    #[command(flatten)]
    Room(RoomCommand),
    /// Have a local agent or a model do tasks, with no chat open
    #[command(after_help = examples!(
        "worker chatgpt --backend codex --project all --jobs 2 --save",
        "worker sonnet --backend acp --root ~/project --allow edit,execute -- claude-agent-acp",
        "worker lint --backend command --root . -- ./answer.sh"
    ))]
    Worker(Box<WorkerArgs>),
    /// Be the room's MCP server on stdin and stdout, for a client that starts a command
    #[command(after_help = examples!("stdio claude", "stdio claude --like ask-chat-mcp --worker chatgpt"))]
    Stdio(Stdio),
    /// Start `serve` whenever you log in
    #[command(subcommand, after_help = examples!("service install", "service install --print --platform windows"))]
    Service(ServiceCommand),
    /// Load an export, or the folder of an Agent Handoff Bridge 0.5, into a room that has no content yet
    #[command(after_help = examples!(
        "import ../agent-handoff-bridge",
        "import room.jsonl --database-url postgres://bridge@localhost/bridge"
    ))]
    Import { path: PathBuf },
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(agent-bridge completions bash)")]
    Completions { shell: Shell },
}

#[derive(Subcommand)]
pub enum RoomCommand {
    /// Print what an agent's client needs to join the room
    #[command(after_help = examples!("connect codex", "connect engineering --client grok-cli"))]
    Connect(Connect),
    #[command(flatten)]
    Overview(OverviewCommand),
    #[command(flatten)]
    Task(TaskCommand),
    #[command(flatten)]
    Changes(ChangesCommand),
    /// Register the git repositories that work is done in, checked and landed
    #[command(subcommand, after_help = examples!("project add shop --prepare 'npm ci' --check 'npm test'"))]
    Project(ProjectCommand),
    /// Attach and fetch files
    #[command(subcommand, after_help = examples!("file add --task 3f9a1c logo.png", "file get 7d01be"))]
    File(FileCommand),
    /// Make tasks that recur
    #[command(subcommand)]
    #[command(after_help = examples!("schedule add morning --cron '0 8 * * 1-5' --to ops --title Check --instructions -"))]
    Schedule(ScheduleCommand),
    /// Ask a worker a question, and wait for the answer
    #[command(after_help = examples!("consult 'Can this deadlock?' --kind review_code --file src/queue.rs"))]
    Consult(Consult),
    /// Read and take part in discussions
    #[command(subcommand)]
    #[command(after_help = examples!("topic open --title 'What ships next?'", "topic show 1b12fa --follow"))]
    Topic(TopicCommand),
    /// Read and save a role's state
    #[command(subcommand, after_help = examples!("checkpoint list --role engineering"))]
    Checkpoint(CheckpointCommand),
    /// Manage identities and their tokens
    #[command(subcommand, after_help = examples!("agent add gemini --provider google --any-role", "agent rotate dot"))]
    Agent(AgentCommand),
    /// Manage roles and their profiles
    #[command(subcommand, after_help = examples!("role add design --profile design.md"))]
    Role(RoleCommand),
    /// Read and verify the audit log
    #[command(subcommand, after_help = examples!("audit head", "audit verify --head HASH"))]
    Audit(AuditCommand),
    /// Remove a record's text for good, leaving a marker and an audit event
    #[command(after_help = examples!("redact comment 412", "redact role design"))]
    Redact(Redact),
    /// Rebuild from the log what `doctor` found wrong, and finish an interrupted redaction
    Repair,
    /// Open the console, signed in by a link that works once
    Open {
        /// Only print the link
        #[arg(long)]
        print: bool,
    },
    /// Set the password of the console; read from stdin when that is not a terminal
    Password,
    /// See and revoke the connectors that signed in with OAuth
    #[command(subcommand, after_help = examples!("grant revoke 7c21e0"))]
    Grant(GrantCommand),
    /// Manage OAuth clients
    #[command(subcommand, after_help = examples!("client add Grok --redirect-uri https://example.com/callback"))]
    Client(ClientCommand),
    /// Be told when something needs you
    #[command(subcommand)]
    #[command(after_help = examples!(
        "notify add https://ntfy.sh/a-topic-nobody-can-guess",
        "notify add --command ./show-notice.sh --finished-jobs"
    ))]
    Notify(NotifyCommand),
    /// Copy a SQLite room, running or not, to one file
    #[command(after_help = examples!("backup bridge-monday.sqlite"))]
    Backup(Destination),
    /// Write the whole room as JSON Lines, for either engine to import
    #[command(after_help = examples!("export room.jsonl"))]
    Export(Destination),
}

/// The settings that were given as flags, by variable name.
pub type Flags = HashMap<String, String>;

/// Every command takes every setting, but only `serve --help` lists them all.
fn command() -> clap::Command {
    let listed = |setting| flag(setting).help_heading("Settings, which may also be variables or lines of .env");
    let program = Cli::command()
        .args(SETTINGS.iter().map(|setting| flag(setting).hide(*setting != HOME)))
        .mut_subcommand("serve", |serve| serve.args(SETTINGS.iter().map(listed)))
        .mut_subcommand("worker", |worker| worker.arg(flag(&URL)))
        .mut_subcommand("stdio", |stdio| stdio.arg(flag(&URL)));
    help::grouped(program)
}

fn flag(setting: &Setting) -> Arg {
    let default = setting.default.map(|default| format!(", default {default}")).unwrap_or_default();
    Arg::new(setting.flag)
        .long(setting.flag)
        .value_name(setting.value)
        .help(format!("{} [{}{default}]", setting.about, setting.variable()))
        .global(true)
        .display_order(800)
        .num_args(if setting.value == "BOOL" { 0..=1 } else { 1..=1 })
        .default_missing_value("true")
}

pub fn parse() -> (Cli, Flags) {
    let matches = command().get_matches_from(split_hyphenated(std::env::args_os().collect()));
    let flags = SETTINGS
        .iter()
        .filter_map(|setting| Some((setting.variable(), matches.get_one::<String>(setting.flag)?.clone())));
    (Cli::from_arg_matches(&matches).unwrap_or_else(|usage| usage.exit()), flags.collect())
}

/// Turns `topic-open` into `topic open`, where it is the command and not some option's value.
fn split_hyphenated(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let mut at = 1;
    while let Some(argument) = arguments.get(at).and_then(|argument| argument.to_str()).map(str::to_owned) {
        if let Some(flag) = argument.strip_prefix("--") {
            at += if SETTINGS.iter().any(|setting| setting.flag == flag) { 2 } else { 1 };
            continue;
        }
        if let Some((group @ ("topic" | "checkpoint"), command)) = argument.split_once('-') {
            arguments.splice(at..=at, [group.into(), command.into()]);
        }
        break;
    }
    arguments
}

pub fn print_completions(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), crate::NAME, &mut script);
    Ok(io::stdout().write_all(&script)?)
}

/// Parses a choice as generously as the tools do.
pub fn choice<T: strum::VariantNames + std::str::FromStr>(given: &str) -> Result<T, String> {
    spelling::variant("value", given).map_err(|refusal| refusal.message)
}

/// A text option: the text itself, or `-` for stdin.
#[derive(Clone)]
pub struct Text(String);

impl From<String> for Text {
    fn from(given: String) -> Self {
        Self(given)
    }
}

impl Text {
    pub fn read(self) -> Result<String> {
        static STDIN_IS_SPENT: AtomicBool = AtomicBool::new(false);
        if self.0 != "-" {
            return Ok(self.0);
        }
        ensure!(!STDIN_IS_SPENT.swap(true, Ordering::Relaxed), "only one option can be read from stdin");
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes).context("cannot read stdin")?;
        Ok(decode::text(&bytes).context("cannot read stdin")?.into_owned())
    }

    pub fn read_optional(given: Option<Self>) -> Result<Option<String>> {
        given.map(Self::read).transpose()
    }
}

pub fn kind_with_text() -> impl TypedValueParser<Value = Kind> {
    PossibleValuesParser::new(Kind::WITH_TEXT).try_map(|kind| choice(&kind))
}

/// The text of a file, or of stdin for `-`.
pub fn read_file(path: &Path) -> Result<String> {
    if path == Path::new("-") { Text::from("-".to_owned()).read() } else { decode::file(path) }
}

/// So long ago, or a date or time in this machine's zone.
pub fn moment(given: &str) -> Result<Time> {
    if let Ok(ago) = span(given) {
        return Ok(clock::now().minus(ago));
    }
    clock::parse(given).context("give a duration such as 24h or 7d, or a date such as 2026-01-31")
}

/// `''` stands for an empty list.
pub fn without_blanks(list: Vec<String>) -> Vec<String> {
    list.into_iter().filter(|item| !item.trim().is_empty()).collect()
}
