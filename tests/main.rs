//! Tests that drive the real executable, with a scripted model over real HTTP.

mod support;

mod commands;
mod files;
mod mcp;
mod search;
mod compaction;
mod interrupts;
mod mcp;
mod settings;
mod turns;
mod wire;
