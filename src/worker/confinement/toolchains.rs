//! Where the programs that a job runs are installed, beyond the system's own folders.

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use super::environment::{LOCATIONS, Variables};
use crate::system::{decode, platform};

/// In the home folder. Where a tool keeps credentials beside its programs, only the programs are listed.
const IN_HOME: &[&str] = &[
    ".rustup",
    ".cargo/bin",
    ".cargo/env",
    ".nvm",
    ".volta",
    ".fnm",
    ".bun/bin",
    ".bun/install/global",
    ".deno/bin",
    ".pyenv",
    ".rbenv",
    ".rvm",
    ".asdf",
    ".sdkman",
    ".jdks",
    ".ghcup",
    ".opam",
    ".nix-profile",
    "go/bin",
    "sdk",
    "miniconda3",
    "anaconda3",
    "miniforge3",
    "micromamba",
    ".conda/envs",
    ".pixi",
    ".local/bin",
    ".local/lib",
    ".local/pipx",
    ".local/share/pipx",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".local/share/mise",
    ".local/share/fnm",
    ".local/share/pnpm",
    ".local/share/gem/ruby",
    ".local/share/pypoetry",
    ".local/state/fnm_multishells",
    ".config/nvm",
    ".config/git/ignore",
    ".config/git/attributes",
    "Library/Python",
];
/// Tools look for these in every folder above a checkout, and under Landlock fail on one that they cannot read.
const FOUND_FROM_BELOW: [&str; 7] = [
    ".editorconfig",
    ".python-version",
    ".node-version",
    ".nvmrc",
    ".ruby-version",
    "package.json",
    "rust-toolchain.toml",
];
/// What the programs in a `bin` folder load from beside it.
const BESIDE_BIN: [&str; 5] = ["lib", "lib64", "libexec", "include", "pyvenv.cfg"];
/// An interpreter may be a script too.
const MOST_INTERPRETERS: usize = 4;

/// Those that any build may need. They need not exist.
pub(super) fn for_builds(variables: &Variables, home: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = IN_HOME.iter().chain(&FOUND_FROM_BELOW).map(|name| home.join(name)).collect();
    for (name, value) in variables {
        let named = std::env::split_paths(value).filter(|path| path.is_absolute());
        if name == "PATH" {
            paths.extend(named.flat_map(|folder| with_libraries(&folder)));
        } else if LOCATIONS.is_match(name) {
            paths.extend(named);
        }
    }
    paths
}

fn with_libraries(folder: &Path) -> Vec<PathBuf> {
    let mut paths = vec![folder.to_owned()];
    if folder.ends_with("node_modules/.bin") {
        paths.push(platform::folder_of(folder).into());
    } else if folder.ends_with("bin") {
        paths.extend(beside(folder));
        // A virtual environment names the Python from which it was made.
        let settings = decode::file(&folder.with_file_name("pyvenv.cfg")).unwrap_or_default();
        if let Some(python) = settings.lines().find_map(|line| line.strip_prefix("home = ")).map(Path::new) {
            paths.push(python.into());
            paths.extend(beside(python));
        }
    }
    paths
}

/// A conda environment holds nothing but packages. Any other folder with a `bin` in it may hold anything.
fn beside(bin: &Path) -> Vec<PathBuf> {
    if bin.with_file_name("conda-meta").is_dir() {
        return vec![platform::folder_of(bin).into()];
    }
    BESIDE_BIN.iter().map(|name| bin.with_file_name(name)).collect()
}

/// A file that the owner named, with the packages that it was installed among, and its interpreter.
pub(super) fn for_program(file: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for file in std::iter::successors(Some(file.to_owned()), |file| interpreter_of(file)).take(MOST_INTERPRETERS) {
        for name in [dunce::canonicalize(&file).unwrap_or_default(), file] {
            let folder = platform::folder_of(&name);
            paths.extend(name.ancestors().filter(|above| above.ends_with("node_modules")).map(Into::into));
            if folder.ends_with("bin") {
                paths.extend(with_libraries(folder));
            }
            paths.push(name);
        }
    }
    paths
}

fn interpreter_of(script: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    fs::File::open(script.is_file().then_some(script)?).ok()?.take(256).read_to_end(&mut start).ok()?;
    let first_word = start.strip_prefix(b"#!")?.trim_ascii_start().split(u8::is_ascii_whitespace).next()?;
    Some(platform::path_from(first_word))
}
