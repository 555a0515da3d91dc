//! Following a turn to its end.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use journal::{Event, Outcome};
use project::{Asking, Project, Submitted};

use crate::output;

// How a turn runs and is shown. A doc comment here would become the help of each command that has these options.
#[derive(clap::Args)]
pub struct Options {
    /// Print every event as a line of JSON
    #[arg(long)]
    json: bool,
    /// Use this model: a name under `models` in the settings
    #[arg(long, short, value_name = "NAME")]
    pub model: Option<String>,
    /// Answer every question with yes; the sandbox stays on for all that does not ask
    #[arg(long, short)]
    yes: bool,
}

/// Starts a turn, and shows it until it ends.
pub fn turn(
    project: &Arc<Project>,
    options: &Options,
    start: impl FnOnce(Asking) -> Result<Submitted>,
) -> Result<ExitCode> {
    crate::block_on(async {
        let ended = follow(project, options, start).await;
        project.host.shutdown().await;
        ended
    })
}

async fn follow(
    project: &Arc<Project>,
    options: &Options,
    start: impl FnOnce(Asking) -> Result<Submitted>,
) -> Result<ExitCode> {
    let mut updates = project.host.subscribe();
    let mut signals = crate::terminal::Signals::catch()?;
    if let Submitted::Command(answer) =
        start(if options.yes { Asking::Yes } else { Asking::Nobody })?
    {
        output::say(&answer.await?)?;
        return Ok(ExitCode::SUCCESS);
    }
    loop {
        let record = tokio::select! {
            update = updates.recv() => update.context("The turn vanished")?.record,
            _ = signals.next() => {
                project.cancel(None);
                continue;
            }
        };
        match &record.event {
            _ if options.json => output::json(&record)?,
            Event::ToolStarted { title: text, .. } | Event::Notice { text } => output::note(text),
            Event::TurnEnded { outcome: Outcome::Done, text, .. } => output::say(text)?,
            Event::TurnEnded { text, .. } => output::note(text),
            _ => {}
        }
        if let Event::TurnEnded { outcome, .. } = record.event {
            return Ok(ExitCode::from(match outcome {
                Outcome::Done => 0,
                Outcome::Failed => 1,
                Outcome::Limit | Outcome::Question => 3,
                Outcome::Cancelled => 130,
            }));
        }
    }
}
