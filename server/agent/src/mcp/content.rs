//! A tool's result as text for the model. What is not text is saved as a file.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::Output;

const KEEP_FILES: Duration = Duration::from_secs(7 * 24 * 3600);

pub(super) fn output(result: &Value, downloads: &Path) -> Output {
    let blocks = result["content"].as_array().map_or(&[][..], Vec::as_slice);
    let mut parts: Vec<_> = blocks.iter().map(|block| text(block, downloads)).collect();
    // A server that sends text as well has said the same there.
    if blocks.iter().all(|block| block["type"] != "text") {
        parts.extend(result.get("structuredContent").map(Value::to_string));
    }
    Output { text: parts.join("\n"), failed: result["isError"] == true, ..Output::default() }
}

fn text(block: &Value, downloads: &Path) -> String {
    let block = block.get("resource").unwrap_or(block);
    let kind = block["mimeType"].as_str().unwrap_or("a file");
    match (block["text"].as_str(), block["data"].as_str().or(block["blob"].as_str())) {
        (Some(text), _) => text.into(),
        (_, Some(data)) => match save(data, kind, downloads) {
            Ok(path) => format!("Saved {kind} as {}", path.display()),
            Err(error) => format!("Could not save {kind}: {error}"),
        },
        _ => block.to_string(),
    }
}

fn save(base64: &str, kind: &str, folder: &Path) -> Result<PathBuf> {
    let bytes = BASE64_STANDARD.decode(base64.trim())?;
    let mut private = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut private, 0o700);
    private.recursive(true).create(folder)?;
    for old in fs::read_dir(folder)?.flatten() {
        if old
            .metadata()
            .and_then(|old| old.modified())
            .is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEEP_FILES))
        {
            let _ = fs::remove_file(old.path());
        }
    }
    // The server names neither the file nor a kind of file that would run when it is opened.
    let subtype = kind.split(['/', ';']).nth(1).unwrap_or_default();
    let known = ["png", "jpeg", "gif", "webp", "pdf", "wav", "ogg", "mp3", "mp4"];
    let extension =
        known.into_iter().find(|known| subtype.eq_ignore_ascii_case(known)).unwrap_or("bin");
    let path = folder.join(journal::random_name()).with_extension(extension);
    fs::write(&path, bytes)?;
    Ok(path)
}
