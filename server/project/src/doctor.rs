//! Checking all that a task depends on. Each finding says how to mend it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::{Project, Settings};

/// A local model may have to be loaded first.
const MODEL_WAIT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Serialize)]
pub struct Check {
    pub name: String,
    pub health: Health,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    /// Tasks work, but not as well as they could.
    Warning,
    Failed,
}

impl Check {
    pub fn new(name: &str, health: Health, detail: impl ToString) -> Self {
        Self { name: name.into(), health, detail: detail.to_string() }
    }

    /// `otherwise` is what an error amounts to.
    pub fn of(name: &str, result: Result<impl ToString>, otherwise: Health) -> Self {
        match result {
            Ok(detail) => Self::new(name, Health::Ok, detail),
            Err(error) => Self::new(name, otherwise, format!("{error:#}")),
        }
    }
}

impl Project {
    /// Hands over each finding as it is made. It sends each model one short request, and starts the MCP servers.
    pub async fn doctor(&self, found: &mut dyn FnMut(Check)) {
        let settings = self.settings();
        match &settings {
            Ok(settings) => self.check_settings(settings, found).await,
            Err(error) => found(Check::new("Settings", Health::Failed, format!("{error:#}"))),
        }
        found(Check::of("Sandbox", self.sandbox().await, Health::Warning));

        let path = self.host.journal.path();
        let advice = || {
            format!(
                "{} is not usable. Make it writable or, if it is damaged, move it away",
                path.display()
            )
        };
        let journal = self.host.journal.check().with_context(advice);
        found(Check::of("Journal", journal.map(|()| path.display()), Health::Failed));

        // The rest would only repeat what is wrong with the settings.
        let Ok(forge) = self.forge_doctor() else { return };
        let counts = format!("Pages: {}. Skills: {}.", forge.status.wiki, forge.status.skills);
        let findings = [
            (Health::Ok, Vec::from_iter(forge.ok.then_some(counts))),
            (Health::Failed, forge.problems),
            (Health::Warning, forge.notes),
        ];
        for (health, details) in findings {
            details.into_iter().for_each(|detail| found(Check::new("Forge", health, detail)));
        }
        for server in self.check_mcp_servers().await.unwrap_or_default() {
            let tools = server
                .tools
                .map(|tools| format!("Tools ({}): {}.", tools.len(), tools.join(", ")))
                .map_err(anyhow::Error::msg);
            found(Check::of(&format!("MCP {}", server.name), tools, Health::Failed));
        }
    }

    async fn check_settings(&self, settings: &Settings, found: &mut dyn FnMut(Check)) {
        let files = [self.host.config.clone(), self.config()];
        let used: Vec<_> = files
            .iter()
            .filter(|file| file.exists())
            .map(|file| file.display().to_string())
            .collect();
        let defaults = format!("The defaults. Yours go in {}.", self.host.config.display());
        found(Check::new(
            "Settings",
            Health::Ok,
            if used.is_empty() { defaults } else { used.join(", ") },
        ));
        for notice in &settings.notices {
            found(Check::new("Settings", Health::Warning, notice));
        }
        for (index, (name, _)) in settings.model_settings().enumerate() {
            let label = if index == 0 { "Model".into() } else { format!("Model {name}") };
            found(Check::of(&label, check_model(settings, &name).await, Health::Failed));
        }
    }
}

async fn check_model(settings: &Settings, name: &str) -> Result<String> {
    let (model, began) = (settings.model(Some(name))?, Instant::now());
    let place = format!("{} at {}", model.name(), model.endpoint().address());
    let silent = format!(
        "{place} did not answer in {} s. Check `baseUrl`, and the server",
        MODEL_WAIT.as_secs()
    );
    tokio::time::timeout(MODEL_WAIT, model.check()).await.ok().context(silent)??;
    let seconds = began.elapsed().as_secs_f32();
    Ok(format!(
        "{place} answered in {seconds:.1} s. Its window is {} tokens.",
        model.window().await
    ))
}
