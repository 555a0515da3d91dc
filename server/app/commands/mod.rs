//! The subcommands. Each is a file with its `Arguments`, whose doc comment is its help, and a line in the list below.

use std::process::{ExitCode, Termination};

use anyhow::Result;

use crate::place::Place;

mod clean;
mod completions;
mod doctor;
mod forge;
mod lsp;
mod mcp;
mod resume;
mod review;
mod run;
mod schema;
mod search;
mod sessions;
mod setup;
mod stats;
mod trust;
mod undo;
mod web;

/// `Arguments::run(self, &Place)` returns `Result<()>` or `Result<ExitCode>`.
macro_rules! commands {
    ($($name:ident: $module:ident,)*) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($name($module::Arguments),)*
        }

        impl Command {
            pub fn run(self, place: &Place) -> Result<ExitCode> {
                match self {
                    $(Self::$name(arguments) => arguments.run(place).map(Termination::report),)*
                }
            }
        }
    };
}

// In the order of `--help`.
commands! {
    Run: run,
    Resume: resume,
    Review: review,
    Undo: undo,
    Sessions: sessions,
    Stats: stats,
    Clean: clean,
    Search: search,
    Forge: forge,
    Web: web,
    Lsp: lsp,
    Mcp: mcp,
    Setup: setup,
    Doctor: doctor,
    Trust: trust,
    Schema: schema,
    Completions: completions,
}
