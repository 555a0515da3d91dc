//! `workdsh.run`, `workdsh.cancel` and `workdsh.resume`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use journal::Outcome;
use project::{Asking, Focus, Input, MAX_TASK_BYTES, Submitted};
use ropey::Rope;
use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp_server::gen_lsp_types::{Diagnostic, Position, Range};
use url::Url;

use super::Call;
use crate::buffer::BOM;
use crate::editor::problems;

/// What the agent is shown on each side of a cursor.
const CONTEXT_LINES: usize = 15;
const CONTEXT_CHARS: usize = 2000;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    task: String,
    range: Option<Range>,
    /// In place of `uri` and `range`, as Helix can give them: a buffer's name, and lines from 1.
    file: Option<PathBuf>,
    lines: Option<(u32, u32)>,
    diagnostics: Vec<Diagnostic>,
    model: Option<String>,
}

pub async fn run(call: Call) -> Result<Value> {
    let Arguments { task, range, file, lines, diagnostics, model } = call.arguments()?;
    let text = call.text().unwrap_or(task);
    ensure!(
        !text.trim().is_empty(),
        "The task is empty. Give it as text in quotes, or open a chat with workdsh.chat."
    );
    // Typed text has no other way to reach a running turn.
    let session = if call.typed.is_some() { call.session() } else { call.session.clone() };
    let uri = call.uri.clone().or_else(|| buffer_named(&call, &file?));
    let range = range.or(lines.map(range_of_lines)).filter(|_| uri.is_some());
    if let Some((uri, range)) = uri.as_ref().zip(range) {
        call.server.user_is_at(uri, range.start.line);
    }
    let uri =
        uri.or_else(|| last_file(&call).filter(|_| call.typed.is_some() && session.is_none()));
    let focus = uri
        .and_then(|uri| focus(&call, &uri, range))
        .map(|focus| Focus { problems: problems(&diagnostics), ..focus });
    let input = Input { text, session: session.clone(), focus, model, ..Input::default() };
    match call.project.background(|project| project.submit(input)).await? {
        Submitted::Started(session) => Ok(json!({"session": session})),
        Submitted::Steered(session) => {
            call.tell("The running task gets your message at its next step.");
            Ok(json!({"session": session}))
        }
        Submitted::Command(work) => {
            let answer = json!({"session": session});
            tokio::spawn(async move {
                let (server, result) = (&call.server, work.await);
                match result {
                    _ if server.link.plugin().events => {
                        let text = result.unwrap_or_else(|error| format!("{error:#}"));
                        server.send_event(
                            &call.project,
                            json!({"type": "command_reply", "session": session, "text": text}),
                        );
                    }
                    Ok(text) => server.reply("reply", text),
                    Err(error) => {
                        server.clone().answer(Outcome::Failed, format!("{error:#}")).await
                    }
                }
            });
            Ok(answer)
        }
    }
}

pub async fn cancel(call: Call) -> Result<Value> {
    let session = call.typed_session();
    let named = session.as_ref().filter(|_| call.session.is_some() || call.text().is_some());
    if !call.project.cancel(named) {
        call.tell("No task is running here.");
        return Ok(json!({"session": null}));
    }
    Ok(json!({"session": session}))
}

pub async fn resume(call: Call) -> Result<Value> {
    let (session, Arguments { model, .. }) = (call.typed_session(), call.arguments()?);
    let session = call
        .project
        .background(move |project| project.resume(session.as_ref(), model, Asking::User));
    Ok(json!({"session": session.await?}))
}

/// Helix names a buffer from its working folder or from `~`. That folder is usually the one it was started in.
fn buffer_named(call: &Call, name: &Path) -> Option<Url> {
    let name = name.strip_prefix("~").unwrap_or(name);
    let likely = std::env::var_os("PWD").map(|folder| Path::new(&folder).join(name));
    let open = call.server.link.buffers.all().into_iter();
    open.filter_map(|buffer| Some((buffer.uri.to_file_path().ok()?, buffer.uri)))
        .filter(|(path, _)| path.ends_with(name))
        .min_by_key(|(path, _)| (Some(path) != likely.as_ref(), path.components().count()))
        .map(|(_, uri)| uri)
}

/// One line is taken for a cursor.
fn range_of_lines((first, last): (u32, u32)) -> Range {
    let start = Position { line: first.saturating_sub(1), character: 0 };
    Range { start, end: if last > first { Position { line: last, character: 0 } } else { start } }
}

/// The project's file that the user was last in, if it is still open. A chat or an answer is none.
fn last_file(call: &Call) -> Option<Url> {
    let buffer = call.server.link.buffers.get(&call.server.user().place?.0)?;
    let inside = buffer.path.strip_prefix(call.project.root()).ok()?;
    (!inside.starts_with(".dsh")).then_some(buffer.uri)
}

fn focus(call: &Call, uri: &Url, range: Option<Range>) -> Option<Focus> {
    let link = &call.server.link;
    let path = link.buffers.path(uri).filter(|path| !path.is_dir())?;
    let text = link.buffers.get(uri).map(|buffer| buffer.text);
    let text = text.or_else(|| range.and_then(|_| files::read_text(&path).ok()).map(Rope::from));
    let (Some(text), Some(range)) = (text, range) else {
        return Some(Focus { path, ..Focus::default() });
    };

    let mut shown = link.encoding().indices(&text, range);
    let line = text.char_to_line(shown.start);
    // Helix's cursor is a selection of one character.
    let is_cursor = shown.len() <= 1;
    if is_cursor {
        let start = text.line_to_char(line.saturating_sub(CONTEXT_LINES));
        let end = text.line_to_char(text.len_lines().min(line + CONTEXT_LINES + 1));
        shown = start.max(shown.start.saturating_sub(CONTEXT_CHARS))
            ..end.min(shown.end + CONTEXT_CHARS);
    }
    shown.end = shown.end.min(shown.start + MAX_TASK_BYTES);
    let number = |index| text.char_to_line(index) as u32 + 1;
    let lines = number(shown.start)..=number(shown.end.saturating_sub(1).max(shown.start));
    let code = text.slice(shown).to_string().trim_start_matches(BOM).replace("\r\n", "\n");
    Some(Focus {
        path,
        excerpt: Some((lines, code)),
        cursor: is_cursor.then_some(line as u32 + 1),
        problems: Vec::new(),
    })
}
