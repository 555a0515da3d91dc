//! A command is a session of its own: it has no terminal to prompt on, and is ended as a group.

use std::ffi::OsString;
use std::io::{self, PipeReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group, setsid, test_kill_process_group};

use super::Launch;
use super::warden::{MARK, Warden, sweep};
use crate::environment::system_program;
use crate::sandbox::Sandbox;

pub(crate) type Reader = tokio::net::unix::pipe::Receiver;

pub(crate) fn reader(pipe: PipeReader) -> io::Result<Reader> {
    Reader::from_owned_fd(pipe.into())
}

/// Models write for bash, whichever shell the user likes.
static SHELL: LazyLock<Vec<OsString>> = LazyLock::new(|| match system_program("bash") {
    Some(bash) => vec![bash.into(), "--norc".into(), "-c".into()],
    None => vec!["/bin/sh".into(), "-c".into()],
});

impl Launch<'_> {
    /// The program and its arguments.
    pub(crate) fn words(&self) -> Vec<OsString> {
        SHELL.iter().cloned().chain([self.command.into()]).collect()
    }

    pub(crate) fn spawn(self, words: &[OsString]) -> io::Result<(Pid, Leader)> {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(self.folder).env_clear().envs(&self.environment);
        command.stdin(Stdio::null()).stdout(self.output.try_clone()?).stderr(self.output);
        // SAFETY: `setsid` is one system call, which is safe between fork and exec.
        unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
        let child = tokio::process::Command::from(command).spawn()?;
        let pid = child.id().and_then(|id| Pid::from_raw(id as i32));
        Ok((pid.expect("a child has an id until it is awaited"), Leader::Plain(child)))
    }
}

/// All the processes of a session.
pub(crate) struct Processes {
    mark: String,
    count: AtomicU32,
    warden: OnceLock<Arc<Warden>>,
    /// The groups of finished commands, for as long as a process is left in them.
    released: Arc<Mutex<Vec<Pid>>>,
}

impl Processes {
    pub fn new() -> Self {
        let mark = format!("{:016x}.", fastrand::u64(..));
        Self { mark, count: AtomicU32::new(0), warden: OnceLock::new(), released: Arc::default() }
    }

    /// Whether a finished command has left a process behind.
    pub fn linger(&self) -> bool {
        let mut groups = self.released.lock().unwrap();
        groups.retain(|group| test_kill_process_group(*group).is_ok());
        !groups.is_empty()
    }

    pub fn start(&self, mut launch: Launch, sandbox: Option<(&Sandbox, bool)>) -> Result<Child> {
        let mark = format!("{}{}.", self.mark, self.count.fetch_add(1, Ordering::Relaxed));
        launch.environment.insert(MARK.into(), (&mark).into());
        let contained = sandbox.is_some_and(|(sandbox, _)| sandbox.ends_its_processes());
        let warden = if contained { None } else { Some(self.warden()?) };
        let (group, leader) = match sandbox {
            Some((sandbox, network)) => {
                warden.iter().for_each(|warden| warden.remove_at_end(sandbox.temporary_folder()));
                sandbox.spawn(launch, network)?
            }
            None => {
                let words = launch.words();
                launch.spawn(&words)?
            }
        };
        warden.iter().for_each(|warden| warden.guard(group, true));
        Ok(Child {
            group,
            leader: Some(leader),
            mark: Some(mark),
            warden,
            released: self.released.clone(),
        })
    }

    fn warden(&self) -> Result<Arc<Warden>> {
        if let Some(warden) = self.warden.get() {
            return Ok(warden.clone());
        }
        let warden = Warden::start(&self.mark).context("/bin/sh did not start")?;
        Ok(self.warden.get_or_init(|| Arc::new(warden)).clone())
    }
}

/// The shell that runs a command.
pub(crate) enum Leader {
    Plain(tokio::process::Child),
    #[cfg(target_os = "linux")]
    Cloned(crate::sandbox::Cloned),
}

/// A command's processes. Dropping it ends them, unless they were released.
pub(crate) struct Child {
    group: Pid,
    /// Until it is reaped. After that the group's id may go to a stranger, so no signal is sent to it.
    leader: Option<Leader>,
    mark: Option<String>,
    warden: Option<Arc<Warden>>,
    released: Arc<Mutex<Vec<Pid>>>,
}

impl Child {
    /// The shell's exit status. Call it until it has returned once.
    pub async fn wait(&mut self) -> io::Result<i32> {
        let status: ExitStatus = match self.leader.as_mut().ok_or(io::ErrorKind::NotFound)? {
            Leader::Plain(child) => child.wait().await?,
            #[cfg(target_os = "linux")]
            Leader::Cloned(child) => child.wait().await?,
        };
        self.forget_leader();
        Ok(status.code().unwrap_or(128 + status.signal().unwrap_or_default()))
    }

    /// Lets what is left run on until the session ends.
    pub fn release(&mut self) {
        self.released.lock().unwrap().extend(self.mark.take().map(|_| self.group));
    }

    /// Returns when all have been killed.
    pub async fn kill(&mut self) {
        if let Some(sweeper) = self.start_killing() {
            let _ = tokio::task::spawn_blocking(|| sweeper.join()).await;
        }
    }

    fn start_killing(&mut self) -> Option<std::thread::JoinHandle<()>> {
        if self.leader.is_some() {
            let _ = kill_process_group(self.group, Signal::KILL);
            self.forget_leader();
        }
        self.mark.take().map(sweep)
    }

    fn forget_leader(&mut self) {
        self.warden.iter().for_each(|warden| warden.guard(self.group, false));
        self.leader = None;
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.start_killing();
    }
}
