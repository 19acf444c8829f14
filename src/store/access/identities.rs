//! Identities and roles.

use std::collections::HashMap;

use crate::{
    domain::{
        access::{directory::Directory, identity::Identity},
        error::Result,
        id::GrantId,
        jobs::run::Readiness,
        projects::Scope,
        record::event::Draft,
        time::Time,
        to_json,
    },
    store::{Change, Chores, Db},
};

#[derive(Default, serde::Deserialize)]
pub struct Presence {
    name: String,
    pub last_seen: Option<Time>,
    pub readiness: Option<Readiness>,
    pub scope: Option<Scope>,
}

impl Db {
    pub(in crate::store) async fn read_directory(&self) -> Result<Directory> {
        let identities = self.all(sql!("SELECT * FROM identities ORDER BY seq")).await?;
        let roles = |removed: bool| self.all(sql!("SELECT name FROM roles WHERE removed = $1 ORDER BY seq", removed));
        let directory = Directory::new(identities, roles(false).await?).with_removed_roles(roles(true).await?);
        let mut directory = directory.with_access_tokens(self.access_tokens().await?);
        directory.projects = self.projects().await?;
        Ok(directory)
    }

    pub async fn presence(&self) -> Result<HashMap<String, Presence>> {
        let all: Vec<Presence> = self.all(sql!("SELECT name, last_seen, readiness, scope FROM identities")).await?;
        Ok(all.into_iter().map(|presence| (presence.name.clone(), presence)).collect())
    }

    /// `None` when the role has its built-in profile.
    pub async fn custom_profile(&self, role: &str) -> Result<Option<String>> {
        self.one(sql!("SELECT profile FROM roles WHERE name = $1", role)).await
    }
}

impl Change {
    pub fn save_identity(&mut self, draft: Draft, identity: &Identity) {
        let statement = sql!(
            "INSERT INTO identities
             (name, seq, provider, class, role, auto_approve, revoked, token_hash, adopted_length, created_at,
                 terms, pause)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
             ON CONFLICT (name) DO UPDATE SET provider = $3, class = $4, role = $5, auto_approve = $6, revoked = $7,
                 token_hash = $8, adopted_length = $9, terms = $11, pause = $12",
            &identity.name,
            self.next_seq(),
            &identity.provider,
            identity.class.to_string(),
            identity.role.as_ref(),
            to_json(&identity.auto_approve),
            identity.revoked,
            identity.token_hash.as_ref().map(|hash| hash.as_str()),
            identity.adopted_length,
            identity.created_at,
            to_json(&identity.terms),
            identity.pause.as_ref().map(to_json),
        );
        let mut facts = serde_json::json!(identity);
        facts["terms"] = serde_json::json!(identity.terms);
        facts["pause"] = serde_json::json!(identity.pause);
        self.record(draft.facts(&facts), &[], [statement]);
    }

    pub fn remove_role(&mut self, draft: Draft, name: &str) {
        self.record(draft, &[], [sql!("UPDATE roles SET removed = 1 WHERE name = $1", name)]);
    }

    pub fn save_role(&mut self, draft: Draft, name: &str, profile: Option<String>) {
        let statement = sql!(
            "INSERT INTO roles (name, seq, profile) VALUES ($1, $2, $3)
             ON CONFLICT (name) DO UPDATE SET profile = $3, removed = 0",
            name,
            self.next_seq(),
            profile.as_ref(),
        );
        self.record(draft.details(profile), &[], [statement]);
    }
}

impl Chores {
    pub fn set_readiness(&mut self, name: &str, readiness: &Readiness) {
        self.0.push(sql!("UPDATE identities SET readiness = $2 WHERE name = $1", name, to_json(readiness)));
    }

    pub fn set_scope(&mut self, name: &str, scope: &Scope) {
        self.0.push(sql!("UPDATE identities SET scope = $2 WHERE name = $1", name, to_json(scope)));
    }

    pub fn saw_grant(&mut self, id: &GrantId, at: Time) {
        self.0.push(sql!("UPDATE grants SET used_at = $2 WHERE id = $1", id, at));
    }

    pub fn saw(&mut self, name: &str, at: Time) {
        self.0.push(sql!("UPDATE identities SET last_seen = $2 WHERE name = $1", name, at));
    }
}
