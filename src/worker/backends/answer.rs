//! What counts as an answer: finished, in plain text, and without the model's reasoning.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::system::decode;

/// Reasons to stop are open-ended, so only those known to mean "finished" are listed.
const FINISHED: [&str; 8] = ["", "stop", "end_turn", "stop_sequence", "eos", "eos_token", "complete", "completed"];

/// Reasoning that opens a reply. It lacks its end when the model never got to an answer.
static REASONING: LazyLock<Regex> = LazyLock::new(|| {
    let block = |tag: &str| format!(r"<{tag}>.*?(?:</{tag}>|\z)");
    let blocks = ["think", "thinking", "thought", "reasoning"].map(block).join("|");
    Regex::new(&format!(r"(?s)\A(?:\s*(?:{blocks}))+")).expect("the pattern is valid")
});

pub fn is_finished(reason: &str) -> bool {
    FINISHED.iter().any(|known| reason.eq_ignore_ascii_case(known))
}

pub fn without_reasoning(reply: &str) -> &str {
    if let Some(reasoning) = REASONING.find(reply) {
        return &reply[reasoning.end()..];
    }
    // Some chat templates put the opening tag in the prompt.
    let is_quoted = |before: &str| {
        before.contains("<think>") || before.contains("```") || before.ends_with([' ', '`', '"', '\'', '('])
    };
    match reply.split_once("</think>") {
        Some((before, answer)) if !is_quoted(before) => answer,
        Some(_) | None => reply,
    }
}

/// The text of a chat message's `content`, which is a string or a list of parts.
pub fn content_text(content: &Value) -> String {
    let Some(parts) = content.as_array() else { return content.as_str().unwrap_or_default().into() };
    let said = parts.iter().filter(|part| part["thought"] != true).filter_map(|part| match part["type"].as_str() {
        Some("text" | "output_text") => part["text"].as_str(),
        Some("refusal") => part["refusal"].as_str(),
        Some(_) | None => None,
    });
    said.collect()
}

/// What a program printed, without its colours and cursor movements.
pub fn plain_text(printed: &[u8]) -> String {
    // Each line is stripped by itself, so that an escape with no end cannot swallow the later ones.
    let text = decode::lossy(printed);
    let mut plain = String::with_capacity(text.len());
    for line in text.split_inclusive(['\r', '\n']) {
        let words = line.trim_end_matches(['\r', '\n']);
        plain += &console::strip_ansi_codes(words);
        plain += &line[words.len()..];
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasoning_goes_and_an_answer_about_it_stays() {
        for (reply, answer) in [
            ("\n<think>Hm.\nSo.</think>\n\nYes.", "Yes."),
            ("<thinking>a</thinking> <think>b</think>Yes, `</think>` ends it.", "Yes, `</think>` ends it."),
            ("Hm.\n</think>\n\nYes.", "Yes."),
            ("Hm.</think>Yes.", "Yes."),
            ("<think>Hm, and then", ""),
        ] {
            assert_eq!(without_reasoning(reply).trim(), answer);
        }
        for about in ["Strip <think>…</think> first.", "The tag </think> ends it.", "It ends with:\n```\n</think>\n```"]
        {
            assert_eq!(without_reasoning(about), about);
        }
    }

    #[test]
    fn escapes_go_and_tabs_stay() {
        assert_eq!(plain_text(b"\x1b[1;33mall:\x1b[0m\n\t\x1b[2Kcc\x1b]0;title\nend"), "all:\n\tcc\nend");
    }
}
