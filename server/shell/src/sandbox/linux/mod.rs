//! The sandbox on Linux: Landlock and seccomp always, and namespaces where the system grants them.
//!
//! What is costly is made once for the session: the `namespaces` with their `mounts`, the Landlock
//! `rules` and the seccomp `filter`. A command only joins them, in `spawn`.

mod filter;
mod mounts;
mod namespaces;
mod rules;
mod spawn;
mod vfork;

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Result, bail, ensure};
use rustix::process::Pid;
use seccompiler::BpfProgram;
use tempfile::TempDir;

use self::namespaces::Namespaces;
use self::rules::Rules;
pub(crate) use self::vfork::Cloned;
use super::policy::Policy;
use crate::process::{Launch, Leader};

/// Before this version of Landlock no file could be moved to another folder, which breaks builds.
const MOVES_FILES: i32 = 2;
const STOPS_TRUNCATION: i32 = 3;
const STOPS_UNIX_SOCKETS: i32 = 9;

enum Room {
    Private(Namespaces),
    /// The machine's own view of things, with a temporary folder.
    Shared(TempDir),
}

pub(super) struct Walls {
    room: Room,
    rules: Mutex<Rules>,
    /// For a command without the network, and for one with it.
    filters: [BpfProgram; 2],
}

impl Walls {
    pub fn build(policy: &Policy) -> Result<Self> {
        let version = rules::version();
        ensure!(
            version >= MOVES_FILES,
            "Landlock is missing or too old; it takes Linux 5.19 with `landlock` in the `lsm=` boot parameter"
        );
        let room = match Namespaces::create(policy) {
            Ok(namespaces) => Room::Private(namespaces),
            Err(error) => {
                tracing::info!("the sandbox goes without namespaces: {error}");
                ensure!(version >= STOPS_TRUNCATION, "it takes user namespaces or Linux 6.2");
                let exposed = |path: &&PathBuf| policy.is_below_writable(path) && path.exists();
                if let Some(path) = policy.hidden.iter().find(exposed) {
                    let path = path.display();
                    bail!("without user namespaces, {path} cannot be hidden in a writable folder");
                }
                Room::Shared(TempDir::with_prefix("workdsh-")?)
            }
        };
        let (unix, loopback) = (version >= STOPS_UNIX_SOCKETS, matches!(room, Room::Private(_)));
        let filters = [filter::compile(unix, loopback)?, filter::compile(unix, true)?];
        Ok(Self { rules: Rules::new(policy, &room)?.into(), room, filters })
    }

    fn namespaces(&self) -> Option<&Namespaces> {
        match &self.room {
            Room::Private(namespaces) => Some(namespaces),
            Room::Shared(_) => None,
        }
    }

    pub fn describe(&self) -> &'static str {
        match self.room {
            Room::Private(_) => {
                "Landlock, seccomp and namespaces, with a private loopback and /tmp"
            }
            Room::Shared(_) => {
                "Landlock and seccomp. The system grants no user namespaces, so loopback counts as \
                 network, and changes to git's hooks and config are put back, not prevented"
            }
        }
    }

    pub fn stand(&self) -> bool {
        self.namespaces().is_none_or(Namespaces::exist)
    }

    pub fn hold_orphans(&self) -> bool {
        self.namespaces().is_some_and(Namespaces::hold_orphans)
    }

    pub fn has_namespaces(&self) -> bool {
        self.namespaces().is_some()
    }

    pub fn holds_files_fixed(&self) -> bool {
        self.has_namespaces()
    }

    pub fn temporary_folder(&self) -> &Path {
        match &self.room {
            Room::Private(_) => Path::new(mounts::TEMPORARY),
            Room::Shared(folder) => folder.path(),
        }
    }

    pub fn spawn(&self, policy: &Policy, launch: Launch, network: bool) -> Result<(Pid, Leader)> {
        let mut rules = self.rules.lock().unwrap();
        if rules.are_stale() {
            *rules = Rules::new(policy, &self.room)?;
        }
        let command = spawn::Command::new(&launch, &rules, &self.filters[usize::from(network)])?;
        let child = match self.namespaces() {
            Some(namespaces) => namespaces.spawn(policy, network, &mut || command.become_it())?,
            None => vfork::vfork(0, &mut || command.become_it())?,
        };
        Ok((child, Leader::Cloned(Cloned::new(child)?)))
    }
}
