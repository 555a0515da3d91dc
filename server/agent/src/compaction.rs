//! Keeping a long session within the model's window: old rounds give way to a summary.

use anyhow::{Context, Result, ensure};
use files::clip_middle;
use journal::{Event, Usage};
use model::{Message, Progress, Request};

use crate::turn::show_progress;
use crate::{History, Turn};

/// Text runs at three to four bytes a token. Sizes that must fit assume three.
const BYTES_PER_TOKEN: usize = 3;
/// No model's window is smaller, so shrinking stops here.
const MIN_WINDOW: usize = 512;

impl Turn<'_> {
    pub(crate) async fn compact_if_full(&mut self) -> Result<()> {
        let tokens = self.tokens();
        if tokens < self.window / 5 * 4 || (tokens < self.window && self.first_kept() <= 2) {
            return Ok(());
        }
        match self.compact().await {
            Err(error) if tokens < self.window => {
                self.record(Event::Notice { text: format!("{error:#}") })
            }
            result => result,
        }
    }

    /// The provider refused the request as too long, so the window is smaller than it was taken to be.
    pub(crate) async fn compact_after_overflow(&mut self) -> Result<()> {
        self.window = self.window.min(self.tokens() / 4 * 3).max(MIN_WINDOW);
        self.compact().await
    }

    /// The size of the next request: the provider's last count plus what came since, unless that is implausibly low.
    fn tokens(&self) -> usize {
        let (counted, messages) = self.history.counted;
        let since = bytes(&self.history.messages[messages..]) / BYTES_PER_TOKEN;
        (self.request_bytes() / 4).max(counted + since)
    }

    fn request_bytes(&self) -> usize {
        let tools =
            self.specs.iter().map(|spec| spec.description.len() + json_size(&spec.parameters));
        tools.sum::<usize>() + bytes(&self.history.messages)
    }

    /// Where the last rounds begin that fit in a quarter of the window. A result is never parted from its call.
    fn first_kept(&self) -> usize {
        let messages = &self.history.messages;
        let (mut first, mut size) = (messages.len(), 0);
        let usual = self.window.saturating_mul(BYTES_PER_TOKEN);
        // Numbers and hashes take far more tokens than other text, as the provider's count shows.
        let measured = self.window.saturating_mul(self.request_bytes()) / self.tokens().max(1);
        for (index, message) in messages.iter().enumerate().skip(2).rev() {
            size += bytes([message]);
            // The very last round is what the model works from, so it may take more.
            let room = if first == messages.len() { usual / 2 } else { usual.min(measured) / 4 };
            if size > room {
                break;
            }
            if !matches!(message, Message::Tool { .. }) {
                first = index;
            }
        }
        first
    }

    async fn compact(&mut self) -> Result<()> {
        let first = self.first_kept();
        ensure!(
            self.history.messages.len() > 2,
            "The task does not fit in the window of {}. Shorten it, or use a model with a larger window.",
            self.model.name()
        );
        let origins = &self.history.origins;
        let kept_from = origins.get(first).copied().unwrap_or(origins[first - 1] + 1);
        let (notes, usage) = self
            .summarise(first)
            .await
            .context("The history could not be summarised, and was kept whole")?;
        let summary = handover(&self.history, kept_from, &notes, self.window * BYTES_PER_TOKEN / 8);
        self.usage += usage;
        self.record(Event::Compacted { summary, kept_from, model: self.model.name().into(), usage })
    }

    /// Goes through the old messages in pieces that fit the window, carrying the notes along.
    async fn summarise(&mut self, first_kept: usize) -> Result<(String, Usage)> {
        let (mut notes, mut usage) = (String::new(), Usage::default());
        let mut rest = &self.history.messages[1..first_kept];
        let session = self.session;
        while !rest.is_empty() {
            let room = self.window * BYTES_PER_TOKEN;
            let mut transcript = String::new();
            let mut taken = 0;
            for entry in rest.iter().map(|message| entry(message, room / 6)) {
                if taken > 0 && transcript.len() + entry.len() > room / 3 * 2 {
                    break;
                }
                transcript += &entry;
                taken += 1;
            }
            let messages = [
                Message::System(include_str!("prompts/summarise.md").into()),
                Message::User(format!(
                    "<notes>\n{notes}\n</notes>\n<transcript>\n{transcript}</transcript>"
                )),
            ];
            let mut only_retries = |progress: Progress<'_>| {
                if matches!(progress, Progress::Retrying { .. }) {
                    show_progress(session, progress);
                }
            };
            match self
                .model
                .complete(Request { messages: &messages, ..Request::default() }, &mut only_retries)
                .await
            {
                Err(model::Error::Overflow(_)) if self.window / 2 >= MIN_WINDOW => self.window /= 2,
                reply => {
                    let reply = reply?;
                    ensure!(!reply.text.trim().is_empty(), "the model's summary was empty");
                    notes = clip_middle(reply.text.trim(), room / 8).into_owned();
                    usage += reply.usage;
                    rest = &rest[taken..];
                }
            }
        }
        Ok((notes, usage))
    }
}

/// The message that stands for the old rounds. The user's words are copied, not left to the model.
fn handover(history: &History, kept_from: i64, notes: &str, mut room: usize) -> String {
    let current = history.requests.iter().rposition(|request| request.is_task).unwrap_or_default();
    let (earlier, current) = history.requests.split_at(current);
    // The first request often holds the standing demands. After it, the latest matter most.
    let mut quoted = Vec::new();
    for request in earlier.iter().take(1).chain(earlier.iter().skip(1).rev()) {
        if request.seq < kept_from && room > 200 {
            let text = clip_middle(&request.text, room);
            room -= text.len();
            quoted.push((request.seq, text));
        }
    }
    quoted.sort();
    let earlier: Vec<&str> = quoted.iter().map(|(_, text)| text.as_ref()).collect();
    let current: Vec<&str> = current
        .iter()
        .filter(|request| request.seq < kept_from)
        .map(|request| request.text.as_str())
        .collect();
    let sections = [
        ("My earlier requests", earlier),
        ("Notes on the work so far", vec![notes]),
        ("The current task", current),
    ];
    let sections = sections.iter().filter(|(_, texts)| !texts.is_empty());
    sections
        .map(|(title, texts)| format!("## {title}\n{}", texts.join("\n\n")))
        .collect::<Vec<_>>()
        .join("\n\n")
}

fn entry(message: &Message, max_bytes: usize) -> String {
    let (speaker, text) = match message {
        Message::System(text) | Message::User(text) => ("user", text.clone()),
        Message::Tool { content, .. } => ("result", content.clone()),
        Message::Assistant(reply) => {
            let calls =
                reply.calls.iter().map(|call| format!("\n{}({})", call.name, call.arguments));
            ("agent", calls.fold(reply.text.clone(), |text, call| text + &call))
        }
    };
    format!("[{speaker}] {}\n", clip_middle(&text, max_bytes))
}

/// Each message and call also costs its wrapping.
fn bytes<'a>(messages: impl IntoIterator<Item = &'a Message>) -> usize {
    let size = |message: &Message| match message {
        Message::System(text) | Message::User(text) | Message::Tool { content: text, .. } => {
            text.len()
        }
        Message::Assistant(reply) => {
            let calls: usize =
                reply.calls.iter().map(|call| call.name.len() + call.arguments.len() + 64).sum();
            reply.text.len() + reply.reasoning.len() + calls
        }
    };
    messages.into_iter().map(|message| size(message) + 48).sum()
}

fn json_size(value: &serde_json::Value) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len()) + 64
}
