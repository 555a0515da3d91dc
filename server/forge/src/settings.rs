//! The `forge` section of the settings.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

/// How finished turns become a wiki and skills.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "ForgeSettings")]
pub struct Settings {
    /// When false, no turn is queued or distilled. Existing knowledge is still recalled.
    pub enabled: bool,
    /// The entry of `models` that distils. The default is the main model.
    pub model: Option<String>,
    /// A session is distilled once this many of its turns are pending.
    pub turn_threshold: NonZeroUsize,
    /// A session is distilled once its oldest pending turn has waited this long.
    #[serde(deserialize_with = "not_negative")]
    pub max_age_minutes: f64,
    /// How long finished batches are kept. Pages and skills never expire.
    #[serde(deserialize_with = "not_negative")]
    pub retention_days: f64,
    /// How often a failed batch is tried again before it is a dead letter.
    pub max_retries: u32,
    /// How long a process that hangs may hold a batch.
    #[serde(deserialize_with = "positive")]
    pub processing_lease_minutes: f64,
    /// The most tokens that the forge spends on this project in a day.
    pub daily_token_limit: u64,
    /// The size of one queued turn.
    pub candidate_chars: usize,
    /// The size of one tool call's evidence.
    pub tool_preview_chars: usize,
    /// The size of the index that a new session is given.
    pub wiki_context_chars: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: true,
            model: None,
            turn_threshold: NonZeroUsize::new(5).unwrap(),
            max_age_minutes: 60.0,
            retention_days: 90.0,
            max_retries: 3,
            processing_lease_minutes: 30.0,
            daily_token_limit: 200_000,
            candidate_chars: 6000,
            tool_preview_chars: 300,
            wiki_context_chars: 4000,
        }
    }
}

fn not_negative<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let number = f64::deserialize(deserializer)?;
    if number < 0.0 { Err(D::Error::custom("expected a number of at least 0")) } else { Ok(number) }
}

fn positive<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let number = f64::deserialize(deserializer)?;
    if number <= 0.0 { Err(D::Error::custom("expected a number above 0")) } else { Ok(number) }
}

/// In milliseconds, and small enough to add to a time.
pub(crate) fn minutes(count: f64) -> i64 {
    (count * 60_000.0).min(1e15) as i64
}
