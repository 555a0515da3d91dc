//! The wire to the editor. Nothing that goes over it waits for ever.

use std::pin::Pin;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use files::Splice;
use ropey::Rope;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{Notify, mpsc};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tower_lsp_server::Client;
use tower_lsp_server::gen_lsp_types::{
    ApplyWorkspaceEditRequest, LspNotificationMethod, LspRequestMethod, MessageDirection,
    MessageType, Notification, Position, Range, Request, ShowDocumentParams, ShowDocumentRequest,
    ShowMessageNotification, ShowMessageParams,
};
use url::Url;

use crate::buffer::Buffer;
use crate::buffers::Buffers;
use crate::position::Encoding;

/// An editor answers in milliseconds, unless it is suspended or stands at a prompt.
const PATIENCE: Duration = Duration::from_secs(10);

/// Editors report a change up to 250 ms after they made it.
pub const REPORT_DELAY: Duration = Duration::from_millis(600);

/// More than a status line shows; the rest would raise a prompt in some editors.
const MAX_MESSAGE_BYTES: usize = 500;

macro_rules! plugin_requests {
    ($($name:ident $method:literal)*) => {$(
        pub enum $name {}
        impl Request for $name {
            type Params = Value;
            type Result = Value;
            const METHOD: LspRequestMethod<'static> = LspRequestMethod::Custom($method);
            const MESSAGE_DIRECTION: MessageDirection = MessageDirection::ServerToClient;
        }
    )*};
}

plugin_requests! {
    Open "workdsh/open"
    Save "workdsh/save"
    Diagnostics "workdsh/diagnostics"
    Delete "workdsh/delete"
    Refresh "workdsh/refresh"
}

pub enum PluginEvent {}

impl Notification for PluginEvent {
    type Params = Value;
    const METHOD: LspNotificationMethod<'static> = LspNotificationMethod::Custom("workdsh/event");
    const MESSAGE_DIRECTION: MessageDirection = MessageDirection::ServerToClient;
}

/// The client capability `experimental.workdsh`.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Plugin {
    pub events: bool,
    pub files: bool,
    pub chat: bool,
}

/// What became of an edit.
pub enum Edited {
    Exactly,
    /// The buffer had moved on.
    Refused,
    /// The editor said yes, which Neovim also does when it skips an edit, and the user typed as well.
    Perhaps(Rope),
}

/// An answer reaches its waiter at once, while the `didOpen` or `didSave` that came before it may still be queued.
/// The task that runs the handlers opens this barrier each time that it has nothing left to do.
#[derive(Default)]
pub struct Barrier {
    wanted: Notify,
    opened: Notify,
}

impl Barrier {
    async fn pass(&self) {
        let opened = self.opened.notified();
        self.wanted.notify_one();
        opened.await;
    }

    /// To be polled in that task, after the handlers.
    pub async fn tend(&self) {
        loop {
            self.wanted.notified().await;
            tokio::task::yield_now().await;
            self.opened.notify_waiters();
        }
    }
}

type Letter = Pin<Box<dyn Future<Output = ()> + Send>>;

pub struct Link {
    pub buffers: Buffers,
    pub agreed: OnceLock<(Encoding, Plugin)>,
    pub gone: CancellationToken,
    pub barrier: Barrier,
    client: Client,
    outbox: mpsc::UnboundedSender<Letter>,
    started: CancellationToken,
}

impl Link {
    pub fn new(client: Client) -> Self {
        let (outbox, mut letters) = mpsc::unbounded_channel::<Letter>();
        let started = CancellationToken::new();
        let start = started.clone().cancelled_owned();
        tokio::spawn(async move {
            start.await;
            while let Some(letter) = letters.recv().await {
                letter.await;
            }
        });
        let (buffers, agreed, gone, barrier) = Default::default();
        Self { buffers, agreed, gone, barrier, client, outbox, started }
    }

    /// Notifications are held back until the editor is ready for them.
    pub fn start(&self) {
        self.started.cancel();
    }

    pub fn encoding(&self) -> Encoding {
        self.agreed.get().copied().unwrap_or_default().0
    }

    pub fn plugin(&self) -> Plugin {
        self.agreed.get().copied().unwrap_or_default().1
    }

