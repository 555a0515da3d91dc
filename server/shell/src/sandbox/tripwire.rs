//! Notices changes to guarded files that the kernel could not prevent, and puts them back.
//!
//! No mount can cover a file that does not exist yet, and Landlock alone cannot make an exception
//! inside a writable folder. The change may also have been the user's, so it is never thrown away:
//! the new file stays beside the old one, under a name that nothing runs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::policy::{PROJECT_SETTINGS, Policy, resolved};
use super::repository::{is_config, potent_lines};

const SET_ASIDE: &str = ".rejected-";

/// A larger file is a compiled program. It is set aside when it changes, but cannot be put back.
const MAX_KEPT_BYTES: u64 = 256 * 1024;

/// Changes whenever the file does. No program can set the time of the last change.
type Stamp = (u64, u64, i64, i64);

#[derive(PartialEq)]
enum Content {
    Link(PathBuf),
    File { bytes: Vec<u8>, mode: u32 },
    Unknown(Stamp),
}

#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// A folder on the way to a guarded path. It matters only if a link or a file takes its place.
    Itself,
    /// A guarded file, or a guarded folder with the files in it.
    Entries,
}

pub(super) struct Tripwire {
    /// A folder comes before what is in it.
    places: BTreeMap<PathBuf, Reach>,
    /// The kernel holds fixed whatever exists when a command starts.
    holds_existing: bool,
    watched: Vec<PathBuf>,
    known: BTreeMap<PathBuf, (Stamp, Content)>,
    armed: bool,
    /// A sandboxed process may be running between commands, so a change then is not the user's for sure.
    lingers: bool,
}

impl Tripwire {
    pub fn new(policy: &Policy, holds_existing: bool) -> Self {
        let ways = policy.guarded.iter().flat_map(|path| policy.way_to(path));
        let mut places: BTreeMap<_, _> = ways.map(|way| (way.to_owned(), Reach::Itself)).collect();
        places.extend(policy.guarded.iter().map(|path| (path.clone(), Reach::Entries)));
        let (watched, known) = Default::default();
        Self { places, holds_existing, watched, known, armed: false, lingers: false }
    }

    /// Notes how things are, unless it is still armed.
    pub fn arm(&mut self) {
        if std::mem::replace(&mut self.armed, true) {
            return;
        }
        let held = |place: &Path| {
            let plain = place.symlink_metadata().is_ok_and(|found| !found.is_symlink());
            self.holds_existing && plain && self.places[place] == Reach::Entries
        };
        self.watched = self.places.keys().filter(|place| !held(place)).cloned().collect();
        let mut earlier = std::mem::take(&mut self.known);
        for path in self.watched.iter().flat_map(|place| files(place, self.places[place])) {
            let same = earlier.remove(&path).filter(|(stamp, _)| Some(*stamp) == stamp_of(&path));
            self.known.extend(same.or_else(|| look_at(&path)).map(|seen| (path, seen)));
        }
    }

    /// Makes a change that the user has allowed.
    pub fn accept(&mut self, change: impl FnOnce() -> Result<()>) -> Result<()> {
        let done = change();
        self.armed = false;
        if self.lingers {
            self.arm();
        }
        done
    }

    /// Puts back what a command that was cut off has changed.
    pub fn interrupt(&mut self) {
        for change in self.put_back(self.lingers) {
            tracing::warn!("put back {}, changed while a command ran", change.path.display());
        }
    }

    /// Puts back what has changed since it was armed. It stays armed if a process `lingers`.
    pub fn put_back(&mut self, lingers: bool) -> Vec<Change> {
        let mut changes = Vec::new();
        for place in self.watched.iter().filter(|_| self.armed) {
            // A repository or an environment that is gone altogether runs nothing.
            if !place.parent().is_some_and(Path::exists) {
                continue;
            }
            let reach = self.places[place];
            let was_here = |path: &&PathBuf| {
                *path == place || reach == Reach::Entries && path.parent() == Some(place)
            };
            let mut paths = BTreeSet::from_iter(files(place, reach));
            paths.extend(self.known.keys().filter(was_here).cloned());
            for path in paths {
                let before = self.known.get(&path);
                if has_changed(&path, before) {
                    changes.push(Change::undo(path, before.map(|(_, content)| content)));
                }
            }
        }
        self.lingers = lingers;
        self.armed &= lingers;
        if lingers {
            self.arm();
        }
        changes
    }
}

impl Drop for Tripwire {
    fn drop(&mut self) {
        // The user's own change to these is what replaces a sandbox, and they count only once trusted.
        self.watched.retain(|place| !place.ends_with(PROJECT_SETTINGS));
        self.interrupt();
    }
}

