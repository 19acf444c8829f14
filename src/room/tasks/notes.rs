//! Getting the owner's notes and edits to a job that is running.

use crate::{
    domain::{
        access::{identity::Caller, policy::Action},
        error::Result,
        id::TaskId,
        jobs::{
            prompt::section,
            protocol::{GetNotes, LateNote},
        },
        tasks::Field,
        text, words,
    },
    room::Room,
    store::Window,
};

words! {
    /// When a note reaches whoever is at work on a task.
    pub enum NoteDelivery {
        /// Its agent can be steered.
        AtOnce,
        /// Its worker asks the model again.
        BeforeResult,
        /// A chat holds the task.
        WithNextReply,
    }
}

impl NoteDelivery {
    /// Returns the words that follow "gets it" in a message to the owner.
    pub fn when(self) -> &'static str {
        match self {
            Self::AtOnce => "at once",
            Self::BeforeResult => "when its turn ends, before the result is reported",
            Self::WithNextReply => "when it next writes to the room",
        }
    }
}

impl Room {
    pub async fn late_notes(&self, caller: &Caller, GetNotes { task_id, after }: GetNotes) -> Result<Vec<LateNote>> {
        self.authorize(caller, Action::ReportRun).await?;
        let task = self.store.task(caller, &TaskId::prefix(&task_id)?).await?;
        let mut notes = Vec::new();
        let mut lacks_inputs = false;
        for event in self.store.past_events_at(&task.news, text::NOTE).await? {
            let (Some(edited), true) = (event.state, event.seq > after) else { continue };
            let subject = if edited.is_plan() { "the plan" } else { "your task" };
            let mut text = String::new();
            for (field, seq) in [(Field::Title, edited.title_seq), (Field::Instructions, edited.instructions_seq)] {
                if edited.changed.contains(&field) {
                    let new = self.store.details(seq, Window::WHOLE).await?.into_values();
                    text.extend(new.map(|new| section(&format!("The new {field} of {subject}"), &new)));
                }
            }
            text.extend(event.details.map(|note| section(&format!("The owner's note on {subject}"), &note)));
            // The job's folder lacks the work of a new dependency.
            lacks_inputs |= edited.changed.contains(&Field::DependsOn);
            if !text.is_empty() {
                let version = (!edited.is_plan() && !lacks_inputs).then_some(edited.version);
                notes.push(LateNote { seq: event.seq, text, version });
            }
        }
        Ok(notes)
    }
}
