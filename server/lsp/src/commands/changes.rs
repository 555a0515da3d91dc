//! `workdsh.review` and `workdsh.undo`.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Call;

#[derive(Deserialize)]
struct Arguments {
    path: Option<String>,
}

pub async fn review(call: Call) -> Result<Value> {
    let session = call.typed_session();
    let review = call.project.background(move |project| project.review(session.as_ref())).await?;
    if call.show != Some(false) {
        call.server.reply("changes", review.to_string());
    }
    let mut result = json!(review);
    for (index, file) in review.files.iter().enumerate() {
        let before = file.before.as_deref().unwrap_or_default();
        let same =
            before.lines().zip(file.after.lines()).take_while(|(before, after)| before == after);
        result["files"][index]["line"] = json!(same.count() + 1);
        result["files"][index]["uri"] =
            json!(call.server.link.buffers.uri(&call.project.root().join(&file.path)));
    }
    Ok(result)
}

pub async fn undo(call: Call) -> Result<Value> {
    let Arguments { path } = call.arguments()?;
    let message =
        call.project.undo(call.typed_session().as_ref(), path.as_deref()).await?.to_string();
    call.tell(&message);
    Ok(json!({"message": message}))
}
