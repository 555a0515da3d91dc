//! The HTTP client, set up the same way for models and MCP servers.

use std::time::Duration;

use reqwest::{Client, Response, redirect};
use url::{Host, Url};

/// A client for the server at `url`, and for no other: a redirect elsewhere would take keys and code along.
pub fn http_client(url: &Url) -> reqwest::Result<Client> {
    // Fails only when it is installed already.
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but starts at once")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let origin = url.origin();
    let same_origin = redirect::Policy::custom(move |next| {
        if next.url().origin() == origin && next.previous().len() < 5 {
            next.follow()
        } else {
            next.stop()
        }
    });
    let mut builder = Client::builder()
        .user_agent(concat!("workdsh/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(20))
        .redirect(same_origin);
    if url.scheme() == "http" {
        // Reading the system's certificates takes longer than all the rest of a launch.
        builder = builder.tls_certs_only([]);
    }
    if is_local(url) {
        builder = builder.no_proxy();
    }
    builder.build()
}

pub(crate) fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        None => false,
    }
}

/// The innermost cause, such as "Connection refused". The outer ones say little, and quote URLs that may hold a key.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

/// The body, or its start if it is longer than `limit`.
pub(crate) async fn read_up_to(mut response: Response, limit: usize) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
