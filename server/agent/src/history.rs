//! What the model is told, folded from a session's events. A running turn and a reloaded one fold alike.

use std::collections::HashSet;

use journal::{Answer, Call, Event, Outcome, Record, Reply};
use model::Message;

pub(crate) const MAY_HAVE_RUN: &str = "This call was interrupted, and may or may not have had its effect. Check before you repeat it.";
const NEVER_RAN: &str = "This call did not run: the turn was stopped first.";

#[derive(Default)]
pub struct History {
    /// The first is the system prompt.
    pub(crate) messages: Vec<Message>,
    /// For each message, the number of the event that it came from.
    pub(crate) origins: Vec<i64>,
    /// All that the user wrote, which outlives a compaction.
    pub(crate) requests: Vec<Request>,
    /// The last reply's calls that have no result yet.
    pub(crate) open: Vec<OpenCall>,
    /// The provider's count of the last request's tokens, and how many messages that request had.
    pub(crate) counted: (usize, usize),
    /// The number of the last event.
    pub(crate) seq: i64,
    /// The model that the user switched to.
    pub model: Option<String>,
    /// The scopes that the user allowed for the whole session.
    pub allowed: HashSet<String>,
    /// The last turn's task, unless it was done.
    pub unfinished: Option<String>,
    /// The last question's scope. Questions come one at a time.
    asked: String,
    /// The call that last waited for the user.
    waiter: String,
}

pub(crate) struct Request {
    pub seq: i64,
    pub text: String,
    /// It began a turn, rather than steered one.
    pub is_task: bool,
}

pub(crate) struct OpenCall {
    pub call: Call,
    /// It may have had an effect: it began, and does not wait for the user.
    pub started: bool,
}

impl History {
    pub fn has_instructions(&self) -> bool {
        matches!(self.messages.first(), Some(Message::System(_)))
    }

    pub fn apply(&mut self, record: Record) {
        let seq = record.seq.unwrap_or_default();
        self.seq = seq;
        match record.event {
            Event::Instructions { text } => {
                self.messages.insert(0, Message::System(text));
                self.origins.insert(0, 0);
            }
            Event::TurnStarted { task, context, resumed: false, .. } => {
                let text = with_context(&task, &context);
                self.unfinished = Some(task);
                self.request(Request { seq, text, is_task: true });
            }
            Event::Steered { text, context } => {
                self.request(Request { seq, text: with_context(&text, &context), is_task: false })
            }
            Event::Nudged { text } => self.push(seq, Message::User(text)),
            Event::Undone { paths, .. } if !paths.is_empty() => {
                self.close_open_calls(seq);
                self.push(
                    seq,
                    Message::User(format!("(I took back your edits to {}.)", paths.join(", "))),
                );
            }
            Event::Reply(reply) => {
                self.counted = (reply.usage.input as usize, self.messages.len());
                self.open = reply
                    .calls
                    .iter()
                    .map(|call| OpenCall { call: call.clone(), started: false })
                    .collect();
                self.push(seq, Message::Assistant(reply));
            }
            Event::ToolStarted { id, .. } => self.set_started(&id, true),
            Event::ToolFinished { id, output, .. } => {
                self.open.retain(|open| open.call.id != id);
                self.push(seq, Message::Tool { call: id, content: output });
            }
            // A call waits for the user before it acts, so one that stopped there has done nothing.
            Event::Approval { call, question, .. } => {
                self.set_started(&call, false);
                (self.waiter, self.asked) = (call, question.scope);
            }
            Event::SaveNeeded { .. } => {
                // A call that can change something runs alone.
                let running = self.open.iter().find(|open| open.started);
                self.waiter = running.map(|open| open.call.id.clone()).unwrap_or_default();
                self.set_started(&self.waiter.clone(), false);
            }
            Event::Saved => self.set_started(&self.waiter.clone(), true),
            Event::Answered { answer, .. } => {
                self.set_started(&self.waiter.clone(), true);
                self.allowed.extend((answer == Answer::Session).then(|| self.asked.clone()));
            }
            Event::Compacted { summary, kept_from, .. } => {
                let summarised =
                    1..self.origins.partition_point(|origin| *origin < kept_from).max(1);
                self.messages.splice(summarised.clone(), [Message::User(summary)]);
                self.origins.splice(summarised, [0]);
                self.counted = (0, 0);
            }
            Event::ModelChosen { name } => self.model = Some(name),
            Event::TurnEnded { outcome: Outcome::Done, .. } => self.unfinished = None,
            _ => {}
        }
    }

    /// The model's last word, if it called no tool and nothing has followed it.
    pub(crate) fn final_reply(&self) -> Option<&Reply> {
        match self.messages.last() {
            Some(Message::Assistant(reply)) if reply.calls.is_empty() => Some(reply),
            _ => None,
        }
    }

    fn set_started(&mut self, call: &str, started: bool) {
        if let Some(open) = self.open.iter_mut().find(|open| open.call.id == call) {
            open.started = started;
        }
    }

    fn request(&mut self, request: Request) {
        self.close_open_calls(request.seq);
        self.push(request.seq, Message::User(request.text.clone()));
        self.requests.push(request);
    }

    /// Providers refuse a history in which a call has no result.
    fn close_open_calls(&mut self, before: i64) {
        for OpenCall { call, started } in std::mem::take(&mut self.open) {
            let content = if started { MAY_HAVE_RUN } else { NEVER_RAN };
            self.push(before - 1, Message::Tool { call: call.id, content: content.into() });
        }
    }

    fn push(&mut self, seq: i64, message: Message) {
        self.messages.push(message);
        self.origins.push(seq);
    }
}

fn with_context(text: &str, context: &str) -> String {
    if context.is_empty() { text.to_owned() } else { format!("{text}\n\n{context}") }
}
