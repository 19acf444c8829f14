//! Matching, ranking and snippets. An engine only narrows the candidates by their terms, so
//! results are the same on both.

use std::{borrow::Cow, cmp::Reverse, ops::Range};

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use crate::domain::{error::Result, text};

const LONGEST_WORD: usize = 64;
/// Indexing the pairs of a longer text would hold up other writes. It gets [`UNPAIRED`] in their place.
const MOST_PAIRS: usize = 10_000;
const UNPAIRED: &str = "0unpaired0";
/// A phone's keyboard makes the others out of the first.
const QUOTES: [char; 7] = ['"', '“', '”', '„', '«', '»', '＂'];

struct Word {
    folded: String,
    span: Range<usize>,
    /// One character of a script that puts no spaces between words.
    unspaced: bool,
}

pub fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{2e80}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{3ffff}')
}

/// Lower case, without accents or width variants.
fn fold(word: &str) -> String {
    let word = text::head(word, LONGEST_WORD);
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    let letters =
        word.nfkd().filter(|c| !('\u{300}'..='\u{36f}').contains(c) && (c.is_alphanumeric() || !c.is_ascii()));
    letters
        .flat_map(char::to_lowercase)
        .nfc()
        .collect::<String>()
        .replace('ß', "ss")
        .replace('ς', "σ")
        .replace('ø', "o")
        .replace('ł', "l")
        .replace('đ', "d")
}

fn words(text: &str) -> Vec<Word> {
    let mut spans: Vec<(Range<usize>, bool)> = Vec::new();
    for (at, c) in text.char_indices() {
        let is_mark = !c.is_ascii() && (is_combining_mark(c) || matches!(c, '\u{ff9e}' | '\u{ff9f}'));
        let end = at + c.len_utf8();
        let unspaced = is_unspaced(c);
        match spans.last_mut() {
            // Unicode counts this apostrophe as a letter.
            _ if c == '\u{2bc}' => {}
            Some((span, alone)) if span.end == at && (is_mark || (c.is_alphanumeric() && !unspaced && !*alone)) => {
                span.end = end
            }
            _ if c.is_alphanumeric() => spans.push((at..end, unspaced)),
            _ => {}
        }
    }
    let folded = spans.into_iter().map(|(span, unspaced)| Word { folded: fold(&text[span.clone()]), span, unspaced });
    folded.filter(|word| !word.folded.is_empty()).collect()
}

fn singles(words: &[Word]) -> impl Iterator<Item = Cow<'_, str>> {
    words.iter().map(|word| Cow::from(&word.folded))
}

/// One unspaced character alone narrows little.
fn pairs(words: &[Word]) -> impl Iterator<Item = Cow<'_, str>> {
    let pairs = words.windows(2).filter(|pair| pair[0].unspaced && pair[1].unspaced);
    pairs.map(|pair| format!("{}{}", pair[0].folded, pair[1].folded).into())
}

fn spaced<'a>(terms: impl Iterator<Item = Cow<'a, str>>) -> String {
    let mut terms: Vec<_> = terms.collect();
    terms.sort_unstable();
    terms.dedup();
    terms.join(" ")
}

/// The distinct terms under which a text is indexed, with spaces between them.
pub fn index_terms(text: &str) -> String {
    let words = words(text);
    if pairs(&words).nth(MOST_PAIRS).is_some() {
        return spaced(singles(&words).chain([UNPAIRED.into()]));
    }
    spaced(singles(&words).chain(pairs(&words)))
}

/// Phrases that must all occur. `POL-358` and `"two words"` are one phrase each.
pub struct Query(Vec<Vec<Word>>);

pub struct Match {
    pub score: f64,
    pub snippet: String,
}

impl Query {
    pub fn parse(query: &str) -> Result<Self> {
        let query = text::bounded("query", query, text::QUERY)?;
        let parts: Vec<&str> = query.split(QUOTES).collect();
        let mut phrases = Vec::new();
        for (at, part) in parts.iter().enumerate() {
            let is_quoted = at % 2 == 1 && at + 1 < parts.len();
            if is_quoted { phrases.push(words(part)) } else { phrases.extend(part.split_whitespace().map(words)) }
        }
        phrases.retain(|phrase| !phrase.is_empty());
        Ok(Self(phrases))
    }

