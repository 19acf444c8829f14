//! All SQL, and no decisions. Reads are methods of [`Db`], and writes are methods of [`Change`].

#[macro_use]
mod engine;

mod access;
mod delivery;
mod projects;
mod record;
mod talk;
mod tasks;

use std::{ops::Deref, sync::Arc, time::Duration};

use parking_lot::Mutex;

pub use self::{
    access::identities::Presence,
    engine::{
        connection::Location,
        schema::FORMAT,
        signals::{Interest, Subscription},
        sql::Db,
        write::{Change, Chores, Outcome, Tx},
    },
    record::{
        legacy::{Legacy, OldEvent, OldTask},
        retries::Retry,
        search::Candidate,
        transfer::{Record, Restore},
    },
    talk::files::CHUNK,
    tasks::{
        history::{PastEvent, Window},
        logs::{Activity, LogPiece},
        spending::Spent,
        states::{TaskFilter, TaskRecord},
    },
};

use self::{
    engine::{signals::Signals, write::Writer},
    record::events::Tip,
    tasks::pieces::OpenTexts,
};
use crate::domain::{access::directory::Directory, error::Result};

/// An open database. It dereferences to its pool of readers.
pub struct Store {
    readers: Db,
    writer: Writer,
    shared: Arc<Shared>,
    /// Lets one caller at a time look for other processes' writes.
    catching_up: tokio::sync::Mutex<()>,
    open_texts: OpenTexts,
}

/// What the writer and the readers both know.
struct Shared {
    location: Location,
    lease: Duration,
    signals: Signals,
    /// Rings when another process may have written.
    bell: tokio::sync::Notify,
    directory: Mutex<KnownDirectory>,
}

#[derive(Clone, Default)]
struct KnownDirectory {
    /// The value of `head.directory` that this was read at, once it has been read.
    version: Option<String>,
    directory: Arc<Directory>,
}

impl KnownDirectory {
    fn is_current(&self, tip: &Tip) -> bool {
        self.version.as_ref() == Some(&tip.directory)
    }

    async fn as_of(&self, tip: &Tip, db: &Db) -> Result<Self> {
        if self.is_current(tip) {
            return Ok(self.clone());
        }
        Ok(Self { version: Some(tip.directory.clone()), directory: Arc::new(db.read_directory().await?) })
    }
}

impl Shared {
    fn known_directory(&self) -> KnownDirectory {
        self.directory.lock().clone()
    }

    fn adopt(&self, newer: KnownDirectory) {
        let older = std::mem::replace(&mut *self.directory.lock(), newer.clone());
        if older.version != newer.version {
            // A waiter may have lost its credential.
            self.signals.wake_all();
        }
    }
}

impl Store {
    /// Opens the database, creating or upgrading its tables as needed.
    pub async fn open(location: Location, lease: Duration) -> Result<Self> {
        let was_upgraded = engine::schema::prepare(&location).await?;
        let readers = location.readers()?;
        let tip = readers.tip().await?;
        let directory = Mutex::new(KnownDirectory::default().as_of(&tip, &readers).await?);
        let shared =
            Arc::new(Shared { location, lease, signals: Signals::at(tip.seq), bell: Default::default(), directory });
        let writer = Writer::start(shared.clone());
        let store = Self {
            readers,
            writer,
            shared,
            catching_up: tokio::sync::Mutex::default(),
            open_texts: OpenTexts::default(),
        };
        // Just after an upgrade, rewriting the file holds up nobody. The room also works if that fails.
        if was_upgraded && let Err(failure) = store.scrub().await {
            tracing::warn!("old text is not yet cleared from the file's free space, because {}", failure.cause());
        }
        Ok(store)
    }

    /// Finishes queued writes and closes every connection, which folds SQLite's WAL into its file.
    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.stop().await;
    }

    pub fn location(&self) -> &Location {
        &self.shared.location
    }

    pub fn lease(&self) -> Duration {
        self.shared.lease
    }

    /// Returns the directory as of the last local write or [`Self::catch_up`].
    pub fn directory(&self) -> Arc<Directory> {
        self.shared.directory.lock().directory.clone()
    }

    /// Learns what other processes have written, and wakes whom it concerns.
    pub async fn catch_up(&self) -> Result<()> {
        let _turn = self.catching_up.lock().await;
        let known = self.shared.known_directory();
        let announced = self.shared.signals.announced();
        let tip = self.tip().await?;
        if !known.is_current(&tip) {
            let read = known.as_of(&tip, self).await?;
            // The writer may have adopted a later one meanwhile.
            if self.shared.known_directory().version == known.version {
                self.shared.adopt(read);
            }
        }
        match tip.seq - announced {
            0 => {}
            1..=1_000 => self.shared.signals.announce(announced, &self.signals_between(announced, tip.seq).await?),
            _ => self.shared.signals.skip_to(tip.seq),
        }
        Ok(())
    }

    pub fn subscribe(&self, interests: &[Interest]) -> Subscription {
        self.shared.signals.subscribe(interests)
    }

    /// Wakes the upkeep to look for work, though no event has been written.
    pub fn wake_upkeep(&self) {
        self.shared.signals.wake(&Interest::Upkeep);
    }

    /// Returns the newest event that has woken the waiters whom it concerns. All earlier ones have too.
    pub fn announced(&self) -> i64 {
        self.shared.signals.announced()
    }

    /// Opens a connection on which all reads see one moment.
    pub async fn snapshot(&self) -> Result<Db> {
        let db = self.location().connect().await?;
        db.script(db.engine().begin_snapshot()).await?;
        Ok(db)
    }
}

impl Deref for Store {
    type Target = Db;

    fn deref(&self) -> &Db {
        &self.readers
    }
}
