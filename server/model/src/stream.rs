//! Reads a streamed reply to its end, and notices when it will never get there.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::{Stream, StreamExt, stream};
use sse_stream::SseStream;
use tokio::time::{Instant, timeout, timeout_at};

use crate::draft::{Draft, MAX_REPLY_BYTES};
use crate::error::Fault;
use crate::{OnProgress, root_cause};

/// What the event parser does not report: comments, and an event that never ends.
struct Traffic {
    last: Instant,
    since_event: usize,
}

pub(crate) async fn read(
    body: impl Stream<Item = reqwest::Result<bytes::Bytes>> + Send + 'static,
    stall_timeout: Duration,
    progress: OnProgress<'_>,
) -> Result<Draft, Fault> {
    let traffic = Arc::new(Mutex::new(Traffic { last: Instant::now(), since_event: 0 }));
    let seen = traffic.clone();
    let watched = body.map(move |chunk| {
        let chunk = chunk.map_err(|error| Fault::Dropped(root_cause(&error)))?;
        let mut seen = seen.lock().unwrap();
        *seen = Traffic { last: Instant::now(), since_event: seen.since_event + chunk.len() };
        if seen.since_event > MAX_REPLY_BYTES { Err(Fault::TooLong) } else { Ok(chunk) }
    });
    // Some servers end their last event by closing.
    let mut events =
        Box::pin(SseStream::from_bytes_stream(watched.chain(stream::iter([Ok("\n\n".into())]))));

    let mut draft = Draft::default();
    let mut deadline = Instant::now() + stall_timeout;
    let fault = loop {
        let event = match timeout_at(deadline, events.next()).await {
            Ok(Some(Ok(event))) => event,
            Ok(Some(Err(sse_stream::Error::Body(error)))) => {
                break *error.downcast().expect("the body's own error");
            }
            Ok(Some(Err(error))) => break Fault::Garbled(error.to_string()),
            Ok(None) => break Fault::Dropped("the server closed the stream".into()),
            Err(_) => {
                // Heartbeats mean "you are in the queue" only until the model starts to write.
                deadline = traffic.lock().unwrap().last + stall_timeout;
                if draft.size() == 0 && deadline > Instant::now() {
                    continue;
                }
                break Fault::Stalled;
            }
        };
        traffic.lock().unwrap().since_event = 0;
        let size = draft.size();
        match event.data.as_deref().unwrap_or_default().trim() {
            "[DONE]" => {
                // A connection serves the next request only once its body has been read.
                tokio::spawn(timeout(Duration::from_secs(2), async move {
                    events.next().await.is_none()
                }));
                return Ok(draft);
            }
            data if data.is_empty() || event.event.as_deref() == Some("ping") => {}
            data => draft.add(data.as_bytes(), progress)?,
        }
        if draft.is_finished() {
            // Only the token counts are still to come.
            deadline = deadline.min(Instant::now() + Duration::from_secs(5));
        } else if draft.size() > size {
            deadline = Instant::now() + stall_timeout;
        }
    };
    if draft.is_finished() { Ok(draft) } else { Err(fault) }
}
