//! `workdsh.answer`.

use anyhow::{Result, bail, ensure};
use journal::Answer;
use serde::Deserialize;
use serde_json::Value;

use super::Call;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    id: Option<String>,
    answer: String,
    reason: String,
}

pub async fn answer(call: Call) -> Result<Value> {
    let Arguments { id, mut answer, mut reason } = call.arguments()?;
    if let Some(text) = call.text() {
        let (word, rest) = text.split_once([' ', ',', ':']).unwrap_or((&text, ""));
        (answer, reason) = (word.to_lowercase(), rest.trim().to_owned());
    }
    let answer = match answer.as_str() {
        "once" | "yes" | "allow" if reason.is_empty() => Answer::Once,
        "session" if reason.is_empty() => Answer::Session,
        "no" | "deny" => Answer::No { reason },
        _ => bail!("The answer is \"once\", \"session\", or \"no\" with a reason if you like."),
    };
    let turns = call.server.turns.lock().unwrap();
    let turns = turns
        .running
        .iter()
        .filter(|turn| call.session.as_ref().is_none_or(|it| *it == turn.session));
    let open = turns.filter_map(|turn| Some((&turn.project, &turn.question.as_ref()?.0)));
    let meant: Vec<_> = open.filter(|(_, open)| id.as_ref().is_none_or(|id| id == *open)).collect();
    ensure!(meant.len() < 2, "Several questions are waiting. Answer each with its code action.");
    ensure!(
        meant.iter().any(|(project, id)| project.answer(id, &answer)),
        "No such question is waiting."
    );
    Ok(Value::Null)
}
