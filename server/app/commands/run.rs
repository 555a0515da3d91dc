//! `workdsh run`.

use std::process::ExitCode;

use anyhow::Result;
use journal::SessionId;
use project::Input;

use crate::place::Place;
use crate::{follow, piped};

/// Do one task: the answer goes to stdout, and progress to stderr
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  workdsh run \"Fix the failing test\"
  workdsh run release.md --yes
  make 2>&1 | workdsh run \"Why does this fail?\"
  workdsh run --continue \"Now add a test\"")]
pub struct Arguments {
    /// What to do, or a Markdown file that says it. Piped input is added; `-` waits for it however long it takes
    task: Vec<String>,
    /// Go on in this session
    #[arg(long, short, value_name = "ID")]
    session: Option<SessionId>,
    /// Go on in this workspace's latest session
    #[arg(long = "continue", short = 'c', conflicts_with = "session")]
    latest: bool,
    #[command(flatten)]
    options: follow::Options,
}

impl Arguments {
    pub fn run(mut self, place: &Place) -> Result<ExitCode> {
        let project = place.open()?;
        let goes_on = self.latest || self.session.is_some();
        let session = goes_on
            .then(|| project.session(self.session.as_ref()))
            .transpose()?
            .map(|session| session.id);
        let expects_input = self.task.pop_if(|word| word == "-").is_some();
        let task = project.task_text(&self.task.join(" "))?;
        let input = piped::read(expects_input)?;
        let text = match (task.trim(), input.trim()) {
            (text, "") | ("", text) => text.to_owned(),
            (task, _) => format!("{task}\n\n<stdin>\n{}\n</stdin>", input.trim_end()),
        };
        let model = self.options.model.clone();
        follow::turn(&project, &self.options, |asking| {
            project.submit(Input { text, session, model, asking, ..Input::default() })
        })
    }
}
