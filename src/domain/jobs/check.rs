//! What a project's own commands say of a commit. No model has a say in it.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::changes::{Change, Kind, ObjectId, within};
use crate::domain::{id::FileId, is_default, text, words};

/// The list of changed tests is cut to this size, because it is in every later event of the task.
const TESTS_BYTES: usize = 1_000;

static TEST: LazyLock<Regex> = LazyLock::new(|| {
    let names = r"(?ix) (^|/) (tests?|specs?|__tests__|__snapshots__|snapshots|testdata|fixtures|e2e) /
        | (^|[/._-]) (tests?|specs?) [._-] [^/]* $ | (?-i: Tests? \. \w+ ) $";
    Regex::new(names).expect("the pattern is valid")
});
/// The files from which the usual test runners learn what to run.
static RUNNERS_SETTINGS: LazyLock<Regex> = LazyLock::new(|| {
    let names = r"(?ix) (^|/) ( package\.json | \.npmrc | deno\.jsonc? | cargo\.toml | \.cargo/config(\.toml)? | nextest\.toml
        | (gnu)?makefile | justfile | taskfile\.ya?ml | rakefile | cmakelists\.txt | pom\.xml | build\.gradle(\.kts)?
        | pyproject\.toml | \.?pytest\.(ini|toml) | (tox)\.ini | setup\.cfg | (conftest|noxfile|sitecustomize)\.py
        | (jest|vitest|playwright|karma)\.conf(ig)?\.\w+ | \.mocharc\.\w+ | \.rspec | phpunit\.xml(\.dist)? ) $";
    Regex::new(names).expect("the pattern is valid")
});

words! {
    #[derive(Default)]
    pub enum CheckStatus {
        #[default]
        Running,
        Passed,
        Failed,
        /// This says nothing about the change, and never counts as a pass.
        CouldNotRun,
    }
}

/// One run of a project's check. It is part of the stored format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Check {
    pub status: CheckStatus,
    pub commit: Option<ObjectId>,
    pub exit_code: Option<i32>,
    pub duration_ms: u64,
    pub log: Option<FileId>,
    /// The check does not pass without the change either.
    pub base_fails: bool,
    /// The existing tests, and the files that define the check, which the change has touched.
    pub tests_changed: Vec<String>,
    /// The agent has named a commit that the branch holds already, so it may have forgotten to commit.
    #[serde(skip_serializing_if = "is_default")]
    pub is_on_branch: bool,
    /// The event whose details say why it did not pass.
    #[serde(skip_serializing_if = "is_default")]
    pub output_seq: Option<i64>,
}

impl Check {
    pub fn has_passed(&self) -> bool {
        self.status == CheckStatus::Passed
    }

    pub fn without_text(&self) -> Self {
        Self { tests_changed: Vec::new(), ..self.clone() }
    }

    /// Cuts the check to size, and applies `clean` to each text.
    pub fn bounded(self, clean: impl Fn(&str) -> String) -> Self {
        let paths = self.tests_changed.iter().map(|path| text::preview(&clean(path), text::TITLE));
        Self { tests_changed: within(TESTS_BYTES, paths), ..self }
    }

    /// Returns one line for a reader, such as `checked at 3f9a1c0b7d2e`.
    pub fn summary(&self) -> String {
        let at = self.commit.as_ref().map(|commit| format!(" at {:.12}", &**commit)).unwrap_or_default();
        let base = if self.base_fails { ", and the base fails too" } else { "" };
        match self.status {
            CheckStatus::Running => "being checked".into(),
            CheckStatus::Passed if self.is_on_branch => format!("checked{at}, which was on the branch already"),
            CheckStatus::Passed => format!("checked{at}"),
            CheckStatus::Failed => format!("failed{at}{base}"),
            CheckStatus::CouldNotRun => "not checked: the check could not run".into(),
        }
    }

    /// Warns if the change has touched its own tests, since a pass is then worth less.
    pub fn caution(&self) -> Option<String> {
        let paths = self.tests_changed.join(", ");
        (!paths.is_empty()).then(|| format!("It changed or deleted existing tests, or what defines the check: {paths}"))
    }
}

/// Returns the paths among `changes` that decide what `commands` test. A new test weakens nothing, but new settings
/// may.
pub fn tests_among(changes: &[Change], commands: &str) -> Vec<String> {
    let named: Vec<&str> = commands.split(|c: char| c.is_whitespace() || "\"';&|()=<>".contains(c)).collect();
    let is_named = |path: &str| named.iter().any(|word| word.replace('\\', "/").trim_start_matches("./") == path);
    let is_of_note = |change: &Change, path: &str| {
        RUNNERS_SETTINGS.is_match(path) || is_named(path) || (change.change != Kind::Added && TEST.is_match(path))
    };
    let paths = changes.iter().map(|change| (change, change.from.as_ref().unwrap_or(&change.path)));
    let touched = paths.filter(|(change, old)| is_of_note(change, old) || RUNNERS_SETTINGS.is_match(&change.path));
    touched.map(|(_, path)| path.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn existing_tests_and_what_defines_the_check_are_named() {
        let found = |kind, paths: &str| {
            let changes: Vec<_> = paths.split(' ').map(|path| Change::new(path.into(), kind)).collect();
            tests_among(&changes, "npm ci\n./ci/verify.sh --all").join(" ")
        };
        let tests = "tests/a.rs pkg/a_test.go test_a.py src/a.spec.ts src/CartTest.java src/tests.rs ci/verify.sh";
        assert_eq!(found(Kind::Deleted, &format!("src/latest.rs contest/a.py {tests}")), tests);
        assert_eq!(found(Kind::Added, "tests/test_new.py tests/conftest.py"), "tests/conftest.py");
    }
}
