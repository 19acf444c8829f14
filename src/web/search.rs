//! Searching.

use askama::{Template, filters::Safe};
use axum::extract::Query;
use serde::{Deserialize, Serialize};

use super::{
    markdown::escape,
    page::{Frame, Outcome, address, filled, render_as},
    session::Visit,
    show::*,
};
use crate::{
    domain::{
        access::identity::ROOM,
        error::Result,
        record::{event::Kind, search},
        spelling, text,
    },
    room::{Found, Hit, SearchQuery},
};

const PER_PAGE: usize = 50;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Words {
    q: String,
    kind: String,
    cursor: String,
}

#[derive(Template)]
#[template(path = "search.html")]
struct Search {
    frame: Frame,
    typed: Words,
    hits: Vec<Hit>,
    rest: Option<String>,
}

impl Search {
    /// It leads to the marked words, or else to the record that they name.
    fn link(&self, hit: &Hit) -> String {
        let subject = hit.topic_id.as_deref().or(hit.id.as_str()).unwrap_or(&hit.title);
        let link = event_link(hit.kind, subject, hit.id.as_i64(), hit.seq).unwrap_or_default();
        match link.split_once('#') {
            Some((page, _)) if self.snippet(hit).0.contains("<mark>") => {
                format!("{page}&{}#found", &address("", &[("find", &self.typed.q)])[1..])
            }
            _ => link,
        }
    }

    fn with_marks(&self, text: &str) -> Safe<String> {
        let html = escape(&line(text));
        search::Query::parse(&self.typed.q).map_or(Safe(html.clone()), |query| marked(&html, &query, ""))
    }

    /// Without the title, where that is not part of the text but stands before it.
    fn snippet(&self, hit: &Hit) -> Safe<String> {
        let title = if hit.starts_with_title { text::one_line(&hit.title) } else { String::new() };
        let snippet = hit.snippet.strip_prefix(&title).unwrap_or(&hit.snippet);
        self.with_marks(&if hit.actor == ROOM { words::plain(snippet) } else { words::failure(snippet) })
    }
}

async fn find(visit: &Visit, words: &Words) -> Result<Option<Found>> {
    let Some(query) = filled(&words.q) else { return Ok(None) };
    let kind = filled(&words.kind).map(|kind| spelling::variant("kind", &kind)).transpose()?;
    let query = SearchQuery { query, kind, limit: PER_PAGE, cursor: filled(&words.cursor) };
    visit.room.search(&visit.owner, query).await.map(Some)
}

pub async fn page(visit: Visit, Query(words): Query<Words>) -> Outcome {
    let found = find(&visit, &words).await;
    let frame =
        Frame { refusal: found.as_ref().err().cloned(), ..visit.frame("Search", &address("/search", &words)).await? };
    let found = found.unwrap_or_default();
    let rest = found
        .as_ref()
        .and_then(Found::next_cursor)
        .map(|cursor| address("/search", &Words { cursor, ..words.clone() }));
    render_as(
        frame.status(),
        Search { frame, typed: words, hits: found.map(|found| found.hits).unwrap_or_default(), rest },
    )
}
