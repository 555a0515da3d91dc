//! Keeping the index equal to the Markdown files. Every use of it catches up first.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use files::{Workspace, clip};
use journal::{PageKind, now};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

use crate::layout::{self, Entry};
use crate::store::{self, Store};
use crate::watch::Watch;
use crate::{Page, terms};

/// Below this many pages, looking at each costs less than a millisecond, and also works on a network drive.
pub const FEW_PAGES: usize = 300;
/// Pages to a transaction, so that other processes get their turn during a long build.
const CHUNK: usize = 1000;
const INDEXED_BYTES: usize = 256 << 10;
/// A file's times move in ticks, so one this fresh could change again and keep its stamp.
const TICK_MS: i64 = 20;
/// What is above the pages, and could be moved away with them.
pub const ANCESTORS: [&str; 3] = [".dsh", layout::HOME, ".dsh/knowledge-forge/wiki"];

pub struct Index {
    workspace: Arc<Workspace>,
    store: Store,
    temporary: Option<Connection>,
    /// With the identity of the database that it keeps current.
    watch: Option<(Watch, Option<String>)>,
    /// A process that searches twice is likely to go on, so watching pays.
    used: bool,
}

impl Index {
    pub fn new(workspace: Arc<Workspace>) -> Self {
        let store = Store::new(workspace.root());
        Self { workspace, store, temporary: None, watch: None, used: false }
    }

    /// Where the project's database is missing and may not be made, or is of no use, a temporary one serves.
    pub fn with<T>(
        &mut self,
        may_create: bool,
        work: impl Fn(&Connection) -> Result<T>,
    ) -> Result<T> {
        let lasting = std::mem::replace(&mut self.used, true);
        if self.temporary.is_none() {
            match self.with_stored(may_create, lasting, &work) {
                Ok(Some(done)) => return Ok(done),
                Ok(None) => {}
                Err(error) => tracing::warn!("searching without the stored index: {error:#}"),
            }
            self.watch = None;
        }
        let db = match &mut self.temporary {
            Some(db) => db,
            none => none.insert(store::temporary()?),
        };
        let watch = self.watch.take().map(|(watch, _)| watch);
        self.watch = catch_up(db, &self.workspace, watch, lasting)?.map(|watch| (watch, None));
        work(db)
    }

    fn with_stored<T>(
        &mut self,
        may_create: bool,
        lasting: bool,
        work: impl Fn(&Connection) -> Result<T>,
    ) -> Result<Option<T>> {
        if may_create && self.workspace.root().join(layout::PAGES).is_dir() {
            self.store.created()?;
        }
        self.store.existing()?;
        let identity = self.store.identity();
        let Some(db) = self.store.existing()? else { return Ok(None) };
        let watch = self.watch.take().filter(|(_, kept)| *kept == identity).map(|(watch, _)| watch);
        self.watch = catch_up(db, &self.workspace, watch, lasting)?.map(|watch| (watch, identity));
        work(&*db.transaction()?).map(Some)
    }
}

