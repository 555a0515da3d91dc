//! The tasks that an editor offers on a piece of code.

use std::ops::RangeInclusive;

/// Each is a title and a task.
pub const ACTIONS: &[(&str, &str)] = &[
    ("Explain", include_str!("prompts/explain.md")),
    ("Refactor", include_str!("prompts/refactor.md")),
    ("Write tests", include_str!("prompts/write-tests.md")),
    ("Document", include_str!("prompts/document.md")),
];

/// `$DIAGNOSTIC` stands for the message.
pub const FIX_TASK: &str = include_str!("prompts/fix.md");

/// `$PAGE` stands for the path.
pub const UPDATE_PAGE_TASK: &str = include_str!("prompts/update-page.md");

/// What may start a comment after code.
const OPENERS: &[&str] =
    &["//", "#", "--", "/*", "/**", "(*", "{-", ";", "%", "!", "--[[", "#|", "#=", "@*"];

const CLOSERS: &[&str] = &[
    "*/}", "*/", "-->", "*)", "-}", "#}", "#>", "--%>", "%>", "--}}", "}}", "]]", "|#", "=#", "*@",
    "\"\"\"", "'''",
];

/// A comment that starts with `AI:`. It is told by its punctuation, so no language needs to be known.
#[derive(Debug, PartialEq)]
pub struct AiComment {
    /// Its first line's index.
    pub line: usize,
    pub text: String,
}

impl AiComment {
    /// The first that touches the selected lines, or stands right above them.
    pub fn find(lines: &[String], selected: RangeInclusive<usize>) -> Option<Self> {
        let comments =
            (0..lines.len().min(selected.end() + 1)).filter_map(|line| Self::read(lines, line));
        let near: Vec<_> = comments.filter(|(_, end)| end >= selected.start()).collect();
        near.into_iter().min_by_key(|(_, end)| end == selected.start()).map(|(comment, _)| comment)
    }

    pub fn task(&self) -> String {
        // A comment must not be taken for a slash command.
        let text = if self.text.starts_with('/') {
            format!("AI: {}", self.text)
        } else {
            self.text.clone()
        };
        include_str!("prompts/ai-comment.md").trim().replace("$COMMENT", &text)
    }

    /// With the index of the line after it.
    fn read(lines: &[String], line: usize) -> Option<(Self, usize)> {
        let first = &lines[line];
        let (before, rest) =
            ["AI:", "AI：", "ai:", "Ai:"].iter().find_map(|tag| first.split_once(tag))?;
        let opener = before.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let is_punctuation = opener.chars().all(|c| c.is_ascii_punctuation());
        // `ai: true` in YAML and `{"AI: x"}` are code.
        let is_code = opener.is_empty() && !first.contains("AI")
            || ["{", "(", "[", "-", "(\"", "{\""].contains(&opener);
        let is_alone = is_punctuation && !is_code || opener.eq_ignore_ascii_case("rem");
        if !is_alone && !OPENERS.iter().any(|it| opener.ends_with(it)) {
            return None;
        }
        let mut parts = vec![rest];
        if is_alone && !opener.is_empty() {
            let following =
                lines[line + 1..].iter().map_while(|line| line.trim_start().strip_prefix(opener));
            parts.extend(
                following.take_while(|text| {
                    text.contains(char::is_alphanumeric) && !text.contains("AI:")
                }),
            );
        }
        let end = line + parts.len();
        let bare = |part: &str| {
            let part = part.trim();
            CLOSERS
                .iter()
                .find_map(|closer| part.strip_suffix(closer))
                .unwrap_or(part)
                .trim_end()
                .to_owned()
        };
        let text = parts.into_iter().map(bare).collect::<Vec<_>>().join(" ").trim().to_owned();
        (!text.is_empty()).then_some((Self { line, text }, end))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_is_found_in_any_language() {
        for (code, cursor, expected) in [
            ("// AI: add it", 0, Some("add it")),
            ("\u{feff}#AI:add it", 0, Some("add it")),
            ("x = 1  # ai: add it", 0, Some("add it")),
            ("  /* AI: add it */", 0, Some("add it")),
            ("{/* AI: add it */}", 0, Some("add it")),
            ("<!-- AI: add it -->", 0, Some("add it")),
            (";; AI：加上", 0, Some("加上")),
            ("\" AI: add it", 0, Some("add it")),
            ("REM AI: add it", 0, Some("add it")),
            ("-- AI: add\n-- it\n--\n-- Other.", 1, Some("add it")),
            ("/*\n * AI: add\n * it\n */", 1, Some("add it")),
            ("# AI: add it\ndef f():\n    pass", 1, Some("add it")),
            ("# AI: one\n# AI: two", 1, Some("two")),
            ("# AI: add it\ndef f():\n    pass", 2, None),
            ("# OpenAI: a provider", 0, None),
            ("# Ask the AI: it knows", 0, None),
            ("print(\"AI: hello\")", 0, None),
            ("  ai: true", 0, None),
            ("// AI:", 0, None),
        ] {
            let lines: Vec<_> = code.lines().map(String::from).collect();
            let found = AiComment::find(&lines, cursor..=cursor);
            assert_eq!(found.map(|comment| comment.text).as_deref(), expected, "{code}");
        }
    }
}
