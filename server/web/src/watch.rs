//! A session as a stream of frames, a line of JSON each.
//!
//! Stored events always come from the journal, whichever process runs the turn, so a reload, a second tab and a turn
//! in an editor are one case. The journal is asked only while a page holds the stream open.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use journal::{Event, Record, SessionId, SessionInfo, Step};
use project::Project;
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};

use crate::Site;
use crate::drafts::Drafts;
use crate::failure::{Failure, Reply};
use crate::markdown::{self, Node};
use crate::scope::Scope;

/// How many events the page gets at once.
const PAGE: usize = 150;
/// Another process does not say when it has written.
const POLL: Duration = Duration::from_millis(400);
/// Fragments are gathered for this long, and for a millisecond more per kilobyte of the last frame.
const PAUSE_MS: u64 = 30;

#[derive(Deserialize)]
pub struct Wanted {
    session: SessionId,
    #[serde(default)]
    after: i64,
    before: Option<i64>,
}

#[derive(Serialize)]
pub struct Events {
    records: Vec<Entry>,
    /// More were asked for than fit: these are the latest.
    earlier: bool,
}

#[derive(Serialize)]
struct Entry {
    #[serde(flatten)]
    record: Record,
    /// A reply's text.
    #[serde(skip_serializing_if = "Option::is_none")]
    markdown: Option<Vec<Node>>,
}

#[derive(Serialize)]
struct Frame {
    #[serde(flatten)]
    events: Events,
    session: SessionInfo,
    running: Option<Runner>,
    plan: Vec<Step>,
    draft: Option<Streaming>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Runner {
    Here,
    Elsewhere,
}

#[derive(Serialize)]
struct Streaming {
    markdown: Vec<Node>,
    reasoning: String,
    progress: BTreeMap<String, String>,
    failure: Option<String>,
}

pub async fn events(scope: Scope, Query(wanted): Query<Wanted>) -> Reply<Events> {
    let range = wanted.after.saturating_add(1)..wanted.before.unwrap_or(i64::MAX);
    scope
        .read(move |project| read(project, &project.session(Some(&wanted.session))?.id, range))
        .await
}

pub async fn watch(
    State(site): State<Arc<Site>>,
    Scope { project, .. }: Scope,
    Query(Wanted { session, after, .. }): Query<Wanted>,
) -> Result<impl IntoResponse, Failure> {
    let (drafts, changed) = (site.drafts.clone(), site.drafts.changed.subscribe());
    let mut watcher = Watcher { project, drafts, changed, session, after, sent: String::new() };
    // A session that cannot be shown is refused before the stream starts.
    let first = watcher.look().await?;
    let rest = stream::try_unfold(watcher, async |mut watcher| {
        anyhow::Ok(Some((watcher.next().await?, watcher)))
    });
    let lines = stream::iter(first.map(Ok)).chain(rest);
    Ok(([(CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(lines)))
}

struct Watcher {
    project: Arc<Project>,
    drafts: Arc<Drafts>,
    changed: tokio::sync::watch::Receiver<()>,
    session: SessionId,
    /// The last event that the page has.
    after: i64,
    sent: String,
}

impl Watcher {
    async fn next(&mut self) -> Result<String> {
        loop {
            sleep(Duration::from_millis(PAUSE_MS + self.sent.len() as u64 / 1000)).await;
            timeout(POLL, self.changed.changed()).await.ok();
            if let Some(line) = self.look().await? {
                return Ok(line);
            }
        }
    }

    /// A frame, unless it would be the same as the last.
    async fn look(&mut self) -> Result<Option<String>> {
        let (drafts, session, after) = (self.drafts.clone(), self.session.clone(), self.after);
        let frame = self
            .project
            .background(move |project| frame(project, &drafts, &session, after))
            .await?;
        self.after = frame.events.last().unwrap_or(after);
        let line = serde_json::to_string(&frame)? + "\n";
        Ok((std::mem::replace(&mut self.sent, line.clone()) != line).then_some(line))
    }
}

fn frame(project: &Project, drafts: &Drafts, id: &SessionId, after: i64) -> Result<Frame> {
    let standing = || {
        // The draft outlasts the project's own mark, which goes as soon as a turn begins to end.
        let is_drafted = drafts.get(id).is_some_and(|draft| draft.failure.is_none());
        let here = (is_drafted || project.running().contains(id)).then_some(Runner::Here);
        let session = project.session(Some(id))?;
        anyhow::Ok((here.or(session.running.then_some(Runner::Elsewhere)), session))
    };
    // A turn may start or end while its events are read, and must not then look cut off.
    let (ran, _) = standing()?;
    let events = read(project, id, after.saturating_add(1)..i64::MAX)?;
    let (runs, session) = standing()?;

    // A draft from before the newest of these events may repeat it.
    let draft = drafts.get(id).filter(|draft| {
        draft.after.zip(events.last()).is_none_or(|(follows, newest)| follows >= newest)
    });
    let draft = draft.map(|draft| Streaming {
        markdown: markdown::parse(&draft.text),
        reasoning: draft.reasoning,
        progress: draft.progress,
        failure: draft.failure,
    });
    let plan = match project.host.journal.last(id, "plan")? {
        Some(Record { event: Event::Plan { steps }, .. }) => steps,
        _ => Vec::new(),
    };
    Ok(Frame { events, session, running: runs.or(ran), plan, draft })
}

fn read(project: &Project, session: &SessionId, range: Range<i64>) -> Result<Events> {
    let mut records = project.host.journal.latest(session, range, PAGE + 1)?;
    let earlier = records.len() > PAGE;
    let entry = |mut record: Record| {
        let markdown = match &mut record.event {
            Event::Reply(reply) => {
                // The calls come again as events of their own.
                (reply.calls, reply.replay) = Default::default();
                Some(markdown::parse(&reply.text))
            }
            _ => None,
        };
        Entry { record, markdown }
    };
    let shown = records.drain(usize::from(earlier)..).filter(|record| record.event.is_shown());
    Ok(Events { records: shown.map(entry).collect(), earlier })
}

impl Events {
    fn last(&self) -> Option<i64> {
        self.records.last()?.record.seq
    }
}
