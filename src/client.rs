//! An MCP client for a room. It speaks 2026-07-28, which has no session to lose when the room restarts.

use std::time::Duration;

use reqwest::{RequestBuilder, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use crate::{
    domain::{
        error::{Code, Error},
        id::{FileId, TaskId},
    },
    system::http,
};

pub const PROTOCOL: &str = "2026-07-28";
/// Names the project in whose folder the client runs.
pub const PROJECT_HEADER: &str = "Agent-Bridge-Project";
/// The JSON-RPC errors for a request that is malformed, or has an unknown method, tool or protocol version.
const BAD_REQUEST_CODES: [i64; 7] = [-32700, -32600, -32601, -32602, -32020, -32021, -32022];
const SLACK: Duration = Duration::from_secs(15);
/// The room cuts a longer wait to this many seconds.
const LONGEST_WAIT: u64 = 50;
const LONGEST_TRANSFER: Duration = Duration::from_mins(5);

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The call is worth trying again.
    #[error("the room is unavailable: {0}")]
    Unavailable(String),
    #[error("the room does not accept the token")]
    Unauthorized,
    /// Asking again would change nothing.
    #[error("the room cannot serve this program: {0}. Check BRIDGE_URL, and that both are of the same version")]
    Incompatible(String),
    #[error(transparent)]
    Refused(Error),
}

pub struct Client {
    http: reqwest::Client,
    url: Url,
    token: String,
    patience: Duration,
    working_project: Option<String>,
}

impl Client {
    /// `address` may end in `/mcp` or not.
    pub fn new(address: &str, token: &str) -> anyhow::Result<Self> {
        let url = Url::parse(&format!("{}/mcp", address.trim_end_matches('/').trim_end_matches("/mcp"))).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https") && url.query().is_none());
        let url = url.ok_or_else(|| anyhow::anyhow!("the room's address must look like http://127.0.0.1:8787"))?;
        Ok(Self {
            http: http::client_for(&url).build()?,
            url,
            token: token.into(),
            patience: SLACK,
            working_project: None,
        })
    }

    /// Whether a room answers at the address. Sends no token.
    pub async fn check_health(&self) -> Result<(), Failure> {
        let response = self.http.get(self.beside("health")?).timeout(SLACK).send().await.map_err(unavailable)?;
        let status = response.status();
        match response.json::<Value>().await.unwrap_or_default() {
            health if health["service"] != crate::NAME => {
                Err(Failure::Unavailable(format!("something else answers there, with HTTP {status}")))
            }
            health if health["ok"] != true => Err(Failure::Unavailable("it cannot reach its database".into())),
            _ => Ok(()),
        }
    }

    pub async fn call<T: DeserializeOwned>(&self, tool: &str, arguments: &Value) -> Result<T, Failure> {
        read_result(tool, &self.request("tools/call", tool, arguments).await?)
    }

