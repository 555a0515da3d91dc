//! The editor, as far as files are concerned. It owns every file that it has open.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use async_trait::async_trait;

/// Paths are absolute, with symlinks resolved. The defaults describe having no editor at all.
#[async_trait]
pub trait Editor: Send + Sync {
    /// The text of the file's buffer, if it is open. An unnamed buffer has a path with no file behind it.
    fn text(&self, _path: &Path) -> Option<String> {
        None
    }

    /// The open files that may differ from the disk.
    fn unsaved(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Opens an existing file in the background, if this editor can: `text` then has it.
    async fn open(&self, _path: &Path) {}

    /// Turns an open buffer from `before` into `after` with one minimal edit, and waits until that is confirmed.
    /// `false` means that the buffer no longer held `before`, and nothing was changed.
    async fn replace(&self, path: &Path, _before: &str, _after: &str) -> Result<bool> {
        bail!("`{}` is not open in an editor", path.display())
    }

    /// Deletes an open file and drops its buffer, to take back its creation.
    async fn delete(&self, path: &Path) -> Result<()> {
        bail!("`{}` is not open in an editor", path.display())
    }

    /// Saves the buffers that `replace` changed, if this editor can. Returns those that the user must save.
    async fn save(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Waits until `save` would return nothing.
    async fn saved(&self) {}

    /// The files whose buffers were closed or reverted with unsaved changes of `replace`, since the last call.
    fn take_discarded(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The errors that other language servers report in the file once they have seen its latest text.
    async fn errors(&self, _path: &Path) -> Vec<Problem> {
        Vec::new()
    }
}

/// A terminal or the web page: every file is closed.
pub struct NoEditor;

impl Editor for NoEditor {}

/// A diagnostic of another language server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// From 1.
    pub line: u32,
    pub message: String,
}
