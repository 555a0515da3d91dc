//! Follows a script as the shell would, keeping track of its variables and its folder.

use std::collections::HashMap;
use std::rc::Rc;

use super::places::{Places, is_disk, join};
use super::syntax::{Command, Item, Part, Redirect, Word, bare, parse};
use super::{SCRATCH, UNCLEAR, UNKNOWN, Verdict};

/// Bounds the stack, for commands that run other commands.
const MAX_DEPTH: usize = 16;

/// These keep `eval`, `a=$a$a` and `{a,b}{a,b}...` from growing without end.
const MAX_SCRIPTS: usize = 64;
const MAX_EXPANDED_BYTES: usize = 1 << 20;
const MAX_VARIABLES: usize = 128;
const MAX_VALUE_BYTES: usize = 1024;
const MAX_ALTERNATIVES: usize = 64;

pub(super) struct Walk {
    pub places: Places,
    pub verdict: Verdict,
    /// What the last command writes, if that is known.
    pub written: Option<String>,
    /// Shared with a subshell until that changes one.
    variables: Rc<HashMap<Rc<str>, Rc<str>>>,
    documents: Rc<Vec<Word>>,
    depth: usize,
    scripts: usize,
    expanded: usize,
}

impl Walk {
    pub fn new(places: Places) -> Self {
        let known = [("HOME", &*places.home), ("PWD", &*places.workspace), ("TMPDIR", SCRATCH)];
        let variables = Rc::new(known.map(|(name, value)| (name.into(), value.into())).into());
        let (written, documents, depth, scripts, expanded) = Default::default();
        Self {
            places,
            verdict: Verdict::Run,
            written,
            variables,
            documents,
            depth,
            scripts,
            expanded,
        }
    }

    pub fn note(&mut self, verdict: Verdict) {
        self.verdict = self.verdict.max(verdict);
    }

    pub fn set(&mut self, name: &str, value: &str) {
        let variables = Rc::make_mut(&mut self.variables);
        variables.remove(name);
        if variables.len() < MAX_VARIABLES && value.len() <= MAX_VALUE_BYTES {
            variables.insert(name.into(), value.into());
        }
    }

    pub fn get(&self, name: &str) -> String {
        match self.variables.get(name) {
            Some(value) if value.is_empty() && matches!(name, "HOME" | "PWD") => "/".into(),
            Some(value) => value.to_string(),
            None => UNKNOWN.into(),
        }
    }

    /// The absolute form of a path in the command.
    pub fn path(&self, path: &str) -> String {
        join(&self.get("PWD"), path)
    }

    /// Whether there is room for this much more text. If not, the command is unclear.
    pub fn afford(&mut self, bytes: usize) -> bool {
        self.expanded = self.expanded.saturating_add(bytes);
        if self.expanded > MAX_EXPANDED_BYTES {
            self.note(UNCLEAR);
        }
        self.expanded <= MAX_EXPANDED_BYTES
    }

    /// Runs `part` one level down, unless that is too deep.
    pub fn deeper(&mut self, part: impl FnOnce(&mut Self)) {
        if self.depth >= MAX_DEPTH {
            return self.note(UNCLEAR);
        }
        self.depth += 1;
        part(self);
        self.depth -= 1;
    }

    /// Runs `part` as a subshell does: what it sets is forgotten afterwards.
    pub fn apart(&mut self, part: impl FnOnce(&mut Self)) {
        let outer = self.variables.clone();
        part(self);
        self.variables = outer;
    }

    pub fn script(&mut self, source: &str) {
        self.scripts += 1;
        if self.scripts > MAX_SCRIPTS || !self.afford(source.len()) {
            return self.note(UNCLEAR);
        }
        let script = parse(source);
        if !script.clear {
            self.note(UNCLEAR);
        }
        let outer = std::mem::replace(&mut self.documents, script.documents.into());
        self.items(&script.items);
        self.documents = outer;
    }

    fn items(&mut self, items: &[Item]) {
        let mut input = None;
        for (at, item) in items.iter().enumerate() {
            match item {
                Item::Command(command) => {
                    self.simple_command(command, input.take());
                    input = self.written.take().filter(|_| matches!(command.end, "|" | "|&"));
                }
                Item::Subshell(inner) => self.subshell(inner),
                Item::Expand(word) => drop(self.text(word)),
                Item::Function(name) => {
                    let calls = |offset: usize, end| {
                        matches!(items.get(at + offset), Some(Item::Command(command))
                            if command.end == end && command.words.first().and_then(bare) == Some(name))
                    };
                    if calls(1, "|") && calls(2, "&") {
                        self.note(Verdict::Refuse("is a fork bomb"));
                    }
                }
            }
        }
    }

