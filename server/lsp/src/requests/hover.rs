//! `textDocument/hover`: what the wiki says about this line.

use project::{Citation, one_line, without_links};
use tower_lsp_server::gen_lsp_types::{
    Contents, Hover, MarkupContent, MarkupKind, TextDocumentPositionParams,
};

use crate::buffers::uri_of;
use crate::server::Server;

const MAX_SUMMARY_BYTES: usize = 600;

pub fn hover(server: &Server, params: &TextDocumentPositionParams) -> Option<Hover> {
    let buffer = server.link.buffers.get(&params.text_document.uri)?;
    let project = server.folders.holding(&buffer.path)?;
    let entry = |Citation { page, summary, .. }: &Citation| {
        let (title, summary) = (
            without_links(&one_line(&page.title)),
            without_links(files::clip(summary, MAX_SUMMARY_BYTES)),
        );
        format!("**[{title}](<{}>)**\n\n{summary}", uri_of(&project.root().join(&page.path)))
    };
    let entries: Vec<_> =
        server.pages_citing(&project, &buffer, params.position).iter().map(entry).collect();
    let markup = MarkupContent { kind: MarkupKind::Markdown, value: entries.join("\n\n---\n\n") };
    (!entries.is_empty())
        .then_some(Hover { contents: Contents::MarkupContent(markup), range: None })
}
