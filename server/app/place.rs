//! The workspace that a command works in.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use project::{Host, Project};

#[derive(clap::Args)]
pub struct Place {
    /// The project's folder [default: the git root, else the current folder]
    #[arg(long, global = true, value_name = "FOLDER", value_hint = clap::ValueHint::DirPath, display_order = 100)]
    pub workspace: Option<PathBuf>,
}

impl Place {
    /// The project, with no editor.
    pub fn open(&self) -> Result<Arc<Project>> {
        let host = Host::new()?;
        let here =
            std::env::current_dir().context("The current folder is gone. Change to another")?;
        let root = host.locate(self.workspace.as_deref(), &here)?;
        Ok(host.open(&root, Arc::new(files::NoEditor)))
    }
}
