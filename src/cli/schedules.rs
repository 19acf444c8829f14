//! Tasks that recur.

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::{Session, render, tasks::Create};
use crate::{
    domain::{spelling::short, tasks::schedule::Rhythm},
    room::ScheduleView,
};

#[derive(Subcommand)]
pub enum ScheduleCommand {
    /// Make a task at set times, while `serve` runs
    Add {
        name: String,
        /// Minute, hour, day, month and weekday, such as '0 8 * * 1-5'
        #[arg(long, value_name = "EXPR")]
        cron: String,
        /// Such as Europe/Berlin [default: this machine's]
        #[arg(long, value_name = "ZONE")]
        timezone: Option<String>,
        #[command(flatten)]
        create: Box<Create>,
        /// Have each result wait for your approval
        #[arg(long)]
        completion_approval: bool,
        /// As it is anyway
        #[arg(long, hide = true, conflicts_with = "completion_approval")]
        no_completion_approval: bool,
    },
    /// List schedules, with the next run and the last outcome of each
    List,
    /// Remove a schedule; the tasks that it made stay
    Remove { name: String },
    /// Make its task now
    Run { name: String },
}

fn table(schedules: &[ScheduleView]) -> String {
    let row = |each: &ScheduleView| {
        let when = format!("{} {}", each.rhythm.cron, each.rhythm.timezone.as_deref().unwrap_or_default());
        let last =
            each.last.as_ref().map_or("none yet".into(), |task| format!("{} ({})", task.status, short(&task.id)));
        [each.name.clone(), when, each.assigned_to.clone(), render::moment(each.next_run), last, each.title.clone()]
    };
    render::table(
        ["NAME", "WHEN", "FOR", "NEXT RUN", "LAST", "TITLE"],
        schedules.iter().map(row),
        "No schedules. `agent-bridge schedule add` makes one.",
    )
}

impl Session {
    pub(super) async fn schedule(&self, command: ScheduleCommand) -> Result<()> {
        let room = &self.room;
        let owner = &self.owner;
        match command {
            ScheduleCommand::Add { name, cron, timezone, create, completion_approval, .. } => {
                let owner = self.owner_here().await;
                let added = room.add_schedule(
                    &owner,
                    &name,
                    Rhythm::new(&cron, timezone)?,
                    create.submission(completion_approval)?,
                );
                self.out.show(&added.await?, |added| table(std::slice::from_ref(added)))
            }
            ScheduleCommand::List => self.out.show(&room.schedules(owner).await?[..], table),
            ScheduleCommand::Remove { name } => {
                let name = room.remove_schedule(owner, &name).await?;
                self.out.show(&json!({ "name": name, "removed": true }), |_| format!("Removed the schedule {name}."))
            }
            ScheduleCommand::Run { name } => self.show_change(room.run_schedule(owner, &name).await?).await,
        }
    }
}
