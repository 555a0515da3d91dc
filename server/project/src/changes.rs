//! Showing a turn's edits, and taking them back.

use std::fmt;

use anyhow::{Result, bail, ensure};
use files::{blocking, canonical, unified_diff};
use journal::{Event, SessionId};
use serde::Serialize;

use crate::edit_log::FileEdits;
use crate::{Misuse, Project};

/// The changes of a session's last turn that has any left. It displays as Markdown.
#[derive(Clone, Debug, Serialize)]
pub struct Review {
    pub session: SessionId,
    pub files: Vec<FileChange>,
}

#[derive(Clone, Debug, Serialize)]
pub struct FileChange {
    /// Relative to the workspace, or absolute if outside it.
    pub path: String,
    /// Nothing if the turn created the file.
    pub before: Option<String>,
    pub after: String,
    /// Unified, with secrets masked.
    pub diff: String,
}

/// What an undo did. It displays as the message for the user.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Undone {
    pub restored: Vec<String>,
    /// The files that the turn had created.
    pub removed: Vec<String>,
    /// The files that were left as they are, each with the reason.
    pub kept: Vec<(String, String)>,
}

impl Project {
    /// By default, of the latest session.
    pub fn review(&self, session: Option<&SessionId>) -> Result<Review> {
        let session = self.session(session)?.id;
        let mut turns = self.turns_with_edits(&session)?;
        let mut files = Vec::new();
        while let Some(turn) = turns.pop().filter(|_| files.is_empty()) {
            for file in self.load_edits(&session, &turn)? {
                let after = file.steps[file.steps.len() - 1].1.clone();
                // This leaves out what the user typed between two edits, where it can.
                let before = file.revert(Some(after.clone())).unwrap_or(file.steps[0].0.clone());
                let diff = unified_diff(&file.path, before.as_deref(), &after);
                let diff =
                    self.keys().iter().fold(diff, |diff, key| diff.replace(key, files::MASK));
                let diff = self.workspace.mask(&diff).into_owned();
                files.push(FileChange { path: file.path, before, after, diff });
            }
        }
        Ok(Review { session, files })
    }

    /// Takes back the last turn that has edits left, or `only` one of its files. Keeps the user's later changes.
    pub async fn undo(&self, session: Option<&SessionId>, only: Option<&str>) -> Result<Undone> {
        let session = session.cloned();
        let (session, _claim, mut turns) = self
            .background(move |project| {
                let id = project.session(session.as_ref())?.id;
                let claim = project.host.journal.claim(&id)?;
                Ok((id.clone(), claim, project.turns_with_edits(&id)?))
            })
            .await?;
        let only = only.map(|path| self.workspace.relative(&canonical(&self.root().join(path))));

        let mut undone = Undone::default();
        while let Some(turn) = turns.pop() {
            let (id, number, reported) = (session.clone(), turn.number, turn.reported);
            let mut files = self.background(move |project| project.load_edits(&id, &turn)).await?;
            if files.is_empty() {
                continue;
            }
            files.retain(|file| only.as_ref().is_none_or(|only| file.path == *only));
            if files.is_empty() {
                break;
            }
            undone = self.take_back(files).await;
            let paths = [&undone.restored[..], &undone.removed[..]].concat();
            // A file that the user has chosen to leave must not bar the way to earlier turns.
            if paths.is_empty() && reported && only.is_none() {
                continue;
            }
            let mut notes = Vec::from_iter((!paths.is_empty()).then_some(paths));
            notes.extend((!undone.kept.is_empty() && only.is_none()).then(Vec::new));
            for paths in notes {
                let (id, event) = (session.clone(), Event::Undone { turn: number, paths });
                let record = self.background(move |p| p.host.journal.append(&id, event)).await?;
                if record.event.is_shown() {
                    self.publish(record);
                }
            }
            self.workspace.editor().save().await;
            return Ok(undone);
        }
        if let Some(only) = only {
            bail!(Misuse(format!(
                "The last turn has no edit of `{only}` to take back. /diff shows its edits."
            )));
        }
        Ok(undone)
    }

    async fn take_back(&self, files: Vec<FileEdits>) -> Undone {
        let mut undone = Undone::default();
        for file in files {
            let (path, created) = (file.path.clone(), file.steps[0].0.is_none());
            match self.take_back_file(file).await {
                Ok(()) if created => undone.removed.push(path),
                Ok(()) => undone.restored.push(path),
                Err(error) => undone.kept.push((path, format!("{error:#}"))),
            }
        }
        undone
    }

    async fn take_back_file(&self, file: FileEdits) -> Result<()> {
        let path = self.root().join(&file.path);
        let now = self.workspace.open(&path, file.encoding.as_deref()).await?;
        let text = now.text.clone();
        let reverted = blocking(move || file.revert(text)).await?;
        let lacks_key = reverted.as_ref().is_some_and(|text| text.contains('\0'));
        ensure!(
            !lacks_key,
            "It held an API key that is not in the settings now. Set it, then undo again."
        );
        ensure!(
            reverted == now.text || self.workspace.change(&path, &now, reverted.as_deref()).await?,
            "It changed just now. Undo again."
        );
        Ok(())
    }
}

impl fmt::Display for Review {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.files.is_empty() {
            return writeln!(f, "Session {} has no edits to review.", self.session);
        }
        writeln!(f, "# Changes of the last turn")?;
        for FileChange { path, before, diff, .. } in &self.files {
            // Longer than any run of backticks inside, so that no file can end the block.
            let longest = |text: &str| text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
            let (quote, fence) =
                ("`".repeat(longest(path) + 1), "`".repeat(longest(diff).max(2) + 1));
            let pad = if quote.len() > 1 { " " } else { "" };
            let new = if before.is_none() { " (new)" } else { "" };
            write!(f, "\n## {quote}{pad}{path}{pad}{quote}{new}\n\n{fence}diff\n{diff}{fence}\n")?;
        }
        Ok(())
    }
}

impl fmt::Display for Undone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (did, paths) in [("Took back the edits to", &self.restored), ("Removed", &self.removed)]
        {
            if !paths.is_empty() {
                write!(f, "{did} `{}`. ", paths.join("`, `"))?;
            }
        }
        for (path, reason) in &self.kept {
            write!(f, "Left `{path}` as it is. {reason} ")?;
        }
        if self.restored.is_empty() && self.removed.is_empty() && self.kept.is_empty() {
            f.write_str("There are no edits to take back. ")?;
        }
        f.write_str("Undo does not cover what commands did.")
    }
}
