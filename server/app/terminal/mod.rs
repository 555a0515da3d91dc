//! Drawing on a terminal, and listening to it.
//!
//! A [`Transcript`] turns events into lines, and a [`Screen`] prints them above a few that it keeps redrawing.
//! During a turn the [`Keyboard`] feeds the [`Draft`], which steers or answers; between turns the [`Prompt`] reads.

mod draft;
mod excerpt;
pub mod figures;
mod keyboard;
mod keys;
pub mod markdown;
mod prompt;
mod screen;
mod signals;
mod stream;
mod transcript;

pub use draft::{Draft, Intent};
pub use keyboard::{Keyboard, Modes};
pub use prompt::Prompt;
pub use screen::Screen;
pub use signals::{Signals, Stop};
pub use transcript::{Replies, Transcript};
