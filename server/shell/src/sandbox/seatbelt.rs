//! The sandbox on macOS: each command starts under `sandbox-exec`, with a profile of its own.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use rustix::process::Pid;
use tempfile::TempDir;

use super::policy::Policy;
use crate::process::{Launch, Leader};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// Of two rules that match, the later one wins.
const BASE: &str = include_str!("seatbelt.sb");

const NETWORK: &str = r#"
(allow network* (local ip) (remote ip))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.networkd")
  (global-name "com.apple.ocspd")
  (global-name "com.apple.trustd.agent"))
"#;

pub(super) struct Walls {
    /// Canonical, as Seatbelt's paths must be.
    temporary: PathBuf,
    _removed_on_drop: TempDir,
}

impl Walls {
    pub fn build(policy: &Policy) -> Result<Self> {
        ensure!(Path::new(SANDBOX_EXEC).exists(), "this system has no {SANDBOX_EXEC}");
        let folder = TempDir::with_prefix("workdsh-")?;
        let walls = Self { temporary: folder.path().canonicalize()?, _removed_on_drop: folder };
        // It fails inside another sandbox, and if this version of macOS does not know a rule.
        let mut trial = Command::new(SANDBOX_EXEC);
        trial.args(walls.arguments(policy, true)).arg("/usr/bin/true").stdin(Stdio::null());
        let trial = trial.output()?;
        ensure!(trial.status.success(), "{}", String::from_utf8_lossy(&trial.stderr).trim());
        Ok(walls)
    }

    pub fn describe(&self) -> &'static str {
        "Seatbelt; loopback counts as network"
    }

    pub fn stand(&self) -> bool {
        true
    }

    pub fn hold_orphans(&self) -> bool {
        false
    }

    pub fn has_namespaces(&self) -> bool {
        false
    }

    pub fn holds_files_fixed(&self) -> bool {
        true
    }

    pub fn temporary_folder(&self) -> &Path {
        &self.temporary
    }

    pub fn spawn(&self, policy: &Policy, launch: Launch, network: bool) -> Result<(Pid, Leader)> {
        let words = [vec![SANDBOX_EXEC.into()], self.arguments(policy, network), launch.words()];
        Ok(launch.spawn(&words.concat())?)
    }

    /// Paths go in as parameters, so that no character in one can become part of the profile.
    fn arguments(&self, policy: &Policy, network: bool) -> Vec<OsString> {
        let mut profile = [BASE, if network { NETWORK } else { "" }].concat();
        let mut arguments = Vec::new();
        let mut rule = |action: &str, filter: &str, path: &Path| {
            let name = format!("P{}", arguments.len());
            let _ = writeln!(profile, "({action} ({filter} (param \"{name}\")))");
            let mut definition = OsString::from(format!("-D{name}="));
            definition.push(path);
            arguments.push(definition);
        };
        for path in policy.writable.iter().chain([&self.temporary]) {
            rule("allow file-write* network-bind network-outbound", "subpath", path);
        }
        for path in policy.fixable() {
            rule("deny file-write*", "subpath", path);
            for folder in policy.way_to(path) {
                rule("deny file-write-unlink", "literal", folder);
            }
        }
        for path in &policy.hidden {
            rule("deny file-read-data file-write*", "subpath", path);
        }
        arguments.extend(["-p".into(), profile.into(), "--".into()]);
        arguments
    }
}
