//! Sends a request until it succeeds or cannot.

use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use journal::Reply;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, Method, Response};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value, json};
use tokio::sync::OnceCell;
use tokio::time::{sleep, timeout};
use url::Url;

use crate::body::{self, Dialect};
use crate::draft::{Draft, MAX_REPLY_BYTES};
use crate::error::{Fault, Kind, retry_after};
use crate::http::read_up_to;
use crate::{
    Error, Message, Progress, Provider, Request, ToolSpec, http_client, ollama, root_cause, stream,
};

const USUAL_WINDOW: usize = 128_000;

#[derive(Clone, Debug)]
pub struct Endpoint {
    pub provider: &'static Provider,
    pub base_url: Url,
    pub api_key: Option<SecretString>,
    pub name: String,
    pub context_window: Option<usize>,
    /// How long a request may make no progress.
    pub stall_timeout: Duration,
    pub max_retries: u32,
    /// The user's own fields for the request's body, such as `temperature`.
    pub extra: Map<String, Value>,
}

impl Endpoint {
    /// The base URL as people may see it: without a password or a query, which may hold a key.
    pub fn address(&self) -> String {
        format!("{}{}", self.base_url.origin().ascii_serialization(), self.base_path())
    }

    /// Users paste the address with a final slash, or with the route, as often as without.
    pub(crate) fn base_path(&self) -> &str {
        self.base_url.path().trim_end_matches('/').trim_end_matches("/chat/completions")
    }
}

pub struct Model {
    endpoint: Endpoint,
    client: OnceLock<reqwest::Result<Client>>,
    dialect: Mutex<Dialect>,
    served_window: OnceCell<Option<usize>>,
}

impl Model {
    pub fn new(endpoint: Endpoint) -> Self {
        let dialect = Mutex::new(Dialect::of(&endpoint));
        Self { endpoint, client: OnceLock::new(), dialect, served_window: OnceCell::new() }
    }

    pub fn name(&self) -> &str {
        &self.endpoint.name
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// The context window, in tokens.
    pub async fn window(&self) -> usize {
        let Endpoint { provider, context_window, stall_timeout, .. } = self.endpoint;
        if provider.name != "ollama" {
            return context_window.or(provider.context_window).unwrap_or(USUAL_WINDOW);
        }
        let asked =
            timeout(stall_timeout, self.served_window.get_or_try_init(|| ollama::window(self)))
                .await;
        let served = asked.ok().and_then(Result::ok).copied().flatten();
        [served, context_window].into_iter().flatten().min().unwrap_or(ollama::DEFAULT_WINDOW)
    }

    /// Returns only a reply that arrived whole. To cancel, drop the future.
    pub async fn complete(
        &self,
        request: Request<'_>,
        progress: &mut (dyn FnMut(Progress<'_>) + Send),
    ) -> Result<Reply, Error> {
        let endpoint = &self.endpoint;
        let mut retries = 0;
        loop {
            let fault = match self
                .attempt(request, progress)
                .await
                .and_then(|draft| draft.into_reply(endpoint))
            {
                Ok(reply) => return Ok(reply),
                Err(fault) => fault,
            };
            match fault.wait(endpoint, retries) {
                Some(wait) if !request.once && retries < endpoint.max_retries => {
                    progress(Progress::Retrying { reason: fault.cause(endpoint), wait });
                    sleep(wait).await;
                    retries += 1;
                }
                _ => return Err(fault.into_error(endpoint, retries)),
            }
        }
    }

    /// Proves the address, the key, the model's name and that it takes tools, for a few dozen tokens. A list of
    /// models would be free, but some providers give it to anyone, and most leave aliases out.
    pub async fn check(&self) -> Result<(), Error> {
        let parameters = json!({"type": "object", "properties": {}});
        let tools = [ToolSpec { name: "ok".into(), description: "Says OK.".into(), parameters }];
        let messages = [Message::User("Say OK.".into())];
        let request = Request {
            messages: &messages,
            tools: &tools,
            max_tokens: Some(16),
            ..Request::default()
        };
        self.attempt(request, &mut |_| {})
            .await
            .map(drop)
            .map_err(|fault| fault.into_error(&self.endpoint, 0))
    }

    async fn attempt(
        &self,
        request: Request<'_>,
        progress: crate::OnProgress<'_>,
    ) -> Result<Draft, Fault> {
        let patience = self.endpoint.stall_timeout;
        let response =
            timeout(patience, self.start(request)).await.map_err(|_| Fault::Stalled)??;
        let content_type = response
            .headers()
            .get(CONTENT_TYPE)
            .and_then(|value| value.to_str().ok())
            .unwrap_or("");
        if content_type.starts_with("text/html") {
            return Err(Fault::WebPage);
        }
        if !content_type.starts_with("application/json") {
            return stream::read(response.bytes_stream(), patience, progress).await;
        }
        let body = timeout(patience, read_up_to(response, MAX_REPLY_BYTES))
            .await
            .map_err(|_| Fault::Stalled)??;
        let mut draft = Draft::default();
        draft.add(&body, progress)?;
        Ok(draft)
    }

    /// Sends the request, and once more in another dialect if the refusal suggests one.
    async fn start(&self, request: Request<'_>) -> Result<Response, Fault> {
        let path = format!("{}/chat/completions", self.endpoint.base_path());
        let send =
            |dialect| self.send(Method::POST, &path, body::write(&self.endpoint, dialect, request));
        let dialect = *self.dialect.lock().unwrap();
        let first = send(dialect).await;
        if let Err(Fault::Status { kind: Kind::Other, message, .. }) = &first
            && let Some(other) = dialect.after(message)
        {
            let second = send(other).await;
            if !matches!(second, Err(Fault::Status { kind: Kind::Other, .. })) {
                *self.dialect.lock().unwrap() = other;
                return second;
            }
        }
        first
    }

    pub(crate) async fn send(
        &self,
        method: Method,
        path: &str,
        json: Vec<u8>,
    ) -> Result<Response, Fault> {
        let mut url = self.endpoint.base_url.clone();
        url.set_path(path);
        let client = self.client.get_or_init(|| http_client(&url));
        let client = client.as_ref().map_err(|error| Fault::Unreachable(root_cause(error)))?;
        let mut request =
            client.request(method, url).header(CONTENT_TYPE, "application/json").body(json);
        if let Some(key) = &self.endpoint.api_key {
            let key = key.expose_secret().trim();
            if !key.chars().all(|c| c == ' ' || c.is_ascii_graphic()) {
                return Err(Fault::KeyNotText);
            }
            request = request.bearer_auth(key);
        }
        let response = request.send().await?;
        if response.status().is_success() {
            return Ok(response);
        }
        let status = response.status().as_u16();
        let wait =
            response.headers().get(RETRY_AFTER).and_then(|value| retry_after(value.to_str().ok()?));
        Err(Fault::status(status, &read_up_to(response, 64 << 10).await.unwrap_or_default(), wait))
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        let fault = if error.is_connect() || error.is_builder() {
            Self::Unreachable
        } else {
            Self::Dropped
        };
        fault(root_cause(&error.without_url()))
    }
}
