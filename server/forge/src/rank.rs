//! Finding the pages that fit a query best.
//!
//! FTS5's posting lists pick the candidates. These are scored by BM25F over title, summary and body, which FTS5's
//! own function cannot do, and by two signs that a page is the general one on its subject: other pages refer to
//! it, and its title is short.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::Connection;

use crate::terms::{self, Role};

const CANDIDATES: usize = 200;
const MAX_TERMS: usize = 120;
const MAX_COMPLETIONS: usize = 8;
/// BM25's `k1`.
const SATURATION: f64 = 2.5;
/// For title, summary and body: the weight, and BM25's `b`.
const FIELDS: [(f64, f64); 3] = [(6.0, 0.75), (3.0, 0.5), (1.0, 0.4)];
const PRIOR: f64 = 0.15;

/// The query's terms, and how much each counts.
pub struct Query(Vec<(String, f64)>);

impl Query {
    pub fn new(text: &str) -> Self {
        let mut all = Vec::new();
        // What stands in quotes within a sentence is more often an example than its subject.
        for (n, piece) in files::clip(text, 16 << 10).split('"').enumerate() {
            terms::each(piece, |term, role| all.push((term.to_owned(), role, n % 2 == 1)));
        }
        if all.iter().any(|(_, role, _)| *role != Role::Stop) {
            all.retain(|(_, role, _)| *role != Role::Stop);
        }
        let mut weighted: Vec<(String, f64)> = Vec::new();
        for (term, role, quoted) in all {
            let weight =
                if quoted || matches!(role, Role::Part | Role::Compound) { 0.5 } else { 1.0 };
            match weighted.iter().position(|(known, _)| *known == term) {
                Some(at) => weighted[at].1 = weighted[at].1.max(weight),
                None if weighted.len() < MAX_TERMS => weighted.push((term, weight)),
                None => {}
            }
        }
        Self(weighted)
    }

    /// How much of the query a text holds.
    pub fn overlap(&self, text: &str) -> f64 {
        let mut held = vec![0.0; self.0.len()];
        terms::each(text, |term, _| {
            if let Some(at) = self.0.iter().position(|(known, _)| known == term) {
                held[at] = self.0[at].1;
            }
        });
        held.iter().sum()
    }

