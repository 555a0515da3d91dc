//! Reaching a server, whichever transport and revision of the protocol it speaks.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use rmcp::model::{
    ListToolsRequest, PaginatedRequestParams, PingRequest, ProtocolVersion, SubscriptionFilter,
};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::Value;
use tokio::time::sleep;
use url::Url;

use super::ServerConfig;
use super::handler::Handler;
use super::process::Process;
use super::server::Setup;
use super::sse::SseTransport;

const MAX_PAGES: usize = 1000;
const MAX_TOOLS: usize = 10_000;
pub(super) const DROPPED: &str = "the connection dropped.";

pub(super) type Service = RunningService<RoleClient, Handler>;

#[derive(Clone)]
pub(super) struct Connection {
    pub peer: Peer<RoleClient>,
    pub handler: Handler,
}

/// Leaves a process that it starts in `process`, for the caller to stop even if this future is dropped.
pub(super) async fn open(setup: &Setup, process: &mut Option<Process>) -> Result<Service> {
    let program = match &setup.config {
        config @ ServerConfig { url: Some(url), .. } => return open_remote(url, config).await,
        ServerConfig { command, .. } => command.as_deref().unwrap_or_default(),
    };
    let start = |process: &mut Option<Process>| {
        let (started, pipes) = Process::start(program, setup)?;
        *process = Some(started);
        anyhow::Ok(pipes)
    };
    // Many older servers exit or go silent on the newer greeting, while newer ones refuse the older one properly.
    match Handler::new()
        .serve_with_lifecycle(start(process)?, ClientLifecycleMode::Initialize)
        .await
    {
        Err(refusal @ ClientInitializeError::JsonRpcError(_)) => {
            process.take().expect("just started").stop().await;
            let newer =
                ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
            Ok(Handler::new()
                .serve_with_lifecycle(start(process)?, newer)
                .await
                .map_err(|_| refusal)?)
        }
        other => Ok(other?),
    }
}

async fn open_remote(url: &Url, config: &ServerConfig) -> Result<Service> {
    let client = model::http_client(url)?;
    let mut headers = HeaderMap::new();
    for (name, value) in &config.headers {
        match (HeaderName::try_from(name), HeaderValue::try_from(value.0.trim())) {
            (Ok(name), Ok(value)) => drop(headers.insert(name, value)),
            _ => bail!(
                "the header `{name}` holds a character that HTTP does not allow. Correct `headers`."
            ),
        }
    }
    let sse = async {
        let transport = SseTransport::open(client.clone(), url, headers.clone()).await?;
        anyhow::Ok(
            Handler::new().serve_with_lifecycle(transport, ClientLifecycleMode::Initialize).await?,
        )
    };
    let greet = |lifecycle| {
        let headers = headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
        let options =
            StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
        let transport = StreamableHttpClientTransport::with_client(client.clone(), options);
        Handler::new().serve_with_lifecycle(transport, lifecycle)
    };
    let streamable = async {
        let newer = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        };
        // rmcp falls back only when the newer greeting is refused by the book.
        either(async { Ok(greet(newer).await?) }, async {
            Ok(greet(ClientLifecycleMode::Initialize).await?)
        })
        .await
    };
    if config.suggests_sse() {
        either(sse, streamable).await
    } else {
        either(streamable, sse).await
    }
}

/// The first that works, or the error of the likelier one.
async fn either<T>(
    first: impl Future<Output = Result<T>>,
    second: impl Future<Output = Result<T>>,
) -> Result<T> {
    match Box::pin(first).await {
        Err(error) => Box::pin(second).await.map_err(|_| error),
        works => works,
    }
}

