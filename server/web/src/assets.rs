//! The page's files, which are inside the executable.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse, Response};

macro_rules! embed {
    ($($kind:literal: $($name:literal)*;)*) => {
        &[$($(($name, $kind, include_bytes!(concat!("../assets/", $name))),)*)*]
    };
}

const FILES: &[(&str, &str, &[u8])] = embed! {
    "text/javascript; charset=utf-8":
        "api.js" "batch.js" "changes.js" "composer.js" "dom.js" "forge.js" "format.js" "links.js"
        "list.js" "main.js" "prose.js" "question.js" "session.js" "standing.js" "tasks.js"
        "transcript.js" "usage.js" "wiki.js";
    "text/css; charset=utf-8": "base.css" "frame.css" "prose.css" "reports.css" "tasks.css" "transcript.css";
    "font/woff2": "fonts/inter.woff2" "fonts/jetbrains-mono.woff2";
    "text/plain; charset=utf-8": "fonts/LICENSE";
    "image/svg+xml": "icon.svg";
};

pub async fn page() -> Html<&'static str> {
    Html(include_str!("../assets/index.html"))
}

pub async fn file(Path(wanted): Path<String>) -> Response {
    match FILES.iter().find(|(name, ..)| *name == wanted) {
        Some(&(_, kind, bytes)) => ([(CONTENT_TYPE, kind)], bytes).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
