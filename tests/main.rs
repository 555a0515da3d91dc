//! Tests that drive the real executable, with a scripted model over real HTTP.

mod support;

mod chat;
mod cli;
mod commands;
mod compaction;
mod editors;
mod files;
mod forge;
mod helix;
mod interrupts;
mod lsp;
mod lsp_buffers;
mod lsp_clients;
mod lsp_knowledge;
mod lsp_lifetime;
mod mcp;
mod neovim;
mod recall;
#[cfg(target_os = "linux")]
mod sandbox;
mod search;
mod settings;
mod setup;
mod terminal;
mod turns;
mod undo;
mod vscode;
mod web;
mod wire;
