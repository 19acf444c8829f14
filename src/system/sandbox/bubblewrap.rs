//! A policy as bubblewrap's arguments. The program gets an empty file system, with only the allowed paths in it.

use std::{ffi::OsString, path::Path};

use super::{Access, Policy};

const ISOLATION: [&str; 10] =
    ["--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"];

pub(super) fn arguments(policy: &Policy, folder: &Path) -> Vec<OsString> {
    let mut words: Vec<OsString> = Vec::new();
    let mut add = |flag: &str, paths: &[&Path]| {
        words.push(flag.into());
        words.extend(paths.iter().map(Into::into));
    };
    let root = Path::new("/");
    let is_in_view = |path: &Path| policy.access_around(path) != Access::Hidden;
    // A write to a hidden folder must fail, and not vanish with the sandbox.
    let mut sealed = Vec::new();
    match policy.access(root) {
        Access::Hidden => sealed.push(root),
        access => add(bind(access), &[root, root]),
    }
    for word in ISOLATION {
        add(word, &[]);
    }
    for (path, access) in policy.rules.iter().filter(|(path, _)| *path != root) {
        match access {
            Access::Hidden if path.is_dir() => {
                add("--tmpfs", &[path]);
                sealed.push(path);
            }
            Access::Hidden if is_in_view(path) => add("--ro-bind", &[Path::new("/dev/null"), path]),
            Access::Hidden => {}
            Access::Write if path.starts_with("/dev") => add("--dev-bind", &[path, path]),
            access if policy.access_around(path) != *access => add(bind(*access), &[path, path]),
            _ => {}
        }
    }
    for (link, target) in policy.links.iter().filter(|(link, _)| !is_in_view(link)) {
        add("--symlink", &[target, link]);
    }
    for folder in sealed {
        add("--remount-ro", &[folder]);
    }
    add("--chdir", &[folder]);
    add("--", &[]);
    words
}

fn bind(access: Access) -> &'static str {
    if access == Access::Write { "--bind" } else { "--ro-bind" }
}
