//! The task that mends work which conflicts with its branch, or fails the check once it is merged.

use super::{Context, Status, Task, flow::Wording, inbox::Recipient};
use crate::domain::{access::identity::ROOM, jobs::check::Check, text};

const INSTRUCTIONS: &str = "The work that this task depends on conflicts with the project's branch or within itself, or \
    fails the project's check once it is merged. The check's output says which. Start from that work merged with the \
    branch as it is now. Resolve any conflicts, keeping what both sides meant, and make the check pass. Do not weaken or \
    delete a test to get there, and change nothing else.";

impl Task {
    /// Builds the repair that this task or plan waits for, ready to be submitted. `steps` are those that a plan had
    /// before.
    pub(super) fn new_repair(&self, title: &str, steps: &[Self], at: Context) -> Option<(Self, Wording)> {
        let mut authors: Vec<&Self> =
            steps.iter().filter(|step| step.status == Status::Completed && step.has_change()).collect();
        authors.sort_by_key(|step| std::cmp::Reverse(step.result_seq));
        let last = authors.first().copied().unwrap_or(self);

        let mut repair = Self::new(self.repair.clone()?, ROOM, last.assigned_to.clone(), at.now);
        repair.repairs = Some(self.id.clone());
        repair.review_by = authors.iter().chain([&self]).find_map(|task| task.review_by.clone());
        repair.priority = last.priority;
        repair.project = self.project.clone();
        repair.topic_id = self.topic_id.clone();
        repair.readers = [Recipient::identity(&self.created_by)].into();
        // The repair starts with the failed check, like a task that its check has sent back.
        repair.check = self.check.as_deref().map(Check::without_text).map(Into::into);
        if self.status == Status::Running {
            repair.plan_id = Some(self.id.clone());
            repair.key = Some(format!("repair-{}", self.failed_checks));
            repair.depends_on = authors.iter().rev().map(|step| step.id.clone()).collect();
            repair.requires_completion_approval = false;
        } else {
            repair.depends_on = vec![self.id.clone()];
        }
        let title = if self.repairs.is_some() { title.into() } else { format!("Repair: {title}") };
        let title = text::preview(&title, text::TITLE - 1);
        Some((repair, Wording { title, instructions: INSTRUCTIONS.into(), fingerprint: None }))
    }
}
