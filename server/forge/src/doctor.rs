//! Checking the forge's files, with no model and without changing any.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use journal::database::Foreign;
use serde::Serialize;

use crate::cite::Checker;
use crate::store::{self, Standing};
use crate::{Forge, ForgeStatus, Page, Settings, layout, lock};

const MAX_NOTES: usize = 20;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ForgeDoctor {
    pub workspace: PathBuf,
    pub database: PathBuf,
    pub status: ForgeStatus,
    pub ok: bool,
    /// What keeps the forge from working.
    pub problems: Vec<String>,
    /// What is worth a look, such as a stale page.
    pub notes: Vec<String>,
}

impl Forge {
    /// `problems` are those that the caller has found.
    pub fn doctor(&self, settings: &Settings, mut problems: Vec<String>) -> ForgeDoctor {
        let (root, mut notes) = (self.root(), Vec::new());
        let database = store::path(root);
        match store::standing(root) {
            Standing::Foreign => problems.push(Foreign(database.clone()).to_string()),
            Standing::Copied => notes.push("The database was made elsewhere. Its queue never runs, and it is replaced at its next use.".into()),
            Standing::Ours | Standing::Absent => {}
        }
        let misled = [layout::PAGES, layout::LOCKS, layout::SKILLS[0]]
            .into_iter()
            .find_map(|folder| layout::writable(root, folder).err());
        problems.extend(misled.map(|error| error.to_string()));
        let status = self.check_database().and_then(|()| self.status(settings)).unwrap_or_else(|error| {
            problems.push(format!("The database cannot be used: {error:#}. Delete it: pages and skills are not in it."));
            ForgeStatus::default()
        });
        if status.dead_letter > 0 {
            problems.push("Some turns could not be distilled. Mend the last error, then run `workdsh forge retry`.".into());
        }

        let mut checker = Checker::new(&self.workspace);
        let entries =
            layout::skills(root).into_iter().chain(layout::pages(root, usize::MAX, |_| ()));
        let remarks = entries.filter_map(|entry| {
            let remark = match Page::read(&self.workspace, &entry.path) {
                Err(error) => format!("is passed over: {error:#}"),
                Ok(Page { problem: Some(problem), .. }) => {
                    format!("has front matter that is not valid YAML: {problem}")
                }
                Ok(page) => format!(
                    "is stale: {} has changed.",
                    page.cites.iter().find(|cite| !checker.holds(cite))?.path
                ),
            };
            Some(crate::page::one_line(&format!("{} {remark}", entry.path), 500))
        });
        notes.extend(remarks.take(MAX_NOTES));
        ForgeDoctor {
            workspace: root.to_owned(),
            database,
            status,
            ok: problems.is_empty(),
            problems,
            notes,
        }
    }

    fn check_database(&self) -> Result<()> {
        if let Some(db) = lock(&self.queue).existing()? {
            let verdict: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
            ensure!(verdict == "ok", "{verdict}");
        }
        Ok(())
    }
}

impl fmt::Display for ForgeDoctor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "workspace: {}\ndatabase: {}\n{}",
            self.workspace.display(),
            self.database.display(),
            self.status
        )?;
        self.notes.iter().try_for_each(|note| writeln!(f, "note: {note}"))?;
        self.problems.iter().try_for_each(|problem| writeln!(f, "problem: {problem}"))?;
        write!(f, "status: {}", if self.ok { "ok" } else { "needs attention" })
    }
}
