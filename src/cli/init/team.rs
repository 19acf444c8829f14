//! Choosing the workers that plan, build and review, from the agents that are installed and the workers that are saved.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::{
    cli::{Session, saved, serve, worker::Options},
    config::Config,
    domain::access::{
        directory::Directory,
        identity::{BUILDER, Class, Identity, PLANNER, REVIEWER},
    },
    room::AgentSettings,
    worker::{Installed, Vendor},
};

const ROLES: [&str; 3] = [PLANNER, BUILDER, REVIEWER];
/// Nobody reviews their own work, and after a handover two have a share in it.
const ENOUGH_TO_REVIEW_EACH_OTHER: usize = 3;

#[derive(Serialize)]
pub struct Member {
    pub name: String,
    /// `None` for a saved worker that runs none of the agents that we know.
    #[serde(rename = "agent")]
    pub vendor: Option<Vendor>,
    pub covers: Vec<String>,
    /// How long a role's own agents have to take a task first.
    #[serde(skip)]
    delay: Duration,
    /// It is not yet saved.
    #[serde(rename = "changed")]
    pub is_changed: bool,
}

impl Member {
    fn covers(&self, role: &str) -> bool {
        self.covers.iter().any(|covered| covered == role)
    }

    /// Such as "plans, builds, reviews".
    pub fn duties(&self) -> String {
        let duties = ROLES.into_iter().zip(["plans", "builds", "reviews"]).filter(|(role, _)| self.covers(role));
        let duties = duties.map(|(_, duty)| duty).collect::<Vec<_>>().join(", ");
        if self.delay.is_zero() {
            duties
        } else {
            format!("{duties}, after {}", humantime::format_duration(self.delay))
        }
    }
}

/// The saved workers that serve this project and take any of its three roles.
fn saved_for(project: &str, config: &Config, directory: &Directory) -> Vec<Member> {
    let member = |name: String| {
        let options = saved::read(&config.home, &name).ok().filter(|options| options.serves_project(project))?;
        let identity = directory.get(&name).filter(|identity| !identity.revoked)?;
        let (covers, delay) = (identity.terms.covers.clone(), identity.terms.cover_after());
        Some(Member { vendor: options.vendor(), covers, delay, is_changed: false, name })
    };
    saved::names(&config.home)
        .into_iter()
        .filter_map(member)
        .filter(|member| ROLES.iter().any(|it| member.covers(it)))
        .collect()
}

/// `None` if the owner has used the name for something else, or has revoked it.
fn recruit(vendor: Vendor, title: &str, roles: &[&str], config: &Config, directory: &Directory) -> Option<Member> {
    let name = format!("{}-{title}", <&str>::from(vendor));
    let is_ours = |known: &Identity| known.is_worker() && !known.revoked;
    let is_free = directory.get(&name).is_none_or(is_ours) && !saved::file(&config.home, &name).exists();
    let covers = roles.iter().map(ToString::to_string).collect();
    is_free.then_some(Member { name, vendor: Some(vendor), covers, delay: Duration::ZERO, is_changed: true })
}

/// Every vendor takes every role, so each backs the others up. The room gives a review to another vendor first.
pub fn choose(project: &str, installed: &[Installed], config: &Config, directory: &Directory) -> Vec<Member> {
    let mut team = saved_for(project, config, directory);
    let usable = || installed.iter().filter(|agent| agent.obstacle.is_none()).map(|agent| agent.vendor);
    team.retain(|member| member.vendor.is_none_or(|vendor| installed.iter().any(|agent| agent.vendor == vendor)));
    for vendor in usable() {
        // The owner's own workers stay as they are, also if they leave a role open.
        if team.iter().all(|member| member.vendor != Some(vendor)) || open_roles(&team).next().is_some() {
            team.extend(recruit(vendor, "worker", &ROLES, config, directory));
        }
    }
    let reviewers: Vec<&Member> = team.iter().filter(|member| member.covers(REVIEWER)).collect();
    if reviewers.len() < ENOUGH_TO_REVIEW_EACH_OTHER && reviewers.iter().all(|member| member.covers(BUILDER)) {
        team.extend(usable().find_map(|vendor| recruit(vendor, "reviewer", &[REVIEWER], config, directory)));
    }
    team
}

/// Work can do without a reviewer, and not without these.
fn open_roles(team: &[Member]) -> impl Iterator<Item = &'static str> {
    [PLANNER, BUILDER].into_iter().filter(|role| team.iter().all(|member| !member.covers(role)))
}

pub fn gaps_in(team: &[Member]) -> impl Iterator<Item = String> {
    let advice = |role| {
        Some(format!("No worker covers {role}. `agent-bridge agent set {} --covers` gives roles.", team.first()?.name))
    };
    open_roles(team).filter_map(advice)
}

impl Session {
    /// Whatever part of it an earlier `init` has done is kept.
    pub(super) async fn save_team(&self, team: &[Member]) -> Result<()> {
        let Self { room, owner, config, .. } = self;
        for role in ROLES {
            room.ensure_default_role(owner, role).await?;
        }
        for Member { name, vendor, covers, .. } in team.iter().filter(|member| member.is_changed) {
            let Some(vendor) = vendor else { continue };
            let settings = AgentSettings {
                provider: Some(<&str>::from(vendor).into()),
                class: Some((Class::Worker, None)),
                covers: Some(covers.clone()),
                cover_after: Some(Duration::ZERO),
                ..AgentSettings::default()
            };
            match room.directory().await?.get(name) {
                None => serve::keep_tokens(config)(&[room.add_agent(owner, name, settings).await?])?,
                Some(known) => {
                    room.set_agent(owner, name, settings).await?;
                    if config.token_of(known).is_none() {
                        serve::keep_tokens(config)(&[room.rotate_token(owner, name).await?])?;
                    }
                }
            }
            saved::write(&config.home, name, &Options::for_all_projects(*vendor))?;
        }
        Ok(())
    }
}
