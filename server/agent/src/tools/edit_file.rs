//! `edit_file`: one piece of a file's text for another.

use anyhow::{Error, Result, anyhow, ensure};
use async_trait::async_trait;
use files::{Access, MASK, Mismatch, blocking, clip_middle, closest, replace};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::file_access::{File, Reads, hide, title};
use crate::session::HIDDEN_KEY;
use crate::{Context, Output, Tool, ToolSpec, parse, spec};

const MAX_CLOSEST_BYTES: usize = 4000;

pub struct EditFile(pub Reads);

/// Replace text in a file. old_string must match exactly, in one place.
#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Relative file name, such as notes.txt
    #[serde(alias = "file_path")]
    path: String,
    /// Text to replace
    old_string: String,
    /// Replacement text
    new_string: String,
    replace_all: Option<bool>,
}

/// The edit fits nowhere in the file's text, or there is no file.
#[derive(Debug, thiserror::Error)]
#[error("the edit does not fit")]
struct NoPlace(Option<String>);

#[async_trait]
impl Tool for EditFile {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>("edit_file")
    }

    fn title(&self, arguments: &Value) -> String {
        title("Edit", arguments)
    }

    async fn run(&self, arguments: Value, cx: &Context<'_>) -> Result<Output> {
        let Arguments { path, old_string, new_string, replace_all } = parse(arguments)?;
        ensure!(
            old_string != new_string,
            "`old_string` and `new_string` are the same. Put the changed text in `new_string`."
        );
        let file = File::existing(cx, &path, Access::Write).await?;
        let (old, name) = (old_string.clone(), file.name.clone());
        let work = move |before: Option<&str>| {
            let text = before.ok_or(NoPlace(None))?;
            ensure!(
                !old.is_empty() || text.is_empty(),
                "`old_string` is empty. To insert text, give a line next to it in both strings."
            );
            replace(text, &old, &new_string, replace_all == Some(true)).map_err(|why| match why {
                Mismatch::Missing => NoPlace(Some(text.into())).into(),
                Mismatch::Ambiguous(lines) => anyhow!(
                    "`old_string` matches more than one place in `{name}`, as at lines {lines:?}. \
                     Add neighbouring lines to make it unique, or set `replace_all` to true."
                ),
            })
        };
        match file.change(cx, &self.0, work).await.map_err(Error::downcast) {
            Ok(output) => Ok(output),
            Err(Ok(NoPlace(None))) => Err(file.missing(cx).await),
            Err(Ok(NoPlace(Some(text)))) => {
                let visible = hide(cx.session, &text);
                let advice = blocking(move || advice(&visible, &old_string)).await;
                Err(anyhow!("`old_string` was not found in `{}`. {advice}", file.name))
            }
            Err(Err(other)) => Err(other),
        }
    }
}

fn advice(text: &str, old: &str) -> String {
    if let Some(mark) = [MASK, HIDDEN_KEY].iter().find(|mark| old.contains(**mark)) {
        return format!("`{mark}` only stands for a value. Match the text before or after it.");
    }
    match closest(text, old) {
        Some((line, found)) => format!(
            "Copy the text exactly, with its indentation. The closest is at line {line}:\n{}",
            clip_middle(&found.replace("\r\n", "\n"), MAX_CLOSEST_BYTES)
        ),
        None => "Read the file, then copy the text exactly.".into(),
    }
}
