//! Knowledge on the code: the pages that cite a line, and the citations of a page that no longer hold.

use std::path::Path;
use std::sync::Arc;

use project::{Citation, Project, find_quote, one_line};
use tower_lsp_server::gen_lsp_types::Position;

use crate::buffer::{Buffer, without_bom};
use crate::marks::Topic;
use crate::server::Server;

/// More would fill the screen.
const MAX_PAGES: usize = 5;

/// How far from the cursor a quote may reach, on each side.
const REACH_CHARS: usize = 4000;

/// A formatter may have spread a quote over this many more lines.
const REFLOW_LINES: usize = 8;

impl Server {
    /// It looks only near the cursor, so the size of the file does not matter.
    pub fn pages_citing(&self, project: &Project, buffer: &Buffer, at: Position) -> Vec<Citation> {
        let citations = project.citations(&buffer.path);
        if citations.is_empty() {
            return Vec::new();
        }
        let (text, cursor) = (&buffer.text, self.link.encoding().index(&buffer.text, at));
        let near = text
            .slice(cursor.saturating_sub(REACH_CHARS)..text.len_chars().min(cursor + REACH_CHARS));
        let line = near.char_to_line(cursor.min(REACH_CHARS));
        let near = near.to_string();
        let ends = near.match_indices('\n').map(|(at, _)| at + 1);
        let starts: Vec<_> = [0].into_iter().chain(ends).collect();
        let start = |line: usize| starts.get(line).copied().unwrap_or(near.len());
        let sieve = Sieve::of(&near);

        let is_here = |quote: &str| {
            if !sieve.may_hold(quote) {
                return false;
            }
            let reach = files::count_lines(quote) + REFLOW_LINES;
            let (mut from, to) = (start(line.saturating_sub(reach)), start(line + reach + 1));
            while let Some(found) =
                find_quote(&near[from..to], quote).filter(|found| !found.is_empty())
            {
                if from + found.end > start(line) {
                    return from + found.start < start(line + 1);
                }
                from += found.end;
            }
            false
        };
        let mut pages: Vec<Citation> = Vec::new();
        for citation in citations.iter().filter(|citation| is_here(&citation.quote)) {
            if pages.iter().all(|earlier| earlier.page.path != citation.page.path) {
                pages.push(citation.clone());
            }
            if pages.len() == MAX_PAGES {
                break;
            }
        }
        pages
    }

    /// In the background, for each page that is open.
    pub fn mark_stale_citations(self: &Arc<Self>) {
        let pages = self.link.buffers.all().into_iter().filter(|buffer| may_be_page(&buffer.path));
        for uri in pages.map(|page| page.uri) {
            let server = self.clone();
            tokio::task::spawn_blocking(move || {
                // One at a time, so that a slow look cannot overwrite a later one.
                let _alone = server.checking_pages.lock().unwrap();
                let page = server.link.buffers.get(&uri)?;
                let (id, cites) = server
                    .folders
                    .holding(&page.path)?
                    .stale_citations(&page.path, &without_bom(&page.text))?;
                server
                    .link
                    .buffers
                    .look(&uri, |page| page.stale_page = (!cites.is_empty()).then_some(id))?;
                let marks = cites.iter().map(|cite| {
                    (
                        &page,
                        cite.line,
                        format!("Stale: {} no longer says `{}`.", cite.path, one_line(&cite.quote)),
                    )
                });
                server.marks.set(&Topic::Citations(uri), marks);
                Some(())
            });
        }
    }
}

/// Which runs of four characters a text has. It rules a quote out in a few steps, where thousands of pages cite one file.
struct Sieve(Vec<bool>);

impl Sieve {
    fn of(text: &str) -> Self {
        let mut seen = vec![false; 1 << 16];
        Self::runs(text).for_each(|run| seen[run] = true);
        Self(seen)
    }

    fn may_hold(&self, quote: &str) -> bool {
        Self::runs(quote).all(|run| self.0[run])
    }

    /// Hashed to 16 bits. White space may differ between a quote and the code, so it is skipped.
    fn runs(text: &str) -> impl Iterator<Item = usize> {
        let runs = text.chars().filter(|c| !c.is_whitespace()).scan(0u32, |run, c| {
            *run = *run << 8 | c as u32 & 0xff;
            Some((run.wrapping_mul(0x9e37_79b1) >> 16) as usize)
        });
        runs.skip(3)
    }
}

fn may_be_page(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
        && path.iter().any(|part| part == "wiki" || part == "skills")
}
