//! `didOpen`, `didChange`, `didSave` and `didClose`.

use std::sync::Arc;

use tokio::time::Instant;
use tower_lsp_server::gen_lsp_types::TextDocumentContentChangeEvent::{
    TextDocumentContentChangePartial as Partial, TextDocumentContentChangeWholeDocument as Whole,
};
use tower_lsp_server::gen_lsp_types::{
    DidChangeTextDocumentParams, DidSaveTextDocumentParams, TextDocumentItem,
};
use url::Url;

use crate::buffer::Buffer;
use crate::buffers::file_of;
use crate::marks::Topic;
use crate::server::Server;

pub fn open(server: &Arc<Server>, TextDocumentItem { uri, version, text, .. }: TextDocumentItem) {
    // A file with no folder gets its project here.
    let project = server.project(Some(&uri)).inspect_err(|error| server.link.complain(error));
    let buffer = match (file_of(&uri), project) {
        (Some(path), _) => Buffer::of_file(uri, path, &text, version),
        (None, Ok(project)) => {
            // The agent needs a path to name it by, and one in the workspace needs no question.
            let name = uri.path().replace(|c: char| !c.is_alphanumeric() && !"-.".contains(c), "_");
            let path = project.root().join(format!("[unnamed {name}]"));
            Buffer::unnamed(uri, path, &text, version)
        }
        (None, Err(_)) => return,
    };
    // While a turn runs, it is more likely the agent that opens a file, in the background.
    if server.turns.lock().unwrap().running.is_empty() || !server.link.plugin().files {
        server.user_is_at(&buffer.uri, 0);
    }
    server.link.buffers.insert(buffer.clone());
    server.mark_questions();
    server.mark_stale_citations();
    if let Some((project, session)) = server.chat_of(&buffer.path) {
        server.follow_chat(project, session, buffer.path, None);
    }
}

pub fn change(server: &Server, params: DidChangeTextDocumentParams) {
    let encoding = server.link.encoding();
    let mut line = 0;
    let changed =
        server.link.buffers.change(&params.text_document.text_document_identifier.uri, |buffer| {
            for change in params.content_changes {
                match change {
                    Partial(change) => {
                        line = change.range.start.line;
                        encoding.apply(&mut buffer.text, change.range, &change.text);
                    }
                    Whole(change) => buffer.text = change.text.into(),
                }
            }
            buffer.version = params.text_document.version;
            buffer.changed();
            if buffer.edited_by.is_some() && !buffer.expecting && buffer.is_unchanged() {
                server.link.buffers.discard_edits(buffer);
            }
            buffer.clone()
        });
    let Some(buffer) = changed else { return };
    if !buffer.expecting {
        server.user_is_at(&buffer.uri, line);
        server.user.lock().unwrap().typed = Some(Instant::now());
    }
    if !buffer.is_behind() {
        server.marks.clear(&Topic::Behind(buffer.uri));
    }
}

pub fn save(
    server: &Arc<Server>,
    DidSaveTextDocumentParams { text_document, text }: DidSaveTextDocumentParams,
) {
    let saved = server.link.buffers.change(&text_document.uri, |buffer| {
        buffer.saved(text.as_deref());
        buffer.uri.clone()
    });
    let Some(uri) = saved else { return };
    server.marks.clear(&Topic::Behind(uri));
    server.mark_stale_citations();
}

pub fn close(server: &Server, uri: &Url) {
    let Some(buffer) = server.link.buffers.remove(uri) else { return };
    if let Some((_, session)) = server.chat_of(&buffer.path) {
        server.chats.lock().unwrap().remove(&session);
    }
    server.marks.clear(&Topic::Behind(buffer.uri.clone()));
    server.marks.clear(&Topic::Citations(buffer.uri));
    server.mark_questions();
}
