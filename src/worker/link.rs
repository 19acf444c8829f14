//! The worker's calls to the room. Each is repeated until the room answers or the worker stops.

use std::time::Duration;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{
    assignment::Assignment,
    journal::{Entry, Report},
};
use crate::{
    client::{Client, Failure},
    domain::{
        id::{ClaimId, FileId, TaskId},
        jobs::run::Run,
        tasks::{Mode, inbox::Reason},
        to_json,
    },
};

const WAIT_SECONDS: u64 = 45;
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// What a call gets when the worker is stopping.
const LAST_CHANCE: Duration = Duration::from_secs(3);

#[derive(Deserialize)]
struct Claimed {
    claim_id: ClaimId,
}

#[derive(Deserialize)]
struct Inbox {
    items: Vec<Item>,
    next_cursor: String,
    has_more: bool,
}

#[derive(Deserialize)]
struct Item {
    /// Text, because a newer room may have more kinds.
    kind: String,
    task_id: Option<TaskId>,
    mode: Option<Mode>,
}

impl Item {
    fn reason(&self) -> Option<Reason> {
        self.kind.parse().ok()
    }
}

pub struct Offer {
    pub task_id: TaskId,
    pub is_takeover: bool,
}

/// Tasks that need a look, and the cursor after them.
pub struct News {
    pub task_ids: Vec<TaskId>,
    /// Those of them that were redacted.
    pub redacted: Vec<TaskId>,
    pub cursor: String,
}

pub struct Link {
    client: Client,
    stopping: CancellationToken,
}

impl Link {
    pub fn new(client: Client, stopping: CancellationToken) -> Self {
        Self { client, stopping }
    }

    /// Gives up at once when the worker stops.
    pub async fn call<T: DeserializeOwned>(&self, tool: &str, arguments: Value) -> Result<T, Failure> {
        self.until_stopped(self.persist(tool, || self.client.call(tool, &arguments))).await
    }

    /// For what is worth a moment's delay when the worker stops.
    pub async fn send<T: DeserializeOwned>(&self, tool: &str, arguments: Value) -> Result<T, Failure> {
        self.until_last_chance(self.persist(tool, || self.client.call(tool, &arguments))).await
    }

    pub async fn download(&self, file: &FileId) -> Result<Vec<u8>, Failure> {
        self.until_stopped(self.persist("download", || self.client.download(file))).await
    }

    pub async fn upload_patch(&self, task: &TaskId, name: &str, patch: &[u8]) -> Result<FileId, Failure> {
        self.until_last_chance(self.persist("upload", || self.client.upload_patch(task, name, patch.into()))).await
    }

