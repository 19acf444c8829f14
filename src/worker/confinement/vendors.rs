//! What each agent that we know keeps in the owner's home folder, and which variables are its own.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use regex::Regex;

use super::environment::{self, Variables};
use crate::system::decode;

/// Programs that run the one which is named among their arguments.
const LAUNCHERS: [&str; 8] = ["npx", "pnpx", "bunx", "uvx", "node", "bun", "pnpm", "env"];

#[derive(Debug, Clone, Copy, PartialEq, strum::IntoStaticStr, strum::VariantArray, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Vendor {
    Claude,
    Codex,
    Gemini,
    Hermes,
}

/// The names in an agent's folder.
pub(super) struct Layout {
    /// The variable that moves the folder.
    pub variable: &'static str,
    /// A job gets a copy of each, without what belongs to other services.
    pub settings: &'static [&'static str],
    /// A job gets a copy of each, and the owner gets back its refreshed tokens.
    pub logins: &'static [&'static str],
    /// A job may read these: instructions, hooks, and the agent's own installation.
    pub shared: &'static [&'static str],
}

impl Vendor {
    /// By the name of the program, or of the package or script that a launcher is to run.
    pub fn of(program: &Path, arguments: &[OsString]) -> Option<Self> {
        let mut name = program.file_stem()?.to_string_lossy();
        if LAUNCHERS.contains(&&*name) {
            let mut words = arguments.iter().map(|word| word.to_string_lossy());
            let word = words.find(|word| !word.starts_with('-') && !word.contains('=') && word != "dlx")?;
            // The folders above a script may be named after anything.
            let package = word.rsplit_once("node_modules").map(|(_, package)| package);
            name = package.or(word.rsplit(['/', '\\']).next())?.to_owned().into();
        }
        <Self as strum::VariantArray>::VARIANTS.iter().copied().find(|vendor| name.contains(<&str>::from(vendor)))
    }

    pub(super) fn layout(self) -> Layout {
        match self {
            Self::Claude => Layout {
                variable: "CLAUDE_CONFIG_DIR",
                settings: &["settings.json"],
                logins: &[".credentials.json"],
                shared: &["CLAUDE.md", "agents", "commands", "hooks", "rules", "skills", "local"],
            },
            Self::Codex => Layout {
                variable: "CODEX_HOME",
                settings: &["config.toml", ".env"],
                logins: &["auth.json"],
                shared: &["AGENTS.md", "AGENTS.override.md", "agents", "hooks.json", "rules", "skills", "packages"],
            },
            Self::Gemini => Layout {
                variable: "GEMINI_CLI_HOME",
                settings: &["settings.json", ".env", "google_accounts.json", "gemini-credentials.json"],
                logins: &["oauth_creds.json"],
                shared: &["GEMINI.md", "agents", "commands", "policies", "skills"],
            },
            Self::Hermes => Layout {
                variable: "HERMES_HOME",
                settings: &["config.yaml", ".env"],
                logins: &["auth.json", ".anthropic_oauth.json"],
                shared: &["SOUL.md", "hooks", "plugins", "skills", "hermes-agent", "node"],
            },
        }
    }

    pub(super) fn folder_name(self) -> String {
        format!(".{}", <&str>::from(self))
    }

    /// The owner's own folder of this agent.
    pub fn folder(self, home: &Path, variables: &Variables) -> PathBuf {
        match variables.get(self.layout().variable).map(PathBuf::from) {
            Some(moved) if self == Self::Gemini => moved.join(self.folder_name()),
            Some(moved) => moved,
            None => home.join(self.folder_name()),
        }
    }

    /// Where in that folder the settings are. Hermes has a folder for each profile.
    pub(super) fn profile(self, folder: &Path, arguments: &[OsString]) -> PathBuf {
        let active = decode::file(&folder.join("active_profile")).ok().map(|name| name.trim().to_owned());
        match option(arguments, &["-p", "--profile"]).or(active) {
            Some(name) if self == Self::Hermes && folder.join("profiles").join(&name).is_dir() => {
                Path::new("profiles").join(name)
            }
            _ => PathBuf::new(),
        }
    }

    /// Matches the agent's own variables. Those of Codex and Hermes depend on the provider in their settings.
    pub(super) fn variables(self, folder: &Path, arguments: &[OsString]) -> Regex {
        let (always, settings, provider) = match self {
            Self::Claude => {
                ("(ANTHROPIC|CLAUDE|DISABLE|BASH_(DEFAULT|MAX))_.* | MAX_THINKING_TOKENS | API_TIMEOUT_MS", "", "")
            }
            Self::Gemini => ("GEMINI_.* | GOOGLE_(API_KEY|CLOUD_(PROJECT|LOCATION)|(GEMINI|GENAI|VERTEX)_.*)", "", ""),
            Self::Codex => ("(OPENAI|CODEX)_.*", "config.toml", r#"(?m)^[^#\n]*\benv_key\s*=\s*["']?(\w+)"#),
            Self::Hermes => {
                ("(HERMES|OPENROUTER|NOUS)_.*", "config.yaml", r#"(?m)^[^#\n]*\bprovider[:=\s]\s*["']?(\w+)"#)
            }
        };
        let mut pattern = always.to_owned();
        if !settings.is_empty() {
            let given: Vec<_> = arguments.iter().map(|word| word.to_string_lossy()).collect();
            let said = decode::file(&folder.join(settings)).unwrap_or_default() + "\n" + &given.join(" ");
            let ending = if self == Self::Hermes { "_(API_KEY|BASE_URL)" } else { "" };
            for found in Regex::new(provider).expect("the pattern is valid").captures_iter(&said) {
                pattern += &format!(" | {}{ending}", &found[1]);
            }
        }
        environment::names(&pattern)
    }
}

/// The value of an option that has these spellings.
fn option(arguments: &[OsString], names: &[&str]) -> Option<String> {
    let words: Vec<&str> =
        arguments.iter().filter_map(|word| word.to_str()).flat_map(|word| word.splitn(2, '=')).collect();
    words.windows(2).find(|pair| names.contains(&pair[0])).map(|pair| pair[1].into())
}

#[cfg(test)]
mod tests {
    use super::{Vendor::*, *};

    #[test]
    fn an_agent_is_known_by_its_program_and_not_by_a_folder_or_an_argument() {
        for (line, vendor) in [
            ("claude-agent-acp", Some(Claude)),
            ("/opt/bin/gemini --acp", Some(Gemini)),
            ("npx -y @agentclientprotocol/codex-acp@2", Some(Codex)),
            ("node /home/claude/node_modules/@google/gemini-cli/bundle/index.js", Some(Gemini)),
            ("node /home/claude/agent.js", None),
            ("/home/claude/bin/aider --model gemini", None),
        ] {
            let words: Vec<OsString> = line.split(' ').map(Into::into).collect();
            assert_eq!(Vendor::of(Path::new(&words[0]), &words[1..]), vendor, "{line}");
        }
    }
}
