//! The audit chain. An event's hash covers a salted digest of its text and not the text itself,
//! so an edit is detected, and a redaction breaks nothing and gives nothing away.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::domain::{tasks::inbox::Audience, time::Time, to_json, words};

words! {
    /// What an event is about.
    pub enum Kind {
        Comment,
        Task,
        Checkpoint,
        Topic,
        Agent,
        Role,
        Endpoint,
        Client,
        Grant,
        File,
        Schedule,
        Project,
        Room,
    }
}

impl Kind {
    /// The kinds of record that can be searched.
    pub const WITH_TEXT: &[&str] = &["comment", "task", "checkpoint", "topic"];
}

words! {
    pub enum Verb {
        TopicOpened,
        TopicClosed,
        CommentPosted,
        CheckpointSaved,
        Submitted,
        DispatchApproved,
        DispatchRejected,
        Claimed,
        Progress,
        LeaseRenewed,
        Stalled,
        Released,
        Asked,
        Answered,
        Failed,
        ResultReported,
        LateResult,
        /// The task took the changes of a job that had been cut off.
        WorkKept,
        CompletionApproved,
        CompletionRejected,
        Reassigned,
        Cancelled,
        DependenciesChanged,
        /// Its details are the new title. An `Edited` follows.
        TitleEdited,
        /// Its details are the new instructions. An `Edited` follows.
        InstructionsEdited,
        Edited,
        Withdrawn,
        Resumed,
        HandedOver,
        /// Who may take the task now has changed.
        Offered,
        ReviewPassed,
        ReviewFailed,
        ReviewCancelled,
        CheckRequested,
        CheckPassed,
        CheckFailed,
        CheckCouldNotRun,
        /// A plan's steps were merged, in a project that has no check.
        Merged,
        LandingRequested,
        LandingBlocked,
        PullRequestOpened,
        PullRequestChanged,
        Landed,
        /// A file was attached to a proposal, or a step of a plan has changed.
        Amended,
        StepsAdded,
        StepsEnded,
        /// The plan of this completed step has ended without landing it.
        PlanEnded,
        FileAttached,
        AgentChanged,
        Paused,
        Unpaused,
        RoleRemoved,
        ScheduleAdded,
        ScheduleRemoved,
        ScheduleTicked,
        /// A schedule cannot make its task for this agent.
        ScheduleFailed,
        ProjectAdded,
        ProjectChanged,
        ProjectRemoved,
        /// Stands in for an event that an imported task lacked.
        Imported,
        AgentAdded,
        TokenRotated,
        AgentRevoked,
        RoleAdded,
        RoleChanged,
        PasswordSet,
        EndpointAdded,
        EndpointRemoved,
        EndpointRenewed,
        EndpointTested,
        ClientRegistered,
        ClientRemoved,
        Granted,
        TokensIssued,
        GrantRevoked,
        /// The room revoked a grant of this agent's by itself.
        ConnectorLost,
        /// The owner cleared a topic's mentions, an agent's alerts or unlanded work from their inbox.
        Dismissed,
        Forbidden,
        Redacted,
        Repaired,
    }
}

/// The end of the chain.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub seq: i64,
    pub hash: String,
}

/// The format that an event was written in, which says how its digest is made.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "i64")]
pub enum Format {
    /// Texts are digested by their position.
    First = 1,
    /// Texts are digested by name, so a new one leaves earlier events valid.
    Second = 2,
}

impl TryFrom<i64> for Format {
    type Error = &'static str;

    fn try_from(stored: i64) -> Result<Self, Self::Error> {
        [Self::First, Self::Second].into_iter().find(|format| *format as i64 == stored).ok_or("an unknown format")
    }
}

/// Format 1 digested each of these even when it was absent.
const TEXTS_OF_FORMAT_1: [&str; 8] =
    ["details", "title", "instructions", "body", "summary", "next_action", "blockers", "artifacts"];

/// A text of a record, under the name by which it is digested.
pub type Text<'a> = (&'static str, Option<&'a str>);

/// What the hash covers is kept as it was stored, and never rebuilt from today's types.
#[derive(Debug, Clone, Deserialize)]
pub struct Event {
    pub seq: i64,
    pub format: Format,
    pub created_at: Time,
    pub actor: String,
    #[serde(rename = "action")]
    pub verb: Verb,
    pub kind: Kind,
    /// The id of the task or topic, or the name of the role or agent.
    pub subject: String,
    /// The id of the comment or checkpoint.
    pub record: Option<i64>,
    /// JSON that holds no free text, because it can never be redacted.
    pub facts: String,
    /// The [`Audience`] as JSON.
    pub audience: String,
    pub details: Option<String>,
    /// JSON that holds the free text of the facts. A redaction removes it.
    pub texts: Option<String>,
    /// The salt is dropped when the event is redacted.
    pub salt: Option<String>,
    pub digest: String,
    pub hash: String,
}

/// An event that has no place in the chain yet.
#[derive(Debug, Clone)]
pub struct Draft(pub(super) Event);

impl Draft {
    pub fn new(actor: &str, verb: Verb, kind: Kind, subject: &str, at: Time) -> Self {
        Self(Event {
            seq: 0,
            format: Format::Second,
            created_at: at,
            actor: actor.into(),
            verb,
            kind,
            subject: subject.into(),
            record: None,
            facts: "{}".into(),
            audience: "{}".into(),
            texts: None,
            details: None,
            salt: None,
            digest: String::new(),
            hash: String::new(),
        })
    }

