//! A worker's options, and running it.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use clap::{
    Args, ValueEnum,
    builder::{OsStringValueParser, TypedValueParser},
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{
    output::{self, Output},
    running, saved,
};
use crate::{
    client::Client,
    config::{self, Config, duration, grants::Grants},
    domain::{
        access::{identity, token},
        is_default,
        projects::ALL,
    },
    worker::{
        Serves, Settings, Vendor, Worker,
        backends::{Acp, Allowance, Backend, Codex, Dialect, Hermes, Ollama, OpenAi, Program, Tuning},
        withheld_addresses,
    },
};

const DEFAULT_TIMEOUT: Duration = Duration::from_hours(1);

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Acp,
    Codex,
    Hermes,
    Openai,
    Ollama,
    Command,
}

#[derive(Args)]
pub struct WorkerArgs {
    /// An identity that was added with `agent add --worker`
    name: String,
    /// Keep these options in the home, for `serve` to run, and exit
    #[arg(long)]
    save: bool,
    /// Remove its saved options
    #[arg(long, conflicts_with_all = ["Options", "Grants"])]
    forget: bool,
    /// Stop when stdin closes, which is how `serve` ends its workers
    #[arg(long, hide = true)]
    supervised: bool,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    grants: Grants,
}

/// Part of the stored format, as a saved worker's file.
#[derive(Args, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Options {
    /// Without it, the saved options are used, with those that are given in their place
    #[arg(long, ignore_case = true)]
    backend: Option<Kind>,
    /// The folder that its jobs are about. Each works in a checkout of its own [default: this one]
    #[arg(long, value_name = "DIR")]
    pub root: Option<PathBuf>,
    /// Serve these projects of the home, in place of one root
    #[arg(long, value_name = "NAME,...|all", value_delimiter = ',', conflicts_with = "root")]
    project: Option<Vec<String>>,
    /// How many jobs it runs at once [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=64))]
    jobs: Option<u8>,
    /// As it is anyway
    #[arg(long, hide = true)]
    #[serde(skip_serializing)]
    isolate: bool,
    /// What a shell runs in each checkout before its job, such as 'npm ci'
    #[arg(long, value_name = "COMMAND")]
    prepare: Option<String>,
    /// For acp: the kinds of tool call that a job may be granted [default: all in a sandbox, and else edit]
    #[arg(long, value_name = "KIND,...", value_delimiter = ',', ignore_case = true)]
    allow: Option<Vec<Allowance>>,
    /// The model to use [default: OPENAI_MODEL, OLLAMA_MODEL, or the back end's own]
    #[arg(long)]
    model: Option<String>,
    /// The longest that any job may take, such as 90s or 2h [default: 1h]
    #[arg(long, value_name = "DURATION", value_parser = |given: &str| duration(given).map(|_| given.to_owned()))]
    timeout: Option<String>,
    /// The Codex or Hermes binary [default: found on PATH]
    #[arg(long, value_name = "PATH")]
    program: Option<PathBuf>,
    /// Hermes's provider
    #[arg(long)]
    provider: Option<String>,
    /// For openai [default: responses at OpenAI, chat elsewhere]
    #[arg(long)]
    api: Option<Dialect>,
    /// For openai and ollama
    #[arg(long)]
    temperature: Option<f64>,
    /// For openai and ollama
    #[arg(long, value_name = "N")]
    max_output_tokens: Option<u32>,
    /// The characters of question, files and earlier exchanges that a model is sent
    /// [default: 200000, or 24000 for ollama]
    #[arg(long, value_name = "N")]
    context_budget: Option<usize>,
    /// For acp and command, the program and its arguments; for codex and hermes, further arguments
    #[arg(last = true, value_name = "PROGRAM ARG", value_parser = OsStringValueParser::new().map(PathBuf::from))]
    #[serde(skip_serializing_if = "is_default")]
    command: Vec<PathBuf>,
    #[arg(skip)]
    #[serde(flatten)]
    grants: Grants,
}

fn program(mut words: impl Iterator<Item = PathBuf>) -> Option<Program> {
    Some(Program { name: words.next()?.into(), arguments: words.map(Into::into).collect() })
}

impl Options {
    pub fn for_all_projects(vendor: Vendor) -> Self {
        let backend = match vendor {
            Vendor::Codex => Kind::Codex,
            Vendor::Hermes => Kind::Hermes,
            Vendor::Claude | Vendor::Gemini => Kind::Acp,
        };
        let command = vendor.acp_command().iter().map(Into::into).collect();
        Self { backend: Some(backend), project: Some(vec![ALL.into()]), command, ..Self::default() }
    }

