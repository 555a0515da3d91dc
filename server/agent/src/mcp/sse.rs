//! The older HTTP transport, which rmcp has dropped: replies come on one event stream, whose first event says where
//! to post requests.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, future};
use reqwest::Client;
use reqwest::header::{ACCEPT, HeaderMap};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;
use sse_stream::{Sse, SseStream};
use url::Url;

pub(super) struct SseTransport {
    client: Client,
    headers: HeaderMap,
    endpoint: Url,
    events: BoxStream<'static, Sse>,
}

impl SseTransport {
    pub async fn open(client: Client, url: &Url, headers: HeaderMap) -> Result<Self> {
        let request =
            client.get(url.clone()).headers(headers.clone()).header(ACCEPT, "text/event-stream");
        let body = request.send().await?.error_for_status()?.bytes_stream();
        // The parser would keep an endless event in memory.
        let unparsed = Arc::new(AtomicUsize::new(0));
        let count = unparsed.clone();
        let body = body.map(move |chunk| match chunk {
            Ok(chunk) if count.fetch_add(chunk.len(), Relaxed) < DEFAULT_MAX_LINE_LENGTH => {
                Ok(chunk)
            }
            _ => Err(io::Error::other("the stream broke")),
        });
        let events =
            SseStream::from_bytes_stream(body).inspect(move |_| unparsed.store(0, Relaxed));
        let mut events = events.scan((), |(), event| future::ready(event.ok())).boxed();

        let first = events.next().await.filter(|first| first.event.as_deref() == Some("endpoint"));
        let endpoint = url.join(
            &first.and_then(|first| first.data).context("it does not speak MCP at this address")?,
        )?;
        ensure!(endpoint.origin() == url.origin(), "it asks for requests to go to another host");
        Ok(Self { client, headers, endpoint, events })
    }
}

impl Transport<RoleClient> for SseTransport {
    type Error = reqwest::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = reqwest::Result<()>> + Send + 'static {
        let request =
            self.client.post(self.endpoint.clone()).headers(self.headers.clone()).json(&message);
        async move { request.send().await?.error_for_status().map(drop) }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            if let Ok(message) =
                serde_json::from_str(&self.events.next().await?.data.unwrap_or_default())
            {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> reqwest::Result<()> {
        Ok(())
    }
}
