//! The manual's links lead somewhere, and the program takes its commands.

use std::{
    fs,
    path::{Path, PathBuf},
};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeStream};

use crate::harness::*;

#[derive(Default)]
struct Outline {
    anchors: Vec<String>,
    links: Vec<String>,
    commands: Vec<String>,
}

fn pages() -> Vec<PathBuf> {
    let folders = ["", "docs", "docs/guides"].map(|folder| Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    let files = folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap()).map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}

fn outline(page: &Path) -> Outline {
    let markdown = fs::read_to_string(page).unwrap();
    let mut outline = Outline::default();
    let (mut text, mut is_shell) = (String::new(), false);
    for event in TextMergeStream::new(Parser::new_ext(&markdown, Options::ENABLE_TABLES)) {
        match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                outline.links.push(dest_url.into_string());
            }
            Event::Start(Tag::Heading { .. }) => text.clear(),
            Event::End(TagEnd::Heading(_)) => outline.anchors.push(anchor(&text)),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => is_shell = &*language == "sh",
            Event::End(TagEnd::CodeBlock) => is_shell = false,
            Event::Text(script) if is_shell => {
                let script = script.replace("\\\n", " ");
                let commands = script.lines().filter_map(|line| line.strip_prefix("agent-bridge "));
                outline.commands.extend(commands.map(String::from));
            }
            Event::Text(words) | Event::Code(words) => text += &words,
            _ => {}
        }
    }
    outline
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        for link in outline(&page).links.into_iter().filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !target.exists() || !(heading.is_empty() || outline(&target).anchors.contains(&heading.into())) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[tokio::test]
async fn every_command_and_option_that_is_shown_exists() {
    let room = Room::sqlite();
    let commands: Vec<_> = pages().iter().flat_map(|page| outline(page).commands).collect();
    assert!(commands.len() > 30, "{commands:?}");
    for command in commands {
        let words = shell_words::split(&command).unwrap();
        let ours = words.iter().take_while(|word| !["--", "|", "<", ">", "&&"].contains(&word.as_str()));
        // Each argument before `--help` is still parsed, and nothing runs.
        room.run(&format!("{} --help", shell_words::join(ours))).await.success();
    }
}
