//! A session while one of its turns runs: the way to the journal, the front ends and the user.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use files::Workspace;
use journal::{Answer, Event, Journal, Question, Record, SessionId};

use crate::{Asking, Control};

/// Stands for an API key in all that the model reads and writes.
pub(crate) const HIDDEN_KEY: &str = "[API key]";

pub struct Session {
    pub id: SessionId,
    pub workspace: Arc<Workspace>,
    pub journal: Arc<Journal>,
    pub control: Arc<Control>,
    /// The models' keys. They are taken out of every event.
    pub keys: Vec<String>,
    /// The scopes that the user has allowed for the whole session.
    pub allowed: Mutex<HashSet<String>>,
    /// Hands an event to the front ends.
    pub show: Box<dyn Fn(Record) + Send + Sync>,
}

/// Why a question did not end in a yes.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("The user said no. {0}")]
    Denied(String),
    #[error("Stopped with nobody to ask: {}. {}", .0.title, .0.reason)]
    Unattended(Question),
}

/// Stands for an API key in a snapshot. No text holds a NUL, so undo can put the key back.
pub fn key_mark(key: &str) -> String {
    format!("\0{}\0", &journal::digest(key)[..8])
}

impl Session {
    /// Stores the event, and only then shows it.
    pub fn record(&self, event: Event) -> Result<Record> {
        let record = self.store(event)?;
        if record.event.is_shown() {
            (self.show)(record.clone());
        }
        Ok(record)
    }

    pub(crate) fn store(&self, event: Event) -> Result<Record> {
        self.journal.append(&self.id, self.without_keys(event)?)
    }

    /// Shows a fragment, which is not stored.
    pub(crate) fn announce(&self, event: Event) {
        if let Ok(event) = self.without_keys(event) {
            (self.show)(Record { session: self.id.clone(), event, seq: None, at: journal::now() });
        }
    }

    /// Keeps a file's text for undo, and returns its name.
    pub fn snapshot(&self, text: &str) -> Result<String> {
        let mut text = Cow::from(text);
        for key in self.keys.iter().filter(|key| text.contains(*key)).collect::<Vec<_>>() {
            text = text.replace(key, &key_mark(key)).into();
        }
        self.journal.save_snapshot(&self.id, &text)
    }

    pub fn hide_keys(&self, text: &str) -> String {
        self.keys.iter().fold(text.to_owned(), |text, key| text.replace(key, HIDDEN_KEY))
    }

    /// Tells the model, once, of edits that the user threw away before they were saved.
    pub(crate) fn discarded_edits(&self) -> Option<String> {
        let paths = self.workspace.editor().take_discarded();
        let paths: Vec<_> = paths.iter().map(|path| self.workspace.relative(path)).collect();
        (!paths.is_empty()).then(|| {
            format!(
                "The user discarded your unsaved edits to {}. Read again before you rely on them, and do not redo them unasked.",
                paths.join(", ")
            )
        })
    }

    pub(crate) async fn ask(&self, call: &str, question: Question) -> Result<()> {
        // Calls that run side by side ask one after another, so that one yes can cover the rest.
        let _only_question = self.control.floor.lock().await;
        if self.allowed.lock().unwrap().contains(&question.scope) {
            return Ok(());
        }
        let id = journal::random_name();
        let answered = self.control.expect_answer(id.clone());
        self.record(Event::Approval {
            id: id.clone(),
            call: call.to_owned(),
            question: question.clone(),
        })?;
        let answer = match self.control.asking {
            Asking::User => answered.await?,
            Asking::Yes => Answer::Once,
            Asking::Nobody => bail!(Refusal::Unattended(question)),
        };
        self.record(Event::Answered { id, answer: answer.clone() })?;
        match answer {
            Answer::Once => {}
            Answer::Session => _ = self.allowed.lock().unwrap().insert(question.scope),
            Answer::No { reason } if reason.trim().is_empty() => {
                bail!(Refusal::Denied("Do not try the same by another way.".into()))
            }
            Answer::No { reason } => bail!(Refusal::Denied(format!("Their reason: {reason}"))),
        }
        Ok(())
    }

    /// Works on the JSON form, so that no field of any event can be forgotten.
    fn without_keys(&self, event: Event) -> Result<Event> {
        if self.keys.is_empty() {
            return Ok(event);
        }
        let json = serde_json::to_string(&event)?;
        let leaks = self.keys.iter().any(|key| json.contains(key));
        Ok(if leaks { serde_json::from_str(&self.hide_keys(&json))? } else { event })
    }
}
