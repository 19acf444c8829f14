//! `init`: making this repository a project, with workers from the agents that are installed.

mod commands;
pub mod place;
mod team;

use std::{env, path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;
use strum::VariantArray;
use tokio_util::sync::CancellationToken;

use self::team::Member;
use super::{
    Session,
    asking::Keyboard,
    output::{self, Output},
    projects::{ProjectView, identify},
    render, serve,
};
use crate::{
    config::{
        Config,
        grants::Grants,
        projects::{self as files, ProjectFile},
        serving,
    },
    domain::{
        access::identity::Caller,
        jobs::check::CheckStatus,
        projects::{LandMode, Project},
        text,
    },
    room::{Room, Team},
    system::{
        git::{Git, Repository},
        platform,
        sandbox::Sandbox,
    },
    worker::{self, DryRun, Installed, Vendor},
};

const WITHOUT_A_SANDBOX: &str = "Without one, no check runs, and only Codex runs commands, in a sandbox of its own. \
    Unconfined, every job and check can do all that your account can. To get a sandbox, install bubblewrap on Linux, \
    or use WSL2 on Windows.";

#[derive(Args, Default)]
pub struct Init {
    /// Ask nothing. It never stands for --unconfined
    #[arg(long, short)]
    yes: bool,
    /// What must pass on each change; '' for nothing [default: guessed from the repository]
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// What gets a checkout ready, such as 'npm ci'; '' for nothing [default: guessed]
    #[arg(long, value_name = "COMMAND")]
    prepare: Option<String>,
    #[command(flatten)]
    grants: Grants,
}

impl Init {
    pub fn new(yes: bool) -> Self {
        Self { yes, ..Self::default() }
    }
}

/// All that `init` would save.
pub struct Proposal {
    project: Project,
    file: ProjectFile,
    /// The room has the project already.
    is_known: bool,
    is_project_changed: bool,
    team: Vec<Member>,
    installed: Vec<Installed>,
    /// A line for each thing that would keep work from being done, with what mends it.
    obstacles: Vec<String>,
    /// The error says why there is none.
    sandbox: Result<Sandbox>,
    is_agreed: bool,
}

async fn obstacles(installed: &[Installed], team: &[Member], repository: &Repository, home: &Path) -> Vec<String> {
    let of_agent = |agent: &Installed| {
        let (what, remedy) = agent.obstacle?;
        Some(format!("{:?} {what}. Run `{remedy}`, and then `agent-bridge init`.", agent.vendor))
    };
    let mut lines: Vec<String> = installed.iter().filter_map(of_agent).chain(team::gaps_in(team)).collect();
    if !repository.has_an_author().await {
        lines.push(
            "Git lacks your name, so nothing can land. Set `user.name` and `user.email` with `git config`.".into(),
        );
    }
    if let (Some(theirs), Some(ours)) = (serving::worker_path(home), env::var_os("PATH"))
        && let Some(lacking) = env::split_paths(&ours).find(|ours| env::split_paths(&theirs).all(|it| it != *ours))
    {
        lines.push(format!(
            "The running room lacks {} of this shell's PATH. If jobs need that, run `agent-bridge stop` and start it from here.",
            lacking.display()
        ));
    }
    lines
}

impl Proposal {
    /// Looks at this repository and this machine, and changes nothing.
    pub async fn make(config: &Config, room: Option<&Room>, given: Init) -> Result<Self> {
        Git::version().await?;
        let here = Path::new(".");
        let repository = Repository::containing(here).await.context("this folder is not in a git repository")?;
        let directory = match room {
            Some(room) => room.directory().await?,
            None => Arc::default(),
        };
        let known = match place::saved_for(&repository, &config.home, &directory).await? {
            None => place::moved_to(&repository, &config.home, &directory).await?,
            saved => saved,
        };
        let name = match &known {
            Some(known) => known.name.clone(),
            None => place::name_for(&repository, &config.home, &directory).await?,
        };
        let branch = match &known {
            Some(known) => known.branch.clone(),
            None => {
                repository.current_branch().await?.context("no branch is checked out. Switch to the one to work on")?
            }
        };
        let tip = repository.branch_tip(&branch).await?;
        let tip =
            tip.with_context(|| format!("the branch {branch} has no commit for agents to start from. Commit first"))?;

        let saved = if known.is_some() { files::read(&config.home, &name).ok() } else { None };
        let mut file = saved.clone().unwrap_or_default();
        if !file.root.exists() {
            file.root = repository.top().into();
        }
        if saved.is_none() {
            let commands::Commands { prepare, check } = commands::guess(&repository, &tip).await?;
            file = ProjectFile { prepare, check, ..file };
        }
        let given_or = |given: Option<String>, found| given.or(found).filter(|command| !command.trim().is_empty());
        file.prepare = given_or(given.prepare, file.prepare);
        file.check = given_or(given.check, file.check);
        file.grants = given.grants.checked(&config.home)?.or(file.grants);

        let is_checked = file.check.is_some();
        let project = match known.clone() {
            Some(known) => Project { is_checked, ..known },
            None => {
                let repository = identify(&repository, &branch).await?;
                Project { name, repository, branch, is_checked, land: LandMode::default(), notes: None }
            }
        };
        let scratch = tempfile::tempdir()?;
        let (installed, sandbox) = tokio::join!(worker::installed_agents(config), Sandbox::find(scratch.path()));
        let team = team::choose(&project.name, &installed, config, &directory);
        Ok(Self {
            obstacles: obstacles(&installed, &team, &repository, &config.home).await,
            team,
            is_known: known.is_some(),
            is_project_changed: known.as_ref() != Some(&project) || json!(saved) != json!(file),
            is_agreed: given.yes,
            project,
            file,
            installed,
            sandbox,
        })
    }

    pub fn has_a_team(&self) -> bool {
        !self.team.is_empty()
    }

    fn is_news(&self) -> bool {
        self.is_project_changed || self.team.iter().any(|member| member.is_changed)
    }

    fn why_there_is_no_team(&self) -> String {
        let mut lines = self.obstacles.clone();
        if self.installed.is_empty() {
            lines.push("Install one of these, sign it in, and run this again:".into());
            lines
                .extend(Vendor::VARIANTS.iter().map(|it| format!("  {:<8}{}", format!("{it:?}"), it.how_to_install())));
        } else if self.installed.iter().all(|agent| agent.obstacle.is_none()) {
            lines.push("Their workers are revoked, or saved for other folders. See `agent-bridge status`.".into());
        }
        format!("no agent on this machine can work, so nothing was saved.\n{}", lines.join("\n"))
    }

    fn page(&self, home: &Path) -> String {
        let Self { project, file, .. } = self;
        let sandbox = match &self.sandbox {
            _ if file.grants.is_unconfined() => "none: jobs and checks can do all that your account can".into(),
            Ok(sandbox) => {
                format!("{}: a job reaches its own checkout, and none of your other files", sandbox.mechanism())
            }
            Err(why) => format!("none, since {why}"),
        };
        let facts = [
            ("Project", Some(format!("{}, in {}", project.name, file.root.display()))),
            ("Branch", Some(project.branch.clone())),
            ("Prepare", file.prepare.clone()),
            ("Check", Some(file.check.clone().unwrap_or("none. `agent-bridge init --check COMMAND` sets one".into()))),
            ("Sandbox", Some(sandbox)),
            ("Grants", Some(file.grants.lines().join(" ")).filter(|grants| !grants.is_empty())),
            ("Home", Some(format!("{}; your repository is not changed", home.display()))),
        ];
        let facts: String =
            facts.into_iter().filter_map(|(name, value)| Some(format!("{name:<9}{}\n", value?))).collect();
        let row = |member: &Member| {
            let agent = member.vendor.map(|vendor| format!("{vendor:?}")).unwrap_or_default();
            [member.name.clone(), agent, member.duties(), if member.is_changed { "" } else { "saved already" }.into()]
        };
        let team = render::table(["WORKER", "AGENT", "DOES", ""], self.team.iter().map(row), "");
        format!("{facts}\n{team}\n\n{}", self.obstacles.join("\n"))
    }

    /// Shows it, and asks whatever `--yes` has not answered.
    async fn agree(&mut self, config: &Config, out: Output, mut keyboard: Option<&mut Keyboard>) -> Result<()> {
        ensure!(self.has_a_team(), self.why_there_is_no_team());
        let page = self.page(&config.home);
        if out.is_json() {
            output::warn(&text::reveal(page.trim_end()))
        } else {
            output::say(&page)?
        }
        if self.sandbox.is_err() && !self.file.grants.is_unconfined() {
            output::warn(&format!("\nThis machine has no sandbox. {WITHOUT_A_SANDBOX}"));
            match (keyboard.as_deref_mut(), self.is_agreed) {
                (Some(keyboard), false) => {
                    if keyboard.confirm("Run this project's jobs and checks unconfined?").await? {
                        self.file.grants.unconfined = Some(true);
                        self.is_project_changed = true;
                    }
                }
                _ => output::warn("Nothing runs unconfined unless you say so, with `agent-bridge init --unconfined`."),
            }
        }
        match keyboard {
            _ if self.is_agreed || !self.is_news() => {}
            Some(keyboard) => ensure!(keyboard.confirm("Save this set-up?").await?, "nothing was saved"),
            None => bail!("nothing was saved, since there is no terminal to ask on. Give --yes to agree to this"),
        }
        Ok(())
    }

    /// `None` if there is no check or nothing to confine it, or if the owner skips it.
    async fn try_check(&self, config: &Config) -> Result<Option<DryRun>> {
        let sandbox = match (&self.file.check, &self.sandbox) {
            (Some(_), _) if self.file.grants.is_unconfined() => None,
            (Some(_), Ok(sandbox)) => Some(sandbox),
            (None, _) | (_, Err(_)) => return Ok(None),
        };
        let (stop, stop_requested) = (CancellationToken::new(), platform::stop_requested()?);
        output::warn(&text::reveal(&format!("Trying the check on {}. Ctrl-C skips that.", self.project.branch)));
        let clock = ProgressBar::new_spinner().with_style(ProgressStyle::with_template("{spinner} {elapsed}")?);
        clock.enable_steady_tick(Duration::from_millis(250));
        let skipping = async {
            stop_requested.await;
            stop.cancel();
            std::future::pending().await
        };
        let trying = worker::try_check(config, &self.project, &self.file, sandbox, &stop);
        let trial = tokio::select! { trial = trying => trial, never = skipping => never };
        clock.finish_and_clear();
        if stop.is_cancelled() { Ok(None) } else { trial.map(Some) }
    }

    /// Asks, saves, and tries the check. Gives the room, which it creates if need be, and what to print as JSON.
    pub async fn carry_out(
        mut self,
        config: Config,
        room: Option<Arc<Room>>,
        out: Output,
        keyboard: Option<&mut Keyboard>,
    ) -> Result<(Session, serde_json::Value)> {
        self.agree(&config, out, keyboard).await?;
        let room = match room {
            Some(room) => room,
            None => serve::open_or_set_up(&config, Team::Default).await?.0,
        };
        let session = Session { room, owner: Caller::owner(), config, out };
        session.save_team(&self.team).await?;
        // The check comes first, while no worker of the project can have its checkout.
        let trial = self.try_check(&session.config).await;
        let project = session.save_project(self.project.clone(), &self.file, self.is_known).await?;

        let mut report = json!({ "project": ProjectView::new(project, &session.config.home), "workers": self.team });
        report["obstacles"] = json!(self.obstacles);
        let Some(DryRun { status, output }) = trial.context("the set-up is saved, but its check could not be tried")?
        else {
            return Ok((session, report));
        };
        let advice = "If the guess is wrong, give your own: `agent-bridge init --prepare COMMAND --check COMMAND`";
        match status {
            CheckStatus::Passed => output::warn("The check passes."),
            CheckStatus::Failed => output::warn(&format!(
                "{}warning: the check fails on the branch as it is, and no change will pass that does not mend it. {advice}.",
                render::quote(&output)
            )),
            _ => bail!("the set-up is saved, but its check could not run:\n{}{advice}", render::quote(&output)),
        }
        report["check"] = json!({ "status": status, "output": output });
        Ok((session, report))
    }
}

pub async fn run(config: Config, out: Output, given: Init) -> Result<()> {
    let room = super::open_if_any(&config).await?;
    let proposal = Proposal::make(&config, room.as_deref(), given).await?;
    let (session, report) = proposal.carry_out(config, room, out, Keyboard::open(out, false).as_mut()).await?;
    session.room.close().await;
    out.show(&report, |_| "All is set up. Next: agent-bridge do \"what you want\"".into())
}
