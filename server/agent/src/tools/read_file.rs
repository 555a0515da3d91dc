//! `read_file`: a file's text, or as much of it as fits.

use std::ops::Range;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use files::{Access, blocking, clip, count_lines};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::file_access::{File, Reads, hide, title};
use crate::{Context, Output, Tool, ToolSpec, parse, spec};

/// About 2,000 lines of code. A result is sent again with every later request.
const MAX_BYTES: usize = 100_000;
/// Room for the note of a cut.
const NOTE_BYTES: usize = 200;

pub struct ReadFile(pub Reads);

/// Read a text file.
#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Relative file name, such as notes.txt
    #[serde(alias = "file_path")]
    path: String,
    /// First line, from 1
    #[serde(alias = "start_line")]
    offset: Option<usize>,
    /// Number of lines
    limit: Option<usize>,
    column: Option<usize>,
}

#[async_trait]
impl Tool for ReadFile {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>("read_file")
    }

    fn title(&self, arguments: &Value) -> String {
        title("Read", arguments)
    }

    fn read_only(&self) -> bool {
        true
    }

    async fn run(&self, arguments: Value, cx: &Context<'_>) -> Result<Output> {
        let arguments: Arguments = parse(arguments)?;
        let file = File::existing(cx, &arguments.path, Access::Read).await?;
        ensure!(
            !file.path.is_dir(),
            "`{0}` is a folder. To list it, call search_files with the pattern `{0}`.",
            file.name
        );
        let Some(text) = cx.session.workspace.read(&file.path, None).await?.text else {
            return Err(file.missing(cx).await);
        };
        let visible =
            if file.secret { cx.session.hide_keys(&text) } else { hide(cx.session, &text) };
        let room = cx.budget.min(MAX_BYTES).saturating_sub(NOTE_BYTES);
        let reads = self.0.clone();
        blocking(move || {
            let (shown, note) = select(&visible, &arguments, room)?;
            reads.note(&file.path, &text, if visible == text { shown.clone() } else { 0..0 });
            let text = visible[shown].replace("\r\n", "\n") + &note;
            Ok(Output { text, unmasked: file.secret, ..Output::default() })
        })
        .await
    }
}

/// The bytes to show, and a note if they are not the whole file.
fn select(text: &str, wanted: &Arguments, room: usize) -> Result<(Range<usize>, String)> {
    if text.is_empty() {
        return Ok((0..0, "[The file is empty.]".into()));
    }
    let total = count_lines(text) + usize::from(!text.ends_with('\n'));
    let (first, column) = (wanted.offset.unwrap_or(1).max(1), wanted.column.unwrap_or(1).max(1));
    ensure!(first <= total, "The file has only {total} lines. Give a smaller `offset`.");

    let length = |text: &str, lines| text.split_inclusive('\n').take(lines).map(str::len).sum();
    let mut start: usize = length(text, first - 1);
    let line = text[start..].lines().next().unwrap_or_default();
    start += line.char_indices().nth(column - 1).map_or(line.len(), |(at, _)| at);
    let fits = clip(&text[start..], room);
    let mut shown = &fits[..length(fits, wanted.limit.filter(|&n| n > 0).unwrap_or(total))];
    if start + shown.len() < text.len() {
        shown = &shown[..shown.rfind('\n').map_or(shown.len(), |at| at + 1)];
    }

    let (end, next) = (start + shown.len(), first + count_lines(shown));
    let note = match (start, end == text.len()) {
        (0, true) => String::new(),
        (_, true) => format!("\n[Lines {first}-{total} of {total}.]"),
        _ if next > first => {
            format!("\n[Lines {first}-{} of {total}. For more, read with offset {next}.]", next - 1)
        }
        _ => format!(
            "\n[Line {first} of {total} is cut. For more, read with offset {first} and column {}.]",
            column + shown.chars().count()
        ),
    };
    Ok((start..end, note))
}
