//! The events of a session and their SQLite store.
//!
//! A session is an append-only list of [`Event`]s. The [`Journal`] stores them, reads them back as [`Record`]s,
//! and hands out the [`Claim`] that lets one process at a time run a session. [`database`] opens SQLite files
//! that several processes share; the forge opens its own with it.

mod claim;
pub mod database;
mod event;
mod handover;
mod listing;
mod stats;
mod store;

pub use claim::Claim;
pub use event::*;
pub use handover::Handover;
pub use listing::{Filter, SessionInfo};
use sha2::{Digest, Sha256};
pub use stats::{DayStats, ModelStats, Stats, ToolStats};
pub use store::{Journal, Kind};

/// Milliseconds since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// Names a text by its content: SHA-256 in hexadecimal.
pub fn digest(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}
