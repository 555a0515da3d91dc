//! `workdsh resume`.

use std::process::ExitCode;

use anyhow::Result;
use journal::SessionId;
use project::Submitted;

use crate::place::Place;
use crate::single::Single;

/// Go on with a turn that was interrupted or had to stop
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  workdsh resume\n  workdsh resume k7m2xq9fde --yes")]
pub struct Arguments {
    /// The session [default: this workspace's latest]
    id: Option<SessionId>,
    #[command(flatten)]
    single: Single,
}

impl Arguments {
    pub fn run(self, place: &Place) -> Result<ExitCode> {
        let project = place.open()?;
        self.single.run(&project, |model, asking| {
            project.resume(self.id.as_ref(), model, asking).map(Submitted::Started)
        })
    }
}
