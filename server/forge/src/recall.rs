//! Searching, listing and reading knowledge. The index only says where to look: what is returned comes from the files.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use journal::{PageKind, PageRef};
use serde::Serialize;

use crate::cite::Checker;
use crate::index::FEW_PAGES;
use crate::page::one_line;
use crate::rank::Query;
use crate::{Cite, Forge, Page, layout, lock};

const SNIPPET_BYTES: usize = 240;
/// No line of a session's index is shorter, which bounds the files to read for it.
const SHORTEST_LINE: usize = 40;
const NEWEST: &str = "SELECT path FROM pages ORDER BY skill DESC, modified DESC LIMIT ?";

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hit {
    pub id: String,
    pub kind: PageKind,
    pub title: String,
    pub snippet: String,
    /// Relative to the workspace.
    pub path: String,
    pub stale: bool,
}

impl Hit {
    fn new(page: Page, snippet: &str) -> Self {
        let Page { id, kind, title, path, stale, .. } = page;
        Self { id, kind, title, snippet: one_line(snippet, SNIPPET_BYTES), path, stale }
    }

    pub fn reference(&self) -> PageRef {
        let Self { id, kind, title, path, stale, .. } = self.clone();
        PageRef { id, kind, title, path, stale }
    }
}

/// What a new session is told of the project's knowledge.
pub struct Overview {
    pub text: String,
    pub pages: Vec<PageRef>,
}

impl Forge {
    /// `query` is any text.
    pub fn search(&self, query: &str, limit: usize) -> Result<Vec<Hit>> {
        let query = Query::new(query);
        let hit = |page: Page| {
            let lines = page.body.lines().take(200).filter(|line| !line.starts_with('#'));
            let mut best = (query.overlap(&page.summary), page.summary.as_str());
            for line in lines.flat_map(|line| line.split_inclusive(". ")) {
                best = Some((query.overlap(line), line))
                    .filter(|next| next.0 > best.0)
                    .unwrap_or(best);
            }
            let snippet = best.1.trim_start_matches(['>', '-', ' ']).to_owned();
            Hit::new(page, &snippet)
        };
        Ok(self
            .load(self.nearest(&query, limit)?)
            .filter(|page| !page.pointer)
            .take(limit)
            .map(hit)
            .collect())
    }

    pub(crate) fn nearest(&self, query: &Query, limit: usize) -> Result<Vec<String>> {
        if !layout::has_knowledge(self.root()) {
            return Ok(Vec::new());
        }
        lock(&self.index).with(true, |db| query.rank(db, limit))
    }

    /// Skills, then pages, the newest first.
    pub fn pages(&self, offset: usize, limit: usize) -> Result<Vec<Hit>> {
        if !layout::has_knowledge(self.root()) {
            return Ok(Vec::new());
        }
        let pointers = self.pointers();
        let count = offset.saturating_add(limit).saturating_add(pointers.len());
        // Editors list pages unasked, and opening a project creates nothing in it.
        let paths = lock(&self.index).with(false, |db| column(db, NEWEST, count))?;
        let paths = paths.into_iter().filter(|path| !pointers.contains(path));
        let pages = self.load(paths.skip(offset).take(limit));
        Ok(pages.map(|page| Hit::new(page.clone(), &page.summary)).collect())
    }

    /// The pages that have shrunk to a link. A list has their skills instead.
    pub(crate) fn pointers(&self) -> HashSet<String> {
        let skills = layout::skills(self.root());
        let names = skills.iter().filter_map(|skill| layout::identify(&skill.path));
        let pages = self.load(names.map(|(_, name)| layout::page_path(name)));
        pages.filter(|page| page.pointer).map(|page| page.path).collect()
    }

    /// The files that can be read, with their citations checked.
    pub(crate) fn load(
        &self,
        paths: impl IntoIterator<Item = String>,
    ) -> impl Iterator<Item = Page> {
        let mut checker = Checker::new(&self.workspace);
        paths.into_iter().filter_map(move |path| {
            let mut page = Page::read(&self.workspace, &path).ok()?;
            page.stale = checker.mark(&mut page.cites);
            Some(page)
        })
    }

