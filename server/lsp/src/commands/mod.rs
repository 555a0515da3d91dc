//! `workspace/executeCommand`. Each command takes one object, as plugins send, or text, as Helix users type.

mod answer;
mod changes;
mod chat;
mod knowledge;
mod model;
mod run;
mod sessions;

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use journal::SessionId;
use project::Project;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tower_lsp_server::gen_lsp_types::{ExecuteCommandParams, MessageType, Position};
use tower_lsp_server::jsonrpc;
use url::Url;

use crate::server::Server;

/// LSP's code for a request that was understood, and failed.
const REQUEST_FAILED: i64 = -32803;

macro_rules! commands {
    ($($name:literal => $run:path,)*) => {
        pub const NAMES: &[&str] = &[$($name),*];

        async fn dispatch(name: &str, call: Call) -> Result<Value> {
            match name {
                $($name => $run(call).await,)*
                _ => bail!("There is no command {name}."),
            }
        }
    };
}

commands! {
    "workdsh.run" => run::run,
    "workdsh.chat" => chat::chat,
    "workdsh.answer" => answer::answer,
    "workdsh.cancel" => run::cancel,
    "workdsh.resume" => run::resume,
    "workdsh.review" => changes::review,
    "workdsh.undo" => changes::undo,
    "workdsh.model" => model::model,
    "workdsh.sessions" => sessions::sessions,
    "workdsh.events" => sessions::events,
    "workdsh.complete" => chat::complete,
    "workdsh.dashboard" => dashboard,
    "workdsh.search" => knowledge::search,
    "workdsh.page" => knowledge::page,
    "workdsh.forge.status" => knowledge::status,
    "workdsh.forge.run" => knowledge::run,
    "workdsh.forge.retry" => knowledge::retry,
    "workdsh.forge.forget" => knowledge::forget,
}

pub struct Call {
    server: Arc<Server>,
    project: Arc<Project>,
    uri: Option<Url>,
    /// Only if the caller named one.
    session: Option<SessionId>,
    /// What the user typed, which may be nothing. With an object, there is none.
    typed: Option<String>,
    show: Option<bool>,
    object: Value,
}

#[derive(Deserialize)]
struct Shared {
    uri: Option<Url>,
    /// A chat file, which chooses the folder too.
    send: Option<Url>,
    session: Option<SessionId>,
    show: Option<bool>,
}

pub async fn execute(server: &Arc<Server>, params: ExecuteCommandParams) -> jsonrpc::Result<Value> {
    let result = async {
        let call = Call::new(server, params.arguments.unwrap_or_default())?;
        // In a task of its own, an undo is not left half done when the editor stops waiting.
        tokio::spawn(async move { dispatch(&params.command, call).await }).await?
    };
    result.await.map_err(|error| {
        let message = format!("{error:#}");
        // Helix only logs a failed command.
        server.tell_plain(MessageType::Error, &message);
        jsonrpc::Error { code: REQUEST_FAILED.into(), message: message.into(), data: None }
    })
}

impl Call {
    fn new(server: &Arc<Server>, arguments: Vec<Value>) -> Result<Self> {
        let (objects, words): (Vec<_>, Vec<_>) =
            arguments.into_iter().filter(|it| !it.is_null()).partition(Value::is_object);
        let words =
            words.iter().map(|word| word.as_str().map_or_else(|| word.to_string(), str::to_owned));
        let typed = words.collect::<Vec<_>>().join(" ").trim().to_owned();
        let typed = (objects.is_empty() || !typed.is_empty()).then_some(typed);
        let object = objects.into_iter().next().unwrap_or(json!({}));
        let Shared { uri, send, session, show } = parse(&object)?;
        let uri = send.or(uri);
        Ok(Self {
            server: server.clone(),
            project: server.project(uri.as_ref())?,
            uri,
            session,
            typed,
            show,
            object,
        })
    }

    fn arguments<T: DeserializeOwned>(&self) -> Result<T> {
        parse(&self.object)
    }

    /// The typed text, if there is any.
    fn text(&self) -> Option<String> {
        self.typed.clone().filter(|text| !text.is_empty())
    }

    /// The session named, else the one that runs. With none, `project` takes the latest.
    fn session(&self) -> Option<SessionId> {
        self.session.clone().or_else(|| self.project.running().pop())
    }

    /// For a command whose text is a session's id.
    fn typed_session(&self) -> Option<SessionId> {
        self.text().map(SessionId::from).or_else(|| self.session())
    }

    /// Whether to show the result, since a client with no plugin drops it.
    fn is_plain(&self) -> bool {
        self.show.unwrap_or(!self.server.link.plugin().events && self.typed.is_some())
    }

    fn tell(&self, text: &str) {
        self.server.tell_plain(MessageType::Info, text);
    }

    fn open(&self, uri: Url, cursor: Option<Position>) {
        if self.show != Some(false) {
            let link = self.server.link.clone();
            tokio::spawn(async move { link.show(uri, true, cursor).await });
        }
    }
}

fn parse<T: DeserializeOwned>(object: &Value) -> Result<T> {
    serde_path_to_error::deserialize(object).context("The command's argument is wrong")
}

async fn dashboard(call: Call) -> Result<Value> {
    let start = || (call.server.dashboard)(call.project.clone());
    let url = call.server.dashboard_url.get_or_try_init(start).await?;
    call.tell(url);
    call.open(url.parse()?, None);
    Ok(json!({"url": url}))
}
