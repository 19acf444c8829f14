//! What the owner lets jobs reach beyond the sandbox's defaults.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{
    Args,
    builder::{OsStringValueParser, TypedValueParser},
};
use serde::{Deserialize, Serialize};

use super::resolve_path;
use crate::domain::is_default;

/// Part of the stored format, in the files of saved workers and projects.
#[derive(Args, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Grants {
    /// Let jobs read this file or folder; repeatable, and '' for none
    #[arg(long, value_name = "PATH", value_parser = OsStringValueParser::new().map(PathBuf::from))]
    #[serde(skip_serializing_if = "is_default")]
    pub allow_read: Vec<PathBuf>,
    /// Let jobs read and change this file or folder; repeatable, and '' for none
    #[arg(long, value_name = "PATH", value_parser = OsStringValueParser::new().map(PathBuf::from))]
    #[serde(skip_serializing_if = "is_default")]
    pub allow_write: Vec<PathBuf>,
    /// Give jobs this variable, from the worker's environment or the home's .env; repeatable, and '' for none
    #[arg(long, value_name = "NAME")]
    #[serde(skip_serializing_if = "is_default")]
    pub env: Vec<String>,
    /// Run jobs with no sandbox, so that they can do all that your account can
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unconfined: Option<bool>,
}

impl Grants {
    pub fn is_unconfined(&self) -> bool {
        self.unconfined == Some(true)
    }

    /// These grants, with the saved ones for each option that was not given.
    pub fn or(self, saved: Self) -> Self {
        fn either<T: AsRef<std::ffi::OsStr>>(given: Vec<T>, saved: Vec<T>) -> Vec<T> {
            if given.is_empty() { saved } else { given.into_iter().filter(|item| !item.as_ref().is_empty()).collect() }
        }
        Self {
            allow_read: either(self.allow_read, saved.allow_read),
            allow_write: either(self.allow_write, saved.allow_write),
            env: either(self.env, saved.env),
            unconfined: self.unconfined.or(saved.unconfined).filter(|is_on| *is_on),
        }
    }

    /// All that either of the two gives.
    pub fn and(&self, other: &Self) -> Self {
        Self {
            allow_read: [&self.allow_read[..], &other.allow_read].concat(),
            allow_write: [&self.allow_write[..], &other.allow_write].concat(),
            env: [&self.env[..], &other.env].concat(),
            unconfined: self.unconfined.max(other.unconfined),
        }
    }

    /// With paths that mean the same from any folder.
    pub fn anchored(mut self, from: &Path) -> Result<Self> {
        for path in self.allow_read.iter_mut().chain(&mut self.allow_write).filter(|path| !path.as_os_str().is_empty())
        {
            *path = std::path::absolute(resolve_path(from, &path))?;
        }
        Ok(self)
    }

    /// What was typed on the command line, anchored. It fails for a grant that could have no effect.
    pub fn checked(self, home: &Path) -> Result<Self> {
        let grants = self.anchored(Path::new(""))?;
        for path in grants.allow_read.iter().chain(&grants.allow_write).filter(|path| !path.as_os_str().is_empty()) {
            ensure!(path.exists(), "{} does not exist, so it cannot be granted. Create it first", path.display());
            ensure!(!lies_in(path, home), "{} is in the room's home, which no job may reach", path.display());
        }
        for name in &grants.env {
            // The message does not repeat it, since a value may be a secret.
            ensure!(
                !name.contains('='),
                "--env takes a name alone. Set the value in the environment or the home's .env"
            );
            ensure!(!is_the_rooms(name), "{name} is one of the room's own variables, which no job may have");
        }
        Ok(grants)
    }

    /// As options, one to a line.
    pub fn lines(&self) -> Vec<String> {
        let paths = [("read", &self.allow_read), ("write", &self.allow_write)];
        let paths = paths.iter().flat_map(|(kind, paths)| paths.iter().map(move |path| option_for(kind, path)));
        let variables = self.env.iter().map(|name| format!("--env {name}"));
        paths.chain(variables).chain(self.is_unconfined().then(|| "--unconfined".into())).collect()
    }
}

/// `kind` is `read` or `write`.
pub fn option_for(kind: &str, path: &Path) -> String {
    format!("--allow-{kind} {}", shell_words::quote(&path.to_string_lossy()))
}

pub fn is_the_rooms(variable: &str) -> bool {
    variable.to_uppercase().starts_with("BRIDGE_")
}

/// Follows the links in both.
pub fn lies_in(path: &Path, folder: &Path) -> bool {
    matches!((dunce::canonicalize(path), dunce::canonicalize(folder)), (Ok(path), Ok(folder)) if path.starts_with(&folder))
}
