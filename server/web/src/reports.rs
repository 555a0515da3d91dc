//! What the page reads about a workspace: sessions, figures, the forge and its knowledge.

use std::sync::Arc;

use axum::extract::{Query, State};
use journal::{Filter, SessionId, SessionInfo, Stats};
use project::{Batch, ForgeStatus, Hit};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::failure::Reply;
use crate::scope::Scope;
use crate::{Site, markdown};

/// The most rows of one answer.
const MAX_ROWS: usize = 200;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Wanted {
    id: String,
    session: Option<SessionId>,
    /// What to search for.
    text: String,
    offset: u32,
    before: Option<i64>,
    limit: Option<usize>,
}

impl Wanted {
    /// The offset and the limit.
    fn rows(&self) -> (usize, usize) {
        (self.offset as usize, self.limit.map_or(MAX_ROWS, |limit| limit.min(MAX_ROWS)))
    }
}

pub async fn overview(State(site): State<Arc<Site>>, scope: Scope) -> Reply<Value> {
    let is_open = scope.is_open;
    scope
        .read(move |project| {
            let mut workspaces = project.host.journal.workspaces()?;
            workspaces.retain(|other| other != site.project.root());
            workspaces.insert(0, site.project.root().to_owned());
            let names: Vec<_> = workspaces.iter().map(|root| root.to_string_lossy()).collect();
            Ok(json!({"workspace": project.root().to_string_lossy(), "open": is_open, "workspaces": names}))
        })
        .await
}

pub async fn sessions(scope: Scope, Query(wanted): Query<Wanted>) -> Reply<Vec<SessionInfo>> {
    let (offset, limit) = wanted.rows();
    scope.read(move |project| project.sessions(&Filter { text: wanted.text, offset, limit })).await
}

/// Only the diffs, in which secrets are masked.
pub async fn changes(scope: Scope, Query(wanted): Query<Wanted>) -> Reply<Vec<Value>> {
    scope
        .read(move |project| {
            let files = project.review(wanted.session.as_ref())?.files;
            Ok(files.iter().map(|file| json!({"path": file.path, "diff": file.diff})).collect())
        })
        .await
}

pub async fn stats(scope: Scope) -> Reply<Stats> {
    scope.read(|project| project.host.journal.stats(project.root())).await
}

pub async fn forge(scope: Scope) -> Reply<ForgeStatus> {
    scope.read(|project| project.forge_status()).await
}

/// Each batch comes with the title of its source session, unless that has been cleaned away.
pub async fn batches(scope: Scope, Query(wanted): Query<Wanted>) -> Reply<Vec<Value>> {
    scope
        .read(move |project| {
            let titled = |batch: Batch| {
                let source = project.host.journal.session(&batch.session)?;
                let mut batch = json!(batch);
                batch["source"] = json!(source.map(|session| session.title));
                Ok(batch)
            };
            let batches =
                project.forge().batches(wanted.session.as_ref(), wanted.before, wanted.rows().1)?;
            batches.into_iter().map(titled).collect()
        })
        .await
}

pub async fn pages(scope: Scope, Query(wanted): Query<Wanted>) -> Reply<Vec<Hit>> {
    let (offset, limit) = wanted.rows();
    scope
        .read(move |project| match wanted.text.as_str() {
            "" => project.pages(offset, limit),
            text => Ok(project.search(text, offset + limit)?.into_iter().skip(offset).collect()),
        })
        .await
}

/// `sources` are those of the page's sessions that this user's journal has.
pub async fn page(scope: Scope, Query(wanted): Query<Wanted>) -> Reply<Value> {
    scope
        .read(move |project| {
            let mut page = project.page(&wanted.id)?;
            let markdown = markdown::parse(&std::mem::take(&mut page.body));
            let sessions = page.sessions.iter().take(MAX_ROWS);
            let sources: Vec<_> = sessions.flat_map(|id| project.session(Some(id))).collect();
            Ok(json!({"page": page, "markdown": markdown, "sources": sources}))
        })
        .await
}
