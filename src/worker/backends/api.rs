//! What the HTTP back ends share.

use std::time::Duration;

use anyhow::Context;
use reqwest::{RequestBuilder, StatusCode};
use serde_json::{Value, json};
use url::Url;

use super::{Fault, Request, answer};
use crate::{
    domain::{jobs::run::ErrorType, json, text},
    system::{decode, http},
};

const LARGEST_REPLY: usize = 32 << 20;
const PROBE_TIME: Duration = Duration::from_secs(10);

/// Each is sent only when set, because reasoning models refuse a temperature.
pub struct Tuning {
    pub temperature: Option<f64>,
    pub max_output_tokens: Option<u64>,
}

pub struct Api {
    http: reqwest::Client,
    pub base: Url,
    /// The setting that `base` comes from.
    variable: &'static str,
    key: Option<String>,
}

pub struct Refusal {
    /// `None` when the server did not answer.
    pub status: Option<StatusCode>,
    pub fault: Fault,
    /// The reply's own field of that name, since a request that failed may still be charged.
    pub usage: Value,
}

impl From<Refusal> for Fault {
    fn from(refusal: Refusal) -> Self {
        refusal.fault
    }
}

impl Api {
    pub fn new(variable: &'static str, base: &str, key: Option<String>) -> anyhow::Result<Self> {
        let base = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base = base.with_context(|| format!("{variable} must be an http:// or https:// address"))?;
        Ok(Self { http: http::client_for(&base).build()?, base, variable, key })
    }

    fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches('/')));
        url
    }

    pub async fn get(&self, path: &str) -> Result<Value, Refusal> {
        self.send(self.http.get(self.url(path)).timeout(PROBE_TIME)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Result<Value, Refusal> {
        self.send(self.http.post(self.url(path)).json(&without_nulls(body))).await
    }

    async fn send(&self, request: RequestBuilder) -> Result<Value, Refusal> {
        let host = self.base.host_str().unwrap_or_default();
        let unreachable = |cause| {
            let message = format!("{host} cannot be reached: {}", http::describe(cause));
            Refusal { status: None, fault: Fault::new(ErrorType::Unreachable, message), usage: Value::Null }
        };
        let response = self.key.iter().fold(request, RequestBuilder::bearer_auth).send().await.map_err(unreachable)?;
        let status = response.status();
        let retry_after = http::retry_after(response.headers());
        let body = http::read_within(response, LARGEST_REPLY).await.map_err(unreachable)?;
        let reply: Value =
            serde_json::from_str(&json::without_half_characters(&decode::lossy(&body))).unwrap_or_default();
        if status.is_success() && reply.is_object() && reply["error"].is_null() {
            return Ok(reply);
        }
        // Gemini wraps its error in a list.
        let error = [&reply["error"], &reply[0]["error"]].into_iter().find(|error| !error.is_null());
        let words = error.map_or_else(|| answer::plain_text(&body), Value::to_string);
        // A gateway may pass on a failure's status inside a 200.
        let known_status = Some(status.as_u16()).filter(|_| !status.is_success() || error.is_none());
        let mut fault = Fault::from_error(known_status, &text::preview(words.trim(), 4_000));
        fault.retry_after = retry_after.filter(|wait| !wait.is_zero()).or(fault.retry_after).or(retry_after);
        fault.message = format!("{host} answered HTTP {status}: {}", fault.message);
        if fault.kind == ErrorType::BackendError && (status == StatusCode::NOT_FOUND || status.is_redirection()) {
            fault.message += &format!("\nCheck {}: the API is not at {}.", self.variable, self.base.path());
        }
        Err(Refusal { status: Some(status), fault, usage: reply["usage"].clone() })
    }
}

fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (name, without_nulls(value)))
            .collect(),
        other => other,
    }
}

pub fn messages(request: &Request) -> Vec<Value> {
    let earlier = request.history.iter().flat_map(|turn| [("user", &*turn.asked), ("assistant", &*turn.answered)]);
    earlier
        .chain([("user", request.prompt)])
        .map(|(role, content)| json!({ "role": role, "content": content }))
        .collect()
}

/// The answer, if the model ended it by itself.
pub fn whole(reply: String, finish_reason: Option<&str>) -> Result<String, Fault> {
    let Some(reason) = finish_reason.filter(|reason| !answer::is_finished(reason)) else { return Ok(reply) };
    Err(Fault::cut_short(
        format!("The model stopped early ({reason}). Ask for less, or raise the worker's --max-output-tokens."),
        answer::without_reasoning(&reply).into(),
    ))
}

pub fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}
