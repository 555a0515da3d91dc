//! `workdsh.sessions` and `workdsh.events`.

use anyhow::Result;
use journal::Filter;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Call;

const DEFAULT_LIMIT: u32 = 100;

#[derive(Deserialize)]
struct Arguments {
    text: Option<String>,
    limit: Option<u32>,
}

pub async fn sessions(call: Call) -> Result<Value> {
    let Arguments { text, limit } = call.arguments()?;
    let (text, limit) =
        (call.text().or(text).unwrap_or_default(), limit.unwrap_or(DEFAULT_LIMIT) as usize);
    let sessions = call
        .project
        .background(move |project| project.sessions(&Filter { text, offset: 0, limit }))
        .await?;
    if call.is_plain() {
        let lines: String = sessions
            .iter()
            .map(|session| format!("- `{}` {}\n", session.id, session.title))
            .collect();
        let page = format!(
            "# Sessions\n\nThe command `workdsh.chat \"ID\"` opens one as a chat.\n\n{lines}"
        );
        call.server.reply(
            "sessions",
            if lines.is_empty() { "No session was found.".into() } else { page },
        );
    }
    Ok(json!(sessions))
}

pub async fn events(call: Call) -> Result<Value> {
    let session = call.typed_session();
    let records = call.project.background(move |project| {
        project.host.journal.events(&project.session(session.as_ref())?.id, 0)
    });
    Ok(records
        .await?
        .iter()
        .filter(|record| record.event.is_shown())
        .map(|record| json!(record))
        .collect())
}
