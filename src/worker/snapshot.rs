//! The state of a folder under git.
//!
//! It holds a digest of each file's bytes, because `git status` looks the same after a second edit to a dirty file,
//! and can be told to overlook one. None of the commands used here reads a file through a filter.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::{self, BufRead},
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::{
    system::platform::{self, Stamp},
    worker::git::{self, Git, Repository, records},
};

/// A folder in a repository's working tree.
#[derive(Clone)]
pub struct Area {
    pub repository: Repository,
    folder: PathBuf,
    /// The room's home, which changes by itself.
    skipped: Option<PathBuf>,
}

/// A state for each file that git does not ignore, and under `.git/` for the repository itself.
///
/// Part of the journal's format, as a map from names to digests.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Snapshot {
    states: BTreeMap<Name, State>,
    /// What could not be read.
    #[serde(skip)]
    pub unverified: BTreeSet<Name>,
}

/// A path from the area's folder.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", from = "String")]
pub struct Name(pub Vec<u8>);

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
struct State {
    digest: [u8; 16],
    /// While the file has this stamp, it need not be read again.
    stamp: Option<Stamp>,
}

/// The paths in an area, and the state of the repositories that they belong to.
#[derive(Default)]
struct Listing {
    files: Vec<(Name, io::Result<fs::Metadata>)>,
    git: Snapshot,
}

impl Area {
    /// `folder` and `home` are canonical.
    pub fn find(folder: &Path, home: &Path) -> Result<Self> {
        let repository = Repository::containing(folder)?;
        let skipped = (!folder.starts_with(home)).then(|| home.to_owned());
        let area = Self { repository, folder: folder.into(), skipped };
        if folder != area.repository.top() {
            ensure!(!area.git().args(["check-ignore", "--quiet", "."]).attempt()?.status.success(), "git ignores it");
        }
        Ok(area)
    }

    pub fn whole(repository: Repository) -> Self {
        Self { folder: repository.top().into(), repository, skipped: None }
    }

    /// The same repository, from its top.
    pub fn widened(&self) -> Self {
        Self { folder: self.repository.top().into(), ..self.clone() }
    }

    /// The folder's path from the top of the repository: empty, or ending in a slash.
    pub fn prefix(&self) -> Vec<u8> {
        let parts = self.folder.strip_prefix(self.repository.top()).into_iter().flatten();
        parts.flat_map(|part| [part.as_encoded_bytes(), b"/"].concat()).collect()
    }

    /// A path from the top of the repository, as it is named from this folder.
    pub fn name_of(&self, path: &str) -> String {
        path.strip_prefix(&*String::from_utf8_lossy(&self.prefix())).unwrap_or(path).into()
    }

    /// The names of its files, none of which is read.
    pub fn names(&self) -> Result<Vec<Name>> {
        let mut listing = Listing::default();
        self.list(b"", &mut listing)?;
        Ok(listing.files.into_iter().map(|(name, _)| name).collect())
    }

    /// Reads only the files that may have changed since `known` was taken.
    pub fn snapshot(&self, known: &Snapshot) -> Result<Snapshot> {
        let began = SystemTime::now();
        let mut listing = Listing::default();
        self.list(b"", &mut listing)?;
        let mut snapshot = listing.git;
        for (name, file) in listing.files {
            match (known.states.get(&name), &file) {
                (Some(state), Ok(file)) if state.stamp == Some(Stamp::of(file)) => {
                    snapshot.states.insert(name, *state);
                }
                _ => {
                    let path = self.folder.join(platform::path_from(&name.0));
                    snapshot.read(name, &path, file, began);
                }
            }
        }
        Ok(snapshot)
    }

    fn git(&self) -> Git {
        self.repository.git().arg("-C").path(&self.folder)
    }

