//! Registering the repositories that the room works on.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;

use super::{
    Session,
    args::{Text, choice},
    output::{self, Output},
    render, serve,
};
use crate::{
    config::{
        self, Config, env_file,
        grants::Grants,
        projects::{self as files, ProjectFile},
    },
    domain::{
        access::{identity, token},
        jobs::changes::ObjectId,
        projects::{self, LandMode, Project},
    },
    room::new_project_name,
    system::{
        forge::{self, Forge},
        git::Repository,
    },
    worker,
};

#[derive(Subcommand)]
pub enum ProjectCommand {
    /// Register a git repository, by default this one
    Add(Box<ProjectArgs>),
    /// Change the options that are given
    Set(Box<ProjectArgs>),
    /// List the projects, with their folders
    List,
    /// Show a project
    Show { name: String },
    /// Remove a project; its repository and its finished tasks stay
    Remove { name: String },
    /// Check and land a project's work from this home, which `serve` otherwise does
    Run {
        name: String,
        /// Stop when stdin closes, which is how `serve` ends its workers
        #[arg(long, hide = true)]
        supervised: bool,
    },
}

#[derive(Args)]
pub struct ProjectArgs {
    name: String,
    /// A folder in the repository [default: this one]
    #[arg(long, value_name = "DIR")]
    root: Option<String>,
    /// What jobs start from and land on [default: the branch that is checked out now]
    #[arg(long, value_name = "BRANCH")]
    branch: Option<String>,
    /// What a shell runs in each checkout before its job, such as 'npm ci'; '' for nothing
    #[arg(long, value_name = "COMMAND")]
    prepare: Option<String>,
    /// What must pass on each change before its review, and again before it lands, such as 'npm test'; '' for nothing
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// The longest that a check may take, with its --prepare [default: 30m]
    #[arg(long, value_name = "DURATION", value_parser = |given: &str| config::duration(given).map(|_| given.to_owned()))]
    check_timeout: Option<String>,
    /// What accepting a result does: branch, pull-request or manual [default: branch]
    #[arg(long, value_name = "HOW", value_parser = choice::<LandMode>)]
    land: Option<LandMode>,
    /// For pull requests: the repository's page, if its remote's address does not lead there; '' for none
    #[arg(long, value_name = "URL")]
    forge: Option<String>,
    /// What every agent should know; '' for nothing
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    notes: Option<Text>,
    #[command(flatten)]
    grants: Grants,
}

/// A project with what this home holds of it.
#[derive(Serialize)]
pub struct ProjectView {
    #[serde(flatten)]
    pub project: Project,
    #[serde(flatten)]
    pub file: Option<ProjectFile>,
}

impl ProjectView {
    pub fn new(project: Project, home: &Path) -> Self {
        Self { file: files::read(home, &project.name).ok(), project }
    }

    pub fn folder(&self) -> String {
        self.file.as_ref().map_or("none in this home".into(), |file| file.root.display().to_string())
    }

    fn page(&self) -> String {
        let Project { name, branch, land, notes, .. } = &self.project;
        let prepare = self.file.as_ref().and_then(|file| file.prepare.as_deref());
        let check = self.file.as_ref().and_then(|file| Some((file.check.as_deref()?, file.check_timeout())));
        let checking = match check {
            Some((command, timeout)) => render::section(
                &format!("Checked, within {}, with", humantime::format_duration(timeout)),
                Some(command),
            ),
            None if self.project.is_checked => String::new(),
            None => {
                format!("\nNothing checks its work. `agent-bridge project set {name} --check COMMAND` changes that.\n")
            }
        };
        let grants = self.file.as_ref().map(|file| file.grants.lines().join("\n")).filter(|lines| !lines.is_empty());
        format!("Project {name}\nFolder  {}\nBranch  {branch}\nLands   {land}\n", self.folder())
            + &render::section("Prepared with", prepare)
            + &checking
            + &render::section("Grants", grants.as_deref())
            + &render::section("Notes", notes.as_deref())
    }
}

pub fn table(projects: &[ProjectView], when_empty: &str) -> String {
    let row = |each: &ProjectView| [each.project.name.clone(), each.project.branch.clone(), each.folder()];
    render::table(["PROJECT", "BRANCH", "FOLDER"], projects.iter().map(row), when_empty)
}

