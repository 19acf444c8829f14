//! Who must hear of what. Tasks and comments name their audience as they are written, and inboxes,
//! waits and pushes all read that one answer.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde::{Deserialize, Serialize};

use crate::domain::{
    access::identity::{ANY, OWNER},
    words,
};

/// Whom an event or an inbox item is for. It is stored as the text that `Display` gives.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Recipient {
    Identity(String),
    /// Whoever is bound to this role.
    Role(String),
    /// Whoever may act as any role.
    AnyRole,
    Everyone,
    /// Not a reader: notices listen here for every job that a worker ends.
    FinishedJobs,
    /// Not a reader: it marks a comment that wakes no subscriber.
    PausedTopic,
}

impl Recipient {
    pub fn identity(name: &str) -> Self {
        Self::Identity(name.into())
    }

    pub fn role(role: &str) -> Self {
        Self::Role(role.into())
    }

    pub fn owner() -> Self {
        Self::identity(OWNER)
    }
}

impl fmt::Display for Recipient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Identity(name) => f.write_str(name),
            Self::Role(role) => write!(f, "#{role}"),
            Self::AnyRole => f.write_str("*"),
            Self::Everyone => f.write_str(ANY),
            Self::FinishedJobs => f.write_str("(jobs)"),
            Self::PausedTopic => f.write_str("(paused)"),
        }
    }
}

impl From<Recipient> for String {
    fn from(recipient: Recipient) -> Self {
        recipient.to_string()
    }
}

impl From<String> for Recipient {
    fn from(stored: String) -> Self {
        match stored.as_str() {
            "*" => Self::AnyRole,
            ANY => Self::Everyone,
            "(jobs)" => Self::FinishedJobs,
            "(paused)" => Self::PausedTopic,
            name => name.strip_prefix('#').map_or_else(|| Self::identity(name), Self::role),
        }
    }
}

words! {
    /// Why something is in an inbox. When several reasons apply, the first here wins.
    pub enum Reason {
        Answered,
        SentBack,
        Edited,
        Held,
        Proposal,
        Result,
        Question,
        Failed,
        Blocked,
        /// Completed work that is not on its branch, and that nothing is landing.
        Unlanded,
        Finished,
        HandedOver,
        OverBudget,
        ClaimLost,
        Stalled,
        Claimable,
        Cancelled,
        Approved,
        Rejected,
        Reported,
        Completed,
        /// Only workers hear it, so that they drop what they keep of the task.
        Redacted,
        Paused,
        Revoked,
        Mention,
        Reply,
        Comment,
    }
}

impl Reason {
    /// Whether, in the owner's inbox, the item waits for them.
    pub fn needs_the_owner(self) -> bool {
        use Reason::*;
        matches!(
            self,
            Proposal | Result | Question | Failed | Blocked | Unlanded | Stalled | Paused | Revoked | Mention
        )
    }

    /// Whether the owner is told, though there is nothing to decide.
    pub fn is_worth_a_notice(self) -> bool {
        matches!(self, Self::Finished | Self::HandedOver | Self::OverBudget)
    }

    /// Whether the item is a task that its reader holds.
    pub fn is_holding(self) -> bool {
        matches!(self, Self::Held | Self::Edited)
    }

    /// Returns the line that tells the owner of an item.
    pub fn headline(self, actor: &str) -> String {
        match self {
            Self::Proposal => format!("{actor} proposes a task"),
            Self::Result => format!("{actor} reports a result"),
            Self::Question => format!("{actor} has a question"),
            Self::Failed => format!("{actor} could not finish a task"),
            Self::Stalled => format!("{actor} has gone quiet on a task"),
            Self::Blocked => "A task cannot go on".into(),
            Self::Unlanded => "Completed work is not on its branch".into(),
            Self::HandedOver => format!("{actor} handed a task over, and nothing needs you"),
            Self::OverBudget => "A worker has used its daily budget, and rests until tomorrow".into(),
            Self::Finished => format!("{actor} finished a job"),
            Self::Paused => "Agents keep answering each other, so pushes are paused until you comment".into(),
            Self::Revoked => "A connector was shut out, because its token was used twice".into(),
            Self::Mention => format!("{actor} mentions you"),
            other => format!("{actor}: {other}"),
        }
    }

    /// The one reason for which a writer hears of its own write: it may not have known that it blocked a task.
    pub const HEARD_BY_ITS_CAUSE: Self = Self::Blocked;

    /// Whether the item invites a claim.
    pub fn is_offer(self) -> bool {
        matches!(self, Self::Claimable | Self::Stalled)
    }
}

pub type Audience = BTreeMap<Recipient, Reason>;

/// The reasons for which an audience includes any of these recipients, weightiest first.
pub fn reasons_for(audience: &Audience, recipients: &[Recipient]) -> BTreeSet<Reason> {
    recipients.iter().filter_map(|recipient| audience.get(recipient)).copied().collect()
}

/// An inbox lists what its reader holds, then mentions, then other tasks by priority.
pub mod rank {
    pub const HELD: i64 = 0;
    pub const MENTION: i64 = 1;
    pub const URGENT_TASK: i64 = 2;
    /// After the tasks of every priority.
    pub const UNLANDED: i64 = 6;
}
