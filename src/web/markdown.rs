//! Agents' Markdown as HTML that runs nothing, loads nothing and hides nothing.
//!
//! Markdown has many places for text that is not displayed: link definitions and titles, spare table
//! cells, entities. So the rendering is checked against its source, and if a letter is missing the
//! source is shown instead.

use std::sync::LazyLock;

use ammonia::{Builder, UrlRelative};
use comrak::{
    Arena, Options,
    nodes::{AstNode, NodeValue},
};

use crate::domain::text;

/// Beyond these, rendering could take long.
const LONGEST: usize = 200_000;
const DEEPEST: usize = 24;

static SANITISER: LazyLock<Builder> = LazyLock::new(|| {
    let tags = "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre strong table tbody td th thead tr ul";
    let mut sanitiser = Builder::empty();
    sanitiser
        .add_tags(tags.split(' '))
        .add_tag_attributes("a", ["href"])
        .add_tag_attributes("ol", ["start"])
        .add_tag_attributes("pre", ["lang"]);
    sanitiser
        .url_schemes(["http", "https", "mailto"].into())
        .url_relative(UrlRelative::Deny)
        .link_rel(Some("noopener noreferrer nofollow"));
    sanitiser
});

pub fn to_html(source: &str) -> String {
    let source = text::reveal(source);
    rendered(&source).unwrap_or_else(|| {
        let escaped = source.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        format!(r#"<div class="verbatim">{escaped}</div>"#)
    })
}

fn rendered(source: &str) -> Option<String> {
    let mut options = Options::default();
    (options.extension.table, options.extension.strikethrough, options.extension.autolink) = (true, true, true);
    (options.render.escape, options.render.hardbreaks, options.render.github_pre_lang) = (true, true, true);
    let arena = Arena::new();
    let document = (source.len() <= LONGEST).then(|| comrak::parse_document(&arena, source, &options))?;
    if document.descendants().any(|node| node.ancestors().nth(DEEPEST).is_some()) {
        return None;
    }
    for node in document.descendants().collect::<Vec<_>>() {
        let (NodeValue::Link(link) | NodeValue::Image(link)) = node.data().value.clone() else { continue };
        // A link says where it goes, and an image is only a link.
        if link.url.trim_start_matches("mailto:") != displayed(node) {
            node.insert_after(arena.alloc(NodeValue::Text(format!(" ({})", link.url).into()).into()));
        }
        node.data_mut().value = NodeValue::Link(link);
    }
    let displayed = displayed(document);
    let mut shown = displayed.chars();
    if !source
        .lines()
        .flat_map(|line| without_list_numbers(line).chars())
        .filter(|c| carries_meaning(*c))
        .all(|c| shown.any(|seen| seen == c))
    {
        return None;
    }
    let mut html = String::new();
    comrak::format_html(document, &options, &mut html).ok()?;
    Some(SANITISER.clean(&html).to_string())
}

fn carries_meaning(c: char) -> bool {
    c.is_alphanumeric() || !(c.is_ascii() || c.is_whitespace())
}

/// The browser numbers a list by itself.
fn without_list_numbers(line: &str) -> &str {
    let rest = line.trim_start_matches([' ', '\t', '>']).trim_start_matches(|c: char| c.is_ascii_digit());
    rest.strip_prefix(". ").or(rest.strip_prefix(") ")).unwrap_or(line)
}

fn displayed<'a>(node: &'a AstNode<'a>) -> String {
    let own_text = |node: &'a AstNode<'a>| match &node.data().value {
        NodeValue::Text(text) => text.to_string(),
        NodeValue::HtmlInline(html) => html.clone(),
        NodeValue::HtmlBlock(html) => html.literal.clone(),
        NodeValue::Code(code) => code.literal.clone(),
        // The style sheet shows the language.
        NodeValue::CodeBlock(code) => {
            format!("{}{}", code.info.split_whitespace().next().unwrap_or_default(), code.literal)
        }
        _ => String::new(),
    };
    node.descendants().map(own_text).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_markdown_is_rendered() {
        let html =
            to_html("# Plan\n\n1. **Fix** it\n1. See [the run](https://example.com/7)\n\n```rust\nlet a = 1 < 2;\n```");
        for part in
            ["<h1>Plan</h1>", "<strong>Fix</strong>", "the run</a> (https://example.com/7)", r#"<pre lang="rust">"#]
        {
            assert!(html.contains(part), "no {part} in {html}");
        }
    }

    #[test]
    fn nothing_is_hidden() {
        for source in [
            "<!-- sabotage -->",
            "[//]: # (sabotage)",
            "[a][b]\n\n[b]: https://example.com 'sabotage'",
            "[a](https://example.com \"sabotage\")",
            "[](https://example.com/sabotage)",
            "![sabotage](https://example.com/a.png)",
            "```sh sabotage\nls\n```",
            "| a |\n|---|\n| b | sabotage |",
            "<span hidden>sabotage</span>",
        ] {
            let html = to_html(source);
            let visible: String =
                html.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text)).collect();
            assert!(visible.contains("sabotage"), "{source} gave {html}");
        }
        assert!(to_html("a\u{200b}b").contains("a&lt;U+200B&gt;b") && to_html("a&#8203;b").contains("a&amp;#8203;b"));
    }

    #[test]
    fn nothing_runs_or_loads() {
        let html = to_html(
            "<script>a</script> <form><button>Approve</button></form>\n\n![b](https://example.com/c) [d](javascript:e) [f](/sign-out)",
        );
        assert!(
            ["<script", "<form", "<button", "<img", "href=\"j", "href=\"/"].iter().all(|part| !html.contains(part)),
            "{html}"
        );
    }
}
