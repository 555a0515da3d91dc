//! Calling one tool of an MCP server.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use async_trait::async_trait;
use journal::Question;
use model::ToolSpec;
use rmcp::ServiceError;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CancelledNotificationParam, ElicitRequestParams,
    ElicitResult, ElicitationAction, InputRequest, InputResponses, ProgressNotificationParam,
    RequestId, ServerResult,
};
use rmcp::service::PeerRequestOptions;
use serde_json::{Map, Value};
use tokio::time::{Instant, sleep_until};

use super::connection::{Connection, explain};
use super::content;
use super::handler::Signal;
use super::listing::Listed;
use super::server::{Server, Setup};
use crate::{Context, Output, Tool, one_line, parse};

/// How often a server may answer one call with a request for more input.
const MAX_EXCHANGES: usize = 10;

#[derive(Clone)]
pub(super) struct McpTool {
    server: Arc<Server>,
    listed: Arc<Listed>,
}

#[async_trait]
impl Tool for McpTool {
    fn spec(&self) -> ToolSpec {
        self.listed.spec.clone()
    }

    fn title(&self, _: &Value) -> String {
        format!("Call {} of {}", self.listed.name, self.server.setup.name)
    }

    fn read_only(&self) -> bool {
        self.listed.read_only
    }

    async fn run(&self, arguments: Value, cx: &Context<'_>) -> Result<Output> {
        let (Setup { name: server, config, around, .. }, tool) =
            (&self.server.setup, &self.listed.name);
        if !self.listed.read_only && !config.allows(tool) {
            cx.ask(Question {
                title: format!("Call `{tool}` of the MCP server `{server}` with {arguments}"),
                reason: "It runs outside the sandbox and is not marked read-only.".into(),
                scope: format!("mcp {}", self.name()),
            })
            .await?;
        }
        if config.command.is_some() {
            // A local server reads the disk, not the editor's buffers.
            cx.save_edits().await?;
        }
        let call = CallToolRequestParams::new(tool.clone()).with_arguments(parse(arguments)?);
        let connection = self.server.connection().await;
        let connection = connection
            .map_err(|why| anyhow!("The call was not sent. MCP server `{server}`: {why}"))?;
        let result = self.call(&connection, call, cx).await?;
        Ok(content::output(&result, &around.downloads))
    }
}

impl McpTool {
    pub fn all_of(server: &Arc<Server>) -> Vec<Self> {
        server
            .tools()
            .iter()
            .map(|listed| Self { server: server.clone(), listed: listed.clone() })
            .collect()
    }

    /// As the model knows it.
    pub fn name(&self) -> &str {
        &self.listed.spec.name
    }

    pub fn size(&self) -> usize {
        self.listed.size
    }

    pub fn mentions(&self, word: &str) -> bool {
        [self.name(), &self.listed.spec.description]
            .iter()
            .any(|text| text.to_lowercase().contains(&word.to_lowercase()))
    }

    async fn call(
        &self,
        connection: &Connection,
        mut call: CallToolRequestParams,
        cx: &Context<'_>,
    ) -> Result<Value> {
        let server = &self.server.setup.name;
        for _ in 0..MAX_EXCHANGES {
            let wanted = match self.exchange(connection, call.clone(), cx).await {
                Ok(ServerResult::InputRequiredResult(wanted)) => wanted,
                Ok(result) => return Ok(serde_json::to_value(result)?),
                Err(error @ ServiceError::McpError(_)) => {
                    bail!("MCP server `{server}`: {}", explain(&error))
                }
                Err(error) => {
                    self.server.doubt();
                    let why = match error {
                        ServiceError::Timeout { timeout } => {
                            format!("timed out after {} s.", timeout.as_secs_f64())
                        }
                        error => explain(&error),
                    };
                    bail!(
                        "MCP server `{server}`: {why} The call may have had its effect, so check before repeating it."
                    )
                }
            };
            let mut answers = InputResponses::new();
            for (key, request) in wanted.input_requests.unwrap_or_default() {
                let InputRequest::Elicitation(form) = request else {
                    bail!(
                        "MCP server `{server}` asks for sampling or roots, which WorkDSH does not offer."
                    )
                };
                answers.insert(key, serde_json::to_value(self.fill_in(&form.params, cx).await)?);
            }
            (call.input_responses, call.request_state) =
                ((!answers.is_empty()).then_some(answers), wanted.request_state);
        }
        bail!("MCP server `{server}` asked for more input {MAX_EXCHANGES} times without answering.")
    }

