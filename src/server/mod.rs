//! The HTTP server: its routes, and what they share.

mod body;
mod files;
mod gate;
mod listen;
mod messages;
mod not_found;
mod oauth;
mod throttle;
mod tunnel;

use std::{num::NonZeroU32, path::PathBuf, sync::Arc};

use axum::{
    Json, Router,
    extract::State,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
    routing::{any, get, post},
};
use governor::{Quota, RateLimiter};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};
use serde_json::json;
use tower_http::{
    catch_panic::CatchPanicLayer,
    cors::{AllowHeaders, AllowOrigin, Any, CorsLayer},
};

use self::throttle::Throttle;
pub use self::{listen::serve, tunnel::Tunnel};
use crate::{
    config::serving::{Addresses, SharedAddresses},
    mcp::Handler,
    push::Reach,
    room::Room,
    web,
};

/// For what is rare in honest use, and costs more than a request.
const SELDOM: Quota = Quota::per_minute(NonZeroU32::new(40).unwrap());

pub struct Settings {
    pub home: PathBuf,
    pub addresses: SharedAddresses,
    pub allowed_origins: Vec<String>,
    pub callbacks: Reach,
    /// Requests per second per identity.
    pub rate_limit: Option<NonZeroU32>,
}

pub struct App {
    pub room: Arc<Room>,
    home: PathBuf,
    addresses: SharedAddresses,
    allowed_origins: Vec<String>,
    /// By identity.
    requests: Option<Throttle>,
    /// By OAuth client.
    exchanges: Throttle,
    /// One permit for each byte of a large body.
    in_flight: tokio::sync::Semaphore,
    mcp: StreamableHttpService<Handler, NeverSessionManager>,
}

impl App {
    pub fn new(room: Arc<Room>, settings: Settings) -> Arc<Self> {
        // Quick tunnels have random names, so any `Host` is served and the token is the guard.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(gate::LARGEST_BODY)
            .disable_allowed_hosts();
        let handler = Handler {
            room: room.clone(),
            callbacks: settings.callbacks,
            challenges: RateLimiter::keyed(SELDOM).into(),
        };
        let quota = |rate: NonZeroU32| {
            Quota::per_second(rate).allow_burst(rate.saturating_mul(const { NonZeroU32::new(10).unwrap() }))
        };
        Arc::new(Self {
            room,
            addresses: settings.addresses,
            allowed_origins: settings.allowed_origins,
            home: settings.home,
            requests: settings.rate_limit.map(|rate| Throttle::new(quota(rate))),
            exchanges: Throttle::new(SELDOM),
            in_flight: tokio::sync::Semaphore::new(body::BYTES_IN_FLIGHT),
            mcp: StreamableHttpService::new(move || Ok(handler.clone()), Arc::default(), config),
        })
    }

    pub fn addresses(&self) -> Addresses {
        self.addresses.borrow().clone()
    }

    pub fn shared_addresses(&self) -> &SharedAddresses {
        &self.addresses
    }

    pub fn router(self: &Arc<Self>) -> Router {
        let app = self.clone();
        let cors = CorsLayer::new()
            .allow_origin(AllowOrigin::predicate(move |origin, _| app.allows_origin(origin)))
            .allow_methods(Any)
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers([header::WWW_AUTHENTICATE, header::RETRY_AFTER]);
        let mcp = any(gate::mcp).layer(cors);
        Router::new()
            .route("/health", get(health))
            .route("/mcp", mcp.clone())
            .route("/mcp/", mcp)
            .route("/files", post(files::upload))
            .route("/files/{id}", get(files::download))
            .merge(oauth::routes())
            .fallback(not_found::answer)
            .with_state(self.clone())
            .merge(web::router(self.room.clone(), self.addresses.clone(), self.home.clone()))
            .layer(CatchPanicLayer::new())
    }
}

async fn health(State(app): State<Arc<App>>) -> Response {
    let ok = app.room.is_healthy().await;
    let status = if ok { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    (status, Json(json!({ "ok": ok, "service": crate::NAME, "version": crate::VERSION, "database": ok })))
        .into_response()
}
