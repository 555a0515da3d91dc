//! Judging a command line by what it would do, before it runs.
//!
//! `syntax` and `quoting` parse the line, `walk` expands its words as far as can be known,
//! `wrappers` sees through commands that run others, and `programs` and `git` judge what is left.
//! This catches accidents; a script gets round it, which is what the sandbox is for.

mod arguments;
mod git;
mod places;
mod programs;
mod quoting;
mod syntax;
#[cfg(test)]
mod tests;
mod walk;
mod wrappers;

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

/// Stands for text that is only known when the command runs. No command line holds it.
const UNKNOWN: char = '\0';

/// What `mktemp` and `$TMPDIR` stand for: any folder that is safe to remove.
const SCRATCH: &str = "/tmp/scratch/folder";

pub(crate) fn screen(command: &str, workspace: &Path, home: &Path) -> Verdict {
    let mut walk = walk::Walk::new(places::Places::new(workspace, home));
    walk.script(command);
    walk.verdict
}
