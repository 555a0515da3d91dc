//! Finding sessions, and pruning old ones.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rusqlite::{OptionalExtension, Row, named_params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Journal, Kind, Outcome, SessionId};

#[derive(Clone, Debug, Serialize)]
pub struct SessionInfo {
    pub id: SessionId,
    pub workspace: PathBuf,
    pub kind: Kind,
    /// The start of its first task.
    pub title: String,
    pub created: i64,
    pub updated: i64,
    pub turns: u32,
    pub model: String,
    /// Of its last turn. With none, that turn is `running` or was cut off by a crash.
    pub outcome: Option<Outcome>,
    pub running: bool,
}

/// Which of a workspace's sessions to list.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Only those whose tasks or answers hold this text, in any ASCII letter case.
    pub text: String,
    pub offset: usize,
    pub limit: usize,
}

impl Journal {
    pub fn session(&self, session: &SessionId) -> Result<Option<SessionInfo>> {
        let sql = "SELECT * FROM sessions WHERE id = ?";
        self.with(|db| {
            Ok(db.query_row(sql, [session.as_str()], |row| self.info(row)).optional()?)
        })
    }

    /// The user's sessions in a workspace, the latest first.
    pub fn sessions(&self, workspace: &Path, filter: &Filter) -> Result<Vec<SessionInfo>> {
        let sql = "SELECT * FROM sessions WHERE workspace = :workspace AND kind = 'task' AND (:text = '' OR EXISTS (
                       SELECT 1 FROM events WHERE session = id AND type IN ('turn_started', 'steered', 'turn_ended')
                       AND instr(lower(coalesce(data ->> 'task', data ->> 'text')), lower(:text))))
                   ORDER BY updated DESC LIMIT :limit OFFSET :offset";
        let parameters = named_params! {
            ":workspace": workspace.to_string_lossy(),
            ":text": filter.text,
            ":limit": filter.limit,
            ":offset": filter.offset,
        };
        self.with(|db| {
            Ok(db
                .prepare(sql)?
                .query_map(parameters, |row| self.info(row))?
                .collect::<Result<_, _>>()?)
        })
    }

    /// Every workspace that has a session, the latest first.
    pub fn workspaces(&self) -> Result<Vec<PathBuf>> {
        let sql = "SELECT workspace FROM sessions GROUP BY workspace ORDER BY max(updated) DESC";
        let path = |row: &Row<'_>| row.get::<_, String>(0).map(PathBuf::from);
        self.with(|db| Ok(db.prepare(sql)?.query_map([], path)?.collect::<Result<_, _>>()?))
    }

    /// Deletes the idle sessions last used before `time`, in one workspace or in all, and gives their space back.
    pub fn clean(&self, workspace: Option<&Path>, time: i64) -> Result<usize> {
        let sql = "SELECT * FROM sessions WHERE updated < ?1 AND coalesce(workspace = ?2, true)";
        self.with(|db| {
            let transaction =
                db.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
            let mut old: Vec<SessionInfo> = transaction
                .prepare(sql)?
                .query_map((time, workspace.map(Path::to_string_lossy)), |row| self.info(row))?
                .collect::<Result<_, _>>()?;
            old.retain(|session| !session.running);
            for session in &old {
                transaction
                    .prepare_cached("DELETE FROM sessions WHERE id = ?")?
                    .execute([session.id.as_str()])?;
                fs::remove_file(self.lock_path(&session.id)).ok();
            }
            transaction.commit()?;
            db.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")?;
            Ok(old.len())
        })
    }

    fn info(&self, row: &Row<'_>) -> rusqlite::Result<SessionInfo> {
        let id = SessionId::from(row.get::<_, String>("id")?);
        let outcome = variant(row.get("outcome")?);
        Ok(SessionInfo {
            workspace: row.get::<_, String>("workspace")?.into(),
            kind: variant(row.get("kind")?).unwrap_or_default(),
            title: row.get("title")?,
            created: row.get("created")?,
            updated: row.get("updated")?,
            turns: row.get("turns")?,
            model: row.get("model")?,
            running: outcome.is_none() && self.is_running(&id),
            outcome,
            id,
        })
    }
}

fn variant<T: DeserializeOwned>(name: Option<String>) -> Option<T> {
    serde_json::from_value(name?.into()).ok()
}
