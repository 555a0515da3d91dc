//! Chat files: `.dsh/chats/<session>.md`. The journal is the truth, and a chat file is a view of it with room to type.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use journal::SessionId;

use crate::{Input, Project, Submitted, Transcript};

/// The conversation is above this line, and the user's next message below it.
pub const CHAT_PROMPT: &str = "<!-- Write below, then pick the code action Send. -->";

const FOLDER: &str = ".dsh/chats";
const ID_CHARS: usize = 10;

impl Project {
    pub fn chat_path(&self, session: &SessionId) -> Result<PathBuf> {
        let path = self.root().join(FOLDER).join(format!("{session}.md"));
        // A clone must not be able to send a conversation elsewhere, or into a file that git tracks.
        for path in [&path, &path.with_file_name(".gitignore")] {
            ensure!(
                files::canonical(path) == *path,
                "{} is behind a link. Remove the link to chat here.",
                path.display()
            );
        }
        Ok(path)
    }

    /// At once. The session of a chat file, which need not have started.
    pub fn chat_session(&self, path: &Path) -> Option<SessionId> {
        let name =
            path.strip_prefix(self.root().join(FOLDER)).ok()?.to_str()?.strip_suffix(".md")?;
        let is_id = name.len() == ID_CHARS && name.bytes().all(|byte| byte.is_ascii_alphanumeric());
        // The journal is shared by all projects, and a name that the user chose may be in several.
        let of_path = || journal::digest(&path.to_string_lossy())[..ID_CHARS].to_owned();
        Some(if is_id { name.to_owned() } else { of_path() }.into())
    }

    /// Writes the session's chat file from the journal, keeping an unsent message. The transcript goes on from there.
    pub fn write_chat(&self, session: &SessionId) -> Result<Transcript> {
        let path = self.chat_path(session)?;
        let mut transcript = Transcript::default();
        self.host.journal.replay(session, 0, |record| transcript.record(&record))?;
        let earlier = files::read_text(&path).unwrap_or_default().replace("\r\n", "\n");
        let draft = earlier.rsplit_once(CHAT_PROMPT).map_or("", |(_, draft)| draft.trim());
        keep_from_git(&path)?;
        let text = format!("# Chat {session}{}\n\n{CHAT_PROMPT}\n{draft}\n", transcript.take());
        files::write_atomic(&path, text.as_bytes())?;
        Ok(transcript)
    }

    /// Like `submit`. The first task starts the session under the id that its chat file already has.
    pub fn submit_in_chat(&self, session: SessionId, input: Input) -> Result<Submitted> {
        if self.running().contains(&session) || self.host.journal.session(&session)?.is_some() {
            self.submit(Input { session: Some(session), ..input })
        } else {
            keep_from_git(&self.chat_path(&session)?)?;
            self.submit(Input { new_session: Some(session), ..input })
        }
    }
}

fn keep_from_git(chat: &Path) -> Result<()> {
    files::write_atomic(&chat.with_file_name(".gitignore"), b"*\n")
}
