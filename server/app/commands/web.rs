//! `workdsh web`.

use anyhow::Result;

use crate::output;
use crate::place::Place;
use crate::terminal::Signals;

/// Serve the web page: tasks, the forge, the wiki and usage
///
/// The address is the first line of the output. It holds a token that lets whoever has it run commands as you.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  workdsh web\n  workdsh web --port 8420")]
pub struct Arguments {
    /// The port on 127.0.0.1; 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 0)]
    port: u16,
}

impl Arguments {
    pub fn run(self, place: &Place) -> Result<()> {
        let project = place.open()?;
        crate::block_on(async {
            let mut signals = Signals::catch()?;
            output::say(&web::serve(project.clone(), self.port).await?)?;
            output::note("Open that address in a browser. Ctrl-C stops WorkDSH.");
            project.activate();
            signals.next().await;
            project.host.shutdown().await;
            Ok(())
        })
    }
}
