//! `workdsh undo`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use journal::SessionId;

use crate::output;
use crate::place::Place;

/// Take back the last turn's edits, and keep what you changed since
///
/// Run it again for the turn before. It does not cover what commands did.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  workdsh undo\n  workdsh undo k7m2xq9fde --file src/main.rs")]
pub struct Arguments {
    /// The session [default: this workspace's latest]
    id: Option<SessionId>,
    /// Only the edits to this file
    #[arg(long, value_name = "PATH")]
    file: Option<PathBuf>,
}

impl Arguments {
    pub fn run(self, place: &Place) -> Result<ExitCode> {
        let project = place.open()?;
        // A path that is not from here is from the workspace, as `review` shows it.
        let file = self
            .file
            .map(|path| path.canonicalize().unwrap_or(path).to_string_lossy().into_owned());
        let undone = crate::block_on(project.undo(self.id.as_ref(), file.as_deref()))?;
        output::say(&undone.to_string())?;
        Ok(if undone.kept.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
