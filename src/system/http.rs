//! Outgoing HTTP.

use std::{net::SocketAddr, time::Duration};

use reqwest::{
    ClientBuilder,
    dns::{Addrs, Name, Resolve, Resolving},
    header::{HeaderMap, RETRY_AFTER},
    redirect::Policy,
};
use url::Url;

use super::clock;
use crate::domain::{
    network::{is_loopback, is_public},
    time::Time,
};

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

/// Confines a client to public addresses. It connects to the very addresses that were checked, and
/// uses no proxy, which would resolve the name again by itself.
pub fn public_only(builder: ClientBuilder) -> ClientBuilder {
    builder.no_proxy().dns_resolver(PublicOnly)
}

struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if !found.iter().all(|address| is_public(address.ip())) {
                return Err("its name resolves to an address that is not public".into());
            }
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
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

/// Reads the `Retry-After` header, which holds seconds or a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?;
    let until = |date| jiff::fmt::rfc2822::parse(date).ok().map(|date| Time::new(date.timestamp()).since(clock::now()));
    value.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).or_else(|| until(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_name_that_resolves_to_loopback_is_not_connected_to() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = Url::parse(&format!("http://localhost:{}", listener.local_addr().unwrap().port())).unwrap();
        let client = public_only(client_for(&url)).timeout(Duration::from_secs(5)).build().unwrap();
        assert!(describe(client.get(url).send().await.unwrap_err()).contains("not public"));
    }
}
