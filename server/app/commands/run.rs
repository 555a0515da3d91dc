//! `workdsh run`.

use std::process::ExitCode;

use anyhow::Result;
use project::Input;

use crate::options::SessionOptions;
use crate::piped;
use crate::place::Place;
use crate::single::Single;

/// Do one task: the answer goes to stdout, and progress to stderr
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  workdsh run \"Fix the failing test\"
  workdsh run release.md --yes
  make 2>&1 | workdsh run \"Why does this fail?\"
  workdsh run --continue \"Now add a test\"")]
pub struct Arguments {
    /// What to do, or a Markdown file that says it. Piped input is added; a last `-` waits for it
    task: Vec<String>,
    #[command(flatten)]
    session: SessionOptions,
    #[command(flatten)]
    single: Single,
}

impl Arguments {
    pub fn run(mut self, place: &Place) -> Result<ExitCode> {
        let project = place.open()?;
        let session = self.session.chosen(&project)?;
        let expects_input = self.task.pop_if(|word| word == "-").is_some();
        let task = project.task_text(&self.task.join(" "))?;
        let input = piped::read(expects_input)?;
        let text = match (task.trim(), input.trim()) {
            (text, "") | ("", text) => text.to_owned(),
            (task, _) => format!("{task}\n\n<stdin>\n{}\n</stdin>", input.trim_end()),
        };
        self.single.run(&project, |model, asking| {
            project.submit(Input { text, session, model, asking, ..Input::default() })
        })
    }
}
