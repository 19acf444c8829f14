//! Agents' Markdown as HTML that runs nothing, loads nothing and hides nothing.
//!
//! The source is copied as it was written, and the parser only says which stretches to set off. So whatever has no
//! [`Shape`] here stays on the page: the stars of `*cache*`, a list's signs, HTML, a link definition.

use std::ops::Range;

use linkify::{LinkFinder, LinkKind};
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag};
use url::Url;

use crate::domain::{network::is_loopback, record::search::is_unspaced, text};

/// Beyond this, a text is shown as it is.
const LONGEST: usize = 200_000;
const LONGEST_ADDRESS: usize = 2_000;
const DEEPEST: usize = 6;

type Piece<'a> = (Event<'a>, Range<usize>);

/// How a stretch of the source is set off. What lies outside `inner` is markup, and is left out.
struct Shape {
    open: String,
    inner: Range<usize>,
    close: String,
}

impl Shape {
    fn new(tag: &str, inner: Range<usize>) -> Self {
        Self { open: format!("<{tag}>"), inner, close: format!("</{tag}>") }
    }
}

pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// An address on this machine is no link, since one click could make the owner's browser act on a private service.
fn anchor(address: &str) -> Option<String> {
    let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https") && !is_loopback(url))?;
    Some(format!(r#"<a href="{}" rel="noopener noreferrer nofollow">"#, escape(url.as_str())))
}

/// The address that this text starts with. In Japanese or Chinese no space follows one, so it ends where such a script
/// begins, unless that is a segment of its path. `None` where a reader could not tell either.
fn address_at(text: &str) -> Option<&str> {
    let is_punctuation = |c| matches!(c, '\u{3000}'..='\u{3004}' | '\u{3008}'..='\u{301f}' | '\u{ff00}'..='\u{ff65}');
    let is_hiragana = |c| matches!(c, '\u{3040}'..='\u{309f}');
    let word = text::head(text, LONGEST_ADDRESS).split(|c: char| c.is_whitespace() || is_punctuation(c)).next()?;
    let (start, rest) = word.split_at(word.find(is_unspaced).unwrap_or(word.len()));
    let goes_on = start.ends_with(['/', '=', '#']) && !rest.starts_with(is_hiragana);
    if (goes_on && rest.contains(is_hiragana)) || word.len() >= LONGEST_ADDRESS {
        return None;
    }
    let found = LinkFinder::new().kinds(&[LinkKind::Url]).links(if goes_on { word } else { start }).next()?;
    (found.start() == 0).then(|| found.as_str())
}

fn linked(text: &str) -> String {
    let mut html = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices("http") {
        let rest = &text[start..];
        if start >= copied
            && (rest.starts_with("http://") || rest.starts_with("https://"))
            && let Some(address) = address_at(rest)
            && let Some(open) = anchor(address)
        {
            html += &format!("{}{open}{}</a>", escape(&text[copied..start]), escape(address));
            copied = start + address.len();
        }
    }
    html + &escape(&text[copied..])
}

/// The elements at the top of `pieces`, each from its start to its end.
fn elements<'p, 'a>(pieces: &'p [Piece<'a>]) -> impl Iterator<Item = &'p [Piece<'a>]> {
    let mut depth = 0;
    pieces.split_inclusive(move |(event, _)| {
        depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
        depth == 0
    })
}

fn children<'p, 'a>(element: &'p [Piece<'a>]) -> impl Iterator<Item = &'p [Piece<'a>]> {
    elements(element.get(1..element.len().saturating_sub(1)).unwrap_or_default())
}

fn is_fenced(event: &Event) -> bool {
    matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))))
}

struct Source<'a>(&'a str);

