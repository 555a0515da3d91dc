//! The signals that stop a turn.

use std::io;

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stop {
    /// Ctrl-C.
    Turn,
    /// The process is told to end, or has lost its terminal.
    Process,
}

#[cfg(unix)]
pub struct Signals([Signal; 3]);

#[cfg(unix)]
impl Signals {
    /// From now on they no longer end the process.
    pub fn catch() -> io::Result<Self> {
        Ok(Self([
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
            signal(SignalKind::hangup())?,
        ]))
    }

    pub async fn next(&mut self) -> Stop {
        let [interrupt, terminate, hangup] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => Stop::Turn,
            _ = terminate.recv() => Stop::Process,
            _ = hangup.recv() => Stop::Process,
        }
    }
}

#[cfg(windows)]
pub struct Signals(tokio::signal::windows::CtrlC, tokio::signal::windows::CtrlClose);

#[cfg(windows)]
impl Signals {
    pub fn catch() -> io::Result<Self> {
        Ok(Self(tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_close()?))
    }

    pub async fn next(&mut self) -> Stop {
        tokio::select! {
            _ = self.0.recv() => Stop::Turn,
            _ = self.1.recv() => Stop::Process,
        }
    }
}

impl Signals {
    /// Drops `work` if a signal comes first.
    pub async fn unless_stopped<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            result = work => Some(result),
            _ = self.next() => None,
        }
    }
}
