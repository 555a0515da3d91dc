//! Running the tool calls of one reply. Whatever goes wrong with a call becomes its result.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use futures_util::{StreamExt, stream};
use journal::{Call, Event, Status};
use model::Message;
use serde_json::{Value, json};

use crate::history::MAY_HAVE_RUN;
use crate::session::Refusal;
use crate::{Context, Output, Session, Tool, Turn, result_budget};

const SIDE_BY_SIDE: usize = 8;
/// A turn ends after this many rounds in a row that only repeated a call.
const MAX_REPEATS: u32 = 3;
const REPEATED: &str =
    "You just made this very call, so it was not run again. Use its result, or do something else.";

/// A call, and the tool to run it or the reason why none will.
struct Job {
    call: Call,
    arguments: Value,
    tool: Result<Arc<dyn Tool>, (Status, String)>,
}

impl Job {
    fn read_only(&self) -> bool {
        self.tool.as_ref().is_ok_and(|tool| tool.read_only())
    }

    fn started(&self) -> Event {
        let title = self
            .tool
            .as_ref()
            .map_or_else(|_| self.call.name.clone(), |tool| tool.title(&self.arguments));
        let (id, name) = (self.call.id.clone(), self.call.name.clone());
        Event::ToolStarted { id, name, arguments: self.arguments.clone(), title: one_line(&title) }
    }

    /// Fails only when the call has a question and nobody to ask.
    async fn run(self, session: &Session, budget: usize) -> Result<Event> {
        let cx = Context { session, call: &self.call.id, budget, waited: Default::default() };
        let began = Instant::now();
        let (status, output) = match self.tool {
            Err((status, text)) => (status, Output::from(text)),
            Ok(tool) => match tool.run(self.arguments, &cx).await {
                Ok(output) => (if output.failed { Status::Failed } else { Status::Ok }, output),
                Err(error) => match error.downcast_ref() {
                    Some(Refusal::Unattended(_)) => return Err(error),
                    Some(Refusal::Denied(_)) => (Status::Denied, format!("{error:#}").into()),
                    None => (Status::Failed, format!("Error: {error:#}").into()),
                },
            },
        };
        let waited = *cx.waited.lock().unwrap();
        let ms = began.elapsed().saturating_sub(waited).as_micros() as f64 / 1000.0;
        // Masking comes first: a secret that is cut in two is no longer found.
        let text = if output.unmasked {
            output.text.as_str().into()
        } else {
            session.workspace.mask(&output.text)
        };
        let text = files::clip_middle(&session.hide_keys(&text), budget).into_owned();
        let Call { id, name, .. } = self.call;
        Ok(Event::ToolFinished {
            id,
            name,
            status,
            output: text,
            ms,
            exit_code: output.exit_code,
            diff: output.diff,
        })
    }
}