impl Connection {
    /// Every page of the list, as plain JSON: rmcp's own types lose all tools over one that is malformed.
    pub async fn list_tools(&self) -> Result<Vec<Value>> {
        let (mut tools, mut cursor) = (Vec::new(), None);
        for _ in 0..MAX_PAGES {
            let request =
                ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
            let mut page = match self.peer.send_request(request.into()).await {
                Err(ServiceError::McpError(error))
                    if error.code == rmcp::model::ErrorCode::METHOD_NOT_FOUND =>
                {
                    return Ok(tools);
                }
                page => serde_json::to_value(page?)?,
            };
            tools.append(
                page.get_mut("tools").and_then(Value::as_array_mut).unwrap_or(&mut Vec::new()),
            );
            cursor =
                page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()).map(str::to_owned);
            match cursor {
                _ if tools.len() > MAX_TOOLS => break,
                None => return Ok(tools),
                Some(_) => {}
            }
        }
        Err(anyhow!("its list of tools goes on past {MAX_TOOLS} tools or {MAX_PAGES} pages."))
    }

    /// Any answer is a sign of life, even "no such method".
    pub async fn ping(&self, patience: Duration) -> Result<()> {
        // The revision of 2026 has no `ping`, and hand-written servers often ignore it.
        let list = async {
            sleep(if self.is_newer() { Duration::ZERO } else { patience / 2 }).await;
            self.peer.send_request(ListToolsRequest::default().into()).await
        };
        let answer = tokio::select! {
            answer = self.peer.send_request(PingRequest::default().into()), if !self.is_newer() => answer,
            answer = list => answer,
        };
        match answer {
            Ok(_) | Err(ServiceError::McpError(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// From the revision of 2026 on, a server announces changes only to those who subscribe.
    pub async fn subscribe(&self) {
        let changes = |info: std::sync::Arc<rmcp::model::ServerPeerInfo>| {
            info.capabilities.tools.as_ref()?.list_changed
        };
        if self.is_newer()
            && self.peer.peer_info().and_then(changes) == Some(true)
            && let Ok(mut news) =
                self.peer.listen(SubscriptionFilter::builder().tools_list_changed().build()).await
        {
            while let Ok(Some(_)) = news.next().await {
                self.handler.tools_changed.notify_one();
            }
        }
    }

    fn is_newer(&self) -> bool {
        self.peer.peer_info().is_some_and(|info| !info.protocol_version.has_initialize())
    }
}

/// An error of any layer in plain words, and without the URL, which may hold a token.
pub(super) fn explain(error: &(dyn std::error::Error + 'static)) -> String {
    const NO_ENTRY: &str =
        "permission denied. Check the token in `headers`; signing in with OAuth is not supported.";
    match error.downcast_ref() {
        Some(ClientInitializeError::LegacyFallbackFailed { fallback, .. }) => {
            return explain(&**fallback);
        }
        Some(ClientInitializeError::TransportError { error, .. }) => return explain(&*error.error),
        Some(ClientInitializeError::ConnectionClosed(_)) => return DROPPED.into(),
        _ => {}
    }
    match error.downcast_ref() {
        Some(ServiceError::TransportSend(error)) => return explain(&*error.error),
        Some(ServiceError::TransportClosed) => return DROPPED.into(),
        Some(ServiceError::McpError(error)) => return format!("it answered: {}", error.message),
        Some(ServiceError::ResponseTooLarge { .. }) => {
            return "its answer is over 16 MiB. Ask for less.".into();
        }
        _ => {}
    }
    match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(error)) => return explain(error),
        Some(StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_)) => {
            return NO_ENTRY.into();
        }
        Some(StreamableHttpError::UnexpectedServerResponse(answer)) => {
            let refused = answer.starts_with("HTTP 401") || answer.starts_with("HTTP 403");
            return if refused {
                NO_ENTRY.into()
            } else {
                format!("it answered {}. Check `url`.", crate::one_line(answer))
            };
        }
        _ => {}
    }
    match error.downcast_ref::<reqwest::Error>().map(|error| error.status().map(u16::from)) {
        Some(Some(401 | 403)) => NO_ENTRY.into(),
        Some(Some(status)) => format!("it answered HTTP {status}. Check `url`."),
        Some(None) => format!(
            "cannot connect: {}. Start the server, or check `url`.",
            model::root_cause(error)
        ),
        None if error.is::<std::io::Error>() => DROPPED.into(),
        None => files::clip(&error.to_string(), 500).into(),
    }
}