    pub fn vendor(&self) -> Option<Vendor> {
        match self.backend? {
            Kind::Codex => Some(Vendor::Codex),
            Kind::Hermes => Some(Vendor::Hermes),
            _ => program(self.command.iter().cloned()).and_then(|it| Vendor::of(it.name.as_ref(), &it.arguments)),
        }
    }

    /// Whether it is saved to work in this project, with a back end that can change files.
    pub fn serves_project(&self, name: &str) -> bool {
        let is_an_agent = !matches!(self.backend, Some(Kind::Openai | Kind::Ollama));
        is_an_agent && self.project.iter().flatten().any(|served| served == ALL || served == name)
    }

    /// These options, with the saved ones for all that they leave open.
    fn or(self, saved: Self) -> Self {
        let has_place = self.root.is_some() || self.project.is_some();
        Self {
            backend: self.backend.or(saved.backend),
            root: if has_place { self.root } else { saved.root },
            project: if has_place { self.project } else { saved.project },
            jobs: self.jobs.or(saved.jobs),
            isolate: false,
            prepare: self.prepare.or(saved.prepare),
            allow: self.allow.or(saved.allow),
            model: self.model.or(saved.model),
            timeout: self.timeout.or(saved.timeout),
            program: self.program.or(saved.program),
            provider: self.provider.or(saved.provider),
            api: self.api.or(saved.api),
            temperature: self.temperature.or(saved.temperature),
            max_output_tokens: self.max_output_tokens.or(saved.max_output_tokens),
            context_budget: self.context_budget.or(saved.context_budget),
            command: if self.command.is_empty() { saved.command } else { self.command },
            grants: self.grants.or(saved.grants),
        }
    }

    fn serves(&self) -> Result<Serves> {
        ensure!(self.root.is_none() || self.project.is_none(), "a worker has a root or projects, and not both");
        Ok(match &self.project {
            Some(names) => Serves::Projects(
                names.iter().map(|name| identity::slug("project's name", name)).collect::<Result<_, _>>()?,
            ),
            None => Serves::Root(self.root.clone().unwrap_or_default()),
        })
    }

    /// With paths that mean the same from any folder.
    pub fn anchored(mut self, from: &Path) -> Result<Self> {
        let root = std::path::absolute(config::resolve_path(from, self.root.as_deref().unwrap_or(".".as_ref())))?;
        let named = self.command.first_mut().filter(|_| matches!(self.backend, Some(Kind::Acp | Kind::Command)));
        for name in named.into_iter().chain(&mut self.program) {
            // A relative path may be meant from here, or from the root, where the program runs.
            if name.components().count() > 1 && from.join(&name).exists() {
                *name = std::path::absolute(from.join(&name))?;
            } else if which::which(&name).is_err() && root.join(&name).is_file() {
                *name = root.join(&name);
            }
        }
        if self.root.is_some() || self.project.is_none() {
            self.root = Some(root);
        }
        self.grants = self.grants.anchored(from)?;
        Ok(self)
    }

    fn settings(self, name: String, config: &Config) -> Result<Settings> {
        let serves = self.serves()?;
        let Self { mut model, command, .. } = self;
        let kind = self.backend.context("--backend is required")?;
        let mut timeout =
            self.timeout.as_deref().map(duration).transpose().context("timeout must be a duration such as 2h")?;
        let mut tuning =
            Tuning { temperature: self.temperature, max_output_tokens: self.max_output_tokens.map(Into::into) };
        ensure!(self.allow.is_none() || kind == Kind::Acp, "--allow is for the acp back end");
        let known = |default: &str| Program {
            name: self.program.unwrap_or(default.into()).into(),
            arguments: command.iter().map(Into::into).collect(),
        };
        let given = || {
            program(command.iter().cloned())
                .context("this back end needs a program, as in `--backend command -- ./answer.sh`")
        };
        let backend = match kind {
            Kind::Acp => Backend::Acp(Acp { program: given()?, allowed: self.allow }),
            Kind::Codex => Backend::Codex(Codex::new(known("codex"))),
            Kind::Hermes => Backend::Hermes(Hermes { program: known("hermes"), provider: self.provider }),
            Kind::Command => Backend::Command(given()?),
            Kind::Openai | Kind::Ollama if !command.is_empty() => {
                bail!("this back end runs no program, so nothing may follow `--`")
            }
            Kind::Openai => {
                model = model.or(config.variable("OPENAI_MODEL")).or(Some(OpenAi::DEFAULT_MODEL.into()));
                Backend::OpenAi(OpenAi::new(
                    config.variable("OPENAI_BASE_URL").as_deref(),
                    config.variable("OPENAI_API_KEY"),
                    self.api,
                    tuning,
                )?)
            }
            Kind::Ollama => {
                model = model.or(config.variable("OLLAMA_MODEL"));
                let temperature = config.variable("OLLAMA_TEMPERATURE").map(|given| given.parse()).transpose();
                tuning.temperature = tuning.temperature.or(temperature.context("OLLAMA_TEMPERATURE must be a number")?);
                let given = config.variable("OLLAMA_TIMEOUT").map(|given| duration(&given)).transpose();
                timeout = timeout.or(given.context("OLLAMA_TIMEOUT must be seconds, or a duration such as 5m")?);
                Backend::Ollama(Ollama::new(config.variable("OLLAMA_BASE_URL").as_deref(), tuning)?)
            }
        };
        Ok(Settings {
            name,
            serves,
            jobs: self.jobs.unwrap_or(1).max(1).into(),
            prepare: self.prepare.filter(|command| !command.trim().is_empty()),
            backend,
            model,
            timeout: timeout.unwrap_or(DEFAULT_TIMEOUT),
            context_budget: self.context_budget.unwrap_or(if kind == Kind::Ollama { 24_000 } else { 200_000 }),
            grants: self.grants,
        })
    }
}

