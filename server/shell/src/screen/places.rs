//! What is lost if a path is wiped. Paths are judged by their spelling.

use std::path::Path;

use super::{UNKNOWN, Verdict};

const SYSTEM_FOLDERS: &str = "bin boot dev etc home lib lib32 lib64 opt root sbin srv sys usr var \
    Applications Library System Users usr/bin usr/lib usr/local var/lib";

const DISKS: &str = "sd hd vd xvd nvme mmcblk disk rdisk md dm- mapper/ root";

pub(super) struct Places {
    pub workspace: String,
    pub home: String,
}

impl Places {
    pub fn new(workspace: &Path, home: &Path) -> Self {
        let [workspace, home] = [workspace, home].map(|path| join("/", &path.to_string_lossy()));
        Self { workspace, home }
    }

    /// The verdict on wiping `path`, which is absolute, with all that is in it.
    pub fn wiping(&self, path: &str) -> Verdict {
        let mut path = path;
        // `folder/*` is as good as the folder.
        while let Some((folder, _)) = path.rsplit_once('/').filter(|(_, name)| is_everything(name))
        {
            path = folder;
        }
        let holds = |inner: &str| {
            let mut inner = inner.split('/');
            path.split('/').all(|pattern| inner.next().is_some_and(|name| matches(pattern, name)))
        };
        let in_workspace = path.starts_with(&format!("{}/", self.workspace));
        let system = || SYSTEM_FOLDERS.split_whitespace().any(|name| holds(&format!("/{name}")));
        if holds(&self.home) {
            Verdict::Refuse("would wipe the home folder or the whole system")
        } else if !in_workspace && path != self.workspace && system() {
            Verdict::Refuse("would wipe a folder of the system")
        } else if holds(&self.workspace) {
            Verdict::Ask("deletes the whole workspace")
        } else if holds(&format!("{}/.git/objects", self.workspace)) || path.ends_with("/.git") {
            Verdict::Ask("deletes a repository's history")
        } else if self.is_unknown(path) {
            Verdict::Ask("deletes a folder that is not known before it runs")
        } else {
            Verdict::Run
        }
    }

    /// `build/$name` is somewhere in `build`, but `$name` and `./$name` may be anything.
    fn is_unknown(&self, path: &str) -> bool {
        path.split_once(UNKNOWN).is_some_and(|(known, _)| {
            known.is_empty()
                || known.strip_suffix('/').is_some_and(|up| self.wiping(up) != Verdict::Run)
        })
    }
}

pub(super) fn is_disk(path: &str) -> bool {
    let name = path.strip_prefix("/dev/");
    name.is_some_and(|name| DISKS.split(' ').any(|disk| name.starts_with(disk)))
}

/// The path as seen from `folder`, without `.` and `..`. The root is the empty string.
pub(super) fn join(folder: &str, path: &str) -> String {
    let folder = if path.starts_with(['/', UNKNOWN]) { "" } else { folder };
    let mut joined = String::new();
    for name in folder.split('/').chain(path.split('/')) {
        match name {
            "" | "." => {}
            ".." if joined.ends_with(UNKNOWN) => {}
            ".." => joined.truncate(joined.rfind('/').unwrap_or_default()),
            _ => joined.extend(["/", name]),
        }
    }
    joined
}

fn is_everything(name: &str) -> bool {
    matches!(name, "*" | "**" | ".*" | "*.*" | ".[!.]*" | ".[^.]*" | ".??*" | "?*")
}

/// Enough of a glob for a name: what is before its first wildcard, and after its last, must fit.
fn matches(pattern: &str, name: &str) -> bool {
    let (Some(first), Some(last)) = (pattern.find(['*', '?', '[']), pattern.rfind(['*', '?', ']']))
    else {
        return pattern == name;
    };
    let middle = pattern.get(first..last).unwrap_or_default().trim_matches(['*', '?']);
    name.starts_with(&pattern[..first])
        && name.ends_with(&pattern[last + 1..])
        && (middle.contains(['*', '?', '[']) || name.contains(middle))
        && (first > 0 || !name.starts_with('.'))
}
