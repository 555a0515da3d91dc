//! Finding a project's secrets files, and hiding their values in any text.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use aho_corasick::{AhoCorasick, MatchKind};

use crate::secret_values::{Kind, Needle, kind, needles};
use crate::walk::is_always_skipped;
use crate::{canonical, read_text};

/// Stands in the place of a secret value.
pub const MASK: &str = "[secret hidden]";

/// Ends the walk where the workspace is a whole home folder. The nearest files come first.
const MAX_ENTRIES: usize = 500_000;

const MAX_SECRETS_FILE_BYTES: u64 = 1 << 20;

/// Marks a build cache or a Python environment: large, and with none of the project's secrets.
const FOREIGN_FOLDER_MARKS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// A size and a time, to notice a change by.
type Stamp = Option<(u64, SystemTime)>;

#[derive(Default)]
pub(crate) struct Secrets {
    /// How many files and folders the last walk saw. Nothing before the first.
    pub entries: Option<usize>,
    root_stamp: Stamp,
    /// By canonical path, so that the target of a link named `.env` is one too.
    files: HashMap<PathBuf, (Kind, Stamp)>,
    /// Only grows: moving `.env` away must not make its values visible.
    needles: BTreeSet<Needle>,
    pub masker: Masker,
}

/// A matcher of the needles, and how much of each stays visible. Cheap to clone.
#[derive(Clone, Default)]
pub(crate) struct Masker(Option<(AhoCorasick, Arc<[usize]>)>);

impl Secrets {
    pub fn new(own: &[PathBuf]) -> Self {
        let files = own.iter().map(|path| (path.clone(), (Kind::Settings, None))).collect();
        Self { files, ..Self::default() }
    }

    /// Looks everywhere, since secrets files are nearly always git-ignored.
    pub fn walk(&mut self, root: &Path) {
        self.root_stamp = stamp(root);
        let (mut folders, mut entries) = (VecDeque::from([root.to_owned()]), 0);
        while let Some(folder) = folders.pop_front().filter(|_| entries < MAX_ENTRIES) {
            entries += self.list(&folder, folder == root, &mut folders);
        }
        self.entries = Some(entries);
    }

    /// Catches up with changed secrets files and with new ones at the top, at one `stat` for each.
    pub fn refresh(&mut self, root: &Path) {
        let root_stamp = stamp(root);
        if self.entries.is_none() {
            self.walk(root);
        } else if root_stamp != self.root_stamp {
            self.root_stamp = root_stamp;
            self.list(root, true, &mut VecDeque::new());
        }
        let known = self.needles.len();
        let project = root.file_name().unwrap_or_default().to_string_lossy();
        for (path, (kind, seen)) in &mut self.files {
            let now = stamp(path);
            if now != *seen && now.is_some_and(|(size, _)| size <= MAX_SECRETS_FILE_BYTES) {
                self.needles.extend(needles(*kind, &read_text(path).unwrap_or_default(), &project));
                *seen = now;
            }
        }
        if self.needles.len() > known {
            let matcher = AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .build(self.needles.iter().map(|needle| &needle.text))
                .expect("an automaton holds gigabytes of needles");
            self.masker = Masker(Some((matcher, self.needles.iter().map(|n| n.shown).collect())));
        }
    }

    /// Notes the folder's secrets files and queues its folders. Returns the number of entries.
    fn list(&mut self, folder: &Path, is_root: bool, queue: &mut VecDeque<PathBuf>) -> usize {
        let (mut files, mut folders, mut count) = (Vec::new(), Vec::new(), 0);
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            count += 1;
            let name = entry.file_name();
            if !is_root && FOREIGN_FOLDER_MARKS.iter().any(|mark| name == *mark) {
                return count;
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.extend((!is_always_skipped(&name)).then(|| entry.path()));
            } else if let Some(kind) = kind(&name.to_string_lossy()) {
                files.push((entry.path(), kind));
            }
        }
        for (path, kind) in files {
            self.files.entry(canonical(&path)).or_insert((kind, None));
        }
        // The wiki holds only Markdown, and may be larger than the rest of the project.
        folders.retain(|folder| !folder.ends_with(".dsh/knowledge-forge/wiki/pages"));
        queue.extend(folders);
        count
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.keys()
    }
}

impl Masker {
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Some((matcher, shown)) = &self.0 else { return text.into() };
        let (mut masked, mut done) = (String::new(), 0);
        for found in matcher.find_iter(text) {
            masked.push_str(&text[done..found.start() + shown[found.pattern()]]);
            masked.push_str(MASK);
            done = found.end();
        }
        if done == 0 { text.into() } else { (masked + &text[done..]).into() }
    }
}

fn stamp(path: &Path) -> Stamp {
    let file = fs::metadata(path).ok()?;
    Some((file.len(), file.modified().ok()?))
}
