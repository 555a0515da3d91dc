//! What a front end hands over: the user's words, and what the editor showed.

use std::fmt::Write;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use agent::Asking;
use files::{Problem, Workspace};
use journal::SessionId;

/// Larger texts belong in a file, which the agent reads in parts.
pub const MAX_TASK_BYTES: usize = 4 << 20;

#[derive(Clone, Debug, Default)]
pub struct Input {
    /// A task, or a slash command.
    pub text: String,
    /// The session to go on in. By default a new one starts.
    pub session: Option<SessionId>,
    /// The id that a new session gets, if it is not to be a random one.
    pub new_session: Option<SessionId>,
    pub focus: Option<Focus>,
    /// The model to switch the session to.
    pub model: Option<String>,
    pub asking: Asking,
}

impl Input {
    /// What the editor showed, if anything.
    pub(crate) fn context(&self, workspace: &Workspace, budget: usize) -> String {
        self.focus.as_ref().map(|focus| focus.describe(workspace, budget)).unwrap_or_default()
    }
}

/// Where the user was in the editor.
#[derive(Clone, Debug, Default)]
pub struct Focus {
    pub path: PathBuf,
    /// The selected lines (from 1) and their text, or those around the cursor.
    pub excerpt: Option<(RangeInclusive<u32>, String)>,
    /// With no selection, the cursor's line.
    pub cursor: Option<u32>,
    pub problems: Vec<Problem>,
}

impl Focus {
    /// As the model reads it, within `budget` bytes.
    fn describe(&self, workspace: &Workspace, budget: usize) -> String {
        let mut text = format!("File: {}", workspace.relative(&self.path));
        if let Some(line) = self.cursor {
            write!(text, "\nThe cursor is on line {line}.").ok();
        }
        // The model gets a secrets file only by asking to read it.
        if let Some((lines, code)) =
            self.excerpt.as_ref().filter(|_| !workspace.is_secret(&self.path))
        {
            let label = if self.cursor.is_some() { "Lines" } else { "Selected lines" };
            let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or_default();
            let fence = "`".repeat(3.max(longest_run + 1));
            let code = code.trim_end_matches(['\r', '\n']);
            write!(text, "\n{label} {}-{}:\n{fence}\n{code}\n{fence}", lines.start(), lines.end())
                .ok();
        }
        for Problem { line, message } in &self.problems {
            write!(text, "\nDiagnostic on line {line}: {message}").ok();
        }
        files::clip_middle(&workspace.mask(&text), budget).into_owned()
    }
}
