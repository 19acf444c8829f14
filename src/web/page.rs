//! What every page shares: its frame, and its failures.

use askama::{Template, filters::Safe};
use axum::{
    http::{HeaderMap, StatusCode, header},
    response::{Html, IntoResponse, Response},
};
use serde::Serialize;

use super::{session::Visit, show, words};
use crate::{
    domain::{
        access::token::sha256,
        error::{Code, Error, Result, error},
        record::search::Query,
        spelling, text,
    },
    system::clock,
};

pub type Outcome = Result<Response, Problem>;

/// Counting further would make every page slower as the inbox grows.
const MOST_COUNTED: usize = 99;

pub struct Frame {
    pub title: String,
    /// Where the live update reads this page again. It differs from the browser's address after a refused form.
    pub source: String,
    pub csrf: String,
    /// Tells a form that was sent twice from the same form on a later page.
    pub key: String,
    pub seq: i64,
    pub needs: usize,
    pub is_room_paused: bool,
    /// What the form that led here did.
    pub told: Option<String>,
    /// Why the form or the query that led here was refused.
    pub refusal: Option<Error>,
    pub is_after_form: bool,
    /// The page shows what a running job does, which changes without events.
    pub is_busy: bool,
    /// What the search that led here was for.
    pub sought: Option<Query>,
}

impl Frame {
    /// Those after the first three are in a menu on a phone.
    pub const SECTIONS: [(&str, &str); 9] = [
        ("/tasks", "Tasks"),
        ("/agents", "Team"),
        ("/topics", "Topics"),
        ("/roles", "Roles"),
        ("/digest", "Digest"),
        ("/usage", "Usage"),
        ("/schedules", "Schedules"),
        ("/search", "Search"),
        ("/audit", "Audit"),
    ];

    pub fn status(&self) -> StatusCode {
        self.refusal.as_ref().map_or(StatusCode::OK, status)
    }

    pub fn is_in(&self, section: &str) -> bool {
        self.source.starts_with(section)
    }

    pub fn is_front_page(&self) -> bool {
        self.source.split('?').next() == Some("/")
    }

    /// Marks what was searched for, in the text that the search has led to.
    pub fn found(&self, html: Safe<String>, is_the_hit: &bool) -> Safe<String> {
        match &self.sought {
            Some(query) if *is_the_hit => show::marked(&html.0, query, r#" id="found""#),
            _ => html,
        }
    }

    pub fn badge(&self) -> String {
        if self.needs > MOST_COUNTED { format!("{MOST_COUNTED}+") } else { self.needs.to_string() }
    }

    /// When the database fails, nobody knows.
    pub fn changed_nothing(&self) -> bool {
        self.is_after_form && self.told.is_none() && self.status().is_client_error()
    }
}

impl Visit {
    pub async fn frame(&self, title: &str, source: &str) -> Result<Frame> {
        let failing = self.room.endpoint_views(&self.owner).await?.iter().filter(|endpoint| !endpoint.ok).count();
        // Without it, a live update would take the marks away.
        let find = address("", &[("find", &self.sought)]);
        Ok(Frame {
            title: text::reveal(title),
            source: source.to_owned() + &if source.contains('?') { find.replace('?', "&") } else { find },
            is_busy: false,
            sought: Query::parse(&self.sought).ok(),
            csrf: self.csrf.clone(),
            key: spelling::new_id(),
            seq: self.seq,
            needs: failing + self.room.need_count(&self.owner, MOST_COUNTED + 1).await?,
            is_room_paused: self.room.directory().await?.room_pause(clock::now()).is_some(),
            told: self.told.clone(),
            refusal: None,
            is_after_form: self.has_posted,
        })
    }
}

pub fn render(page: impl Template) -> Outcome {
    Ok(Html(page.render().map_err(|cause| error!(Internal, "{cause}"))?).into_response())
}

pub fn render_as(status: StatusCode, page: impl Template) -> Outcome {
    Ok((status, render(page)?).into_response())
}

pub fn asset(request: &HeaderMap, media_type: &str, content: &'static str) -> Response {
    let tag = format!("\"{:.16}\"", sha256(content));
    let is_known = request.get(header::IF_NONE_MATCH).is_some_and(|known| known.as_bytes().ends_with(tag.as_bytes()));
    let headers = [(header::CONTENT_TYPE, media_type), (header::CACHE_CONTROL, "no-cache"), (header::ETAG, &tag)];
    if is_known { (StatusCode::NOT_MODIFIED, headers).into_response() } else { (headers, content).into_response() }
}

/// A page's address, with those fields of `query` that say something.
pub fn address(path: &str, query: &impl Serialize) -> String {
    let query = serde_html_form::to_string(query).unwrap_or_default();
    let pairs: Vec<&str> = query.split('&').filter(|pair| !pair.is_empty() && !pair.ends_with('=')).collect();
    if pairs.is_empty() { path.into() } else { format!("{path}?{}", pairs.join("&")) }
}

/// The path if it stays on this site, or else the front page.
pub fn local_path(path: &str) -> &str {
    let is_local = path.starts_with('/')
        && !path.starts_with("//")
        && path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_local { path } else { "/" }
}

pub fn filled(field: &str) -> Option<String> {
    Some(field.trim().to_owned()).filter(|field| !field.is_empty())
}

/// What a filter's text asks for. `None` if it is blank.
pub fn words_in(field: &str) -> Result<Option<Query>> {
    filled(field).map(|words| Query::parse(&words)).transpose()
}

pub fn status(error: &Error) -> StatusCode {
    match error.code {
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::Forbidden => StatusCode::FORBIDDEN,
        Code::Conflict | Code::AlreadyClaimed | Code::ClaimLost => StatusCode::CONFLICT,
        Code::InvalidArgument | Code::TooLarge | Code::SecretDetected => StatusCode::BAD_REQUEST,
        Code::Busy => StatusCode::SERVICE_UNAVAILABLE,
        Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

#[derive(Template)]
#[template(path = "problem.html")]
pub struct Problem {
    error: Error,
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self { error }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (status(&self.error), Html(self.render().unwrap_or_default())).into_response()
    }
}

pub fn is_page(response: &Response) -> bool {
    response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"))
}

/// Turns what the framework refuses in its own words into a page.
pub async fn explain_rejection(response: Response) -> Response {
    if is_page(&response) || !response.status().is_client_error() {
        return response;
    }
    let error = match response.status() {
        StatusCode::PAYLOAD_TOO_LARGE => error!(TooLarge, "that is too much to send at once. Go back, and send less."),
        StatusCode::FORBIDDEN => error!(Forbidden, "this form came from another site, so it was stopped."),
        _ => error!(InvalidArgument, "this address is not one of the console's. It may have been cut short."),
    };
    (response.status(), Problem::from(error)).into_response()
}
