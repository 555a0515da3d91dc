//! A session's sandbox on a system that has one.

use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use rustix::process::Pid;

#[cfg(target_os = "linux")]
use super::linux::Walls;
use super::policy::Policy;
#[cfg(not(target_os = "linux"))]
use super::seatbelt::Walls;
use super::tripwire::{Change, Tripwire};
use crate::Settings;
use crate::process::{Launch, Leader};

pub(crate) struct Sandbox {
    policy: Policy,
    walls: Walls,
    /// Dropped after the walls, so that it takes its last look when the processes are gone.
    tripwire: Mutex<Tripwire>,
}

impl Sandbox {
    /// The error says why there can be none.
    pub fn build(settings: &Settings) -> Result<Self> {
        let policy = Policy::new(settings)?;
        let walls = Walls::build(&policy)?;
        let tripwire = Tripwire::new(&policy, walls.holds_files_fixed()).into();
        Ok(Self { policy, walls, tripwire })
    }

    pub fn describe(&self) -> &'static str {
        self.walls.describe()
    }

    pub fn is_whole(&self) -> bool {
        self.walls.stand()
    }

    /// Whether the kernel ends its processes, and empties its temporary folder, when WorkDSH goes.
    pub fn ends_its_processes(&self) -> bool {
        self.walls.has_namespaces()
    }

    pub fn temporary_folder(&self) -> &Path {
        self.walls.temporary_folder()
    }

    pub fn obstacle(&self, command: &str, output: &str, online: bool) -> Option<&'static str> {
        super::obstacle::find(command, output, &self.policy, self.walls.has_namespaces(), online)
    }

    pub fn spawn(&self, mut launch: Launch, network: bool) -> Result<(Pid, Leader)> {
        for name in ["TMPDIR", "TMP", "TEMP"] {
            launch.environment.insert(name.into(), self.temporary_folder().into());
        }
        self.walls.spawn(&self.policy, launch, network)
    }

    /// What a command that is not `confined` changes, it changes with the user's leave.
    pub fn watch(self: Arc<Self>, confined: bool) -> Watch {
        let mut tripwire = self.tripwire.lock().unwrap();
        // It must not run a hook that a lingering process has written meanwhile.
        let earlier = if confined { Vec::new() } else { tripwire.put_back(false) };
        if confined {
            tripwire.arm();
        }
        drop(tripwire);
        Watch { sandbox: Some(self), earlier }
    }
}

/// Lasts for one command. If it is dropped there is nobody to ask, so changes are just put back.
pub(crate) struct Watch {
    sandbox: Option<Arc<Sandbox>>,
    earlier: Vec<Change>,
}

impl Watch {
    /// `lingers`: a process runs on, which may yet change something.
    pub fn finish(mut self, lingers: bool) -> Option<Tampering> {
        let sandbox = self.sandbox.take()?;
        let lingers = lingers || sandbox.walls.hold_orphans();
        let mut changes = std::mem::take(&mut self.earlier);
        changes.extend(sandbox.tripwire.lock().unwrap().put_back(lingers));
        (!changes.is_empty()).then_some(Tampering { sandbox, changes })
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if let Some(sandbox) = self.sandbox.take() {
            sandbox.tripwire.lock().unwrap().interrupt();
        }
    }
}

/// Changes to files that run outside the sandbox. They are already put back, and stay so unless allowed.
pub struct Tampering {
    sandbox: Arc<Sandbox>,
    changes: Vec<Change>,
}

impl Tampering {
    pub fn paths(&self) -> Vec<&Path> {
        self.changes.iter().map(|change| change.path.as_path()).collect()
    }

    pub fn allow(self) -> Result<()> {
        let mut tripwire = self.sandbox.tripwire.lock().unwrap();
        tripwire.accept(|| self.changes.iter().rev().try_for_each(Change::redo))
    }
}
