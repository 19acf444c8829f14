//! A task's state in its event. What can never be redacted goes into the facts, and free text beside them.

use serde::{Deserialize, Serialize};

use super::Task;
use crate::domain::{
    jobs::{
        check::Check,
        landing::Landing,
        run::{Consultation, Run},
    },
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
    #[serde(skip_serializing_if = "Option::is_none")]
    reference: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    check: Option<Box<Check>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    landing: Option<Box<Landing>>,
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
            (Some(Texts { consultation, run, key, reference, check, landing }), _) => {
                Self { consultation, run, key, reference, check, landing, ..facts }
            }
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
        self.reference = None;
        self.check = self.check.map(|check| check.without_text().into());
        self.landing = self.landing.map(|landing| landing.without_text().into());
        self
    }

    /// Puts this state into the event.
    pub fn record_in(&self, event: Draft) -> Draft {
        let Self { consultation, run, key, reference, check, landing, .. } = self.clone();
        let texts = Texts { consultation, run, key, reference, check, landing };
        let texts = Some(texts).filter(|texts| *texts != Texts::default());
        event.facts(&self.clone().without_text()).texts(texts)
    }

    /// Returns the state that an event left its task in, if it has one.
    pub fn after(event: &Event) -> Option<Self> {
        let texts = event.texts.as_deref().map(serde_json::from_str).transpose().ok()?;
        Some(StoredTask { facts: event.facts()?, texts, salt: event.salt.clone() }.into())
    }
}
