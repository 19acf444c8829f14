//! Naming the grant that a failed job lacked.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use regex::regex;

use super::{Confinement, Vendor};
use crate::{
    config::grants::{self, option_for},
    domain::{jobs::run::ErrorType, text},
    system::{platform, sandbox::Access},
    worker::backends::Fault,
};

const MOST_NAMED: usize = 5;
/// In characters, of each of a fault's texts.
const MOST_READ: usize = 20_000;

impl Confinement {
    /// Adds to a failure which grants would open the paths and variables that it mentions.
    pub fn explain(&self, mut fault: Fault) -> Fault {
        let said = [&fault.message, &fault.partial].map(|said| text::head(said, MOST_READ)).join("\n");
        // A hidden path looks absent under bubblewrap, and forbidden under Landlock.
        let refusal = regex!(
            "(?i)permission denied|not permitted|read-only file|no such file|not found|cannot find|nonexistent\
            |does not exist|EACCES|EPERM|EROFS|ENOENT|os error (1|2|13|30)\\b"
        );
        // In quotes, or up to a colon, a path may have spaces.
        let any_path = regex!(r#"(?:^|[\s'"`‘(=])(~?/[^'"`’:\n]+)"#);
        let mut advice = BTreeSet::new();
        if self.sandbox.is_some() && refusal.is_match(&said) {
            let paths = any_path.captures_iter(&said).filter_map(|found| self.meant_by(found.get(1)?.as_str()));
            advice.extend(paths.filter_map(|path| self.grant_for(&path, &said)));
        }
        let words: BTreeSet<&str> = said.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').collect();
        let is_signed_out = fault.kind == ErrorType::NotSignedIn && self.vendor.is_none();
        let is_missed = |name: &&String| words.contains(name.as_str()) || (is_signed_out && name.ends_with("_API_KEY"));
        let dropped =
            self.variables.keys().filter(|name| name.len() > 2 && !self.policy.environment.contains_key(*name));
        advice.extend(dropped.filter(is_missed).map(|name| format!("`--env {name}`")));
        if !advice.is_empty() {
            let advice = Vec::from_iter(advice.into_iter().take(MOST_NAMED)).join(", ");
            fault.message +=
                &format!("\n\nThe job may lack a grant, which the owner can give its worker or project: {advice}.");
        }
        if fault.kind == ErrorType::NotSignedIn && self.sandbox.is_some() {
            fault.message += match self.vendor {
                Some(Vendor::Claude) => {
                    "\n\nA job cannot reach the keychain. If the login is there, run `claude setup-token`, and put \
                     the token in the room's .env as CLAUDE_CODE_OAUTH_TOKEN."
                }
                Some(_) => "\n\nA job gets its agent's keys and login file, but cannot reach the desktop's keyring.",
                None => "\n\nIf the program keeps its login in the home folder, grant that place with `--allow-write`.",
            };
        }
        fault
    }

    /// The owner's path that these words begin with: one that exists, or a new name in a folder that does.
    fn meant_by(&self, words: &str) -> Option<PathBuf> {
        let in_owners_home = |words: &str| {
            let path = Path::new(words.trim_end_matches(['.', ',', ')', ' ']));
            let inside = path.strip_prefix(&self.home.folder).or_else(|_| path.strip_prefix("~"));
            inside.map_or_else(|_| path.to_owned(), |inside| self.home.owners.join(inside))
        };
        let ends = words.match_indices(' ').map(|(at, _)| at).chain([words.len()]).take(10);
        let candidates: Vec<PathBuf> = ends.map(|end| in_owners_home(&words[..end])).collect();
        let existing = candidates.iter().rfind(|path| path.exists());
        existing.or(candidates.iter().find(|path| platform::folder_of(path).exists())).cloned()
    }

    fn grant_for(&self, path: &Path, said: &str) -> Option<String> {
        let is_write = ["read-only", "erofs", "creat", "writ", "touch", "mkdir"]
            .iter()
            .any(|word| said.to_lowercase().contains(word));
        let place = if path.exists() || !is_write { path } else { platform::folder_of(path) };
        let real = dunce::canonicalize(place).ok()?;
        // Nobody should be told to open these.
        let is_wide = self.home.owners.starts_with(&real) || ["/dev", "/proc"].iter().any(|top| real.starts_with(top));
        if is_wide || grants::lies_in(place, &self.room_home) || grants::lies_in(place, &self.checkouts) {
            return None;
        }
        match self.policy.access(&real) {
            Access::Hidden if !is_write => Some(format!("`{}`", option_for("read", place))),
            Access::Hidden => Some(format!("`{}`", option_for("write", place))),
            // A failure names the programs that ran, and nobody meant to write those.
            Access::Read if is_write && real.starts_with(&self.home.owners) && !path.is_file() => {
                Some(format!("`{}`", option_for("write", place)))
            }
            Access::Read | Access::Write => None,
        }
    }
}
