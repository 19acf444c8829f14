//! Seccomp: refusing the system calls by which a job could get around its sandbox, or do what an old Landlock allows.

use std::{collections::BTreeMap, fs, ops::RangeInclusive, path::Path};

use anyhow::Result;
use nix::{
    libc,
    unistd::{Pid, getpgid},
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen,
    SeccompCmpOp::{self, Eq, Ge, Le, MaskedEq, Ne},
    SeccompCondition, SeccompFilter, SeccompRule, sock_filter,
};

use crate::system::platform::{Restrictions, can_tell_sockets_apart};

/// A filter holds 4,096 instructions at most.
const MOST_RANGES: usize = 32;
/// These choose the process that a file's events are signalled to.
const F_SETOWN_EX: i32 = 15;
const FIOSETOWN: i32 = 0x8901;
const SIOCSPGRP: i32 = 0x8902;
const SOCKET_TYPE_MASK: u64 = 0xf;

/// Calls to refuse, each with the cases in which it is. A call without cases is always refused.
#[derive(Default)]
struct Refusals(BTreeMap<i64, Vec<SeccompRule>>);

impl Refusals {
    fn always(&mut self, calls: &[i64]) {
        self.0.extend(calls.iter().map(|call| (*call, Vec::new())));
    }

    /// Each condition compares the low 32 bits of one argument, which is all that the kernel reads of an `int`.
    fn when(&mut self, call: i64, conditions: &[(u8, SeccompCmpOp, i32)]) -> Result<()> {
        let condition = |(argument, test, value): &(u8, SeccompCmpOp, i32)| {
            SeccompCondition::new(*argument, SeccompCmpArgLen::Dword, test.clone(), value.cast_unsigned().into())
        };
        let rule = SeccompRule::new(conditions.iter().map(condition).collect::<Result<_, _>>()?)?;
        self.0.entry(call).or_default().push(rule);
        Ok(())
    }

    fn failing_with(self, errno: i32) -> Result<BpfProgram> {
        let refusal = SeccompAction::Errno(errno.cast_unsigned());
        Ok(SeccompFilter::new(self.0, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?.try_into()?)
    }
}

pub(super) fn filters(Restrictions { landlock, files, .. }: &Restrictions) -> Result<[BpfProgram; 3]> {
    // Programs fall back to older calls where these seem not to exist.
    let mut absent = Refusals::default();
    let mut denied = Refusals::default();
    // A ring makes calls that no filter sees, and the kernel's keyring holds the owner's keys.
    absent.always(&[libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key]);
    // WSL starts Windows programs through such a socket.
    denied.when(libc::SYS_socket, &[(0, Eq, libc::AF_VSOCK)])?;
    if !can_tell_sockets_apart(*landlock, files.is_some()) {
        denied.when(libc::SYS_socket, &[(0, Eq, libc::AF_UNIX)])?;
        // One of a pair of these can still send to any address.
        for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
            denied.when(libc::SYS_socketpair, &[(1, MaskedEq(SOCKET_TYPE_MASK), kind)])?;
        }
    }
    if files.is_some() {
        // Lowering another process's limits would end it.
        denied.when(libc::SYS_prlimit64, &[(0, Ne, 0)])?;
        if *landlock < 6 {
            guard_processes(&mut denied, &mut absent)?;
        }
        if *landlock < 3 {
            guard_lengths(&mut denied, &mut absent)?;
        }
    }
    Ok([without_x32(), absent.failing_with(libc::ENOSYS)?, denied.failing_with(libc::EPERM)?])
}

