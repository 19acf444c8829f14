//! A plan: a task that nobody claims, whose steps are approved together.

use std::collections::BTreeSet;

use super::{Context, Status, Task, Transition, decisions::push_within_limit, inbox::Recipient};
use crate::domain::{
    access::identity::{OWNER, ROOM},
    record::event::Verb,
};

pub const MOST_STEPS: usize = 50;

/// An order in which each step comes after those that it waits for, or else the steps of a ring.
/// `waits_for` has, for each step, the positions of others.
pub fn order(waits_for: &[Vec<usize>]) -> Result<Vec<usize>, Vec<usize>> {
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

    /// Has this step follow its plan.
    pub(super) fn follow_plan(&self, plan: &Self, at: Context) -> Option<Transition> {
        match plan.status {
            Status::Running if self.status == Status::PendingApproval => {
                let mut next = self.successor();
                next.enter(Status::Queued);
                Some(self.becomes(next, OWNER, Verb::DispatchApproved, None, at))
            }
            status if status.is_final() && self.status == Status::Completed => {
                let is_left = status == Status::Completed && self.project != plan.project;
                // The steps of a plan that was dropped are unwanted, but the owner may still land one.
                let next = Self { is_left_by_plan: true, is_dismissed: !is_left, ..self.successor() };
                let is_of_note = next.lands_by_itself() && (is_left || status != Status::Completed);
                is_of_note.then(|| self.becomes(next, ROOM, Verb::PlanEnded, None, at))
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
        is_held.then(|| self.becomes(next, ROOM, Verb::Edited, Some("Its plan was edited.".into()), at))
    }

    /// Has this plan follow its steps. `is_amended` says that one of them was edited or cancelled.
    pub(super) fn follow_steps(&self, steps: &[Self], is_amended: bool, at: Context) -> Option<Transition> {
        let mut next = self.successor();
        if self.status == Status::Running && steps.iter().all(|step| step.status.is_final()) {
            let has_code =
                |step: &Self| step.status == Status::Completed && step.project == self.project && step.has_change();
            next.has_changed_steps = steps.iter().any(has_code);
            // Another check would only ask for the repair that the owner has just cancelled.
            let is_given_up = steps.last().is_some_and(|step| step.repairs.is_some() && !has_code(step));
            if is_given_up || !next.begin_check(at) {
                next.enter(Status::ApprovalRequired);
            }
            return Some(self.becomes(next, ROOM, Verb::StepsEnded, None, at));
        }
        next.readers = steps.iter().flat_map(Self::participants).collect();
        let has_changed = next.readers != self.readers || (is_amended && self.status == Status::PendingApproval);
        (has_changed && !self.status.is_final()).then(|| self.becomes(next, ROOM, Verb::Amended, None, at))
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
