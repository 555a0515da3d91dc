//! Searching by name and by content, on ripgrep's crates.
//!
//! The threads share one sorted set that keeps only the first hits. So the result doesn't depend
//! on their timing, memory is bounded, and once the set is full all that sorts after it is skipped.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use anyhow::{Result, anyhow, ensure};
use encoding_rs::UTF_8;
use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Encoding, Searcher, SearcherBuilder, sinks};
use ignore::{DirEntry, WalkState};

use crate::secrets::Masker;
use crate::text::{MAX_FILE_BYTES, detect};
use crate::walk::{IGNORE_FILE, Names, walk};
use crate::{Workspace, blocking, clip};

/// Of a longer line only the part around the match is shown.
const MAX_LINE_BYTES: usize = 300;

const MAX_REGEX_BYTES: usize = 10_000;

/// A file's start tells whether it is text, and in which encoding. The rest is streamed.
const HEAD_BYTES: usize = 256 << 10;

/// Up to so many files and folders one thread is faster: an idle one sleeps a millisecond at a time.
const SMALL_TREE: usize = 300;

pub struct Query {
    /// A glob. As in `.gitignore`, one without a slash matches at any depth, and a folder stands for all in it.
    pub pattern: Option<String>,
    /// A regular expression that matches within a line.
    pub content: Option<String>,
    pub limit: usize,
}

pub struct Found {
    /// `path` or `path:line:text`, in the order of the paths.
    pub lines: Vec<String>,
    /// There are more than the limit.
    pub cut: bool,
    /// The first file or folder that could not be used, and why.
    pub failure: Option<String>,
}

impl Workspace {
    /// Sees unsaved buffers, and never looks into a secrets file. Dropping the future stops the work.
    pub async fn search(self: &Arc<Self>, query: Query) -> Result<Found> {
        let (workspace, waiting) = (self.clone(), Arc::new(()));
        let caller = Arc::downgrade(&waiting);
        blocking(move || Ok(Search::new(&workspace, &query, caller)?.run())).await
    }
}

struct Search<'a> {
    workspace: &'a Workspace,
    names: Option<Names>,
    content: Option<RegexMatcher>,
    limit: usize,
    small: bool,
    /// Gone once nobody waits for the result.
    caller: Weak<()>,
    unsaved: HashSet<PathBuf>,
    secrets: HashSet<PathBuf>,
    masker: Masker,
    hits: Mutex<BTreeSet<(PathBuf, u64, String)>>,
    full: AtomicBool,
    failures: Mutex<BTreeSet<String>>,
}

impl<'a> Search<'a> {
    fn new(workspace: &'a Workspace, query: &Query, caller: Weak<()>) -> Result<Self> {
        // The walk would silently drop its rules, and show what the user meant to leave out.
        let rules = workspace.root().join(IGNORE_FILE);
        ensure!(
            !rules.is_file()
                || std::fs::read(rules).ok().is_none_or(|rules| str::from_utf8(&rules).is_ok()),
            "`{IGNORE_FILE}` is not UTF-8, so nothing was searched. The user must save it as UTF-8."
        );
        let names = query.pattern.as_deref().map(|glob| Names::new(workspace.root(), glob));
        let (names, content) =
            (names.transpose()?, query.content.as_deref().map(regex).transpose()?);
        let unsaved = workspace.editor().unsaved().into_iter().collect();
        let secrets = workspace.secrets();
        Ok(Self {
            workspace,
            names,
            content,
            limit: query.limit,
            small: secrets.entries <= Some(SMALL_TREE),
            caller,
            unsaved,
            secrets: secrets.files().cloned().collect(),
            masker: secrets.masker.clone(),
            hits: Mutex::default(),
            full: AtomicBool::new(false),
            failures: Mutex::default(),
        })
    }

    fn run(&self) -> Found {
        let root = self.workspace.root();
        walk(root).threads(usize::from(self.small)).build_parallel().run(|| {
            let mut reader = Reader::new();
            Box::new(move |entry| self.visit(entry, &mut reader))
        });
        for never_saved in self.unsaved.iter().filter(|p| p.starts_with(root) && !p.exists()) {
            self.file(never_saved, true, &mut Reader::new());
        }
        let hits = lock(&self.hits);
        let line = |(path, number, text): &(PathBuf, u64, String)| match number {
            0 => self.workspace.relative(path),
            _ => format!("{}:{number}:{text}", self.workspace.relative(path)),
        };
        Found {
            lines: hits.iter().take(self.limit).map(line).collect(),
            cut: hits.len() > self.limit,
            failure: lock(&self.failures).pop_first(),
        }
    }

