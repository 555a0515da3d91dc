//! Asks Ollama which window it really gives a model. It cuts a longer prompt without a word.

use reqwest::Method;
use serde_json::{Value, json};

use crate::Model;
use crate::error::Fault;
use crate::http::read_up_to;

/// What Ollama uses on most machines.
pub(crate) const DEFAULT_WINDOW: usize = 4096;

/// `None` if the server does not say; an error if it is worth asking again.
pub(crate) async fn window(model: &Model) -> Result<Option<usize>, Fault> {
    let running = match call(model, Method::GET, "ps", Vec::new()).await {
        Ok(running) if running["models"].is_array() => running,
        Ok(_) | Err(Fault::Status { status: 400..500, .. }) => return Ok(None),
        Err(fault) => return Err(fault),
    };
    if let Some(window) = find(&running, model.name()) {
        return Ok(Some(window));
    }
    // The window is settled when the model loads, which a request without a prompt makes it do.
    call(model, Method::POST, "generate", json!({"model": model.name()}).to_string().into())
        .await?;
    Ok(find(&call(model, Method::GET, "ps", Vec::new()).await?, model.name()))
}

async fn call(model: &Model, method: Method, route: &str, body: Vec<u8>) -> Result<Value, Fault> {
    let path = format!("{}/api/{route}", model.endpoint().base_path().trim_end_matches("/v1"));
    let body = read_up_to(model.send(method, &path, body).await?, 1 << 20).await?;
    Ok(serde_json::from_slice(&body).unwrap_or_default())
}

fn find(running: &Value, name: &str) -> Option<usize> {
    let short = |name: &str| name.to_lowercase().trim_end_matches(":latest").to_owned();
    let is_ours = |entry: &&Value| entry["name"].as_str().map(short) == Some(short(name));
    let window = running["models"].as_array()?.iter().find(is_ours)?["context_length"].as_u64()?;
    usize::try_from(window).ok().filter(|&window| window > 0)
}
