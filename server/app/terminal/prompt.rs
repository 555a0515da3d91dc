//! The line editor between turns: history, pasting and completion.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use console::style;
use project::{Completion, Project};
use rustyline::completion::{Completer, Pair};
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::{Hint, Hinter};
use rustyline::history::DefaultHistory;
use rustyline::validate::Validator;
use rustyline::{Cmd, CompletionType, Config, Context, Editor, KeyCode, KeyEvent, Modifiers};

use crate::output::inert;

const HISTORY_ENTRIES: usize = 1000;
/// A longer message is a paste, which nobody recalls with an arrow key.
const MAX_ENTRY_BYTES: usize = 8 << 10;

pub struct Prompt {
    editor: Editor<Helper, DefaultHistory>,
    project: Arc<Project>,
    history: PathBuf,
}

impl Prompt {
    /// `own` are the commands that the conversation adds to the project's, each with its summary.
    pub fn new(project: &Arc<Project>, own: &'static [(&str, &str)]) -> Result<Self> {
        let config = Config::builder()
            .completion_type(CompletionType::List)
            .completion_show_all_if_ambiguous(true);
        let mut editor = Editor::with_config(config.max_history_size(HISTORY_ENTRIES)?.build())?;
        editor.set_helper(Some(Helper { project: project.clone(), own }));
        editor.bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::ALT), Cmd::Newline);
        let history = project.host.home.join("history");
        // There is none at first.
        editor.load_history(&history).ok();
        Ok(Self { editor, project: project.clone(), history })
    }

    /// Waits for a message, which starts as `typed`. Nothing at the end of input.
    pub fn read(&mut self, typed: &str) -> Result<Option<String>> {
        let prompt = ("› ", format!("{} ", style('›').cyan().bold()));
        let line = match self.editor.readline_with_initial(&prompt, (&inert(typed), "")) {
            Err(ReadlineError::Interrupted) => String::new(),
            Err(ReadlineError::Eof) => return Ok(None),
            line => line?,
        };
        if !line.trim().is_empty() && line.len() <= MAX_ENTRY_BYTES {
            self.remember(&line).unwrap_or_else(|error| tracing::debug!("No history: {error:#}"));
        }
        Ok(Some(line))
    }

    fn remember(&mut self, line: &str) -> Result<()> {
        if !self.project.settings()?.keys().iter().any(|key| line.contains(key)) {
            self.editor.add_history_entry(line)?;
            self.project.host.journal.make_folder()?;
            self.editor.append_history(&self.history)?;
        }
        Ok(())
    }
}

struct Helper {
    project: Arc<Project>,
    own: &'static [(&'static str, &'static str)],
}

impl Helper {
    fn completions(&self, typed: &str) -> Vec<Completion> {
        let own = self.own.iter().filter(|(name, _)| !typed.is_empty() && name.starts_with(typed));
        let own = own.map(|(name, summary)| Completion {
            text: name.to_string(),
            detail: summary.to_string(),
        });
        self.project.complete(typed).into_iter().chain(own).collect()
    }
}

impl Completer for Helper {
    type Candidate = Pair;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        let typed = &line[..cursor];
        let pair = |Completion { text, detail }| Pair {
            display: inert(format!("{text:18} {detail}").trim_end()).into(),
            replacement: inert(&text).into(),
        };
        let start = typed.trim_end_matches(|character: char| !character.is_whitespace()).len();
        Ok((start, self.completions(typed).into_iter().map(pair).collect()))
    }
}

/// The rest of a command's name, and what the command does.
struct Suggestion {
    rest: String,
    display: String,
}

impl Hint for Suggestion {
    fn display(&self) -> &str {
        &self.display
    }

    fn completion(&self) -> Option<&str> {
        Some(&self.rest)
    }
}

impl Hinter for Helper {
    type Hint = Suggestion;

    fn hint(&self, line: &str, cursor: usize, _: &Context<'_>) -> Option<Suggestion> {
        let is_name =
            line.starts_with('/') && cursor == line.len() && !line.contains(char::is_whitespace);
        let [Completion { text, detail }] =
            is_name.then(|| self.completions(line))?.try_into().ok()?;
        let rest = inert(text.strip_prefix(line)?).into_owned();
        Some(Suggestion { display: format!("{rest}  {}", inert(&detail)), rest })
    }
}

impl Highlighter for Helper {
    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        style(hint).dim().to_string().into()
    }
}

impl Validator for Helper {}

impl rustyline::Helper for Helper {}
