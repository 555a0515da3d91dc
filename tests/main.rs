//! Tests that drive the real executable, with a scripted model over real HTTP.

mod support;

mod cli;
mod chat;
mod commands;
mod compaction;
mod files;
mod interrupts;
mod lsp;
mod lsp_buffers;
mod lsp_knowledge;
mod lsp_lifetime;
mod mcp;
#[cfg(target_os = "linux")]
mod sandbox;
mod search;
mod settings;
mod setup;
mod terminal;
mod turns;
mod undo;
mod web;
mod wire;
