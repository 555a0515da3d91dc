//! Workspace paths, reading, searching and text edits.

mod editor;

pub use editor::{Editor, NoEditor, Problem};
