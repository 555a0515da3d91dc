//! The subcommands. Each is a file with its `Arguments`, whose doc comment is its help, and a line in the list below.

use std::process::{ExitCode, Termination};

use anyhow::Result;

use crate::place::Place;

mod clean;
mod completions;
mod lsp;
mod mcp;
mod resume;
mod review;
mod run;
mod schema;
mod sessions;
mod stats;
mod trust;
mod web;
mod undo;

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
    Web: web,
    Review: review,
    Undo: undo,
    Sessions: sessions,
    Stats: stats,
    Clean: clean,
    Lsp: lsp,
    Mcp: mcp,
    Trust: trust,
    Schema: schema,
    Completions: completions,
}
