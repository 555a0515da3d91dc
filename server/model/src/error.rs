//! What went wrong, whether to try again, and how to say it.

use std::time::Duration;

use secrecy::ExposeSecret;
use serde_json::Value;

use crate::Endpoint;
use crate::draft::MAX_REPLY_BYTES;
use crate::http::is_local;

/// A provider that asks for a longer wait has run out of quota for the hour or the day.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// Each says the cause and the next step, and none holds the key.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request is longer than the model's window.
    #[error("{0}")]
    Overflow(String),
    /// The same request may work later.
    #[error("{0}")]
    Unavailable(String),
    /// It will not work until the user changes something.
    #[error("{0}")]
    Refused(String),
}

/// Why one attempt failed.
#[derive(Debug, thiserror::Error)]
#[error("{self:?}")]
pub(crate) enum Fault {
    Status { status: u16, message: String, kind: Kind, wait: Option<Duration> },
    Unreachable(String),
    Dropped(String),
    Garbled(String),
    Stalled,
    Empty,
    Filtered,
    TooLong,
    WebPage,
    KeyNotText,
}

/// What an error status means. Providers disagree on the numbers, so their words count too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Key,
    Credit,
    Overflow,
    NoTools,
    UnknownModel,
    Address,
    Busy,
    Other,
}

impl Fault {
    pub fn status(status: u16, body: &[u8], wait: Option<Duration>) -> Self {
        let text = String::from_utf8_lossy(body);
        let lower = text.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let kind = match status {
            401 => Kind::Key,
            402 => Kind::Credit,
            429 if says(&["insufficient_quota"]) => Kind::Credit,
            408 | 429 => Kind::Busy,
            413 => Kind::Overflow,
            _ if says(OVERFLOW) => Kind::Overflow,
            _ if says(&[
                "does not support tools",
                "enable-auto-tool-choice",
                "--jinja",
                "support tool use",
            ]) =>
            {
                Kind::NoTools
            }
            500.. => Kind::Busy,
            _ if says(&["api key not valid", "valid api key"]) => Kind::Key,
            _ if says(&["model"])
                && says(&["not found", "not_found", "not exist", "valid model", "model names"]) =>
            {
                Kind::UnknownModel
            }
            300..=399 | 404 | 405 => Kind::Address,
            _ => Kind::Other,
        };
        let json = error_object(body);
        let message =
            json["message"].as_str().or(json["detail"].as_str()).or(json.as_str()).unwrap_or(&text);
        Self::Status { status, message: message.into(), kind, wait }
    }

    /// An error that came after the status 200.
    pub fn in_stream(body: &[u8]) -> Self {
        let code = error_object(body)["code"].as_u64().filter(|code| (400..600).contains(code));
        Self::status(code.unwrap_or(500) as u16, body, None)
    }

    /// How long to wait before trying again after `retries` earlier retries, if that could help.
    pub fn wait(&self, endpoint: &Endpoint, retries: u32) -> Option<Duration> {
        match self {
            Self::Status { wait: Some(wait), kind: Kind::Busy, .. } => {
                Some(*wait).filter(|&wait| wait <= LONGEST_WAIT)
            }
            // A local server that is not running will not start by itself.
            Self::Unreachable(_) if retries == 0 && is_local(&endpoint.base_url) => None,
            _ if self.may_pass() => {
                // The jitter keeps sessions that failed together from coming back together.
                let seconds = (0.5 * 2_f64.powf(retries.into())).min(30.0);
                Some(Duration::from_secs_f64(seconds * (0.75 + fastrand::f64() / 4.0)))
            }
            _ => None,
        }
    }

    fn may_pass(&self) -> bool {
        match self {
            Self::Status { kind, .. } => *kind == Kind::Busy,
            Self::Unreachable(_)
            | Self::Dropped(_)
            | Self::Garbled(_)
            | Self::Stalled
            | Self::Empty => true,
            Self::Filtered | Self::TooLong | Self::WebPage | Self::KeyNotText => false,
        }
    }

