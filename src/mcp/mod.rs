//! The room as an MCP server. What a caller can fix is a tool result; a fault of ours is a protocol error.

pub mod arguments;
mod envelope;
mod events;
mod files;
mod fitting;
pub mod prompts;
#[cfg(test)]
mod reference;
mod reply;
mod task_reply;
mod tools;

use std::{panic::AssertUnwindSafe, sync::Arc, time::Instant};

use axum::http::request::Parts;
use futures_util::FutureExt;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        self, CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, CustomRequest,
        CustomResult, GetPromptRequestParams, GetPromptResponse, Implementation, JsonObject, ListPromptsResult,
        ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams, ServerCapabilities,
        ServerConfig, ToolAnnotations,
    },
    service::RequestContext,
};

pub use self::envelope::in_standard_form;
use self::{arguments::Arguments, reply::Reply, tools::Tool};
use crate::{
    domain::{
        access::{
            identity::{Caller, Class},
            policy::{Action, Attempt},
        },
        error::{Code, Error, Result, error},
        record::event::Kind,
        spelling,
    },
    push::Reach,
    room::{NewPlan, Room},
};

const LIST_TTL_MS: u64 = 300_000;

#[derive(Clone)]
pub struct Handler {
    pub room: Arc<Room>,
    /// Where subscriptions may lead.
    pub callbacks: Reach,
    /// Challenges are limited for each identity, because each is a request to an address of the agent's choosing.
    pub challenges: Arc<governor::DefaultKeyedRateLimiter<String>>,
}

impl Tool {
    fn listing(&self) -> model::Tool {
        let hints = ToolAnnotations::new()
            .read_only(self.action == Action::Read)
            .destructive(matches!(
                self.action,
                Action::CancelTask | Action::RejectTask | Action::ReassignTask | Action::EditTask | Action::CloseTopic
            ))
            .open_world(self.name == "consult");
        model::Tool::new(self.name, self.about, arguments::schema(self.params)).with_annotations(hints)
    }

    /// A call is authorised before its arguments are read, so its object is taken as it was sent.
    fn attempt(&self, given: &JsonObject) -> Attempt {
        let argument = |name: &str| given.iter().find(|(key, _)| spelling::fold(key) == spelling::fold(name));
        match (argument("task_id"), argument("topic_id")) {
            (Some((_, id)), _) => self.action.on(Kind::Task, id.as_str()),
            (None, Some((_, id))) => self.action.on(Kind::Topic, id.as_str()),
            (None, None) => self.action.into(),
        }
    }

    async fn call(&self, room: &Room, caller: &Caller, given: JsonObject) -> Result<Reply> {
        room.authorize(caller, self.attempt(&given)).await?;
        (self.run)(room, caller, Arguments::read(self.params, given)?).await
    }
}

/// The job protocol's tools are in no list, because no model ever calls them.
fn tools_for(class: Class) -> impl Iterator<Item = &'static Tool> {
    tools::all()
        .filter(move |tool| tool.action.allows(class) && !matches!(tool.action, Action::ReportRun | Action::ReportDuty))
}

pub const INSTRUCTIONS: &str = include_str!("instructions.md");

/// Tools of the bridges that this one replaces, and what to call in their place.
const REPLACED: [(&[&str], &str); 5] = [
    (&["ask_chatgpt"], "consult, with `question`"),
    (&["review_plan", "review_code", "debug_issue", "architecture_review"], "consult, with that name as `kind`"),
    (&["chatgpt_status"], "bridge_status"),
    (&["deepseek_investigate", "deepseek_execute", "deepseek_continue"], "submit_task, with `mode` or `continues`"),
    (&["deepseek_job_status", "deepseek_job_result"], "get_task"),
];

pub fn listed_tools(class: Class) -> Vec<model::Tool> {
    tools_for(class).map(Tool::listing).collect()
}

pub fn tool_list(tools: Vec<model::Tool>) -> ListToolsResult {
    ListToolsResult::with_all_items(tools).with_ttl_ms(LIST_TTL_MS).with_cache_scope(CacheScope::Private)
}

/// Reads a plan's JSON as `submit_plan` reads its arguments.
pub fn read_plan(json: &str) -> Result<NewPlan> {
    if crate::domain::json::has_too_many_values(json) {
        return Err(error!(TooLarge, "the plan's JSON has too many values. Split the plan."));
    }
    let given: JsonObject = serde_json::from_str(json)
        .map_err(|cause| error!(InvalidArgument, "the plan is not a JSON object with a title and steps: {cause}."))?;
    Arguments::read(tools::PLAN, given)?.into()
}

fn unknown_tool(name: &str, class: Class) -> Error {
    if let Some((_, call)) = REPLACED.iter().find(|(old, _)| old.contains(&name)) {
        return error!(
            InvalidArgument,
            "unknown tool. Here that is {call}. `agent-bridge stdio --like` keeps the old names."
        );
    }
    match spelling::choose("tool", name, tools_for(class).map(|tool| tool.name)) {
        Ok(name) => error!(InvalidArgument, "unknown tool. It is spelled {name}."),
        Err(refusal) => refusal,
    }
}

/// The server's authentication puts the caller on the request.
fn caller(context: &RequestContext<RoleServer>) -> Result<&Caller, ErrorData> {
    let caller = context.extensions.get::<Parts>().and_then(|parts| parts.extensions.get());
    caller.ok_or_else(|| ErrorData::internal_error("the request has no caller", None))
}

