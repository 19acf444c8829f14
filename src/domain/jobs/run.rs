//! What a worker's task carries besides its text. It is part of the task's state, so it is kept small.

use serde::{Deserialize, Serialize, ser::SerializeMap};

use super::changes::{Kind, NetChange, within};
use crate::domain::{
    error::{Result, refuse},
    id::FileId,
    tasks::review::Verdict,
    text::{self, Screen},
    words,
};

const MOST_FILES: usize = 100;
const LONGEST_PATH: usize = 1_000;
/// Each list of paths is cut to this size, so that a task's reply keeps room for its text.
const LIST_BYTES: usize = 4_000;
const DENIED_BYTES: usize = 1_500;

words! {
    #[derive(Default)]
    pub enum Purpose {
        #[default]
        Ask,
        ReviewPlan,
        ReviewCode,
        DebugIssue,
        ArchitectureReview,
    }
}

/// How a question to a worker is to be put.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Consultation {
    pub kind: Purpose,
    pub files: Vec<String>,
    pub cwd: Option<String>,
    pub model: Option<String>,
    pub timeout_seconds: u64,
}

impl Consultation {
    /// Returns the part that may stay in the chain for ever. Every field is named, so that a new one needs a decision.
    pub fn without_text(&self) -> Self {
        Self { kind: self.kind, files: Vec::new(), cwd: None, model: None, timeout_seconds: self.timeout_seconds }
    }

    /// Screens and bounds the texts. Only the worker can tell whether a path lies inside its root.
    pub fn screened(self, screen: &Screen) -> Result<Self> {
        if self.files.len() > MOST_FILES || self.files.iter().map(String::len).sum::<usize>() > LIST_BYTES {
            refuse!(TooLarge, "`files` takes at most {MOST_FILES} paths and {LIST_BYTES} characters. Name fewer.");
        }
        let files =
            self.files.iter().map(|path| screen.required("files", path, LONGEST_PATH)).collect::<Result<_>>()?;
        let cwd = screen.optional("cwd", self.cwd.as_deref(), LONGEST_PATH)?;
        // `src`, `./src` and `src/` share a thread.
        let cwd =
            cwd.map(|cwd| if cwd.len() > 1 { cwd.trim_start_matches("./").trim_end_matches('/').into() } else { cwd });
        let model = screen.optional("model", self.model.as_deref(), text::TITLE)?;
        if model.as_deref().is_some_and(|model| !is_plain_word(model)) {
            refuse!(
                InvalidArgument,
                "`model` must be a model's name, with no spaces. Leave it out for the worker's own."
            );
        }
        Ok(Self { files, cwd: cwd.filter(|cwd| !matches!(cwd.as_str(), "" | ".")), model, ..self })
    }
}

/// Whether no program could take this for a flag, or for more than one argument.
pub fn is_plain_word(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphanumeric())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "._:/@+-".contains(c))
}

words! {
    pub enum ErrorType {
        NotInstalled,
        NotSignedIn,
        /// Nothing on the worker's machine can confine the job.
        NoSandbox,
        Quota,
        RateLimited,
        Unreachable,
        UnknownModel,
        Timeout,
        EmptyAnswer,
        AnswerCutShort,
        PromptTooLarge,
        InvalidPath,
        /// The back end no longer has the thread that was to be resumed.
        ThreadLost,
        GitVerificationFailed,
        /// A read-only job's inputs conflict, or a write job left the markers in.
        InputsConflict,
        /// The worker does not serve the task's project.
        WrongProject,
        /// The worker's clone cannot get the exact files that the job must start from.
        MissingCommit,
        /// The job changed something that no commit can hold.
        ChangeNotKept,
        /// A review ended without a clear verdict, also when it was asked again.
        NoVerdict,
        /// A goal's answer held no valid plan, also when it was asked for again.
        InvalidPlan,
        Redacted,
        /// The worker died or was stopped, or lost its claim.
        Interrupted,
        BackendError,
    }
}

