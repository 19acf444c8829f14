//! A goal: what the owner wants, as a task that is answered with a plan.

use serde::{Deserialize, Serialize};

use super::{Context, Mode, Note, Status, Task, Transition};
use crate::domain::{
    access::identity::{Assignee, OWNER, PLANNER},
    error::{Result, refuse},
    id::TaskId,
    is_default,
    spelling::short,
    time::Time,
};

/// The settings of a goal. They are part of the stored format.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    /// The owner has approved its plan beforehand.
    #[serde(default, skip_serializing_if = "is_default")]
    pub approves_plan: bool,
}

impl Task {
    pub fn new_goal(id: TaskId, goal: Goal, now: Time) -> Self {
        Self {
            goal: Some(goal),
            mode: Mode::ReadOnly,
            // The owner decides on the plan, and not on the words around it.
            requires_completion_approval: false,
            ..Self::new(id, OWNER, Assignee::Role(PLANNER.into()), now)
        }
    }

    /// Whether a `plan` block in a worker's answer becomes a proposal.
    pub fn takes_plan(&self) -> bool {
        let is_planners = self.assigned_to == Assignee::Role(PLANNER.into()) && !self.is_review();
        self.goal.is_some() || is_planners || self.plan_id.is_some()
    }

    /// Refuses a goal that is planned, or a proposal whose steps have joined a plan. The caller must mean that plan.
    pub fn check_not_passed_on(&self) -> Result<()> {
        match (self.status, self.goal.and(self.proposal.as_ref()).or(self.extends.as_ref())) {
            (Status::Completed, Some(plan)) => {
                refuse!(Conflict, "that task's work has passed to a plan. Give the id of that: {}.", short(plan))
            }
            _ => Ok(()),
        }
    }

    pub fn is_goal_answered_by(&self, name: &str) -> bool {
        self.goal.is_some() && self.status == Status::Completed && self.claimed_by.as_deref() == Some(name)
    }

    /// Builds this goal again, with the note that its plan, `rejected`, was rejected with.
    pub fn goal_again(&self, rejected: &Self, now: Time) -> Option<Self> {
        let mut next = Self::new_goal(rejected.next_try.clone()?, Goal::default(), now);
        next.assigned_to = self.assigned_to.clone();
        next.project = self.project.clone();
        next.reference = self.reference.clone();
        next.source = Some(self.id.clone());
        next.notes = self.standing_notes();
        next.notes.extend(rejected.note_seq.map(|seq| Note { seq, question: None }));
        next.note_seq = rejected.note_seq;
        next.join_thread_of(self);
        Some(next)
    }

    /// Takes back this proposal, since the answer that made it has been replaced.
    pub fn supersede(&self, at: Context) -> Option<Transition> {
        if self.status != Status::PendingApproval {
            return None;
        }
        self.end_as(Status::Cancelled, "A newer answer has replaced the one that proposed it.", at)
    }
}
