//! Identities, roles, the password, the audit log and redaction.

use std::{
    fs,
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use serde_json::json;

use super::{Session, args::Text, output, render, tasks::kind_with_text};
use crate::{
    config::env_file,
    domain::{
        event::Kind,
        identity::{Class, OWNER},
        text, token,
    },
    room::{AuditLine, Issued, NewAgent, RoleView},
};

#[derive(Subcommand)]
pub enum AdminCommand {
    /// Manage identities and their tokens
    #[command(
        subcommand,
        after_help = "Examples:\n  agent-bridge agent add gemini --provider google --any-role\n  agent-bridge agent rotate dot"
    )]
    Agent(AgentCommand),
    /// Manage roles and their profiles
    #[command(subcommand, after_help = "Example:\n  agent-bridge role add design --profile design.md")]
    Role(RoleCommand),
    /// Read and verify the audit log
    #[command(subcommand, after_help = "Examples:\n  agent-bridge audit head\n  agent-bridge audit verify --head HASH")]
    Audit(AuditCommand),
    /// Remove a record's text for good, leaving a marker and an audit event
    #[command(after_help = "Example:\n  agent-bridge redact comment 412")]
    Redact {
        #[arg(value_parser = kind_with_text(), ignore_case = true)]
        kind: Kind,
        id: String,
    },
    /// Set the password of the console; read from stdin when that is not a terminal
    Password,
}

#[derive(Subcommand)]
pub enum AgentCommand {
    /// Add an identity, and print its token
    Add {
        name: String,
        /// The vendor, such as grok, codex or claude
        #[arg(long)]
        provider: String,
        /// Bind it to this role
        #[arg(long, group = "class")]
        role: Option<String>,
        /// Let it act as any role
        #[arg(long, group = "class")]
        any_role: bool,
        /// Make it a worker, which takes only tasks assigned to it by name
        #[arg(long, group = "class")]
        worker: bool,
        /// Callers whose read-only jobs for this worker start without your approval
        #[arg(long, value_name = "CALLER,...", value_delimiter = ',', requires = "worker", conflicts_with_all = ["role", "any_role"])]
        auto_approve: Vec<String>,
    },
    /// List identities
    List,
    /// Replace an identity's token; this also brings a revoked one back
    Rotate { name: String },
    /// Shut an identity out; what it wrote stays
    Revoke { name: String },
}

#[derive(Subcommand)]
pub enum RoleCommand {
    /// Add a role
    Add {
        name: String,
        /// What an agent reads before it acts as the role; - is stdin
        #[arg(long, value_name = "FILE")]
        profile: PathBuf,
    },
    /// Replace a role's profile
    Set {
        name: String,
        #[arg(long, value_name = "FILE")]
        profile: PathBuf,
    },
    /// Print a role's profile
    Show { name: String },
    /// List roles
    List,
}

#[derive(Subcommand)]
pub enum AuditCommand {
    /// List events, oldest first
    List {
        /// Start after this event [default: show the newest]
        #[arg(long, value_name = "N")]
        after: Option<i64>,
        /// At most this many [default: 50 on a terminal, else all]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Print the end of the chain; keep it elsewhere, to detect a cut-off tail later
    Head,
    /// Check the chain and every record against it
    Verify {
        /// A hash from `audit head` that the chain must still reach
        #[arg(long, value_name = "HASH")]
        head: Option<String>,
    },
}

impl Session {
    pub(super) async fn admin(&self, command: AdminCommand) -> Result<()> {
        match command {
            AdminCommand::Agent(command) => self.agent(command).await,
            AdminCommand::Role(command) => self.role(command).await,
            AdminCommand::Audit(command) => self.audit(command).await,
            AdminCommand::Redact { kind, id } => {
                let id = self.room.redact(&self.owner, kind, &id).await?;
                self.out.show(&json!({ "redacted": true, "kind": kind, "id": id }), |_| {
                    format!("Redacted the {kind}. Backups, and agents that have read it, still have the text: if it was a secret, rotate it.")
                })
            }
            AdminCommand::Password => {
                self.room.set_password(&self.owner, &read_password()?).await?;
                self.out
                    .show(&json!({ "ok": true }), |_| "The password is set, and every browser is signed out.".into())
            }
        }
    }

