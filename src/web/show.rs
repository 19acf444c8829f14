//! How texts, times and links appear in a page. The templates call these.

use std::fmt::Display;

use askama::{Template, filters::Safe};

use super::markdown;
pub use crate::domain::{
    spelling::short,
    tasks::{Dependencies, Priority, Status},
    text::{one_line, preview},
};
use crate::{
    domain::{record::event::Kind, text, time::Time},
    room::About,
    system::{clock, heavy},
};

/// Beyond either, a text is folded where others should stay in reach.
const FOLDED_CHARACTERS: usize = 2_000;
const FOLDED_LINES: usize = 30;

#[derive(Template)]
#[template(path = "parts/text.html")]
struct Text {
    source: String,
    html: Option<String>,
    /// How many characters there are, if it is folded.
    folded: Option<usize>,
}

impl Text {
    fn boxed(text: &str, is_markdown: bool, may_fold: bool) -> Safe<String> {
        heavy::if_long(text.len(), || {
            let source = text::reveal(text);
            let length = source.chars().count();
            let is_long = length > FOLDED_CHARACTERS || source.lines().count() > FOLDED_LINES;
            let html = if is_markdown { markdown::to_html(&source) } else { None };
            Safe(Self { source, html, folded: (may_fold && is_long).then_some(length) }.render().unwrap_or_default())
        })
    }
}

/// A result or a comment, with its Markdown set off and its source at hand.
pub fn prose(text: &str) -> Safe<String> {
    Text::boxed(text, true, false)
}

pub fn folded_prose(text: &str) -> Safe<String> {
    Text::boxed(text, true, true)
}

/// What an agent is told, exactly as it will get it.
pub fn verbatim(text: &str) -> Safe<String> {
    Text::boxed(text, false, false)
}

pub fn folded_verbatim(text: &str) -> Safe<String> {
    Text::boxed(text, false, true)
}

/// An agent's text, on one line.
pub fn line(text: &str) -> String {
    text::one_line(&text::reveal(text))
}

/// A title within a sentence.
pub fn quoted(title: &str) -> String {
    format!("“{}”", preview(&line(title), 80))
}

pub fn ago(time: &Time) -> Safe<String> {
    Safe(format!(r#"<time datetime="{time}" title="{time}">{}</time>"#, time.age(clock::now())))
}

/// In the time zone of the machine that runs the room.
fn local(time: Time) -> String {
    clock::local(time).strftime("%a %-d %b, %H:%M").to_string()
}

/// One of the room's messages, which give times as programs read them.
pub fn with_local_times(message: &str) -> String {
    let localised = |word: &str| {
        let bare = word.trim_end_matches([';', ' ']);
        bare.parse().map_or(word.into(), |time| word.replace(bare, &local(time)))
    };
    message.split_inclusive(' ').map(localised).collect()
}

pub fn moment(time: &Time) -> Safe<String> {
    Safe(format!(r#"<time datetime="{time}" title="{time}">{}</time>"#, local(*time)))
}

/// `needs_input` as `needs input`.
pub fn spaced(word: impl Display) -> String {
    word.to_string().replace('_', " ")
}

/// One of the room's messages, for a person.
pub fn sentence(message: &str) -> String {
    let first = text::head(message, 1);
    format!("{}{}", first.to_uppercase(), &message[first.len()..]).replace('`', "")
}

/// As in `1,234,567`.
pub fn grouped(number: impl Display) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

pub fn comment_link(topic: &str, comment: impl Display) -> String {
    format!("/topics/{topic}?comment={comment}#comment-{comment}")
}

pub fn item_link(about: &About) -> String {
    match about {
        About::Task { task_id, .. } => format!("/tasks/{task_id}"),
        About::Comment { topic_id, comment_id } => comment_link(topic_id, comment_id),
        About::Agent { agent } => format!("/agents#agent-{agent}"),
    }
}

/// Where the text of event `seq` is shown, marked.
pub fn event_link(kind: Kind, subject: &str, record: Option<i64>, seq: i64) -> Option<String> {
    Some(match (kind, record) {
        (Kind::Task, _) => format!("/tasks/{subject}?event={seq}#event-{seq}"),
        (Kind::Comment, Some(id)) => comment_link(subject, id),
        (Kind::Checkpoint, Some(id)) => format!("/roles/{subject}?before={}#checkpoint-{id}", seq + 1),
        (Kind::Topic, _) => format!("/topics/{subject}"),
        (Kind::Role, _) => format!("/roles/{subject}"),
        (Kind::Agent, _) => format!("/agents#agent-{subject}"),
        (Kind::Schedule, _) => format!("/schedules#schedule-{subject}"),
        (Kind::Comment | Kind::Checkpoint, None)
        | (Kind::Endpoint | Kind::Client | Kind::Grant | Kind::File | Kind::Project | Kind::Room, _) => return None,
    })
}
