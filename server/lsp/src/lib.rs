//! The language server: the only crate that knows LSP types.
//!
//! What comes in is handled in `requests`, a file each, and in `commands`. A handler converts, calls `project` and
//! converts back; none waits for a model or a command.
//!
//! What goes out starts as an event of `project`. `events` hands each to a plugin, and draws it with what any client
//! has: `progress`, `marks` (diagnostics), a `chat` buffer, or a message or document (`answers`).
//!
//! `buffers` mirrors the editor's text, `editor` lets the agent read and change it, and `link` is the wire to the editor.

mod answers;
mod buffer;
mod buffers;
mod chat;
mod commands;
mod editor;
mod events;
mod folders;
mod knowledge;
mod lifetime;
mod link;
mod marks;
mod position;
mod progress;
mod requests;
mod server;

pub use lifetime::serve;
pub use server::Dashboard;
