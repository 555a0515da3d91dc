//! What the server knows.

use std::collections::HashMap;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use journal::SessionId;
use project::{Host, Project};
use tokio::time::Instant;
use tower_lsp_server::Client;
use url::Url;

use crate::chat::Chat;
use crate::events::Turns;
use crate::folders::Folders;
use crate::link::Link;
use crate::marks::Marks;

/// Starts the web page in this process, and gives its address.
pub type Dashboard = fn(Arc<Project>) -> Pin<Box<dyn Future<Output = Result<String>> + Send>>;

pub struct Server {
    pub host: Arc<Host>,
    pub link: Arc<Link>,
    pub folders: Folders,
    pub marks: Marks,
    pub turns: Mutex<Turns>,
    pub chats: Mutex<HashMap<SessionId, Chat>>,
    pub user: Mutex<User>,
    pub dashboard: Dashboard,
    pub dashboard_url: tokio::sync::OnceCell<String>,
    pub checking_pages: Mutex<()>,
    pub shut_down: AtomicBool,
}

/// LSP does not say where the user is. This is the best guess.
#[derive(Clone, Default)]
pub struct User {
    /// The buffer and line of the last opening, typing or code action.
    pub place: Option<(Url, u32)>,
    pub typed: Option<Instant>,
}

impl Server {
    pub fn new(
        client: Client,
        host: Arc<Host>,
        workspace: Option<PathBuf>,
        dashboard: Dashboard,
    ) -> Arc<Self> {
        let link = Arc::new(Link::new(client));
        let (folders, marks) = (Folders::new(workspace), Marks::new(link.clone()));
        let (turns, chats, user, dashboard_url, checking_pages, shut_down) = Default::default();
        let server = Arc::new(Self {
            host,
            link,
            folders,
            marks,
            turns,
            chats,
            user,
            dashboard,
            dashboard_url,
            checking_pages,
            shut_down,
        });
        tokio::spawn(server.clone().draw_events(server.host.subscribe()));
        server
    }

    pub fn user(&self) -> User {
        self.user.lock().unwrap().clone()
    }

    pub fn user_is_at(&self, uri: &Url, line: u32) {
        self.user.lock().unwrap().place = Some((uri.clone(), line));
    }
}
