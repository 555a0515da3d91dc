//! Which project a file belongs to.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use project::Project;
use url::Url;

use crate::editor::LspEditor;
use crate::server::Server;

pub struct Folders {
    /// From the command line.
    pub given: Option<PathBuf>,
    /// The first takes what belongs to none.
    open: Mutex<Vec<Folder>>,
}

struct Folder {
    project: Arc<Project>,
    /// The editor has no folder, so this one was found from a file.
    guessed: bool,
}

impl Folders {
    pub fn new(given: Option<PathBuf>) -> Self {
        Self { given, open: Mutex::default() }
    }

    pub fn projects(&self) -> Vec<Arc<Project>> {
        self.open.lock().unwrap().iter().map(|folder| folder.project.clone()).collect()
    }

    /// The innermost folder that holds the path.
    pub fn holding(&self, path: &Path) -> Option<Arc<Project>> {
        let holders =
            self.projects().into_iter().filter(|project| path.starts_with(project.root()));
        holders.max_by_key(|project| project.root().as_os_str().len())
    }
}

impl Server {
    pub fn add_folder(&self, folder: &Path) -> Result<Arc<Project>> {
        Ok(self.open_project(self.host.locate(Some(folder), folder)?, false))
    }

    pub fn remove_folder(&self, root: &Path) {
        let mut open = self.folders.open.lock().unwrap();
        open.extract_if(.., |folder| folder.project.root() == root)
            .for_each(|folder| self.host.close(&folder.project));
    }

    /// The project of a file or folder: by default, of the file that the user was last in.
    pub fn project(&self, uri: Option<&Url>) -> Result<Arc<Project>> {
        let uri = uri.cloned().or_else(|| Some(self.user().place?.0));
        let path = uri.and_then(|uri| self.link.buffers.path(&uri));
        if let Some(project) = path.as_ref().and_then(|path| self.folders.holding(path)) {
            return Ok(project);
        }
        let path = path.filter(|path| !self.host.is_document(path));
        if let Some(first) =
            self.folders.open.lock().unwrap().iter().find(|it| !it.guessed || path.is_none())
        {
            return Ok(first.project.clone());
        }
        // An editor that was started from a menu runs in the home or root folder, which is no project.
        let here = files::canonical(&std::env::current_dir()?);
        let is_too_wide = files::canonical(&self.host.home).starts_with(&here);
        let near = match &path {
            Some(path) if is_too_wide || !path.starts_with(&here) => {
                path.ancestors().find(|it| it.is_dir())
            }
            _ => None,
        };
        Ok(self.open_project(
            self.host.locate(self.folders.given.as_deref(), near.unwrap_or(&here))?,
            true,
        ))
    }

    fn open_project(&self, root: PathBuf, guessed: bool) -> Arc<Project> {
        let mut open = self.folders.open.lock().unwrap();
        if let Some(folder) = open.iter_mut().find(|folder| folder.project.root() == root) {
            folder.guessed &= guessed;
            return folder.project.clone();
        }
        let project =
            self.host.open(&root, Arc::new(LspEditor::new(self.link.clone(), root.clone())));
        open.push(Folder { project: project.clone(), guessed });
        project.activate();
        let (link, opened) = (self.link.clone(), project.clone());
        tokio::task::spawn_blocking(move || {
            if let Err(error) = opened.settings() {
                link.complain(&error);
            }
        });
        project
    }
}
