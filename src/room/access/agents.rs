//! Identities and their tokens.

use std::time::Duration;

use super::grants::{end_grant, end_subscriptions};
use crate::{
    domain::{
        access::{
            directory::Directory,
            identity::{self, Caller, Class, DEFAULT_ROLES, Identity, OWNER},
            pause::Cause,
            policy::Action,
            terms::{Sees, Terms},
            token::{self, Token, TokenHash},
        },
        error::{Result, refuse},
        record::event::{Draft, Kind, Verb},
        time::Time,
    },
    room::{Room, tasks::queue::save_identity},
    store::{Change, Outcome},
    system::clock,
};

/// An identity's new token. This is the only time that it exists in the clear.
pub struct Issued {
    pub name: String,
    pub token: Token,
}

/// What `agent add` and `agent set` say of an identity. What is absent stays as it is.
#[derive(Default)]
pub struct AgentSettings {
    pub provider: Option<String>,
    /// With the role that an agent is bound to.
    pub class: Option<(Class, Option<String>)>,
    pub auto_approve: Option<Vec<String>>,
    pub sees: Option<Sees>,
    pub covers: Option<Vec<String>>,
    pub cover_after: Option<Duration>,
    pub answers_mentions: Option<bool>,
    /// Zero lifts the limit, here and in `daily_tokens`.
    pub daily_jobs: Option<u64>,
    pub daily_tokens: Option<u64>,
}

impl AgentSettings {
    fn apply(self, identity: &mut Identity, directory: &Directory) -> Result<()> {
        if let Some(provider) = self.provider {
            identity.provider = identity::slug("provider", &provider)?;
        }
        if identity.provider == OWNER {
            refuse!(InvalidArgument, "the provider `owner` would let an agent pass for you. Choose another.");
        }
        if let Some((class, role)) = self.class {
            identity.class = class;
            identity.role = role.map(|role| directory.role(&role).map(Into::into)).transpose()?;
        }
        if directory.roles.contains(&identity.name) && identity.role.as_ref() != Some(&identity.name) {
            refuse!(Conflict, "{0} is a role's name, so the agent {0} stays bound to it.", identity.name);
        }
        if let Some(callers) = self.auto_approve {
            let names = callers.iter().map(|caller| Ok(directory.identity(caller)?.name.clone()));
            identity.auto_approve = names.collect::<Result<_>>()?;
        }
        let terms = &mut identity.terms;
        if let Some(roles) = self.covers {
            terms.covers = roles.iter().map(|role| directory.role(role).map(Into::into)).collect::<Result<_>>()?;
        }
        let limit = |given: Option<u64>, standing| given.or(standing).filter(|most| *most > 0);
        terms.sees = self.sees.unwrap_or(terms.sees);
        terms.cover_after_seconds = self.cover_after.map(|wait| wait.as_secs()).or(terms.cover_after_seconds);
        terms.answers_mentions = self.answers_mentions.unwrap_or(terms.answers_mentions);
        terms.daily_jobs = limit(self.daily_jobs, terms.daily_jobs);
        terms.daily_tokens = limit(self.daily_tokens, terms.daily_tokens);
        let has_workers_terms = *terms != Terms { sees: terms.sees, ..Terms::default() };
        if !identity.is_worker() && (has_workers_terms || !identity.auto_approve.is_empty()) {
            refuse!(
                InvalidArgument,
                "{} is no worker. Only a worker covers roles, answers mentions, has a budget or trusts callers.",
                identity.name
            );
        }
        Ok(())
    }
}

/// Who is in a new room.
#[derive(Clone, Copy, PartialEq)]
pub enum Team {
    Default,
    OwnerOnly,
}

/// Adds the default roles and identities. Each adopts the token that `chosen` gives for its variable.
pub(in crate::room) fn set_up(
    change: &mut Change,
    now: Time,
    team: Team,
    chosen: impl Fn(&str) -> Option<String>,
) -> Result<Vec<Issued>> {
    if team == Team::Default {
        for (role, _) in DEFAULT_ROLES {
            change.save_role(Draft::new(OWNER, Verb::RoleAdded, Kind::Role, role, now), role, None);
        }
    }
    let mut issued: Vec<Issued> = Vec::new();
    let identities = if team == Team::Default { Identity::defaults(now) } else { vec![Identity::owner(now)] };
    for mut identity in identities {
        let variable = token::variable(&identity.name);
        let adopted = chosen(&variable).map(|value| Token::adopt(&variable, &value)).transpose()?;
        if let Some(token) = adopted.or_else(|| (identity.class != Class::Owner).then(Token::generate)) {
            if let Some(twin) = issued.iter().find(|other| other.token == token) {
                refuse!(
                    InvalidArgument,
                    "{variable} and {} hold the same token. Each identity needs its own.",
                    token::variable(&twin.name)
                );
            }
            identity.set_token(Some(&token));
            issued.push(Issued { name: identity.name.clone(), token });
        }
        change.save_identity(Draft::new(OWNER, Verb::AgentAdded, Kind::Agent, &identity.name, now), &identity);
    }
    Ok(issued)
}