impl ProjectArgs {
    /// The project's file with these options laid over what the home has, and the repository that it names.
    async fn file(&self, home: &Path, name: &str) -> Result<(ProjectFile, Repository)> {
        let saved = if files::path(home, name).exists() { Some(files::read(home, name)?) } else { None };
        let root = match (&self.root, &saved) {
            (Some(given), _) => config::resolve_path(Path::new(""), given),
            (None, Some(saved)) => saved.root.clone(),
            (None, None) => PathBuf::from("."),
        };
        let root = std::path::absolute(root)?;
        let repository = Repository::containing(&root)
            .await
            .with_context(|| format!("{} is not in a git repository. Give one with --root", root.display()))?;
        if let Some(other) = files::containing(home, repository.top()).await.filter(|other| other != name) {
            bail!("this repository is already the project {other}. `agent-bridge project set {other}` changes it");
        }
        let saved = saved.unwrap_or_default();
        let given_or = |given: &Option<String>, saved| given.clone().or(saved).filter(|text| !text.trim().is_empty());
        let file = ProjectFile {
            root: repository.top().into(),
            prepare: given_or(&self.prepare, saved.prepare),
            check: given_or(&self.check, saved.check),
            check_timeout: given_or(&self.check_timeout, saved.check_timeout),
            forge: given_or(&self.forge, saved.forge),
            grants: self.grants.clone().checked(home)?.or(saved.grants),
        };
        Ok((file, repository))
    }
}

/// Refuses what could never open a pull request, and warns of what can be mended later.
async fn check_forge(project: &Project, file: &ProjectFile, repository: &Repository, config: &Config) -> Result<()> {
    if project.land != LandMode::PullRequest {
        return Ok(());
    }
    if let Some(name) = file.grants.env.iter().find(|name| forge::holds_a_token(name)) {
        bail!("{name} opens this project's pull requests, so no job may have it. Give jobs a token of another name");
    }
    let remote = repository.remote_of(&project.branch).await.context("a pull request needs a remote")?;
    if let Err(cause) = Forge::at(file.forge.as_ref().unwrap_or(&remote.url), |name| config.variable(name)).await {
        output::warn(&format!("warning: no pull request can be opened yet: {cause:#}."));
    }
    Ok(())
}

/// The first commit of the branch, by which the room knows the repository.
pub async fn identify(repository: &Repository, branch: &str) -> Result<ObjectId> {
    let tip = repository.branch_tip(branch).await?.with_context(|| {
        format!("{} has no commit on a branch named {branch}. Commit, or give --branch", repository.top().display())
    })?;
    repository.first_commit(&tip).await
}

/// Removes all that the home holds of a project.
fn forget(config: &Config, name: &str) -> Result<()> {
    files::remove(&config.home, name)?;
    env_file::update(&config.env_path(), &[(token::variable(&projects::worker_name(name)), None)])?;
    worker::clear_project(&config.home, name)
}

/// In the home of a worker on another machine, which has no room, only the folder, commands and grants can be set.
pub async fn run_without_room(config: &Config, out: Output, command: ProjectCommand) -> Result<()> {
    let home = &config.home;
    match command {
        ProjectCommand::Add(given) | ProjectCommand::Set(given) => {
            let is_for_the_room = given.branch.is_some() || given.land.is_some() || given.notes.is_some();
            ensure!(!is_for_the_room, "--branch, --land and --notes are set where the room is");
            let name = identity::slug("project's name", &given.name)?;
            let (file, _) = given.file(home, &name).await?;
            files::write(home, &name, &file)?;
            out.show(&file, |file| format!("This home's workers find {name} in {}.", file.root.display()))
        }
        ProjectCommand::Remove { name } => {
            files::read(home, &name)?;
            forget(config, &name)?;
            out.show(&json!({ "name": name, "removed": true }), |_| format!("This home no longer has {name}."))
        }
        ProjectCommand::List => out.show(&files::names(home), |names| names.join("\n")),
        ProjectCommand::Show { name } | ProjectCommand::Run { name, .. } => {
            out.show(&files::read(home, &name)?, |file| file.root.display().to_string())
        }
    }
}

