//! Drawing the projects' events in the editor.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use journal::{Event, Outcome, Question, Record, SessionId, StepStatus};
use project::{Project, Update, one_line};
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;
use tower_lsp_server::gen_lsp_types::MessageType;

use crate::buffer::{Buffer, Standing};
use crate::buffers::uri_of;
use crate::link::{PluginEvent, Refresh};
use crate::marks::Topic;
use crate::progress::Progress;
use crate::server::Server;

const BATCH: usize = 1024;

#[derive(Default)]
pub struct Turns {
    /// The oldest first.
    pub running: Vec<Turn>,
    /// By workspace.
    pub last: HashMap<PathBuf, Ended>,
}

pub struct Turn {
    pub project: Arc<Project>,
    pub session: SessionId,
    /// With its id. A turn asks one at a time.
    pub question: Option<(String, Question)>,
    progress: Progress,
    /// The step of the plan that it is at, to go before each report.
    step: String,
    edited: bool,
}

#[derive(Clone)]
pub struct Ended {
    pub session: SessionId,
    pub outcome: Outcome,
    pub edited: bool,
}

impl Server {
    pub async fn draw_events(self: Arc<Self>, mut updates: UnboundedReceiver<Update>) {
        let mut batch = Vec::new();
        while updates.recv_many(&mut batch, BATCH).await > 0 {
            batch.dedup_by(|next, earlier| join(&mut earlier.record, &next.record));
            for Update { project, record } in batch.drain(..) {
                // First, so that whoever reacts to the event finds the question or the end recorded.
                self.track(&project, &record);
                self.alert(&project, &record);
                if self.link.plugin().events {
                    self.send_event(&project, json!(record));
                }
                self.write_to_chat(record);
            }
        }
    }

    pub fn send_event(&self, project: &Project, mut event: Value) {
        event["root"] = json!(uri_of(project.root()));
        self.link.notify::<PluginEvent>(event);
    }

    /// Messages and marks, for what needs the user.
    fn alert(self: &Arc<Self>, project: &Project, Record { session, event, .. }: &Record) {
        let waiting = Topic::Waiting(session.clone());
        match event {
            Event::Approval { question: Question { title, .. }, .. } => {
                self.tell_plain(
                    MessageType::Warning,
                    &format!("Allow or deny with a code action: {title}"),
                );
                self.mark_questions();
            }
            Event::SaveNeeded { paths } => {
                self.tell_plain(
                    MessageType::Warning,
                    &format!("Save to continue: {}", paths.join(", ")),
                );
                let buffers = paths
                    .iter()
                    .filter_map(|path| self.link.buffers.find(&project.root().join(path)));
                let message =
                    "Save to continue: a command is about to run, and needs the edits on disk.";
                let buffers: Vec<_> = buffers.collect();
                self.marks
                    .set(&waiting, buffers.iter().map(|it| (it, self.line_in(it), message.into())));
            }
            Event::Answered { .. } | Event::Saved | Event::TurnEnded { .. } => {
                self.marks.clear(&waiting)
            }
            Event::Notice { text } => self.tell_plain(MessageType::Warning, text),
            Event::ToolFinished { name, .. }
                if name == "run_command" && self.link.plugin().files =>
            {
                let link = self.link.clone();
                tokio::spawn(async move { link.ask::<Refresh>(json!({})).await });
            }
            _ => {}
        }
        if let Event::TurnEnded { .. } | Event::Undone { .. } = event {
            self.mark_stale_citations();
            tokio::task::spawn_blocking({
                let server = self.clone();
                move || server.mark_buffers_behind()
            });
        }
    }

    /// Where the user is, so again when a file is opened or closed.
    pub fn mark_questions(&self) {
        for turn in &self.turns.lock().unwrap().running {
            let Some((_, Question { title, reason, .. })) = &turn.question else { continue };
            let message = format!("Allow this? {title}\n{reason}\nAnswer with a code action.");
            let buffer = self.user().place.and_then(|(uri, _)| self.link.buffers.get(&uri));
            let buffer = buffer.or_else(|| self.link.buffers.all().pop());
            let mark = buffer.as_ref().map(|it| (it, self.line_in(it), message));
            self.marks.set(&Topic::Waiting(turn.session.clone()), mark);
        }
    }

