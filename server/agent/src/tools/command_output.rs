//! Reads and stops the commands that run in the background.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use shell::{Shell, Wait};

use super::run_command::tell;
use crate::{Context, Output, Tool, ToolSpec, parse, spec};

/// Answering at once with nothing would only make the model spend a round on asking again.
const WAIT_FOR_NEWS: Duration = Duration::from_secs(5);

/// The user's messages reach the model only between rounds.
const MAX_WAIT_SECONDS: u64 = 600;

/// Read a background job's new output.
#[derive(Deserialize, JsonSchema)]
struct Arguments {
    job: usize,
    /// Seconds to wait for its end
    wait: Option<u64>,
    stop: Option<bool>,
}

pub(super) struct CommandOutput(pub Arc<Shell>);

#[async_trait]
impl Tool for CommandOutput {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>("command_output")
    }

    fn title(&self, arguments: &Value) -> String {
        let verb = if arguments["stop"] == true { "Stop" } else { "Read" };
        format!("{verb} job {}", arguments["job"])
    }

    fn repeatable(&self, arguments: &Value) -> bool {
        arguments["stop"] != true
    }

    async fn run(&self, arguments: Value, cx: &Context<'_>) -> Result<Output> {
        let Arguments { job, wait, stop } = parse(arguments)?;
        let wait = match (stop, wait) {
            (Some(true), _) => Wait::Stop,
            (_, Some(seconds)) => Wait::ForEnd(Duration::from_secs(seconds.min(MAX_WAIT_SECONDS))),
            (_, None) => Wait::ForNews(WAIT_FOR_NEWS),
        };
        tell(self.0.job(job, wait).await?, "", &self.0, cx).await
    }
}
