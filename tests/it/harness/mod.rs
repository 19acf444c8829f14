//! Starts real rooms and hands back ready callers, so that a test reads as a story.

mod browser;
mod caller;
mod connector;
mod database;
mod json;
mod load;
mod receiver;
mod room;
#[cfg(unix)]
mod terminal;

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

pub use browser::{Browser, PASSWORD, Page};
pub use caller::{Caller, http, rpc};
pub use connector::{Connector, PUBLIC, REDIRECT, changed};
pub use database::{Cluster, Database};
pub use json::Json;
pub use load::Load;
pub use receiver::{HOOK_PATH, Receiver};
pub use room::{Room, Run, Running, clear_environment};
pub use serde_json::{Value, json};
#[cfg(unix)]
pub use terminal::{Terminal, steady};

/// How long anything may take before it counts as hung. Shorter than [`LONG_WAIT`], so that a
/// wait which nothing woke fails the test.
pub const PATIENCE: Duration = Duration::from_secs(30);
/// A `wait_seconds` that no test sits out.
pub const LONG_WAIT: u64 = 50;
/// The size that replies aim to stay under.
pub const REPLY_BUDGET: usize = 19_000;
/// A well-formed id that names nothing.
pub const UNKNOWN_ID: &str = "00000000-0000-4000-8000-000000000000";

/// The identities of a new room that may act as any role.
pub const FREE_AGENTS: [&str; 3] = ["codex", "dot", "claude"];
/// The roles of a new room, each with a bound identity of the same name.
pub const ROLES: [&str; 6] = ["general-manager", "engineering", "qa-release", "content", "ops", "growth"];

/// Awaits `work`, and fails the test if it hangs.
pub async fn promptly<T>(what: &str, work: impl Future<Output = T>) -> T {
    let outcome = tokio::time::timeout(PATIENCE, work).await;
    outcome.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// Polls until `condition` holds, for what gives no signal.
pub async fn eventually(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    promptly(what, async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
    })
    .await;
}

/// Asserts that `text` holds `words`, in any letter case.
#[track_caller]
pub fn assert_says(text: &str, words: &str) {
    assert!(text.to_lowercase().contains(&words.to_lowercase()), "no {words:?} in: {text}");
}

/// The content of every file under `folder`, by its path from there.
pub fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    read_files(folder).unwrap_or_else(|cause| panic!("{}: {cause}", folder.display()))
}

fn read_files(folder: &Path) -> io::Result<BTreeMap<PathBuf, Vec<u8>>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (name, path) = (PathBuf::from(entry.file_name()), entry.path());
        let read = if path.is_dir() {
            read_files(&path).map(|inner| files.extend(inner.into_iter().map(|(path, bytes)| (name.join(path), bytes))))
        } else {
            fs::read(&path).map(|bytes| files.extend([(name, bytes)]))
        };
        match read {
            // Tests watch folders that a worker is emptying, so an entry may go between its listing and its reading.
            Err(cause) if cause.kind() == io::ErrorKind::NotFound && !path.is_symlink() => {}
            read => read?,
        }
    }
    Ok(files)
}
