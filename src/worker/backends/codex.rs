//! The Codex CLI, through `codex exec --json`.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use serde_json::Value;
use tokio::sync::OnceCell;

use super::{
    Fault, Program, Progress, Request, diagnosis,
    program::{self, Exit, Lines, Streams},
};
use crate::{
    domain::{
        jobs::run::{ErrorType, Usage},
        tasks::Mode,
    },
    system::{decode, platform},
    worker::confinement::Confinement,
};

/// JSON may spell a character in six bytes, where UTF-8 needs four at most.
const LONGEST_EVENT: usize = 3 * program::MOST_OUTPUT;

/// How the programs behind Codex's own sandbox begin their complaints.
const SANDBOXES: [&str; 3] = ["bwrap: ", "error building bubblewrap command", "sandbox-exec: "];

pub struct Codex {
    pub program: Program,
    /// Flags change between builds.
    help: OnceCell<String>,
}

/// Asked to resume anything but a UUID, Codex silently starts a new thread.
pub fn is_thread_id(id: &str) -> bool {
    id.len() == 36 && uuid::Uuid::try_parse(id).is_ok()
}

#[derive(Default)]
enum Stage {
    #[default]
    NotBegun,
    Working,
    Completed,
    Failed(String),
}

#[derive(Default)]
struct Events {
    stage: Stage,
    thread_id: String,
    answer: String,
    is_answer_lost: bool,
    /// An `error` event need not be fatal, so only how the turn ends counts.
    last_error: String,
    /// What Codex's own sandbox said when it could not start for a command.
    sandbox_failure: Option<String>,
    has_run_a_command: bool,
}

impl Events {
    fn take(&mut self, line: &[u8], request: &Request) {
        self.is_answer_lost |=
            line.len() == LONGEST_EVENT && String::from_utf8_lossy(&line[..200]).contains("agent_message");
        let event: Value = serde_json::from_slice(line).unwrap_or_default();
        let text = |pointer: &str| event.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        if let Some(lines) = for_the_log(&event) {
            request.log.say(&lines);
        }
        match text("/type") {
            "thread.started" if is_thread_id(text("/thread_id")) => {
                self.thread_id = text("/thread_id").into();
                (request.on_progress)(Progress::Thread(self.thread_id.clone()));
            }
            "turn.started" => self.stage = Stage::Working,
            "item.completed" if text("/item/type") == "agent_message" => {
                self.answer = text("/item/text").into();
                request.log.show_activity(self.answer.lines().next().unwrap_or_default());
            }
            "item.completed" if text("/item/type") == "command_execution" => {
                let output = text("/item/aggregated_output").trim();
                if event["item"]["exit_code"] != 0 && SANDBOXES.iter().any(|name| output.starts_with(name)) {
                    self.sandbox_failure = Some(output.into());
                } else {
                    self.has_run_a_command = true;
                }
            }
            "item.started" | "item.completed" => request.log.show_activity(&activity(&event["item"])),
            "error" => self.last_error = text("/message").into(),
            "turn.failed" => self.stage = Stage::Failed(text("/error/message").into()),
            "turn.completed" => {
                self.stage = Stage::Completed;
                if let Some(total) = usage(&event["usage"]) {
                    request.report_total(&self.thread_id, total);
                }
            }
            _ => {}
        }
    }
}

fn for_the_log(event: &Value) -> Option<String> {
    let text = |pointer: &str| event.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    Some(match (text("/type"), text("/item/type")) {
        ("item.started", "command_execution") => format!("$ {}", text("/item/command")),
        ("item.completed", "command_execution") => {
            let ending = event["item"]["exit_code"].as_i64().map(|code| format!("exit status: {code}"));
            let output = text("/item/aggregated_output").trim_end();
            format!("{output}\n[{}]", ending.as_deref().unwrap_or(text("/item/status"))).trim_start().into()
        }
        ("item.completed", "agent_message") => text("/item/text").into(),
        ("item.completed", "file_change" | "mcp_tool_call" | "web_search") => format!("[{}]", activity(&event["item"])),
        ("item.completed", "error") => text("/item/message").into(),
        ("error", _) => text("/message").into(),
        _ => return None,
    })
}

