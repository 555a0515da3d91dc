//! `search_files`: files by name, or lines by content.

use std::path::Path;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use files::{Found, Query};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{Context, Output, Tool, ToolSpec, parse, spec};

const MAX_RESULTS: usize = 200;
const CUT: &str = "[Cut: there are more results. Narrow `pattern` or `content` to see them.]\n";

pub struct SearchFiles;

/// Find files by name, lines by content, or both.
#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Glob of file names, such as *.py
    #[serde(alias = "glob")]
    pattern: Option<String>,
    /// Regular expression to find in the files
    content: Option<String>,
    // Not offered, but models that know other agents' tools give it all the same.
    #[schemars(skip)]
    path: Option<String>,
}

/// The glob for the files below `path` that `pattern` names.
fn below(path: &str, pattern: Option<&str>) -> String {
    let start = if Path::new(path).has_root() || path.starts_with("./") { "" } else { "./" };
    let path = format!("{start}{}", path.trim_end_matches('/'));
    match pattern {
        None => path,
        Some(pattern) if pattern.contains('/') => format!("{path}/{pattern}"),
        Some(pattern) => format!("{path}/**/{pattern}"),
    }
}

#[async_trait]
impl Tool for SearchFiles {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>("search_files")
    }

    fn title(&self, arguments: &Value) -> String {
        match (arguments["pattern"].as_str(), arguments["content"].as_str()) {
            (Some(pattern), Some(content)) => format!("Search {pattern} for {content}"),
            (None, Some(content)) => format!("Search for {content}"),
            (pattern, None) => format!("Find {}", pattern.unwrap_or("files")),
        }
    }

    fn read_only(&self) -> bool {
        true
    }

    async fn run(&self, arguments: Value, cx: &Context<'_>) -> Result<Output> {
        let Arguments { pattern, content, path } = parse(arguments)?;
        let [mut pattern, content, path] =
            [pattern, content, path].map(|text| text.filter(|text| !text.is_empty()));
        if let Some(path) = path.filter(|path| path != ".") {
            pattern = Some(below(&path, pattern.as_deref()));
        }
        ensure!(
            pattern.is_some() || content.is_some(),
            "Give `pattern` (a glob of file names), `content` (a regular expression), or both."
        );
        let nothing = match content {
            Some(_) => "No matches. Ignored, binary and secrets files are not searched.\n",
            None => "No file has such a name. To find text in files, give `content`.\n",
        };
        let query = Query { pattern, content, limit: MAX_RESULTS };
        let Found { lines, mut cut, failure } = cx.session.workspace.search(query).await?;

        let failure = failure.map(|why| format!("[Warning: {why}]\n")).unwrap_or_default();
        let mut text = String::from(if lines.is_empty() { nothing } else { "" });
        for line in lines {
            if text.len() + line.len() + CUT.len() + failure.len() >= cx.budget {
                cut = true;
                break;
            }
            text.extend([&line, "\n"]);
        }
        Ok((text + if cut { CUT } else { "" } + &failure).into())
    }
}