    pub fn record(mut self, id: Option<i64>) -> Self {
        self.0.record = id;
        self
    }

    pub fn facts(mut self, facts: &impl Serialize) -> Self {
        self.0.facts = to_json(facts);
        self
    }

    pub fn texts(mut self, texts: Option<impl Serialize>) -> Self {
        self.0.texts = texts.as_ref().map(to_json);
        self
    }

    pub fn verb(&self) -> Verb {
        self.0.verb
    }

    pub fn audience(mut self, audience: Audience) -> Self {
        self.0.audience = to_json(&audience);
        self
    }

    pub fn details(mut self, details: Option<String>) -> Self {
        self.0.details = details;
        self
    }

    /// Appends the event to the chain. `texts` are those of the record that it creates.
    pub fn seal(self, head: &mut Head, texts: &[Text]) -> Event {
        let mut event = self.0;
        let salt = hex::encode(rand::random::<[u8; 16]>());
        event.seq = head.seq + 1;
        event.digest = event.digest_of(&salt, texts);
        event.salt = Some(salt);
        event.hash = event.hash_after(&head.hash);
        *head = event.head();
        event
    }
}

impl Event {
    pub fn head(&self) -> Head {
        Head { seq: self.seq, hash: self.hash.clone() }
    }

    pub fn facts<T: serde::de::DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(&self.facts).ok()
    }

    pub fn audience(&self) -> Audience {
        serde_json::from_str(&self.audience).unwrap_or_default()
    }

    pub fn is_redacted(&self) -> bool {
        self.salt.is_none()
    }

    /// Whether the event changes who or what exists, or which credentials work.
    pub fn changes_directory(&self) -> bool {
        matches!(self.kind, Kind::Agent | Kind::Role | Kind::Grant | Kind::Project)
    }

    pub(super) fn digest_of(&self, salt: &str, record_texts: &[Text]) -> String {
        let mut texts = vec![("details", self.details.as_deref())];
        texts.extend(record_texts);
        let mut fields = vec![Some(salt)];
        match self.format {
            Format::First => {
                let known = texts.iter().filter(|(name, text)| TEXTS_OF_FORMAT_1.contains(name) || text.is_some());
                fields.extend(known.map(|(_, text)| *text));
                fields.extend(self.texts.as_deref().map(Some));
            }
            Format::Second => {
                texts.push(("texts", self.texts.as_deref()));
                texts.retain(|(_, text)| text.is_some());
                texts.sort();
                fields.extend(texts.iter().flat_map(|(name, text)| [Some(*name), *text]));
            }
        }
        hash_fields(fields)
    }

    pub(super) fn hash_after(&self, previous: &str) -> String {
        hash_fields([
            Some(previous),
            Some(&self.seq.to_string()),
            Some(&self.created_at.to_string()),
            Some(&self.actor),
            Some(self.verb.into()),
            Some(self.kind.into()),
            Some(&self.subject),
            self.record.map(|id| id.to_string()).as_deref(),
            Some(&self.facts),
            Some(&self.audience),
            Some(&self.digest),
        ])
    }
}

/// SHA-256 of each field behind its length, so that no two lists of fields share an encoding.
fn hash_fields<'a>(fields: impl IntoIterator<Item = Option<&'a str>>) -> String {
    let mut hasher = Sha256::new();
    for field in fields {
        hasher.update(field.map_or(u64::MAX, |text| text.len() as u64).to_be_bytes());
        hasher.update(field.unwrap_or_default());
    }
    hex::encode(hasher.finalize())
}

/// The values were worked out apart from this code. If one changes, stored rooms no longer verify.
#[cfg(test)]
mod tests {
    use super::*;

    const TEXTS: [Text; 4] =
        [("summary", Some("Saved")), ("next_action", Some("Rest")), ("blockers", None), ("artifacts", Some("PR 42"))];

    fn event(format: Format) -> Event {
        let at = "2100-01-01T00:00:00Z".parse().unwrap();
        let draft = Draft::new("ops", Verb::CheckpointSaved, Kind::Checkpoint, "ops", at).record(Some(3));
        Event { seq: 7, format, ..draft.facts(&serde_json::json!({ "provider": "grok" })).0 }
    }

    #[test]
    fn digests_are_pinned_and_a_text_that_is_new_and_absent_leaves_them_alone() {
        for (format, digest) in [
            (Format::First, "6304bf416075ba550ce9b5de96763d71cfab3574d838a49396b182f29c8fe5f8"),
            (Format::Second, "f36be7c83d7982b4fbd34f8e16bd7ccbfa71ed849b799ba8714bcb072ab7a72a"),
        ] {
            assert_eq!(event(format).digest_of("salt", &TEXTS), digest);
            assert_eq!(event(format).digest_of("salt", &[&TEXTS[..], &[("new", None)]].concat()), digest);
        }
    }

    #[test]
    fn the_digest_of_an_events_own_texts_is_pinned() {
        let mut event = event(Format::Second);
        event.details = Some("Née".into());
        event.texts = Some(r#"{"cwd":"src"}"#.into());
        assert_eq!(event.digest_of("salt", &[]), "4229c768e7486b495bf2039908d7ca2eddb3fc685a2681d7b3de7b13e0ca6bf5");
    }

    #[test]
    fn the_hash_is_pinned() {
        let mut event = event(Format::Second);
        event.digest = event.digest_of("salt", &TEXTS);
        assert_eq!(event.hash_after("before"), "ee93387e9d65b04b65b51e7b30ac23124c40b8ca87f24ac8bdf8acf6556813af");
    }
}
