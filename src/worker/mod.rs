//! An agent that claims its own tasks and those of the roles that it covers, runs a back end and reports.
//! It is an ordinary MCP client, and never opens the database.

mod agenda;
mod assignment;
mod attempt;
pub mod backends;
mod background;
mod brief;
mod checkout;
mod files;
mod git;
mod job;
mod journal;
mod link;
mod readiness;
mod recovery;
mod site;
mod snapshot;
mod steps;
mod workspace;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use futures_util::{FutureExt, TryFutureExt, future::join_all};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::{
    agenda::Agenda,
    backends::{Backend, Program},
    journal::{Journal, Phase},
    link::{Link, Offer},
    readiness::Health,
    recovery::Event,
    site::Sites,
};
use crate::{
    client::{Client, Failure},
    domain::{access::directory::Directory, jobs::run::Fitness, secrets, spelling, tasks::Mode, text::Screen},
    system::platform,
};

/// The room tells only a task's holder that it has ended, so the journal is also swept now and then.
const BETWEEN_SWEEPS: Duration = Duration::from_hours(1);
/// Spreads a sweep's calls, however long the journal is.
const BETWEEN_SWEPT_ENTRIES: Duration = Duration::from_secs(2);

pub struct Settings {
    pub name: String,
    pub root: PathBuf,
    /// The room's home on this machine. It holds the journal, and no job is shown anything in it.
    pub home: PathBuf,
    pub backend: Backend,
    pub model: Option<String>,
    pub timeout: Duration,
    /// In characters, for back ends that cannot open files.
    pub context_budget: usize,
    /// Values to mask wherever they turn up.
    pub secrets: Vec<String>,
    /// Each job gets a checkout of its own.
    pub isolate: bool,
    /// The command that readies a new checkout.
    pub prepare: Option<Program>,
}

pub struct Worker {
    settings: Settings,
    room: Link,
    journal: Journal,
    agenda: Agenda,
    readiness: Health,
    stopping: CancellationToken,
    sites: Arc<Sites>,
    /// Whether a write job is running.
    is_writing: watch::Sender<bool>,
    _root_lock: Option<fs::File>,
}

impl Worker {
    pub fn new(mut settings: Settings, client: Client, stopping: CancellationToken) -> Result<Self> {
        let root = dunce::canonicalize(&settings.root).ok().filter(|root| root.is_dir());
        settings.root = root.with_context(|| format!("--root {} is not a folder", settings.root.display()))?;
        let mut _root_lock = None;
        if !settings.isolate {
            _root_lock = Some(platform::lock_folder(&settings.root)?.with_context(|| {
                format!(
                    "another worker holds {}. Stop it, add --isolate, or choose another --root",
                    settings.root.display()
                )
            })?);
        }
        let journal = Journal::open(&settings.home, &settings.name)?;
        settings.home = dunce::canonicalize(&settings.home)?;
        let sites = Arc::new(Sites::new(&settings, journal.folder())?);
        let stopping = stopping.child_token();
        let room = Link::new(client, stopping.clone());
        Ok(Self {
            settings,
            room,
            journal,
            agenda: Agenda::default(),
            readiness: Health::default(),
            stopping,
            sites,
            is_writing: watch::Sender::default(),
            _root_lock,
        })
    }

    pub fn root(&self) -> &Path {
        &self.settings.root
    }

    /// Works until it is stopped, or the room shuts it out.
    pub async fn run(&self) -> Result<()> {
        let name = &self.settings.name;
        match self.serve().await {
            Err(cause) if matches!(cause.downcast_ref(), Some(Failure::Unauthorized)) => bail!(
                "the room does not accept the token of {name}. `agent-bridge agent rotate {name}` issues a new one"
            ),
            Err(cause) if !is_stop(&cause) => Err(cause),
            Ok(()) | Err(_) => {
                let _ = self.report_readiness(Fitness::Offline, None).await;
                Ok(())
            }
        }
    }

    /// Begins no more jobs, and returns when those that run have ended.
    pub async fn finish_jobs(&self) {
        tracing::info!("ending once its jobs have");
        self.agenda.close().await;
    }

    async fn serve(&self) -> Result<()> {
        for entry in self.journal.entries()? {
            // Saving drops the text that an entry of an earlier format holds.
            self.journal.save(&entry)?;
            if !entry.phase.is_at_rest() {
                self.agenda.mark_due(entry.task_id.clone());
            }
            if entry.phase == Phase::Running {
                tracing::warn!(task = spelling::short(&entry.task_id), "the last worker died during a job");
                self.settle_workspace(entry).await?;
            }
        }
        self.remove_stray_checkouts().await?;
        self.check_identity().await?;
        self.probe().await;
        let cursor = self.mark_held_tasks_due().await?;
        tracing::info!("joined the room, and waiting for tasks");

        let duties = [
            self.work().boxed(),
            self.answer_meanwhile().boxed(),
            self.follow_news(cursor).boxed(),
            self.sweep_journal().boxed(),
            self.keep_readiness_current().err_into().boxed(),
        ];
        // When one ends, the others are told to, so that a running job still ends its programs and is accounted for.
        let outcomes = join_all(duties.map(|duty| duty.inspect(|_| self.stopping.cancel()))).await;
        outcomes.into_iter().filter(|outcome| !outcome.as_ref().is_err_and(is_stop)).collect()
    }

