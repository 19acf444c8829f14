//! Giving an agent a task, once, on a schedule, or as a step of a plan.

use askama::Template;
use axum::extract::Path;
use serde::Deserialize;
use strum::VariantArray;

use super::{
    Choices,
    detail::{Place, Refused, render_task},
    repeat,
};
use crate::{
    domain::{
        error::{Error, Result},
        tasks::{Mode, schedule::Rhythm},
    },
    room::Submission,
    web::{
        form::{Posted, done},
        page::{Frame, Outcome, filled, render_as},
        session::Visit,
        show::*,
    },
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NewTask {
    pub title: String,
    pub instructions: String,
    pub assigned_to: String,
    pub review_by: String,
    project: String,
    priority: Priority,
    mode: Mode,
    depends_on: Vec<String>,
    waives_approval: bool,
    schedule: String,
    repeat: String,
    time: String,
    cron: String,
    timezone: String,
}

impl NewTask {
    fn is_recurring(&self) -> bool {
        filled(&self.repeat).or(filled(&self.cron)).is_some()
    }

    fn has_cron(&self) -> bool {
        ["", repeat::BY_CRON].contains(&&*self.repeat)
    }

    /// For a plan that has ended meanwhile, and so has no form to hold them.
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        [&self.title, &self.instructions].into_iter().filter(|text| !text.is_empty())
    }

    pub fn waits_for(&self, id: &str) -> bool {
        self.depends_on.iter().any(|chosen| chosen == id)
    }

    fn submission(&self) -> Submission {
        Submission {
            title: self.title.clone(),
            instructions: self.instructions.clone(),
            assigned_to: self.assigned_to.clone(),
            review_by: filled(&self.review_by),
            requires_completion_approval: Some(!self.waives_approval),
            project: filled(&self.project),
            priority: self.priority,
            mode: self.mode,
            depends_on: self.depends_on.iter().flat_map(|ids| ids.split([',', ' '])).filter_map(filled).collect(),
            ..Submission::default()
        }
    }
}

#[derive(Template)]
#[template(path = "new_task.html")]
struct NewTaskPage {
    frame: Frame,
    choices: Choices,
    typed: NewTask,
}

async fn form_page(visit: &Visit, typed: NewTask, refusal: Option<Error>) -> Outcome {
    let (title, path) =
        if typed.is_recurring() { ("New schedule", "/schedules/new") } else { ("New task", "/tasks/new") };
    let frame = Frame { refusal, ..visit.frame(title, path).await? };
    render_as(frame.status(), NewTaskPage { frame, choices: Choices::with_prerequisites(visit).await?, typed })
}

pub async fn page(visit: Visit) -> Outcome {
    form_page(&visit, NewTask::default(), None).await
}

/// A result that waited for the owner would hold up every later run, so by default none does.
pub async fn schedule_page(visit: Visit) -> Outcome {
    let typed = NewTask { repeat: "daily".into(), time: "08:00".into(), waives_approval: true, ..NewTask::default() };
    form_page(&visit, typed, None).await
}

fn time_zones() -> Vec<String> {
    let names = jiff::tz::db().available().map(|name| name.to_string());
    names.filter(|name| name == "UTC" || name.contains('/')).collect()
}

/// Gives the page to go on to, and what to say there.
async fn submit(visit: &Visit, typed: &NewTask) -> Result<(String, String)> {
    let title = quoted(&typed.title);
    if typed.is_recurring() {
        let cron = if typed.has_cron() { typed.cron.clone() } else { repeat::cron(&typed.repeat, &typed.time)? };
        let rhythm = Rhythm::new(&cron, filled(&typed.timezone))?;
        let told = format!("Scheduled {title}. {}", rhythm.describe());
        let schedules = visit.room.schedules(&visit.owner).await?;
        let taken: Vec<&str> = schedules.iter().map(|schedule| schedule.name.as_str()).collect();
        let name = filled(&typed.schedule).unwrap_or_else(|| repeat::name_for(&typed.title, &taken));
        done(visit.room.add_schedule(&visit.once("schedule"), &name, rhythm, typed.submission()).await)?;
        return Ok(("/schedules".into(), told));
    }
    let submission = Submission { idempotency_key: visit.fingerprint.clone(), ..typed.submission() };
    let task = visit.room.submit_task(&visit.owner, submission).await?;
    Ok((format!("/tasks/{}", task.id()), format!("Queued {title} for {}.", typed.assigned_to)))
}

pub async fn create(Posted(visit, typed): Posted<NewTask>) -> Outcome {
    match submit(&visit, &typed).await {
        Ok((next, told)) => visit.tell(&next, &told),
        Err(refusal) => form_page(&visit, typed, Some(refusal)).await,
    }
}

pub async fn add_step(Path(plan): Path<String>, Posted(visit, step): Posted<NewTask>) -> Outcome {
    let plan = visit.room.task_detail(&visit.owner, &plan, 0).await?.task.id;
    // The owner accepts the plan's result as a whole.
    let submission = Submission { requires_completion_approval: Some(false), ..step.submission() };
    match done(visit.room.add_step(&visit.once(&plan), &plan, submission).await) {
        Ok(()) => visit.tell(&format!("/tasks/{plan}#picture"), &format!("Added the step {}.", quoted(&step.title))),
        Err(refusal) => {
            let refused = Refused { step, refusal: Some(refusal), ..Refused::default() };
            render_task(&visit, &plan, Place::default(), refused).await
        }
    }
}
