//! Finding `@name` and `@role`. Only prose mentions anyone: code, links, paths, packages and addresses do not.

use std::collections::BTreeSet;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::domain::{
    access::{directory::Directory, identity::Class},
    spelling,
    tasks::inbox::Recipient,
};

/// A name is taken for a slip of the finger if it is this much like one in the room.
const LIKENESS: f64 = 0.75;

pub fn mentions(body: &str, directory: &Directory) -> BTreeSet<Recipient> {
    names(body).iter().filter_map(|name| recipient(name, directory)).collect()
}

/// The mentioned names that nobody has, each with the one that was probably meant.
pub fn strangers<'a>(body: &str, directory: &'a Directory) -> Vec<(String, Option<&'a str>)> {
    let agents = directory.identities.iter().filter(|agent| agent.class != Class::Project).map(|agent| &agent.name);
    let known: Vec<&String> = directory.roles.iter().chain(agents).collect();
    let with_nearest = |name: String| {
        let likeness =
            |known: &str| strsim::normalized_damerau_levenshtein(&spelling::fold(known), &spelling::fold(&name));
        let alike = known.iter().map(|known| known.as_str()).filter(|known| likeness(known) >= LIKENESS);
        let nearest = alike.max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        (name, nearest)
    };
    names(body).into_iter().filter(|name| recipient(name, directory).is_none()).map(with_nearest).collect()
}

fn names(body: &str) -> BTreeSet<String> {
    if !body.contains('@') {
        return BTreeSet::new();
    }
    let prose = prose(body);
    let words = prose.split_whitespace().filter(|word| !word.contains("://"));
    words.flat_map(names_in).filter(|name| !name.is_empty()).map(Into::into).collect()
}

fn prose(body: &str) -> String {
    let mut prose = String::new();
    let mut is_code = false;
    for event in Parser::new(body) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            // The console shows HTML as the text that it is.
            Event::Text(text) | Event::Html(text) if !is_code => prose.push_str(&text),
            _ => prose.push(' '),
        }
    }
    prose
}

fn names_in(word: &str) -> impl Iterator<Item = &str> {
    let in_name = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    // In `@ops/@growth`, a slash only joins names.
    let is_list = word.trim_start_matches(|c| c != '@' && c != '/' && !in_name(c)).starts_with('@');
    word.match_indices('@').filter_map(move |(at, _)| {
        let name = word[at + 1..].split(|c| !in_name(c)).next()?;
        let (before, after) = (&word[..at], &word[at + 1 + name.len()..]);
        let follows_a_name = before.ends_with(|c: char| c.is_ascii_alphanumeric());
        let is_in_a_path = before.ends_with(['/', '\\']) && !is_list;
        // As in `@ops/cli`, `@ops.route` and `@ops@social.example`.
        let goes_on = after.strip_prefix('/').is_some_and(|rest| rest.starts_with(|c| in_name(c) || c == '*'))
            || after.strip_prefix(['.', '@']).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_lowercase()));
        (!follows_a_name && !is_in_a_path && !goes_on).then_some(name)
    })
}

/// A role wins over the identity of the same name.
fn recipient(name: &str, directory: &Directory) -> Option<Recipient> {
    let name = spelling::fold(name);
    if let Some(role) = directory.roles.iter().find(|role| spelling::fold(role) == name) {
        return Some(Recipient::role(role));
    }
    let agent = directory
        .identities
        .iter()
        .find(|agent| agent.class != Class::Project && spelling::fold(&agent.name) == name)?;
    Some(Recipient::identity(&agent.name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_prose_mentions() {
        let directory = Directory::new(Vec::new(), vec!["ops".into(), "qa-release".into()]);
        for body in ["@ops", "**@ops**, look", "`code` @ops", "> @ops", "<b>\n@ops", "@qa_release", "a ` b @ops"] {
            assert_eq!(mentions(body, &directory).len(), 1, "{body}");
        }
        assert_eq!(mentions("(@ops/@qa-release) Thanks, @ops.", &directory).len(), 2);
        for body in ["npm i @ops/cli", "in node_modules/@ops", "social.example/@ops", "@ops.route", "@ops@a.example"] {
            assert_eq!(mentions(body, &directory).len(), 0, "{body}");
        }
        let code = ["`@ops`", "``a `@ops` b``", "```\n@ops\n```", "~~~\n@ops", "Run:\n\n    @ops"];
        for body in code.into_iter().chain(["me@ops", "https://a.example/@ops", "[a](/@ops)"]) {
            assert_eq!(mentions(body, &directory).len(), 0, "{body}");
        }
    }

    #[test]
    fn any_text_mentions_only_who_exists() {
        let directory = Directory::new(Vec::new(), vec!["ops".into()]);
        crate::domain::arbitrary::feed(
            &["@", "ops", "`", "```", "*", "_", "-", "[", "](", "<", "> ", "    "],
            |body| {
                assert!(mentions(body, &directory).iter().all(|recipient| *recipient == Recipient::role("ops")));
            },
        );
    }
}
