//! `workdsh forge`.

use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use crate::output;
use crate::place::Place;
use crate::terminal::Signals;
use crate::terminal::figures::count;

/// See and drive the forge, which writes the wiki and skills
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  workdsh forge status\n  workdsh forge run")]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Count the turns in the queue, the pages and the skills
    #[command(after_help = "Example:\n  workdsh forge status --json")]
    Status,
    /// Check the forge's settings, database and pages
    #[command(after_help = "Example:\n  workdsh forge doctor")]
    Doctor,
    /// Distil all that is pending now, and wait for it
    #[command(after_help = "Example:\n  workdsh forge run")]
    Run,
    /// Queue the turns that failed again
    #[command(after_help = "Example:\n  workdsh forge retry && workdsh forge run")]
    Retry,
    /// Delete a page or a skill
    #[command(after_help = "Example:\n  workdsh forge forget fix-flaky-login-test")]
    Forget {
        /// Its file's name without .md, or its skill's name
        id: String,
    },
}

impl Arguments {
    pub fn run(self, place: &Place) -> Result<ExitCode> {
        let project = place.open()?;
        match self.action.as_ref().unwrap_or(&Action::Status) {
            Action::Status => {
                let status = project.forge_status()?;
                self.print(&status, &status.to_string(), 0)
            }
            Action::Doctor => {
                let report = project.forge_doctor()?;
                self.print(&report, &report.to_string(), u8::from(!report.ok))
            }
            Action::Run => {
                let dead_before = project.forge_status()?.dead_letter;
                let status = crate::block_on(async {
                    let status = Signals::catch()?.unless_stopped(project.forge_run()).await;
                    project.host.shutdown().await;
                    status.transpose()
                })?;
                let Some(status) = status else { return Ok(crate::INTERRUPTED.into()) };
                let failed = status.waiting > 0 || status.dead_letter > dead_before;
                self.print(
                    &status,
                    &status.to_string(),
                    if status.at_limit { crate::STOPPED } else { failed.into() },
                )
            }
            Action::Retry => {
                let turns = project.forge_retry()?;
                let text = format!(
                    "Queued {} again. `workdsh forge run` distils now.",
                    count(turns, "turn")
                );
                self.print(&json!({"queued": turns}), &text, 0)
            }
            Action::Forget { id } => {
                project.forget(id)?;
                self.print(&json!({"forgotten": id}), &format!("Forgot {id}."), 0)
            }
        }
    }

    fn print(&self, value: &impl Serialize, text: &str, status: u8) -> Result<ExitCode> {
        if self.json { output::json(value) } else { output::say(text) }.map(|()| status.into())
    }
}
