//! Which words of a changed line are what changed.

use std::{ops::Range, time::Instant};

use similar::{Algorithm, DiffTag};

/// In bytes. A longer line is not for people to read.
const LONGEST: usize = 1_000;
/// A removed line looks for its new form among so many inserted ones.
const CANDIDATES: usize = 5;

/// A line in pieces, each with whether it is marked.
pub type Pieces = Vec<(bool, String)>;

/// Each run of letters and digits, and each other character.
fn words(line: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut rest = line;
    while let Some(first) = rest.chars().next() {
        let length = rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len()).max(first.len_utf8());
        let (word, after) = rest.split_at(length);
        words.push(word);
        rest = after;
    }
    words
}

fn extend(pieces: &mut Pieces, is_marked: bool, words: &[&str], range: Range<usize>) {
    let text = words[range].concat();
    match pieces.last_mut() {
        _ if text.is_empty() => {}
        Some((was_marked, last)) if *was_marked == is_marked => *last += &text,
        _ => pieces.push((is_marked, text)),
    }
}

/// `None` if the two have so little in common that marks would be noise.
fn compare(old: &str, new: &str, deadline: Instant) -> Option<[Pieces; 2]> {
    if old.len().max(new.len()) > LONGEST || Instant::now() > deadline {
        return None;
    }
    let (old_words, new_words) = (words(old), words(new));
    let [mut before, mut after] = [Pieces::new(), Pieces::new()];
    let mut shared = 0;
    for operation in similar::capture_diff_slices(Algorithm::Myers, &old_words, &new_words) {
        let (tag, removed, inserted) = operation.as_tag_tuple();
        if tag == DiffTag::Equal {
            shared += ink(&old_words[removed.clone()].concat());
        }
        extend(&mut before, tag != DiffTag::Equal, &old_words, removed);
        extend(&mut after, tag != DiffTag::Equal, &new_words, inserted);
    }
    (5 * shared >= ink(old) + ink(new)).then_some([before, after])
}

fn ink(text: &str) -> usize {
    text.chars().filter(|c| !c.is_whitespace()).count()
}

/// Marks the words of lines that were removed, and of those that were inserted in their place. Each is still one piece.
pub fn mark(removed: &mut [&mut Pieces], mut inserted: &mut [&mut Pieces], deadline: Instant) {
    let text = |pieces: &Pieces| pieces.iter().map(|(_, text)| text.as_str()).collect::<String>();
    for line in removed {
        let old = text(line);
        let mut candidates = inserted.iter().take(CANDIDATES).enumerate();
        let found = candidates.find_map(|(at, new)| Some((at, compare(&old, &text(new), deadline)?)));
        if let Some((at, [before, after])) = found {
            (**line, *inserted[at]) = (before, after);
            inserted = &mut inserted[at + 1..];
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn only_the_changed_words_of_lines_that_belong_together_are_marked() {
        let [mut old, mut comment, mut new] =
            ["let tax = rate(0.19);", "// As of January.", "let tax = rate(0.21); "].map(|it| vec![(false, it.into())]);
        mark(&mut [&mut old], &mut [&mut comment, &mut new], Instant::now() + Duration::from_hours(1));
        let marked = |line: Pieces| line.into_iter().filter(|it| it.0).map(|it| it.1).collect::<Vec<_>>();
        assert_eq!([old, comment, new].map(marked), [vec!["19"], vec![], vec!["21", " "]]);
    }
}
