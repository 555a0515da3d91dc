//! `workdsh trust`.

use anyhow::Result;

use crate::output;
use crate::place::Place;

/// Trust this project's .dsh/config.json
///
/// It may then run programs, choose the model and loosen the sandbox, so read it first.
/// The trust lapses as soon as the file changes.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  workdsh trust\n  workdsh trust --revoke")]
pub struct Arguments {
    /// Take the trust back
    #[arg(long)]
    revoke: bool,
}

impl Arguments {
    pub fn run(self, place: &Place) -> Result<()> {
        let project = place.open()?;
        let path = project.config();
        if self.revoke {
            project.distrust()?;
            return output::say(&format!("{} is not trusted.", path.display()));
        }
        let text = project.trust()?;
        output::say(&format!(
            "{}\n\nTrusted {} as shown, until it changes. `workdsh trust --revoke` takes that back.",
            text.trim_end(),
            path.display()
        ))
    }
}
