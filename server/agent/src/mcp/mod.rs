//! The tools of MCP servers.
//!
//! [`Servers`] is what a project holds and the loop asks for tools. Each `server` is kept running by a task of its
//! own, which opens a `connection` (over a child `process`, streamable HTTP or `sse`) and watches it. `listing` makes
//! a server's tools fit for a model, `tool` calls one, `content` words its result, and `loader` stands in for tools
//! that are too many to describe.

mod config;
mod connection;
mod content;
mod handler;
mod listing;
mod loader;
mod process;
mod server;
mod sse;
mod tool;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::join_all;
use journal::{Event, SessionId};

pub use self::config::ServerConfig;
use self::loader::Loaded;
use self::server::Server;
use self::tool::McpTool;
use crate::{Session, Tool, ToolSource};

/// How long a task waits for a server's first start. A slower server's tools join a later round.
const HEAD_START: Duration = Duration::from_secs(5);

/// Where a project's servers run.
#[derive(Clone, PartialEq)]
pub struct Surroundings {
    /// The folder that a server starts in.
    pub root: PathBuf,
    /// Where images and other files from servers are saved.
    pub downloads: PathBuf,
    /// The models' keys, which no server inherits.
    pub keys: Vec<String>,
}

#[derive(Default)]
pub struct Servers {
    running: tokio::sync::Mutex<Vec<Arc<Server>>>,
    sessions: Mutex<HashMap<SessionId, Seen>>,
}

#[derive(Default)]
struct Seen {
    notices: HashSet<String>,
    loaded: Loaded,
}

/// What a check found out about one server.
pub struct Report {
    pub name: String,
    /// The names of its tools; or the cause, the next step and the end of its stderr.
    pub tools: Result<Vec<String>, String>,
}

impl Servers {
    /// Starts the servers that are new or changed, once those that they replace have ended.
    pub async fn configure(&self, configs: &BTreeMap<String, ServerConfig>, around: &Surroundings) {
        let mut running = self.running.lock().await;
        let mut prefixes = HashSet::new();
        let enabled = configs.iter().filter(|(_, config)| config.is_enabled());
        let wanted = enabled.map(|(name, config)| server::Setup {
            name: name.clone(),
            prefix: listing::prefix(name, &mut prefixes),
            config: config.clone(),
            around: around.clone(),
        });
        let wanted: Vec<_> = wanted.collect();
        join_all(
            running
                .iter()
                .filter(|server| !wanted.contains(&server.setup))
                .map(|server| server.stop()),
        )
        .await;
        let keep = |setup: &_| {
            running.iter().find(|server| server.setup == *setup && !server.is_stopped()).cloned()
        };
        *running = wanted
            .into_iter()
            .map(|setup| keep(&setup).unwrap_or_else(|| Server::start(setup)))
            .collect();
    }

    /// Returns once every server's processes are gone.
    pub async fn shutdown(&self) {
        let mut running = self.running.lock().await;
        join_all(running.iter().map(|server| server.stop())).await;
        running.clear();
    }

    /// Waits until each server has started or failed.
    pub async fn check(&self) -> Vec<Report> {
        let running = self.running.lock().await.clone();
        let reports = running.iter().map(|server| async {
            server.first_start().await;
            let names = server.tools().iter().map(|tool| tool.name.clone()).collect();
            Report {
                name: server.setup.name.clone(),
                tools: server.problem().map_or(Ok(names), Err),
            }
        });
        join_all(reports).await
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        self.running.get_mut().iter().for_each(|server| server.begin_stop());
    }
}

#[async_trait]
impl ToolSource for Servers {
    async fn offered(&self, session: &Session, budget: usize) -> Vec<Arc<dyn Tool>> {
        let running = self.running.lock().await.clone();
        if running.is_empty() {
            return Vec::new();
        }
        for server in &running {
            server.retry_if_rested();
            let _ = tokio::time::timeout_at(server.began + HEAD_START, server.first_start()).await;
        }
        let mut sessions = self.sessions.lock().unwrap();
        let seen = sessions.entry(session.id.clone()).or_default();
        for server in &running {
            let Some(problem) = server.problem() else { continue };
            let text =
                format!("MCP server `{}`: {}", server.setup.name, session.workspace.mask(&problem));
            // The lines after the first are its stderr, which differs from one try to the next.
            if seen.notices.insert(text.lines().next().unwrap_or_default().to_owned()) {
                // A journal that cannot be written stops the turn at its next event.
                drop(session.record(Event::Notice { text }));
            }
        }
        loader::within(budget, running.iter().map(McpTool::all_of).collect(), &seen.loaded)
    }

    async fn find(&self, name: &str) -> Option<Arc<dyn Tool>> {
        let (prefix, _) = name.split_once("__")?;
        let server =
            self.running.lock().await.iter().find(|server| server.setup.prefix == prefix)?.clone();
        server.first_start().await;
        Some(Arc::new(McpTool::all_of(&server).into_iter().find(|tool| tool.name() == name)?))
    }
}
