//! Who is let in. The page can run commands, so every request passes here first.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use axum::extract::{Query, Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

use crate::assets;

/// With trusted types required and no policy allowed, the browser parses no string as HTML or script.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

const NO_TOKEN: &str = "Open the whole address that `workdsh web` printed. It holds a token, which is new at every start.";

pub struct Guard {
    port: u16,
    token: String,
}

impl Guard {
    pub fn new(port: u16) -> Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(anyhow::Error::msg)?;
        Ok(Self { port, token: format!("{:032x}", u128::from_le_bytes(bytes)) })
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.port, self.token)
    }

    /// A site that has pointed its own name at loopback sends that name as the host.
    fn is_local(&self, request: &Request) -> bool {
        let host = header(request, HOST).unwrap_or_default();
        let (name, port) = host.split_once(':').unwrap_or((host, "80"));
        let is_own = |origin: &HeaderValue| *origin == format!("http://{host}");
        matches!(name, "127.0.0.1" | "localhost")
            && port == self.port.to_string()
            && request.headers().get_all(ORIGIN).iter().all(is_own)
    }

    fn has_token(&self, request: &Request) -> bool {
        let query =
            Query::<HashMap<String, String>>::try_from_uri(request.uri()).unwrap_or_default();
        let bearer = header(request, AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
        let offered = bearer.or(query.get("token").map(String::as_str)).unwrap_or_default();
        offered.as_bytes().ct_eq(self.token.as_bytes()).into()
    }
}

pub async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let path = request.uri().path();
    let challenge = [(WWW_AUTHENTICATE, "Bearer")];
    let mut response = if !guard.is_local(&request) {
        let advice = "WorkDSH answers only its own page, at the host and port that it printed.";
        (StatusCode::FORBIDDEN, advice).into_response()
    } else if path.starts_with("/assets/") || guard.has_token(&request) {
        next.run(request).await
    } else if path == "/" {
        // A reload comes without the token. The empty page then uses the one that it has stored, or says that it is locked.
        (StatusCode::UNAUTHORIZED, challenge, assets::page().await).into_response()
    } else {
        (StatusCode::UNAUTHORIZED, challenge, NO_TOKEN).into_response()
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn header(request: &Request, name: HeaderName) -> Option<&str> {
    request.headers().get(name)?.to_str().ok()
}
