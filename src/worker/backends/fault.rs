//! Why a back end gave no whole answer.

use std::{fmt, io, time::Duration};

use super::{diagnosis, notice, reset};
use crate::{
    client::Failure,
    domain::{jobs::run::ErrorType, tasks::Mode},
    system::{
        clock,
        git::{MissingCommit, PatchConflict},
    },
};

/// How a fault's kind is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Evidence {
    /// By a status, a structured error, or our own observation.
    Stated,
    /// From what a program printed, which may be about anything that it ran.
    Guessed,
}

#[derive(Debug, Clone)]
pub struct Fault {
    pub kind: ErrorType,
    pub evidence: Evidence,
    pub message: String,
    /// As much of the answer as there is.
    pub partial: String,
    /// How long until a limit is lifted or a quota resets, if the back end says.
    pub retry_after: Option<Duration>,
}

impl Fault {
    pub fn new(kind: ErrorType, message: impl Into<String>) -> Self {
        Self { kind, evidence: Evidence::Stated, message: message.into(), partial: String::new(), retry_after: None }
    }

    pub fn interrupted() -> Self {
        Self::new(ErrorType::Interrupted, "The job was ended.")
    }

    /// From setting a job up, or from reading its files back.
    pub fn of_git(cause: anyhow::Error) -> Self {
        match cause.downcast_ref() {
            Some(Failure::Unavailable(_)) => Self::interrupted(),
            Some(failure) => Self::new(ErrorType::BackendError, format!("A file cannot be fetched: {failure}.")),
            None if cause.is::<MissingCommit>() => {
                Self::new(ErrorType::MissingCommit, format!("The job cannot start, as {cause:#}."))
            }
            None if cause.is::<PatchConflict>() => {
                Self::new(ErrorType::InputsConflict, format!("The job cannot build on {cause:#}"))
            }
            None => Self::new(
                ErrorType::GitVerificationFailed,
                format!("git cannot work with the job's folder: {cause:#}."),
            ),
        }
    }

    pub fn cut_short(message: impl Into<String>, partial: String) -> Self {
        Self { partial, ..Self::new(ErrorType::AnswerCutShort, message) }
    }

    /// From a back end's own error, and the HTTP status that came with it.
    pub fn from_error(status: Option<u16>, error: &str) -> Self {
        let retry_after =
            reset::named_in(error, &clock::now().timestamp().to_zoned_datetime(jiff::tz::TimeZone::system()));
        Self { retry_after, ..Self::new(diagnosis::classify(status, error), error) }
    }

    /// From an answer that is nothing but a vendor's notice of a failure.
    pub fn in_place_of_answer(answer: &str) -> Option<Self> {
        notice::is_failure(answer)
            .then(|| Self { evidence: Evidence::Guessed, ..Self::from_error(None, answer.trim()) })
    }

    pub fn is_limit_per_minute(&self) -> bool {
        self.kind == ErrorType::RateLimited && diagnosis::by_window(&self.message) == Some(ErrorType::RateLimited)
    }

    /// Whether another attempt may help, and cannot repeat a write on a guess.
    pub fn may_retry(&self, mode: Mode) -> bool {
        self.kind.is_transient() && (self.evidence == Evidence::Stated || mode == Mode::ReadOnly)
    }

    /// Whether it says something about the back end, and not only about this job.
    pub fn concerns_every_job(&self) -> bool {
        matches!(
            self.kind,
            ErrorType::NotInstalled | ErrorType::NotSignedIn | ErrorType::Quota | ErrorType::Unreachable
        )
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.message)?;
        match self.partial.trim() {
            "" => Ok(()),
            partial => write!(f, "\n\nIts output, which is not a finished answer:\n\n{partial}"),
        }
    }
}

impl From<io::Error> for Fault {
    fn from(cause: io::Error) -> Self {
        Self::new(ErrorType::BackendError, cause.to_string())
    }
}
