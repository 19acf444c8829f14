//! Asking the owner on a terminal. Answers are whole lines, so nothing is decided by one stray key.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, IsTerminal, Write},
};

use anyhow::{Context, Result};
use tokio::sync::mpsc;

use super::output::{self, Output};
use crate::{
    domain::text,
    system::{decode, platform},
};

/// The word that chooses it, or its first letter, and what it does.
pub type Choice<'a> = (&'static str, &'a str);

pub struct Keyboard(mpsc::Receiver<String>);

impl Keyboard {
    /// `None` if nobody is there to ask. `is_stdin_spent` says that it was a pipe with the goal in it.
    pub fn open(out: Output, is_stdin_spent: bool) -> Option<Self> {
        let input: Box<dyn io::Read + Send> = match (out.is_json(), io::stdin().is_terminal()) {
            (false, true) => Box::new(io::stdin()),
            (false, false) if is_stdin_spent => Box::new(File::open(platform::KEYBOARD).ok()?),
            _ => return None,
        };
        let (typed, lines) = mpsc::channel(1);
        // A read cannot be cancelled, and a question may be settled elsewhere while it waits.
        std::thread::spawn(move || {
            let mut lines = BufReader::new(input).split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| typed.blocking_send(decode::lossy(&line).trim().to_owned()))
        });
        Some(Self(lines))
    }

    /// It may be empty.
    pub async fn line(&mut self, question: &str) -> Result<String> {
        write!(io::stdout(), "{} ", text::reveal(question))?;
        io::stdout().flush()?;
        self.0.recv().await.context("the input ended before the question was answered")
    }

    /// Gives the word of the choice that was made.
    pub async fn choose(&mut self, question: &str, choices: &[Choice<'_>]) -> Result<&'static str> {
        let explained = choices.iter().filter(|(_, effect)| !effect.is_empty());
        let lines: String = explained.map(|(word, effect)| format!("  {word:.1}  {effect}\n")).collect();
        let keys = choices.iter().map(|(word, _)| format!("{word:.1}")).collect::<Vec<_>>().join("/");
        output::say(&format!("\n{lines}"))?;
        loop {
            let typed = self.line(&format!("{question} [{keys}]")).await?.to_lowercase();
            if let Some((word, _)) = choices.iter().find(|(word, _)| !typed.is_empty() && word.starts_with(&typed)) {
                return Ok(word);
            }
        }
    }

    pub async fn confirm(&mut self, question: &str) -> Result<bool> {
        Ok(self.choose(question, &[("yes", ""), ("no", "")]).await? == "yes")
    }
}
