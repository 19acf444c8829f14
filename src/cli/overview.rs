//! Looking over the whole room: status, the inbox and search.

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::{
    FOLLOW_SECONDS, Session,
    args::{kind_with_text, moment},
    output, projects, render, supervisor,
};
use crate::{
    config::serving,
    domain::{record::event::Kind, spelling::short, time::Time},
    room::{Hit, Inbox, InboxQuery, SearchQuery},
};

#[derive(Subcommand)]
pub enum OverviewCommand {
    /// Show what is being worked on, what needs you, and the team
    Status,
    /// Show what needs you
    #[command(after_help = examples!("inbox --follow"))]
    Inbox {
        /// Keep running, and show each new item (as JSON: one item per line)
        #[arg(long)]
        follow: bool,
    },
    /// Show what has happened, and what waits
    #[command(after_help = examples!("digest --since 3d"))]
    Digest {
        /// So long ago, or a date
        #[arg(long, value_name = "WHEN", value_parser = moment, default_value = "24h")]
        since: Time,
    },
    /// Show the jobs and tokens that workers have used, by agent and by plan
    Usage {
        /// So long ago, or a date
        #[arg(long, value_name = "WHEN", value_parser = moment, default_value = "30d")]
        since: Time,
    },
    /// Have workers start nothing, and schedules and agents' pushes rest
    Pause,
    /// End the room's pause
    Resume,
    /// Clear a topic's mentions, an agent's alerts or unlanded work from your inbox
    Dismiss {
        #[arg(value_name = "TOPIC|AGENT|TASK")]
        subject: String,
    },
    /// Search comments, tasks, checkpoints and titles
    #[command(after_help = examples!("search 'PR #42' --kind checkpoint"))]
    Search {
        #[arg(required = true)]
        query: Vec<String>,
        #[arg(long, value_parser = kind_with_text(), ignore_case = true)]
        kind: Option<Kind>,
        #[arg(long, value_name = "N", default_value_t = 20)]
        limit: usize,
        /// Go on from an earlier search
        #[arg(long)]
        cursor: Option<String>,
    },
}

impl Session {
    pub(super) async fn overview(&self, command: OverviewCommand) -> Result<()> {
        match command {
            OverviewCommand::Status => self.status().await,
            OverviewCommand::Inbox { follow } => self.inbox(follow).await,
            OverviewCommand::Digest { since } => {
                self.out.show(&self.room.digest(&self.owner, since).await?, render::digest)
            }
            OverviewCommand::Usage { since } => {
                self.out.show(&self.room.spending(&self.owner, since).await?, render::spending)
            }
            OverviewCommand::Pause => {
                self.room.pause(&self.owner, None, None).await?;
                self.out.show(&json!({ "paused": true }), |_| {
                    "The room is paused. Running jobs finish; no new one starts.".into()
                })
            }
            OverviewCommand::Resume => {
                self.room.resume(&self.owner, None).await?;
                self.out.show(&json!({ "paused": false }), |_| "The room is running.".into())
            }
            OverviewCommand::Dismiss { subject } => {
                self.room.dismiss(&self.owner, &subject).await?;
                self.out.show(&json!({ "ok": true }), |_| "Dismissed.".into())
            }
            OverviewCommand::Search { query, kind, limit, cursor } => {
                self.search(SearchQuery { query: query.join(" "), kind, limit, cursor }).await
            }
        }
    }

    async fn inbox(&self, follow: bool) -> Result<()> {
        let mut inbox = self.room.whole_inbox(&self.owner).await?;
        if !follow {
            return self.out.show(&inbox, |inbox| render::blocks(&inbox.items, render::item, "Nothing needs you."));
        }
        if inbox.items.is_empty() && !self.out.is_json() {
            output::say("Nothing needs you. Waiting; Ctrl-C stops.")?;
        }
        self.room.start_following();
        loop {
            let Inbox { items, next_cursor, .. } = inbox;
            items.iter().try_for_each(|item| self.out.show(item, |item| format!("\n{}", render::item(item))))?;
            let query = InboxQuery { cursor: Some(next_cursor.to_string()), wait_seconds: FOLLOW_SECONDS, role: None };
            inbox = self.room.inbox(&self.owner, query).await?;
        }
    }

