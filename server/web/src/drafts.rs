//! What the journal lacks of the turns that run in this process: the fragments since their last stored event.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use journal::{Event, Record, SessionId};
use project::Host;
use tokio::sync::watch;

/// The page shows only the last lines of reasoning while it streams.
const TAIL_BYTES: usize = 2000;

#[derive(Clone, Default, PartialEq)]
pub struct Draft {
    /// The number of the stored event that it follows.
    pub after: Option<i64>,
    pub text: String,
    pub reasoning: String,
    /// The latest word from each running call.
    pub progress: BTreeMap<String, String>,
    /// The turn has ended, and the journal could not take the reason.
    pub failure: Option<String>,
}

pub struct Drafts {
    turns: Mutex<HashMap<SessionId, Draft>>,
    /// Signals every event of this process.
    pub changed: watch::Sender<()>,
}

impl Drafts {
    pub fn follow(host: &Host) -> Arc<Self> {
        let mut updates = host.subscribe();
        let running = host.projects().into_iter().flat_map(|project| project.running());
        let turns = Mutex::new(running.map(|session| (session, Draft::default())).collect());
        let drafts = Arc::new(Self { turns, changed: watch::Sender::new(()) });
        let follower = drafts.clone();
        tokio::spawn(async move {
            while let Some(update) = updates.recv().await {
                follower.hear(update.record);
                follower.changed.send_replace(());
            }
        });
        drafts
    }

    pub fn get(&self, session: &SessionId) -> Option<Draft> {
        self.turns.lock().unwrap().get(session).cloned()
    }

    fn hear(&self, Record { session, event, seq, .. }: Record) {
        let mut turns = self.turns.lock().unwrap();
        if matches!(event, Event::TurnStarted { .. }) {
            turns.insert(session.clone(), Draft::default());
        }
        let Some(draft) = turns.get_mut(&session) else { return };
        draft.after = seq.or(draft.after);
        match event {
            Event::Text { text } => draft.text += &text,
            Event::Reasoning { text } => extend_tail(&mut draft.reasoning, &text),
            Event::ToolProgress { id, text } => drop(draft.progress.insert(id, text)),
            Event::Reply(_) | Event::Retrying { .. } => {
                *draft = Draft { after: seq, ..Draft::default() }
            }
            Event::TurnEnded { text, .. } if seq.is_none() => draft.failure = Some(text),
            Event::TurnEnded { .. } => drop(turns.remove(&session)),
            _ => {}
        }
    }
}

fn extend_tail(tail: &mut String, text: &str) {
    *tail += text;
    tail.drain(..tail.ceil_char_boundary(tail.len().saturating_sub(TAIL_BYTES)));
}
