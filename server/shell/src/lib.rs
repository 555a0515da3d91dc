//! Running one command: sandbox, time-out, output cap and screening.
//!
//! A session has one [`Shell`]. The caller has it [`screen`](Shell::screen) a command line, asks
//! the user what the [`Verdict`] says must be asked, and has it [`run`](Shell::run) the command
//! with the [`Access`] that was granted. The [`Report`] holds the bounded [`Output`], the number
//! of the job if something runs on, and any [`Tampering`] that was put back.
//!
//! Screening only guards against accidents. What a command can do is decided by `sandbox`, which
//! is built at the first command. `process` sees to it that nothing outlives WorkDSH.

mod environment;
mod jobs;
mod output;
mod process;
mod running;
mod sandbox;
mod screen;
mod shell;

pub use environment::withheld;
pub use output::Output;
pub use sandbox::Tampering;
pub use screen::Verdict;
pub use shell::{Access, Ending, Report, Settings, Shell, Wait};
