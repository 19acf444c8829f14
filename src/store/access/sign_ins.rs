//! The owner's password, and the browsers that are signed in with it.

use crate::{
    domain::{access::token::TokenHash, error::Result, record::event::Draft, time::Time},
    store::{Change, Chores, Db},
};

impl Db {
    pub async fn password_hash(&self) -> Result<Option<String>> {
        self.optional(sql!("SELECT value FROM settings WHERE name = 'password'")).await
    }

    pub async fn is_signed_in(&self, token: &TokenHash, now: Time) -> Result<bool> {
        let query = sql!("SELECT 1 FROM sign_ins WHERE token_hash = $1 AND expires_at > $2", token.as_str(), now);
        Ok(self.optional::<i64>(query).await?.is_some())
    }
}

impl Change {
    /// Sets the password, which signs every browser out.
    pub fn set_password(&mut self, draft: Draft, hash: &str) {
        let statement = sql!(
            "INSERT INTO settings (name, value) VALUES ('password', $1) ON CONFLICT (name) DO UPDATE SET value = $1",
            hash
        );
        self.record(draft, &[], [statement, sql!("DELETE FROM sign_ins")]);
    }
}

impl Chores {
    pub fn sign_in(&mut self, token: &TokenHash, browser: Option<&TokenHash>, now: Time, until: Time) {
        self.0.push(sql!("DELETE FROM sign_ins WHERE expires_at <= $1", now));
        self.0.push(sql!(
            "INSERT INTO sign_ins (token_hash, browser, expires_at) VALUES ($1, $2, $3)
             ON CONFLICT (token_hash) DO UPDATE SET expires_at = $3",
            token.as_str(),
            browser.map(TokenHash::as_str),
            until
        ));
    }

    /// Also ends the other sign-ins of its browser.
    pub fn sign_out(&mut self, token: &TokenHash) {
        let its_browser = "(SELECT browser FROM sign_ins WHERE token_hash = $1)";
        self.0.push(sql!(
            format!("DELETE FROM sign_ins WHERE token_hash = $1 OR browser = {its_browser}"),
            token.as_str()
        ));
    }
}
