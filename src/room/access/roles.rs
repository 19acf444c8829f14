//! Roles and their profiles.

use serde::Serialize;

use crate::{
    domain::{
        access::{
            identity::{self, Caller, DEFAULT_ROLES},
            policy::Action,
        },
        error::{Result, refuse},
        record::event::{Draft, Kind, Verb},
        spelling::short,
        text::Screen,
    },
    room::Room,
};

const LONGEST_PROFILE: usize = 16_000;

#[derive(Serialize)]
pub struct RoleView {
    pub name: String,
    pub built_in: bool,
    pub profile: String,
}

impl Room {
    pub async fn add_role(&self, caller: &Caller, name: &str, profile: &str) -> Result<RoleView> {
        self.save_role(caller, Verb::RoleAdded, name, profile).await
    }

    pub async fn set_role(&self, caller: &Caller, name: &str, profile: &str) -> Result<RoleView> {
        self.save_role(caller, Verb::RoleChanged, name, profile).await
    }

    /// Adds one of the default roles with its built-in profile, unless the room has it.
    pub async fn ensure_default_role(&self, caller: &Caller, name: &'static str) -> Result<()> {
        self.write(caller, Action::Administer, move |tx, caller| async move {
            let mut change = tx.change();
            if tx.directory.role(name).is_err() {
                let name = tx.directory.new_role_name(name)?;
                change.save_role(Draft::new(&caller.name, Verb::RoleAdded, Kind::Role, &name, tx.now), &name, None);
            }
            Ok(change.yielding(()))
        })
        .await
    }

    async fn save_role(&self, caller: &Caller, verb: Verb, name: &str, profile: &str) -> Result<RoleView> {
        let profile = Screen(&self.store.directory()).required("profile", profile, LONGEST_PROFILE)?;
        let name = name.to_owned();
        self.write(caller, Action::Administer, move |tx, caller| async move {
            let name = if verb == Verb::RoleAdded {
                tx.directory.new_role_name(&name)?
            } else {
                tx.directory.role(&name)?.to_owned()
            };
            let mut change = tx.change();
            change.save_role(Draft::new(&caller.name, verb, Kind::Role, &name, tx.now), &name, Some(profile.clone()));
            Ok(change.yielding(RoleView { name, built_in: false, profile }))
        })
        .await
    }

    /// Refused while anything rests on the role. Its checkpoints and tasks stay readable.
    pub async fn remove_role(&self, caller: &Caller, name: &str) -> Result<String> {
        let name = name.to_owned();
        self.write(caller, Action::Administer, move |tx, caller| async move {
            let role = tx.directory.role(&name)?;
            let assignee = tx.directory.classify(role);
            for task in tx.unfinished_tasks().await? {
                if task.assigned_to == assignee || task.review_by.as_ref() == Some(&assignee) {
                    refuse!(
                        Conflict,
                        "task {} is {}, and needs {role}. Edit, reassign or cancel it first.",
                        short(&task.id),
                        task.status
                    );
                }
            }
            for schedule in tx.schedules().await? {
                if schedule.routine.assigned_to == role || schedule.routine.review_by.as_deref() == Some(role) {
                    refuse!(
                        Conflict,
                        "the schedule {0} needs {role}. First run `agent-bridge schedule remove {0}`.",
                        schedule.name
                    );
                }
            }
            let mut change = tx.change();
            for agent in &tx.directory.identities {
                if agent.role.as_deref() == Some(role) && !agent.revoked {
                    refuse!(
                        Conflict,
                        "the agent {0} is bound to {role}. First run `agent-bridge agent revoke {0}`.",
                        agent.name
                    );
                }
                let mut cover = agent.clone();
                cover.terms.covers.retain(|covered| covered != role);
                if cover != *agent {
                    change.save_identity(
                        Draft::new(&caller.name, Verb::AgentChanged, Kind::Agent, &agent.name, tx.now),
                        &cover,
                    );
                }
            }
            change.remove_role(Draft::new(&caller.name, Verb::RoleRemoved, Kind::Role, role, tx.now), role);
            Ok(change.yielding(role.to_owned()))
        })
        .await
    }

    pub async fn role(&self, caller: &Caller, name: &str) -> Result<RoleView> {
        self.authorize(caller, Action::Read).await?;
        let name = self.directory().await?.role_or_removed(name)?.to_owned();
        let custom = self.store.custom_profile(&name).await?;
        let built_in =
            DEFAULT_ROLES.iter().find(|(role, _)| *role == name).map_or("", |(_, skill)| identity::skill_body(skill));
        Ok(RoleView { name, built_in: custom.is_none(), profile: custom.unwrap_or_else(|| built_in.into()) })
    }

    pub async fn roles(&self, caller: &Caller) -> Result<Vec<RoleView>> {
        let mut roles = Vec::new();
        for name in &self.directory().await?.roles {
            roles.push(self.role(caller, name).await?);
        }
        Ok(roles)
    }
}
