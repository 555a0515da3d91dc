//! Typing a task, answering a question and stopping a turn. Resume, undo and the model switch are slash commands.

use anyhow::anyhow;
use axum::Json;
use axum::extract::Query;
use journal::{Answer, Event, Record, SessionId};
use project::{Completion, Input, Misuse, ModelChoice, Submitted};
use serde::{Deserialize, Serialize};

use crate::failure::Reply;
use crate::markdown::{self, Node};
use crate::scope::Scope;

#[derive(Deserialize)]
pub struct Typed {
    #[serde(default)]
    text: String,
    session: Option<SessionId>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Taken {
    Session(SessionId),
    /// Of a slash command.
    Answer(Vec<Node>),
}

/// Waits until the turn is in the journal, so that a task that cannot start stays in the page's box.
pub async fn submit(scope: Scope, Json(Typed { text, session }): Json<Typed>) -> Reply<Taken> {
    let project = scope.opened()?;
    let mut updates = project.host.subscribe();
    let input = Input { text, session, ..Input::default() };
    let session = match project.background(|project| project.submit(input)).await? {
        Submitted::Started(session) => session,
        Submitted::Steered(session) => return Ok(Json(Taken::Session(session))),
        Submitted::Command(answer) => {
            drop(updates);
            return Ok(Json(Taken::Answer(markdown::parse(&answer.await?))));
        }
    };
    while let Some(update) = updates.recv().await {
        match update.record {
            record if record.session != session => {}
            Record { event: Event::TurnStarted { .. }, .. } => break,
            Record { event: Event::TurnEnded { text, .. }, seq: None, .. } => Err(anyhow!(text))?,
            _ => {}
        }
    }
    Ok(Json(Taken::Session(session)))
}

#[derive(Deserialize)]
pub struct Answered {
    id: String,
    #[serde(flatten)]
    answer: Answer,
}

pub async fn answer(scope: Scope, Json(Answered { id, answer }): Json<Answered>) -> Reply<()> {
    let gone = "That question is answered already, or was asked in another process.";
    Ok(scope.opened()?.answer(&id, &answer).then_some(Json(())).ok_or(Misuse(gone.into()))?)
}

#[derive(Deserialize)]
pub struct Stopped {
    session: SessionId,
}

/// `false` if no turn of the session ran in this process.
pub async fn cancel(scope: Scope, Json(Stopped { session }): Json<Stopped>) -> Reply<bool> {
    Ok(Json(scope.opened()?.cancel(Some(&session))))
}

pub async fn models(scope: Scope, Query(typed): Query<Typed>) -> Reply<Vec<ModelChoice>> {
    scope.read(move |project| project.models(typed.session.as_ref())).await
}

pub async fn complete(scope: Scope, Query(typed): Query<Typed>) -> Reply<Vec<Completion>> {
    scope.read(move |project| Ok(project.complete(&typed.text))).await
}
