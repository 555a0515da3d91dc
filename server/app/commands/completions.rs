//! `workdsh completions`.

use anyhow::Result;
use clap::CommandFactory;

use crate::output;
use crate::place::Place;

/// Print the completions for a shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(workdsh completions bash)
  workdsh completions fish > ~/.config/fish/completions/workdsh.fish")]
pub struct Arguments {
    shell: clap_complete::Shell,
}

impl Arguments {
    pub fn run(self, _: &Place) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Cli::command(), "workdsh", &mut script);
        output::say(&String::from_utf8(script)?)
    }
}
