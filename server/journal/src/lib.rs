//! The events of a session and their SQLite store.

mod event;

pub use event::*;
