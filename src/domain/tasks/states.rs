//! The fixed words in which a task is described.

use crate::domain::words;

words! {
    pub enum Status {
        PendingApproval,
        Queued,
        Claimed,
        NeedsInput,
        InReview,
        /// Only a plan has it.
        Running,
        ApprovalRequired,
        Failed,
        Completed,
        Rejected,
        Cancelled,
    }
}

impl Status {
    pub fn is_final(self) -> bool {
        matches!(self, Self::Completed | Self::Rejected | Self::Cancelled)
    }
}

words! {
    #[derive(Default)]
    pub enum Priority {
        Urgent,
        High,
        #[default]
        Normal,
        Low,
    }
}

words! {
    #[derive(Default)]
    pub enum Mode {
        #[default]
        Write,
        ReadOnly,
    }
}

words! {
    /// How a task's dependencies stand, from best to worst.
    pub enum Dependencies {
        Met,
        Waiting,
        /// One has failed, or was rejected or cancelled. Only the owner can move things on.
        Broken,
    }
}

impl Dependencies {
    pub fn of(statuses: impl IntoIterator<Item = Status>) -> Self {
        let standing = |status| match status {
            Status::Completed => Self::Met,
            Status::Failed | Status::Rejected | Status::Cancelled => Self::Broken,
            _ => Self::Waiting,
        };
        statuses.into_iter().map(standing).max().unwrap_or(Self::Met)
    }
}

words! {
    /// What a task is for.
    pub enum TaskKind {
        Work,
        /// Nobody claims it. Its steps are approved together.
        Plan,
        /// What the owner wants, to be answered with a plan.
        Goal,
        Review,
        /// A question to a worker.
        Consultation,
        /// A worker's answer to a mention in a topic.
        Reply,
        Check,
        Landing,
    }
}
