//! `textDocument/completion`: `/command` and `@path`, in a chat file only.

use tower_lsp_server::gen_lsp_types::{
    CompletionItem, CompletionItemKind, CompletionItemTextEdit, CompletionList, CompletionResponse,
    Range, TextDocumentPositionParams, TextEdit,
};

use crate::chat::Layout;
use crate::server::Server;

pub async fn completion(
    server: &Server,
    params: TextDocumentPositionParams,
) -> Option<CompletionResponse> {
    let buffer = server.link.buffers.get(&params.text_document.uri)?;
    let (project, _) = server.chat_of(&buffer.path)?;
    let (encoding, text) = (server.link.encoding(), &buffer.text);
    let cursor = encoding.index(text, params.position);
    let start = text.byte_to_char(Layout::of(text).map_or(0, |layout| layout.draft.start));
    let typed = (start <= cursor).then(|| text.slice(start..cursor).to_string())?;
    let word = typed.chars().rev().take_while(|c| !c.is_whitespace()).count();
    let range = Range { start: encoding.position(text, cursor - word), end: params.position };
    let filter = text.slice(cursor - word..cursor).to_string();

    let completions = project.background(move |project| Ok(project.complete(&typed))).await.ok()?;
    let items = completions.into_iter().enumerate().map(|(rank, completion)| CompletionItem {
        kind: Some(if filter.starts_with('@') {
            CompletionItemKind::File
        } else {
            CompletionItemKind::Keyword
        }),
        detail: Some(completion.detail).filter(|detail| !detail.is_empty()),
        sort_text: Some(format!("{rank:03}")),
        text_edit: Some(CompletionItemTextEdit::TextEdit(TextEdit {
            range,
            new_text: completion.text.clone(),
        })),
        label: completion.text,
        ..CompletionItem::default()
    });
    let list =
        CompletionList { is_incomplete: true, items: items.collect(), ..CompletionList::default() };
    Some(CompletionResponse::CompletionList(list))
}