    fn list(&self, prefix: &[u8], listing: &mut Listing) -> Result<()> {
        let name = |path: &[u8]| Name([prefix, path].concat());
        // Git looks for new files while we look at those that it knows.
        let (tracked, others) = std::thread::scope(|scope| {
            let others =
                scope.spawn(|| self.git().args(["ls-files", "-z", "--others", "--exclude-standard"]).attempt());
            let tracked = self.list_tracked(prefix, listing);
            (tracked, others.join())
        });
        tracked?;
        let others = others.map_err(|_| anyhow!("listing new files failed"))??;
        ensure!(others.status.success(), "{}", git::complaint(&others));
        for path in records(&others.stdout) {
            self.list_file(prefix, path, listing);
        }
        for line in String::from_utf8_lossy(&others.stderr).lines() {
            if let Some(warning) = line.strip_prefix("warning: could not open directory '")
                && let Some((folder, _)) = warning.rsplit_once("': ")
            {
                let folder = folder.as_bytes();
                listing.git.unverified.insert(name(folder.strip_prefix(&*self.prefix()).unwrap_or(folder)));
            }
        }
        self.note_repository(prefix, &mut listing.git)
    }

    fn list_tracked(&self, prefix: &[u8], listing: &mut Listing) -> Result<()> {
        let index = self.git().args(["ls-files", "-z", "--stage", "-v"]).run()?;
        listing.git.note(prefix, b"index", &index);
        for record in records(&index) {
            let path = record.splitn(2, |byte| *byte == b'\t').nth(1).context("an index entry has no path")?;
            self.list_file(prefix, path, listing);
        }
        Ok(())
    }

    fn list_file(&self, prefix: &[u8], path: &[u8], listing: &mut Listing) {
        let path = path.strip_suffix(b"/").unwrap_or(path);
        let location = self.folder.join(platform::path_from(path));
        if self.skipped.as_ref().is_some_and(|skipped| location.starts_with(skipped)) {
            return;
        }
        let name = Name([prefix, path].concat());
        let file = fs::symlink_metadata(&location);
        if file.as_ref().is_ok_and(fs::Metadata::is_dir) && location.join(".git").exists() {
            match self.list_nested(&location, &name, listing) {
                Ok(()) => return,
                Err(_) => listing.git.unverified.insert(name.clone()),
            };
        }
        listing.files.push((name, file));
    }

    fn list_nested(&self, folder: &Path, name: &Name, listing: &mut Listing) -> Result<()> {
        let repository = Repository::containing(folder)?;
        ensure!(repository.top() == folder, "it is no repository of its own");
        let nested = Self { repository, folder: folder.into(), skipped: self.skipped.clone() };
        nested.list(&[&name.0[..], b"/"].concat(), listing)
    }

    fn note_repository(&self, prefix: &[u8], snapshot: &mut Snapshot) -> Result<()> {
        // Both fail in states that are fine: before the first commit, and when detached.
        let commit = self.git().args(["rev-parse", "HEAD"]).attempt()?.stdout;
        let branch = self.git().args(["symbolic-ref", "HEAD"]).attempt()?.stdout;
        snapshot.note(prefix, b"HEAD", &[commit, branch].concat());
        let refs = self.git().args(["for-each-ref", "--format=%(refname) %(objectname)"]).run()?;
        for (name, target) in String::from_utf8_lossy(&refs).lines().filter_map(|line| line.split_once(' ')) {
            snapshot.note(prefix, name.as_bytes(), target.as_bytes());
        }

        let own_folder = self.repository.common_dir();
        let hooks = fs::read_dir(own_folder.join("hooks")).into_iter().flatten().flatten();
        let hooks = hooks.map(|hook| [b"hooks/", hook.file_name().as_encoded_bytes()].concat());
        for name in hooks.chain(["config", "info/exclude", "info/attributes"].map(Vec::from)) {
            let path = own_folder.join(platform::path_from(&name));
            snapshot.read(Name::in_git(prefix, &name), &path, fs::symlink_metadata(&path), SystemTime::now());
        }
        Ok(())
    }
}

