//! What a word will be once the shell has expanded it, as far as that can be known.

use tree_sitter::Node;

use super::script::Walk;

/// Stands for text that is only known when the command runs. No command line holds it.
pub(super) const UNKNOWN: char = '\0';

/// What `mktemp` and `$TMPDIR` stand for: any folder that is safe to remove.
pub(super) const SCRATCH: &str = "/tmp/scratch/folder";

/// Keeps `a=$a$a` and `{a,b}{a,b}...` from growing without end.
const MAX_VALUE_BYTES: usize = 1024;
const MAX_ALTERNATIVES: usize = 64;

impl Walk {
    /// The words that one argument becomes.
    pub fn words(&self, node: Node, source: &str) -> Vec<String> {
        let text = self.text(node, source);
        match node.kind() {
            "simple_expansion" | "expansion" => text.split_whitespace().map(Into::into).collect(),
            "word" | "concatenation" => alternatives(text),
            _ => vec![text],
        }
    }

    pub fn text(&self, node: Node, source: &str) -> String {
        let raw = &source[node.byte_range()];
        let text = match node.kind() {
            "word" | "number" | "brace_expression" => unescape(raw, |_| true),
            "raw_string" => raw.trim_matches('\'').into(),
            "ansi_c_string" if !raw.contains('\\') => raw[1..].trim_matches('\'').into(),
            "string" => return self.quoted(node, source),
            "simple_expansion" | "expansion" => self.variable(raw),
            "command_substitution" => self.substitution(raw),
            "concatenation" | "translated_string" => {
                node.children(&mut node.walk()).map(|part| self.text(part, source)).collect()
            }
            "variable_name" => raw.into(),
            _ if !node.is_named() => raw.into(),
            _ => UNKNOWN.into(),
        };
        let is_part = node.parent().is_some_and(|parent| parent.kind() == "concatenation");
        match text.strip_prefix('~').filter(|_| raw.starts_with('~') && !is_part) {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => self.lookup("HOME") + rest,
            Some(rest) if rest == "+" || rest.starts_with("+/") => self.lookup("PWD") + &rest[1..],
            Some(user) => format!("/home/{user}"),
            None => text,
        }
    }

    fn quoted(&self, string: Node, source: &str) -> String {
        let literal =
            |range| unescape(source.get(range).unwrap_or_default(), |c| "$`\"\\".contains(c));
        let (mut text, mut done) = (String::new(), string.start_byte() + 1);
        for part in
            string.named_children(&mut string.walk()).filter(|p| p.kind() != "string_content")
        {
            // The parser counts the blanks before an expansion as a part of it.
            let start = part.end_byte() - source[part.byte_range()].trim_start().len();
            text += &literal(done..start);
            text += &self.text(part, source);
            done = part.end_byte();
        }
        text + &literal(done..string.end_byte().saturating_sub(1))
    }

    fn variable(&self, raw: &str) -> String {
        let inner = raw.trim_start().trim_start_matches('$');
        let inner =
            inner.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(inner);
        // `${HOME:?}` and `${HOME:-x}` are `$HOME`, if that is set.
        let checked = inner.split_once(":?").or_else(|| inner.split_once(":-"));
        self.lookup(checked.map_or(inner, |(name, _)| name))
    }

    pub fn lookup(&self, name: &str) -> String {
        match self.scope.variables.get(name).filter(|value| value.len() <= MAX_VALUE_BYTES) {
            Some(value) if value.is_empty() && matches!(name, "HOME" | "PWD") => "/".into(),
            Some(value) => value.clone(),
            None => UNKNOWN.into(),
        }
    }

    fn substitution(&self, raw: &str) -> String {
        let inner = raw.trim().trim_start_matches("$(").trim_matches(['`', ')']);
        match inner.split_whitespace().collect::<Vec<_>>()[..] {
            ["pwd", ..] => self.lookup("PWD"),
            ["git", "rev-parse", "--show-toplevel"] => self.places.workspace.clone(),
            ["mktemp", ..] => SCRATCH.into(),
            ["which", name] | ["command", "-v", name] => name.into(),
            _ => UNKNOWN.into(),
        }
    }
}

fn unescape(raw: &str, escapes: impl Fn(char) -> bool) -> String {
    let (mut text, mut characters) = (String::new(), raw.chars().peekable());
    while let Some(c) = characters.next() {
        match characters.next_if(|&next| c == '\\' && (next == '\n' || escapes(next))) {
            Some('\n') => {}
            Some(escaped) => text.push(escaped),
            None => text.push(c),
        }
    }
    text
}

/// `a/{b,c}` is `a/b` and `a/c`.
fn alternatives(word: String) -> Vec<String> {
    let (mut done, mut pending) = (Vec::new(), vec![word]);
    while let Some(word) = pending.pop() {
        let braces =
            word.split_once('}').and_then(|(start, end)| Some((start.rsplit_once('{')?, end)));
        match braces.filter(|((_, list), _)| list.contains(',')) {
            Some(_)
                if done.len() + pending.len() > MAX_ALTERNATIVES
                    || word.len() > MAX_VALUE_BYTES =>
            {
                return vec![UNKNOWN.into()];
            }
            Some(((start, list), end)) => {
                pending.extend(list.rsplit(',').map(|item| [start, item, end].concat()));
            }
            None => done.push(word),
        }
    }
    done
}