pub async fn run(config: Config, out: Output, arguments: WorkerArgs) -> Result<()> {
    let name = identity::slug("name", &arguments.name)?;
    if arguments.forget {
        saved::forget(&config.home, &name)?;
        return out.show(&json!({ "name": name, "saved": false }), |_| format!("`serve` no longer runs {name}."));
    }
    let variable = token::variable(&name);
    let token = config.variable(&variable).with_context(|| {
        format!("{variable} is not set. Add the worker with `agent-bridge agent add {name} --provider P --worker`")
    })?;
    let given = Options { grants: arguments.grants.checked(&config.home)?, ..arguments.options };
    let mut saved = Options::default();
    if given.backend.is_none() {
        saved = saved::read(&config.home, &name)?;
        let file = saved::file(&config.home, &name);
        let has_place = saved.root.is_some() || saved.project.is_some();
        ensure!(has_place, "{} names no `root` and no `project`, so its jobs have no folder", file.display());
        saved = saved.anchored(&config.home)?;
    }
    let options = given.or(saved).anchored(Path::new(""))?;
    let settings = options.clone().settings(name.clone(), &config)?;
    if arguments.save {
        return save(&config.home, out, &name, &options);
    }
    let address = config.room_url()?;
    let client = Client::new(&address, &token).context("BRIDGE_URL cannot be used")?;
    let backend = settings.backend.name();
    let warnings = warnings(&settings);
    let stopping = CancellationToken::new();
    let worker = Worker::new(settings, &config, client, stopping.clone())?;
    let working = async {
        let _ = output::say(&format!("Worker {name} runs {backend} in {}, for the room at {address}", worker.serves()));
        warnings.iter().for_each(|warning| output::warn(warning));
        worker.run().await
    };
    running::until_dismissed(working, worker.finish_jobs(), arguments.supervised, &stopping).await
}

fn warnings(Settings { backend, grants, .. }: &Settings) -> Vec<String> {
    let mut warnings = Vec::new();
    if !backend.is_agent() {
        return warnings;
    }
    if grants.is_unconfined() {
        let exposure = "its jobs can do all that your account can, and so can any caller whose questions it answers";
        warnings.push(format!("warning: this worker is --unconfined, so {exposure}."));
    }
    for name in withheld_addresses().iter().filter(|name| !grants.env.contains(name)) {
        warnings.push(format!("note: {name} holds a password, so jobs get it only with `--env {name}`."));
    }
    warnings
}

fn save(home: &Path, out: Output, name: &str, options: &Options) -> Result<()> {
    let place = options.serves()?.checked(home)?.to_string();
    let earlier = saved::read(home, name).and_then(|saved| saved.anchored(home)?.serves()).ok();
    let earlier = earlier.map(|serves| serves.clone().checked(home).unwrap_or(serves).to_string());
    let file = saved::write(home, name, options)?.display().to_string();
    if let Some(earlier) = earlier.filter(|earlier| *earlier != place) {
        output::warn(&format!("note: {name} now works in {place}, and no longer in {earlier}."));
        if options.project.is_none() {
            output::warn("To serve both, add each with `agent-bridge project add`, and save it with `--project all`.");
        }
    }
    let report = json!({ "name": name, "saved": true, "file": file });
    out.show(&report, |_| format!("Saved in {file}. `serve` runs it in {place}."))
}
