//! The one write path. A write reads under the write lock and returns what should change, so a
//! refusal has nothing to undo. Writes that arrive together share one commit, and each is answered
//! only when that commit is on disk.

use std::{
    ops::Deref,
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::sync::{mpsc, oneshot};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    connection::{self, Engine},
    signals::Signal,
    sql::Sql,
};
use crate::{
    domain::{
        access::directory::Directory,
        error::{Error, Result, error},
        record::event::{Draft, Event, Head, Text},
        time::Time,
    },
    store::{
        Db, KnownDirectory, Shared, Store,
        record::events::{self, Tip},
    },
    system::clock,
};

const MOST_WRITES_PER_COMMIT: usize = 128;
/// Beginning a write may take a little longer than the wait for the lock.
const LONGEST_BEGIN: Duration = connection::PATIENCE.saturating_add(Duration::from_secs(1));
const BETWEEN_CHECKS: Duration = Duration::from_millis(500);
const LONGEST_STEP: Duration = Duration::from_secs(15);

/// A write's view under the write lock. It dereferences to the connection, for reading.
pub struct Tx {
    db: Db,
    head: Head,
    pub directory: Arc<Directory>,
    pub now: Time,
    /// How long a claim holds without news from its holder.
    pub lease: Duration,
}

impl Deref for Tx {
    type Target = Db;

    fn deref(&self) -> &Db {
        &self.db
    }
}

impl Tx {
    pub fn change(&self) -> Change {
        Change { head: self.head.clone(), events: Vec::new(), statements: Vec::new() }
    }
}

/// Audited changes. [`Self::record`] is the only way to add a statement, and it takes the event.
pub struct Change {
    head: Head,
    events: Vec<Event>,
    statements: Vec<Sql>,
}

impl Change {
    /// Returns the place in the chain that the next event will take.
    pub fn next_seq(&self) -> i64 {
        self.head.seq + 1
    }

    /// Adds an event with its statements. `texts` are those of the record that the statements create.
    pub(in crate::store) fn record(&mut self, draft: Draft, texts: &[Text], statements: impl IntoIterator<Item = Sql>) {
        let event = draft.seal(&mut self.head, texts);
        self.statements.push(events::insert(&event));
        self.statements.extend(statements);
        self.events.push(event);
    }

    /// Adds a statement about the first event, if there is one.
    pub(in crate::store) fn annotate(&mut self, statement: impl FnOnce(&Event) -> Sql) {
        self.statements.extend(self.events.first().map(statement));
    }

    /// Adds an event with no other effect.
    pub fn log(&mut self, draft: Draft) {
        self.record(draft, &[], []);
    }

    pub fn yielding<T>(self, value: T) -> Outcome<T> {
        Outcome { value, effects: Effects { events: self.events, statements: self.statements } }
    }
}

/// Bookkeeping: writes that have no event and wake nobody.
#[derive(Default)]
pub struct Chores(pub(in crate::store) Vec<Sql>);

impl Chores {
    pub fn yielding<T>(self, value: T) -> Outcome<T> {
        Outcome { value, effects: Effects { events: Vec::new(), statements: self.0 } }
    }
}

/// What a write wants written, and what its caller gets once that is done.
pub struct Outcome<T> {
    value: T,
    effects: Effects,
}

impl<T> Outcome<T> {
    pub fn unchanged(value: T) -> Self {
        Self { value, effects: Effects::default() }
    }

    /// Adds a statement about the first event, if there is one.
    pub(in crate::store) fn annotate(&mut self, statement: impl FnOnce(&Event) -> Sql) {
        self.effects.statements.extend(self.effects.events.first().map(statement));
    }
}

#[derive(Default)]
struct Effects {
    events: Vec<Event>,
    statements: Vec<Sql>,
}

/// Takes the fate of the commit, and answers the write's caller.
type Reply = Box<dyn FnOnce(Result<()>) + Send>;
type QueuedWrite = Box<dyn FnOnce(Result<Tx>) -> BoxFuture<'static, (Effects, Reply)> + Send>;

impl Store {
    /// Runs `write` under the write lock. It runs to its end even if this future is dropped.
    pub async fn write<T, F>(&self, write: impl FnOnce(Tx) -> F + Send + 'static) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<Outcome<T>>> + Send,
    {
        let (answer, answered) = oneshot::channel();
        let write: QueuedWrite = Box::new(move |tx| {
            Box::pin(async move {
                let outcome = AssertUnwindSafe(async { write(tx?).await }).catch_unwind().await;
                let (value, effects) = match outcome
                    .unwrap_or_else(|_| Err(error!(Internal, "the write panicked, and nothing was changed")))
                {
                    Ok(Outcome { value, effects }) => (Ok(value), effects),
                    Err(refusal) => (Err(refusal), Effects::default()),
                };
                // A refusal waits too: it may rest on an earlier write that fails to commit.
                let reply: Reply = Box::new(move |committed| drop(answer.send(committed.and(value))));
                (effects, reply)
            })
        });
        let stopped =
            || error!(Busy, "the room is shutting down, or its database does not answer. Try again in a few seconds.");
        self.writer.writes.send(write).await.map_err(|_| stopped())?;
        answered.await.map_err(|_| stopped())?
    }

    /// Tests the writer's own session, which can go silent while PostgreSQL still answers new ones. Anyone can ask, so
    /// a recent answer is reused.
    pub async fn is_writer_well(&self) -> bool {
        let mut last_success = self.writer.last_check.lock().await;
        if self.engine() == Engine::Sqlite || last_success.is_some_and(|moment| moment.elapsed() < BETWEEN_CHECKS) {
            return true;
        }
        *last_success = self.do_chores(Chores::default()).await.ok().map(|()| Instant::now());
        last_success.is_some()
    }

    pub async fn do_chores(&self, chores: Chores) -> Result<()> {
        self.write(|_| async { Ok(chores.yielding(())) }).await
    }
}

pub(in crate::store) struct Writer {
    writes: mpsc::Sender<QueuedWrite>,
    stopping: CancellationToken,
    running: TaskTracker,
    last_check: tokio::sync::Mutex<Option<Instant>>,
}

impl Writer {
    pub fn start(shared: Arc<Shared>) -> Self {
        let (writes, queue) = mpsc::channel(1024);
        let stopping = CancellationToken::new();
        let running = TaskTracker::new();
        running.spawn(Committer { shared, queue, connection: None }.run(stopping.clone()));
        running.close();
        Self { writes, stopping, running, last_check: Default::default() }
    }

