//! `workdsh.chat` and `workdsh.complete`.

use anyhow::{Context, Result};
use journal::SessionId;
use project::{Input, Submitted};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use url::Url;

use super::Call;
use crate::chat::{Entry, add_prompt, draft};

#[derive(Deserialize)]
struct Arguments {
    send: Option<Url>,
    text: Option<String>,
}

pub async fn chat(call: Call) -> Result<Value> {
    if let Some(uri) = call.arguments::<Arguments>()?.send {
        return send(call, uri).await;
    }
    let session = match call.text().map(SessionId::from).or(call.session.clone()) {
        Some(id) => call.project.background(move |project| project.session(Some(&id))).await?.id,
        None => SessionId::random(),
    };
    let buffers = &call.server.link.buffers;
    let mut open = buffers.all().into_iter().map(|buffer| buffer.path);
    let open = open.find(|path| call.project.chat_session(path).as_ref() == Some(&session));
    let path = open.map_or_else(|| call.project.chat_path(&session), Ok)?;
    if buffers.find(&path).is_none() {
        let (written, result) = oneshot::channel();
        call.server.follow_chat(call.project.clone(), session.clone(), path.clone(), Some(written));
        result.await??;
    }
    let text = match buffers.find(&path) {
        Some(buffer) => buffer.text,
        None => files::read_text(&path)?.into(),
    };
    // Where the next message goes: before the last line end.
    let last_line =
        call.server.link.encoding().line_range(&text, text.len_lines().saturating_sub(2) as u32);
    call.open(buffers.uri(&path), Some(last_line.end));
    Ok(json!({"uri": buffers.uri(&path), "session": session}))
}

async fn send(call: Call, uri: Url) -> Result<Value> {
    let no_chat = "This is not an open chat file. The command workdsh.chat opens one.";
    let buffer = call.server.link.buffers.get(&uri).context(no_chat)?;
    let (project, session) = call.server.chat_of(&buffer.path).context(no_chat)?;
    add_prompt(&call.server.link, &buffer).await?;
    let text = draft(&call.server.link.buffers.get(&uri).context(no_chat)?.text)?;
    let chat = call.server.follow_chat(project.clone(), session.clone(), buffer.path, None);
    let (moved, has_moved) = oneshot::channel();
    chat.send(Entry::Sent(text.clone(), moved)).ok();
    has_moved.await.context("The message was not sent.")?;

    let input = Input { text: text.replace("\r\n", "\n"), ..Input::default() };
    let id = session.clone();
    let submitted = project.background(move |project| project.submit_in_chat(id, input)).await;
    tokio::spawn(async move {
        let reply = match submitted {
            Ok(Submitted::Started(_) | Submitted::Steered(_)) => return,
            Ok(Submitted::Command(work)) => work.await,
            Err(error) => Err(error),
        };
        chat.send(Entry::Reply(reply.unwrap_or_else(|error| format!("{error:#}")))).ok();
    });
    Ok(json!({"uri": uri, "session": session}))
}

pub async fn complete(call: Call) -> Result<Value> {
    let text = call.text().or(call.arguments::<Arguments>()?.text).unwrap_or_default();
    call.project.background(move |project| Ok(json!(project.complete(&text)))).await
}
