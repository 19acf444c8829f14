//! An agent's private folder, in place of its own in the owner's home. The owner's next run never reads it.
//!
//! It keeps sessions from run to run, and gets the owner's settings anew for each. Jobs write in it, so we touch only
//! the entries directly inside it, and follow no link there.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use regex::Regex;
use serde_json::Value;

use super::{environment, login::Login, vendors::Vendor};
use crate::system::{
    decode, platform,
    sandbox::{Access, Policy},
};

/// These hold the tokens of other services, the room's among them, or what the owner has allowed in other folders.
const FOREIGN: [&str; 9] = [
    "mcpServers",
    "mcp_servers",
    "mcpOAuth",
    "plugins",
    "enabledPlugins",
    "pluginConfigs",
    "pluginSecrets",
    "projects",
    "notify",
];

pub(super) struct AgentFolder<'a> {
    pub vendor: Vendor,
    pub owners: &'a Path,
    pub private: &'a Path,
    /// Matches the agent's own variables.
    pub variables: &'a Regex,
}

impl AgentFolder<'_> {
    /// Lets the job use the folder. What `policy` lets it read of the owner's already, it gets as it is.
    pub fn fill(&self, policy: &mut Policy) -> Result<Vec<Login>> {
        let layout = self.vendor.layout();
        fs::create_dir_all(self.private)?;
        for name in layout.shared {
            policy.allow(&self.owners.join(name), Access::Read);
        }
        // Codex keeps each profile's settings in a file of its own.
        let profiles = platform::entries_of(self.owners)
            .into_iter()
            .filter_map(|path| path.file_name()?.to_str().map(String::from));
        let profiles = profiles.filter(|name| name.ends_with(".config.toml"));
        for name in layout.shared.iter().chain(layout.settings).map(ToString::to_string).chain(profiles) {
            self.provide(&self.owners.join(&name), &self.private.join(&name), policy)?;
        }
        policy.allow(self.private, Access::Write);
        let login = |name| Login::new(self.owners.join(name), self.private.join(name));
        layout.logins.iter().map(login).collect()
    }

    /// Makes `place` stand for one of the owner's files or folders.
    pub fn provide(&self, original: &Path, place: &Path, policy: &Policy) -> Result<()> {
        let providing = || match dunce::canonicalize(original) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(platform::remove_path(place)?),
            Ok(real) if policy.access(&real) == Access::Hidden => {
                let name = original.file_name().unwrap_or_default().to_string_lossy();
                anyhow::Ok(platform::replace_entry(place, self.own_part(&name, &decode::file(original)?)?.as_bytes())?)
            }
            real => Ok(platform::replace_with_link(&real?, place)?),
        };
        providing().with_context(|| format!("cannot give the job {}", original.display()))
    }

    /// A settings file without what belongs to other services.
    fn own_part(&self, name: &str, text: &str) -> Result<String> {
        let is_own = |name: &str, value: &str| {
            // Hermes reaches any provider, with the keys in its own file.
            let is_a_models = self.vendor == Vendor::Hermes && name.ends_with("_API_KEY");
            self.variables.is_match(name) || is_a_models || !environment::is_secret(name, value)
        };
        Ok(match PathBuf::from(name).extension().and_then(|ending| ending.to_str()) {
            // Gemini keeps its login encrypted, under such a name.
            Some("json") if !text.trim_start().starts_with(['{', '/']) => text.into(),
            Some("json") => {
                let mut settings = without_foreign(json5::from_str(text)?);
                if let Some(Value::Object(variables)) = settings.get_mut("env") {
                    variables.retain(|name, value| is_own(name, &value.to_string()));
                }
                settings.to_string()
            }
            Some("toml") => {
                let mut settings: toml::Table =
                    text.parse().map_err(|cause: toml::de::Error| anyhow::anyhow!("{}", cause.message()))?;
                settings.retain(|key, _| !FOREIGN.contains(&key));
                let for_commands =
                    settings.get_mut("shell_environment_policy").and_then(|policy| policy.get_mut("set"));
                if let Some(toml::Value::Table(variables)) = for_commands {
                    variables.retain(|name, value| is_own(name, &value.to_string()));
                }
                settings.to_string()
            }
            Some("yaml") => without_foreign_blocks(text),
            _ => {
                let is_kept = |line: &&str| {
                    line.split_once('=')
                        .is_some_and(|(name, value)| is_own(name.trim_start_matches("export ").trim(), value))
                };
                text.split_inclusive('\n').filter(is_kept).collect()
            }
        })
    }
}

pub(super) fn without_foreign(mut settings: Value) -> Value {
    if let Value::Object(fields) = &mut settings {
        fields.retain(|key, _| !FOREIGN.contains(&key.as_str()));
    }
    settings
}

/// In YAML, a block goes on until the next line that starts with a key.
fn without_foreign_blocks(settings: &str) -> String {
    let mut is_foreign = false;
    let is_kept = |line: &&str| {
        if line.starts_with(char::is_alphabetic) {
            is_foreign = ["mcp_servers:", "platforms:"].iter().any(|key| line.starts_with(key));
        }
        !is_foreign
    };
    settings.split_inclusive('\n').filter(is_kept).collect()
}
