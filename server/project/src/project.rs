//! The state of one open workspace.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use anyhow::{Result, bail};
use files::{Editor, Workspace};
use journal::{Filter, Record, SessionId, SessionInfo};

use crate::session::Live;
use crate::settings::Sources;
use crate::{Host, Misuse, Settings, Update};

pub struct Project {
    pub host: Arc<Host>,
    pub workspace: Arc<Workspace>,
    /// The sessions that have had a turn in this process.
    pub(crate) sessions: Mutex<HashMap<SessionId, Live>>,
    /// The model that the user picked for new sessions.
    pub(crate) model: Mutex<Option<String>>,
    pub(crate) mcp: Arc<agent::mcp::Servers>,
    settings: Mutex<Option<(Sources, Arc<Settings>)>>,
    pub(crate) forge: Arc<forge::Forge>,
    pub(crate) this: Weak<Self>,
}

impl Project {
    pub(crate) fn new(host: Arc<Host>, root: PathBuf, editor: Arc<dyn Editor>) -> Arc<Self> {
        let workspace =
            Arc::new(Workspace::new(root, editor, vec![host.config.clone(), host.home.clone()]));
        Arc::new_cyclic(|this| Self {
            forge: forge::Forge::new(workspace.clone(), host.journal.clone()),
            host,
            workspace,
            sessions: Mutex::default(),
            model: Mutex::default(),
            mcp: Arc::default(),
            settings: Mutex::default(),
            this: this.clone(),
        })
    }

    pub fn root(&self) -> &Path {
        self.workspace.root()
    }

    /// At once. The files are read each time, so a correction needs no restart.
    pub fn settings(&self) -> Result<Arc<Settings>> {
        let sources = Sources::of(self)?;
        let mut cache = self.settings.lock().unwrap();
        match &*cache {
            Some((cached, settings)) if *cached == sources => Ok(settings.clone()),
            _ => {
                let settings = Arc::new(sources.settings()?);
                *cache = Some((sources, settings.clone()));
                Ok(settings)
            }
        }
    }

    /// Runs `work` on a thread where it may wait.
    pub async fn background<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let project = self.shared();
        tokio::task::spawn_blocking(move || work(&project)).await?
    }

    /// The user's sessions here, the latest first.
    pub fn sessions(&self, filter: &Filter) -> Result<Vec<SessionInfo>> {
        self.host.journal.sessions(self.root(), filter)
    }

    /// One of this workspace's sessions: by default, the latest.
    pub fn session(&self, id: Option<&SessionId>) -> Result<SessionInfo> {
        let found = match id {
            Some(id) => self.host.journal.session(id)?,
            None => self.sessions(&Filter { limit: 1, ..Filter::default() })?.pop(),
        };
        bail!(Misuse(match (found, id) {
            (Some(session), _) if session.workspace == self.root() => return Ok(session),
            (Some(SessionInfo { id, workspace, .. }), _) => {
                format!(
                    "Session {id} belongs to {}. Open it there, or pass --workspace.",
                    workspace.display()
                )
            }
            (None, Some(id)) => format!("There is no session {id}. `workdsh sessions` lists them."),
            (None, None) => format!(
                "There is no session in {} yet. Give WorkDSH a task first.",
                self.root().display()
            ),
        }))
    }

    pub(crate) fn shared(&self) -> Arc<Self> {
        self.this.upgrade().expect("a project is only ever reached through its Arc")
    }

    pub(crate) fn publish(&self, record: Record) {
        self.host.publish(&Update { project: self.shared(), record });
    }

    /// One of the project's own files that is given to the model unasked. A link in a clone must not reach a secret.
    pub(crate) fn read_own(&self, path: &Path) -> Result<String> {
        let real = files::canonical(path);
        if !real.starts_with(self.root()) || self.workspace.is_secret(&real) {
            bail!(
                "{} links to a file outside the project, or to a secrets file, so it was not read.",
                path.display()
            );
        }
        Ok(files::read_text(&real)?.replace("\r\n", "\n"))
    }
}
