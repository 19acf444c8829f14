//! Ollama, through `/api/chat`.

use serde_json::{Value, json};

use super::{
    Fault, Progress, Request,
    api::{self, Api, Tuning},
};
use crate::domain::jobs::run::{ErrorType, Usage};

const SMALLEST_CONTEXT: u64 = 4_096;
/// Few enough that code and logs fit too.
const BYTES_PER_TOKEN: u64 = 2;

pub struct Ollama {
    api: Api,
    tuning: Tuning,
}

impl Ollama {
    pub fn new(base: Option<&str>, tuning: Tuning) -> anyhow::Result<Self> {
        // Other tools want the address of its OpenAI-compatible API.
        let base = base.unwrap_or("http://127.0.0.1:11434").trim_end_matches('/');
        let base = base.strip_suffix("/v1").unwrap_or(base);
        Ok(Self { api: Api::new("OLLAMA_BASE_URL", base, None)?, tuning })
    }

    /// The wanted model if it is installed, or with none wanted the first that chats on this machine.
    pub async fn choose_model(&self, wanted: Option<&str>) -> Result<String, Fault> {
        let tags = self.api.get("api/tags").await?;
        let bare = |name: &str| name.trim_end_matches(":latest").to_lowercase();
        let chosen = api::items(&tags["models"]).find(|model| match wanted {
            Some(wanted) => bare(name(model)) == bare(wanted),
            None => is_local(model) && can_chat(model),
        });
        if let Some(model) = chosen {
            return Ok(name(model).into());
        }
        let installed: Vec<&str> = api::items(&tags["models"]).map(name).collect();
        let installed = if installed.is_empty() { "none".into() } else { installed.join(", ") };
        let advice = match wanted {
            Some(wanted) => format!("Run `ollama pull {wanted}`."),
            None => "No local model can chat. Run `ollama pull MODEL`, or name one with --model.".into(),
        };
        Err(Fault::new(ErrorType::UnknownModel, format!("{advice} Installed: {installed}.")))
    }

    pub async fn ask(&self, request: &Request<'_>) -> Result<String, Fault> {
        let Tuning { temperature, max_output_tokens } = self.tuning;
        let tokens =
            request.transcript().len() as u64 / BYTES_PER_TOKEN + max_output_tokens.unwrap_or(SMALLEST_CONTEXT / 2);
        // In steps, because each new size reloads the model.
        let options = json!({
            "num_ctx": tokens.next_power_of_two().max(SMALLEST_CONTEXT),
            "temperature": temperature,
            "num_predict": max_output_tokens,
        });
        // Left to itself, Ollama silently drops the start of a prompt that is too long.
        let body = json!({
            "model": request.model,
            "messages": api::messages(request),
            "stream": false,
            "truncate": false,
            "options": options,
        });
        let reply = self.api.post("api/chat", body).await?;
        if let Some(output_tokens) = reply["eval_count"].as_u64() {
            let input_tokens = reply["prompt_eval_count"].as_u64().unwrap_or(0);
            (request.on_progress)(Progress::Spent(Usage { input_tokens, output_tokens, cost_usd: None }));
        }
        let finish_reason = if reply["done"] == false { Some("unfinished") } else { reply["done_reason"].as_str() };
        api::whole(reply["message"]["content"].as_str().unwrap_or_default().into(), finish_reason)
    }
}

fn name(model: &Value) -> &str {
    model["name"].as_str().unwrap_or_default()
}

/// A cloud model would send the files off this machine, which only the owner may choose.
fn is_local(model: &Value) -> bool {
    let has_host = model["remote_host"].as_str().is_some_and(|host| !host.is_empty());
    !has_host && !name(model).ends_with(":cloud") && !name(model).ends_with("-cloud")
}

fn can_chat(model: &Value) -> bool {
    if let Some(capabilities) = model["capabilities"].as_array() {
        return capabilities.contains(&json!("completion"));
    }
    // Older servers list no capabilities.
    let family = model["details"]["family"].as_str().unwrap_or_default();
    !family.contains("bert") && !name(model).to_lowercase().contains("embed")
}
