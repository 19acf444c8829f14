//! Outgoing HTTP.

use std::time::Duration;

use reqwest::{ClientBuilder, redirect::Policy};
use url::{Host, Url};

use crate::{clock, domain::time::Time};

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// A client for one destination. It follows no redirect, which would carry a credential elsewhere.
pub fn client_for(url: &Url) -> ClientBuilder {
    #[expect(deprecated, reason = "sqlx uses ring too, and it builds with only a C compiler")]
    let _already_installed = rustls::crypto::ring::default_provider().install_default();
    let mut builder = ClientBuilder::new()
        .user_agent(format!("{}/{}", crate::NAME, crate::VERSION))
        .connect_timeout(Duration::from_secs(10))
        .redirect(Policy::none());
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    // Plain HTTP must work on a machine that has no certificate store.
    if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }
}

/// What went wrong, without the URL, which may hold a secret.
pub fn describe(error: reqwest::Error) -> String {
    if error.is_timeout() {
        return "it did not answer in time".into();
    }
    anyhow::Error::from(error.without_url()).root_cause().to_string()
}

/// The start of a body. Whatever lies past `bytes` is not read.
pub async fn read_within(mut response: reqwest::Response, bytes: usize) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() < bytes
        && let Some(chunk) = response.chunk().await?
    {
        body.extend(chunk);
    }
    Ok(body)
}

/// A `Retry-After` header, which holds seconds or a date.
pub fn retry_after(value: &str) -> Option<Duration> {
    let until = |date| jiff::fmt::rfc2822::parse(date).ok().map(|date| Time::new(date.timestamp()).since(clock::now()));
    value.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).or_else(|| until(value))
}
