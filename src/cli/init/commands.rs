//! Guessing how a repository is prepared and tested, from the files at the top of its branch.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::Value;

use crate::{
    domain::jobs::changes::ObjectId,
    system::{
        decode,
        git::{self, Repository},
        platform::{PYTHON, PYTHON_IN_VENV},
    },
};

/// Those whose text matters. Of the others, only the name does.
const READ: [&str; 11] = [
    "Cargo.toml",
    "package.json",
    "pyproject.toml",
    "uv.lock",
    "setup.cfg",
    "tox.ini",
    "requirements.txt",
    "requirements-dev.txt",
    "Makefile",
    "makefile",
    "GNUmakefile",
];

#[derive(Default)]
pub struct Commands {
    pub prepare: Option<String>,
    pub check: Option<String>,
}

/// Paths with their texts, which are empty for those that were not read.
struct Files(HashMap<String, String>);

/// What prepares one language's part, if anything, and what tests it.
type Guess = Option<(Option<String>, String)>;

impl Files {
    fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    fn says(&self, name: &str, word: &str) -> bool {
        self.0.get(name).is_some_and(|text| text.contains(word))
    }

    fn cargo(&self) -> Guess {
        let scope = if self.says("Cargo.toml", "[workspace") { " --workspace" } else { "" };
        // An agent's commands may have no network.
        self.has("Cargo.toml").then(|| (Some("cargo fetch".into()), format!("cargo test{scope}")))
    }

    fn node(&self) -> Guess {
        let package: Value = serde_json::from_str(self.0.get("package.json")?).ok()?;
        package["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"))?;
        let is_named = |name: &str| package["packageManager"].as_str().is_some_and(|given| given.starts_with(name));
        let needs_packages = ["dependencies", "devDependencies", "workspaces"].iter().any(|it| !package[it].is_null());
        let signs = [
            (self.has("pnpm-lock.yaml"), "pnpm", "install --frozen-lockfile"),
            (self.has("yarn.lock") && self.has(".yarnrc.yml"), "yarn", "install --immutable"),
            (self.has("yarn.lock"), "yarn", "install --frozen-lockfile"),
            (self.has("package-lock.json") || self.has("npm-shrinkwrap.json"), "npm", "ci"),
            (is_named("pnpm"), "pnpm", "install"),
            (is_named("yarn"), "yarn", "install"),
            (needs_packages, "npm", "install --no-package-lock"),
        ];
        Some(match signs.into_iter().find(|(is_there, ..)| *is_there) {
            Some((_, manager, install)) => (Some(format!("{manager} {install}")), format!("{manager} test")),
            None => (None, "npm test".into()),
        })
    }

    fn python(&self) -> Guess {
        if self.has("uv.lock") {
            let with = if self.says("uv.lock", "name = \"pytest\"") { "" } else { "--with pytest " };
            return Some((Some("uv sync --locked --all-extras".into()), format!("uv run {with}python -m pytest")));
        }
        let is_a_test = |path: &String| {
            let name = path.rsplit('/').next().unwrap_or_default();
            name.ends_with(".py") && (name.starts_with("test_") || name.ends_with("_test.py") || name == "conftest.py")
        };
        let is_named = ["pyproject.toml", "setup.cfg", "tox.ini"].iter().any(|file| self.says(file, "pytest"));
        if !is_named && !self.has("pytest.ini") && !self.0.keys().any(is_a_test) {
            return None;
        }
        let lists = ["requirements.txt", "requirements-dev.txt"].into_iter().filter(|list| self.has(list));
        let mut needed: String = lists.map(|list| format!(" -r {list}")).collect();
        if self.says("pyproject.toml", "[build-system]") || self.has("setup.py") {
            needed += " -e .";
        }
        if needed.is_empty() {
            return Some((None, format!("{PYTHON} -m pytest")));
        }
        let install = format!("{PYTHON} -m venv .venv && {PYTHON_IN_VENV} -m pip install -q pytest{needed}");
        Some((Some(install), format!("{PYTHON_IN_VENV} -m pytest")))
    }

    fn go(&self) -> Guess {
        self.has("go.mod").then(|| (Some("go mod download".into()), "go test ./...".into()))
    }

    fn make(&self) -> Guess {
        let rules = ["GNUmakefile", "makefile", "Makefile"].iter().find_map(|name| self.0.get(*name))?;
        let targets = rules.lines().filter_map(|line| line.split_once(':').filter(|(_, rest)| !rest.starts_with('=')));
        let targets: Vec<&str> =
            targets.filter(|(it, _)| !it.starts_with(['\t', '#'])).flat_map(|(it, _)| it.split_whitespace()).collect();
        ["test", "check"].into_iter().find(|name| targets.contains(name)).map(|name| (None, format!("make {name}")))
    }

    /// Every language that is there must pass. A makefile counts only where none is known.
    fn commands(&self) -> Commands {
        let mut found: Vec<_> = [self.cargo(), self.node(), self.python(), self.go()].into_iter().flatten().collect();
        if found.is_empty() {
            found.extend(self.make());
        }
        let (prepares, checks): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let in_turn = |first: String, next: String| format!("{first} && {next}");
        Commands { prepare: prepares.into_iter().flatten().reduce(in_turn), check: checks.into_iter().reduce(in_turn) }
    }
}

