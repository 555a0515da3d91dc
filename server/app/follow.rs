//! Following a turn to its end: its events go to the screen, and the user's keys and signals to the project.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use journal::{Event, Outcome, Record, SessionId};
use project::{Asking, Input, Project, Submitted, Update};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinSet;

use crate::output;
use crate::terminal::{Draft, Intent, Keyboard, Replies, Screen, Signals, Stop, Transcript};

/// How often the keyboard is read and a terminal is redrawn while something runs.
const FRAME: Duration = Duration::from_millis(30);

pub struct Follower {
    pub project: Arc<Project>,
    /// Where messages go. Nothing until the first turn has started.
    pub session: Option<SessionId>,
    pub asking: Asking,
    /// Events go to stdout as JSON, and not to the screen.
    pub json: bool,
    /// Keys are read all through a turn. If not, what is typed outside a question is left for the shell.
    pub steerable: bool,
    pub transcript: Transcript,
    pub draft: Draft,
    pub signals: Signals,
    /// Why the last wait was cut short.
    pub stopped: Option<Stop>,
    screen: Screen,
    keyboard: Option<Keyboard>,
    updates: UnboundedReceiver<Update>,
    open_turns: usize,
    /// The session of the latest turn that is open. It may not be in the journal yet, and may never be.
    starting: Option<SessionId>,
    commands: JoinSet<Result<String>>,
}

impl Follower {
    pub fn new(
        project: Arc<Project>,
        screen: Screen,
        replies: Replies,
        asking: Asking,
    ) -> Result<Self> {
        Ok(Self {
            updates: project.host.subscribe(),
            project,
            session: None,
            asking,
            json: false,
            steerable: false,
            transcript: Transcript::new(replies, screen.width()),
            draft: Draft::default(),
            signals: Signals::catch()?,
            stopped: None,
            screen,
            keyboard: None,
            open_turns: 0,
            starting: None,
            commands: JoinSet::new(),
        })
    }

    /// Starts a task or a command, or steers the turn that runs.
    pub fn send(&mut self, text: String) {
        let session = self.starting.clone().or(self.session.clone());
        let input = Input { text, session, asking: self.asking, ..Input::default() };
        match self.project.submit(input) {
            Ok(submitted) => self.track(submitted),
            Err(error) => self.transcript.error(&format!("{error:#}")),
        }
    }

    pub fn track(&mut self, submitted: Submitted) {
        match submitted {
            Submitted::Started(session) => {
                self.starting = Some(session);
                self.open_turns += 1;
            }
            Submitted::Steered(_) => {
                self.transcript.note("The agent reads that at its next round.")
            }
            Submitted::Command(answer) => _ = self.commands.spawn(answer),
        }
    }

    /// Shows all that was started until it has ended. Returns the last turn's outcome and text.
    pub async fn follow(&mut self) -> Result<Option<(Outcome, String)>> {
        let (since, mut ending, is_terminal) = (Instant::now(), None, self.screen.is_terminal());
        let mut frames = tokio::time::interval(FRAME);
        frames.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        self.stopped = None;
        self.keyboard = self.steerable.then(Keyboard::take).flatten();
        while self.open_turns > 0 || !self.commands.is_empty() {
            tokio::select! {
                update = self.updates.recv() => {
                    let record = update.context("The turn vanished")?.record;
                    ending = self.receive(record)?.or(ending);
                    if !is_terminal {
                        self.settle();
                    }
                }
                Some(answer) = self.commands.join_next() => match answer {
                    Ok(Ok(answer)) => self.transcript.markdown(&answer),
                    Ok(Err(error)) => self.transcript.error(&format!("{error:#}")),
                    Err(_) => self.transcript.warn("Cancelled."),
                },
                stop = self.signals.next() => self.stop(stop),
                _ = frames.tick(), if is_terminal => {
                    self.read_keys();
                    self.draw(since);
                }
            }
        }
        (self.keyboard, self.starting) = (None, None);
        self.settle();
        Ok(ending)
    }

    /// Shows what happened while no turn ran, such as what the forge learned.
    pub fn catch_up(&mut self) -> Result<()> {
        while let Ok(update) = self.updates.try_recv() {
            self.receive(update.record)?;
        }
        self.settle();
        Ok(())
    }

    /// Prints the lines that are final, and no others.
    pub fn settle(&mut self) {
        self.screen.draw(&self.transcript.take(), Vec::new());
    }

    fn receive(&mut self, record: Record) -> Result<Option<(Outcome, String)>> {
        if self.json {
            output::json(&record)?;
        } else {
            self.transcript.add(&record);
        }
        match record.event {
            Event::TurnStarted { .. } => self.session = Some(record.session),
            Event::Approval { id, question, .. } if self.asking == Asking::User => {
                self.keyboard = self.keyboard.take().or_else(Keyboard::take);
                self.draft.hold(id, question);
                if self.keyboard.is_none() {
                    self.stop(Stop::Turn);
                }
            }
            Event::Approval { question, .. } if self.asking == Asking::Yes && !self.json => {
                self.transcript.question(&question)
            }
            Event::TurnEnded { outcome, text, .. } => {
                self.open_turns = self.open_turns.saturating_sub(1);
                self.draft.drop_question();
                return Ok(Some((outcome, text)));
            }
            _ => {}
        }
        Ok(None)
    }

    fn stop(&mut self, stop: Stop) {
        // A turn that is slow to wind up is not waited for a second time.
        if self.stopped.is_some() && stop == Stop::Process {
            self.open_turns = 0;
        }
        self.stopped = self.stopped.max(Some(stop));
        self.project.cancel(None);
        self.commands.abort_all();
        self.draft.drop_question();
    }

    fn read_keys(&mut self) {
        let Some(keys) = self.keyboard.as_mut().map(Keyboard::keys) else { return };
        let now = Instant::now();
        let mut intents: Vec<_> =
            keys.into_iter().filter_map(|key| self.draft.press(key, now)).collect();
        intents.extend(self.draft.wait(now));
        for intent in intents {
            match intent {
                Intent::Send(text) if self.steerable => {
                    self.transcript.message(&text);
                    self.send(text);
                }
                Intent::Send(_) => {}
                Intent::Ask(question) => {
                    self.transcript.question(&question);
                    if !self.screen.can_redraw() {
                        self.transcript.warn(&self.draft.help().unwrap_or_default());
                    }
                }
                Intent::Answer(id, answer) => _ = self.project.answer(&id, &answer),
                Intent::Cancel => self.stop(Stop::Turn),
            }
        }
        if !self.steerable && !self.draft.has_question() {
            self.keyboard = None;
        }
    }

    fn draw(&mut self, since: Instant) {
        self.transcript.width = self.screen.width();
        let mut live = self.transcript.live();
        live.push(String::new());
        let keys = if self.steerable { "type to steer · Ctrl-C stops" } else { "Ctrl-C stops" };
        live.extend(
            self.draft
                .help()
                .map_or_else(|| self.transcript.activity(since, keys), |help| vec![help]),
        );
        live.extend(self.keyboard.is_some().then(|| self.draft.line(self.transcript.width)));
        self.screen.draw(&self.transcript.take(), live);
    }
}
