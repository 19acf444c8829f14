//! Topics and checkpoints.

use anyhow::Result;
use clap::Subcommand;

use super::{
    FOLLOW_SECONDS, Session,
    args::{Text, choice},
    output, render,
};
use crate::{
    domain::{
        id::{CheckpointId, CommentId},
        spelling::short,
        talk::topic::TopicStatus,
    },
    room::{NewCheckpoint, NewComment, NewTopic, Thread, ThreadQuery, TopicQuery},
};

#[derive(Subcommand)]
pub enum TopicCommand {
    /// Start a discussion
    Open {
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        title: Text,
    },
    /// List topics, last active first
    List {
        /// open or closed
        #[arg(long, value_parser = choice::<TopicStatus>)]
        status: Option<TopicStatus>,
        /// At most this many [default: 50 on a terminal, else all]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Show a topic's comments, oldest first
    Show {
        id: String,
        /// Only comments after this one
        #[arg(long, value_name = "N", default_value_t = 0)]
        after: i64,
        /// Keep running until the topic closes, and show each new comment (as JSON: one comment per line)
        #[arg(long)]
        follow: bool,
    },
    /// Add a comment
    #[command(after_help = examples!("topic comment 1b12fa --message '@qa-release is 1.4 ready?'"))]
    Comment {
        id: String,
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        message: Text,
        /// The comment that this answers
        #[arg(long, value_name = "N")]
        reply_to: Option<i64>,
    },
    /// Close a topic for good
    Close { id: String },
}

#[derive(Subcommand)]
pub enum CheckpointCommand {
    /// List a role's checkpoints, newest first
    List {
        #[arg(long)]
        role: String,
        /// At most this many [default: 50 on a terminal, else all]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Save a checkpoint for a role
    Save {
        #[arg(long)]
        role: String,
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        summary: Text,
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        next_action: Text,
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        blockers: Option<Text>,
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        artifacts: Option<Text>,
        /// The newest checkpoint that you read; refused if there is a newer one
        #[arg(long, value_name = "N")]
        based_on: Option<i64>,
    },
}

impl Session {
    pub(super) async fn topic(&self, command: TopicCommand) -> Result<()> {
        let room = &self.room;
        let owner = &self.owner;
        match command {
            TopicCommand::Open { title } => {
                let thread = room.open_topic(owner, NewTopic { title: title.read()?, ..NewTopic::default() }).await?;
                self.out.show(&thread, |thread| format!("Opened topic {}.", short(&thread.topic.id)))
            }
            TopicCommand::List { status, limit } => {
                let page =
                    room.list_topics(owner, TopicQuery { status, limit: self.list_limit(limit), cursor: None }).await?;
                self.out.show(&page.items[..], render::topics)?;
                self.mention_more(page.has_more);
                Ok(())
            }
            TopicCommand::Show { id, after, follow } => {
                let page_after = |after_comment_id| {
                    room.thread(
                        owner,
                        ThreadQuery { topic_id: id.clone(), after_comment_id, limit: 1_000, wait_seconds: 0 },
                    )
                };
                let mut thread = page_after(CommentId(after)).await?;
                while thread.has_more {
                    let mut page = page_after(thread.next_cursor).await?;
                    thread.comments.append(&mut page.comments);
                    thread = Thread { comments: thread.comments, ..page };
                }
                if follow {
                    return self.follow_topic(thread).await;
                }
                self.out.show(&thread, |thread| {
                    format!(
                        "{}\n{}",
                        (render::topic(&thread.topic) + &render::files(&thread.files)),
                        render::blocks(&thread.comments, render::comment, "No comments.")
                    )
                })
            }
            TopicCommand::Comment { id, message, reply_to } => {
                let comment = room
                    .post_comment(
                        owner,
                        NewComment {
                            topic_id: id,
                            body: message.read()?,
                            reply_to: reply_to.map(CommentId),
                            ..NewComment::default()
                        },
                    )
                    .await?;
                self.out.show(&comment, |comment| format!("Posted comment #{}.", comment.id))
            }
            TopicCommand::Close { id } => self
                .out
                .show(&room.close_topic(owner, &id).await?, |topic| format!("Topic {} is closed.", short(&topic.id))),
        }
    }

    async fn follow_topic(&self, mut thread: Thread) -> Result<()> {
        if !self.out.is_json() {
            output::say(&(render::topic(&thread.topic) + &render::files(&thread.files)))?;
        }
        self.room.start_following();
        while thread.topic.status == TopicStatus::Open || !thread.comments.is_empty() {
            thread
                .comments
                .iter()
                .try_for_each(|comment| self.out.show(comment, |comment| format!("\n{}", render::comment(comment))))?;
            let query = ThreadQuery {
                topic_id: thread.topic.id.to_string(),
                after_comment_id: thread.next_cursor,
                limit: 200,
                wait_seconds: FOLLOW_SECONDS,
            };
            thread = self.room.thread(&self.owner, query).await?;
        }
        Ok(())
    }

    pub(super) async fn checkpoint(&self, command: CheckpointCommand) -> Result<()> {
        match command {
            CheckpointCommand::List { role, limit } => {
                let context = self.room.role_context(&self.owner, &role, self.list_limit(limit)).await?;
                self.out.show(&context.checkpoints, |checkpoints| {
                    render::blocks(checkpoints, render::checkpoint, "No checkpoints yet.")
                })
            }
            CheckpointCommand::Save { role, summary, next_action, blockers, artifacts, based_on } => {
                let new = NewCheckpoint {
                    task_id: None,
                    role: Some(role),
                    summary: summary.read()?,
                    next_action: next_action.read()?,
                    blockers: Text::read_optional(blockers)?,
                    artifacts: Text::read_optional(artifacts)?,
                    based_on: based_on.map(CheckpointId),
                    idempotency_key: None,
                };
                self.out.show(&self.room.save_checkpoint(&self.owner, new).await?, |saved| {
                    format!("Saved checkpoint {} of {}.", saved.id, saved.role)
                })
            }
        }
    }
}
