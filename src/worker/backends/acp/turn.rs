//! Following one prompt's updates, and telling the answer from all else that an agent says.

use std::collections::HashMap;

use regex::regex;
use serde_json::Value;

use super::failure;
use crate::{
    domain::jobs::run::ErrorType,
    worker::backends::{Fault, program::MOST_OUTPUT},
};

/// In bytes. What announces a tool call is seldom longer, and a report seldom shorter.
const SHORT: usize = 200;

/// The text between two tool calls. It may come as several messages, as when the model hit its output limit.
#[derive(Default)]
struct Passage {
    earlier: String,
    /// The message that is being written, and the one before it.
    current: String,
    previous: String,
}

impl Passage {
    fn end_message(&mut self) {
        if !self.current.is_empty() {
            self.earlier = join(&self.earlier, self.unless_restarted());
            self.previous = std::mem::take(&mut self.current);
        }
    }

    /// The previous message, unless the current one begins it anew.
    fn unless_restarted(&self) -> &str {
        if self.current.starts_with(&self.previous) { "" } else { &self.previous }
    }

    fn text(&self) -> String {
        join(&join(&self.earlier, self.unless_restarted()), &self.current)
    }

    fn length(&self) -> usize {
        self.earlier.len() + self.previous.len() + self.current.len()
    }
}

/// A message that goes on after a cut may begin in the middle of a word. One of its own begins as a paragraph does.
fn join(first: &str, second: &str) -> String {
    let is_apart = second.starts_with(|c: char| c.is_uppercase() || c == '#') || second.starts_with("**");
    let is_open = first.is_empty() || first.ends_with(char::is_whitespace);
    format!("{first}{}{second}", if is_apart && !is_open { "\n\n" } else { "" })
}

#[derive(Default)]
pub struct Turn {
    is_gemini: bool,
    /// The session's total so far, in dollars.
    pub cost: Option<f64>,
    /// Since the last tool call.
    passage: Passage,
    /// The last passage before a tool call. It is commentary, unless what follows shows it to be the report.
    before_a_call: String,
    /// `None` for as long as no text has had one.
    message_id: Option<Value>,
    /// An agent's own notice comes as one chunk.
    last_chunk: String,
    /// What an update has reported, unless the model has gone on since.
    failure: Option<Fault>,
    /// codex-acp has marked its thread as failed, and gives the reason as text.
    has_system_error: bool,
    /// What is known of each tool call, by id.
    calls: HashMap<String, Value>,
}

impl Turn {
    pub fn new(is_gemini: bool) -> Self {
        Self { is_gemini, ..Self::default() }
    }

    /// Gives what the agent is doing, if the update says. Only the text of our own session counts.
    pub fn take(&mut self, update: &Value, is_own: bool) -> Option<String> {
        let meta = &update["_meta"];
        let is_own = is_own && meta["claudeCode"]["parentToolUseId"].is_null();
        match update["sessionUpdate"].as_str()? {
            "tool_call" => return self.note_call(update, is_own)["title"].as_str().map(Into::into),
            "tool_call_update" => drop(self.merge_call(update)),
            _ if !is_own => {}
            "agent_message_chunk" => self.hear(update),
            "agent_thought_chunk" => {
                // Gemini starts a broken message again, and the new one may be a tool call with no text.
                if meta["retry"] == true {
                    self.passage.current.clear();
                }
                return Some("Thinking".into());
            }
            "plan" => self.passage.end_message(),
            "usage_update" => {
                if update["cost"]["currency"] == "USD" {
                    self.cost = update["cost"]["amount"].as_f64();
                }
                // Gemini's messages have no ids, and this follows each of them.
                if self.is_gemini {
                    self.passage.end_message();
                }
            }
            "session_info_update" => {
                self.failure = failure::in_meta(meta).or(self.failure.take());
                self.has_system_error |= meta["codex"]["threadStatus"]["type"] == "systemError";
            }
            _ => {}
        }
        None
    }

    /// Gives all that is known of the call.
    pub fn note_call(&mut self, call: &Value, is_own: bool) -> Value {
        let call = self.merge_call(call);
        if !is_own {
            return call;
        }
        self.failure = None;
        self.last_chunk.clear();
        let to_do = regex!(r"(?i)to-?do|task(create|update)|update.plan");
        let is_bookkeeping = matches!(call["kind"].as_str(), Some("think" | "other") | None)
            && ["name", "title"].iter().any(|field| to_do.is_match(&call[field].to_string()));
        if is_bookkeeping {
            self.passage.end_message();
        } else if self.passage.length() > 0 {
            self.before_a_call = std::mem::take(&mut self.passage).text();
        }
        call
    }

    /// The answer, unless the agent has reported a failure in its place.
    pub fn answer(&self) -> Result<String, Fault> {
        let said = &self.last_chunk;
        let fault = match &self.failure {
            Some(reported) => Some(reported.clone()),
            None if self.has_system_error => {
                Some(Fault::from_error(None, &format!("The turn failed. {}", said.trim())))
            }
            None => Fault::in_place_of_answer(said),
        };
        match fault {
            Some(fault) => Err(Fault { partial: self.text(), ..fault }),
            None if self.passage.length() == 0 && !self.before_a_call.is_empty() => Err(Fault {
                partial: self.before_a_call.clone(),
                ..Fault::new(ErrorType::EmptyAnswer, "The agent said nothing after its last tool call.")
            }),
            None if self.passage.length() >= MOST_OUTPUT => {
                Err(Fault::cut_short("The agent said more than an answer can hold.", self.text()))
            }
            None => Ok(self.text()),
        }
    }

    pub fn text(&self) -> String {
        let last = self.passage.text();
        let report = &self.before_a_call;
        let is_outweighed = report.len() > SHORT.max(2 * last.len());
        let is_a_pointer = last.len() < SHORT && regex!(r"(?i)\b(above|previous message)\b").is_match(&last);
        if is_outweighed || is_a_pointer { format!("{}\n\n{last}", report.trim_end()) } else { last }
    }

    pub fn last_words(&self) -> &str {
        &self.last_chunk
    }

    fn merge_call(&mut self, call: &Value) -> Value {
        let known = self.calls.entry(call["toolCallId"].to_string()).or_default();
        for field in ["name", "title", "kind", "locations", "content", "rawInput"] {
            if !call[field].is_null() {
                known[field] = call[field].clone();
            }
        }
        let known = known.clone();
        if matches!(call["status"].as_str(), Some("completed" | "failed")) {
            self.calls.remove(&call["toolCallId"].to_string());
        }
        known
    }

    fn hear(&mut self, chunk: &Value) {
        let text = chunk["content"]["text"].as_str().unwrap_or_default();
        let meta = &chunk["_meta"];
        if text.is_empty() || meta["jetbrains"]["air"]["phase"] == "commentary" || text.starts_with("[MODE_UPDATE]") {
            return;
        }
        if !text.trim().is_empty() {
            self.last_chunk = text.into();
        }
        match (chunk.get("messageId").filter(|id| !id.is_null()), &self.message_id) {
            // Beside messages that have ids, text without one is a warning or an error of the agent's own.
            (None, Some(_)) => return,
            (None, None) if meta["reset"] == true => self.passage.current.clear(),
            (None, None) => {}
            (Some(id), known) => {
                if known.is_none() {
                    self.passage = Passage::default();
                } else if known.as_ref() != Some(id) {
                    self.passage.end_message();
                }
                self.message_id = Some(id.clone());
                self.failure = None;
            }
        }
        if self.passage.length() < MOST_OUTPUT {
            self.passage.current.push_str(text);
        }
    }
}
