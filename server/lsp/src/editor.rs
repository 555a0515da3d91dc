//! The editor as the agent sees it: the owner of every open file.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use async_trait::async_trait;
use files::{Editor, Problem, Splice, blocking, splices};
use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;
use tower_lsp_server::gen_lsp_types::{Diagnostic, DiagnosticSeverity, Message};

use crate::buffer::{BOM, Buffer, Standing, without_bom};
use crate::link::{Delete, Diagnostics, Edited, Link, Open, REPORT_DELAY, Save};
use crate::marks::SOURCE;

/// One for each workspace, so that a turn waits only for the files that its own agent changed.
pub struct LspEditor {
    link: Arc<Link>,
    root: PathBuf,
    /// Neovim applies a second edit to version 0 even after the first has changed the text.
    editing: tokio::sync::Mutex<()>,
}

impl LspEditor {
    pub fn new(link: Arc<Link>, root: PathBuf) -> Self {
        Self { link, root, editing: Default::default() }
    }

    /// A stale buffer counts as closed: its file is read and written on disk.
    fn current(&self, path: &Path) -> Option<(Buffer, Standing)> {
        let uri = self.link.buffers.find(path)?.uri;
        let (standing, buffer) =
            self.link.buffers.look(&uri, |buffer| (buffer.standing(), buffer.clone()))?;
        (standing != Standing::Stale).then_some((buffer, standing))
    }

    /// The buffers that hold edits of the agent which are not on disk.
    fn pending(&self) -> Vec<(Buffer, Standing)> {
        let buffers = self.link.buffers.all().into_iter();
        let edited = buffers.filter(|buffer| buffer.edited_by.as_ref() == Some(&self.root));
        let current = edited.filter_map(|buffer| self.current(&buffer.path));
        current.filter(|(_, standing)| *standing != Standing::Saved).collect()
    }
}

#[async_trait]
impl Editor for LspEditor {
    fn text(&self, path: &Path) -> Option<String> {
        Some(self.current(path)?.0.merged())
    }

    fn unsaved(&self) -> Vec<PathBuf> {
        self.link.buffers.all().into_iter().map(|buffer| buffer.path).collect()
    }

    async fn open(&self, path: &Path) {
        let (link, buffers) = (&self.link, &self.link.buffers);
        if link.plugin().files && link.ask::<Open>(json!({"uri": buffers.uri(path)})).await.is_ok()
        {
            // Its `didOpen` may follow the answer, and a write to disk would then go behind the new buffer.
            timeout(REPORT_DELAY, buffers.until(|| buffers.find(path))).await.ok();
        }
    }

    async fn replace(&self, path: &Path, before: &str, after: &str) -> Result<bool> {
        let _alone = self.editing.lock().await;
        let Some((buffer, standing)) = self.current(path) else { return Ok(false) };
        ensure!(
            standing != Standing::Diverged,
            "`{}` has unsaved changes in the editor, and has also changed on disk. The user must save or reload it first.",
            path.display()
        );
        let mark = if buffer.text.get_char(0) == Some(BOM) { BOM.len_utf8() } else { 0 };
        if buffer.text.byte_slice(mark..) != before {
            return Ok(false);
        }
        if before == after {
            return Ok(true);
        }
        let shift =
            |Splice { range, text }| Splice { range: range.start + mark..range.end + mark, text };
        let changes = splices(before, after).into_iter().map(shift).collect();
        // Before the edit, since an editor that answers too late may still make it.
        self.link.buffers.look(&buffer.uri, |buffer| buffer.edited_by = Some(self.root.clone()));
        // A text of one line does not show its buffer's line ending, which the editor gives to new lines.
        let converted = (!before.contains('\n')).then(|| after.replace('\n', "\r\n"));
        let is_done = |text: &ropey::Rope| {
            let is_after =
                |text| text == after || converted.as_deref().is_some_and(|it| text == it);
            text.get_byte_slice(mark..).is_some_and(is_after)
        };
        let unsure = |error| anyhow!("{error:#} Read the file to see if it changed.");
        let edited = self.link.edit(&buffer, changes, is_done).await.map_err(unsure)?;
        self.link.buffers.look(&buffer.uri, |buffer| {
            if buffer.is_unchanged() {
                buffer.edited_by = None;
            }
        });
        Ok(match edited {
            Edited::Exactly => true,
            Edited::Refused => false,
            Edited::Perhaps(now) => {
                let (before, after, now) = (before.to_owned(), after.to_owned(), without_bom(&now));
                blocking(move || distance(&after, &now) < distance(&before, &now)).await
            }
        })
    }

    async fn delete(&self, path: &Path) -> Result<()> {
        let uri = self.link.buffers.uri(path);
        self.link.buffers.look(&uri, |buffer| buffer.edited_by = None);
        if self.link.plugin().files {
            self.link.ask::<Delete>(json!({"uri": uri})).await.ok();
        } else {
            self.link.apply(json!({"kind": "delete", "uri": uri})).await.ok();
        }
        // Not every editor can, whatever it answers. Its buffer is then marked as deleted.
        match std::fs::remove_file(path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }

    async fn save(&self) -> Vec<PathBuf> {
        // Saving a buffer that has diverged would overwrite what is newer on disk.
        let safe =
            self.pending().into_iter().filter(|(_, standing)| *standing == Standing::Unsaved);
        let uris: Vec<_> = safe.map(|(buffer, _)| buffer.uri).collect();
        if self.link.plugin().files && !uris.is_empty() {
            self.link.ask::<Save>(json!({"uris": uris})).await.ok();
        }
        self.pending().into_iter().map(|(buffer, _)| buffer.path).collect()
    }

    async fn saved(&self) {
        self.link.buffers.until(|| self.pending().is_empty().then_some(())).await;
    }

    fn take_discarded(&self) -> Vec<PathBuf> {
        self.link.buffers.take_discarded(&self.root)
    }

    async fn errors(&self, path: &Path) -> Vec<Problem> {
        let Some(buffer) = self.link.buffers.find(path).filter(|_| self.link.plugin().files) else {
            return Vec::new();
        };
        let answer =
            self.link.ask::<Diagnostics>(json!({"uri": buffer.uri})).await.unwrap_or_default();
        let list = answer.get("diagnostics").unwrap_or(&answer);
        let mut diagnostics = Vec::<Diagnostic>::deserialize(list).unwrap_or_default();
        diagnostics
            .retain(|it| it.severity.is_none_or(|severity| severity == DiagnosticSeverity::Error));
        problems(&diagnostics)
    }
}

/// Those of other servers.
pub fn problems(diagnostics: &[Diagnostic]) -> Vec<Problem> {
    let problem = |diagnostic: &Diagnostic| Problem {
        line: diagnostic.range.start.line.saturating_add(1),
        message: match &diagnostic.message {
            Message::String(text) => text.clone(),
            Message::MarkupContent(markup) => markup.value.clone(),
        },
    };
    diagnostics.iter().filter(|it| it.source.as_deref() != Some(SOURCE)).map(problem).collect()
}

/// How many bytes differ. The buffer is nearer to the edited text than to the old one if the edit is in it.
fn distance(one: &str, other: &str) -> usize {
    // The editor may have converted line ends.
    splices(&one.replace('\r', ""), &other.replace('\r', ""))
        .iter()
        .map(|splice| splice.range.len() + splice.text.len())
        .sum()
}
