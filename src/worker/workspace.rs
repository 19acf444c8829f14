//! Setting a job up: its checkout if it needs one, the room's files, and the change that it is to review.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use super::{
    Worker,
    backends::Fault,
    checkout::{Checkout, Conflicts, HANDOUTS, Start},
    confinement::{Confinement, Vendor},
    files::Handed,
    guides::Guides,
    logbook::Logbook,
    scope::{Root, repository_of},
};
use crate::{
    config::grants::lies_in,
    domain::{
        jobs::{
            JobSpec,
            brief::{Content, LONGEST_DIFF},
            changes::ObjectId,
            revision::{Commits, Revision},
            run::ErrorType,
        },
        spelling::short,
        talk::file::safe_name,
        tasks::{Mode, TaskKind},
    },
    system::{
        decode,
        git::{Diff, Git, Integrator, Repository, Worktree},
        sandbox::Access,
    },
};

pub struct Workspace {
    /// The owner's folder that the job is about.
    pub root: PathBuf,
    /// A back end that cannot write has no checkout, and is shown the root itself.
    pub checkout: Option<Checkout>,
    /// Where the back end starts, as a folder in the root.
    pub cwd: PathBuf,
    pub conflicts: Conflicts,
    /// The change under review.
    pub diff: Option<String>,
    pub handouts: PathBuf,
    pub handed: Vec<Handed>,
    pub left_out: Vec<String>,
    pub confinement: Confinement,
    /// The job is a review in a sandbox, so it may leave files that git does not track.
    pub may_build: bool,
    pub guides: Guides,
    /// The commands that have got the checkout ready.
    pub prepared: Vec<String>,
    /// The project's check command.
    pub check: Option<String>,
}

impl Workspace {
    /// Returns where the model finds a path in the owner's root.
    pub fn path_in_checkout(&self, path: &Path) -> PathBuf {
        match (&self.checkout, path.strip_prefix(&self.root)) {
            (Some(checkout), Ok(inside)) => inside.iter().fold(checkout.root(), |folder, part| folder.join(part)),
            _ => path.into(),
        }
    }

    /// Makes a folder in the checkout. It fails where a link, which a job may have left, would lead out of that.
    pub fn make_folder(&self, folder: &Path) -> io::Result<()> {
        let top = self.checkout.as_ref().map_or(&self.root, |checkout| &checkout.record.folder);
        let existing = folder.ancestors().find(|above| above.symlink_metadata().is_ok());
        if !existing.is_some_and(|existing| lies_in(existing, top)) {
            return Err(io::Error::other(format!("{} leads out of the checkout", folder.display())));
        }
        fs::create_dir_all(folder)
    }

    /// Takes the diff of the change under review, and gives its commit.
    async fn show_change(
        &mut self,
        repository: &Repository,
        integrator: &mut Integrator<'_>,
        reviewed: &Revision,
        tip: &ObjectId,
    ) -> Result<ObjectId> {
        let (Commits { base, commit }, is_whole) = integrator.under_review(reviewed, tip).await?;
        self.diff = Some(readable(&Diff::between(repository, &base, &commit).await?.patch().await?));
        if !is_whole {
            let why = "the work is on the branch already, so the diff is that of its last commit";
            self.left_out.push(format!("any earlier commits of the work under review: {why}"));
        }
        Ok(commit)
    }

    fn hand_out(&mut self, label: String, name: &str, content: &[u8]) -> Result<(), Fault> {
        let path = self.handouts.join(format!("{}-{}", self.handed.len() + 1, safe_name(name)));
        // Making the folder fails if a commit has put a link in its place.
        let made = if self.handed.is_empty() { fs::create_dir(&self.handouts) } else { Ok(()) };
        made.and_then(|()| fs::write(&path, content)).map_err(|cause| {
            Fault::new(ErrorType::BackendError, format!("The file {label} cannot be written for the job: {cause}."))
        })?;
        self.handed.push(Handed { label, path });
        Ok(())
    }
}

fn under_review(job: &JobSpec) -> Result<Option<&Revision>> {
    Ok(if job.kind == TaskKind::Review { job.work.own()? } else { None })
}