    async fn search(&self, query: SearchQuery) -> Result<()> {
        let found = self.room.search(&self.owner, query).await?;
        let cursor = found.next_cursor();
        let block = |hit: &Hit| {
            let id = hit.id.as_str().map_or_else(|| hit.id.to_string(), |id| short(id).into());
            let place = hit.topic_id.as_deref().map(|topic| format!(" in topic {}", short(topic))).unwrap_or_default();
            let title = if hit.snippet.starts_with(&hit.title) { String::new() } else { format!("{}\n", hit.title) };
            let text = render::quote(&(title + &hit.snippet));
            format!("{} {id}{place}, by {}, {}\n{text}", hit.kind, hit.actor, render::age(hit.created_at))
        };
        let report = json!({ "results": found.hits, "has_more": cursor.is_some(), "next_cursor": cursor });
        let more = cursor.map(|cursor| format!("\nThere may be more: add --cursor {cursor}")).unwrap_or_default();
        self.out.show(&report, |_| render::blocks(&found.hits, block, "Nothing matches.") + &more)
    }

    async fn status(&self) -> Result<()> {
        let status = self.room.status(&self.owner).await?;
        let need_count = self.room.need_count(&self.owner, usize::MAX).await?;
        let saved = supervisor::states(&self.config);
        let addresses = self.config.addresses()?;
        let running = serving::running(&self.config.home).is_some();
        let mut report = serde_json::to_value(&status)?;
        report["needs_you"] = need_count.into();
        let working = self.room.work_under_way(&self.owner).await?;
        report["working"] = json!(working);
        let projects = self.projects().await?;
        report["projects"] = json!(projects);
        report["saved_workers"] = json!(saved);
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
            let server = if running {
                format!("{}/mcp", addresses.local)
            } else {
                "not running on this home; start it with `agent-bridge serve`".into()
            };
            let needs = match need_count {
                0 => "nothing".into(),
                count => format!("{count}; see `agent-bridge inbox`"),
            };
            let facts = [
                ("Needs you", Some(needs)),
                ("Tasks", Some(if counts.is_empty() { "none".into() } else { counts.join(", ") })),
                ("Paused", status.paused.then(|| "the whole room; `agent-bridge resume` ends that".into())),
                ("Server", Some(server)),
                ("Public", addresses.public.as_ref().map(|url| format!("{url}/mcp"))),
                ("Console", running.then(|| format!("{}/", addresses.for_people()))),
                ("Database", Some(self.room.location().to_string())),
            ];
            let facts: String =
                facts.into_iter().filter_map(|(name, value)| Some(format!("{name:<11}{}\n", value?))).collect();
            let row = |worker: &supervisor::State| [worker.name.clone(), worker.summary()];
            let saved = render::table(["SAVED WORKER", "STATE"], saved.iter().map(row), "");
            let agents = status.agents.iter().filter(|agent| agent.identity.is_agent());
            let (known, unseen): (Vec<_>, Vec<_>) =
                agents.partition(|agent| agent.last_seen.is_some() || agent.identity.is_worker());
            let folded = match unseen.len() {
                0 => String::new(),
                count => format!("Agents that have never connected: {count}. `agent-bridge agent list` shows them."),
            };
            let team = format!("{}\n{folded}", render::agents(known));
            let parts = [
                render::work_under_way(&working),
                facts,
                team,
                projects::table(&projects, ""),
                saved,
                render::endpoints(&endpoints),
            ];
            parts.iter().map(|part| part.trim()).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
        })
    }
}