/// rmcp never answers a request whose handler panics.
async fn without_panic<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    AssertUnwindSafe(work)
        .catch_unwind()
        .await
        .unwrap_or_else(|_| Err(error!(Internal, "the server hit a bug, which its log describes")))
}

impl From<Error> for ErrorData {
    fn from(error: Error) -> Self {
        match error.code {
            Code::Internal | Code::Busy => Self::internal_error(error.to_string(), None),
            _ => Self::invalid_params(error.to_string(), None),
        }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let mut capabilities = ServerCapabilities::builder().enable_tools().enable_prompts().build();
        capabilities.extra.insert("events".into(), JsonObject::new().into());
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new(crate::NAME, crate::VERSION).with_title("Agent Bridge"))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(tool_list(listed_tools(caller(&context)?.class)))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let caller = caller(&context)?;
        let started = Instant::now();
        let tool = tools::all().find(|tool| tool.name == request.name);
        let outcome = match tool {
            Some(tool) => {
                let call = without_panic(tool.call(&self.room, caller, request.arguments.unwrap_or_default()));
                // A write that has been queued still commits. This only frees a waiter whose client has gone.
                context.ct.run_until_cancelled(call).await.unwrap_or_else(|| Err(error!(Busy, "the client hung up")))
            }
            None => Err(unknown_tool(&request.name, caller.class)),
        };
        tracing::info!(
            actor = caller.name,
            tool = tool.map_or("unknown", |tool| tool.name),
            outcome = outcome.as_ref().map_or_else(|refusal| refusal.code.into(), |_| "ok"),
            ms = started.elapsed().as_micros() as f64 / 1000.0,
            fault = outcome
                .as_ref()
                .err()
                .filter(|fault| matches!(fault.code, Code::Internal | Code::Busy))
                .map(|fault| &fault.message),
            "call"
        );
        match outcome {
            Ok(Reply(blocks)) => Ok(CallToolResult::success(blocks).into()),
            Err(fault) if fault.code == Code::Internal || tool.is_none() => Err(fault.into()),
            Err(refusal) => Ok(CallToolResult::error(vec![ContentBlock::text(refusal.to_string())]).into()),
        }
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(prompts::list())
            .with_ttl_ms(LIST_TTL_MS)
            .with_cache_scope(CacheScope::Private))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let prompt = prompts::get(&self.room, caller(&context)?, &request.name, request.arguments.unwrap_or_default());
        Ok(without_panic(prompt).await?.into())
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        let caller = caller(&context)?;
        let params = request.params.unwrap_or_default();
        let mut result = without_panic(self.events(caller, &request.method, &params).map(Ok)).await??;
        // rmcp adds this only to the results that it knows.
        if context.protocol_version().is_some_and(|version| version >= model::ProtocolVersion::V_2026_07_28) {
            result["resultType"] = "complete".into();
        }
        Ok(CustomResult(result))
    }

    // Codex lists resources whether or not the server offers any, and shows an error as a fault.
    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::default())
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        Ok(ListResourceTemplatesResult::default())
    }

    async fn read_resource(
        &self,
        request: model::ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<model::ReadResourceResponse, ErrorData> {
        let uri = serde_json::json!({ "uri": request.uri });
        Err(ErrorData::resource_not_found("the room has no resources. Use its tools.", Some(uri)))
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;
    use crate::domain::to_json;

    #[test]
    fn schemas_change_only_on_purpose() {
        insta::assert_json_snapshot!(tools::all().map(Tool::listing).collect::<Vec<_>>());
    }

    #[test]
    fn schemas_are_flat_and_plainly_typed() {
        for tool in tools::all() {
            for param in tool.params {
                let schema = param.schema();
                let keys = schema.as_object().unwrap().keys();
                assert!(
                    keys.into_iter().all(|key| ["type", "description", "enum", "items"].contains(&key.as_str())),
                    "{schema}"
                );
                assert!(
                    ["string", "integer", "boolean", "array"].contains(&schema["type"].as_str().unwrap()),
                    "{schema}"
                );
            }
            assert!(format!("{}__{}", crate::NAME, tool.name).len() <= 64);
        }
    }

    #[test]
    fn an_agents_list_fits_its_budget() {
        for class in Class::VARIANTS.iter().filter(|class| **class != Class::Owner) {
            let bytes = to_json(&tools_for(*class).map(Tool::listing).collect::<Vec<_>>()).len();
            assert!(bytes < 13_000, "{class} lists {bytes} bytes");
        }
    }

    #[tokio::test]
    async fn a_panic_becomes_an_error() {
        let outcome: Result<()> = without_panic(async { panic!("a bug") }).await;
        assert_eq!(outcome.unwrap_err().code, Code::Internal);
    }

    #[test]
    fn any_arguments_are_read_or_refused() {
        let syntax =
            &["[", "]", "{", "}", ":", ",", "null", "true", "-", "1e999", "0.5", "9007199254740993", "\"key\"", "high"];
        crate::domain::arbitrary::feed(syntax, |text| {
            let value = serde_json::from_str(text).unwrap_or_else(|_| serde_json::Value::from(text));
            for param in tools::all().flat_map(|tool| tool.params) {
                let given = JsonObject::from_iter([(param.name.to_owned(), value.clone())]);
                if let Err(refusal) = arguments::Arguments::read(std::slice::from_ref(param), given) {
                    assert!(refusal.message.contains(param.name), "{refusal}");
                }
            }
        });
    }
}
