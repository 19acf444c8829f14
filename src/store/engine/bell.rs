//! Hearing that another process has written, without asking the database while nothing happens.

use std::{
    fs,
    path::PathBuf,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use sqlx::postgres::PgListener;
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use super::connection::beside;
use crate::{
    domain::error::Result,
    store::{Location, Shared, Store},
    system::clock,
};

/// Each poll wakes one thread, and costs one `stat`.
const BETWEEN_LOOKS: Duration = Duration::from_millis(125);
/// Writes come in bursts, so a log that has not changed for this long is looked at less often.
const QUIET: Duration = Duration::from_secs(5);
const BETWEEN_QUIET_LOOKS: Duration = Duration::from_millis(200);
/// A write shows in SQLite's log before it is committed, so the database is asked for a while after each ring.
const ATTENTION: Duration = Duration::from_secs(1);
const WHILE_ATTENTIVE: Duration = Duration::from_millis(40);
/// With no file to look at, only the clock is watched.
const BETWEEN_CLOCK_CHECKS: Duration = Duration::from_millis(400);
/// The database is asked at least this often, because notifications can be lost, as behind a pooler.
const LONGEST_SILENCE: Duration = Duration::from_secs(5);
const LONGEST_SILENCE_OF_A_FILE: Duration = Duration::from_secs(30);
const CLOCK_JUMP: Duration = Duration::from_millis(900);

/// Rings when SQLite's log changes. Also wakes every sleeper when the time of day jumps, as after a suspend.
fn watch(shared: Weak<Shared>, log: Option<PathBuf>) {
    let stamp = || log.as_ref().and_then(|log| fs::metadata(log).ok()).map(|log| (log.len(), log.modified().ok()));
    let (mut known, mut changed_at) = (None, Instant::now());
    // Each round starts from the last one's reading, so that no jump can fall between two rounds.
    let mut now = clock::now();
    loop {
        let pause = match log {
            Some(_) if changed_at.elapsed() < QUIET => BETWEEN_LOOKS,
            Some(_) => BETWEEN_QUIET_LOOKS,
            None => BETWEEN_CLOCK_CHECKS,
        };
        let expected = now.plus(pause);
        std::thread::sleep(pause);
        let Some(shared) = shared.upgrade() else { return };
        now = clock::now();
        if now.since(expected).max(expected.since(now)) > CLOCK_JUMP {
            shared.signals.wake_all();
        }
        let current = stamp();
        if std::mem::replace(&mut known, current) != current {
            changed_at = Instant::now();
            shared.bell.notify_one();
        }
    }
}

async fn listen(url: &str, bell: &Notify) -> sqlx::Result<()> {
    let mut listener = PgListener::connect(url).await?;
    listener.listen("agent_bridge").await?;
    loop {
        // The bell also rings at the start, for what was missed while the listener connected.
        bell.notify_one();
        listener.try_recv().await?;
    }
}

impl Store {
    /// Listens until the future is dropped.
    pub async fn listen_for_writes(&self) {
        let shared = Arc::downgrade(&self.shared);
        let url = match self.location() {
            Location::Sqlite(path) => {
                let log = beside(&dunce::canonicalize(path).unwrap_or_else(|_| path.clone()), "-wal");
                std::thread::spawn(move || watch(shared, Some(log)));
                return;
            }
            Location::Postgres(url) => url,
        };
        std::thread::spawn(move || watch(shared, None));
        while let Err(cause) = listen(url.as_str(), &self.shared.bell).await {
            tracing::debug!(%cause, "cannot listen for other servers' writes");
            self.shared.bell.notify_one();
            sleep(ATTENTION).await;
        }
    }

    /// Catches up whenever another process may have written. It ends only by failing.
    pub async fn follow_other_processes(&self) -> Result<()> {
        let silence = match self.location() {
            Location::Sqlite(_) => LONGEST_SILENCE_OF_A_FILE,
            Location::Postgres(_) => LONGEST_SILENCE,
        };
        let mut rung_at = Some(Instant::now());
        loop {
            // Once the bell has missed a write, `rung_at` is `None`, and the database is asked until it rings again.
            let since_ring = rung_at.map(|at| at.elapsed()).unwrap_or_default();
            let is_attentive = since_ring < ATTENTION;
            // A commit mostly follows at once, so each pause is as long as all those before it.
            let patience = if is_attentive { since_ring.max(WHILE_ATTENTIVE) } else { silence };
            let has_rung = timeout(patience, self.shared.bell.notified()).await.is_ok();
            let before = self.announced();
            self.catch_up().await?;
            if has_rung {
                rung_at = Some(Instant::now());
                // On PostgreSQL every commit rings, our own too.
                sleep(WHILE_ATTENTIVE / 2).await;
            } else if !is_attentive && self.announced() != before {
                rung_at = None;
            }
        }
    }
}
