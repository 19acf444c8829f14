//! Confining this process on Linux. A child cannot be confined between `fork` and `exec` without `unsafe`, so a second
//! copy of this program confines itself, and then becomes the job's program.

mod files;
mod signals;
mod syscalls;

use std::{
    convert::Infallible,
    ffi::OsString,
    os::unix::process::CommandExt,
    process::{Command, ExitCode},
};

use anyhow::{Context, Result};
use nix::unistd::{self, Pid};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::{Restrictions, confining::CONFINER};

pub use self::files::landlock_level;

/// As a shell ends when it cannot run a command.
const CANNOT_RUN: u8 = 126;

/// If this process was started to confine a program, becomes that program, or returns after saying why it cannot.
pub fn confine_if_asked() -> Option<ExitCode> {
    let mut words = std::env::args_os().skip(1);
    if words.next()? != CONFINER {
        return None;
    }
    let Err(cause) = confine(words);
    eprintln!("error: {cause:#}");
    Some(CANNOT_RUN.into())
}

fn read(words: &mut impl Iterator<Item = OsString>) -> Option<Restrictions> {
    let landlock = words.next()?.to_str()?.parse().ok()?;
    let folder = words.next()?.into();
    let mut rules = Vec::new();
    while let Ok(access) = words.next()?.to_str()?.parse() {
        rules.push((words.next()?.into(), access));
    }
    Some(Restrictions { landlock, folder, files: (!rules.is_empty()).then_some(rules) })
}

fn confine(mut words: impl Iterator<Item = OsString>) -> Result<Infallible> {
    let (restrictions, program) = read(&mut words).zip(words.next()).context("the sandbox's arguments are wrong")?;
    impose(&restrictions).context("the sandbox cannot be set up")?;
    let failure = Command::new(&program).args(words).current_dir(restrictions.folder).exec();
    Err(failure).with_context(|| format!("the program {} cannot be started", program.display()))
}

fn impose(restrictions: &Restrictions) -> Result<()> {
    // In a session of its own, a job has no terminal and cannot join our process group. A group's leader cannot start
    // one, so it steps into its parent's group first.
    unistd::setpgid(Pid::this(), unistd::getpgid(Some(Pid::parent()))?)?;
    unistd::setsid()?;
    let filters = syscalls::filters(restrictions)?;
    files::restrict(restrictions)?;
    // Bubblewrap needs root's capabilities for its mounts, and drops them itself.
    if restrictions.files.is_some() {
        let none = CapabilitySet::empty();
        rustix::thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    }
    // A filter also keeps any later program from gaining privileges.
    Ok(filters.iter().try_for_each(|filter| seccompiler::apply_filter(filter))?)
}
