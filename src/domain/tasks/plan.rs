//! A plan: a task that nobody claims, whose steps are approved together.

use std::collections::BTreeSet;

use super::{Context, Mode, Status, Task, Transition, decisions::push_within_limit, flow::Wording, inbox::Recipient};
use crate::domain::{
    access::identity::{OWNER, ROOM},
    error::{Result, refuse},
    id::TaskId,
    record::event::Verb,
    spelling::short,
    text,
};

pub const MOST_STEPS: usize = 50;
/// A title that is taken from the start of a longer text has at most this many characters.
pub const SHORT_TITLE: usize = 80;

/// An order in which each step comes after those that it waits for, or else the steps of a ring.
/// `waits_for` has, for each step, the positions of others.
pub fn order(waits_for: &[Vec<usize>]) -> std::result::Result<Vec<usize>, Vec<usize>> {
    let mut order = Vec::new();
    while let Some(first) = (0..waits_for.len()).find(|step| !order.contains(step)) {
        let mut path = vec![first];
        let mut step = first;
        while let Some(&earlier) = waits_for[step].iter().find(|earlier| !order.contains(earlier)) {
            if let Some(start) = path.iter().position(|visited| *visited == earlier) {
                return Err(path.split_off(start));
            }
            path.push(earlier);
            step = earlier;
        }
        order.push(step);
    }
    Ok(order)
}

impl Task {
    /// Who may do or review this step.
    pub fn participants(&self) -> BTreeSet<Recipient> {
        self.review_by.iter().chain([&self.assigned_to]).flat_map(|assignee| assignee.recipients()).collect()
    }

    /// Refuses so many further steps if this plan cannot take them.
    pub fn check_growth(&self, count: usize) -> Result<()> {
        self.check_not_passed_on()?;
        if !self.is_plan() {
            refuse!(InvalidArgument, "{} is not a plan. A step names its plan in `plan_id`.", short(&self.id));
        }
        if let Some(plan) = &self.extends {
            refuse!(InvalidArgument, "that is a proposal of steps for the plan {plan}. Name that plan.");
        }
        if self.status.is_final() {
            refuse!(Conflict, "that plan is {}, so it takes no more steps. Submit a new plan.", self.status);
        }
        if self.steps.len() + count > MOST_STEPS {
            let known = self.steps.len();
            refuse!(TooLarge, "that plan has {known} steps and the limit is {MOST_STEPS}. Submit a new plan.");
        }
        Ok(())
    }

    /// Takes further steps, and runs again if it had finished.
    pub fn grow(&self, steps: &[Self], actor: &str, at: Context) -> Transition {
        let mut next = self.successor();
        next.reopen_with(steps.iter().map(|step| step.id.clone()));
        next.readers.extend(steps.iter().flat_map(Self::participants));
        self.transition_to(next, actor, Verb::StepsAdded, None, at)
    }

    pub(super) fn reopen_with(&mut self, steps: impl IntoIterator<Item = TaskId>) {
        self.steps.extend(steps);
        if self.status != Status::PendingApproval {
            self.enter(Status::Running);
            self.check = None;
            self.caveat = None;
        }
    }

    /// Moves this step from `proposal` into `plan`, with the note that the proposal was approved with.
    pub(super) fn join_plan(&self, proposal: &Self, plan: &Self, at: Context) -> Transition {
        let mut next = Self { plan_id: Some(plan.id.clone()), notes: self.standing_notes(), ..self.successor() };
        next.notes.extend(proposal.standing_notes());
        next.note_seq = proposal.note_seq.or(self.note_seq);
        if plan.status == Status::PendingApproval {
            return self.transition_to(next, OWNER, Verb::Amended, None, at);
        }
        next.enter(Status::Queued);
        self.transition_to(next, OWNER, Verb::DispatchApproved, None, at)
    }

