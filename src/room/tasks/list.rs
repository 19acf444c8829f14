//! Listing tasks, and reading one.

use serde::Deserialize;

use super::{Extent, Receipt, TaskView, view::PREVIEW};
use crate::{
    domain::{
        access::{
            identity::{ANY, Caller},
            policy::Action,
        },
        error::Result,
        id::{TaskId, TopicId},
        projects,
        record::search::Query,
        spelling,
        tasks::Status,
        time::Time,
    },
    room::{Page, Room, parse_cursor},
    store::{Interest, TaskFilter},
};

/// What one search for a title reads at most. Its cursor goes on from there.
const MOST_TITLES: usize = 10_000;
const TITLES_PER_READ: usize = 500;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TaskQuery {
    pub status: Option<Status>,
    pub assigned_to: Option<String>,
    pub plan_id: Option<String>,
    pub topic_id: Option<String>,
    pub project: Option<String>,
    /// Only tasks that have changed since.
    #[serde(skip)]
    pub since: Option<Time>,
    pub limit: usize,
    pub cursor: Option<String>,
    /// Leaves long texts whole.
    #[serde(skip)]
    pub uncut: bool,
}

impl Room {
    /// The tasks whose titles have these words, and the cursor at which the search stopped, if before the end.
    pub async fn tasks_titled(
        &self,
        caller: &Caller,
        query: TaskQuery,
        words: &Query,
    ) -> Result<(Vec<TaskView>, Option<i64>)> {
        self.authorize(caller, Action::Read).await?;
        let mut filter = self.filter(caller, &query).await?;
        let mut found = Vec::new();
        for _ in 0..MOST_TITLES / TITLES_PER_READ {
            let records = self.store.tasks(caller, &filter, TITLES_PER_READ, 0).await?;
            filter.before = records.get(TITLES_PER_READ - 1).map(|last| last.task.seq);
            found.extend(records.into_iter().filter(|record| words.is_within(&record.title)));
            if found.len() > query.limit {
                found.truncate(query.limit);
                filter.before = found.last().map(|last| last.task.seq);
                break;
            } else if filter.before.is_none() {
                break;
            }
        }
        Ok((self.listed(caller, found).await?, filter.before))
    }

    pub async fn list_tasks(&self, caller: &Caller, query: TaskQuery) -> Result<Page<TaskView>> {
        self.authorize(caller, Action::Read).await?;
        let filter = self.filter(caller, &query).await?;
        let length = if query.uncut { usize::MAX } else { PREVIEW + 1 };
        let records = self.store.tasks(caller, &filter, query.limit.saturating_add(1), length).await?;
        let Page { items, has_more } = Page::of(records, query.limit);
        let views = self.listed(caller, items).await?.into_iter();
        Ok(Page { items: views.map(|view| if query.uncut { view } else { view.previewed() }).collect(), has_more })
    }

    async fn filter(&self, caller: &Caller, query: &TaskQuery) -> Result<TaskFilter> {
        let before = query.cursor.as_deref().map(parse_cursor).transpose()?;
        let mut filter = TaskFilter { status: query.status, before, ..TaskFilter::default() };
        if let Some(given) = &query.assigned_to {
            let directory = self.directory().await?;
            let roles = directory.roles.iter().chain(&directory.removed_roles);
            let names = roles.chain(directory.identities.iter().map(|identity| &identity.name));
            filter.assigned_to =
                Some(spelling::choose("assignee", given, names.map(String::as_str).chain([ANY]))?.into());
        }
        if let Some(given) = &query.plan_id {
            filter.plan_id = Some(self.store.task(caller, &TaskId::prefix(given)?).await?.id);
        }
        if let Some(given) = &query.topic_id {
            filter.topic_id = Some(self.store.topic(&TopicId::prefix(given)?).await?.id);
        }
        if let Some(given) = &query.project {
            filter.project = Some(projects::named_or_none(given, &self.store.projects().await?)?);
        }
        if let Some(since) = query.since {
            filter.after = Some(self.store.last_seq_before(since).await?);
        }
        Ok(filter)
    }

    /// Waits until the task has a result, a question, a failure or a final status.
    pub async fn task(&self, caller: &Caller, task_id: &str, wait_seconds: u64) -> Result<Receipt> {
        self.authorize(caller, Action::Read).await?;
        let id = TaskId::prefix(task_id)?;
        let mut task = self.store.task(caller, &id).await?;
        if wait_seconds > 0 {
            let mut wait = self.wait(caller, vec![Interest::Subject(task.id.to_string())], wait_seconds);
            loop {
                task = self.store.task(caller, &id).await?;
                if task.has_outcome() || !wait.for_news().await? {
                    break;
                }
            }
        }
        Ok(Receipt::of_reading(task))
    }

    pub async fn whole_task(&self, caller: &Caller, task_id: &str) -> Result<TaskView> {
        self.view(caller, self.task(caller, task_id, 0).await?, Extent::Whole).await
    }
}
