//! The Landlock rules.
//!
//! A rule only grants, and for a whole tree. To leave a path out, each of its neighbours is granted,
//! and each neighbour of each folder above it.

use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use anyhow::{Context, Result};
use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope,
};

use super::vfork::check;
use super::{Room, mounts};
use crate::sandbox::policy::Policy;

/// The newest version whose rights are used. An older kernel enforces those that it knows.
const NEWEST: ABI = ABI::V9;

/// No other device is opened: not a disk, a camera or the user's terminal.
const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

/// The kernel's version of Landlock; below 1 if it has none.
pub(super) fn version() -> i32 {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_VERSION) as i32 }
}

pub(super) struct Rules {
    ruleset: OwnedFd,
    /// The folders whose entries were granted one by one, and when each last changed.
    listed: Vec<(PathBuf, Option<SystemTime>)>,
}

struct Draft {
    ruleset: RulesetCreated,
    root: PathBuf,
    listed: Vec<(PathBuf, Option<SystemTime>)>,
}

impl Rules {
    pub fn new(policy: &Policy, room: &Room) -> Result<Self> {
        let all = AccessFs::from_all(NEWEST);
        let write = all & !(AccessFs::MakeChar | AccessFs::MakeBlock);
        let (root, scopes) = match room {
            // Outside processes are out of sight, and a command may stop what an earlier one started.
            Room::Private(namespaces) => (namespaces.root(), Scope::AbstractUnixSocket.into()),
            Room::Shared(_) => ("/".into(), Scope::from_all(NEWEST)),
        };
        let ruleset = Ruleset::default().handle_access(all)?.scope(scopes)?.create()?;
        let mut draft = Draft { ruleset, root, listed: Vec::new() };
        draft.grant("/", AccessFs::ReadDir.into())?;
        policy.writable.iter().try_for_each(|path| draft.grant(path, write))?;
        DEVICES.iter().try_for_each(|path| draft.grant(path, write))?;
        draft.grant("/dev/shm", write & !AccessFs::ResolveUnix)?;
        let mut unread = vec![Path::new("/dev")];
        match room {
            Room::Private(namespaces) => {
                for path in [mounts::TEMPORARY, "/dev/pts", "/dev/ptmx"] {
                    draft.grant(path, write)?;
                }
                // A read-only mount does not keep anyone from connecting to a socket in it.
                let carries = namespaces.layout.carries_folders();
                draft
                    .grant("/tmp", if carries { write & !AccessFs::ResolveUnix } else { write })?;
            }
            Room::Shared(temporary) => {
                draft.grant(temporary.path(), write)?;
                unread.extend(policy.hidden.iter().map(PathBuf::as_path));
            }
        }
        draft.grant_reading(Path::new("/"), &unread)?;
        let ruleset = Option::from(draft.ruleset).context("Landlock enforces nothing here")?;
        Ok(Self { ruleset, listed: draft.listed })
    }

    /// A file that came later has no rule, so nothing could read it.
    pub fn are_stale(&self) -> bool {
        self.listed.iter().any(|(folder, then)| changed(folder) != *then)
    }

    /// Runs in the child.
    pub fn enforce(&self) -> io::Result<()> {
        // SAFETY: a plain system call on a descriptor that we own.
        check(unsafe {
            libc::syscall(libc::SYS_landlock_restrict_self, self.ruleset.as_raw_fd(), 0)
        })
        .map(drop)
    }
}

impl Draft {
    fn inside(&self, path: &Path) -> PathBuf {
        self.root.join(path.strip_prefix("/").unwrap_or(path))
    }

    /// What is missing needs no rule. On a file, the library keeps the rights that fit a file.
    fn grant(&mut self, path: impl AsRef<Path>, rights: BitFlags<AccessFs>) -> Result<()> {
        if let Ok(found) = PathFd::new(self.inside(path.as_ref())) {
            (&mut self.ruleset).add_rule(PathBeneath::new(found, rights))?;
        }
        Ok(())
    }

    fn grant_reading(&mut self, folder: &Path, unread: &[&Path]) -> Result<()> {
        self.listed.push((folder.to_owned(), changed(folder)));
        let unread: Vec<_> =
            unread.iter().copied().filter(|path| path.starts_with(folder)).collect();
        let entries = fs::read_dir(self.inside(folder)).into_iter().flatten().flatten();
        // A link is judged by where it leads.
        let entries =
            entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
        let mut paths: Vec<_> = entries.map(|entry| folder.join(entry.file_name())).collect();
        // A folder may be open to pass through although it cannot be listed, as /home often is.
        let ways = unread
            .iter()
            .filter_map(|path| path.ancestors().find(|up| up.parent() == Some(folder)));
        paths.extend(ways.filter(|way| way.is_dir()).map(Path::to_owned));
        paths.sort_unstable();
        paths.dedup();
        for path in paths.iter().filter(|path| !unread.contains(&path.as_path())) {
            if unread.iter().any(|unread| unread.starts_with(path)) && path.is_dir() {
                self.grant_reading(path, &unread)?;
            } else {
                self.grant(path, AccessFs::ReadFile | AccessFs::Execute)?;
            }
        }
        Ok(())
    }
}

fn changed(folder: &Path) -> Option<SystemTime> {
    folder.metadata().and_then(|found| found.modified()).ok()
}
