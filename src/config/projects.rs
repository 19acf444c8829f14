//! What a home holds of each project: its folder, commands and grants. Only the command line and an editor write them.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{duration, grants::Grants, resolve_path, toml_names};
use crate::system::{decode, git::Repository, platform};

const CHECK_TIMEOUT: Duration = Duration::from_mins(30);
const LONGEST_CHECK: Duration = Duration::from_hours(7 * 24);

/// Part of the stored format, as `projects/NAME.toml`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ProjectFile {
    pub root: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prepare: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check_timeout: Option<String>,
    /// The repository's page, where its remote's address does not lead there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forge: Option<String>,
    #[serde(flatten)]
    pub grants: Grants,
}

impl ProjectFile {
    /// For `prepare` and `check` together.
    pub fn check_timeout(&self) -> Duration {
        self.check_timeout
            .as_deref()
            .and_then(|given| duration(given).ok())
            .map_or(CHECK_TIMEOUT, |given| given.min(LONGEST_CHECK))
    }
}

fn folder(home: &Path) -> PathBuf {
    home.join("projects")
}

pub fn path(home: &Path, name: &str) -> PathBuf {
    folder(home).join(format!("{name}.toml"))
}

pub fn names(home: &Path) -> Vec<String> {
    toml_names(&folder(home))
}

pub fn read(home: &Path, name: &str) -> Result<ProjectFile> {
    // The name may come from the room, so it is looked up before it becomes part of a path.
    ensure!(
        names(home).iter().any(|known| known == name),
        "{} has no folder for the project {name}. Run `agent-bridge project set {name} --root DIR` there",
        home.display()
    );
    let path = path(home, name);
    let mut file: ProjectFile =
        toml::from_str(&decode::file(&path)?).with_context(|| format!("cannot read {}", path.display()))?;
    let timeout = file.check_timeout.as_deref().map(duration).transpose();
    timeout.with_context(|| format!("check-timeout in {} must be a duration such as 30m", path.display()))?;
    // A shell succeeds on a blank command, which would pass everything.
    file.check.take_if(|command| command.trim().is_empty());
    Ok(ProjectFile { root: resolve_path(home, &file.root), grants: file.grants.anchored(home)?, ..file })
}

pub fn write(home: &Path, name: &str, file: &ProjectFile) -> Result<()> {
    let path = path(home, name);
    let content = format!(
        "# `agent-bridge project set` writes this. A change counts from the next job.\n{}",
        toml::to_string(file)?
    );
    let written = platform::create_private_folder(home)
        .and_then(|()| fs::create_dir_all(folder(home)))
        .and_then(|()| platform::replace_file(&path, content.as_bytes()));
    written.with_context(|| format!("cannot write {}", path.display()))
}

pub fn remove(home: &Path, name: &str) -> Result<()> {
    let path = path(home, name);
    platform::remove_path(&path).with_context(|| format!("cannot remove {}", path.display()))
}

/// The project whose repository holds `folder`, in its own working tree or in a linked one.
pub async fn containing(home: &Path, folder: &Path) -> Option<String> {
    let names = names(home);
    if names.is_empty() {
        return None;
    }
    let repository = Repository::containing(folder).await.ok()?;
    let is_its_root = |root: PathBuf| root == repository.top() || root.join(".git") == repository.common_dir();
    names
        .into_iter()
        .find(|name| read(home, name).is_ok_and(|file| dunce::canonicalize(file.root).is_ok_and(is_its_root)))
}
