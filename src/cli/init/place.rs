//! Which project a repository is, or is to become.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::{
    config::projects as files,
    domain::{access::directory::Directory, projects::Project, text},
    room::new_project_name,
    system::git::Repository,
};

/// The project that is saved for this folder. It fails if that no longer fits the repository.
pub async fn saved_for(repository: &Repository, home: &Path, directory: &Directory) -> Result<Option<Project>> {
    let name = files::containing(home, repository.top()).await;
    let Some(project) = name.and_then(|name| directory.project(&name)) else { return Ok(None) };
    ensure!(
        repository.is_shallow() || repository.find_commit(&project.repository).await?.is_some(),
        "this folder held another repository when it became the project {name}. Run `agent-bridge project remove \
         {name}`, and then this again",
        name = project.name
    );
    repository.starting_point(Some(project)).await?;
    Ok(Some(project.clone()))
}

/// The project of this repository, if its saved folder is gone.
pub async fn moved_to(repository: &Repository, home: &Path, directory: &Directory) -> Result<Option<Project>> {
    for project in &directory.projects {
        let is_lost = files::read(home, &project.name).is_ok_and(|file| !file.root.exists());
        if is_lost && repository.find_commit(&project.repository).await?.is_some() {
            return Ok(Some(project.clone()));
        }
    }
    Ok(None)
}

/// The name of the repository's folder, as far as it can be a project's and is free.
pub async fn name_for(repository: &Repository, home: &Path, directory: &Directory) -> Result<String> {
    if let Some(name) = files::containing(home, repository.top()).await {
        return Ok(name);
    }
    let folder = repository.top().file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words: Vec<&str> = folder.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let plain = text::head(&words.join("-"), 24).trim_end_matches('-').to_owned();
    let stem = if plain.starts_with(|c: char| c.is_ascii_lowercase()) { plain } else { format!("repo-{plain}") };
    let stem = stem.trim_end_matches('-');
    let mut names = [stem.to_owned()].into_iter().chain((2..100).map(|number| format!("{stem}-{number}")));
    names
        .find_map(|name| new_project_name(&name, directory).ok())
        .context("no name is free. Use `agent-bridge project add`")
}
