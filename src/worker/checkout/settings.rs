//! The git settings of a checkout: what a job is given of the owner's, and what is taken away again after it.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use anyhow::Result;
use regex::Regex;

use super::Checkout;
use crate::{
    system::{
        git::{self, Repository},
        platform,
    },
    worker::confinement::environment::{USER_IN_ADDRESS, holds_a_secret},
};

/// The settings with which git reads and commits files as it does for the owner. None helps to sign in anywhere.
static GIVEN: LazyLock<Regex> = LazyLock::new(|| {
    let keys = r"(?x) ^( user\.(name|email) | init\.defaultbranch | (filter|diff|merge)\..*
        | core\.(autocrlf|eol|filemode|ignorecase|symlinks|precomposeunicode|longpaths|whitespace)
        | remote\..*\.(url|fetch|promisor|partialclonefilter) | submodule\..*\.(url|active) | branch\..*\.(remote|merge) )$";
    Regex::new(keys).expect("the pattern is valid")
});
/// The entries of a `.git` folder that make git run a program, or read another repository.
const OBEYED: [&str; 4] = ["config", "config.worktree", "commondir", "hooks"];

fn without_users(text: &str) -> String {
    USER_IN_ADDRESS.replace_all(text, "$1$2").into_owned()
}

/// Returns those of the owner's settings that are given to jobs, and whose keys begin with one of `sections`, as a
/// file.
pub async fn given(owner: &Repository, sections: &[&str]) -> Result<String> {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"));
    let mut file = String::new();
    for record in owner.git().args(["config", "--list", "-z"]).paths().await? {
        let record = without_users(&git::show(&record));
        let (key, value) = record.split_once('\n').unwrap_or((&record, "true"));
        let is_given = GIVEN.is_match(key) && sections.iter().any(|section| key.starts_with(section));
        if is_given
            && !holds_a_secret(value)
            && let Some((section, name)) = key.rsplit_once('.')
        {
            let heading =
                section.split_once('.').map_or(section.into(), |(kind, which)| format!("{kind} {}", quoted(which)));
            file += &format!("[{heading}]\n\t{name} = {}\n", quoted(value));
        }
    }
    Ok(file)
}

pub async fn identity(owner: &Repository) -> Result<String> {
    given(owner, &["user.", "init."]).await
}

/// Finds the `.git` folders in `top` or below it, which may be a job's.
fn git_folders(top: &Path) -> Vec<PathBuf> {
    let mut folders = vec![top.to_owned()];
    let mut found = Vec::new();
    while let Some(folder) = folders.pop() {
        if platform::is_folder(&folder) {
            folders.extend(platform::entries_of(&folder));
            found.extend(fs::symlink_metadata(folder.join("HEAD")).is_ok().then_some(folder));
        }
    }
    found
}

/// Removes passwords from the addresses that fetching a submodule has written into the settings.
pub(super) fn forget_passwords(git_folder: &Path) -> Result<()> {
    for file in git_folders(git_folder).iter().map(|folder| folder.join("config")).filter(|file| file.exists()) {
        fs::write(&file, without_users(&fs::read_to_string(&file)?))?;
    }
    Ok(())
}

/// Renames what git would obey in each repository in a folder, so that the owner can safely look at a job's files.
pub fn disarm(top: &Path) -> std::io::Result<()> {
    // A folder that cannot be listed could hide one, and a `.git` that is a file or a link could lead anywhere.
    let pointers = platform::unlock_folders(top)?.into_iter().map(|folder| folder.join(".git"));
    let settings = git_folders(top).into_iter().flat_map(|folder| OBEYED.map(|name| folder.join(name)));
    for path in pointers.filter(|path| !platform::is_folder(path)).chain(settings) {
        if fs::symlink_metadata(&path).is_ok() {
            let aside = path.with_added_extension("disarmed");
            platform::remove_path(&aside).and_then(|()| fs::rename(&path, &aside))?;
        }
    }
    Ok(())
}

impl Checkout {
    /// Leaves the job's `.git` with only its own objects and refs, so that reading it runs nothing and leads nowhere.
    pub(super) fn reclaim_git_folder(&self) -> Result<()> {
        let own = self.record.folder.join(".git");
        let mut pending = vec![own.clone()];
        while let Some(path) = pending.pop() {
            match fs::symlink_metadata(&path) {
                Ok(entry) if entry.is_dir() => pending.extend(platform::entries_of(&path)),
                Ok(entry) if !entry.is_file() || path == own => fs::remove_file(&path)?,
                _ => {}
            }
        }
        // Git would look for a repository here first.
        platform::remove_path(&own.join(".git"))?;
        for name in OBEYED {
            platform::remove_path(&own.join(name))?;
        }
        self.repository.lend_objects_to(&own.join("objects"))?;
        let sha256 = "[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n";
        Ok(fs::write(own.join("config"), if self.record.start.base.len() == 64 { sha256 } else { "" })?)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::{fs, os::unix::fs::PermissionsExt};

    #[test]
    fn a_locked_folder_hides_no_repository_and_no_pointer_to_one_stays() {
        let top = tempfile::tempdir().unwrap();
        let path = |name: &str| top.path().join(name);
        fs::create_dir_all(path("locked/git")).unwrap();
        for name in ["locked/git/HEAD", "locked/git/config", ".git"] {
            fs::write(path(name), "").unwrap();
        }
        fs::set_permissions(path("locked"), fs::Permissions::from_mode(0o111)).unwrap();
        super::disarm(top.path()).unwrap();
        assert!(path("locked/git/config.disarmed").exists() && path(".git.disarmed").exists());
    }
}
