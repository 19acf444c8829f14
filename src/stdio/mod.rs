//! The room as an MCP server on stdin and stdout. It answers for itself what it can, and forwards the calls.

mod input;
mod like;

use std::path::Path;

use anyhow::Context;
use parking_lot::Mutex;
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, GetPromptRequestParams,
        GetPromptResponse, GetPromptResult, Implementation, ListPromptsResult, ListToolsResult, PaginatedRequestParams,
        ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    client::{Client, Failure},
    config::{self, Config},
    domain::{
        access::{
            identity::{Class, OWNER},
            token,
        },
        id::TaskId,
    },
    mcp,
};

pub use self::like::Like;

struct Forwarder {
    config: Config,
    name: String,
    like: Option<Like>,
    worker: Option<String>,
    /// The last consultation of this process's own thread.
    thread: Mutex<Option<TaskId>>,
}

pub async fn serve(config: Config, name: String, like: Option<Like>, worker: Option<String>) -> anyhow::Result<()> {
    let forwarder = Forwarder { config, name, like, worker, thread: Mutex::default() };
    let (to_server, from_client) = tokio::io::duplex(1 << 16);
    let serving = async {
        let pipes = (from_client, tokio::io::stdout());
        forwarder.serve(pipes).await.context("the client did not speak MCP")?.waiting().await?;
        Ok(())
    };
    tokio::try_join!(input::relay(to_server), serving).map(drop)
}

impl Forwarder {
    /// The token and the address are read for each call, so that a rotation or a restart needs nothing of the client.
    async fn client(&self) -> Result<Client, String> {
        let name = &self.name;
        let config = self.config.reloaded().map_err(|cause| format!("{cause:#}"))?;
        let token = config.saved_variable(&token::variable(name)).ok_or_else(|| {
            let remedy = match name.as_str() {
                OWNER => format!("Set {} to the owner's token", token::variable(name)),
                _ => format!("The owner can run `agent-bridge agent rotate {name}`, or `agent add {name}` if it is new, or `setup` if the room is"),
            };
            format!("{} has no token for {name}. {remedy}.", config.env_path().display())
        })?;
        let client = config.room_url().and_then(|url| Client::new(&url, &token));
        let project = config::projects::containing(&config.home, Path::new(".")).await;
        client.map(|client| client.patient().working_in(project)).map_err(|cause| format!("{cause:#}"))
    }

    fn explain(&self, failure: Failure) -> String {
        match failure {
            Failure::Unavailable(cause) => format!(
                "busy: the room is not answering ({cause}). Ask the owner to start it with `agent-bridge serve`, then call again."
            ),
            Failure::Unauthorized => {
                format!("forbidden: {failure}. The owner can run `agent-bridge agent rotate {}`.", self.name)
            }
            Failure::Incompatible(cause) => cause,
            Failure::Refused(refusal) => refusal.to_string(),
        }
    }

    async fn call<T: DeserializeOwned>(&self, tool: &str, arguments: Value) -> Result<T, String> {
        self.client().await?.call(tool, &arguments).await.map_err(|failure| self.explain(failure))
    }

    async fn forward<T: DeserializeOwned>(&self, method: &str, name: &str, arguments: Value) -> Result<T, String> {
        let result =
            self.client().await?.request(method, name, &arguments).await.map_err(|failure| self.explain(failure))?;
        serde_json::from_value(result).map_err(|cause| format!("the room's reply cannot be read: {cause}"))
    }
}

impl ServerHandler for Forwarder {
    fn get_info(&self) -> ServerConfig {
        let info = Implementation::new(crate::NAME, crate::VERSION).with_title("Agent Bridge");
        let tools = ServerCapabilities::builder().enable_tools();
        match self.like {
            Some(_) => ServerConfig::new(tools.build()).with_server_info(info),
            None => ServerConfig::new(tools.enable_prompts().build())
                .with_server_info(info)
                .with_instructions(mcp::INSTRUCTIONS),
        }
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let class = if self.name == OWNER { Class::Owner } else { Class::Agent };
        Ok(mcp::tool_list(self.like.map_or_else(|| mcp::listed_tools(class), Like::tools)))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = request.arguments.unwrap_or_default();
        let calling = async {
            match self.like {
                Some(like) => {
                    let answer =
                        self.call_like(like, &request.name, arguments).await.map_err(|cause| like.error(&cause))?;
                    Ok(CallToolResult::success(vec![ContentBlock::text(answer)]))
                }
                None => {
                    self.forward("tools/call", &request.name, json!(arguments)).await.map(|result: CallToolResult| {
                        // It is made anew, because the client may speak another version than the room did.
                        if result.is_error == Some(true) {
                            CallToolResult::error(result.content)
                        } else {
                            CallToolResult::success(result.content)
                        }
                    })
                }
            }
        };
        let outcome = context.ct.run_until_cancelled(calling).await.unwrap_or(Err("the call was cancelled".into()));
        Ok(outcome.unwrap_or_else(|cause| CallToolResult::error(vec![ContentBlock::text(cause)])).into())
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(mcp::prompts::list()))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let prompt =
            self.forward::<GetPromptResult>("prompts/get", &request.name, json!(request.arguments.unwrap_or_default()));
        Ok(GetPromptResult::new(prompt.await.map_err(|cause| ErrorData::internal_error(cause, None))?.messages).into())
    }
}
