//! A job's way to its [`Site`], off the threads that keep its claim alive.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use anyhow::Result;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::{
    Worker,
    assignment::Assignment,
    backends::Fault,
    background::Background,
    checkout::Upload,
    journal::{Entry, Journal},
    site::{Order, Site},
};
use crate::{
    client::Failure,
    domain::{
        error::Code,
        id::{FileId, TaskId},
        jobs::{changes::NetChange, run::ErrorType},
        talk::file,
        tasks::Mode,
    },
    system::{platform, process},
    worker::git::Misfit,
};

pub struct Workspace {
    /// The worker's root, or its place in a checkout.
    pub root: PathBuf,
    /// Where the back end starts.
    pub cwd: PathBuf,
    /// The owner's uncommitted files that a checkout lacks.
    pub uncopied: Vec<String>,
    /// `None` when git cannot tell what changes, and need not.
    site: Option<Arc<Mutex<Site>>>,
}

async fn with_git<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T, Fault> {
    let outcome = tokio::task::spawn_blocking(work).await.unwrap_or_else(|cause| Err(cause.into()));
    outcome.map_err(|cause| match cause.downcast_ref::<Misfit>() {
        Some(paths) => {
            let advice = "Edit its dependencies, or cancel it and have them merged in a task of their own.";
            Fault::new(
                ErrorType::InputsConflict,
                format!("The changes that this task builds on conflict:{paths}\n\n{advice}"),
            )
        }
        None => {
            Fault::new(ErrorType::GitVerificationFailed, format!("git cannot verify the worker's root: {cause:#}."))
        }
    })
}

impl Workspace {
    /// Whether anything has changed since the last inspection.
    pub async fn inspect(&self) -> Result<bool, Fault> {
        let Some(site) = self.site.clone() else { return Ok(false) };
        with_git(move || site.lock().inspect()).await
    }

    /// By this run, up to the last inspection. `None` when git cannot tell.
    pub fn changes(&self) -> Option<BTreeSet<String>> {
        Some(self.site.as_ref()?.lock().changes())
    }

    /// Gives the files that could not be verified.
    pub async fn close(self) -> Result<Vec<String>, Fault> {
        let Some(site) = self.site else { return Ok(Vec::new()) };
        with_git(move || site.lock().close()).await
    }
}

impl Worker {
    /// Looks for what would stop every job.
    pub(super) async fn probe_workspace(&self) -> Result<(), Fault> {
        let backend = &self.settings.backend;
        if !backend.is_agent() || (backend.enforces_read_only() && !self.settings.isolate) {
            return Ok(());
        }
        let sites = self.sites.clone();
        with_git(move || sites.area().map(drop)).await
    }

    fn order_for(&self, task: &TaskId) -> Order {
        Order {
            task: task.clone(),
            can_write: false,
            ledger: self.journal.ledger(task),
            snapshot_file: self.journal.snapshot_file(task),
            told: NetChange::default(),
            own_work: None,
            inputs: Vec::new(),
        }
    }

    /// Called before each run, and keeps on disk what [`Self::settle_workspace`] needs.
    pub(super) async fn open_workspace(
        &self,
        task: &Assignment,
        background: &Background,
        stop: &CancellationToken,
    ) -> Result<Workspace, Fault> {
        let order = Order {
            can_write: self.can_write(task),
            told: task.net(),
            own_work: background.own_work.clone(),
            inputs: background.inputs.clone(),
            ..self.order_for(&task.id)
        };
        let backend = &self.settings.backend;
        let sites = self.sites.clone();
        let mut uncopied = Vec::new();
        let site = if !backend.is_agent() {
            None
        } else if self.settings.isolate {
            Some(self.open_checkout(order, &mut uncopied, stop).await?)
        } else {
            match with_git(move || sites.open_root(order)).await {
                Err(_) if task.mode == Mode::ReadOnly && backend.enforces_read_only() => None,
                opened => Some(opened?),
            }
        };
        let invalid = |reason: String| Fault::new(ErrorType::InvalidPath, reason);
        let root =
            site.as_ref().map_or(Ok(self.root().into()), Site::root).map_err(|cause| invalid(format!("{cause:#}")))?;
        let mut workspace =
            Workspace { cwd: root.clone(), root, uncopied, site: site.map(|site| Arc::new(site.into())) };
        let given = task.consultation.as_ref().and_then(|asked| asked.cwd.as_deref()).unwrap_or(".");
        let cwd = self.resolve(&workspace.root, &workspace.root, given);
        match cwd.and_then(|cwd| if cwd.is_dir() { Ok(cwd) } else { Err("not a folder") }) {
            Ok(cwd) => workspace.cwd = cwd,
            Err(reason) => {
                workspace.close().await?;
                return Err(invalid(format!("`cwd` {given}: {reason}.")));
            }
        }
        Ok(workspace)
    }

    async fn open_checkout(
        &self,
        order: Order,
        uncopied: &mut Vec<String>,
        stop: &CancellationToken,
    ) -> Result<Site, Fault> {
        // Some agents find a thread only in the folder where it began, so questions keep coming back to the same few.
        let slot = || (1..100).map(|number| format!("reading-{number}")).find(|name| self.sites.folders.reserve(name));
        let name = if order.can_write { None } else { slot() }.unwrap_or(Journal::name_for(&order.task));
        let sites = self.sites.clone();
        if let Some(site) = self.reenter_checkout(name.clone(), order.clone()).await? {
            return Ok(site);
        }
        let made = self.make_checkout(name.clone(), order, stop).await;
        if made.is_err() {
            with_git(move || sites.folders.remove(&name)).await?;
        }
        let (site, missing) = made?;
        *uncopied = missing;
        Ok(site)
    }

