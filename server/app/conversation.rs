//! `workdsh` with no command: one session after another, in the terminal.

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use console::{Term, style};
use journal::Outcome;
use project::{Asking, Misuse, Project};

use crate::follow::Follower;
use crate::options::{SessionOptions, TurnOptions};
use crate::output::{self, inert};
use crate::place::Place;
use crate::terminal::{Modes, Prompt, Replies, Screen, Stop, Transcript};

/// The commands that are about this window. All others are the project's.
const OWN_COMMANDS: &[(&str, &str)] =
    &[("/new", "Start a new session"), ("/exit", "Leave, as Ctrl-D does")];
const KEYS: &str = "Tab completes `/commands` and `@paths`, and Alt-Enter starts a new line. \
    During a turn, a line that you send steers it, and Ctrl-C or Escape stops it.";

#[derive(clap::Args, Default, PartialEq)]
pub struct Conversation {
    #[command(flatten)]
    session: SessionOptions,
    #[command(flatten)]
    turn: TurnOptions,
}

impl Conversation {
    pub fn run(self, place: &Place) -> Result<ExitCode> {
        let no_terminal = "A conversation needs a terminal. In a script, use `workdsh run TASK`.";
        ensure!(
            io::stdin().is_terminal() && io::stdout().is_terminal(),
            Misuse(no_terminal.into())
        );
        let project = place.open()?;
        // A signal may end the process while the line editor has the terminal.
        let _modes = Modes::save();
        crate::block_on(async {
            let ended = async { talk(&mut self.open(&project)?).await }.await;
            project.host.shutdown().await;
            ended
        })
    }

    fn open(self, project: &Arc<Project>) -> Result<Follower> {
        let session = self.session.chosen(project)?;
        if let Some(name) = &self.turn.model {
            project.switch_model(session.as_ref(), name)?;
        }
        let choice = project.models(session.as_ref())?.into_iter().find(|choice| choice.current);
        let model =
            project.settings()?.model(choice.as_ref().map(|choice| choice.name.as_str()))?;

        let screen = Screen::new(Term::stdout());
        let place = format!("{} · {} · /help", model.name(), project.root().display());
        output::show(&format!(
            "{} {}\n\n",
            style("WorkDSH").bold().cyan(),
            style(inert(&place)).dim()
        ))?;
        // The last turn says where the session was left.
        if let Some(session) = &session
            && let Some(start) =
                project.host.journal.last(session, "turn_started")?.and_then(|start| start.seq)
        {
            let mut earlier = Transcript::new(Replies::Replayed, screen.width());
            project.host.journal.replay(session, start - 1, |record| earlier.add(&record))?;
            earlier.gap();
            output::show(&earlier.take())?;
        }
        let asking = if self.turn.yes { Asking::Yes } else { Asking::User };
        let mut follower = Follower::new(project.clone(), screen, Replies::Streamed, asking)?;
        (follower.session, follower.steerable) = (session, true);
        project.activate();
        Ok(follower)
    }
}

async fn talk(follower: &mut Follower) -> Result<ExitCode> {
    let mut prompt = Prompt::new(&follower.project, OWN_COMMANDS)?;
    let mut was_empty = false;
    while follower.stopped != Some(Stop::Process) {
        follower.catch_up()?;
        follower.transcript.gap();
        follower.settle();
        let typed = std::mem::take(&mut follower.draft.text);
        let mut reading = tokio::task::spawn_blocking(move || (prompt.read(&typed), prompt));
        let line;
        (line, prompt) = loop {
            tokio::select! {
                read = &mut reading => break read?,
                stop = follower.signals.next() => if stop == Stop::Process {
                    return Ok(crate::INTERRUPTED.into());
                }
            }
        };
        let Some(line) = line? else { return leave(follower) };
        if line.trim().is_empty() {
            if std::mem::replace(&mut was_empty, true) {
                follower.transcript.note("Type a task. Ctrl-D leaves.");
            }
            continue;
        }
        was_empty = false;
        output::show("\n")?;
        match line.trim().to_lowercase().as_str() {
            "/exit" | "/quit" | "exit" | "quit" => return leave(follower),
            "/new" => {
                follower.session = None;
                follower.transcript.note("The next task starts a new session.");
            }
            "/help" => {
                let own: String = OWN_COMMANDS
                    .iter()
                    .map(|(name, summary)| format!("- `{name}`: {summary}\n"))
                    .collect();
                follower.transcript.markdown(&format!("{}{own}\n{KEYS}", follower.project.help()));
            }
            _ => follower.send(line),
        }
        if follower.follow().await?.is_some_and(|(outcome, _)| outcome != Outcome::Done) {
            follower.transcript.note("/resume goes on from there.");
        }
    }
    Ok(crate::INTERRUPTED.into())
}

fn leave(follower: &Follower) -> Result<ExitCode> {
    if let Some(session) = &follower.session {
        output::show(
            &style(format!("`workdsh --session {session}` comes back to this session."))
                .dim()
                .to_string(),
        )?;
    }
    Ok(ExitCode::SUCCESS)
}
