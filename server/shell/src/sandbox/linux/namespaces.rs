//! A session's own mounts, process ids and network.
//!
//! Their first process, the keeper, is `cat` reading a pipe that only WorkDSH can write to. When
//! WorkDSH goes, however it goes, `cat` ends, and the kernel kills all else in the namespace.

use std::collections::HashSet;
use std::ffi::CStr;
use std::io::{self, PipeWriter};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::PathBuf;
use std::sync::Mutex;

use rustix::fs::{Mode, OFlags, open};
use rustix::net::{AddressFamily, SocketType, socket};
use rustix::process::{
    Pid, PidfdFlags, WaitId, WaitIdOptions, chdir, getegid, geteuid, pidfd_open, setsid, waitid,
};

use super::mounts::{self, Layout};
use super::spawn::connect;
use super::vfork::{Strings, Work, check, dismiss, exec, vfork, vfork_twice};
use crate::environment::system_program;
use crate::sandbox::policy::Policy;

const KINDS: i32 = libc::CLONE_NEWNS | libc::CLONE_NEWPID | libc::CLONE_NEWNET | libc::CLONE_NEWIPC;

pub(super) struct Namespaces {
    keeper: Pid,
    handle: OwnedFd,
    kinds: i32,
    /// The paths that have been mounted over.
    covered: Mutex<HashSet<PathBuf>>,
    pub layout: Layout,
    _lifeline: PipeWriter,
}

impl Namespaces {
    pub fn create(policy: &Policy) -> io::Result<Self> {
        // In a user namespace root would lose its rights to the files of other users.
        if geteuid().is_root()
            && let Ok(namespaces) = Self::of_kinds(KINDS, policy)
        {
            return Ok(namespaces);
        }
        Self::of_kinds(KINDS | libc::CLONE_NEWUSER, policy)
    }

    fn of_kinds(kinds: i32, policy: &Policy) -> io::Result<Self> {
        let cat = system_program("cat").ok_or_else(|| io::Error::other("there is no `cat`"))?;
        let (words, environment) = (Strings::new([cat])?, Strings::new([""; 0])?);
        let [user, group] =
            [geteuid().as_raw(), getegid().as_raw()].map(|id| format!("{id} {id} 1"));
        let (input, lifeline) = io::pipe()?;
        let mut layout = Layout::new(policy)?;
        let keeper = vfork(kinds, &mut || {
            if kinds & libc::CLONE_NEWUSER != 0 {
                write(c"/proc/self/setgroups", "deny")?;
                write(c"/proc/self/uid_map", &user)?;
                write(c"/proc/self/gid_map", &group)?;
            }
            setsid()?;
            chdir(c"/")?;
            layout.mount()?;
            raise_loopback()?;
            connect(Some(input.as_fd()), None)?;
            // Orphans become its children, and `cat` would not reap them.
            exec(&words, &environment, true)
        })?;
        let handle = pidfd_open(keeper, PidfdFlags::empty()).inspect_err(|_| dismiss(keeper))?;
        Ok(Self { keeper, handle, kinds, covered: Mutex::default(), layout, _lifeline: lifeline })
    }

    pub fn exist(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        matches!(waitid(WaitId::PidFd(self.handle.as_fd()), options), Ok(None))
    }

    /// Whether a process has outlived its command, which makes it the keeper's child.
    pub fn hold_orphans(&self) -> bool {
        let children = format!("/proc/{0}/task/{0}/children", self.keeper.as_raw_pid());
        std::fs::read(children).is_ok_and(|ids| !ids.is_empty())
    }

    /// The root folder as commands see it.
    pub fn root(&self) -> PathBuf {
        format!("/proc/{}/root", self.keeper.as_raw_pid()).into()
    }

    /// Starts a process in the namespaces. With `network` it stays in the machine's own network.
    pub fn spawn(&self, policy: &Policy, network: bool, work: Work) -> io::Result<Pid> {
        let kinds = if network { self.kinds & !libc::CLONE_NEWNET } else { self.kinds };
        let mut covered = self.covered.lock().unwrap();
        let covers = mounts::covers(policy, &covered)?;
        let mut join = || {
            // SAFETY: a plain system call on a descriptor that we own.
            check(unsafe { libc::setns(self.handle.as_raw_fd(), kinds) })?;
            covers.iter().try_for_each(mounts::Cover::mount)
        };
        let child = vfork_twice(&mut join, work)?;
        covered.extend(covers.iter().map(|cover| cover.path.to_owned()));
        Ok(child)
    }
}

impl Drop for Namespaces {
    fn drop(&mut self) {
        dismiss(self.keeper);
    }
}

fn write(file: &CStr, text: &str) -> io::Result<()> {
    let file = open(file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
    Ok(rustix::io::write(file, text.as_bytes()).map(drop)?)
}

fn raise_loopback() -> io::Result<()> {
    let socket = socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: zeroes are a valid `ifreq`, and it is what this request takes.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        [request.ifr_name[0], request.ifr_name[1]] = [b'l' as _, b'o' as _];
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        check(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)).map(drop)
    }
}