    fn subshell(&mut self, items: &[Item]) {
        self.deeper(|walk| walk.apart(|walk| walk.items(items)));
    }

    fn simple_command(&mut self, command: &Command, mut input: Option<String>) {
        for redirect in &command.redirects {
            match redirect {
                Redirect::Write(file) => {
                    let file = self.text(file);
                    if is_disk(&self.path(&file)) {
                        self.note(Verdict::Refuse("would overwrite a disk"));
                    }
                }
                // A script in a file is not screened, however it is run.
                Redirect::Read(file) => {
                    input = (!self.text(file).contains(UNKNOWN)).then(String::new)
                }
                Redirect::Text(text) => input = Some(self.text(text)),
                Redirect::Document(index) => {
                    input = Some(self.text(&self.documents.clone()[*index]))
                }
            }
        }
        let declares =
            |word| matches!(bare(word), Some("export" | "local" | "declare" | "readonly"));
        let words = &command.words[usize::from(command.words.first().is_some_and(declares))..];
        let (assignments, words) =
            words.split_at(words.iter().take_while(|word| is_assignment(word)).count());
        for assignment in assignments {
            let text = self.text(assignment);
            // A variable that is set for one command does not change that command's own words.
            if let Some((name, value)) = text.split_once('=').filter(|_| words.is_empty()) {
                let value =
                    if name.ends_with('+') { UNKNOWN.into() } else { self.with_home(value) };
                self.set(name.trim_end_matches('+'), &value);
            }
        }
        let words: Vec<_> = words.iter().flat_map(|word| self.expand(word)).collect();
        self.written = None;
        self.command(&words, input.as_deref());
    }

    /// The words that one becomes.
    fn expand(&mut self, word: &Word) -> Vec<String> {
        let mut words = vec![String::new()];
        for part in word {
            let value = self.value(part);
            let splits = matches!(part, Part::Variable { quoted: false, .. });
            let mut pieces = value.split(|c: char| splits && c.is_whitespace());
            words.last_mut().into_iter().for_each(|last| last.extend(pieces.next()));
            words.extend(pieces.map(str::to_owned));
        }
        if !word.iter().any(|part| matches!(part, Part::Quoted(_))) {
            words.retain(|word| !word.is_empty());
        }
        let has = |c| word.iter().any(|part| matches!(part, Part::Bare(text) if text.contains(c)));
        if has('{') {
            words = words.into_iter().flat_map(alternatives).collect();
            self.afford(words.iter().map(String::len).sum());
        }
        if has('~') { words.iter().map(|word| self.with_home(word)).collect() } else { words }
    }

    fn with_home(&self, word: &str) -> String {
        match word.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => self.get("HOME") + rest,
            Some(rest) if rest.starts_with('+') => self.get("PWD") + &rest[1..],
            Some(user) => format!("/home/{user}"),
            None => word.into(),
        }
    }

    fn text(&mut self, word: &Word) -> String {
        word.iter().map(|part| self.value(part)).collect()
    }

    /// Also judges the commands in it.
    fn value(&mut self, part: &Part) -> String {
        let value = match part {
            Part::Bare(text) | Part::Quoted(text) => return text.clone(),
            Part::Variable { name, .. } => self.get(name),
            Part::Opaque(inner) => {
                self.deeper(|walk| drop(walk.text(inner)));
                UNKNOWN.into()
            }
            Part::Output(items) => {
                self.subshell(items);
                self.output(items)
            }
        };
        if self.afford(value.len()) { value } else { UNKNOWN.into() }
    }

    /// What the few commands print whose output is known.
    fn output(&self, items: &[Item]) -> String {
        let [Item::Command(command)] = items else { return UNKNOWN.into() };
        match command.words.iter().map_while(bare).collect::<Vec<_>>()[..] {
            ["pwd", ..] => self.get("PWD"),
            ["git", "rev-parse", "--show-toplevel"] => self.places.workspace.clone(),
            ["mktemp", ..] => SCRATCH.into(),
            ["which", name] | ["command", "-v", name] => name.into(),
            _ => UNKNOWN.into(),
        }
    }
}

fn is_assignment(word: &Word) -> bool {
    let Some(Part::Bare(text)) = word.first() else { return false };
    let name = text.split_once('=').or(text.split_once('[')).map_or("", |(name, _)| name);
    let name = name.split(['[', '+']).next().unwrap_or_default();
    !name.is_empty()
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && word.iter().any(|part| matches!(part, Part::Bare(text) if text.contains('=')))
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
