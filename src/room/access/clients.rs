//! OAuth clients: those that the owner registers, and those that register themselves.

use std::time::Duration;

use super::grants::end_grant;
use crate::{
    domain::{
        access::{
            identity::{Caller, ROOM},
            oauth::{self, Client},
            policy::Action,
            token::{Token, TokenHash},
        },
        error::{Result, refuse},
        id::ClientId,
        record::event::Verb,
        text::{self, Screen},
        time::Time,
    },
    room::Room,
    store::Db,
    system::clock,
};

/// Anyone may register, so those that the owner has not approved are few and do not last.
const MOST_UNAPPROVED: usize = 50;
const UNAPPROVED_LASTS: Duration = Duration::from_hours(24);
/// Long enough to sign in and approve. After it, a newer registration may take the place.
const PLACE_IS_SAFE: Duration = Duration::from_mins(15);
const LONGEST_NAME: usize = 80;

pub struct NewClient {
    pub name: String,
    pub redirect_uris: Vec<String>,
    pub has_secret: bool,
}

/// The client that must go to make room for one more that is not approved, if one must.
async fn place_for_stranger(db: &Db, now: Time) -> Result<Option<Client>> {
    let mut unapproved = db.clients(now).await?;
    unapproved.retain(|client| client.expires_at.is_some());
    let displaced = if unapproved.len() >= MOST_UNAPPROVED { unapproved.first() } else { None };
    if displaced.is_some_and(|oldest| now.since(oldest.created_at) < PLACE_IS_SAFE) {
        refuse!(
            TooLarge,
            "too many clients await approval. Try again in 15 minutes, or have the owner run `agent-bridge client \
             add`."
        );
    }
    Ok(displaced.cloned())
}

impl Room {
    /// Without a caller, the client is registering itself.
    pub async fn register_client(&self, caller: Option<&Caller>, new: NewClient) -> Result<(Client, Option<Token>)> {
        if let Some(caller) = caller {
            self.authorize(caller, Action::Administer).await?;
        } else {
            // A flood that will be refused must not reach the write lock.
            place_for_stranger(&self.store, clock::now()).await?;
        }
        oauth::check_redirect_uris(&new.redirect_uris)?;
        let name = text::one_line(&text::reveal(&Screen(&self.store.directory()).mask(&new.name)));
        let name = if name.is_empty() { "Unnamed client".into() } else { text::preview(&name, LONGEST_NAME) };
        let actor = caller.map_or(ROOM, |caller| &caller.name).to_owned();
        let by_owner = caller.is_some();
        self.store
            .write(move |tx| async move {
                let displaced = if by_owner { None } else { place_for_stranger(&tx, tx.now).await? };
                let secret = new.has_secret.then(Token::generate);
                let client = Client {
                    id: ClientId::generate(),
                    name,
                    redirect_uris: new.redirect_uris,
                    secret_hash: secret.as_ref().map(Token::hash),
                    by_owner,
                    created_at: tx.now,
                    expires_at: (!by_owner).then(|| tx.now.plus(UNAPPROVED_LASTS)),
                };
                let mut change = tx.change();
                change.add_client(client.draft(&actor, Verb::ClientRegistered, tx.now), &client, displaced.as_ref());
                Ok(change.yielding((client, secret)))
            })
            .await
    }

    pub async fn client(&self, id: &str) -> Result<Option<Client>> {
        Ok(self.store.clients(clock::now()).await?.into_iter().find(|client| *client.id == *id))
    }

    /// The client, if it has no secret or this is it.
    pub async fn authenticate_client(&self, id: &str, secret: Option<&str>) -> Result<Option<Client>> {
        Ok(self
            .client(id)
            .await?
            .filter(|client| client.secret_hash.is_none() || client.secret_hash == secret.map(TokenHash::of)))
    }

    pub async fn clients(&self, caller: &Caller) -> Result<Vec<Client>> {
        self.authorize(caller, Action::Administer).await?;
        self.store.clients(clock::now()).await
    }

    /// Removes a client, and revokes its grants.
    pub async fn remove_client(&self, caller: &Caller, id: &str) -> Result<Client> {
        let id = ClientId::prefix(id)?;
        self.write(caller, Action::Administer, move |tx, caller| async move {
            let client = id.among(tx.clients(tx.now).await?, |client| &client.id)?;
            let mut change = tx.change();
            for grant in tx.grants(tx.now).await? {
                if grant.client_id == client.id {
                    end_grant(&tx, &mut change, &caller.name, &grant).await?;
                }
            }
            change.remove_client(client.draft(&caller.name, Verb::ClientRemoved, tx.now), &client.id);
            Ok(change.yielding(client))
        })
        .await
    }
}