fn activity(item: &Value) -> String {
    let text = |pointer: &str| item.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    match text("/type") {
        "command_execution" => format!("Running {}", text("/command")),
        "file_change" => format!("Editing {}", text("/changes/0/path")),
        "mcp_tool_call" => format!("Calling {}", text("/tool")),
        "web_search" => format!("Searching for {}", text("/query")),
        "reasoning" => "Thinking".into(),
        _ => String::new(),
    }
}

/// Of the whole thread, not of the turn.
fn usage(counts: &Value) -> Option<Usage> {
    Some(Usage {
        input_tokens: counts["input_tokens"].as_u64()?,
        output_tokens: counts["output_tokens"].as_u64()?,
        cost_usd: None,
    })
}

fn has_windows_sandbox(settings: &str) -> bool {
    let settings: Value = toml::from_str(settings).unwrap_or_default();
    let older = ["experimental_windows_sandbox", "elevated_windows_sandbox"];
    settings["windows"]["sandbox"].is_string() || older.iter().any(|feature| settings["features"][feature] == true)
}

/// Where its own cannot start inside ours, every command would fail, and Codex would still end as if all were well.
fn own_sandbox(request: &Request) -> &'static str {
    if !request.confinement.lets_agents_nest() {
        "danger-full-access"
    } else if request.mode == Mode::Write || request.may_build {
        "workspace-write"
    } else {
        "read-only"
    }
}

/// These come before the owner's own arguments, which can override them.
fn settings(request: &Request) -> Vec<String> {
    let quoted = |path: &Path| toml::Value::from(&*path.to_string_lossy()).to_string();
    let mut settings = vec![
        // Otherwise its model's commands get its keys.
        "shell_environment_policy.ignore_default_excludes=false".into(),
    ];
    if request.confinement.sandbox.is_some() {
        let folders: Vec<_> = request.confinement.writable.iter().map(|folder| quoted(folder)).collect();
        settings.push(format!("sandbox_workspace_write.writable_roots=[{}]", folders.join(",")));
    }
    settings
}

impl Codex {
    pub fn keeps_commands_offline(&self, confinement: &Confinement) -> bool {
        let is_given = |argument: &OsString| argument.to_string_lossy().contains("network_access");
        confinement.lets_agents_nest() && !self.program.arguments.iter().any(is_given)
    }

    pub fn new(program: Program) -> Self {
        Self { program, help: OnceCell::new() }
    }

    pub async fn probe(&self, confinement: &Confinement) -> Result<(), Fault> {
        let (exit, _) = self.program.query(&["login", "status"], confinement).await?;
        if exit.check("").is_ok() {
            return self.check_sandbox();
        }
        self.read_help(confinement).await?;
        Err(Fault::new(
            ErrorType::NotSignedIn,
            "Codex is not signed in: run `codex login`. Jobs are still tried, since a provider of your own may not \
             need it.",
        ))
    }

    /// Help needs no account, so if it fails, the program itself is broken, as its launcher is without `node`.
    async fn read_help(&self, confinement: &Confinement) -> Result<String, Fault> {
        match self.program.query(&["exec", "--help"], confinement).await? {
            (Exit { status: None, .. }, _) => Err(Fault::new(ErrorType::Unreachable, "Codex does not answer.")),
            (Exit { status: Some(status), .. }, help) if status.success() => Ok(help),
            (Exit { stderr, .. }, _) => Err(Fault::new(
                ErrorType::NotInstalled,
                format!("Codex cannot start. Install it again, and check the worker's PATH. {}", stderr.trim()),
            )),
        }
    }