impl Turn<'_> {
    pub(crate) async fn run_calls(&mut self) -> Result<()> {
        // After a crash, only what is known to change nothing is tried again.
        let harmless: Vec<_> =
            self.builtin.iter().zip(&self.specs).filter(|(tool, _)| tool.read_only()).collect();
        let harmless: Vec<_> = harmless.into_iter().map(|(_, spec)| spec.name.clone()).collect();
        self.report_interrupted_calls(|call| !harmless.contains(&call.name))?;

        let mut jobs = Vec::new();
        for open in &self.history.open {
            jobs.push(self.prepare(open.call.clone()).await);
        }
        self.repeats.intercept(&mut jobs);

        let (session, budget) = (self.session, result_budget(self.window));
        let mut jobs = jobs.into_iter().peekable();
        while let Some(first) = jobs.next() {
            let mut batch = vec![first];
            while batch[0].read_only() && batch.len() < SIDE_BY_SIDE {
                let Some(job) = jobs.next_if(Job::read_only) else { break };
                batch.push(job);
            }
            for job in &batch {
                self.record(job.started())?;
            }
            let runs: Vec<_> = batch.into_iter().map(|job| job.run(session, budget)).collect();
            let mut results = stream::iter(runs).buffered(SIDE_BY_SIDE);
            while let Some(finished) = results.next().await {
                self.record(finished?)?;
            }
        }
        Ok(())
    }

    /// Ends the calls that started and never finished.
    pub(crate) fn report_interrupted_calls(&mut self, which: impl Fn(&Call) -> bool) -> Result<()> {
        let interrupted = self.history.open.iter().filter(|open| open.started && which(&open.call));
        for Call { id, name, .. } in interrupted.map(|open| open.call.clone()).collect::<Vec<_>>() {
            let (status, output) = (Status::Interrupted, MAY_HAVE_RUN.into());
            self.record(Event::ToolFinished {
                id,
                name,
                status,
                output,
                ms: 0.0,
                exit_code: None,
                diff: None,
            })?;
        }
        Ok(())
    }

    async fn prepare(&self, call: Call) -> Job {
        let cut = self.history.messages.iter().rev().find_map(|message| match message {
            Message::Assistant(reply) => Some(reply.cut),
            _ => None,
        });
        let parsed = match call.arguments.trim() {
            "" if cut != Some(true) => Ok(json!({})),
            text => serde_json::from_str(text).map(Value::Object),
        };
        let tool = match &parsed {
            Ok(_) => self.find_tool(&call.name).await,
            Err(_) if cut == Some(true) => {
                Err("The arguments were cut off at the output limit, so nothing was done. Go on in smaller steps.".into())
            }
            Err(error) => Err(format!("The arguments are not a valid JSON object ({error}), so nothing was done. Call it again.")),
        };
        let tool = tool.map_err(|why| (Status::Failed, format!("Error: {why}")));
        Job { call, arguments: parsed.unwrap_or_else(|_| json!({})), tool }
    }

    async fn find_tool(&self, name: &str) -> Result<Arc<dyn Tool>, String> {
        if let Some(index) = self.specs.iter().position(|spec| spec.name == name) {
            return Ok(self.tools[index].clone());
        }
        for source in self.sources {
            if let Some(tool) = source.find(name).await {
                return Ok(tool);
            }
        }
        let names: Vec<_> = self.specs.iter().map(|spec| spec.name.as_str()).collect();
        Err(format!("There is no tool named `{name}`. The tools are: {}.", names.join(", ")))
    }
}

/// Watches a turn's calls for going round in circles.
#[derive(Default)]
pub(crate) struct Repeats {
    last_round: Vec<(String, Value)>,
    rounds_repeated: u32,
    counts: BTreeMap<String, u32>,
}

impl Repeats {
    /// Stops a call that is the same as the one before it, and a round that is the same as the one before it.
    fn intercept(&mut self, jobs: &mut [Job]) {
        let round: Vec<_> =
            jobs.iter().map(|job| (job.call.name.clone(), job.arguments.clone())).collect();
        let (mut previous, mut repeated) = (self.last_round.last(), 0);
        for (job, call) in jobs.iter_mut().zip(&round) {
            if round == self.last_round || previous == Some(call) {
                match &job.tool {
                    Ok(tool) if tool.repeatable(&job.arguments) => continue,
                    Ok(_) => job.tool = Err((Status::Skipped, REPEATED.into())),
                    Err(_) => {}
                }
                repeated += 1;
            } else {
                *self.counts.entry(job.call.name.clone()).or_default() += 1;
            }
            previous = Some(call);
        }
        self.rounds_repeated =
            if repeated > 0 && repeated == jobs.len() { self.rounds_repeated + 1 } else { 0 };
        self.last_round = round;
    }

    pub(crate) fn is_stuck(&self) -> bool {
        self.rounds_repeated >= MAX_REPEATS
    }

    /// The user has spoken, so the same call may now give another result.
    pub(crate) fn forget(&mut self) {
        (self.last_round, self.rounds_repeated) = Default::default();
    }

    pub(crate) fn summary(&self) -> String {
        let counts: Vec<_> =
            self.counts.iter().map(|(name, count)| format!("{count} × {name}")).collect();
        format!(
            "Calls so far: {}.",
            if counts.is_empty() { "none".into() } else { counts.join(", ") }
        )
    }
}

/// A title: at most 100 characters of the text, on one line.
pub fn one_line(text: &str) -> String {
    let words =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut characters = words.flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let mut line: String = characters.by_ref().take(100).collect();
    line.extend(characters.next().map(|_| '…'));
    line
}
