//! `workdsh doctor`.

use std::process::ExitCode;

use anyhow::Result;
use console::{Term, style};
use project::{Check, Health, Misuse};

use crate::output::{self, inert};
use crate::place::Place;
use crate::setup;
use crate::terminal::markdown::wrap;
use crate::terminal::{Screen, Signals};

const NAME_WIDTH: usize = 9;

/// Check everything, and say how to mend what is wrong
///
/// It covers settings, models, sandbox, databases, MCP servers and editors.
/// It sends each model one request of a few dozen tokens.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  workdsh doctor\n  workdsh doctor --json")]
pub struct Arguments {
    /// Print a JSON array of {name, health, detail}
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self, place: &Place) -> Result<ExitCode> {
        let mut screen = Screen::new(Term::stdout());
        let mut checks = Vec::new();
        let mut found = |check: Check| {
            if !self.json {
                screen.draw(&line(&check, screen.width()), Vec::new());
            }
            checks.push(check);
        };
        let project = place.open().or_else(|error| match place.workspace {
            // The settings that would name the workspace are broken, which the checks will say.
            None if error.is::<Misuse>() => {
                let project = Place { workspace: Some(".".into()) }.open()?;
                project.settings().err().map(|_| project).ok_or(error)
            }
            _ => Err(error),
        })?;
        found(Check::new("Workspace", Health::Ok, project.root().display()));
        let finished = crate::block_on(async {
            let finished = Signals::catch()?.unless_stopped(project.doctor(&mut found)).await;
            project.host.shutdown().await;
            Ok(finished)
        })?;
        if finished.is_none() {
            return Ok(crate::INTERRUPTED.into());
        }
        setup::checks().into_iter().for_each(found);
        if self.json {
            output::json(&checks)?;
        }
        let failed = checks.iter().any(|check| check.health == Health::Failed);
        Ok(ExitCode::from(if project.settings().is_err() { 2 } else { u8::from(failed) }))
    }
}

fn line(Check { name, health, detail }: &Check, width: usize) -> String {
    let mut lead = match health {
        Health::Ok => style('✓').green(),
        Health::Warning => style('!').yellow(),
        Health::Failed => style('✗').red(),
    }
    .to_string();
    lead += &format!(" {:NAME_WIDTH$}", style(inert(name)).bold());
    let indent = " ".repeat(NAME_WIDTH + 3);
    let text = format!("{lead} {}", inert(detail.trim_end()).replace('\n', &format!("\n{indent}")));
    text.lines().map(|line| wrap(line, indent.len(), width)).collect()
}
