//! Starting a process that does some work of ours before it becomes another program.
//!
//! `fork` would copy the page tables and then fault on every page that a thread writes. As in
//! `posix_spawn`, the child borrows our memory instead, while the calling thread waits. So the
//! work must keep to system calls: it may not allocate, lock or panic.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::ptr::{null, null_mut};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, PidfdFlags, Signal, WaitOptions, kill_process, pidfd_open, waitpid};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

pub(super) type Work<'a> = &'a mut dyn FnMut() -> io::Result<()>;

const STACK_BYTES: usize = 64 * 1024;

#[repr(align(16))]
struct Stack(#[expect(dead_code)] MaybeUninit<[u8; STACK_BYTES]>);

/// Returns when the child has called `exec` or is done. A child whose work failed is reaped.
pub(super) fn vfork(flags: c_int, work: Work) -> io::Result<Pid> {
    let (child, outcome) = attempt(flags, &mut Stack(MaybeUninit::uninit()), work)?;
    outcome.inspect_err(|_| reap(child)).map(|()| child)
}

/// Has a first child `prepare`, and then start a second one to `work`, which becomes our own child.
/// That is the only way into an existing namespace of process ids.
pub(super) fn vfork_twice(prepare: Work, work: Work) -> io::Result<Pid> {
    let (mut stack, mut second) = (Stack(MaybeUninit::uninit()), None);
    reap(vfork(0, &mut || {
        prepare()?;
        second = Some(attempt(libc::CLONE_PARENT, &mut stack, work)?);
        Ok(())
    })?);
    let (child, outcome) = second.ok_or(io::ErrorKind::Interrupted)?;
    outcome.inspect_err(|_| reap(child)).map(|()| child)
}

fn attempt(flags: c_int, stack: &mut Stack, work: Work) -> io::Result<(Pid, io::Result<()>)> {
    type Errand<'a> = (Work<'a>, io::Result<()>);
    extern "C" fn enter(errand: *mut c_void) -> c_int {
        // SAFETY: it is the `errand` below, whose thread waits until this process execs or exits.
        let (work, outcome) = unsafe { &mut *errand.cast::<Errand>() };
        *outcome = work();
        0
    }
    let mut errand: Errand = (work, Ok(()));
    let flags = flags | libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: the stack and the errand outlive the child's use of them, because of CLONE_VFORK.
    // Signals are blocked so that none of our handlers runs in the child, on our memory.
    let child = unsafe {
        let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
        let top = std::ptr::from_mut(stack).add(1).cast();
        let child = check(libc::clone(enter, top, flags, (&raw mut errand).cast()));
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), null_mut());
        child?
    };
    Ok((Pid::from_raw(child).ok_or(io::ErrorKind::InvalidData)?, errand.1))
}

/// The result of a C call that sets `errno`.
pub(super) fn check<T: Into<i64> + Copy>(result: T) -> io::Result<T> {
    if result.into() < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

fn reap(child: Pid) {
    let _ = retry_on_intr(|| waitpid(Some(child), WaitOptions::empty()));
}

/// Kills a child that has not been reaped, without waiting for it.
pub(super) fn dismiss(child: Pid) {
    let _ = kill_process(child, Signal::KILL);
    std::thread::spawn(move || reap(child));
}

pub(super) fn c_string(text: impl AsRef<OsStr>) -> io::Result<CString> {
    Ok(CString::new(text.as_ref().as_bytes())?)
}

/// A list of strings, as `execve` takes it.
pub(super) struct Strings {
    pointers: Vec<*const c_char>,
    owned: Vec<CString>,
}

impl Strings {
    pub fn new(texts: impl IntoIterator<Item = impl AsRef<OsStr>>) -> io::Result<Self> {
        let owned: Vec<_> = texts.into_iter().map(c_string).collect::<Result<_, _>>()?;
        Ok(Self {
            pointers: owned.iter().map(|text| text.as_ptr()).chain([null()]).collect(),
            owned,
        })
    }
}

/// Becomes the program, with no descriptor but the first three. Returns only on failure.
pub(super) fn exec(words: &Strings, environment: &Strings, reaps: bool) -> io::Result<()> {
    let program: &CStr = words.owned.first().ok_or(io::ErrorKind::InvalidInput)?;
    // SAFETY: plain system calls, on lists that end in a null pointer.
    unsafe {
        check(libc::syscall(libc::SYS_close_range, 3, c_int::MAX, 0))?;
        for signal in 1..32 {
            libc::signal(signal, libc::SIG_DFL);
        }
        if reaps {
            libc::signal(libc::SIGCHLD, libc::SIG_IGN);
        }
        let mut none = MaybeUninit::uninit();
        libc::sigemptyset(none.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, none.as_ptr(), null_mut());
        check(libc::execve(
            program.as_ptr(),
            words.pointers.as_ptr(),
            environment.pointers.as_ptr(),
        ))
        .map(drop)
    }
}

/// A child of `vfork` that can be awaited.
pub(crate) struct Cloned {
    /// Until it is reaped.
    pid: Option<Pid>,
    exit: AsyncFd<OwnedFd>,
}

impl Cloned {
    pub(super) fn new(pid: Pid) -> io::Result<Self> {
        let exit = pidfd_open(pid, PidfdFlags::empty()).map_err(io::Error::from);
        let exit = exit.and_then(|exit| {
            // SAFETY: it owns the descriptor, which nothing closes or replaces.
            Ok(unsafe { AsyncFd::register_with_interest(exit, Interest::READABLE) }?)
        });
        Ok(Self { pid: Some(pid), exit: exit.inspect_err(|_| dismiss(pid))? })
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        let pid = self.pid.ok_or(io::ErrorKind::NotFound)?;
        loop {
            let mut ready = self.exit.readable().await?;
            if let Some((_, status)) = waitpid(Some(pid), WaitOptions::NOHANG)? {
                self.pid = None;
                return Ok(ExitStatus::from_raw(status.as_raw()));
            }
            ready.clear_ready();
        }
    }
}

impl Drop for Cloned {
    fn drop(&mut self) {
        self.pid.into_iter().for_each(dismiss);
    }
}