impl Source<'_> {
    fn at(&self, range: Range<usize>) -> &str {
        self.0.get(range).unwrap_or_default()
    }

    /// With its indentation, and without the blank lines after it.
    fn lines_of(&self, range: &Range<usize>) -> Range<usize> {
        let start = self.at(0..range.start).trim_end_matches([' ', '\t']).len();
        start..start + self.at(start..range.end).trim_end().len()
    }

    /// Stars in a path or a sum are not emphasis.
    fn stands_alone(&self, range: &Range<usize>) -> bool {
        let is_apart = |c: Option<char>, marks: &str| c.is_none_or(|c| !c.is_ascii_graphic() || marks.contains(c));
        let inside = self.at(range.clone()).trim_matches(['*', '_']);
        is_apart(self.at(0..range.start).chars().next_back(), "([\"'|")
            && is_apart(self.at(range.end..self.0.len()).chars().next(), ")]\"'|.,;:!?")
            && !inside.starts_with(['/', '.', '\\'])
            && !inside.ends_with(['/', '\\'])
    }

    fn shape_of(&self, (event, range): &Piece) -> Option<Shape> {
        let written = self.at(range.clone());
        match event {
            Event::Code(_) => {
                let ticks = written.len() - written.trim_start_matches('`').len();
                Some(Shape::new("code", range.start + ticks..range.end - ticks))
            }
            Event::Start(Tag::Emphasis) if self.stands_alone(range) => Some(Shape::new("em", range.clone())),
            Event::Start(Tag::Strong) if written.starts_with("**") && self.stands_alone(range) => {
                Some(Shape::new("strong", range.start + 2..range.end - 2))
            }
            // A link says where it goes.
            Event::Start(Tag::Link { dest_url, .. }) => {
                let label = written.strip_prefix('[')?.strip_suffix(&format!("]({dest_url})"))?;
                let close = format!("</a> ({})", escape(dest_url));
                let open = if label.contains("://") { None } else { anchor(dest_url) }?;
                Some(Shape { open, inner: range.start + 1..range.start + 1 + label.len(), close })
            }
            _ => None,
        }
    }

    /// The source in `range`, with the children of `element` set off.
    fn inline(&self, element: &[Piece], range: Range<usize>, depth: usize) -> String {
        let mut html = String::new();
        let mut copied = range.start;
        for child in children(element).filter(|_| depth < DEEPEST) {
            let whole = child[0].1.start..child[0].1.end.min(range.end);
            let shape = self.shape_of(&child[0]).filter(|_| whole == child[0].1);
            if whole.start < copied || whole.is_empty() || (shape.is_none() && child.len() == 1) {
                continue;
            }
            html += &linked(self.at(copied..whole.start));
            html += &match shape {
                Some(Shape { open, inner, close }) => format!("{open}{}{close}", self.inline(child, inner, depth + 1)),
                None if is_fenced(&child[0].0) => self.fenced(child),
                None => self.inline(child, whole.clone(), depth + 1),
            };
            copied = whole.end;
        }
        html + &linked(self.at(copied..range.end))
    }

    fn tagged(&self, tag: &str, element: &[Piece], range: Range<usize>) -> String {
        format!("<{tag}>{}</{tag}>", self.inline(element, range, 0))
    }

    /// `None` if a row has text outside its cells.
    fn table(&self, table: &[Piece]) -> Option<String> {
        let mut html = String::new();
        for (number, row) in children(table).enumerate() {
            let mut outside = String::new();
            let mut copied = row[0].1.start;
            html += "<tr>";
            for cell in children(row) {
                let range = cell[0].1.clone();
                outside += self.at(copied..range.start);
                copied = copied.max(range.end);
                html += &self.tagged(if number == 0 { "th" } else { "td" }, cell, range);
            }
            outside += self.at(copied..row[0].1.end);
            if outside.contains(|c: char| c != '|' && !c.is_whitespace()) {
                return None;
            }
            html += "</tr>";
        }
        Some(format!(r#"<figure tabindex="0"><table>{html}</table></figure>"#))
    }

    fn fenced(&self, block: &[Piece]) -> String {
        let opening = self.at(block[0].1.clone()).lines().next().unwrap_or_default();
        let code: String = children(block).map(|text| self.at(text[0].1.clone())).collect();
        let language = escape(opening.trim_start().trim_start_matches(['`', '~']));
        format!(r#"<pre tabindex="0"><small>{language}</small><code>{}</code></pre>"#, escape(code.trim_end()))
    }

    fn block(&self, block: &[Piece]) -> String {
        let lines = self.lines_of(&block[0].1);
        let written = self.at(lines.clone());
        let paragraph = || self.tagged("p", block, lines.clone());
        match &block[0].0 {
            start if is_fenced(start) => self.fenced(block),
            Event::Start(Tag::CodeBlock(_)) => format!(r#"<pre tabindex="0"><code>{}</code></pre>"#, escape(written)),
            Event::Start(Tag::Table(_)) => self.table(block).unwrap_or_else(paragraph),
            Event::Start(Tag::List(_)) => {
                let items = children(block).map(|item| self.tagged("li", item, self.lines_of(&item[0].1)));
                format!("<ul>{}</ul>", items.collect::<String>())
            }
            // A single `#` stays, since it may as well begin a comment.
            Event::Start(Tag::Heading { level, .. }) if written.starts_with('#') && !written.contains('\n') => {
                let title =
                    if *level == HeadingLevel::H1 { written } else { written.trim_start_matches('#').trim_start() };
                self.tagged("h3", block, lines.end - title.len()..lines.end)
            }
            // A quotation may hold fenced code, which a paragraph cannot.
            Event::Start(Tag::BlockQuote(_)) if block.iter().any(|(event, _)| is_fenced(event)) => {
                self.tagged("div", block, lines.clone())
            }
            _ => paragraph(),
        }
    }

    /// What lies between blocks, such as a link definition.
    fn remainder(&self, range: Range<usize>) -> String {
        let text = self.at(range).trim();
        if text.is_empty() { String::new() } else { format!("<p>{}</p>", linked(text)) }
    }
}

/// A short row is filled up with empty cells, so a wide table could be far larger than its text.
fn has_room_for_tables(source: &str) -> bool {
    let cells = source.split("\n\n").map(|block| {
        let widest = block.lines().map(|line| line.matches('|').count()).max().unwrap_or(0);
        widest * block.lines().count()
    });
    cells.sum::<usize>() <= source.len()
}

/// `None` if there is nothing to set off.
pub fn to_html(text: &str) -> Option<String> {
    if text.len() > LONGEST {
        return None;
    }
    let options = if has_room_for_tables(text) { Options::ENABLE_TABLES } else { Options::empty() };
    let pieces: Vec<Piece> = Parser::new_ext(text, options).into_offset_iter().collect();
    let source = Source(text);
    let mut html = String::new();
    let mut copied = 0;
    for block in elements(&pieces) {
        let lines = source.lines_of(&block[0].1);
        html += &source.remainder(copied..lines.start);
        html += &source.block(block);
        copied = lines.end;
    }
    html += &source.remainder(copied..text.len());
    Some(html).filter(|html| html.replace("<p>", "").replace("</p>", "").contains('<'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::arbitrary;

    fn visible(source: &str) -> String {
        let Some(html) = to_html(source) else { return source.into() };
        let html = html.replace("</p>", "\n").replace("</li>", "\n");
        let text: String = html.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text)).collect();
        text.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
    }

    #[test]
    fn ordinary_markdown_is_set_off() {
        let html = to_html(
            "## Plan\n\n1. **Fix** _it_\n2. See [the run](https://example.com/7)\n\n```rust\nlet a = 1 < 2;\n```\n\n\
             | a | b |\n|---|---|\n| `c` | https://example.com/d. |",
        )
        .unwrap();
        for part in [
            "<h3>Plan</h3>",
            "<li>1. <strong>Fix</strong> <em>_it_</em></li>",
            "the run</a> (https://example.com/7)",
            "<small>rust</small><code>let a = 1 &lt; 2;</code>",
            "<code>c</code>",
            "https://example.com/d</a>.",
        ] {
            assert!(html.contains(part), "no {part} in {html}");
        }
    }

    #[test]
    fn an_address_ends_where_a_reader_would_end_it() {
        for (text, address) in [
            ("詳細はhttps://example.com/aを見てください。", "https://example.com/a"),
            ("https://example.com/を見て", "https://example.com/"),
            ("https://example.com/wiki/東京都、など", "https://example.com/wiki/東京都"),
            ("https://example.com/?q=한국&page=2", "https://example.com/?q=한국&amp;page=2"),
            ("（https://example.com/a）", "https://example.com/a"),
            ("See https://example.com/Rust_(language).", "https://example.com/Rust_(language)"),
            ("(see https://example.com/Köln)", "https://example.com/Köln"),
            ("https://example.com/?a[]=[1]", "https://example.com/?a[]=[1]"),
        ] {
            assert!(to_html(text).unwrap().contains(&format!(">{address}</a>")), "{text}");
            assert_eq!(visible(text).trim_end(), text);
        }
        assert_eq!(to_html("https://example.com/wiki/千と千尋"), None);
    }

    #[test]
    fn indented_code_and_code_in_a_list_are_blocks_too() {
        assert!(to_html("Run:\n\n    a  b").unwrap().contains("<code>    a  b</code></pre>"));
        assert!(to_html("- Run:\n  ```\n  a  b\n  ```").unwrap().contains("<code>a  b</code></pre>"));
    }

    #[test]
    fn what_may_carry_meaning_is_shown_as_written() {
        for written in [
            "rm -rf *cache*",
            "rm -rf /srv/*/cache/* **/tmp/** 2**3**4",
            "- 500\n+ 200",
            "> app.log",
            "# a comment",
            "--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n-old\n+new\n  kept",
            "__init__.py, a&#8203;b",
            r"C:\Users\.ssh",
            "1. a\n500. b",
            "a title\n---",
            "<!-- sabotage --> <span hidden>sabotage</span>",
            "[//]: # (sabotage)",
            "[b]: https://example.com 'sabotage'",
            "[a](https://example.com \"sabotage\") ![sabotage](https://example.com/a.png)",
            "| a |\n|---|\n| b | sabotage |",
        ] {
            let shown = visible(&format!("**Bold**\n\n{written}"));
            assert!(shown.starts_with("Bold") && shown.contains(written), "{written} gave {shown}");
        }
        assert!(visible("```sh sabotage\nls\n```").contains("sabotage"));
    }

    #[test]
    fn nothing_runs_or_loads() {
        let html = to_html(
            "**a** <script>a</script> <form><button>Approve</button></form>\n\n\
             ![b](https://example.com/c) [d](javascript:e) [f](/sign-out) http://localhost:3000",
        )
        .unwrap();
        for part in ["<script", "<form", "<button", "<img", "href=\"j", "href=\"/", "href=\"http://l"] {
            assert!(!html.contains(part), "{html}");
        }
    }

    #[test]
    fn a_wide_table_is_no_larger_than_its_text_allows() {
        let table = format!("**a**\n\n{}|\n{}|\n{}", "|a".repeat(490), "|-".repeat(490), "|b\n".repeat(660));
        assert!(to_html(&table).unwrap().len() < 2 * table.len());
    }

    #[test]
    fn every_word_is_shown_once_and_in_order() {
        const SYNTAX: &[&str] = &[
            "a",
            "7",
            " ",
            "    ",
            "\n",
            "\n\n",
            "*",
            "**",
            "_",
            "`",
            "```",
            "~~~",
            "#",
            "## ",
            "- ",
            "1. ",
            "> ",
            "|",
            "a|b\n-|-\n",
            "\n---\n",
            "[",
            "]",
            "](https://b.example)",
            "[c]: d",
            "!",
            "<",
            "<p>",
            "&amp;",
        ];
        let words = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "");
        arbitrary::feed(SYNTAX, |source| {
            let source = text::reveal(source);
            assert_eq!(words(&visible(&source)), words(&source), "{source:?}");
        });
    }
}