/// Returns a patch as a model should read it, without the contents of binary files.
fn readable(patch: &[u8]) -> String {
    let mut is_binary = false;
    let is_shown = |line: &&str| {
        let was_binary = is_binary && !line.starts_with("diff --git ");
        is_binary = was_binary || line.starts_with("GIT binary patch");
        !was_binary
    };
    decode::lossy(patch).split_inclusive('\n').filter(is_shown).collect()
}

impl Worker {
    /// Sets up all that the job needs. `reserved` gets the checkout's folder as soon as there is one, so that the
    /// caller can remove it if this future is dropped.
    pub(super) async fn set_up(
        &self,
        job: &JobSpec,
        reserved: &mut Option<PathBuf>,
        log: &Logbook<'_>,
        stop: &CancellationToken,
    ) -> Result<Workspace, Fault> {
        let root = self.root_of(job).await?;
        let given = job.consultation.as_ref().and_then(|asked| asked.cwd.as_deref()).unwrap_or(".");
        let cwd = self.resolve(&root.folder, &root.folder, given);
        let cwd = cwd.and_then(|cwd| if cwd.is_dir() { Ok(cwd) } else { Err("not a folder") });
        let backend = &self.settings.backend;
        let grants = super::confinement::grants_in(job.project.as_ref(), self.settings.grants.and(&root.grants));
        let (mut sandbox, mut owner) = (None, None);
        if backend.is_agent() {
            sandbox = self.sandbox_for(&grants).await?;
            let is_only_read =
                job.mode == Mode::ReadOnly && backend.enforces_read_only() && job.work.revisions.is_empty();
            owner = match repository_of(&root.folder).await {
                Err(_) if is_only_read => None,
                found => Some(found.map_err(Fault::of_git)?),
            };
        }
        let owners_tree = owner.as_ref().map(|owner| vec![owner.top(), owner.common_dir()]).unwrap_or_default();
        let confinement = self.host.confine(sandbox, &grants, &root.folder, &owners_tree, None)?;
        let mut workspace = Workspace {
            root: root.folder.clone(),
            checkout: None,
            cwd: cwd.map_err(|reason| Fault::new(ErrorType::InvalidPath, format!("`cwd` {given}: {reason}.")))?,
            conflicts: String::new(),
            diff: None,
            handouts: confinement.temporary.join("files"),
            handed: Vec::new(),
            left_out: Vec::new(),
            may_build: job.kind == TaskKind::Review && confinement.sandbox.is_some(),
            confinement,
            guides: if owner.is_none() { self.guides_in(&root.folder) } else { Guides::new() },
            prepared: Vec::new(),
            check: root.check.clone(),
        };

        if let Some(owner) = &owner {
            let folder = reserved.insert(self.host.checkouts.reserve(&job.thread.first).map_err(Fault::of_git)?);
            let mut checkout = self.check_out(job, &root, owner, folder, &mut workspace).await?;
            self.prepare(job, &root, &mut checkout, &mut workspace, log, stop).await?;
            self.attach_checkout(job, checkout, &mut workspace)?;
        } else if backend.is_agent() {
            workspace.confinement.show_folder(&root.folder)?;
        } else {
            self.show_change_without_checkout(job, &mut workspace).await.map_err(Fault::of_git)?;
        }
        workspace.confinement.admit(backend)?;
        self.hand_out_files(job, &mut workspace).await?;
        Ok(workspace)
    }

    async fn check_out(
        &self,
        job: &JobSpec,
        root: &Root,
        owner: &Repository,
        folder: &Path,
        workspace: &mut Workspace,
    ) -> Result<Checkout, Fault> {
        let starting = async {
            Git::version().await?;
            let repository = Checkout::quarantine(owner, folder)?;
            let start = self.start_of(job, &repository, workspace).await?;
            workspace.guides = self.guides_at(&repository, &start.trusted, &root.folder).await?;
            anyhow::Ok((repository, Start { repository: root.first_commit.clone(), ..start }))
        };
        let (repository, start) = starting.await.map_err(Fault::of_git)?;
        if job.mode == Mode::ReadOnly && !workspace.conflicts.is_empty() {
            let advice = "A read-only job cannot settle that. Add a write task that depends on both, and have this one depend on it.";
            let message =
                format!("The changes that this task builds on conflict:\n{}\n\n{advice}", workspace.conflicts);
            return Err(Fault::new(ErrorType::InputsConflict, message));
        }
        let creating = Checkout::create(repository, folder.into(), &root.folder, job, start, workspace.may_build);
        let (checkout, empty) = creating.await.map_err(Fault::of_git)?;
        workspace.left_out.extend(empty);
        Ok(checkout)
    }