    async fn reenter_checkout(&self, name: String, order: Order) -> Result<Option<Site>, Fault> {
        let sites = self.sites.clone();
        with_git(move || {
            sites.kept_checkout(&name, &order)?.map(|kept| sites.enter_checkout(kept, order, None)).transpose()
        })
        .await
    }

    async fn make_checkout(
        &self,
        name: String,
        order: Order,
        stop: &CancellationToken,
    ) -> Result<(Site, Vec<String>), Fault> {
        let sites = self.sites.clone();
        let creating = move || {
            let fresh = sites.create_checkout(&name, &order)?;
            Ok((fresh.checkout.root()?, fresh, order))
        };
        let (root, fresh, order) = with_git(creating).await?;
        if let Some(prepare) = &self.settings.prepare {
            prepare.run_in(&root, stop).await.map_err(|fault| match fault.kind {
                ErrorType::Interrupted => fault,
                _ => Fault::new(ErrorType::BackendError, format!("The --prepare command failed. {}", fault.message)),
            })?;
        }
        let sites = self.sites.clone();
        with_git(move || sites.fill_checkout(fresh, order)).await
    }

    /// Notes what a job changed before its worker died, so that no later job is charged with it.
    pub(super) async fn settle_workspace(&self, mut entry: Entry) -> Result<()> {
        let order = self.order_for(&entry.task_id);
        if !order.snapshot_file.exists() {
            return Ok(());
        }
        tokio::time::sleep(process::LONGEST_AFTERLIFE).await;
        let sites = self.sites.clone();
        let settling = move || {
            let Some(mut site) = sites.recover(order)? else { return Ok(None) };
            site.inspect()?;
            let changes = site.changes();
            site.close()?;
            Ok(Some(changes))
        };
        let changes = with_git(settling).await.inspect_err(|fault| tracing::warn!("{}", fault.message));
        let earlier = entry.changed.take().unwrap_or_default();
        entry.changed = changes.ok().flatten().map(|changes| &changes | &earlier);
        self.journal.save(&entry)?;
        self.journal.remove_snapshot(&entry.task_id)
    }

    /// Uploads the patches that wait in the task's ledger, and gives the change that its report names.
    pub(super) async fn publish_changes(&self, task_id: &TaskId) -> Result<Option<NetChange>> {
        let ledger = self.journal.ledger(task_id);
        let Some(mut account) = ledger.account() else { return Ok(None) };
        while let Some(upload) = account.uploads.pop() {
            let name = if upload == Upload::Patch { "changes.patch" } else { "inputs.patch" };
            match (self.upload(task_id, name, ledger.file(upload)).await?, upload) {
                (Ok(id), Upload::Patch) => account.net.patch = Some(id),
                (Ok(id), Upload::BasePatch) => account.net.base_patch = Some(id),
                (Err(why), Upload::Patch) => account.withhold_patch(&why),
                (Err(why), Upload::BasePatch) => {
                    account.add_note(&format!("Another clone cannot get its inputs: {why}."))
                }
            }
            ledger.save(&account)?;
        }
        Ok(Some(account.net))
    }

    /// The inner error says why the patch stays here.
    async fn upload(&self, task_id: &TaskId, name: &str, path: PathBuf) -> Result<Result<FileId, String>> {
        const SECRET: &str = "it holds a secret";
        if std::fs::metadata(&path)?.len() > file::LARGEST as u64 {
            return Ok(Err("it is too large".into()));
        }
        let patch = std::fs::read(path)?;
        let text = String::from_utf8_lossy(&patch);
        if self.settings.secrets.iter().any(|secret| text.contains(secret)) {
            return Ok(Err(SECRET.into()));
        }
        match self.room.upload_patch(task_id, name, &patch).await {
            Ok(id) => Ok(Ok(id)),
            Err(Failure::Refused(refusal)) if refusal.code == Code::SecretDetected => Ok(Err(SECRET.into())),
            Err(Failure::Refused(refusal)) => Ok(Err(refusal.cause().into())),
            Err(cause) => Err(cause.into()),
        }
    }

    /// Called once the task is final, or out of this worker's sight. Its branch stays.
    pub(super) async fn discard_workspace(&self, task_id: &TaskId) -> Result<()> {
        let sites = self.sites.clone();
        let name = Journal::name_for(task_id);
        let ledger = self.journal.ledger(task_id);
        let removing = move || sites.folders.remove(&name).and_then(|()| Ok(platform::remove_folder(&ledger.0)?));
        // What is left is removed at the next start.
        if let Err(fault) = with_git(removing).await {
            tracing::warn!("{}", fault.message);
        }
        self.journal.remove_snapshot(task_id)
    }

    /// Those that a dead worker was making or removing.
    pub(super) async fn remove_stray_checkouts(&self) -> Result<()> {
        if !self.settings.isolate {
            return Ok(());
        }
        let wanted: BTreeSet<String> =
            self.journal.entries()?.iter().map(|entry| Journal::name_for(&entry.task_id)).collect();
        let sites = self.sites.clone();
        let removing = move || {
            sites.folders.strays(|name| wanted.contains(name))?.iter().try_for_each(|name| sites.folders.remove(name))
        };
        if let Err(fault) = with_git(removing).await {
            tracing::warn!("{}", fault.message);
        }
        Ok(())
    }
}