/// Refuses signals to every process and process group that exists now.
fn guard_processes(denied: &mut Refusals, absent: &mut Refusals) -> Result<()> {
    use libc::{SYS_kill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo, SYS_tgkill, SYS_tkill};
    for range in ranges(ids_in_use(), Pid::this().as_raw()) {
        let (first, last) = range.into_inner();
        for call in [SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo] {
            denied.when(call, &[(0, Ge, first), (0, Le, last)])?;
        }
        denied.when(SYS_kill, &[(0, Ge, -last), (0, Le, -first)])?;
    }
    denied.when(SYS_kill, &[(0, Eq, -1)])?;
    absent.always(&[libc::SYS_pidfd_open, libc::SYS_pidfd_send_signal]);
    let owners = [(libc::SYS_fcntl, [libc::F_SETOWN, F_SETOWN_EX]), (libc::SYS_ioctl, [FIOSETOWN, SIOCSPGRP])];
    for (call, commands) in owners {
        commands.into_iter().try_for_each(|command| denied.when(call, &[(1, Eq, command)]))?;
    }
    Ok(())
}

/// Refuses the ways to cut a file short without opening it for writing.
fn guard_lengths(denied: &mut Refusals, absent: &mut Refusals) -> Result<()> {
    denied.always(&[libc::SYS_truncate]);
    absent.always(&[libc::SYS_openat2]);
    let mask = (libc::O_ACCMODE | libc::O_TRUNC).cast_unsigned().into();
    for mode in [libc::O_RDONLY, libc::O_ACCMODE] {
        denied.when(libc::SYS_openat, &[(2, MaskedEq(mask), mode | libc::O_TRUNC)])?;
        #[cfg(target_arch = "x86_64")]
        denied.when(libc::SYS_open, &[(1, MaskedEq(mask), mode | libc::O_TRUNC)])?;
    }
    Ok(())
}

/// On x86-64 each call has a second number, with bit 30 set, which the other filters would let through.
fn without_x32() -> BpfProgram {
    use libc::{BPF_ABS, BPF_JGE, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W};
    let instruction = |code: u32, k, jf| sock_filter { code: code as u16, jt: 0, jf, k };
    vec![
        instruction(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        instruction(BPF_JMP | BPF_JGE | BPF_K, 1 << 30, 1),
        instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO | libc::ENOSYS.cast_unsigned(), 0),
        instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0),
    ]
}

/// Those of processes, of their threads and of their groups. A signal to any of them reaches a process.
fn ids_in_use() -> Vec<i32> {
    let numbered = |folder: &Path| -> Vec<i32> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
    };
    let mut ids = Vec::new();
    for id in numbered(Path::new("/proc")) {
        ids.extend(numbered(Path::new(&format!("/proc/{id}/task"))));
        ids.extend(getpgid(Some(Pid::from_raw(id))).map(Pid::as_raw));
    }
    ids
}

/// Few ranges that hold all the ids but `own`. They leave the widest gaps free, for the job's own processes.
fn ranges(mut ids: Vec<i32>, own: i32) -> Vec<RangeInclusive<i32>> {
    ids.retain(|id| *id > 0 && *id != own);
    ids.sort_unstable();
    ids.dedup();
    let mut gaps: Vec<(i32, i32)> = ids.iter().copied().zip(ids.iter().copied().skip(1)).collect();
    gaps.sort_by_key(|(below, above)| (!(below..above).contains(&&own), below - above));
    gaps.truncate(MOST_RANGES - 1);
    gaps.sort_unstable();
    let firsts = ids.first().copied().into_iter().chain(gaps.iter().map(|gap| gap.1));
    let lasts = gaps.iter().map(|gap| gap.0).chain(ids.last().copied());
    firsts.zip(lasts).map(|(first, last)| first..=last).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_hold_every_other_id_and_leave_the_widest_gaps() {
        let ids: Vec<i32> = (1..500).map(|n| n * 3).chain([0, 90_000, 601]).collect();
        let ranges = ranges(ids.clone(), 601);
        let is_held = |id: &i32| ranges.iter().any(|range| range.contains(id));
        assert_eq!(ranges.len(), MOST_RANGES);
        assert_eq!(ids.into_iter().filter(|id| !is_held(id)).collect::<Vec<_>>(), [0, 601]);
        assert!(!is_held(&602) && !is_held(&50_000) && !is_held(&90_001));
    }
}
