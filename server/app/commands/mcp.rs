//! `workdsh mcp`.

use std::sync::Arc;

use anyhow::{Context, Result};
use project::Project;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use crate::place::Place;

/// The other agent's window is not known, so a result is no longer than the longest that ours reads.
const MAX_RESULT: usize = 128 << 10;

/// Serve the project's wiki and skills to other agents, as an MCP server on stdio
#[derive(clap::Args)]
#[command(after_help = "\
Example, in the other agent's settings:
  {\"mcpServers\": {\"workdsh\": {\"command\": \"workdsh\", \"args\": [\"mcp\", \"--workspace\", \"/path/to/project\"]}}}")]
pub struct Arguments {}

impl Arguments {
    pub fn run(self, place: &Place) -> Result<()> {
        crate::block_on(async {
            match Knowledge(place.open()?).serve(rmcp::transport::io::stdio_pipes()).await {
                Err(ServerInitializeError::ConnectionClosed(_)) => {}
                server => drop(
                    server.context("The client did not greet as MCP clients do")?.waiting().await?,
                ),
            }
            Ok(())
        })
    }
}

struct Knowledge(Arc<Project>);

impl ServerHandler for Knowledge {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("workdsh", env!("CARGO_PKG_VERSION")))
            .with_instructions(
                "What earlier work on this project found out. Search it before you start a task.",
            )
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.0.knowledge_tools().map(|tool| {
            let spec = tool.spec();
            Tool::new(
                spec.name,
                spec.description,
                spec.parameters.as_object().cloned().unwrap_or_default(),
            )
            .annotate(ToolAnnotations::new().read_only(true).open_world(false))
        });
        Ok(ListToolsResult::with_all_items(tools.into()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (look_up, key): (fn(&Project, &str) -> _, _) = match &*call.name {
            "knowledge_search" => (Project::knowledge_search, "query"),
            "knowledge_read" => (Project::knowledge_read, "id"),
            other => {
                return Err(ErrorData::invalid_params(
                    format!("There is no tool `{other}`."),
                    None,
                ));
            }
        };
        let found = self.0.background(move |project| {
            let argument =
                call.arguments.as_ref().and_then(|arguments| arguments.get(key)?.as_str());
            look_up(project, argument.with_context(|| format!("Give `{key}`, as a string."))?)
        });
        Ok(CallToolResponse::Complete(match found.await {
            Ok((text, _)) => CallToolResult::success(vec![ContentBlock::text(files::clip_middle(
                &text, MAX_RESULT,
            ))]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(format!("{error:#}"))]),
        }))
    }
}
