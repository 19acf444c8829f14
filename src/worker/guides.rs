//! The repository's instructions for agents. An agent that is told to distrust a folder's settings ignores these too.

use std::path::Path;

use anyhow::Result;

use super::{Worker, confinement::Vendor};
use crate::{
    domain::{jobs::changes::ObjectId, text},
    system::{decode, git::Repository},
};

const FOR_ALL: &str = "AGENTS.md";
/// Each file is cut to this many characters.
const LONGEST: usize = 32_000;

/// Each file's name, and its text.
pub type Guides = Vec<(String, String)>;

/// Returns the files that this vendor's agent should know, and does not load by itself.
fn unread_by(vendor: Option<Vendor>, root: &Path) -> &'static [&'static str] {
    match vendor {
        Some(Vendor::Claude) => &[FOR_ALL, "CLAUDE.md", ".claude/CLAUDE.md"],
        Some(Vendor::Gemini) => &[FOR_ALL, "GEMINI.md"],
        // Hermes loads one file, and prefers its own.
        Some(Vendor::Hermes) if [".hermes.md", "HERMES.md"].iter().any(|own| root.join(own).exists()) => &[FOR_ALL],
        Some(Vendor::Codex | Vendor::Hermes) => &[],
        None => &[FOR_ALL],
    }
}

impl Worker {
    /// Reads the guides from the owner's commit, so that no job writes the rules for its own review.
    pub(super) async fn guides_at(&self, repository: &Repository, commit: &ObjectId, root: &Path) -> Result<Guides> {
        let inside = root.strip_prefix(repository.top()).unwrap_or(Path::new(""));
        let inside: String = inside.iter().map(|part| format!("{}/", part.display())).collect();
        let in_both = |name: &&str| [name.to_string(), format!("{inside}{name}")];
        let names: Vec<String> = unread_by(self.settings.backend.vendor(), root).iter().flat_map(in_both).collect();
        Ok(self.each_once(repository.files_at(commit, &names).await?))
    }

    /// Reads the guides from the root, for a job that has no checkout.
    pub(super) fn guides_in(&self, root: &Path) -> Guides {
        let read = |name: &&str| Some((name.to_string(), std::fs::read(self.resolve(root, root, name).ok()?).ok()?));
        self.each_once(unread_by(self.settings.backend.vendor(), root).iter().filter_map(read))
    }

    /// Drops repeats, since a vendor's file is often a link to the common one, a copy of it, or a line that imports it.
    fn each_once(&self, files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Guides {
        let mut guides = Guides::new();
        for (name, bytes) in files {
            let whole = decode::lossy(&bytes);
            let is_import = |line: &&str| {
                line.trim().strip_prefix('@').is_some_and(|path| path.trim_start_matches("./") == FOR_ALL)
            };
            let own = self.host.mask(&whole.lines().filter(|line| !is_import(line)).collect::<Vec<_>>().join("\n"));
            let mut rules = text::head(own.trim(), LONGEST).to_owned();
            if rules.len() < own.trim().len() {
                rules += "\n\n[The rest is in the file.]";
            }
            if !rules.is_empty() && guides.iter().all(|(_, known)| *known != rules) {
                guides.push((name, rules));
            }
        }
        guides
    }
}
