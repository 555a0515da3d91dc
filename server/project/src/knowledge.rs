//! The project's wiki and skills, and the forge that writes them. Only [`Project::forge_run`] needs a model.

use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

use agent::{Context, Output};
use anyhow::{Result, bail, ensure};
use async_trait::async_trait;
use forge::{Citation, Cite, ForgeDoctor, ForgeStatus, Hit, Page};
use journal::{Event, PageKind, PageRef};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{Input, Misuse, Project, Submitted};

const HITS: usize = 8;

impl Project {
    /// `query` is any text.
    pub fn search(&self, query: &str, limit: usize) -> Result<Vec<Hit>> {
        self.forge.search(query, limit)
    }

    /// Skills, then pages, the newest first.
    pub fn pages(&self, offset: usize, limit: usize) -> Result<Vec<Hit>> {
        self.forge.pages(offset, limit)
    }

    pub fn page(&self, id: &str) -> Result<Page> {
        self.forge.page(id)
    }

    /// At once. The pages that cite a file.
    pub fn citations(&self, path: &Path) -> Arc<Vec<Citation>> {
        self.forge.citations(path)
    }

    /// If `page_path` is a page or skill: its id, and the citations in `text` that no longer hold. Reads the cited files.
    pub fn stale_citations(&self, page_path: &Path, text: &str) -> Option<(String, Vec<Cite>)> {
        self.forge.stale_citations(page_path, text)
    }

    pub fn forge_status(&self) -> Result<ForgeStatus> {
        self.forge.status(&self.settings()?.forge)
    }

    pub fn forge_doctor(&self) -> Result<ForgeDoctor> {
        let settings = self.settings()?;
        // Having no model at all is no fault here, but naming one that doesn't exist is.
        let model =
            settings.forge.model.as_deref().and_then(|name| settings.model(Some(name)).err());
        Ok(self.forge.doctor(
            &settings.forge,
            model.iter().map(|error| format!("`forge.model`: {error}")).collect(),
        ))
    }

    /// For what needs none of the project's settings.
    pub fn forge(&self) -> &forge::Forge {
        &self.forge
    }

    pub fn forget(&self, id: &str) -> Result<()> {
        self.forge.forget(id)
    }

    /// What `knowledge_search` answers, and the pages in it.
    pub fn knowledge_search(&self, query: &str) -> Result<(String, Vec<PageRef>)> {
        let hits = self.search(query, HITS)?;
        let line = |Hit { id, kind, title, snippet, stale, .. }: &Hit| {
            format!("- `{id}`{}: {title}. {snippet}\n", marks(*kind, *stale))
        };
        let text = if hits.is_empty() {
            "No page or skill matches.".into()
        } else {
            hits.iter().map(line).collect()
        };
        Ok((text, hits.iter().map(Hit::reference).collect()))
    }

    /// What `knowledge_read` answers, and the page in it.
    pub fn knowledge_read(&self, id: &str) -> Result<(String, Vec<PageRef>)> {
        let page = self.page(id.trim())?;
        let mut text = format!("{}{}\n", page.path, marks(page.kind, page.stale));
        for Cite { path, quote, stale, .. } in &page.cites {
            let verdict = if *stale {
                "STALE, so check the code before you rely on this page. No longer in"
            } else {
                "Cites"
            };
            writeln!(text, "{verdict} {path}: {}", agent::one_line(quote))?;
        }
        if !page.body.contains(&page.summary) {
            writeln!(text, "{}", page.summary)?;
        }
        Ok((format!("{text}\n{}", page.body), vec![page.reference()]))
    }

    pub fn knowledge_tools(&self) -> [Arc<dyn agent::Tool>; 2] {
        [Lookup::Search, Lookup::Read]
            .map(|lookup| Arc::new(KnowledgeTool(self.this.clone(), lookup)) as _)
    }

    pub(crate) fn search_command(&self, query: &str) -> Result<String> {
        ensure!(
            !query.is_empty(),
            Misuse("Say what to search for, as in `/search flaky login test`.".into())
        );
        Ok(self.knowledge_search(query)?.0)
    }

    pub(crate) fn forge_command(&self, Input { text, .. }: Input) -> Result<Submitted> {
        let (project, verb) = (self.shared(), text.to_lowercase());
        if !["", "status", "run", "retry"].contains(&verb.as_str()) {
            bail!(Misuse(
                "/knowledge-forge takes `run`, `retry`, or nothing for the status.".into()
            ));
        }
        Ok(Submitted::Command(Box::pin(async move {
            let mut text = String::new();
            if verb == "retry" {
                writeln!(
                    text,
                    "Turns queued again: {}\n",
                    project.background(Self::forge_retry).await?
                )?;
            }
            let status = if verb == "run" {
                project.forge_run().await?
            } else {
                project.background(Self::forge_status).await?
            };
            text.extend(status.to_string().lines().map(|line| format!("- {line}\n")));
            Ok(text)
        })))
    }
}

fn marks(kind: PageKind, stale: bool) -> String {
    [(kind == PageKind::Skill, " [skill]"), (stale, " [stale]")]
        .iter()
        .filter(|(on, _)| *on)
        .map(|(_, mark)| *mark)
        .collect()
}

/// Search the wiki and skills: notes from earlier sessions.
#[derive(Deserialize, JsonSchema)]
struct Search {
    query: String,
}

/// Read a wiki page or skill.
#[derive(Deserialize, JsonSchema)]
struct Read {
    id: String,
}

#[derive(Clone, Copy)]
enum Lookup {
    Search,
    Read,
}

/// The project keeps its sessions' tools, so they must not keep it.
struct KnowledgeTool(std::sync::Weak<Project>, Lookup);

#[async_trait]
impl agent::Tool for KnowledgeTool {
    fn spec(&self) -> model::ToolSpec {
        match self.1 {
            Lookup::Search => agent::spec::<Search>("knowledge_search"),
            Lookup::Read => agent::spec::<Read>("knowledge_read"),
        }
    }

    fn title(&self, arguments: &Value) -> String {
        let argument = |name: &str| arguments[name].as_str().unwrap_or_default();
        match self.1 {
            Lookup::Search => format!("Search knowledge for {}", argument("query")),
            Lookup::Read => format!("Recall {}", argument("id")),
        }
    }

    fn read_only(&self) -> bool {
        true
    }

    async fn run(&self, arguments: Value, cx: &Context<'_>) -> Result<Output> {
        let (Some(project), lookup) = (self.0.upgrade(), self.1) else {
            bail!("The project was closed.")
        };
        let look = move |project: &Project| match lookup {
            Lookup::Search => project.knowledge_search(&agent::parse::<Search>(arguments)?.query),
            Lookup::Read => project.knowledge_read(&agent::parse::<Read>(arguments)?.id),
        };
        let (text, pages) = project.background(look).await?;
        if pages.is_empty() {
            return Ok(format!("{text} For the project's own files, use search_files.").into());
        }
        cx.session.record(Event::Recalled { pages })?;
        Ok(text.into())
    }
}
