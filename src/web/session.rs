//! Who is asking: the owner's sign-in, and the token that proves a form came from one of our pages.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, Method, Uri, header, request::Parts},
    response::{IntoResponse, Redirect, Response},
};
use serde::Deserialize;

use super::{
    Console, form,
    page::{Problem, address},
    prefix,
};
use crate::{
    domain::{
        access::{
            identity::Caller,
            token::{TokenHash, sha256},
        },
        error::Result,
    },
    room::Room,
};

pub const COOKIE: &str = "agent_bridge";

/// A request from the owner, who has signed in.
pub struct Visit {
    pub room: Arc<Room>,
    pub owner: Caller,
    pub session: TokenHash,
    pub prefix: String,
    pub csrf: String,
    /// The newest event before the page's content is read, so that the live update misses nothing.
    pub seq: i64,
    /// What the form before this request did.
    pub told: Option<String>,
    pub has_posted: bool,
    /// The words of the search that led here, if one did.
    pub sought: String,
    /// Equal for two sendings of one form.
    pub fingerprint: Option<String>,
}

pub fn cookie<'a>(request: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let lines = request.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(';')).find_map(|cookie| cookie.trim().strip_prefix(name)?.strip_prefix('='))
}

pub fn is_live_update(request: &HeaderMap) -> bool {
    request.contains_key("x-live-update")
}

/// What the room knows a sign-in by. A cookie that was given with a prefix is worth nothing without it.
pub fn session(cookie: &str, prefix: &str) -> TokenHash {
    TokenHash::of(&format!("{prefix};{cookie}"))
}

impl Console {
    pub(super) fn is_https(&self, request: &HeaderMap) -> bool {
        let text = |name: &str| request.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        text("x-forwarded-proto").starts_with("https")
            || text("origin").starts_with("https:")
            || self.addresses.borrow().public == Some(format!("https://{}", text("host")))
    }

    /// `Lax` lets a link in a notice arrive signed in.
    pub(super) fn cookie(&self, request: &HeaderMap, value: &str, lasts: Duration) -> String {
        format!(
            "{COOKIE}={value}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{}",
            lasts.as_secs(),
            if self.is_https(request) { "; Secure" } else { "" }
        )
    }

    /// `None` unless the browser is signed in.
    pub(super) async fn visit(&self, request: &HeaderMap) -> Result<Option<Visit>> {
        let Some(token) = cookie(request, COOKIE) else { return Ok(None) };
        let prefix = prefix::of(request);
        let session = session(token, prefix);
        let Some(owner) = self.room.signed_in(&session).await? else { return Ok(None) };
        let csrf = sha256(&format!("csrf {prefix};{token}"));
        Ok(Some(Visit {
            room: self.room.clone(),
            seq: self.room.audit_head(&owner).await?.seq,
            told: form::told(request, &csrf),
            has_posted: false,
            sought: String::new(),
            fingerprint: None,
            prefix: prefix.into(),
            owner,
            session,
            csrf,
        }))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Sought {
    find: String,
}

/// The page to come back to after signing in. For a form it is the page that has the form.
fn origin_of(request: &Parts) -> Option<String> {
    let mut uri = request.uri.clone();
    if request.method != Method::GET && !uri.path().starts_with("/oauth/") {
        uri = Uri::try_from(request.headers.get(header::REFERER)?.as_bytes()).ok()?;
    }
    Some(prefix::split(uri.path_and_query()?.as_str()).1.into())
}

impl FromRequestParts<Arc<Console>> for Visit {
    type Rejection = Response;

    async fn from_request_parts(request: &mut Parts, console: &Arc<Console>) -> Result<Self, Response> {
        if let Some(visit) =
            console.visit(&request.headers).await.map_err(|cause| Problem::from(cause).into_response())?
        {
            let has_posted = request.method == Method::POST;
            let Sought { find } = form::fields(request.uri.query().unwrap_or_default()).unwrap_or_default();
            return Ok(Self { has_posted, told: if has_posted { None } else { visit.told }, sought: find, ..visit });
        }
        let next = origin_of(request).unwrap_or("/".into());
        if next == "/" && request.method == Method::GET {
            return Err(console.sign_in_page("/", None).await.into_response());
        }
        Err(Redirect::to(&address("/sign-in", &[("next", next)])).into_response())
    }
}
