//! Opening a SQLite file that several processes share, and bringing its format up to date.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

/// The file belongs to another program, and was left as it is.
#[derive(Debug, thiserror::Error)]
#[error("{} is not a WorkDSH database, so it was left untouched. Move it away to let WorkDSH make its own.", .0.display())]
pub struct Foreign(pub PathBuf);

/// Opens or creates the database. `migrations[n]` takes the format from version `n` to `n + 1`.
pub fn open(path: &Path, application_id: i32, migrations: &[&str]) -> Result<Connection> {
    let folder = path.parent().context("a database needs a folder")?;
    fs::create_dir_all(folder)?;
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(30))?;
    if version(&connection, path, application_id)? != migrations.len() {
        // Switching to WAL fails at once when another process is at it too, whatever the busy time-out.
        let lock = File::create(path.with_extension("lock"))?;
        lock.lock()?;
        let found = version(&connection, path, application_id)?;
        ensure!(
            found <= migrations.len(),
            "{} was written by a newer WorkDSH. Upgrade to open it.",
            path.display()
        );
        migrate(&mut connection, application_id, found, &migrations[found..])?;
    }
    // In WAL mode NORMAL loses nothing when the process dies, and stays consistent when the power fails.
    connection
        .execute_batch("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4194304;")?;
    Ok(connection)
}

fn version(connection: &Connection, path: &Path, application_id: i32) -> Result<usize> {
    let header = connection.query_row(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| Ok((row.get::<_, i32>(0)?, row.get(1)?, row.get::<_, i64>(2)?)),
    );
    match header {
        Ok((owner, version, _)) if owner == application_id => Ok(version),
        Ok((0, 0, 0)) => Ok(0),
        Err(error) if error.sqlite_error_code() != Some(ErrorCode::NotADatabase) => {
            Err(error.into())
        }
        _ => bail!(Foreign(path.to_owned())),
    }
}

fn migrate(
    connection: &mut Connection,
    application_id: i32,
    from: usize,
    steps: &[&str],
) -> Result<()> {
    connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL;")?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for step in steps {
        transaction.execute_batch(step)?;
    }
    transaction.pragma_update(None, "application_id", application_id)?;
    transaction.pragma_update(None, "user_version", from + steps.len())?;
    Ok(transaction.commit()?)
}
