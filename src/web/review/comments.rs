//! The owner's comments on lines, which go back as one note.

use serde::Deserialize;

use crate::{
    domain::{
        access::directory::Directory,
        error::{Result, refuse},
        text::{self, Screen},
    },
    web::page::filled,
};

/// In characters. It is enough to know a line by, and leaves room in the note for many comments.
const QUOTED_CODE: usize = 160;

/// The line that a comment is on, as `comments.js` names it.
#[derive(Deserialize)]
struct Spot {
    path: String,
    line: usize,
    removed: bool,
    code: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Feedback {
    pub action: String,
    pub version: i64,
    pub note: String,
    /// A [`Spot`] in JSON for each comment.
    spot: Vec<String>,
    comment: Vec<String>,
}

impl Feedback {
    pub fn sends_comments(&self) -> bool {
        self.action == "reject"
    }

    /// The note and the comments as the agent reads them.
    pub fn text(&self, mask: impl Fn(&str) -> String) -> String {
        let comments = self.spot.iter().zip(&self.comment).filter_map(|(spot, comment)| {
            let comment = filled(comment)?;
            let Ok(Spot { path, line, removed, code }) = serde_json::from_str(spot) else { return Some(comment) };
            let side = if removed { " (a removed line)" } else { "" };
            Some(format!("{path}:{line}{side}: {comment}\n> {}", text::preview(&mask(code.trim()), QUOTED_CODE)))
        });
        filled(&self.note).into_iter().chain(comments).collect::<Vec<_>>().join("\n\n")
    }

    pub fn as_typed(&self) -> Option<String> {
        filled(&self.text(str::to_owned))
    }

    pub fn note_for_decision(&self, directory: &Directory) -> Result<Option<String>> {
        match &*self.action {
            "reject" => {}
            // The note stays on the page, for the decision that follows the check.
            "check" => return Ok(None),
            _ => return Ok(filled(&self.note)),
        }
        // The owner cannot take a secret out of the line that they comment on.
        match filled(&self.text(|code| Screen(directory).mask(code))) {
            None => refuse!(InvalidArgument, "say what should change: tap a line to comment on it, or write a note."),
            note => Ok(note),
        }
    }
}
