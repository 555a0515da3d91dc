//! `workdsh setup`.

use std::path::PathBuf;

use anyhow::Result;

use crate::place::Place;
use crate::setup::{Consent, helix, neovim, vscode};

/// Wire an editor to WorkDSH. It shows the change and asks first
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  workdsh setup helix\n  workdsh setup neovim --yes\n  workdsh setup helix --remove"
)]
pub struct Arguments {
    #[command(subcommand)]
    editor: Editor,
    /// Make the change without asking
    // A global option named `yes` would also set the conversation's.
    #[arg(long = "yes", short = 'y', global = true)]
    agreed: bool,
    /// Take WorkDSH out of the editor again
    #[arg(long, global = true)]
    remove: bool,
}

#[derive(clap::Subcommand)]
enum Editor {
    /// Add the server to every language of Helix. Run it again after upgrading Helix
    #[command(
        alias = "hx",
        after_help = "Examples:\n  workdsh setup helix\n  workdsh setup helix --yes --keys --auto-save"
    )]
    Helix(helix::Extras),
    /// Install the plugin. Run it again after upgrading WorkDSH
    #[command(alias = "nvim", after_help = "Example:\n  workdsh setup neovim")]
    Neovim,
    /// Install the extension
    #[command(
        alias = "code",
        after_help = "Examples:\n  workdsh setup vscode\n  workdsh setup vscode --vsix ~/Downloads/workdsh.vsix"
    )]
    Vscode {
        /// The extension's package [default: the one beside this executable]
        #[arg(long, value_name = "FILE")]
        vsix: Option<PathBuf>,
    },
}

impl Arguments {
    pub fn run(self, _: &Place) -> Result<()> {
        let consent = if self.agreed { Consent::Given } else { Consent::Ask };
        match (self.editor, self.remove) {
            (Editor::Helix(extras), false) => helix::install(extras, consent),
            (Editor::Helix(_), true) => helix::remove(consent),
            (Editor::Neovim, false) => neovim::install(consent),
            (Editor::Neovim, true) => neovim::remove(consent),
            (Editor::Vscode { vsix }, false) => vscode::install(vsix, consent),
            (Editor::Vscode { .. }, true) => vscode::remove(consent),
        }
    }
}
