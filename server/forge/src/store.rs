//! The forge's database, which is used only if it was made on this very spot.
//!
//! One that came with a clone could hold a queue to run and an index that lies. So a side file records the
//! database file's inode and time of birth, which no copy keeps, and a database that doesn't match is never opened.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use journal::database::{self, Foreign};
use rusqlite::Connection;
use rusqlite::config::DbConfig;

use crate::layout::{HOME, LOCKS, writable};

const APPLICATION_ID: [u8; 4] = *b"WDSF";
const MIGRATIONS: &[&str] = &[include_str!("schema-1.sql")];
const GITIGNORE: &str =
    "# The wiki is meant to be committed. The rest belongs to this machine.\n/*\n!/wiki/\n";
const NAME: &str = "knowledge-forge.sqlite";
const ORIGIN: &str = "knowledge-forge.origin";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Absent,
    Ours,
    /// WorkDSH made it, but somewhere else.
    Copied,
    Foreign,
}

/// One connection, opened at its first use and again after the file was deleted or replaced.
pub struct Store {
    root: PathBuf,
    open: Option<(Connection, Option<String>)>,
}

pub fn path(root: &Path) -> PathBuf {
    root.join(HOME).join(NAME)
}

pub fn standing(root: &Path) -> Standing {
    let path = path(root);
    let Some(identity) = identity(&path) else { return Standing::Absent };
    if start(&path.with_file_name(ORIGIN)) == identity.as_bytes() {
        return Standing::Ours;
    }
    match start(&path) {
        header if header.get(68..72) == Some(&APPLICATION_ID) => Standing::Copied,
        _ if path.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() == 0) => {
            Standing::Absent
        }
        _ => Standing::Foreign,
    }
}

/// The first bytes of a regular file.
fn start(path: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    if path.symlink_metadata().is_ok_and(|file| file.is_file()) {
        _ = File::open(path).and_then(|file| file.take(200).read_to_end(&mut bytes));
    }
    bytes
}

fn identity(path: &Path) -> Option<String> {
    let metadata = path.symlink_metadata().ok()?;
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(&metadata);
    #[cfg(not(unix))]
    let inode = 0;
    let born =
        metadata.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    Some(format!("{inode} {}\n", born.unwrap_or_default().as_nanos()))
}

/// Opens a file of the forge's own, for locking.
pub fn lock_file(root: &Path, name: &str) -> Result<File> {
    fs::create_dir_all(writable(root, LOCKS)?)?;
    Ok(File::create(writable(root, &format!("{LOCKS}/{name}"))?)?)
}

impl Store {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), open: None }
    }

    /// Creates nothing.
    pub fn existing(&mut self) -> Result<Option<&mut Connection>> {
        let identity = identity(&path(&self.root));
        if self.open.as_ref().is_none_or(|(_, known)| *known != identity) {
            self.open = None;
            if standing(&self.root) == Standing::Ours {
                self.open = Some((self.connect()?, identity));
            }
        }
        Ok(self.open.as_mut().map(|(connection, _)| connection))
    }

    pub fn created(&mut self) -> Result<&mut Connection> {
        if self.existing()?.is_none() {
            self.create()?;
        }
        self.existing()?
            .context("The forge's database was removed while it was being made. Try again.")
    }

    /// Names the open file.
    pub fn identity(&self) -> Option<String> {
        self.open.as_ref().and_then(|(_, identity)| identity.clone())
    }

    fn own(&self, name: &str) -> Result<PathBuf> {
        writable(&self.root, &format!("{HOME}/{name}"))
    }

    fn connect(&self) -> Result<Connection> {
        // Opening may write this one too.
        self.own("knowledge-forge.lock")?;
        let connection =
            database::open(&self.own(NAME)?, i32::from_be_bytes(APPLICATION_ID), MIGRATIONS)?;
        // A short-lived process should neither wait for the disk when it ends nor read a long log when it starts.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.pragma_update(None, "wal_autocheckpoint", 100)?;
        Ok(connection)
    }

    /// The file gets its name only when it is complete.
    fn create(&self) -> Result<()> {
        let refuse_foreign = || match standing(&self.root) {
            Standing::Foreign => bail!(Foreign(path(&self.root))),
            standing => Ok(standing),
        };
        refuse_foreign()?;
        let lock = lock_file(&self.root, "create")?;
        lock.lock()?;
        if refuse_foreign()? == Standing::Ours {
            return Ok(());
        }
        let (gitignore, path) = (self.own(".gitignore")?, self.own(NAME)?);
        if !gitignore.exists() {
            fs::write(gitignore, GITIGNORE)?;
        }
        for extension in [
            "sqlite",
            "sqlite-wal",
            "sqlite-shm",
            "sqlite-journal",
            "new",
            "new-wal",
            "new-journal",
        ] {
            _ = fs::remove_file(path.with_extension(extension));
        }
        let draft = path.with_extension("new");
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options.write(true).create_new(true).open(&draft)?;
        let connection = Connection::open(&draft)?;
        install(&connection)?;
        connection.pragma_update(None, "journal_mode", "WAL")?;
        drop(connection);
        fs::write(self.own(ORIGIN)?, identity(&draft).unwrap_or_default())?;
        Ok(fs::rename(draft, path)?)
    }
}

/// A private database, for an index that has no place in the project.
pub fn temporary() -> Result<Connection> {
    let connection = Connection::open("")?;
    install(&connection)?;
    connection.pragma_update(None, "journal_mode", "MEMORY")?;
    Ok(connection)
}

/// Nobody else sees the file yet, so there is no need to wait for the disk.
fn install(connection: &Connection) -> Result<()> {
    Ok(connection.execute_batch(&format!(
        "PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF;
         BEGIN; {} PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT;",
        MIGRATIONS.concat(),
        i32::from_be_bytes(APPLICATION_ID),
        MIGRATIONS.len()
    ))?)
}
