//! Drawing on a terminal, and listening to it.

pub mod figures;
mod signals;

pub use signals::Signals;
