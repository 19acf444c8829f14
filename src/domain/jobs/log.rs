//! What programs print, kept within a limit.

use std::sync::LazyLock;

use regex::Regex;

use crate::domain::text;

/// A log that is too long to keep whole keeps this many bytes of its start and of its end.
pub const START: usize = 64 << 10;
pub const END: usize = 192 << 10;
/// Stands in place of a log's middle.
pub const GAP: &str = "[lines are left out here]\n";
/// The files that a finished run and a finished check have their logs in.
pub const OF_A_RUN: &str = "run.log";
pub const OF_A_CHECK: &str = "check.log";
/// Each of an excerpt's two parts has at most this many bytes.
const EXCERPT: usize = 2_500;
const LONGEST_EXCERPTED_LINE: usize = 400;
const LINES_AFTER_A_FAILURE: usize = 8;

static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(FAIL(ED|URES?)?|ERROR|Traceback|panicked|not ok|\w+Error)\b|\berror(\[\w+\]|\sTS\d+)?:|[✕✖✗●]")
        .expect("the pattern is valid")
});

/// The start and the end of a text of any length, cut between lines.
#[derive(Default)]
pub struct Capped {
    start: String,
    end: String,
}

/// The first line's start at or after this byte.
fn line_from(text: &str, byte: usize) -> usize {
    let Some(before) = byte.checked_sub(1) else { return 0 };
    let rest = text.as_bytes().get(before..).unwrap_or_default();
    memchr::memchr(b'\n', rest).map_or(text.len(), |at| byte + at)
}

/// The last lines of a log, each cut to a length that can be read.
pub fn tail(log: &str, count: usize) -> String {
    let mut lines: Vec<_> =
        log.lines().rev().take(count).map(|line| text::preview(line, LONGEST_EXCERPTED_LINE)).collect();
    lines.reverse();
    lines.join("\n")
}

impl Capped {
    pub fn push(&mut self, lines: &str) {
        let (first, rest) = lines.split_at(line_from(lines, START.saturating_sub(self.start.len())));
        self.start += first;
        self.end += rest;
        // Cutting seldom keeps a flood cheap.
        if self.end.len() > 4 * END {
            self.end.drain(..line_from(&self.end, self.end.len() - 2 * END));
        }
    }

    pub fn text(&self) -> String {
        match line_from(&self.end, self.end.len().saturating_sub(END)) {
            0 => format!("{}{}", self.start, self.end),
            cut => format!("{}{GAP}{}", self.start, &self.end[cut..]),
        }
    }
}

/// What a command has printed, and where it speaks of a failure.
#[derive(Default)]
pub struct Log {
    kept: Capped,
    /// The first lines that speak of a failure, and those just after each.
    failures: String,
    lines_to_follow: usize,
}

impl Log {
    pub fn push(&mut self, line: &str) {
        let line = line.trim_end();
        if self.failures.len() < EXCERPT {
            self.lines_to_follow = match FAILURE.is_match(line) {
                true => LINES_AFTER_A_FAILURE + 1,
                false => self.lines_to_follow.saturating_sub(1),
            };
            if self.lines_to_follow > 0 {
                self.failures += &format!("{}\n", text::preview(line, LONGEST_EXCERPTED_LINE));
            }
        }
        self.kept.push(&format!("{line}\n"));
    }

    /// The part that matters to whoever must mend a failure: where it first shows, and the end.
    pub fn excerpt(&self) -> String {
        let whole = self.kept.text();
        if whole.len() <= 2 * EXCERPT {
            return whole.trim_end().into();
        }
        let mut end = String::new();
        for line in whole.lines().rev() {
            end.insert_str(0, &format!("\n{}", text::preview(line, LONGEST_EXCERPTED_LINE)));
            if end.len() > EXCERPT {
                break;
            }
        }
        let failures = if end.contains(self.failures.trim_end()) { "" } else { &self.failures };
        format!("{failures}[…]{end}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_in_the_middle_of_a_flood_is_in_the_excerpt() {
        let mut log = Log::default();
        let flood = |log: &mut Log| (0..30_000).for_each(|n| log.push(&format!("test handles_error_{n} ... ok")));
        flood(&mut log);
        log.push("--- FAIL: TestTotal");
        log.push("    got 3, want 4");
        flood(&mut log);
        log.push("1 of 60001 did not pass");
        let (excerpt, text) = (log.excerpt(), log.kept.text());
        assert!(
            excerpt.starts_with("--- FAIL: TestTotal\n    got 3") && excerpt.ends_with("did not pass"),
            "{excerpt}"
        );
        assert!(excerpt.len() < 6_000 && text.len() < START + END + 100 && text.contains("lines are left out"));
    }
}
