//! Idempotency keys.

use crate::{
    domain::error::Result,
    store::{Db, Outcome},
};

#[derive(Debug, Clone)]
pub struct Retry {
    pub actor: String,
    pub key: String,
    /// Eight digits for the action, then a hash of the call's arguments.
    pub fingerprint: String,
}

impl Db {
    /// Returns the event and fingerprint of the first call under this key. Redaction shortens the fingerprint.
    pub async fn first_attempt(&self, retry: &Retry) -> Result<Option<(i64, String)>> {
        self.optional(sql!(
            "SELECT seq, fingerprint FROM retries WHERE actor = $1 AND retry_key = $2",
            &retry.actor,
            &retry.key
        ))
        .await
    }
}

impl<T> Outcome<T> {
    /// Stores the call's key, if it has one, with the write's first event. A repeat of the call then finds that event.
    pub fn remembering(mut self, retry: Option<Retry>) -> Self {
        if let Some(Retry { actor, key, fingerprint }) = retry {
            let insert = "INSERT INTO retries (actor, retry_key, fingerprint, seq) VALUES ($1, $2, $3, $4)";
            self.annotate(|event| sql!(insert, actor, key, fingerprint, event.seq));
        }
        self
    }
}
