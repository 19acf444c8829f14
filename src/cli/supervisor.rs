//! Running the saved workers, and each project's own, for `serve`. Each is a child process, so one that fails stops nothing else.

use std::{
    collections::HashMap,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::Command,
    sync::watch,
    task::JoinHandle,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::saved;
use crate::{
    config::{self, Config, serving},
    domain::{projects, text, to_json},
    system::{decode, log_file::LogFile, platform},
};

const BETWEEN_LOOKS: Duration = Duration::from_secs(3);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_mins(1);
/// Enough to end a job's programs, and to report.
const TIME_TO_STOP: Duration = Duration::from_secs(15);
/// A worker that has lasted this long has started.
const SETTLED: Duration = Duration::from_secs(3);

/// How a saved worker stands. `serve` keeps it in a file, for `status` to read.
#[derive(Default, Serialize, Deserialize)]
pub struct State {
    pub name: String,
    pub running: bool,
    /// Why it last ended, until it has started again.
    pub problem: Option<String>,
    pub log: String,
}

impl State {
    pub fn summary(&self) -> String {
        match (&self.problem, self.running) {
            (Some(problem), _) => format!("cannot start: {problem} (see {})", self.log),
            (None, true) => "running".into(),
            (None, false) => "not run by `serve` now".into(),
        }
    }
}

fn state_file(home: &Path, name: &str) -> PathBuf {
    saved::file(home, name).with_extension("state")
}

fn log_file(home: &Path, name: &str) -> PathBuf {
    home.join("logs").join(format!("worker-{name}.log"))
}

pub fn state(home: &Path, name: String) -> State {
    let stored = if serving::running(home).is_some() { fs::read(state_file(home, &name)).ok() } else { None };
    let stored: State = stored.and_then(|stored| serde_json::from_slice(&stored).ok()).unwrap_or_default();
    State { log: log_file(home, &name).display().to_string(), name, ..stored }
}

/// Those of the saved workers.
pub fn states(config: &Config) -> Vec<State> {
    saved::names(&config.home).into_iter().map(|name| state(&config.home, name)).collect()
}

/// The workers of this home, each with the arguments that run it.
fn workers_of(home: &Path) -> HashMap<String, Vec<String>> {
    let saved = saved::names(home).into_iter().map(|name| (name.clone(), vec!["worker".into(), name]));
    let of_project = |name: String| (projects::worker_name(&name), vec!["project".into(), "run".into(), name]);
    saved.chain(config::projects::names(home).into_iter().map(of_project)).collect()
}

/// Forgets how the workers of an earlier server stood.
pub fn clear_states(home: &Path) {
    for name in workers_of(home).into_keys() {
        let _ = fs::remove_file(state_file(home, &name));
    }
}

/// Follows the saved files until `stopping` or `agent-bridge stop`, and returns once every worker has ended.
pub async fn run(config: &Config, url: &str, runs_workers: bool, stopping: &CancellationToken) {
    let mut running: HashMap<String, Supervised> = HashMap::new();
    loop {
        if serving::stop_request(&config.home).exists() {
            tracing::info!("stopping, as `agent-bridge stop` asks");
            stopping.cancel();
        }
        let wanted = if stopping.is_cancelled() || !runs_workers { HashMap::new() } else { workers_of(&config.home) };
        let unwanted: Vec<_> = running.extract_if(|name, _| !wanted.contains_key(name)).collect();
        for (name, worker) in unwanted {
            worker.stop.cancel();
            let _ = worker.task.await;
            let _ = fs::remove_file(state_file(&config.home, &name));
        }
        if stopping.is_cancelled() && running.is_empty() {
            return;
        }
        for (name, arguments) in wanted {
            let saved = fs::read(saved::file(&config.home, &name)).unwrap_or_default();
            let worker = running.entry(name.clone()).or_insert_with(|| {
                let stop = stopping.child_token();
                let (options, changes) = watch::channel(saved.clone());
                let child = Child { config: config.clone(), url: url.into(), name, arguments, stop: stop.clone() };
                Supervised { options, stop, task: tokio::spawn(child.keep_running(changes)) }
            });
            if *worker.options.borrow() != saved {
                worker.options.send_replace(saved);
            }
        }
        stopping.run_until_cancelled(sleep(BETWEEN_LOOKS)).await;
    }
}

struct Supervised {
    /// The bytes of its file.
    options: watch::Sender<Vec<u8>>,
    stop: CancellationToken,
    task: JoinHandle<()>,
}

struct Child {
    config: Config,
    url: String,
    name: String,
    arguments: Vec<String>,
    stop: CancellationToken,
}

impl Child {
    async fn keep_running(self, mut options: watch::Receiver<Vec<u8>>) {
        let mut pause = FIRST_PAUSE;
        while !self.stop.is_cancelled() {
            let started = Instant::now();
            options.mark_unchanged();
            let problem = self.run_once(options.clone()).await.unwrap_or_else(|cause| format!("{cause:#}"));
            if self.stop.is_cancelled() || options.has_changed().unwrap_or(false) {
                continue;
            }
            if started.elapsed() > LONGEST_PAUSE {
                pause = FIRST_PAUSE;
            }
            tracing::warn!(worker = self.name, problem, "a worker ended; it will be started again");
            self.note(false, Some(problem));
            self.stop.run_until_cancelled(timeout(pause, options.changed())).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// Gives the error that it ended with.
    async fn run_once(&self, mut options: watch::Receiver<Vec<u8>>) -> Result<String> {
        let home = &self.config.home;
        let mut log = LogFile::open(log_file(home, &self.name)).context("cannot write its log")?;
        let mut command = Command::new(platform::own_program()?);
        command.args(&self.arguments).arg("--supervised").current_dir(home);
        command.env("BRIDGE_HOME", home).env("BRIDGE_URL", &self.url).env_remove("BRIDGE_LOG_FILE");
        command.envs(self.config.get(&config::WORKER_PATH).map(|path| ("PATH", path)));
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut child = platform::in_own_group(&mut command).spawn().context("cannot start it")?;
        let mut stdin = child.stdin.take().context("it has no stdin")?;
        let mut lines = BufReader::new(child.stderr.take().context("it has no stderr")?).split(b'\n');
        let mut error = String::new();
        let logging = async {
            while let Ok(Some(line)) = lines.next_segment().await {
                let line = decode::lossy(&line);
                // A full disk is no reason to stop the worker.
                let _ = log.write_all(format!("{line}\n").as_bytes());
                if line.starts_with("error: ") || !error.is_empty() {
                    error =
                        text::preview(&text::one_line(&format!("{error} {}", line.trim_start_matches("error: "))), 600);
                }
            }
        };
        let stopping = async {
            if timeout(SETTLED, self.stop.cancelled()).await.is_err() {
                self.note(true, None);
            }
            if self.stop.run_until_cancelled(options.changed()).await.is_some() {
                // This asks it to end once it has no job. If it has ended already, there is nothing to ask.
                let _ = stdin.write_all(b"\n").await;
                self.stop.cancelled().await;
            }
            drop(stdin);
            sleep(TIME_TO_STOP).await;
        };
        tokio::select! {
            () = logging => {}
            () = stopping => child.start_kill()?,
        }
        let status = child.wait().await?;
        Ok(if error.is_empty() { format!("it ended ({status})") } else { error })
    }

    fn note(&self, running: bool, problem: Option<String>) {
        let state = State { running, problem, ..State::default() };
        if let Err(cause) =
            platform::replace_file(&state_file(&self.config.home, &self.name), to_json(&state).as_bytes())
        {
            tracing::warn!(%cause, "`status` will not learn how a saved worker stands");
        }
    }
}
