//! The host's decision on a reply: a plan, or the reason why nothing is written.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, bail, ensure};
use journal::{PageKind, PageRef};

use crate::cite::Checker;
use crate::page::one_line;
use crate::plan::{Decision, Plan, Write, fingerprint};
use crate::queue::Job;
use crate::render::Draft;
use crate::request::Shown;
use crate::verdict::{self, Action, Case, MAX_ID, is_safe_id};
use crate::{Cite, Forge, Page, layout};

const MAX_CITES: usize = 20;
const MAX_QUOTE_BYTES: usize = 2000;
const MAX_SESSIONS: usize = 20;
/// Added to the id of a page that takes what could not be written into another.
const SEQUEL: &str = "-update";

impl Forge {
    pub(crate) fn validate(&self, job: &Job, shown: &[Shown], reply: &str) -> Result<Plan> {
        let cases = verdict::parse(reply, &job.turns, |text| self.redact(text) != text)?;
        let plan =
            cases.iter().map(|case| self.decide(job, shown, case)).collect::<Result<Plan>>()?;
        let mut paths = HashSet::new();
        for decision in &plan {
            let alone = decision.writes.iter().all(|write| paths.insert(&write.page.path));
            ensure!(alone, "Two results write `{}`. Put their events in one result.", decision.id);
        }
        // A pull may have brought what a teammate's forge wrote, which the model has not seen.
        for Shown { path, body, .. } in shown.iter().filter(|shown| paths.contains(&shown.path)) {
            let page = Page::read(&self.workspace, path)?;
            ensure!(page.body == *body, "`{}` changed meanwhile. Read it again.", page.id);
        }
        Ok(plan)
    }

    fn decide(&self, job: &Job, shown: &[Shown], case: &Case) -> Result<Decision> {
        let turns = job.turns.iter().filter(|turn| case.events.contains(&turn.id));
        let mut decision = Decision {
            events: case.events.clone(),
            action: case.action,
            id: String::new(),
            notes: Vec::new(),
            writes: Vec::new(),
            succeeded: turns
                .clone()
                .flat_map(|turn| turn.succeeded.clone())
                .collect::<BTreeSet<_>>(),
            newest: turns.map(|turn| turn.at).max().unwrap_or_default(),
        };
        if case.action == Action::Discard {
            return Ok(decision);
        }
        decision.id = case.id();
        let id = &one_line(&decision.id, 100);
        let found = self.find(&decision.id);
        let seen = shown.iter().find(|shown| Some(&shown.path) == found.as_ref());
        // A person may have given a page any name, but what is written has a name of the forge's kind.
        ensure!(
            is_safe_id(&decision.id) || seen.is_some() && case.action == Action::Reuse,
            "The id {id:?} is not kebab-case: lower-case ASCII words joined by single hyphens, {MAX_ID} characters at most."
        );
        ensure!(
            found.is_none() || seen.is_some(),
            "`{id}` exists, but the request did not show it. Read it this time, or choose another id."
        );
        let existing = found.map(|path| Page::read(&self.workspace, &path)).transpose()?;
        let whole = seen.is_some_and(|seen| seen.whole);
        match (case.action, &existing) {
            (Action::Reuse | Action::Discard, Some(_)) => {}
            (Action::Wiki, None) => self.write_page(job, case, None, &mut decision)?,
            (Action::Wiki, Some(page)) if page.kind == PageKind::Wiki && !page.edited && whole => {
                self.write_page(job, case, Some(page), &mut decision)?;
            }
            (Action::Wiki, Some(page)) => {
                self.write_sequel(job, shown, case, page, &mut decision)?
            }
            (Action::Skill, Some(page)) => {
                self.write_skill(job, case, page, whole, &mut decision)?
            }
            (Action::Skill, None) => bail!(
                "`{id}` cannot be a skill yet: no page from another session has that id. Use the action \"wiki\"."
            ),
            (Action::Reuse | Action::Discard, None) => {
                bail!("There is no page or skill `{id}` to reuse.")
            }
        }
        Ok(decision)
    }

    fn write_page(
        &self,
        job: &Job,
        case: &Case,
        old: Option<&Page>,
        decision: &mut Decision,
    ) -> Result<()> {
        let draft = self.draft(job, case, &decision.id, old, &mut decision.notes);
        decision.writes.push(self.write(&draft, PageKind::Wiki, draft.page(None))?);
        Ok(())
    }

