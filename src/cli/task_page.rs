//! Tasks and plans on a terminal.

use super::render::{WAIVER, age, comes_with, files, links, moment, quote, section, table};
use crate::{
    domain::{
        jobs::landing::LandingStatus,
        spelling::short,
        tasks::{Dependencies, Mode, Priority, Status, TaskKind},
        text,
    },
    room::{Gate, Outline, OutlinedStep, StepView, TaskView},
};

fn status(task: &TaskView) -> String {
    let remark = match (task.status, task.dependencies) {
        _ if task.stalled => " (stalled)",
        _ if task.unlanded => " (unlanded)",
        _ if let Some(landing) = &task.landing => match landing.status {
            LandingStatus::Waiting => " (landing)",
            LandingStatus::Landed => " (landed)",
            LandingStatus::PullRequest => " (pull request)",
            LandingStatus::Blocked => " (landing blocked)",
        },
        (status, _) if status.is_final() => "",
        (_, Some(Dependencies::Broken)) => " (a dependency cannot complete)",
        (Status::Queued, Some(Dependencies::Waiting)) => " (waits for a dependency)",
        (Status::PendingApproval, _) if !task.requires_completion_approval => " (waives result approval)",
        _ => "",
    };
    format!("{}{remark}", task.status)
}

/// The dependencies that it still waits for.
fn after(task: &TaskView) -> String {
    let open = task.after.iter().filter(|link| link.status != Status::Completed && !task.status.is_final());
    open.map(|link| format!(" ← {} ({})", text::preview(&link.title, 40), link.status)).collect()
}

fn step(number: usize, step: &StepView) -> String {
    let Some(task) = &step.task else { return String::new() };
    let mut terms = format!("for {} ({})", task.assigned_to, task.mode);
    terms.extend(task.review_by.as_ref().map(|reviewer| format!(", reviewed by {reviewer}")));
    if !task.covered_by.is_empty() {
        terms += &format!(", or the workers {}", task.covered_by.join(", "));
    }
    let ending = if task.requires_completion_approval { "you approve its result" } else { WAIVER };
    let mut text = format!("{}: {}", step.key, task.title);
    if task.status == Status::PendingApproval {
        text += &format!("\n{}", task.instructions);
    }
    let mut block =
        format!("\nStep {number}, {}, {}\n  {terms}; {ending}\n{}", short(&task.id), task.status, quote(&text));
    if !task.after.is_empty() {
        block += &format!("  After\n{}", quote(&links(&task.after)));
    }
    block + &files(&task.files)
}

pub fn outline(plan: &Outline) -> String {
    let mut page = quote(format!("{}\n\n{}", plan.title, plan.instructions).trim_end());
    for (step, number) in plan.steps.iter().zip(1..) {
        let OutlinedStep { key, title, instructions, assigned_to, .. } = step;
        let terms = [
            Some(format!("for {assigned_to}")),
            (step.mode == Mode::ReadOnly).then(|| "read-only".into()),
            Some(step.review_by.as_ref().map_or("not reviewed".into(), |reviewer| format!("reviewed by {reviewer}"))),
            (!step.depends_on.is_empty()).then(|| format!("after {}", step.depends_on.join(" and "))),
            step.requires_completion_approval.then(|| "you approve its result".into()),
        ];
        let terms = terms.into_iter().flatten().collect::<Vec<_>>().join(", ");
        page += &format!("\nStep {number}, {terms}\n{}", quote(&format!("{key}: {title}\n{instructions}")));
    }
    page
}

pub fn list(tasks: &[TaskView]) -> String {
    let row = |task: &TaskView| {
        let priority = if task.priority == Priority::Normal { String::new() } else { format!("[{}] ", task.priority) };
        let holder = task.claimed_by.clone().unwrap_or_default();
        [
            short(&task.id).into(),
            status(task),
            task.assigned_to.clone(),
            holder,
            age(task.updated_at),
            priority + &task.title + &after(task),
        ]
    };
    table(
        ["ID", "STATUS", "FOR", "HOLDER", "CHANGED", "TITLE"],
        tasks.iter().map(row),
        "No tasks. `agent-bridge create` makes one.",
    )
}

