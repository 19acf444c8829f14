//! Which tasks need another look, which are being worked on, and whether the room may have new ones.

use std::collections::{BTreeMap, BTreeSet};

use tokio::sync::watch;

use crate::domain::id::TaskId;

#[derive(Default)]
pub struct Agenda(watch::Sender<Tasks>);

#[derive(Default)]
struct Tasks {
    due: BTreeSet<TaskId>,
    /// The tasks that slots are working on, each with whether it is running as a write job.
    in_hand: BTreeMap<TaskId, bool>,
    /// How often the room has had news.
    news: u64,
    is_closed: bool,
}

/// The right to work on a task, until it is dropped.
pub struct InHand<'a> {
    agenda: &'a Agenda,
    pub task_id: TaskId,
}

/// What a free slot does next.
pub enum Next<'a> {
    Due(InHand<'a>),
    /// The slot asks the room for a task. The number is the count of news up to now.
    Claim(u64),
}

impl Agenda {
    pub fn mark_due(&self, task_id: TaskId) {
        self.0.send_if_modified(|tasks| tasks.due.insert(task_id));
    }

    /// Takes the room's news. `held` are all the tasks that the worker holds, and `changed` those that someone else has
    /// touched.
    pub fn hear(&self, held: Vec<TaskId>, changed: Vec<TaskId>) {
        self.0.send_modify(|tasks| {
            let unattended: Vec<_> = held.into_iter().filter(|id| !tasks.in_hand.contains_key(id)).collect();
            tasks.due.extend(unattended.into_iter().chain(changed));
            tasks.news += 1;
        });
    }

    /// Waits for a task that is due, or for more news than `heard`.
    pub async fn next(&self, heard: u64) -> Next<'_> {
        let next = |tasks: &mut Tasks| match tasks.due.iter().find(|id| !tasks.in_hand.contains_key(id)).cloned() {
            Some(due) => tasks.take(due).map(|task_id| Next::Due(InHand { agenda: self, task_id })),
            None => tasks.has_news(heard).then_some(Next::Claim(tasks.news)),
        };
        self.until(next).await
    }

    /// Waits for news for the spare slot, which is open only while the others are full and one of them has a write job.
    pub async fn next_for_spare(&self, heard: u64, slots: usize) -> Next<'_> {
        let is_open = |tasks: &Tasks| tasks.in_hand.len() >= slots && tasks.in_hand.values().any(|writes| *writes);
        self.until(|tasks| (is_open(tasks) && tasks.has_news(heard)).then_some(Next::Claim(tasks.news))).await
    }

    pub async fn take(&self, task_id: &TaskId) -> InHand<'_> {
        let task_id = self.until(|tasks| tasks.take(task_id.clone())).await;
        InHand { agenda: self, task_id }
    }

    /// Gives out no more tasks, and waits for those that are in hand.
    pub async fn close(&self) {
        self.0.send_modify(|tasks| tasks.is_closed = true);
        self.until(|tasks| tasks.in_hand.is_empty().then_some(())).await;
    }

    pub fn in_hand(&self) -> Vec<TaskId> {
        self.0.borrow().in_hand.keys().cloned().collect()
    }

    /// Waits until the room has news of a task that the caller has in hand.
    pub async fn news_of(&self, task_id: &TaskId) {
        self.until(|tasks| tasks.due.take(task_id)).await;
    }

    /// Tries `attempt` after each change, until it gives something.
    async fn until<T>(&self, attempt: impl Fn(&mut Tasks) -> Option<T>) -> T {
        let mut changes = self.0.subscribe();
        loop {
            let mut outcome = None;
            self.0.send_if_modified(|tasks| {
                outcome = attempt(tasks);
                outcome.is_some()
            });
            if let Some(outcome) = outcome {
                return outcome;
            }
            // We hold the sender, so this cannot fail.
            let _ = changes.changed().await;
        }
    }
}

impl Tasks {
    fn has_news(&self, heard: u64) -> bool {
        self.news > heard && !self.is_closed
    }

    fn take(&mut self, task_id: TaskId) -> Option<TaskId> {
        if self.is_closed || self.in_hand.contains_key(&task_id) {
            return None;
        }
        self.in_hand.insert(task_id.clone(), false);
        self.due.remove(&task_id);
        Some(task_id)
    }
}

impl InHand<'_> {
    pub fn mark_writing(&self) {
        self.agenda.0.send_modify(|tasks| {
            tasks.in_hand.insert(self.task_id.clone(), true);
        });
    }
}

impl Drop for InHand<'_> {
    fn drop(&mut self) {
        self.agenda.0.send_if_modified(|tasks| tasks.in_hand.remove(&self.task_id).is_some());
    }
}
