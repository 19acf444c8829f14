//! Which agents that we know are on this machine, and whether each can work.

use std::time::Duration;

use strum::VariantArray;

use super::confinement::{Vendor, environment::Variables};
use crate::{
    config::Config,
    system::{decode, process},
};

const CLAUDE_ADAPTER: &str = "claude-agent-acp";
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Installed {
    pub vendor: Vendor,
    /// What keeps it from working, and the command that mends that.
    pub obstacle: Option<(&'static str, &'static str)>,
}

impl Vendor {
    /// Returns the program and the arguments with which it speaks ACP, if that is how we drive it.
    pub fn acp_command(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &[CLAUDE_ADAPTER],
            Self::Gemini => &["gemini", "--acp"],
            Self::Codex | Self::Hermes => &[],
        }
    }

    pub fn how_to_install(self) -> &'static str {
        match self {
            Self::Claude => "npm install -g @anthropic-ai/claude-code @agentclientprotocol/claude-agent-acp",
            Self::Codex => "npm install -g @openai/codex",
            Self::Gemini => "npm install -g @google/gemini-cli",
            Self::Hermes => "uv tool install hermes-agent",
        }
    }

    fn how_to_sign_in(self) -> &'static str {
        match self {
            Self::Claude if is_installed("claude") => "claude auth login",
            Self::Claude => "claude-agent-acp --cli auth login",
            Self::Codex => "codex login",
            Self::Gemini => "gemini",
            Self::Hermes => "hermes setup",
        }
    }

    /// Looks for a login. No model is run, so a login that has been revoked shows only at the first job.
    async fn is_signed_in(self, variables: &Variables) -> bool {
        let folder = self.folder(&std::env::home_dir().unwrap_or_default(), variables);
        let has_any =
            |names: &[&str]| names.iter().any(|name| variables.contains_key(*name) || folder.join(name).exists());
        let says = |file: &str, word: &str| decode::file(&folder.join(file)).is_ok_and(|text| text.contains(word));
        match self {
            Self::Claude if is_installed("claude") => succeeds("claude", &["auth", "status"], variables).await,
            Self::Claude => succeeds(CLAUDE_ADAPTER, &["--cli", "auth", "status"], variables).await,
            // A provider of the owner's own needs no login.
            Self::Codex if has_any(&["CODEX_API_KEY"]) || says("config.toml", "model_providers") => true,
            Self::Codex => succeeds("codex", &["login", "status"], variables).await,
            Self::Gemini => {
                has_any(&["GEMINI_API_KEY", "GOOGLE_API_KEY", "oauth_creds.json", "gemini-credentials.json", ".env"])
                    || says("settings.json", "selectedType")
            }
            Self::Hermes => has_any(&["OPENROUTER_API_KEY", "config.yaml", "auth.json", ".env"]),
        }
    }

    async fn find(self, variables: &Variables) -> Option<Installed> {
        let has_adapter = self == Self::Claude && is_installed(CLAUDE_ADAPTER);
        if !has_adapter && !is_installed(self.into()) {
            return None;
        }
        let obstacle = if self == Self::Claude && !has_adapter {
            Some(("lacks its ACP adapter", "npm install -g @agentclientprotocol/claude-agent-acp"))
        } else if self.is_signed_in(variables).await {
            None
        } else {
            Some(("is signed out", self.how_to_sign_in()))
        };
        Some(Installed { vendor: self, obstacle })
    }
}

fn is_installed(program: &str) -> bool {
    which::which(program).is_ok()
}

/// Runs a program outside the repository, whose settings the owner may not trust.
async fn succeeds(program: &str, arguments: &[&str], variables: &Variables) -> bool {
    let Ok(path) = which::which(program) else { return false };
    let mut command = process::command(path);
    command.args(arguments).envs(variables).current_dir(std::env::home_dir().unwrap_or_default()).kill_on_drop(true);
    matches!(tokio::time::timeout(PATIENCE, command.output()).await, Ok(Ok(output)) if output.status.success())
}

pub async fn installed_agents(config: &Config) -> Vec<Installed> {
    let variables = super::confinement::environment::of_owner(&config.variables_in_file());
    let found = Vendor::VARIANTS.iter().map(|vendor| vendor.find(&variables));
    futures_util::future::join_all(found).await.into_iter().flatten().collect()
}
