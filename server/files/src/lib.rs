//! Workspace paths, reading, searching and text edits.
//!
//! A [`Workspace`] is one project's folder together with its [`Editor`]. It knows which files hold
//! secrets, and masks their values. Below it are plain functions: [`read_text`] and
//! [`write_atomic`] for the disk, [`splices`], [`unified_diff`] and [`merge`] to compare texts, and
//! [`clip`] to bound them. Nothing here knows of models, sessions or LSP.

mod atomic;
mod clip;
mod diff;
mod editor;
mod paths;
mod secret_values;
mod secrets;
mod text;
mod walk;
mod workspace;

pub use atomic::write_atomic;
pub use clip::{clip, clip_middle};
pub use diff::{Splice, merge, splices, unified_diff};
pub use editor::{Editor, NoEditor, Problem};
pub use paths::canonical;
pub use secrets::MASK;
pub use text::read_text;
pub use workspace::Workspace;
