//! Starting, steering, answering and stopping turns.

use std::pin::Pin;
use std::sync::Arc;

use agent::{Asking, Control};
use anyhow::{Result, ensure};
use journal::{Answer, SessionId};

use crate::session::{Live, Start};
use crate::{Input, MAX_TASK_BYTES, Misuse, Project};

/// How many sessions keep their sandbox and background commands between turns.
const MAX_IDLE_SESSIONS: usize = 16;

pub enum Submitted {
    /// A turn starts. Whatever happens, one `TurnEnded` follows.
    Started(SessionId),
    /// The session's running turn takes the text at its next round.
    Steered(SessionId),
    /// A slash command. Awaiting it does the work and gives the answer, in Markdown.
    Command(Pin<Box<dyn Future<Output = Result<String>> + Send>>),
}

impl Project {
    /// At once. Takes whatever the user typed: a task, a message to a running turn, or a slash command.
    pub fn submit(&self, mut input: Input) -> Result<Submitted> {
        input.text = input.text.trim().to_owned();
        ensure!(
            !input.text.is_empty(),
            Misuse("The task is empty. Say what you want done.".into())
        );
        let too_long = format!(
            "A task has at most {} MiB. Put the text in a file and name that.",
            MAX_TASK_BYTES >> 20
        );
        ensure!(input.text.len() <= MAX_TASK_BYTES, Misuse(too_long));
        self.command(input)
    }

    pub(crate) fn start_task(&self, input: Input) -> Result<Submitted> {
        if let Some(session) = &input.session
            && let Some(control) = self.controls(Some(session)).pop()
            && control.steer(&input.text, &input.context(&self.workspace, MAX_TASK_BYTES))
        {
            return Ok(Submitted::Steered(session.clone()));
        }
        self.start(input, false).map(Submitted::Started)
    }

    /// Goes on with the session's interrupted turn: by default, the latest session's. One `TurnEnded` follows.
    pub fn resume(
        &self,
        session: Option<&SessionId>,
        model: Option<String>,
        asking: Asking,
    ) -> Result<SessionId> {
        let session = self.session(session)?;
        let id = session.id;
        ensure!(
            !session.running,
            "Session {id} is running. Wait for it, or stop it where it was started."
        );
        let nothing = format!(
            "The last turn of session {id} is done, so there is nothing to resume. Give it a new task."
        );
        ensure!(session.outcome != Some(journal::Outcome::Done), Misuse(nothing));
        self.start(Input { session: Some(id), model, asking, ..Input::default() }, true)
    }

    /// At once. Stops the session's turn, or every turn of this project. `false` if none runs in this process.
    pub fn cancel(&self, session: Option<&SessionId>) -> bool {
        let controls = self.controls(session);
        controls.iter().for_each(|control| control.cancel());
        !controls.is_empty()
    }

    /// At once. `false` if no turn in this process waits for that answer.
    pub fn answer(&self, question: &str, answer: &Answer) -> bool {
        self.controls(None).iter().any(|control| control.answer(question, answer.clone()))
    }

    /// At once. The sessions that have a turn running in this process.
    pub fn running(&self) -> Vec<SessionId> {
        let sessions = self.sessions.lock().unwrap();
        sessions
            .iter()
            .filter(|(_, live)| live.control.is_open())
            .map(|(id, _)| id.clone())
            .collect()
    }

    fn controls(&self, session: Option<&SessionId>) -> Vec<Arc<Control>> {
        let sessions = self.sessions.lock().unwrap();
        let chosen = sessions.iter().filter(|(id, live)| {
            session.is_none_or(|wanted| wanted == *id) && live.control.is_open()
        });
        chosen.map(|(_, live)| live.control.clone()).collect()
    }

    fn start(&self, mut input: Input, resumed: bool) -> Result<SessionId> {
        let settings = self.settings()?;
        let is_new = input.session.is_none();
        if is_new && input.model.is_none() {
            input.model = self.model.lock().unwrap().clone();
        }
        // A session that goes on may have switched models, which only its journal knows.
        if is_new || input.model.is_some() {
            settings.model(input.model.as_deref())?;
        }
        let id =
            input.session.clone().or(input.new_session.take()).unwrap_or_else(SessionId::random);
        let control = Arc::new(Control::new(input.asking));

        let mut sessions = self.sessions.lock().unwrap();
        let earlier = sessions.remove(&id);
        if let Some(running) = earlier.as_ref().filter(|live| live.control.is_open()) {
            sessions.insert(id.clone(), running.clone());
            anyhow::bail!("Session {id} is running. Wait for it, or stop it.");
        }
        if is_new && !sessions.values().any(|live| live.control.is_open()) {
            // They were an earlier session's edits.
            self.workspace.editor().take_discarded();
        }
        let live = Live::new(control, earlier);
        let mut idle: Vec<_> = sessions
            .iter()
            .filter(|(_, live)| !live.control.is_open())
            .map(|(id, live)| (live.since, id.clone()))
            .collect();
        idle.sort_by_key(|(since, _)| std::cmp::Reverse(*since));
        for (_, oldest) in idle.iter().skip(MAX_IDLE_SESSIONS) {
            sessions.remove(oldest);
        }
        sessions.insert(id.clone(), live.clone());
        self.host.turns.spawn(
            Arc::new(Start {
                project: self.shared(),
                id: id.clone(),
                live,
                settings,
                input,
                is_new,
                resumed,
            })
            .run(),
        );
        Ok(id)
    }
}
