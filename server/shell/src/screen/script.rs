//! Finding every simple command in a parsed command line, and the folder that it runs in.

use std::collections::HashMap;
use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::places::{Places, is_disk, join};
use super::words::{SCRATCH, UNKNOWN};
use super::{UNCLEAR, Verdict};

/// Bounds the stack. Each link of a chain of `&&` is a level.
const MAX_DEPTH: usize = 200;

/// Bounds the scripts within scripts: `sh -c`, `eval` and their like.
const MAX_SCRIPTS: usize = 64;

/// The parser reports once in a hundred steps. A real command line needs a few for each byte.
const MAX_PARSER_REPORTS: usize = 5000;

/// What a subshell gets a copy of.
#[derive(Clone)]
pub(super) struct Scope {
    pub variables: HashMap<String, String>,
}

pub(super) struct Walk {
    pub places: Places,
    pub scope: Scope,
    pub verdict: Verdict,
    /// What the command before a pipe writes, if that is known.
    pub piped: Option<String>,
    depth: usize,
    scripts: usize,
    reports: usize,
}

impl Walk {
    pub fn new(places: Places) -> Self {
        let known = [("HOME", &*places.home), ("PWD", &*places.workspace), ("TMPDIR", SCRATCH)];
        let scope =
            Scope { variables: known.map(|(name, value)| (name.into(), value.into())).into() };
        Self { places, scope, verdict: Verdict::Run, piped: None, depth: 0, scripts: 0, reports: 0 }
    }

    pub fn note(&mut self, verdict: Verdict) {
        self.verdict = self.verdict.max(verdict);
    }

    pub fn set(&mut self, name: &str, value: String) {
        self.scope.variables.insert(name.into(), value);
    }

    /// The absolute form of a path in the command.
    pub fn path(&self, path: &str) -> String {
        join(&self.lookup("PWD"), path)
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
        let outer = self.scope.clone();
        part(self);
        self.scope = outer;
    }

    pub fn script(&mut self, source: &str) {
        self.scripts += 1;
        // Bash joins such lines before it looks for words; the parser would see two words.
        let source =
            source.replace(UNKNOWN, "${unknown}").replace("\\\\", "__").replace("\\\n", "");
        let tree = if self.scripts <= MAX_SCRIPTS { self.parse(&source) } else { None };
        let Some(tree) = tree else { return self.note(UNCLEAR) };
        if tree.root_node().has_error() {
            self.note(UNCLEAR);
        }
        self.visit(tree.root_node(), &source);
    }

    fn parse(&mut self, source: &str) -> Option<Tree> {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
        let mut report = |_: &ParseState| {
            self.reports += 1;
            if self.reports < MAX_PARSER_REPORTS {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        };
        let options = ParseOptions::new().progress_callback(&mut report);
        let mut read = |at: usize, _| source.as_bytes().get(at..).unwrap_or_default();
        parser.parse_with_options(&mut read, None, Some(options))
    }

    fn visit(&mut self, node: Node, source: &str) {
        self.deeper(|walk| match node.kind() {
            "subshell" | "command_substitution" | "process_substitution" => {
                walk.apart(|walk| walk.children(node, source));
            }
            "command" => walk.simple_command(node, &[], source),
            "redirected_statement" => walk.redirected(node, source),
            _ => {
                walk.enter(node, source);
                walk.children(node, source);
            }
        });
    }

    fn children(&mut self, node: Node, source: &str) {
        node.named_children(&mut node.walk()).for_each(|child| self.visit(child, source));
    }

    fn enter(&mut self, node: Node, source: &str) {
        let field = |name| node.child_by_field_name(name);
        let name =
            field("name").or(field("variable")).map_or("", |name| &source[name.byte_range()]);
        match node.kind() {
            "variable_assignment" => {
                self.set(
                    name,
                    field("value").map(|value| self.text(value, source)).unwrap_or_default(),
                );
            }
            "for_statement" => {
                let mut cursor = node.walk();
                let values = node.children_by_field_name("value", &mut cursor);
                let values = values.flat_map(|value| self.words(value, source));
                let gravest = values.max_by_key(|value| self.places.wiping(&self.path(value)));
                self.set(name, gravest.unwrap_or(UNKNOWN.into()));
            }
            "function_definition" => {
                let body: String = source[node.byte_range()].split_whitespace().collect();
                if body.contains(&format!("{name}|{name}&")) {
                    self.note(Verdict::Refuse("is a fork bomb"));
                }
            }
            "file_redirect" if source[node.byte_range()].contains('>') => {
                let file = field("destination").map(|file| self.path(&self.text(file, source)));
                if is_disk(&file.unwrap_or_default()) {
                    self.note(Verdict::Refuse("would overwrite a disk"));
                }
            }
            _ => {}
        }
    }

    /// The parser hangs the redirections of a list's last command on the whole list.
    fn redirected(&mut self, node: Node, source: &str) {
        let parts: Vec<_> = node.named_children(&mut node.walk()).collect();
        let Some((&(mut last), redirects)) = parts.split_first() else { return };
        while matches!(last.kind(), "list" | "pipeline" | "negated_command") {
            let members: Vec<_> = last.named_children(&mut last.walk()).collect();
            let Some((&end, before)) = members.split_last() else { break };
            before.iter().for_each(|&member| self.visit(member, source));
            last = end;
        }
        if last.kind() == "command" {
            self.simple_command(last, redirects, source);
        } else {
            self.visit(last, source);
        }
        redirects.iter().for_each(|&redirect| self.visit(redirect, source));
    }

    fn simple_command(&mut self, node: Node, redirects: &[Node], source: &str) {
        let mut input =
            self.piped.take().filter(|_| source[..node.start_byte()].trim_end().ends_with('|'));
        // A variable that is set for one command does not change that command's own words.
        let (mut words, mut cursor) = (Vec::new(), node.walk());
        for part in node.named_children(&mut cursor).chain(redirects.iter().copied()) {
            match part.kind() {
                "variable_assignment" | "comment" => {}
                "command_name" => {
                    words.extend(part.child(0).iter().flat_map(|&name| self.words(name, source)))
                }
                "file_redirect" | "heredoc_redirect" | "herestring_redirect" => {
                    self.redirect(part, source, &mut words, &mut input);
                }
                _ => words.extend(self.words(part, source)),
            }
        }
        self.apart(|walk| walk.children(node, source));
        self.piped = None;
        self.command(&words, input.as_deref());
    }

    /// The parser takes the arguments after a redirection for a part of it.
    fn redirect(
        &self,
        node: Node,
        source: &str,
        words: &mut Vec<String>,
        input: &mut Option<String>,
    ) {
        let (mut first, mut second) = (node.walk(), node.walk());
        let late = node.children_by_field_name("destination", &mut first).skip(1);
        let late = late.chain(node.children_by_field_name("argument", &mut second));
        words.extend(late.flat_map(|word| self.words(word, source)));
        for part in node.named_children(&mut node.walk()) {
            if part.kind() == "heredoc_body" {
                *input = Some(source[part.byte_range()].into());
            } else if node.kind() == "herestring_redirect" {
                *input = Some(self.text(part, source));
            }
        }
    }
}