    pub async fn stop(&self) {
        self.stopping.cancel();
        self.running.wait().await;
    }
}

fn unknown_outcome(cause: Error) -> Error {
    if !connection::is_disconnection(&cause) {
        return cause;
    }
    error!(
        Busy,
        "the database was lost during the commit, so the outcome is unknown. Read before you send it again, or send it \
         with the same `idempotency_key`."
    )
}

struct Committer {
    shared: Arc<Shared>,
    queue: mpsc::Receiver<QueuedWrite>,
    connection: Option<Db>,
}

impl Committer {
    async fn run(mut self, stopping: CancellationToken) {
        loop {
            let first = tokio::select! {
                biased;
                Some(write) = self.queue.recv() => write,
                () = stopping.cancelled() => break,
            };
            let mut replies = Vec::new();
            let committed = match self.begin().await {
                Ok((db, tip, known)) => self.commit(&db, tip, known, first, &mut replies).await,
                Err(cause) => self.turn_away(first, cause, &mut replies).await,
            };
            if committed.is_err() {
                self.disconnect().await;
            }
            replies.into_iter().for_each(|reply| reply(committed.clone()));
        }
        self.disconnect().await;
    }

    /// Closes the connection, which also rolls back whatever is open.
    async fn disconnect(&mut self) {
        if let Some(db) = self.connection.take() {
            db.close().await;
        }
    }

    async fn begin(&mut self) -> Result<(Db, Tip, KnownDirectory)> {
        loop {
            let was_idle = self.connection.is_some();
            let db = match &self.connection {
                Some(db) => db.clone(),
                None => self.connection.insert(self.shared.location.connect().await?.for_writing().await?).clone(),
            };
            match db.engine().within(LONGEST_BEGIN, db.begin_write()).await {
                // The database may have restarted since the last write.
                Err(cause) if was_idle && !connection::is_locked(&cause) => self.disconnect().await,
                Err(cause) => return Err(connection::silent_or_locked(cause)),
                Ok(tip) => {
                    let known = self.shared.known_directory().as_of(&tip, &db).await?;
                    return Ok((db, tip, known));
                }
            }
        }
    }

    /// Fails this write and all that are queued behind it, since those have waited long enough.
    async fn turn_away(&mut self, first: QueuedWrite, cause: Error, replies: &mut Vec<Reply>) -> Result<()> {
        let mut next = Some(first);
        while let Some(write) = next {
            replies.push(write(Err(cause.clone())).await.1);
            next = self.queue.try_recv().ok();
        }
        Err(cause)
    }

    async fn commit(
        &mut self,
        db: &Db,
        mut tip: Tip,
        mut known: KnownDirectory,
        first: QueuedWrite,
        replies: &mut Vec<Reply>,
    ) -> Result<()> {
        let start = tip.seq;
        let mut signals = Vec::new();
        let mut wrote = false;
        let mut next = Some(first);
        while let Some(write) = next {
            let tx = Tx {
                db: db.clone(),
                head: tip.head(),
                directory: known.directory.clone(),
                now: clock::now(),
                lease: self.shared.lease,
            };
            let (effects, reply) = db.engine().within(LONGEST_STEP, write(Ok(tx)).map(Ok)).await?;
            replies.push(reply);
            wrote |= !effects.statements.is_empty();
            db.engine().within(LONGEST_STEP, db.execute_soon(effects.statements)).await?;
            for event in effects.events {
                tip.advance(&event);
                signals.push(Signal::from(event));
            }
            known = db.engine().within(LONGEST_STEP, known.as_of(&tip, db)).await?;
            next = (replies.len() < MOST_WRITES_PER_COMMIT).then(|| self.queue.try_recv().ok()).flatten();
        }
        // On PostgreSQL this also fails if a write's read has aborted the transaction, which COMMIT would not.
        db.engine().within(LONGEST_STEP, db.execute_soon(Vec::from_iter(wrote.then(|| tip.save())))).await?;
        db.engine().within(LONGEST_STEP, db.execute(sql!("COMMIT"))).await.map_err(unknown_outcome)?;
        self.shared.adopt(known);
        self.shared.signals.announce(start, &signals);
        Ok(())
    }
}
