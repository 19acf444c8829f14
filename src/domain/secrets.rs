//! Recognising credentials in text.

use std::{
    collections::{BTreeSet, HashSet},
    ops::Range,
    sync::LazyLock,
};

use regex::Regex;

use super::{
    access::{directory::Directory, token::TokenHash},
    text,
};

pub const MASK: &str = "<SECRET>";
pub const ROOM_TOKEN: &str = "one of this room's tokens";

/// The key may be quoted in a reply, or escaped in JSON or source code.
const PRIVATE_KEY: &str = r#"(?x)
    -----BEGIN\ [A-Z0-9\ ]*PRIVATE\ KEY(?:\ BLOCK)?-----
    (?: (?:[\ \t>]*(?:\r?\n|\\[rn]))+ [\ \t>]* [A-Za-z0-9+/]{3} | \s* [A-Za-z0-9+/]{32} )
    (?: (?: -{0,4} [^-] )*? -----END\ [A-Z0-9\ ]+-----
        # With no end, only what looks like more of the key goes with it.
        | (?:[A-Za-z0-9+/=]|\\/)* (?: (?:-Type|:\ ) [^\r\n]* )?
          (?: (?:[\s>"'+,.]|\\[rn])+
              (?: (?:[A-Za-z0-9+/=]|\\/){16,} | (?:DEK-Info|Comment|Version|Hash|Charset):\ .* ) )* )"#;

/// Forms that count only at the start of a word: `task-` and a hash is no `sk-` key.
const WORDS: &[(&str, &str)] = &[
    ("an Anthropic API key", r"sk-ant-[A-Za-z0-9_-]{20,}"),
    ("an OpenAI-style API key", r"sk-[A-Za-z0-9_-]{20,}"),
    ("an xAI API key", r"xai-(?:token-)?[A-Za-z0-9]{30,}"),
    ("a Groq API key", r"gsk_[A-Za-z0-9]{48,}"),
    ("a Cerebras API key", r"csk-[A-Za-z0-9]{40,}"),
    ("a Perplexity API key", r"pplx-[A-Za-z0-9]{40,}"),
    ("a Together API key", r"tgp_v1_[A-Za-z0-9_-]{40,}"),
    ("a Fireworks API key", r"fw_[A-Za-z0-9]{22,24}(?-u:\b)"),
    ("an NVIDIA API key", r"nvapi-[A-Za-z0-9_-]{40,}"),
    ("a GitHub token", r"ghs_[0-9]+_[A-Za-z0-9_-]{10,}(?:\.[A-Za-z0-9_-]{10,})*"),
    ("a GitHub token", r"(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_[A-Za-z0-9_]{30,})"),
    (
        "a GitLab token",
        r"gl(?:pat|dt|rtr?|cbt|ptt|ft|imt|agent|oas|soat|ffct|wt)-[A-Za-z0-9_-]{20,}(?:(?:\.[0-9a-z]{2})?\.[0-9a-z]{9})?",
    ),
    ("an AWS access key", r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?:_|(?-u:\b))"),
    ("an AWS Bedrock API key", r"(?:ABSKQmVkcm9ja|bedrock-api-key-)[A-Za-z0-9+/]{60,}=*"),
    ("a Google API key", r"(?:AIza[A-Za-z0-9_-]{35}|AQ\.A[A-Za-z0-9_-]{40,})"),
    ("a Google OAuth secret", r"(?:GOCSPX-[A-Za-z0-9_-]{28}|ya29\.(?:[a-z]\.)?[A-Za-z0-9_-]{40,})"),
    ("a Slack token", r"(?:(?:xoxe\.)?xox[abceprs]-[0-9]+|xapp-[0-9]+|xwfp)-[A-Za-z0-9-]{10,}"),
    ("a Stripe key", r"[sr]k_(?:live|test|org(?:_live|_test)?)_[A-Za-z0-9]{20,}"),
    ("a Hugging Face token", r"(?:hf|api_org)_[A-Za-z0-9]{34,}"),
    ("an npm token", r"npm_[A-Za-z0-9]{36,}"),
    ("a webhook secret", r"whsec_[A-Za-z0-9+/]{32,}=*"),
    ("a Telegram bot token", r"(?:bot)?[0-9]{6,12}:AA[A-Za-z0-9_-]{32,}"),
];

/// Forms that count wherever they stand.
const ANYWHERE: &[(&str, &str)] = &[
    (ROOM_TOKEN, r"abt_[0-9a-f]{64}"),
    ("a private key block", PRIVATE_KEY),
    (
        "a Slack webhook's address",
        r"hooks\.slack(?:-gov)?\.com/(?:services|workflows|triggers)(?:/[A-Z0-9]+){2,3}/[A-Za-z0-9]{20,}",
    ),
    ("a Discord webhook's address", r"discord(?:app)?\.com/api(?:/v[0-9]+)?/webhooks/[0-9]+/[A-Za-z0-9_-]{40,}"),
    ("a Teams webhook's address", r"webhook\.office\.com/webhookb2/[0-9a-f@-]+/IncomingWebhook/[A-Za-z0-9/_-]{32,}"),
];

/// A terminal's escape sequence: as it is, or as source code, JSON, a URL or a pager spells it.
const TERMINAL_ESCAPE: &str = r"(?:(?:\x1b|␛|\^\[|(?i-u:\\(?:e|x1b|0?33|u001b|u\{1b\})|%1b|<U\+001B>|ESC))
    (?:(?:\[|%5[Bb])(?:[0-9;:?]|%3[Bb])*[A-Za-z]|\(B))";

/// One pattern for all forms. Its groups are those of [`WORDS`], then those of [`ANYWHERE`].
static ANY_FORM: LazyLock<Regex> = LazyLock::new(|| {
    // Each of these ends in a letter, a digit or an underscore, and yet a word starts after it.
    let markup = format!(r"_|\\[0abfnrtv]|(?:%|%25|=|\\x|\\u[0-9A-Fa-f]{{2}})[0-9A-Fa-f]{{2}}|(?x:{TERMINAL_ESCAPE})");
    let any_of =
        |forms: &[(&str, &str)]| forms.iter().map(|(_, pattern)| format!("({pattern})")).collect::<Vec<_>>().join("|");
    let all = format!(r"(?:(?-u:\b)|{markup})(?:{})|{}", any_of(WORDS), any_of(ANYWHERE));
    Regex::new(&all).expect("the patterns are valid")
});

/// What may stand inside a secret and leave it usable: colours, invisible characters, and an escaping backslash.
static INNER_MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    let markup = format!(r"(?x) {TERMINAL_ESCAPE} | [\u{{ad}}\u{{200b}}-\u{{200d}}\u{{2060}}\u{{feff}}] | \\[_/.-]");
    Regex::new(&markup).expect("the pattern is valid")
});

struct Secret {
    kind: &'static str,
    place: Range<usize>,
}

/// The kind of the first secret in `text`.
pub fn find(text: &str, directory: &Directory) -> Option<&'static str> {
    locate(text, directory).first().map(|secret| secret.kind)
}

