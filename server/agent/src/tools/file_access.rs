//! What the file tools share: asking for a guarded path, remembering reads, and making a change.

use std::collections::HashMap;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Error, Result, anyhow, bail, ensure};
use files::{Access, Guard, MASK, Problem, blocking, clip, unified_diff};
use journal::{Event, Question};
use serde_json::Value;

use crate::session::HIDDEN_KEY;
use crate::{Context, Output, Session};

const MAX_PATH_BYTES: usize = 4096;
const MAX_DIFF_BYTES: usize = 16 << 10;
const MAX_ERRORS: usize = 10;
/// How often a change is worked out again because the user typed meanwhile.
const ATTEMPTS: usize = 8;

pub fn title(verb: &str, arguments: &Value) -> String {
    format!("{verb} {}", arguments["path"].as_str().unwrap_or("a file"))
}

/// A file that the call may use.
pub struct File {
    pub path: PathBuf,
    /// As the model and the user read it.
    pub name: String,
    /// It holds secrets, and the user has said yes.
    pub secret: bool,
}

impl File {
    /// Asks the user first where the path is guarded.
    pub async fn allowed(cx: &Context<'_>, typed: &str, access: Access) -> Result<Self> {
        let (file, guard) = Self::resolve(cx, typed, access).await?;
        file.ask(cx, access, guard).await
    }

    /// The same for a file that must exist. Models make up folders, which is no reason to stop for the user.
    pub async fn existing(cx: &Context<'_>, typed: &str, access: Access) -> Result<Self> {
        let (file, guard) = Self::resolve(cx, typed, access).await?;
        let is_made_up = file.path.parent().is_some_and(|folder| !folder.exists());
        if matches!(guard, Some(Guard::Outside)) && is_made_up {
            return Err(file.missing(cx).await);
        }
        file.ask(cx, access, guard).await
    }

    async fn ask(self, cx: &Context<'_>, access: Access, guard: Option<Guard>) -> Result<Self> {
        if let Some(guard) = guard {
            cx.ask(question(&self.name, access, guard)).await?;
        }
        Ok(self)
    }

    async fn resolve(
        cx: &Context<'_>,
        typed: &str,
        access: Access,
    ) -> Result<(Self, Option<Guard>)> {
        ensure!(
            !typed.trim().is_empty()
                && typed.len() <= MAX_PATH_BYTES
                && !typed.contains(char::is_control),
            "`path` must be a file name, such as notes.txt: one line of at most {MAX_PATH_BYTES} bytes."
        );
        let (workspace, typed) = (cx.session.workspace.clone(), typed.to_owned());
        let (path, guard) = blocking(move || workspace.resolve(&typed, access)).await;
        let name = cx.session.workspace.relative(&path);
        let secret = matches!(guard, Some(Guard::Secret | Guard::Settings));
        Ok((Self { path, name, secret }, guard))
    }

    /// The error for a file that doesn't exist, with files that may have been meant.
    pub async fn missing(&self, cx: &Context<'_>) -> Error {
        let workspace = cx.session.workspace.clone();
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let similar = blocking(move || workspace.complete(&stem, 5)).await.join(", ");
        match similar.as_str() {
            "" => anyhow!("`{}` does not exist. Find the file with search_files.", self.name),
            _ => anyhow!(
                "`{}` does not exist. Paths are relative to the project. Similar names: {similar}",
                self.name
            ),
        }
    }

    /// Gives the file the text that `work` makes of its present one, and notes that for undo.
    pub async fn change(
        &self,
        cx: &Context<'_>,
        reads: &Reads,
        work: impl Fn(Option<&str>) -> Result<String> + Send + Sync + 'static,
    ) -> Result<Output> {
        let (session, workspace, work) = (cx.session, &cx.session.workspace, Arc::new(work));
        let mut now = workspace.open(&self.path, None).await?;
        let old_errors = workspace.editor().errors(&self.path).await;
        for _ in 0..ATTEMPTS {
            let (before, work, name) = (now, work.clone(), self.name.clone());
            let (before, after, diff) = blocking(move || {
                let after = work(before.text.as_deref())?;
                check_new_text(before.text.as_deref().unwrap_or_default(), &after)?;
                let diff = unified_diff(&name, before.text.as_deref(), &after);
                anyhow::Ok((before, after, diff))
            })
            .await?;
            if before.text.as_ref() == Some(&after) {
                return Ok(format!("`{}` already has this text.", self.name).into());
            }
            session.record(Event::Edit {
                call: cx.call.into(),
                path: self.name.clone(),
                before: before.text.as_deref().map(|text| session.snapshot(text)).transpose()?,
                after: session.snapshot(&after)?,
                encoding: before.encoding.clone(),
            })?;
            if !workspace.change(&self.path, &before, Some(&after)).await? {
                now = workspace.read(&self.path, None).await?;
                continue;
            }
            reads.follow(&self.path, before.text.as_deref(), &after);
            if before.text.is_none() {
                workspace.editor().open(&self.path).await;
            }
            let verb = if before.text.is_some() { "Changed" } else { "Created" };
            let errors = new_errors(old_errors, workspace.editor().errors(&self.path).await);
            let text = format!("{verb} `{}`.{errors}", self.name);
            return Ok(Output {
                text,
                diff: Some(bounded(&hide(session, &diff))),
                ..Output::default()
            });
        }
        bail!(
            "`{}` keeps changing, so nothing was done. Read it again, then repeat this.",
            self.name
        )
    }
}