    /// Paths, the best first: all candidates, of which there are at least `limit` if as many pages match.
    pub fn rank(&self, db: &Connection, limit: usize) -> Result<Vec<String>> {
        let pages: f64 =
            db.prepare_cached("SELECT count(*) FROM pages")?.query_row([], |row| row.get(0))?;
        let mut weights: Vec<(String, f64)> = Vec::new();
        let mut rough: HashMap<i64, f64> = HashMap::new();
        for (term, weight) in self.0.iter().cloned().chain(self.completions(db)?) {
            let postings = postings(db, &term)?;
            let count = postings.len() as f64;
            let weight = weight * (1.0 + (pages - count + 0.5) / (count + 0.5)).ln();
            for (page, strength) in postings {
                *rough.entry(page).or_default() += weight * strength;
            }
            weights.push((term, weight));
        }
        let mut rough = Vec::from_iter(rough);
        let keep = CANDIDATES.max(limit);
        if rough.len() > keep {
            rough.select_nth_unstable_by(keep, |a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
            rough.truncate(keep);
        }
        weights.sort_by(|a, b| a.0.cmp(&b.0));
        let candidates = rough.iter().map(|(page, _)| Candidate::read(db, *page, &weights));
        let candidates = candidates.collect::<Result<Vec<_>>>()?;
        let mean = |field: usize| {
            candidates.iter().map(|page| page.lengths[field]).sum::<f64>().max(1.0)
                / candidates.len() as f64
        };
        let means = [0, 1, 2].map(mean);
        let mut scored: Vec<_> =
            candidates.into_iter().map(|page| (page.score(&weights, means), page)).collect();
        scored.sort_by(|a, b| {
            b.0.total_cmp(&a.0).then(b.1.modified.cmp(&a.1.modified)).then(a.1.path.cmp(&b.1.path))
        });
        Ok(scored.into_iter().map(|(_, page)| page.path).collect())
    }

    /// A last word that no page has may be one that is still being typed.
    fn completions(&self, db: &Connection) -> Result<Vec<(String, f64)>> {
        let Some((last, _)) = self.0.last().filter(|(last, _)| last.len() > 1) else {
            return Ok(Vec::new());
        };
        let mut next = db.prepare_cached("SELECT term FROM postings WHERE term >= ? LIMIT 1")?;
        let (mut found, mut from) = (Vec::new(), last.clone());
        while found.len() < MAX_COMPLETIONS {
            match next.query_map([&from], |row| row.get::<_, String>(0))?.next().transpose()? {
                Some(term) if term != *last && term.starts_with(last) => {
                    from = format!("{term} ");
                    found.push((term, 0.5));
                }
                _ => break,
            }
        }
        Ok(found)
    }
}

/// The pages that have the term, each with a rough measure of how prominently.
fn postings(db: &Connection, term: &str) -> Result<Vec<(i64, f64)>> {
    let mut statement = db.prepare_cached("SELECT doc, col FROM postings WHERE term = ?")?;
    let mut rows = statement.query([term])?;
    let mut found: Vec<(i64, f64)> = Vec::new();
    while let Some(row) = rows.next()? {
        let page = row.get(0)?;
        // A page's columns come in order, so the most prominent is first.
        if found.last().is_none_or(|(last, _)| *last != page) {
            let strength = match row.get_ref(1)?.as_bytes()? {
                b"title" => 2.5,
                b"summary" => 2.0,
                _ => 1.0,
            };
            found.push((page, strength));
        }
    }
    Ok(found)
}

struct Candidate {
    path: String,
    modified: i64,
    mentions: f64,
    lengths: [f64; 3],
    /// For each term, how often each field has it.
    counts: Vec<[f64; 3]>,
}

impl Candidate {
    /// `weights` is sorted by term.
    fn read(db: &Connection, page: i64, weights: &[(String, f64)]) -> Result<Self> {
        let sql = "SELECT title, summary, body, path, modified, (SELECT count(*) FROM mentions WHERE name = pages.name)
                   FROM pages, words WHERE id = ?1 AND words.rowid = ?1";
        Ok(db.prepare_cached(sql)?.query_row([page], |row| {
            let (mut lengths, mut counts) = ([0.0; 3], vec![[0.0; 3]; weights.len()]);
            for field in 0..3 {
                for term in row.get_ref(field)?.as_str()?.split_ascii_whitespace() {
                    lengths[field] += 1.0;
                    if let Ok(at) = weights.binary_search_by(|(known, _)| known.as_str().cmp(term))
                    {
                        counts[at][field] += 1.0;
                    }
                }
            }
            Ok(Self {
                path: row.get(3)?,
                modified: row.get(4)?,
                mentions: row.get(5)?,
                lengths,
                counts,
            })
        })?)
    }

    fn score(&self, weights: &[(String, f64)], means: [f64; 3]) -> f64 {
        let boosts = [0, 1, 2].map(|field| {
            let (weight, b) = FIELDS[field];
            weight / (1.0 - b + b * self.lengths[field] / means[field])
        });
        let term = |((_, weight), counts): (&(String, f64), &[f64; 3])| {
            let frequency: f64 =
                counts.iter().zip(boosts).map(|(count, boost)| count * boost).sum();
            weight * frequency / (frequency + SATURATION)
        };
        let prior = 1.0 + PRIOR * (self.mentions.ln_1p() - self.lengths[0].clamp(1.0, 4.0).ln());
        prior * weights.iter().zip(&self.counts).map(term).sum::<f64>()
    }
}
