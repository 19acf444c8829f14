//! The rules that all stored text obeys, and ways to shorten it.

use super::{
    access::directory::Directory,
    error::{Result, refuse},
    secrets,
};

pub const TITLE: usize = 300;
pub const NOTE: usize = 8_000;
pub const DOCUMENT: usize = 1_000_000;
pub const QUERY: usize = 1_000;

/// What stands in place of redacted text. The database's triggers know it too.
pub const REDACTED: &str = "[redacted]";

/// Trims `text` and refuses it when empty, longer than `limit` characters, or holding NUL.
pub fn bounded<'a>(field: &str, text: &'a str, limit: usize) -> Result<&'a str> {
    let text = text.trim();
    if text.is_empty() {
        refuse!(InvalidArgument, "`{field}` is empty. Send some text.");
    }
    if text.contains('\0') {
        refuse!(InvalidArgument, "`{field}` holds a NUL character. Remove it.");
    }
    let length = text.chars().count();
    if length > limit {
        refuse!(TooLarge, "`{field}` has {length} characters and the limit is {limit}. Shorten or split it.");
    }
    Ok(text)
}

/// Admits text to the room: bounded, and free of secrets.
pub struct Screen<'a>(pub &'a Directory);

impl Screen<'_> {
    pub fn required(&self, field: &str, text: &str, limit: usize) -> Result<String> {
        let text = bounded(field, text, limit)?;
        if let Some(kind) = secrets::find(text, self.0) {
            refuse!(
                SecretDetected,
                "`{field}` holds {kind}. Nothing was stored. Replace it with a placeholder such as <TOKEN> and send \
                 it again."
            );
        }
        Ok(text.to_owned())
    }

    /// Masks the secrets in a program's output. It is not refused, since nobody could correct it and send it again.
    pub fn mask(&self, text: &str) -> String {
        secrets::mask(&text.replace('\0', "\u{fffd}"), self.0)
    }

    /// Blank text counts as absent.
    pub fn optional(&self, field: &str, text: Option<&str>, limit: usize) -> Result<Option<String>> {
        text.filter(|text| !text.trim().is_empty()).map(|text| self.required(field, text, limit)).transpose()
    }
}

/// Returns the first `count` characters.
pub fn head(text: &str, count: usize) -> &str {
    let Some(last) = count.checked_sub(1) else { return "" };
    // Unlike `char_indices`, this skips many characters at a time.
    let mut rest = text.chars();
    rest.nth(last);
    &text[..text.len() - rest.as_str().len()]
}

/// Returns the first `count` characters, with an ellipsis when there were more.
pub fn preview(text: &str, count: usize) -> String {
    let start = head(text, count);
    if start.len() < text.len() { format!("{start}…") } else { start.to_owned() }
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether a character could drive a terminal, or hide or reorder the text around it.
pub fn is_hidden(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
            | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}'
            | '\u{fff9}'..='\u{fffb}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}

/// The text with each hidden character spelled out, as in `<U+001B>`.
pub fn reveal(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    let mut previous = ' ';
    for c in text.replace("\r\n", "\n").chars() {
        // Emoji and some scripts need one selector or joiner. A run of them can carry a message.
        let shapes_previous = match (previous, c) {
            ('\u{fe0f}', '\u{200d}') => true,
            (_, '\u{fe0f}' | '\u{200c}' | '\u{200d}') => !previous.is_ascii() && !is_hidden(previous),
            _ => false,
        };
        if is_hidden(c) && !shapes_previous {
            shown.push_str(&format!("<U+{:04X}>", u32::from(c)));
            previous = ' ';
        } else {
            shown.push(c);
            previous = c;
        }
    }
    shown
}

/// A line for each of the first 50 items, and one that counts the rest.
pub fn bullets(items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let mut items = items.into_iter();
    let mut lines: Vec<String> = items.by_ref().take(50).map(|item| format!("- {item}")).collect();
    match items.count() {
        0 => {}
        more => lines.push(format!("- and {more} more")),
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_are_spelled_out_and_emoji_survive() {
        assert_eq!(reveal("a\u{1b}[2J\u{9b}\rb\u{202e}\u{e0041}"), "a<U+001B>[2J<U+009B><U+000D>b<U+202E><U+E0041>");
        assert_eq!(reveal("❤️ 👩‍💻\r\n\tok"), "❤️ 👩‍💻\n\tok");
        assert_eq!(reveal("é\u{200d}\u{200d}\u{200d}"), "é\u{200d}<U+200D><U+200D>");
    }
}
