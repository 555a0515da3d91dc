//! Reading and changing a file through its owner: the editor if it is open there, else the disk.

use std::borrow::Cow;
use std::io::{self, ErrorKind};
use std::path::Path;

use anyhow::{Result, anyhow, ensure};

use crate::text::{self, Format, MAX_FILE_BYTES};
use crate::{Workspace, canonical, splices, write_atomic};

/// What a file holds at one moment.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    /// Nothing if the file doesn't exist.
    pub text: Option<String>,
    /// The name of its legacy encoding. A later guess could differ, once the text has changed.
    pub encoding: Option<String>,
}

/// Runs slow work off the threads that answer the editor.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and drops this task next.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// Paths are canonical here.
impl Workspace {
    /// The file as the user sees it. `encoding` is the one that it is known to have had.
    pub async fn read(&self, path: &Path, encoding: Option<&str>) -> Result<Contents> {
        if let Some(text) = self.editor().text(path) {
            return Ok(Contents { text: Some(text), encoding: None });
        }
        let (path, encoding) = (path.to_owned(), encoding.map(str::to_owned));
        let (text, format) = blocking(move || read_disk(&path, encoding.as_deref())).await?;
        Ok(Contents { text, encoding: format.legacy_name().map(str::to_owned) })
    }

    /// Like `read`, but first has the editor open the file, if it can, so that its own undo covers a change.
    pub async fn open(&self, path: &Path, encoding: Option<&str>) -> Result<Contents> {
        let mut contents = self.read(path, encoding).await?;
        if contents.text.is_some() && self.editor().text(path).is_none() {
            self.editor().open(path).await;
            contents.text = self.editor().text(path).or(contents.text);
        }
        Ok(contents)
    }

    /// Gives the file the text `after`, or deletes it. `false` means that it no longer held
    /// `before`, and nothing was changed.
    pub async fn change(
        &self,
        path: &Path,
        before: &Contents,
        after: Option<&str>,
    ) -> Result<bool> {
        let size = after.map_or(0, str::len);
        ensure!(size <= MAX_FILE_BYTES, "A file may have at most {} MiB.", MAX_FILE_BYTES >> 20);
        let Some(buffer) = self.editor().text(path) else {
            let (path, before, after) = (path.to_owned(), before.clone(), after.map(str::to_owned));
            return blocking(move || change_disk(&path, &before, after.as_deref())).await;
        };
        if before.text.as_ref() != Some(&buffer) {
            return Ok(false);
        }
        let Some(after) = after else { return self.editor().delete(path).await.map(|()| true) };
        let added: String = splices(&buffer, after).into_iter().map(|splice| splice.text).collect();
        if !added.is_ascii() {
            // An editor accepts any character, and loses it on saving.
            let path = path.to_owned();
            blocking(move || match text::read(&path, None) {
                Ok((_, format)) if format.legacy_name().is_some() => {
                    encode(&path, format, &added).map(drop)
                }
                _ => Ok(()),
            })
            .await?;
        }
        self.editor().replace(path, &buffer, after).await
    }
}

fn read_disk(path: &Path, encoding: Option<&str>) -> Result<(Option<String>, Format)> {
    // What the user allowed is this very file, not where a new link may lead.
    ensure!(canonical(path) == path, "`{}` has just become a link. Try again.", path.display());
    let missing = |error: &io::Error| error.kind() == ErrorKind::NotFound;
    match text::read(path, encoding) {
        Ok((text, format)) => Ok((Some(text), format)),
        Err(error) if error.downcast_ref().is_some_and(missing) => Ok((None, Format::PLAIN)),
        Err(error) => Err(error),
    }
}

fn change_disk(path: &Path, before: &Contents, after: Option<&str>) -> Result<bool> {
    #[cfg(unix)]
    let _lock = lock(path);
    let (now, format) = read_disk(path, before.encoding.as_deref())?;
    if now != before.text {
        return Ok(false);
    }
    match after {
        Some(text) => write_atomic(path, &encode(path, format, text)?)?,
        None => std::fs::remove_file(path)
            .map_err(|error| anyhow!("Cannot delete `{}`: {error}.", path.display()))?,
    }
    Ok(true)
}

fn encode<'a>(path: &Path, format: Format, text: &'a str) -> Result<Cow<'a, [u8]>> {
    format.encode(text).map_err(|cause| anyhow!("`{}` is unchanged: {cause}.", path.display()))
}

/// Keeps another session from changing the file between the check and the write. A lock that
/// lasts seconds is some other program's, and is no reason to give up.
#[cfg(unix)]
fn lock(path: &Path) -> Option<std::fs::File> {
    let file = path.is_file().then(|| std::fs::File::open(path).ok())??;
    for _ in 0..1000 {
        if !matches!(file.try_lock(), Err(std::fs::TryLockError::WouldBlock)) {
            break;
        }
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    Some(file)
}
