//! A project is one git repository. The room knows which one, and its folder and commands stay in the home.

use serde::{Deserialize, Serialize};

use super::{
    error::{Result, refuse},
    jobs::changes::ObjectId,
    spelling, words,
};

/// In place of a project's name, it asks for no project.
pub const NONE: &str = "none";
/// In place of a list of names, it stands for every project in a worker's home.
pub const ALL: &str = "all";
/// The notes are limited to this many bytes, because they are in every claim and every prompt of the project's tasks.
pub const LONGEST_NOTES: usize = 4_000;

words! {
    /// What the owner's acceptance of a result does.
    #[derive(Default)]
    pub enum LandMode {
        #[default]
        Branch,
        #[serde(rename = "pull-request")]
        #[strum(serialize = "pull-request")]
        PullRequest,
        Manual,
    }
}

/// Part of the stored format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Project {
    pub name: String,
    /// The first commit of the branch, which every clone of the repository shares.
    pub repository: ObjectId,
    /// What jobs start from, and land on.
    pub branch: String,
    /// It has a check command.
    #[serde(default, rename = "checked")]
    pub is_checked: bool,
    #[serde(default)]
    pub land: LandMode,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notes: Option<String>,
}

impl Project {
    /// What accepting a result will do, as a button says it.
    pub fn acceptance(&self) -> String {
        match self.land {
            LandMode::Branch => format!("Accept and land on {}", self.branch),
            LandMode::PullRequest => format!("Accept and open a pull request into {}", self.branch),
            LandMode::Manual => "Accept without landing".into(),
        }
    }
}

/// The identity that checks and lands a project's work.
pub fn worker_name(project: &str) -> String {
    format!("project-{project}")
}

/// Where a worker works, as it last told the room.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Root {
        folder: String,
        /// The first commit. It is unknown in a shallow clone, and absent where nothing is committed.
        repository: Option<ObjectId>,
        /// The project that the worker's home has in this folder.
        project: Option<String>,
    },
    Projects(Vec<String>),
}

impl Scope {
    /// The projects whose tasks the worker takes. A root has at most one.
    pub fn served<'a>(&self, projects: &'a [Project]) -> Vec<&'a Project> {
        let matching = |matches: &dyn Fn(&Project) -> bool| projects.iter().filter(|each| matches(each)).collect();
        match self {
            Self::Projects(names) => matching(&|project| names.contains(&project.name)),
            Self::Root { project: Some(name), .. } => matching(&|project| project.name == *name),
            Self::Root { repository, .. } => {
                let clones: Vec<_> = matching(&|project| Some(&project.repository) == repository.as_ref());
                // Projects that grew from one template share their first commit, which then tells nothing.
                if clones.len() == 1 { clones } else { Vec::new() }
            }
        }
    }

    pub fn is_root(&self) -> bool {
        matches!(self, Self::Root { .. })
    }

    /// Whether the worker takes tasks of this project, or with `None` those that have none.
    pub fn serves(&self, project: Option<&str>, projects: &[Project]) -> bool {
        match project {
            Some(name) => self.served(projects).iter().any(|served| served.name == name),
            None => self.is_root(),
        }
    }

    /// The repository of a root.
    pub fn repository(&self) -> Option<&ObjectId> {
        match self {
            Self::Root { repository, .. } => repository.as_ref(),
            Self::Projects(_) => None,
        }
    }
}

pub fn named<'a>(given: &str, projects: &'a [Project]) -> Result<&'a Project> {
    let name = spelling::choose("project", given, projects.iter().map(|project| &*project.name).chain([NONE]))?;
    match projects.iter().find(|project| project.name == name) {
        Some(project) => Ok(project),
        None => refuse!(InvalidArgument, "`{NONE}` stands for no project. Name one here."),
    }
}

/// The project that a caller names, or `None` if it asks for none.
pub fn named_or_none(given: &str, projects: &[Project]) -> Result<Option<String>> {
    if spelling::fold(given) == NONE { Ok(None) } else { Ok(Some(named(given, projects)?.name.clone())) }
}