impl Room {
    pub fn is_set_up(&self) -> bool {
        !self.store.directory().identities.is_empty()
    }

    /// Gives a new room its identities, and says whether it was new.
    ///
    /// `keep` saves the tokens before the commit, so a crash leaves tokens to adopt and never a room without them.
    pub async fn set_up(
        &self,
        team: Team,
        chosen: impl Fn(&str) -> Option<String> + Send + 'static,
        keep: impl FnOnce(&[Issued]) -> Result<()> + Send + 'static,
    ) -> Result<bool> {
        if self.is_set_up() {
            return Ok(false);
        }
        self.store
            .write(move |tx| async move {
                if !tx.directory.identities.is_empty() {
                    return Ok(Outcome::unchanged(false));
                }
                let mut change = tx.change();
                keep(&set_up(&mut change, tx.now, team, chosen)?)?;
                Ok(change.yielding(true))
            })
            .await
    }

    /// Who holds each of the tokens that are valid.
    pub async fn authenticate(&self, presented: &[TokenHash]) -> Result<Vec<Caller>> {
        let holders = || {
            presented
                .iter()
                .filter_map(|hash| self.store.directory().authenticate(hash, clock::now()))
                .collect::<Vec<_>>()
        };
        let mut callers = holders();
        if callers.is_empty() && !presented.is_empty() {
            // Another process may have issued it a moment ago.
            self.store.catch_up().await?;
            callers = holders();
        }
        Ok(callers)
    }

    pub async fn add_agent(&self, caller: &Caller, name: &str, settings: AgentSettings) -> Result<Issued> {
        let name = name.to_owned();
        self.write(caller, Action::Administer, move |tx, caller| async move {
            let role = settings.class.as_ref().and_then(|(_, role)| role.as_deref());
            let name = tx.directory.new_identity_name(&name, role.map(|role| tx.directory.role(role)).transpose()?)?;
            let mut identity = Identity::new(&name, "", Class::Agent, None, tx.now);
            settings.apply(&mut identity, &tx.directory)?;
            let token = Token::generate();
            identity.set_token(Some(&token));
            let mut change = tx.change();
            save_identity(
                &tx,
                &mut change,
                Draft::new(&caller.name, Verb::AgentAdded, Kind::Agent, &name, tx.now),
                &identity,
            )
            .await?;
            Ok(change.yielding(Issued { name, token }))
        })
        .await
    }

    pub async fn set_agent(&self, caller: &Caller, name: &str, settings: AgentSettings) -> Result<()> {
        let name = name.to_owned();
        self.write(caller, Action::Administer, move |tx, caller| async move {
            let mut identity = tx.directory.identity(&name)?.clone();
            if !identity.is_agent() {
                refuse!(
                    InvalidArgument,
                    "{} has no settings.",
                    if identity.name == OWNER { "the owner" } else { &name }
                );
            }
            // A new budget is measured after the next job.
            if settings.daily_jobs.or(settings.daily_tokens).is_some() {
                identity.pause.take_if(|pause| pause.cause == Cause::Budget);
            }
            settings.apply(&mut identity, &tx.directory)?;
            let mut change = tx.change();
            let draft = Draft::new(&caller.name, Verb::AgentChanged, Kind::Agent, &identity.name, tx.now);
            save_identity(&tx, &mut change, draft, &identity).await?;
            Ok(change.yielding(()))
        })
        .await
    }

    /// Issues a new token, which also brings a revoked identity back.
    pub async fn rotate_token(&self, caller: &Caller, name: &str) -> Result<Issued> {
        let token = Token::generate();
        let identity = self.replace_token(caller, name, Some(token.clone())).await?;
        Ok(Issued { name: identity.name, token })
    }

    pub async fn revoke_agent(&self, caller: &Caller, name: &str) -> Result<Identity> {
        self.replace_token(caller, name, None).await
    }

    async fn replace_token(&self, caller: &Caller, name: &str, token: Option<Token>) -> Result<Identity> {
        let name = name.to_owned();
        self.write(caller, Action::Administer, move |tx, caller| async move {
            let mut identity = tx.directory.identity(&name)?.clone();
            if let (Some(_), Some(role)) = (&token, &identity.role)
                && !tx.directory.roles.contains(role)
            {
                refuse!(
                    Conflict,
                    "its role {role} was removed. Bring that back first, with `agent-bridge role add {role}`."
                );
            }
            identity.set_token(token.as_ref());
            let verb = if token.is_some() { Verb::TokenRotated } else { Verb::AgentRevoked };
            let mut change = tx.change();
            for grant in tx.grants(tx.now).await? {
                if identity.revoked && grant.identity == identity.name {
                    end_grant(&tx, &mut change, &caller.name, &grant).await?;
                }
            }
            end_subscriptions(&tx, &mut change, &caller.name, |endpoint| endpoint.rests_on_token_of(&identity.name))
                .await?;
            save_identity(
                &tx,
                &mut change,
                Draft::new(&caller.name, verb, Kind::Agent, &identity.name, tx.now),
                &identity,
            )
            .await?;
            Ok(change.yielding(identity))
        })
        .await
    }
}
