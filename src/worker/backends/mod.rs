//! What a worker can drive: agents that open files themselves, and APIs that only see their prompt.

mod acp;
mod answer;
mod api;
mod codex;
mod command;
mod diagnosis;
mod fault;
mod hermes;
mod notice;
mod ollama;
mod openai;
mod program;
mod reset;
mod tally;

use std::{ffi::OsString, path::Path};

use tokio_util::sync::CancellationToken;

use super::{
    confinement::{Confinement, Vendor},
    logbook::Logbook,
    notes::Notes,
};
use crate::domain::{
    jobs::{Turn, prompt, run::Usage},
    tasks::Mode,
};

pub use self::{
    acp::{Acp, Allowance},
    answer::plain_text,
    api::Tuning,
    codex::Codex,
    fault::{Evidence, Fault},
    hermes::Hermes,
    ollama::Ollama,
    openai::{Dialect, OpenAi},
    program::{Program, run_logged, run_shell},
};

/// What a back end tells while it works. No text in it is masked yet.
pub enum Progress {
    /// The id of its thread, as soon as that is known.
    Thread(String),
    /// To be added to what was spent before.
    Spent(Usage),
    /// What the model asked to do, and was not allowed.
    Denied(String),
}

pub struct Request<'a> {
    pub prompt: &'a str,
    pub history: &'a [Turn],
    /// A thread of the back end's own, which has passed [`Backend::can_resume`].
    pub resume: Option<&'a str>,
    pub model: Option<&'a str>,
    pub mode: Mode,
    /// The owner has approved the work, so in a sandbox it may run commands.
    pub is_approved: bool,
    /// It is read-only, but may leave files that git does not track.
    pub may_build: bool,
    pub confinement: &'a Confinement,
    pub cwd: &'a Path,
    /// A temporary folder, for this request alone.
    pub scratch: &'a Path,
    /// Where the room's files for this job are.
    pub handed: &'a Path,
    /// The room's, which is closed to every job.
    pub home: &'a Path,
    /// A lasting folder, for what each thread has spent so far.
    pub tallies: &'a Path,
    pub stop: &'a CancellationToken,
    pub on_progress: &'a (dyn Fn(Progress) + Sync),
    pub log: &'a Logbook<'a>,
    /// For a back end that can be steered. `None` in a turn that is too short or too narrow to follow a note.
    pub notes: Option<&'a Notes>,
}

impl Request<'_> {
    /// The history and the prompt as one text.
    fn transcript(&self) -> String {
        let turn = |turn: &Turn| {
            prompt::section("You were asked", &turn.asked) + &prompt::section("You answered", &turn.answered)
        };
        match self.history {
            [] => self.prompt.into(),
            history => format!(
                "# Earlier in this thread{}\n\n# Now\n\n{}",
                history.iter().map(turn).collect::<String>(),
                self.prompt
            ),
        }
    }
}

#[derive(strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Backend {
    Acp(Acp),
    Codex(Codex),
    Hermes(Hermes),
    Command(Program),
    OpenAi(OpenAi),
    Ollama(Ollama),
}

