//! Streaming a session into the buffer of its chat file.
//!
//! The conversation grows above the prompt line and the user types below it, so no edit of ours touches the cursor.
//! Each step looks only at the end of the buffer, so a long chat costs no more than a short one.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use files::Splice;
use journal::{Event, Record, SessionId};
use project::{CHAT_PROMPT, Project, Transcript};
use ropey::Rope;
use serde_json::json;
use tokio::sync::{mpsc, oneshot};

use crate::buffer::{BOM, Buffer, Standing};
use crate::link::{Edited, Link, Refusal, Save};
use crate::position::line_of;
use crate::server::Server;

/// Between two edits. It reads as smooth, and leaves the editor time to highlight.
const PACE: Duration = Duration::from_millis(40);

/// How often an edit may miss the buffer, as it does when it meets a keystroke.
const MAX_TRIES: usize = 100;
const NOT_TAKEN: &str = "The editor keeps refusing edits.";

pub type Chat = mpsc::UnboundedSender<Entry>;

pub enum Entry {
    Event(Box<Record>),
    /// Moves what the user typed into the conversation. The sender learns when it is there.
    Sent(String, oneshot::Sender<()>),
    /// A slash command's answer, or an error.
    Reply(String),
}

impl Server {
    pub fn has_chat(&self, session: &SessionId) -> bool {
        self.chats.lock().unwrap().get(session).is_some_and(|chat| !chat.is_closed())
    }

    pub fn write_to_chat(&self, record: Record) {
        if let Some(chat) = self.chats.lock().unwrap().get(&record.session) {
            chat.send(Entry::Event(record.into())).ok();
        }
    }

    /// The project and session of a chat file.
    pub fn chat_of(&self, path: &Path) -> Option<(Arc<Project>, SessionId)> {
        let project = self.folders.holding(path)?;
        Some((project.clone(), project.chat_session(path)?))
    }

    /// From now on the session's events go to this file's buffer. With `rewrite`, the file is first written from the
    /// journal, and the result is sent there.
    pub fn follow_chat(
        &self,
        project: Arc<Project>,
        session: SessionId,
        path: PathBuf,
        rewrite: Option<oneshot::Sender<Result<()>>>,
    ) -> Chat {
        let mut chats = self.chats.lock().unwrap();
        chats.retain(|_, chat| !chat.is_closed());
        if let Some(chat) = chats.get(&session).filter(|_| rewrite.is_none()) {
            return chat.clone();
        }
        let (chat, entries) = mpsc::unbounded_channel();
        chats.insert(session.clone(), chat.clone());
        let mut writer =
            Writer { link: self.link.clone(), path, transcript: Transcript::default() };
        tokio::spawn(async move {
            if let Some(written) = rewrite {
                let result = project.background(move |project| project.write_chat(&session)).await;
                written.send(result.map(|transcript| writer.transcript = transcript)).ok();
            }
            writer.run(entries).await;
        });
        chat
    }
}

struct Writer {
    link: Arc<Link>,
    path: PathBuf,
    transcript: Transcript,
}

impl Writer {
    async fn run(mut self, mut entries: mpsc::UnboundedReceiver<Entry>) {
        let link = self.link.clone();
        if link.patiently(link.buffers.until(|| link.buffers.find(&self.path))).await.is_err() {
            return;
        }
        let mut batch = Vec::new();
        while entries.recv_many(&mut batch, usize::MAX).await > 0 {
            if let Err(error) = self.write(std::mem::take(&mut batch)).await {
                if link.buffers.find(&self.path).is_some() {
                    link.complain(
                        &error.context("The chat is no longer updated; close it and open it again"),
                    );
                }
                return;
            }
            tokio::time::sleep(PACE).await;
        }
    }

    async fn write(&mut self, entries: Vec<Entry>) -> Result<()> {
        let mut is_complete = false;
        for entry in entries {
            match entry {
                Entry::Event(record) => {
                    is_complete |= matches!(record.event, Event::TurnEnded { .. });
                    self.transcript.record(&record);
                }
                Entry::Reply(text) => {
                    is_complete = true;
                    self.transcript.reply(&text);
                }
                // Send was picked twice.
                Entry::Sent(text, _)
                    if !draft(&self.buffer()?.text).is_ok_and(|now| now.starts_with(&text)) => {}
                Entry::Sent(draft, moved) => {
                    self.transcript.sent(&draft);
                    self.flush().await?;
                    self.remove_draft(&draft).await?;
                    moved.send(()).ok();
                }
            }
        }
        self.flush().await?;
        let uri = self.buffer()?.uri;
        if is_complete
            && self.link.plugin().files
            && self.link.buffers.look(&uri, Buffer::standing) == Some(Standing::Unsaved)
        {
            self.link.ask::<Save>(json!({"uris": [uri]})).await.ok();
        }
        Ok(())
    }

    fn buffer(&self) -> Result<Buffer> {
        self.link.buffers.find(&self.path).context("It was closed.")
    }

