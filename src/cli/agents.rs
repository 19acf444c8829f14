//! Identities and their credentials.

use std::{
    io::{self, IsTerminal},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand, builder::BoolishValueParser};
use serde_json::json;

use super::{
    Session,
    args::{Text, choice, without_blanks},
    output, render,
};
use crate::{
    config::env_file,
    config::{duration, span},
    domain::access::{
        identity::{Class, OWNER},
        terms::Sees,
        token,
    },
    room::{AgentSettings, Issued},
};

#[derive(Subcommand)]
pub enum AgentCommand {
    /// Add an identity, and print its token
    #[command(mut_arg("provider", |provider| provider.required(true)))]
    #[command(mut_arg("auto_approve", |callers| callers.requires("worker")))]
    #[command(after_help = examples!("agent add night --provider openai --worker --covers engineering,qa-release"))]
    Add {
        name: String,
        #[command(flatten)]
        settings: Settings,
    },
    /// Change what `add` set
    #[command(after_help = examples!("agent set general-manager --sees all", "agent set night --daily-jobs 20"))]
    Set {
        name: String,
        #[command(flatten)]
        settings: Settings,
    },
    /// Have an agent claim nothing, and put the role tasks that it works on back in the queue
    Pause {
        name: String,
        /// For this long, such as 5h [default: until `agent resume`]
        #[arg(long = "for", value_name = "DURATION", value_parser = duration)]
        span: Option<Duration>,
    },
    /// End a pause, whatever its cause
    Resume { name: String },
    /// List identities
    List,
    /// Replace an identity's token; this also brings a revoked one back
    Rotate { name: String },
    /// Shut an identity out; what it wrote stays
    Revoke { name: String },
}

#[derive(Args)]
pub struct Settings {
    /// The vendor, such as grok, codex or claude
    #[arg(long)]
    provider: Option<String>,
    /// Bind it to this role
    #[arg(long, group = "class")]
    role: Option<String>,
    /// Let it act as any role
    #[arg(long, group = "class")]
    any_role: bool,
    /// Make it a worker, which takes tasks assigned to it by name, and those of the roles that it covers
    #[arg(long, group = "class")]
    worker: bool,
    /// own, or all to let it read every task
    #[arg(long, value_parser = choice::<Sees>)]
    sees: Option<Sees>,
    /// Callers whose read-only jobs for this worker start without your approval; '' for none
    #[arg(long, value_name = "CALLER,...", value_delimiter = ',', conflicts_with_all = ["role", "any_role"])]
    auto_approve: Option<Vec<String>>,
    /// Roles whose approved tasks and reviews this worker also takes; '' for none
    #[arg(long, value_name = "ROLE,...", value_delimiter = ',')]
    covers: Option<Vec<String>>,
    /// How long a role's own agents get to claim a task first [default: 10m]
    #[arg(long, value_name = "DURATION", value_parser = span)]
    cover_after: Option<Duration>,
    /// Whether this worker answers when you, or a caller that it trusts, mention it
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    answers_mentions: Option<bool>,
    /// Pause this worker until the next day after so many jobs; 0 is no limit
    #[arg(long, value_name = "N")]
    daily_jobs: Option<u64>,
    /// The same, after so many tokens
    #[arg(long, value_name = "N")]
    daily_tokens: Option<u64>,
}

impl From<Settings> for AgentSettings {
    fn from(given: Settings) -> Self {
        let class = match given.role {
            Some(role) => Some((Class::Agent, Some(role))),
            None if given.worker => Some((Class::Worker, None)),
            None => given.any_role.then_some((Class::AnyRole, None)),
        };
        Self {
            provider: given.provider,
            class,
            auto_approve: given.auto_approve.map(without_blanks),
            sees: given.sees,
            covers: given.covers.map(without_blanks),
            cover_after: given.cover_after,
            answers_mentions: given.answers_mentions,
            daily_jobs: given.daily_jobs,
            daily_tokens: given.daily_tokens,
        }
    }
}

impl Session {
    pub(super) async fn agent(&self, command: AgentCommand) -> Result<()> {
        let room = &self.room;
        let owner = &self.owner;
        let Issued { name, token } = match command {
            AgentCommand::List => {
                return self.out.show(&room.agents(owner).await?[..], |agents| render::agents(agents));
            }
            AgentCommand::Revoke { name } => {
                let identity = room.revoke_agent(owner, &name).await?;
                self.note_token(&identity.name, None);
                return self.out.show(&identity, |identity| {
                    format!("Revoked {0}. `agent-bridge agent rotate {0}` lets it back in.", identity.name)
                });
            }
            AgentCommand::Rotate { name } => room.rotate_token(owner, &name).await?,
            AgentCommand::Add { name, settings } => room.add_agent(owner, &name, settings.into()).await?,
            AgentCommand::Set { name, settings } => {
                room.set_agent(owner, &name, settings.into()).await?;
                return self.show_agent(&name).await;
            }
            AgentCommand::Pause { name, span } => {
                room.pause(owner, Some(&name), span).await?;
                return self.show_agent(&name).await;
            }
            AgentCommand::Resume { name } => {
                room.resume(owner, Some(&name)).await?;
                return self.show_agent(&name).await;
            }
        };
        let is_saved = self.note_token(&name, Some(token.expose()).filter(|_| name != OWNER));
        self.out.show(&json!({ "name": name, "token": token.expose() }), |_| {
            let place = if is_saved {
                format!("It is saved as {} in {}.", token::variable(&name), self.config.env_path().display())
            } else {
                "It is saved nowhere: keep it now.".into()
            };
            format!(
                "The token of {name}:\n\n  {}\n\n{place} `agent-bridge connect {name}` shows how to use it.",
                token.expose()
            )
        })
    }

    async fn show_agent(&self, given: &str) -> Result<()> {
        let name = self.room.directory().await?.identity(given)?.name.clone();
        let agents = self.room.agents(&self.owner).await?;
        let agent = agents.iter().find(|agent| agent.identity.name == name).context("the agent is gone")?;
        self.out.show(agent, |agent| render::agents([agent]))
    }

    /// Says whether `.env` now holds the token. The change has been committed, so a failure here must not hide it.
    fn note_token(&self, name: &str, token: Option<&str>) -> bool {
        let saved = env_file::update(&self.config.env_path(), &[(token::variable(name), token)]);
        saved.inspect_err(|cause| output::warn(&format!("warning: {cause:#}"))).is_ok() && token.is_some()
    }

    pub(super) async fn password(&self) -> Result<()> {
        self.room.set_password(&self.owner, &read_password()?).await?;
        self.out.show(&json!({ "ok": true }), |_| "The password is set, and every browser is signed out.".into())
    }
}

fn read_password() -> Result<String> {
    if !io::stdin().is_terminal() {
        return Ok(Text::from("-".to_owned()).read()?.trim_end_matches(['\r', '\n']).into());
    }
    let password = rpassword::prompt_password("New password: ")?;
    ensure!(password == rpassword::prompt_password("Once more: ")?, "the two differ, so nothing was changed");
    Ok(password)
}
