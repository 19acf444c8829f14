//! Saved workers: one file each in the home. Only the command line and an editor write them.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use super::worker::Options;
use crate::{
    config,
    system::{decode, platform},
};

fn folder(home: &Path) -> PathBuf {
    home.join("workers")
}

pub fn file(home: &Path, name: &str) -> PathBuf {
    folder(home).join(format!("{name}.toml"))
}

pub fn names(home: &Path) -> Vec<String> {
    config::toml_names(&folder(home))
}

pub fn read(home: &Path, name: &str) -> Result<Options> {
    let file = file(home, name);
    ensure!(file.exists(), "--backend is required, because {name} has no saved options");
    toml::from_str(&decode::file(&file)?).with_context(|| format!("cannot read {}", file.display()))
}

pub fn write(home: &Path, name: &str, options: &Options) -> Result<PathBuf> {
    let file = file(home, name);
    let heading =
        "# The options of `agent-bridge worker`. After a change here, `serve` restarts the worker once it has no job.";
    let content = format!("{heading}\n{}", toml::to_string(options)?);
    let written = fs::create_dir_all(folder(home)).and_then(|()| platform::replace_file(&file, content.as_bytes()));
    written.with_context(|| format!("cannot write {}", file.display()))?;
    Ok(file)
}

pub fn forget(home: &Path, name: &str) -> Result<()> {
    let file = file(home, name);
    ensure!(file.exists(), "{name} has no saved options");
    fs::remove_file(&file).with_context(|| format!("cannot remove {}", file.display()))
}
