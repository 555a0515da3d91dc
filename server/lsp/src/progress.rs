//! A turn as `$/progress`. Its token names the session.

use std::sync::Arc;
use std::time::Duration;

use journal::SessionId;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tower_lsp_server::gen_lsp_types::{
    ProgressNotification, ProgressParams, ProgressToken, WorkDoneProgressCreateParams,
    WorkDoneProgressCreateRequest,
};

use crate::link::Link;

/// The turn's answer comes after its progress, so an editor that is slow to accept the token is taken to agree.
const ACCEPTANCE: Duration = Duration::from_millis(300);

pub struct Progress {
    messages: mpsc::UnboundedSender<String>,
    reporter: JoinHandle<()>,
}

impl Progress {
    pub fn begin(link: Arc<Link>, session: &SessionId, seq: i64) -> Self {
        let (sender, mut messages) = mpsc::unbounded_channel();
        // A token may be used only once.
        let token = ProgressToken::String(format!("{session}/{seq}"));
        let reporter = tokio::spawn(async move {
            let create = WorkDoneProgressCreateParams { token: token.clone() };
            let accepted = link.ask::<WorkDoneProgressCreateRequest>(create);
            if let Ok(Err(_)) = timeout(ACCEPTANCE, accepted).await {
                return;
            }
            let send = |value: Value| {
                link.notify::<ProgressNotification>(ProgressParams { token: token.clone(), value })
            };
            send(
                json!({"kind": "begin", "title": "WorkDSH", "message": "Thinking", "cancellable": true}),
            );
            while let Some(message) = messages.recv().await {
                send(json!({"kind": "report", "message": message, "cancellable": true}));
            }
            send(json!({"kind": "end"}));
        });
        Self { messages: sender, reporter }
    }

    pub fn report(&self, message: &str) {
        self.messages.send(project::one_line(message)).ok();
    }

    pub async fn end(self) {
        drop(self.messages);
        self.reporter.await.ok();
    }

    pub fn session(token: &ProgressToken) -> Option<SessionId> {
        let ProgressToken::String(token) = token else { return None };
        Some(token.split_once('/')?.0.to_owned().into())
    }
}
