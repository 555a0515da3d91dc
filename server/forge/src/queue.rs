//! Which batch is due, who holds it, and what the day's tokens allow.
//!
//! A workspace distils one batch at a time, whichever process does it. So each batch sees the pages that the last
//! one wrote, and no two can overspend together.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use journal::{SessionId, now};
use rusqlite::{
    Connection, OptionalExtension, Transaction, TransactionBehavior, named_params, params,
};
use serde::{Deserialize, Serialize};

use crate::capture::Turn;
use crate::layout::LOCKS;
use crate::plan::Plan;
use crate::settings::minutes;
use crate::{Forge, Settings, lock, store};

const RETRY_MS: [i64; 3] = [30_000, 120_000, 600_000];
/// How soon to look again while another process distils: its crash would tell nobody.
const BUSY_MS: i64 = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    /// Enough turns were pending.
    Threshold,
    /// The oldest had waited long enough.
    Age,
    Remember,
    Manual,
}

/// A batch that this process holds. Dropping it, or a crash, abandons it, which is not a failed attempt.
pub struct Job {
    pub id: i64,
    pub session: SessionId,
    pub turns: Vec<Turn>,
    pub last_error: Option<String>,
    pub plan: Option<Plan>,
    claim: i64,
    lock: (File, PathBuf),
}

impl Drop for Job {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.lock.1);
    }
}

pub enum Claim {
    Job(Box<Job>),
    /// Another holds a batch.
    Busy,
    Nothing,
}

enum Work {
    Retry(i64),
    New(String, Trigger),
}

fn lock_path(root: &Path, batch: i64, claim: i64) -> PathBuf {
    root.join(format!("{LOCKS}/{batch}-{claim}"))
}

pub fn is_held(root: &Path, batch: i64, claim: i64) -> bool {
    File::open(lock_path(root, batch, claim)).is_ok_and(|lock| lock.try_lock_shared().is_err())
}

fn today() -> String {
    jiff::ZonedDateTime::now().date().to_string()
}

pub fn spent_today(db: &Connection) -> Result<u64> {
    let sql = "SELECT max(tokens, 0) FROM spending WHERE day = ?";
    Ok(db.query_row(sql, [today()], |row| row.get(0)).optional()?.unwrap_or(0))
}

impl Forge {
    /// When there is next something to do.
    pub fn next_due(&self, settings: &Settings) -> Result<Option<i64>> {
        let mut store = lock(&self.queue);
        let Some(db) = store.existing()?.filter(|_| settings.enabled) else { return Ok(None) };
        let old = "FROM batches WHERE state IN ('completed', 'dead_letter') AND updated < ?";
        let cutoff = now() - minutes(settings.retention_days * 24.0 * 60.0);
        if db.prepare(&format!("SELECT 1 {old}"))?.exists([cutoff])? {
            db.execute(&format!("DELETE {old}"), [cutoff])?;
        }
        let next = self.next_work(db, settings, None)?.map(|(due, _)| due);
        Ok(if self.is_busy(db)? { next.map(|due| due.max(now() + BUSY_MS)) } else { next })
    }

    fn is_busy(&self, db: &Connection) -> Result<bool> {
        let sql = "SELECT id, claim FROM batches WHERE state = 'running' AND due > ?";
        let running: Vec<(i64, i64)> =
            db.prepare(sql)?.query_map([now()], |row| row.try_into())?.collect::<Result<_, _>>()?;
        Ok(running.into_iter().any(|(batch, claim)| is_held(self.root(), batch, claim)))
    }

