//! `workdsh review`.

use anyhow::Result;
use journal::SessionId;

use crate::output;
use crate::place::Place;
use crate::terminal::markdown::diff;

/// Show the last turn's edits as one diff
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  workdsh review\n  workdsh review k7m2xq9fde | less")]
pub struct Arguments {
    /// The session [default: this workspace's latest]
    id: Option<SessionId>,
}

impl Arguments {
    pub fn run(self, place: &Place) -> Result<()> {
        let review = place.open()?.review(self.id.as_ref())?;
        if review.files.is_empty() {
            output::note(&review.to_string());
        }
        review.files.iter().try_for_each(|file| output::show(&diff(&file.diff)))
    }
}
