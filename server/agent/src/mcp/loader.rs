//! Past a budget, the model gets only the names of a server's tools, and loads those that it needs.

use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use async_trait::async_trait;
use model::ToolSpec;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tool::McpTool;
use crate::{Context, Output, Tool, parse, spec};

/// About 8,000 tokens of every request: room for two large servers.
const MAX_DESCRIPTIONS: usize = 32 << 10;
const MAX_AT_ONCE: usize = 10;

/// The names that a session has loaded, the latest last.
pub(super) type Loaded = Arc<Mutex<Vec<String>>>;

/// Describes whole servers while they fit, the smallest first, and lists the rest.
pub(super) fn within(
    budget: usize,
    mut servers: Vec<Vec<McpTool>>,
    loaded: &Loaded,
) -> Vec<Arc<dyn Tool>> {
    let budget = budget.min(MAX_DESCRIPTIONS);
    let size = |tools: &Vec<McpTool>| tools.iter().map(McpTool::size).sum::<usize>();
    servers.sort_by_key(size);
    let mut total = 0;
    let (described, listed): (Vec<_>, Vec<_>) = servers.into_iter().partition(|tools| {
        total += size(tools);
        total <= budget
    });
    let mut offered: Vec<Arc<dyn Tool>> =
        described.into_iter().flatten().map(|tool| Arc::new(tool) as _).collect();
    let listed: Vec<_> = listed.into_iter().flatten().collect();
    if listed.is_empty() {
        return offered;
    }
    // What was loaded long ago makes room for the latest.
    let names = loaded.lock().unwrap().clone();
    let latest =
        names.iter().rev().filter_map(|name| listed.iter().find(|tool| tool.name() == name));
    let mut total = 0;
    let fitting = latest.take_while(|tool| {
        let fits = total < budget;
        total += tool.size();
        fits
    });
    let fitting: Vec<_> = fitting.cloned().collect();
    offered.push(Arc::new(Loader { listed, loaded: loaded.clone(), budget }));
    offered.extend(fitting.into_iter().rev().map(|tool| Arc::new(tool) as _));
    offered
}

/// Loads the descriptions and arguments of more tools. Load a tool before you call it.
#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Names of tools, or words to look for in their names and descriptions.
    names: Vec<String>,
}

struct Loader {
    listed: Vec<McpTool>,
    loaded: Loaded,
    budget: usize,
}

#[async_trait]
impl Tool for Loader {
    fn spec(&self) -> ToolSpec {
        let mut spec = spec::<Arguments>("load_tools");
        let names: Vec<_> = self.listed.iter().map(McpTool::name).collect();
        spec.description +=
            &format!(" They are: {}", files::clip_middle(&names.join(" "), self.budget / 2));
        spec
    }

    fn title(&self, arguments: &Value) -> String {
        format!("Load the tools {}", arguments["names"])
    }

    fn read_only(&self) -> bool {
        true
    }

    async fn run(&self, arguments: Value, _: &Context<'_>) -> Result<Output> {
        let Arguments { names } = parse(arguments)?;
        let mut found: Vec<_> = self
            .listed
            .iter()
            .filter(|tool| names.iter().any(|name| name == tool.name()))
            .collect();
        for word in names.iter().filter(|name| self.listed.iter().all(|tool| tool.name() != *name))
        {
            found.extend(self.listed.iter().filter(|tool| tool.mentions(word)));
        }
        if found.is_empty() {
            bail!("No tool matches. Use names from the description of load_tools.");
        }
        let mut loaded = self.loaded.lock().unwrap();
        let mut text = String::new();
        for ToolSpec { name, description, parameters } in
            found.iter().take(MAX_AT_ONCE).map(|tool| tool.spec())
        {
            text += &format!(
                "{}\n",
                json!({"name": name, "description": description, "parameters": parameters})
            );
            loaded.retain(|earlier| *earlier != name);
            loaded.push(name);
        }
        if found.len() > MAX_AT_ONCE {
            text += &format!("These are the first {MAX_AT_ONCE} of {} matches.", found.len());
        }
        Ok(text.into())
    }
}
