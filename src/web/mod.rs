//! The owner's console. It is reachable through the tunnel, so it is built as a public site.

mod audit;
mod cards;
mod connections;
mod consent;
mod digest;
mod files;
mod form;
mod markdown;
mod needs;
mod page;
mod prefix;
mod review;
mod roles;
mod schedules;
mod search;
mod session;
mod show;
mod sign_in;
mod tasks;
mod team;
mod topics;
mod usage;
mod words;

use std::{path::PathBuf, sync::Arc};

use axum::{
    Router,
    extract::{DefaultBodyLimit, Query, State},
    http::{HeaderValue, StatusCode, header},
    middleware::{from_fn, map_response},
    response::Response,
    routing::{get, post},
};
use serde::Deserialize;
use tokio::sync::Notify;
use tower_http::csrf::CsrfLayer;

use self::session::Visit;
pub use self::{files::download, page::status};
use crate::{config::serving::SharedAddresses, domain::talk::file, room::Room};

/// Under the time after which tunnels and proxies drop a quiet request.
const POLL_SECONDS: u64 = 25;
/// What a job prints is no event, so a page that shows it asks this often.
const BUSY_SECONDS: u64 = 2;
const SCRIPT: &str = "text/javascript; charset=utf-8";
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; frame-ancestors 'none'; form-action 'self'";

pub struct Console {
    room: Arc<Room>,
    addresses: SharedAddresses,
    /// It names the projects' folders.
    home: PathBuf,
    throttle: sign_in::Throttle,
    verification: audit::LastVerification,
    /// Ends the long polls, so that the tabs of whoever signed out notice at once.
    sign_outs: Notify,
}

type Shared = State<Arc<Console>>;

/// Serves files as one. The browser asks again each time, so that a page never meets the script of another release.
macro_rules! asset {
    ($type:expr, $($file:literal),+) => {
        get(async |request| page::asset(&request, $type, concat!($(include_str!(concat!("assets/", $file))),+)))
    };
}

pub fn router(room: Arc<Room>, addresses: SharedAddresses, home: PathBuf) -> Router {
    let console = Console {
        room,
        addresses,
        home,
        throttle: Default::default(),
        verification: Default::default(),
        sign_outs: Notify::new(),
    };
    let pages = Router::new()
        .route("/", get(needs::page))
        .route("/goals", post(needs::set_goal))
        .route("/approve", post(needs::approve_several))
        .route("/dismiss/{subject}", post(needs::dismiss))
        .route("/sign-in", get(sign_in::page).post(sign_in::submit).layer(DefaultBodyLimit::max(32 << 10)))
        .route("/sign-in/link", get(sign_in::by_link))
        .route("/sign-out", post(sign_in::sign_out))
        .route("/tasks", get(tasks::board::page).post(tasks::new::create))
        .route("/tasks/new", get(tasks::new::page))
        .route("/tasks/{id}", get(tasks::detail::page).post(tasks::decision::decide))
        .route("/tasks/{id}/changes", get(review::page).post(review::decide))
        .route("/tasks/{id}/images/{blob}", get(review::images::show))
        .route("/tasks/{id}/log", get(tasks::logs::page))
        .route("/tasks/{id}/steps", post(tasks::new::add_step))
        .route("/attach", post(files::attach).layer(DefaultBodyLimit::max(file::LARGEST + (64 << 10))))
        .route("/download/{id}", get(files::show))
        .route("/topics", get(topics::list).post(topics::open))
        .route("/topics/{id}", get(topics::show).post(topics::comment))
        .route("/topics/{id}/close", post(topics::close))
        .route("/roles", get(roles::list))
        .route("/roles/{name}", get(roles::show))
        .route("/agents", get(team::page))
        .route("/pause", post(team::pause))
        .route("/resume", post(team::resume))
        .route("/grants/{id}/revoke", post(connections::revoke_grant))
        .route("/endpoints/{id}/remove", post(connections::remove_endpoint))
        .route("/schedules", get(schedules::page))
        .route("/schedules/new", get(tasks::new::schedule_page))
        .route("/schedules/{name}/run", post(schedules::run))
        .route("/schedules/{name}/remove", post(schedules::remove))
        .route("/digest", get(digest::page))
        .route("/usage", get(usage::page))
        .route("/oauth/authorize", get(consent::page).post(consent::decide))
        .route("/search", get(search::page))
        .route("/audit", get(audit::page))
        .route("/activity", get(activity))
        .route(
            "/assets/console.css",
            asset!(
                "text/css; charset=utf-8",
                "controls.css",
                "frame.css",
                "content.css",
                "parts.css",
                "review.css",
                "work.css"
            ),
        )
        .route("/assets/live.js", asset!(SCRIPT, "live.js"))
        .route("/assets/comments.js", asset!(SCRIPT, "comments.js"))
        .route("/assets/drafts.js", asset!(SCRIPT, "drafts.js"))
        .route("/assets/morph.js", asset!(SCRIPT, "morph.js"))
        .route("/assets/taps.js", asset!(SCRIPT, "taps.js"))
        .route("/assets/icon.svg", asset!("image/svg+xml", "icon.svg"))
        .route_layer(DefaultBodyLimit::max(16 << 20))
        .route_layer(CsrfLayer::new())
        .route_layer(from_fn(form::tell_once))
        .route_layer(map_response(page::explain_rejection))
        .route_layer(map_response(with_safe_defaults))
        .with_state(Arc::new(console));
    prefix::allow(pages)
}

async fn with_safe_defaults(mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "DENY"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

#[derive(Deserialize)]
struct Since {
    after: i64,
    #[serde(default)]
    busy: bool,
}

/// A long poll, because quick tunnels carry no event streams.
async fn activity(State(console): Shared, visit: Visit, Query(Since { after, busy }): Query<Since>) -> StatusCode {
    tokio::select! {
        () = visit.room.activity(after, if busy { BUSY_SECONDS } else { POLL_SECONDS }) => {}
        () = console.sign_outs.notified() => {}
    }
    StatusCode::NO_CONTENT
}
