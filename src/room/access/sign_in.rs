//! The owner's password, and signing in with it or with a link.

use std::{ops::RangeInclusive, time::Duration};

use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use tokio::sync::Semaphore;

use crate::{
    domain::{
        access::{
            identity::Caller,
            policy::Action,
            token::{Token, TokenHash, sha256},
        },
        error::{Result, error, refuse},
        record::event::{Draft, Kind, Verb},
    },
    room::Room,
    store::Chores,
    system::clock,
};

pub const SIGN_IN_LASTS: Duration = Duration::from_hours(14 * 24);
pub const LINK_LASTS: Duration = Duration::from_mins(10);
const PASSWORD_LENGTH: RangeInclusive<usize> = 8..=1_000;
/// A check takes a core and 19 MiB, so only one runs at a time.
static HASHING: Semaphore = Semaphore::const_new(1);

pub struct Session {
    pub token: TokenHash,
    /// It is the same for all sign-ins of one browser.
    pub browser: TokenHash,
}

/// A link is kept among the sign-ins, under a hash that no cookie can have.
fn link_hash(code: &str) -> TokenHash {
    TokenHash::of(&format!("link {}", sha256(code)))
}

impl Room {
    pub async fn set_password(&self, caller: &Caller, password: &str) -> Result<()> {
        if !PASSWORD_LENGTH.contains(&password.chars().count()) {
            refuse!(
                InvalidArgument,
                "the password needs {} to {} characters.",
                PASSWORD_LENGTH.start(),
                PASSWORD_LENGTH.end()
            );
        }
        let hash = Argon2::default()
            .hash_password(password.as_bytes())
            .map_err(|cause| error!(Internal, "{cause}"))?
            .to_string();
        self.write(caller, Action::Administer, move |tx, caller| async move {
            let mut change = tx.change();
            change.set_password(Draft::new(&caller.name, Verb::PasswordSet, Kind::Room, "", tx.now), &hash);
            Ok(change.yielding(()))
        })
        .await
    }

    pub async fn has_password(&self) -> Result<bool> {
        Ok(self.store.password_hash().await?.is_some())
    }

    /// The token for the browser's cookie, if the password is right.
    pub async fn sign_in(&self, password: String, session: Session) -> Result<bool> {
        let Some(hash) = self.store.password_hash().await? else { return Ok(false) };
        let turn = HASHING.acquire().await;
        let expected = hash.clone();
        let check = tokio::task::spawn_blocking(move || {
            // The turn lasts as long as the work, even if the browser hangs up.
            let _turn = turn;
            PasswordHash::new(&expected)
                .is_ok_and(|hash| Argon2::default().verify_password(password.as_bytes(), &hash).is_ok())
        });
        if !check.await.unwrap_or(false) {
            return Ok(false);
        }
        self.store
            .write(move |tx| async move {
                // The password may have changed during the check.
                let is_right = tx.password_hash().await? == Some(hash);
                let mut chores = Chores::default();
                if is_right {
                    chores.sign_in(&session.token, Some(&session.browser), tx.now, tx.now.plus(SIGN_IN_LASTS));
                }
                Ok(chores.yielding(is_right))
            })
            .await
    }

    /// The code of a link that signs one browser in.
    pub async fn issue_link(&self, caller: &Caller) -> Result<Token> {
        self.authorize(caller, Action::Administer).await?;
        let (code, now) = (Token::generate(), clock::now());
        let mut chores = Chores::default();
        chores.sign_in(&link_hash(code.expose()), None, now, now.plus(LINK_LASTS));
        self.store.do_chores(chores).await.map(|()| code)
    }

    /// Spends a link's code on this session. Says whether it was still good.
    pub async fn sign_in_by_link(&self, code: &str, session: Session) -> Result<bool> {
        let link = link_hash(code);
        // A stranger's guess should not take the write lock.
        if !self.store.is_signed_in(&link, clock::now()).await? {
            return Ok(false);
        }
        self.store
            .write(move |tx| async move {
                let is_good = tx.is_signed_in(&link, tx.now).await?;
                let mut chores = Chores::default();
                if is_good {
                    chores.sign_out(&link);
                    chores.sign_in(&session.token, Some(&session.browser), tx.now, tx.now.plus(SIGN_IN_LASTS));
                }
                Ok(chores.yielding(is_good))
            })
            .await
    }

    pub async fn signed_in(&self, token: &TokenHash) -> Result<Option<Caller>> {
        Ok(self.store.is_signed_in(token, clock::now()).await?.then(Caller::owner))
    }

    pub async fn sign_out(&self, token: &TokenHash) -> Result<()> {
        let mut chores = Chores::default();
        chores.sign_out(token);
        self.store.do_chores(chores).await
    }
}