impl Backend {
    pub fn name(&self) -> &'static str {
        self.into()
    }

    /// Whether it runs on this machine, where it can read and write.
    pub fn is_agent(&self) -> bool {
        self.program().is_some()
    }

    pub fn program(&self) -> Option<&Program> {
        match self {
            Self::Acp(Acp { program, .. })
            | Self::Codex(Codex { program, .. })
            | Self::Hermes(Hermes { program, .. })
            | Self::Command(program) => Some(program),
            Self::OpenAi(_) | Self::Ollama(_) => None,
        }
    }

    /// Whose agent it is, if that is one that we know.
    pub fn vendor(&self) -> Option<Vendor> {
        match self {
            Self::Codex(_) => Some(Vendor::Codex),
            Self::Hermes(_) => Some(Vendor::Hermes),
            _ => self.program().and_then(|program| Vendor::of(program.name.as_ref(), &program.arguments)),
        }
    }

    /// All that the owner has chosen for the program to be told.
    pub fn given_arguments(&self) -> Vec<OsString> {
        let mut arguments = self.program().map(|program| program.arguments.clone()).unwrap_or_default();
        if let Self::Hermes(Hermes { provider: Some(provider), .. }) = self {
            arguments.extend(["--provider".into(), provider.into()]);
        }
        arguments
    }

    /// Whether it may run where nothing can confine it: it has a sandbox of its own, or runs no commands.
    pub fn restrains_itself(&self) -> bool {
        match self {
            Self::Codex(_) | Self::OpenAi(_) | Self::Ollama(_) => true,
            Self::Acp(acp) => acp.allowed.iter().flatten().all(|allowance| *allowance == Allowance::Edit),
            Self::Hermes(_) | Self::Command(_) => false,
        }
    }

    /// Codex's ACP adapter trusts every folder, so it would start the servers that a checkout's settings name.
    pub fn settings_obeyed_at_start(&self) -> Option<&'static str> {
        (matches!(self, Self::Acp(_)) && self.vendor() == Some(Vendor::Codex)).then_some(".codex")
    }

    pub fn are_commands_offline(&self, confinement: &Confinement) -> bool {
        matches!(self, Self::Codex(codex) if codex.keeps_commands_offline(confinement))
    }

    /// Otherwise a read-only job is only checked afterwards.
    pub fn enforces_read_only(&self) -> bool {
        match self {
            Self::Codex(_) | Self::OpenAi(_) | Self::Ollama(_) => true,
            Self::Acp(_) | Self::Hermes(_) | Self::Command(_) => false,
        }
    }

    pub fn has_threads(&self) -> bool {
        match self {
            Self::Acp(_) | Self::Codex(_) | Self::Hermes(_) => true,
            Self::Command(_) | Self::OpenAi(_) | Self::Ollama(_) => false,
        }
    }

    pub fn can_resume(&self, thread_id: &str) -> bool {
        match self {
            Self::Acp(_) => !thread_id.is_empty(),
            Self::Codex(_) => codex::is_thread_id(thread_id),
            Self::Hermes(_) => hermes::is_session_id(thread_id),
            Self::Command(_) | Self::OpenAi(_) | Self::Ollama(_) => false,
        }
    }

    /// Looks for what would stop a job, without running a model.
    pub async fn probe(&self, model: Option<&str>, confinement: &Confinement) -> Result<(), Fault> {
        match self {
            Self::Codex(codex) => codex.probe(confinement).await,
            Self::Acp(Acp { program, .. }) | Self::Hermes(Hermes { program, .. }) | Self::Command(program) => {
                program.locate().map(drop)
            }
            Self::OpenAi(openai) => openai.probe(model).await,
            Self::Ollama(ollama) => ollama.choose_model(model).await.map(drop),
        }
    }

    /// The model to use when none is named, if the choice is ours.
    pub async fn choose_model(&self) -> Result<Option<String>, Fault> {
        match self {
            Self::Ollama(ollama) => ollama.choose_model(None).await.map(Some),
            Self::Acp(_) | Self::Codex(_) | Self::Hermes(_) | Self::Command(_) | Self::OpenAi(_) => Ok(None),
        }
    }

    /// When `request.stop` is cancelled, this fails as interrupted once every process of it has ended.
    pub async fn ask(&self, request: &Request<'_>) -> Result<String, Fault> {
        let reply = match self {
            Self::Acp(acp) => Some(acp.ask(request).await),
            Self::Codex(codex) => Some(codex.ask(request).await),
            Self::Hermes(hermes) => Some(hermes.ask(request).await),
            Self::Command(program) => Some(command::ask(program, request).await),
            Self::OpenAi(openai) => request.stop.run_until_cancelled(openai.ask(request)).await,
            Self::Ollama(ollama) => request.stop.run_until_cancelled(ollama.ask(request)).await,
        };
        let reply = reply.ok_or_else(Fault::interrupted)??;
        // An agent's words are logged as they come.
        request.log.say(if self.is_agent() { "" } else { &reply });
        let answer = answer::without_reasoning(&reply);
        Fault::in_place_of_answer(answer).map_or(Ok(answer.into()), Err)
    }
}
