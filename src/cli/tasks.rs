//! Tasks, the inbox, status and search.

use anyhow::Result;
use clap::{Args, Subcommand, builder::PossibleValuesParser, builder::TypedValueParser};
use serde_json::json;

use super::{
    Session,
    args::{Text, choice},
    output, render,
};
use crate::{
    config::serving,
    domain::{
        event::Kind,
        policy::Action,
        spelling::short,
        task::{Mode, Priority, Status},
    },
    room::{Hit, Inbox, InboxQuery, SearchQuery, Submission, TaskQuery, Verdict},
};

/// How many rows a list shows to a person. JSON has them all.
const SCREENFUL: usize = 50;
pub const FOLLOW_SECONDS: u64 = 3600;

#[derive(Subcommand)]
pub enum TaskCommand {
    /// Show the room's address, its agents, and how the tasks stand
    Status,
    /// Show what needs you
    #[command(after_help = examples!("inbox --follow"))]
    Inbox {
        /// Keep running, and show each new item (as JSON: one item per line)
        #[arg(long)]
        follow: bool,
    },
    /// Put a task in the queue
    #[command(after_help = examples!(
        "create --to qa-release --title 'Verify 1.4' --instructions - --depends-on 3f9a1c < notes.md"
    ))]
    Create(Create),
    /// List tasks, last changed first
    #[command(after_help = examples!("list --status pending_approval"))]
    List {
        #[arg(long, value_parser = choice::<Status>)]
        status: Option<Status>,
        /// Only tasks for this agent or role, or for `any`
        #[arg(long, value_name = "NAME")]
        to: Option<String>,
        /// At most this many [default: 50 on a terminal, else all]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Show a task and its history
    #[command(after_help = examples!("show 3f9a1c"))]
    Show { id: String },
    /// Approve a proposal or a result
    #[command(after_help = examples!("approve 3f9a1c --version 3 --note 'Good to go'"))]
    Approve(Decide),
    /// Reject a proposal, or send a result back
    #[command(mut_arg("note", |note| note.required(true)))]
    #[command(after_help = examples!("reject 3f9a1c --note 'Add a test for the empty case'"))]
    Reject(Decide),
    /// Answer the question of a task's holder
    #[command(mut_arg("note", |note| note.required(true)))]
    #[command(after_help = examples!("answer 3f9a1c --note 'Use the staging database'"))]
    Answer(Decide),
    /// Put a task back in the queue, taking it from its holder
    #[command(after_help = examples!("reassign 3f9a1c --to codex"))]
    Reassign {
        #[command(flatten)]
        decide: Decide,
        /// An agent, a role, or `any` [default: unchanged]
        #[arg(long, value_name = "NAME")]
        to: Option<String>,
        /// Replace its dependencies
        #[arg(long, value_name = "ID", value_delimiter = ',')]
        depends_on: Option<Vec<String>>,
        /// Remove its dependencies
        #[arg(long, conflicts_with = "depends_on")]
        no_dependencies: bool,
    },
    /// Cancel a task for good
    #[command(after_help = examples!("cancel 3f9a1c --note 'No longer needed'"))]
    Cancel(Decide),
    /// Search comments, tasks, checkpoints and titles
    #[command(after_help = examples!("search 'PR #42' --kind checkpoint"))]
    Search {
        #[arg(required = true)]
        query: Vec<String>,
        #[arg(long, value_parser = kind_with_text(), ignore_case = true)]
        kind: Option<Kind>,
        #[arg(long, value_name = "N", default_value_t = 20)]
        limit: usize,
    },
}

pub fn kind_with_text() -> impl TypedValueParser<Value = Kind> {
    PossibleValuesParser::new(Kind::WITH_TEXT).try_map(|kind| choice(&kind))
}

#[derive(Args)]
pub struct Create {
    /// An agent, a role, or `any`
    #[arg(long, value_name = "NAME")]
    to: String,
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Text,
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    instructions: Text,
    /// Let the task complete without your approval of its result
    #[arg(long)]
    no_completion_approval: bool,
    /// urgent, high, normal or low
    #[arg(long, value_parser = choice::<Priority>, default_value = "normal")]
    priority: Priority,
    /// A task that must complete first; may be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    depends_on: Vec<String>,
    /// A related topic
    #[arg(long, value_name = "ID")]
    topic: Option<String>,
    /// write, or read_only to only investigate
    #[arg(long, value_parser = choice::<Mode>, default_value = "write")]
    mode: Mode,
    /// An earlier task of the same worker, whose thread to resume
    #[arg(long, value_name = "ID")]
    continues: Option<String>,
}

#[derive(Args)]
pub struct Decide {
    /// The task's id, or its first 6 characters or more
    id: String,
    /// The agent reads it word for word
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<Text>,
    /// The version that you read; refused if the task has changed since
    #[arg(long, value_name = "N")]
    version: Option<i64>,
}

impl Decide {
    fn verdict(self) -> Result<Verdict> {
        Ok(Verdict {
            task_id: self.id,
            note: Text::read_optional(self.note)?,
            version: self.version,
            ..Verdict::default()
        })
    }
}

impl Session {
    pub(super) fn list_limit(&self, given: Option<usize>) -> usize {
        given.unwrap_or(if self.out.is_json() { usize::MAX } else { SCREENFUL })
    }

    pub(super) fn mention_more(&self, has_more: bool) {
        if has_more && !self.out.is_json() {
            output::warn("There are more: raise --limit.");
        }
    }