    pub(crate) fn find(&self, id: &str) -> Option<String> {
        layout::find_skill(self.root(), id).or_else(|| layout::find_page(self.root(), id))
    }

    pub fn page(&self, id: &str) -> Result<Page> {
        let path = self.find(id).with_context(|| {
            format!(
                "There is no page or skill `{}`. Search for it to find its id.",
                one_line(id, 200)
            )
        })?;
        let mut page =
            Page::read(&self.workspace, &path).with_context(|| format!("Cannot read {path}"))?;
        page.stale = Checker::new(&self.workspace).mark(&mut page.cites);
        let other = match page.kind {
            PageKind::Wiki => layout::find_skill(self.root(), page.name()),
            PageKind::Skill => layout::find_page(self.root(), page.name()),
        };
        page.link = self.load(other).next().map(|other| other.reference());
        Ok(page)
    }

    /// If the file at `path` is a page or skill: its id, and those citations of `text` that no longer hold.
    pub fn stale_citations(&self, path: &Path, text: &str) -> Option<(String, Vec<Cite>)> {
        let path = self.workspace.relative(path);
        let mut page = Page::parse(&path, text)?;
        Checker::new(&self.workspace).mark(&mut page.cites);
        page.cites.retain(|cite| cite.stale);
        Some((layout::id(self.root(), &path).to_owned(), page.cites))
    }

    /// Bounded in size and in time: it reads only the files that it lists, and never builds the index.
    pub fn overview(&self, max_bytes: usize) -> Option<Overview> {
        let mut room = max_bytes.checked_sub(include_str!("prompts/overview.md").len())?;
        let most = room / SHORTEST_LINE + 1;
        let (skills, pages) = (newest(layout::skills(self.root())), self.newest_pages(most));
        let mut overview =
            Overview { text: include_str!("prompts/overview.md").to_owned(), pages: Vec::new() };
        let kept_for_pages = (room / 2).min(pages.len() * SNIPPET_BYTES);
        for (paths, keep) in [(skills, kept_for_pages), (pages, 0)] {
            for page in self
                .load(paths.into_iter().take(most))
                .filter(|page| !page.pointer && !page.unlisted)
            {
                let line =
                    page.line(if page.summary.is_empty() { &page.title } else { &page.summary });
                let Some(left) = room.checked_sub(line.len()).filter(|left| *left >= keep) else {
                    break;
                };
                room = left;
                overview.text += &line;
                overview.pages.push(page.reference());
            }
        }
        (!overview.pages.is_empty()).then_some(overview)
    }

    /// At least `count`, if there are as many. In a large wiki the order is that of the last search.
    pub(crate) fn newest_pages(&self, count: usize) -> Vec<String> {
        let listed = layout::pages(self.root(), FEW_PAGES, |_| ());
        if listed.len() == FEW_PAGES
            && let Ok(Some(db)) = lock(&self.queue).existing()
            && let Ok(paths) = column(
                db,
                "SELECT path FROM pages WHERE skill = 0 ORDER BY modified DESC LIMIT ?",
                count,
            )
            && paths.len() == count
        {
            return paths;
        }
        newest(listed)
    }
}

impl Page {
    fn line(&self, text: &str) -> String {
        let skill = if self.kind == PageKind::Skill { " [skill]" } else { "" };
        let stale = if self.stale { " [stale]" } else { "" };
        format!("- {}{skill}{stale}: {}\n", one_line(&self.id, 200), one_line(text, SNIPPET_BYTES))
    }
}

pub(crate) fn newest(mut entries: Vec<layout::Entry>) -> Vec<String> {
    entries.sort_by(|a, b| b.modified.cmp(&a.modified).then(a.path.cmp(&b.path)));
    entries.into_iter().map(|entry| entry.path).collect()
}

fn column(db: &rusqlite::Connection, sql: &str, limit: usize) -> Result<Vec<String>> {
    let limit = i64::try_from(limit).unwrap_or(i64::MAX);
    Ok(db.prepare_cached(sql)?.query_map([limit], |row| row.get(0))?.collect::<Result<_, _>>()?)
}
