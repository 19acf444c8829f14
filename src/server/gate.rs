//! What a request to `/mcp` must pass before rmcp sees it: origin, token, rate and size.
//!
//! Behind a tunnel every peer is 127.0.0.1, so nothing here counts by address, and a bad token costs
//! nobody else anything.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Request, State},
    http::{HeaderName, HeaderValue, StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use serde_json::json;
use url::form_urlencoded;

use super::{App, messages, oauth::RESOURCE_METADATA};
use crate::{
    client,
    domain::{
        access::{
            admission::{self, NotAdmitted, Presented},
            identity::Caller,
            oauth::Issuer,
            token::TokenHash,
        },
        json,
    },
};

pub const LARGEST_BODY: usize = 8 << 20;

pub struct Rejection {
    status: StatusCode,
    message: String,
    header: Option<(HeaderName, String)>,
}

pub(super) fn reject(status: StatusCode, message: impl Into<String>) -> Rejection {
    Rejection { status, message: message.into(), header: None }
}

impl Rejection {
    pub(super) fn retry_after(self, seconds: u64) -> Self {
        Self { header: Some((header::RETRY_AFTER, seconds.to_string())), ..self }
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        tracing::info!(status = self.status.as_u16(), "rejected");
        let error = self.status.canonical_reason().unwrap_or_default().to_lowercase().replace(' ', "_");
        (
            self.status,
            self.header.map(|header| [header]),
            Json(json!({ "error": error, "error_description": self.message })),
        )
            .into_response()
    }
}

pub async fn mcp(State(app): State<Arc<App>>, request: Request) -> Result<Response, Rejection> {
    let (mut parts, body) = request.into_parts();
    let caller = app.admit(&parts).await?;
    let (body, _in_flight) = app.read_body(body, LARGEST_BODY).await?;
    parts.extensions.insert(caller.clone());
    // Replies are always JSON, but rmcp insists on being offered a stream too.
    parts.headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    parts.headers.remove("mcp-session-id");
    let Some(json) = messages::json_in(&body) else { return Ok(messages::refuse_undecodable(&body)) };
    drop(body);
    if json::has_too_many_values(&json) {
        let message =
            format!("The request holds too many JSON values: the limit is {}. Send shorter lists.", json::MOST_VALUES);
        return Err(reject(StatusCode::PAYLOAD_TOO_LARGE, message));
    }
    let Some(batch) = messages::batch(&json) else { return Ok(app.answer(parts, json).await) };
    if batch.len() > messages::LARGEST_BATCH {
        return Err(reject(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("A batch holds at most {} messages.", messages::LARGEST_BATCH),
        ));
    }
    for _ in 1..batch.len() {
        app.throttle(&caller)?;
    }
    Ok(app.answer_all(parts, batch).await)
}

impl App {
    /// Who makes the request, if it may be made.
    pub(super) async fn admit(&self, request: &Parts) -> Result<Caller, Rejection> {
        if !request.headers.get_all(header::ORIGIN).iter().all(|origin| self.allows_origin(origin)) {
            return Err(reject(
                StatusCode::FORBIDDEN,
                "This Origin is not allowed. The owner can add it to BRIDGE_ALLOWED_ORIGINS.",
            ));
        }
        let mut caller = self.authenticate(request).await?;
        let project = request.headers.get(client::PROJECT_HEADER).and_then(|name| name.to_str().ok());
        caller.working_project = project.map(Into::into);
        self.throttle(&caller)?;
        if !is_doctor(request) {
            self.room.saw(&caller);
        }
        Ok(caller)
    }

    pub(super) fn allows_origin(&self, origin: &HeaderValue) -> bool {
        let Ok(origin) = origin.to_str() else { return false };
        admission::allows_origin(origin, &self.allowed_origins, self.addresses().public.as_deref())
    }

    async fn authenticate(&self, request: &Parts) -> Result<Caller, Rejection> {
        let presented = presented_tokens(request);
        let holders = self
            .room
            .authenticate(&presented.all())
            .await
            .map_err(|cause| reject(StatusCode::SERVICE_UNAVAILABLE, cause.message))?;
        let had_token = match presented.caller_among(holders, self.addresses().public.and_then(Issuer::at).as_ref()) {
            Ok(caller) => return Ok(caller),
            Err(NotAdmitted::TwoIdentities) => {
                return Err(reject(
                    StatusCode::BAD_REQUEST,
                    "The request carries tokens of two identities. Send only one: in the header or in the URL.",
                ));
            }
            Err(NotAdmitted::NoToken) => false,
            Err(NotAdmitted::InvalidToken) => true,
        };
        Err(unauthorized(had_token, self.room.issuer(self.addresses().public).await.unwrap_or_default()))
    }

    fn throttle(&self, caller: &Caller) -> Result<(), Rejection> {
        let Some(requests) = &self.requests else { return Ok(()) };
        requests.admit(caller.name.as_str()).map_err(|wait| {
            let seconds = wait.as_secs() + 1;
            let message = format!(
                "Too many requests from {}. Wait {seconds} s, and use wait_seconds in place of polling.",
                caller.name
            );
            reject(StatusCode::TOO_MANY_REQUESTS, message).retry_after(seconds)
        })
    }
}

/// `doctor` tries every token, which must not make every agent look connected. rmcp holds the body to these headers.
fn is_doctor(request: &Parts) -> bool {
    let header = |name| request.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    header("user-agent").starts_with(crate::NAME)
        && header("mcp-protocol-version") == crate::client::PROTOCOL
        && header("mcp-method") == "tools/call"
        && header("mcp-name") == "bridge_status"
}

fn presented_tokens(request: &Parts) -> Presented {
    let in_headers = request.headers.get_all(header::AUTHORIZATION).iter().filter_map(|value| {
        let (scheme, token) = value.to_str().ok()?.trim().split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| TokenHash::of(token.trim()))
    });
    let query = form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes());
    // No token holds a space, so one here is a `+` that was pasted without escaping.
    let in_query =
        query.filter(|(name, _)| name == "access_token").map(|(_, token)| TokenHash::of(&token.replace(' ', "+")));
    Presented { in_headers: in_headers.collect(), in_query: in_query.collect() }
}

/// Clients show the body to their user. Some fail to start OAuth if `error` is present when no token was sent.
fn unauthorized(had_token: bool, issuer: Option<Issuer>) -> Rejection {
    let mut parameters = Vec::new();
    let mut cause = "No token was sent.";
    if had_token {
        parameters.push(r#"error="invalid_token""#.to_owned());
        cause = "The token is not valid: it is mistyped, expired, rotated or revoked, or its variable was not set when \
                 the client started.";
    }
    if let Some(issuer) = issuer {
        parameters.push(format!(r#"resource_metadata="{issuer}{RESOURCE_METADATA}""#));
    }
    let challenge = format!("Bearer {}", parameters.join(", "));
    let message = format!(
        "{cause} Send `Authorization: Bearer TOKEN`, or add ?access_token=TOKEN to the URL. The owner gets it from \
         `agent-bridge connect NAME`."
    );
    Rejection {
        header: Some((header::WWW_AUTHENTICATE, challenge.trim_end().into())),
        ..reject(StatusCode::UNAUTHORIZED, message)
    }
}
