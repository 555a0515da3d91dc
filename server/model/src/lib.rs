//! The streaming client for OpenAI-compatible models.
//!
//! A [`Provider`] is a row of defaults and quirks, an [`Endpoint`] is the user's choice on top of one, and a [`Model`]
//! sends a [`Request`] there and returns one whole [`journal::Reply`]. Callers pass the history as it happened:
//! `body` turns it into what this provider accepts, `stream` reads the answer, `draft` joins its fragments, and
//! `error` says what a failure means and whether to try again.

mod body;
mod client;
mod draft;
mod error;
mod http;
mod ollama;
mod provider;
mod stream;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use client::{Endpoint, Model};
pub use error::Error;
pub use http::{http_client, root_cause};
pub use provider::{PROVIDERS, Provider};

#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    pub messages: &'a [Message],
    pub tools: &'a [ToolSpec],
    /// Asks for one JSON object. The prompt must ask for it too, with the word "json".
    pub json: bool,
    pub max_tokens: Option<u32>,
    /// No retries, for a caller that has its own.
    pub once: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    System(String),
    User(String),
    Assistant(journal::Reply),
    Tool { call: String, content: String },
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON schema.
    pub parameters: serde_json::Value,
}

#[derive(Debug)]
pub enum Progress<'a> {
    Text(&'a str),
    Reasoning(&'a str),
    /// The fragments so far are void.
    Retrying {
        reason: String,
        wait: Duration,
    },
}

type OnProgress<'a> = &'a mut (dyn FnMut(Progress<'_>) + Send);

/// `name` in the letters that every provider accepts in the name of a tool, and no longer than they accept.
pub fn plain_name(name: &str) -> String {
    name.chars()
        .take(64)
        .map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' })
        .collect()
}
