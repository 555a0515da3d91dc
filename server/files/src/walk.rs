//! Which files belong to the project, and which of them a glob names.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use globset::{GlobBuilder, GlobSet};
use ignore::WalkBuilder;

pub(crate) const IGNORE_FILE: &str = ".workdshignore";

/// Also bounds how deep braces nest.
const MAX_GLOB_BYTES: usize = 1000;

pub(crate) fn is_always_skipped(name: &OsStr) -> bool {
    name == ".git" || name == "node_modules"
}

/// Visits all under `start` that no ignore file excludes, dot-folders too. Follows no symlink.
pub(crate) fn walk(start: &Path) -> WalkBuilder {
    let mut walk = WalkBuilder::new(start);
    walk.hidden(false)
        .add_custom_ignore_filename(IGNORE_FILE)
        // Outside a repository `.gitignore` should count too; inside one, that of an outer one must not.
        .require_git(start.ancestors().any(|folder| folder.join(".git").exists()))
        .filter_entry(|entry| !is_always_skipped(entry.file_name()));
    walk
}

/// The files that a glob names.
pub(crate) struct Names {
    root: PathBuf,
    /// The part before the first wildcard. Nothing beside it needs a visit.
    fixed: PathBuf,
    glob: GlobSet,
    /// It may name a folder. With a final `*` it doesn't, or `src/*` would take in all below `src`.
    folders: bool,
}

impl Names {
    pub fn new(root: &Path, pattern: &str) -> Result<Self> {
        ensure!(
            pattern.len() <= MAX_GLOB_BYTES,
            "`pattern` may have {MAX_GLOB_BYTES} bytes. Shorten it."
        );
        let within = Path::new(pattern).strip_prefix(root).ok().and_then(Path::to_str);
        let glob = within.unwrap_or(pattern).trim_end_matches('/');
        ensure!(
            !Path::new(glob).has_root() && !glob.split('/').any(|part| part == ".." || part == "~"),
            "Only the workspace can be searched. Give a relative `pattern`, such as src/**/*.rs."
        );
        let glob = match glob {
            "" | "." => "**".into(),
            _ if within.is_some() || glob.contains('/') => glob.trim_start_matches("./").into(),
            _ => format!("**/{glob}"),
        };
        let literal = |part: &&str| !part.contains(['*', '?', '[', '{', '\\']);
        let fixed = root.join(glob.split('/').take_while(literal).collect::<PathBuf>());
        let folders = !glob.rsplit('/').take(1).any(|last| last.contains('*'));
        let parse = |glob: &str| GlobBuilder::new(glob).literal_separator(true).build();
        // `[id]` is a class of characters, but also the name of a folder in many web projects.
        let as_written =
            glob.contains('[').then(|| parse(&glob.replace('[', "[[]")).ok()).flatten();
        let glob = parse(&glob)
            .and_then(|glob| GlobSet::new(as_written.into_iter().chain([glob])))
            .map_err(|error| {
                anyhow!("`pattern` must be a glob, such as src/**/*.rs: {}.", error.kind())
            })?;
        Ok(Self { root: root.into(), fixed, glob, folders })
    }

    pub fn may_be_in(&self, folder: &Path) -> bool {
        folder.starts_with(&self.fixed) || self.fixed.starts_with(folder)
    }

    pub fn matches(&self, path: &Path) -> bool {
        let relative = path.strip_prefix(&self.root).unwrap_or(path);
        let tried = if self.folders { usize::MAX } else { 1 };
        relative.ancestors().take(tried).any(|part| self.glob.is_match(part))
    }
}
