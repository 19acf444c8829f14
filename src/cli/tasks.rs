//! Creating, reading and deciding on tasks.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use serde_json::json;

use super::{
    Session,
    args::{Text, choice, moment, read_file, without_blanks},
    asking::Keyboard,
    output, task_page,
};
use crate::{
    config,
    domain::{
        access::policy::Action,
        jobs::plan_block,
        spelling::short,
        tasks::{Mode, Priority, Status},
        text,
        time::Time,
    },
    mcp,
    room::{DecisionArgs, Extent, Receipt, Submission, TaskQuery, TaskView},
};

#[derive(Subcommand)]
pub enum TaskCommand {
    /// Put a task in the queue
    #[command(after_help = examples!(
        "create --to qa-release --title 'Verify 1.4' --instructions - --depends-on 3f9a1c < notes.md"
    ))]
    Create {
        #[command(flatten)]
        create: Create,
        /// Let the task complete without your approval of its result
        #[arg(long)]
        no_completion_approval: bool,
        /// The issue that it is for
        #[arg(long = "ref", value_name = "URL")]
        reference: Option<String>,
        /// Add it to this unfinished plan, as a step. --depends-on then also takes the other steps' keys
        #[arg(long, value_name = "ID", conflicts_with_all = ["reference", "project"])]
        plan: Option<String>,
    },
    /// Start a plan of several tasks, from the JSON that submit_plan takes, bare or in its Markdown fence; - is stdin
    #[command(after_help = examples!("plan launch.json --dry-run"))]
    Plan {
        file: PathBuf,
        /// Check and show it, and create nothing
        #[arg(long)]
        dry_run: bool,
        /// A project, or `none` [default: the file's, or that of this folder]
        #[arg(long, value_name = "NAME")]
        project: Option<String>,
        /// The issue that it is for
        #[arg(long = "ref", value_name = "URL")]
        reference: Option<String>,
    },
    /// List tasks, last changed first
    #[command(after_help = examples!("list --status pending_approval"))]
    List {
        #[arg(long, value_parser = choice::<Status>)]
        status: Option<Status>,
        /// Only tasks for this agent or role, or for `any`
        #[arg(long, value_name = "NAME")]
        to: Option<String>,
        /// Only the steps of this plan
        #[arg(long, value_name = "ID")]
        plan: Option<String>,
        /// Only the tasks of this topic
        #[arg(long, value_name = "ID")]
        topic: Option<String>,
        /// Only the tasks of this project, or of `none`
        #[arg(long, value_name = "NAME")]
        project: Option<String>,
        /// Only tasks that have changed since, such as 24h or 2026-01-31
        #[arg(long, value_name = "WHEN", value_parser = moment)]
        since: Option<Time>,
        /// At most this many [default: 50 on a terminal, else all]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Show a task and its history
    #[command(after_help = examples!("show 3f9a1c", "show 3f9a1c --follow"))]
    Show {
        id: String,
        /// Watch it to its end, and decide in place (as JSON: one line for each change, until it needs you)
        #[arg(long, short)]
        follow: bool,
    },
    /// Print what the jobs and checks of a task or a plan did
    #[command(after_help = examples!("log 3f9a1c --follow"))]
    Log {
        id: String,
        /// Go on printing until it ends or needs you
        #[arg(long, short)]
        follow: bool,
    },
    /// Approve proposals, plans or results; in a project, a result then lands
    #[command(after_help = examples!("approve 3f9a1c --version 3 --note 'Good to go'"))]
    Approve {
        #[command(flatten)]
        decide: Decide,
        /// More tasks, each decided on its own
        #[arg(value_name = "ID", conflicts_with = "version")]
        others: Vec<String>,
    },
    /// Reject a proposal, or send a result or a finished plan back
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
        #[command(flatten)]
        placing: Placing,
    },
    /// Change an unfinished task; --note alone is a message to its holder
    #[command(after_help = examples!("edit 3f9a1c --priority high --note 'Skip the tablet layout'"))]
    Edit {
        #[command(flatten)]
        decide: Decide,
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        title: Option<Text>,
        /// Replace them whole
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        instructions: Option<Text>,
        /// urgent, high, normal or low
        #[arg(long, value_parser = choice::<Priority>)]
        priority: Option<Priority>,
        /// A role, an agent, or `none`
        #[arg(long, value_name = "NAME")]
        review_by: Option<String>,
        #[command(flatten)]
        placing: Placing,
    },
    /// Cancel a task for good
    #[command(after_help = examples!("cancel 3f9a1c --note 'No longer needed'"))]
    Cancel(Decide),
    /// Run the project's check again, on a result that waits for you
    #[command(after_help = examples!("check 3f9a1c"))]
    Check { id: String },
    /// Land a completed task or plan of a project, or try again
    #[command(after_help = examples!("land 3f9a1c"))]
    Land {
        id: String,
        /// Without the project's check
        #[arg(long)]
        unchecked: bool,
    },
}

