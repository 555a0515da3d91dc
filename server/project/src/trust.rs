//! Whether a project's own settings count in full. The user's word is kept outside the project, with the file's hash.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::settings::Sources;
use crate::{Misuse, Project};

impl Project {
    /// The project's own settings file, which need not exist.
    pub fn config(&self) -> PathBuf {
        self.root().join(".dsh").join("config.json")
    }

    /// Trusts the file as it is now, and returns its text.
    pub fn trust(&self) -> Result<String> {
        let path = self.config();
        ensure!(
            path.is_file(),
            Misuse(format!("There is no {}, so there is nothing to trust.", path.display()))
        );
        let text = files::read_text(&path)?;
        Sources::user(&self.host)?.with_project(path, text.clone(), true).settings()?;
        self.host.journal.make_folder()?;
        files::write_atomic(&self.trust_file(), journal::digest(&text).as_bytes())?;
        Ok(text)
    }

    pub fn distrust(&self) -> Result<()> {
        match fs::remove_file(self.trust_file()) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }

    pub(crate) fn is_trusted(&self, text: &str) -> bool {
        fs::read_to_string(self.trust_file()).is_ok_and(|hash| hash == journal::digest(text))
    }

    fn trust_file(&self) -> PathBuf {
        self.host.home.join("trusted").join(journal::digest(&self.root().to_string_lossy()))
    }
}
