//! One open buffer, and how it stands to its file.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ropey::Rope;
use url::Url;

pub const BOM: char = '\u{feff}';

/// Cloning is cheap, and gives a snapshot.
#[derive(Clone)]
pub struct Buffer {
    /// As the editor spells it.
    pub uri: Url,
    /// With symlinks resolved.
    pub path: PathBuf,
    pub text: Rope,
    pub version: i32,
    /// The workspace whose agent has changed it since it was last saved.
    pub edited_by: Option<PathBuf>,
    /// An edit of ours is on its way, so the next change is not the user's typing.
    pub expecting: bool,
    /// Its id, if it is a page or skill that cites code which has changed.
    pub stale_page: Option<String>,
    /// Nothing for an unnamed buffer.
    file: Option<File>,
}

#[derive(Clone)]
struct File {
    /// The text when the editor last read or wrote the file.
    base: Rope,
    stamp: Option<Stamp>,
    /// What another program has written since. A deleted file is empty.
    newer: Option<Rope>,
}

/// The time, size and inode. A clock tick is longer than it takes `sed -i` to replace a file.
type Stamp = (SystemTime, u64, u64);

/// Neovim and Helix do not notice when a command changes a file that they have open.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Saved,
    Unsaved,
    /// Only the file has changed, so the file is the truth.
    Stale,
    /// Both have changed, and only the user can say which to keep.
    Diverged,
}

impl Buffer {
    pub fn unnamed(uri: Url, path: PathBuf, text: &str, version: i32) -> Self {
        Self {
            uri,
            path,
            text: text.into(),
            version,
            edited_by: None,
            expecting: false,
            stale_page: None,
            file: None,
        }
    }

    pub fn of_file(uri: Url, path: PathBuf, text: &str, version: i32) -> Self {
        let mut buffer = Self::unnamed(uri, path, text, version);
        // A server that starts late is given buffers that already have unsaved changes.
        let (stamp, disk) = (stamp(&buffer.path), read(&buffer.path));
        let base = base(&buffer.text, Some(&disk));
        buffer.file = Some(File { base, stamp, newer: None });
        buffer
    }

    /// `text` is what was written, if the editor says.
    pub fn saved(&mut self, text: Option<&str>) {
        let Some(file) = &mut self.file else { return };
        let base = self::base(&self.text, text);
        if base.is_instance(&self.text) {
            self.edited_by = None;
        }
        *file = File { base, stamp: stamp(&self.path), newer: None };
    }

    /// A reload arrives as an ordinary change. This notices it, before the user types on.
    pub fn changed(&mut self) {
        self.catch_up(|text, newer| text == newer);
    }

    pub fn standing(&mut self) -> Standing {
        self.catch_up(alike);
        let Some(file) = &self.file else { return Standing::Saved };
        match (self.text.is_instance(&file.base) || self.text == file.base, &file.newer) {
            (true, None) => Standing::Saved,
            (false, None) => Standing::Unsaved,
            (true, Some(_)) => Standing::Stale,
            (false, Some(_)) => Standing::Diverged,
        }
    }

    /// Whether it holds what was last read or saved.
    pub fn is_unchanged(&self) -> bool {
        self.file.as_ref().is_some_and(|file| self.text == file.base)
    }

    /// Whether the file was newer when it was last looked at.
    pub fn is_behind(&self) -> bool {
        self.file.as_ref().is_some_and(|file| file.newer.is_some())
    }

    /// The text with the file's later changes too, where they do not clash with the user's.
    pub fn merged(&self) -> String {
        let text = without_bom(&self.text);
        let Some(File { base, newer: Some(newer), stamp: Some(_) }) = &self.file else {
            return text;
        };
        files::merge(&without_bom(base), &newer.to_string(), &text).unwrap_or(text)
    }

    fn catch_up(&mut self, same: fn(&Rope, &Rope) -> bool) {
        let Some(file) = &mut self.file else { return };
        let now = stamp(&self.path);
        if now != file.stamp {
            let disk = Rope::from(read(&self.path));
            (file.stamp, file.newer) = (now, (!alike(&disk, &file.base)).then_some(disk));
        }
        if file.newer.take_if(|newer| same(&self.text, newer)).is_some() {
            (file.base, self.edited_by) = (self.text.clone(), None);
        }
    }
}

/// What is on disk, as the editor would hold it. Usually that is the buffer's text, whose memory it then shares.
fn base(text: &Rope, disk: Option<&str>) -> Rope {
    let other = disk.filter(|disk| text != disk).map(Rope::from);
    other.filter(|disk| !alike(disk, text)).unwrap_or_else(|| text.clone())
}

/// Equal but for what editors change as they load and save: line ends, the final newline and a byte-order mark.
fn alike(one: &Rope, other: &Rope) -> bool {
    fn plain(text: &Rope) -> impl Iterator<Item = u8> {
        let start = usize::from(text.get_char(0) == Some(BOM));
        let end =
            text.len_chars() - usize::from(text.chars_at(text.len_chars()).prev() == Some('\n'));
        text.slice(start..end).chunks().flat_map(str::bytes).filter(|byte| *byte != b'\r')
    }
    one == other || plain(one).eq(plain(other))
}

pub fn without_bom(text: &Rope) -> String {
    text.slice(usize::from(text.get_char(0) == Some(BOM))..).into()
}

fn stamp(path: &Path) -> Option<Stamp> {
    let file = path.metadata().ok()?;
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(&file);
    #[cfg(not(unix))]
    let inode = 0;
    Some((file.modified().ok()?, file.len(), inode))
}

fn read(path: &Path) -> String {
    files::read_text(path).unwrap_or_default()
}
