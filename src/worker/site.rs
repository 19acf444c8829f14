//! Where one run works, and what it has changed there: the owner's root, or a checkout. Everything here blocks.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;

use super::{
    Settings,
    checkout::{Account, Checkout, Folders, History, Ledger, Line, Mirror, Start, Trees, Upload, without_patch},
    snapshot::{Area, Snapshot},
};
use crate::{
    domain::{
        access::token::sha256,
        id::TaskId,
        jobs::changes::{NetChange, ObjectId},
        spelling::short,
        to_json,
    },
    system::platform,
    worker::git::Diff,
};

/// What a task's runs have left, as the room has it.
#[derive(Clone)]
pub struct Earlier {
    pub task: TaskId,
    pub net: NetChange,
    pub patch: Option<PathBuf>,
    pub base_patch: Option<PathBuf>,
}

/// What all of a worker's runs share.
pub struct Sites {
    root: PathBuf,
    home: PathBuf,
    pub scratch: PathBuf,
    pub folders: Folders,
    /// The root as it was last seen, so that an unchanged file is not read again.
    known: Mutex<Arc<Snapshot>>,
}

/// What a run needs to be set up and accounted for.
#[derive(Clone)]
pub struct Order {
    pub task: TaskId,
    pub can_write: bool,
    pub ledger: Ledger,
    pub snapshot_file: PathBuf,
    /// What the room knows of its changes.
    pub told: NetChange,
    pub own_work: Option<Earlier>,
    pub inputs: Vec<Earlier>,
}

enum Place {
    /// Only a job that can write has a mirror.
    Root {
        mirror: Option<Box<Mirror>>,
        began: SystemTime,
    },
    Checkout(Box<Checkout>),
}

pub struct Site {
    sites: Arc<Sites>,
    order: Order,
    area: Area,
    place: Place,
    before: Arc<Snapshot>,
    latest: Arc<Snapshot>,
}

/// A checkout at the owner's commit, to which no agent's change has been applied yet.
pub struct Fresh {
    pub checkout: Checkout,
    head: ObjectId,
    line: Line,
}

fn read(patch: Option<&PathBuf>) -> Result<Vec<u8>> {
    Ok(patch.map(fs::read).transpose()?.unwrap_or_default())
}

impl Earlier {
    /// In this repository. Commits that another clone made are made again from their patches.
    fn line(&self, history: &History, head: &ObjectId) -> Result<Line> {
        let here =
            |commit: &Option<ObjectId>| commit.as_ref().map_or(Ok(None), |commit| history.repository.commit(commit));
        let origin = here(&self.net.origin)?.unwrap_or(head.clone());
        let base = match here(&self.net.base)? {
            Some(base) => base,
            None => history.commit_patch(&self.task, &origin, &read(self.base_patch.as_ref())?)?,
        };
        if let Some(commit) = here(&self.net.commit)? {
            return Ok(Line { origin, base, commit });
        }
        let is_lost = self.net.lacks_patch() || (self.net.patch.is_some() && self.patch.is_none());
        ensure!(!is_lost, "the room has no patch of task {}, and this clone lacks its commit", short(&self.task));
        let commit = history.commit_patch(&self.task, &base, &read(self.patch.as_ref())?)?;
        Ok(Line { origin, base, commit })
    }
}

