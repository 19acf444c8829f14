//! Landlock: which files a process may open, and from its sixth version on, which processes it may reach.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use landlock::{
    ABI, Access as _, AccessFs, BitFlags, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};

use crate::system::{platform::Restrictions, sandbox::Access};

/// The versions that add something which we use, newest first.
const LEVELS: [u8; 6] = [9, 6, 5, 3, 2, 1];
/// Terminals are left out, since a job could read what the owner types.
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/shm"];

/// The newest version that this kernel has, or 0.
pub fn landlock_level() -> u8 {
    LEVELS.into_iter().find(|level| ruleset(*level, true).is_ok()).unwrap_or(0)
}

/// Fails if the kernel cannot enforce all of it.
fn ruleset(level: u8, guards_files: bool) -> Result<Ruleset, RulesetError> {
    let abi = ABI::from(i32::from(level));
    let mut ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    if guards_files {
        ruleset = ruleset.handle_access(AccessFs::from_all(abi))?;
    }
    if level >= 6 {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    Ok(ruleset)
}

pub(super) fn restrict(Restrictions { landlock, files, .. }: &Restrictions) -> Result<()> {
    if files.is_none() && *landlock < 6 {
        return Ok(());
    }
    let mut ruleset = ruleset(*landlock, files.is_some())?.create()?;
    if let Some(rules) = files {
        let abi = ABI::from(i32::from(*landlock));
        let (read, write) = (AccessFs::from_read(abi), AccessFs::from_all(abi));
        let hidden: Vec<&Path> =
            rules.iter().filter(|(_, access)| *access == Access::Hidden).map(|(path, _)| path.as_path()).collect();
        // What `/proc` holds of other processes' memory, environment and files, Landlock refuses by itself.
        let mut allowed = vec![(PathBuf::from("/proc"), read)];
        allowed.extend(DEVICES.map(|device| (device.into(), write & !AccessFs::ResolveUnix)));
        for (path, access) in rules.iter().filter(|(_, access)| *access != Access::Hidden) {
            allow_around(&hidden, path, if *access == Access::Write { write } else { read }, &mut allowed);
        }
        for (path, rights) in allowed {
            ruleset = ruleset.add_rules(path_beneath_rules([path], rights))?;
        }
    }
    ruleset.restrict_self()?;
    Ok(())
}

/// Landlock can only allow. So a folder with something hidden in it is allowed entry by entry, and takes no new ones.
fn allow_around(
    hidden: &[&Path],
    path: &Path,
    rights: BitFlags<AccessFs>,
    allowed: &mut Vec<(PathBuf, BitFlags<AccessFs>)>,
) {
    if !hidden.iter().any(|inner| inner.starts_with(path)) {
        return allowed.push((path.into(), rights));
    }
    allowed.push((path.into(), AccessFs::ReadDir.into()));
    for entry in fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path()) {
        // A rule for a link would be one for its target.
        if !entry.is_symlink() && !hidden.contains(&entry.as_path()) {
            allow_around(hidden, &entry, rights, allowed);
        }
    }
}