    /// Keeps the list of turns, with their progress, and shows each one's answer.
    fn track(
        self: &Arc<Self>,
        project: &Arc<Project>,
        Record { session, event, seq, .. }: &Record,
    ) {
        let mut turns = self.turns.lock().unwrap();
        match event {
            Event::TurnStarted { .. } => turns.running.push(Turn {
                project: project.clone(),
                session: session.clone(),
                question: None,
                progress: Progress::begin(self.link.clone(), session, seq.unwrap_or_default()),
                step: String::new(),
                edited: false,
            }),
            Event::TurnEnded { outcome, text, .. } => {
                let turn = turns.running.extract_if(.., |turn| turn.session == *session).next();
                let edited = turn.as_ref().is_some_and(|turn| turn.edited);
                turns.last.insert(
                    project.root().to_owned(),
                    Ended { session: session.clone(), outcome: *outcome, edited },
                );
                let is_shown = self.link.plugin().chat || self.has_chat(session);
                let (server, outcome, text) = (self.clone(), *outcome, text.clone());
                tokio::spawn(async move {
                    // In Helix the end of progress wipes the status line, so it comes before the message.
                    if let Some(turn) = turn {
                        turn.progress.end().await;
                    }
                    if !is_shown {
                        server.answer(outcome, text).await;
                    }
                });
            }
            _ => turns
                .running
                .iter_mut()
                .filter(|turn| turn.session == *session)
                .for_each(|turn| turn.follow(event)),
        }
    }

    /// For what a plugin shows in its own way.
    pub fn tell_plain(&self, kind: MessageType, text: &str) {
        if !self.link.plugin().events {
            self.link.tell(kind, text);
        }
    }

    /// The line that the user is likely to see.
    fn line_in(&self, buffer: &Buffer) -> u32 {
        if self.chat_of(&buffer.path).is_some() {
            return buffer.text.len_lines().saturating_sub(2) as u32;
        }
        self.user().place.filter(|(uri, _)| *uri == buffer.uri).map_or(0, |(_, line)| line)
    }

    /// A plugin reloads such buffers itself.
    fn mark_buffers_behind(&self) {
        for buffer in self.link.buffers.all().iter().filter(|_| !self.link.plugin().files) {
            let message = match self.link.buffers.look(&buffer.uri, Buffer::standing) {
                Some(Standing::Stale) if !buffer.path.exists() => {
                    Some("This file has been deleted. Close it.")
                }
                Some(Standing::Stale) => Some("This file has changed on disk. Reload it."),
                Some(Standing::Diverged) => {
                    Some("This file has changed on disk, and has unsaved changes here.")
                }
                _ => None,
            };
            let mark = message.map(|message| (buffer, self.line_in(buffer), message.into()));
            self.marks.set(&Topic::Behind(buffer.uri.clone()), mark);
        }
    }
}

impl Turn {
    fn follow(&mut self, event: &Event) {
        let message = match event {
            Event::ToolStarted { title, .. } => title.clone(),
            Event::ToolProgress { text, .. } => text.lines().last().unwrap_or_default().into(),
            Event::ToolFinished { diff, .. } => {
                self.edited |= diff.is_some();
                "Thinking".into()
            }
            Event::Plan { steps } => {
                let current = steps.iter().position(|step| step.status == StepStatus::InProgress);
                let name = |at: usize| files::clip(&one_line(&steps[at].step), 40).to_owned();
                self.step = current.map_or(String::new(), |at| {
                    format!("{}/{} {}: ", at + 1, steps.len(), name(at))
                });
                return;
            }
            Event::Approval { id, question, .. } => {
                self.question = Some((id.clone(), question.clone()));
                return self
                    .progress
                    .report(&format!("Allow or deny with a code action: {}", question.title));
            }
            Event::Answered { .. } | Event::Saved => {
                self.question = None;
                "Working".into()
            }
            Event::SaveNeeded { paths } => {
                return self.progress.report(&format!("Save to continue: {}", paths.join(", ")));
            }
            Event::Retrying { reason, seconds } => {
                format!("Trying again in {seconds:.0} s: {reason}")
            }
            _ => return,
        };
        self.progress.report(&format!("{}{message}", self.step));
    }
}

/// Joins two fragments of the same stream, so that a fast model does not flood the editor.
fn join(earlier: &mut Record, next: &Record) -> bool {
    match (&mut earlier.event, &next.event) {
        (Event::Text { text }, Event::Text { text: more })
        | (Event::Reasoning { text }, Event::Reasoning { text: more })
            if earlier.session == next.session =>
        {
            text.push_str(more);
            true
        }
        _ => false,
    }
}
