//! Running git on files that an agent wrote.
//!
//! Such files can name programs for git to run: a hook under `core.hooksPath`, or a filter or merge driver through
//! `.gitattributes`. So every command here is plumbing, is told where its repository is, and has those switched off.
//! Everything blocks.

mod apply;
mod diff;
mod index;

use std::{
    ffi::OsStr,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};

use anyhow::{Context, Result, bail, ensure};

use crate::{
    domain::{jobs::changes::ObjectId, text},
    system::{platform, process},
};

pub use self::{
    diff::Diff,
    index::{Index, Misfit},
};

const SETTINGS: [&str; 11] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.quotePath=true",
    "core.safecrlf=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "index.sparse=false",
    "submodule.recurse=false",
    "apply.ignoreWhitespace=no",
    "diff.suppressBlankEmpty=false",
];

/// A worker that was started from a hook inherits these, and they would lead git elsewhere.
const REDIRECTIONS: [&str; 6] =
    ["GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_DIFF_OPTS"];

/// One run of git.
pub struct Git {
    command: Command,
    input: Vec<u8>,
}

impl Git {
    pub fn in_folder(folder: &Path) -> Self {
        let mut command = process::command("git").into_std();
        command.current_dir(folder).args(["--no-optional-locks", "--no-replace-objects"]);
        for setting in SETTINGS {
            command.args(["-c", setting]);
        }
        for name in REDIRECTIONS {
            command.env_remove(name);
        }
        // Some of its messages are read.
        command.env("LANGUAGE", "en");
        Self { command, input: Vec::new() }
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    pub fn args<S: AsRef<OsStr>>(mut self, arguments: impl IntoIterator<Item = S>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn path(self, path: &Path) -> Self {
        self.arg(plain(path))
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn index_file(self, file: &Path) -> Self {
        self.env("GIT_INDEX_FILE", plain(file))
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    /// For a command that answers by failing.
    pub fn attempt(mut self) -> Result<Output> {
        if self.input.is_empty() {
            return self.command.output().context("cannot run git");
        }
        let mut child = self.command.stdin(Stdio::piped()).spawn().context("cannot run git")?;
        let mut stdin = child.stdin.take().context("git has no input")?;
        std::thread::scope(|scope| {
            // If git stops reading, its exit status says why.
            scope.spawn(move || stdin.write_all(&self.input));
            Ok(child.wait_with_output()?)
        })
    }

    pub fn run(self) -> Result<Vec<u8>> {
        let output = self.attempt()?;
        ensure!(output.status.success(), "{}", complaint(&output));
        Ok(output.stdout)
    }

    /// The object that the command names.
    pub fn object(self) -> Result<ObjectId> {
        object_in(&self.run()?)
    }

    /// `None` if the command fails.
    pub fn object_if_any(self) -> Result<Option<ObjectId>> {
        let output = self.attempt()?;
        if output.status.success() { object_in(&output.stdout).map(Some) } else { Ok(None) }
    }
}

/// Git for Windows does not take the `\\?\` form of a canonical path.
fn plain(path: &Path) -> &Path {
    dunce::simplified(path)
}

fn object_in(output: &[u8]) -> Result<ObjectId> {
    Ok(String::from_utf8_lossy(output.trim_ascii()).into_owned().try_into()?)
}

pub fn complaint(output: &Output) -> String {
    text::one_line(&String::from_utf8_lossy(&output.stderr))
}

/// The items of output that was asked for with `-z`.
pub fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

/// A repository with a working tree. Paths in it are bytes, from its top, with `/` between their parts.
#[derive(Clone)]
pub struct Repository {
    top: PathBuf,
    git_dir: PathBuf,
    common_dir: PathBuf,
    /// Where new objects go, if not into the repository.
    store: Option<PathBuf>,
}

impl Repository {
    pub fn containing(folder: &Path) -> Result<Self> {
        let asked = ["rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir"];
        let answer = Git::in_folder(folder).args(asked).run()?;
        let lines: Vec<_> = answer.strip_suffix(b"\n").unwrap_or(&answer).split(|byte| *byte == b'\n').collect();
        let [top, git_dir, common_dir] = lines[..] else { bail!("its path holds a line break") };
        let locate = |line: &[u8]| dunce::canonicalize(folder.join(platform::path_from(line)));
        Ok(Self { top: locate(top)?, git_dir: locate(git_dir)?, common_dir: locate(common_dir)?, store: None })
    }

    /// The one whose `.git` folder is in `top`. If that is gone, git fails rather than look further up.
    pub fn at(top: &Path) -> Self {
        Self { top: top.into(), git_dir: top.join(".git"), common_dir: top.join(".git"), store: None }
    }

    /// The same objects and settings, with the files of another folder.
    pub fn with_files_of(&self, top: &Path) -> Self {
        Self { top: top.into(), ..self.clone() }
    }

    /// Keeps new objects in `store`, so that the repository is only read.
    pub fn with_store(&self, store: &Path) -> Result<Self> {
        self.lend_objects_to(store)?;
        Ok(Self { store: Some(store.into()), ..self.clone() })
    }

    pub fn lend_objects_to(&self, store: &Path) -> Result<()> {
        fs::create_dir_all(store.join("info"))?;
        let objects = self.common_dir.join("objects");
        Ok(fs::write(store.join("info/alternates"), plain(&objects).as_os_str().as_encoded_bytes())?)
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// Where its objects, refs, settings and hooks are. Worktrees share it.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    pub fn file(&self, path: &[u8]) -> PathBuf {
        self.top.join(platform::path_from(path))
    }

    /// With the owner's filters. For commands that read no file's content, or only what the owner has accepted.
    pub fn git(&self) -> Git {
        let git = Git::in_folder(&self.top).arg("--git-dir").path(&self.git_dir).arg("--work-tree").path(&self.top);
        match &self.store {
            Some(store) => git.env("GIT_OBJECT_DIRECTORY", plain(store)),
            None => git,
        }
    }

    /// Arguments that disarm each filter and merge driver in the settings as they are now.
    fn without_drivers(&self) -> Result<Vec<String>> {
        let mut arguments = Vec::new();
        for key in records(&self.git().args(["config", "--list", "--name-only", "-z"]).run()?) {
            let key = String::from_utf8_lossy(key);
            let value = match (key.split('.').next(), key.rsplit('.').next()) {
                (Some("filter"), Some("clean" | "smudge" | "process")) => "",
                (Some("filter"), Some("required")) => "false",
                // The program `false`, so that the merge counts as a conflict.
                (Some("merge"), Some("driver")) => "false",
                _ => continue,
            };
            ensure!(!key.contains(['=', char::REPLACEMENT_CHARACTER]), "the setting {key} cannot be switched off");
            arguments.extend(["-c".into(), format!("{key}={value}")]);
        }
        Ok(arguments)
    }

    /// `None` if the name stands for no commit here.
    pub fn commit(&self, name: &str) -> Result<Option<ObjectId>> {
        self.git().args(["rev-parse", "--quiet", "--verify", &format!("{name}^{{commit}}")]).object_if_any()
    }

    /// A clone that has never checked the branch out has it from its remote.
    pub async fn branch_tip(&self, branch: &str) -> Result<Option<ObjectId>> {
        for prefix in ["refs/heads", "refs/remotes/origin"] {
            let exact = self.git().args(["show-ref", "--verify", "--hash", &format!("{prefix}/{branch}")]);
            if let Some(tip) = exact.object_if_any()? {
                return Ok(Some(tip));
            }
        }
        Ok(None)
    }

    /// `None` if `HEAD` is detached.
    pub async fn current_branch(&self) -> Result<Option<String>> {
        let name = self.git().args(["symbolic-ref", "--quiet", "HEAD"]).attempt()?.stdout;
        Ok(String::from_utf8_lossy(&name).trim_end().strip_prefix("refs/heads/").map(Into::into))
    }

    /// The commit at which the history of `tip` begins, leaving aside what was merged into it.
    pub async fn first_commit(&self, tip: &ObjectId) -> Result<ObjectId> {
        self.git().args(["rev-list", "--first-parent", "--max-parents=0", tip]).object()
    }

    pub fn empty_tree(&self) -> Result<ObjectId> {
        self.git().args(["hash-object", "-t", "tree", "-w", "--stdin"]).object()
    }
}