    /// Keeps both the page that may not be rewritten and what the case adds to it.
    fn write_sequel(
        &self,
        job: &Job,
        shown: &[Shown],
        case: &Case,
        page: &Page,
        decision: &mut Decision,
    ) -> Result<()> {
        let stem = files::clip(&decision.id, MAX_ID - SEQUEL.len() - 4).trim_end_matches('-');
        let ids = (1..1000).map(|n| {
            if n == 1 { format!("{stem}{SEQUEL}") } else { format!("{stem}{SEQUEL}-{n}") }
        });
        let rewritable = |old: &Page| {
            !old.edited
                && old.kind == PageKind::Wiki
                && shown.iter().any(|shown| shown.whole && shown.path == old.path)
        };
        let mut places =
            ids.map(|id| (self.find(&id).map(|path| Page::read(&self.workspace, &path)), id));
        let Some((old, id)) = places
            .find(|(old, _)| old.as_ref().is_none_or(|old| old.as_ref().is_ok_and(rewritable)))
        else {
            bail!("`{}` has too many updates. Choose another id.", decision.id);
        };
        let why = match page {
            Page { edited: true, .. } => "A person wrote or edited",
            Page { kind: PageKind::Skill, .. } => "A page cannot replace the skill",
            _ => "The request had no room for all of",
        };
        decision
            .notes
            .push(format!("{why} {}, so it is unchanged. The news is in `{id}`.", page.path));
        let draft = self.draft(job, case, &id, old.transpose()?.as_ref(), &mut decision.notes);
        decision.writes.push(self.write(&draft, PageKind::Wiki, draft.page(Some(&page.id)))?);
        Ok(())
    }

    fn write_skill(
        &self,
        job: &Job,
        case: &Case,
        old: &Page,
        whole: bool,
        decision: &mut Decision,
    ) -> Result<()> {
        let (id, path) = (&decision.id, &old.path);
        if old.kind == PageKind::Skill {
            let ours = !old.edited && *path == layout::skill_path(id);
            ensure!(
                ours,
                "A person wrote or edited {path}, so the skill `{id}` stays unchanged. Use \"reuse\", or \"wiki\" with a new id."
            );
            ensure!(
                whole,
                "The request had no room for all of the skill `{id}`. Use \"reuse\", or \"wiki\" with a new id."
            );
            ensure!(
                !decision.succeeded.is_empty(),
                "No command succeeded in this case, so it cannot change the skill `{id}`. Use \"reuse\" or \"wiki\"."
            );
        } else {
            let procedure =
                [&case.content.steps.0[..], &case.content.verify.0[..]].concat().join("\n");
            ensure!(
                self.is_proven(id, job, decision.succeeded.iter(), &procedure)?,
                "`{id}` has no evidence for a promotion: no command was seen to succeed both in this case and in another session's. Use \"wiki\" or \"reuse\"."
            );
        }
        let draft = self.draft(job, case, id, Some(old), &mut decision.notes);
        decision.writes.push(self.write(&draft, PageKind::Skill, draft.skill())?);
        match old.kind {
            PageKind::Wiki if old.edited => {
                decision.notes.push(format!("A person edited {path}, so it is unchanged."))
            }
            PageKind::Wiki if whole => {
                decision.writes.push(self.write(&draft, PageKind::Wiki, draft.pointer())?)
            }
            _ => {}
        }
        Ok(())
    }

    fn draft<'a>(
        &self,
        job: &Job,
        case: &'a Case,
        id: &'a str,
        old: Option<&Page>,
        notes: &mut Vec<String>,
    ) -> Draft<'a> {
        let mut sessions = old.map(|old| old.sessions.clone()).unwrap_or_default();
        sessions.retain(|session| *session != job.session);
        sessions.push(job.session.clone());
        sessions.drain(..sessions.len().saturating_sub(MAX_SESSIONS));

        let mut checker = Checker::new(&self.workspace);
        let mut cites: Vec<Cite> = Vec::new();
        for given in
            case.content.cites.iter().flatten().filter(|cite| !cite.path.is_empty()).take(MAX_CITES)
        {
            let path = self.workspace.relative(&files::canonical(&self.root().join(&given.path)));
            let cite = Cite { path, quote: given.quote.trim().to_owned(), ..Cite::default() };
            if cite.quote.is_empty() || cite.quote.len() > MAX_QUOTE_BYTES || !checker.holds(&cite)
            {
                notes.push(format!(
                    "A citation was left out: its quote is not in {}.",
                    one_line(&given.path, 200)
                ));
            } else if !cites.contains(&cite) {
                cites.push(cite);
            }
        }
        // A page must not slip out from under the check because the model didn't repeat its citations.
        if cites.is_empty() {
            cites.extend(
                old.iter().flat_map(|old| &old.cites).filter(|cite| checker.holds(cite)).cloned(),
            );
        }
        Draft { id, content: &case.content, cites, sessions }
    }

    fn write(&self, draft: &Draft<'_>, kind: PageKind, text: String) -> Result<Write> {
        let path = if kind == PageKind::Skill {
            layout::skill_path(draft.id)
        } else {
            layout::page_path(draft.id)
        };
        let current = fingerprint(&layout::writable(self.root(), &path)?);
        // Read again, since a person may have saved it just now.
        let ours =
            current.is_none() || Page::read(&self.workspace, &path).is_ok_and(|page| !page.edited);
        ensure!(ours, "A person wrote or edited {path}, so it stays unchanged. Choose another id.");
        let page =
            PageRef { id: draft.id.to_owned(), kind, title: draft.title(), path, stale: false };
        Ok(Write { page, before: current, text })
    }
}
