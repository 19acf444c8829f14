//! Calling a forge's API: one request at a time, within its limits, and paying only for what has changed.

use std::{collections::HashMap, time::Duration};

use anyhow::{Result, bail};
use reqwest::{
    RequestBuilder, StatusCode,
    header::{ACCEPT, ETAG, HeaderMap, IF_NONE_MATCH, LINK},
};
use serde_json::Value;
use url::Url;

use crate::{
    domain::text,
    system::{clock, http},
};

const PATIENCE: Duration = Duration::from_secs(30);
const LARGEST_REPLY: usize = 16 << 20;
const MOST_PAGES: usize = 50;
const MOST_REMEMBERED: usize = 200;
/// GitHub asks for this much after a limit that names no time.
const USUAL_REST: Duration = Duration::from_mins(1);
const LONGEST_REST: Duration = Duration::from_hours(1);
const MOST_RESTS: usize = 3;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// Worth trying again.
    #[error("the forge is unavailable: {0}")]
    Unavailable(String),
    #[error("the forge answered HTTP {0}{colon}{1}", colon = if .1.is_empty() { "" } else { ": " })]
    Refused(StatusCode, String),
}

#[derive(Clone)]
struct Page {
    etag: Option<String>,
    body: Value,
    next: Option<Url>,
}

pub(super) struct Api {
    http: reqwest::Client,
    root: Url,
    /// Empty for a stranger, who can read only what is public.
    pub token: String,
    pages: HashMap<Url, Page>,
}

fn header(headers: &HeaderMap, name: impl reqwest::header::AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// How long to wait, if the reply says that a limit was met.
fn rest_after(status: StatusCode, headers: &HeaderMap) -> Option<Duration> {
    let reset = || {
        let at: i64 = header(headers, "x-ratelimit-reset")?.parse().ok()?;
        let seconds = at.saturating_sub(clock::now().timestamp().as_second()).max(1).unsigned_abs();
        (header(headers, "x-ratelimit-remaining") == Some("0")).then(|| Duration::from_secs(seconds))
    };
    let named = http::retry_after(headers).or_else(reset);
    match status {
        StatusCode::FORBIDDEN => named,
        StatusCode::TOO_MANY_REQUESTS => named.or(Some(USUAL_REST)),
        _ => None,
    }
}

impl Api {
    pub fn new(root: Url, token: String) -> Result<Self> {
        Ok(Self { http: http::client_for(&root).timeout(PATIENCE).build()?, root, token, pages: HashMap::new() })
    }

    /// Asks without the token. A Gitea that shows nothing to strangers says so in its own words.
    pub async fn is_giteas(&self) -> Result<bool> {
        let unavailable = |cause| Failure::Unavailable(http::describe(cause));
        let response = self.http.get(self.root.join("../../../version")?).send().await.map_err(unavailable)?;
        if response.status().is_server_error() {
            bail!(Failure::Unavailable(format!("it answered HTTP {}", response.status())));
        }
        let body = http::read_within(response, LARGEST_REPLY).await.map_err(unavailable)?;
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        Ok(body["version"].is_string() || body["message"] == "Only signed in user is allowed to call APIs.")
    }

    /// The page is `None` if it has not changed.
    async fn send(&self, request: impl Fn() -> RequestBuilder) -> Result<Option<Page>, Failure> {
        let unavailable = |cause| Failure::Unavailable(http::describe(cause));
        for _ in 0..MOST_RESTS {
            let signed = if self.token.is_empty() { request() } else { request().bearer_auth(&self.token) };
            let signed = signed.header(ACCEPT, "application/vnd.github+json, application/json");
            let response = signed.header("X-GitHub-Api-Version", "2022-11-28").send().await.map_err(unavailable)?;
            let (status, headers) = (response.status(), response.headers().clone());
            if let Some(rest) = rest_after(status, &headers) {
                tokio::time::sleep(rest.min(LONGEST_REST)).await;
                continue;
            }
            let body = http::read_within(response, LARGEST_REPLY).await.map_err(unavailable)?;
            let body: Value = serde_json::from_slice(&body).unwrap_or_default();
            return match status {
                StatusCode::NOT_MODIFIED => Ok(None),
                _ if status.is_success() => Ok(Some(Page {
                    etag: header(&headers, ETAG).map(Into::into),
                    body,
                    next: self.next_page(&headers),
                })),
                _ if status.is_server_error() => Err(Failure::Unavailable(format!("it answered HTTP {status}"))),
                _ => {
                    let said =
                        [&body["message"], &body["errors"][0]["message"]].map(|said| said.as_str().unwrap_or(""));
                    Err(Failure::Refused(status, text::preview(said.join(" ").trim(), text::TITLE)))
                }
            };
        }
        Err(Failure::Unavailable("its rate limit does not end".into()))
    }

    /// Only the link's path and query are taken, so that the token goes to no other host.
    fn next_page(&self, headers: &HeaderMap) -> Option<Url> {
        let link = header(headers, LINK)?.split(',').find(|link| link.contains("rel=\"next\""))?;
        let named = Url::parse(link.split(['<', '>']).nth(1)?).ok()?;
        let mut next = self.root.clone();
        next.set_path(named.path());
        next.set_query(named.query());
        Some(next)
    }

    async fn page(&mut self, url: Url) -> Result<Page> {
        let known = self.pages.get(&url).cloned();
        let request = || match known.as_ref().and_then(|known| known.etag.as_ref()) {
            Some(etag) => self.http.get(url.clone()).header(IF_NONE_MATCH, etag),
            None => self.http.get(url.clone()),
        };
        let page = self.send(request).await?.or(known).ok_or(Failure::Unavailable("it sent no content".into()))?;
        if self.pages.len() >= MOST_REMEMBERED {
            self.pages.clear();
        }
        self.pages.insert(url, page.clone());
        Ok(page)
    }

    pub async fn get(&mut self, path: &str) -> Result<Value> {
        Ok(self.page(self.root.join(path)?).await?.body)
    }

    /// The items of every page. `list` points to them within a page, as in `/statuses`.
    pub async fn all(&mut self, path: &str, query: &[(&str, &str)], list: &str) -> Result<Vec<Value>> {
        let mut first = self.root.join(path)?;
        // Each dialect ignores the other's name for a page's size.
        first.query_pairs_mut().extend_pairs(query).extend_pairs([("per_page", "100"), ("limit", "50")]);
        let mut next = Some(first);
        let mut items = Vec::new();
        for _ in 0..MOST_PAGES {
            let Some(url) = next else { break };
            let page = self.page(url).await?;
            items.extend(page.body.pointer(list).and_then(Value::as_array).into_iter().flatten().cloned());
            next = page.next;
        }
        Ok(items)
    }

    pub async fn post(&self, path: &str, body: &Value) -> Result<Value> {
        let url = self.root.join(path)?;
        Ok(self.send(|| self.http.post(url.clone()).json(body)).await?.map(|page| page.body).unwrap_or_default())
    }
}