    async fn check_identity(&self) -> Result<()> {
        let name = &self.settings.name;
        let you = self.room.call::<Value>("bridge_status", json!({})).await?["you"].take();
        ensure!(you["paused"].is_boolean(), "the room runs an older agent-bridge than this worker. Upgrade it");
        ensure!(you["name"] == **name, "the token given for {name} is that of {}", you["name"]);
        ensure!(
            you["class"] == "worker",
            "{name} is not a worker. Add one with `agent-bridge agent add NAME --provider P --worker`"
        );
        Ok(())
    }

    /// Gives the cursor from which the news must be followed.
    async fn mark_held_tasks_due(&self) -> Result<String, Failure> {
        let held = self.room.held_tasks().await?;
        for task_id in held.task_ids {
            self.agenda.mark_due(task_id);
        }
        Ok(held.cursor)
    }

    /// Does one task at a time: first those that it has, then new ones.
    async fn work(&self) -> Result<()> {
        loop {
            tokio::select! {
                biased;
                () = self.stopping.cancelled() => return Ok(()),
                in_hand = self.agenda.next_due() => self.advance(in_hand, Event::Woken).await?,
                offer = self.next_offer(None) => self.take_offer(offer?).await?,
            }
        }
    }

    /// Does read-only jobs beside a write job, where neither can disturb the other.
    async fn answer_meanwhile(&self) -> Result<()> {
        let is_safe = self.settings.isolate || !self.settings.backend.is_agent();
        let mut changes = self.is_writing.subscribe();
        loop {
            let is_open = is_safe && *changes.borrow_and_update();

            tokio::select! {
                biased;
                () = self.stopping.cancelled() => return Ok(()),
                _ = changes.changed() => {}
                offer = self.next_offer(Some(Mode::ReadOnly)), if is_open => self.take_offer(offer?).await?,
            }
        }
    }

    async fn next_offer(&self, only: Option<Mode>) -> Result<Offer, Failure> {
        let is_wanted = |task_id, mode| async move {
            let is_open = only.is_none_or(|only| only == mode) && !self.agenda.is_in_hand(&task_id);
            Ok(is_open && !self.leaves_to_a_fit_cover(&task_id).await?)
        };
        self.room.next_offer(is_wanted).await
    }

    async fn take_offer(&self, offer: Offer) -> Result<()> {
        let offered = Event::Offered { key: spelling::new_id(), is_takeover: offer.is_takeover };
        match self.stopping.run_until_cancelled(self.agenda.take(&offer.task_id)).await {
            Some(in_hand) => self.advance(in_hand, offered).await,
            None => Ok(()),
        }
    }

    async fn follow_news(&self, mut cursor: String) -> Result<()> {
        loop {
            let Some(news) = self.room.news(&cursor).await? else {
                for entry in self.journal.entries()? {
                    self.agenda.mark_due(entry.task_id);
                }
                cursor = self.mark_held_tasks_due().await?;
                continue;
            };
            for task_id in &news.redacted {
                self.readiness.forget_words_of(task_id);
            }
            for task_id in news.task_ids {
                self.agenda.mark_due(task_id);
            }
            cursor = news.cursor;
        }
    }

    async fn sweep_journal(&self) -> Result<()> {
        let sweeping = async {
            loop {
                for entry in self.journal.entries()? {
                    self.agenda.mark_due(entry.task_id);
                    tokio::time::sleep(BETWEEN_SWEPT_ENTRIES).await;
                }
                tokio::time::sleep(BETWEEN_SWEEPS).await;
            }
        };
        self.stopping.run_until_cancelled(sweeping).await.unwrap_or(Ok(()))
    }

    fn temporary_folder(&self) -> std::io::Result<tempfile::TempDir> {
        let folder = tempfile::tempdir().or_else(|_| tempfile::tempdir_in(&self.sites.scratch))?;
        platform::create_private_folder(folder.path())?;
        Ok(folder)
    }

    fn mask(&self, text: &str) -> String {
        let masked = Screen(&Directory::default()).mask(text);
        self.settings.secrets.iter().fold(masked, |masked, secret| masked.replace(secret, secrets::MASK))
    }
}

/// A call is given up as unavailable only when the worker stops.
fn is_stop(cause: &anyhow::Error) -> bool {
    matches!(cause.downcast_ref(), Some(Failure::Unavailable(_)))
}
