//! `workdsh.search`, `workdsh.page` and `workdsh.forge.*`.

use anyhow::{Context, Result};
use project::{Hit, Project, without_links};
use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp_server::gen_lsp_types::MessageType;

use super::Call;

const DEFAULT_HITS: u32 = 20;

/// For a listing of all pages.
const DEFAULT_PAGES: u32 = 1000;

#[derive(Deserialize)]
struct Arguments {
    query: Option<String>,
    limit: Option<u32>,
    id: Option<String>,
}

pub async fn search(call: Call) -> Result<Value> {
    let Arguments { query, limit, .. } = call.arguments()?;
    let query = call.text().or(query).filter(|query| !query.trim().is_empty());
    let title = query
        .as_deref()
        .map_or("Knowledge".into(), |query| format!("Knowledge: {}", project::one_line(query)));
    let hits = call.project.background(move |project| match query {
        Some(query) => project.search(&query, limit.unwrap_or(DEFAULT_HITS) as usize),
        None => project.pages(0, limit.unwrap_or(DEFAULT_PAGES) as usize),
    });
    let hits = hits.await?;
    let place = |hit: &Hit| call.project.root().join(&hit.path);
    if call.show.unwrap_or(call.typed.is_some()) {
        // A bare path, since `gf` follows that in Helix and Neovim.
        let entry = |hit: &Hit| {
            let (title, snippet) = (without_links(&hit.title), without_links(&hit.snippet));
            format!(
                "\n## {title}{}\n\n{snippet}\n\n{}\n",
                if hit.stale { " (stale)" } else { "" },
                place(hit).display()
            )
        };
        let page = format!("# {title}\n{}", hits.iter().map(entry).collect::<String>());
        call.server.reply(
            "search",
            if hits.is_empty() { "No page or skill matches.".into() } else { page },
        );
    }
    let with_uri = |hit: &Hit| {
        let mut value = json!(hit);
        value["uri"] = json!(call.server.link.buffers.uri(&place(hit)));
        value
    };
    Ok(hits.iter().map(with_uri).collect())
}

pub async fn page(call: Call) -> Result<Value> {
    let id = id(&call)?;
    let page = call.project.background(move |project| project.page(&id)).await?;
    let uri = call.server.link.buffers.uri(&call.project.root().join(page.path));
    call.open(uri.clone(), None);
    Ok(json!({"uri": uri}))
}

pub async fn status(call: Call) -> Result<Value> {
    let status = call.project.background(Project::forge_status).await?;
    if call.is_plain() {
        call.server.reply("forge", status.to_string());
    }
    Ok(json!(status))
}

pub async fn run(call: Call) -> Result<Value> {
    call.tell("The forge is running.");
    tokio::spawn(async move {
        match call.project.forge_run().await {
            Ok(status) => match status.last_error {
                Some(error) => call
                    .server
                    .link
                    .tell(MessageType::Warning, &format!("The forge failed: {error}")),
                // A plugin has no other way to learn of the end.
                None => call.server.link.tell(
                    MessageType::Info,
                    &format!(
                        "The forge is done. Pages: {}. Skills: {}.",
                        status.wiki, status.skills
                    ),
                ),
            },
            Err(error) => call.server.link.complain(&error),
        }
    });
    Ok(Value::Null)
}

pub async fn retry(call: Call) -> Result<Value> {
    let turns = call.project.background(Project::forge_retry).await?;
    call.tell(&format!("Turns queued again: {turns}."));
    Ok(json!({"turns": turns}))
}

pub async fn forget(call: Call) -> Result<Value> {
    let id = id(&call)?;
    let done = format!("Forgot {id}.");
    call.project.background(move |project| project.forget(&id)).await?;
    call.tell(&done);
    Ok(Value::Null)
}

fn id(call: &Call) -> Result<String> {
    call.text().or(call.arguments::<Arguments>()?.id).context("Give the id of a page or skill.")
}
