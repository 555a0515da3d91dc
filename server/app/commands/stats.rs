//! `workdsh stats`.

use anyhow::Result;
use journal::{DayStats, ModelStats, ToolStats};

use crate::output;
use crate::place::Place;
use crate::terminal::figures::{duration, table};

/// How many days the table shows. `--json` has them all.
const DAYS: usize = 14;

/// Show this workspace's tool calls, durations and tokens
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  workdsh stats\n  workdsh stats --json | jq .models")]
pub struct Arguments {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self, place: &Place) -> Result<()> {
        let project = place.open()?;
        let stats = project.host.journal.stats(project.root())?;
        if self.json {
            return output::json(&stats);
        }
        if stats.days.is_empty() {
            return output::say("There is nothing to count yet. `workdsh` starts a session.");
        }
        let tool = |(name, ToolStats { calls, failed, ms })| {
            [
                name,
                calls.to_string(),
                failed.to_string(),
                duration(ms),
                duration(ms / calls.max(1) as f64),
            ]
        };
        let model = |(name, ModelStats { requests, usage, forge })| {
            let [requests, input, cached, output, forge] =
                [requests, usage.input, usage.cached, usage.output, forge.input + forge.output]
                    .map(|sum| sum.to_string());
            [name, requests, input, cached, output, forge]
        };
        let day = |(day, DayStats { tools, models })| {
            let tokens = models.usage.input + models.usage.output;
            [
                day,
                tools.calls.to_string(),
                duration(tools.ms),
                models.requests.to_string(),
                tokens.to_string(),
            ]
        };
        let tables = [
            table(["Tool", "Calls", "Failed", "Time", "Mean"], stats.tools.into_iter().map(tool)),
            table(
                ["Model", "Requests", "Tokens in", "Cached", "Tokens out", "By the forge"],
                stats.models.into_iter().map(model),
            ),
            table(
                ["Day (UTC)", "Calls", "Time", "Requests", "Tokens"],
                stats.days.into_iter().rev().take(DAYS).map(day),
            ),
        ];
        output::show(&tables.join("\n"))
    }
}
