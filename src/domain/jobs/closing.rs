//! Reading the verdict or the question with which a model closes its answer.
//!
//! Misreading lets faulty work through, so whatever looks like a verdict and is not clearly one counts as unclear.

use std::sync::LazyLock;

use regex::Regex;

use super::plan_block;
use crate::domain::tasks::review::Verdict;

#[derive(Debug, PartialEq)]
pub enum Closing {
    Verdict(Verdict),
    /// A verdict was attempted, but it cannot be read, or another one contradicts it.
    Unclear,
    /// The question, followed by the rest of the answer.
    Question(String),
}

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?ix){source}")).expect("the pattern is valid")
}

/// The word opens a line or a sentence. What it introduces follows, or stands on the next line.
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?: ^ [^\p{L}>]* | [.!]\s+ ) (?: (?:the|my|final|overall|review|qa)\s+ )* verdict \s*
        (?: (?: "?\s*[:=|–—-] | is\b:? ) (?<value>.*) | $ )"#,
    )
});
static VALUE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[^\p{L}]* (?: (?<pass>pass(?:ed|es)?) | fail(?:ed|s)? ) \b (?<rest>.*)"));
/// Matches the rest of `pass/fail`, which only repeats the instruction.
static BOTH: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ (?: [^\p{L}]* | \s*or\s* ) (?:pass|fail)(?:ed)?\b"));
/// A pass that is followed by one of these words may have a condition.
static HEDGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\? | \b(if|but|unless|once|provided|except|however|although|though|pending|assuming|conditional(ly)?|subject
        |after|when|with|partial(ly)?|mostly|not|fail(s|ed|ing)?)\b",
    )
});
static BARE_FAIL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[^\p{L}>]* ((result|status|outcome|conclusion) \s*:)? [^\p{L}]* fail(ed)? [^\p{L}]*$"));
static QUESTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\s*_`\#]* question [\s*_`]* : [\s*_`]* (?<asked>.*)"));
static CONTEXT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\s*_`\#]* context [\s*_`\#]* (:|$)"));

/// A line that says something, which a fence, a rule or a blank one does not.
struct Line<'a> {
    number: usize,
    raw: &'a str,
    /// The line without Markdown's emphasis.
    plain: String,
}

fn lines_of(answer: &str) -> Vec<Line<'_>> {
    let is_fence = |line: &str| line.trim().strip_prefix("```").is_some_and(|tag| !tag.contains([' ', ':']));
    // The steps of a plan may speak of verdicts.
    let number_at = |offset: usize| answer[..offset].matches('\n').count();
    let plan = plan_block::tagged(answer).map_or(0..0, |block| number_at(block.span.start)..number_at(block.span.end));
    let says_something = |line: &str| line.contains(char::is_alphanumeric) && !is_fence(line);
    let lines = answer.lines().enumerate().filter(|(number, line)| says_something(line) && !plan.contains(number));
    lines.map(|(number, raw)| Line { number, raw, plain: raw.replace(['*', '_', '`'], "") }).collect()
}

pub fn read(answer: &str) -> Option<Closing> {
    let lines = lines_of(answer);
    // A model may end with a part headed "Context", and close just before it.
    let context = lines.iter().rposition(|line| CONTEXT.is_match(line.raw));
    let ends: Vec<usize> = [Some(lines.len()), context].into_iter().filter_map(|end| end?.checked_sub(1)).collect();
    let question = ends.iter().find_map(|end| question_in(answer, &lines[*end]));
    question.or_else(|| verdict_in(&lines, &ends))
}

fn question_in(answer: &str, line: &Line) -> Option<Closing> {
    let asked = QUESTION.captures(line.raw)?.name("asked")?.as_str().trim_end_matches(['*', '_', '`', ' ']);
    let rest: Vec<&str> = answer.lines().enumerate().filter(|(at, _)| *at != line.number).map(|(_, it)| it).collect();
    (!asked.is_empty()).then(|| Closing::Question(format!("{asked}\n\n{}", rest.join("\n")).trim_end().into()))
}

/// A place where the word "verdict" introduces something.
struct Attempt {
    verdict: Option<Verdict>,
    /// The position of the line that holds the value.
    at: usize,
    /// It opens the answer, or has a heading. Elsewhere in the middle, it may be a quotation.
    stands_out: bool,
}

fn attempt_at(lines: &[Line], at: usize) -> Option<Attempt> {
    let label = LABEL.captures(&lines[at].plain)?;
    Some(match label.name("value").filter(|value| value.as_str().contains(char::is_alphabetic)) {
        Some(value) => {
            Attempt { verdict: value_of(value.as_str()), at, stands_out: at == 0 || lines[at].raw.starts_with('#') }
        }
        None => {
            Attempt { verdict: lines.get(at + 1).and_then(|next| value_of(&next.plain)), at: at + 1, stands_out: true }
        }
    })
}

