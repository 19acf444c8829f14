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
    session::session,
};
use crate::{
    domain::{
        access::token::{Token, TokenHash},
        network::is_loopback,
        time::Time,
    },
    room::SIGN_IN_LASTS,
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
    let new = NewSignIn::new(console, request);
    if !console.room.sign_in(password, new.session()).await? {
        tracing::warn!("a sign-in with a wrong password");
        return Ok((StatusCode::UNAUTHORIZED, console.sign_in_page(next, Some("That is not the password.")).await?)
            .into_response());
    }
    guesses.lock().pop();
    new.hand_to_browser(console, request, next).await
}

#[derive(Deserialize)]
pub struct Link {
    code: String,
}

/// Where the link from `agent-bridge open` leads.
pub async fn by_link(State(console): Shared, request: HeaderMap, Query(Link { code }): Query<Link>) -> Outcome {
    let new = NewSignIn::new(&console, &request);
    if console.room.sign_in_by_link(&code, new.session()).await? {
        return new.hand_to_browser(&console, &request, "/").await;
    }
    let problem = "That link has been used, or has expired. `agent-bridge open` makes another.";
    Ok((StatusCode::UNAUTHORIZED, console.sign_in_page("/", Some(problem)).await?).into_response())
}

struct NewSignIn {
    token: Token,
    prefix: String,
}

impl NewSignIn {
    fn new(console: &Console, request: &HeaderMap) -> Self {
        let prefix = if console.is_https(request) { String::new() } else { prefix::generate() };
        Self { token: Token::generate(), prefix }
    }

    fn session(&self) -> TokenHash {
        session(self.token.expose(), &self.prefix)
    }

    async fn hand_to_browser(self, console: &Console, request: &HeaderMap, next: &str) -> Outcome {
        // The new cookie replaces it, so Sign out could never reach it.
        if let Some(earlier) = console.visit(request).await? {
            console.room.sign_out(&earlier.session).await?;
        }
        tracing::info!("the owner signed in");
        let cookie = console.cookie(request, self.token.expose(), SIGN_IN_LASTS);
        Ok(([(header::SET_COOKIE, cookie)], Extension(Leaving), Redirect::to(&(self.prefix + next))).into_response())
    }
}

pub async fn sign_out(State(console): Shared, request: HeaderMap, Posted(visit, _): Posted<Back>) -> Outcome {
    visit.room.sign_out(&visit.session).await?;
    console.sign_outs.notify_waiters();
    Ok(([(header::SET_COOKIE, console.cookie(&request, "", Duration::ZERO))], Redirect::to("/")).into_response())
}
