//! What the owner says while a job runs, and how much of it the model has been told.

use tokio::sync::watch;

use super::room::{RoomClient, unless_refused};
use crate::{
    client::Failure,
    domain::jobs::{
        JobSpec, prompt,
        protocol::{GetNotes, LateNote},
    },
};

#[derive(Default)]
pub struct Notes(watch::Sender<Known>);

#[derive(Default)]
struct Known {
    notes: Vec<LateNote>,
    /// The last event that the model has been told of.
    told: i64,
}

/// The notes that the model lacks, as one message.
pub struct Untold {
    pub message: String,
    through: i64,
}

impl Known {
    fn untold(&self) -> Option<Untold> {
        let notes: Vec<_> = self.notes.iter().filter(|note| note.seq > self.told).collect();
        let texts: String = notes.iter().map(|note| &*note.text).collect();
        Some(Untold { through: notes.last()?.seq, message: format!("{}{texts}", prompt::FOR_LATE_NOTES) })
    }
}

impl Notes {
    pub async fn refresh(&self, room: &RoomClient, job: &JobSpec) -> Result<(), Failure> {
        let notes = unless_refused(room.ask(&GetNotes { task_id: job.task_id.clone(), after: job.seq }).await)?;
        // Two readings may overtake each other.
        self.0.send_modify(|known| {
            let newest = known.notes.last().map(|note| note.seq);
            known.notes.extend(notes.into_iter().flatten().filter(|note| Some(note.seq) > newest));
        });
        Ok(())
    }

    pub fn untold(&self) -> Option<Untold> {
        self.0.borrow().untold()
    }

    pub async fn until_untold(&self) -> Untold {
        let mut changes = self.0.subscribe();
        loop {
            if let Some(untold) = self.untold() {
                return untold;
            }
            // We hold the sender, so this cannot fail.
            let _ = changes.changed().await;
        }
    }

    pub fn mark_told(&self, untold: &Untold) {
        self.0.send_modify(|known| known.told = untold.through);
    }

    /// Forgets what the model was told, because a new attempt may begin a new thread.
    pub fn mark_all_untold(&self) {
        self.0.send_modify(|known| known.told = 0);
    }

    /// Returns the newest version of the task that the model has been told of.
    pub fn version_told(&self) -> Option<i64> {
        let known = self.0.borrow();
        known.notes.iter().filter(|note| note.seq <= known.told).filter_map(|note| note.version).max()
    }
}
