//! The remote of a project's branch. Only a landing by pull request pushes to it.

use anyhow::{Context, Result};

use super::{Git, Repository, show};
use crate::domain::jobs::changes::ObjectId;

pub struct Remote {
    repository: Repository,
    pub name: String,
    /// As it stands in the settings, so it may hold a password.
    pub url: String,
    /// A setting that signs git in, for when the owner's own credentials do not.
    fallback: Option<(String, String)>,
}

impl Repository {
    pub(super) async fn setting(&self, flags: &[&str], key: &str) -> Result<Option<String>> {
        let output = self.git().arg("config").args(flags).args(["--get", key]).attempt().await?;
        Ok(output.status.success().then(|| show(output.stdout.trim_ascii())))
    }

    /// The one that the branch tracks, or else `origin`.
    pub async fn remote_of(&self, branch: &str) -> Result<Remote> {
        let name = self.setting(&[], &format!("branch.{branch}.remote")).await?.filter(|name| name != ".");
        let name = name.unwrap_or("origin".into());
        let url = self.setting(&[], &format!("remote.{name}.url")).await?;
        let url = url.with_context(|| format!("{} has no remote named {name}", self.top().display()))?;
        Ok(Remote { repository: self.without_quarantine(), name, url, fallback: None })
    }
}

impl Remote {
    pub fn falling_back_on(self, setting: (String, String)) -> Self {
        Self { fallback: Some(setting), ..self }
    }

    async fn run(&self, arguments: &[&str]) -> Result<()> {
        let git = || self.repository.git().args(arguments).starting_programs(true);
        // The environment is closed to other users, and the command line is not.
        let signed_in = |git: Git, (key, value): &(String, String)| {
            git.env("GIT_CONFIG_COUNT", "1").env("GIT_CONFIG_KEY_0", key).env("GIT_CONFIG_VALUE_0", value)
        };
        match (git().run().await, &self.fallback) {
            (Err(_), Some(setting)) => signed_in(git(), setting).run().await.map(drop),
            (outcome, _) => outcome.map(drop),
        }
    }

    /// The tip of its branch as it is now.
    pub async fn fetch(&self, branch: &str) -> Result<ObjectId> {
        let tracking = format!("refs/remotes/{}/{branch}", self.name);
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--"];
        let fetched =
            self.run(&[&fetch[..], &[&self.name, &format!("+refs/heads/{branch}:{tracking}")]].concat()).await;
        fetched.with_context(|| format!("cannot fetch {branch} from {}", self.name))?;
        self.repository.find_commit(&tracking).await?.context("git has fetched nothing")
    }

    /// Sets one of its branches to `commit`, and pushes nothing else.
    pub async fn push(&self, commit: &ObjectId, branch: &str) -> Result<()> {
        let context = || format!("cannot push {branch} to {}", self.name);
        // LFS uploads its files from a hook, and our git runs none.
        if self.repository.common_dir().join("lfs/objects").exists() {
            self.run(&["lfs", "push", &self.name, commit]).await.with_context(context)?;
        }
        let push = ["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", "--"];
        self.run(&[&push[..], &[&self.name, &format!("+{commit}:refs/heads/{branch}")]].concat())
            .await
            .with_context(context)
    }
}