impl Sites {
    pub fn new(settings: &Settings, journal: &Path) -> Result<Self> {
        let scratch = journal.join("scratch");
        platform::remove_folder(&scratch)?;
        fs::create_dir(&scratch)?;
        // Outside the home, because some agents load the `.env` of any folder above theirs.
        let name = format!("{}-{:.8}", settings.name, sha256(&settings.home.to_string_lossy()));
        let mut folder = platform::checkouts_folder().unwrap_or_else(std::env::temp_dir).join(name);
        if settings.isolate {
            platform::create_private_folder(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
            folder = dunce::canonicalize(folder)?;
        }
        Ok(Self {
            root: settings.root.clone(),
            home: settings.home.clone(),
            scratch,
            folders: Folders(folder),
            known: Mutex::default(),
        })
    }

    pub fn area(&self) -> Result<Area> {
        Area::find(&self.root, &self.home).context("it must be a git repository")
    }

    pub fn open_root(self: Arc<Self>, order: Order) -> Result<Site> {
        let area = self.area()?;
        let earlier = match &order.own_work {
            Some(work) => read(work.patch.as_ref())?,
            None => order.ledger.patch(Upload::Patch)?,
        };
        // Work that another clone began is carried on here. If it does not fit, the model is told what it changed.
        if order.own_work.is_some() && !earlier.is_empty() {
            let carried = area.repository.fit(std::slice::from_ref(&earlier)).and_then(|fitted| fitted.write());
            carried.unwrap_or_else(|cause| tracing::info!("earlier work is not applied to the root: {cause:#}"));
        }
        let known = self.known.lock().clone();
        let before = Arc::new(area.snapshot(&known)?);
        let began = SystemTime::now();
        let mut mirror = None;
        if order.can_write {
            order.ledger.keep_earlier_patch(&earlier)?;
            let new = Mirror::new(&area, before.clone(), &order.ledger.objects(), &self.scratch)?;
            order.ledger.begin(&Start::InPlace { tree: new.tree.clone(), began }, &order.told)?;
            mirror = Some(new.into());
        }
        Site::begin(self, order, area, Place::Root { mirror, began }, before)
    }

    /// The task's checkout, if its last run left one that is still current.
    pub fn kept_checkout(&self, name: &str, order: &Order) -> Result<Option<Checkout>> {
        let checkout = self.folders.checkout(name, self.area()?, &self.scratch);
        Ok(Some(checkout).filter(|checkout| order.can_write && order.own_work.is_none() && checkout.line().is_some()))
    }

    pub fn create_checkout(&self, name: &str, order: &Order) -> Result<Fresh> {
        let checkout = self.folders.checkout(name, self.area()?, &self.scratch);
        let history = checkout.history();
        let head = history.head()?;
        let unpublished = order.ledger.account().map(|account| account.net).filter(|net| net.commit.is_some());
        let unpublished =
            unpublished.map(|net| Earlier { task: order.task.clone(), net, patch: None, base_patch: None });
        let line = match order.own_work.as_ref().or(unpublished.as_ref().filter(|_| order.can_write)) {
            Some(work) => work.line(&history, &head)?,
            None => {
                let mut merged = None;
                for input in &order.inputs {
                    let line = input.line(&history, &head)?;
                    merged = Some(match merged {
                        Some(others) => history.merge(others, line)?,
                        None => line.continued(),
                    });
                }
                let line = merged.unwrap_or(Line::at(head.clone()));
                if order.can_write { history.with_unreported_work(&order.task, line)? } else { line }
            }
        };
        checkout.create(&head)?.run()?;
        Ok(Fresh { checkout, head, line })
    }

    /// Also gives the owner's uncommitted files that it could not copy.
    pub fn fill_checkout(
        self: Arc<Self>,
        Fresh { checkout, head, line }: Fresh,
        order: Order,
    ) -> Result<(Site, Vec<String>)> {
        let branch = order
            .can_write
            .then(|| checkout.history().branch(&order.task, order.told.branch.clone(), &line))
            .transpose()?;
        checkout.switch(&head, &line, branch.as_ref())?;
        let is_about_the_present = !order.can_write && order.inputs.is_empty();
        let uncopied = if is_about_the_present { checkout.copy_uncommitted(&head)? } else { Vec::new() };
        let files = Arc::new(checkout.area().snapshot(&Snapshot::default())?);
        checkout.finish(line, branch, files.clone())?;
        Ok((self.enter_checkout(checkout, order, Some(files))?, uncopied))
    }

    pub fn enter_checkout(
        self: Arc<Self>,
        checkout: Checkout,
        order: Order,
        files: Option<Arc<Snapshot>>,
    ) -> Result<Site> {
        let area = checkout.area();
        let before = files.map_or_else(|| area.snapshot(&Snapshot::default()).map(Arc::new), Ok)?;
        order.ledger.begin(&Start::Isolated { checkout: checkout.name(), can_write: order.can_write }, &order.told)?;
        Site::begin(self, order, area, Place::Checkout(checkout.into()), before)
    }

    /// The site of a run whose worker died. `None` if it never began.
    pub fn recover(self: Arc<Self>, mut order: Order) -> Result<Option<Site>> {
        let Ok(saved) = fs::read(&order.snapshot_file) else { return Ok(None) };
        let before: Arc<Snapshot> = serde_json::from_slice(&saved)?;
        let mut area = self.area()?;
        let place = match order.ledger.start() {
            Some(Start::Isolated { checkout, can_write }) => {
                let checkout = self.folders.checkout(&checkout, area, &self.scratch);
                order.can_write = can_write;
                area = checkout.area();
                Place::Checkout(checkout.into())
            }
            Some(Start::InPlace { tree, began }) => {
                let mirror = Mirror::resume(&area, before.clone(), tree, &order.ledger.objects(), &self.scratch)?;
                Place::Root { mirror: Some(mirror.into()), began }
            }
            None => Place::Root { mirror: None, began: SystemTime::now() },
        };
        Ok(Some(Site { sites: self, order, area, place, latest: before.clone(), before }))
    }
}

impl Site {
    fn begin(sites: Arc<Sites>, order: Order, area: Area, place: Place, before: Arc<Snapshot>) -> Result<Self> {
        platform::replace_file(&order.snapshot_file, to_json(&before).as_bytes())?;
        Ok(Self { sites, order, area, place, latest: before.clone(), before })
    }

