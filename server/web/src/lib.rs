//! The local web page.
//!
//! [`serve`] puts the page's files (`assets`) and a small JSON API on loopback, behind the checks of `guard`.
//! The API only converts: `tasks` hands what the user does to the project, `watch` streams a session from the journal
//! with what `drafts` has heard of its unfinished reply, and `reports` answers everything else and changes nothing.
//! Each handler learns from `scope` which workspace is meant. Markdown leaves as the harmless tree of `markdown`.

mod assets;
mod drafts;
mod failure;
mod guard;
mod markdown;
mod reports;
mod scope;
mod tasks;
mod watch;

use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Router, middleware};
use project::{MAX_TASK_BYTES, Project};
use tokio::net::TcpListener;

use crate::drafts::Drafts;
use crate::guard::Guard;

struct Site {
    project: Arc<Project>,
    /// The last workspace that was only looked at, kept so that its index stays open.
    visited: Mutex<Option<Arc<Project>>>,
    drafts: Arc<Drafts>,
}

/// Serves the page until the process ends, and returns its address, with the token. Port 0 takes a free one.
pub async fn serve(project: Arc<Project>, port: u16) -> Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.with_context(|| {
        format!("Cannot listen on port {port} (choose another, or 0 for any free one)")
    })?;
    let guard = Arc::new(Guard::new(listener.local_addr()?.port())?);
    let address = guard.address();
    let drafts = Drafts::follow(&project.host);
    let router = Router::new()
        .route("/", get(assets::page))
        .route("/assets/{*name}", get(assets::file))
        .route("/api/overview", get(reports::overview))
        .route("/api/sessions", get(reports::sessions))
        .route("/api/changes", get(reports::changes))
        .route("/api/stats", get(reports::stats))
        .route("/api/forge", get(reports::forge))
        .route("/api/batches", get(reports::batches))
        .route("/api/pages", get(reports::pages))
        .route("/api/page", get(reports::page))
        .route("/api/events", get(watch::events))
        .route("/api/watch", get(watch::watch))
        .route("/api/models", get(tasks::models))
        .route("/api/complete", get(tasks::complete))
        .route("/api/submit", post(tasks::submit))
        .route("/api/answer", post(tasks::answer))
        .route("/api/cancel", post(tasks::cancel))
        // Room for JSON's escapes, and for the project to be the one that says a task is too long.
        .layer(DefaultBodyLimit::max(4 * MAX_TASK_BYTES))
        .layer(middleware::from_fn_with_state(guard, guard::check))
        .with_state(Arc::new(Site { project, visited: Mutex::default(), drafts }));
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok(address)
}
