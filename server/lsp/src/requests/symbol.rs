//! `workspace/symbol`: a full-text picker over the wiki and skills.

use journal::PageKind;
use project::{Hit, one_line};
use tower_lsp_server::gen_lsp_types::{
    BaseSymbolInformation, Location, Range, SymbolInformation, SymbolKind, WorkspaceSymbolResponse,
};

use crate::server::Server;

/// Editors mix these with the language's own symbols, which must not be buried.
const MAX_HITS: usize = 5;
const MIN_QUERY_BYTES: usize = 3;

pub async fn symbol(server: &Server, query: &str) -> WorkspaceSymbolResponse {
    let mut symbols = Vec::new();
    for project in
        server.folders.projects().iter().filter(|_| query.trim().len() >= MIN_QUERY_BYTES)
    {
        let query = query.to_owned();
        let hits = project.background(move |project| project.search(&query, MAX_HITS)).await;
        let hits = hits.inspect_err(|error| tracing::warn!("{error:#}")).unwrap_or_default();
        symbols.extend(hits.into_iter().map(|Hit { kind, title, path, stale, .. }| {
            let label = if kind == PageKind::Skill { "Skill" } else { "Wiki" };
            let name =
                format!("{label}: {}{}", one_line(&title), if stale { " (stale)" } else { "" });
            let uri = server.link.buffers.uri(&project.root().join(path));
            #[expect(deprecated, reason = "the field has no default")]
            SymbolInformation {
                base_symbol_information: BaseSymbolInformation {
                    name,
                    kind: SymbolKind::File,
                    tags: None,
                    container_name: Some("WorkDSH".into()),
                },
                location: Location { uri, range: Range::default() },
                deprecated: None,
            }
        }));
    }
    WorkspaceSymbolResponse::SymbolInformationList(symbols)
}
