//! Checks a room from its files out to its public address. Each failure names its fix.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    open_existing,
    output::{self, Output},
    redact::list_wrong_rows,
    supervisor,
};
use crate::{
    client::{Client, Failure},
    config::{self, Config},
    domain::{
        access::{
            directory::Directory,
            identity::{Caller, Class, Identity},
            token::{self, TokenHash},
        },
        error::Error,
        jobs::run::{ErrorType, Fitness},
        projects::{self, Project},
    },
    room::{Room, WrongRows},
    store::Location,
    system::{
        git::{Git, Repository},
        platform,
        sandbox::Sandbox,
    },
    worker::WITHOUT_A_SANDBOX,
};

#[derive(Serialize)]
struct Check {
    name: String,
    ok: bool,
    detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
}

/// What is wrong, and what to do about it.
type Finding = std::result::Result<String, (String, String)>;

#[derive(Default)]
struct Checks(Vec<Check>);

impl Checks {
    /// Says whether the check passed.
    fn add(&mut self, name: &str, finding: Finding) -> bool {
        let ok = finding.is_ok();
        let name = name.into();
        let (detail, fix) = finding.map_or_else(|(detail, fix)| (detail, Some(fix)), |detail| (detail, None));
        self.0.push(Check { name, ok, detail, fix });
        ok
    }
}

pub async fn run(config: Config, out: Output) -> Result<()> {
    let mut checks = Checks::default();
    checks.add("home", check_home(&config));
    checks.add("sandbox", Ok(describe_sandbox().await));
    let directory = check_database(&config, &mut checks).await;
    let addresses = config.addresses()?;
    let tokens = config.tokens_in_file();
    let a_good_token = tokens
        .iter()
        .map(|(_, token)| token)
        .find(|token| directory.as_ref().is_some_and(|known| known.knows(&TokenHash::of(token))));

    let fix = "Start it with `agent-bridge serve`, or check BRIDGE_HOST and BRIDGE_PORT.";
    if checks.add("server", check_address(&addresses.local, a_good_token, fix).await) {
        for (variable, token) in &tokens {
            checks.add(variable, check_token(&addresses.local, variable, token, directory.as_deref()).await);
        }
    }
    let agents = directory
        .iter()
        .flat_map(|known| &known.identities)
        .filter(|identity| identity.class != Class::Owner && !identity.revoked);
    for name in agents
        .map(|agent| &agent.name)
        .filter(|name| !tokens.iter().any(|(variable, _)| *variable == token::variable(name)))
    {
        checks.add(
            &token::variable(name),
            Err(("it is missing from .env".into(), format!("Put it back, or run `agent-bridge agent rotate {name}`."))),
        );
    }
    let public =
        match &addresses.public {
            Some(url) => check_address(
                url,
                a_good_token,
                &format!(
                    "Check that the tunnel or proxy runs and forwards to {}, and that BRIDGE_PUBLIC_URL is current.",
                    addresses.local
                ),
            )
            .await,
            None => Ok("none is set. Only hosted agents need one: `agent-bridge serve --tunnel`".into()),
        };
    checks.add("public address", public);

    let failed = checks.0.iter().filter(|check| !check.ok).count();
    out.show(&json!({ "ok": failed == 0, "checks": checks.0 }), |_| {
        let line = |check: &Check| match &check.fix {
            None => format!("ok    {}: {}\n", check.name, check.detail),
            Some(fix) => format!("FAIL  {}: {}\n      Fix: {fix}\n", check.name, check.detail),
        };
        checks.0.iter().map(line).collect()
    })?;
    ensure!(failed == 0, "{failed} of {} checks failed", checks.0.len());
    Ok(())
}

fn check_home(config: &Config) -> Finding {
    let home = config.home.display();
    if !config.home.is_dir() {
        return Err((format!("{home} does not exist"), "Run `agent-bridge setup`, or check BRIDGE_HOME.".into()));
    }
    if let Err(cause) = tempfile::tempfile_in(&config.home) {
        return Err((
            format!("{home} cannot be written: {cause}"),
            "Run as the account that owns it, or set BRIDGE_HOME.".into(),
        ));
    }
    let database = if let Ok(Location::Sqlite(path)) = config.location() { Some(path) } else { None };
    let paths = [Some(config.home.clone()), Some(config.env_path()), database];
    let fixes: Vec<String> = paths.iter().flatten().map(Path::new).filter_map(platform::how_to_make_private).collect();
    if fixes.is_empty() {
        Ok(home.to_string())
    } else {
        Err(("its permissions let other accounts in".into(), fixes.join("; ")))
    }
}

