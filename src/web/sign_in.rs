//! Signing in and out.

use std::time::Duration;

use askama::Template;
use axum::{
    Extension,
    extract::{Query, Request, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Redirect, Response},
};
use parking_lot::Mutex;
use serde::Deserialize;

use super::{
    Console, Shared,
    form::{self, Back, Posted},
    page::{Outcome, local_path, render},
    prefix::{self, Leaving},
    session::{COOKIE, cookie, session},
};
use crate::{
    domain::{
        access::token::{Token, TokenHash},
        error::Result,
        network::is_loopback,
        time::Time,
    },
    room::{SIGN_IN_LASTS, Session},
    system::clock,
};

const GUESSES: usize = 5;
const GUESSING_WINDOW: Duration = Duration::from_mins(1);

/// Recent guesses. Behind a tunnel every peer looks the same, so they are counted together; but those
/// made on this machine are counted apart, so that a stranger cannot lock the owner out of it.
#[derive(Default)]
pub struct Throttle([Mutex<Vec<Time>>; 2]);

impl Throttle {
    fn guesses_like(&self, request: &HeaderMap) -> &Mutex<Vec<Time>> {
        let host =
            request.get(header::HOST).and_then(|host| url::Url::parse(&format!("http://{}", host.to_str().ok()?)).ok());
        let is_forwarded = ["forwarded", "x-forwarded-for"].iter().any(|name| request.contains_key(*name));
        &self.0[usize::from(!is_forwarded && host.is_some_and(|host| is_loopback(&host)))]
    }
}

/// Counts a guess, or says how long to wait.
fn admit(guesses: &Mutex<Vec<Time>>) -> Result<(), Duration> {
    let mut guesses = guesses.lock();
    let now = clock::now();
    guesses.retain(|guess| now.since(*guess) < GUESSING_WINDOW);
    if guesses.len() >= GUESSES {
        return Err(guesses[0].plus(GUESSING_WINDOW).since(now));
    }
    guesses.push(now);
    Ok(())
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    has_password: bool,
    next: &'a str,
    problem: Option<&'a str>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    password: String,
    next: String,
}

impl Console {
    pub(super) async fn sign_in_page(&self, next: &str, problem: Option<&str>) -> Outcome {
        render(SignIn { has_password: self.room.has_password().await?, next, problem })
    }
}

#[derive(Template)]
#[template(path = "signed_in.html")]
struct SignedIn;

pub async fn page(State(console): Shared, request: HeaderMap, Query(Back { next }): Query<Back>) -> Outcome {
    match console.visit(&request).await? {
        Some(_) if next.is_empty() => render(SignedIn),
        Some(_) => Ok(Redirect::to(local_path(&next)).into_response()),
        None => console.sign_in_page(local_path(&next), None).await,
    }
}

pub async fn submit(State(console): Shared, request: Request) -> Result<Outcome, Response> {
    let headers = request.headers().clone();
    Ok(check(&console, &headers, &form::read_body(request).await?).await)
}

async fn check(console: &Console, request: &HeaderMap, body: &str) -> Outcome {
    let Fields { password, next } = form::fields(body)?;
    let next = local_path(&next);
    let guesses = console.throttle.guesses_like(request);
    if let Err(wait) = admit(guesses) {
        let seconds = wait.as_secs() + 1;
        let page =
            console.sign_in_page(next, Some(&format!("Too many attempts. Try again in {seconds} seconds."))).await?;
        return Ok((StatusCode::TOO_MANY_REQUESTS, [(header::RETRY_AFTER, seconds)], page).into_response());
    }
    let new = NewSignIn::new(console, request).await?;
    if !console.room.sign_in(password, new.session()).await? {
        tracing::warn!("a sign-in with a wrong password");
        return Ok((StatusCode::UNAUTHORIZED, console.sign_in_page(next, Some("That is not the password.")).await?)
            .into_response());
    }
    guesses.lock().pop();
    Ok(new.hand_to_browser(console, request, next))
}

#[derive(Deserialize)]
pub struct Link {
    code: String,
}

/// Where the link from `agent-bridge open` leads.
pub async fn by_link(State(console): Shared, request: HeaderMap, Query(Link { code }): Query<Link>) -> Outcome {
    let new = NewSignIn::new(&console, &request).await?;
    if console.room.sign_in_by_link(&code, new.session()).await? {
        return Ok(new.hand_to_browser(&console, &request, "/"));
    }
    let problem = "That link has been used, or has expired. `agent-bridge open` makes another.";
    Ok((StatusCode::UNAUTHORIZED, console.sign_in_page("/", Some(problem)).await?).into_response())
}

struct NewSignIn {
    cookie: String,
    prefix: String,
}

impl NewSignIn {
    /// A browser's tabs share its cookie, so a new one would break the forms of those that are open.
    async fn new(console: &Console, request: &HeaderMap) -> Result<Self> {
        let known = cookie(request, COOKIE).filter(|known| !known.is_empty()).map(String::from);
        let fresh = Token::generate().expose().to_owned();
        let is_https = console.is_https(request);
        Ok(match (known, console.visit(request).await?) {
            (Some(cookie), Some(visit)) if is_https == visit.prefix.is_empty() => Self { cookie, prefix: visit.prefix },
            // Here the cookie is the whole sign-in, so one that another has set must not become valid.
            _ if is_https => Self { cookie: fresh, prefix: String::new() },
            // Here any port of the host knows the cookie anyway. The new prefix is the secret.
            (known, _) => Self { cookie: known.unwrap_or(fresh), prefix: prefix::generate() },
        })
    }

    fn session(&self) -> Session {
        Session { token: session(&self.cookie, &self.prefix), browser: TokenHash::of(&self.cookie) }
    }

    fn hand_to_browser(self, console: &Console, request: &HeaderMap, next: &str) -> Response {
        tracing::info!("the owner signed in");
        let cookie = console.cookie(request, &self.cookie, SIGN_IN_LASTS);
        ([(header::SET_COOKIE, cookie)], Extension(Leaving), Redirect::to(&(self.prefix + next))).into_response()
    }
}

pub async fn sign_out(State(console): Shared, request: HeaderMap, Posted(visit, _): Posted<Back>) -> Outcome {
    visit.room.sign_out(&visit.session).await?;
    console.sign_outs.notify_waiters();
    Ok(([(header::SET_COOKIE, console.cookie(&request, "", Duration::ZERO))], Redirect::to("/")).into_response())
}
