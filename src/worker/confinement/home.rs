//! A job's own home folder. It looks like the owner's as far as the job may see that, and is removed after the run.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::environment::{self, OWNERS_PLACES, Variables};
use crate::{
    config::grants::lies_in,
    system::{
        decode, platform,
        sandbox::{Access, Policy},
    },
};

/// These outlast the run, in the project's own cache.
const CACHES: [&str; 10] = [
    ".cache",
    ".npm",
    ".cargo/registry",
    ".cargo/git",
    ".yarn/berry",
    ".bun/install/cache",
    "go/pkg",
    ".m2/repository",
    ".gradle/caches",
    ".gradle/wrapper",
];
/// Jobs that run at once must share the locks of the cache that they share.
const CACHE_LOCKS: [&str; 2] = [".cargo/.package-cache", ".cargo/.package-cache-mutate"];
/// These name the owner's mirrors and versions. They are copied without their secrets.
const BUILD_SETTINGS: [&str; 10] = [
    ".npmrc",
    ".yarnrc.yml",
    ".cargo/config",
    ".cargo/config.toml",
    ".config/pip/pip.conf",
    ".pip/pip.conf",
    ".config/uv/uv.toml",
    ".config/go/env",
    ".config/mise/config.toml",
    ".tool-versions",
];
/// Cargo's settings that would lead a build out of the sandbox, each with the variable that overrides it.
const LEADING_OUT: [(&str, &str, &str); 3] = [
    ("target-dir", "CARGO_TARGET_DIR", "target"),
    ("build-dir", "CARGO_BUILD_BUILD_DIR", "target"),
    ("rustc-wrapper", "RUSTC_WRAPPER", ""),
];

pub(super) struct Home {
    pub folder: PathBuf,
    pub owners: PathBuf,
}

impl Home {
    /// Comes before any job has run, so no link of a job's can be in the way. `reachable` are the paths that the job
    /// may reach, and `granted` those of them that the owner gave.
    pub fn furnish(&self, granted: &[&PathBuf], reachable: &[PathBuf], cache: &Path) -> io::Result<()> {
        self.link_all(granted.iter().copied())?;
        for name in CACHES.into_iter().chain(CACHE_LOCKS) {
            let kept = cache.join(name.trim_start_matches('.').replace('/', "-"));
            // These fail if it is there already, and follow no link that an earlier job has left.
            let _ = if CACHES.contains(&name) { fs::create_dir(&kept) } else { fs::File::create_new(&kept).map(drop) };
            self.add(name, |place| platform::link(&kept, place))?;
        }
        self.link_all(reachable)
    }

    /// Some tools find the owner's own file from below, so one that has no secret may be read there too.
    pub fn copy_build_settings(&self, policy: &mut Policy, checkouts: &Path) -> io::Result<()> {
        for name in BUILD_SETTINGS {
            let original = self.owners.join(name);
            let Ok(settings) = decode::file(&original) else { continue };
            let is_cargos = name.starts_with(".cargo");
            let copy = without_secrets(&settings, is_cargos || name.ends_with(".toml"));
            if copy == settings {
                policy.allow(&original, Access::Read);
            }
            if is_cargos {
                let overrides = LEADING_OUT.iter().filter(|(setting, ..)| settings.contains(setting));
                policy.environment.extend(overrides.map(|(_, name, value)| (name.to_string(), value.into())));
                // Cargo would join the lists of the two files.
                if copy == settings && lies_in(checkouts, &self.owners) {
                    continue;
                }
            }
            self.write(name, &copy)?;
        }
        Ok(())
    }

