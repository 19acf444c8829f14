//! Registering the repositories that the room works on.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;

use super::{Session, args::Text, output::Output, render};
use crate::{
    config::{
        self, Config,
        grants::Grants,
        projects::{self as files, ProjectFile},
    },
    domain::{
        access::identity,
        jobs::changes::ObjectId,
        projects::{self, Project},
    },
    system::git::Repository,
};

#[derive(Subcommand)]
pub enum ProjectCommand {
    /// Register a git repository, by default this one
    Add(ProjectArgs),
    /// Change the options that are given
    Set(ProjectArgs),
    /// List the projects, with their folders
    List,
    /// Show a project
    Show { name: String },
    /// Remove a project; its repository and its finished tasks stay
    Remove { name: String },
}

#[derive(Args)]
pub struct ProjectArgs {
    name: String,
    /// A folder in the repository [default: this one]
    #[arg(long, value_name = "DIR")]
    root: Option<String>,
    /// What jobs start from [default: the branch that is checked out now]
    #[arg(long, value_name = "BRANCH")]
    branch: Option<String>,
    /// What a shell runs in each checkout before its job, such as 'npm ci'; '' for nothing
    #[arg(long, value_name = "COMMAND")]
    prepare: Option<String>,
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
        let Project { name, branch, notes, .. } = &self.project;
        let prepare = self.file.as_ref().and_then(|file| file.prepare.as_deref());
        let grants = self.file.as_ref().map(|file| file.grants.lines().join("\n")).filter(|lines| !lines.is_empty());
        format!("Project {name}\nFolder  {}\nBranch  {branch}\n", self.folder())
            + &render::section("Prepared with", prepare)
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
        let (prepare, grants) = saved.map(|saved| (saved.prepare, saved.grants)).unwrap_or_default();
        let prepare = self.prepare.clone().or(prepare).filter(|command| !command.trim().is_empty());
        let grants = self.grants.clone().checked(home)?.or(grants);
        Ok((ProjectFile { root: repository.top().into(), prepare, grants }, repository))
    }
}

/// The first commit of the branch, by which the room knows the repository.
async fn identify(repository: &Repository, branch: &str) -> Result<ObjectId> {
    let tip = repository.branch_tip(branch).await?.with_context(|| {
        format!("{} has no commit on a branch named {branch}. Commit, or give --branch", repository.top().display())
    })?;
    repository.first_commit(&tip).await
}

/// In the home of a worker on another machine, which has no room, only the folder, commands and grants can be set.
pub async fn run_without_room(config: &Config, out: Output, command: ProjectCommand) -> Result<()> {
    let home = &config.home;
    match command {
        ProjectCommand::Add(given) | ProjectCommand::Set(given) => {
            ensure!(given.branch.is_none() && given.notes.is_none(), "--branch and --notes are set where the room is");
            let name = identity::slug("project's name", &given.name)?;
            let (file, _) = given.file(home, &name).await?;
            files::write(home, &name, &file)?;
            out.show(&file, |file| format!("This home's workers find {name} in {}.", file.root.display()))
        }
        ProjectCommand::Remove { name } => {
            files::read(home, &name)?;
            files::remove(home, &name)?;
            out.show(&json!({ "name": name, "removed": true }), |_| format!("This home no longer has {name}."))
        }
        ProjectCommand::List => out.show(&files::names(home), |names| names.join("\n")),
        ProjectCommand::Show { name } => out.show(&files::read(home, &name)?, |file| file.root.display().to_string()),
    }
}

impl Session {
    pub(super) async fn project(&self, command: ProjectCommand) -> Result<()> {
        let home = &self.config.home;
        let project = match command {
            ProjectCommand::Add(given) => self.add_project(given).await?,
            ProjectCommand::Set(given) => self.set_project(given).await?,
            ProjectCommand::Show { name } => projects::named(&name, &self.room.projects(&self.owner).await?)?.clone(),
            ProjectCommand::List => {
                let none = "No projects. `agent-bridge project add NAME` makes one of this repository.";
                return self.out.show(&self.projects().await?[..], |projects| table(projects, none));
            }
            ProjectCommand::Remove { name } => {
                let name = self.room.remove_project(&self.owner, &name).await?;
                files::remove(home, &name)?;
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
        let name = self.room.new_project_name(&given.name).await?;
        given.root.get_or_insert(".".into());
        let (file, repository) = given.file(home, &name).await?;
        let branch = match given.branch {
            Some(branch) => branch,
            None => repository.current_branch().await?.context("no branch is checked out. Name one with --branch")?,
        };
        let notes = Text::read_optional(given.notes)?;
        let project = Project { name: name.clone(), repository: identify(&repository, &branch).await?, branch, notes };
        // The file comes first, so that no worker gets a task of a project whose folder it cannot find.
        files::write(home, &name, &file)?;
        let added = self.room.add_project(&self.owner, project).await;
        if added.is_err() {
            files::remove(home, &name)?;
        }
        Ok(added?)
    }

    async fn set_project(&self, given: ProjectArgs) -> Result<Project> {
        let home = &self.config.home;
        let old = projects::named(&given.name, &self.room.projects(&self.owner).await?)?.clone();
        let (file, repository) = given.file(home, &old.name).await?;
        let is_same_folder = files::read(home, &old.name).is_ok_and(|saved| saved.root == file.root);
        ensure!(
            is_same_folder || repository.commit(&old.repository).await?.is_some(),
            "{} is another repository than that of {}. Give a clone of it with --root, or add a new project",
            file.root.display(),
            old.name
        );
        let branch = given.branch.unwrap_or(old.branch);
        let notes = Text::read_optional(given.notes)?.or(old.notes);
        let project = Project { name: old.name, repository: identify(&repository, &branch).await?, branch, notes };
        let project = self.room.set_project(&self.owner, project).await?;
        files::write(home, &project.name, &file)?;
        Ok(project)
    }
}