#[derive(Args)]
#[group(skip)]
pub struct Create {
    /// An agent, a role, or `any`
    #[arg(long, value_name = "NAME")]
    to: String,
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Text,
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    instructions: Text,
    /// A role or an agent that checks the result before you see it
    #[arg(long, value_name = "NAME")]
    review_by: Option<String>,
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
    /// A project, or `none` [default: that of its dependencies, its worker or this folder]
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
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

#[derive(Args)]
pub struct Placing {
    /// An agent, a role, or `any` [default: unchanged]
    #[arg(long, value_name = "NAME")]
    to: Option<String>,
    /// Replace its dependencies
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    depends_on: Option<Vec<String>>,
    /// Remove its dependencies
    #[arg(long, conflicts_with = "depends_on")]
    no_dependencies: bool,
}

impl Placing {
    fn ruling(self, decide: Decide) -> Result<DecisionArgs> {
        let depends_on = self.depends_on.map(without_blanks).or(self.no_dependencies.then(Vec::new));
        Ok(DecisionArgs { assigned_to: self.to, depends_on, ..decide.ruling()? })
    }
}

impl Create {
    pub fn submission(self, requires_completion_approval: bool) -> Result<Submission> {
        Ok(Submission {
            title: self.title.read()?,
            instructions: self.instructions.read()?,
            assigned_to: self.to,
            review_by: self.review_by,
            requires_completion_approval: Some(requires_completion_approval),
            priority: self.priority,
            depends_on: self.depends_on,
            topic_id: self.topic,
            mode: self.mode,
            continues: self.continues,
            project: self.project,
            ..Submission::default()
        })
    }
}

impl Decide {
    fn ruling(self) -> Result<DecisionArgs> {
        Ok(DecisionArgs {
            task_id: self.id,
            note: Text::read_optional(self.note)?,
            version: self.version,
            ..DecisionArgs::default()
        })
    }
}

impl Session {
    pub(super) async fn task(&self, command: TaskCommand) -> Result<()> {
        let room = &self.room;
        let owner = &self.owner;
        let (action, ruling) = match command {
            TaskCommand::Create { create, plan: Some(plan), .. } => {
                return self.show_change(room.add_step(owner, &plan, create.submission(false)?).await?).await;
            }
            TaskCommand::Create { create, no_completion_approval, reference, plan: None } => {
                let submission = Submission { reference, ..create.submission(!no_completion_approval)? };
                return self.show_change(room.submit_task(&self.owner_here().await, submission).await?).await;
            }
            TaskCommand::Plan { file, project, reference, dry_run } => {
                return self.plan(&file, project, reference, dry_run).await;
            }
            TaskCommand::Show { id, follow: true } => return self.follow(&id, Keyboard::open(self.out, false)).await,
            TaskCommand::Show { id, follow: false } => return self.show(&id).await,
            TaskCommand::Log { id, follow } => return self.log(&id, follow).await,
            TaskCommand::List { status, to, plan, topic, project, since, limit } => {
                let limit = self.list_limit(limit);
                let uncut = self.out.is_json();
                let query = TaskQuery {
                    status,
                    assigned_to: to,
                    plan_id: plan,
                    topic_id: topic,
                    project,
                    since,
                    limit,
                    cursor: None,
                    uncut,
                };
                let page = room.list_tasks(owner, query).await?;
                self.out.show(&page.items[..], task_page::list)?;
                self.mention_more(page.has_more);
                return Ok(());
            }
            TaskCommand::Approve { decide, others } if others.is_empty() => (Action::ApproveTask, decide.ruling()?),
            TaskCommand::Approve { decide, others } => return self.approve_each(decide.ruling()?, others).await,
            TaskCommand::Reject(decide) => (Action::RejectTask, decide.ruling()?),
            TaskCommand::Answer(decide) => (Action::AnswerTask, decide.ruling()?),
            TaskCommand::Cancel(decide) => (Action::CancelTask, decide.ruling()?),
            TaskCommand::Check { id } => (Action::CheckTask, DecisionArgs { task_id: id, ..DecisionArgs::default() }),
            TaskCommand::Land { id, unchecked } => {
                (Action::LandTask, DecisionArgs { task_id: id, unchecked, ..DecisionArgs::default() })
            }
            TaskCommand::Reassign { decide, placing } => (Action::ReassignTask, placing.ruling(decide)?),
            TaskCommand::Edit { decide, title, instructions, priority, review_by, placing } => {
                let title = Text::read_optional(title)?;
                let instructions = Text::read_optional(instructions)?;
                (Action::EditTask, DecisionArgs { title, instructions, priority, review_by, ..placing.ruling(decide)? })
            }
        };
        let is_a_note = action == Action::EditTask && ruling.note.is_some();
        let task = room.view(owner, room.decide(owner, action, ruling).await?, Extent::Whole).await?;
        match task.fate_of_note() {
            Some(fate) if is_a_note => self.out.show(&task, |_| format!("Your note is sent. {fate}")),
            _ => self.tell_change(&task),
        }
    }