    pub(super) async fn task(&self, command: TaskCommand) -> Result<()> {
        let (room, owner) = (&self.room, &self.owner);
        let (action, verdict) = match command {
            TaskCommand::Status => return self.status().await,
            TaskCommand::Inbox { follow } => return self.inbox(follow).await,
            TaskCommand::Create(create) => return self.create(create).await,
            TaskCommand::Search { query, kind, limit } => {
                return self.search(SearchQuery { query: query.join(" "), kind, limit }).await;
            }
            TaskCommand::Show { id } => return self.out.show(&room.task(owner, &id, 0).await?, render::task),
            TaskCommand::List { status, to, limit } => {
                let query = TaskQuery {
                    status,
                    assigned_to: to,
                    limit: self.list_limit(limit),
                    cursor: None,
                    uncut: self.out.is_json(),
                };
                let page = room.list_tasks(owner, query).await?;
                self.out.show(&page.items[..], render::tasks)?;
                self.mention_more(page.has_more);
                return Ok(());
            }
            TaskCommand::Approve(decide) => (Action::ApproveTask, decide.verdict()?),
            TaskCommand::Reject(decide) => (Action::RejectTask, decide.verdict()?),
            TaskCommand::Answer(decide) => (Action::AnswerTask, decide.verdict()?),
            TaskCommand::Cancel(decide) => (Action::CancelTask, decide.verdict()?),
            TaskCommand::Reassign { decide, to, depends_on, no_dependencies } => {
                let named = depends_on.map(|ids| ids.into_iter().filter(|id| !id.is_empty()).collect());
                (
                    Action::ReassignTask,
                    Verdict {
                        assigned_to: to,
                        depends_on: named.or(no_dependencies.then(Vec::new)),
                        ..decide.verdict()?
                    },
                )
            }
        };
        self.out.show(&room.decide(owner, action, verdict).await?, render::task_change)
    }

    async fn create(&self, create: Create) -> Result<()> {
        let submission = Submission {
            title: create.title.read()?,
            instructions: create.instructions.read()?,
            assigned_to: create.to,
            requires_completion_approval: Some(!create.no_completion_approval),
            priority: create.priority,
            depends_on: create.depends_on,
            topic_id: create.topic,
            mode: create.mode,
            continues: create.continues,
            ..Submission::default()
        };
        self.out.show(&self.room.submit_task(&self.owner, submission).await?, render::task_change)
    }

    async fn inbox(&self, follow: bool) -> Result<()> {
        let mut inbox = self.room.whole_inbox(&self.owner).await?;
        if !follow {
            return self.out.show(&inbox, |inbox| render::blocks(&inbox.items, render::item, "Nothing needs you."));
        }
        if inbox.items.is_empty() && !self.out.is_json() {
            output::say("Nothing needs you. Waiting; Ctrl-C stops.")?;
        }
        self.room.start_upkeep();
        loop {
            let Inbox { items, next_cursor, .. } = inbox;
            items.iter().try_for_each(|item| self.out.show(item, |item| format!("\n{}", render::item(item))))?;
            let query = InboxQuery { cursor: Some(next_cursor.to_string()), wait_seconds: FOLLOW_SECONDS, role: None };
            inbox = self.room.inbox(&self.owner, query).await?;
        }
    }

    async fn search(&self, query: SearchQuery) -> Result<()> {
        let hits = self.room.search(&self.owner, query).await?;
        let block = |hit: &Hit| {
            let id = hit.id.as_str().map_or_else(|| hit.id.to_string(), |id| short(id).into());
            let place = hit.topic_id.as_deref().map(|topic| format!(" in topic {}", short(topic))).unwrap_or_default();
            format!(
                "{} {id}{place}, by {}, {}\n{}",
                hit.kind,
                hit.actor,
                render::age(hit.created_at),
                render::quote(&if hit.snippet.starts_with(&hit.title) {
                    hit.snippet.clone()
                } else {
                    format!("{}\n{}", hit.title, hit.snippet)
                })
            )
        };
        self.out.show(&json!({ "results": hits }), |_| render::blocks(&hits, block, "Nothing matches."))
    }

    async fn status(&self) -> Result<()> {
        let (status, inbox) = (self.room.status(&self.owner).await?, self.room.whole_inbox(&self.owner).await?);
        let (addresses, running) = (self.config.addresses()?, serving::running(&self.config.home).is_some());
        let mut report = serde_json::to_value(&status)?;
        report["needs_you"] = inbox.items.len().into();
        report["server"] = json!({ "running": running, "url": addresses.local, "public_url": addresses.public });
        let endpoints = self.room.endpoint_views(&self.owner).await?;
        report["endpoints"] = json!(endpoints);
        report["database"] = self.room.location().to_string().into();
        self.out.show(&report, |_| {
            let counts: Vec<_> = status
                .tasks
                .iter()
                .filter(|(_, count)| **count > 0)
                .map(|(status, count)| format!("{count} {status}"))
                .collect();
            let facts = [
                (
                    "Server",
                    Some(if running {
                        format!("{}/mcp", addresses.local)
                    } else {
                        "not running on this home; start it with `agent-bridge serve`".into()
                    }),
                ),
                ("Public", addresses.public.as_ref().map(|url| format!("{url}/mcp"))),
                ("Console", running.then(|| format!("{}/", addresses.for_people()))),
                ("Database", Some(self.room.location().to_string())),
                ("Tasks", Some(if counts.is_empty() { "none".into() } else { counts.join(", ") })),
                (
                    "Needs you",
                    Some(if inbox.items.is_empty() {
                        "nothing".into()
                    } else {
                        format!("{}; see `agent-bridge inbox`", inbox.items.len())
                    }),
                ),
            ];
            let facts: String =
                facts.into_iter().filter_map(|(name, value)| Some(format!("{name:<11}{}\n", value?))).collect();
            format!("{facts}\n{}\n\n{}", render::agents(&status.agents), render::endpoints(&endpoints))
        })
    }
}
