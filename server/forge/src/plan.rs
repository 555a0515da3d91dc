//! Changing the wiki. A plan is stored before it is carried out, and can be carried out again after a crash.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::fs;
use std::path::Path;

use anyhow::Result;
use files::{read_text, write_atomic};
use journal::{PageKind, PageRef, digest, now};
use rusqlite::{Connection, TransactionBehavior, params};
use serde::{Deserialize, Serialize};

use crate::layout::{self, CONTENTS};
use crate::page::one_line;
use crate::queue::Job;
use crate::{Action, Forge, lock};

const CONTENTS_HEAD: &str = "# Project knowledge\n\n<!-- WorkDSH writes this list from the pages and skills. Edit those instead. -->\n";
/// Nobody reads a longer list, and it is written again after every batch.
const MAX_LISTED: usize = 2000;

pub type Plan = Vec<Decision>;

/// What becomes of one case. Carried out, and without its texts, it is the receipt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision {
    pub events: Vec<String>,
    pub action: Action,
    pub id: String,
    pub notes: Vec<String>,
    pub writes: Vec<Write>,
    pub succeeded: BTreeSet<String>,
    /// The time of its latest turn.
    pub newest: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Write {
    pub page: PageRef,
    /// The fingerprint of the file that it may replace.
    pub before: Option<String>,
    pub text: String,
}

/// Of a promotion, only the skill.
pub fn written(plan: &Plan) -> Vec<PageRef> {
    plan.iter().filter_map(|decision| Some(decision.writes.first()?.page.clone())).collect()
}

pub fn fingerprint(path: &Path) -> Option<String> {
    path.symlink_metadata()
        .ok()
        .map(|_| read_text(path).map(|text| digest(&text)).unwrap_or_default())
}

impl Forge {
    pub(crate) fn store_plan(&self, job: &Job, plan: &Plan) -> Result<()> {
        let json = serde_json::to_string(plan)?;
        self.holding(job, |db| {
            Ok(db
                .execute("UPDATE batches SET plan = ? WHERE id = ?", params![json, job.id])
                .map(drop)?)
        })
    }

    /// Returns what was [`written`].
    pub(crate) fn carry_out(&self, job: &Job, mut plan: Plan) -> Result<Vec<PageRef>> {
        self.holding(job, |db| {
            plan.iter_mut().try_for_each(|decision| self.enact(db, job, decision))
        })?;
        let learned = written(&plan);
        if !learned.is_empty() {
            self.write_contents()?;
        }
        let sql = "UPDATE batches SET state = 'completed', updated = ?, plan = NULL, receipt = ? WHERE id = ?";
        self.holding(job, |db| {
            Ok(db.execute(sql, params![now(), serde_json::to_string(&plan)?, job.id])?)
        })?;
        Ok(learned)
    }

    fn enact(&self, db: &Connection, job: &Job, decision: &mut Decision) -> Result<()> {
        let mut forgotten = db.prepare(
            "SELECT 1 FROM forgotten WHERE (page = ?1 OR title = ?2 COLLATE NOCASE) AND at >= ?3
             UNION ALL SELECT 1 FROM forgotten_sources WHERE session = ?4 AND at >= ?3",
        )?;
        for mut write in std::mem::take(&mut decision.writes) {
            let PageRef { id, title, path, kind, .. } = &write.page;
            if forgotten.exists(params![id, title, decision.newest, job.session.as_str()])? {
                decision.action = Action::Discard;
                decision.notes.push(format!(
                    "`{id}` was not written: it, or a page from this session, was forgotten after these turns."
                ));
                return Ok(());
            }
            let (file, text) =
                (layout::writable(self.root(), path)?, std::mem::take(&mut write.text));
            match fingerprint(&file) {
                current if current == write.before => write_atomic(&file, text.as_bytes())?,
                current if current == Some(digest(&text)) => {}
                _ => {
                    decision.notes.push(format!(
                        "A person changed {path} meanwhile, so it was left as it is."
                    ));
                    break;
                }
            }
            if write.before.is_none() && *kind == PageKind::Wiki {
                db.execute("DELETE FROM proofs WHERE page = ?", [id])?;
            }
            decision.writes.push(write);
        }
        for command in decision.succeeded.iter().filter(|_| decision.action != Action::Discard) {
            db.execute(
                "INSERT OR IGNORE INTO proofs VALUES (?, ?, ?)",
                [&decision.id, job.session.as_str(), command],
            )?;
        }
        Ok(())
    }

