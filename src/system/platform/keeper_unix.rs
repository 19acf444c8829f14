//! Ending a child with all its descendants, on Linux and macOS.
//!
//! Each child has a reaper: a second copy of this program that waits for its stdin to close. That
//! happens on a drop and on `kill -9` alike. It then ends the child's process group, its tree, and
//! whatever has left both but still carries the child's mark in its environment.

use std::{
    collections::HashSet,
    ffi::{OsStr, OsString},
    io,
    process::Stdio,
    time::{Duration, Instant},
};

use nix::sys::signal::{self, SIGKILL, SIGTERM, Signal};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};
use tokio::{
    io::AsyncWriteExt,
    process::{Child, Command},
};

use super::{GRACE, in_own_group, own_program};

/// The first argument that makes this program a reaper.
const REAPER: &str = "__reap";

pub struct Keeper(Child);

impl Keeper {
    pub async fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let mark = format!("SUPERVISED_{}", uuid::Uuid::new_v4().simple());
        let mut reaper = Command::new(own_program()?);
        reaper.env_clear().args([REAPER, &mark]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut reaper = in_own_group(&mut reaper).spawn()?;
        let child = in_own_group(command.env(&mark, "1")).spawn()?;
        if let (Some(pipe), Some(id)) = (&mut reaper.stdin, child.id()) {
            pipe.write_all(id.to_string().as_bytes()).await?;
        }
        Ok((child, Self(reaper)))
    }

    /// Returns once they are all gone.
    pub async fn end(&mut self) {
        // Waiting closes the reaper's stdin. It cannot fail for a child of ours.
        let _ = self.0.wait().await;
    }

    /// If this process was started as a reaper, does that job and says so.
    pub fn take_over_process() -> bool {
        let mut arguments = std::env::args_os().skip(1);
        let mark = arguments.next().filter(|first| first == REAPER).and(arguments.next());
        mark.inspect(|mark| reap(mark)).is_some()
    }
}

fn reap(mark: &OsStr) {
    let group = io::read_to_string(io::stdin()).ok().and_then(|id| id.parse::<u32>().ok());
    let mut mark = mark.to_owned();
    mark.push("=1");
    let Ok(mut system) = System::new() else { return send(&HashSet::new(), group, SIGKILL) };
    let mut family = HashSet::from_iter(group.map(Pid::from_u32));
    find_family(&mut system, &mark, &mut family);
    send(&family, group, SIGTERM);
    let asked = Instant::now();
    while !family.is_empty() && asked.elapsed() < GRACE {
        // Most end at once, and the job waits for this.
        std::thread::sleep(asked.elapsed().clamp(Duration::from_millis(2), Duration::from_millis(30)));
        find_family(&mut system, &mark, &mut family);
    }
    send(&family, group, SIGKILL);
}

/// To the process group and to each process outside it, once. It fails only for what is gone already.
fn send(family: &HashSet<Pid>, group: Option<u32>, signal: Signal) {
    let pid = |id: u32| nix::unistd::Pid::from_raw(id.cast_signed());
    let members = family.iter().map(|member| pid(member.as_u32()));
    let outsiders: Vec<_> =
        members.filter(|member| nix::unistd::getpgid(Some(*member)).ok() != group.map(pid)).collect();
    if let Some(group) = group {
        let _ = signal::killpg(pid(group), signal);
    }
    for outsider in outsiders {
        let _ = signal::kill(outsider, signal);
    }
}

/// Drops the members that have ended, and adds the marked processes and everyone's children.
fn find_family(system: &mut System, mark: &OsString, family: &mut HashSet<Pid>) {
    let details = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::OnlyIfNotSet);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    let living = || system.processes().values().filter(|process| process.status() != ProcessStatus::Zombie);
    *family = living()
        .filter(|process| family.contains(&process.pid()) || process.environ().contains(mark))
        .map(|process| process.pid())
        .collect();
    loop {
        let is_new_child = |process: &&sysinfo::Process| {
            !family.contains(&process.pid()) && process.parent().is_some_and(|parent| family.contains(&parent))
        };
        let children: Vec<Pid> = living().filter(is_new_child).map(|process| process.pid()).collect();
        if children.is_empty() {
            return;
        }
        family.extend(children);
    }
}