    fn visit(&self, entry: Result<DirEntry, ignore::Error>, reader: &mut Reader) -> WalkState {
        if self.caller.strong_count() == 0 {
            return WalkState::Quit;
        }
        let Ok(entry) = entry.inspect_err(|error| self.fail(error.to_string())) else {
            return WalkState::Continue;
        };
        if let Some(error) = entry.error().filter(|error| error.to_string().contains(IGNORE_FILE)) {
            self.fail(format!("a rule has no effect: {error}"));
        }
        let path = entry.path();
        let too_late = || lock(&self.hits).last().is_some_and(|(last, ..)| last.as_path() < path);
        if self.full.load(Relaxed) && too_late() {
            return WalkState::Skip;
        }
        match entry.file_type() {
            Some(kind) if !kind.is_dir() => self.file(path, kind.is_file(), reader),
            _ if self.names.as_ref().is_some_and(|n| !n.may_be_in(path)) => return WalkState::Skip,
            _ => {}
        }
        WalkState::Continue
    }

    fn file(&self, path: &Path, regular: bool, reader: &mut Reader) {
        if self.names.as_ref().is_some_and(|names| !names.matches(path)) {
            return;
        }
        let Some(regex) = &self.content else {
            self.keep(path, 0, String::new());
            return;
        };
        if !regular || self.workspace.is_named_secret(path) || self.secrets.contains(path) {
            return;
        }
        let sink =
            sinks::Lossy(|number, line| Ok(self.keep(path, number, self.excerpt(regex, line))));
        let buffer = self.unsaved.contains(path).then(|| self.workspace.editor().text(path));
        let searched = match buffer.flatten() {
            Some(text) => reader.searcher.search_slice(regex, text.as_bytes(), sink),
            None => reader.search(regex, path, sink),
        };
        if let Err(error) = searched {
            self.fail(format!("{} was not searched: {error}", self.workspace.relative(path)));
        }
    }

    /// Masks before it cuts, since half a secret would not be recognised later.
    fn excerpt(&self, regex: &RegexMatcher, line: &str) -> String {
        let line = self.masker.mask(line.trim_end_matches(['\r', '\n']));
        if line.len() <= MAX_LINE_BYTES {
            return line.into();
        }
        let at = regex.find(line.as_bytes()).ok().flatten().map_or(0, |found| found.start());
        let start = line.floor_char_boundary(at.saturating_sub(MAX_LINE_BYTES / 3));
        let part = clip(&line[start..], MAX_LINE_BYTES);
        let dots = |cut| if cut { "…" } else { "" };
        [dots(start > 0), part, dots(start + part.len() < line.len())].concat()
    }

    /// Whether the hit is among the first, so far. One past the limit shows that there are more.
    fn keep(&self, path: &Path, number: u64, text: String) -> bool {
        let mut hits = lock(&self.hits);
        hits.insert((path.to_owned(), number, text));
        self.full.store(hits.len() > self.limit, Relaxed);
        hits.len() <= self.limit + 1 || hits.pop_last().is_some_and(|(last, ..)| last != path)
    }

    fn fail(&self, failure: String) {
        let mut failures = lock(&self.failures);
        failures.insert(failure);
        if failures.len() > 1 {
            failures.pop_last();
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn regex(pattern: &str) -> Result<RegexMatcher> {
    ensure!(
        pattern.len() <= MAX_REGEX_BYTES,
        "`content` may have {MAX_REGEX_BYTES} bytes. Shorten it."
    );
    let mut builder = RegexMatcherBuilder::new();
    builder.multi_line(true).crlf(true).size_limit(10 << 20).build(pattern).map_err(|error| {
        anyhow!(
            "`content` must be a regular expression for one line: {error}\n\
             To find a character such as ( or [, put a backslash before it."
        )
    })
}

/// One thread's buffers.
struct Reader {
    searcher: Searcher,
    head: Vec<u8>,
}

impl Reader {
    fn new() -> Self {
        Self { searcher: searcher(None), head: Vec::with_capacity(HEAD_BYTES) }
    }

    fn search(
        &mut self,
        regex: &RegexMatcher,
        path: &Path,
        sink: impl grep_searcher::Sink<Error = io::Error>,
    ) -> io::Result<()> {
        let file = File::open(path)?;
        self.head.clear();
        let whole = (&file).take(HEAD_BYTES as u64).read_to_end(&mut self.head)? < HEAD_BYTES;
        let all = self.head.as_slice().chain(&file);
        match detect(&self.head, whole) {
            None => Ok(()),
            Some((encoding, _)) if encoding != UTF_8 => {
                searcher(Encoding::new(encoding.name()).ok()).search_reader(regex, all, sink)
            }
            Some(_) if whole => self.searcher.search_slice(regex, &self.head, sink),
            Some(_) => self.searcher.search_reader(regex, all, sink),
        }
    }
}

fn searcher(encoding: Option<Encoding>) -> Searcher {
    SearcherBuilder::new()
        .encoding(encoding)
        .line_terminator(LineTerminator::crlf())
        .binary_detection(BinaryDetection::quit(0))
        .heap_limit(Some(MAX_FILE_BYTES))
        .build()
}
