//! The agent loop and its tools.
//!
//! A [`Turn`] asks the model, runs its calls and goes round again. All that it knows is the [`History`], which is
//! folded from the events that it records through its [`Session`]. A front end reaches a running turn through its
//! [`Control`]. The built-in [`tools`] and those of MCP servers are each a [`Tool`].

mod calls;
mod compaction;
mod control;
mod history;
pub mod mcp;
mod nudge;
mod session;
mod tool;
pub mod tools;
mod turn;

pub use calls::one_line;
pub use control::{Asking, Control};
pub use history::History;
pub use model::ToolSpec;
pub use session::{Session, key_mark};
pub use tool::{Context, Output, Tool, ToolSource, parse, spec};
pub use turn::{Turn, result_budget};

/// The start of every session's instructions.
pub const SYSTEM_PROMPT: &str = include_str!("prompts/system.md");
