//! OAuth grants: the owner's consent, the exchange of a code or refresh token, and revocation.

use std::time::Duration;

use serde::Serialize;

use crate::{
    domain::{
        access::{
            identity::{Caller, ROOM},
            oauth::{self, Grant, GrantToken, Issuer, TokenKind},
            policy::Action,
            token::{Token, TokenHash},
        },
        delivery::Endpoint,
        error::{Result, refuse},
        id::{ClientId, GrantId},
        record::event::{Draft, Kind, Verb},
        tasks::inbox::Reason,
        time::Time,
    },
    room::Room,
    store::{Change, Outcome, Tx},
    system::clock,
};

/// An authorization request that has been checked against its client.
#[derive(Clone)]
pub struct Authorization {
    pub client_id: ClientId,
    pub redirect_uri: String,
    pub resource: String,
    pub challenge: String,
}

/// What a client that has authenticated presents for new tokens.
pub struct Exchange {
    pub client_id: ClientId,
    pub token: TokenHash,
    /// Present when the token is a code.
    pub proof: Option<Proof>,
    pub resource: String,
}

pub struct Proof {
    pub verifier: String,
    /// OAuth 2.1 lets the client leave it out.
    pub redirect_uri: Option<String>,
}

pub struct TokenPair {
    pub access: Token,
    pub refresh: Token,
}

#[derive(Serialize)]
pub struct GrantView {
    pub id: GrantId,
    pub identity: String,
    pub client: String,
    pub client_id: ClientId,
    pub redirects_to: String,
    pub created_at: Time,
    pub refreshed_at: Time,
    pub used_at: Option<Time>,
    /// Whether the connector has exchanged its code for tokens.
    pub finished: bool,
    /// The address that its tokens are good for.
    pub resource: String,
}

fn issue(grant: &Grant, kind: TokenKind, now: Time, lasts: Duration) -> (Token, GrantToken) {
    let token = Token::generate();
    let stored = GrantToken {
        hash: token.hash(),
        grant_id: grant.id.clone(),
        kind,
        generation: grant.generation,
        expires_at: now.plus(lasts),
    };
    (token, stored)
}

/// Ends each with an event of its own, so that the log says why deliveries stopped.
pub(super) async fn end_subscriptions(
    tx: &Tx,
    change: &mut Change,
    actor: &str,
    is_ended: impl Fn(&Endpoint) -> bool,
) -> Result<()> {
    for endpoint in tx.endpoints(tx.now).await? {
        if is_ended(&endpoint) {
            change.remove_endpoint(endpoint.draft(actor, Verb::EndpointRemoved, tx.now), &endpoint.id);
        }
    }
    Ok(())
}

pub(super) async fn end_grant(tx: &Tx, change: &mut Change, actor: &str, grant: &Grant) -> Result<()> {
    end_subscriptions(tx, change, actor, |endpoint| endpoint.rests_on_grant(&grant.id)).await?;
    change.revoke_grant(grant.draft(actor, Verb::GrantRevoked, tx.now), &grant.id);
    Ok(())
}

impl Exchange {
    /// Why it does not fit the grant, if it does not.
    fn misfit(&self, token: &GrantToken, grant: &Grant) -> Option<&'static str> {
        Some(match &self.proof {
            proof if token.kind != if proof.is_some() { TokenKind::Code } else { TokenKind::Refresh } => {
                "it is another kind of token"
            }
            _ if grant.client_id != self.client_id => "it was issued to another client",
            _ if grant.resource != self.resource => "it was issued for the room's earlier address",
            Some(Proof { verifier, .. }) if !grant.is_proven_by(verifier) => {
                "code_verifier does not match code_challenge"
            }
            Some(Proof { redirect_uri: Some(uri), .. }) if *uri != grant.redirect_uri => {
                "redirect_uri differs from the one that was authorised"
            }
            _ => return None,
        })
    }
}

impl Room {
    /// OAuth is on once the room has a public address and a password.
    pub async fn issuer(&self, public: Option<String>) -> Result<Option<Issuer>> {
        match public.and_then(Issuer::at) {
            Some(issuer) if self.has_password().await? => Ok(Some(issuer)),
            _ => Ok(None),
        }
    }

    /// Gives the code for the client to exchange.
    pub async fn grant(&self, caller: &Caller, asked: Authorization, identity: &str) -> Result<Token> {
        let identity = identity.to_owned();
        self.write(caller, Action::Administer, move |tx, caller| async move {
            let identity = tx.directory.identity(&identity)?;
            if !identity.may_be_granted() {
                refuse!(Forbidden, "a connector cannot be {}. Choose one of the listed agents.", identity.name);
            }
            let Authorization { client_id, redirect_uri, resource, challenge } = asked;
            let now = tx.now;
            let expires_at = tx.now.plus(oauth::CODE_LASTS);
            let grant = Grant {
                id: GrantId::generate(),
                identity: identity.name.clone(),
                client_id,
                redirect_uri,
                resource,
                challenge,
                generation: 0,
                created_at: now,
                rotated_at: now,
                used_at: None,
                expires_at,
            };
            let (code, stored) = issue(&grant, TokenKind::Code, now, oauth::CODE_LASTS);
            let mut change = tx.change();
            change.approve_client(grant.draft(&caller.name, Verb::Granted, now), &grant, stored, now);
            Ok(change.yielding(code))
        })
        .await
    }

