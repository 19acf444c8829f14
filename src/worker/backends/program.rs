//! Running a back end's program: feeding it, draining it, and ending it with all its descendants.

use std::{
    ffi::{OsStr, OsString},
    io,
    path::{Path, PathBuf},
    process::ExitStatus,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::Command,
};
use tokio_util::sync::CancellationToken;

use super::{Evidence, Fault, Request, answer, diagnosis};
use crate::{
    domain::{
        jobs::{log::Log, run::ErrorType},
        text,
    },
    system::{
        platform,
        process::{self, Supervised},
    },
    worker::{
        confinement::Confinement,
        logbook::{Channel, Logbook},
    },
};

const LONGEST_LOGGED_LINE: usize = 16 << 10;
const STDERR_TAIL: usize = 4_000;
/// Holds the longest answer in any script.
pub const MOST_OUTPUT: usize = 4 * text::DOCUMENT + 1_000;
const LARGEST_FILE: u64 = 256 << 20;
const QUERY_TIME: Duration = Duration::from_secs(30);

/// A program, with the arguments that the owner gave for it.
pub struct Program {
    pub name: OsString,
    pub arguments: Vec<OsString>,
}

pub struct Exit {
    /// `None` when we ended it.
    pub status: Option<ExitStatus>,
    /// Its end.
    pub stderr: String,
}

impl Exit {
    /// `stdout` is the part of it where the program may have said why it failed.
    pub fn check(&self, stdout: &str) -> Result<(), Fault> {
        let status = self.status.ok_or_else(Fault::interrupted)?;
        if status.success() { Ok(()) } else { Err(self.explain(&format!("The program failed ({status})."), stdout)) }
    }

    /// A fault that opens with `headline`, of the kind that the last error line suggests.
    pub fn explain(&self, headline: &str, stdout: &str) -> Fault {
        let stderr = self.stderr.trim();
        let output = format!("{stdout}\n{stderr}");
        let error = diagnosis::last_error_line(&output).unwrap_or_default();
        let cause = if stderr.contains(error) { "" } else { error };
        let message = format!("{headline} {}", format!("{}\n{stderr}", cause.trim()).trim());
        // The time of a reset may stand on a line of its own, below the error.
        let from_the_error = &output[output.rfind(error).unwrap_or_default()..];
        Fault {
            message: message.trim_end().into(),
            evidence: Evidence::Guessed,
            retry_after: Fault::from_error(None, from_the_error).retry_after,
            ..Fault::from_error(None, error)
        }
    }
}

/// What goes into a program, and who hears what comes out.
pub struct Streams<'a> {
    pub input: &'a str,
    pub on_stdout: &'a mut (dyn FnMut(&[u8]) + Send),
    pub on_stderr: &'a mut (dyn FnMut(&[u8]) + Send),
}

/// Gathers chunks of output into lines, and keeps the start of one that is too long.
pub struct Lines {
    pub unfinished: Vec<u8>,
    longest: usize,
}

impl Lines {
    pub fn new(longest: usize) -> Self {
        Self { unfinished: Vec::new(), longest }
    }

    pub fn take(&mut self, chunk: &[u8], mut on_line: impl FnMut(&[u8])) {
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            let room = self.longest - self.unfinished.len();
            self.unfinished.extend_from_slice(&piece[..piece.len().min(room)]);
            if piece.ends_with(b"\n") {
                on_line(&self.unfinished);
                self.unfinished.clear();
            }
        }
    }
}

impl Program {
    /// Looked up for each use, so that it can be installed while the worker runs.
    pub fn locate(&self) -> Result<PathBuf, Fault> {
        which::which(&self.name).map_err(|_| {
            Fault::new(
                ErrorType::NotInstalled,
                format!("{} was not found. Install it, or give the worker its path.", self.name.display()),
            )
        })
    }

    pub fn command(&self) -> Result<Command, Fault> {
        Ok(process::command(std::path::absolute(self.locate()?)?))
    }

    /// How a short command such as `--help` ended, and its stdout.
    pub async fn query(
        &self,
        arguments: &[impl AsRef<OsStr>],
        confinement: &Confinement,
    ) -> Result<(Exit, String), Fault> {
        let mut output = Vec::new();
        let streams =
            Streams { input: "", on_stdout: &mut |chunk| keep_head(&mut output, chunk), on_stderr: &mut |_| {} };
        let mut command = self.command()?;
        command.args(arguments);
        let exit =
            supervise(command, &confinement.temporary, confinement, streams, tokio::time::sleep(QUERY_TIME)).await?;
        Ok((exit, answer::plain_text(&output)))
    }
}

/// Runs a `--prepare` command. If it fails, the fault has what matters of its output.
pub async fn run_shell(
    line: &str,
    folder: &Path,
    confinement: &Confinement,
    logbook: &Logbook<'_>,
    stop: &CancellationToken,
) -> Result<(), Fault> {
    let mut log = Log::default();
    let status = run_logged(line, folder, confinement, &mut log, logbook, stop.cancelled()).await?;
    let status = status.ok_or_else(Fault::interrupted)?;
    if status.success() {
        return Ok(());
    }
    Err(Fault::new(ErrorType::BackendError, format!("The --prepare command failed ({status}). {}", log.excerpt())))
}

