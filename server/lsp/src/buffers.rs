//! The mirror of the editor's open buffers.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tokio::sync::Notify;
use url::Url;

use crate::buffer::{Buffer, Standing};

#[derive(Default)]
pub struct Buffers {
    open: Mutex<HashMap<Url, Buffer>>,
    changes: Notify,
    /// For each workspace, the files in which the user has thrown away its agent's edits.
    discarded: Mutex<HashMap<PathBuf, BTreeSet<PathBuf>>>,
}

impl Buffers {
    pub fn insert(&self, buffer: Buffer) {
        self.open.lock().unwrap().insert(key(&buffer.uri), buffer);
        self.changes.notify_waiters();
    }

    pub fn remove(&self, uri: &Url) -> Option<Buffer> {
        self.look(uri, |buffer| {
            if buffer.edited_by.is_some() && buffer.standing() != Standing::Saved {
                self.discard_edits(buffer);
            }
        });
        let removed = self.open.lock().unwrap().remove(&key(uri));
        self.changes.notify_waiters();
        removed
    }

    /// Notes that the agent's edits in this buffer will never reach the disk.
    pub fn discard_edits(&self, buffer: &mut Buffer) {
        if let Some(root) = buffer.edited_by.take() {
            self.discarded.lock().unwrap().entry(root).or_default().insert(buffer.path.clone());
        }
    }

    pub fn take_discarded(&self, root: &Path) -> Vec<PathBuf> {
        self.discarded.lock().unwrap().remove(root).into_iter().flatten().collect()
    }

    pub fn get(&self, uri: &Url) -> Option<Buffer> {
        self.look(uri, |buffer| buffer.clone())
    }

    /// For what does not change the text, and so wakes nobody.
    pub fn look<T>(&self, uri: &Url, look: impl FnOnce(&mut Buffer) -> T) -> Option<T> {
        self.open.lock().unwrap().get_mut(&key(uri)).map(look)
    }

    pub fn change<T>(&self, uri: &Url, change: impl FnOnce(&mut Buffer) -> T) -> Option<T> {
        let result = self.look(uri, change);
        self.changes.notify_waiters();
        result
    }

    /// A file that is also open through a link has two buffers: the one that was changed more counts.
    pub fn find(&self, path: &Path) -> Option<Buffer> {
        let open = self.open.lock().unwrap();
        let same_file = open.values().filter(|buffer| buffer.path == path);
        same_file.max_by_key(|buffer| (buffer.edited_by.is_some(), buffer.version)).cloned()
    }

    pub fn all(&self) -> Vec<Buffer> {
        self.open.lock().unwrap().values().cloned().collect()
    }

    /// The file that a URI names, open or not.
    pub fn path(&self, uri: &Url) -> Option<PathBuf> {
        self.look(uri, |buffer| buffer.path.clone()).or_else(|| file_of(uri))
    }

    /// An open file is named in the editor's own spelling, or the editor would open it a second time.
    pub fn uri(&self, path: &Path) -> Url {
        self.find(path).map_or_else(|| uri_of(path), |buffer| buffer.uri)
    }

    /// Waits until this version of a buffer is changed or closed.
    pub async fn moved_on(&self, Buffer { uri, version, .. }: &Buffer) {
        self.until(|| (self.look(uri, |now| now.version) != Some(*version)).then_some(())).await;
    }

    /// Tries `probe` now, and again after each change to a buffer.
    pub async fn until<T>(&self, mut probe: impl FnMut() -> Option<T>) -> T {
        loop {
            let change = self.changes.notified();
            if let Some(found) = probe() {
                return found;
            }
            change.await;
        }
    }
}

/// With symlinks resolved.
pub fn file_of(uri: &Url) -> Option<PathBuf> {
    spelled(uri).map(|path| files::canonical(&path))
}

pub fn uri_of(path: &Path) -> Url {
    Url::from_file_path(path).expect("the paths here are absolute")
}

/// Neovim calls an unnamed buffer `file://`.
fn spelled(uri: &Url) -> Option<PathBuf> {
    uri.to_file_path().ok().filter(|path| uri.scheme() == "file" && path.parent().is_some())
}

/// Editors escape the same URI in different ways, even from one message to the next.
fn key(uri: &Url) -> Url {
    spelled(uri).map_or_else(|| uri.clone(), |path| uri_of(&path))
}