    async fn agent(&self, command: AgentCommand) -> Result<()> {
        let (room, owner) = (&self.room, &self.owner);
        let Issued { name, token } = match command {
            AgentCommand::List => return self.out.show(&room.agents(owner).await?[..], render::agents),
            AgentCommand::Revoke { name } => {
                let identity = room.revoke_agent(owner, &name).await?;
                self.note_token(&identity.name, None);
                return self.out.show(&identity, |identity| {
                    format!("Revoked {0}. `agent-bridge agent rotate {0}` lets it back in.", identity.name)
                });
            }
            AgentCommand::Rotate { name } => room.rotate_token(owner, &name).await?,
            AgentCommand::Add { name, provider, role, any_role, worker, auto_approve } => {
                let class = if worker {
                    Class::Worker
                } else if any_role {
                    Class::AnyRole
                } else {
                    Class::Agent
                };
                room.add_agent(owner, NewAgent { name, provider, class, role, auto_approve }).await?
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

    /// Says whether `.env` now holds the token. The change has been committed, so a failure here must not hide it.
    fn note_token(&self, name: &str, token: Option<&str>) -> bool {
        let saved = env_file::update(&self.config.env_path(), &[(token::variable(name), token)]);
        saved.inspect_err(|cause| output::warn(&format!("warning: {cause:#}"))).is_ok() && token.is_some()
    }

    async fn role(&self, command: RoleCommand) -> Result<()> {
        let (room, owner) = (&self.room, &self.owner);
        let saved = |role: &RoleView| format!("Saved the role {}.", role.name);
        match command {
            RoleCommand::Add { name, profile } => {
                self.out.show(&room.add_role(owner, &name, &read_profile(&profile)?).await?, saved)
            }
            RoleCommand::Set { name, profile } => {
                self.out.show(&room.set_role(owner, &name, &read_profile(&profile)?).await?, saved)
            }
            RoleCommand::Show { name } => self.out.show(&room.role(owner, &name).await?, |role| role.profile.clone()),
            RoleCommand::List => self.out.show(&room.roles(owner).await?, |roles| {
                let row = |role: &RoleView| {
                    [
                        role.name.clone(),
                        if role.built_in { "built in" } else { "yours" }.into(),
                        text::preview(
                            role.profile
                                .lines()
                                .find(|line| !line.is_empty() && !line.starts_with('#'))
                                .unwrap_or_default(),
                            70,
                        ),
                    ]
                };
                render::table(["ROLE", "PROFILE", "BEGINS"], roles.iter().map(row), "")
            }),
        }
    }

    async fn audit(&self, command: AuditCommand) -> Result<()> {
        let (room, owner) = (&self.room, &self.owner);
        match command {
            AuditCommand::List { after, limit } => {
                self.out.show(&room.audit_log(owner, after, self.list_limit(limit)).await?, |lines| {
                    let row = |line: &AuditLine| {
                        let details = text::preview(line.remark().unwrap_or_default(), 40);
                        [
                            line.seq.to_string(),
                            render::moment(line.created_at),
                            line.actor.clone(),
                            line.action.to_string(),
                            line.about(),
                            details,
                        ]
                    };
                    render::table(
                        ["SEQ", "TIME", "ACTOR", "ACTION", "ABOUT", "DETAILS"],
                        lines.iter().map(row),
                        "No events.",
                    )
                })
            }
            AuditCommand::Head => {
                self.out.show(&room.audit_head(owner).await?, |head| format!("Event {}: {}", head.seq, head.hash))
            }
            AuditCommand::Verify { head } => {
                let verified = room.verify(owner, head.as_deref(), &output::progress()).await?;
                self.out.show(&verified, |verified| {
                    format!("All {} events verify. The head is {}", verified.events, verified.head)
                })
            }
        }
    }
}

fn read_profile(path: &Path) -> Result<String> {
    if path == Path::new("-") {
        return Text::from("-".to_owned()).read();
    }
    Ok(env_file::decode(&fs::read(path).with_context(|| format!("cannot read {}", path.display()))?))
}

fn read_password() -> Result<String> {
    if !io::stdin().is_terminal() {
        return Ok(Text::from("-".to_owned()).read()?.trim_end_matches(['\r', '\n']).into());
    }
    let password = rpassword::prompt_password("New password: ")?;
    ensure!(password == rpassword::prompt_password("Once more: ")?, "the two differ, so nothing was changed");
    Ok(password)
}