async fn check_database(config: &Config, checks: &mut Checks) -> Option<std::sync::Arc<Directory>> {
    let room = match open_existing(config).await {
        Ok(room) => room,
        Err(cause) => {
            checks.add(
                "database",
                Err((
                    format!("{cause:#}"),
                    "Check BRIDGE_DB_PATH or BRIDGE_DATABASE_URL, run `agent-bridge setup`, or restore a backup."
                        .into(),
                )),
            );
            return None;
        }
    };
    checks.add("database", Ok(room.location().to_string()));
    let verified = room.verify(&Caller::owner(), None, &output::progress()).await;
    let fix = "Find out who changed the database, and restore the newest backup that verifies.";
    let wrong_rows = room.wrong_rows(&Caller::owner()).await;
    let is_chain_whole = checks.add(
        "audit chain",
        verified
            .map(|verified| format!("{} events verify", verified.events))
            .map_err(|fault| (fault.message, fix.into())),
    );
    if is_chain_whole || wrong_rows.is_ok() {
        checks.add("inbox and viewers", check_derived_rows(wrong_rows));
    }
    checks.add("redactions", check_redactions(&room).await);
    for project in room.projects(&Caller::owner()).await.unwrap_or_default() {
        checks.add(&format!("project {}", project.name), check_project(&project, &config.home).await);
    }
    if room.directory().await.is_ok_and(|directory| directory.identities.iter().any(Identity::is_worker)) {
        checks.add("git", check_git().await);
    }
    check_workers(&room, config, checks).await;
    let directory = room.directory().await.ok();
    room.close().await;
    directory
}

/// Having none is no failure, since not every back end needs one. A worker that does fails its own check.
async fn describe_sandbox() -> String {
    match Sandbox::find(&std::env::temp_dir()).await {
        Ok(sandbox) => format!(
            "{sandbox} keeps jobs from your files, processes and sockets. Its limits:\n{}",
            sandbox.shortcomings().iter().map(|limit| format!("      - {limit}")).collect::<Vec<_>>().join("\n")
        ),
        Err(why) => {
            format!("none, since {why}. Only APIs, Codex and ACP agents that just edit can work. {WITHOUT_A_SANDBOX}")
        }
    }
}

async fn check_git() -> Finding {
    Git::version().await.map_err(|cause| (format!("{cause:#}"), "Get it from https://git-scm.com/downloads.".into()))
}

async fn check_project(project: &Project, home: &Path) -> Finding {
    let Project { name, branch, .. } = project;
    let looking = async {
        let file = config::projects::read(home, name)?;
        let root = &file.root;
        let folder = root.display();
        let repository =
            Repository::containing(root).await.with_context(|| format!("{folder} is no git repository"))?;
        ensure!(repository.find_commit(&project.repository).await?.is_some(), "{folder} is now another repository");
        ensure!(repository.branch_tip(branch).await?.is_some(), "{folder} has no branch {branch}");
        ensure!(file.check.is_some() || !project.is_checked, "this home lacks its check command");
        Ok(format!("{branch} in {folder}, {}", if project.is_checked { "checked" } else { "with no check" }))
    };
    let worker = supervisor::state(home, projects::worker_name(name));
    if worker.problem.is_some() {
        return Err((format!("its worker {}", worker.summary()), "Mend that, and `serve` starts it again.".into()));
    }
    let fix = format!("Correct it with `agent-bridge project set {name} --root DIR --branch BRANCH --check COMMAND`.");
    looking.await.map_err(|cause: anyhow::Error| (cause.to_string(), fix))
}

fn check_derived_rows(wrong_rows: Result<WrongRows, Error>) -> Finding {
    let fix = "Rebuild them with `agent-bridge repair`.".to_owned();
    match wrong_rows {
        Ok(rows) if rows.is_empty() => Ok("they agree with the log".into()),
        Ok(rows) => Err((format!("rows disagree with the log: {}", list_wrong_rows(&rows)), fix)),
        Err(cause) => Err((cause.message, fix)),
    }
}

