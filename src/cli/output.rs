//! Printing: text for people on a terminal, JSON otherwise. Neither lets a control sequence through.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::domain::{text, to_json};

#[derive(Clone, Copy)]
pub struct Output {
    json: bool,
    is_json_asked_for: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json: json || !io::stdout().is_terminal(), is_json_asked_for: json }
    }

    /// For what a pipe is expected to get as plain text, such as a log or a link.
    pub fn as_text_unless_asked(self) -> Self {
        Self { json: self.is_json_asked_for, ..self }
    }

    pub fn is_json(self) -> bool {
        self.json
    }

    pub fn show<T: Serialize + ?Sized>(self, value: &T, for_people: impl FnOnce(&T) -> String) -> Result<()> {
        say(&if self.json { escape_hidden(&to_json(value)) } else { for_people(value) })
    }
}

pub fn say(text: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", text::reveal(text.trim_end()))?)
}

pub fn warn(text: &str) {
    // With stderr gone there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{text}");
}

/// JSON allows C1 controls and direction overrides in strings, and the pipe may still end in a terminal.
fn escape_hidden(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if text::is_hidden(c) {
            escaped.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// Shows a long run on stderr: as a bar on a terminal, and otherwise as a line every few seconds.
pub fn progress() -> impl Fn(&'static str, u64, u64) + Send + Sync {
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {percent}%").unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    move |activity, done, total| {
        if !bar.is_hidden() {
            bar.set_message(activity);
            bar.set_length(total);
            bar.set_position(done);
        } else if bar.elapsed().as_secs() >= 3 {
            bar.reset_elapsed();
            warn(&format!("{activity}: {}%", (100 * done / total.max(1)).min(100)));
        }
    }
}
