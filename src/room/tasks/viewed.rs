//! Which revisions of a change the owner has viewed, so that a new one can be compared with the last.

use super::Changes;
use crate::{
    domain::{
        access::{identity::Caller, policy::Action},
        error::Result,
        record::event::Verb,
    },
    room::Room,
    store::Chores,
};

pub struct Viewed {
    /// The owner has read this very revision before.
    pub is_known: bool,
    /// The event after which they last read another.
    pub last: Option<i64>,
    /// The event before they last sent it back, which they may have done unread.
    pub sent_back: Option<i64>,
}

impl Room {
    /// Finds the revisions that the owner has viewed. `changes` are as event `seq` left them.
    pub async fn viewed(&self, caller: &Caller, changes: &Changes, seq: i64) -> Result<Viewed> {
        self.authorize(caller, Action::Administer).await?;
        let id = &changes.task.id;
        let rejection = self.store.latest_events(id, &[Verb::CompletionRejected], 1, 0).await?.pop();
        let sent_back = rejection.map(|event| event.seq - 1).filter(|before| *before < seq);
        let mut viewed = Viewed { is_known: false, last: None, sent_back };
        for earlier in self.store.viewed(id, seq).await? {
            if self.changes_at(caller, id, earlier).await?.is_same_work_as(changes) {
                viewed.is_known = true;
            } else {
                viewed.last = viewed.last.or(Some(earlier));
            }
        }
        Ok(viewed)
    }

    pub async fn mark_viewed(&self, caller: &Caller, changes: &Changes, seq: i64) -> Result<()> {
        self.authorize(caller, Action::Administer).await?;
        let mut chores = Chores::default();
        chores.mark_viewed(&changes.task.id, seq);
        self.store.do_chores(chores).await
    }
}