/// `ends` are the positions at which an answer may close.
fn verdict_in(lines: &[Line], ends: &[usize]) -> Option<Closing> {
    let attempts: Vec<Attempt> = (0..lines.len()).filter_map(|at| attempt_at(lines, at)).collect();
    let Some(last) = attempts.last() else {
        return ends.iter().any(|end| BARE_FAIL.is_match(&lines[*end].plain)).then_some(Closing::Unclear);
    };
    let is_contradicted = attempts.iter().any(|earlier| earlier.verdict.is_some() && earlier.verdict != last.verdict);
    let is_clear = !is_contradicted && (last.stands_out || ends.contains(&last.at));
    let mut sequel = lines.iter().skip(last.at + 1).take_while(|line| !CONTEXT.is_match(line.raw));
    Some(match last.verdict {
        Some(Verdict::Pass) if sequel.any(|line| HEDGE.is_match(&line.plain)) => Closing::Unclear,
        Some(verdict) if is_clear => Closing::Verdict(verdict),
        Some(_) | None => Closing::Unclear,
    })
}

/// Reads the verdict that the text begins with. A reason may follow it.
fn value_of(text: &str) -> Option<Verdict> {
    let found = VALUE.captures(text)?;
    let rest = &found["rest"];
    // A word such as `fail-safe` is no verdict.
    let is_other_word = rest.strip_prefix('-').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    if is_other_word || BOTH.is_match(rest) {
        return None;
    }
    if found.name("pass").is_none() {
        return Some(Verdict::Fail);
    }
    let goes_on = rest.trim_start().starts_with(char::is_alphanumeric);
    (!goes_on && !HEDGE.is_match(rest)).then_some(Verdict::Pass)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_reads(expected: Option<Closing>, answers: &[&str]) {
        for answer in answers {
            assert_eq!(read(answer), expected, "{answer}");
        }
    }

    #[test]
    fn a_fail_is_read_as_models_write_it() {
        assert_reads(
            Some(Closing::Verdict(Verdict::Fail)),
            &[
                "It crashes.\n\n```\nVERDICT: fail\n```",
                "It crashes.\n\n```text\nVERDICT: fail\n```\n---",
                "It crashes.\n\n## Verdict\n\n**FAIL**",
                "Findings.\n\n## Verdict\n❌ Failed\n\nMend the parser.",
                "VERDICT: fail - 3 tests pass, but 2 do not",
                "Verdict: **FAILED**\n\nIt crashes.",
                "It crashes.\nVERDICT: fail\n\n## Context\nEnough.",
                "It crashes. Final verdict — fail",
                "It crashes.\nMy verdict is FAIL.",
                "Findings.\n| Verdict | fail |",
                "{\n  \"verdict\": \"fail\"\n}",
            ],
        );
    }

    #[test]
    fn a_pass_counts_only_without_a_condition() {
        assert_reads(
            Some(Closing::Verdict(Verdict::Pass)),
            &[
                "Good.\r\n**Verdict:** PASS.\r\n\r\n",
                "Good.\n`VERDICT: pass`",
                "Good.\nVERDICT: pass ✅ (all 12 tests are green)",
                "Good.\nVERDICT: pass\nContext: enough, but I had no database.",
                "## Verdict\nThe change is sound.\n\nVERDICT: pass",
                "Before, it said:\n> VERDICT: fail\n\nVERDICT: pass",
            ],
        );
    }

    #[test]
    fn an_attempt_that_cannot_be_read_or_is_contradicted_is_unclear() {
        assert_reads(
            Some(Closing::Unclear),
            &[
                "Done.\nVerdict: failures fixed",
                "Verdict: fail-safe",
                "VERDICT: pass\nBut no.",
                "VERDICT: pass if you mend the parser",
                "VERDICT: pass or fail",
                "VERDICT: FAIL/PASS",
                "VERDICT: needs changes",
                "Findings.\nVERDICT:",
                "VERDICT: fail\n\nVERDICT: pass",
                "The file holds:\n```\nVERDICT: pass\n```\nI did no more.",
                "Two tests are red.\n\n**Result: FAIL**",
            ],
        );
    }

    #[test]
    fn talk_about_verdicts_is_none() {
        let about =
            ["I mended what the verdict: fail named.", "> VERDICT: pass", "Verdicts are parsed.", "QUESTION:", ""];
        assert_reads(None, &about);
        assert_reads(None, &["```plan\n{\"instructions\": \"Test it. Verdict: fail if it is red\"}\n```"]);
    }

    #[test]
    fn a_question_counts_at_the_end_or_before_the_context() {
        assert_reads(Some(Closing::Question("A or b?\n\nSo far.".into())), &["So far.\n**QUESTION:** A or b?"]);
        assert_reads(Some(Closing::Question("Why?\n\nContext: thin.".into())), &["QUESTION: Why?\nContext: thin."]);
        assert_reads(None, &["Question: what broke?\nThe parser did."]);
    }

    #[test]
    fn no_text_passes_without_saying_so() {
        let pieces = &["VERDICT", ":", "fail", "pass", "\n", "```", "## ", "Context", "QUESTION", " ", "é"];
        crate::domain::arbitrary::feed(pieces, |answer| {
            assert!(read(answer) != Some(Closing::Verdict(Verdict::Pass)) || answer.contains("pass"));
        });
    }
}