    /// Two lists of terms, of which a candidate must have one whole. `None` when there is no word.
    pub fn terms(&self) -> Option<[String; 2]> {
        let singles = || self.0.iter().flat_map(|phrase| singles(phrase));
        let paired = spaced(singles().chain(self.0.iter().flat_map(|phrase| pairs(phrase))));
        (!self.0.is_empty()).then(|| [paired, spaced(singles().chain([UNPAIRED.into()]))])
    }

    /// Scores by BM25's term frequency, with a bonus for hits in the first `title_length` bytes.
    pub fn matches(&self, text: &str, title_length: usize) -> Option<Match> {
        let words = words(text);
        let dilution = 1.2 * (0.25 + 0.75 * words.len() as f64 / 60.0);
        let mut score = 0.0;
        for phrase in &self.0 {
            let starts: Vec<usize> = occurrences(phrase, &words).map(|span| span.start).collect();
            let count = starts.len() as f64;
            score += count / (count + dilution) + if *starts.first()? < title_length { 0.5 } else { 0.0 };
        }
        Some(Match { score, snippet: snippet(text, self.focus(&words, title_length).unwrap_or(0)) })
    }

    /// Where a reader should be taken: to the rarest phrase, and past the title, which is shown anyway.
    fn focus(&self, words: &[Word], title_length: usize) -> Option<usize> {
        let firsts = self.0.iter().filter_map(|phrase| {
            let mut spans = occurrences(phrase, words).filter(|span| span.start >= title_length);
            let first = spans.next()?;
            Some((spans.count(), Reverse(first.len()), first.start))
        });
        firsts.min().map(|(.., start)| start)
    }

    /// Where any of its phrases stands in the text, in order and without overlaps, and where a reader should begin.
    pub fn spans_in(&self, text: &str) -> (Vec<Range<usize>>, Option<usize>) {
        let words = words(text);
        let mut spans: Vec<_> = self.0.iter().flat_map(|phrase| occurrences(phrase, &words)).collect();
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|next, kept| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        (spans, self.focus(&words, 0))
    }

    /// For narrowing a list, where part of a word is enough.
    pub fn is_within(&self, text: &str) -> bool {
        let joined = |words: &[Word]| singles(words).collect::<Vec<_>>().join(" ");
        let text = joined(&words(text));
        self.0.iter().all(|phrase| text.contains(&joined(phrase)))
    }
}

fn occurrences(phrase: &[Word], words: &[Word]) -> impl Iterator<Item = Range<usize>> {
    let is_phrase = move |window: &&[Word]| window.iter().zip(phrase).all(|(a, b)| a.folded == b.folded);
    words.windows(phrase.len()).filter(is_phrase).map(|window| window[0].span.start..window[window.len() - 1].span.end)
}

fn snippet(text: &str, hit: usize) -> String {
    let start = text[..hit].char_indices().rev().nth(60).map_or(0, |(at, _)| at);
    let lead = if start > 0 { "…" } else { "" };
    format!("{lead}{}", text::one_line(&text::preview(&text[start..], 200)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn queries_find_their_text() {
        let text =
            "Don’t merge PR #42 (POL-358): the naïve Straße fix broke 日本語の検索, Đà Nẵng, it\u{2bc}s and ｶﾞｲﾄﾞ.";
        let indexed = index_terms(text);
        for query in [
            "POL-358",
            "don't",
            "PR #42",
            "\"fix merge",
            "NAIVE",
            "da nang",
            "it's",
            "strasse",
            "日本語",
            "検索",
            "ガイド",
            "\"fix broke\"",
        ] {
            let parsed = Query::parse(query).unwrap();
            assert!(
                parsed.terms().unwrap()[0].split(' ').all(|term| indexed.split(' ').any(|known| known == term)),
                "{query}"
            );
            assert!(parsed.matches(text, 0).is_some(), "{query}");
        }
        for query in ["POL-42", "語日", "\"broke fix\"", "“broke fix”", "„broke fix“"] {
            assert!(Query::parse(query).unwrap().matches(text, 0).is_none(), "{query}");
        }
    }

    #[test]
    fn any_query_with_a_word_finds_its_own_text() {
        crate::domain::arbitrary::feed(&["merge", "POL-358", "検索", "ｶﾞ", "don’t", "*", "NEAR", "("], |text| {
            index_terms(text);
            let Ok(query) = Query::parse(text) else { return };
            if query.terms().is_some() {
                assert!(query.matches(text.trim(), 0).is_some(), "{text:?}");
            }
        });
    }
}
