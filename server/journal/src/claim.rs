//! Who runs a session. An OS file lock says so, and a crash frees it at once.

use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::{Journal, SessionId, digest};

/// The right to add to a session, until dropped.
pub struct Claim {
    _lock: File,
}

impl Journal {
    pub fn claim(&self, session: &SessionId) -> Result<Claim> {
        let path = self.lock_path(session);
        let lock =
            self.make_folder().and_then(|()| Ok(File::create(&path)?)).with_context(|| {
                format!(
                    "Cannot write in {} (is the disk full, or the folder read-only?)",
                    self.folder.display()
                )
            })?;
        // Another process that only asks `is_running` holds the lock for an instant.
        for _ in 0..10 {
            match lock.try_lock() {
                Ok(()) => return Ok(Claim { _lock: lock }),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
        }
        bail!("Session {session} is running. Wait for it, or stop it where it was started.")
    }

    /// In any process.
    pub fn is_running(&self, session: &SessionId) -> bool {
        File::open(self.lock_path(session)).is_ok_and(|lock| lock.try_lock_shared().is_err())
    }

    /// The id may be anything that a user typed, so it is not itself the file's name.
    pub(crate) fn lock_path(&self, session: &SessionId) -> PathBuf {
        self.folder.join("locks").join(&digest(session.as_str())[..20])
    }
}
