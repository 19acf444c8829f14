//! Adding schedules, and their ticks.

use std::time::Duration;

use serde::Serialize;
use serde_json::json;

use super::{Receipt, Submission, TaskLink, queue::flow};
use crate::{
    domain::{
        access::{
            identity::{self, Caller, ROOM},
            policy::Action,
        },
        error::{Code, Result, error, refuse},
        projects,
        record::event::{Draft, Kind, Verb},
        spelling,
        tasks::{
            CLOCK_SLACK, Status, Task,
            inbox::Reason,
            schedule::{Rhythm, Routine, Schedule},
        },
        text::Screen,
        time::Time,
    },
    room::Room,
    store::{Change, Db, Tx},
    system::clock,
};

#[derive(Serialize)]
pub struct ScheduleView {
    pub name: String,
    #[serde(flatten)]
    pub rhythm: Rhythm,
    pub title: String,
    pub assigned_to: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    pub next_run: Time,
    /// The task of the last tick, whose status is its outcome.
    pub last: Option<TaskLink>,
    #[serde(skip)]
    pub instructions: String,
    #[serde(skip)]
    pub requires_completion_approval: bool,
    /// Those of its recent ticks that made no task, newest first, each with the reason.
    #[serde(skip)]
    pub skipped: Vec<(Time, String)>,
}

const RECENT_TICKS: usize = 30;

fn submission(routine: &Routine) -> Submission {
    Submission {
        title: routine.title.clone(),
        instructions: routine.instructions.clone(),
        assigned_to: routine.assigned_to.clone(),
        review_by: routine.review_by.clone(),
        requires_completion_approval: Some(routine.requires_completion_approval),
        priority: routine.priority,
        mode: routine.mode,
        depends_on: routine.depends_on.iter().map(ToString::to_string).collect(),
        topic_id: routine.topic_id.as_ref().map(ToString::to_string),
        continues: routine.continues.as_ref().map(ToString::to_string),
        project: Some(routine.project.as_deref().unwrap_or(projects::NONE).into()),
        ..Submission::default()
    }
}

async fn named(db: &Db, given: &str) -> Result<Schedule> {
    let schedules = db.schedules().await?;
    let missing = || error!(NotFound, "there is no such schedule. `agent-bridge schedule list` shows them.");
    schedules.into_iter().find(|schedule| spelling::fold(&schedule.name) == spelling::fold(given)).ok_or_else(missing)
}

/// Makes the schedule's next task, unless its last is unfinished. One that has failed waits only for the owner.
async fn make_task(tx: &Tx, change: &mut Change, schedule: &mut Schedule) -> Result<Task> {
    for last in tx.tasks_with_ids(schedule.last_task.as_slice()).await? {
        if !last.status.is_final() && last.status != Status::Failed {
            refuse!(
                Conflict,
                "its last task, {}, is still {}. Finish or cancel that first.",
                spelling::short(&last.id),
                last.status
            );
        }
    }
    let new = submission(&schedule.routine);
    let wording = new.wording(&Screen(&tx.directory))?;
    let task = Task { schedule: Some(schedule.name.clone()), ..new.resolve(tx, &Caller::owner()).await? };
    let mut flow = flow(tx, change);
    let task = flow.submit(&task, true, wording);
    change.record_flow(flow.settle().await?);
    schedule.last_task = Some(task.id.clone());
    Ok(task)
}

/// Moves on to the next time after now, so that the ticks which were missed become one, or with `runs` false none.
async fn tick(tx: &Tx, change: &mut Change, mut schedule: Schedule, runs: bool) -> Result<()> {
    let mut skipped = (!runs).then(|| "The room was paused.".to_owned());
    if runs && let Err(refusal) = make_task(tx, change, &mut schedule).await {
        let why = format!("The schedule {} made no task: {}", schedule.name, refusal.message);
        match refusal.code {
            Code::Busy | Code::Internal => return Err(refusal),
            Code::Conflict => {}
            _ => {
                let assignee = &schedule.routine.assigned_to;
                let alert = Draft::new(ROOM, Verb::ScheduleFailed, Kind::Agent, assignee, tx.now);
                change.dismiss(Draft::new(ROOM, Verb::Dismissed, Kind::Room, assignee, tx.now), assignee, None);
                change.alert_owner(alert.details(Some(why.clone())), assignee, Reason::Blocked);
            }
        }
        skipped = Some(why);
    }
    schedule.next_at = schedule.rhythm.next_after(tx.now)?;
    let draft = Draft::new(ROOM, Verb::ScheduleTicked, Kind::Schedule, &schedule.name, tx.now);
    change.tick_schedule(draft.facts(&json!({ "next_at": schedule.next_at })).details(skipped), &schedule);
    Ok(())
}

/// For the write that resumes the room.
pub(in crate::room) async fn skip_missed_ticks(tx: &Tx, change: &mut Change) -> Result<()> {
    for schedule in tx.schedules().await? {
        if schedule.next_at <= tx.now {
            tick(tx, change, schedule, false).await?;
        }
    }
    Ok(())
}

