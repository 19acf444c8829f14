//! Finding a plan in Markdown: in a model's answer, or in what a person copied from a chat.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

#[derive(Debug, PartialEq)]
pub struct Block {
    pub json: String,
    /// Where it stands in the text, with its fences.
    pub span: Range<usize>,
}

impl Block {
    /// Puts another plan in its place in `text`, indented as it was, as in a list.
    pub fn replace(self, text: &mut String, json: &str) {
        let column = text[..self.span.start].rsplit('\n').next().unwrap_or_default().len();
        text.replace_range(self.span, &fenced(json).replace('\n', &format!("\n{:column$}", "")));
    }
}

/// The fenced blocks that are not in a quotation, each with whether it is tagged `plan`.
fn blocks_in(text: &str) -> Vec<(bool, Block)> {
    let (mut blocks, mut open, mut quotations) = (Vec::new(), None, 0);
    for (event, span) in Parser::new(text).into_offset_iter() {
        match (event, &mut open) {
            (Event::Start(Tag::BlockQuote(_)), _) => quotations += 1,
            (Event::End(TagEnd::BlockQuote(_)), _) => quotations -= 1,
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(tags))), _) if quotations == 0 => {
                let is_tagged = tags.split_whitespace().any(|tag| tag.eq_ignore_ascii_case("plan"));
                open = Some((is_tagged, Block { json: String::new(), span }));
            }
            (Event::Text(more), Some((_, block))) => block.json += &more,
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}

/// The last block that is tagged `plan`.
pub fn tagged(text: &str) -> Option<Block> {
    blocks_in(text).into_iter().rfind(|(is_tagged, _)| *is_tagged).map(|(_, block)| block)
}

/// The plan in a text that should hold one. It may lack its tag, or its fence too.
pub fn expected(text: &str) -> Option<Block> {
    let untagged = || blocks_in(text).into_iter().map(|(_, block)| block).rfind(|it| it.json.contains("\"steps\""));
    let bare = || text.trim_start().starts_with('{').then(|| Block { json: text.into(), span: 0..text.len() });
    tagged(text).or_else(untagged).or_else(bare)
}

/// The plan in an answer. Only a goal's must hold one.
pub fn in_answer(answer: &str, is_goal: bool) -> Option<Block> {
    if is_goal { expected(answer) } else { tagged(answer) }
}

pub fn fenced(json: &str) -> String {
    format!("```plan\n{}\n```", json.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_is_found_as_chats_write_it() {
        let plan = "{\"steps\": [\"run ```sh``` first\"]}";
        for text in [
            format!("Here it is.\n\n```plan\n{plan}\n```\nDone."),
            format!("```plan\n{{}}\n```\nNo, this:\r\n````json plan\r\n{plan}\r\n````\r\n```sh\nls\n```"),
            format!("1. The plan:\n\n   ~~~JSON\n   {plan}\n   ~~~"),
            format!("```\n{plan}"),
            format!("\n {plan}"),
        ] {
            assert_eq!(expected(&text).unwrap().json.trim(), plan, "{text}");
            let mut mended = text.clone();
            expected(&text).unwrap().replace(&mut mended, "{\n}");
            assert_eq!(expected(&mended).unwrap().json.trim(), "{\n}", "{mended}");
        }
        assert_eq!(expected("I would change two files."), None);
        assert_eq!(tagged(&format!("> ```plan\n> {plan}\n> ```\n\n```json\n{plan}\n```")), None);
    }
}
