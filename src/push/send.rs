//! One attempt to hand a message over: an HTTP POST, or a run of a program.

use std::{process::Stdio, sync::OnceLock, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::{Client, RequestBuilder, Response, StatusCode, header};
use sha2::Sha256;
use tokio::{io::AsyncWriteExt, process::Command};
use url::Url;

use crate::{
    domain::{delivery::Secret, network::may_be_public_https},
    system::{http, process::Supervised},
};

const PATIENCE: Duration = Duration::from_secs(10);

/// It never holds the address, or anything that the other side said.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("it did not answer in time")]
    Timeout,
    #[error("it answered HTTP {0}")]
    Status(StatusCode, Option<Duration>),
    #[error("{0}")]
    Unreachable(String),
    #[error("the program was still running after 10 seconds")]
    Lingered,
    #[error("{0}")]
    Other(String),
}

impl Failure {
    /// Whether the receiver has said that it will never take this message.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Status(StatusCode::GONE | StatusCode::PAYLOAD_TOO_LARGE, _))
    }

    /// Whether the fault may lie with this one message, which must then not hold up the rest for ever.
    pub fn blames_the_message(&self) -> bool {
        matches!(self, Self::Lingered | Self::Status(StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE, _))
    }

    pub fn retry_after(&self) -> Duration {
        if let Self::Status(_, Some(pause)) = self { *pause } else { Duration::ZERO }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(cause: reqwest::Error) -> Self {
        if cause.is_timeout() { Self::Timeout } else { Self::Unreachable(http::describe(cause)) }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Anywhere,
    /// HTTPS on the public internet only, for an address that came from an agent.
    Public,
}

impl Reach {
    pub fn includes(self, url: &Url) -> bool {
        self == Self::Anywhere || may_be_public_https(url)
    }
}

/// For one endpoint.
pub struct Sender {
    reach: Reach,
    client: OnceLock<Client>,
}

impl Sender {
    pub fn new(reach: Reach) -> Self {
        Self { reach, client: OnceLock::new() }
    }

    pub fn post(&self, url: &str) -> Result<RequestBuilder, Failure> {
        let url = Url::parse(url).map_err(|cause| Failure::Other(cause.to_string()))?;
        if !self.reach.includes(&url) {
            return Err(Failure::Other("it is not a public HTTPS address".into()));
        }
        let client = match self.client.get() {
            Some(client) => client.clone(),
            None if self.reach == Reach::Public => {
                http::public_only(http::client_for(&url)).timeout(PATIENCE).build()?
            }
            None => http::client_for(&url).timeout(PATIENCE).build()?,
        };
        Ok(self.client.get_or_init(|| client).post(url))
    }
}

/// Adds a JSON body with the headers of Standard Webhooks, signed with each of `secrets`.
pub fn signed(request: RequestBuilder, id: &str, body: String, secrets: &[&Secret]) -> RequestBuilder {
    // The true time, because the receiver compares it with its own.
    let timestamp = jiff::Timestamp::now().as_second();
    let signatures = secrets.iter().filter_map(|secret| {
        let mac = Hmac::<Sha256>::new_from_slice(&secret.key()).ok()?.chain_update(format!("{id}.{timestamp}.{body}"));
        Some(format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes())))
    });
    let request = request.header("webhook-signature", signatures.collect::<Vec<_>>().join(" "));
    request
        .header("webhook-id", id)
        .header("webhook-timestamp", timestamp)
        .header(header::CONTENT_TYPE, "application/json")
        .body(body)
}

pub async fn request(request: RequestBuilder) -> Result<Response, Failure> {
    let response = request.send().await?;
    if !response.status().is_success() {
        return Err(Failure::Status(response.status(), http::retry_after(response.headers())));
    }
    Ok(response)
}

pub async fn program(command: &mut Command, input: &str) -> Result<(), Failure> {
    let failed = |cause: std::io::Error| Failure::Other(format!("the program cannot be run: {cause}"));
    let mut running = Supervised::spawn(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()))
        .await
        .map_err(failed)?;
    let run = async {
        if let Some(mut stdin) = running.child.stdin.take() {
            // It may take all that it needs from its environment.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
        running.child.wait().await
    };
    let status = tokio::time::timeout(PATIENCE, run).await.map_err(|_| Failure::Lingered)?.map_err(failed)?;
    if status.success() { Ok(()) } else { Err(Failure::Other(format!("the program failed ({status})"))) }
}
