//! Citations of code, and whether the code still says so.

use std::collections::HashMap;
use std::ops::Range;

use files::{Workspace, read_text};
use serde::{Deserialize, Serialize};

use crate::layout;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cite {
    /// Relative to the workspace.
    pub path: String,
    pub quote: String,
    /// The quote is no longer in the file.
    pub stale: bool,
    /// Where the page says this, counted from 0.
    pub line: u32,
}

/// The bytes of `text` that say `quote`. White space may differ, so that reformatting makes no page stale.
pub fn find_quote(text: &str, quote: &str) -> Option<Range<usize>> {
    let quote = quote.trim();
    if let Some(start) = memchr::memmem::find(text.as_bytes(), quote.as_bytes()) {
        return Some(start..start + quote.len());
    }
    let first = quote.split_whitespace().next()?;
    memchr::memmem::find_iter(text.as_bytes(), first).find_map(|start| {
        let mut words = quote.split_whitespace();
        let rest =
            words.try_fold(&text[start..], |rest, word| rest.trim_start().strip_prefix(word))?;
        Some(start..text.len() - rest.len())
    })
}

/// Checks citations, and reads each file once.
pub(crate) struct Checker<'a> {
    workspace: &'a Workspace,
    texts: HashMap<String, Option<String>>,
}

impl<'a> Checker<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, texts: HashMap::new() }
    }

    /// A page may come from anyone, so it learns nothing of secrets or of files outside the project.
    pub fn holds(&mut self, cite: &Cite) -> bool {
        let text = self.texts.entry(cite.path.clone()).or_insert_with(|| {
            let real = layout::inside(self.workspace.root(), &cite.path)?;
            let open = real.is_file() && !self.workspace.is_secret(cite.path.as_ref());
            open.then(|| read_text(&real).ok())?
        });
        text.as_ref().is_some_and(|text| find_quote(text, &cite.quote).is_some())
    }

    /// Returns whether any is stale.
    pub fn mark(&mut self, cites: &mut [Cite]) -> bool {
        cites.iter_mut().for_each(|cite| cite.stale = !self.holds(cite));
        cites.iter().any(|cite| cite.stale)
    }
}

#[test]
fn quotes_survive_reformatting_but_not_changes() {
    let text = "fn 甲() {\r\n\tlet wait = 30;\r\n}";
    let found = |quote| find_quote(text, quote).map(|range| &text[range]);
    assert_eq!(found(" let wait = 30;\n"), Some("let wait = 30;"));
    assert_eq!(found("甲() {\n    let wait"), Some("甲() {\r\n\tlet wait"));
    assert_eq!(found("let wait = 60;"), None);
}