    /// The work that is due first. Whatever was there at the time `forced` is due, but for what the limit holds back.
    fn next_work(
        &self,
        db: &Connection,
        settings: &Settings,
        forced: Option<i64>,
    ) -> Result<Option<(i64, Work)>> {
        let owner = self.owner();
        let mut work = Vec::new();
        let sql = "SELECT id, iif(state = 'running' OR updated < ?2, 0, due), needs FROM batches
                   WHERE state IN ('running', 'waiting') AND owner = ?1 ORDER BY id";
        let batches: Vec<(i64, i64, u64)> = db
            .prepare(sql)?
            .query_map(params![owner, forced], |row| row.try_into())?
            .collect::<Result<_, _>>()?;
        let parked = batches.iter().any(|(_, _, needs)| *needs > 0);
        let left =
            if parked { settings.daily_token_limit.saturating_sub(spent_today(db)?) } else { 0 };
        for (id, due, needs) in batches {
            let due = if needs > left {
                jiff::ZonedDateTime::now().tomorrow()?.start_of_day()?.timestamp().as_millisecond()
            } else {
                due
            };
            work.push((due, Work::Retry(id)));
        }
        // A session's later turns wait for its earlier ones, or an old fact could be written over a new one.
        let sql = "SELECT session, count(*), min(at), max(urgent) FROM turns WHERE batch IS NULL AND owner = :owner
                   GROUP BY session HAVING max(urgent) OR min(at) <= :forced
                       OR session NOT IN (SELECT session FROM batches WHERE state = 'waiting')
                   ORDER BY min(at)";
        let mut statement = db.prepare(sql)?;
        for row in statement
            .query_map(named_params! {":owner": owner, ":forced": forced}, |row| row.try_into())?
        {
            let (session, count, oldest, urgent): (String, usize, i64, bool) = row?;
            let ripe = oldest + minutes(settings.max_age_minutes);
            let (due, trigger) = match () {
                () if urgent => (0, Trigger::Remember),
                () if count >= settings.turn_threshold.get() => (0, Trigger::Threshold),
                () if ripe > now() && forced.is_some_and(|time| oldest <= time) => {
                    (0, Trigger::Manual)
                }
                () => (ripe, Trigger::Age),
            };
            work.push((due, Work::New(session, trigger)));
        }
        let now = now();
        Ok(work.into_iter().min_by_key(|(due, _)| *due.max(&now)))
    }

