//! Judging a command line by what it would do, before it runs.
//!
//! `script` walks the parsed line, `words` expands each word as far as can be known, and
//! `programs` and `git` judge each simple command. This catches accidents; a script gets round
//! it, which is what the sandbox is for.

mod git;
mod places;
mod programs;
mod script;
#[cfg(test)]
mod tests;
mod words;

use std::path::Path;

/// From the mildest to the gravest. A command line gets the gravest verdict of its parts.
/// The text completes the sentence "It ...".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Run,
    Ask(&'static str),
    /// It cannot work in the sandbox, so a yes lets it run outside.
    AskToLeave(&'static str),
    Refuse(&'static str),
}

const UNCLEAR: Verdict = Verdict::Ask("cannot be checked before it runs");

pub(crate) fn screen(command: &str, workspace: &Path, home: &Path) -> Verdict {
    let mut walk = script::Walk::new(places::Places::new(workspace, home));
    walk.script(command);
    walk.verdict
}
