//! Reading and verifying the log.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::Value;

use crate::{
    domain::{
        access::{identity::Caller, policy::Action},
        error::{Error, Result, error, refuse},
        record::event::{Event, Head, Kind, Verb},
        spelling::short,
        talk::file::File,
        time::Time,
    },
    room::{Page, Progress, Room, talk::files::is_intact},
    store::Db,
};

const PAGE: usize = 1_000;

#[derive(Serialize)]
pub struct AuditLine {
    pub seq: i64,
    pub created_at: Time,
    pub actor: String,
    pub action: Verb,
    pub kind: Kind,
    pub subject: String,
    pub record: Option<i64>,
    pub facts: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub texts: Option<Value>,
    pub details: Option<String>,
    pub hash: String,
    /// The title of the task or topic, or the name of a grant's client.
    #[serde(skip)]
    pub title: Option<String>,
}

impl From<Event> for AuditLine {
    fn from(event: Event) -> Self {
        let facts = event.facts();
        let texts = event.texts.as_deref().and_then(|texts| serde_json::from_str(texts).ok());
        let Event { seq, created_at, actor, verb, kind, subject, record, details, hash, .. } = event;
        Self { seq, created_at, actor, action: verb, kind, subject, record, facts, texts, details, hash, title: None }
    }
}

impl AuditLine {
    /// Names what the event is about, such as `comment 12` or `task 3f9a1c07`.
    pub fn about(&self) -> String {
        let subject = if self.subject.len() == 36 { short(&self.subject) } else { &self.subject };
        if let (Kind::Grant, Some(agent), Some(host)) = (self.kind, self.fact("identity"), self.fact("redirects_to")) {
            return format!("connector {subject} of {agent} at {host}");
        }
        let kind = self.fact("object").unwrap_or(self.kind.into());
        self.record.map_or_else(|| format!("{kind} {subject}"), |id| format!("{kind} {id}"))
    }

    /// Its details, or what was attempted.
    pub fn remark(&self) -> Option<&str> {
        self.details.as_deref().or(self.fact("attempted"))
    }

    fn fact(&self, name: &str) -> Option<&str> {
        self.facts.as_ref()?[name].as_str()
    }
}

pub struct AuditFilter {
    pub before: Option<i64>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub actor: Option<String>,
}

#[derive(Clone, Serialize)]
pub struct Verified {
    pub ok: bool,
    pub events: i64,
    pub head: String,
}

fn broken(fault: &str) -> Error {
    error!(Conflict, "the audit log does not verify: {fault}.")
}

/// Walks the chain, then looks for records that it does not account for. `expected` is a hash noted earlier.
pub(in crate::room) async fn verify(db: &Db, expected: Option<&str>, progress: Progress<'_>) -> Result<Verified> {
    let end = db.head().await?;
    let mut head = Head::default();
    let mut saw_expected = false;
    // Events whose text is gone, until the redaction that accounts for it is reached.
    let mut unexplained = HashMap::new();
    loop {
        let page = db.entries_after(head.seq, PAGE).await?;
        if page.is_empty() {
            break;
        }
        for entry in page {
            let entry = entry.map_err(|_| broken(&format!("event {} or its record was altered", head.seq + 1)))?;
            if let Some(fault) = entry.fault(&head) {
                return Err(broken(&fault));
            }
            if let Some(file) = File::of(&entry.event)
                && !is_intact(db, &file).await?
            {
                return Err(broken(&format!("file {} (event {}) was altered", file.id, entry.event.seq)));
            }
            if entry.event.verb == Verb::Redacted {
                unexplained.remove(&entry.label());
            } else if entry.event.salt.is_none() {
                unexplained.entry(entry.label()).or_insert(entry.event.seq);
            }
            head = entry.event.head();
            saw_expected |= expected == Some(&head.hash);
        }
        progress("Verifying", head.seq.unsigned_abs(), end.seq.unsigned_abs());
    }
    if let Some((label, seq)) = unexplained.iter().min_by_key(|(_, seq)| **seq) {
        return Err(broken(&format!("{label} (event {seq}) was altered")));
    }
    if head != end {
        return Err(broken(&format!("event {} is missing, or the head was altered", head.seq + 1)));
    }
    if expected.is_some() && !saw_expected {
        return Err(broken(&format!(
            "it ends at event {} and never reaches the given head, so its tail was cut off or rewritten",
            head.seq
        )));
    }
    if let Some(record) = db.unaccounted_record().await? {
        return Err(broken(&format!("{record} was altered, or added without an event")));
    }
    if let Some(table) = db.unreadable_table().await? {
        return Err(broken(&format!("a row of {table} was altered")));
    }
    Ok(Verified { ok: true, events: head.seq, head: head.hash })
}

impl Room {
    /// Reads events, oldest first. Without `after`, it reads the newest `limit` of them.
    pub async fn audit_log(&self, caller: &Caller, after: Option<i64>, limit: usize) -> Result<Vec<AuditLine>> {
        let head = self.audit_head(caller).await?.seq;
        let mut after = after.unwrap_or_else(|| head.saturating_sub(limit.try_into().unwrap_or(i64::MAX)));
        let mut lines = Vec::new();
        while lines.len() < limit {
            let page = self.store.entries_after(after, PAGE.min(limit - lines.len())).await?;
            if page.is_empty() {
                break;
            }
            for entry in page {
                let event = entry?.event;
                after = event.seq;
                lines.push(event.into());
            }
        }
        Ok(lines)
    }

    /// Reads events, newest first, from before event `before`.
    pub async fn audit_page(&self, caller: &Caller, filter: &AuditFilter, limit: usize) -> Result<Page<AuditLine>> {
        self.authorize(caller, Action::Administer).await?;
        let mut after = 0;
        let mut before = filter.before.unwrap_or(i64::MAX);
        if let Some(since) = filter.since {
            after = self.store.last_seq_before(since).await?;
        }
        if let Some(until) = filter.until {
            before = before.min(self.store.last_seq_before(until).await? + 1);
        }
        let seqs = Page::of(self.store.events_between(after, before, filter.actor.as_deref(), limit + 1).await?, limit);
        let mut lines = Vec::new();
        for entry in self.store.entries_at(&seqs.items).await? {
            let mut line = AuditLine { title: entry.title, ..entry.event.into() };
            if let (Kind::Grant, Some(client)) = (line.kind, line.fact("client")) {
                line.title = self.store.name_of_client(client).await?;
            }
            lines.push(line);
        }
        Ok(Page { items: lines, has_more: seqs.has_more })
    }

    pub async fn audit_head(&self, caller: &Caller) -> Result<Head> {
        self.authorize(caller, Action::Administer).await?;
        self.store.head().await
    }

    pub async fn verify(&self, caller: &Caller, expected: Option<&str>, progress: Progress<'_>) -> Result<Verified> {
        self.authorize(caller, Action::Administer).await?;
        let expected = expected.map(|hash| hash.trim().to_ascii_lowercase());
        if expected.as_ref().is_some_and(|hash| hash.len() != 64) {
            refuse!(InvalidArgument, "the head is the 64-character hash that `agent-bridge audit head` gave.");
        }
        let snapshot = self.store.snapshot().await?;
        let verified = verify(&snapshot, expected.as_deref(), progress).await;
        snapshot.close().await;
        verified
    }
}
