//! The board, and lists of tasks.

use askama::Template;
use axum::extract::Query;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::Choices;
use crate::{
    domain::{error::Result, spelling},
    room::{Lane, TaskQuery, TaskView},
    web::{
        page::{Frame, Outcome, address, filled, render, words_in},
        session::Visit,
        show::*,
    },
};

const PER_COLUMN: usize = 12;
const PER_LIST: usize = 60;
const ENDED: [Status; 3] = [Status::Completed, Status::Rejected, Status::Cancelled];

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Filter {
    status: String,
    assigned_to: String,
    project: String,
    q: String,
    plan_id: String,
    topic_id: String,
    before: Option<i64>,
    lane: Option<Lane>,
    skip: Option<usize>,
}

struct Column {
    heading: &'static str,
    when_empty: &'static str,
    total: usize,
    tasks: Vec<TaskView>,
    /// The lists that have the rest, each with its name.
    lists: Vec<(String, String)>,
}

#[derive(Template)]
#[template(path = "board.html")]
struct Board {
    frame: Frame,
    filter: Filter,
    choices: Choices,
    columns: Vec<Column>,
}

#[derive(Template)]
#[template(path = "task_list.html")]
struct List {
    frame: Frame,
    filter: Filter,
    choices: Choices,
    tasks: Vec<TaskView>,
    order: &'static str,
    rest: Option<Filter>,
}

async fn lane_column(visit: &Visit, lane: Lane) -> Result<Column> {
    let (heading, when_empty) = match lane {
        Lane::Waiting => ("Waiting for you", "Nothing to decide."),
        Lane::Queued => ("Queued, next first", "Approved tasks wait here for an agent."),
        Lane::InProgress => ("In progress", "No agent holds a task."),
    };
    let (total, tasks) = visit.room.lane(&visit.owner, lane, 0, PER_COLUMN).await?;
    Ok(Column {
        heading,
        when_empty,
        total,
        tasks,
        lists: vec![(format!("all {total}"), format!("/tasks?lane={lane}"))],
    })
}

async fn ended_column(visit: &Visit) -> Result<Column> {
    let counts = visit.room.status(&visit.owner).await?.tasks;
    let mut column = Column {
        heading: "Ended",
        when_empty: "Nothing has ended yet.",
        total: 0,
        tasks: Vec::new(),
        lists: Vec::new(),
    };
    for (status, count) in counts.into_iter().filter(|(status, count)| ENDED.contains(status) && *count > 0) {
        let newest = TaskQuery { status: Some(status), limit: PER_COLUMN, ..TaskQuery::default() };
        column.tasks.extend(visit.room.list_tasks(&visit.owner, newest).await?.items);
        column.total += usize::try_from(count).unwrap_or(0);
        column.lists.push((format!("{count} {status}"), format!("/tasks?status={status}")));
    }
    column.tasks.sort_by_key(|task| -task.seq);
    column.tasks.truncate(PER_COLUMN);
    Ok(column)
}

async fn matching(visit: &Visit, filter: &Filter) -> Result<(Vec<TaskView>, Option<Filter>)> {
    let query = TaskQuery {
        status: filled(&filter.status).map(|status| spelling::variant("status", &status)).transpose()?,
        assigned_to: filled(&filter.assigned_to),
        plan_id: filled(&filter.plan_id),
        topic_id: filled(&filter.topic_id),
        project: filled(&filter.project),
        limit: PER_LIST,
        cursor: filter.before.map(|seq| seq.max(0).to_string()),
        ..TaskQuery::default()
    };
    let (tasks, cursor) = match words_in(&filter.q)? {
        Some(words) => visit.room.tasks_titled(&visit.owner, query, &words).await?,
        None => {
            let page = visit.room.list_tasks(&visit.owner, query).await?;
            let cursor = if page.has_more { page.items.last().map(|last| last.seq) } else { None };
            (page.items, cursor)
        }
    };
    Ok((tasks, cursor.map(|seq| Filter { before: Some(seq), ..filter.clone() })))
}

async fn in_lane(visit: &Visit, filter: &Filter, lane: Lane) -> Result<(Vec<TaskView>, Option<Filter>)> {
    let skip = filter.skip.unwrap_or(0);
    let (total, tasks) = visit.room.lane(&visit.owner, lane, skip, PER_LIST).await?;
    let shown = skip.saturating_add(PER_LIST);
    Ok((tasks, (shown < total).then(|| Filter { skip: Some(shown), ..filter.clone() })))
}

pub async fn page(visit: Visit, Query(filter): Query<Filter>) -> Outcome {
    let frame = visit.frame("Tasks", &address("/tasks", &filter)).await?;
    let choices = Choices::new(&visit).await?;
    if filter == Filter::default() {
        let mut columns = Vec::new();
        for lane in Lane::VARIANTS {
            columns.push(lane_column(&visit, *lane).await?);
        }
        columns.push(ended_column(&visit).await?);
        return render(Board { frame, filter, choices, columns });
    }
    let (mut tasks, rest) = match filter.lane {
        Some(lane) => in_lane(&visit, &filter, lane).await?,
        None => matching(&visit, &filter).await?,
    };
    let is_whole_queue = filter.status == Status::Queued.to_string() && rest.is_none() && filter.before.is_none();
    if is_whole_queue {
        tasks.sort_by_key(|task| (task.dependencies.unwrap_or(Dependencies::Met), task.priority, task.first_seq));
    }
    let order = match filter.lane {
        Some(Lane::Waiting) => "Waiting for you, most urgent first",
        Some(Lane::InProgress) => "In progress, newest first",
        None if !is_whole_queue => "Last changed first",
        Some(Lane::Queued) | None => "Queued, next first",
    };
    render(List { frame, filter, choices, tasks, order, rest })
}
