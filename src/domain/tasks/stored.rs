//! A task's state in its event. What can never be redacted goes into the facts, and free text beside them.

use serde::{Deserialize, Serialize};

use super::Task;
use crate::domain::{
    jobs::run::{Consultation, Run},
    record::event::{Draft, Event},
};

/// The parts of a task that hold free text, whole. The facts have them without it.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Texts {
    #[serde(skip_serializing_if = "Option::is_none")]
    consultation: Option<Box<Consultation>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<Box<Run>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
}

/// The columns of an event that a task's state is read from.
#[derive(Deserialize)]
pub struct StoredTask {
    facts: Task,
    texts: Option<Texts>,
    salt: Option<String>,
}

impl From<StoredTask> for Task {
    fn from(StoredTask { facts, texts, salt }: StoredTask) -> Self {
        match (texts, salt) {
            (Some(Texts { consultation, run, key }), _) => Self { consultation, run, key, ..facts },
            (None, Some(_)) => facts,
            // Format 1 had text among the facts. It cannot be removed, but it is neither shown nor copied again.
            (None, None) => facts.without_text(),
        }
    }
}

impl Task {
    fn without_text(mut self) -> Self {
        self.consultation = self.consultation.map(|asked| asked.without_text().into());
        self.run = self.run.map(|run| run.without_text().into());
        self.key = None;
        self
    }

    /// Has the event carry this state.
    pub fn record_in(&self, event: Draft) -> Draft {
        let texts = Texts { consultation: self.consultation.clone(), run: self.run.clone(), key: self.key.clone() };
        let texts = Some(texts).filter(|texts| *texts != Texts::default());
        event.facts(&self.clone().without_text()).texts(texts)
    }

    /// The state that an event left its task in, if it has one.
    pub fn after(event: &Event) -> Option<Self> {
        let texts = event.texts.as_deref().map(serde_json::from_str).transpose().ok()?;
        Some(StoredTask { facts: event.facts()?, texts, salt: event.salt.clone() }.into())
    }
}
