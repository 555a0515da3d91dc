//! Turning text into the terms that are indexed and searched for.
//!
//! FTS5 only ever sees finished terms, so no query can be a syntax error.

use std::collections::BTreeSet;

use rust_stemmers::{Algorithm, Stemmer};

/// Longer ones are hashes or data.
const MAX_TERM: usize = 80;
const JOINERS: [char; 4] = ['-', '_', '.', '/'];
/// Sorted.
const STOP_WORDS: [&str; 68] = [
    "a", "an", "and", "any", "are", "as", "at", "be", "been", "but", "by", "can", "could", "did",
    "do", "does", "each", "for", "from", "had", "has", "have", "how", "i", "if", "in", "into",
    "is", "it", "its", "me", "my", "of", "on", "or", "our", "should", "so", "that", "the", "their",
    "them", "then", "there", "these", "they", "this", "those", "to", "us", "was", "we", "were",
    "what", "when", "where", "which", "while", "who", "whom", "whose", "why", "will", "with",
    "would", "you", "your", "yours",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Word,
    /// Such as "the".
    Stop,
    /// A number, or a piece of a name or a path.
    Part,
    /// A whole name such as `web-01`, `src/main.rs`, `parseArgs` or `c++`.
    Compound,
}

/// Chinese and Japanese have no spaces, and Korean glues its particles on.
fn is_cjk(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

pub fn each(text: &str, mut visit: impl FnMut(&str, Role)) {
    let stemmer = Stemmer::create(Algorithm::English);
    for run in text.split(|c| !is_cjk(c)).filter(|run| !run.is_empty()) {
        // Characters and their pairs find words of any length without a dictionary.
        let mut previous = None;
        for (at, c) in run.char_indices() {
            let end = at + c.len_utf8();
            visit(&run[at..end], Role::Part);
            if let Some(start) = previous.replace(at) {
                visit(&run[start..end], Role::Word);
            }
        }
    }
    let in_name =
        |c: char| c.is_alphanumeric() && !is_cjk(c) || JOINERS.contains(&c) || c == '+' || c == '#';
    for name in text.split(|c| !in_name(c)) {
        let name =
            name.trim_start_matches(|c: char| !c.is_alphanumeric()).trim_end_matches(JOINERS);
        let compound = name.contains(|c: char| !c.is_alphanumeric());
        if compound && name.len() <= MAX_TERM {
            visit(&name.to_lowercase(), Role::Compound);
        }
        for word in name
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| (1..=MAX_TERM).contains(&word.len()))
        {
            let mut emit = |word: &str, role| {
                let word = word.to_lowercase();
                let stop = STOP_WORDS.binary_search(&&*word).is_ok();
                visit(&stemmer.stem(&word), if stop { Role::Stop } else { role });
            };
            let part = compound || word.starts_with(|c: char| c.is_ascii_digit());
            emit(word, if part { Role::Part } else { Role::Word });
            let mut start = 0;
            for (at, pair) in word.as_bytes().windows(2).enumerate() {
                if pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase() {
                    emit(&word[start..=at], Role::Part);
                    start = at + 1;
                }
            }
            if start > 0 {
                emit(&word[start..], Role::Part);
            }
        }
    }
}

/// As a column of the index holds them.
pub fn joined(text: &str) -> String {
    let mut joined = String::with_capacity(text.len());
    each(text, |term, _| joined.extend([term, " "]));
    joined.pop();
    joined
}

/// The pages that a text may be referring to: targets of links, and what code spans start with.
pub fn mentions(markdown: &str) -> BTreeSet<String> {
    let code = markdown.lines().flat_map(|line| line.split('`').skip(1).step_by(2));
    let code = code.flat_map(|span| {
        let commands = span.split("| ").filter_map(|command| command.split_whitespace().next());
        commands.map(String::from).chain([span.replace(' ', "-")])
    });
    let targets = ["](", "[["].into_iter().flat_map(|opening| markdown.split(opening).skip(1));
    let targets = targets.filter_map(|rest| {
        let target = rest.split([')', ']', '#', '|']).next()?;
        Some(
            target
                .trim_end_matches("/SKILL.md")
                .trim_end_matches(".md")
                .rsplit('/')
                .next()?
                .to_owned(),
        )
    });
    let name = |text: &String| {
        (1..=MAX_TERM).contains(&text.len())
            && text.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_')
    };
    code.chain(targets).filter(name).collect()
}

#[test]
fn text_becomes_terms() {
    assert!(STOP_WORDS.is_sorted());
    for (text, terms) in [
        ("Retrying the \"tests\".", "retri the test"),
        ("web-01 c++ (C#)", "web-01 web 01 c++ c c# c"),
        ("./src/main.rs:12", "src/main.rs src main rs 12"),
        ("parseArgs", "parsearg pars arg"),
        ("改redis缓存", "改 缓 存 缓存 redi"),
        ("\" - : *", ""),
    ] {
        assert_eq!(joined(text), terms);
    }
}

#[test]
fn links_and_code_spans_are_mentions() {
    let found =
        mentions("See [x](../pages/deploy.md#how), [[ports]] and `git log | less`, `git add`.");
    assert_eq!(Vec::from_iter(found), ["deploy", "git", "git-add", "less", "ports"]);
}
