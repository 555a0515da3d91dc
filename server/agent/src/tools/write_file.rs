//! `write_file`: a new file, or all of one that the model has read.

use anyhow::{Result, ensure};
use async_trait::async_trait;
use files::{Access, rewrite};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::file_access::{File, Reads, title};
use crate::{Context, Output, Tool, ToolSpec, parse, spec};

pub struct WriteFile(pub Reads);

/// Create a file, or replace all of one that you have read.
#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Relative file name, such as notes.txt
    #[serde(alias = "file_path")]
    path: String,
    /// Text to write
    content: String,
}

#[async_trait]
impl Tool for WriteFile {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>("write_file")
    }

    fn title(&self, arguments: &Value) -> String {
        title("Write", arguments)
    }

    async fn run(&self, arguments: Value, cx: &Context<'_>) -> Result<Output> {
        let Arguments { path, content } = parse(arguments)?;
        ensure!(
            !path.ends_with(std::path::is_separator),
            "`{path}` names a folder. Write a file in it, and the folder is made too."
        );
        let file = File::allowed(cx, &path, Access::Write).await?;
        let (reads, path, name) = (self.0.clone(), file.path.clone(), file.name.clone());
        let work = move |before: Option<&str>| {
            let Some(before) = before else { return Ok(content.clone()) };
            let after = rewrite(before, &content);
            if after != before && !before.trim().is_empty() {
                reads.check(&path, &name, before)?;
            }
            Ok(after)
        };
        file.change(cx, &self.0, work).await
    }
}