    pub fn cause(&self, endpoint: &Endpoint) -> String {
        let Endpoint { name, stall_timeout, .. } = endpoint;
        let server = endpoint.address();
        match self {
            Self::Status { status, message, kind, .. } => {
                let meaning = match kind {
                    Kind::Key if endpoint.api_key.is_none() => "needs an API key".into(),
                    Kind::Key => "rejected the API key".into(),
                    Kind::Credit => "says that the account's balance is used up".into(),
                    Kind::Overflow => {
                        format!("says that the request is too long for the model `{name}`")
                    }
                    Kind::NoTools => format!("says that the model `{name}` cannot call tools"),
                    Kind::UnknownModel => format!("does not know the model `{name}`"),
                    Kind::Address => "has no chat API at this address".into(),
                    Kind::Busy if *status == 429 => "is limiting the rate of requests".into(),
                    Kind::Busy => "is overloaded or failing".into(),
                    Kind::Other => "refused the request".into(),
                };
                let message = quote(message, endpoint);
                format!(
                    "{server} {meaning} (HTTP {status}{}{message}).",
                    if message.is_empty() { "" } else { ": " }
                )
            }
            Self::Unreachable(cause) => {
                format!("Cannot connect to {server}: {}.", quote(cause, endpoint))
            }
            Self::Dropped(cause) => {
                format!("The reply from {server} broke off: {}.", quote(cause, endpoint))
            }
            Self::Garbled(cause) => {
                format!("The reply from {server} is not readable: {}.", quote(cause, endpoint))
            }
            Self::Stalled => {
                format!("{server} stalled: no progress for {} s.", stall_timeout.as_secs_f64())
            }
            Self::Empty => format!("The model `{name}` sent an empty reply."),
            Self::Filtered => format!("The content filter of {server} stopped the reply."),
            Self::TooLong => format!(
                "The reply from {server} is over {} MiB or 1024 calls.",
                MAX_REPLY_BYTES >> 20
            ),
            Self::WebPage => format!("{server} answered with a web page, not a model's reply."),
            Self::KeyNotText => {
                "The API key holds a line break or another character that no key has.".into()
            }
        }
    }

    fn next_step(&self, endpoint: &Endpoint) -> String {
        let provider = endpoint.provider;
        match self {
            Self::Status { kind: Kind::Key, .. } | Self::KeyNotText => {
                match provider.key_variable {
                    Some(variable) => {
                        format!("Check {variable}, or `model.apiKey` in the settings.")
                    }
                    None => "Check `model.apiKey` in the settings.".into(),
                }
            }
            Self::Status { kind: Kind::Credit, .. } => {
                "Add credit to the account, or switch model.".into()
            }
            Self::Status { kind: Kind::Overflow, .. } => {
                "Set `model.contextWindow` to the model's real window.".into()
            }
            Self::Status { kind: Kind::NoTools, .. } => {
                "Choose a model that supports tool calls.".into()
            }
            Self::Status { kind: Kind::UnknownModel, .. } if provider.name == "ollama" => {
                format!(
                    "Run `ollama pull {}`, or check `model.name` in the settings.",
                    endpoint.name
                )
            }
            Self::Status { kind: Kind::UnknownModel, .. } => {
                "Check `model.name` in the settings.".into()
            }
            Self::Status { kind: Kind::Address, .. } | Self::WebPage => {
                "Check `model.baseUrl` in the settings: it usually ends in /v1.".into()
            }
            Self::Status { kind: Kind::Other, .. } => {
                "Check the model's settings, or switch model.".into()
            }
            Self::Status { wait: Some(wait), .. } if *wait > LONGEST_WAIT => {
                format!(
                    "It asks for a wait of {} minutes. Try again then, or switch model.",
                    wait.as_secs() / 60
                )
            }
            Self::Unreachable(_) if is_local(&endpoint.base_url) => {
                "Start the model's server, or check `model.baseUrl` in the settings.".into()
            }
            Self::Unreachable(_) => {
                "Check the network, the proxy and `model.baseUrl` in the settings.".into()
            }
            Self::Stalled => "Try again; for a slow model, raise `model.stallTimeout`.".into(),
            Self::Filtered | Self::TooLong | Self::Empty => {
                "Reword the task, or switch model.".into()
            }
            _ => "Try again later, or switch model.".into(),
        }
    }

    pub fn into_error(self, endpoint: &Endpoint, retries: u32) -> Error {
        let tries = if retries == 0 {
            String::new()
        } else {
            format!(" Gave up after {} tries.", retries + 1)
        };
        let text = format!("{}{tries} {}", self.cause(endpoint), self.next_step(endpoint));
        match self {
            Self::Status { kind: Kind::Overflow, .. } => Error::Overflow(text),
            _ if self.may_pass() => Error::Unavailable(text),
            _ => Error::Refused(text),
        }
    }
}

const OVERFLOW: &[&str] = &[
    "context length",
    "maximum prompt length",
    "context_length_exceeded",
    "exceed_context_size",
    "context window",
    "available context size",
    "prompt is too long",
    "exceeds the maximum number of tokens",
];

/// Gemini wraps its error in an array, and vLLM leaves out the `error` around it.
fn error_object(body: &[u8]) -> Value {
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let json = json.get(0).unwrap_or(&json);
    json.get("error").unwrap_or(json).clone()
}

/// A server's words as one short line. Some servers repeat the key that they reject.
fn quote(text: &str, endpoint: &Endpoint) -> String {
    // A stand-in such as "x", which local servers take for a key, would mask parts of ordinary words.
    let key = endpoint
        .api_key
        .as_ref()
        .map(|key| key.expose_secret().trim())
        .filter(|key| key.len() >= 6);
    let text = key.map_or(text.into(), |key| text.replace(key, "[key]"));
    let words =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ").chars().take(500).collect()
}

/// A `Retry-After` header holds seconds or a date.
pub(crate) fn retry_after(header: &str) -> Option<Duration> {
    if let Ok(seconds) = header.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok()?;
    date.duration_since(jiff::Timestamp::now()).try_into().ok()
}
