//! The command line. It only wires and draws: the work is `project`'s.
//!
//! Each subcommand is a file in [`commands`]. The [`conversation`] and a [`single`] turn both [`follow`] events
//! and draw them with [`terminal`]. Whatever a model, a tool or a file wrote is made [`output::inert`] before it is printed.

mod commands;
mod conversation;
mod follow;
mod options;
mod output;
mod piped;
mod place;
mod setup;
mod single;
mod terminal;

use std::process::ExitCode;

use clap::Parser;
use conversation::Conversation;
use project::Misuse;
use tracing::level_filters::LevelFilter;

/// The exit status at a limit or a question.
const STOPPED: u8 = 3;
const INTERRUPTED: u8 = 130;

/// A coding agent that lives in your editor and learns your project.
///
/// With no command, it starts a conversation in the terminal.
#[derive(Parser)]
#[command(
    name = "workdsh",
    version,
    after_help = "\
Examples:
  workdsh                             talk to the agent
  workdsh run \"Fix the failing test\"  do one task
  workdsh setup helix                 use it in an editor

Exit status: 0 done, 1 failed, 2 usage or settings, 3 stopped at a limit or
a question, 130 interrupted."
)]
struct Cli {
    #[command(subcommand)]
    command: Option<commands::Command>,
    #[command(flatten)]
    conversation: Conversation,
    #[command(flatten)]
    place: place::Place,
}

fn main() -> ExitCode {
    let Cli { command, conversation, place } = Cli::parse();
    let level = std::env::var("WORKDSH_LOG").ok().and_then(|level| level.parse().ok());
    tracing_subscriber::fmt()
        .with_max_level(level.unwrap_or(LevelFilter::WARN))
        .with_writer(|| output::Log)
        .init();
    let ended = match command {
        None => conversation.run(&place),
        Some(command) if conversation == Conversation::default() => command.run(&place),
        Some(_) => {
            Err(Misuse("Put the options after the command, as in `workdsh run --yes TASK`.".into())
                .into())
        }
    };
    ended.unwrap_or_else(|error| {
        if output::is_unread(&error) {
            return ExitCode::SUCCESS;
        }
        output::note(&format!("workdsh: {error:#}"));
        ExitCode::from(if error.is::<Misuse>() { 2 } else { 1 })
    })
}

/// Runs `work` on this thread, with two more for the tasks that it spawns.
fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let result = runtime.block_on(work);
    // Dropping it would wait for every blocked thread, such as one that reads stdin.
    runtime.shutdown_background();
    result
}
