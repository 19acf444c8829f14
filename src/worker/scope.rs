//! Which repositories a worker serves, and in which folder a job belongs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Worker, backends::Fault};
use crate::{
    config::{
        grants::Grants,
        projects::{self, ProjectFile},
    },
    domain::{
        jobs::{JobSpec, changes::ObjectId, run::ErrorType},
        projects::{ALL, Project, Scope},
        tasks::Mode,
    },
    system::git::{Git, Repository},
};

#[derive(Clone)]
pub enum Serves {
    /// Tasks that have no project, and those of the project that this folder's repository is.
    Root(PathBuf),
    /// These projects of the home, or with [`ALL`] among them every one.
    Projects(Vec<String>),
}

/// The owner's side of a job.
pub struct Root {
    /// The folder that the job is about. It may lie inside its repository.
    pub folder: PathBuf,
    /// The project's command for a new checkout.
    pub prepare: Option<String>,
    pub check: Option<String>,
    /// The project's grants.
    pub grants: Grants,
    pub first_commit: Option<ObjectId>,
}

impl Root {
    fn new(folder: PathBuf, project: Option<ProjectFile>, first_commit: Option<ObjectId>) -> Self {
        let ProjectFile { prepare, check, grants, .. } = project.unwrap_or_default();
        Self { folder, prepare, check, grants, first_commit }
    }
}

impl Serves {
    /// Makes the root canonical. It fails for a folder or a project that is not there.
    pub fn checked(self, home: &Path) -> Result<Self> {
        match self {
            Self::Root(root) => {
                let folder = dunce::canonicalize(&root).ok().filter(|root| root.is_dir());
                Ok(Self::Root(folder.with_context(|| format!("--root {} is not a folder", root.display()))?))
            }
            Self::Projects(names) => {
                for name in names.iter().filter(|name| *name != ALL) {
                    projects::read(home, name)?;
                }
                Ok(Self::Projects(names))
            }
        }
    }
}

impl std::fmt::Display for Serves {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Root(root) => root.display().fmt(f),
            Self::Projects(names) if names.iter().any(|name| name == ALL) => f.write_str("all projects"),
            Self::Projects(names) => write!(f, "the project {}", names.join(" and ")),
        }
    }
}

/// Finds the repository that holds a root. A folder that it ignores is no part of it.
pub async fn repository_of(root: &Path) -> Result<Repository> {
    let repository = Repository::containing(root).await.context("it must be a git repository")?;
    if root != repository.top() {
        let is_ignored = repository.git().arg("-C").path(root).args(["check-ignore", "--quiet", "."]).succeeds();
        ensure!(!is_ignored.await?, "it must be a git repository, and the one around it ignores it");
    }
    Ok(repository)
}

/// Finds the repository in a project's folder, if it still is that project's.
pub async fn repository_of_project(root: &Path, project: &Project) -> Result<Repository> {
    let finding = async {
        let repository = Repository::containing(root).await?;
        let is_its = repository.is_shallow() || repository.find_commit(&project.repository).await?.is_some();
        ensure!(is_its, "it is another repository");
        Ok(repository)
    };
    finding.await.with_context(|| format!("{} is not the project {}", root.display(), project.name))
}

impl Worker {
    /// Reads the home anew, so that a project counts as soon as it is added.
    pub(super) async fn scope(&self) -> Scope {
        let home = &self.host.home;
        match &self.settings.serves {
            Serves::Projects(names) if names.iter().any(|name| name == ALL) => Scope::Projects(projects::names(home)),
            Serves::Projects(names) => Scope::Projects(names.clone()),
            Serves::Root(root) => {
                if self.first_commit.lock().is_none() {
                    self.identify_root().await;
                }
                let repository = self.first_commit.lock().clone();
                Scope::Root {
                    folder: root.display().to_string(),
                    repository,
                    project: projects::containing(home, root).await,
                }
            }
        }
    }

    /// Reads the home's files of the projects that the worker serves.
    pub(super) async fn project_files(&self) -> Vec<ProjectFile> {
        let names = match self.scope().await {
            Scope::Projects(names) => names,
            Scope::Root { project, .. } => Vec::from_iter(project),
        };
        names.iter().filter_map(|name| projects::read(&self.host.home, name).ok()).collect()
    }

    pub(super) async fn identify_root(&self) {
        let Serves::Root(root) = &self.settings.serves else { return };
        let identifying = async {
            let repository = repository_of(root).await.ok().filter(|repository| !repository.is_shallow())?;
            repository.first_commit(&repository.find_commit("HEAD").await.ok()??).await.ok()
        };
        let first_commit = identifying.await;
        *self.first_commit.lock() = first_commit;
    }

    pub(super) async fn root_of(&self, job: &JobSpec) -> Result<Root, Fault> {
        let super::Settings { name, serves, .. } = &self.settings;
        let home = &self.host.home;
        let wrong = |why: String| Fault::new(ErrorType::WrongProject, why);
        let Some(project) = &job.project else {
            let folder = match serves {
                Serves::Root(root) => root.clone(),
                Serves::Projects(_) if job.mode == Mode::Write && self.settings.backend.is_agent() => {
                    return Err(wrong(format!(
                        "{name} works in {serves}, and this task has none. Submit it anew with a project."
                    )));
                }
                Serves::Projects(_) => self.empty_repository().await.map_err(Fault::of_git)?,
            };
            return Ok(Root::new(folder, None, self.first_commit.lock().clone()));
        };
        if !job.is_served {
            return Err(wrong(format!(
                "This task is for the project {}, and {name} works in {serves}. Reassign it to a worker of that project.",
                project.name
            )));
        }
        let first_commit = Some(project.repository.clone());
        let unreadable = |cause: anyhow::Error| wrong(format!("{cause:#}."));
        match serves {
            Serves::Root(root) if !projects::path(home, &project.name).exists() => {
                Ok(Root::new(root.clone(), None, first_commit))
            }
            Serves::Root(root) => {
                let file = projects::read(home, &project.name).map_err(unreadable)?;
                Ok(Root::new(root.clone(), Some(file), first_commit))
            }
            Serves::Projects(_) => {
                let file = projects::read(home, &project.name).map_err(unreadable)?;
                let folder = repository_of_project(&file.root, project).await.map_err(unreadable)?.top().into();
                Ok(Root::new(folder, Some(file), first_commit))
            }
        }
    }

    /// Stands in for a root, when a worker of projects is asked about none of them.
    async fn empty_repository(&self) -> Result<PathBuf> {
        let folder = self.journal.scratch().join("empty");
        std::fs::create_dir_all(&folder)?;
        if self.settings.backend.is_agent() && !folder.join(".git").exists() {
            Git::in_folder(&folder).args(["init", "--quiet", "--template="]).run().await?;
        }
        Ok(folder)
    }
}
