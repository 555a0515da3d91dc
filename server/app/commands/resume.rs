//! `workdsh resume`.

use std::process::ExitCode;

use anyhow::Result;
use journal::SessionId;
use project::Submitted;

use crate::follow;
use crate::place::Place;

/// Go on with a turn that was interrupted, or that stopped at a limit or a question
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  workdsh resume\n  workdsh resume k7m2xq9fde --yes")]
pub struct Arguments {
    /// The session [default: this workspace's latest]
    id: Option<SessionId>,
    #[command(flatten)]
    options: follow::Options,
}

impl Arguments {
    pub fn run(self, place: &Place) -> Result<ExitCode> {
        let project = place.open()?;
        follow::turn(&project, &self.options, |asking| {
            project
                .resume(self.id.as_ref(), self.options.model.clone(), asking)
                .map(Submitted::Started)
        })
    }
}
