//! Creating the room, and running it.

use std::{io, num::NonZeroU32, sync::Arc};

use anyhow::{Context, Result, anyhow};
use serde_json::json;
use tokio::net::TcpListener;

use tokio_util::sync::CancellationToken;

use super::{
    output::{self, Output},
    supervisor,
};
use crate::{
    config::{
        self, Config, Setting, env_file,
        serving::{self, Addresses, SharedAddresses, Signpost},
    },
    domain::{
        access::{identity::OWNER, token},
        error::error,
    },
    push::{self, Reach},
    room::{Issued, Room, Team},
    server::{self, App, Tunnel},
    system::platform,
};

/// Opens the database, creating the home and the tables if need be. The room may have no identities yet.
pub async fn open(config: &Config) -> Result<Arc<Room>> {
    let location = config.location()?;
    let limits = config.limits()?;
    let writable = platform::create_private_folder(&config.home).and_then(|()| tempfile::tempfile_in(&config.home));
    writable.with_context(|| {
        format!("cannot write to the home {}. Set BRIDGE_HOME to a folder of your own", config.home.display())
    })?;
    Ok(Room::open(location, limits).await?)
}

/// Saves tokens in `.env`, all but the owner's.
pub fn keep_tokens(config: &Config) -> impl FnOnce(&[Issued]) -> crate::domain::error::Result<()> + Send + use<> {
    let path = config.env_path();
    move |issued| {
        let lines: Vec<_> = issued
            .iter()
            .filter(|each| each.name != OWNER)
            .map(|each| (token::variable(&each.name), Some(each.token.expose())))
            .collect();
        env_file::update(&path, &lines).map_err(|cause| error!(Busy, "{cause:#}"))
    }
}

/// Saves in `.env` those of these settings that a flag or a variable gave. Says whether there were any.
pub fn keep_given<'a>(config: &Config, settings: impl IntoIterator<Item = &'a Setting>) -> Result<bool> {
    let given: Vec<_> = settings
        .into_iter()
        .map(Setting::variable)
        .filter_map(|name| Some((config.outside_file(&name)?, name)))
        .collect();
    let lines: Vec<_> = given.iter().map(|(value, name)| (name.clone(), Some(value.as_str()))).collect();
    if !lines.is_empty() {
        env_file::update(&config.env_path(), &lines)?;
    }
    Ok(!lines.is_empty())
}

/// Also says whether the room is new.
pub async fn open_or_set_up(config: &Config, team: Team) -> Result<(Arc<Room>, bool)> {
    let room = open(config).await?;
    let settings = config.clone();
    let is_new = room.set_up(team, move |variable| settings.variable(variable), keep_tokens(config)).await?;
    Ok((room, is_new))
}

pub async fn setup(config: Config, out: Output, is_empty: bool) -> Result<()> {
    let host: String = config.parsed(&config::HOST)?;
    let address = config::local_url(&host, config.parsed(&config::PORT)?);
    url::Url::parse(&address)
        .with_context(|| format!("BRIDGE_HOST cannot be {host:?}. Give a name or an IP address"))?;
    let (room, is_new) = open_or_set_up(&config, if is_empty { Team::OwnerOnly } else { Team::Default }).await?;
    room.close().await;
    let kept = keep_given(&config, &[config::HOST, config::PORT])?;
    let database = room.location().to_string();
    let env_path = config.env_path().display().to_string();
    out.show(
        &json!({
            "created": is_new,
            "home": config.home.display().to_string(),
            "database": database,
            "env_file": env_path,
        }),
        |_| {
            let news = match (is_new, kept) {
                (true, _) => "Created a room.",
                (false, true) => "The room exists already. Its address was saved.",
                (false, false) => "The room exists already, so nothing was changed.",
            };
            format!("{news}\n  Database  {database}\n  Tokens    {env_path}\n\nNext: agent-bridge serve")
        },
    )
}

/// The settings of `serve`, once each has been found valid.
pub struct Options {
    host: String,
    port: u16,
    public: Option<String>,
    allowed_origins: Vec<String>,
    rate_limit: Option<NonZeroU32>,
    callbacks: Reach,
}

impl Options {
    pub fn of(config: &Config) -> Result<Self> {
        config.limits()?;
        Ok(Self {
            host: config.parsed(&config::HOST)?,
            port: config.parsed(&config::PORT)?,
            public: config.public_url()?,
            allowed_origins: config.allowed_origins()?,
            rate_limit: NonZeroU32::new(config.parsed(&config::RATE_LIMIT)?),
            callbacks: if config.is_on(&config::ALLOW_PRIVATE_CALLBACKS)? { Reach::Anywhere } else { Reach::Public },
        })
    }
}

