//! The files that a question names: which of them a model may be shown, and how much of each.

mod labelled;

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::Regex;

use super::{Worker, background::Handed};
use crate::domain::{jobs::prompt, secrets::MASK, text};

/// Matched against each part of a path.
static CREDENTIALS: LazyLock<Regex> = LazyLock::new(|| {
    let names = r"(?ix)^(
        \.env(rc|[._-].*)? | .*\.env | \.(git|ssh|aws|azure|gnupg|kube|docker|codex|hermes)
        | [._](netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials|my\.cnf|dev\.vars) | id_(rsa|dsa|ecdsa|ed25519).*
        | .*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfvars) | \.?credentials
        | (auth|token|\.?credentials|secrets?|client_secret.*|service[-_]?account.*)\.(json|ya?ml|toml|ini|txt|xml)
    )$";
    Regex::new(names).expect("the pattern is valid")
});

fn holds_credentials(path: &Path) -> bool {
    let is_sample = |name: &str| [".example", ".sample", ".template"].iter().any(|ending| name.ends_with(ending));
    path.iter().map(|part| part.to_string_lossy()).any(|name| CREDENTIALS.is_match(&name) && !is_sample(&name))
}

/// Prompt sections, and what is missing from them.
#[derive(Default)]
pub struct Attachments {
    pub text: String,
    pub left_out: Vec<String>,
}

impl Worker {
    /// Follows links, so that one cannot lead out of the root.
    pub(super) fn resolve(&self, root: &Path, from: &Path, given: &str) -> Result<PathBuf, &'static str> {
        let home = &self.settings.home;
        // One answer for both, so that a caller cannot map the rest of the disk.
        let missing = "not found inside the worker's root";
        let path = dunce::canonicalize(from.join(given))
            .or_else(|_| dunce::canonicalize(root.join(given)))
            .map_err(|_| missing)?;
        let inside = path.strip_prefix(root).map_err(|_| missing)?;
        let is_the_rooms = path.starts_with(home) && (!root.starts_with(home) || path.parent() == Some(home));
        if is_the_rooms
            || holds_credentials(inside)
            || Path::new(given).file_name().is_some_and(|name| holds_credentials(name.as_ref()))
        {
            return Err("may hold credentials");
        }
        Ok(path)
    }

    /// Paths, for a back end that opens them itself.
    pub(super) fn name_files(&self, root: &Path, cwd: &Path, names: &[String]) -> Attachments {
        let mut paths = Vec::new();
        let mut left_out = Vec::new();
        for name in names {
            match self.resolve(root, cwd, name) {
                Ok(path) => paths.push(path.strip_prefix(cwd).unwrap_or(&path).display().to_string()),
                Err(reason) => left_out.push(format!("{name}: {reason}")),
            }
        }
        let text =
            if paths.is_empty() { String::new() } else { prompt::section("Files to read", &prompt::list(paths)) };
        Attachments { text, left_out }
    }

    /// Contents, within `budget` characters. Short files come whole, and long ones share the rest evenly.
    pub(super) fn read_files(&self, cwd: &Path, names: &[String], handed: &[Handed], mut budget: usize) -> Attachments {
        let mut attachments = Attachments::default();
        let mut files = Vec::new();
        let named = names.iter().map(|name| (name, self.resolve(self.root(), cwd, name)));
        for (name, path) in named.chain(handed.iter().map(|file| (&file.label, Ok(file.path.clone())))) {
            match path.and_then(|path| Ok((read_text(&path, budget)?, path))) {
                Ok((original, path)) => {
                    let content = labelled::mask(&path, &self.mask(&original));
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
            let shown = text::head(content, share);
            let fence = "`".repeat(shown.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
            attachments.text += &prompt::section(&format!("File {name}"), &format!("{fence}\n{shown}\n{fence}"));
        }
        attachments
    }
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
