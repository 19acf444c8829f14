//! A policy as a profile for macOS's `sandbox-exec`, in which a later rule overrides an earlier one.

use std::ffi::{OsStr, OsString};

use super::{Access, Policy};

pub(super) const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// The services are those for users' names, logging, DNS, certificates and the keychain. None starts a program.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read system-socket pseudo-tty ipc-posix-sem ipc-posix-shm file-read-metadata)
(allow signal process-info* (target same-sandbox))
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/autofs_nowait"))
(allow file-read* file-write* file-ioctl
    (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys") (extension "com.apple.sandbox.pty")))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow mach-lookup
    (global-name-prefix "com.apple.system.opendirectoryd.") (global-name-prefix "com.apple.SystemConfiguration.")
    (global-name-prefix "com.apple.trustd") (global-name "com.apple.ocspd") (global-name "com.apple.SecurityServer")
    (global-name "com.apple.bsd.dirhelper") (global-name "com.apple.logd") (global-name "com.apple.networkd")
    (global-name "com.apple.system.notification_center"))
"#;

/// Paths are passed as parameters, so that none can be read as part of the profile.
pub(super) fn arguments(policy: &Policy) -> Vec<OsString> {
    let mut profile = BASE.to_owned();
    let mut words = Vec::new();
    for (n, (path, access)) in policy.changes().enumerate() {
        let rule = match access {
            Access::Hidden => "deny file-read-data file-write* network-bind network-outbound",
            Access::Read => "allow file-read* file-read-data file-map-executable",
            Access::Write => {
                "allow file-read* file-read-data file-map-executable file-write* network-bind network-outbound"
            }
        };
        profile += &format!("({rule} (subpath (param \"P{n}\")))\n");
        if access == Access::Write {
            // A link in the folder's own place would lead the next job elsewhere.
            profile += &format!("(deny file-write-unlink (literal (param \"P{n}\")))\n");
        }
        words.push([format!("-DP{n}=").as_ref(), path.as_os_str()].join(OsStr::new("")));
    }
    words.extend(["-p".into(), profile.into(), "--".into()]);
    words
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn an_inner_rule_comes_later_and_no_path_is_in_the_profile() {
        let top = tempfile::tempdir().unwrap();
        let outer = top.path().canonicalize().unwrap();
        let inner = outer.join("\") (allow default");
        std::fs::create_dir(&inner).unwrap();
        let mut policy = Policy::default();
        policy.hide(&inner);
        policy.allow(&outer, Access::Write);
        let words: Vec<String> = arguments(&policy).into_iter().map(|word| word.into_string().unwrap()).collect();
        assert_eq!(words[..2], [format!("-DP0={}", outer.display()), format!("-DP1={}", inner.display())]);
        let rules: Vec<_> = words[3].strip_prefix(BASE).unwrap().lines().map(|rule| rule.split(' ').next()).collect();
        assert_eq!(rules, [Some("(allow"), Some("(deny"), Some("(deny")]);
        assert!(!words[3].contains("allow default"));
    }
}
