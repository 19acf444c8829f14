//! The words and flags with which both the terminal and the console describe a task.

use super::TaskView;
use crate::domain::{
    jobs::landing::LandingStatus,
    tasks::{Dependencies, Mode, Status, TaskKind, review::Verdict},
    text,
};

impl TaskView {
    /// Says in a few words how the task's check went. It returns `None` if there is no change to check.
    pub fn check_summary(&self) -> Option<String> {
        let unchecked = (self.has_change && self.result.is_some()).then(|| "not checked".into());
        self.check.as_ref().map(|view| view.check.summary()).or(unchecked)
    }

    pub fn landing_summary(&self) -> Option<String> {
        self.landing.as_ref().map(|landing| landing.summary()).or(self.unlanded.then(|| "not on its branch".into()))
    }

    pub fn may_be_landed(&self) -> bool {
        self.unlanded || self.landing.as_ref().is_some_and(|landing| landing.status == LandingStatus::Blocked)
    }

    /// Says whether the task waits for the owner with a check that has failed or could not run.
    pub fn may_be_checked_again(&self) -> bool {
        let is_open = self.status == Status::ApprovalRequired || self.may_be_landed();
        is_open && self.check.as_ref().is_some_and(|view| !view.check.has_passed())
    }

    pub fn has_log(&self) -> bool {
        let is_checked = self.check.as_ref().is_some_and(|view| view.check.log.is_some());
        is_checked || self.run.as_ref().is_some_and(|run| run.log.is_some() || self.status == Status::Claimed)
    }

    pub fn has_diff(&self) -> bool {
        self.has_change || self.run.as_ref().is_some_and(|run| run.net.patch.is_some())
    }

    pub fn landing_reason(&self) -> Option<&str> {
        self.landing.as_ref()?.reason.as_deref()
    }

    /// Returns what a person should know of a worker's task besides its texts, as headed lines.
    pub fn job_details(&self) -> Vec<(&'static str, Vec<String>)> {
        let named = |name: &str, value: &Option<String>| value.as_ref().map(|value| format!("{name} {value}"));
        let mut details = Vec::new();
        if let Some(asked) = &self.consultation {
            let how = [Some(asked.kind.to_string()), named("in", &asked.cwd), named("with", &asked.model)];
            details.push(("Consultation", vec![how.into_iter().flatten().collect::<Vec<_>>().join(", ")]));
            details.push(("Files", asked.files.clone()));
        }
        if let Some(run) = &self.run {
            let took = (run.duration_ms > 0).then(|| format!("{:.1} s", run.duration_ms as f64 / 1000.0));
            let how = [
                Some(run.backend.clone()).filter(|name| !name.is_empty()),
                run.model.clone(),
                took,
                named("sandbox", &run.sandbox.map(|mechanism| mechanism.to_string())),
                named("thread", &run.thread_id),
            ];
            details.push(("Run", vec![how.into_iter().flatten().collect::<Vec<_>>().join(", ")]));
            details.push(("Changed", run.change_lines()));
            if self.landing.as_ref().is_none_or(|landing| landing.status != LandingStatus::Landed) {
                details.push(("Branch", run.net.branch.iter().cloned().collect()));
            }
            details.push(("Patch", run.net.patch_note.iter().cloned().collect()));
            details.push(("Unverified", run.net.unverified.clone()));
            details.push(("Denied", run.denied.clone()));
            details.push(("Left out", run.left_out.clone()));
        }
        details.push(("Commit", self.commit.iter().map(ToString::to_string).collect()));
        details.push(("Used", self.usage.iter().map(ToString::to_string).collect()));
        details.retain(|(_, lines)| !lines.is_empty());
        details
    }

    /// Says whether the task is queued behind one that will not complete.
    pub fn is_blocked(&self) -> bool {
        self.status == Status::Queued && self.dependencies == Some(Dependencies::Broken)
    }

    pub fn is_plan(&self) -> bool {
        self.kind == TaskKind::Plan
    }

    pub fn is_goal(&self) -> bool {
        self.kind == TaskKind::Goal
    }

    pub fn may_write(&self) -> bool {
        self.mode == Mode::Write
    }

    /// Says whether the owner can approve the task now. A step is approved only with its plan.
    pub fn is_to_approve(&self) -> bool {
        self.status == Status::ApprovalRequired || (self.status == Status::PendingApproval && self.plan_id.is_none())
    }

    pub fn has_failed_its_review(&self) -> bool {
        self.review.as_ref().is_some_and(|review| review.verdict == Some(Verdict::Fail))
    }

    pub fn is_review(&self) -> bool {
        self.kind == TaskKind::Review
    }

    /// Says whether the task can still complete without the owner, because its approval was waived.
    pub fn completes_unasked(&self) -> bool {
        let is_waived = !self.requires_completion_approval && self.kind != TaskKind::Goal;
        is_waived && !self.status.is_final() && self.status != Status::ApprovalRequired
    }

    /// Says what the task's job leaves behind if the task is cancelled.
    pub fn leftovers(&self) -> Option<String> {
        let run = self.run.as_ref()?;
        let changed = text::preview(&run.changed_paths().join(", "), 1_000);

        match &run.net.branch {
            Some(branch) => Some(format!("Its work stays on a branch, until you drop it: git branch -D {branch}")),
            None if run.is_unreported() => {
                Some("Its job was under way. What it has changed goes to a branch, which its history will name.".into())
            }
            // A run with changes and no commit was made by an earlier release, directly in the owner's files.
            None if run.changed_count > 0 && run.net.commit.is_none() && !run.violation => {
                Some(format!("Its changes stay in the worker's tree: {changed}"))
            }
            None => None,
        }
    }

    /// Says when the task's holder will get a note that the owner has just sent.
    pub fn fate_of_note(&self) -> Option<String> {
        if let Some((holder, delivery)) = self.claimed_by.as_ref().zip(self.note_delivery) {
            return Some(format!("{holder} gets it {}.", delivery.when()));
        }
        let at_work = self.steps.iter().filter_map(|step| {
            Some(format!("The step {} gets it {}. ", step.key, step.task.as_ref()?.note_delivery?.when()))
        });
        (self.status == Status::Running).then(|| at_work.collect::<String>() + "Later steps start with it.")
    }
}
