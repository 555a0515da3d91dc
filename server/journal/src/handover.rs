//! Finished turns on their way to the forge.

use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::Result;

use crate::{Journal, SessionId};

pub struct Handover {
    pub session: SessionId,
    /// The numbers of its events. A resumed turn counts from its first start.
    pub events: RangeInclusive<i64>,
}

impl Journal {
    /// The oldest first. Creates no journal.
    pub fn handovers(&self, workspace: &Path) -> Result<Vec<Handover>> {
        if !self.path().exists() {
            return Ok(Vec::new());
        }
        let sql = "SELECT session, coalesce((
                       SELECT seq FROM events WHERE session = id AND type = 'turn_started' AND seq < handovers.seq
                       AND NOT data ->> 'resumed' ORDER BY seq DESC LIMIT 1), 0), seq
                   FROM handovers CROSS JOIN sessions ON id = session WHERE workspace = ? ORDER BY seq";
        self.with(|db| {
            let mut statement = db.prepare_cached(sql)?;
            let rows = statement.query_map([workspace.to_string_lossy()], |row| {
                Ok(Handover {
                    session: row.get::<_, String>(0)?.into(),
                    events: row.get(1)?..=row.get(2)?,
                })
            })?;
            Ok(rows.collect::<Result<_, _>>()?)
        })
    }

    pub fn handed_over(&self, turn: &Handover) -> Result<()> {
        self.with(|db| {
            Ok(db.execute("DELETE FROM handovers WHERE seq = ?", [turn.events.end()]).map(drop)?)
        })
    }
}
