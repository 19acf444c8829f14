//! The rules of OAuth: clients, the grants that the owner gives them, and the rotation of their tokens.

use std::{fmt, time::Duration};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;

use super::token::TokenHash;
use crate::domain::{
    error::{Result, refuse},
    id::{ClientId, GrantId},
    network::is_loopback,
    record::event::{Draft, Kind, Verb},
    time::Time,
    words,
};

pub const CODE_LASTS: Duration = Duration::from_mins(5);
pub const ACCESS_LASTS: Duration = Duration::from_hours(1);
pub const REFRESH_LASTS: Duration = Duration::from_hours(90 * 24);
/// How long the same refresh token may be sent again: a reply can get lost, and a client's sessions share one token.
const GRACE: Duration = Duration::from_mins(30);
const MOST_REDIRECTS: usize = 10;

#[derive(Clone, Serialize, Deserialize)]
pub struct Client {
    pub id: ClientId,
    /// What it calls itself, which proves nothing.
    pub name: String,
    pub redirect_uris: Vec<String>,
    #[serde(skip_serializing)]
    pub secret_hash: Option<TokenHash>,
    pub by_owner: bool,
    pub created_at: Time,
    pub expires_at: Option<Time>,
}

impl Client {
    /// Exactly as registered, except that a program on the user's machine may use any port.
    pub fn may_redirect_to(&self, uri: &str) -> bool {
        let portless = |uri: &str| {
            let mut url = Url::parse(uri).ok().filter(|url| url.scheme() == "http" && is_loopback(url))?;
            // What the parser had to tidy was not an exact match.
            (url.as_str() == uri || url.as_str().strip_suffix('/') == Some(uri)).then(|| url.set_port(None).ok())??;
            Some(url)
        };
        self.redirect_uris
            .iter()
            .any(|known| known == uri || portless(known).is_some_and(|known| Some(known) == portless(uri)))
    }

    pub fn draft(&self, actor: &str, verb: Verb, now: Time) -> Draft {
        Draft::new(actor, verb, Kind::Client, &self.id, now).details(Some(self.name.clone()))
    }
}

pub fn check_redirect_uris(uris: &[String]) -> Result<()> {
    let is_safe = |uri: &String| {
        Url::parse(uri).is_ok_and(|url| {
            let is_plain = url.fragment().is_none() && url.username().is_empty() && url.password().is_none();
            is_plain
                && uri.len() <= 500
                && uri.bytes().all(|byte| byte.is_ascii_graphic())
                && match url.scheme() {
                    "https" => true,
                    "http" => is_loopback(&url),
                    "javascript" | "data" | "file" | "blob" | "about" | "vbscript" | "ftp" | "ws" | "wss" => false,
                    // An installed app's own.
                    _ => !url.cannot_be_a_base(),
                }
        })
    };
    if !(1..=MOST_REDIRECTS).contains(&uris.len()) || !uris.iter().all(is_safe) {
        refuse!(
            InvalidArgument,
            "give 1 to {MOST_REDIRECTS} redirect URIs, each https, http on loopback or an app's own scheme, with no \
             fragment and at most 500 characters."
        );
    }
    Ok(())
}

/// Where a code would go, for the owner to judge. A name in another script shows as its `xn--` form.
pub fn redirect_host(uri: &str) -> String {
    match Url::parse(uri) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => url.host_str().unwrap_or_default().into(),
        parsed => parsed.map(|url| format!("the app that opens {}: links", url.scheme())).unwrap_or_default(),
    }
}

/// The room as an authorization server: its public address.
#[derive(Clone, Serialize)]
pub struct Issuer(String);

impl Issuer {
    /// Returns `None` for an address that tokens cannot travel to safely.
    pub fn at(public: String) -> Option<Self> {
        Url::parse(&public).is_ok_and(|url| url.scheme() == "https" || is_loopback(&url)).then_some(Self(public))
    }

    /// Returns what its tokens are bound to.
    pub fn resource(&self) -> String {
        format!("{self}/mcp")
    }

    /// Clients differ over the path and its slash.
    pub fn owns(&self, resource: &str) -> bool {
        Url::parse(resource).is_ok_and(|url| url.as_str().trim_end_matches('/').trim_end_matches("/mcp") == self.0)
    }
}

impl fmt::Display for Issuer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The owner's consent that a client acts as an identity.
#[derive(Clone, Deserialize)]
pub struct Grant {
    pub id: GrantId,
    pub identity: String,
    pub client_id: ClientId,
    pub redirect_uri: String,
    pub resource: String,
    pub challenge: String,
    /// Rises with each exchange. The code is generation 0.
    pub generation: i64,
    pub created_at: Time,
    pub rotated_at: Time,
    /// When one of its access tokens last made a call.
    #[serde(skip_serializing)]
    pub used_at: Option<Time>,
    pub expires_at: Time,
}

words! {
    pub enum TokenKind {
        Code,
        Access,
        Refresh,
    }
}

#[derive(Deserialize)]
pub struct GrantToken {
    pub hash: TokenHash,
    pub grant_id: GrantId,
    pub kind: TokenKind,
    pub generation: i64,
    pub expires_at: Time,
}

/// What an access token stands for.
#[derive(Debug, Clone, Deserialize)]
pub struct Access {
    pub hash: TokenHash,
    pub grant_id: GrantId,
    pub identity: String,
    pub resource: String,
    pub expires_at: Time,
}

impl Grant {
    pub fn is_proven_by(&self, verifier: &str) -> bool {
        (43..=128).contains(&verifier.len())
            && BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier)) == self.challenge
    }

    /// Access tokens of earlier generations stop working. The last one's may still be on requests in flight.
    pub fn oldest_working_generation(&self) -> i64 {
        self.generation - 1
    }

    /// Spends a code or refresh token. False means that it was spent before, so someone holds a copy.
    pub fn spend(&mut self, token: &GrantToken, now: Time) -> bool {
        if token.generation == self.generation {
            self.generation += 1;
            self.rotated_at = now;
            self.expires_at = now.plus(REFRESH_LASTS);
            return true;
        }
        token.kind == TokenKind::Refresh
            && token.generation + 1 == self.generation
            && now.since(self.rotated_at) < GRACE
    }

    pub fn draft(&self, actor: &str, verb: Verb, now: Time) -> Draft {
        let facts = json!({
            "identity": self.identity,
            "client": self.client_id,
            "redirects_to": redirect_host(&self.redirect_uri),
        });
        Draft::new(actor, verb, Kind::Grant, &self.id, now).facts(&facts)
    }
}

/// Whether this could be the S256 digest of a verifier.
pub fn is_challenge(challenge: &str) -> bool {
    BASE64_URL_SAFE_NO_PAD.decode(challenge).is_ok_and(|digest| digest.len() == 32)
}

words! {
    /// The `error` of a reply to an OAuth client.
    pub enum ErrorCode {
        AccessDenied,
        InvalidClient,
        InvalidClientMetadata,
        InvalidGrant,
        InvalidRedirectUri,
        InvalidRequest,
        InvalidTarget,
        NotFound,
        ServerError,
        TooManyRequests,
        TemporarilyUnavailable,
        UnsupportedGrantType,
        UnsupportedResponseType,
    }
}
