//! `initialize`, and folders that come and go later.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::json;
use tower_lsp_server::gen_lsp_types::{
    InitializeParams, InitializeResult, RootPath, WorkspaceFolders, WorkspaceFoldersChangeEvent,
};

use crate::buffers::file_of;
use crate::position::Encoding;
use crate::server::Server;
use crate::{commands, lifetime};

pub fn initialize(server: &Arc<Server>, params: InitializeParams) -> InitializeResult {
    let offered = params.capabilities.general.and_then(|general| general.position_encodings);
    let encoding = Encoding::choose(&offered.unwrap_or_default());
    let plugin = params.capabilities.experimental.unwrap_or_default().get("workdsh").cloned();
    let plugin = plugin.and_then(|plugin| serde_json::from_value(plugin).ok()).unwrap_or_default();
    server.link.agreed.set((encoding, plugin)).ok();

    if let Some(editor) = params.process_id {
        let gone = server.link.gone.clone();
        tokio::spawn(async move {
            lifetime::death_of(editor).await;
            gone.cancel();
        });
    }

    #[expect(deprecated, reason = "a client with one folder may send nothing else")]
    let folders: Vec<PathBuf> = match params.workspace_folders_initialize_params.workspace_folders {
        Some(WorkspaceFolders::WorkspaceFolderList(folders)) if !folders.is_empty() => {
            folders.iter().filter_map(|folder| file_of(&folder.uri)).collect()
        }
        _ => match (params.root_uri, params.root_path) {
            (Some(uri), _) => Vec::from_iter(file_of(&uri)),
            (None, Some(RootPath::String(path))) if !path.is_empty() => vec![path.into()],
            _ => Vec::new(),
        },
    };
    add(server, server.folders.given.clone().into_iter().chain(folders));

    let result = json!({
        "serverInfo": {"name": "workdsh", "version": env!("CARGO_PKG_VERSION")},
        "capabilities": {
            "positionEncoding": encoding.kind(),
            "textDocumentSync": {"openClose": true, "change": 2, "save": {"includeText": true}},
            "codeActionProvider": true,
            "hoverProvider": true,
            "workspaceSymbolProvider": true,
            "completionProvider": {"triggerCharacters": ["@", "/"]},
            "executeCommandProvider": {"commands": commands::NAMES},
            "workspace": {"workspaceFolders": {"supported": true, "changeNotifications": true}},
        },
    });
    serde_json::from_value(result).expect("these are valid capabilities")
}

pub fn change_folders(server: &Server, event: WorkspaceFoldersChangeEvent) {
    for folder in event.removed.iter().filter_map(|folder| file_of(&folder.uri)) {
        server.remove_folder(&folder);
    }
    add(server, event.added.iter().filter_map(|folder| file_of(&folder.uri)));
}

fn add(server: &Server, folders: impl Iterator<Item = PathBuf>) {
    for error in folders.filter_map(|folder| server.add_folder(&folder).err()) {
        server.link.complain(&error);
    }
}
