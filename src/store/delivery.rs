//! Endpoints, how far each has got, and which server delivers to them.

use super::{Change, Chores, Db};
use crate::domain::{delivery::Endpoint, error::Result, record::event::Draft, time::Time, to_json};

const LIVE: &str = "SELECT * FROM endpoints WHERE (expires_at IS NULL OR expires_at > $1)";

impl Db {
    pub async fn endpoints(&self, now: Time) -> Result<Vec<Endpoint>> {
        self.all(sql!(LIVE, now).then(sql!("ORDER BY seq"))).await
    }

    pub async fn endpoint(&self, id: &str, now: Time) -> Result<Option<Endpoint>> {
        self.optional(sql!(LIVE, now).then(sql!("AND id = $1", id))).await
    }

    pub async fn courier_beat(&self) -> Result<String> {
        self.one(sql!("SELECT beat FROM courier")).await
    }
}

impl Change {
    /// Saves an endpoint, and clears away those that have expired.
    pub fn save_endpoint(&mut self, draft: Draft, endpoint: &Endpoint, now: Time) {
        let insert = sql!(
            "INSERT INTO endpoints (id, seq, identity, grant_id, feed, target, expires_at, position, failures)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 0)
             ON CONFLICT (id) DO UPDATE SET grant_id = $4, target = $6, expires_at = $7, position = $8",
            &endpoint.id,
            endpoint.seq,
            &endpoint.identity,
            endpoint.grant_id.as_ref(),
            to_json(&endpoint.feed),
            to_json(&endpoint.target),
            endpoint.expires_at,
            endpoint.position,
        );
        self.record(draft, &[], [sql!("DELETE FROM endpoints WHERE expires_at <= $1", now), insert]);
    }

    pub fn save_test(&mut self, draft: Draft, endpoint: &Endpoint, failure: Option<String>) {
        let is_dead = endpoint.dead && failure.is_some();
        let update =
            sql!("UPDATE endpoints SET last_error = $2, dead = $3 WHERE id = $1", &endpoint.id, failure, is_dead);
        self.record(draft, &[], [update]);
    }

    pub fn remove_endpoint(&mut self, draft: Draft, id: &str) {
        self.record(draft, &[], [sql!("DELETE FROM endpoints WHERE id = $1", id)]);
    }
}

impl Chores {
    pub fn save_delivery(&mut self, endpoint: &Endpoint) {
        self.0.push(sql!(
            "UPDATE endpoints SET position = $3, failures = $4, last_error = $5, delivered_at = $6, dead = $7,
                 dropped = $8
             WHERE id = $1 AND seq = $2 AND position <= $3",
            &endpoint.id,
            endpoint.seq,
            endpoint.position,
            endpoint.failures,
            endpoint.last_error.as_ref(),
            endpoint.delivered_at,
            endpoint.dead,
            endpoint.dropped,
        ));
    }

    pub fn set_courier_beat(&mut self, beat: &str) {
        self.0.push(sql!("UPDATE courier SET beat = $1", beat));
    }
}
