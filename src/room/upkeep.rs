//! What a running room does with no caller to prompt it.

use std::{sync::Arc, time::Duration};

use tokio::time::{sleep, timeout};

use super::{Room, unwatched};
use crate::{domain::error::Result, store::Interest};

/// A chore is done after any event, when it has asked to be, and otherwise this often.
const LONGEST_REST: Duration = Duration::from_mins(5);

impl Room {
    /// Follows other processes' writes, and time, until the room closes.
    pub fn start_following(self: &Arc<Self>) {
        let room = self.clone();
        tokio::spawn(
            self.closing.clone().run_until_cancelled_owned(async move { room.store.listen_for_writes().await }),
        );
        self.keep_up("follow other processes", Duration::ZERO, |room| async move {
            room.store.follow_other_processes().await.map(|()| None)
        });
        self.keep_up("advance the queue", Duration::from_millis(100), |room| async move { room.advance_queue().await });
    }

    /// Starts the background work that a server does besides answering calls.
    pub async fn start_upkeep(self: &Arc<Self>) {
        if let Err(cause) = self.reconsider_old_queue().await.and(self.discard_abandoned_uploads().await) {
            tracing::warn!(%cause, "cannot tidy up");
        }
        self.start_following();
        self.keep_up("run schedules", Duration::from_millis(500), |room| async move { room.tick_schedules().await });
        self.keep_up("index for search", Duration::from_millis(500), |room| async move {
            room.index_for_search(&unwatched).await.map(|()| None)
        });
        self.keep_up("save last-seen times", Duration::from_secs(1), |room| async move { room.save_sightings().await });
        self.keep_up("finish a redaction", Duration::from_secs(5), |room| async move {
            let scrubbed = room.store.scrub().await;
            if scrubbed.is_err() {
                // An attempt takes up disk space, which other writes may need more.
                sleep(Duration::from_secs(30)).await;
            }
            scrubbed.map(|()| None)
        });
    }

    /// Repeats `chore`, at least `pause` apart, and logs when it starts and stops failing. It may say when it is due.
    fn keep_up<F>(
        self: &Arc<Self>,
        name: &'static str,
        pause: Duration,
        chore: impl Fn(Arc<Self>) -> F + Send + Sync + 'static,
    ) where
        F: Future<Output = Result<Option<Duration>>> + Send,
    {
        let room = self.clone();
        tokio::spawn(self.closing.clone().run_until_cancelled_owned(async move {
            let mut was_failing = false;
            loop {
                let news = room.store.subscribe(&[Interest::Everything, Interest::Upkeep]);
                let outcome = chore(room.clone()).await;
                match (&outcome, was_failing) {
                    // Closing took the database away under it.
                    (Err(_), _) if room.closing.is_cancelled() => return,
                    (Err(cause), false) => tracing::warn!(%cause, "cannot {name}; will keep trying"),
                    (Ok(_), true) => tracing::info!("can {name} again"),
                    (Err(_), true) | (Ok(_), false) => {}
                }
                was_failing = outcome.is_err();
                let Ok(due) = outcome else {
                    sleep(Duration::from_secs(1)).await;
                    continue;
                };
                let rest = due.unwrap_or(LONGEST_REST).min(LONGEST_REST);
                let _ = tokio::join!(sleep(pause), timeout(rest, news.fired()));
            }
        }));
    }
}
