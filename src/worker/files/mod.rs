//! The files that a question names: which of them a model may be shown, and how much of each.

mod labelled;

use std::{
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
};

use regex::regex;

use super::{Worker, workspace::Workspace};
use crate::{
    domain::{
        jobs::{brief::Attachments, prompt},
        secrets::MASK,
        text,
    },
    system::platform,
};

fn holds_credentials(path: &Path) -> bool {
    // It is matched against each part of the path.
    let credentials = regex!(
        r"(?ix)^(
        \.env(rc|[._-].*)? | .*\.env | \.(git|ssh|aws|azure|gnupg|kube|docker|codex|hermes)
        | [._](netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials|my\.cnf|dev\.vars) | id_(rsa|dsa|ecdsa|ed25519).*
        | .*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfvars) | \.?credentials
        | (auth|token|\.?credentials|secrets?|client_secret.*|service[-_]?account.*)\.(json|ya?ml|toml|ini|txt|xml)
    )$"
    );
    let is_sample = |name: &str| [".example", ".sample", ".template"].iter().any(|ending| name.ends_with(ending));
    path.iter().map(|part| part.to_string_lossy()).any(|name| credentials.is_match(&name) && !is_sample(&name))
}

/// A file of the room's, on disk for the length of the job.
pub struct Handed {
    pub label: String,
    pub path: PathBuf,
}

impl Worker {
    /// Follows links, so that one cannot lead out of the root.
    pub(super) fn resolve(&self, root: &Path, from: &Path, given: &str) -> Result<PathBuf, &'static str> {
        // One answer for both, so that a caller cannot map the rest of the disk.
        let missing = "not found inside the worker's root";
        let path = dunce::canonicalize(from.join(given))
            .or_else(|_| dunce::canonicalize(root.join(given)))
            .map_err(|_| missing)?;
        let inside = path.strip_prefix(root).map_err(|_| missing)?;
        if self.is_the_rooms(root, &path)
            || holds_credentials(inside)
            || Path::new(given).file_name().is_some_and(|name| holds_credentials(name.as_ref()))
        {
            return Err("may hold credentials");
        }
        Ok(path)
    }

    /// Whether the path is one of the home's own. A root may lie inside the home.
    pub(super) fn is_the_rooms(&self, root: &Path, path: &Path) -> bool {
        let home = &self.host.home;
        path.starts_with(home) && (!root.starts_with(home) || path.parent() == Some(home))
    }

    /// Paths, for a back end that opens them itself.
    pub(super) fn name_files(&self, workspace: &Workspace, names: &[String]) -> Attachments {
        let cwd = workspace.path_in_checkout(&workspace.cwd);
        let mut paths = Vec::new();
        let mut left_out = Vec::new();
        for name in names {
            match self.resolve(&workspace.root, &workspace.cwd, name).and_then(|path| provide(workspace, &path)) {
                Ok(path) => paths.push(path.strip_prefix(&cwd).unwrap_or(&path).display().to_string()),
                Err(reason) => left_out.push(format!("{name}: {reason}")),
            }
        }
        let handed = workspace.handed.iter().map(|file| format!("{}: {}", file.label, file.path.display())).collect();
        let lists: [(_, Vec<_>); 2] = [("Files to read", paths), ("Files from the room", handed)];
        let lists = lists.into_iter().filter(|(_, paths)| !paths.is_empty());
        let text = lists.map(|(heading, paths)| prompt::section(heading, &prompt::list(paths))).collect();
        Attachments { text, left_out }
    }

    /// Contents, within `budget` characters. Short files come whole, and long ones share the rest evenly.
    pub(super) fn read_files(&self, workspace: &Workspace, names: &[String], mut budget: usize) -> Attachments {
        let mut attachments = Attachments::default();
        let mut files = Vec::new();
        let named = names.iter().map(|name| (name, self.resolve(&workspace.root, &workspace.cwd, name)));
        for (name, path) in named.chain(workspace.handed.iter().map(|file| (&file.label, Ok(file.path.clone())))) {
            match path.and_then(|path| Ok((read_text(&path, budget)?, path))) {
                Ok((original, path)) => {
                    let content = labelled::mask(&path, &self.host.mask(&original));
                    if content != original {
                        let count = content.matches(MASK).count().saturating_sub(original.matches(MASK).count());
                        attachments.left_out.push(format!("{name}: {count} possible secret(s), replaced by {MASK}"));
                    }
                    files.push((content.chars().count(), name, content));
                }
                Err(reason) => attachments.left_out.push(format!("{name}: {reason}")),
            }
        }
        files.sort();
        for (at, (length, name, content)) in files.iter().enumerate() {
            let share = (budget / (files.len() - at)).min(*length);
            budget -= share;
            if share < *length {
                attachments.left_out.push(format!("{name}: cut after {share} characters, to fit the context budget"));
            }
            attachments.text += &prompt::section(&format!("File {name}"), &prompt::fenced(text::head(content, share)));
        }
        attachments
    }
}

/// Where the model finds one of the owner's files. A checkout lacks those that git ignores, so one that is named is copied.
fn provide(workspace: &Workspace, path: &Path) -> Result<PathBuf, &'static str> {
    let place = workspace.path_in_checkout(path);
    if place.exists() {
        return Ok(place);
    }
    if !path.is_file() {
        return Err("git ignores this folder; name the files in it");
    }
    // Creating the file fails if a job has left a link in its place.
    let copying = workspace.make_folder(platform::folder_of(&place));
    let copying = copying.and_then(|()| io::copy(&mut fs::File::open(path)?, &mut fs::File::create_new(&place)?));
    copying.map(|_| place).map_err(|_| "cannot be read")
}

/// UTF-8, or what a byte order mark names.
fn read_text(path: &Path, budget: usize) -> Result<String, &'static str> {
    if !path.is_file() {
        return Err("not a file; name the files in it");
    }
    // Well past the budget, so that the cut never falls inside a secret that has not been masked.
    let most = (budget as u64).saturating_mul(4).saturating_add(1 << 16);
    let mut bytes = Vec::new();
    fs::File::open(path).and_then(|file| file.take(most).read_to_end(&mut bytes)).map_err(|_| "cannot be read")?;
    let mut decoder = encoding_rs::UTF_8.new_decoder();
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).ok_or("cannot be read")?);
    // Our own cut may fall inside a character.
    let is_whole = (bytes.len() as u64) < most;
    let (_, _, has_errors) = decoder.decode_to_string(&bytes, &mut text, is_whole);
    if has_errors || text.contains('\0') {
        return Err("not text in UTF-8, or in UTF-16 with a byte order mark");
    }
    Ok(text)
}
