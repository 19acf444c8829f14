//! OpenAI's Responses API, and the chat completions of DeepSeek, xAI and local servers.

use reqwest::StatusCode;
use serde_json::{Value, json};

use super::{
    Fault, Progress, Request, answer,
    api::{self, Api, Refusal, Tuning, items},
};
use crate::domain::jobs::run::{ErrorType, Usage};

const OPENAI: &str = "https://api.openai.com/v1";
/// The unit in which xAI states a cost.
const TICKS_PER_DOLLAR: f64 = 1e10;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    Responses,
    Chat,
}

pub struct OpenAi {
    api: Api,
    tuning: Tuning,
    dialect: Option<Dialect>,
    has_key: bool,
}

impl OpenAi {
    pub const DEFAULT_MODEL: &str = "gpt-5";

    pub fn new(
        base: Option<&str>,
        key: Option<String>,
        dialect: Option<Dialect>,
        tuning: Tuning,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            has_key: key.is_some(),
            api: Api::new("OPENAI_BASE_URL", base.unwrap_or(OPENAI), key)?,
            tuning,
            dialect,
        })
    }

    fn is_openai(&self) -> bool {
        self.api.base.host_str() == Some("api.openai.com")
    }

    /// A local server needs none.
    fn check_key(&self) -> Result<(), Fault> {
        if self.has_key || !self.is_openai() {
            Ok(())
        } else {
            Err(Fault::new(ErrorType::NotSignedIn, "OPENAI_API_KEY is not set."))
        }
    }

    pub async fn probe(&self, model: Option<&str>) -> Result<(), Fault> {
        self.check_key()?;
        let listing = match self.api.get("models").await {
            Ok(listing) => listing,
            Err(Refusal { status, fault, .. })
                if fault.concerns_every_job() && status != Some(StatusCode::NOT_IMPLEMENTED) =>
            {
                return Err(fault);
            }
            // Not every server lists its models.
            Err(_) => return Ok(()),
        };
        let mut listed: Vec<&Value> = items(&listing["data"]).collect();
        listed.sort_by_key(|entry| std::cmp::Reverse(entry["created"].as_i64()));
        let names: Vec<&str> = listed.iter().filter_map(|entry| entry["id"].as_str()).collect();
        let model = model.unwrap_or(Self::DEFAULT_MODEL);
        // Other services take aliases that they do not list, so the owner's own choice is trusted there.
        let must_be_listed = self.is_openai() || model == Self::DEFAULT_MODEL;
        if must_be_listed && !names.is_empty() && !names.contains(&model) {
            let message =
                format!("The service has no {model}. Set --model or OPENAI_MODEL to one of: {}.", names.join(", "));
            return Err(Fault::new(ErrorType::UnknownModel, message));
        }
        Ok(())
    }

    pub async fn ask(&self, request: &Request<'_>) -> Result<String, Fault> {
        self.check_key()?;
        let answer = match self.dialect.or(self.is_openai().then_some(Dialect::Responses)) {
            Some(Dialect::Responses) => self.respond(request).await,
            Some(Dialect::Chat) => self.chat(request).await,
            // Chat comes first, because local servers call a cut response complete.
            None => match self.chat(request).await {
                Err(Refusal { status: Some(StatusCode::NOT_FOUND), fault, .. })
                    if fault.kind != ErrorType::UnknownModel =>
                {
                    self.respond(request).await
                }
                answer => answer,
            },
        };
        answer.inspect_err(|refusal| report_usage(&refusal.usage, request))?
    }

    async fn respond(&self, request: &Request<'_>) -> Result<Result<String, Fault>, Refusal> {
        let Tuning { temperature, max_output_tokens } = self.tuning;
        // The room keeps the thread, so the vendor need not.
        let body = json!({
            "model": request.model,
            "input": api::messages(request),
            "store": false,
            "stream": false,
            "temperature": temperature,
            "max_output_tokens": max_output_tokens,
        });
        let reply = self.api.post("responses", body).await?;
        report_usage(&reply["usage"], request);
        let is_answer = |item: &&Value| item["type"] != "reasoning" && item["phase"] != "commentary";
        let text = items(&reply["output"]).filter(is_answer).map(|item| answer::content_text(&item["content"]));
        let finish_reason = reply["incomplete_details"]["reason"].as_str().or(reply["status"].as_str());
        Ok(api::whole(text.collect(), finish_reason))
    }

    async fn chat(&self, request: &Request<'_>) -> Result<Result<String, Fault>, Refusal> {
        let limit = if self.is_openai() { "max_completion_tokens" } else { "max_tokens" };
        let body = json!({
            "model": request.model,
            "messages": api::messages(request),
            "stream": false,
            "temperature": self.tuning.temperature,
            limit: self.tuning.max_output_tokens,
        });
        let reply = self.api.post("chat/completions", body).await?;
        report_usage(&reply["usage"], request);
        let choice = &reply["choices"][0];
        let mut text = answer::content_text(&choice["message"]["content"]);
        if text.is_empty() {
            text = answer::content_text(&choice["message"]["refusal"]);
        }
        Ok(api::whole(text, choice["finish_reason"].as_str()))
    }
}

fn report_usage(counts: &Value, request: &Request<'_>) {
    let count = |name: &str| counts[name].as_u64();
    let Some(input_tokens) = count("input_tokens").or(count("prompt_tokens")) else { return };
    let answered = count("output_tokens").or(count("completion_tokens")).unwrap_or(0);
    // Some services count reasoning only in the total.
    let output_tokens = answered.max(count("total_tokens").unwrap_or(0).saturating_sub(input_tokens));
    let in_ticks = counts["cost_in_usd_ticks"].as_f64().map(|ticks| ticks / TICKS_PER_DOLLAR);
    let cost_usd = counts["cost"].as_f64().or(in_ticks);
    (request.on_progress)(Progress::Spent(Usage { input_tokens, output_tokens, cost_usd }));
}