    fn attach_checkout(&self, job: &JobSpec, checkout: Checkout, workspace: &mut Workspace) -> Result<(), Fault> {
        // Codex keeps itself from writing only where its own sandbox works inside ours.
        if self.settings.backend.vendor() == Some(Vendor::Codex) && job.mode == Mode::ReadOnly && !workspace.may_build {
            workspace.confinement.set(&checkout.record.folder, Access::Read);
        }
        workspace.handouts = checkout.root().join(HANDOUTS);
        workspace.checkout = Some(checkout);
        // A question may be about a folder that holds only ignored files.
        Ok(workspace.make_folder(&workspace.path_in_checkout(&workspace.cwd))?)
    }

    async fn start_of(&self, job: &JobSpec, repository: &Repository, workspace: &mut Workspace) -> Result<Start> {
        if Start::uses_working_tree(job, repository).await? {
            let checkouts = self.host.checkouts.folder().parent();
            let is_wanted = |path: &Path| {
                !self.is_the_rooms(repository.top(), path) && checkouts.is_none_or(|folder| !path.starts_with(folder))
            };
            let snapshot = Worktree::of_owner(repository).await?.snapshot(is_wanted).await?;
            workspace.left_out.extend(snapshot.skipped.iter().map(|path| format!("{path}: too large or unreadable")));
            return Ok(Start { commit: snapshot.commit, ..Start::at(repository.head().await?) });
        }
        let tip = repository.starting_point(job.project.as_ref()).await?;
        let read_patch = |file| self.room.read_patch(file);
        let mut integrator = Integrator::new(repository, &job.work, &read_patch).await?;
        let Some(reviewed) = under_review(job)? else {
            let (start, conflicts) = Start::of_work(tip, job, repository, &mut integrator).await?;
            workspace.conflicts = conflicts;
            return Ok(start);
        };
        let commit = workspace.show_change(repository, &mut integrator, reviewed, &tip).await?;
        Ok(Start::of_review(tip, commit))
    }

    /// Takes the change under review from the room's patch or else from the root's repository.
    async fn show_change_without_checkout(&self, job: &JobSpec, workspace: &mut Workspace) -> Result<()> {
        let Some(reviewed) = under_review(job)?.filter(|reviewed| !reviewed.is_empty) else { return Ok(()) };
        if let Some(file) = &reviewed.patch {
            workspace.diff = Some(readable(&self.room.download(file).await?.context("the patch was redacted")?));
            return Ok(());
        }
        let scratch = self.host.temporary_folder()?;
        let repository = repository_of(&workspace.root).await?.quarantined_in(scratch.path())?;
        let tip = repository.starting_point(job.project.as_ref()).await?;
        let read_patch = |file| self.room.read_patch(file);
        let mut integrator = Integrator::new(&repository, &job.work, &read_patch).await?;
        workspace.show_change(&repository, &mut integrator, reviewed, &tip).await.map(drop)
    }

    async fn hand_out_files(&self, job: &JobSpec, workspace: &mut Workspace) -> Result<(), Fault> {
        let is_agent = self.settings.backend.is_agent();
        // An API gets the diff among its files, which are masked and fitted to its budget.
        let as_file = match &workspace.diff {
            Some(diff) if is_agent => (diff.chars().count() > LONGEST_DIFF).then(|| diff.clone()),
            _ => workspace.diff.take(),
        };
        if let (Some(diff), Some(reviewed)) = (as_file, &job.work.own) {
            workspace.hand_out(
                format!("the patch of task {}", short(&reviewed.task)),
                "changes.patch",
                diff.as_bytes(),
            )?;
        }
        for handout in job.handouts(self.settings.context_budget) {
            let content = match handout.content {
                Content::Text(text) => Ok(text.into()),
                Content::InRoom(file) if !is_agent && !file.is_text => Err("not text"),
                Content::InRoom(file) => {
                    self.room.download(&file.id).await.map_err(|cause| Fault::of_git(cause.into()))?.ok_or("redacted")
                }
            };
            match content {
                Ok(content) => workspace.hand_out(handout.label, handout.name, &content)?,
                Err(why) => workspace.left_out.push(format!("{}: {why}", handout.label)),
            }
        }
        Ok(())
    }
}
