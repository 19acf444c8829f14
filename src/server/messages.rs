//! Handing messages to rmcp, including the forms that clients send and it does not take.

use axum::{
    Json,
    body::{Body, Bytes, to_bytes},
    extract::Request,
    http::{StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use super::App;

pub const LARGEST_BATCH: usize = 50;

/// Protocol 2025-03-26 allows an array of messages.
pub fn batch(body: &[u8]) -> Option<Vec<Value>> {
    let messages: Vec<Value> =
        body.trim_ascii_start().starts_with(b"[").then(|| serde_json::from_slice(body).ok())??;
    (!messages.is_empty() && messages.iter().all(Value::is_object)).then_some(messages)
}

impl App {
    pub(super) async fn answer(&self, parts: Parts, message: Bytes) -> Response {
        self.mcp.handle(Request::from_parts(parts, Body::from(without_null_arguments(message)))).await.into_response()
    }

    pub(super) async fn answer_all(&self, mut parts: Parts, messages: Vec<Value>) -> Response {
        parts.headers.remove(header::CONTENT_LENGTH);
        let mut replies = Vec::new();
        for message in messages {
            let response = self.answer(parts.clone(), message.to_string().into()).await;
            let Some(id) = message.get("id") else { continue };
            let body = to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
            let invalid = || {
                json!({
                    "jsonrpc": "2.0",
                    "id": id,
                    "error": { "code": -32600, "message": String::from_utf8_lossy(&body) },
                })
            };
            replies.push(serde_json::from_slice(&body).unwrap_or_else(|_| invalid()));
        }
        if replies.is_empty() { StatusCode::ACCEPTED.into_response() } else { Json(replies).into_response() }
    }
}

/// Some clients say "no arguments" with a null, which rmcp rejects.
fn without_null_arguments(body: Bytes) -> Bytes {
    let is_suspect = body.len() < 2_000
        && str::from_utf8(&body)
            .is_ok_and(|text| text.contains("\"arguments\":null") || text.contains("\"arguments\": null"));
    let mended = || {
        let mut message: Value = serde_json::from_slice(&body).ok()?;
        message.get_mut("params")?.as_object_mut()?.remove("arguments").filter(Value::is_null)?;
        Some(Bytes::from(message.to_string()))
    };
    is_suspect.then(mended).flatten().unwrap_or(body)
}