    async fn until_stopped<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        self.stopping.run_until_cancelled(work).await.unwrap_or_else(|| Err(stopped()))
    }

    async fn until_last_chance<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        let last_chance = async {
            self.stopping.cancelled().await;
            tokio::time::sleep(LAST_CHANCE).await;
        };
        tokio::select! {
            outcome = work => outcome,
            () = last_chance => Err(stopped()),
        }
    }

    async fn persist<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        tool: &str,
        attempt: impl Fn() -> F,
    ) -> Result<T, Failure> {
        let mut pause = Duration::from_millis(200);
        let mut has_warned = false;
        loop {
            match attempt().await {
                Err(Failure::Unavailable(cause)) if !has_warned => {
                    tracing::warn!(tool, cause, "cannot reach the room; will keep trying")
                }
                Err(Failure::Unavailable(_)) => {}
                outcome => return outcome,
            }
            has_warned = true;
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Waits for a task that can be claimed, and gives the most pressing.
    pub async fn next_offer<F: Future<Output = Result<bool, Failure>>>(
        &self,
        is_wanted: impl Fn(TaskId, Mode) -> F,
    ) -> Result<Offer, Failure> {
        let mut cursor = None;
        loop {
            let inbox: Inbox = self.call("get_inbox", json!({ "cursor": cursor })).await?;
            for item in inbox.items {
                if let (Some(reason), Some(task_id)) = (item.reason(), item.task_id)
                    && reason.is_offer()
                    && is_wanted(task_id.clone(), item.mode.unwrap_or_default()).await?
                {
                    return Ok(Offer { task_id, is_takeover: reason == Reason::Stalled });
                }
            }
            if inbox.has_more {
                cursor = Some(inbox.next_cursor);
            } else {
                self.news(&inbox.next_cursor).await?;
                cursor = None;
            }
        }
    }

    pub async fn held_tasks(&self) -> Result<News, Failure> {
        let mut task_ids = Vec::new();
        let mut cursor = None;
        loop {
            let inbox: Inbox = self.call("get_inbox", json!({ "cursor": cursor })).await?;
            let held = inbox.items.into_iter().filter(|item| item.reason().is_some_and(Reason::is_holding));
            task_ids.extend(held.filter_map(|item| item.task_id));
            if !inbox.has_more {
                return Ok(News { task_ids, redacted: Vec::new(), cursor: inbox.next_cursor });
            }
            cursor = Some(inbox.next_cursor);
        }
    }

    /// Waits for news of tasks, other than offers. `None` when the room refuses the cursor, as one that was restored
    /// from a backup does.
    pub async fn news(&self, cursor: &str) -> Result<Option<News>, Failure> {
        let reply = self.call::<Inbox>("get_inbox", json!({ "cursor": cursor, "wait_seconds": WAIT_SECONDS })).await;
        Ok(unless_refused(reply)?.map(|inbox| {
            let tasks = |is_wanted: fn(Option<Reason>) -> bool| {
                inbox
                    .items
                    .iter()
                    .filter(|item| is_wanted(item.reason()))
                    .filter_map(|item| item.task_id.clone())
                    .collect()
            };
            News {
                task_ids: tasks(|reason| reason != Some(Reason::Claimable)),
                redacted: tasks(|reason| reason == Some(Reason::Redacted)),
                cursor: inbox.next_cursor.clone(),
            }
        }))
    }

    pub async fn claim(&self, task_id: &TaskId, key: &str) -> Result<ClaimId, Failure> {
        let claimed: Claimed = self.call("claim_task", json!({ "task_id": task_id, "idempotency_key": key })).await?;
        Ok(claimed.claim_id)
    }

    /// With only the first piece of each long text.
    pub async fn task_head(&self, task_id: &TaskId) -> Result<Assignment, Failure> {
        self.call("get_task", json!({ "task_id": task_id, "item": 0 })).await
    }

    /// Adds the remaining pieces.
    pub async fn whole_task(&self, mut task: Assignment) -> Result<Assignment, Failure> {
        while let Some(offset) = task.next_offset {
            let piece: Assignment = self.call("get_task", json!({ "task_id": task.id, "offset": offset })).await?;
            task.instructions += &piece.instructions;
            task.result.iter_mut().for_each(|text| text.extend(piece.result.as_deref()));
            task.approval_note.iter_mut().for_each(|text| text.extend(piece.approval_note.as_deref()));
            let findings = piece.review.and_then(|review| review.findings);
            task.review
                .iter_mut()
                .flat_map(|review| &mut review.findings)
                .for_each(|text| text.extend(findings.as_deref()));
            task.next_offset = piece.next_offset;
        }
        while let Some(item) = task.next_item {
            let page: Assignment = self.call("get_task", json!({ "task_id": task.id, "item": item })).await?;
            task.files.extend(page.files);
            task.next_item = page.next_item;
        }
        Ok(task)
    }

    /// `None` if the room does not show it to this worker.
    pub async fn visible_task(&self, task_id: &TaskId) -> Result<Option<Assignment>, Failure> {
        let Some(head) = unless_refused(self.task_head(task_id).await)? else { return Ok(None) };
        self.whole_task(head).await.map(Some)
    }

    /// With its history from this event, whose details are not shortened.
    pub async fn task_from(&self, task_id: &TaskId, event: i64) -> Result<Assignment, Failure> {
        self.call("get_task", json!({ "task_id": task_id, "event": event })).await
    }

    pub async fn renew(&self, entry: &Entry, run: &Run) -> Result<Assignment, Failure> {
        self.call("report_run", json!({ "task_id": entry.task_id, "claim_id": entry.claim_id, "run": to_json(run) }))
            .await
    }

    /// The details of one event of the task, however long they are.
    pub async fn whole_details(&self, task_id: &TaskId, event: i64) -> Result<String, Failure> {
        let mut details = String::new();
        let mut next_offset = Some(0);
        while let Some(offset) = next_offset {
            let asked = json!({ "task_id": task_id, "event": event, "offset": offset });
            let piece: Assignment = self.call("get_task", asked).await?;
            details.extend(piece.events.into_iter().next().and_then(|event| event.details));
            next_offset = piece.next_offset;
        }
        Ok(details)
    }

    pub async fn report(&self, entry: &Entry, report: &Report) -> Result<Assignment, Failure> {
        self.send("report_run", report_arguments(entry, report)).await
    }

    /// Gives the task back. The report says what its run had used until then.
    pub async fn release(&self, entry: &Entry, report: &Report) -> Result<Assignment, Failure> {
        let mut arguments = report_arguments(entry, report);
        arguments["release"] = true.into();
        self.send("report_run", arguments).await
    }
}

fn report_arguments(entry: &Entry, Report { key, run, text, version }: &Report) -> Value {
    json!({
        "task_id": entry.task_id,
        "claim_id": entry.claim_id,
        "run": to_json(run),
        "text": text,
        "version": version,
        "idempotency_key": key,
    })
}

/// For a call whose refusal is an answer too.
pub fn unless_refused<T>(reply: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match reply {
        Err(Failure::Refused(_)) => Ok(None),
        reply => reply.map(Some),
    }
}

fn stopped() -> Failure {
    Failure::Unavailable("the worker is stopping".into())
}
