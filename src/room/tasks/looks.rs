//! What a new revision is compared with: the last other one that the owner has read.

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

pub struct Looks {
    /// The owner has read this very revision before.
    pub is_known: bool,
    /// The event after which they last read another.
    pub last: Option<i64>,
    /// The event before they last sent it back, which they may have done unread.
    pub sent_back: Option<i64>,
}

impl Room {
    /// `changes` are as event `seq` left them.
    pub async fn looks(&self, caller: &Caller, changes: &Changes, seq: i64) -> Result<Looks> {
        self.authorize(caller, Action::Administer).await?;
        let id = &changes.task.id;
        let rejection = self.store.latest_events(id, &[Verb::CompletionRejected], 1, 0).await?.pop();
        let sent_back = rejection.map(|event| event.seq - 1).filter(|before| *before < seq);
        let mut looks = Looks { is_known: false, last: None, sent_back };
        for look in self.store.looks(id, seq).await? {
            if self.changes_at(caller, id, look).await?.is_same_work_as(changes) {
                looks.is_known = true;
            } else {
                looks.last = looks.last.or(Some(look));
            }
        }
        Ok(looks)
    }

    pub async fn add_look(&self, caller: &Caller, changes: &Changes, seq: i64) -> Result<()> {
        self.authorize(caller, Action::Administer).await?;
        let mut chores = Chores::default();
        chores.add_look(&changes.task.id, seq);
        self.store.do_chores(chores).await
    }
}
