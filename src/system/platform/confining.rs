//! What a sandbox must know of the platform.

use std::{ffi::OsString, path::PathBuf};

use crate::system::sandbox::Access;

/// What every job may read. Folders in which services keep their sockets, such as `/run`, are not among them.
pub const SYSTEM_PATHS: &[&str] = if cfg!(target_os = "macos") {
    &[
        "/System/Library",
        "/System/Cryptexes",
        "/System/Volumes/Preboot",
        "/Library",
        "/Applications",
        "/usr",
        "/bin",
        "/sbin",
        "/opt",
        "/etc",
        "/var/db",
        "/var/select",
        "/nix/store",
    ]
} else {
    &[
        "/usr",
        "/bin",
        "/sbin",
        "/lib",
        "/lib32",
        "/lib64",
        "/etc",
        "/opt",
        "/sys",
        "/snap",
        "/nix/store",
        "/gnu/store",
        "/run/current-system",
        "/home/linuxbrew/.linuxbrew",
        "/var/lib/ca-certificates",
        "/etc/resolv.conf",
        "/run/systemd/resolve",
        "/run/resolvconf",
    ]
};

pub const WHY_NO_SANDBOX: &str = if cfg!(target_os = "linux") {
    "bubblewrap is not installed, and this kernel has no Landlock"
} else {
    "this system has no sandbox that can be used"
};

/// The first argument that makes this program confine itself, and then become another.
pub(super) const CONFINER: &str = "__confine";

/// What the system keeps from every account but root, if we are root.
pub fn system_secrets() -> &'static [&'static str] {
    const SECRETS: [&str; 6] =
        ["/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private"];
    if std::fs::File::open(SECRETS[0]).is_ok() { &SECRETS } else { &[] }
}

/// Whether Landlock of this level can keep a job from others' Unix sockets, and leave it its own. Otherwise it gets
/// none. If Landlock does not guard the files, bubblewrap does, and hides the sockets that have a path.
pub fn can_tell_sockets_apart(landlock: u8, guards_files: bool) -> bool {
    landlock >= if guards_files { 9 } else { 6 }
}

/// What a second copy of this program imposes on itself, on Linux, before it becomes the job's program or bubblewrap.
pub struct Restrictions {
    pub landlock: u8,
    /// The working folder.
    pub folder: PathBuf,
    /// The rules for Landlock, each folder before what is in it. `None` if bubblewrap guards the files.
    pub files: Option<Vec<(PathBuf, Access)>>,
}

impl Restrictions {
    /// The arguments for that copy. The program and its own arguments follow them.
    pub fn arguments(self) -> Vec<OsString> {
        let mut words = vec![CONFINER.into(), self.landlock.to_string().into(), self.folder.into()];
        for (path, access) in self.files.into_iter().flatten() {
            words.extend([<&str>::from(access).into(), path.into()]);
        }
        words.push("--".into());
        words
    }
}

#[cfg(not(target_os = "linux"))]
pub fn landlock_level() -> u8 {
    0
}

#[cfg(not(target_os = "linux"))]
pub fn confine_if_asked() -> Option<std::process::ExitCode> {
    None
}
