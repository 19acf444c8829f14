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
    /// It is not yet saved as it is shown.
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
        duties.map(|(_, duty)| duty).collect::<Vec<_>>().join(", ")
    }
}

/// The saved workers that serve this project and take any of its three roles.
fn saved_for(project: &str, config: &Config, directory: &Directory) -> Vec<Member> {
    let member = |name: String| {
        let options = saved::read(&config.home, &name).ok().filter(|options| options.serves_project(project))?;
        let identity = directory.get(&name).filter(|identity| !identity.revoked)?;
        Some(Member { vendor: options.vendor(), covers: identity.terms.covers.clone(), is_changed: false, name })
    };
    saved::names(&config.home).into_iter().filter_map(member).filter(|member| !member.duties().is_empty()).collect()
}

/// `None` if the owner has used the name for something else, or has revoked it.
fn recruit(vendor: Vendor, title: &str, roles: &[&str], config: &Config, directory: &Directory) -> Option<Member> {
    let name = format!("{}-{title}", <&str>::from(vendor));
    let is_ours = |known: &Identity| known.is_worker() && !known.revoked;
    let is_free = directory.get(&name).is_none_or(is_ours) && !saved::file(&config.home, &name).exists();
    let covers = roles.iter().map(ToString::to_string).collect();
    is_free.then_some(Member { name, vendor: Some(vendor), covers, is_changed: true })
}

/// Every vendor takes every role, so each backs the others up. The room gives a review to another vendor first.
pub fn choose(project: &str, installed: &[Installed], config: &Config, directory: &Directory) -> Vec<Member> {
    let mut team = saved_for(project, config, directory);
    let usable = || installed.iter().filter(|agent| agent.obstacle.is_none()).map(|agent| agent.vendor);
    for vendor in usable() {
        if team.iter().all(|member| member.vendor != Some(vendor)) {
            team.extend(recruit(vendor, "worker", &ROLES, config, directory));
        }
    }
    for role in [PLANNER, BUILDER] {
        if let (false, Some(first)) = (team.iter().any(|member| member.covers(role)), team.first_mut()) {
            first.covers.push(role.into());
            first.is_changed = true;
        }
    }
    let reviewers: Vec<&Member> = team.iter().filter(|member| member.covers(REVIEWER)).collect();
    if reviewers.len() < ENOUGH_TO_REVIEW_EACH_OTHER && reviewers.iter().all(|member| member.covers(BUILDER)) {
        team.extend(usable().find_map(|vendor| recruit(vendor, "reviewer", &[REVIEWER], config, directory)));
    }
    team
}

impl Session {
    /// Whatever part of it an earlier `init` has done is kept.
    pub(super) async fn save_team(&self, team: &[Member]) -> Result<()> {
        let Self { room, owner, config, .. } = self;
        for role in ROLES {
            room.ensure_default_role(owner, role).await?;
        }
        for Member { name, vendor, covers, .. } in team.iter().filter(|member| member.is_changed) {
            let mut settings = AgentSettings { covers: Some(covers.clone()), ..AgentSettings::default() };
            let (Some(vendor), false) = (vendor, saved::file(&config.home, name).exists()) else {
                room.set_agent(owner, name, settings).await?;
                continue;
            };
            settings.provider = Some(<&str>::from(vendor).into());
            settings.class = Some((Class::Worker, None));
            settings.cover_after = Some(Duration::ZERO);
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
