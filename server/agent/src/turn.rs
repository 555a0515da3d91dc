//! The loop: ask the model, run its calls, go round again.

use std::sync::Arc;

use anyhow::Result;
use journal::{Event, Outcome, Record, Usage};
use model::{Model, Progress, Request, ToolSpec};

use crate::calls::Repeats;
use crate::nudge::Nudge;
use crate::session::Refusal;
use crate::{History, Session, Tool, ToolSource};

/// How often one round may shrink its request because the provider found it too long.
const MAX_OVERFLOWS: u32 = 4;

pub struct Turn<'a> {
    pub(crate) session: &'a Session,
    pub(crate) history: History,
    pub(crate) model: &'a Model,
    pub(crate) builtin: &'a [Arc<dyn Tool>],
    pub(crate) sources: &'a [Arc<dyn ToolSource>],
    /// The tools of the last request, each with its description.
    pub(crate) tools: Vec<Arc<dyn Tool>>,
    pub(crate) specs: Vec<ToolSpec>,
    /// In tokens. It shrinks when the provider shows it to be smaller.
    pub(crate) window: usize,
    pub(crate) repeats: Repeats,
    pub(crate) usage: Usage,
    rounds: u32,
}

/// The most bytes that one result may have: a quarter of the window, at 3.3 bytes a token.
pub fn result_budget(window: usize) -> usize {
    (window.saturating_mul(5) / 6).min(128 * 1024)
}

impl<'a> Turn<'a> {
    pub fn new(
        session: &'a Session,
        history: History,
        model: &'a Model,
        window: usize,
        builtin: &'a [Arc<dyn Tool>],
        sources: &'a [Arc<dyn ToolSource>],
    ) -> Self {
        let (tools, specs) = (builtin.to_vec(), builtin.iter().map(|tool| tool.spec()).collect());
        let (repeats, usage) = Default::default();
        Self {
            session,
            history,
            model,
            builtin,
            sources,
            tools,
            specs,
            window,
            repeats,
            usage,
            rounds: 0,
        }
    }

    pub fn record(&mut self, event: Event) -> Result<()> {
        self.history.apply(self.session.record(event)?);
        Ok(())
    }

    /// Works until the task is done or something stops it. Returns the `TurnEnded` event, stored but not yet shown.
    pub async fn run(mut self, max_rounds: u32) -> Result<Record> {
        let session = self.session;
        let (outcome, text) = match session.control.unless_cancelled(self.work(max_rounds)).await {
            Some(Ok(ending)) => ending,
            Some(Err(error)) => match error.downcast::<Refusal>() {
                Ok(question) => (Outcome::Question, question.to_string()),
                Err(error) => (Outcome::Failed, format!("{error:#}")),
            },
            None => (Outcome::Cancelled, "Cancelled.".into()),
        };
        session.control.close();
        if outcome != Outcome::Question && !self.history.open.is_empty() {
            // The calls stored their own waits for the user, which tell whether they got to act.
            session
                .journal
                .replay(&session.id, self.history.seq, |record| self.history.apply(record))?;
            self.report_interrupted_calls(|_| true)?;
        }
        self.take_steering()?;
        session.workspace.editor().save().await;
        session.store(Event::TurnEnded { outcome, text, rounds: self.rounds, usage: self.usage })
    }

    /// Each step looks only at the history, so a resumed turn goes on from wherever it stopped.
    async fn work(&mut self, max_rounds: u32) -> Result<(Outcome, String)> {
        let mut nudged = false;
        loop {
            if !self.history.open.is_empty() {
                self.run_calls().await?;
                nudged = false;
            }
            if let Some(text) = self.session.discarded_edits() {
                self.record(Event::Nudged { text })?;
            }
            self.take_steering()?;
            if let Some(reply) = self.history.final_reply() {
                match Nudge::needed(reply, &self.specs) {
                    Some(nudge) if !nudged => {
                        self.record(Event::Nudged { text: nudge.prompt().into() })?
                    }
                    Some(Nudge::Leaked) => return Ok((Outcome::Failed, self.leak_report())),
                    Some(Nudge::Cut) => {
                        return Ok((
                            Outcome::Limit,
                            "The model's reply was cut off twice at its output limit.".into(),
                        ));
                    }
                    _ if self.session.control.close_if_idle() => {
                        return Ok((Outcome::Done, reply.text.clone()));
                    }
                    _ => continue,
                }
                nudged = true;
            }
            if self.repeats.is_stuck() {
                return Ok((
                    Outcome::Limit,
                    self.progress_report("because the model kept repeating the same call"),
                ));
            }
            if self.rounds == max_rounds {
                return Ok((
                    Outcome::Limit,
                    self.progress_report(&format!(
                        "at the limit of {max_rounds} rounds (maxRounds)"
                    )),
                ));
            }
            self.ask_model().await?;
        }
    }

    fn take_steering(&mut self) -> Result<()> {
        for (text, context) in self.session.control.take_messages() {
            self.repeats.forget();
            let context = files::clip_middle(&context, result_budget(self.window)).into_owned();
            self.record(Event::Steered { text, context })?;
        }
        Ok(())
    }

    async fn ask_model(&mut self) -> Result<()> {
        self.gather_tools().await;
        self.compact_if_full().await?;
        let session = self.session;
        let mut overflows = 0;
        let reply = loop {
            let request = Request {
                messages: &self.history.messages,
                tools: &self.specs,
                ..Request::default()
            };
            match self
                .model
                .complete(request, &mut |progress| show_progress(session, progress))
                .await
            {
                Err(model::Error::Overflow(_)) if overflows < MAX_OVERFLOWS => {
                    self.compact_after_overflow().await?
                }
                reply => break reply?,
            }
            overflows += 1;
        };
        self.rounds += 1;
        self.usage += reply.usage;
        self.record(Event::Reply(reply))
    }

    async fn gather_tools(&mut self) {
        self.tools.truncate(self.builtin.len());
        self.specs.truncate(self.builtin.len());
        for source in self.sources {
            for tool in source.offered(self.session, result_budget(self.window)).await {
                self.specs.push(tool.spec());
                self.tools.push(tool);
            }
        }
    }

    fn progress_report(&self, why: &str) -> String {
        format!("Stopped {why}. {} Resume to go on.", self.repeats.summary())
    }

    fn leak_report(&self) -> String {
        format!(
            "{} wrote its tool call as text twice, so it did not run. Check that the server has tool calling \
             turned on, or switch to another model and resume.",
            self.model.name()
        )
    }
}

pub(crate) fn show_progress(session: &Session, progress: Progress<'_>) {
    match progress {
        Progress::Text(text) => session.announce(Event::Text { text: text.into() }),
        Progress::Reasoning(text) => session.announce(Event::Reasoning { text: text.into() }),
        // A journal that cannot be written stops the turn at its next event.
        Progress::Retrying { reason, wait } => {
            drop(session.record(Event::Retrying { reason, seconds: wait.as_secs_f64() }))
        }
    }
}
