//! One open workspace: all that a front end calls.
//!
//! A process has one [`Host`], which opens a [`Project`] for each workspace. A front end hands what the user typed to
//! [`Project::submit`] and draws the [`Update`]s that it gets from [`Host::subscribe`].
//!
//! A method whose doc says "at once" waits for nothing. The others may wait for a database, so a front end that
//! must stay responsive calls them through [`Project::background`].

mod actions;
mod changes;
mod chats;
mod commands;
mod doctor;
mod documents;
mod edit_log;
mod host;
mod knowledge;
mod mcp;
mod models;
mod project;
mod sandbox;
mod scheduler;
mod session;
mod settings;
mod task;
mod templates;
mod transcript;
mod trust;
mod turns;

pub use actions::{ACTIONS, AiComment, FIX_TASK, UPDATE_PAGE_TASK};
pub use agent::{Asking, one_line};
pub use changes::{FileChange, Review, Undone};
pub use chats::CHAT_PROMPT;
pub use commands::{Command, Completion};
pub use doctor::{Check, Health};
pub use documents::without_links;
pub use forge::{
    Action, Batch, BatchState, BatchTurn, Citation, Cite, ForgeDoctor, ForgeStatus, Hit, Page,
    Trigger, find_quote,
};
pub use host::{Host, Update};
pub use models::ModelChoice;
pub use project::Project;
pub use settings::Settings;
pub use task::{Focus, Input, MAX_TASK_BYTES};
pub use templates::Template;
pub use transcript::Transcript;
pub use turns::Submitted;

/// A mistake in the settings or in what the user asked for, as opposed to a failure of the work.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Misuse(pub String);