/// The kind of the first secret in `new` that `old` lacks. A token of the room's counts wherever it is.
pub fn find_added(old: &str, new: &str, directory: &Directory) -> Option<&'static str> {
    let before = locate(old, directory);
    let known: HashSet<&str> = before.iter().map(|secret| &old[secret.place.clone()]).collect();
    let added = locate(new, directory).into_iter().filter(|secret| !known.contains(&new[secret.place.clone()]));
    added
        .map(|secret| secret.kind)
        .chain(before.iter().map(|secret| secret.kind).filter(|kind| *kind == ROOM_TOKEN))
        .next()
}

/// A key that was committed before may stand beside a change, and is then none of the patch's doing.
pub fn find_in_patch(patch: &str, directory: &Directory) -> Option<&'static str> {
    let (old, new) = sides_of(patch);
    find_added(&old, &new, directory)
}

/// A patch's lines as they were, and as they become. Its headers count as new.
pub fn sides_of(patch: &str) -> (String, String) {
    let (mut old, mut new) = (String::new(), String::new());
    for line in patch.split_inclusive('\n') {
        match line.split_at_checked(1) {
            Some((" " | "@", rest)) => {
                old += rest;
                new += rest;
            }
            Some(("-", rest)) => old += rest,
            Some(("+", rest)) => new += rest,
            _ => new += line,
        }
    }
    (old, new)
}

