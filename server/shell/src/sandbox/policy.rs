//! Which paths a command may write, may not read and may not change. All are canonical.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Result, bail};

use super::places::*;
use super::repository;
use crate::Settings;
use crate::environment::{home, program_folders};

pub(super) const PROJECT_SETTINGS: &str = ".dsh/config.json";

pub(super) struct Policy {
    pub workspace: PathBuf,
    /// These exist, and none is inside another.
    pub writable: Vec<PathBuf>,
    pub hidden: BTreeSet<PathBuf>,
    /// Inside what is writable, but run or obeyed outside the sandbox. They need not exist.
    pub guarded: BTreeSet<PathBuf>,
}

impl Policy {
    pub fn new(settings: &Settings) -> Result<Self> {
        let workspace = settings.workspace.clone();
        let home = resolved(&home().unwrap_or_else(|| "/nonexistent".into()));
        let programs = program_folders();
        let git = repository::survey(&workspace, &home);
        let chosen: Vec<_> = (settings.writable.iter())
            .map(|path| path.strip_prefix("~").map_or(workspace.join(path), |rest| home.join(rest)))
            .collect();

        // In the workspace it is writable as it is, and a command could have made it a link to anywhere.
        let elsewhere =
            |path: &PathBuf| !path.starts_with(&workspace) || path.iter().any(|name| name == "..");
        let more =
            caches(&home, &programs).into_iter().chain(chosen.iter().cloned()).filter(elsewhere);
        let writable = more
            .chain(cargo_target(&workspace))
            .chain(git.shared_folders)
            .chain([workspace.clone()]);
        let writable = outermost(writable.filter_map(|path| path.canonicalize().ok()).collect());

        let chosen: Vec<_> = chosen
            .into_iter()
            .map(|path| if elsewhere(&path) { resolved(&path) } else { path })
            .collect();
        let mut hidden: BTreeSet<_> =
            secrets(&home).map(|path| resolved_below(&home, &path)).collect();
        hidden.retain(|path| !chosen.contains(path));
        hidden.extend(settings.own.iter().map(|path| resolved(path)));
        let hidden = BTreeSet::from_iter(outermost(hidden));
        if let Some(path) = hidden.iter().find(|path| workspace.starts_with(path)) {
            bail!("the workspace is in {}, which commands must not read", path.display());
        }

        let obeyed = OBEYED.split_whitespace().chain(SECRET.split_whitespace());
        let guarded = (git.obeyed.into_iter().chain(programs))
            .chain(obeyed.map(|name| home.join(name)))
            .chain(settings.own.iter().cloned())
            .chain([workspace.join(PROJECT_SETTINGS)]);
        let mut policy = Self { workspace, writable, hidden, guarded: BTreeSet::new() };
        // Both a link and what it points to, since changing either changes what is read.
        let guarded = guarded.flat_map(|path| {
            [
                resolved_below(
                    if path.starts_with(&policy.workspace) { &policy.workspace } else { &home },
                    &path,
                ),
                path,
            ]
        });
        policy.guarded = guarded.filter(|path| policy.is_below_writable(path)).collect();
        policy.guarded.retain(|path| !chosen.contains(path) && !policy.workspace.starts_with(path));
        Ok(policy)
    }

    pub fn is_below_writable(&self, path: &Path) -> bool {
        self.writable.iter().any(|root| path != root && path.starts_with(root))
    }

    /// The folders that could be renamed to put another file in the place of `path`, outermost first.
    pub fn way_to<'a>(&self, path: &'a Path) -> Vec<&'a Path> {
        let mut way: Vec<_> =
            path.ancestors().skip(1).take_while(|up| self.is_below_writable(up)).collect();
        way.reverse();
        way
    }

    /// The guarded paths that the kernel can hold fixed now.
    pub fn fixable(&self) -> Vec<&Path> {
        let plain = |path: &&Path| path.symlink_metadata().is_ok_and(|found| !found.is_symlink());
        let direct = |path: &&Path| self.way_to(path).iter().all(plain);
        self.guarded.iter().map(PathBuf::as_path).filter(plain).filter(direct).collect()
    }
}

