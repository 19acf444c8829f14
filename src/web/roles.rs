//! Roles: who holds or covers each, and its checkpoints.

use std::time::Duration;

use askama::Template;
use axum::extract::{Path, Query};
use serde::{Deserialize, Serialize};

use super::{
    page::{Frame, Outcome, address, render},
    session::Visit,
    show::*,
};
use crate::{
    domain::talk::checkpoint::Checkpoint,
    room::{AgentView, Page, RoleContext, TaskView},
};

const CHECKPOINTS: usize = 20;

/// An agent's part in a role.
struct Member<'a> {
    agent: &'a AgentView,
    part: String,
    holds: Vec<&'a TaskView>,
}

/// Those bound to the role, those that cover it, and any other that holds one of its tasks.
fn members<'a>(role: &'a RoleContext, agents: &'a [AgentView]) -> Vec<Member<'a>> {
    let mut members = Vec::new();
    for agent in agents.iter().filter(|agent| !agent.identity.revoked) {
        let name = &agent.identity.name;
        let is_held = |task: &&TaskView| task.claimed_by.as_ref() == Some(name) && task.status != Status::Failed;
        let holds: Vec<_> = role.tasks.iter().filter(is_held).collect();
        let part = if agent.identity.role.as_ref() == Some(&role.role) {
            "has this role".into()
        } else if agent.terms.covers.contains(&role.role) {
            match agent.terms.cover_after() {
                Duration::ZERO => "covers it".into(),
                wait => format!("covers it after {}", humantime::format_duration(wait)),
            }
        } else if holds.is_empty() {
            continue;
        } else {
            "acts in this role".into()
        };
        members.push(Member { agent, part, holds });
    }
    members
}

#[derive(Template)]
#[template(path = "roles.html")]
struct Roles {
    frame: Frame,
    roles: Vec<RoleContext>,
    agents: Vec<AgentView>,
}

pub async fn list(visit: Visit) -> Outcome {
    let mut roles = Vec::new();
    for name in &visit.room.directory().await?.roles {
        roles.push(visit.room.role_context(&visit.owner, name, 1).await?);
    }
    render(Roles {
        frame: visit.frame("Roles", "/roles").await?,
        roles,
        agents: visit.room.agents(&visit.owner).await?,
    })
}

#[derive(Serialize, Deserialize)]
pub struct Place {
    /// An event.
    before: Option<i64>,
    limit: Option<u16>,
}

#[derive(Template)]
#[template(path = "role.html")]
struct Role {
    frame: Frame,
    context: RoleContext,
    agents: Vec<AgentView>,
    checkpoints: Page<Checkpoint>,
    is_newest: bool,
}

pub async fn show(visit: Visit, Path(name): Path<String>, Query(place): Query<Place>) -> Outcome {
    let room = &visit.room;
    let owner = &visit.owner;
    let context = room.role_context(owner, &name, 0).await?;
    let limit = place.limit.map_or(CHECKPOINTS, Into::into);
    render(Role {
        frame: visit.frame(&context.role, &address(&format!("/roles/{}", context.role), &place)).await?,
        agents: room.agents(owner).await?,
        checkpoints: room.checkpoints(owner, &context.role, place.before.unwrap_or(i64::MAX), limit).await?,
        is_newest: place.before.is_none(),
        context,
    })
}