/// `tunnel` is `Some(None)` for a quick tunnel.
pub async fn serve(config: Config, tunnel: Option<Option<String>>, runs_workers: bool) -> Result<()> {
    let Options { host, port, public, allowed_origins, rate_limit, callbacks } = Options::of(&config)?;
    let tunnel = tunnel.map(|command| Tunnel::find(command.as_deref())).transpose()?;
    let stop_requested = platform::stop_requested()?;
    // Each waiter holds a socket, and the usual soft limit is 1,024 or less.
    if let Err(cause) = rlimit::increase_nofile_limit(65_536) {
        tracing::debug!(%cause, "the limit on open files stays as it is");
    }
    let listener = listen(&host, port).await?;
    let addresses =
        SharedAddresses::new(Addresses::new(config::local_url(&host, listener.local_addr()?.port()), public));
    let pushing = push::Settings { addresses: addresses.clone(), callbacks };
    let (room, is_new) = open_or_set_up(&config, Team::Default).await?;
    supervisor::clear_states(&config.home);
    // One that was left behind is not meant for this server.
    platform::remove_path(&serving::stop_request(&config.home))?;
    let signpost = Signpost::new(&config.home, config.worker_path())?;
    let app = App::new(
        room.clone(),
        server::Settings { home: config.home.clone(), addresses, allowed_origins, rate_limit, callbacks },
    );
    post(&signpost, &app);
    room.start_upkeep().await;
    // A closed stdout is no reason not to serve.
    let _ = output::say(&banner(&app, &config, is_new));

    let stopping = CancellationToken::new();
    let asked_to_stop = async {
        stopping.run_until_cancelled(stop_requested).await;
        tracing::info!("stopping, once the requests in flight are finished");
        stopping.cancel();
    };
    // The room outlasts its workers, so that they can report what they were doing.
    let workers = async {
        supervisor::run(&config, &app.addresses().local, runs_workers, &stopping).await;
        room.closing().cancel();
    };
    tokio::join!(
        asked_to_stop,
        workers,
        server::serve(listener, app.router(), room.closing()),
        run_tunnel(tunnel, &app, &signpost),
        push::run(room.clone(), pushing)
    );
    room.close().await;
    Ok(())
}

fn post(signpost: &Signpost, app: &App) {
    if let Err(cause) = signpost.post(&app.addresses()) {
        tracing::warn!(%cause, "other commands will not learn this server's address");
    }
}

async fn run_tunnel(tunnel: Option<Tunnel>, app: &App, signpost: &Signpost) {
    let Some(tunnel) = tunnel else { return };
    let on_change = |address: &str, earlier: Option<&str>| {
        let news = match earlier {
            Some(_) => "The public address has changed, so hosted agents must be connected again",
            None => "The tunnel is up",
        };
        post(signpost, app);
        let _ = output::say(&format!(
            "\n{news}: {address}/mcp\n  agent-bridge connect dot      what to paste into a hosted agent"
        ));
    };
    tunnel.supervise(app.shared_addresses(), app.room.closing(), on_change).await;
}

async fn listen(host: &str, port: u16) -> Result<TcpListener> {
    TcpListener::bind((host.trim_matches(['[', ']']), port)).await.map_err(|cause| match cause.kind() {
        io::ErrorKind::AddrInUse => anyhow!(
            "port {port} on {host} is already in use. Is a room running? If not, choose another with --port or \
             BRIDGE_PORT"
        ),
        _ => anyhow!("cannot listen on {host}, port {port}: {cause}. Check BRIDGE_HOST and BRIDGE_PORT"),
    })
}

fn banner(app: &App, config: &Config, is_new: bool) -> String {
    let Addresses { local, public, .. } = app.addresses();
    let mut banner = format!("Agent Bridge is listening on {local}/mcp\n");
    banner += &format!("  Console   {local}/\n");
    banner.extend(public.map(|url| format!("  Public    {url}/mcp\n")));
    banner += &format!(
        "  Database  {}{}\n  Tokens    {}\n",
        app.room.location(),
        if is_new { " (new)" } else { "" },
        config.env_path().display()
    );
    banner += "\nNext, in another terminal:\n";
    banner += "  agent-bridge do 'Add a test'  in a repository: have a goal planned, done, checked and landed\n";
    banner += "  agent-bridge connect codex    how to connect an agent (also dot, claude, engineering, …)\n";
    banner += "  agent-bridge open             the console; `password` lets other devices sign in\n";
    banner += "  agent-bridge status           who has connected\n";
    banner += "  agent-bridge inbox --follow   what needs you\n";
    banner
}
