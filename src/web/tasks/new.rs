//! Giving an agent a task, once or on a schedule.

use askama::Template;
use serde::Deserialize;
use strum::VariantArray;

use super::Choices;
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
    title: String,
    instructions: String,
    assigned_to: String,
    review_by: String,
    project: String,
    priority: Priority,
    mode: Mode,
    depends_on: Vec<String>,
    waives_approval: bool,
    schedule: String,
    cron: String,
    timezone: String,
}

impl NewTask {
    fn is_recurring(&self) -> bool {
        filled(&self.schedule).or(filled(&self.cron)).is_some()
    }

    fn waits_for(&self, id: &str) -> bool {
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
    let frame = Frame { refusal, ..visit.frame("New task", "/tasks/new").await? };
    render_as(frame.status(), NewTaskPage { frame, choices: Choices::new(visit, true).await?, typed })
}

pub async fn page(visit: Visit) -> Outcome {
    form_page(&visit, NewTask::default(), None).await
}

/// Gives the page to go on to, and what to say there.
async fn submit(visit: &Visit, typed: &NewTask) -> Result<(String, String)> {
    let title = quoted(&typed.title);
    if typed.is_recurring() {
        let rhythm = Rhythm::new(&typed.cron, filled(&typed.timezone))?;
        done(visit.room.add_schedule(&visit.once("schedule"), &typed.schedule, rhythm, typed.submission()).await)?;
        return Ok(("/schedules".into(), format!("Scheduled {title}.")));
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