pub fn task(task: &TaskView, folder: Option<&str>) -> String {
    let facts = [
        ("Status", Some(format!("{}, version {}", status(task), task.version))),
        ("From", Some(format!("{}, {}", task.created_by, age(task.created_at)))),
        ("For", (!task.is_plan()).then(|| format!("{} ({} priority, {})", task.assigned_to, task.priority, task.mode))),
        ("Project", task.project.clone()),
        ("Folder", folder.map(Into::into)),
        (
            "Holder",
            task.claimed_by
                .as_ref()
                .map(|holder| format!("{holder} as {}", task.claimed_role.as_ref().unwrap_or(holder))),
        ),
        ("Lease", task.lease_expires_at.map(|end| format!("until {}", moment(end)))),
        (
            "Review",
            task.review_by.as_ref().map(|reviewer| format!("by {reviewer}; {} failed so far", task.failed_reviews)),
        ),
        ("Check", task.check_summary()),
        ("Log", task.has_log().then(|| format!("agent-bridge log {}", short(&task.id)))),
        ("Landing", task.landing_summary()),
        ("Pull", task.landing.as_ref().and_then(|landing| landing.url.as_deref()).map(text::reveal)),
        ("Repair", task.repair.as_deref().map(|id| short(id).into())),
        ("Repairs", task.repairs.as_deref().map(|id| short(id).into())),
        ("Issue", task.reference.clone()),
        ("Reviews", task.reviews.as_deref().map(|id| short(id).into())),
        ("Verdict", task.verdict.map(|verdict| verdict.to_string())),
        ("Workers", (!task.covered_by.is_empty()).then(|| format!("{} may take it", task.covered_by.join(", ")))),
        ("Waits", task.waiting_for.as_ref().map(|what| format!("for {what}"))),
        ("Plan", task.plan_id.as_deref().map(|id| short(id).into())),
        ("Adds to", task.extends.as_deref().map(|id| short(id).into())),
        ("Planned", task.proposal.as_deref().map(|id| format!("as {}", short(id)))),
        ("Again", task.next_try.as_deref().map(|id| format!("its goal is planned anew as {}", short(id)))),
        ("Routine", task.schedule.clone()),
        ("Follows", task.continues.as_deref().map(|id| short(id).into())),
        ("Warning", task.warning.map(Into::into)),
        ("Topic", task.topic_id.as_deref().map(|id| short(id).into())),
        ("Note", task.completes_unasked().then(|| format!("this task {WAIVER}"))),
    ];
    let mut page = format!("{} {}\n{}\n", noun(task), task.id, quote(&task.title));
    page.extend(facts.into_iter().filter_map(|(name, value)| Some(format!("{name:<8}{}\n", value?))));
    page += &section("After", Some(&*links(&task.after)).filter(|_| !task.after.is_empty()));
    page += &section(
        if task.is_plan() { "Goal" } else { "Instructions" },
        Some(&*task.instructions).filter(|text| !text.is_empty()),
    );
    page.extend(task.steps.iter().enumerate().map(|(at, each)| step(at + 1, each)));
    page += &files(&task.files);
    page += &section("Doing now", task.activity.as_deref());
    for (heading, lines) in task.job_details() {
        page += &section(heading, Some(&lines.join("\n")));
    }
    page += &section("Your last note", task.approval_note.as_deref());
    page += &section("Question", task.question.as_deref());
    page += &section("Why it failed", task.failure.as_deref());
    page += &section("Result", task.result.as_deref());
    if let Some(view) = &task.check {
        page += &section("Mind the tests", view.check.caution().as_deref());
        page += &section("What the check said", view.output.as_deref());
    }
    page += &section("What holds up its landing", task.landing_reason());
    if let Some(accepting) = &task.preview.accepting {
        page += &format!(
            "\n{}: agent-bridge approve {} --version {}\n",
            text::reveal(accepting),
            short(&task.id),
            task.version
        );
    }
    page += &comes_with(&task.preview.comes_with);
    page += "\nHistory\n";
    for line in task.events.iter().flatten() {
        let changed: String = line.changed.iter().map(|field| format!(", {field}")).collect();
        page += &format!("  {}  {} by {}{changed}\n", moment(line.created_at), line.action, line.actor);
        page.extend(line.details.as_deref().map(quote));
    }
    page
}

/// One line on what a command did to a task.
pub fn change(task: &TaskView) -> String {
    if let (Some(plan), Some(Gate::Dispatch)) = (&task.extends, task.marks.gate) {
        return format!("Approved. Its steps are now part of the plan {}.", short(plan));
    }
    let what = match task.marks.gate {
        Some(Gate::Dispatch) => "Approved to start (the dispatch gate). ",
        Some(Gate::Completion) => "Approved the result (the completion gate). ",
        None => "",
    };
    let waiver = if task.requires_completion_approval || task.status.is_final() || task.kind == TaskKind::Goal {
        String::new()
    } else {
        format!(" It {WAIVER}.")
    };
    let whose =
        if task.is_plan() { format!("of {} steps", task.steps.len()) } else { format!("for {}", task.assigned_to) };
    let project = task.project.as_ref().map(|project| format!(" in {project}")).unwrap_or_default();
    let mut line =
        format!("{what}{} {} {whose}{project} is now {}.{waiver}", noun(task), short(&task.id), status(task));
    if !task.covered_by.is_empty() {
        line += &format!(" These workers may take it: {}.", task.covered_by.join(", "));
    }
    line.extend(task.next_try.as_ref().map(|goal| format!(" Its goal is planned again, as {}.", short(goal))));
    if task.marks.duplicate {
        line = format!("Nothing was created, since a task for that is under way. {line}");
    }
    if task.landing.as_ref().is_some_and(|landing| landing.status == LandingStatus::Waiting) {
        line += &format!(" It is being landed: `agent-bridge show {}` says how that went.", short(&task.id));
        line += &format!("\n{}", comes_with(&task.preview.comes_with));
    }
    line.trim_end().into()
}

fn noun(task: &TaskView) -> &'static str {
    match task.kind {
        TaskKind::Plan => "Plan",
        TaskKind::Goal => "Goal",
        _ => "Task",
    }
}
