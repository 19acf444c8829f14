//! Why a call did not succeed. A message names the cause and the next step.

use super::words;

words! {
    pub enum Code {
        InvalidArgument,
        NotFound,
        Forbidden,
        Conflict,
        AlreadyClaimed,
        ClaimLost,
        TooLarge,
        SecretDetected,
        Busy,
        /// A fault of ours. Every other code is a refusal that the caller can act on.
        Internal,
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{code}: {message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
}

impl Error {
    /// Whether the room has failed, so that nothing need be wrong with the call.
    pub fn is_the_rooms(&self) -> bool {
        matches!(self.code, Code::Busy | Code::Internal)
    }

    /// The first sentence, for a message that has its own next step.
    pub fn cause(&self) -> &str {
        self.message.split_once(". ").map_or(self.message.trim_end_matches('.'), |(cause, _)| cause)
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Builds an [`Error`] from a [`Code`] variant and a format string.
macro_rules! error {
    ($code:ident, $($message:tt)+) => {
        $crate::domain::error::Error {
            code: $crate::domain::error::Code::$code,
            message: format!($($message)+),
        }
    };
}

/// Returns early with an [`error!`].
macro_rules! refuse {
    ($($error:tt)+) => {
        return Err($crate::domain::error::error!($($error)+))
    };
}

pub(crate) use {error, refuse};
