//! The audit log, and whether it verifies.

use askama::Template;
use axum::{
    extract::{Query, State},
    http::HeaderMap,
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{
    Shared,
    digest::moment_in,
    page::{Frame, Outcome, address, filled, render_as},
    session::{Visit, is_live_update},
    show::*,
};
use crate::{
    domain::{
        access::identity::ROOM,
        error::{Code, Result},
        record::event::Verb,
        time::Time,
    },
    room::{AuditFilter, AuditLine, Page, Verified, unwatched},
    system::clock,
};

const SPANS: [(&str, &str); 3] = [("1h", "The last hour"), ("24h", "The last 24 hours"), ("7d", "The last 7 days")];
const PER_PAGE: usize = 50;
/// A longer log is verified only on request.
const VERIFIED_UNASKED: i64 = 1_000;

#[derive(Clone)]
pub struct Verification {
    at: Time,
    outcome: Result<Verified>,
}

pub type LastVerification = Mutex<Option<Verification>>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Filter {
    actor: String,
    /// A span back from now.
    last: String,
    since: String,
    until: String,
    before: Option<i64>,
    #[serde(skip_serializing)]
    verify: bool,
}

#[derive(Template)]
#[template(path = "audit.html")]
struct Audit {
    frame: Frame,
    filter: Filter,
    actors: Vec<String>,
    verification: Option<Verification>,
    /// Newest first.
    events: Page<AuditLine>,
}

impl Audit {
    fn page_before(&self, seq: Option<i64>) -> String {
        address("/audit", &Filter { before: seq, ..self.filter.clone() })
    }
}

async fn events(visit: &Visit, filter: &Filter) -> Result<Page<AuditLine>> {
    let mut until = moment_in("until", &filter.until)?;
    if filter.until.trim().parse::<jiff::civil::Date>().is_ok() && !filter.until.contains(':') {
        // A day is meant with all of it.
        until = until.map(|day| clock::day_around(day).1);
    }
    let since = moment_in("since", &filter.since)?.max(moment_in("since", &filter.last)?);
    let filter = AuditFilter { before: filter.before, since, until, actor: filled(&filter.actor) };
    visit.room.audit_page(&visit.owner, &filter, PER_PAGE).await
}

pub async fn page(State(console): Shared, visit: Visit, request: HeaderMap, Query(filter): Query<Filter>) -> Outcome {
    let is_cheap = visit.seq <= VERIFIED_UNASKED && filter == Filter::default();
    if (filter.verify || is_cheap) && !is_live_update(&request) {
        let outcome = visit.room.verify(&visit.owner, None, &unwatched).await;
        *console.verification.lock() = Some(Verification { at: clock::now(), outcome });
    }
    let verification = console.verification.lock().clone();
    let events = events(&visit, &filter).await;
    // The verification says what is wrong with a row that cannot be read.
    let is_broken = verification.as_ref().is_some_and(|last| last.outcome.is_err());
    let refusal = events.as_ref().err().filter(|cause| !is_broken || cause.code == Code::InvalidArgument).cloned();
    let frame = Frame { refusal, ..visit.frame("Audit log", &address("/audit", &filter)).await? };
    let directory = visit.room.directory().await?;
    let actors = directory.identities.iter().map(|identity| identity.name.clone()).chain([ROOM.into()]).collect();
    let events = events.unwrap_or(Page { items: Vec::new(), has_more: false });
    render_as(frame.status(), Audit { frame, filter, actors, verification, events })
}
