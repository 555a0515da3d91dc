//! The steps by which a new process gives up its rights and becomes the command.

use std::ffi::CString;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use rustix::fs::{Mode, OFlags, open};
use rustix::process::{chdir, setsid};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities, set_no_new_privs};
use seccompiler::BpfProgram;

use super::rules::Rules;
use super::vfork::{Strings, c_string, check, exec};
use crate::process::Launch;

/// What root keeps: enough to work on files of any owner, where Landlock allows it at all.
const KEPT: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::NET_BIND_SERVICE);

/// All that the child needs, made beforehand because the child may not allocate.
pub(super) struct Command<'a> {
    words: Strings,
    environment: Strings,
    folder: CString,
    output: BorrowedFd<'a>,
    rules: &'a Rules,
    filter: &'a BpfProgram,
}

impl<'a> Command<'a> {
    pub fn new(launch: &'a Launch, rules: &'a Rules, filter: &'a BpfProgram) -> io::Result<Self> {
        let variables = launch.environment.iter();
        let variables = variables.map(|(name, value)| [name.as_os_str(), value].join("=".as_ref()));
        Ok(Self {
            words: Strings::new(launch.words())?,
            environment: Strings::new(variables)?,
            folder: c_string(launch.folder)?,
            output: launch.output.as_fd(),
            rules,
            filter,
        })
    }

    pub fn become_it(&self) -> io::Result<()> {
        setsid()?;
        chdir(&*self.folder)?;
        connect(None, Some(self.output))?;
        give_up_privileges()?;
        self.rules.enforce()?;
        super::filter::enforce(self.filter)?;
        exec(&self.words, &self.environment, false)
    }
}

/// Sets the three standard streams. One that is not given leads nowhere.
pub(super) fn connect(input: Option<BorrowedFd>, output: Option<BorrowedFd>) -> io::Result<()> {
    let nowhere = open(c"/dev/null", OFlags::RDWR | OFlags::CLOEXEC, Mode::empty())?;
    for (stream, source) in (0..).zip([input, output, output]) {
        // SAFETY: this process has its own copy of the descriptors, and is about to exec.
        check(unsafe { libc::dup2(source.unwrap_or(nowhere.as_fd()).as_raw_fd(), stream) })?;
    }
    Ok(())
}

/// Without `CAP_SYS_ADMIN` not even root can undo a mount, and no program can bring it back.
fn give_up_privileges() -> io::Result<()> {
    set_no_new_privs(true)?;
    let mut sets = capabilities(None)?;
    sets.permitted &= KEPT;
    sets.effective &= KEPT;
    sets.inheritable = CapabilitySet::empty();
    Ok(set_capabilities(None, sets)?)
}
