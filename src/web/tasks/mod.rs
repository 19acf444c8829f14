//! The pages of tasks and plans.

pub mod board;
pub mod decision;
pub mod detail;
pub mod logs;
pub mod new;
pub mod picture;
mod repeat;
pub mod typed;

use super::session::Visit;
use crate::{
    domain::{access::identity::ANY, error::Result},
    room::TaskLink,
};

/// What a task's forms offer.
pub struct Choices {
    /// Roles first, then the agents that are not simply a role's.
    pub assignees: Vec<String>,
    /// What a task could be made to wait for.
    pub prerequisites: Vec<TaskLink>,
    pub projects: Vec<String>,
}

impl Choices {
    pub async fn new(visit: &Visit) -> Result<Self> {
        let directory = visit.room.directory().await?;
        let mut assignees = directory.roles.clone();
        for agent in &directory.identities {
            if agent.is_agent() && !agent.revoked && !directory.roles.contains(&agent.name) {
                assignees.push(agent.name.clone());
            }
        }
        assignees.push(ANY.into());
        let projects = visit.room.projects(&visit.owner).await?.into_iter().map(|project| project.name).collect();
        Ok(Self { assignees, prerequisites: Vec::new(), projects })
    }

    pub async fn with_prerequisites(visit: &Visit) -> Result<Self> {
        Ok(Self { prerequisites: visit.room.prerequisites(&visit.owner).await?, ..Self::new(visit).await? })
    }

    /// With one that is no longer on offer, so that a form never changes it unasked.
    pub fn assignees_with<'a>(&'a self, current: &'a str) -> impl Iterator<Item = &'a str> {
        let is_gone = !current.is_empty() && self.assignees.iter().all(|name| name != current);
        is_gone.then_some(current).into_iter().chain(self.assignees.iter().map(String::as_str))
    }
}