/// With links followed, as far as the path exists.
pub(super) fn resolved(path: &Path) -> PathBuf {
    resolved_below(Path::new("/"), path)
}

/// The same, without looking at `canonical` again. Most of the paths here are missing, and
/// `canonicalize` would take a system call for each folder on the way to find that out.
fn resolved_below(canonical: &Path, path: &Path) -> PathBuf {
    let (mut done, rest) = match path.strip_prefix(canonical) {
        Ok(rest) => (canonical.to_owned(), rest),
        Err(_) => (PathBuf::new(), path),
    };
    let mut names = rest.iter();
    for name in names.by_ref() {
        done.push(name);
        match done.symlink_metadata() {
            Ok(found) if found.is_symlink() || name == ".." => {
                done = done.canonicalize().unwrap_or(done)
            }
            Ok(_) => {}
            Err(_) => break,
        }
    }
    done.extend(names);
    done
}

fn outermost(paths: BTreeSet<PathBuf>) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(paths);
    paths.dedup_by(|path, earlier| path.starts_with(earlier));
    paths
}

fn named_by(variable: &str) -> Vec<PathBuf> {
    let value = env::var_os(variable).unwrap_or_default();
    env::split_paths(&value).filter(|path| path.is_absolute()).collect()
}

/// Where a variable has moved the place to, if one has.
fn moved(place: &str) -> Option<PathBuf> {
    MOVED_BY.iter().find_map(|(folder, variable)| {
        let rest = Path::new(place).strip_prefix(folder).ok()?;
        Some(named_by(variable).first()?.join(rest))
    })
}

fn caches(home: &Path, programs: &[PathBuf]) -> Vec<PathBuf> {
    let mut caches: Vec<_> = CACHE_VARIABLES.iter().flat_map(|name| named_by(name)).collect();
    caches.iter().for_each(|path| drop(fs::create_dir_all(path)));
    for &(place, program) in CACHES {
        let path = moved(place).unwrap_or_else(|| match place.strip_prefix(".cache/") {
            Some(name) if cfg!(target_os = "macos") && name != "uv" && name != "zig" => {
                home.join("Library/Caches").join(name)
            }
            _ => home.join(place),
        });
        let installed = |name| programs.iter().any(|folder| folder.join(name).is_file());
        if path.exists() || program.is_some_and(installed) && fs::create_dir_all(&path).is_ok() {
            caches.push(path);
        }
    }
    caches
}

/// A crate is built in the `target` of the Cargo workspace around it.
fn cargo_target(workspace: &Path) -> Option<PathBuf> {
    let has_manifest = |folder: &&Path| folder.join("Cargo.toml").is_file();
    let above = Some(workspace).filter(has_manifest)?.ancestors().skip(1).filter(has_manifest);
    // A link in a clone could lead anywhere.
    above.map(|folder| folder.join("target")).find(|target| target.is_dir() && !target.is_symlink())
}

fn secrets(home: &Path) -> impl Iterator<Item = PathBuf> {
    let has_login = |place: &&str| {
        let text = fs::read(home.join(place)).unwrap_or_default().to_ascii_lowercase();
        SIGNS_OF_LOGIN.iter().any(|sign| String::from_utf8_lossy(&text).contains(sign))
    };
    (SECRET.split_whitespace())
        .chain(SECRET_IF_LOGIN.split_whitespace().filter(has_login))
        .chain(SECRET_ON_MACOS.iter().copied().filter(|_| cfg!(target_os = "macos")))
        .flat_map(|place| moved(place).into_iter().chain([home.join(place)]))
        .chain(
            SECRET_VARIABLES.iter().flat_map(|name| named_by(name)).filter(|path| path.is_file()),
        )
}