    /// Returns the result of a tool call or of `prompts/get`, as the room sent it.
    pub async fn request(&self, method: &str, name: &str, arguments: &Value) -> Result<Value, Failure> {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": PROTOCOL,
            "io.modelcontextprotocol/clientInfo": { "name": crate::NAME, "version": crate::VERSION },
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let params = json!({ "name": name, "arguments": arguments, "_meta": meta });
        let mut request = (self.http.post(self.url.clone()))
            .header("Accept", "application/json, text/event-stream")
            .header("MCP-Protocol-Version", PROTOCOL)
            .header("Mcp-Method", method)
            .header("Mcp-Name", name)
            .timeout(
                self.patience + Duration::from_secs(arguments["wait_seconds"].as_u64().unwrap_or(0).min(LONGEST_WAIT)),
            )
            .json(&json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
        if let Some(project) = &self.working_project {
            request = request.header(PROJECT_HEADER, project);
        }
        let (status, body) = self.send(request).await?;
        result_of(name, status, serde_json::from_slice(&body).unwrap_or_default())
    }

    /// Allows every call the longest wait. A call that is relayed for another client may wait without saying so.
    pub fn patient(self) -> Self {
        Self { patience: SLACK + Duration::from_secs(LONGEST_WAIT), ..self }
    }

    pub fn working_in(self, working_project: Option<String>) -> Self {
        Self { working_project, ..self }
    }

    pub async fn upload_patch(&self, task: &TaskId, patch: Vec<u8>) -> Result<FileId, Failure> {
        let query = [("task_id", &**task), ("name", "changes.patch"), ("patch", "true")];
        let file = self.transfer(self.http.post(self.beside("files")?).query(&query).body(patch)).await?;
        let id = serde_json::from_slice::<Value>(&file).unwrap_or_default()["id"].take();
        serde_json::from_value(id).map_err(|_| Failure::Unavailable("its reply to an upload has no id".into()))
    }

    pub async fn download(&self, file: &FileId) -> Result<Vec<u8>, Failure> {
        self.transfer(self.http.get(self.beside(&format!("files/{file}"))?)).await
    }

    fn beside(&self, path: &str) -> Result<Url, Failure> {
        self.url.join(path).map_err(|cause| Failure::Incompatible(cause.to_string()))
    }

    async fn transfer(&self, request: RequestBuilder) -> Result<Vec<u8>, Failure> {
        let (status, body) = self.send(request.timeout(LONGEST_TRANSFER)).await?;
        if status.is_success() {
            return Ok(body);
        }
        if status.is_server_error() || matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT) {
            return Err(Failure::Unavailable(format!("it answered HTTP {status}")));
        }
        let refusal: Value = serde_json::from_slice(&body).unwrap_or_default();
        let code = refusal["error"].as_str().and_then(|code| code.parse().ok()).unwrap_or(Code::NotFound);
        let message = refusal["error_description"].as_str().map_or(format!("it answered HTTP {status}"), Into::into);
        Err(Failure::Refused(Error { code, message }))
    }

    async fn send(&self, request: RequestBuilder) -> Result<(StatusCode, Vec<u8>), Failure> {
        let response = request.bearer_auth(&self.token).send().await.map_err(unavailable)?;
        match response.status() {
            StatusCode::UNAUTHORIZED => Err(Failure::Unauthorized),
            StatusCode::PAYLOAD_TOO_LARGE => {
                Err(Failure::Refused(Error { code: Code::TooLarge, message: "the request is too large".into() }))
            }
            status => Ok((status, response.bytes().await.map_err(unavailable)?.into())),
        }
    }
}

fn result_of(tool: &str, status: StatusCode, mut reply: Value) -> Result<Value, Failure> {
    let said = reply["error"]["message"].as_str();
    if let Some(code) = reply["error"]["code"].as_i64().filter(|code| BAD_REQUEST_CODES.contains(code)) {
        return Err(Failure::Incompatible(format!(
            "{} (its answer to {tool}, with code {code})",
            said.unwrap_or_default()
        )));
    }
    if matches!(status, StatusCode::MOVED_PERMANENTLY | StatusCode::PERMANENT_REDIRECT) {
        return Err(Failure::Incompatible(format!("it answered HTTP {status}")));
    }
    if status != StatusCode::OK {
        return Err(Failure::Unavailable(format!("it answered HTTP {status}")));
    }
    if !reply["result"].is_object() {
        return Err(Failure::Unavailable(said.unwrap_or("its reply is not MCP").into()));
    }
    Ok(reply["result"].take())
}

fn read_result<T: DeserializeOwned>(tool: &str, result: &Value) -> Result<T, Failure> {
    let text = result["content"][0]["text"].as_str().unwrap_or_default();
    if result["isError"] != true {
        return serde_json::from_str(text)
            .map_err(|cause| Failure::Incompatible(format!("its reply to {tool} cannot be read: {cause}")));
    }
    match text.split_once(": ").and_then(|(code, message)| Some((code.parse().ok()?, message))) {
        Some((Code::Busy, _)) => Err(Failure::Unavailable(text.into())),
        Some((code, message)) => Err(Failure::Refused(Error { code, message: message.into() })),
        None => Err(Failure::Incompatible(format!("it answered {tool} with {text}"))),
    }
}

fn unavailable(cause: reqwest::Error) -> Failure {
    Failure::Unavailable(http::describe(cause))
}
