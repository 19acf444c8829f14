//! Mixed writes that carry on until the room fails, and a ledger of those that it acknowledged.

use std::cell::{Cell, RefCell};

use futures_util::future::join_all;

use super::{Caller, Json, ROLES, Room, Value, eventually, json};

pub struct Load {
    pub topic: String,
    rounds: Cell<usize>,
    /// Each acknowledged write, in the words of [`STORED`].
    ledger: RefCell<Vec<String>>,
}

const STORED: &str = "SELECT 'comment ' || id || ' ' || body FROM comments
    UNION ALL SELECT 'checkpoint ' || id || ' ' || summary FROM checkpoints
    UNION ALL SELECT action || ' ' || id || ' ' || title FROM events JOIN tasks ON subject = id";

/// What `audit verify` does not cover: a task that nobody would find.
const HALF_DONE: &str = "SELECT id FROM tasks WHERE id NOT IN (SELECT task_id FROM task_viewers)
    OR status IN ('queued', 'approval_required') AND id NOT IN (SELECT subject FROM inbox)";

impl Load {
    pub async fn new(room: &Room) -> Self {
        Self { topic: room.owner().open("Under load").await, rounds: Cell::new(0), ledger: RefCell::default() }
    }

    /// Six writers, each of which ends at its first call that is not served.
    pub fn run<'a>(&'a self, room: &Room) -> impl Future<Output = ()> + use<'a> {
        let callers = ROLES.map(|role| (room.owner(), room.agent(role), role));
        async move {
            join_all(
                callers.map(async |(owner, agent, role)| while self.round(&owner, &agent, role).await.is_some() {}),
            )
            .await;
        }
    }

    async fn round(&self, owner: &Caller, agent: &Caller, role: &str) -> Option<()> {
        let text = format!("round {}", self.rounds.replace(self.rounds.get() + 1));
        let write = async |caller: &Caller, entry: &str, tool: &str, arguments: Value| {
            let id = caller.call_if_up(tool, arguments).await?.id();
            self.ledger.borrow_mut().push(format!("{entry} {id} {text}"));
            Some(id)
        };
        write(agent, "comment", "post_comment", json!({"topic_id": self.topic, "body": text})).await?;
        let task = json!({"assigned_to": role, "title": text, "instructions": "Work"});
        let task = write(owner, "submitted", "submit_task", task).await?;
        write(agent, "claimed", "claim_task", json!({"task_id": task})).await?;
        write(agent, "checkpoint", "save_role_checkpoint", json!({"summary": text, "next_action": "More"})).await?;
        write(agent, "result_reported", "report_result", json!({"task_id": task, "result": "Done"})).await.map(drop)
    }

    pub fn acknowledged(&self) -> Vec<String> {
        self.ledger.borrow().clone()
    }

    /// Returns once `count` more writes have been acknowledged.
    pub async fn progress(&self, count: usize) {
        let goal = self.ledger.borrow().len() + count;
        eventually("more writes", async || self.ledger.borrow().len() >= goal).await;
    }

    pub async fn assert_kept(&self, room: &Room) {
        room.assert_keeps(&self.acknowledged()).await;
    }
}

impl Room {
    /// Asserts that none of these writes is lost, that no write is half done, and that the chain verifies.
    pub async fn assert_keeps(&self, acknowledged: &[String]) {
        let stored = self.database().texts(STORED).await;
        let lost: Vec<_> = acknowledged.iter().filter(|write| !stored.contains(write)).collect();
        assert!(!acknowledged.is_empty() && lost.is_empty(), "lost: {lost:?}");
        assert_eq!(self.database().texts(HALF_DONE).await, [""; 0]);
        self.assert_verifies().await;
    }
}
