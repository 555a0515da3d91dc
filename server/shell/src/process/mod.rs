//! Starting the system's shell, and ending all that it started.

use std::path::Path;

use crate::environment::Environment;

#[cfg(unix)]
mod unix;
#[cfg(unix)]
mod warden;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(crate) use unix::{Child, Leader, Processes, Reader, reader};
#[cfg(windows)]
pub(crate) use windows::{Child, Processes, Reader, reader};

/// One command, about to start.
pub(crate) struct Launch<'a> {
    pub command: &'a str,
    pub folder: &'a Path,
    pub environment: Environment,
    /// Takes both its output and its error stream, so that their lines keep their order.
    pub output: std::io::PipeWriter,
}
