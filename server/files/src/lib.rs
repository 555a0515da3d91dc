//! Workspace paths, reading, searching and text edits.
//!
//! A [`Workspace`] is one project's folder together with its [`Editor`]. It says which paths need
//! the user's yes ([`Guard`]), masks the values of secrets files, searches ([`Query`]), and reads
//! and changes each file through its owner: the editor if it is open there, else the disk.
//!
//! Below it are plain functions: [`read_text`] and [`write_atomic`] for the disk, [`replace`] and
//! [`rewrite`] to work out an edit, [`splices`], [`unified_diff`] and [`merge`] to compare texts,
//! and [`clip`] to bound them. Nothing here knows of models, sessions or LSP.

mod atomic;
mod clip;
mod diff;
mod edit;
mod editor;
mod owner;
mod paths;
#[cfg(test)]
mod properties;
mod search;
mod secret_values;
mod secrets;
mod text;
mod walk;
mod workspace;

pub use atomic::write_atomic;
pub use clip::{clip, clip_middle};
pub use diff::{Splice, count_lines, merge, splices, unified_diff};
pub use edit::{Mismatch, closest, replace, rewrite};
pub use editor::{Editor, NoEditor, Problem};
pub use owner::{Contents, blocking};
pub use paths::canonical;
pub use search::{Found, Query};
pub use secrets::MASK;
pub use text::read_text;
pub use workspace::{Access, Guard, Workspace};