/// Returns the watch to use next time.
fn catch_up(
    db: &mut Connection,
    workspace: &Workspace,
    mut watch: Option<Watch>,
    lasting: bool,
) -> Result<Option<Watch>> {
    let root = workspace.root();
    let mut listed = layout::skills(root);

    let (mut changed, scope) = match watch.as_mut().and_then(Watch::changed) {
        Some(paths) => (Vec::from_iter(paths), "WHERE skill = 1"),
        None => {
            let many =
                db.prepare_cached("SELECT 1 FROM pages LIMIT 1 OFFSET ?")?.exists([FEW_PAGES])?;
            watch = (lasting && many).then(Watch::new).flatten();
            let mut add = |folder: &str| watch.iter_mut().for_each(|watch| watch.add(root, folder));
            ANCESTORS.into_iter().for_each(&mut add);
            listed.extend(layout::pages(root, usize::MAX, add));
            (Vec::new(), "")
        }
    };
    changed.retain(|path| layout::identify(path).is_some());

    let mut stamps: HashMap<&str, i64> =
        listed.iter().map(|entry| (&*entry.path, entry.stamp)).collect();
    let mut statement = db.prepare_cached(&format!("SELECT path, stamp FROM pages {scope}"))?;
    let mut rows = statement.query([])?;
    let mut gone = Vec::new();
    while let Some(row) = rows.next()? {
        let path = row.get_ref(0)?.as_str()?;
        match stamps.remove(path) {
            None => gone.push(path.to_owned()),
            Some(stamp) if stamp != row.get::<_, i64>(1)? => changed.push(path.to_owned()),
            Some(_) => {}
        }
    }
    drop(rows);
    drop(statement);
    changed.extend(stamps.into_keys().map(String::from));
    changed.sort_unstable();

    let work: Vec<_> = gone
        .iter()
        .map(|path| (path, false))
        .chain(changed.iter().map(|path| (path, true)))
        .collect();
    for chunk in work.chunks(CHUNK) {
        // Files are read under the lock, so that a slower process never stores an older text over a newer one.
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for (path, listed) in chunk {
            update(&transaction, workspace, path, listed.then(|| Entry::at(root, path)).flatten())?;
        }
        transaction.commit()?;
    }
    if work.len() > CHUNK {
        db.execute_batch(
            "INSERT INTO words (words) VALUES ('optimize'); PRAGMA wal_checkpoint(TRUNCATE);",
        )?;
    }
    Ok(watch)
}

fn update(db: &Connection, workspace: &Workspace, path: &str, entry: Option<Entry>) -> Result<()> {
    let run = |sql: &str, values: &[&dyn rusqlite::ToSql]| db.prepare_cached(sql)?.execute(values);
    let mut known = db.prepare_cached("SELECT id, stamp FROM pages WHERE path = ?")?;
    if let Some((id, stamp)) =
        known.query_row([path], |row| <(i64, i64)>::try_from(row)).optional()?
    {
        if entry.as_ref().is_some_and(|entry| entry.stamp == stamp) {
            return Ok(());
        }
        for rows in
            ["pages WHERE id", "words WHERE rowid", "mentions WHERE page", "outlines WHERE page"]
        {
            run(&format!("DELETE FROM {rows} = ?"), params![id])?;
        }
    }
    let (Some(entry), Some((kind, name))) = (entry, layout::identify(path)) else { return Ok(()) };
    let stamp = if (now() - entry.modified).abs() < TICK_MS { 0 } else { entry.stamp };
    run(
        "INSERT INTO pages (path, stamp, modified, skill, name) VALUES (?, ?, ?, ?, ?)",
        params![path, stamp, entry.modified, kind == PageKind::Skill, name],
    )?;
    let id = db.last_insert_rowid();
    // A file that cannot be read keeps its row, so that it is not tried at every search. `doctor` names it.
    let Ok(page) = Page::read(workspace, path) else { return Ok(()) };

    let cites = (!page.cites.is_empty()).then(|| serde_json::to_string(&page.cites)).transpose()?;
    run("INSERT INTO outlines VALUES (?, ?, ?, ?)", params![id, page.title, page.summary, cites])?;
    let body = clip(&page.body, INDEXED_BYTES);
    for mention in terms::mentions(body).iter().filter(|mention| *mention != name) {
        run("INSERT INTO mentions VALUES (?, ?)", params![mention, id])?;
    }
    let [title, summary, body] = fields(&page, body).map(|text| terms::joined(&text));
    run(
        "INSERT INTO words (rowid, title, summary, body) VALUES (?, ?, ?, ?)",
        params![id, title, summary, body],
    )?;
    Ok(())
}

/// The title, summary and body as they are indexed. What the first two hold is not counted again in the third.
fn fields(page: &Page, body: &str) -> [String; 3] {
    let mut text = body.replacen(&page.title, "", 1).replacen(&page.summary, "", 1);
    page.cites.iter().for_each(|cite| text.extend(["\n", &cite.path, " ", &cite.quote]));
    let name = if page.name() == page.title { "" } else { page.name() };
    [page.title.clone(), [&page.summary, name, &page.keywords.join(", ")].join("\n"), text]
}
