//! The file system as commands see it: read-only but for the writable paths, with a private /tmp.

use std::collections::{BTreeSet, HashSet};
use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::{BorrowedFd, IntoRawFd, RawFd};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FileType, Mode, StatxAttributes, StatxFlags, mkdir, statx};
use rustix::io::Errno;
use rustix::mount::{
    MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, mount, mount_bind,
    mount_bind_recursive, mount_change, move_mount, open_tree,
};

use super::vfork::{c_string, check};
use crate::sandbox::policy::Policy;

/// `$TMPDIR`. Unlike /tmp itself, it never has anything from outside mounted in it.
pub(super) const TEMPORARY: &str = "/tmp/workdsh";

/// Each session gets empty ones, in memory.
const PRIVATE: [&str; 2] = ["/tmp", "/dev/shm"];

/// The mounts that are made once.
pub(super) struct Layout {
    writable: Vec<Tree>,
    private: Vec<CString>,
    /// Folders that the private ones would hide although they are needed, such as a home in /tmp.
    carried: Vec<Tree>,
    temporary: CString,
}

/// A folder that is copied with its mounts, and put back in its place later.
struct Tree {
    path: CString,
    /// The keeper's descriptor, which its `exec` closes.
    copy: RawFd,
}

impl Layout {
    pub fn new(policy: &Policy) -> io::Result<Self> {
        let is_shared = |path: &Path| policy.writable.iter().any(|root| path.starts_with(root));
        let private = PRIVATE.map(Path::new).into_iter().filter_map(|p| p.canonicalize().ok());
        let private: Vec<_> = private.filter(|path| !is_shared(path)).collect();
        let is_private = |folder: &Path| private.iter().any(|path| path == folder);
        let carried: BTreeSet<_> = (policy.writable.iter().cloned().chain(named_folders()))
            .filter_map(|path| {
                Some(path.ancestors().find(|up| up.parent().is_some_and(is_private))?.to_owned())
            })
            .filter(|path| path.is_dir())
            .collect();
        let tree = |path| Ok(Tree { path: c_string(path)?, copy: -1 });
        Ok(Self {
            writable: policy.writable.iter().map(tree).collect::<io::Result<_>>()?,
            private: private.iter().map(c_string).collect::<io::Result<_>>()?,
            carried: carried.iter().map(tree).collect::<io::Result<_>>()?,
            temporary: c_string(TEMPORARY)?,
        })
    }

    pub fn carries_folders(&self) -> bool {
        !self.carried.is_empty()
    }

    /// Runs in the keeper.
    pub fn mount(&mut self) -> io::Result<()> {
        // First of all, so that no mount made here shows outside.
        mount_change(c"/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
        self.writable.iter_mut().try_for_each(Tree::copy)?;
        restrict(c"/", libc::MOUNT_ATTR_RDONLY)?;
        self.carried.iter_mut().try_for_each(Tree::copy)?;
        let plain = MountFlags::NOSUID | MountFlags::NODEV;
        for folder in &self.private {
            mount(c"tmpfs", &**folder, c"tmpfs", plain, None)?;
        }
        for tree in &self.carried {
            mkdir(&*tree.path, Mode::RWXU)?;
            tree.attach()?;
        }
        self.writable.iter().try_for_each(Tree::attach)?;
        mkdir(&*self.temporary, Mode::RWXU)
            .or_else(|e| if e == Errno::EXIST { Ok(()) } else { Err(e) })?;
        // Terminals of its own, since through the user's it could read what is typed.
        mount(c"devpts", c"/dev/pts", c"devpts", MountFlags::NOSUID, c"newinstance,ptmxmode=666")?;
        let flags = plain | MountFlags::NOEXEC | MountFlags::RDONLY;
        Ok(mount(c"proc", c"/proc", c"proc", flags, None)?)
    }
}

impl Tree {
    fn copy(&mut self) -> io::Result<()> {
        let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::AT_RECURSIVE;
        self.copy = open_tree(CWD, &*self.path, flags)?.into_raw_fd();
        Ok(())
    }

