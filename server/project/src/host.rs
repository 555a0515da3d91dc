//! What the projects of one process share: the journal, the user's settings file, and the stream of events.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use files::Editor;
use journal::{Journal, Record};
use tokio::sync::mpsc;
use tokio_util::task::TaskTracker;

use crate::scheduler::Scheduler;
use crate::settings::Sources;
use crate::{Misuse, Project};

/// How long stopped turns get to record their end. It runs out only when an editor or a database hangs.
const SHUTDOWN_WAIT: Duration = Duration::from_secs(2);

pub struct Host {
    /// `~/.workdsh`.
    pub home: PathBuf,
    /// The user's settings file, which need not exist.
    pub config: PathBuf,
    pub journal: Arc<Journal>,
    pub(crate) turns: TaskTracker,
    pub(crate) scheduler: Scheduler,
    projects: Mutex<HashMap<PathBuf, Arc<Project>>>,
    subscribers: Mutex<Vec<mpsc::UnboundedSender<Update>>>,
}

/// An event in one of this process's projects.
#[derive(Clone)]
pub struct Update {
    pub project: Arc<Project>,
    pub record: Record,
}

impl Host {
    /// Opens no file.
    pub fn new() -> Result<Arc<Self>> {
        let home =
            std::env::home_dir().context("There is no home folder. Set HOME.")?.join(".workdsh");
        let config = match std::env::var_os("WORKDSH_CONFIG").filter(|path| !path.is_empty()) {
            Some(path) => std::path::absolute(path)?,
            None => home.join("config.json"),
        };
        let journal = Arc::new(Journal::new(home.clone()));
        let (turns, scheduler, projects, subscribers) = Default::default();
        Ok(Arc::new(Self { home, config, journal, turns, scheduler, projects, subscribers }))
    }

    /// The workspace: the folder given, else the one in the settings, else the git root above `near`, else `near`.
    pub fn locate(&self, given: Option<&Path>, near: &Path) -> Result<PathBuf> {
        let chosen = match given {
            Some(folder) => folder.to_owned(),
            None => match Sources::user(self)?.settings()?.workspace {
                Some(folder) => folder,
                None => near
                    .ancestors()
                    .find(|folder| folder.join(".git").exists())
                    .unwrap_or(near)
                    .to_owned(),
            },
        };
        let problem =
            format!("The workspace {} is not a folder. Check its path.", chosen.display());
        ensure!(chosen.is_dir(), Misuse(problem));
        Ok(dunce::canonicalize(chosen)?)
    }

    /// At once. It creates nothing in the folder and runs nothing from it. An open project keeps its first editor.
    pub fn open(self: &Arc<Self>, root: &Path, editor: Arc<dyn Editor>) -> Arc<Project> {
        let mut projects = self.projects.lock().unwrap();
        let project = projects.entry(files::canonical(root));
        project.or_insert_with_key(|root| Project::new(self.clone(), root.clone(), editor)).clone()
    }

    /// At once. A workspace to read about, which does not become one of this process's projects.
    pub fn visit(self: &Arc<Self>, root: PathBuf) -> Arc<Project> {
        Project::new(self.clone(), root, Arc::new(files::NoEditor))
    }

    /// At once. Stops the project's turns and forgets it.
    pub fn close(&self, project: &Project) {
        project.cancel(None);
        self.scheduler.remove(project);
        self.projects.lock().unwrap().remove(project.root());
    }

    pub fn projects(&self) -> Vec<Arc<Project>> {
        self.projects.lock().unwrap().values().cloned().collect()
    }

    /// Every later event of this process, in order.
    pub fn subscribe(&self) -> mpsc::UnboundedReceiver<Update> {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.subscribers.lock().unwrap().push(sender);
        receiver
    }

    pub(crate) fn publish(&self, update: &Update) {
        self.subscribers
            .lock()
            .unwrap()
            .retain(|subscriber| subscriber.send(update.clone()).is_ok());
    }

    /// Stops every turn, so that it can be resumed, and every child process. Call it before the process exits.
    pub async fn shutdown(&self) {
        self.scheduler.stop.cancel();
        let projects = self.projects();
        for project in &projects {
            project.cancel(None);
        }
        self.turns.close();
        tokio::time::timeout(SHUTDOWN_WAIT, self.turns.wait()).await.ok();
        for project in &projects {
            project.sessions.lock().unwrap().clear();
            project.mcp.shutdown().await;
        }
    }
}
