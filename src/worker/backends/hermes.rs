//! Hermes Agent, through `hermes chat -Q`. Its `-z` would skip approvals, and exits 0 on a refused key.
//!
//! Its stdout mixes the answer with reasoning and diffs, and it exits with 0 on runs that did not finish. So the
//! answer and the outcome come from the session that it stored.

use std::{ffi::OsStr, fs, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

use super::{
    Fault, Program, Progress, Request, answer,
    program::{self, Streams},
};
use crate::{
    domain::jobs::run::{ErrorType, Usage, is_plain_word},
    system::platform,
    worker::logbook::Channel,
};

/// What Hermes says in place of an answer, or beside part of one.
static UNFINISHED: LazyLock<Regex> = LazyLock::new(|| {
    let notices = r"(?mx)
        ^ ⚠\x{fe0f}?\ + ( No\ reply: | Reached\ maximum\ iterations | \*\*Thinking\ Budget\ Exhausted )
        | \A\s* ( Response\ truncated\ due\ to | Stream\ repeatedly\ dropped | Incomplete\ REASONING_SCRATCHPAD
            | Codex\ (response\ remained\ incomplete|app-server\ turn\ failed) | Model\ generated\ invalid\ tool\ call
            | I\ apologize,\ but\ I\ encountered\ (an\ error\ while\ processing|repeated\ errors)
            | I\ stopped\ retrying\ .*\ guardrail )";
    Regex::new(notices).expect("the pattern is valid")
});
const NO_CONTENT: &str = "⚠️ No reply: the model returned empty content";
/// How the messages start that Hermes sends in the user's name.
const OUT_OF_ITERATIONS: &str = "You've reached the maximum number of tool-calling iterations";
const GO_ON: [&str; 2] =
    ["[System: Your previous response was truncated", "[System: The previous response was cut off"];

pub struct Hermes {
    pub program: Program,
    pub provider: Option<String>,
}

/// Such as `20260131_084855_27d665`.
pub fn is_session_id(id: &str) -> bool {
    is_plain_word(id)
        && id.len() <= 64
        && id.split_once('_').is_some_and(|(day, _)| day.len() == 8 && day.parse::<u32>().is_ok())
}

impl Hermes {
    pub async fn ask(&self, request: &Request<'_>) -> Result<String, Fault> {
        let mut prompt = request.transcript().replace('\0', "");
        if !platform::fits_in_argument(&self.program.locate()?, &prompt) {
            let file = request.scratch.join("request.md");
            fs::write(&file, prompt)?;
            prompt =
                format!("Your request is too long for a message. Read all of {}, and do what it says.", file.display());
        }
        let mut command = self.program.command()?;
        command.args(["chat", "-Q"]).arg(format!("--query={prompt}"));
        command.args(request.model.iter().flat_map(|model| ["-m", model]));
        command.args(self.provider.iter().flat_map(|provider| ["--provider", provider]));
        command.args(request.resume.iter().flat_map(|id| ["--resume", id, "--no-restore-cwd"]));
        command.args(&self.program.arguments);

        let mut stdout = Vec::new();
        let streams = Streams {
            input: "",
            on_stdout: &mut |chunk| {
                request.log.write(Channel::Output, chunk);
                program::keep_head(&mut stdout, chunk);
            },
            on_stderr: &mut |_| {},
        };
        let exit = program::run(command, request, streams).await?;
        let printed = answer::plain_text(&stdout);
        // A resumed session may come back under a new id.
        let id = exit.stderr.lines().rev().find_map(|line| line.trim().strip_prefix("session_id:")).map(str::trim);
        let mut session = Value::Null;
        if let Some(id) = id.filter(|id| is_session_id(id)) {
            (request.on_progress)(Progress::Thread(id.into()));
            session = self.export(id, request).await?;
        }
        log_tool_calls(&session, request);
        // An API's error comes on stdout.
        if let Err(mut fault) = exit.check(&printed) {
            let is_unknown = |line: &str| line.starts_with("Session not found");
            if request.resume.is_some() && exit.stderr.lines().chain(printed.lines().take(1)).any(is_unknown) {
                fault.kind = ErrorType::ThreadLost;
            }
            return Err(fault);
        }
        let outcome = match session["messages"].as_array().filter(|messages| !messages.is_empty()) {
            Some(messages) => stored_outcome(messages, &printed),
            None => {
                tracing::warn!("`hermes sessions export` gave no session, so the answer is taken from stdout");
                printed_outcome(program::printed_answer(&stdout)?)
            }
        };
        outcome.map_err(|mut fault| {
            if let Some(said) = exit.stderr.lines().rfind(|line| line.starts_with("Error: ")) {
                fault.message = format!("{} {said}", fault.message);
            }
            fault
        })
    }

    /// The stored session, or null.
    async fn export(&self, id: &str, request: &Request<'_>) -> Result<Value, Fault> {
        let file = request.scratch.join("session.jsonl");
        let words = ["sessions".as_ref(), "export".as_ref(), file.as_os_str(), "--session-id".as_ref(), id.as_ref()];
        let arguments: Vec<&OsStr> = words.into_iter().chain(self.profile()).collect();
        if request.stop.is_cancelled() {
            // A job that was ended has used tokens too, and only its session says how many.
            self.program.query(&arguments, request.confinement).await?;
        } else {
            let streams = Streams { input: "", on_stdout: &mut |_| {}, on_stderr: &mut |_| {} };
            let mut command = self.program.command()?;
            command.args(arguments);
            let exit = program::run(command, request, streams).await?;
            exit.status.ok_or_else(Fault::interrupted)?;
        }
        let session: Value = serde_json::from_slice(&program::written_to(&file)).unwrap_or_default();
        if session["input_tokens"].is_u64() {
            request.report_total(id, usage(&session));
        }
        Ok(session)
    }

    /// Those of the owner's arguments that say where sessions are stored.
    fn profile(&self) -> impl Iterator<Item = &OsStr> {
        let arguments = &self.program.arguments;
        let pairs = arguments.windows(2).filter(|pair| pair[0] == "-p" || pair[0] == "--profile").flatten();
        let joined = arguments.iter().filter(|argument| argument.to_string_lossy().starts_with("--profile="));
        pairs.chain(joined).map(AsRef::as_ref)
    }
}

/// Hermes prints none of its commands, so they are known only from its session. Those of earlier turns are left out.
fn log_tool_calls(session: &Value, request: &Request) {
    let messages = session["messages"].as_array().map_or(&[][..], Vec::as_slice);
    let asked = messages.iter().rposition(|message| message["role"] == "user").unwrap_or_default();
    for message in &messages[asked..] {
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            let part = |name: &str| call["function"][name].as_str().unwrap_or_default();
            request.log.say(&format!("$ {} {}", part("name"), part("arguments")));
        }
        if message["role"] == "tool" {
            request.log.say(&answer::content_text(&message["content"]));
        }
    }
}