impl ErrorType {
    pub fn is_transient(self) -> bool {
        matches!(self, Self::RateLimited | Self::Unreachable)
    }
}

words! {
    /// What confines a job.
    pub enum Mechanism {
        Bubblewrap,
        Landlock,
        Seatbelt,
        None,
    }
}

/// What a back end says that it has used. No model works without tokens, so none at all means that it gave no count.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The cost is known only if the back end states it.
    pub cost_usd: Option<f64>,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    pub fn has_tokens(&self) -> bool {
        self.tokens() > 0
    }
}

/// What is not known is left out.
impl Serialize for Usage {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_map(None)?;
        if self.has_tokens() {
            fields.serialize_entry("input_tokens", &self.input_tokens)?;
            fields.serialize_entry("output_tokens", &self.output_tokens)?;
        }
        if let Some(cost) = self.cost_usd {
            fields.serialize_entry("cost_usd", &cost)?;
        }
        fields.end()
    }
}

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.has_tokens() {
            write!(f, "{} tokens in, {} out", self.input_tokens, self.output_tokens)?;
        } else {
            f.write_str("tokens not stated")?;
        }
        self.cost_usd.map_or(Ok(()), |cost| write!(f, ", ${cost:.4}"))
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        if let Some(cost) = more.cost_usd {
            *self.cost_usd.get_or_insert(0.0) += cost;
        }
    }
}

/// A worker's account of its work on a task.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub backend: String,
    pub model: Option<String>,
    pub thread_id: Option<String>,
    /// The thread that broke off, when the work went on in a fresh one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interrupted_thread_id: Option<String>,
    /// The runs of releases that had no sandbox lack this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<Mechanism>,
    pub duration_ms: u64,
    /// This count may exceed the length of `changed_files`, which is cut to fit.
    pub changed_count: usize,
    pub changed_files: Vec<String>,
    /// What the model was not shown, and why.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    /// What the model asked to do, and was not allowed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub denied: Vec<String>,
    /// What this run alone has used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// A read-only job changed something.
    pub violation: bool,
    pub partial_execution_possible: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_type: Option<ErrorType>,
    /// How long until the quota resets, if the back end said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reset_in_seconds: Option<u64>,
    /// What the model said when it was asked again, because its answer's own verdict was unclear.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clarified_verdict: Option<Verdict>,
    /// The room's newest redaction as the run began. After a later one, its thread may hold redacted text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_redaction: Option<i64>,
    /// The file with what it said and did. The room sets it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<FileId>,
    #[serde(flatten)]
    pub net: NetChange,
}

impl Run {
    /// Returns the part that may stay in the chain for ever. Every field is named, so that a new one needs a decision.
    pub fn without_text(&self) -> Self {
        Self {
            backend: String::new(),
            model: None,
            thread_id: None,
            interrupted_thread_id: None,
            sandbox: self.sandbox,
            duration_ms: self.duration_ms,
            changed_count: self.changed_count,
            changed_files: Vec::new(),
            left_out: Vec::new(),
            denied: Vec::new(),
            usage: self.usage,
            violation: self.violation,
            partial_execution_possible: self.partial_execution_possible,
            error_type: self.error_type,
            reset_in_seconds: self.reset_in_seconds,
            clarified_verdict: self.clarified_verdict,
            last_redaction: self.last_redaction,
            log: self.log.clone(),
            net: self.net.without_text(),
        }
    }

    /// Cuts the run to size, and applies `clean` to each text.
    pub fn bounded(mut self, clean: impl Fn(&str) -> String) -> Self {
        let names = [&mut self.model, &mut self.thread_id, &mut self.interrupted_thread_id].into_iter().flatten();
        names.chain([&mut self.backend]).for_each(|name| *name = text::preview(&clean(name), text::TITLE));
        self.net = self.net.bounded(&clean);
        if self.changed_files.iter().map(|path| path.len() + 3).sum::<usize>() > LIST_BYTES {
            let deleted: Vec<_> = self.net.changes.iter().filter(|each| each.change == Kind::Deleted).collect();
            self.changed_files.sort_by_cached_key(|path| !deleted.iter().any(|each| each.path.ends_with(path)));
        }
        self.changed_files = within(LIST_BYTES, self.changed_files.iter().map(|item| clean(item)));
        self.left_out = within(LIST_BYTES, self.left_out.iter().map(|item| clean(item)));
        self.denied = within(DENIED_BYTES, self.denied.iter().map(|item| text::preview(&clean(item), text::TITLE)));
        self
    }