/// Has the platform's shell run a line, with all that it prints going to both logs. `None` if `stop` has ended it.
pub async fn run_logged(
    line: &str,
    folder: &Path,
    confinement: &Confinement,
    log: &mut Log,
    logbook: &Logbook<'_>,
    stop: impl Future<Output = ()>,
) -> Result<Option<ExitStatus>, Fault> {
    logbook.say(&format!("$ {line}"));
    let log = Mutex::new(log);
    let push = |line: &[u8]| log.lock().push(&answer::plain_text(line));
    let [mut stdout, mut stderr] = [(); 2].map(|()| Lines::new(LONGEST_LOGGED_LINE));
    let streams = Streams {
        input: "",
        on_stdout: &mut |chunk| {
            logbook.write(Channel::Output, chunk);
            stdout.take(chunk, push);
        },
        on_stderr: &mut |chunk| {
            logbook.write(Channel::Errors, chunk);
            stderr.take(chunk, push);
        },
    };
    let mut command = process::command(platform::SHELL);
    platform::give_to_shell(&mut command, line);
    let exit = supervise(command, folder, confinement, streams, stop).await?;
    [stdout, stderr].iter().filter(|lines| !lines.unfinished.is_empty()).for_each(|lines| push(&lines.unfinished));
    logbook.say(&exit.status.map_or("[It was stopped.]".into(), |status| format!("[{status}]")));
    Ok(exit.status)
}

pub fn keep_head(kept: &mut Vec<u8>, chunk: &[u8]) {
    kept.extend(chunk.iter().take(MOST_OUTPUT.saturating_sub(kept.len())));
}

/// The answer of a program that prints it.
pub fn printed_answer(stdout: &[u8]) -> Result<String, Fault> {
    let answer = answer::plain_text(stdout);
    if stdout.len() < MOST_OUTPUT {
        Ok(answer)
    } else {
        Err(Fault::cut_short("The program printed more than an answer can hold.", answer))
    }
}

/// Its stderr also goes to the job's log.
pub async fn run(command: Command, request: &Request<'_>, streams: Streams<'_>) -> Result<Exit, Fault> {
    let Streams { input, on_stdout, on_stderr } = streams;
    let on_stderr = &mut |chunk: &[u8]| {
        request.log.write(Channel::Errors, chunk);
        on_stderr(chunk);
    };
    let streams = Streams { input, on_stdout, on_stderr };
    supervise(command, request.cwd, request.confinement, streams, request.stop.cancelled()).await
}

/// What a program has written to a file in place of its stdout, or nothing.
pub fn written_to(file: &Path) -> Vec<u8> {
    platform::read_entry(file, LARGEST_FILE).unwrap_or_default()
}

pub async fn start(mut command: Command, folder: &Path, confinement: &Confinement) -> Result<Supervised, Fault> {
    command.current_dir(folder).env("PWD", folder);
    confinement.spawn(command).await.map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied => {
            Fault::new(ErrorType::NotInstalled, format!("The program cannot be started: {cause}"))
        }
        _ => cause.into(),
    })
}

pub fn keep_tail(kept: &mut Vec<u8>, chunk: &[u8]) {
    kept.extend(chunk);
    kept.drain(..kept.len().saturating_sub(STDERR_TAIL));
}

async fn supervise(
    command: Command,
    folder: &Path,
    confinement: &Confinement,
    streams: Streams<'_>,
    stop: impl Future<Output = ()>,
) -> Result<Exit, Fault> {
    let Streams { input, on_stdout, on_stderr } = streams;
    let mut running = start(command, folder, confinement).await?;
    let stdin = running.child.stdin.take();
    let stdout = running.child.stdout.take();
    let stderr = running.child.stderr.take();
    let mut tail = Vec::new();
    let mut status = None;
    let feeding = async {
        if let Some(mut stdin) = stdin {
            // A program may answer without reading it all.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
    };
    let on_stderr = |chunk: &[u8]| {
        on_stderr(chunk);
        keep_tail(&mut tail, chunk);
    };
    let piping = async { tokio::join!(feeding, drain(stdout, on_stdout), drain(stderr, on_stderr)) };
    let ending = async {
        tokio::select! {
            exited = running.child.wait() => status = exited.ok(),
            () = stop => {}
        }
        // What it left in the background would keep the pipes open, and go on changing files.
        running.end().await;
    };
    {
        tokio::pin!(piping, ending);
        tokio::select! {
            _ = &mut piping => ending.await,
            () = &mut ending => drop(tokio::time::timeout(Duration::from_secs(2), piping).await),
        }
    }
    Ok(Exit { status, stderr: answer::plain_text(&tail) })
}

pub async fn drain(source: Option<impl AsyncRead + Unpin>, mut take: impl FnMut(&[u8])) {
    let Some(mut source) = source else { return };
    let mut chunk = vec![0; 1 << 16];
    while let Ok(length @ 1..) = source.read(&mut chunk).await {
        take(&chunk[..length]);
    }
}
