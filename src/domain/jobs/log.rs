//! What programs print, kept within a limit.

use std::{collections::VecDeque, sync::LazyLock};

use regex::Regex;

use crate::domain::text;

/// In bytes, of the start and of the end of a log that is too long to keep whole.
const START: usize = 64 << 10;
const END: usize = 192 << 10;
/// In bytes, of each of an excerpt's two parts.
const EXCERPT: usize = 2_500;
const LONGEST_EXCERPTED_LINE: usize = 400;
const LINES_AFTER_A_FAILURE: usize = 8;

static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(FAIL(ED|URES?)?|ERROR|Traceback|panicked|not ok|\w+Error)\b|\berror(\[\w+\]|\sTS\d+)?:|[✕✖✗●]")
        .expect("the pattern is valid")
});

#[derive(Default)]
pub struct Log {
    start: String,
    end: VecDeque<String>,
    end_bytes: usize,
    dropped_lines: usize,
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
        if self.start.len() < START {
            return self.start.extend([line, "\n"]);
        }
        self.end.push_back(format!("{line}\n"));
        self.end_bytes += line.len() + 1;
        while self.end_bytes > END
            && let Some(dropped) = self.end.pop_front()
        {
            self.end_bytes -= dropped.len();
            self.dropped_lines += 1;
        }
    }

    pub fn text(&self) -> String {
        let gap = (self.dropped_lines > 0).then(|| format!("[{} lines are left out]\n", self.dropped_lines));
        [&self.start].into_iter().chain(&gap).chain(&self.end).map(String::as_str).collect()
    }

    /// The part that matters to whoever must mend a failure: where it first shows, and the end.
    pub fn excerpt(&self) -> String {
        let whole = self.text();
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
        let (excerpt, text) = (log.excerpt(), log.text());
        assert!(
            excerpt.starts_with("--- FAIL: TestTotal\n    got 3") && excerpt.ends_with("did not pass"),
            "{excerpt}"
        );
        assert!(excerpt.len() < 6_000 && text.len() < START + END + 100 && text.contains("lines are left out"));
    }
}
