//! Long answers, diffs and search results, as files for an editor to open. They stay out of the project.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::Host;
use crate::transcript::printable;

/// They are copies of what the journal holds, so older ones can go.
const KEPT_DOCUMENTS: usize = 30;

impl Host {
    /// Each gets a new name, since an editor would not reload one that it still has open.
    pub fn write_document(&self, name: &str, markdown: &str) -> Result<PathBuf> {
        let mut folder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(self.documents())?;

        let entries = self.documents().read_dir()?.flatten();
        let mut older: Vec<_> = entries
            .filter_map(|it| Some((it.metadata().ok()?.modified().ok()?, it.path())))
            .collect();
        older.sort();
        for (_, path) in older.iter().rev().skip(KEPT_DOCUMENTS - 1) {
            fs::remove_file(path).ok();
        }
        let path = self.documents().join(format!("{name}-{}.md", journal::random_name()));
        files::write_atomic(&path, format!("{}\n", printable(markdown.trim_end())).as_bytes())?;
        Ok(path)
    }

    /// `path` has its symlinks resolved.
    pub fn is_document(&self, path: &Path) -> bool {
        path.starts_with(files::canonical(&self.documents()))
    }

    fn documents(&self) -> PathBuf {
        self.home.join("documents")
    }
}

/// For text in Markdown that anyone may have written: a hover would load its images, and offer its links.
pub fn without_links(text: &str) -> String {
    printable(text)
        .replace('\\', "\\\\")
        .replace('[', "\\[")
        .replace(']', "\\]")
        .replace('<', "\\<")
}