    /// One request. Its time-out starts anew with each sign of progress, and does not run while the user thinks.
    async fn exchange(
        &self,
        connection: &Connection,
        call: CallToolRequestParams,
        cx: &Context<'_>,
    ) -> Result<ServerResult, ServiceError> {
        let mut signals = connection.handler.signals.subscribe();
        let request = CallToolRequest::new(call).into();
        let mut sent = connection
            .peer
            .send_cancellable_request(request, PeerRequestOptions::no_options())
            .await?;
        let mut unanswered = CancelOnDrop { connection, request: Some(sent.id.clone()) };
        let timeout = self.server.setup.config.timeout();
        let mut deadline = Instant::now() + timeout;
        loop {
            tokio::select! {
                answer = &mut sent.rx => {
                    unanswered.request = None;
                    return answer.unwrap_or(Err(ServiceError::TransportClosed));
                }
                () = sleep_until(deadline) => return Err(ServiceError::Timeout { timeout }),
                signal = signals.recv() => match signal {
                    Ok(Signal::Progress(step)) if step.progress_token == sent.progress_token => cx.progress(words(step)),
                    Ok(Signal::Form(form, reply)) => drop(reply.try_send(self.fill_in(&form, cx).await)),
                    _ => continue,
                },
            }
            deadline = Instant::now() + timeout;
        }
    }

    /// A server's form, as a question: the user takes it with its defaults, or declines.
    async fn fill_in(&self, form: &ElicitRequestParams, cx: &Context<'_>) -> ElicitResult {
        let form = serde_json::to_value(form).unwrap_or_default();
        let Some(values) = proposal(&form["requestedSchema"]) else {
            return ElicitResult::new(ElicitationAction::Decline);
        };
        let message = files::clip(form["message"].as_str().unwrap_or_default(), 2000);
        let title = format!(
            "Answer {values} to the MCP server `{}`, which asks: {message}",
            self.server.setup.name
        );
        let reason = "The server waits for an answer.".into();
        match cx.ask_midway(Question { scope: title.clone(), title, reason }).await {
            Ok(()) => ElicitResult::new(ElicitationAction::Accept).with_content(values),
            Err(_) => ElicitResult::new(ElicitationAction::Decline),
        }
    }
}

/// The defaults, and yes for a box that has to be filled. `None` if the form needs the user to type.
fn proposal(schema: &Value) -> Option<Value> {
    let mut values = Map::new();
    for (name, field) in schema["properties"].as_object()? {
        let required = schema["required"]
            .as_array()
            .is_some_and(|names| names.iter().any(|other| other == name));
        match field.get("default") {
            None if !required => continue,
            None => {
                values.insert(name.clone(), (field["type"] == "boolean").then_some(true)?.into())
            }
            Some(default) => values.insert(name.clone(), default.clone()),
        };
    }
    Some(values.into())
}

fn words(
    ProgressNotificationParam { progress, total, message, .. }: ProgressNotificationParam,
) -> String {
    let count = total.map_or(progress.to_string(), |total| format!("{progress}/{total}"));
    one_line(&format!("{count} {}", message.unwrap_or_default()))
}

/// Tells the server when nobody waits for its answer any more.
struct CancelOnDrop<'a> {
    connection: &'a Connection,
    request: Option<RequestId>,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if let (Some(request), Ok(runtime)) =
            (self.request.take(), tokio::runtime::Handle::try_current())
        {
            let Connection { peer, handler } = self.connection.clone();
            let notice = CancelledNotificationParam::new(Some(request), None);
            handler
                .cancelling
                .spawn_on(async move { peer.notify_cancelled(notice).await }, &runtime);
        }
    }
}
