//! What git keeps where: the files that make it run programs, and a worktree's shared folder.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use super::policy::resolved;

/// `commondir` tells git to take its settings and hooks from another folder.
const OBEYED: [&str; 4] = ["config", "config.worktree", "commondir", "hooks"];

/// Bounds the search for nested repositories, which the first command waits for.
const MAX_ENTRIES: usize = 1000;
const MAX_DEPTH: usize = 3;

/// Package managers put clones here, and must be able to remove them.
const BUILD_FOLDERS: [&str; 5] = ["node_modules", "target", "build", "_build", "deps"];

/// Settings that `git init` and `git branch` write, none of which runs or redirects anything.
const INERT: &str = "
    core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase
    core.precomposeunicode core.symlinks core.autocrlf user.name user.email commit.gpgsign
    branch.merge branch.rebase branch.vscode-merge-base";

#[derive(Default)]
pub(super) struct Survey {
    pub obeyed: Vec<PathBuf>,
    /// Where a commit is stored, if the workspace is a linked worktree or a submodule.
    pub shared_folders: Vec<PathBuf>,
}

pub(super) fn survey(workspace: &Path, home: &Path) -> Survey {
    let mut survey = Survey::default();
    let modules = read(&workspace.join(".gitmodules"));
    let modules = values(&modules, "submodule.path").map(|path| workspace.join(path));
    let modules = modules.filter(|tree| tree.join(".git").exists());
    // The repository around the workspace may keep its hooks inside it.
    let around = workspace.ancestors().find(|tree| tree.join(".git").exists());
    let near = [workspace].into_iter().chain(around.filter(|tree| *tree != workspace));
    for tree in near.map(Path::to_owned).chain(modules).chain(nested(workspace)) {
        let dot_git = tree.join(".git");
        let own = pointer(&dot_git, "gitdir:").unwrap_or_else(|| dot_git.clone());
        let common = pointer(&own.join("commondir"), "").unwrap_or_else(|| own.clone());
        let config = read(&common.join("config"));
        if own != dot_git {
            // Anybody can write a `.git` file, so it counts only if the other end points back.
            let linked = pointer(&own.join("gitdir"), "").as_ref() == Some(&dot_git)
                && own.parent() == Some(&common.join("worktrees"));
            let module = own == common
                && values(&config, "core.worktree").any(|path| resolved(&own.join(path)) == tree);
            if tree == workspace && (linked || module) {
                survey.shared_folders.push(common.clone());
            }
            survey.obeyed.extend([dot_git, own.join("gitdir")]);
        }
        let others = ["worktrees", "modules"].iter().flat_map(|name| folders(&common.join(name)));
        for folder in others.chain([own.clone(), common.clone()]) {
            survey.obeyed.extend(OBEYED.map(|name| folder.join(name)));
        }
        let from = |base: &Path, path: &str| {
            resolved(&path.strip_prefix("~/").map_or(base.join(path), |rest| home.join(rest)))
        };
        survey.obeyed.extend(values(&config, "core.hookspath").map(|path| from(&tree, path)));
        let included = values(&config, "include.path").chain(values(&config, "includeif.path"));
        survey.obeyed.extend(included.map(|path| from(&common, path)));
    }
    survey
}

/// Whether the file is a repository's settings.
pub(super) fn is_config(path: &Path) -> bool {
    path.ends_with("config") && path.iter().any(|name| name == ".git")
}

/// The lines of a repository's settings that could do harm, each with its section.
pub(super) fn potent_lines(config: &str) -> Vec<(&str, &str)> {
    let inert = |&(section, line): &(&str, &str)| {
        // A backslash joins lines, after which git and this function would see different sections.
        !config.contains('\\')
            && INERT.split_whitespace().any(|name| value(section, line, name).is_some())
            || section.starts_with("[branch") && line == "remote = origin"
    };
    lines(config).filter(|line| !inert(line)).collect()
}

fn lines(config: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut section = "";
    config.lines().map(str::trim).filter_map(move |line| {
        if line.starts_with('[') {
            section = line;
        }
        let header = line.starts_with('[') && line.find(']') == Some(line.len() - 1);
        (!header && !line.is_empty() && !line.starts_with(['#', ';'])).then_some((section, line))
    })
}

fn value<'a>(section: &str, line: &'a str, name: &str) -> Option<&'a str> {
    let (wanted_section, wanted_key) = name.split_once('.')?;
    let (key, value) = line.split_once('=')?;
    let section = section.strip_prefix('[')?.split([' ', ']']).next()?;
    (section.eq_ignore_ascii_case(wanted_section) && key.trim().eq_ignore_ascii_case(wanted_key))
        .then(|| value.trim().trim_matches('"'))
}

fn values<'a>(config: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    lines(config).filter_map(move |(section, line)| value(section, line, name))
}

/// Reading anything but a plain file, such as a named pipe, could take for ever.
fn read(path: &Path) -> String {
    let small = path.metadata().is_ok_and(|file| file.is_file() && file.len() < 1 << 20);
    let bytes = small.then(|| fs::read(path).ok()).flatten().unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Where a file that holds one path points to.
fn pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = read(file);
    let path = Some(text.strip_prefix(prefix)?.trim()).filter(|path| !path.is_empty())?;
    file.parent()?.join(path).canonicalize().ok()
}

fn folders(parent: &Path) -> Vec<PathBuf> {
    fs::read_dir(parent).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// The repositories near the top of the workspace.
fn nested(workspace: &Path) -> Vec<PathBuf> {
    let (mut found, mut seen) = (Vec::new(), 0);
    let mut queue = VecDeque::from([(workspace.to_owned(), 1)]);
    while let Some((folder, depth)) = queue.pop_front().filter(|_| seen < MAX_ENTRIES) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_ENTRIES) {
            seen += 1;
            let name = entry.file_name();
            let skipped = name.as_encoded_bytes().starts_with(b".")
                || BUILD_FOLDERS.iter().any(|build| name == *build);
            if !skipped && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                found.extend(entry.path().join(".git").exists().then(|| entry.path()));
                queue.extend((depth < MAX_DEPTH).then(|| (entry.path(), depth + 1)));
            }
        }
    }
    found
}
