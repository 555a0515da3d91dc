//! The sandbox's settings, and the shell that is made from them.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use schemars::JsonSchema;
use serde::Deserialize;
use shell::Shell;

use crate::{Project, Settings};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "an object with `network` or `writable`")]
pub(crate) struct SandboxSettings {
    /// Give every command the network, without asking.
    network: bool,
    /// More folders that commands may write to. `~` is the home folder; a relative path starts at the workspace.
    writable: Vec<PathBuf>,
}

impl Project {
    /// What confines commands here, found by building a sandbox. The error says why nothing does.
    pub async fn sandbox(&self) -> Result<&'static str> {
        let shell = self.shell(&self.settings().unwrap_or_default());
        shell.confinement().await.map_err(|why| anyhow!("None, so every command asks: {why}."))
    }

    pub(crate) fn shell(&self, settings: &Settings) -> Shell {
        Shell::new(shell::Settings {
            workspace: self.root().to_owned(),
            network: settings.sandbox.network,
            writable: settings.sandbox.writable.clone(),
            own: vec![self.host.home.clone(), self.host.config.clone()],
            keys: settings.keys(),
        })
    }
}