/// The text with a marker in place of each secret that [`find`] would report.
pub fn mask(text: &str, directory: &Directory) -> String {
    let mut masked = String::new();
    let mut kept_to = 0;
    for Secret { place, .. } in locate(text, directory) {
        if place.start >= kept_to {
            masked.extend([&text[kept_to..place.start], MASK]);
        }
        kept_to = kept_to.max(place.end);
    }
    masked + &text[kept_to..]
}

/// In the order of their starts. They may overlap.
fn locate(text: &str, directory: &Directory) -> Vec<Secret> {
    let search = |text: &str| well_known(text).chain(adopted_tokens(text, directory)).collect::<Vec<_>>();
    let mut secrets = search(text);
    if INNER_MARKUP.is_match(text) {
        let bare = Bare::of(text);
        for Secret { kind, place } in search(&bare.text) {
            secrets.push(Secret { kind, place: bare.origin(place.start)..bare.origin(place.end - 1) + 1 });
        }
    }
    secrets.sort_by_key(|secret| secret.place.start);
    secrets
}

/// A text without its [`INNER_MARKUP`].
#[derive(Default)]
struct Bare {
    text: String,
    /// For each piece that was kept, where it starts here and where in the original.
    pieces: Vec<(usize, usize)>,
}

impl Bare {
    fn of(original: &str) -> Self {
        let mut bare = Self::default();
        let mut keep = |piece: Range<usize>| {
            bare.pieces.push((bare.text.len(), piece.start));
            bare.text += &original[piece];
        };
        let mut from = 0;
        for markup in INNER_MARKUP.find_iter(original) {
            keep(from..markup.start());
            // Of an escaped character, only the backslash goes.
            from =
                if markup.len() == 2 && markup.as_str().starts_with('\\') { markup.start() + 1 } else { markup.end() };
        }
        keep(from..original.len());
        bare
    }

    /// Where the byte at `offset` was.
    fn origin(&self, offset: usize) -> usize {
        let (here, there) = self.pieces[self.pieces.partition_point(|(start, _)| *start <= offset) - 1];
        there + offset - here
    }
}

fn well_known(text: &str) -> impl Iterator<Item = Secret> {
    ANY_FORM.captures_iter(text).filter_map(|groups| {
        let mut forms = WORDS.iter().chain(ANYWHERE).zip(groups.iter().skip(1));
        let (kind, found) = forms.find_map(|((kind, _), group)| Some((*kind, group?)))?;
        looks_real(found.as_str()).then(|| Secret { kind, place: found.range() })
    })
}

/// False for placeholders, and for hyphenated words that merely start like a key.
fn looks_real(candidate: &str) -> bool {
    let lower = text::head(candidate, 80).to_ascii_lowercase();
    let marks = [
        "xxxxxx",
        "0000000000000000",
        "example",
        "placeholder",
        "redacted",
        "your_",
        "your-",
        "your ",
        "yourkey",
        "yourapi",
    ];
    if marks.iter().any(|mark| lower.contains(mark)) {
        return false;
    }
    candidate.starts_with("-----")
        || candidate.split(['-', '_']).any(|part| {
            let has = |class: fn(&u8) -> bool| part.as_bytes().iter().any(class);
            let mixed = has(u8::is_ascii_digit) && has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
            part.len() > 20
                || (part.len() == 20 && !part.bytes().all(|byte| byte.is_ascii_lowercase()))
                || (part.len() >= 10 && mixed)
        })
}