    /// Issues another code for a consent that arrived twice, since the browser may have dropped the first. It returns
    /// `None` once a code is used.
    pub async fn another_code(&self, caller: &Caller, asked: Authorization) -> Result<Option<Token>> {
        self.write(caller, Action::Administer, move |tx, caller| async move {
            let is_asked = |grant: &Grant| grant.client_id == asked.client_id && grant.challenge == asked.challenge;
            let grant = tx.grants(tx.now).await?.into_iter().rfind(is_asked);
            let Some(grant) = grant.filter(|grant| grant.generation == 0) else { return Ok(Outcome::unchanged(None)) };
            let (code, stored) = issue(&grant, TokenKind::Code, tx.now, oauth::CODE_LASTS);
            let mut change = tx.change();
            change.save_grant(grant.draft(&caller.name, Verb::TokensIssued, tx.now), &grant, &[stored], tx.now);
            Ok(change.yielding(Some(code)))
        })
        .await
    }

    /// Returns new tokens, or why there are none.
    pub async fn exchange(&self, exchange: Exchange) -> Result<Result<TokenPair, &'static str>> {
        const UNKNOWN: &str = "it is unknown, expired or revoked";
        // A stranger's guess must not reach the write lock.
        if self.store.grant_token(&exchange.token, clock::now()).await?.is_none() {
            return Ok(Err(UNKNOWN));
        }
        self.store
            .write(move |tx| async move {
                let Some((token, mut grant)) = tx.grant_token(&exchange.token, tx.now).await? else {
                    return Ok(Outcome::unchanged(Err(UNKNOWN)));
                };
                if let Some(misfit) = exchange.misfit(&token, &grant) {
                    return Ok(Outcome::unchanged(Err(misfit)));
                }
                let mut change = tx.change();
                if !grant.spend(&token, tx.now) {
                    let details = format!("A {} token was used twice, so it may have been stolen.", token.kind);
                    end_subscriptions(&tx, &mut change, ROOM, |endpoint| endpoint.rests_on_grant(&grant.id)).await?;
                    let revocation = grant.draft(ROOM, Verb::GrantRevoked, tx.now).details(Some(details.clone()));
                    change.revoke_grant(revocation, &grant.id);
                    let advice = format!("{details} Its connector is shut out until you connect it again.");
                    let alert = Draft::new(ROOM, Verb::ConnectorLost, Kind::Agent, &grant.identity, tx.now);
                    change.alert_owner(alert.details(Some(advice)), &grant.identity, Reason::Revoked);
                    return Ok(change.yielding(Err("it was used before, so the grant has been revoked")));
                }
                let (access, stored_access) = issue(&grant, TokenKind::Access, tx.now, oauth::ACCESS_LASTS);
                let (refresh, stored_refresh) = issue(&grant, TokenKind::Refresh, tx.now, oauth::REFRESH_LASTS);
                change.save_grant(
                    grant.draft(&grant.identity, Verb::TokensIssued, tx.now),
                    &grant,
                    &[stored_access, stored_refresh],
                    tx.now,
                );
                if token.kind == TokenKind::Code {
                    change.drop_other_codes(&token);
                }
                Ok(change.yielding(Ok(TokenPair { access, refresh })))
            })
            .await
    }

    /// Ends the grant that a client's own token belongs to. Any other token changes nothing.
    pub async fn give_up_grant(&self, client_id: &ClientId, token: &TokenHash) -> Result<()> {
        let found = self.store.grant_token(token, clock::now()).await?;
        let Some((_, grant)) = found.filter(|(_, grant)| grant.client_id == *client_id) else { return Ok(()) };
        self.store
            .write(move |tx| async move {
                let mut change = tx.change();
                end_grant(&tx, &mut change, &grant.identity, &grant).await?;
                Ok(change.yielding(()))
            })
            .await
    }

    pub async fn grants(&self, caller: &Caller) -> Result<Vec<GrantView>> {
        let clients = self.clients(caller).await?;
        let view = |grant: Grant| GrantView {
            client: clients
                .iter()
                .find(|client| client.id == grant.client_id)
                .map(|client| client.name.clone())
                .unwrap_or_default(),
            redirects_to: oauth::redirect_host(&grant.redirect_uri),
            id: grant.id,
            identity: grant.identity,
            client_id: grant.client_id,
            created_at: grant.created_at,
            refreshed_at: grant.rotated_at,
            used_at: grant.used_at,
            finished: grant.generation > 0,
            resource: grant.resource,
        };
        Ok(self.store.grants(clock::now()).await?.into_iter().map(view).collect())
    }

    pub async fn revoke_grant(&self, caller: &Caller, id: &str) -> Result<Grant> {
        let id = GrantId::prefix(id)?;
        self.write(caller, Action::Administer, move |tx, caller| async move {
            let grant = id.among(tx.grants(tx.now).await?, |grant| &grant.id)?;
            let mut change = tx.change();
            end_grant(&tx, &mut change, &caller.name, &grant).await?;
            Ok(change.yielding(grant))
        })
        .await
    }
}
