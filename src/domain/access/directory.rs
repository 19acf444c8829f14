//! Looking up identities, roles and credentials.

use std::collections::{BTreeSet, HashMap};

use super::{
    identity::{ANY, Assignee, Caller, Identity, OWNER, slug},
    oauth::Access,
    pause::Pause,
    token::TokenHash,
};
use crate::domain::{
    error::{Result, error, refuse},
    projects::Project,
    spelling,
    time::Time,
};

const RESERVED: [&str; 3] = [OWNER, ANY, "manual"];

/// All identities, roles, projects and live credentials at one moment. Small enough to keep in memory.
#[derive(Debug, Clone, Default)]
pub struct Directory {
    pub identities: Vec<Identity>,
    pub roles: Vec<String>,
    /// The history of a removed role can still be read.
    pub removed_roles: Vec<String>,
    pub projects: Vec<Project>,
    by_token: HashMap<TokenHash, usize>,
    by_access_token: HashMap<TokenHash, Access>,
}

impl Directory {
    pub fn new(identities: Vec<Identity>, roles: Vec<String>) -> Self {
        let tokens =
            identities.iter().enumerate().filter_map(|(at, identity)| Some((identity.token_hash.clone()?, at)));
        Self {
            by_token: tokens.collect(),
            by_access_token: HashMap::new(),
            identities,
            roles,
            removed_roles: Vec::new(),
            projects: Vec::new(),
        }
    }

    pub fn with_removed_roles(self, removed_roles: Vec<String>) -> Self {
        Self { removed_roles, ..self }
    }

    /// Returns the directory as it will be once this identity is saved, credentials aside.
    pub fn with(&self, identity: &Identity) -> Self {
        let mut next = self.clone();
        match next.identities.iter_mut().find(|known| known.name == identity.name) {
            Some(known) => *known = identity.clone(),
            None => next.identities.push(identity.clone()),
        }
        next
    }

    pub fn with_access_tokens(self, tokens: Vec<Access>) -> Self {
        Self { by_access_token: tokens.into_iter().map(|access| (access.hash.clone(), access)).collect(), ..self }
    }

    pub fn authenticate(&self, credential: &TokenHash, now: Time) -> Option<Caller> {
        if let Some(access) = self.by_access_token.get(credential) {
            let identity =
                self.get(&access.identity).filter(|identity| identity.may_be_granted() && now < access.expires_at)?;
            return Some(Caller {
                access: Some(access.clone().into()),
                ..Caller::of(identity, Some(credential.clone()))
            });
        }
        let identity = self.identities.get(*self.by_token.get(credential)?)?;
        Some(Caller::of(identity, Some(credential.clone())))
    }

    pub fn knows(&self, credential: &TokenHash) -> bool {
        self.by_token.contains_key(credential) || self.by_access_token.contains_key(credential)
    }

    /// Refuses a caller whose credential has been rotated or revoked since its request began.
    pub fn still_admits(&self, caller: &Caller) -> Result<()> {
        match &caller.credential {
            Some(credential) if !self.knows(credential) => {
                refuse!(Forbidden, "this token was rotated or revoked. Ask the owner for a new one.")
            }
            _ => Ok(()),
        }
    }

    pub fn adopted_token_lengths(&self) -> BTreeSet<usize> {
        self.identities.iter().filter_map(|identity| identity.adopted_length?.try_into().ok()).collect()
    }

    pub fn get(&self, name: &str) -> Option<&Identity> {
        self.identities.iter().find(|identity| identity.name == name)
    }

    pub fn project(&self, name: &str) -> Option<&Project> {
        self.projects.iter().find(|project| project.name == name)
    }

    pub fn identity(&self, given: &str) -> Result<&Identity> {
        let name = spelling::choose("agent", given, self.identities.iter().map(|identity| identity.name.as_str()))?;
        self.get(name).ok_or_else(|| error!(Internal, "{name} is listed but absent"))
    }

    pub fn role(&self, given: &str) -> Result<&str> {
        spelling::choose("role", given, self.roles.iter().map(String::as_str))
    }

    pub fn role_or_removed(&self, given: &str) -> Result<&str> {
        let removed = self.removed_roles.iter().find(|role| spelling::fold(role) == spelling::fold(given));
        removed.map_or_else(|| self.role(given), |role| Ok(role))
    }

    pub fn room_pause(&self, now: Time) -> Option<Pause> {
        self.get(OWNER)?.pause_at(now)
    }

    /// The workers that take this assignee's tasks in its place.
    pub fn covers_of<'a>(&'a self, assignee: &'a Assignee) -> impl Iterator<Item = &'a Identity> {
        let is_role = matches!(assignee, Assignee::Role(_));
        self.identities.iter().filter(move |agent| is_role && agent.is_worker() && agent.may_take(assignee))
    }

    /// A role wins over the identity of the same name, which is always bound to it.
    pub fn assignee(&self, given: &str) -> Result<Assignee> {
        let agents = self.identities.iter().filter(|identity| identity.is_agent() && !identity.revoked);
        let names = self.roles.iter().chain(agents.map(|identity| &identity.name)).map(String::as_str);
        Ok(self.classify(spelling::choose("assignee", given, names.chain([ANY]))?))
    }

    pub fn classify(&self, name: &str) -> Assignee {
        match name {
            ANY => Assignee::Anyone,
            role if self.roles.iter().any(|known| known == role) => Assignee::Role(role.into()),
            name => Assignee::Identity(name.into()),
        }
    }

    /// The name for a new identity. Sharing a role's name would let it pass for that role.
    pub fn new_identity_name(&self, given: &str, bound_role: Option<&str>) -> Result<String> {
        let name = unreserved(given)?;
        if let Ok(taken) = self.identity(&name) {
            refuse!(Conflict, "the agent {0} already exists. `agent rotate {0}` gives it a new token.", taken.name);
        }
        match self.role_or_removed(&name) {
            Ok(role) if bound_role != Some(role) => {
                refuse!(Conflict, "{role} is a role. Add `--role {role}`, or choose another name.")
            }
            Ok(role) => Ok(role.into()),
            Err(_) => Ok(name),
        }
    }

    pub fn new_role_name(&self, given: &str) -> Result<String> {
        let name = unreserved(given)?;
        if let Ok(role) = self.role(&name) {
            refuse!(Conflict, "the role {role} already exists. `role set {role}` changes its profile.");
        }
        if let Ok(identity) = self.identity(&name)
            && identity.role.as_ref() != Some(&name)
        {
            refuse!(Conflict, "{} is an agent's name. Choose another for the role.", identity.name);
        }
        Ok(name)
    }
}

fn unreserved(given: &str) -> Result<String> {
    let name = slug("name", given)?;
    if RESERVED.contains(&spelling::fold(&name).as_str()) {
        refuse!(InvalidArgument, "{name} is a reserved name. Choose another.");
    }
    Ok(name)
}