impl Snapshot {
    pub fn changes_since(&self, before: &Self) -> BTreeSet<Name> {
        let mut changed = BTreeSet::new();
        // Both are sorted, so one pass is enough.
        let mut earlier = before.states.iter().peekable();
        for (name, state) in &self.states {
            while let Some((gone, _)) = earlier.next_if(|(other, _)| *other < name) {
                changed.insert(gone.clone());
            }
            if earlier.next_if(|(other, _)| *other == name).is_none_or(|(_, old)| old.digest != state.digest) {
                changed.insert(name.clone());
            }
        }
        changed.extend(earlier.map(|(gone, _)| gone.clone()));
        changed
    }

    pub fn has(&self, name: &Name) -> bool {
        self.states.contains_key(name)
    }

    /// Equal for files of equal content.
    pub fn digest(&self, name: &Name) -> Option<[u8; 16]> {
        self.states.get(name).map(|state| state.digest)
    }

    pub fn files(&self) -> impl Iterator<Item = &Name> {
        self.states.keys().filter(|name| !name.is_in_git())
    }

    fn note(&mut self, prefix: &[u8], name: &[u8], state: &[u8]) {
        let digest = finish(Sha256::new_with_prefix(state));
        self.states.insert(Name::in_git(prefix, name), State { digest, stamp: None });
    }

    fn read(&mut self, name: Name, path: &Path, file: io::Result<fs::Metadata>, listed_at: SystemTime) {
        let stamp = file.as_ref().ok().map(Stamp::of);
        let state = match file.and_then(|file| digest_of_file(path, &file)) {
            Ok(digest) => State { digest, stamp: stamp.filter(|stamp| stamp.predates(listed_at)) },
            Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => return,
            // Its stamp stands in for its content, so that a change still shows.
            Err(_) => {
                self.unverified.insert(name.clone());
                State { digest: finish(Sha256::new_with_prefix(format!("{stamp:?}"))), stamp: None }
            }
        };
        self.states.insert(name, state);
    }
}

impl Name {
    fn in_git(prefix: &[u8], name: &[u8]) -> Self {
        Self([prefix, b".git/", name].concat())
    }

    /// Whether it stands for a repository's state, and not for a file.
    pub fn is_in_git(&self) -> bool {
        self.0.split(|byte| *byte == b'/').any(|part| part == b".git")
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        String::from_utf8_lossy(&self.0).fmt(f)
    }
}

/// A name that is not UTF-8 is stored in hex after a NUL, which no path holds.
impl From<Name> for String {
    fn from(name: Name) -> Self {
        Self::from_utf8(name.0).unwrap_or_else(|other| format!("\0{}", hex::encode(other.as_bytes())))
    }
}

impl From<String> for Name {
    fn from(stored: String) -> Self {
        Self(stored.strip_prefix('\0').and_then(|bytes| hex::decode(bytes).ok()).unwrap_or_else(|| stored.into()))
    }
}

impl From<State> for String {
    fn from(state: State) -> Self {
        hex::encode(state.digest)
    }
}

impl TryFrom<String> for State {
    type Error = hex::FromHexError;

    fn try_from(stored: String) -> Result<Self, Self::Error> {
        Ok(Self { digest: hex::FromHex::from_hex(stored)?, stamp: None })
    }
}

fn finish(hasher: Sha256) -> [u8; 16] {
    let whole = hasher.finalize();
    std::array::from_fn(|at| whole[at])
}

fn digest_of_file(path: &Path, file: &fs::Metadata) -> io::Result<[u8; 16]> {
    let mut hasher =
        Sha256::new_with_prefix([file.is_symlink(), file.is_file(), platform::is_executable(file)].map(u8::from));
    if file.is_symlink() {
        hasher.update(fs::read_link(path)?.as_os_str().as_encoded_bytes());
    } else if file.is_file() {
        let mut content = io::BufReader::with_capacity(1 << 16, fs::File::open(path)?);
        while let chunk @ [_, ..] = content.fill_buf()? {
            hasher.update(chunk);
            let length = chunk.len();
            content.consume(length);
        }
    }
    Ok(finish(hasher))
}
