//! `update_plan`: the steps of a long task, for the user to follow.

use anyhow::{Result, ensure};
use async_trait::async_trait;
use journal::{Event, StepStatus};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{Context, Output, Tool, ToolSpec, parse, spec};

const MAX_STEPS: usize = 100;

pub struct UpdatePlan;

/// Show the user your plan for a task of many steps. Give all steps each time.
#[derive(Deserialize, JsonSchema)]
struct Arguments {
    #[serde(alias = "plan")]
    steps: Vec<Step>,
}

#[derive(Deserialize, JsonSchema)]
struct Step {
    step: String,
    #[schemars(with = "String", extend("enum" = ["pending", "in_progress", "completed", "failed"]))]
    status: StepStatus,
    result: Option<String>,
}

#[async_trait]
impl Tool for UpdatePlan {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>("update_plan")
    }

    fn title(&self, _: &Value) -> String {
        "Update the plan".into()
    }

    async fn run(&self, arguments: Value, cx: &Context<'_>) -> Result<Output> {
        let Arguments { steps } = parse(arguments)?;
        ensure!(steps.len() <= MAX_STEPS, "A plan has at most {MAX_STEPS} steps. Join some.");
        let steps = steps.into_iter().map(|Step { step, status, result }| journal::Step {
            step,
            status,
            result: result.unwrap_or_default(),
        });
        cx.session.record(Event::Plan { steps: steps.collect() })?;
        Ok(String::from("The plan is updated.").into())
    }
}
