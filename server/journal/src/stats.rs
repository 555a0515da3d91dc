//! Calls, durations and tokens, summed over a workspace's sessions.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::{Journal, Kind, Usage};

/// Each map is keyed by name; days are `YYYY-MM-DD` in UTC.
#[derive(Debug, Default, Serialize)]
pub struct Stats {
    pub tools: BTreeMap<String, ToolStats>,
    pub models: BTreeMap<String, ModelStats>,
    pub days: BTreeMap<String, DayStats>,
}

#[derive(Debug, Default, Serialize)]
pub struct ToolStats {
    pub calls: u64,
    pub failed: u64,
    /// Of all calls together.
    pub ms: f64,
}

#[derive(Debug, Default, Serialize)]
pub struct ModelStats {
    pub requests: u64,
    pub usage: Usage,
    /// The part of `usage` that the forge spent.
    pub forge: Usage,
}

#[derive(Debug, Default, Serialize)]
pub struct DayStats {
    pub tools: ToolStats,
    pub models: ModelStats,
}

impl Journal {
    pub fn stats(&self, workspace: &Path) -> Result<Stats> {
        let sql = "SELECT day, subject = 'tool', name, kind = ?2, calls, failed, ms, input, cached, output
                   FROM tallies CROSS JOIN sessions ON id = session WHERE workspace = ?1";
        self.with(|db| {
            let mut stats = Stats::default();
            let mut statement = db.prepare(sql)?;
            let mut rows = statement.query((workspace.to_string_lossy(), Kind::Forge.name()))?;
            while let Some(row) = rows.next()? {
                let day = stats.days.entry(row.get(0)?).or_default();
                let (name, calls) = (row.get(2)?, row.get::<_, u64>(4)?);
                if row.get(1)? {
                    for sum in [stats.tools.entry(name).or_default(), &mut day.tools] {
                        sum.calls += calls;
                        sum.failed += row.get::<_, u64>(5)?;
                        sum.ms += row.get::<_, f64>(6)?;
                    }
                } else {
                    let usage =
                        Usage { input: row.get(7)?, cached: row.get(8)?, output: row.get(9)? };
                    for sum in [stats.models.entry(name).or_default(), &mut day.models] {
                        sum.requests += calls;
                        sum.usage += usage;
                        if row.get(3)? {
                            sum.forge += usage;
                        }
                    }
                }
            }
            Ok(stats)
        })
    }
}
