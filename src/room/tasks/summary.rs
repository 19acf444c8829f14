//! A plan's result, which the room writes from how its steps ended.

use std::collections::BTreeSet;

use super::view::PREVIEW;
use crate::{
    domain::{
        access::identity::Caller,
        error::Result,
        tasks::{Mode, Status, Task},
        text,
    },
    room::Room,
    store::TaskRecord,
};

fn title(step: &TaskRecord) -> String {
    text::preview(&text::one_line(&step.title), 80)
}

/// What the room knows comes first, and the agent's own words last.
fn line(step: &TaskRecord) -> String {
    let task = &step.task;
    let mut line = format!("- {}: {}", title(step), task.status);
    let link = if task.status == Status::Completed { " by" } else { ", after work by" };
    line.extend(task.claimed_by.as_ref().map(|holder| format!("{link} {holder}")));
    line.extend(task.check.as_ref().map(|check| format!(", {}", check.summary())));
    line.extend(task.verdict.map(|verdict| format!(", with the verdict {verdict}")));
    if let Some(findings) = task.findings() {
        let refusal = if findings.was_refused { ", who was refused a command" } else { "" };
        line += &format!(", {} from {}{refusal}", findings.verdict, findings.by);
    }
    line.extend(
        step.result.as_ref().map(|result| format!(". {}", text::preview(&text::one_line(result), PREVIEW - 1))),
    );
    line
}

fn without_code(steps: &[TaskRecord]) -> String {
    let is_idle = |TaskRecord { task, .. }: &&TaskRecord| {
        let brought_code = task.has_own_change() && !task.check.as_ref().is_some_and(|check| check.is_on_branch);
        task.status == Status::Completed && task.mode == Mode::Write && !brought_code
    };
    match Vec::from_iter(steps.iter().filter(is_idle).map(title)).join("; ") {
        none if none.is_empty() => none,
        titles => format!("\n\nThese write steps brought no code: {titles}."),
    }
}

/// Without a project nothing merges the steps, so the room can only point to files that several of them changed.
fn overlap_of(steps: &[TaskRecord]) -> String {
    let completed = steps.iter().filter(|step| step.task.status == Status::Completed);
    let changes: Vec<_> = completed.filter_map(|step| Some((&step.task.id, &step.task.run.as_ref()?.net))).collect();
    let built_on: BTreeSet<_> = changes.iter().flat_map(|(_, net)| &net.parents).map(|parent| &parent.task).collect();
    let last = changes.iter().filter(|(id, net)| net.tree.is_some() && !built_on.contains(id));
    let mut seen = BTreeSet::new();
    let paths = last.flat_map(|(_, net)| &net.changes).map(|change| change.path.as_str());
    let shared: BTreeSet<&str> = paths.filter(|path| !seen.insert(*path)).collect();
    if shared.is_empty() {
        return String::new();
    }
    let shared = text::preview(&Vec::from_iter(shared).join(", "), PREVIEW);
    format!(
        "\n\nSteps that no later step merged have changed the same files: {shared}. `agent-bridge diff` says if they conflict."
    )
}

impl Room {
    /// Writes the result of a plan whose steps have all ended. Any other task has none.
    pub(super) async fn summary_of(&self, caller: &Caller, plan: &Task) -> Result<Option<String>> {
        if !plan.is_plan() || matches!(plan.status, Status::PendingApproval | Status::Running) {
            return Ok(None);
        }
        let steps = self.records_in_order(caller, &plan.steps, PREVIEW).await?;
        let completed = steps.iter().filter(|step| step.task.status == Status::Completed).count();
        let lines = Vec::from_iter(steps.iter().map(line)).join("\n");
        let remark = if plan.project.is_some() { without_code(&steps) } else { overlap_of(&steps) };
        Ok(Some(format!("{completed} of {} steps completed.\n\n{lines}{remark}", steps.len())))
    }
}
