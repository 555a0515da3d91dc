//! The project's MCP servers.

use std::sync::Arc;

use agent::mcp::{Report, Servers, Surroundings};
use anyhow::Result;

use crate::{Project, Settings};

impl Project {
    /// Starts each server, for `doctor`, and says what became of it. They run until the host shuts down.
    pub async fn check_mcp_servers(&self) -> Result<Vec<Report>> {
        Ok(self.mcp_servers(&*self.settings()?).await.check().await)
    }

    /// Brings the running servers in line with the settings. Nothing is started before this is called.
    pub(crate) async fn mcp_servers(&self, settings: &Settings) -> Arc<Servers> {
        let downloads = self.host.home.join("mcp-files");
        let around =
            Surroundings { root: self.root().to_owned(), downloads, keys: settings.keys() };
        self.mcp.configure(&settings.mcp_servers, &around).await;
        self.mcp.clone()
    }
}