/// Only what is committed counts, since a checkout has nothing else.
pub async fn guess(repository: &Repository, tip: &ObjectId) -> Result<Commands> {
    let paths =
        repository.git().args(["ls-tree", "-z", "--name-only", tip, "--", ".", "tests/", "test/"]).paths().await?;
    let mut files: HashMap<_, _> = paths.iter().map(|path| (git::show(path), String::new())).collect();
    let texts = repository.files_at(tip, &READ).await?;
    files.extend(texts.into_iter().map(|(name, bytes)| (name, decode::lossy(&bytes).into_owned())));
    Ok(Files(files).commands())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_repository_is_known_by_its_files() {
        let tested = ("package.json", r#"{"scripts": {"test": "vitest run"}}"#);
        let cases: [(&[_], _, _); 12] = [
            (&[("Cargo.toml", "[workspace]"), ("Makefile", "test:")], "cargo fetch", "cargo test --workspace"),
            (&[tested], "", "npm test"),
            (&[tested, ("package-lock.json", "")], "npm ci", "npm test"),
            (&[tested, ("pnpm-lock.yaml", "")], "pnpm install --frozen-lockfile", "pnpm test"),
            (&[tested, ("yarn.lock", ""), (".yarnrc.yml", "")], "yarn install --immutable", "yarn test"),
            (&[("package.json", r#"{"scripts": {"test": "echo Error: no test specified && exit 1"}}"#)], "", ""),
            (&[("uv.lock", "name = \"pytest\"")], "uv sync --locked --all-extras", "uv run python -m pytest"),
            (&[("tests/test_cart.py", "")], "", "python3 -m pytest"),
            (
                &[("pytest.ini", ""), ("requirements.txt", "flask")],
                "python3 -m venv .venv && .venv/bin/python -m pip install -q pytest -r requirements.txt",
                ".venv/bin/python -m pytest",
            ),
            (&[tested, ("go.mod", "")], "go mod download", "npm test && go test ./..."),
            (&[("Makefile", ".PHONY: test\r\ntest := 1\r\nlint check: all\r\n\techo test: ok")], "", "make check"),
            (&[("README.md", "")], "", ""),
        ];
        for (files, prepare, check) in cases {
            let found =
                Files(files.iter().map(|(name, text)| (name.to_string(), text.to_string())).collect()).commands();
            assert_eq!((&*found.prepare.unwrap_or_default(), &*found.check.unwrap_or_default()), (prepare, check));
        }
    }
}
