//! How texts, times and links appear in a page. The templates call these.

use std::{fmt::Display, time::Duration};

use askama::{Template, filters::Safe};
use regex::{Captures, regex};

use super::markdown;
pub(super) use super::words;
pub use crate::domain::{
    spelling::short,
    tasks::{Dependencies, Priority, Status},
    text::{one_line, preview},
};
use crate::{
    domain::{
        jobs::changes::Totals,
        record::{event::Kind, search::Query},
        text,
        time::Time,
    },
    room::{About, Tally},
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

/// A file's name, in which no two characters look alike.
pub fn path(name: &str) -> String {
    text::reveal(name).replace('\n', "<U+000A>").replace('\t', "<U+0009>")
}

/// A title within a sentence.
pub fn quoted(title: &str) -> String {
    format!("“{}”", preview(&line(title), 80))
}

pub fn ago(time: &Time) -> Safe<String> {
    Safe(format!(r#"<time datetime="{time}" title="{time}">{}</time>"#, time.age(clock::now())))
}

/// In the time zone of the machine that runs the room.
pub fn local(time: Time) -> String {
    clock::local(time).strftime("%a %-d %b, %H:%M").to_string()
}

/// How long it has been since then, as in `4 min 10 s`.
pub fn elapsed(since: &Time) -> String {
    span(clock::now().since(*since))
}

pub fn milliseconds(count: &u64) -> String {
    span(Duration::from_secs(count.div_ceil(1_000)))
}

fn span(span: Duration) -> String {
    match span.as_secs() {
        seconds @ 0..60 => format!("{seconds} s"),
        seconds @ 60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

pub fn lines_changed(totals: &Totals) -> Safe<String> {
    let (added, removed) = (grouped(totals.lines_added), grouped(totals.lines_removed));
    Safe(format!(r#"<span class="size"><ins>+{added}</ins> <del>−{removed}</del></span>"#))
}

/// As in `3 jobs, 48,210 tokens, $0.21`, as far as it is known.
pub fn spent(tally: &Tally) -> String {
    let mut spent = format!("{} job{}", tally.jobs, if tally.jobs == 1 { "" } else { "s" });
    if tally.usage.has_tokens() {
        spent += &format!(", {} tokens", tally.shown(grouped(tally.usage.tokens())));
    }
    spent + &tally.usage.cost_usd.map(|cost| format!(", ${cost:.2}")).unwrap_or_default()
}

/// What a program has printed.
pub fn printed(log: &str) -> String {
    heavy::if_long(log.len(), || text::reveal(log))
}

/// Our own HTML, with a mark around each of the query's phrases. The one to begin at gets the attributes `focus`.
pub fn marked(html: &str, query: &Query, focus: &str) -> Safe<String> {
    // Markup becomes dots of the same length, so that a phrase is found across it and never within it.
    let text = regex!("<[^>]*>|&[#a-z0-9]+;").replace_all(html, |markup: &Captures| ".".repeat(markup[0].len()));
    let mut result = String::new();
    let mut copied = 0;
    let (spans, start) = heavy::if_long(html.len(), || query.spans_in(&text));
    for span in spans {
        let attributes = if start.is_some_and(|start| span.contains(&start)) { focus } else { "" };
        let phrase = html[span.clone()].replace('>', "\0").replace('<', "</mark><").replace('\0', "><mark>");
        result += &format!("{}<mark{attributes}>{phrase}</mark>", &html[copied..span.start]);
        copied = span.end;
    }
    Safe(result + &html[copied..])
}

pub fn moment(time: &Time) -> Safe<String> {
    Safe(format!(r#"<time datetime="{time}" title="{time}">{}</time>"#, local(*time)))
}

/// `needs_input` as `needs input`.
pub fn spaced(word: impl Display) -> String {
    word.to_string().replace('_', " ")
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
