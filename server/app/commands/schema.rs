//! `workdsh schema`.

use anyhow::Result;

use crate::output;
use crate::place::Place;

/// Print the JSON Schema of the settings file
#[derive(clap::Args)]
#[command(after_help = "Example:\n  workdsh schema > ~/.workdsh/schema.json")]
pub struct Arguments {}

impl Arguments {
    pub fn run(self, _: &Place) -> Result<()> {
        output::say(&format!("{:#}", project::Settings::schema()))
    }
}
