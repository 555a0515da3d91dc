//! Showing Markdown to a user who has no chat open: a message if it is one short line, else a document.

use std::sync::Arc;
use std::time::Duration;

use journal::Outcome;
use tower_lsp_server::gen_lsp_types::MessageType;

use crate::buffers::uri_of;
use crate::server::Server;

/// With the server's name before it, this fits the status line of a usual terminal.
const MAX_LINE_CHARS: usize = 100;

/// Helix moves the focus to whatever is opened, where the user's next keys would be taken for commands.
const TYPING_PAUSE: Duration = Duration::from_secs(3);

impl Server {
    /// For an answer that arrives by itself, while the user may be doing something else.
    pub async fn answer(self: Arc<Self>, outcome: Outcome, text: String) {
        let kind = match outcome {
            Outcome::Done | Outcome::Cancelled => MessageType::Info,
            Outcome::Limit | Outcome::Question => MessageType::Warning,
            Outcome::Failed => MessageType::Error,
        };
        let text = Some(text.trim()).filter(|text| !text.is_empty()).unwrap_or("Done.");
        if is_short(text) || outcome != Outcome::Done && !text.contains('\n') {
            return self.link.tell(kind, text);
        }
        self.link.tell(kind, &project::one_line(text));
        while let Some(pause) = self.user().typed.map(|typed| typed + TYPING_PAUSE)
            && pause > tokio::time::Instant::now()
            && !self.link.plugin().events
        {
            tokio::time::sleep_until(pause).await;
        }
        self.show_document("answer", text.into());
    }

    /// For the answer to a command that the user has just given.
    pub fn reply(self: &Arc<Self>, name: &'static str, text: String) {
        if is_short(text.trim()) {
            self.link.tell(MessageType::Info, &text);
        } else {
            self.show_document(name, text);
        }
    }

    /// Beside the user's own file, which stays in view.
    pub fn show_document(self: &Arc<Self>, name: &'static str, text: String) {
        let (host, link) = (self.host.clone(), self.link.clone());
        tokio::spawn(async move {
            match files::blocking(move || host.write_document(name, &text)).await {
                Ok(path) => link.show(uri_of(&path), false, None).await,
                Err(error) => link.complain(&error),
            }
        });
    }
}

fn is_short(text: &str) -> bool {
    !text.contains('\n') && text.chars().nth(MAX_LINE_CHARS).is_none()
}
