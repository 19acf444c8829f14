//! Answering an agent that asks whether it may make a tool call.

use std::path::{Component, Path, PathBuf};

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    domain::tasks::Mode,
    system::sandbox::Access,
    worker::{backends::Request, confinement::Confinement},
};

/// The fields of a tool's own input in which agents name a file.
const PATH_FIELDS: [&str; 8] =
    ["file_path", "path", "absolute_path", "notebook_path", "dir_path", "source", "destination", "cwd"];

/// Agents take hooks and permissions from these, some of them while they run.
const AGENTS_SETTINGS: [&str; 4] = [".claude", ".codex", ".gemini", ".mcp.json"];

/// A kind of tool call that a job may be granted.
#[derive(Debug, Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Allowance {
    Edit,
    Execute,
    Fetch,
    Delete,
    Move,
}

pub struct Rules<'a> {
    mode: Mode,
    allowed: Vec<Allowance>,
    /// The job's folder, the room's files for it, and the room's home.
    folder: PathBuf,
    handed: &'a Path,
    home: &'a Path,
    /// `None` without a sandbox.
    confinement: Option<&'a Confinement>,
}

fn paths_of(call: &Value) -> Vec<&str> {
    let listed = ["locations", "content"].into_iter().filter_map(|field| call[field].as_array()).flatten();
    let in_input = PATH_FIELDS.into_iter().map(|field| &call["rawInput"][field]);
    listed.map(|item| &item["path"]).chain(in_input).filter_map(Value::as_str).collect()
}

/// Where a path leads, through links, also if its end does not exist yet.
fn destination(path: &Path) -> Option<PathBuf> {
    let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok())?;
    let rest = path.strip_prefix(existing).ok()?;
    let is_plain = rest.components().all(|part| matches!(part, Component::Normal(_)));
    Some(dunce::canonicalize(existing).ok().filter(|_| is_plain)?.join(rest))
}

impl<'a> Rules<'a> {
    /// `named` is the owner's `--allow`.
    pub fn of(request: &Request<'a>, named: Option<&[Allowance]>) -> Self {
        let Request { mode, cwd, handed, home, confinement, .. } = *request;
        let folder = dunce::canonicalize(cwd).unwrap_or_else(|_| cwd.into());
        let confinement = confinement.sandbox.is_some().then_some(confinement);
        let is_free = confinement.is_some() && request.is_approved;
        let by_default = if is_free { Allowance::value_variants() } else { &[Allowance::Edit] };
        let mut allowed = named.unwrap_or(by_default).to_vec();
        if mode == Mode::ReadOnly {
            allowed.retain(|kind| is_free && matches!(kind, Allowance::Execute | Allowance::Fetch));
        }
        Self { mode, allowed, folder, handed, home, confinement }
    }

    pub fn allows_commands(&self) -> bool {
        self.allowed.contains(&Allowance::Execute)
    }

    /// Why the call is denied, if it is.
    pub fn objection(&self, call: &Value) -> Option<String> {
        let kind = call["kind"].as_str().unwrap_or("other");
        let is_reading = matches!(kind, "read" | "search" | "think");
        if !is_reading && !self.allowed.iter().any(|allowance| <&str>::from(allowance) == kind) {
            return Some(
                if self.mode == Mode::ReadOnly { "the job is read-only" } else { "--allow does not name it" }.into(),
            );
        }
        let paths = paths_of(call);
        if paths.is_empty() && matches!(kind, "edit" | "delete" | "move") {
            return Some("it names no file".into());
        }
        paths.into_iter().find(|path| !self.is_open(path, is_reading)).map(|path| format!("{path} is off limits"))
    }

    fn is_open(&self, given: &str, is_reading: bool) -> bool {
        let Some(path) = destination(&self.folder.join(given)).filter(|_| !given.starts_with('~')) else {
            return false;
        };
        if is_reading && dunce::canonicalize(self.handed).is_ok_and(|handed| path.starts_with(handed)) {
            return true;
        }
        let is_closed = |part: &std::ffi::OsStr| {
            let name = part.to_string_lossy().trim_end_matches(['.', ' ']).to_lowercase();
            name == ".git" || (!is_reading && self.confinement.is_none() && AGENTS_SETTINGS.contains(&&*name))
        };
        let needed = if is_reading { Access::Read } else { Access::Write };
        match path.strip_prefix(&self.folder) {
            Ok(inside) => !inside.iter().any(is_closed) && !path.starts_with(self.home),
            Err(_) => self.confinement.is_some_and(|confinement| confinement.access_for_model(&path) >= needed),
        }
    }
}

/// Only ever for this once: a lasting choice would be kept in the owner's own settings.
pub fn response(options: &Value, is_granted: bool) -> Value {
    let wanted = if is_granted { "allow_once" } else { "reject_once" };
    match options.as_array().into_iter().flatten().find(|option| option["kind"] == wanted) {
        Some(option) => json!({ "outcome": { "outcome": "selected", "optionId": option["optionId"] } }),
        None => json!({ "outcome": { "outcome": "cancelled" } }),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_request_about_files_stays_inside_the_folder() {
        let top = tempfile::tempdir().unwrap();
        let folder = top.path().canonicalize().unwrap().join("job");
        std::fs::create_dir_all(folder.join("home")).unwrap();
        std::os::unix::fs::symlink(top.path(), folder.join("out")).unwrap();
        std::os::unix::fs::symlink(top.path().join("absent"), folder.join("dangling")).unwrap();
        let rules = Rules {
            mode: Mode::Write,
            allowed: vec![Allowance::Edit],
            home: &folder.join("home"),
            handed: &folder.join("none"),
            folder: folder.clone(),
            confinement: None,
        };
        let edit =
            |path: &str| rules.objection(&json!({"kind": "edit", "locations": [{"path": "fine"}, {"path": path}]}));
        assert_eq!(edit("new/deep/file.rs"), None);
        for path in [
            "../x",
            "/etc/x",
            "out/x",
            "dangling",
            "new/../../x",
            ".git/config",
            "a/.GIT/x",
            "home/.env",
            "~/x",
            ".Claude/settings.json",
        ] {
            assert!(edit(path).is_some(), "{path}");
        }
        assert!(rules.objection(&json!({"kind": "edit"})).is_some());
        assert!(rules.objection(&json!({"kind": "execute"})).is_some());
        assert_eq!(rules.objection(&json!({"kind": "search"})), None);
    }
}
