//! Which pages cite a file, kept in memory so that a hover never waits.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use journal::{PageRef, now};
use serde::Serialize;

use crate::index::ANCESTORS;
use crate::watch::Watch;
use crate::{Cite, Forge, layout, lock};

/// Saving or pulling changes files in bursts.
const SETTLING: Duration = Duration::from_millis(20);
/// Without a watch, a question has the map renewed in the background when it is this old.
const MAX_AGE_MS: i64 = 2000;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Citation {
    /// `stale` is not checked: whoever has the file's text looks for the quote with [`crate::find_quote`].
    pub page: PageRef,
    pub summary: String,
    pub quote: String,
}

#[derive(Default)]
pub(crate) struct Citations {
    by_file: Mutex<Arc<HashMap<String, Arc<Vec<Citation>>>>>,
    wanted: AtomicBool,
    following: AtomicBool,
    renewed: AtomicI64,
}

impl Forge {
    pub fn citations(self: &Arc<Self>, path: &Path) -> Arc<Vec<Citation>> {
        if now() - self.citations.renewed.load(Ordering::Relaxed) > MAX_AGE_MS {
            self.follow();
        }
        let by_file = lock(&self.citations.by_file).clone();
        by_file.get(&self.workspace.relative(path)).cloned().unwrap_or_default()
    }

    /// Warms the index in the background and keeps it and the citations current. Does nothing until there is knowledge.
    pub fn follow(self: &Arc<Self>) {
        self.citations.wanted.store(true, Ordering::Relaxed);
        self.follow_if_wanted();
    }

    /// For when the first page has been written.
    pub(crate) fn follow_if_wanted(self: &Arc<Self>) {
        let Citations { wanted, following, .. } = &self.citations;
        if wanted.load(Ordering::Relaxed)
            && !following.load(Ordering::Relaxed)
            && layout::has_knowledge(self.root())
            && !following.swap(true, Ordering::Relaxed)
        {
            let forge = Arc::downgrade(self);
            thread::spawn(move || keep_current(&forge));
        }
    }

    fn renew_citations(&self) -> Result<()> {
        let sql = "SELECT path, title, summary, cites FROM outlines JOIN pages ON id = page WHERE cites NOT NULL";
        let rows: Vec<(String, String, String, String)> = lock(&self.index).with(false, |db| {
            Ok(db.prepare(sql)?.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
        })?;
        let mut by_file: HashMap<_, Arc<Vec<_>>> = HashMap::new();
        for (path, title, summary, cites) in rows {
            let Some((kind, _)) = layout::identify(&path) else { continue };
            let page = PageRef {
                id: layout::id(self.root(), &path).to_owned(),
                kind,
                title,
                path: path.clone(),
                stale: false,
            };
            for Cite { path, quote, .. } in serde_json::from_str::<Vec<Cite>>(&cites)? {
                Arc::make_mut(by_file.entry(path).or_default()).push(Citation {
                    page: page.clone(),
                    summary: summary.clone(),
                    quote,
                });
            }
        }
        // The old map is freed outside the lock.
        let _old = std::mem::replace(&mut *lock(&self.citations.by_file), Arc::new(by_file));
        // The index begins to watch at its second use, which should not be the first search.
        lock(&self.index).with(false, |_| Ok(()))
    }

    fn watch_all(&self) -> Option<Watch> {
        let (root, mut watch) = (self.root(), Watch::new()?);
        ANCESTORS.iter().chain(&layout::SKILLS).for_each(|folder| watch.add(root, folder));
        for skill in layout::skills(root) {
            watch.add(root, skill.path.rsplit_once('/')?.0);
        }
        layout::pages(root, usize::MAX, |folder| watch.add(root, folder));
        root.join(".dsh").is_dir().then_some(watch)
    }
}

/// Holds the forge only while it works, and ends at the first change after the project was closed.
fn keep_current(forge: &Weak<Forge>) {
    let mut watch = None;
    while let Some(open) = forge.upgrade() {
        watch = watch.or_else(|| open.watch_all());
        if let Err(error) = open.renew_citations() {
            tracing::warn!("cannot read the citations: {error:#}");
        }
        open.citations.renewed.store(now(), Ordering::Relaxed);
        drop(open);
        loop {
            let Some(watching) = watch.as_mut().filter(|watch| watch.wait()) else {
                forge
                    .upgrade()
                    .inspect(|open| open.citations.following.store(false, Ordering::Relaxed));
                return;
            };
            thread::sleep(SETTLING);
            match watching.changed() {
                // The database is written in a watched folder too.
                Some(paths) if paths.iter().all(|path| layout::identify(path).is_none()) => {
                    continue;
                }
                Some(_) => {}
                None => watch = None,
            }
            break;
        }
    }
}