async fn check_redactions(room: &Room) -> Finding {
    let fix = "Run `agent-bridge repair`, with some free space on the disk and no backup running.";
    if room.is_scrub_owed(&Caller::owner()).await.map_err(|cause| (cause.message, fix.into()))? {
        return Err(("one is not finished, so its text may still be in the database's files".into(), fix.into()));
    }
    let mut detail = "none is unfinished".to_owned();
    for copy in room.location().copies_before_upgrades() {
        detail += &format!(". The next one deletes {}, a copy from before an upgrade", copy.display());
    }
    Ok(detail)
}

async fn who_am_i(client: &Client) -> std::result::Result<String, Failure> {
    let status: Value = client.call("bridge_status", &json!({})).await?;
    Ok(status["you"]["name"].as_str().unwrap_or_default().into())
}

/// A token goes only to an address that has first answered as a room.
async fn check_address(url: &str, token: Option<&String>, fix: &str) -> Finding {
    let failed = |cause: String| (format!("{url}: {cause}"), fix.to_owned());
    let client = Client::new(url, token.map_or("", String::as_str)).map_err(|cause| failed(cause.to_string()))?;
    client.check_health().await.map_err(|cause| failed(cause.to_string()))?;
    match who_am_i(&client).await {
        Ok(_) => Ok(format!("{url} answers MCP calls")),
        Err(Failure::Unauthorized) if token.is_none() => {
            Ok(format!("{url} answers, but there is no valid token to call it with"))
        }
        Err(Failure::Unauthorized) => {
            Err(failed("a valid token is refused, so it is another room or the Authorization header is dropped".into()))
        }
        Err(cause) => Err(failed(cause.to_string())),
    }
}

async fn check_token(url: &str, variable: &str, token: &str, directory: Option<&Directory>) -> Finding {
    let identity = directory
        .and_then(|known| known.identities.iter().find(|identity| token::variable(&identity.name) == variable));
    let fix = identity.map_or("No identity has this name: remove the line from .env.".into(), |identity| {
        format!(
            "After a restore, copy it from the old .env. Otherwise run `agent-bridge agent rotate {0}`, then \
             `agent-bridge connect {0}`.",
            identity.name
        )
    });
    let client = Client::new(url, token).map_err(|cause| (cause.to_string(), fix.clone()))?;
    match who_am_i(&client).await {
        Ok(name) if token::variable(&name) == variable => Ok(format!("calls as {name}")),
        Ok(name) => Err((format!("it is the token of {name}"), fix)),
        Err(cause) => Err((cause.to_string(), fix)),
    }
}

/// A worker that is run by hand now and then may be absent, unless roles count on it.
async fn check_workers(room: &Room, config: &Config, checks: &mut Checks) {
    let saved = supervisor::states(config);
    let agents = room.agents(&Caller::owner()).await.unwrap_or_default();
    for agent in agents.iter().filter(|agent| agent.identity.is_worker() && !agent.identity.revoked) {
        let name = &agent.identity.name;
        let state = agent.worker_state().into_iter().chain(agent.duties()).collect::<Vec<_>>().join(", ");
        let saved = saved.iter().find(|saved| saved.name == *name);
        let start = if saved.is_some() {
            "It starts with the room. Run `agent-bridge serve`, or see `agent-bridge service status`.".into()
        } else {
            format!("Start it with `agent-bridge worker {name} --backend …`, and add --save to have `serve` run it.")
        };
        let readiness = agent.worker.as_ref().map(|worker| worker.readiness);
        let finding = match saved.filter(|saved| saved.problem.is_some()) {
            Some(failing) => Err((failing.summary(), "Mend that, and `serve` starts it again.".into())),
            None if agent.ready == Some(true) => Ok(state),
            None if readiness == Some(Fitness::Failing(ErrorType::Quota)) => {
                Ok(format!("{state}. It goes on by itself, or at once after `agent-bridge agent resume {name}`"))
            }
            None if !agent.is_absent_worker() => Err((
                state,
                agent.worker.as_ref().and_then(|worker| worker.detail.clone()).unwrap_or("Look at its log.".into()),
            )),
            None if saved.is_some() || !agent.terms.covers.is_empty() => Err(("it is not running".into(), start)),
            None => Ok(format!("not running. {start}")),
        };
        checks.add(&format!("worker {name}"), finding);
    }
}