    fn attach(&self) -> io::Result<()> {
        // SAFETY: `copy` opened it in this same process, and nothing has closed it.
        let copy = unsafe { BorrowedFd::borrow_raw(self.copy) };
        Ok(move_mount(copy, c"", CWD, &*self.path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
    }
}

/// The folders that HOME, PATH and their like name.
fn named_folders() -> Vec<PathBuf> {
    let names_folders = |name: &[u8]| {
        ["HOME", "PATH", "ROOT", "PREFIX"].iter().any(|end| name.ends_with(end.as_bytes()))
    };
    let variables = std::env::vars_os().filter(|(name, _)| names_folders(name.as_encoded_bytes()));
    let paths = variables.flat_map(|(_, value)| std::env::split_paths(&value).collect::<Vec<_>>());
    let paths = paths.filter(|path| PRIVATE.iter().any(|private| path.starts_with(private)));
    paths.filter_map(|path| path.canonicalize().ok()).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A mount point cannot be renamed or removed.
    Pin,
    ReadOnly,
    Hide,
}

/// A mount over one path. These are checked before each command, since paths come into being, and
/// since a mount falls off when a program outside replaces the file, as `git config` does.
pub(super) struct Cover<'a> {
    pub path: &'a Path,
    name: CString,
    kind: Kind,
    /// If it is a mount point now, that is not our doing.
    new: bool,
}

pub(super) fn covers<'a>(
    policy: &'a Policy,
    covered: &HashSet<PathBuf>,
) -> io::Result<Vec<Cover<'a>>> {
    let fixed = policy.fixable();
    let ways: BTreeSet<_> = fixed.iter().flat_map(|path| policy.way_to(path)).collect();
    let pinned = ways.into_iter().filter(|way| !fixed.contains(way)).map(|way| (way, Kind::Pin));
    let shown = fixed.iter().filter(|path| !policy.hidden.contains(**path));
    let hidden = policy.hidden.iter().filter(|path| path.exists());
    (pinned.chain(shown.map(|&path| (path, Kind::ReadOnly))))
        .chain(hidden.map(|path| (path.as_path(), Kind::Hide)))
        .map(|(path, kind)| {
            Ok(Cover { path, name: c_string(path)?, kind, new: !covered.contains(path) })
        })
        .collect()
}

impl Cover<'_> {
    /// Runs in the namespaces.
    pub fn mount(&self) -> io::Result<()> {
        let path = &*self.name;
        let found = match statx(CWD, path, AtFlags::empty(), StatxFlags::TYPE) {
            // What cannot be reached from in here needs no cover.
            Err(Errno::NOENT | Errno::ACCESS | Errno::NOTDIR) => return Ok(()),
            found => found?,
        };
        if !self.new && found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT) {
            return Ok(());
        }
        match self.kind {
            Kind::Pin => Ok(mount_bind_recursive(path, path)?),
            Kind::ReadOnly => {
                mount_bind_recursive(path, path)?;
                restrict(path, libc::MOUNT_ATTR_RDONLY)
            }
            Kind::Hide if FileType::from_raw_mode(found.stx_mode.into()).is_dir() => {
                Ok(mount(c"tmpfs", path, c"tmpfs", MountFlags::RDONLY, c"mode=000")?)
            }
            // A device where devices are barred: opening it fails, for root too.
            Kind::Hide => {
                mount_bind(c"/dev/null", path)?;
                restrict(path, libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NODEV)
            }
        }
    }
}

/// Sets flags on a mount and on all below it.
fn restrict(path: &CStr, flags: u64) -> io::Result<()> {
    let change = libc::mount_attr { attr_set: flags, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let (call, size) = (libc::SYS_mount_setattr, size_of_val(&change));
    // SAFETY: the path ends in a NUL, and the size is that of the structure.
    check(unsafe {
        libc::syscall(call, libc::AT_FDCWD, path.as_ptr(), libc::AT_RECURSIVE, &change, size)
    })
    .map(drop)
}
