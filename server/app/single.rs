//! A single turn, as `run` and `resume` show it: the answer on stdout, and all else on stderr.

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use console::Term;
use journal::Outcome;
use project::{Asking, Project, Submitted};

use crate::follow::Follower;
use crate::options::TurnOptions;
use crate::terminal::{Modes, Replies, Screen};
use crate::{INTERRUPTED, STOPPED, output, piped};

/// How long a finished task waits for the forge. What is not done by then is done the next time.
const FORGE_WAIT: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Single {
    /// Print every event as a line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    turn: TurnOptions,
}

impl Single {
    /// `start` is given the model, and who answers questions.
    pub fn run(
        self,
        project: &Arc<Project>,
        start: impl FnOnce(Option<String>, Asking) -> Result<Submitted>,
    ) -> Result<ExitCode> {
        crate::block_on(async {
            let ended = self.show(project, start).await;
            project.host.shutdown().await;
            ended
        })
    }

    async fn show(
        self,
        project: &Arc<Project>,
        start: impl FnOnce(Option<String>, Asking) -> Result<Submitted>,
    ) -> Result<ExitCode> {
        let is_watched = !self.json && io::stderr().is_terminal();
        let asking = match self.turn.yes {
            true => Asking::Yes,
            false if is_watched && !piped::is_null() && Modes::save().is_some() => Asking::User,
            false => Asking::Nobody,
        };
        // When both streams are the terminal, the answer is drawn as it comes.
        let streams = is_watched && io::stdout().is_terminal();
        let (terminal, replies) = if streams {
            (Term::stdout(), Replies::Streamed)
        } else {
            (Term::stderr(), Replies::Interim)
        };
        let screen = if self.json { Screen::plain(terminal) } else { Screen::new(terminal) };
        let mut follower = Follower::new(project.clone(), screen, replies, asking)?;
        follower.json = self.json;

        match start(self.turn.model, asking)? {
            Submitted::Command(answer) => {
                let Some(answer) = follower.signals.unless_stopped(answer).await.transpose()?
                else {
                    return Ok(INTERRUPTED.into());
                };
                let reply = serde_json::json!({"type": "command_reply", "text": answer});
                if self.json {
                    output::json(&reply)?
                } else {
                    output::say(&answer)?
                }
                return Ok(ExitCode::SUCCESS);
            }
            turn => follower.track(turn),
        }
        let (outcome, text) = match follower.follow().await {
            Err(error) if !output::is_unread(&error) => return Err(error),
            ending => {
                ending.unwrap_or_default().unwrap_or((Outcome::Cancelled, "Cancelled.".into()))
            }
        };
        match outcome {
            Outcome::Done if self.json || streams => {}
            Outcome::Done => output::say(&text)?,
            _ if self.json => output::note(&text),
            _ => {}
        }
        if let Some(session) = follower.session.as_ref().filter(|_| outcome != Outcome::Done) {
            let how =
                if outcome == Outcome::Question { " at a terminal, or with --yes" } else { "" };
            output::note(&format!("To go on, run `workdsh resume {session}`{how}."));
        }
        if outcome != Outcome::Cancelled && project.host.distilling() {
            let seconds = FORGE_WAIT.as_secs();
            output::note(&format!(
                "Adding to the wiki, for up to {seconds} s. Ctrl-C leaves that for next time."
            ));
            follower.signals.unless_stopped(project.host.settle(FORGE_WAIT)).await;
            follower.catch_up()?;
        }
        Ok(ExitCode::from(match outcome {
            Outcome::Done => 0,
            Outcome::Failed => 1,
            Outcome::Limit | Outcome::Question => STOPPED,
            Outcome::Cancelled => INTERRUPTED,
        }))
    }
}
