//! An event beside its record, and the check that the two still agree.

use serde_json::{Map, Value};

use super::event::{Draft, Event, Head, Text, Verb};
use crate::domain::{
    talk::{
        checkpoint::Checkpoint,
        topic::{Answering, Comment},
    },
    text::REDACTED,
};

/// An event beside the records that it speaks of, as they are stored now.
#[derive(Debug, Clone)]
pub struct Entry {
    pub event: Event,
    /// The title of the topic, or of the task as it was submitted.
    pub title: Option<String>,
    /// Only the event that submitted a task has its instructions.
    pub instructions: Option<String>,
    pub comment: Option<Comment>,
    pub checkpoint: Option<Checkpoint>,
}

impl Entry {
    /// The texts of the record that the event created, or `None` when that record is gone.
    fn record_texts(&self) -> Option<Vec<Text<'_>>> {
        let title = || Some(("title", Some(self.title.as_deref()?)));
        Some(match self.event.verb {
            Verb::CommentPosted => self.comment.as_ref()?.texts().to_vec(),
            Verb::CheckpointSaved => self.checkpoint.as_ref()?.texts().to_vec(),
            Verb::TopicOpened => vec![title()?],
            Verb::Submitted => vec![title()?, ("instructions", Some(self.instructions.as_deref()?))],
            _ => Vec::new(),
        })
    }

    /// All the prose that the event brought into the room.
    pub fn texts(&self) -> Vec<&str> {
        let of_record = self.record_texts().unwrap_or_default().into_iter().map(|(_, text)| text);
        of_record.chain([self.event.details.as_deref()]).flatten().collect()
    }

    /// The record's name in a report, such as `comment 12`.
    pub fn label(&self) -> String {
        let Event { kind, subject, record, .. } = &self.event;
        record.map_or_else(|| format!("{kind} {subject}"), |id| format!("{kind} {id}"))
    }

    /// What is wrong with this entry as the successor of `previous`, if anything.
    pub fn fault(&self, previous: &Head) -> Option<String> {
        let event = &self.event;
        let seq = event.seq;
        if seq != previous.seq + 1 {
            return Some(format!("event {} is missing", previous.seq + 1));
        }
        if event.hash != event.hash_after(&previous.hash) {
            return Some(format!("event {seq} was altered"));
        }
        let Some(texts) = self.record_texts() else {
            return Some(format!("{} (event {seq}) is missing", self.label()));
        };
        let text_holds = match &event.salt {
            Some(salt) => event.digest == event.digest_of(salt, &texts),
            None => event.texts.is_none() && self.texts().iter().all(|text| *text == REDACTED),
        };
        let byline_holds = match (event.verb, &self.comment, &self.checkpoint) {
            (Verb::CommentPosted, Some(comment), _) => {
                let Answering { unanswered, .. } = event.facts().unwrap_or_default();
                comment.seq == seq && agree(&comment.draft(&unanswered), event)
            }
            (Verb::CheckpointSaved, _, Some(checkpoint)) => checkpoint.seq == seq && agree(&checkpoint.draft(), event),
            _ => true,
        };
        if text_holds && byline_holds {
            return None;
        }
        Some(format!("{} (event {seq}) was altered", self.label()))
    }
}

/// Whether a record says what its event says. A fact that is newer than the event must be unset in the record.
fn agree(Draft(record): &Draft, event: &Event) -> bool {
    let set_facts = |event: &Event| {
        let mut facts: Map<String, Value> = event.facts()?;
        facts.retain(|_, fact| !fact.is_null());
        Some(facts)
    };
    record.actor == event.actor
        && record.created_at == event.created_at
        && record.subject == event.subject
        && set_facts(record) == set_facts(event)
}
