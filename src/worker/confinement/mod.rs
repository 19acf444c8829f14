//! What one run's programs may reach: the policy for its sandbox, and the private folders that stand in for the owner's.

mod admission;
mod agent_folder;
mod denials;
pub mod environment;
mod home;
mod login;
mod toolchains;
mod vendors;

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use tempfile::TempDir;
use tokio::process::Command;

use self::{environment::Variables, home::Home, login::Login};
use super::{Worker, backends::Fault, checkout::Checkouts, host::Host};
use crate::{
    config::grants::{self, Grants},
    domain::{
        access::token::sha256,
        jobs::run::{ErrorType, Mechanism},
        projects::{LandMode, Project},
    },
    system::{
        forge, platform,
        process::Supervised,
        sandbox::{self, Access, Policy, Sandbox},
    },
};

pub use self::vendors::Vendor;

pub const WITHOUT_A_SANDBOX: &str = "On Linux, install bubblewrap. On Windows, run the worker in WSL2. Or give the worker \
    or its project `--unconfined`, and jobs can do all that your account can.";
/// How soon the owner has a token that a job has refreshed.
const LOGIN_CHECK: Duration = Duration::from_secs(1);

pub struct Confinement {
    /// `None` if the machine has none, or the owner wants none.
    pub sandbox: Option<Sandbox>,
    /// The agent's, once it is admitted.
    pub vendor: Option<Vendor>,
    pub temporary: PathBuf,
    /// Where the job's commands may write, besides its checkout.
    pub writable: Vec<PathBuf>,
    /// As options of the command line.
    pub grants: Vec<String>,
    policy: Policy,
    /// All that the owner has, in the worker's environment and the home's `.env`.
    variables: Variables,
    home: Home,
    /// What this worker keeps for this root from run to run.
    lasting: PathBuf,
    room_home: PathBuf,
    checkouts: PathBuf,
    logins: Vec<Login>,
    folder: TempDir,
}

impl Worker {
    /// The sandbox for a job with these grants. It fails if there is none, and the back end must not run without.
    pub(super) async fn sandbox_for(&self, grants: &Grants) -> Result<Option<Sandbox>, Fault> {
        if grants.is_unconfined() {
            return Ok(None);
        }
        match self.host.sandbox().await? {
            Ok(sandbox) => Ok(Some(sandbox)),
            Err(_) if self.settings.backend.restrains_itself() => Ok(None),
            Err(why) => Err(Fault::new(
                ErrorType::NoSandbox,
                format!("Nothing here can confine a job: {why}. {WITHOUT_A_SANDBOX}"),
            )),
        }
    }
}

/// No grant gives a job the token that opens its project's pull requests.
pub(super) fn grants_in(project: Option<&Project>, mut grants: Grants) -> Grants {
    if project.is_some_and(|project| project.land == LandMode::PullRequest) {
        grants.env.retain(|name| !forge::holds_a_token(name));
    }
    grants
}

/// What the worker with these checkouts keeps from run to run.
pub(super) fn caches_of(checkouts: &Checkouts) -> PathBuf {
    platform::sandboxes_folder().join(checkouts.folder().file_name().unwrap_or_default())
}

impl Host {
    /// For the builds of a run that is about `root`. `owners_tree` are the folders of the repository that holds it.
    /// The run's home folder is a temporary one, unless `home` names a place where nothing is yet.
    pub(super) fn confine(
        &self,
        sandbox: Option<Sandbox>,
        grants: &Grants,
        root: &Path,
        owners_tree: &[&Path],
        home: Option<PathBuf>,
    ) -> io::Result<Confinement> {
        let folder = self.temporary_folder()?;
        let top = dunce::canonicalize(folder.path())?;
        let owners = std::env::home_dir().unwrap_or_else(|| "/".into());
        let variables = environment::of_owner(&self.variables);
        let mut confinement = Confinement {
            sandbox,
            vendor: None,
            temporary: top.join("tmp"),
            writable: Vec::new(),
            grants: grants.lines(),
            policy: Policy::of_system(),
            variables,
            home: Home { folder: home.unwrap_or(top.join("home")), owners },
            lasting: caches_of(&self.checkouts).join(format!("{:.16}", sha256(&root.to_string_lossy()))),
            room_home: self.home.clone(),
            checkouts: platform::checkouts_folder(),
            logins: Vec::new(),
            folder,
        };
        platform::create_private_folder(&confinement.temporary)?;
        confinement.policy.environment = environment::for_builds();
        let own_path = confinement.policy.environment.iter_mut().find(|(name, _)| name.eq_ignore_ascii_case("PATH"));
        if let (Some((_, own)), Some(path)) = (own_path, &self.path) {
            *own = path.into();
        }
        if confinement.sandbox.is_some() {
            confinement.enclose(grants, owners_tree, &self.room_files)?;
        }
        let temporary = ["TMPDIR", "TMP", "TEMP"].map(|name| (name.to_owned(), confinement.temporary.clone().into()));
        confinement.policy.environment.extend(temporary);
        confinement.give(|name| grants.env.iter().any(|granted| granted.eq_ignore_ascii_case(name)));
        Ok(confinement)
    }
}

