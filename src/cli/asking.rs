//! Asking the owner on a terminal. Answers are whole lines, so nothing is decided by one stray key.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, IsTerminal, Write},
    time::Duration,
};

use anyhow::{Context, Result};
use tokio::{sync::mpsc, time::timeout};

use super::output::{self, Output};
use crate::{
    domain::text,
    system::{decode, platform},
};

/// The word that chooses it, or its first letter, and what it does.
pub type Choice<'a> = (&'static str, &'a str);

/// The lines of a pasted text arrive within this time of each other.
const PASTING: Duration = Duration::from_millis(50);

pub struct Keyboard {
    device: File,
    lines: mpsc::UnboundedReceiver<String>,
}

impl Keyboard {
    /// `None` if nobody is there to ask. `is_stdin_spent` says that it was a pipe with the goal in it.
    pub fn open(out: Output, is_stdin_spent: bool) -> Option<Self> {
        // On Windows, only stdin itself is read as Unicode.
        let (input, device): (Box<dyn io::Read + Send>, _) = match (out.is_json(), io::stdin().is_terminal()) {
            (false, true) => (Box::new(io::stdin()), platform::stdin_as_file()),
            (false, false) if is_stdin_spent => {
                (Box::new(File::open(platform::KEYBOARD).ok()?), File::open(platform::KEYBOARD))
            }
            _ => return None,
        };
        let (typed, lines) = mpsc::unbounded_channel();
        // A read cannot be cancelled, and a question may be settled elsewhere while it waits.
        std::thread::spawn(move || {
            let mut lines = BufReader::new(input).split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| typed.send(decode::lossy(&line).trim_end().to_owned()))
        });
        Some(Self { device: device.ok()?, lines })
    }

    /// What was typed before a question was shown is no answer to it.
    async fn line(&mut self, question: &str) -> Result<String> {
        platform::discard_typing(&self.device);
        while self.lines.try_recv().is_ok() {}
        write!(io::stdout(), "{}", text::reveal(question))?;
        io::stdout().flush()?;
        self.next_line().await
    }

    async fn next_line(&mut self) -> Result<String> {
        self.lines.recv().await.context("the input ended before the question was answered")
    }

    /// Any number of lines, up to an empty one that is typed and not pasted.
    pub async fn text(&mut self, question: &str) -> Result<String> {
        let mut lines = vec![self.line(&format!("{question} An empty line ends it.\n")).await?];
        loop {
            if lines.last().is_some_and(|line| !line.is_empty()) {
                lines.push(self.next_line().await?);
            } else if let Ok(Some(pasted)) = timeout(PASTING, self.lines.recv()).await {
                lines.push(pasted);
            } else {
                return Ok(lines.join("\n").trim().into());
            }
        }
    }

    /// Gives the word of the choice that was made.
    pub async fn choose(&mut self, question: &str, choices: &[Choice<'_>]) -> Result<&'static str> {
        let explained = choices.iter().filter(|(_, effect)| !effect.is_empty());
        let lines: String = explained.map(|(word, effect)| format!("  {word:.1}  {effect}\n")).collect();
        let keys = choices.iter().map(|(word, _)| format!("{word:.1}")).collect::<Vec<_>>().join("/");
        output::say(&format!("\n{lines}"))?;
        loop {
            let typed = self.line(&format!("{question} [{keys}] ")).await?.trim().to_lowercase();
            if let Some((word, _)) = choices.iter().find(|(word, _)| !typed.is_empty() && word.starts_with(&typed)) {
                return Ok(word);
            }
        }
    }

    pub async fn confirm(&mut self, question: &str) -> Result<bool> {
        Ok(self.choose(question, &[("yes", ""), ("no", "")]).await? == "yes")
    }
}
