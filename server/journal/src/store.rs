//! Appending events and reading them back.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};

use crate::{Event, Record, SessionId, database, digest, now};

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"WDSJ");
const MIGRATIONS: &[&str] = &[include_str!("schema-1.sql")];

/// Whose session it is: the user's, or the forge's exchange with its model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Task,
    Forge,
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Task => "task",
            Self::Forge => "forge",
        }
    }
}

/// Every method may wait for the disk or for another process.
pub struct Journal {
    pub(crate) folder: PathBuf,
    connection: Mutex<Option<Connection>>,
}

impl Journal {
    /// The database in `folder` is opened, or made, at its first use.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, connection: Mutex::default() }
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join("sessions.sqlite")
    }

    /// Does nothing if the session exists.
    pub fn create(
        &self,
        session: &SessionId,
        workspace: &Path,
        kind: Kind,
        title: &str,
    ) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO sessions (id, workspace, kind, title, created, updated)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?5)";
        let row = params![session.as_str(), workspace.to_string_lossy(), kind.name(), title, now()];
        self.with(|db| Ok(db.execute(sql, row).map(drop)?))
    }

    pub fn append(&self, session: &SessionId, event: Event) -> Result<Record> {
        let sql = "INSERT INTO events (session, at, type, data) VALUES (?1, ?2, ?3 ->> 'type', ?3)";
        let (at, data) = (now(), serde_json::to_string(&event)?);
        let seq = self.with(|db| {
            Ok(db.prepare_cached(sql)?.insert(params![session.as_str(), at, data])?)
        })?;
        Ok(Record { session: session.clone(), event, seq: Some(seq), at })
    }

    /// The session's events numbered above `after`, in order.
    pub fn events(&self, session: &SessionId, after: i64) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        self.replay(session, after, |record| records.push(record))?;
        Ok(records)
    }

    /// As `events`, without holding them all in memory. `visit` must not use the journal.
    pub fn replay(
        &self,
        session: &SessionId,
        after: i64,
        mut visit: impl FnMut(Record),
    ) -> Result<()> {
        // Selecting the numbers first sorts those alone, not the events' texts.
        let sql = "SELECT seq, at, data FROM events
                   WHERE seq IN (SELECT seq FROM events WHERE session = ? AND seq > ?) ORDER BY seq";
        self.with(|db| {
            let mut statement = db.prepare_cached(sql)?;
            let mut rows = statement.query(params![session.as_str(), after])?;
            while let Some(row) = rows.next()? {
                visit(record(session, row)?);
            }
            Ok(())
        })
    }

    /// The last `limit` of the session's events whose numbers are in `range`, in order.
    pub fn latest(
        &self,
        session: &SessionId,
        range: Range<i64>,
        limit: usize,
    ) -> Result<Vec<Record>> {
        let sql = "SELECT seq, at, data FROM events WHERE seq IN (
                       SELECT seq FROM events INDEXED BY events_by_session
                       WHERE session = ? AND seq >= ? AND seq < ? ORDER BY seq DESC LIMIT ?) ORDER BY seq";
        let bounds = params![session.as_str(), range.start, range.end, limit];
        self.with(|db| {
            db.prepare_cached(sql)?.query_and_then(bounds, |row| record(session, row))?.collect()
        })
    }

    /// The session's latest event of a type, such as `turn_started`.
    pub fn last(&self, session: &SessionId, event_type: &str) -> Result<Option<Record>> {
        let sql = "SELECT seq, at, data FROM events WHERE session = ? AND type = ? ORDER BY seq DESC LIMIT 1";
        self.with(|db| {
            let mut statement = db.prepare_cached(sql)?;
            let mut rows = statement.query([session.as_str(), event_type])?;
            rows.next()?.map(|row| record(session, row)).transpose()
        })
    }

    /// Stores a file's text for undo, and returns the name that `snapshot` finds it by.
    pub fn save_snapshot(&self, session: &SessionId, text: &str) -> Result<String> {
        let name = digest(text);
        let sql = "INSERT OR IGNORE INTO snapshots VALUES (?, ?, ?)";
        self.with(|db| Ok(db.prepare_cached(sql)?.execute([session.as_str(), &name, text])?))?;
        Ok(name)
    }

    pub fn snapshot(&self, session: &SessionId, name: &str) -> Result<String> {
        let sql = "SELECT text FROM snapshots WHERE session = ? AND name = ?";
        self.with(|db| Ok(db.query_row(sql, [session.as_str(), name], |row| row.get(0))?))
    }

    /// Fails unless the database opens and is sound.
    pub fn check(&self) -> Result<()> {
        self.with(|db| {
            let verdict: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
            anyhow::ensure!(
                verdict == "ok",
                "it is damaged ({verdict}); move it away to start a new one"
            );
            Ok(())
        })
    }

    pub(crate) fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let mut slot = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let result = match &mut *slot {
            Some(connection) => work(connection),
            None => self.open().and_then(|connection| work(slot.insert(connection))),
        };
        result.with_context(|| {
            format!(
                "Cannot use the journal {} (is the disk full, or the folder read-only?)",
                self.path().display()
            )
        })
    }

    fn open(&self) -> Result<Connection> {
        self.make_folder()?;
        // SQLite gives its side files the mode of the database, so that is made first, for its owner alone.
        let mut options = fs::OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        match options.write(true).create_new(true).open(self.path()) {
            Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => {
                return Err(error.into());
            }
            file => drop(file),
        }
        let connection = database::open(&self.path(), APPLICATION_ID, MIGRATIONS)?;
        // Writes go to the end of the log, so a larger cache would only hold memory.
        connection.pragma_update(None, "cache_size", -512)?;
        Ok(connection)
    }

    /// Makes the folder of the journal, for its owner alone.
    pub fn make_folder(&self) -> Result<()> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        Ok(builder.recursive(true).create(self.folder.join("locks"))?)
    }
}

fn record(session: &SessionId, row: &Row<'_>) -> Result<Record> {
    let event = serde_json::from_str(row.get_ref("data")?.as_str()?)?;
    Ok(Record { session: session.clone(), event, seq: row.get("seq")?, at: row.get("at")? })
}
