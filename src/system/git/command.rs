//! One run of git.

use std::{
    ffi::OsStr,
    fs::File,
    path::Path,
    process::{Output, Stdio},
};

use anyhow::{Context, Result, ensure};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::{Child, Command},
};

use crate::{
    domain::{jobs::changes::ObjectId, text},
    system::{
        platform,
        process::{self, Supervised},
    },
};

/// The first with `merge-tree --write-tree`, which merges without a working tree.
const OLDEST_VERSION: (u32, u32) = (2, 38);

/// These keep hooks off, and make every clone read and merge files in the same way.
const SETTINGS: [&str; 18] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.quotePath=true",
    "core.safecrlf=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "index.sparse=false",
    "submodule.recurse=false",
    "apply.ignoreWhitespace=no",
    "diff.suppressBlankEmpty=false",
    "maintenance.auto=false",
    "merge.conflictStyle=merge",
    "merge.directoryRenames=false",
    "merge.renameLimit=7000",
    "merge.renames=true",
    "merge.renormalize=false",
];

/// A worker that was started from a hook inherits these, and they would lead git elsewhere.
const REDIRECTIONS: [&str; 6] =
    ["GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_DIFF_OPTS"];

const SEARCH_PATHS: [&str; 2] = ["PATH", "LD_LIBRARY_PATH"];

pub struct Git {
    command: Command,
    input: Vec<u8>,
    starts_programs: bool,
}

impl Git {
    pub fn in_folder(folder: &Path) -> Self {
        let mut command = process::command("git");
        command.current_dir(folder).kill_on_drop(true).args(["--no-optional-locks", "--no-replace-objects"]);
        for setting in SETTINGS {
            command.args(["-c", setting]);
        }
        for name in REDIRECTIONS {
            command.env_remove(name);
        }
        // An empty or relative entry would have git take programs and libraries from a job's folder.
        for (name, list) in SEARCH_PATHS.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))) {
            let absolute = std::env::split_paths(&list).filter(|entry| entry.is_absolute());
            command.env(name, std::env::join_paths(absolute).unwrap_or_default());
        }
        // Some of its messages are read, and nobody is there to type a password.
        command.env("LANGUAGE", "en").env("GIT_TERMINAL_PROMPT", "0");
        Self { command, input: Vec::new(), starts_programs: false }
    }

    /// Gives the installed version, or says why it will not do.
    pub async fn version() -> Result<String> {
        let said = Self::in_folder(Path::new(".")).arg("version").run().await?;
        let version = String::from_utf8_lossy(&said).split_whitespace().nth(2).unwrap_or_default().to_owned();
        let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
        let (major, minor) = OLDEST_VERSION;
        ensure!(
            (numbers.next(), numbers.next()) >= (Some(major), Some(minor)),
            "git {version} is too old. Install git {major}.{minor} or newer"
        );
        Ok(version)
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    pub fn args<S: AsRef<OsStr>>(mut self, arguments: impl IntoIterator<Item = S>) -> Self {
        self.command.args(arguments);
        self
    }

    /// Git for Windows does not take the `\\?\` form of a canonical path.
    pub fn path(self, path: &Path) -> Self {
        self.arg(dunce::simplified(path))
    }

    /// An argument that ends in a path, such as `--prefix=PATH`.
    pub fn path_after(self, start: &str, path: &Path) -> Self {
        self.arg([start.as_ref(), dunce::simplified(path).as_os_str()].join(OsStr::new("")))
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn index_file(self, file: &Path) -> Self {
        self.env("GIT_INDEX_FILE", dunce::simplified(file))
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self.command.stdin(Stdio::piped());
        self
    }

    /// The input for `-z --stdin`.
    pub fn records<T: AsRef<[u8]>>(self, records: impl IntoIterator<Item = T>) -> Self {
        self.input(records.into_iter().flat_map(|record| [record.as_ref(), b"\0"].concat()).collect::<Vec<_>>())
    }

    pub fn reading(mut self, file: File) -> Self {
        self.command.stdin(file);
        self
    }

    pub fn writing(mut self, file: File) -> Self {
        self.command.stdout(file);
        self
    }

    /// For a command that may start a filter or ssh. Those can block, and must end when the command is dropped.
    pub fn starting_programs(mut self, starts_programs: bool) -> Self {
        self.starts_programs = starts_programs;
        self
    }

    /// For a command that holds a lock until its input ends. It is never killed, so it always gives the lock back.
    pub(super) fn detached(mut self) -> Result<Child> {
        platform::in_own_group(self.command.stdin(Stdio::piped()).kill_on_drop(false)).spawn().context("cannot run git")
    }

    /// For a command that answers by failing.
    pub async fn attempt(mut self) -> Result<Output> {
        if self.starts_programs {
            let mut running = Supervised::spawn(&mut self.command).await.context("cannot run git")?;
            converse(&mut running.child, &self.input).await
        } else {
            converse(&mut self.command.spawn().context("cannot run git")?, &self.input).await
        }
    }

    pub async fn run(self) -> Result<Vec<u8>> {
        let output = self.attempt().await?;
        ensure!(output.status.success(), "{}", complaint(&output));
        Ok(output.stdout)
    }

    pub async fn succeeds(self) -> Result<bool> {
        Ok(self.attempt().await?.status.success())
    }

    pub async fn lines(self) -> Result<Vec<String>> {
        Ok(String::from_utf8_lossy(&self.run().await?).lines().map(Into::into).collect())
    }

    /// The paths that a command lists with `-z`.
    pub async fn paths(self) -> Result<Vec<Vec<u8>>> {
        Ok(records(&self.run().await?).map(Vec::from).collect())
    }

    /// The object that the command names.
    pub async fn object(self) -> Result<ObjectId> {
        object_in(&self.run().await?)
    }

    /// `None` if the command fails.
    pub async fn object_if_any(self) -> Result<Option<ObjectId>> {
        let output = self.attempt().await?;
        if output.status.success() { object_in(&output.stdout).map(Some) } else { Ok(None) }
    }
}

async fn converse(child: &mut Child, input: &[u8]) -> Result<Output> {
    async fn read(pipe: Option<impl AsyncRead + Unpin>) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Some(mut pipe) = pipe {
            pipe.read_to_end(&mut bytes).await?;
        }
        Ok(bytes)
    }
    let stdin = child.stdin.take();
    let feeding = async {
        if let Some(mut stdin) = stdin {
            // If git stops reading, its exit status says why.
            let _ = stdin.write_all(input).await;
        }
    };
    let ((), stdout, stderr) = tokio::join!(feeding, read(child.stdout.take()), read(child.stderr.take()));
    Ok(Output { stdout: stdout?, stderr: stderr?, status: child.wait().await? })
}

pub(super) fn object_in(output: &[u8]) -> Result<ObjectId> {
    Ok(String::from_utf8_lossy(output.trim_ascii()).into_owned().try_into()?)
}

pub(super) fn complaint(output: &Output) -> String {
    match text::one_line(&String::from_utf8_lossy(&output.stderr)) {
        said if said.is_empty() => format!("git failed ({})", output.status),
        said => said,
    }
}

/// The items of output that was asked for with `-z`.
pub fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}
