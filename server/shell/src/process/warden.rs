//! Ends a session's processes when WorkDSH goes, however it goes.
//!
//! The warden is a shell that reads a pipe, of which only WorkDSH holds the other end. It finds
//! processes by their group and, since a daemon leaves its group, by a mark in their environment.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::Mutex;
use std::thread::{self, JoinHandle};

use rustix::process::Pid;

/// The variable whose value starts with the session's mark and goes on with the command's number.
pub(super) const MARK: &str = "WORKDSH_COMMAND";

pub(super) struct Warden {
    orders: ChildStdin,
    groups: Mutex<Vec<Pid>>,
    process: Option<Child>,
}

impl Warden {
    pub fn start(mark: &str) -> io::Result<Self> {
        let mut process = script(mark).stdin(Stdio::piped()).spawn()?;
        let orders = process.stdin.take().expect("it is piped");
        Ok(Self { orders, groups: Mutex::default(), process: Some(process) })
    }

    pub fn guard(&self, group: Pid, running: bool) {
        let mut groups = self.groups.lock().unwrap();
        groups.retain(|known| *known != group);
        groups.extend(running.then_some(group));
        let ids: Vec<_> = groups.iter().map(|group| format!("-{}", group.as_raw_pid())).collect();
        self.order("groups", &ids.join(" "));
    }

    pub fn remove_at_end(&self, folder: &Path) {
        // A line break or a lost byte would make it the name of another folder.
        if let Some(folder) = folder.to_str().filter(|name| !name.contains('\n')) {
            self.order("folder", folder);
        }
    }

    fn order(&self, name: &str, value: &str) {
        if let Err(error) = (&self.orders).write_all(format!("{name}={value}\n").as_bytes()) {
            tracing::warn!("commands may outlive WorkDSH, as their warden is gone: {error}");
        }
    }
}

impl Drop for Warden {
    fn drop(&mut self) {
        if let Some(mut process) = self.process.take() {
            thread::spawn(move || process.wait());
        }
    }
}

/// Kills the processes that bear the mark now. A warden with no orders to wait for does just that.
pub(super) fn sweep(mark: String) -> JoinHandle<()> {
    thread::spawn(move || {
        if let Err(error) = script(&mark).stdin(Stdio::null()).status() {
            tracing::warn!("a command's daemons may be left, as /bin/sh did not start: {error}");
        }
    })
}

fn script(mark: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", include_str!("warden.sh"), "workdsh-warden", &format!("{MARK}={mark}")]);
    // It runs outside the sandbox, so it takes no program from a folder that the user added.
    command.env_clear().env("PATH", "/usr/bin:/bin:/run/current-system/sw/bin").current_dir("/");
    // In a group of its own, a signal to WorkDSH's group leaves it time to do its work.
    command.stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    command
}
