//! Queueing finished turns, each as one bounded event with no secret in it.

use std::collections::{BTreeSet, HashMap, VecDeque};

use anyhow::Result;
use files::{clip, clip_middle};
use journal::{Event, Handover, Outcome, Status};
use rusqlite::params;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Forge, Settings, lock, proof};

const MAX_TOOLS: usize = 60;
const MAX_PATHS: usize = 30;
const MAX_COMMANDS: usize = 100;
const REMEMBER: [&str; 7] =
    ["remember:", "remember：", "remember,", "remember that ", "remember this", "记住", "请记住"];

/// A turn as it is queued. All but `succeeded` goes to the model.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Turn {
    pub id: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub remember: bool,
    /// The task, and what the user wrote while it ran.
    pub user: String,
    pub tools: VecDeque<Evidence>,
    pub paths: Vec<String>,
    pub reply: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unfinished: bool,
    /// The signatures of the commands that exited with 0.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub succeeded: BTreeSet<String>,
    #[serde(skip)]
    pub at: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Evidence {
    tool: String,
    input: String,
    status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    exit_code: Option<i32>,
    output: String,
}

impl Turn {
    /// Cuts it down to about `max_bytes` of JSON, the least telling first.
    pub fn fit(&mut self, max_bytes: usize) {
        let size = |turn: &Self| {
            let extra: usize = turn.succeeded.iter().map(String::len).sum();
            serde_json::to_string(turn).map_or(0, |json| json.len() - extra)
        };
        let mut share = max_bytes;
        while size(self) > max_bytes && share > 20 {
            if share > max_bytes / 4 || self.tools.is_empty() && self.paths.is_empty() {
                share = share * 3 / 4;
                self.user = clip_middle(&self.user, share * 3 / 2).into_owned();
                self.reply = clip_middle(&self.reply, share).into_owned();
            } else if self.drop_tool().is_none() {
                self.paths.pop();
            }
        }
    }

    /// The oldest of the calls that only looked goes first; commands and edits go last.
    fn drop_tool(&mut self) -> Option<Evidence> {
        let looked = |call: &Evidence| call.exit_code.is_none() && !call.output.contains("@@");
        self.tools.remove(self.tools.iter().position(looked).unwrap_or(0))
    }
}

impl Forge {
    /// Queues the turns that the journal has not handed over yet. Doing so twice queues nothing twice.
    pub fn capture(&self, settings: &Settings) -> Result<()> {
        for handover in self.journal.handovers(self.root())? {
            if settings.enabled {
                lock(&self.queue).created()?;
                let turn = self.read_turn(&handover, settings)?;
                let sql = "INSERT OR IGNORE INTO turns (id, owner, session, at, urgent, data) VALUES (?, ?, ?, ?, ?, ?)";
                let (session, data) = (handover.session.as_str(), serde_json::to_string(&turn)?);
                lock(&self.queue).created()?.execute(
                    sql,
                    params![turn.id, self.owner(), session, turn.at, turn.remember, data],
                )?;
            }
            self.journal.handed_over(&handover)?;
        }
        Ok(())
    }

    fn read_turn(
        &self,
        Handover { session, events }: &Handover,
        settings: &Settings,
    ) -> Result<Turn> {
        let replay = |visit: &mut dyn FnMut(Event, i64)| {
            self.journal.replay(session, events.start() - 1, |record| {
                if record.seq.is_some_and(|seq| events.contains(&seq)) {
                    visit(record.event, record.at);
                }
            })
        };
        // A value may stand bare before the line that shows it to be a secret.
        replay(&mut |event, _| match event {
            Event::TurnStarted { task, context, .. } | Event::Steered { text: task, context } => {
                self.redactor.learn(&format!("{task}\n{context}"))
            }
            Event::TurnEnded { text, .. } | Event::ToolFinished { output: text, .. } => {
                self.redactor.learn(&text);
            }
            Event::ToolStarted { arguments, .. } => {
                let values = arguments
                    .as_object()
                    .into_iter()
                    .flatten()
                    .filter_map(|(_, value)| value.as_str());
                values.for_each(|text| self.redactor.learn(text));
            }
            _ => {}
        })?;

        let mut turn = Turn { id: format!("{session}-{}", events.end()), ..Turn::default() };
        let mut calls: HashMap<String, (Value, String)> = HashMap::new();
        let preview = |text: &str| {
            clip_middle(self.redact(text).trim(), settings.tool_preview_chars).into_owned()
        };
        replay(&mut |event, at| match event {
            Event::TurnStarted { task: text, resumed: false, .. } | Event::Steered { text, .. } => {
                let opening = clip(text.trim_start(), 20).to_lowercase();
                turn.remember |= REMEMBER.iter().any(|word| opening.starts_with(word));
                turn.user = format!("{}\n\n{}", turn.user, self.redact(&text)).trim().to_owned();
            }
            Event::ToolStarted { id, arguments, title, .. } => {
                _ = calls.insert(id, (arguments, title))
            }
            Event::ToolFinished { id, name, status, mut output, exit_code, diff, .. } => {
                let (arguments, title) = calls.remove(&id).unwrap_or_default();
                let field = |key: &str| arguments.get(key).and_then(Value::as_str);
                if let Some(path) = field("path") {
                    let shown = self.workspace.relative(path.as_ref());
                    if turn.paths.len() < MAX_PATHS && !turn.paths.contains(&shown) {
                        turn.paths.push(preview(&shown));
                    }
                }
                if let (Some(line), Some(0)) = (field("command"), exit_code) {
                    let room = MAX_COMMANDS.saturating_sub(turn.succeeded.len());
                    turn.succeeded
                        .extend(proof::signatures(&self.redact(line)).into_iter().take(room));
                }
                // The user may have shown the model a secrets file. That was no yes to storing it.
                if field("path").is_some_and(|path| self.workspace.is_secret(path.as_ref())) {
                    output = files::MASK.into();
                } else if let Some(diff) = diff {
                    output = diff[diff.find("@@").unwrap_or(0)..].to_owned();
                }
                // A title was cut to length, perhaps in the middle of a secret.
                let input = ["command", "path", "content", "pattern", "query", "id"]
                    .into_iter()
                    .find_map(field);
                let input = input.map_or_else(
                    || if arguments.is_null() { title } else { arguments.to_string() },
                    String::from,
                );
                turn.tools.push_back(Evidence {
                    tool: name,
                    input: preview(&input),
                    status,
                    exit_code,
                    output: preview(&output),
                });
                if turn.tools.len() > MAX_TOOLS {
                    turn.drop_tool();
                }
            }
            Event::TurnEnded { outcome, text, .. } => {
                (turn.reply, turn.unfinished, turn.at) =
                    (self.redact(&text), outcome != Outcome::Done, at);
            }
            _ => {}
        })?;
        turn.fit(settings.candidate_chars);
        Ok(turn)
    }
}
