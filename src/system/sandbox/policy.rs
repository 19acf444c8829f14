//! What a confined program may reach.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use crate::system::platform;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::EnumString, strum::IntoStaticStr)]
pub enum Access {
    Hidden,
    Read,
    Write,
}

/// A path is judged by the rule for it, or else by that of the nearest folder above it. Without one it is hidden.
#[derive(Clone, Default)]
pub struct Policy {
    /// The paths are canonical, so a folder sorts before all that is in it.
    pub(super) rules: BTreeMap<PathBuf, Access>,
    /// The links through which allowed paths were named, each with its target.
    pub(super) links: BTreeMap<PathBuf, PathBuf>,
    /// The program's whole environment.
    pub environment: BTreeMap<String, OsString>,
}

impl Policy {
    /// Lets a program run, and read the system.
    pub fn of_system() -> Self {
        let mut policy = Self::default();
        for path in platform::SYSTEM_PATHS {
            policy.allow(Path::new(path), Access::Read);
        }
        for path in platform::system_secrets() {
            policy.hide(Path::new(path));
        }
        policy
    }

    pub fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|above| self.rules.get(above).copied()).unwrap_or(Access::Hidden)
    }

    /// Opens a path, but for what is hidden inside it. A path that does not exist is passed over.
    pub fn allow(&mut self, path: &Path, access: Access) {
        let Ok(real) = dunce::canonicalize(path) else { return };
        self.note_links(path);
        let access = access.max(self.access(&real));
        self.rules.insert(real, access);
    }

    /// Closes a path, but for what is allowed inside it.
    pub fn hide(&mut self, path: &Path) {
        if let Ok(real) = dunce::canonicalize(path) {
            self.rules.insert(real, Access::Hidden);
        }
    }

    /// Opens a path with all that is in it.
    pub fn grant(&mut self, path: &Path, access: Access) {
        if let Ok(real) = dunce::canonicalize(path) {
            self.rules.retain(|inner, rule| !inner.starts_with(&real) || *rule > access);
        }
        self.allow(path, access);
    }

    /// The rules that change anything, each folder before what is in it.
    pub(super) fn changes(&self) -> impl Iterator<Item = (&Path, Access)> {
        let rules = self.rules.iter().map(|(path, access)| (path.as_path(), *access));
        rules.filter(|(path, access)| self.access_around(path) != *access)
    }

    /// That of the folder which holds the path.
    pub(super) fn access_around(&self, path: &Path) -> Access {
        path.parent().map_or(Access::Hidden, |parent| self.access(parent))
    }

    /// The path resolves, so following its links comes to an end.
    fn note_links(&mut self, path: &Path) {
        for above in path.ancestors() {
            if let (Ok(target), Some(name)) = (fs::read_link(above), above.file_name())
                && let Ok(folder) = dunce::canonicalize(platform::folder_of(above))
                && self.links.insert(folder.join(name), target.clone()).is_none()
            {
                self.note_links(&folder.join(target));
            }
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::{Access::*, *};

    #[test]
    fn the_nearest_rule_decides_and_only_a_grant_opens_what_is_hidden_inside() {
        let top = tempfile::tempdir().unwrap();
        let path = |name: &str| top.path().canonicalize().unwrap().join(name);
        fs::create_dir_all(path("home/code/objects")).unwrap();
        let mut policy = Policy::default();
        policy.allow(&path("home/code/objects"), Read);
        policy.hide(&path("home/code"));
        let seen = |policy: &Policy| {
            ["other", "home/a", "home/code/a", "home/code/objects/a"].map(path).map(|path| policy.access(&path))
        };
        assert_eq!(seen(&policy), [Hidden, Hidden, Hidden, Read]);
        policy.allow(&path("home"), Write);
        assert_eq!(seen(&policy), [Hidden, Write, Hidden, Read]);
        policy.grant(&path("home"), Write);
        policy.allow(&path("home/code"), Read);
        assert_eq!(seen(&policy), [Hidden, Write, Write, Write]);
    }
}
