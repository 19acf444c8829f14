//! Printing: text for people on a terminal, JSON otherwise. Neither lets a control sequence through.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::domain::{text, to_json};

#[derive(Clone, Copy)]
pub struct Output {
    json: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json: json || !io::stdout().is_terminal() }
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

/// A bar on stderr for long runs. It draws only on a terminal, and clears itself when dropped.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(activity: &'static str) -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}% {eta}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        Self(ProgressBar::no_length().with_style(style).with_message(activity).with_finish(ProgressFinish::AndClear))
    }

    /// Takes how much is done, and out of how much.
    pub fn reporter(self) -> impl Fn(u64, u64) + Send + Sync {
        move |done, total| {
            self.0.set_length(total);
            self.0.set_position(done);
        }
    }
}
