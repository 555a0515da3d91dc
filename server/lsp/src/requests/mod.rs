//! What the editor sends. All handlers share one task and start in order, so none may block, and a change to a
//! buffer is applied before the first `await`.

mod code_action;
mod completion;
mod hover;
mod initialize;
mod symbol;
mod sync;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use tower_lsp_server::LanguageServer;
use tower_lsp_server::gen_lsp_types::*;
use tower_lsp_server::jsonrpc::Result;

use crate::commands;
use crate::progress::Progress;
use crate::server::Server;

pub struct Handlers(pub Arc<Server>);

impl LanguageServer for Handlers {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        Ok(initialize::initialize(&self.0, params))
    }

    async fn shutdown(&self) -> Result<()> {
        self.0.shut_down.store(true, Ordering::Relaxed);
        // An editor may kill its servers right after asking.
        for project in self.0.folders.projects() {
            project.cancel(None);
        }
        Ok(())
    }

    async fn initialized(&self, _: InitializedParams) {
        self.0.link.start();
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        initialize::change_folders(&self.0, params.event);
    }

    /// The settings are in WorkDSH's own files.
    async fn did_change_configuration(&self, _: DidChangeConfigurationParams) {}

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        sync::open(&self.0, params.text_document);
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        sync::change(&self.0, params);
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        sync::save(&self.0, params);
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        sync::close(&self.0, &params.text_document.uri);
    }

    async fn code_action(
        &self,
        params: CodeActionParams,
    ) -> Result<Option<Vec<CodeActionResponse>>> {
        Ok(code_action::code_action(&self.0, &params))
    }

    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        Ok(completion::completion(&self.0, params.text_document_position_params).await)
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        Ok(hover::hover(&self.0, &params.text_document_position_params))
    }

    async fn symbol(
        &self,
        params: WorkspaceSymbolParams,
    ) -> Result<Option<WorkspaceSymbolResponse>> {
        Ok(Some(symbol::symbol(&self.0, &params.query).await))
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<LspAny>> {
        commands::execute(&self.0, params).await.map(Some)
    }
}

impl Handlers {
    pub async fn cancel_progress(&self, params: WorkDoneProgressCancelParams) {
        if let Some(session) = Progress::session(&params.token) {
            self.0.folders.projects().iter().for_each(|project| _ = project.cancel(Some(&session)));
        }
    }
}
