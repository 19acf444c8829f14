//! What a project's own worker and its room say to each other. That worker has no model: it checks and lands.

use serde::{Deserialize, Serialize};

use super::{
    check::Check,
    landing::{AGENT_TRAILER, Landing, TASK_TRAILER},
    protocol::Request,
    revision::{Commits, RevisionId, Work},
};
use crate::domain::{id::TaskId, projects::Project, text};

/// Claims the project's checks and landings, and renews their leases. Waits while the duties are those that are `known`.
#[derive(Serialize, Deserialize)]
pub struct WatchDuties {
    pub known: Option<Duties>,
    /// The worker's home has a check command for the project.
    pub has_check: bool,
}

/// Each list has the oldest first.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Duties {
    pub checks: Vec<TaskId>,
    pub landings: Vec<TaskId>,
    /// Completed work that may yet reach the branch by the owner's own hand.
    pub unlanded: Vec<TaskId>,
    /// Completed work with an open pull request.
    pub proposed: Vec<TaskId>,
}

impl Request for WatchDuties {
    const TOOL: &str = "watch_duties";
    type Reply = Duties;
}

/// Reads one of the [`Duties`]. The reply is `None` once it is no longer among them.
#[derive(Serialize, Deserialize)]
pub struct GetDuty {
    pub task_id: TaskId,
}

#[derive(Serialize, Deserialize)]
pub struct Duty {
    pub project: Project,
    /// The task or plan whose work is checked or landed.
    pub subject: TaskId,
    /// The one revision to check. Without it, the tips of `work` are merged with the branch.
    pub exactly: Option<RevisionId>,
    /// The tips of this work are all that would land.
    pub work: Work,
    /// Why part of the work must not land, such as a secret or a redaction.
    pub withheld: Vec<String>,
    pub landing: Option<Landing>,
    /// The commits of this work that `bridge/` branches may point to, besides those in `work`.
    pub merges: Vec<RevisionId>,
    pub description: Description,
}

impl Request for GetDuty {
    const TOOL: &str = "get_duty";
    type Reply = Option<Duty>;
}

/// What a landing's commit and its pull request say.
#[derive(Serialize, Deserialize)]
pub struct Description {
    pub title: String,
    /// The titles of the steps and other tasks whose work comes with it.
    pub parts: Vec<String>,
    /// The task's result, or the plan's summary.
    pub summary: String,
    pub reference: Option<String>,
    /// The tasks that land, with the subject first. A plan stands for its steps.
    pub tasks: Vec<TaskId>,
    pub agents: Vec<String>,
    pub reviewers: Vec<String>,
}

impl Description {
    /// Writes the commit's message. No title can pass for a trailer, since each stays on one line, outside the last
    /// paragraph.
    pub fn commit_message(&self) -> String {
        let mut trailers: Vec<String> = self.tasks.iter().map(|task| format!("{TASK_TRAILER}: {task}")).collect();
        trailers.extend(self.agents.iter().map(|name| format!("{AGENT_TRAILER}: {name}")));
        trailers.extend(self.reviewers.iter().map(|name| format!("Agent-Bridge-Reviewer: {name}")));
        trailers.extend(self.reference.iter().map(|url| format!("Agent-Bridge-Ref: {url}")));
        let parts: Vec<String> = self.parts.iter().map(|title| format!("- {}", plain(title))).collect();
        let paragraphs = [plain(&self.title), parts.join("\n"), trailers.join("\n")];
        paragraphs.into_iter().filter(|paragraph| !paragraph.is_empty()).collect::<Vec<_>>().join("\n\n")
    }

    /// Writes the pull request's text. The summary is an agent's words, so it goes in a fence, where it can mention
    /// nobody and close no issue.
    pub fn pull_request_body(&self, check: Option<&Check>) -> String {
        let mut body = format!("Check: {}.", check.map_or("not checked".into(), Check::summary));
        let caution = check.and_then(Check::caution);
        body.extend(caution.map(|caution| format!("\n\n{}", super::prompt::fenced(&caution))));
        body.extend(self.reference.as_ref().map(|url| format!("\n\nFor <{url}>")));
        let summary = super::prompt::fenced(&text::preview(&self.summary, text::NOTE));
        format!("{body}\n\nReported by {}:\n\n{summary}", self.agents.join(", "))
    }
}

fn plain(title: &str) -> String {
    text::one_line(&text::reveal(title))
}

/// Ends a check or a landing, or tells what has become of completed work. Sending it twice is safe.
#[derive(Default, Serialize, Deserialize)]
pub struct DutyOutcome {
    /// The check is absent if no command was run, and nothing kept one from running.
    pub check: Option<Check>,
    /// Why the check did not pass, in the words that matter.
    pub output: Option<String>,
    /// A plan's steps as one commit on the branch's tip.
    pub merged: Option<Commits>,
    pub landing: Option<Landing>,
}

impl From<Landing> for DutyOutcome {
    fn from(landing: Landing) -> Self {
        Self { landing: Some(landing), ..Self::default() }
    }
}

#[derive(Serialize, Deserialize)]
pub struct ReportDuty {
    pub task_id: TaskId,
    pub outcome: DutyOutcome,
}

impl Request for ReportDuty {
    const TOOL: &str = "report_duty";
    type Reply = ();
}
