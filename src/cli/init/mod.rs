//! `init`: making this repository a project, with workers from the agents that are installed.

mod commands;
mod team;

use std::{path::Path, sync::Arc};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde_json::json;
use strum::VariantArray;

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
    },
    domain::{
        access::{directory::Directory, identity::Caller},
        jobs::check::CheckStatus,
        projects::{LandMode, Project},
        text,
    },
    room::{Room, Team, new_project_name},
    system::{
        git::{Git, Repository},
        sandbox::Sandbox,
    },
    worker::{self, Installed, Trial, Vendor},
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
    /// The error says why there is none.
    sandbox: Result<Sandbox>,
    is_agreed: bool,
}

/// The name of the repository's folder, as far as it can be a project's and is free.
fn name_for(root: &Path, directory: &Directory) -> Result<String> {
    let folder = root.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words: Vec<&str> = folder.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let plain = text::head(&words.join("-"), 24).trim_end_matches('-').to_owned();
    let stem = if plain.starts_with(|c: char| c.is_ascii_lowercase()) { plain } else { format!("repo-{plain}") };
    let stem = stem.trim_end_matches('-');
    let mut names = [stem.to_owned()].into_iter().chain((2..100).map(|number| format!("{stem}-{number}")));
    names
        .find_map(|name| new_project_name(&name, directory).ok())
        .context("no name is free. Use `agent-bridge project add`")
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
        let name = match files::containing(&config.home, here).await {
            Some(name) => name,
            None => name_for(repository.top(), &directory)?,
        };
        let known = directory.project(&name).cloned();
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
        if saved.is_none() {
            let commands::Commands { prepare, check } = commands::guess(&repository, &tip).await?;
            file = ProjectFile { root: repository.top().into(), prepare, check, ..file };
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
        Ok(Self {
            team: team::choose(&project.name, &installed, config, &directory),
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

    /// A line for each agent that is there and cannot work.
    fn obstacles(&self) -> Vec<String> {
        let line = |agent: &Installed| {
            let (what, remedy) = agent.obstacle?;
            Some(format!("{:?} {what}. Run `{remedy}`, and then `agent-bridge init`.", agent.vendor))
        };
        self.installed.iter().filter_map(line).collect()
    }

    fn why_there_is_no_team(&self) -> String {
        let mut lines = self.obstacles();
        if self.installed.is_empty() {
            lines.push("Install one of these, sign it in, and run this again:".into());
            lines
                .extend(Vendor::VARIANTS.iter().map(|it| format!("  {:<8}{}", format!("{it:?}"), it.how_to_install())));
        } else if lines.is_empty() {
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
            (
                "Check",
                Some(
                    file.check.clone().unwrap_or("none was found. `agent-bridge init --check COMMAND` sets one".into()),
                ),
            ),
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
        format!("{facts}\n{team}\n\n{}", self.obstacles().join("\n"))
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

    /// `None` if there is no check, or nothing to confine it.
    async fn try_check(&self, config: &Config) -> Result<Option<Trial>> {
        let sandbox = match (&self.file.check, &self.sandbox) {
            (Some(_), _) if self.file.grants.is_unconfined() => None,
            (Some(_), Ok(sandbox)) => Some(sandbox),
            (None, _) | (_, Err(_)) => return Ok(None),
        };
        output::warn(&text::reveal(&format!("Trying the check on {}…", self.project.branch)));
        worker::try_check(config, &self.project, &self.file, sandbox).await.map(Some)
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
        report["obstacles"] = self.obstacles().into();
        let Some(Trial { status, output }) = trial.context("the set-up is saved, but its check could not be tried")?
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
