//! Distilling one batch: one model call, within the day's tokens.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use journal::{Event, Kind, Outcome, Reply, SessionId, Usage};
use model::Model;
use rusqlite::params;

use crate::page::one_line;
use crate::plan::Plan;
use crate::queue::{self, Claim, Job};
use crate::request::{FIXED_BYTES, Request};
use crate::settings::minutes;
use crate::{Forge, Settings};

/// On the safe side for English, code and Chinese.
const BYTES_PER_TOKEN: usize = 3;
/// Models that reason count that in too.
const MAX_OUTPUT: u64 = 8192;
const MIN_OUTPUT: u64 = 300;
/// What a reply is taken to have cost if the process ends before it knows.
const USUAL_OUTPUT: u64 = 1000;

pub enum Step {
    /// A batch was tried, or put back for the limit. `news` is for the session that its turns came from.
    Tried {
        session: SessionId,
        news: Option<Box<Event>>,
    },
    /// Another process or task is distilling.
    Busy,
    Idle,
}

/// A request whose tokens have been set aside.
struct Call {
    request: Request,
    worker: SessionId,
    /// Shows the worker session as running. A holder that hung may still have it, which is no reason to wait.
    _claim: Option<journal::Claim>,
    input: u64,
    max_output: u64,
    reserved: u64,
}

impl Forge {
    /// Distils the batch that is due first. With `forced`, all that was pending or waiting at that time is due.
    /// Dropping the future abandons the batch.
    pub async fn step(
        self: &Arc<Self>,
        settings: &Settings,
        model: &Model,
        forced: Option<i64>,
    ) -> Result<Step> {
        let window = model.window().await as u64;
        let output = MAX_OUTPUT.min(window / 4);
        // A request that is larger than the daily limit would wait for ever.
        let input = (window - output).min(settings.daily_token_limit / 4 * 3).min(1 << 20);
        let room = (input as usize * BYTES_PER_TOKEN).saturating_sub(FIXED_BYTES).max(3000);
        let job: Arc<Job> = match self
            .blocking(settings, move |forge, settings| forge.claim(settings, forced, room * 2 / 3))
            .await?
        {
            Claim::Job(job) => job.into(),
            Claim::Busy => return Ok(Step::Busy),
            Claim::Nothing => return Ok(Step::Idle),
        };
        let tried = self.attempt(&job, settings, model, room, output).await;
        let session = job.session.clone();
        let finish = move |forge: &Self, settings: &Settings| forge.finish(&job, settings, tried);
        let news = self.blocking(settings, finish).await?.map(Box::new);
        self.follow_if_wanted();
        Ok(Step::Tried { session, news })
    }

    /// Whoever said "Remember" hears why nothing was written. Others hear only of a dead letter.
    fn finish(
        &self,
        job: &Job,
        settings: &Settings,
        tried: Result<Option<Plan>>,
    ) -> Result<Option<Event>> {
        let done = tried.and_then(|plan| plan.map(|plan| self.carry_out(job, plan)).transpose());
        let text = match done {
            Ok(Some(pages)) if !pages.is_empty() => return Ok(Some(Event::Learned { pages })),
            Ok(Some(_)) => "The forge found nothing new to remember, so it wrote no page.".into(),
            Ok(None) => "Not remembered yet: the forge has reached `forge.dailyTokenLimit`.".into(),
            Err(error) => {
                let reason = one_line(&self.redact(&format!("{error:#}")), 600);
                if self.fail(job, settings, &reason)? {
                    let text = format!(
                        "The forge has given up on some turns until `workdsh forge retry`. {reason}"
                    );
                    return Ok(Some(Event::Notice { text }));
                }
                format!("Not remembered yet, so the forge will try again. {reason}")
            }
        };
        Ok(job.turns.iter().any(|turn| turn.remember).then_some(Event::Notice { text }))
    }