impl Session {
    pub(super) async fn project(&self, command: ProjectCommand) -> Result<()> {
        let home = &self.config.home;
        let project = match command {
            ProjectCommand::Add(given) => self.add_project(*given).await?,
            ProjectCommand::Set(given) => self.set_project(*given).await?,
            ProjectCommand::Show { name } | ProjectCommand::Run { name, .. } => {
                projects::named(&name, &self.room.projects(&self.owner).await?)?.clone()
            }
            ProjectCommand::List => {
                let none = "No projects. `agent-bridge project add NAME` makes one of this repository.";
                return self.out.show(&self.projects().await?[..], |projects| table(projects, none));
            }
            ProjectCommand::Remove { name } => {
                let name = self.room.remove_project(&self.owner, &name).await?;
                forget(&self.config, &name)?;
                let report = json!({ "name": name, "removed": true });
                return self.out.show(&report, |_| format!("Removed the project {name}."));
            }
        };
        self.out.show(&ProjectView::new(project, home), ProjectView::page)
    }

    pub(super) async fn projects(&self) -> Result<Vec<ProjectView>> {
        let projects = self.room.projects(&self.owner).await?;
        Ok(projects.into_iter().map(|project| ProjectView::new(project, &self.config.home)).collect())
    }

    async fn add_project(&self, mut given: ProjectArgs) -> Result<Project> {
        let home = &self.config.home;
        let name = new_project_name(&given.name, &*self.room.directory().await?)?;
        given.root.get_or_insert(".".into());
        let (file, repository) = given.file(home, &name).await?;
        let branch = match given.branch {
            Some(branch) => branch,
            None => repository.current_branch().await?.context("no branch is checked out. Name one with --branch")?,
        };
        let notes = Text::read_optional(given.notes)?;
        let project = Project {
            name: name.clone(),
            repository: identify(&repository, &branch).await?,
            branch,
            is_checked: file.check.is_some(),
            land: given.land.unwrap_or_default(),
            notes,
        };
        check_forge(&project, &file, &repository, &self.config).await?;
        self.save_project(project, &file, false).await
    }

    /// Saves a project in the room and in the home. `is_known` says that the room has it already.
    pub(super) async fn save_project(&self, project: Project, file: &ProjectFile, is_known: bool) -> Result<Project> {
        let (home, name) = (&self.config.home, project.name.clone());
        let project = if is_known {
            let project = self.room.set_project(&self.owner, project).await?;
            files::write(home, &name, file).map(|()| project)?
        } else {
            // The file comes first, so that no worker gets a task of a project whose folder it cannot find.
            files::write(home, &name, file)?;
            let added = self.room.add_project(&self.owner, project).await;
            if added.is_err() {
                files::remove(home, &name)?;
            }
            added?
        };
        self.equip_worker(&project).await?;
        Ok(project)
    }

    /// Makes sure that this home has a valid token for the project's own worker.
    async fn equip_worker(&self, project: &Project) -> Result<()> {
        let directory = self.room.directory().await?;
        if directory.get(&projects::worker_name(&project.name)).and_then(|it| self.config.token_of(it)).is_none() {
            serve::keep_tokens(&self.config)(&[self.room.issue_project_token(&self.owner, &project.name).await?])?;
        }
        Ok(())
    }

    async fn set_project(&self, given: ProjectArgs) -> Result<Project> {
        let home = &self.config.home;
        let old = projects::named(&given.name, &self.room.projects(&self.owner).await?)?.clone();
        let (file, repository) = given.file(home, &old.name).await?;
        let is_same_folder = files::read(home, &old.name).is_ok_and(|saved| saved.root == file.root);
        ensure!(
            is_same_folder || repository.find_commit(&old.repository).await?.is_some(),
            "{} is another repository than that of {}. Give a clone of it with --root, or add a new project",
            file.root.display(),
            old.name
        );
        let branch = given.branch.unwrap_or(old.branch);
        let notes = Text::read_optional(given.notes)?.or(old.notes);
        // A home that lacks the command, as after an import, must not switch the check off by saying nothing of it.
        let is_checked = file.check.is_some() || (old.is_checked && given.check.is_none());
        let repository_id = identify(&repository, &branch).await?;
        let land = given.land.unwrap_or(old.land);
        let project = Project { name: old.name, repository: repository_id, branch, is_checked, land, notes };
        check_forge(&project, &file, &repository, &self.config).await?;
        self.save_project(project, &file, true).await
    }
}
