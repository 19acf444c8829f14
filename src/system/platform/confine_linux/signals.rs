//! A seccomp filter that refuses signals to every process and process group that exists now, which an old Landlock
//! cannot. It is written as instructions, because the rules of `seccompiler` leave room for only 32 ranges of ids. Once
//! ids have wrapped around, a job's own processes get ids between those in use, so the ranges must be exact.

use std::{fs, ops::RangeInclusive, path::Path};

use nix::{
    libc::{self, BPF_ABS, BPF_ALU, BPF_JEQ, BPF_JGE, BPF_JGT, BPF_JMP, BPF_LD, BPF_NEG, BPF_RET, BPF_W},
    unistd::{Pid, getpgid},
};
use seccompiler::BpfProgram;

use super::syscalls::instruction;

/// A filter holds 4,096 instructions at most, and a range takes three.
const MOST_RANGES: usize = 1300;
/// The first argument of each is the id to signal.
const CALLS: [i64; 5] =
    [libc::SYS_kill, libc::SYS_tkill, libc::SYS_tgkill, libc::SYS_rt_sigqueueinfo, libc::SYS_rt_tgsigqueueinfo];
/// Where a filter finds a call's number, and the low half of its first argument on a little-endian processor.
const NUMBER: u32 = 0;
const FIRST_ARGUMENT: u32 = 16;

pub(super) fn filter() -> BpfProgram {
    refusing(&ranges(ids_in_use(), Pid::this().as_raw()))
}

/// The other filters end a process that makes the calls of another architecture, so this one need not ask.
fn refusing(ranges: &[RangeInclusive<i32>]) -> BpfProgram {
    let load = |offset| instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    let skip = |test, value, if_so, if_not| instruction(BPF_JMP | test, value, if_so, if_not);
    let allow = || instruction(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0);
    let refuse = || instruction(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM.cast_unsigned(), 0, 0);

    let mut program = vec![load(NUMBER)];
    // A match skips the later comparisons, and the instruction that allows any other call.
    let to_the_id = (1..=CALLS.len() as u8).rev();
    program.extend(CALLS.iter().zip(to_the_id).map(|(call, distance)| skip(BPF_JEQ, *call as u32, distance, 0)));
    program.push(allow());
    // A group is named by the negative of its id.
    program.extend([load(FIRST_ARGUMENT), skip(BPF_JGE, 1 << 31, 0, 1), instruction(BPF_ALU | BPF_NEG, 0, 0, 0)]);
    for range in ranges {
        let (first, last) = (range.start().cast_unsigned(), range.end().cast_unsigned());
        program.extend([skip(BPF_JGE, first, 0, 2), skip(BPF_JGT, last, 1, 0), refuse()]);
    }
    program.push(allow());
    program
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

/// Ranges that hold all the ids but `own`. If there would be too many, the narrowest gaps between them are closed.
fn ranges(mut ids: Vec<i32>, own: i32) -> Vec<RangeInclusive<i32>> {
    ids.retain(|id| *id > 0 && *id != own);
    ids.sort_unstable();
    ids.dedup();
    let neighbours = ids.iter().copied().zip(ids.iter().copied().skip(1));
    let mut gaps: Vec<(i32, i32)> = neighbours.filter(|(below, above)| above - below > 1).collect();
    gaps.sort_by_key(|(below, above)| (!(below..above).contains(&&own), below - above));
    gaps.truncate(MOST_RANGES - 1);
    gaps.sort_unstable();
    let firsts = ids.first().copied().into_iter().chain(gaps.iter().map(|gap| gap.1));
    let lasts = gaps.iter().map(|gap| gap.0).chain(ids.last().copied());
    firsts.zip(lasts).map(|(first, last)| first..=last).collect()
}

#[cfg(test)]
mod tests {
    use nix::{errno::Errno, sys::signal::kill};

    use super::*;

    /// Linux gives no process an id this high, so a signal that the filter lets through finds nobody.
    const UNUSED: i32 = 1 << 23;

    #[test]
    fn past_the_limit_ranges_hold_every_other_id_and_leave_the_widest_gaps() {
        let ids: Vec<i32> = (1..5000).map(|n| n * 3).chain([0, 90_000, 601]).collect();
        let ranges = ranges(ids.clone(), 601);
        let is_held = |id: &i32| ranges.iter().any(|range| range.contains(id));
        assert_eq!(ranges.len(), MOST_RANGES);
        assert_eq!(ids.into_iter().filter(|id| !is_held(id)).collect::<Vec<_>>(), [0, 601]);
        assert!(!is_held(&602) && !is_held(&50_000) && !is_held(&90_001));
    }

    #[test]
    fn the_kernel_refuses_the_ids_in_use_and_none_between_them() {
        let ids: Vec<i32> = (0..).step_by(3).take(MOST_RANGES).flat_map(|n| [UNUSED + n, UNUSED + n + 1]).collect();
        // A filter binds only the thread that applies it.
        let confined = std::thread::spawn(move || {
            seccompiler::apply_filter(&refusing(&ranges(ids.clone(), 1))).unwrap();
            for id in UNUSED - 5..UNUSED + 4000 {
                let expected = Err(if ids.contains(&id) { Errno::EPERM } else { Errno::ESRCH });
                assert_eq!([id, -id].map(|id| kill(Pid::from_raw(id), None)), [expected; 2], "{id}");
            }
        });
        confined.join().unwrap();
    }
}
