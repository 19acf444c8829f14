//! The connectors that the owner has let in, and the endpoints that the room pushes to.

use axum::extract::Path;

use super::{
    Console,
    form::{Back, Posted, done},
    page::Outcome,
    session::Visit,
    show::*,
};
use crate::{
    domain::{access::oauth::Issuer, error::Result},
    room::{EndpointView, GrantView},
};

pub struct Connections {
    pub grants: Vec<GrantView>,
    pub endpoints: Vec<EndpointView>,
    /// What a token must be bound to, if the room has a public address.
    resource: Option<String>,
}

impl Connections {
    pub async fn read(console: &Console, visit: &Visit) -> Result<Self> {
        let public = console.addresses.borrow().public.clone();
        Ok(Self {
            grants: visit.room.grants(&visit.owner).await?,
            endpoints: visit.room.endpoint_views(&visit.owner).await?,
            resource: public.and_then(Issuer::at).map(|issuer| issuer.resource()),
        })
    }

    /// Why a connector cannot work: in a word, and in full.
    pub fn fault_of(&self, grant: &GrantView) -> Option<(&'static str, String)> {
        if !grant.finished {
            return Some(("never finished", "You allowed it, but it has not collected its tokens.".into()));
        }
        let is_stale = self.resource.as_ref() != Some(&grant.resource);
        is_stale.then(|| {
            ("old address", format!("It is bound to {}, which is not the room's address now.", grant.resource))
        })
    }

    /// Whether it is the one in use among several of its name.
    pub fn is_last_used(&self, grant: &GrantView) -> bool {
        let is_twin = |other: &&GrantView| other.client == grant.client && other.id != grant.id;
        let latest_of_others = self.grants.iter().filter(is_twin).map(|other| other.used_at).max();
        latest_of_others.is_some_and(|latest| grant.used_at > latest)
    }

    pub fn revoke_question(&self, grant: &GrantView) -> String {
        let used = grant.used_at.map_or("never used".into(), |used| format!("last used {}", local(used)));
        format!(
            "Shut out {} at {}, which is {}? It is {}, allowed {}, and {used}.",
            quoted(&grant.client),
            grant.redirects_to,
            grant.identity,
            short(&grant.id),
            local(grant.created_at)
        )
    }
}

pub async fn revoke_grant(Path(id): Path<String>, Posted(visit, _): Posted<Back>) -> Outcome {
    let grants = visit.room.grants(&visit.owner).await?;
    done(visit.room.revoke_grant(&visit.once(&id), &id).await)?;
    let named = grants.iter().find(|grant| grant.id.starts_with(&id));
    let name =
        named.map(|grant| format!("{} ({}), which was {}", quoted(&grant.client), short(&grant.id), grant.identity));
    visit.tell("/agents#grants", &format!("Revoked {}.", name.as_deref().unwrap_or("the connector")))
}

pub async fn remove_endpoint(Path(id): Path<String>, Posted(visit, Back { next }): Posted<Back>) -> Outcome {
    done(visit.room.remove_endpoint(&visit.once(&id), &id).await)?;
    visit.tell(&next, &format!("Removed the endpoint {}.", short(&id)))
}
