//! Which workspace a request is about: the server's own, or another that the journal knows.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use axum::Json;
use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use project::{Misuse, Project};
use serde::Deserialize;

use crate::Site;
use crate::failure::{Failure, Reply};

pub struct Scope {
    pub project: Arc<Project>,
    /// This process has the workspace open. Any other is only looked at.
    pub is_open: bool,
}

#[derive(Deserialize)]
struct Choice {
    workspace: Option<PathBuf>,
}

impl FromRequestParts<Arc<Site>> for Scope {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, site: &Arc<Site>) -> Result<Self, Failure> {
        let Query(Choice { workspace }) =
            Query::try_from_uri(&parts.uri).map_err(|error| Misuse(error.body_text()))?;
        let root = workspace.unwrap_or_else(|| site.project.root().to_owned());
        let open = site.project.host.projects().into_iter().find(|open| open.root() == root);
        if let Some(project) = open {
            return Ok(Self { project, is_open: true });
        }
        let visited = site.visited.lock().unwrap().clone().filter(|last| last.root() == root);
        let project = match visited {
            Some(project) => project,
            None => site.project.background(|own| visit(own, root)).await?,
        };
        *site.visited.lock().unwrap() = Some(project.clone());
        Ok(Self { project, is_open: false })
    }
}

fn visit(own: &Project, root: PathBuf) -> Result<Arc<Project>> {
    let unknown = format!("WorkDSH has no session in {}. Run `workdsh web` there.", root.display());
    ensure!(own.host.journal.workspaces()?.contains(&root), Misuse(unknown));
    Ok(own.host.visit(root))
}

impl Scope {
    /// Answers with what `read` finds, on a thread where it may wait.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Project) -> Result<T> + Send + 'static,
    ) -> Reply<T> {
        Ok(Json(self.project.background(read).await?))
    }

    /// The project, for a request that changes something.
    pub fn opened(&self) -> Result<&Project> {
        let advice =
            "This workspace can only be read here. Run `workdsh web` in it to give it tasks.";
        ensure!(self.is_open, Misuse(advice.into()));
        Ok(&self.project)
    }
}
