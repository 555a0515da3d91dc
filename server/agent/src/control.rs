//! What the user can do to a running turn: stop it, steer it, and answer its questions. Nothing here waits.

use std::collections::HashMap;
use std::sync::Mutex;

use journal::Answer;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

/// Who answers a turn's questions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Asking {
    #[default]
    User,
    /// The user said yes to all of them beforehand.
    Yes,
    /// The first question stops the turn.
    Nobody,
}

#[derive(Default)]
pub struct Control {
    pub(crate) asking: Asking,
    cancelled: CancellationToken,
    /// Held by the call that is asking.
    pub(crate) floor: tokio::sync::Mutex<()>,
    inbox: Mutex<Inbox>,
    questions: Mutex<HashMap<String, oneshot::Sender<Answer>>>,
}

#[derive(Default)]
struct Inbox {
    /// Each with what the editor showed.
    messages: Vec<(String, String)>,
    closed: bool,
}

impl Control {
    pub fn new(asking: Asking) -> Self {
        Self { asking, ..Self::default() }
    }

    /// `false` once the turn is ending.
    pub fn is_open(&self) -> bool {
        !self.inbox.lock().unwrap().closed
    }

    pub fn cancel(&self) {
        self.close();
        self.cancelled.cancel();
    }

    /// Drops `work` if the turn is cancelled first.
    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.cancelled.run_until_cancelled(work).await
    }

    /// Hands the turn a message for its next round. `false` if there will be none.
    pub fn steer(&self, text: &str, context: &str) -> bool {
        let mut inbox = self.inbox.lock().unwrap();
        if !inbox.closed {
            inbox.messages.push((text.to_owned(), context.to_owned()));
        }
        !inbox.closed
    }

    /// `false` if this turn does not wait for that answer.
    pub fn answer(&self, question: &str, answer: Answer) -> bool {
        self.questions
            .lock()
            .unwrap()
            .remove(question)
            .is_some_and(|waiting| waiting.send(answer).is_ok())
    }

    pub fn close(&self) {
        self.inbox.lock().unwrap().closed = true;
    }

    /// Closes unless a message waits, in one step, so that none is lost as the turn ends.
    pub(crate) fn close_if_idle(&self) -> bool {
        let mut inbox = self.inbox.lock().unwrap();
        inbox.closed |= inbox.messages.is_empty();
        inbox.closed
    }

    pub(crate) fn take_messages(&self) -> Vec<(String, String)> {
        std::mem::take(&mut self.inbox.lock().unwrap().messages)
    }

    pub(crate) fn expect_answer(&self, question: String) -> oneshot::Receiver<Answer> {
        let (sender, receiver) = oneshot::channel();
        self.questions.lock().unwrap().insert(question, sender);
        receiver
    }
}
