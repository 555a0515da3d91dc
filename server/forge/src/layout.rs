//! Where knowledge lives in a project. Files are named by their path from the workspace's root.

use std::fs::{self, DirEntry, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Result, ensure};
use files::canonical;
use journal::PageKind;

pub const HOME: &str = ".dsh/knowledge-forge";
pub const PAGES: &str = ".dsh/knowledge-forge/wiki/pages";
pub const LOCKS: &str = ".dsh/knowledge-forge/locks";
pub const CONTENTS: &str = ".dsh/knowledge-forge/wiki/index.md";
/// The first has priority, and is where the forge writes.
pub const SKILLS: [&str; 2] = [".dsh/skills", ".agents/skills"];
const EXTENSIONS: [&str; 4] = ["md", "markdown", "MD", "Md"];
const MAX_DEPTH: usize = 6;

pub fn page_path(id: &str) -> String {
    format!("{PAGES}/{id}.md")
}

pub fn skill_path(id: &str) -> String {
    format!("{}/{id}/SKILL.md", SKILLS[0])
}

/// What the file at `path` is, and its name.
pub fn identify(path: &str) -> Option<(PageKind, &str)> {
    let (stem, extension) = path.rsplit_once('.')?;
    let hidden = |name: &str| name.split(['/', '\\']).any(|part| part.starts_with('.'));
    let below = |folder: &str| {
        let name = stem.strip_prefix(folder)?.strip_prefix('/')?;
        (EXTENSIONS.contains(&extension) && !name.is_empty() && !hidden(name)).then_some(name)
    };
    if let Some(name) = below(PAGES) {
        return Some((PageKind::Wiki, name));
    }
    let name = SKILLS.into_iter().find_map(below)?;
    match name.split_once('/') {
        Some((name, file)) => file.eq_ignore_ascii_case("SKILL").then_some((PageKind::Skill, name)),
        None => (!name.eq_ignore_ascii_case("README")).then_some((PageKind::Skill, name)),
    }
}

pub fn find_skill(root: &Path, name: &str) -> Option<String> {
    let folders = SKILLS.iter().filter(|folder| root.join(folder).is_dir());
    let forms =
        |folder| ["/SKILL.md", "/skill.md", ".md"].map(|end| format!("{folder}/{name}{end}"));
    folders.flat_map(forms).find(|path| exists(root, path))
}

/// `name` may have its extension.
pub fn find_page(root: &Path, name: &str) -> Option<String> {
    let forms = EXTENSIONS.iter().map(|extension| format!("{PAGES}/{name}.{extension}"));
    forms.chain([format!("{PAGES}/{name}")]).find(|path| exists(root, path))
}

/// Its name, but for a page that shares it with a skill.
pub fn id<'a>(root: &Path, path: &'a str) -> &'a str {
    match identify(path) {
        Some((PageKind::Wiki, name)) if find_skill(root, name).is_some() => {
            &path[PAGES.len() + 1..]
        }
        found => found.map_or(path, |(_, name)| name),
    }
}

fn exists(root: &Path, path: &str) -> bool {
    identify(path).is_some() && root.join(path).is_file()
}

pub fn has_knowledge(root: &Path) -> bool {
    SKILLS.iter().chain([&PAGES]).any(|folder| root.join(folder).is_dir())
}

/// The real file, unless a symlink or `..` leads out of the project or into `.git`.
pub fn inside(root: &Path, path: &str) -> Option<PathBuf> {
    let real = canonical(&root.join(path));
    let allowed = real.strip_prefix(root).is_ok_and(|rest| rest.iter().all(|part| part != ".git"));
    allowed.then_some(real)
}

/// As [`inside`], for what the forge writes: only `.dsh` itself may be a link, and to a folder of the project.
pub fn writable(root: &Path, path: &str) -> Result<PathBuf> {
    let base = inside(root, ".dsh").filter(|base| base != root);
    let expected = base.zip(path.strip_prefix(".dsh/")).map(|(base, rest)| base.join(rest));
    let real = canonical(&root.join(path));
    ensure!(
        expected.as_ref() == Some(&real),
        "A symlink leads `{path}` to {}, and the forge writes only in the project's own `.dsh`. \
         Replace the link with a folder.",
        real.display()
    );
    Ok(real)
}

/// A page or skill as its folder lists it.
pub struct Entry {
    pub path: String,
    /// Changes whenever the file does.
    pub stamp: i64,
    /// Milliseconds since 1970.
    pub modified: i64,
}

impl Entry {
    pub fn at(root: &Path, path: &str) -> Option<Self> {
        Self::new(path.to_owned(), &fs::metadata(root.join(path)).ok()?)
    }

    fn new(path: String, metadata: &Metadata) -> Option<Self> {
        let time = metadata.modified().ok().filter(|_| metadata.is_file())?;
        let mut hasher = DefaultHasher::new();
        (time, metadata.len()).hash(&mut hasher);
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()).hash(&mut hasher);
        }
        Some(Self { path, stamp: hasher.finish() as i64, modified: milliseconds(time) })
    }
}

pub fn milliseconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
}

/// Of skills with one name, only the one that has priority.
pub fn skills(root: &Path) -> Vec<Entry> {
    let entries = SKILLS.iter().flat_map(|folder| children(root, folder));
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<_> = names.map(|name| name.trim_end_matches(".md").to_owned()).collect();
    names.sort_unstable();
    names.dedup();
    names.iter().filter_map(|name| Entry::at(root, &find_skill(root, name)?)).collect()
}

/// At most `limit` pages. `entering` hears of each folder before it is read.
pub fn pages(root: &Path, limit: usize, entering: impl FnMut(&str)) -> Vec<Entry> {
    walk(root, limit, entering, |path, entry, kind| match entry.metadata() {
        Ok(metadata) if !kind.is_symlink() => Entry::new(path, &metadata),
        _ => Entry::at(root, &path),
    })
}

/// Asks the disk about no plain file, which would be most of the work.
pub fn count_pages(root: &Path) -> usize {
    let page = |path: String, _: &DirEntry, kind: fs::FileType| {
        (kind.is_file() || Entry::at(root, &path).is_some()).then_some(())
    };
    walk(root, usize::MAX, |_| (), page).len()
}

fn walk<T>(
    root: &Path,
    limit: usize,
    mut entering: impl FnMut(&str),
    page: impl Fn(String, &DirEntry, fs::FileType) -> Option<T>,
) -> Vec<T> {
    let (mut found, mut folders) = (Vec::new(), vec![(PAGES.to_owned(), 0)]);
    while let Some((folder, depth)) = folders.pop() {
        entering(&folder);
        for entry in children(root, &folder) {
            if found.len() == limit {
                return found;
            }
            let (Ok(name), Ok(kind)) = (entry.file_name().into_string(), entry.file_type()) else {
                continue;
            };
            let path = [&folder, "/", &name].concat();
            if kind.is_dir() {
                folders.extend(
                    (depth < MAX_DEPTH && !name.starts_with('.')).then_some((path, depth + 1)),
                );
            } else if identify(&path).is_some() {
                found.extend(page(path, &entry, kind));
            }
        }
    }
    found
}

fn children(root: &Path, folder: &str) -> impl Iterator<Item = DirEntry> + use<> {
    let listing = fs::read_dir(root.join(folder)).ok().filter(|_| inside(root, folder).is_some());
    listing.into_iter().flatten().flatten()
}
