//! The rows that follow from the log: comparing them with it, and rebuilding them.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Deserialize;
use serde_json::{Value, json};

use super::transfer::Record;
use crate::{
    domain::{
        error::Result,
        record::event::{Draft, Verb},
        talk::topic,
        tasks::{
            Task,
            inbox::{Audience, Recipient, rank},
        },
    },
    store::{
        Change, Db,
        engine::sql::{Param, Sql},
        tasks::rows::{Keys, opened_inputs},
    },
};

/// Each row as the JSON array of its columns.
type Rows = HashSet<Value>;

struct Table {
    name: &'static str,
    /// Its primary key comes first.
    columns: &'static [&'static str],
    key_length: usize,
}

const VIEWERS: Table = Table { name: "task_viewers", columns: &["task_id", "address", "status", "seq"], key_length: 2 };
const DEPENDENCIES: Table = Table { name: "task_dependencies", columns: &["task_id", "depends_on"], key_length: 2 };
const INPUTS: Table = Table { name: "task_inputs", columns: &["held", "task_id", "reader"], key_length: 3 };
const INBOX: Table = Table { name: "inbox", columns: &["address", "rank", "seq", "reason", "subject"], key_length: 3 };

impl Table {
    fn delete(&self, row: &Value) -> Sql {
        let key = self.columns[..self.key_length].join(", ");
        sql!(format!("DELETE FROM {} WHERE ({key}) =", self.name)).then_list(params(row).take(self.key_length))
    }

    fn insert(&self, row: &Value) -> Sql {
        sql!(format!("INSERT INTO {} ({}) VALUES", self.name, self.columns.join(", "))).then_list(params(row))
    }
}

fn params(row: &Value) -> impl Iterator<Item = Param> {
    let cells = row.as_array().into_iter().flatten();
    cells.map(|cell| cell.as_i64().map_or_else(|| cell.as_str().into(), Param::from))
}

/// What would make the derived rows agree with the log.
#[derive(Default)]
pub struct Corrections(BTreeMap<&'static str, Vec<Sql>>);

impl Corrections {
    fn add(&mut self, table: &'static str, statement: Sql) {
        self.0.entry(table).or_default().push(statement);
    }

    /// How many rows are wrong or missing in each table that has any.
    pub fn counts(&self) -> BTreeMap<&'static str, usize> {
        self.0.iter().map(|(table, statements)| (*table, statements.len())).collect()
    }

    fn statements(self) -> impl Iterator<Item = Sql> {
        self.0.into_values().flatten()
    }
}

impl Change {
    pub fn correct(&mut self, draft: Draft, corrections: Corrections) {
        self.record(draft, &[], corrections.statements());
    }
}

impl Db {
    /// Must run on a snapshot, or under the write lock.
    pub async fn corrections(&self) -> Result<Corrections> {
        let mut corrections = Corrections::default();
        let mut viewers = Rows::new();
        let mut dependencies = Rows::new();
        let mut inputs = Rows::new();
        let mut inbox = self.expected_inbox().await?;
        let tasks = format!(
            "SELECT {}, (SELECT facts FROM events e WHERE e.kind = 'task' AND e.subject = t.id AND e.facts <> '{{}}'
                AND e.action <> 'late_result'
                         ORDER BY e.seq DESC LIMIT 1) AS facts FROM tasks t",
            Keys::COLUMNS
        );
        self.each_row(sql!(tasks), |row| {
            // A task with no event is for `audit verify` to report.
            let Some((task,)) = row.part::<(Task,)>("facts")? else { return Ok(true) };
            if row.decode::<Keys>().ok() != Some(Keys::of(&task)) {
                corrections.add("tasks", Keys::of(&task).update());
            }
            viewers.extend(task.viewers().iter().map(|viewer| json!([task.id, viewer, task.status, task.seq])));
            dependencies.extend(task.depends_on.iter().map(|other| json!([task.id, other])));
            inputs.extend(opened_inputs(&task).map(|(input, reader)| json!([task.id, input, reader])));
            for (recipient, reason) in task.needs() {
                inbox.insert(json!([recipient, task.inbox_rank(reason), task.first_seq, reason, task.id]));
            }
            Ok(true)
        })
        .await?;
        self.compare(&VIEWERS, viewers, &mut corrections).await?;
        self.compare(&DEPENDENCIES, dependencies, &mut corrections).await?;
        self.compare(&INPUTS, inputs, &mut corrections).await?;
        self.compare(&INBOX, inbox, &mut corrections).await?;
        Ok(corrections)
    }

    /// The inbox's rows that are not about tasks, by replaying the events that add and clear them.
    async fn expected_inbox(&self) -> Result<Rows> {
        #[derive(Deserialize)]
        struct Dismissal {
            only: i64,
        }

        let mut by_subject = HashMap::<String, Vec<(Recipient, Value)>>::new();
        let events = "SELECT seq, action, actor, subject, facts, audience FROM events
                      WHERE action IN ('comment_posted', 'topic_closed', 'connector_lost', 'schedule_failed', 'dismissed') ORDER BY seq";
        self.each_row(sql!(events), |row| {
            let (seq, verb, actor, subject, facts, audience): (i64, Verb, String, String, String, Audience) =
                row.decode()?;
            let waiting = by_subject.entry(subject.clone()).or_default();
            match verb {
                Verb::TopicClosed => waiting.clear(),
                Verb::Dismissed => {
                    let only = serde_json::from_str(&facts).ok().map(|Dismissal { only }| only);
                    let is_meant = |row: &Value| only.is_none_or(|seq| row[2] == seq);
                    waiting.retain(|(recipient, row)| *recipient != Recipient::owner() || !is_meant(row));
                }
                Verb::CommentPosted => {
                    let topic::Answering { role, unanswered } = serde_json::from_str(&facts).unwrap_or_default();
                    let answered = topic::answered_by(&actor, &role);
                    let stays = |row: &Value| unanswered.iter().any(|seq| row[2] == *seq);
                    waiting.retain(|(recipient, row)| !answered.contains(recipient) || stays(row));
                }
                _ => {}
            }
            for (recipient, reason) in topic::awaiting_answer(&audience) {
                waiting.push((recipient.clone(), json!([recipient, rank::MENTION, seq, reason, subject])));
            }
            Ok(true)
        })
        .await?;
        Ok(by_subject.into_values().flatten().map(|(_, row)| row).collect())
    }

    async fn compare(&self, table: &Table, mut expected: Rows, corrections: &mut Corrections) -> Result<()> {
        self.each_row(sql!(format!("SELECT {} FROM {}", table.columns.join(", "), table.name)), |row| {
            let stored = row.decode::<Record>()?.into_values().collect();
            if !expected.remove(&stored) {
                corrections.add(table.name, table.delete(&stored));
            }
            Ok(true)
        })
        .await?;
        for missing in expected {
            corrections.add(table.name, table.insert(&missing));
        }
        Ok(())
    }

    /// For a migration or an import, which has no event.
    pub async fn rebuild_derived_rows(&self) -> Result<()> {
        for statement in self.corrections().await?.statements() {
            self.execute(statement).await?;
        }
        Ok(())
    }
}