    /// The folder that stands for the worker's root.
    pub fn root(&self) -> Result<PathBuf> {
        match &self.place {
            Place::Root { .. } => Ok(self.sites.root.clone()),
            Place::Checkout(checkout) => checkout.root(),
        }
    }

    /// Whether anything has changed since the last inspection.
    pub fn inspect(&mut self) -> Result<bool> {
        let now = Arc::new(self.area.snapshot(&self.latest)?);
        let has_changed = !now.changes_since(&self.latest).is_empty();
        self.latest = now;
        Ok(has_changed)
    }

    /// By this run, up to the last inspection.
    pub fn changes(&self) -> BTreeSet<String> {
        let names = self.latest.changes_since(&self.before).into_iter().map(|name| name.to_string());
        match &self.place {
            Place::Root { .. } => names.collect(),
            Place::Checkout(checkout) => names.map(|name| checkout.source().name_of(&name)).collect(),
        }
    }

    /// Writes the task's account into its ledger, and gives the files that could not be verified.
    pub fn close(&mut self) -> Result<Vec<String>> {
        let unverified: Vec<String> = self.latest.unverified.iter().map(ToString::to_string).collect();
        let Order { ledger, task, can_write, .. } = &self.order;
        let scratch = &self.sites.scratch;
        let account = match &mut self.place {
            Place::Root { mirror: None, .. } => None,
            Place::Root { mirror: Some(mirror), began } => {
                let previous = mirror.advance(self.latest.clone(), *began)?;
                let base = without_patch(&mirror.repository, &previous, &ledger.earlier_patch()?, scratch)?;
                let trees = Trees { base: &base.tree, previous: &previous, now: &mirror.tree };
                let mut account =
                    ledger.draw_up(&mirror.repository, trees, &self.area, "in the worker's root".into(), scratch)?;
                if base.drops_later_edits && !account.net.changes.is_empty() {
                    account.add_note("Its files were edited between two runs, so near its own changes that the patch holds those edits too.");
                }
                Some(account)
            }
            Place::Checkout(checkout) if *can_write => Some(commit(checkout, task, &self.latest, ledger, scratch)?),
            Place::Checkout(checkout) => {
                let mut account = Account::default();
                if let Some(line) = checkout.line() {
                    note_line(&mut account, line, checkout, ledger, scratch)?;
                }
                self.sites.folders.remove(&checkout.name())?;
                Some(account)
            }
        };
        if let Place::Root { .. } = self.place {
            *self.sites.known.lock() = self.latest.clone();
        }
        if let Some(mut account) = account {
            account.net.unverified.clone_from(&unverified);
            ledger.save(&account)?;
        }
        Ok(unverified)
    }
}

fn commit(checkout: &Checkout, task: &TaskId, files: &Snapshot, ledger: &Ledger, scratch: &Path) -> Result<Account> {
    let committed = checkout.commit(task, files)?;
    let line = committed.line;
    let trees = Trees { base: &line.base, previous: &committed.previous, now: &line.commit };
    let place = format!("on the branch {}", committed.branch);
    let mut account = ledger.draw_up(&checkout.source().repository, trees, checkout.source(), place, scratch)?;
    if !committed.omitted.is_empty() {
        let paths = Vec::from_iter(committed.omitted).join(", ");
        account.add_note(&format!("Changes in submodules and unreadable files are not kept: {paths}."));
    }
    account.net.branch = Some(committed.branch);
    note_line(&mut account, line, checkout, ledger, scratch)?;
    Ok(account)
}

/// Says where the work stands, in a way that another clone can follow.
fn note_line(account: &mut Account, line: Line, checkout: &Checkout, ledger: &Ledger, scratch: &Path) -> Result<()> {
    let inputs = Diff::between(&checkout.source().repository, &line.origin, &line.base, scratch)?;
    if !inputs.changes.is_empty() && ledger.write_patch(&inputs, Upload::BasePatch)? {
        account.uploads.push(Upload::BasePatch);
    }
    account.net.origin = Some(line.origin);
    account.net.base = Some(line.base);
    account.net.commit = Some(line.commit);
    Ok(())
}