/// The text as the model may see it. Cut it only afterwards: half a secret is no longer found.
pub fn hide(session: &Session, text: &str) -> String {
    session.hide_keys(&session.workspace.mask(text))
}

fn question(name: &str, access: Access, guard: Guard) -> Question {
    let verb = if access == Access::Read { "Read" } else { "Write" };
    let folder = || format!("in {}", name.rsplit_once('/').map_or(name, |(folder, _)| folder));
    let (reason, scope) = match (guard, access) {
        (Guard::Outside, _) => ("It is outside the workspace.", folder()),
        (Guard::Git, _) => ("It is git's own, and can make git run programs.", name.into()),
        (Guard::Settings, Access::Write) => ("It is one of WorkDSH's own files.", name.into()),
        (Guard::Secret, Access::Write) => ("It holds secrets.", name.into()),
        (_, Access::Read) => ("It holds secrets, which would be sent to the model.", name.into()),
    };
    Question {
        title: format!("{verb} `{name}`"),
        reason: reason.into(),
        scope: format!("{verb} {scope}"),
    }
}

fn check_new_text(before: &str, after: &str) -> Result<()> {
    ensure!(!after.contains('\0'), "Only text can be written, and this has a NUL character.");
    for mark in [MASK, HIDDEN_KEY] {
        ensure!(
            !after.contains(mark) || before.contains(mark),
            "`{mark}` only stands for a value that you may not see, so it cannot be written. \
             Change the text around it with edit_file."
        );
    }
    Ok(())
}

/// An edit moves lines, so an error is known by its message.
fn new_errors(mut old: Vec<Problem>, mut now: Vec<Problem>) -> String {
    now.retain(|problem| {
        let known = old.iter().position(|other| other.message == problem.message);
        known.map(|at| old.swap_remove(at)).is_none()
    });
    let mut text = String::new();
    if !now.is_empty() {
        text = format!("\nThe editor now reports new errors in it ({}):", now.len());
    }
    for Problem { line, message } in now.iter().take(MAX_ERRORS) {
        _ = write!(text, "\nline {line}: {}", clip(message, 500));
    }
    text
}

fn bounded(diff: &str) -> String {
    match clip(diff, MAX_DIFF_BYTES) {
        head if head.len() < diff.len() => {
            format!("{head}\n[... the rest of the diff is cut ...]\n")
        }
        whole => whole.into(),
    }
}

/// How much of each file the model has seen, so that it replaces nothing unseen.
#[derive(Clone, Default)]
pub struct Reads(Arc<Mutex<HashMap<PathBuf, Read>>>);

struct Read {
    fingerprint: u64,
    /// The model has seen this many bytes from the start, or all.
    seen: usize,
}

const ALL: usize = usize::MAX;

impl Reads {
    /// The model was shown the bytes `shown` of `text`.
    pub fn note(&self, path: &Path, text: &str, shown: std::ops::Range<usize>) {
        let (fingerprint, mut reads) = (fingerprint(text), self.0.lock().unwrap());
        let earlier = reads.get(path).filter(|read| read.fingerprint == fingerprint);
        let mut seen = earlier.map_or(0, |read| read.seen);
        if shown.start <= seen {
            seen = seen.max(if shown.end == text.len() { ALL } else { shown.end });
        }
        reads.insert(path.into(), Read { fingerprint, seen });
    }

    /// Fails unless the model knows all of `text`.
    pub fn check(&self, path: &Path, name: &str, text: &str) -> Result<()> {
        match self.0.lock().unwrap().get(path) {
            None => {
                bail!("`{name}` exists, and you have not read it. Read it first, or use edit_file.")
            }
            Some(read) if read.fingerprint != fingerprint(text) => {
                bail!("`{name}` changed after it was read. Read it again, then repeat this.")
            }
            Some(Read { seen: ALL, .. }) => Ok(()),
            Some(_) => {
                bail!("You have not seen all of `{name}`, so it cannot be replaced. Use edit_file.")
            }
        }
    }

    /// The model knows what it wrote itself.
    fn follow(&self, path: &Path, before: Option<&str>, after: &str) {
        if before.is_none_or(|text| text.trim().is_empty() || self.check(path, "", text).is_ok()) {
            self.note(path, after, 0..after.len());
        }
    }
}

/// Leaves out line ends, which an editor may even out when it opens the file.
fn fingerprint(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.lines().for_each(|line| line.hash(&mut hasher));
    hasher.finish()
}