    /// The step that does what the owner said as they sent this plan back. `steps` are those that it had before.
    pub fn new_revision(&self, note: &str, steps: &[Self], at: Context) -> Option<(Self, Wording)> {
        let done: Vec<&Self> = steps.iter().filter(|step| step.status == Status::Completed).collect();
        let last = *done.iter().max_by_key(|step| (step.has_change(), step.result_seq)).or(steps.last().as_ref())?;
        let mut step = Self::new(self.steps.last()?.clone(), OWNER, last.assigned_to.clone(), at.now);
        step.plan_id = Some(self.id.clone());
        step.source = Some(self.id.clone());
        step.key = Some(format!("revise-{}", self.steps.len()));
        step.depends_on = done.iter().map(|step| step.id.clone()).collect();
        step.review_by = last.review_by.clone();
        step.priority = last.priority;
        step.mode = if steps.iter().any(|step| step.mode == Mode::Write) { Mode::Write } else { Mode::ReadOnly };
        step.project = last.project.clone();
        step.topic_id = self.topic_id.clone();
        step.requires_completion_approval = false;

        let numbered = steps.iter().zip(1..).map(|(step, number)| format!("step {number} is task {}", short(&step.id)));
        let instructions = format!(
            "{note}\n\nThe owner has sent the finished plan back with that note. Do what it asks, on top of the work so \
             far, and keep the rest. In the plan, {}.",
            numbered.collect::<Vec<_>>().join(", ")
        );
        let title = text::preview(&text::one_line(note.lines().next().unwrap_or_default()), SHORT_TITLE);
        Some((step, Wording { title, instructions, fingerprint: None }))
    }

    /// Updates this step when its plan's status changes.
    pub(super) fn follow_plan(&self, plan: &Self, at: Context) -> Option<Transition> {
        match plan.status {
            Status::Running if self.status == Status::PendingApproval => {
                let mut next = self.successor();
                next.enter(Status::Queued);
                Some(self.transition_to(next, OWNER, Verb::DispatchApproved, None, at))
            }
            status if status.is_final() && self.status == Status::Completed => {
                let is_left = status == Status::Completed && self.project != plan.project;
                // The steps of a plan that was dropped are unwanted, but the owner may still land one.
                let next = Self { is_left_by_plan: true, is_dismissed: !is_left, ..self.successor() };
                let is_of_note = next.lands_by_itself() && (is_left || status != Status::Completed);
                is_of_note.then(|| self.transition_to(next, ROOM, Verb::PlanEnded, None, at))
            }
            Status::Rejected => self.end_as(Status::Rejected, "Its plan was rejected.", at),
            Status::Cancelled => self.end_as(Status::Cancelled, "Its plan was cancelled.", at),
            _ => None,
        }
    }

    /// Tells this step's holder of the edit that made `plan`.
    pub(super) fn hear_of_edit(&self, plan: &Self, at: Context) -> Option<Transition> {
        let mut next = self.successor();
        push_within_limit(&mut next.news, plan.seq);
        let is_held = self.holder().is_some() && !self.status.is_final();
        is_held.then(|| self.transition_to(next, ROOM, Verb::Edited, Some("Its plan was edited.".into()), at))
    }

    /// Has this plan follow its steps. `is_amended` says that one of them was edited or cancelled, and
    /// `inputs` are the other tasks that they build on.
    pub(super) fn follow_steps(
        &self,
        steps: &[Self],
        inputs: &[Self],
        is_amended: bool,
        at: Context,
    ) -> Option<Transition> {
        let mut next = self.successor();
        if self.status == Status::Running && steps.iter().all(|step| step.status.is_final()) {
            let has_code =
                |step: &Self| step.status == Status::Completed && step.project == self.project && step.has_change();
            next.has_changed_steps =
                steps.iter().chain(inputs.iter().filter(|input| !input.has_landed())).any(has_code);
            // Another check would only ask for the repair that the owner has just cancelled.
            let is_given_up = steps.last().is_some_and(|step| step.repairs.is_some() && !has_code(step));
            if is_given_up || !next.begin_check(at) {
                next.enter(Status::ApprovalRequired);
            }
            return Some(self.transition_to(next, ROOM, Verb::StepsEnded, None, at));
        }
        next.readers = steps.iter().flat_map(Self::participants).collect();
        let has_changed = next.readers != self.readers || (is_amended && self.status == Status::PendingApproval);
        (has_changed && !self.status.is_final()).then(|| self.transition_to(next, ROOM, Verb::Amended, None, at))
    }
}

#[cfg(test)]
mod tests {
    use super::order;

    #[test]
    fn steps_come_after_what_they_wait_for_and_a_ring_is_named() {
        assert_eq!(order(&[vec![2], vec![], vec![1]]), Ok(vec![1, 2, 0]));
        assert_eq!(order(&[vec![1], vec![2], vec![1]]), Err(vec![1, 2]));
        assert_eq!(order(&[vec![], vec![1]]), Err(vec![1]));
    }
}