    /// At once. Notifications go out in the order of these calls.
    pub fn notify<N: Notification + 'static>(&self, params: N::Params) {
        if self.gone.is_cancelled() {
            return;
        }
        let client = self.client.clone();
        self.outbox.send(Box::pin(async move { client.send_notification::<N>(params).await })).ok();
    }

    /// Always one line: Helix drops line ends, and they make Neovim wait for a key.
    pub fn tell(&self, kind: MessageType, text: &str) {
        let words = files::clip(text, MAX_MESSAGE_BYTES)
            .split(|c: char| c.is_whitespace() || c.is_control());
        let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        self.notify::<ShowMessageNotification>(ShowMessageParams {
            kind,
            message: format!("WorkDSH: {line}"),
        });
    }

    pub fn complain(&self, error: &anyhow::Error) {
        self.tell(MessageType::Error, &format!("{error:#}"));
    }

    pub async fn ask<R: Request>(&self, params: R::Params) -> Result<R::Result> {
        let answer = self.patiently(self.client.send_request::<R>(params)).await?;
        self.patiently(self.barrier.pass()).await?;
        answer.map_err(|error| anyhow!("The editor refused: {}", error.message))
    }

    pub async fn patiently<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let silent = "The editor did not answer. It may be suspended, or waiting for a key.";
        let result = self.gone.run_until_cancelled(timeout(PATIENCE, work)).await;
        result.context("The editor has closed.")?.ok().context(silent)
    }

    /// A file opens in the editor, a web address in the browser. If it does not, the user is told where it is.
    pub async fn show(&self, uri: Url, take_focus: bool, cursor: Option<Position>) {
        let place = uri.to_file_path().ok().filter(|_| uri.scheme() == "file");
        let (external, take_focus) = (Some(place.is_none()), Some(take_focus));
        let place = place.map_or(uri.to_string(), |path| path.display().to_string());
        let shown = self.ask::<ShowDocumentRequest>(ShowDocumentParams {
            uri,
            external,
            take_focus,
            selection: cursor.map(|at| Range { start: at, end: at }),
        });
        if !shown.await.is_ok_and(|result| result.success) {
            self.tell(MessageType::Info, &format!("Open {place}"));
        }
    }

    /// Sends one change of a workspace edit. The inner error is the editor's reason for not making it.
    pub async fn apply(&self, change: Value) -> Result<Result<(), String>> {
        let params = json!({"label": "WorkDSH", "edit": {"documentChanges": [change]}});
        let answer = self.ask::<ApplyWorkspaceEditRequest>(serde_json::from_value(params)?).await?;
        Ok(if answer.applied {
            Ok(())
        } else {
            Err(answer.failure_reason.unwrap_or("it gave no reason".into()))
        })
    }

    /// Edits this version of a buffer, and waits for the change that shows a text of which `is_done` holds.
    pub async fn edit(
        &self,
        buffer: &Buffer,
        splices: Vec<Splice>,
        is_done: impl Fn(&Rope) -> bool,
    ) -> Result<Edited> {
        self.buffers.look(&buffer.uri, |buffer| buffer.expecting = true);
        let edited = self.confirmed_edit(buffer, splices, is_done).await;
        self.buffers.look(&buffer.uri, |buffer| buffer.expecting = false);
        edited
    }

    async fn confirmed_edit(
        &self,
        buffer @ Buffer { uri, text, version, .. }: &Buffer,
        splices: Vec<Splice>,
        is_done: impl Fn(&Rope) -> bool,
    ) -> Result<Edited> {
        let edits: Vec<_> =
            splices.into_iter().map(|splice| self.encoding().edit(text, splice)).collect();
        let answer = self
            .apply(json!({"textDocument": {"uri": uri, "version": version}, "edits": edits}))
            .await?;
        let now = || self.buffers.get(uri);
        let moved = self.buffers.moved_on(buffer);
        if let Err(reason) = answer {
            if timeout(REPORT_DELAY * 3, moved).await.is_err() {
                bail!(Refusal(reason.to_string()));
            }
            return Ok(Edited::Refused);
        }
        self.patiently(moved).await.context("The edit was not confirmed")?;
        // One edit may be reported in several parts.
        let done = self.buffers.until(|| now().filter(|now| is_done(&now.text)));
        Ok(match timeout(REPORT_DELAY, done).await {
            Ok(_) => Edited::Exactly,
            Err(_) => now().map_or(Edited::Refused, |now| Edited::Perhaps(now.text)),
        })
    }
}

/// The editor said no to an edit although its buffer had not changed, so trying again is of no use.
#[derive(Debug, thiserror::Error)]
#[error("The editor refused the edit: {0}.")]
pub struct Refusal(String);