    /// The stored plan, or `None` if the batch waits for tokens.
    async fn attempt(
        self: &Arc<Self>,
        job: &Arc<Job>,
        settings: &Settings,
        model: &Model,
        room: usize,
        output: u64,
    ) -> Result<Option<Plan>> {
        if job.plan.is_some() {
            return Ok(job.plan.clone());
        }
        let (held, name) = (job.clone(), model.name().to_owned());
        let prepare = move |forge: &Self, settings: &Settings| {
            forge.prepare(&held, settings, name, room, output)
        };
        let Some(call) = self.blocking(settings, prepare).await? else { return Ok(None) };

        let messages = call.request.messages();
        let request = model::Request {
            messages: &messages,
            tools: &[],
            json: true,
            max_tokens: Some(call.max_output as u32),
            once: true,
        };
        let lease = Duration::from_millis(minutes(settings.processing_lease_minutes) as u64);
        let reply = match tokio::time::timeout(lease, model.complete(request, &mut |_| ())).await {
            Ok(reply) => reply.map_err(Into::into),
            Err(_) => Err(anyhow!(
                "The model did not finish within the lease, `forge.processingLeaseMinutes`."
            )),
        };
        let job = job.clone();
        self.blocking(settings, move |forge, _| {
            let usage = forge.settle(&job, &call, reply.as_ref().ok())?;
            let plan = reply.and_then(|reply| forge.judge(&job, &call, &reply, output));
            let (outcome, text) = match &plan {
                Ok(Some(plan)) => {
                    let notes = plan.iter().flat_map(|decision| &decision.notes);
                    (
                        Outcome::Done,
                        notes.fold("The reply was accepted.".to_owned(), |text, note| {
                            text + " " + note
                        }),
                    )
                }
                Ok(None) => (Outcome::Limit, "The reply ran into the daily token limit.".into()),
                Err(error) => (Outcome::Failed, forge.redact(&format!("{error:#}"))),
            };
            forge
                .journal
                .append(&call.worker, Event::TurnEnded { outcome, text, rounds: 1, usage })?;
            plan
        })
        .await
    }

    fn prepare(
        &self,
        job: &Job,
        settings: &Settings,
        model: String,
        room: usize,
        output: u64,
    ) -> Result<Option<Call>> {
        // This process may not have run a task, which is when secrets files are looked for.
        self.workspace.find_secrets();
        let request = self.request(job, room)?;
        let input = request.bytes().div_ceil(BYTES_PER_TOKEN) as u64;
        let left = settings
            .daily_token_limit
            .saturating_sub(self.holding(job, |db| queue::spent_today(db))?);
        if left < input + MIN_OUTPUT {
            return self.park(job, input + MIN_OUTPUT).map(|()| None);
        }
        let max_output = output.min(left - input);
        let reserved = input + max_output.min(USUAL_OUTPUT);
        let worker = SessionId::from(self.holding(job, |db| {
            queue::charge(db, job.id, reserved as i64)?;
            let sql =
                "UPDATE batches SET worker = coalesce(worker, ?) WHERE id = ? RETURNING worker";
            Ok(db.query_row(sql, params![SessionId::random().as_str(), job.id], |row| {
                row.get::<_, String>(0)
            })?)
        })?);
        self.journal.create(
            &worker,
            self.root(),
            Kind::Forge,
            &format!("Distil session {}", job.session),
        )?;
        let _claim = self.journal.claim(&worker).ok();
        let task = request.user.clone();
        self.journal.append(
            &worker,
            Event::TurnStarted { task, context: String::new(), model, resumed: false },
        )?;
        self.journal.append(&worker, Event::Instructions { text: request.system.clone() })?;
        Ok(Some(Call { request, worker, _claim, input, max_output, reserved }))
    }

    /// Replaces the reservation by what the call cost, and keeps the reply. A failed call counts as its input.
    fn settle(&self, job: &Job, call: &Call, reply: Option<&Reply>) -> Result<Usage> {
        let usage = reply.map(|reply| reply.usage).unwrap_or_default();
        let written = reply
            .map_or(0, |reply| (reply.text.len() + reply.reasoning.len()) / BYTES_PER_TOKEN)
            as u64;
        let cost = Some(usage.input.saturating_add(usage.output))
            .filter(|&cost| cost > 0)
            .unwrap_or(call.input + written);
        queue::charge(
            crate::lock(&self.queue).created()?,
            job.id,
            cost.min(u32::MAX.into()) as i64 - call.reserved as i64,
        )?;
        if let Some(reply) = reply {
            let (text, reasoning) = (self.redact(&reply.text), self.redact(&reply.reasoning));
            let kept = Reply { text, reasoning, calls: Vec::new(), replay: None, ..reply.clone() };
            self.journal.append(&call.worker, Event::Reply(kept))?;
        }
        Ok(usage)
    }

    fn judge(&self, job: &Job, call: &Call, reply: &Reply, output: u64) -> Result<Option<Plan>> {
        if reply.cut && call.max_output < output {
            return self.park(job, call.input + output.min(2 * call.max_output)).map(|()| None);
        }
        ensure!(!reply.cut, "The reply ran into the output limit. Write less.");
        let plan = self.validate(job, &call.request.shown, &reply.text)?;
        self.store_plan(job, &plan)?;
        Ok(Some(plan))
    }

    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        settings: &Settings,
        work: impl FnOnce(&Self, &Settings) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (forge, settings) = (self.clone(), settings.clone());
        tokio::task::spawn_blocking(move || work(&forge, &settings)).await?
    }
}
