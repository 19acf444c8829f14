//! All that a task's jobs, checks and reviews have printed.

use askama::Template;
use axum::extract::Path;

use crate::{
    room::{LogCursor, Passage, TaskView},
    web::{
        page::{Frame, Outcome, render},
        session::Visit,
        show::*,
    },
};

/// A log has at most 256 KiB, and a plan has many.
const MOST_LOGS: usize = 12;

#[derive(Template)]
#[template(path = "logs.html")]
struct Logs {
    frame: Frame,
    task: TaskView,
    /// Newest first.
    logs: Vec<Passage>,
}

pub async fn page(visit: Visit, Path(id): Path<String>) -> Outcome {
    let task = visit.room.task_detail(&visit.owner, &id, 0).await?.task;
    let mut logs: Vec<Passage> = Vec::new();
    for passage in visit.room.read_logs(&visit.owner, &task.id, &mut LogCursor::default()).await? {
        match logs.last_mut() {
            Some(log) if !passage.is_start => log.text += &passage.text,
            _ => logs.push(passage),
        }
    }
    logs.reverse();
    render(Logs { frame: visit.frame(&task.title, &format!("/tasks/{}/log", task.id)).await?, task, logs })
}