    /// A new batch gets as many turns as fit in `room` bytes.
    pub(crate) fn claim(
        &self,
        settings: &Settings,
        forced: Option<i64>,
        room: usize,
    ) -> Result<Claim> {
        let mut store = lock(&self.queue);
        let Some(db) = store.existing()? else { return Ok(Claim::Nothing) };
        let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if self.is_busy(&db)? {
            return Ok(Claim::Busy);
        }
        let id = match self.next_work(&db, settings, forced)?.filter(|(due, _)| *due <= now()) {
            None => return Ok(Claim::Nothing),
            Some((_, Work::Retry(id))) => id,
            Some((_, Work::New(session, trigger))) => {
                let sql = "INSERT INTO batches (owner, session, trigger, state, created, updated) VALUES (?1, ?2, ?3 ->> '$', 'waiting', ?4, ?4)";
                let id = db.prepare(sql)?.insert(params![
                    self.owner(),
                    session,
                    serde_json::to_string(&trigger)?,
                    now()
                ])?;
                let sql = "UPDATE turns SET batch = ?1 WHERE rowid IN (
                               SELECT rowid FROM (
                                   SELECT rowid, row_number() OVER earlier AS n, sum(octet_length(data)) OVER earlier AS size
                                   FROM turns WHERE batch IS NULL AND session = ?2 WINDOW earlier AS (ORDER BY at, rowid))
                               WHERE n = 1 OR n <= ?3 AND size <= ?4)";
                db.execute(
                    sql,
                    params![id, session, settings.turn_threshold.get().min(1000), room],
                )?;
                id
            }
        };
        let sql = "UPDATE batches SET state = 'running', claim = claim + 1, needs = 0, updated = ?2, due = ?2 + ?3
                   WHERE id = ?1 RETURNING session, claim, errors ->> '$[#-1]', plan";
        let (session, claim, last_error, plan): (String, i64, _, Option<String>) =
            db.query_row(sql, [id, now(), minutes(settings.processing_lease_minutes)], |row| {
                row.try_into()
            })?;
        _ = fs::remove_file(lock_path(self.root(), id, claim - 1));
        let file = store::lock_file(self.root(), &format!("{id}-{claim}"))?;
        file.lock()?;
        let plan = plan.map(|plan| serde_json::from_str(&plan)).transpose()?;
        let lock = (file, lock_path(self.root(), id, claim));
        let job = Job {
            id,
            session: session.into(),
            turns: turns(&db, id)?,
            last_error,
            plan,
            claim,
            lock,
        };
        db.commit()?;
        Ok(Claim::Job(Box::new(job)))
    }

    /// Does `work` in one transaction, unless the job's lease ran out and another took it over.
    pub(crate) fn holding<T>(
        &self,
        job: &Job,
        work: impl FnOnce(&Transaction<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut store = lock(&self.queue);
        let db = store.created()?.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let sql = "SELECT 1 FROM batches WHERE id = ? AND claim = ? AND session = ? AND state = 'running'";
        let held = db.prepare(sql)?.exists(params![job.id, job.claim, job.session.as_str()])?;
        ensure!(held, "Another process took over batch {}.", job.id);
        let done = work(&db)?;
        db.commit()?;
        Ok(done)
    }

    /// Puts the batch back until the limit has room for `needs` tokens.
    pub(crate) fn park(&self, job: &Job, needs: u64) -> Result<()> {
        let sql =
            "UPDATE batches SET state = 'waiting', due = 0, needs = ?, updated = ? WHERE id = ?";
        self.holding(job, |db| Ok(db.execute(sql, params![needs, now(), job.id]).map(drop)?))
    }

    /// Returns whether the batch is now a dead letter.
    pub(crate) fn fail(&self, job: &Job, settings: &Settings, reason: &str) -> Result<bool> {
        self.holding(job, |db| {
            let failures: usize = db.query_row("SELECT failures FROM batches WHERE id = ?", [job.id], |row| row.get(0))?;
            let state = if failures < settings.max_retries as usize { "waiting" } else { "dead_letter" };
            let sql = "UPDATE batches SET state = ?2, failures = failures + 1, updated = ?3, due = ?3 + ?4,
                       errors = json_insert(errors, '$[#]', ?5) WHERE id = ?1";
            db.execute(sql, params![job.id, state, now(), RETRY_MS[failures.min(RETRY_MS.len() - 1)], reason])?;
            Ok(state == "dead_letter")
        })
    }

    /// Makes dead letters and batches that wait for a retry due now. Returns how many turns they hold.
    pub fn retry(&self) -> Result<usize> {
        let mut store = lock(&self.queue);
        let Some(db) = store.existing()? else { return Ok(0) };
        let sql = "UPDATE batches SET failures = iif(state = 'waiting', failures, 0), state = 'waiting', due = 0
                   WHERE state IN ('dead_letter', 'waiting') AND failures > 0 AND owner = ?
                   RETURNING (SELECT count(*) FROM turns WHERE batch = batches.id)";
        Ok(db
            .prepare(sql)?
            .query_map([self.owner()], |row| row.get::<_, usize>(0))?
            .sum::<Result<_, _>>()?)
    }
}

/// Adds to the day's and the batch's tokens. A correction may be negative.
pub fn charge(db: &Connection, batch: i64, tokens: i64) -> Result<()> {
    db.execute("UPDATE batches SET tokens = tokens + ? WHERE id = ?", [tokens, batch])?;
    let sql = "INSERT INTO spending VALUES (?1, max(?2, 0)) ON CONFLICT DO UPDATE SET tokens = tokens + ?2";
    Ok(db.execute(sql, params![today(), tokens]).map(drop)?)
}

pub fn turns(db: &Connection, batch: i64) -> Result<Vec<Turn>> {
    let mut statement =
        db.prepare_cached("SELECT data, at FROM turns WHERE batch = ? ORDER BY at, rowid")?;
    let rows = statement.query_map([batch], |row| <(String, i64)>::try_from(row))?;
    rows.map(|row| {
        row.map_err(Into::into)
            .and_then(|(data, at)| Ok(Turn { at, ..serde_json::from_str(&data)? }))
    })
    .collect()
}
