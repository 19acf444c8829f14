//! OAuth clients and grants, and the hashes of their tokens. Deleting a grant deletes its tokens and subscriptions.

use crate::{
    domain::{
        access::{
            oauth::{Access, Client, Grant, GrantToken},
            token::TokenHash,
        },
        error::Result,
        id::{ClientId, GrantId},
        record::event::Draft,
        time::Time,
        to_json,
    },
    store::{Change, Db},
};

impl Db {
    /// Oldest first.
    pub async fn clients(&self, now: Time) -> Result<Vec<Client>> {
        self.all(sql!("SELECT * FROM clients WHERE expires_at IS NULL OR expires_at > $1 ORDER BY created_at, id", now))
            .await
    }

    /// Reads a client's name from the log, since the client itself may be gone.
    pub async fn name_of_client(&self, id: &str) -> Result<Option<String>> {
        let query = "SELECT details FROM events WHERE kind = 'client' AND subject = $1 AND details IS NOT NULL LIMIT 1";
        self.optional(sql!(query, id)).await
    }

    pub async fn grants(&self, now: Time) -> Result<Vec<Grant>> {
        self.all(sql!("SELECT * FROM grants WHERE expires_at > $1 ORDER BY created_at, id", now)).await
    }

    pub async fn grant_token(&self, hash: &TokenHash, now: Time) -> Result<Option<(GrantToken, Grant)>> {
        let token = self.optional::<GrantToken>(sql!(
            "SELECT * FROM grant_tokens WHERE hash = $1 AND expires_at > $2",
            hash.as_str(),
            now
        ));
        let Some(token) = token.await? else { return Ok(None) };
        Ok(self
            .optional(sql!("SELECT * FROM grants WHERE id = $1", &token.grant_id))
            .await?
            .map(|grant| (token, grant)))
    }

    pub(in crate::store) async fn access_tokens(&self) -> Result<Vec<Access>> {
        self.all(sql!(
            "SELECT t.hash, t.grant_id, g.identity, g.resource, t.expires_at
             FROM grant_tokens t JOIN grants g ON g.id = t.grant_id WHERE t.kind = 'access'"
        ))
        .await
    }
}

impl Change {
    /// Adds a client, and clears away those that have expired, and the one that this `displaces`.
    pub fn add_client(&mut self, draft: Draft, client: &Client, displaces: Option<&Client>) {
        let sweep = sql!(
            "DELETE FROM clients WHERE expires_at <= $1 OR id = $2",
            client.created_at,
            displaces.map(|other| &other.id)
        );
        let insert = sql!(
            "INSERT INTO clients (id, name, redirect_uris, secret_hash, by_owner, created_at, expires_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7)",
            &client.id,
            &client.name,
            to_json(&client.redirect_uris),
            client.secret_hash.as_ref().map(TokenHash::as_str),
            client.by_owner,
            client.created_at,
            client.expires_at,
        );
        self.record(draft, &[], [sweep, insert]);
    }

    pub fn remove_client(&mut self, draft: Draft, id: &ClientId) {
        self.record(
            draft,
            &[],
            [sql!("DELETE FROM grants WHERE client_id = $1", id), sql!("DELETE FROM clients WHERE id = $1", id)],
        );
    }

    /// Saves a new grant with its code, and keeps its client for good.
    pub fn approve_client(&mut self, draft: Draft, grant: &Grant, code: GrantToken, now: Time) {
        self.save_grant(draft, grant, &[code], now);
        self.annotate(|_| sql!("UPDATE clients SET expires_at = NULL WHERE id = $1", &grant.client_id));
    }

    /// Saves the grant with new tokens, and clears away what has expired.
    pub fn save_grant(&mut self, draft: Draft, grant: &Grant, tokens: &[GrantToken], now: Time) {
        let mut statements = vec![
            sql!("DELETE FROM grants WHERE expires_at <= $1", now),
            sql!("DELETE FROM grant_tokens WHERE expires_at <= $1", now),
            sql!(
                "DELETE FROM grant_tokens WHERE grant_id = $1 AND kind = 'access' AND generation < $2",
                &grant.id,
                grant.oldest_working_generation()
            ),
            sql!(
                "INSERT INTO grants
                 (id, identity, client_id, redirect_uri, resource, challenge, generation,
                  created_at, rotated_at, expires_at)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
                 ON CONFLICT (id) DO UPDATE SET generation = $7, rotated_at = $9, expires_at = $10",
                &grant.id,
                &grant.identity,
                &grant.client_id,
                &grant.redirect_uri,
                &grant.resource,
                &grant.challenge,
                grant.generation,
                grant.created_at,
                grant.rotated_at,
                grant.expires_at,
            ),
        ];
        statements.extend(tokens.iter().map(|token| {
            sql!(
                "INSERT INTO grant_tokens (hash, grant_id, kind, generation, expires_at) VALUES ($1, $2, $3, $4, $5)",
                token.hash.as_str(),
                &token.grant_id,
                token.kind.to_string(),
                token.generation,
                token.expires_at
            )
        }));
        self.record(draft, &[], statements);
    }

    /// Drops the grant's other codes, so that using one of them later is not taken for theft.
    pub fn drop_other_codes(&mut self, used: &GrantToken) {
        let query = "DELETE FROM grant_tokens WHERE grant_id = $1 AND kind = 'code' AND hash <> $2";
        self.annotate(|_| sql!(query, &used.grant_id, used.hash.as_str()));
    }

    pub fn revoke_grant(&mut self, draft: Draft, id: &GrantId) {
        self.record(draft, &[], [sql!("DELETE FROM grants WHERE id = $1", id)]);
    }
}