    /// Removes a page, or a skill and the link that its page shrank to. Turns from before now don't bring it back.
    pub fn forget(&self, id: &str) -> Result<()> {
        let page = self.page(id)?;
        let pointer =
            self.load(page.link.iter().map(|link| link.path.clone())).find(|other| other.pointer);
        {
            let mut store = lock(&self.queue);
            let db = store.created()?.transaction_with_behavior(TransactionBehavior::Immediate)?;
            db.execute(
                "INSERT OR REPLACE INTO forgotten VALUES (?, ?, ?)",
                params![page.name(), page.title, now()],
            )?;
            db.execute("DELETE FROM proofs WHERE page = ?", [page.name()])?;
            for page in pointer.iter().chain([&page]) {
                for session in &page.sessions {
                    let sql = "INSERT OR REPLACE INTO forgotten_sources VALUES (?, ?)";
                    db.execute(sql, params![session.as_str(), now()])?;
                }
                let file = self.root().join(&page.path);
                fs::remove_file(&file)?;
                // A skill's folder stays if it holds more.
                file.parent()
                    .filter(|folder| page.kind == PageKind::Skill && folder.ends_with(page.name()))
                    .map(fs::remove_dir);
            }
            db.commit()?;
        }
        self.write_contents()
    }

    /// `index.md`, sorted by name so that branches merge. One that a person wrote is left alone.
    fn write_contents(&self) -> Result<()> {
        let file = layout::writable(self.root(), CONTENTS)?;
        let old = read_text(&file).map(|text| text.replace("\r\n", "\n"));
        if !self.root().join(layout::PAGES).is_dir()
            || file.exists() && !old.as_ref().is_ok_and(|text| text.starts_with(CONTENTS_HEAD))
        {
            return Ok(());
        }
        let sql = "SELECT skill, path, title, summary FROM (SELECT * FROM pages ORDER BY skill DESC, modified DESC LIMIT ?)
                   JOIN outlines ON page = id ORDER BY skill DESC, name";
        let mut rows: Vec<(bool, String, String, String)> = lock(&self.index).with(true, |db| {
            Ok(db
                .prepare(sql)?
                .query_map([MAX_LISTED], |row| row.try_into())?
                .collect::<Result<_, _>>()?)
        })?;
        let (mut text, pointers) = (CONTENTS_HEAD.to_owned(), self.pointers());
        let full = rows.len() == MAX_LISTED;
        rows.retain(|(_, path, ..)| !pointers.contains(path));
        for group in rows.chunk_by(|a, b| a.0 == b.0) {
            text += if group[0].0 { "\n## Skills\n\n" } else { "\n## Pages\n\n" };
            for (_, path, title, summary) in group {
                let link = path
                    .strip_prefix(layout::PAGES)
                    .map_or_else(|| format!("../../../{path}"), |rest| format!("pages{rest}"));
                let title = title.replace('[', "\\[").replace(']', "\\]");
                writeln!(
                    text,
                    "- [{title}]({}): {}",
                    link.replace(' ', "%20"),
                    one_line(summary, 300)
                )?;
            }
        }
        if full {
            text += "\nThese are the newest. `workdsh search` finds the rest.\n";
        }
        if old.is_ok_and(|old| old == text) { Ok(()) } else { write_atomic(&file, text.as_bytes()) }
    }
}
