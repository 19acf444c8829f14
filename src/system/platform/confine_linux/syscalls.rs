//! Seccomp: refusing the system calls by which a job could get around its sandbox, or do what an old Landlock allows.

use std::collections::BTreeMap;

use anyhow::Result;
use nix::libc;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen,
    SeccompCmpOp::{self, Eq, MaskedEq, Ne},
    SeccompCondition, SeccompFilter, SeccompRule, sock_filter,
};

use super::signals;
use crate::system::platform::{Restrictions, can_tell_sockets_apart};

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

pub(super) fn filters(Restrictions { landlock, files, .. }: &Restrictions) -> Result<Vec<BpfProgram>> {
    let mut filters = vec![without_x32()];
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
            filters.push(signals::filter());
        }
        if *landlock < 3 {
            guard_lengths(&mut denied, &mut absent)?;
        }
    }
    filters.extend([absent.failing_with(libc::ENOSYS)?, denied.failing_with(libc::EPERM)?]);
    Ok(filters)
}

/// Refuses the ways to signal a process without giving its id, which `signals` could not judge.
fn guard_processes(denied: &mut Refusals, absent: &mut Refusals) -> Result<()> {
    denied.when(libc::SYS_kill, &[(0, Eq, -1)])?;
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

/// A jump skips `jt` instructions if its test holds, and `jf` if not.
pub(super) fn instruction(code: u32, k: u32, jt: u8, jf: u8) -> sock_filter {
    sock_filter { code: code as u16, jt, jf, k }
}

/// On x86-64 each call has a second number, with bit 30 set, which the other filters would let through.
fn without_x32() -> BpfProgram {
    use libc::{BPF_ABS, BPF_JGE, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W};
    vec![
        instruction(BPF_LD | BPF_W | BPF_ABS, 0, 0, 0),
        instruction(BPF_JMP | BPF_JGE | BPF_K, 1 << 30, 0, 1),
        instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO | libc::ENOSYS.cast_unsigned(), 0, 0),
        instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0, 0),
    ]
}