pub(super) struct Change {
    pub path: PathBuf,
    /// Where the new version is, unless the change was a removal.
    aside: Option<PathBuf>,
}

impl Change {
    fn undo(path: PathBuf, before: Option<&Content>) -> Self {
        let aside = path.symlink_metadata().is_ok().then(|| {
            let mut name = path.clone().into_os_string();
            name.push(format!("{SET_ASIDE}{:08x}", fastrand::u32(..)));
            PathBuf::from(name)
        });
        let change = Self { path, aside };
        if let Err(error) = change.restore(before) {
            tracing::warn!("cannot put back {}: {error}", change.path.display());
        }
        change
    }

    fn restore(&self, before: Option<&Content>) -> io::Result<()> {
        let folder = self.folder()?;
        fs::create_dir_all(folder)?;
        reclaim(folder);
        self.aside.iter().try_for_each(|aside| fs::rename(&self.path, aside))?;
        match before {
            Some(Content::Link(target)) => symlink(target, &self.path),
            Some(Content::File { bytes, mode }) => {
                let mut options = fs::File::options();
                let mut file = options.write(true).create_new(true).mode(*mode).open(&self.path)?;
                file.write_all(bytes)?;
                file.set_permissions(Permissions::from_mode(*mode))
            }
            Some(Content::Unknown(_)) | None => Ok(()),
        }
    }

    pub fn redo(&self) -> Result<()> {
        let done = self.folder().and_then(|_| match &self.aside {
            Some(aside) => fs::rename(aside, &self.path),
            None => fs::remove_file(&self.path),
        });
        done.with_context(|| format!("Cannot change {} again", self.path.display()))
    }

    /// This code is not confined, so it must not follow a link that a command has laid.
    fn folder(&self) -> io::Result<&Path> {
        let folder = self.path.parent().filter(|folder| resolved(folder) == *folder);
        folder.ok_or_else(|| io::Error::other("a link leads to it"))
    }
}

/// What is at the place, other than folders.
fn files(place: &Path, reach: Reach) -> Vec<PathBuf> {
    let Ok(found) = place.symlink_metadata() else { return Vec::new() };
    // What a link leads to is guarded under its real name.
    if place.parent().is_none_or(|folder| resolved(folder) != folder) {
        return Vec::new();
    } else if !found.is_dir() {
        return vec![place.to_owned()];
    }
    reclaim(place);
    let counts = |entry: &fs::DirEntry| {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        let inert = name.ends_with(".sample") || name.contains(SET_ASIDE);
        !inert && entry.file_type().is_ok_and(|kind| !kind.is_dir())
    };
    let entries = (reach == Reach::Entries).then(|| fs::read_dir(place).ok()).flatten();
    entries.into_iter().flatten().flatten().filter(counts).map(|entry| entry.path()).collect()
}

/// A command could lock a folder to keep its change from being seen or put back.
fn reclaim(folder: &Path) {
    if let Some(mode) = folder.metadata().ok().map(|found| found.mode()).filter(|m| !m & 0o700 != 0)
    {
        let _ = fs::set_permissions(folder, Permissions::from_mode(mode | 0o700));
    }
}

fn stamp(file: &Metadata) -> Stamp {
    (file.ino(), file.size(), file.ctime(), file.ctime_nsec())
}

fn stamp_of(path: &Path) -> Option<Stamp> {
    path.symlink_metadata().ok().as_ref().map(stamp)
}

fn look_at(path: &Path) -> Option<(Stamp, Content)> {
    let found = path.symlink_metadata().ok()?;
    let content = if found.is_file() && found.size() <= MAX_KEPT_BYTES {
        fs::read(path).map(|bytes| Content::File { bytes, mode: found.mode() & 0o777 })
    } else {
        fs::read_link(path).map(Content::Link)
    };
    Some((stamp(&found), content.unwrap_or(Content::Unknown(stamp(&found)))))
}

fn has_changed(path: &Path, before: Option<&(Stamp, Content)>) -> bool {
    if before.map(|(stamp, _)| *stamp) == stamp_of(path) {
        return false;
    }
    let now = look_at(path);
    let [before, now] = [before, now.as_ref()].map(|seen| seen.map(|(_, content)| content));
    let text = |content: Option<&Content>| match content {
        Some(Content::File { bytes, .. }) => String::from_utf8(bytes.clone()).ok(),
        Some(_) => None,
        None => Some(String::new()),
    };
    match (text(before), text(now)) {
        (Some(before), Some(now)) if is_config(path) => potent_lines(&before) != potent_lines(&now),
        _ => before != now,
    }
}
