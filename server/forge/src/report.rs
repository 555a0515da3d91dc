//! What the forge has done and has still to do.

use std::fmt;

use anyhow::Result;
use journal::{PageRef, SessionId};
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};

use crate::page::one_line;
use crate::plan::{Plan, written};
use crate::{Action, Forge, Settings, Trigger, layout, lock, queue};

/// The first five count turns.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ForgeStatus {
    pub pending: usize,
    pub running: usize,
    /// For a retry, or for the next day's tokens.
    pub waiting: usize,
    pub completed: usize,
    pub dead_letter: usize,
    pub wiki: usize,
    pub skills: usize,
    pub tokens_today: u64,
    pub daily_token_limit: u64,
    /// Some turns wait because the day's tokens are spent.
    pub at_limit: bool,
    pub enabled: bool,
    /// Why the latest of the batches that wait or are dead letters failed.
    pub last_error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BatchState {
    /// Its process ended before it was done, or a person queued it again.
    Pending,
    Running,
    Waiting,
    Completed,
    DeadLetter,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Batch {
    pub id: i64,
    /// Where its turns came from.
    pub session: SessionId,
    /// The exchange with the model, once there was one.
    pub worker: Option<SessionId>,
    pub trigger: Trigger,
    pub state: BatchState,
    pub created: i64,
    pub updated: i64,
    /// Of a batch that waits for a retry.
    pub retry_at: Option<i64>,
    /// It waits for the next day's tokens.
    pub at_limit: bool,
    pub failures: u32,
    pub tokens: i64,
    pub turns: Vec<BatchTurn>,
    /// The pages and skills that it wrote.
    pub pages: Vec<PageRef>,
    /// Why each failed try did, the oldest first.
    pub errors: Vec<String>,
    /// What the host changed in an accepted reply, and why.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct BatchTurn {
    pub id: String,
    /// The start of the user's message.
    pub task: String,
    pub at: i64,
    pub action: Option<Action>,
    /// The id of the page or skill that the action was on.
    pub page: Option<String>,
}

impl Forge {
    pub fn status(&self, settings: &Settings) -> Result<ForgeStatus> {
        let mut status = ForgeStatus {
            wiki: layout::count_pages(self.root()),
            skills: layout::skills(self.root()).len(),
            daily_token_limit: settings.daily_token_limit,
            enabled: settings.enabled,
            ..ForgeStatus::default()
        };
        if settings.enabled {
            status.pending = self.journal.handovers(self.root())?.len();
        }
        let mut store = lock(&self.queue);
        let Some(db) = store.existing()? else { return Ok(status) };
        status.tokens_today = queue::spent_today(db)?;
        let sql = "SELECT batches.id, claim, state, due, needs, count(*) AS turns, iif(failures, errors ->> '$[#-1]', NULL) AS error
                   FROM turns LEFT JOIN batches ON batches.id = batch
                   GROUP BY iif(state = 'completed', 0, batch) ORDER BY updated";
        let mut statement = db.prepare(sql)?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            let state = self.state(row)?;
            *match state {
                BatchState::Pending => &mut status.pending,
                BatchState::Running => &mut status.running,
                BatchState::Waiting => &mut status.waiting,
                BatchState::Completed => &mut status.completed,
                BatchState::DeadLetter => &mut status.dead_letter,
            } += row.get::<_, usize>("turns")?;
            if matches!(state, BatchState::Waiting | BatchState::DeadLetter) {
                status.at_limit |= row.get::<_, bool>("needs")?;
                status.last_error = row.get::<_, Option<_>>("error")?.or(status.last_error);
            }
        }
        Ok(status)
    }

    /// The newest first: those of one source session or of all, with an id below `before`.
    pub fn batches(
        &self,
        session: Option<&SessionId>,
        before: Option<i64>,
        limit: usize,
    ) -> Result<Vec<Batch>> {
        let mut store = lock(&self.queue);
        let Some(db) = store.existing()? else { return Ok(Vec::new()) };
        let sql = "SELECT * FROM batches WHERE id < ? AND coalesce(session = ?, true) ORDER BY id DESC LIMIT ?";
        let mut statement = db.prepare(sql)?;
        let filter =
            params![before.unwrap_or(i64::MAX), session.map(SessionId::as_str), limit.min(1 << 30)];
        statement.query_and_then(filter, |row| self.batch(db, row))?.collect()
    }

    fn batch(&self, db: &Connection, row: &Row<'_>) -> Result<Batch> {
        let receipt: Plan =
            serde_json::from_str(row.get_ref("receipt")?.as_str_or_null()?.unwrap_or("[]"))?;
        let turn = |turn: crate::capture::Turn| {
            let decision = receipt.iter().find(|decision| decision.events.contains(&turn.id));
            let page = decision
                .filter(|decision| decision.action != Action::Discard)
                .map(|decision| decision.id.clone());
            BatchTurn {
                task: one_line(&turn.user, 200),
                at: turn.at,
                action: decision.map(|decision| decision.action),
                page,
                id: turn.id,
            }
        };
        let (state, at_limit) = (self.state(row)?, row.get::<_, bool>("needs")?);
        Ok(Batch {
            id: row.get("id")?,
            session: row.get::<_, String>("session")?.into(),
            worker: row.get::<_, Option<String>>("worker")?.map(SessionId::from),
            trigger: serde_json::from_value(row.get::<_, String>("trigger")?.into())?,
            state,
            created: row.get("created")?,
            updated: row.get("updated")?,
            retry_at: Some(row.get("due")?).filter(|&due| due > 0 && state == BatchState::Waiting),
            at_limit,
            failures: row.get("failures")?,
            tokens: row.get("tokens")?,
            turns: queue::turns(db, row.get("id")?)?.into_iter().map(turn).collect(),
            pages: written(&receipt),
            errors: serde_json::from_str(row.get_ref("errors")?.as_str()?)?,
            notes: receipt.iter().flat_map(|decision| decision.notes.clone()).collect(),
        })
    }

    fn state(&self, row: &Row<'_>) -> Result<BatchState> {
        let Some(state) = row.get::<_, Option<String>>("state")? else {
            return Ok(BatchState::Pending);
        };
        Ok(match serde_json::from_value(state.into())? {
            BatchState::Running
                if !queue::is_held(self.root(), row.get("id")?, row.get("claim")?) =>
            {
                BatchState::Pending
            }
            BatchState::Waiting
                if row.get::<_, i64>("due")? == 0 && !row.get::<_, bool>("needs")? =>
            {
                BatchState::Pending
            }
            state => state,
        })
    }
}

impl fmt::Display for ForgeStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { pending, running, waiting, completed, dead_letter, .. } = self;
        writeln!(
            f,
            "queue: {pending} pending, {running} running, {waiting} waiting, {completed} completed, {dead_letter} dead letter"
        )?;
        writeln!(f, "wiki: {}\nskills: {}", self.wiki, self.skills)?;
        write!(f, "tokens today: {} of {}", self.tokens_today, self.daily_token_limit)?;
        if !self.enabled {
            write!(f, "\nThe forge is off: `forge.enabled` is false.")?;
        }
        if self.at_limit {
            write!(
                f,
                "\nThe daily limit is reached. Turns wait for tomorrow, or for a higher `forge.dailyTokenLimit`."
            )?;
        }
        if let Some(error) = &self.last_error {
            write!(f, "\nlast error: {error}\n`workdsh forge retry` queues failed batches again.")?;
        }
        Ok(())
    }
}
