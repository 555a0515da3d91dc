//! Reading from the journal which edits really happened, and working out a file without them.

use std::collections::HashMap;

use anyhow::{Result, anyhow, bail};
use files::{merge, read_text};
use journal::{Event, Record, SessionId, Status};

use crate::Project;

/// The edits of one turn that are not taken back yet, in order.
#[derive(Default)]
pub(crate) struct Turn {
    /// The number of its `TurnStarted`.
    pub number: i64,
    edits: Vec<Edit>,
    /// An undo has already told the user that some of its files cannot be taken back.
    pub reported: bool,
}

struct Edit {
    call: String,
    path: String,
    /// The names of snapshots.
    before: Option<String>,
    after: String,
    encoding: Option<String>,
    /// Its call finished. If not, it was cut off before or after the write.
    certain: bool,
}

/// One file's texts before and after each edit of a turn, in order.
pub(crate) struct FileEdits {
    pub path: String,
    pub encoding: Option<String>,
    /// Never empty.
    pub steps: Vec<(Option<String>, String)>,
}

impl Project {
    pub(crate) fn turns_with_edits(&self, session: &SessionId) -> Result<Vec<Turn>> {
        let mut turns = Vec::new();
        self.host.journal.replay(session, 0, |record| apply(&mut turns, record))?;
        turns.retain(|turn| !turn.edits.is_empty());
        Ok(turns)
    }

    /// The turn's files in the order of their first edit, without the edits that never happened.
    pub(crate) fn load_edits(&self, session: &SessionId, turn: &Turn) -> Result<Vec<FileEdits>> {
        let keys = self.keys();
        let text = |name: &String| -> Result<String> {
            let text = self.host.journal.snapshot(session, name)?;
            let text = keys.iter().fold(text, |text, key| text.replace(&agent::key_mark(key), key));
            Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
        };
        let (mut files, mut places) = (Vec::<FileEdits>::new(), HashMap::new());
        for (index, edit) in turn.edits.iter().enumerate() {
            let before = edit.before.as_ref().map(text).transpose()?;
            let never_happened =
                || match turn.edits[index + 1..].iter().find(|e| e.path == edit.path) {
                    Some(next) => next.before == edit.before,
                    None => {
                        let path = self.root().join(&edit.path);
                        self.workspace.editor().text(&path).or_else(|| read_text(&path).ok())
                            == before
                    }
                };
            if !edit.certain && never_happened() {
                continue;
            }
            let place = *places.entry(&edit.path).or_insert_with(|| {
                let (path, encoding) = (edit.path.clone(), edit.encoding.clone());
                files.push(FileEdits { path, encoding, steps: Vec::new() });
                files.len() - 1
            });
            files[place].steps.push((before, text(&edit.after)?));
        }
        Ok(files)
    }

    /// Undo needs no model, so it works with faulty settings too.
    pub(crate) fn keys(&self) -> Vec<String> {
        self.settings().map(|settings| settings.keys()).unwrap_or_default()
    }
}

fn apply(turns: &mut Vec<Turn>, record: Record) {
    match (record.event, turns.last_mut()) {
        (Event::TurnStarted { resumed: true, .. }, Some(_)) => {}
        (Event::TurnStarted { .. }, _) => {
            turns.push(Turn { number: record.seq.unwrap_or_default(), ..Turn::default() });
        }
        (Event::Edit { call, path, before, after, encoding }, Some(turn)) => {
            // The call tried again, so its last attempt changed nothing.
            turn.edits.pop_if(|edit| edit.call == call && edit.path == path);
            turn.edits.push(Edit { call, path, before, after, encoding, certain: false });
        }
        (Event::ToolFinished { id, status, .. }, Some(turn)) => {
            let Some(mut edit) = turn.edits.pop_if(|edit| edit.call == id) else { return };
            // Some models give every call the same id.
            (edit.call, edit.certain) = (String::new(), status == Status::Ok);
            turn.edits.extend(matches!(status, Status::Ok | Status::Interrupted).then_some(edit));
        }
        (Event::Undone { turn: number, paths }, _) => {
            for turn in turns.iter_mut().filter(|turn| turn.number == number) {
                turn.edits.retain(|edit| !paths.contains(&edit.path));
                turn.reported |= paths.is_empty();
            }
        }
        _ => {}
    }
}

impl FileEdits {
    /// `text` without these edits. Nothing stands for no file.
    pub fn revert(&self, mut text: Option<String>) -> Result<Option<String>> {
        // The last edit may be gone already: the editor's own undo, or `git checkout`.
        if text == self.steps[0].0 {
            return Ok(text);
        }
        for (before, after) in self.steps.iter().rev() {
            text = match (before, text) {
                (None, None) => None,
                // An editor may add a final newline, or its own line ends, when it saves.
                (None, Some(now)) if now.lines().eq(after.lines()) => None,
                (None, Some(_)) => bail!("The turn created it, but it was changed since."),
                (Some(_), None) => bail!("It was deleted or moved since."),
                (Some(before), Some(now)) => Some(merge(after, before, &now).map_err(|line| {
                    anyhow!("A later change overlaps the agent's, at line {line}.")
                })?),
            };
        }
        Ok(text)
    }
}
