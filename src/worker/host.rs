//! What every kind of worker knows of the machine and the home that it runs in.

use std::{collections::HashMap, io, path::PathBuf, sync::OnceLock};

use anyhow::Result;

use super::{checkout::Checkouts, journal::Journal};
use crate::{
    config::Config,
    domain::{access::directory::Directory, secrets, text::Screen},
    system::{platform, sandbox::Sandbox},
};

/// The sandbox, once one has been found. Until then, each job and probe looks again.
static SANDBOX: OnceLock<Sandbox> = OnceLock::new();

pub struct Host {
    /// The room's home on this machine. No job is shown anything in it.
    pub home: PathBuf,
    pub checkouts: Checkouts,
    /// Values to mask wherever they turn up.
    pub secrets: Vec<String>,
    /// The variables in the home's `.env`.
    pub variables: HashMap<String, String>,
    /// Files of the room's that no grant opens, wherever they are.
    pub room_files: Vec<PathBuf>,
    /// Where jobs and checks find their programs.
    pub path: Option<String>,
    scratch: PathBuf,
}

impl Host {
    pub fn new(config: &Config, worker: &str, journal: &Journal) -> Result<Self> {
        let home = dunce::canonicalize(&config.home)?;
        Ok(Self {
            checkouts: Checkouts::of(&home, worker),
            home,
            secrets: config.secret_values(),
            variables: config.variables_in_file(),
            room_files: config.private_files(),
            path: std::env::var("PATH").ok(),
            scratch: journal.scratch(),
        })
    }

    /// Returns the best sandbox of this machine. The inner error says why there is none.
    pub async fn sandbox(&self) -> io::Result<Result<Sandbox>> {
        if let Some(sandbox) = SANDBOX.get() {
            return Ok(Ok(sandbox.clone()));
        }
        let found = Sandbox::find(self.temporary_folder()?.path()).await;
        Ok(found.map(|sandbox| {
            tracing::info!("jobs are confined by {sandbox}");
            SANDBOX.get_or_init(|| sandbox).clone()
        }))
    }

    pub fn temporary_folder(&self) -> io::Result<tempfile::TempDir> {
        let folder = tempfile::tempdir().or_else(|_| tempfile::tempdir_in(&self.scratch))?;
        platform::create_private_folder(folder.path())?;
        Ok(folder)
    }

    pub fn mask(&self, text: &str) -> String {
        let masked = Screen(&Directory::default()).mask(text);
        self.secrets.iter().fold(masked, |masked, secret| masked.replace(secret, secrets::MASK))
    }
}