/// A token that the owner chose has no known form, so each stretch of its length is hashed.
fn adopted_tokens(text: &str, directory: &Directory) -> Vec<Secret> {
    let mut tokens = BTreeSet::new();
    for length in directory.adopted_token_lengths() {
        for run in text.split(|c: char| !c.is_ascii_graphic()).filter(|run| run.len() >= length) {
            let in_word = |at: usize| run.as_bytes()[at].is_ascii_alphanumeric();
            let is_edge = |at: usize| at == 0 || at == run.len() || !in_word(at - 1) || !in_word(at);
            let starts = (0..=run.len() - length).filter(|&start| is_edge(start) || is_edge(start + length));
            let stretches = starts.map(|start| &run[start..start + length]);
            tokens.extend(stretches.filter(|stretch| directory.knows(&TokenHash::of(stretch))));
        }
    }
    let places = tokens.into_iter().flat_map(|token| text.match_indices(token));
    places.map(|(start, token)| Secret { kind: ROOM_TOKEN, place: start..start + token.len() }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Built from pieces, so that no scanner takes this file for a leak.
    fn key(prefix: &str, length: usize) -> String {
        prefix.chars().chain("A7b3K9q2X5m4Z6t".chars().cycle().take(length)).collect()
    }

    #[test]
    fn each_vendors_forms_are_masked_whole() {
        let jwt = [key("eyJ", 33), key("eyJ", 200), key("-_", 84)].join(".");
        for (vendor, secret) in [
            ("GitHub", format!("ghs_48213_{jwt}")),
            ("GitHub", key("github_pat_", 82)),
            ("GitLab", key("glpat-", 27) + ".01.1a2b3c4d5"),
            ("GitLab", key("glrt-", 20)),
            ("GitLab", key("glcbt-64_", 20)),
            ("Anthropic", key("sk-ant-oat01-", 90)),
            ("OpenAI", key("sk-svcacct-", 90)),
            ("OpenAI", key("sk-or-v1-", 64)),
            ("xAI", key("xai-token-", 80)),
            ("Groq", key("gsk_", 52)),
            ("Cerebras", key("csk-", 48)),
            ("Perplexity", key("pplx-", 48)),
            ("Together", key("tgp_v1_", 43)),
            ("Fireworks", key("fw_", 24)),
            ("NVIDIA", key("nvapi-", 64)),
            ("Bedrock", key(&["ABSK", "QmVkcm9ja"].concat(), 110) + "="),
            ("Bedrock", key("bedrock-api-key-", 400)),
            ("Google", key("AQ.Ab8", 47)),
            ("Google", key("GOCSPX-", 28)),
            ("Google", key("ya29.", 120)),
            ("Slack", key("xoxe.xoxb-1-", 160)),
            ("Slack", key("xapp-1-A0123-456-", 64)),
            ("Stripe", key("sk_org_", 60)),
            ("Slack", key("hooks.slack.com/services/T0123/B0456/", 24)),
            ("Slack", key("hooks.slack.com/triggers/T0123/456/", 32)),
            ("Discord", key("discord.com/api/v10/webhooks/123456/", 68)),
            ("Teams", key("webhook.office.com/webhookb2/1a-2b@3c/IncomingWebhook/", 70)),
            ("Telegram", key("bot123456789:AA", 33)),
        ] {
            let text = format!("See /{secret}. Thanks");
            assert!(find(&text, &Directory::default()).is_some_and(|kind| kind.contains(vendor)), "{secret}");
            assert_eq!(mask(&text, &Directory::default()), "See /<SECRET>. Thanks");
        }
    }

    #[test]
    fn no_markup_hides_a_key() {
        let masked = |text: String| mask(&text, &Directory::default());
        let token = key("ghp_", 36);
        let colours = ["\x1b[1;33m", "\x1b(B", r"\u001b[0m", r"\033[1m", r"\e[K", "^[[32m", "%1B%5B1%3B33m"];
        for before in colours.into_iter().chain(["_", "__", "**", r"\u003d", r"\x22", "=3D", "%253D", "&quot;"]) {
            assert_eq!(masked(format!("key{before}{token}_")), format!("key{before}<SECRET>_"));
        }
        for inside in colours.into_iter().chain(["\u{200b}", "\u{ad}"]) {
            assert_eq!(masked(format!("é {}{inside}{} é", &token[..9], &token[9..])), "é <SECRET> é", "{inside}");
        }
        assert_eq!(masked(token.replace('_', r"\_")), "<SECRET>");
        assert_eq!(masked(key(r"discord.com\/api\/webhooks\/1\/", 68)), "<SECRET>");
        assert_eq!(masked(format!("\x1b[1m{token} {token}\x1b[0m")), "\x1b[1m<SECRET> <SECRET>\x1b[0m");
    }

    #[test]
    fn keys_are_found_and_placeholders_pass() {
        let body = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8";
        let kind = |text: &str| find(text, &Directory::default());
        assert_eq!(kind(&format!("key=sk-proj-{body}")), Some("an OpenAI-style API key"));
        assert_eq!(kind(&format!("キーはghp_{body}です")), Some("a GitHub token"));
        assert_eq!(kind(&format!("-----BEGIN RSA PRIVATE KEY-----\n{body}")), Some("a private key block"));
        for escaped in [format!(r"a\nghp_{body}"), format!("key%3Dghp_{body}")] {
            assert_eq!(kind(&escaped), Some("a GitHub token"), "{escaped}");
        }
        for between in [r"\r\n", "\n> "] {
            assert_eq!(kind(&format!("-----BEGIN PRIVATE KEY-----{between}MIIE")), Some("a private key block"));
        }
        assert_eq!(mask(&format!("a ghp_{body}, b=sk-{body}."), &Directory::default()), "a <SECRET>, b=<SECRET>.");
        for (text, masked) in [
            (format!("a -----BEGIN PRIVATE KEY-----\n{body}\nQQ==\n-----END PRIVATE KEY----- b"), "a <SECRET> b"),
            (format!("-----BEGIN PRIVATE KEY-----\n{body}\n{body}\n\nFinding 2"), "<SECRET>\n\nFinding 2"),
            (format!("-----BEGIN PGP PRIVATE KEY BLOCK-----\nComment: a\nVersion: 2\n\n{body}\nb"), "<SECRET>\nb"),
            (format!(r"-----BEGIN PRIVATE KEY-----\nMIIE\/{body}\nab\/{body}"), "<SECRET>"),
            (format!("-----BEGIN PRIVATE KEY-----\n{body}\n...\n{body}\\n\"\n  \"{body}"), "<SECRET>"),
        ] {
            assert_eq!(mask(&text, &Directory::default()), masked);
        }
        for harmless in [
            "-----BEGIN PRIVATE KEY-----\nYOUR_KEY_HERE\n-----END PRIVATE KEY-----",
            "sk-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
            "task-3f786850e387550fdab836ed7e6dc881de23001b",
            "https://hooks.slack.com/services/T00000000/B00000000/XXXXXXXXXXXXXXXXXXXXXXXX",
            "https://discord.com/api/webhooks/ID/TOKEN",
            "sk-your-api-key-goes-right-here",
            "a task-management-and-risk-assessment-overview",
            "sk-learn-based-internationalization-pipeline-2026",
            "The file starts with -----BEGIN PRIVATE KEY----- as usual",
        ] {
            assert_eq!(kind(harmless), None, "{harmless}");
        }
    }
}
