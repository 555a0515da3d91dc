//! The server's diagnostics. They work in every client, and no stray key can answer one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use journal::SessionId;
use tower_lsp_server::gen_lsp_types::{
    Diagnostic, DiagnosticSeverity, Message, PublishDiagnosticsNotification,
    PublishDiagnosticsParams,
};
use url::Url;

use crate::buffer::Buffer;
use crate::link::Link;

pub const SOURCE: &str = "workdsh";

#[derive(Clone, PartialEq)]
pub enum Topic {
    /// The session's turn waits for an answer or a save.
    Waiting(SessionId),
    /// The file is newer than this buffer.
    Behind(Url),
    /// This page cites code that has changed.
    Citations(Url),
}

pub struct Marks {
    link: Arc<Link>,
    shown: Mutex<HashMap<Url, Vec<(Topic, Diagnostic)>>>,
}

impl Marks {
    pub fn new(link: Arc<Link>) -> Self {
        Self { link, shown: Mutex::default() }
    }

    /// Replaces all marks of a topic. Each new one is a buffer, a line and a message.
    pub fn set<'a>(
        &self,
        topic: &Topic,
        marks: impl IntoIterator<Item = (&'a Buffer, u32, String)>,
    ) {
        let mut shown = self.shown.lock().unwrap();
        let before = shown.clone();
        shown.values_mut().for_each(|marks| marks.retain(|(about, _)| about != topic));
        for (buffer, line, message) in marks {
            let diagnostic = Diagnostic {
                range: self.link.encoding().line_range(&buffer.text, line),
                severity: Some(DiagnosticSeverity::Warning),
                source: Some(SOURCE.into()),
                message: Message::String(message),
                code: None,
                code_description: None,
                tags: None,
                related_information: None,
                data: None,
            };
            shown.entry(buffer.uri.clone()).or_default().push((topic.clone(), diagnostic));
        }
        for (uri, marks) in shown.iter().filter(|(uri, marks)| before.get(uri) != Some(marks)) {
            let diagnostics = marks.iter().map(|(_, diagnostic)| diagnostic.clone()).collect();
            let params = PublishDiagnosticsParams { uri: uri.clone(), version: None, diagnostics };
            self.link.notify::<PublishDiagnosticsNotification>(params);
        }
        shown.retain(|_, marks| !marks.is_empty());
    }

    pub fn clear(&self, topic: &Topic) {
        self.set(topic, []);
    }
}