    fn link_all<'a>(&self, paths: impl IntoIterator<Item = &'a PathBuf>) -> io::Result<()> {
        let mut paths = Vec::from_iter(paths);
        paths.sort();
        for path in paths.into_iter().filter(|path| path.exists()) {
            match path.strip_prefix(&self.owners) {
                Ok(name) if *path == self.owners => self.link_all(&platform::entries_of(&self.owners.join(name)))?,
                Ok(name) => self.add(name, |place| platform::link(path, place))?,
                Err(_) => {}
            }
        }
        Ok(())
    }

    pub fn write(&self, name: &str, content: &str) -> io::Result<()> {
        self.add(name, |place| fs::write(place, content))
    }

    /// What came first stays. Nothing is made through a link, since that would be in the owner's folders.
    fn add(&self, name: impl AsRef<Path>, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        let place = self.folder.join(&name);
        let is_plain = name.as_ref().components().all(|part| matches!(part, std::path::Component::Normal(_)));
        if !is_plain || place.exists() || name.as_ref().ancestors().any(|above| self.folder.join(above).is_symlink()) {
            return Ok(());
        }
        fs::create_dir_all(platform::folder_of(&place)).and_then(|()| make(&place))
    }

    /// Points the variables at this home.
    pub fn enter(&self, variables: &mut Variables, cache: &Path, temporary: &Path) -> io::Result<()> {
        variables.retain(|name, _| !OWNERS_PLACES.is_match(name));
        variables.insert("HOME".into(), self.folder.clone().into());
        // Some caches hold their own path, which must then be the same in the next run.
        let caches = fs::read_link(self.folder.join(".cache")).unwrap_or_else(|_| cache.into());
        variables.insert("XDG_CACHE_HOME".into(), caches.into());
        // Java reads neither `HOME` nor `TMPDIR`.
        let java = format!(" -Duser.home=\"{}\" -Djava.io.tmpdir=\"{}\"", self.folder.display(), temporary.display());
        variables.entry("JAVA_TOOL_OPTIONS".into()).or_default().push(java);
        // Agents run their commands in a login shell, and some systems' profile then resets the PATH.
        let path = variables.get("PATH").map(|path| path.to_string_lossy());
        let profile = path.map(|path| format!("export PATH={}\n", shell_words::quote(&path))).unwrap_or_default();
        [".profile", ".zprofile"].into_iter().try_for_each(|name| self.write(name, &profile))
    }
}

/// A file that has none stays as it is. One that is not TOML has one setting to a line.
fn without_secrets(settings: &str, is_toml: bool) -> String {
    if is_toml && let Ok(whole) = settings.parse::<toml::Table>() {
        let mut kept = whole.clone();
        drop_secrets(&mut kept);
        return if kept == whole { settings.into() } else { kept.to_string() };
    }
    let is_kept = |line: &&str| {
        let name = line.split_once('=').or_else(|| line.split_once(':')).map_or("", |(name, _)| name.trim());
        !environment::is_secret(name, line)
    };
    settings.split_inclusive('\n').filter(is_kept).collect()
}

fn drop_secrets(table: &mut toml::Table) {
    table.retain(|name, value| match value {
        toml::Value::Table(inner) => {
            drop_secrets(inner);
            true
        }
        // An index without its address would be invalid, so it goes whole.
        toml::Value::Array(items) => {
            items.retain(|item| !environment::is_secret(name, &item.to_string()));
            true
        }
        other => !environment::is_secret(name, other.as_str().unwrap_or_default()),
    });
}

#[cfg(test)]
mod tests {
    #[test]
    fn toml_stays_valid_without_its_credentials() {
        let harmless = "# Mine\n[registry]\nglobal-credential-providers = [\n  'cargo:token',\n]\n";
        assert_eq!(super::without_secrets(harmless, true), harmless);
        let given =
            "[[index]]\nurl = 'https://me:abc@a.example'\n[[index]]\nurl = 'https://b.example'\n[auth]\ntoken = 'abc'";
        assert_eq!(super::without_secrets(given, true), "[auth]\n\n[[index]]\nurl = \"https://b.example\"\n");
    }

    #[test]
    fn build_settings_keep_their_mirrors_and_lose_their_credentials() {
        let kept =
            "registry=https://mirror.example/npm/\r\n[registries.auth]\nindex = 'sparse+https://mirror.example/'\n";
        let lost = "//mirror.example/:_authToken=abc\n_auth = abc\n  npmAuthToken: abc\ntoken = 'abc'\n\
            index-url = https://me:abc@mirror.example/simple\n    https://abc@mirror.example/\n";
        assert_eq!(super::without_secrets(&format!("{lost}{kept}"), false), kept);
    }
}