    /// On Windows, Codex turns a write job into a read-only one, and says nothing, until its sandbox is set up.
    fn check_sandbox(&self) -> Result<(), Fault> {
        let is_given = self.program.arguments.iter().any(|argument| argument.to_string_lossy().contains("windows"));
        if !platform::IS_WINDOWS || is_given {
            return Ok(());
        }
        let home =
            std::env::var_os("CODEX_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".codex")));
        if has_windows_sandbox(&decode::file(&home.unwrap_or_default().join("config.toml")).unwrap_or_default()) {
            return Ok(());
        }
        Err(Fault::new(
            ErrorType::NotInstalled,
            "Codex's Windows sandbox is not set up, so it can answer questions but change no file. Start `codex` once, \
         and let it set that up.",
        ))
    }

    pub async fn ask(&self, request: &Request<'_>) -> Result<String, Fault> {
        let help = self.help.get_or_try_init(|| self.read_help(request.confinement));
        let help = request.stop.run_until_cancelled(help).await.ok_or_else(Fault::interrupted)??;
        if request.mode == Mode::Write {
            self.check_sandbox()?;
        }
        let last_message = request.scratch.join("last-message");
        let mut command = self.program.command()?;
        // Without `-s`, a trusted project is writable. It and `-C` are refused after `resume`.
        command
            .args(["exec", "--json", "-s", own_sandbox(request), "-c", r#"approval_policy="never""#, "-C"])
            .arg(request.cwd);
        if help.contains("--skip-git-repo-check") {
            command.arg("--skip-git-repo-check");
        }
        command.args(settings(request).iter().flat_map(|setting| ["-c", setting]));
        command.arg("-o").arg(&last_message);
        command.args(request.model.iter().flat_map(|model| ["-m", model])).args(&self.program.arguments);
        command.args(request.resume.iter().flat_map(|id| ["resume", id])).arg("-");

        let mut events = Events::default();
        let mut lines = Lines::new(LONGEST_EVENT);
        let streams = Streams {
            input: &request.transcript(),
            on_stdout: &mut |chunk| lines.take(chunk, |line| events.take(line, request)),
            on_stderr: &mut |_| {},
        };
        let exit = program::run(command, request, streams).await?;
        events.take(&lines.unfinished, request);
        let Events { stage, answer, is_answer_lost, last_error, sandbox_failure, has_run_a_command, .. } = events;
        let sandbox_failure = if has_run_a_command { None } else { sandbox_failure };
        let checked = match (stage, exit.check(&last_error)) {
            (_, Err(fault)) if exit.status.is_none() => Err(fault),
            (Stage::Failed(error), _) if diagnosis::is_vague(&error) && !last_error.is_empty() => {
                Err(Fault::from_error(None, &last_error))
            }
            (Stage::Failed(error), _) => Err(Fault::from_error(None, &error)),
            (Stage::NotBegun, Err(fault)) if request.resume.is_some() && exit.stderr.contains("no rollout found") => {
                Err(Fault { kind: ErrorType::ThreadLost, ..fault })
            }
            (_, Ok(())) if let Some(failure) = &sandbox_failure => Err(Fault::new(
                ErrorType::NoSandbox,
                format!("Codex could run no command, because its own sandbox did not start: {failure}"),
            )),
            (_, Ok(())) if is_answer_lost => {
                Err(Fault::new(ErrorType::AnswerCutShort, "The answer is too long to hold."))
            }
            (Stage::NotBegun | Stage::Working, Ok(())) if !answer.is_empty() => {
                Err(Fault::new(ErrorType::AnswerCutShort, "Codex ended before its turn did."))
            }
            (_, checked) => checked,
        };
        match checked {
            Ok(()) if answer.is_empty() => program::printed_answer(&program::written_to(&last_message)),
            Ok(()) => Ok(answer),
            Err(fault) => Err(Fault { partial: answer, ..fault }),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_windows_sandbox_is_read_from_the_settings() {
        assert!(super::has_windows_sandbox("[windows]\nsandbox = 'unelevated'"));
        assert!(super::has_windows_sandbox("features.elevated_windows_sandbox = true"));
        assert!(!super::has_windows_sandbox("model = 'gpt'\n# [windows]"));
    }
}
