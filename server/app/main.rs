//! The command line. It only wires and draws: the work is `project`'s.
//!
//! Each subcommand is a file in [`commands`]. Those that run a turn hand it to [`follow`], which draws its events
//! with [`terminal`]. Whatever a model, a tool or a file wrote is made [`output::inert`] before it is printed.

mod commands;
mod follow;
mod output;
mod piped;
mod place;
mod terminal;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::Parser;
use project::Misuse;
use tracing::level_filters::LevelFilter;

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

Exit status: 0 done, 1 failed, 2 usage or settings, 3 stopped at a limit or a question, 130 interrupted."
)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    #[command(flatten)]
    place: place::Place,
}

fn main() -> ExitCode {
    let Cli { command, place } = Cli::parse();
    let level = std::env::var("WORKDSH_LOG").ok().and_then(|level| level.parse().ok());
    tracing_subscriber::fmt()
        .with_max_level(level.unwrap_or(LevelFilter::WARN))
        .with_writer(|| output::Log)
        .init();
    command.run(&place).unwrap_or_else(|error| {
        // The reader has seen all that it wanted, as `head` does.
        if error
            .downcast_ref()
            .is_some_and(|output::Unwritten(error)| error.kind() == ErrorKind::BrokenPipe)
        {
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