/// Hermes also estimates a cost, which is left out.
fn usage(session: &Value) -> Usage {
    let count = |name: &str| session[name].as_u64().unwrap_or(0);
    Usage {
        input_tokens: ["input_tokens", "cache_read_tokens", "cache_write_tokens"]
            .map(count)
            .into_iter()
            .fold(0, u64::saturating_add),
        output_tokens: count("output_tokens"),
        cost_usd: session["actual_cost_usd"].as_f64(),
    }
}

fn stored_outcome(messages: &[Value], printed: &str) -> Result<String, Fault> {
    let text = |message: &Value| answer::content_text(&message["content"]);
    let is_from = |message: &Value, role: &str| message["role"] == role;
    let Some((last, mut earlier)) = messages.split_last().filter(|(last, _)| is_from(last, "assistant")) else {
        let is_silent = printed.trim().is_empty() || printed.contains(NO_CONTENT);
        return Err(if is_silent { no_answer() } else { unfinished(printed.into()) });
    };
    // An answer that hit the output limit is stored in pieces.
    let mut pieces = vec![text(last)];
    while let [rest @ .., piece, nudge] = earlier
        && is_from(piece, "assistant")
        && GO_ON.iter().any(|start| text(nudge).starts_with(start))
    {
        pieces.push(text(piece));
        earlier = rest;
    }
    let said: String = pieces.into_iter().rev().collect();
    let is_summary = earlier.last().is_some_and(|asked| text(asked).starts_with(OUT_OF_ITERATIONS));
    let has_notice = UNFINISHED.find_iter(printed).any(|notice| !said.contains(notice.as_str()));
    match last["finish_reason"].as_str() {
        Some(reason) if !answer::is_finished(reason) => Err(unfinished(said)),
        _ if said.trim().is_empty() || said == "(empty)" => Err(no_answer()),
        _ if is_summary || has_notice => Err(unfinished(said)),
        Some(_) => Ok(said),
        // Hermes stores its own notices as the assistant's, with no reason.
        None => printed_outcome(said),
    }
}

fn printed_outcome(printed: String) -> Result<String, Fault> {
    if printed.trim().is_empty() || printed.lines().any(|line| line.starts_with(NO_CONTENT)) {
        return Err(no_answer());
    }
    if UNFINISHED.is_match(&printed) {
        return Err(unfinished(printed));
    }
    Ok(printed)
}

fn no_answer() -> Fault {
    Fault::new(ErrorType::EmptyAnswer, "Hermes gave no answer.")
}

fn unfinished(partial: String) -> Fault {
    Fault::cut_short("Hermes stopped before it had finished.", partial)
}