impl Room {
    pub async fn add_schedule(
        &self,
        caller: &Caller,
        name: &str,
        rhythm: Rhythm,
        new: Submission,
    ) -> Result<ScheduleView> {
        let name = identity::slug("schedule's name", name)?;
        let wording = new.wording(&Screen(&self.store.directory()))?;
        let added = self.write(caller, Action::Administer, move |tx, caller| async move {
            if let Ok(taken) = named(&tx, &name).await {
                refuse!(Conflict, "the schedule {} exists. Choose another name, or remove that one.", taken.name);
            }
            let task = new.resolve(&tx, &caller).await?;
            let routine = Routine {
                title: wording.title,
                instructions: wording.instructions,
                assigned_to: task.assigned_to.name().into(),
                review_by: task.review_by.map(|reviewer| reviewer.name().into()),
                requires_completion_approval: task.requires_completion_approval,
                priority: task.priority,
                mode: task.mode,
                depends_on: task.depends_on,
                topic_id: task.topic_id,
                continues: task.continues,
                project: task.project,
            };
            let schedule = Schedule { name, next_at: rhythm.next_after(tx.now)?, rhythm, routine, last_task: None };
            let mut change = tx.change();
            change.add_schedule(
                Draft::new(&caller.name, Verb::ScheduleAdded, Kind::Schedule, &schedule.name, tx.now),
                &schedule,
            );
            Ok(change.yielding(schedule))
        });
        self.schedule_view(caller, added.await?).await
    }

    pub async fn remove_schedule(&self, caller: &Caller, name: &str) -> Result<String> {
        let name = name.to_owned();
        self.write(caller, Action::Administer, move |tx, caller| async move {
            let name = named(&tx, &name).await?.name;
            let mut change = tx.change();
            change
                .remove_schedule(Draft::new(&caller.name, Verb::ScheduleRemoved, Kind::Schedule, &name, tx.now), &name);
            Ok(change.yielding(name))
        })
        .await
    }

    /// Runs one tick now. The next stays when it was.
    pub async fn run_schedule(&self, caller: &Caller, name: &str) -> Result<Receipt> {
        let name = name.to_owned();
        self.write(caller, Action::Administer, move |tx, caller| async move {
            let mut schedule = named(&tx, &name).await?;
            let mut change = tx.change();
            let task = make_task(&tx, &mut change, &mut schedule).await?;
            change.tick_schedule(
                Draft::new(&caller.name, Verb::ScheduleTicked, Kind::Schedule, &schedule.name, tx.now),
                &schedule,
            );
            Ok(change.yielding(Receipt::of_write(task)))
        })
        .await
    }

    pub async fn schedules(&self, caller: &Caller) -> Result<Vec<ScheduleView>> {
        self.authorize(caller, Action::Administer).await?;
        let mut views = Vec::new();
        for schedule in self.store.schedules().await? {
            views.push(self.schedule_view(caller, schedule).await?);
        }
        Ok(views)
    }

    async fn schedule_view(&self, caller: &Caller, schedule: Schedule) -> Result<ScheduleView> {
        let Schedule { name, rhythm, routine, next_at, last_task } = schedule;
        let last = self.store.task_records(caller, last_task.as_slice(), 0).await?.first().map(TaskLink::from);
        let events = self.store.schedule_events(&name, RECENT_TICKS).await?.into_iter();
        let ticks = events.take_while(|(verb, ..)| *verb == Verb::ScheduleTicked);
        Ok(ScheduleView {
            skipped: ticks.filter_map(|(_, time, why)| Some((time, why?))).collect(),
            instructions: routine.instructions,
            requires_completion_approval: routine.requires_completion_approval,
            name,
            rhythm,
            title: routine.title,
            assigned_to: routine.assigned_to,
            project: routine.project,
            next_run: next_at,
            last,
        })
    }

    /// Does the ticks that are due, and says when the next one is.
    pub(in crate::room) async fn tick_schedules(&self) -> Result<Option<Duration>> {
        let is_due = |schedule: &Schedule, now| schedule.next_at <= now;
        // As after a clock that was ahead has been corrected.
        let is_too_late = |schedule: &Schedule, now: Time| {
            schedule.rhythm.next_after(now.plus(CLOCK_SLACK)).is_ok_and(|next| next < schedule.next_at)
        };
        let now = clock::now();
        let schedules = self.store.schedules().await?;
        if schedules.iter().any(|schedule| is_due(schedule, now) || is_too_late(schedule, now)) {
            let ticked = self.store.write(move |tx| async move {
                let mut change = tx.change();
                for mut schedule in tx.schedules().await? {
                    if is_due(&schedule, tx.now) {
                        tick(&tx, &mut change, schedule, tx.directory.room_pause(tx.now).is_none()).await?;
                    } else if is_too_late(&schedule, tx.now) {
                        schedule.next_at = schedule.rhythm.next_after(tx.now)?;
                        change.tick_schedule(
                            Draft::new(ROOM, Verb::ScheduleTicked, Kind::Schedule, &schedule.name, tx.now),
                            &schedule,
                        );
                    }
                }
                Ok(change.yielding(()))
            });
            ticked.await?;
        }
        Ok(schedules.iter().map(|schedule| schedule.next_at.since(now)).min())
    }
}