    /// Whether doing the task again could repeat something. One that was cut off may have acted outside the root.
    pub fn has_begun(&self) -> bool {
        let was_cut_off = matches!(self.error_type, Some(ErrorType::Timeout | ErrorType::Interrupted));
        self.partial_execution_possible || self.changed_count > 0 || was_cut_off
    }

    /// Says whether the job began, and the room has not heard what came of it.
    pub fn is_open(&self) -> bool {
        self.duration_ms == 0 && self.error_type.is_none()
    }

    /// Says whether the job may have written files that the room has not heard of.
    pub fn is_unreported(&self) -> bool {
        self.partial_execution_possible && self.is_open()
    }

    /// Says whether the run may have changed files of which the room has no patch. A worker of the first release stores
    /// none.
    pub fn lacks_patch(&self) -> bool {
        let has_changed_files = self.changed_files.len() > self.changed_in_git().count();
        self.net.lacks_patch() || (self.net == NetChange::default() && has_changed_files)
    }

    /// Returns one line for each path, and one for those that did not fit.
    pub fn changed_paths(&self) -> Vec<String> {
        let unlisted = self.changed_count.saturating_sub(self.changed_files.len());
        self.changed_files.iter().cloned().chain((unlisted > 0).then(|| format!("and {unlisted} more"))).collect()
    }

    /// Lists each change with its kind and size for people, and then what no patch holds, such as git's own state.
    pub fn change_lines(&self) -> Vec<String> {
        let NetChange { changes, change_totals, .. } = &self.net;
        if changes.is_empty() {
            return self.changed_paths();
        }
        let mut lines = vec![change_totals.to_string()];
        lines.extend(changes.iter().map(|each| format!("{} {} ({})", each.change, each.name(), each.size())));
        lines.extend(Some(self.net.unlisted()).filter(|more| *more > 0).map(|more| format!("and {more} more")));
        lines.extend(self.changed_in_git().cloned());
        lines
    }

    /// Returns what the run changed of git's own state, which no patch holds.
    pub fn changed_in_git(&self) -> impl Iterator<Item = &String> {
        self.changed_files.iter().filter(|path| path.split('/').any(|part| part == ".git"))
    }

    /// Returns what the owner must not overlook.
    pub fn warning(&self) -> Option<&'static str> {
        match self {
            Self { violation: true, .. } => Some("This read-only job changed files."),
            Self { partial_execution_possible: true, error_type: Some(_), .. } => {
                Some("Part of this job may have been carried out.")
            }
            _ => None,
        }
    }
}

/// Whether a worker's back end can take a job, as the worker last found it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Readiness {
    pub backend: String,
    pub model: Option<String>,
    pub readiness: Fitness,
    pub detail: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "&'static str")]
pub enum Fitness {
    Ready,
    Offline,
    /// A job would fail in this way.
    Failing(ErrorType),
}

impl Fitness {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl From<String> for Fitness {
    fn from(word: String) -> Self {
        match word.as_str() {
            "ready" => Self::Ready,
            "offline" => Self::Offline,
            kind => Self::Failing(kind.parse().unwrap_or(ErrorType::BackendError)),
        }
    }
}

impl From<Fitness> for &str {
    fn from(fitness: Fitness) -> Self {
        match fitness {
            Fitness::Ready => "ready",
            Fitness::Offline => "offline",
            Fitness::Failing(kind) => kind.into(),
        }
    }
}