    pub(super) async fn show_change(&self, receipt: Receipt) -> Result<()> {
        self.tell_change(&self.room.view(&self.owner, receipt, Extent::Whole).await?)
    }

    pub(super) fn tell_change(&self, task: &TaskView) -> Result<()> {
        self.out.show(task, task_page::change)?;
        let steps = task.steps.iter().filter_map(|step| step.task.as_deref());
        for cancelled in steps.chain([task]).filter(|task| task.status == Status::Cancelled) {
            if let Some(left) = cancelled.leftovers() {
                output::warn(&text::reveal(&format!("note: task {}: {left}", short(&cancelled.id))));
            }
        }
        Ok(())
    }

    async fn plan(&self, file: &Path, project: Option<String>, reference: Option<String>, dry_run: bool) -> Result<()> {
        let text = read_file(file)?;
        let json = plan_block::expected(&text).map_or(text.clone(), |block| block.json);
        let mut plan = mcp::read_plan(&json).with_context(|| format!("cannot read {}", file.display()))?;
        plan.project = project.or(plan.project);
        plan.reference = reference.or(plan.reference);
        if dry_run {
            let outline = self.room.try_plan(&self.owner_here().await, plan).await?;
            return self.out.show(&outline, |it| task_page::outline(it) + "\nThe plan is valid. Nothing was created.");
        }
        self.show_change(self.room.submit_plan(&self.owner_here().await, plan).await?).await
    }

    async fn show(&self, id: &str) -> Result<()> {
        let task = self.room.whole_task(&self.owner, id).await?;
        let folder = self.folder_of(&task).await?;
        let mut report = json!(task);
        if let Some(folder) = &folder {
            report["folder"] = json!(folder);
        }
        self.out.show(&report, |_| task_page::task(&task, folder.as_deref()))
    }

    /// The folder of the task's project, or else the root of its worker.
    pub(super) async fn folder_of(&self, task: &TaskView) -> Result<Option<String>> {
        if let Some(name) = &task.project {
            return Ok(config::projects::read(&self.config.home, name)
                .ok()
                .map(|file| file.root.display().to_string()));
        }
        let worker = task.claimed_by.as_ref().unwrap_or(&task.assigned_to);
        let agents = self.room.agents(&self.owner).await?;
        Ok(agents.into_iter().find(|agent| agent.identity.name == *worker).and_then(|agent| agent.root))
    }

    async fn approve_each(&self, first: DecisionArgs, others: Vec<String>) -> Result<()> {
        let mut approved: Vec<TaskView> = Vec::new();
        let mut report = Vec::new();
        let mut lines = Vec::new();
        for given in [first.task_id.clone()].into_iter().chain(others) {
            let outcome = async {
                // Named twice, a plan whose steps have all been cancelled would pass both gates unread.
                let id = self.room.task(&self.owner, &given, 0).await?.id().clone();
                if let Some(done) = approved.iter().find(|task| task.id == id) {
                    return Ok(done.clone());
                }
                let ruling = DecisionArgs { task_id: id.to_string(), ..first.clone() };
                self.room
                    .view(&self.owner, self.room.decide(&self.owner, Action::ApproveTask, ruling).await?, Extent::Whole)
                    .await
            };
            match outcome.await {
                Ok(task) => {
                    lines.push(task_page::change(&task));
                    report.push(json!(task));
                    approved.push(task);
                }
                Err(refusal) => {
                    lines.push(format!("Not approved: {given}: {}", refusal.message));
                    report.push(json!({ "id": given, "error": refusal.to_string() }));
                }
            }
        }
        self.out.show(&report, |_| lines.join("\n"))?;
        ensure!(
            approved.len() == report.len(),
            "{} of {} were not approved",
            report.len() - approved.len(),
            report.len()
        );
        Ok(())
    }
}
