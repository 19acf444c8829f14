//! What a job's log shows of an agent's updates: its words, and its tool calls with their outcomes.

use std::collections::HashMap;

use serde_json::Value;

use crate::worker::logbook::{Channel, Logbook};

#[derive(Default)]
pub struct Narration {
    /// The open calls by id: each as it was last logged, and its output so far.
    calls: HashMap<String, (String, String)>,
}

/// A call is often opened before its command is known, and named again later.
fn heading(call: &Value) -> Option<String> {
    // This is what Claude calls a command meanwhile.
    let title = call["title"].as_str().filter(|title| *title != "Terminal");
    match call["rawInput"]["command"].as_str() {
        Some(command) => Some(format!("$ {command}")),
        None if call["kind"] == "execute" => title.map(|title| format!("$ {title}")),
        None => title.map(|title| format!("[{title}]")),
    }
}

fn output(call: &Value) -> Option<String> {
    let parts = call["content"].as_array().into_iter().flatten().filter_map(|part| part["content"]["text"].as_str());
    let text = parts.collect::<Vec<_>>().join("\n");
    let raw = &call["rawOutput"];
    let raw = [raw, &raw["formatted_output"], &raw["aggregated_output"]].into_iter().find_map(Value::as_str);
    if text.is_empty() { raw.map(Into::into) } else { Some(text) }
}

impl Narration {
    pub fn take(&mut self, update: &Value, log: &Logbook) {
        match update["sessionUpdate"].as_str() {
            Some("agent_message_chunk") => {
                log.write(Channel::Output, update["content"]["text"].as_str().unwrap_or_default().as_bytes());
            }
            Some("tool_call" | "tool_call_update") => self.take_call(update, log),
            _ => {}
        }
    }

    pub fn take_call(&mut self, call: &Value, log: &Logbook) {
        let id = call["toolCallId"].to_string();
        let (shown, printed) = self.calls.entry(id.clone()).or_default();
        let is_a_command = shown.starts_with('$');
        if let Some(heading) = heading(call).filter(|new| new != shown && (new.starts_with('$') || !is_a_command)) {
            log.say(&heading);
            *shown = heading;
        }
        if let Some(chunk) = call["_meta"]["terminal_output_delta"]["data"].as_str() {
            log.write(Channel::Output, chunk.as_bytes());
            printed.clear();
        } else if let Some(output) = output(call) {
            *printed = output;
        }
        if let Some(status @ ("completed" | "failed")) = call["status"].as_str() {
            // The files that it reads would crowd out all else.
            if shown.starts_with('$') || status == "failed" {
                log.say(printed);
                log.say(&format!("[{status}]"));
            }
            self.calls.remove(&id);
        }
    }

    /// What a command has printed may be the only sign of why it never ended.
    pub fn close(&mut self, log: &Logbook) {
        for (_, (_, printed)) in self.calls.drain().filter(|(_, (shown, _))| shown.starts_with('$')) {
            log.say(&printed);
        }
    }
}
