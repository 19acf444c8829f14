//! Putting accepted work on its project's branch, or into a pull request.

use serde::{Deserialize, Serialize};

use super::changes::ObjectId;
use crate::domain::{id::TaskId, is_default, words};

/// The trailer by which a commit names each task whose work it holds.
pub const TASK_TRAILER: &str = "Agent-Bridge-Task";
/// Only a landing's commit has this one. A job's own does not.
pub const AGENT_TRAILER: &str = "Agent-Bridge-Agent";

words! {
    #[derive(Default)]
    pub enum LandingStatus {
        #[default]
        Waiting,
        Landed,
        PullRequest,
        Blocked,
    }
}

/// How the landing of some work stands. It is part of the stored format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Landing {
    pub status: LandingStatus,
    pub commit: Option<ObjectId>,
    pub url: Option<String>,
    /// What blocks it, or what is wrong with its pull request.
    pub reason: Option<String>,
    /// The number of its pull request.
    #[serde(skip_serializing_if = "is_default")]
    pub number: Option<u64>,
    /// The owner asked for no check.
    #[serde(skip_serializing_if = "is_default")]
    pub unchecked: bool,
    /// The task or plan whose landing takes this work along.
    #[serde(skip_serializing_if = "is_default")]
    pub with: Option<TaskId>,
}

impl Landing {
    pub fn landed(commit: ObjectId) -> Self {
        Self { status: LandingStatus::Landed, commit: Some(commit), ..Self::default() }
    }

    pub fn blocked(reason: impl Into<String>) -> Self {
        Self { status: LandingStatus::Blocked, reason: Some(reason.into()), ..Self::default() }
    }

    pub fn without_text(&self) -> Self {
        Self { url: None, reason: None, ..self.clone() }
    }

    /// Describes the landing in a few words, for people.
    pub fn summary(&self) -> String {
        let mut summary = match (self.status, &self.commit) {
            (LandingStatus::Waiting, _) => "being landed".into(),
            (LandingStatus::Landed, Some(commit)) => format!("landed as {:.12}", &**commit),
            (LandingStatus::Landed, None) => "landed".into(),
            (LandingStatus::PullRequest, _) => "in a pull request".into(),
            (LandingStatus::Blocked, _) => "blocked".into(),
        };
        summary.extend(self.unchecked.then_some(", unchecked"));
        summary.extend(self.with.as_deref().map(|id| format!(", with task {}", crate::domain::spelling::short(id))));
        summary
    }
}
