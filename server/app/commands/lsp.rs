//! `workdsh lsp`.

use anyhow::Result;
use project::Host;

use crate::place::Place;

/// Run the language server, on stdio. Editors start this
#[derive(clap::Args)]
#[command(after_help = "Example, as the server's command in an editor:\n  workdsh lsp")]
pub struct Arguments {
    /// Accepted because some editors add it: there is no other transport
    #[arg(long)]
    stdio: bool,
}

impl Arguments {
    pub fn run(self, place: &Place) -> Result<()> {
        let dashboard: lsp::Dashboard = |project| Box::pin(web::serve(project, 0));
        crate::block_on(async {
            lsp::serve(Host::new()?, place.workspace.clone(), dashboard).await
        })
    }
}
