//! Keeping a job's copy of a login and the owner's own in step.
//!
//! A refresh token works once. If a job refreshes its copy, the owner needs the new tokens, and the reverse.

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use regex::Regex;
use serde_json::Value;

use super::{agent_folder::without_foreign, environment::names};
use crate::system::platform;

/// The fields that a refresh changes. A job gets no other field into the owner's file, such as a server's address.
static REFRESHED: LazyLock<Regex> = LazyLock::new(|| {
    names("(access|refresh|id)_?token | .*expir(y|es).* | last_refresh | agent_key(_id)? | .*obtained_at")
});
/// A worker's jobs share their copy.
static TURN: Mutex<()> = Mutex::new(());
const LARGEST: u64 = 1 << 20;

pub(super) struct Login {
    owners: PathBuf,
    copy: PathBuf,
    /// The owner's login as the two last agreed. It lies beside the job's folder, out of its reach.
    agreed: PathBuf,
}

fn read(path: &Path) -> Option<Value> {
    serde_json::from_slice(&platform::read_entry(path, LARGEST).ok()?).ok()
}

impl Login {
    /// Makes the copy anew, after taking back what a job that was killed had refreshed.
    pub fn new(owners: PathBuf, copy: PathBuf) -> Result<Self> {
        let mut agreed = platform::folder_of(&copy).as_os_str().to_owned();
        agreed.extend([".agreed.".as_ref(), copy.file_name().unwrap_or_default()]);
        let login = Self { owners: dunce::canonicalize(&owners).unwrap_or(owners), copy, agreed: agreed.into() };
        login.bring_in_step(true)?;
        Ok(login)
    }

    pub fn keep_in_step(&self) {
        if let Err(cause) = self.bring_in_step(false) {
            tracing::warn!("{cause:#}");
        }
    }

    /// If both have changed, the owner's stands.
    fn bring_in_step(&self, is_new: bool) -> Result<()> {
        let _turn = TURN.lock();
        let stepping = || {
            if !self.owners.exists() {
                return platform::remove_path(&self.copy).and_then(|()| platform::remove_path(&self.agreed));
            }
            // Either file may be half written just now.
            let Some(mut owners) = read(&self.owners) else { return Ok(()) };
            let is_unchanged = read(&self.agreed) == Some(without_foreign(owners.clone()));
            let is_refreshed = is_unchanged && read(&self.copy).is_some_and(|copy| take_tokens(&mut owners, &copy));
            if is_refreshed {
                platform::replace_file(&self.owners, format!("{owners:#}").as_bytes())?;
            }
            let shown = without_foreign(owners).to_string();
            if is_new || !is_unchanged {
                platform::replace_entry(&self.copy, shown.as_bytes())?;
            }
            if is_refreshed || !is_unchanged {
                platform::replace_entry(&self.agreed, shown.as_bytes())?;
            }
            Ok(())
        };
        stepping().with_context(|| format!("cannot keep the login {} in step with a job's", self.owners.display()))
    }
}

/// Says whether any was new.
fn take_tokens(owners: &mut Value, copy: &Value) -> bool {
    let mut is_changed = false;
    match owners {
        Value::Array(items) => {
            // An agent may reorder its list, and one account's tokens must not become another's.
            for item in items.iter_mut().filter(|item| !item["id"].is_null()) {
                let twin = copy.as_array().into_iter().flatten().find(|other| other["id"] == item["id"]);
                is_changed |= twin.is_some_and(|twin| take_tokens(item, twin));
            }
        }
        Value::Object(fields) => {
            for (name, old) in fields {
                let new = &copy[name];
                let is_alike = (old.is_string() && new.as_str().is_some_and(|text| !text.is_empty()))
                    || (old.is_number() && new.is_number());
                if is_alike && old != new && REFRESHED.is_match(name) {
                    old.clone_from(new);
                    is_changed = true;
                }
                is_changed |= take_tokens(old, new);
            }
        }
        _ => {}
    }
    is_changed
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn accounts_in_a_list_are_paired_by_their_id() {
        let mut owners = json!([{"id": "a", "access_token": "1"}, {"id": "b", "access_token": "2"}]);
        assert!(super::take_tokens(&mut owners, &json!([{"id": "b", "access_token": "3"}])));
        assert_eq!(owners, json!([{"id": "a", "access_token": "1"}, {"id": "b", "access_token": "3"}]));
    }
}
