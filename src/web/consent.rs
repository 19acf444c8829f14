//! OAuth's authorization endpoint, where the owner says which identity a connector will be.

use std::sync::Arc;

use askama::Template;
use axum::{
    extract::{FromRequestParts, Query, RawQuery, State},
    http::{HeaderValue, header, request::Parts},
    response::{IntoResponse, Redirect, Response},
};
use serde::Deserialize;
use url::Url;

use super::{
    Console, POLICY, Shared,
    form::Posted,
    page::{Outcome, Problem, render},
    session::Visit,
};
use crate::{
    domain::{
        access::oauth::{self, Client, ErrorCode, Issuer},
        error::error,
        network::is_loopback,
        spelling,
    },
    room::{self, AgentView, Authorization, GrantView},
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Parameters {
    response_type: String,
    client_id: String,
    redirect_uri: String,
    code_challenge: String,
    code_challenge_method: String,
    resource: String,
    state: Option<String>,
}

/// A request whose client is known, and whose redirect URI is that client's.
pub struct Asked {
    client: Client,
    authorization: Authorization,
    issuer: Issuer,
    state: Option<String>,
}

impl Asked {
    fn answer(&self, fields: &[(&str, &str)]) -> Outcome {
        let mut url = Url::parse(&self.authorization.redirect_uri).map_err(|cause| error!(Internal, "{cause}"))?;
        url.query_pairs_mut()
            .extend_pairs(fields)
            .extend_pairs(self.state.iter().map(|state| ("state", state)))
            .append_pair("iss", &self.issuer.to_string());
        Ok(Redirect::to(url.as_str()).into_response())
    }

    /// Until the redirect URI is known to be the client's, a fault is shown here and not sent there.
    async fn identify(console: &Console, given: &Parameters) -> Result<Self, Problem> {
        let public = console.addresses.borrow().public.clone();
        let issuer = console.room.issuer(public).await?.ok_or_else(|| {
            error!(NotFound, "connectors can sign in once the room has a public HTTPS address and a password.")
        })?;
        let client = console.room.client(&given.client_id).await?.ok_or_else(|| {
            error!(
                InvalidArgument,
                "this connector is not registered, or its registration has expired. Remove it, and add it again."
            )
        })?;
        let redirect_uri = match &client.redirect_uris[..] {
            [only] if given.redirect_uri.is_empty() => only.clone(),
            _ if client.may_redirect_to(&given.redirect_uri) => given.redirect_uri.clone(),
            _ => {
                return Err(error!(
                    InvalidArgument,
                    "this link would send access to an address that the connector did not register, so it was stopped."
                )
                .into());
            }
        };
        let authorization = Authorization {
            client_id: client.id.clone(),
            redirect_uri,
            resource: issuer.resource(),
            challenge: given.code_challenge.clone(),
        };
        Ok(Self { client, authorization, issuer, state: given.state.clone() })
    }
}

impl FromRequestParts<Arc<Console>> for Asked {
    type Rejection = Response;

    async fn from_request_parts(request: &mut Parts, console: &Arc<Console>) -> Result<Self, Response> {
        let Query(given) = Query::<Parameters>::try_from_uri(&request.uri)
            .map_err(|_| Problem::from(error!(InvalidArgument, "this link repeats a parameter.")).into_response())?;
        let asked = Self::identify(console, &given).await.map_err(IntoResponse::into_response)?;
        let (error, description) = if given.response_type != "code" {
            (ErrorCode::UnsupportedResponseType, "response_type must be code.")
        } else if given.code_challenge_method != "S256" || !oauth::is_challenge(&given.code_challenge) {
            (ErrorCode::InvalidRequest, "PKCE with S256 is required.")
        } else if !given.resource.is_empty() && !asked.issuer.owns(&given.resource) {
            (ErrorCode::InvalidTarget, "resource must be this room's public /mcp address.")
        } else {
            return Ok(asked);
        };
        // Anyone may register, and could otherwise use the room's address to send people to any site.
        let is_local = Url::parse(&asked.authorization.redirect_uri).is_ok_and(|url| is_loopback(&url));
        if asked.client.expires_at.is_some() && !is_local {
            return Err(Problem::from(error!(InvalidArgument, "the connector's request is faulty: {description}"))
                .into_response());
        }
        Err(asked.answer(&[("error", error.into()), ("error_description", description)]).into_response())
    }
}

#[derive(Template)]
#[template(path = "consent.html")]
struct Consent {
    client: Client,
    host: String,
    query: String,
    csrf: String,
    key: String,
    agents: Vec<AgentView>,
    grants: Vec<GrantView>,
}

impl Consent {
    /// Two that share an identity cannot be told apart in the log.
    fn taken(&self, agent: &AgentView) -> String {
        match self.grants.iter().rfind(|grant| grant.finished && grant.identity == agent.identity.name) {
            Some(grant) => format!(": taken, by {}", grant.redirects_to),
            None if agent.last_seen.is_some() => ": taken, by a token".into(),
            None => String::new(),
        }
    }
}

#[derive(Template)]
#[template(path = "connected.html")]
struct Connected {
    client: Client,
    identity: String,
}

pub async fn page(asked: Asked, visit: Visit, RawQuery(query): RawQuery) -> Outcome {
    let mut agents = visit.room.agents(&visit.owner).await?;
    agents.retain(|agent| agent.identity.may_be_granted());
    let mut page = render(Consent {
        host: oauth::redirect_host(&asked.authorization.redirect_uri),
        client: asked.client,
        query: query.unwrap_or_default(),
        key: spelling::new_id(),
        grants: visit.room.grants(&visit.owner).await?,
        csrf: visit.csrf,
        agents,
    })?;
    // Browsers hold the redirects after a form to `form-action`, and these lead to the client.
    let policy = POLICY.trim_end_matches("; form-action 'self'");
    page.headers_mut().insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(policy));
    Ok(page)
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Choice {
    identity: String,
    action: String,
}

pub async fn decide(State(console): Shared, asked: Asked, Posted(visit, choice): Posted<Choice>) -> Outcome {
    if choice.action != "approve" {
        return asked.answer(&[("error", ErrorCode::AccessDenied.into())]);
    }
    let code = match console.room.grant(&visit.once("consent"), asked.authorization.clone(), &choice.identity).await {
        Err(refusal) if refusal == room::repeat() => {
            console.room.another_code(&visit.owner, asked.authorization.clone()).await?
        }
        granted => Some(granted?),
    };
    match code {
        Some(code) => asked.answer(&[("code", code.expose())]),
        None => render(Connected { client: asked.client, identity: choice.identity }),
    }
}
