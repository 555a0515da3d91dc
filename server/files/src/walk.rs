//! Which files belong to the project.

use std::ffi::OsStr;
use std::path::Path;

use ignore::WalkBuilder;

pub(crate) fn is_always_skipped(name: &OsStr) -> bool {
    name == ".git" || name == "node_modules"
}

/// Visits all under `start` that no ignore file excludes, dot-folders too. Follows no symlink.
pub(crate) fn walk(start: &Path) -> WalkBuilder {
    let mut walk = WalkBuilder::new(start);
    walk.hidden(false)
        .add_custom_ignore_filename(".workdshignore")
        // Outside a repository `.gitignore` should count too; inside one, that of an outer one must not.
        .require_git(start.ancestors().any(|folder| folder.join(".git").exists()))
        .filter_entry(|entry| !is_always_skipped(entry.file_name()));
    walk
}