    async fn flush(&mut self) -> Result<()> {
        let added = self.transcript.take();
        if added.is_empty() {
            return Ok(());
        }
        for _ in 0..MAX_TRIES {
            let buffer = self.buffer()?;
            let (at, added) = match Layout::of(&buffer.text) {
                Some(Layout { end: Some(end), .. }) => (end, added.clone()),
                Some(Layout { prompt, .. }) => (prompt, format!("{added}\n\n")),
                None => (buffer.text.len_bytes(), format!("{added}\n\n{CHAT_PROMPT}\n\n")),
            };
            let added = with_line_ends_of(&buffer.text, added);
            let prompt = |text: &Rope| Layout::of(text).map(|layout| layout.prompt);
            let before = prompt(&buffer.text);
            let is_done = |text: &Rope| {
                prompt(text) != before
                    && text.get_byte_slice(at..at + added.len()).is_some_and(|it| it == added)
            };
            let edited = self
                .link
                .edit(&buffer, vec![Splice { range: at..at, text: added.clone() }], is_done)
                .await;
            let edited = match edited {
                Ok(edited) => edited,
                Err(error) if error.is::<Refusal>() => return Err(error),
                Err(_) => Edited::Perhaps(self.next_text(&buffer).await?),
            };
            match edited {
                Edited::Exactly => return Ok(()),
                // The user changed the conversation above at the same moment.
                Edited::Perhaps(now)
                    if prompt(&now) > before.map(|before| before + added.len() / 2) =>
                {
                    return Ok(());
                }
                Edited::Perhaps(_) | Edited::Refused => {}
            }
        }
        bail!(NOT_TAKEN)
    }

    /// An editor that was suspended makes the last edit when it wakes, and the chat goes on from there.
    async fn next_text(&self, buffer: &Buffer) -> Result<Rope> {
        self.link.buffers.moved_on(buffer).await;
        Ok(self.buffer()?.text)
    }

    /// What the user has typed after it stays.
    async fn remove_draft(&self, draft: &str) -> Result<()> {
        let find = |text: &Rope| {
            let start = Layout::of(text)?.draft.start;
            let rest = text.byte_slice(start..).to_string();
            let at = start + rest.len() - rest.trim_start().len();
            rest.trim_start().starts_with(draft).then(|| at..at + draft.len())
        };
        for _ in 0..MAX_TRIES {
            let buffer = self.buffer()?;
            let Some(range) = find(&buffer.text) else { return Ok(()) };
            let splices = vec![Splice { range, text: String::new() }];
            if let Edited::Exactly =
                self.link.edit(&buffer, splices, |text| find(text).is_none()).await?
            {
                return Ok(());
            }
        }
        bail!(NOT_TAKEN)
    }
}

/// In a file that the user made by hand, all the text is the first message. This puts the prompt line above it.
pub async fn add_prompt(link: &Link, buffer: &Buffer) -> Result<()> {
    let text = &buffer.text;
    if Layout::of(text).is_some() || Transcript::is_in(&text.to_string()) {
        return Ok(());
    }
    let at = if text.get_char(0) == Some(BOM) { BOM.len_utf8() } else { 0 };
    let head = with_line_ends_of(text, format!("# Chat\n\n{CHAT_PROMPT}\n"));
    let splices = vec![Splice { range: at..at, text: head }];
    link.edit(buffer, splices, |text| Layout::of(text).is_some()).await.map(drop)
}

fn with_line_ends_of(text: &Rope, added: String) -> String {
    let is_crlf =
        text.line(0).len_chars() == line_of(text, 0).map_or(0, |line| line.len_chars() + 2);
    if is_crlf { added.replace('\n', "\r\n") } else { added }
}

/// Byte offsets in a chat buffer.
pub struct Layout {
    /// Of the conversation, if a blank line still parts it from the prompt line.
    end: Option<usize>,
    prompt: usize,
    pub draft: Range<usize>,
}

impl Layout {
    /// Nothing if the user has deleted the prompt line.
    pub fn of(text: &Rope) -> Option<Self> {
        let is_prompt =
            |line: &usize| text.line(*line).chars().take(CHAT_PROMPT.len()).eq(CHAT_PROMPT.chars());
        let line = (0..text.len_lines()).rev().find(is_prompt)?;
        let length = |line| line_of(text, line).map_or(0, |line| line.len_bytes());
        Some(Self {
            end: (line >= 2 && length(line - 1) == 0)
                .then(|| text.line_to_byte(line - 2) + length(line - 2)),
            prompt: text.line_to_byte(line),
            draft: text.line_to_byte(line) + length(line)..text.len_bytes(),
        })
    }
}

/// What the user has typed below the prompt line.
pub fn draft(text: &Rope) -> Result<String> {
    let Some(layout) = Layout::of(text) else {
        bail!(
            "A message goes below the line `{CHAT_PROMPT}`, which is missing. Put it back, or open a new chat."
        );
    };
    let draft = text.byte_slice(layout.draft).to_string().trim().to_owned();
    anyhow::ensure!(
        !draft.is_empty(),
        "There is nothing to send. Write a message at the end of the chat."
    );
    Ok(draft)
}
