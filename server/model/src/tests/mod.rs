//! The wire's pure logic. What needs a connection is tested through the executable, in `tests/wire.rs`.

mod assembly;
mod errors;
mod history;

use std::time::Duration;

use crate::{Endpoint, Provider};

fn endpoint(provider: &str) -> Endpoint {
    let provider = Provider::find(provider).unwrap();
    Endpoint {
        provider,
        base_url: provider.base_url.parse().unwrap(),
        api_key: Some("sk-not-a-real-key".into()),
        name: "m".into(),
        context_window: None,
        stall_timeout: Duration::from_secs(300),
        max_retries: 3,
        extra: serde_json::Map::new(),
    }
}
