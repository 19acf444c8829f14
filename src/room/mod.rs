//! The use cases. A front end builds a [`Caller`], calls one method of [`Room`] and renders the outcome.

mod access;
mod delivery;
mod projects;
mod record;
mod retry;
mod talk;
mod tasks;
mod upkeep;
mod waiting;

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

pub use self::{access::*, delivery::*, projects::new_project_name, record::*, retry::repeat, talk::*, tasks::*};
use crate::{
    domain::{
        access::{
            directory::Directory,
            identity::Caller,
            policy::{self, Attempt, Object},
        },
        error::{Result, error},
    },
    store::{Location, Outcome, Store, Tx},
};

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// How long a claim holds without news from its holder.
    pub lease: Duration,
    pub waiters: usize,
}

pub struct Room {
    store: Store,
    limits: Limits,
    closing: CancellationToken,
    waiters: waiting::Waiters,
    sightings: Mutex<status::Sightings>,
}

/// A long operation calls this with what it is doing, how much of that is done, and the total.
pub type Progress<'a> = &'a (dyn Fn(&'static str, u64, u64) + Send + Sync);

pub fn unwatched(_: &'static str, _: u64, _: u64) {}

/// Part of a list, and where the rest begins.
pub struct Page<T> {
    pub items: Vec<T>,
    pub has_more: bool,
}

impl<T> Page<T> {
    /// Cuts `items` to `limit`. The caller fetches one more than that, which shows whether the list goes on.
    fn of(mut items: Vec<T>, limit: usize) -> Self {
        let has_more = items.len() > limit;
        items.truncate(limit);
        Self { items, has_more }
    }
}

impl Room {
    pub async fn open(location: Location, limits: Limits) -> Result<Arc<Self>> {
        let store = Store::open(location, limits.lease).await?;
        Ok(Arc::new(Self {
            store,
            limits,
            closing: CancellationToken::new(),
            waiters: Default::default(),
            sightings: Mutex::default(),
        }))
    }

    /// Cancelling this releases every waiter and ends the background work.
    pub fn closing(&self) -> &CancellationToken {
        &self.closing
    }

    pub async fn close(&self) {
        self.closing.cancel();
        if let Err(cause) = self.save_sightings().await {
            tracing::warn!(%cause, "last-seen times were not saved");
        }
        self.store.close().await;
    }

    pub fn location(&self) -> &Location {
        self.store.location()
    }

    /// Whether the database answers a real query, and the writer's own session does too.
    pub async fn is_healthy(&self) -> bool {
        let checks = async { self.store.head().await.is_ok() && self.store.is_writer_well().await };
        tokio::time::timeout(Duration::from_secs(3), checks).await.unwrap_or(false)
    }

    /// Returns the identities, roles and projects, with any that another process has just added.
    pub async fn directory(&self) -> Result<Arc<Directory>> {
        self.store.catch_up().await?;
        Ok(self.store.directory())
    }

    /// Runs `decide` under the write lock, if the policy lets the caller make the attempt.
    async fn write<T, F>(
        &self,
        caller: &Caller,
        attempt: impl Into<Attempt>,
        decide: impl FnOnce(Tx, Caller) -> F + Send + 'static,
    ) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<Outcome<T>>> + Send,
    {
        let attempt = attempt.into();
        let writer = caller.clone();
        let outcome = async {
            policy::check(caller, attempt.action, Object::Room)?;
            let once = retry::new(caller, attempt.action, caller.once.as_deref(), &())?;
            let written = self.store.write(move |tx| async move {
                tx.directory.still_admits(&writer)?;
                if let Some(once) = &once
                    && tx.first_attempt(once).await?.is_some()
                {
                    return Err(repeat());
                }
                Ok(decide(tx, writer).await?.remembering(once))
            });
            written.await
        };
        let outcome = outcome.await;
        self.audited(caller, attempt, outcome).await
    }
}

/// Returns the position in a list that a `next_cursor` stands for.
fn parse_cursor(cursor: &str) -> Result<i64> {
    let position = cursor.trim().parse().ok().filter(|position| *position >= 0);
    position.ok_or_else(|| {
        error!(
            InvalidArgument,
            "`cursor` must be a `next_cursor` from an earlier reply of this tool. Leave it out to start over."
        )
    })
}
