//! The only place that starts a job's program, and what confines it there.

mod bubblewrap;
mod policy;
mod proof;
mod seatbelt;

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    process::Stdio,
};

use tokio::process::Command;

use super::{
    platform::{self, Restrictions},
    process::{self, Supervised},
};
use crate::domain::jobs::run::Mechanism;

pub use self::policy::{Access, Policy};

/// A way to confine programs that has been seen to work on this machine.
#[derive(Clone)]
pub struct Sandbox {
    kind: Kind,
    /// The version of Landlock that we use, or 0. Beside bubblewrap it guards signals and abstract sockets.
    landlock: u8,
    /// A program in it can start a sandbox of its own, as Codex does.
    pub can_nest: bool,
}

#[derive(Clone)]
enum Kind {
    /// With the path of its program.
    Bubblewrap(PathBuf),
    Landlock,
    Seatbelt,
}

/// Starts the command with pipes, and with the policy's environment beneath its own. Without a sandbox, that is all
/// of the policy that holds.
pub async fn spawn(mut command: Command, policy: &Policy, sandbox: Option<&Sandbox>) -> io::Result<Supervised> {
    let own = command.as_std().get_envs().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())));
    let own: Vec<_> = own.collect();
    if let Some(sandbox) = sandbox {
        command = sandbox.around(command.as_std(), policy)?;
    }
    command.env_clear().envs(&policy.environment).envs(own);
    Supervised::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped())).await
}

impl Sandbox {
    pub fn mechanism(&self) -> Mechanism {
        match self.kind {
            Kind::Bubblewrap(_) => Mechanism::Bubblewrap,
            Kind::Landlock => Mechanism::Landlock,
            Kind::Seatbelt => Mechanism::Seatbelt,
        }
    }

    fn restrictions(&self, folder: &Path, policy: &Policy) -> Restrictions {
        let rules = || policy.changes().map(|(path, access)| (path.to_owned(), access)).collect();
        let files = matches!(self.kind, Kind::Landlock).then(rules);
        Restrictions { landlock: self.landlock, folder: folder.into(), files }
    }

    /// The command that runs `inner` in this sandbox.
    fn around(&self, inner: &std::process::Command, policy: &Policy) -> io::Result<Command> {
        let root = Path::new("/");
        let folder = inner.get_current_dir().unwrap_or(root);
        let (program, words): (PathBuf, Vec<OsString>) = match &self.kind {
            Kind::Landlock => (platform::own_program()?, self.restrictions(folder, policy).arguments()),
            Kind::Bubblewrap(program) => {
                let words = [vec![program.into()], bubblewrap::arguments(policy, folder)].concat();
                (platform::own_program()?, [self.restrictions(root, policy).arguments(), words].concat())
            }
            Kind::Seatbelt => (seatbelt::PROGRAM.into(), seatbelt::arguments(policy)),
        };
        let mut command = process::command(program);
        // Linux may load libraries from the working folder, so a job's is entered only once the sandbox stands.
        command.current_dir(if matches!(self.kind, Kind::Seatbelt) { folder } else { root });
        command.args(words).arg(inner.get_program()).args(inner.get_args());
        Ok(command)
    }

    /// What a job can still do here, and what it cannot do that builds may need.
    pub fn shortcomings(&self) -> Vec<&'static str> {
        let is_landlock = matches!(self.kind, Kind::Landlock);
        let is_bubblewrap = matches!(self.kind, Kind::Bubblewrap(_));
        let all = [
            (true, "the network is open, this machine's own ports included"),
            (matches!(self.kind, Kind::Seatbelt), "the Seatbelt profile has not been tested on macOS"),
            (is_bubblewrap && self.landlock >= 6, "a job can connect to sockets in the folders that it may read"),
            (is_landlock, "a job can `chmod` and `touch` your files, and see their sizes and times"),
            (is_landlock, "a job can see other programs' command lines, and shares /dev/shm with them"),
            (is_landlock && self.landlock < 6, "a job can signal processes and threads that start after it"),
            (is_landlock, "a job has no pseudo-terminal, and must use $TMPDIR in place of /tmp"),
            (
                (is_landlock || is_bubblewrap) && !platform::can_tell_sockets_apart(self.landlock, is_landlock),
                "a job cannot open Unix sockets, not even its own",
            ),
            (is_landlock && self.landlock < 2, "a job cannot move files between folders, which many builds need"),
        ];
        all.into_iter().filter(|(applies, _)| *applies).map(|(_, shortcoming)| shortcoming).collect()
    }
}

impl std::fmt::Display for Sandbox {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.kind {
            Kind::Bubblewrap(_) => f.write_str("bubblewrap"),
            Kind::Landlock => write!(f, "Landlock {}", self.landlock),
            Kind::Seatbelt => f.write_str("Seatbelt"),
        }
    }
}
