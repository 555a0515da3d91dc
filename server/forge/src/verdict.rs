//! The model's reply, and the checks that need nothing but it and the batch.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::Cite;
use crate::capture::Turn;
use crate::page::one_line;

const MAX_REPLY_BYTES: usize = 256 << 10;
/// The skill format's limit.
pub const MAX_ID: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Discard,
    Reuse,
    Wiki,
    Skill,
}

/// One result: what to do with some of the batch's events.
#[derive(Debug, Deserialize)]
pub struct Case {
    pub events: Vec<String>,
    pub action: Action,
    #[serde(flatten)]
    pub content: Content,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Content {
    pub id: Text,
    pub title: Text,
    pub summary: Text,
    pub keywords: Text,
    pub goal: Text,
    pub feedback: Text,
    pub evidence: Text,
    pub decisions: Text,
    pub outcome: Text,
    pub blockers: Text,
    pub next: Text,
    pub cites: Option<Vec<Cite>>,
    pub inputs: Text,
    pub steps: Text,
    pub verify: Text,
}

/// A string or a list of them: models mix the two up, and either is clear. Blank ones are left out.
#[derive(Debug, Default)]
pub struct Text(pub Vec<String>);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items = match Value::deserialize(deserializer)? {
            Value::Null => Vec::new(),
            Value::Array(items) => items,
            one => vec![one],
        };
        let text = |item: &Value| match item.as_str() {
            Some(text) => Ok(text
                .replace(|c: char| c.is_control() && c != '\n' && c != '\t', "")
                .trim()
                .to_owned()),
            None => Err(serde::de::Error::custom(format!(
                "expected a string, not {}",
                one_line(&item.to_string(), 60)
            ))),
        };
        let texts =
            items.iter().map(text).filter(|text| !text.as_ref().is_ok_and(String::is_empty));
        texts.collect::<Result<_, _>>().map(Self)
    }
}

impl Text {
    pub fn line(&self, max_bytes: usize) -> String {
        one_line(&self.0.join(" "), max_bytes)
    }
}

impl Case {
    pub fn id(&self) -> String {
        self.content.id.0.join(" ")
    }

    fn check(&self) -> Result<()> {
        let Content { id, title, summary, inputs: _, steps, verify, .. } = &self.content;
        let needed = [
            ("id", id),
            ("title", title),
            ("summary", summary),
            ("steps", steps),
            ("verify", verify),
        ];
        let count = match self.action {
            Action::Discard => 0,
            Action::Reuse => 1,
            Action::Wiki => 3,
            Action::Skill => 5,
        };
        for (name, text) in &needed[..count] {
            ensure!(
                !text.0.is_empty(),
                "A result with the action {} needs \"{name}\".",
                serde_json::json!(self.action)
            );
        }
        Ok(())
    }
}

pub fn is_safe_id(id: &str) -> bool {
    let word = |word: &str| {
        !word.is_empty()
            && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    };
    // Windows cannot check out a file with a device's name.
    let device = matches!(
        id.as_bytes(),
        b"con"
            | b"prn"
            | b"aux"
            | b"nul"
            | [b'c', b'o', b'm', b'0'..=b'9']
            | [b'l', b'p', b't', b'0'..=b'9']
    );
    id.len() <= MAX_ID && id.split('-').all(word) && !device
}

/// An error is worded for the model, which gets it with the next try.
pub fn parse(
    reply: &str,
    turns: &[Turn],
    holds_secret: impl Fn(&str) -> bool,
) -> Result<Vec<Case>> {
    #[derive(Deserialize)]
    struct Reply {
        results: Vec<Case>,
    }
    ensure!(reply.len() <= MAX_REPLY_BYTES, "The reply is too long. Write less.");
    let json: Value =
        serde_json::from_str(unwrapped(reply)).context("The reply is not one JSON object")?;
    ensure!(json.is_object(), "The reply is not one JSON object.");
    ensure!(
        !any_text(&json, &holds_secret),
        "The reply holds a secret. Leave out keys, tokens and passwords."
    );
    let cases = Reply::deserialize(json).context("The reply has the wrong shape")?.results;

    let mut open: HashSet<&str> = turns.iter().map(|turn| turn.id.as_str()).collect();
    for case in &cases {
        ensure!(!case.events.is_empty(), "A result has no events.");
        for event in &case.events {
            let known = turns.iter().any(|turn| turn.id == *event);
            ensure!(known, "There is no event {:?} in this batch.", one_line(event, 60));
            ensure!(open.remove(event.as_str()), "The event {event:?} is in more than one result.");
        }
        case.check()?;
    }
    let missing: Vec<_> =
        turns.iter().map(|turn| turn.id.as_str()).filter(|id| open.contains(id)).collect();
    ensure!(missing.is_empty(), "These events have no result: {missing:?}.");
    Ok(cases)
}

/// A server that has no JSON mode passes on the model's thinking and its code fence, and a retry would too.
fn unwrapped(reply: &str) -> &str {
    let thought = reply.trim().strip_prefix("<think>").and_then(|rest| rest.split_once("</think>"));
    let reply = thought.map_or(reply, |(_, rest)| rest).trim();
    let fenced = reply.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    fenced.map_or(reply, |code| code.trim_start_matches(char::is_alphabetic))
}

fn any_text(value: &Value, test: &impl Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => test(text),
        Value::Array(items) => items.iter().any(|item| any_text(item, test)),
        Value::Object(fields) => fields.values().any(|field| any_text(field, test)),
        _ => false,
    }
}