impl Confinement {
    fn give(&mut self, is_given: impl Fn(&str) -> bool) {
        self.policy.environment.extend(self.variables.clone().into_iter().filter(|(name, _)| is_given(name)));
    }

    /// Of two rules for one path, the later counts.
    fn enclose(&mut self, grants: &Grants, owners_tree: &[&Path], room_files: &[PathBuf]) -> io::Result<()> {
        let Self { policy, home, .. } = self;
        let cache = self.lasting.join("cache");
        // Only a folder that exists can be hidden.
        for folder in [&self.checkouts, &self.lasting, &cache, &home.folder] {
            platform::create_private_folder(folder)?;
        }
        let mut tools = toolchains::for_builds(&policy.environment, &home.owners);
        tools.retain(|path| !grants::lies_in(&home.owners, path));
        for path in &tools {
            policy.allow(path, Access::Read);
        }
        for path in [&home.owners, &self.checkouts, &platform::sandboxes_folder()]
            .map(PathBuf::as_path)
            .iter()
            .chain(owners_tree)
        {
            policy.hide(path);
        }
        let mut granted = Vec::new();
        for (paths, access) in [(&grants.allow_read, Access::Read), (&grants.allow_write, Access::Write)] {
            for path in paths.iter().filter(|path| !grants::lies_in(path, &self.room_home)) {
                policy.grant(path, access);
                granted.push(path);
            }
        }
        for path in room_files.iter().chain([&self.room_home]) {
            policy.hide(path);
        }

        home.furnish(&granted, &tools, &cache)?;
        home.enter(&mut policy.environment, &cache, &self.temporary)?;
        home.copy_build_settings(policy, &self.checkouts)?;
        self.writable = vec![self.temporary.clone(), home.folder.clone(), cache];
        for folder in &self.writable {
            policy.allow(folder, Access::Write);
        }
        self.writable.extend(grants.allow_write.iter().filter(|path| path.is_dir()).cloned());
        Ok(())
    }

    /// Gives the job this access to a path, whatever it had before.
    pub(super) fn set(&mut self, path: &Path, access: Access) {
        self.policy.hide(path);
        self.policy.allow(path, access);
    }

    /// Adds to what the job may read.
    pub(super) fn show(&mut self, path: &Path) {
        self.policy.allow(path, Access::Read);
    }

    /// Lets the job read a root that is no repository, but for the room's home.
    pub(super) fn show_folder(&mut self, root: &Path) -> Result<(), Fault> {
        if self.sandbox.is_some()
            && grants::lies_in(&self.home.owners, root)
            && self.policy.access(root) == Access::Hidden
        {
            let grant = grants::option_for("read", root);
            let message =
                format!("The root holds your whole home folder. Choose a smaller `--root`, or give `{grant}`.");
            return Err(Fault::new(ErrorType::InvalidPath, message));
        }
        if root != self.room_home {
            self.show(root);
        }
        Ok(())
    }

    /// Puts a file into the job's own home folder, if it has one. No program of the job may have run yet.
    pub(super) fn write_in_home(&self, name: &str, content: &str) -> io::Result<()> {
        if self.sandbox.is_some() { self.home.write(name, content) } else { Ok(()) }
    }

    pub fn mechanism(&self) -> Mechanism {
        self.sandbox.as_ref().map_or(Mechanism::None, Sandbox::mechanism)
    }

    /// Whether an agent's own sandbox can start.
    pub fn lets_agents_nest(&self) -> bool {
        self.sandbox.as_ref().is_none_or(|sandbox| sandbox.can_nest)
    }

    /// What the agent may do with a canonical path in its model's name. Its own settings and login are closed to that.
    pub fn access_for_model(&self, path: &Path) -> Access {
        let is_the_agents =
            |folder: &Path| grants::lies_in(path, folder) && !grants::lies_in(path, &self.lasting.join("cache"));
        if self.sandbox.is_none() || is_the_agents(&self.home.folder) || is_the_agents(&self.lasting) {
            return Access::Hidden;
        }
        self.policy.access(path)
    }

    pub async fn spawn(&self, command: Command) -> io::Result<Supervised> {
        sandbox::spawn(command, &self.policy, self.sandbox.as_ref()).await
    }

    /// Keeps the owner's login and the job's in step while the agent works.
    pub async fn with_login<T>(&self, working: impl Future<Output = T>) -> T {
        let mut working = std::pin::pin!(working);
        loop {
            let outcome = tokio::time::timeout(LOGIN_CHECK, &mut working).await;
            self.logins.iter().for_each(Login::keep_in_step);
            if let Ok(outcome) = outcome {
                return outcome;
            }
        }
    }
}

impl Drop for Confinement {
    fn drop(&mut self) {
        // A temporary folder does not remove the read-only folders that builds leave.
        let _ = platform::remove_folder(self.folder.path());
    }
}
