//! What the model is shown: the batch's turns, and the knowledge nearest to them.

use std::collections::HashSet;

use anyhow::Result;
use files::clip;
use journal::{PageKind, Reply};
use model::Message;
use serde_json::{Value, json};

use crate::queue::Job;
use crate::rank::Query;
use crate::{Forge, Page, layout, lock, recall};

const PROMPT: &str = include_str!("prompts/distil.md");
/// A message and its reply. Small models keep to a shape that they have seen far better than to one described.
const EXAMPLE: &str = include_str!("prompts/example.jsonl");
/// What every request holds.
pub const FIXED_BYTES: usize = PROMPT.len() + EXAMPLE.len();
const MAX_PAGES: usize = 5;
const MAX_SKILLS: usize = 3;
const KNOWLEDGE_BYTES: usize = 16_000;
/// Of a page that is not shown whole.
const EXCERPT_BYTES: usize = 600;

pub struct Request {
    pub system: String,
    pub user: String,
    pub shown: Vec<Shown>,
}

pub struct Shown {
    pub path: String,
    /// Only a page that the model saw whole may be rewritten.
    pub whole: bool,
    pub body: String,
}

impl Request {
    pub fn messages(&self) -> [Message; 4] {
        let (message, reply) = EXAMPLE.split_once('\n').unwrap_or_default();
        let reply = Reply { text: reply.trim().into(), ..Reply::default() };
        [
            Message::System(self.system.clone()),
            Message::User(message.trim().into()),
            Message::Assistant(reply),
            Message::User(self.user.clone()),
        ]
    }

    pub fn bytes(&self) -> usize {
        self.system.len() + EXAMPLE.len() + self.user.len()
    }
}

impl Forge {
    /// `room` is for the user's message, in bytes.
    pub(crate) fn request(&self, job: &Job, room: usize) -> Result<Request> {
        let mut events = Vec::new();
        for mut turn in job.turns.iter().cloned() {
            turn.succeeded.clear();
            turn.fit(room * 2 / 3 / job.turns.len());
            let mut event = serde_json::to_value(&turn)?;
            event["at"] = time(turn.at);
            events.push(event);
        }
        let mut left = room.saturating_sub(json!(events).to_string().len()).min(KNOWLEDGE_BYTES);
        let (mut pages, mut skills, mut shown) = (Vec::new(), Vec::new(), Vec::new());
        for page in self.related(job)? {
            let (list, most) = if page.kind == PageKind::Skill {
                (&mut skills, MAX_SKILLS)
            } else {
                (&mut pages, MAX_PAGES)
            };
            if list.len() < most {
                let whole = page.body.len() <= EXCERPT_BYTES.max(left * 2 / 3);
                let entry = self.describe(&page, whole, job)?;
                let Some(rest) = left.checked_sub(entry.to_string().len()) else { continue };
                left = rest;
                list.push(entry);
                shown.push(Shown { path: page.path, whole, body: page.body });
            }
        }
        let mut system = PROMPT.to_owned();
        if let Some(reason) = &job.last_error {
            system += &format!("\nThe last try failed. Correct this: {reason}\n");
        }
        let user = json!({"events": events, "pages": pages, "skills": skills}).to_string();
        Ok(Request { system, user, shown })
    }

    /// What a refusal named, what the search finds, and then the newest, since a case may be told in other words.
    fn related(&self, job: &Job) -> Result<Vec<Page>> {
        let named = job.last_error.iter().flat_map(|reason| reason.split('`').skip(1).step_by(2));
        let mut paths: Vec<_> = named.filter_map(|id| self.find(id)).collect();
        let mut rankings = Vec::new();
        for turn in &job.turns {
            let commands = Vec::from_iter(turn.succeeded.iter().map(String::as_str)).join(" ");
            let words = [
                clip(&turn.user, 400),
                clip(&commands, 200),
                clip(&turn.paths.join(" "), 200),
                clip(&turn.reply, 400),
            ]
            .join("\n");
            rankings.push(self.nearest(&Query::new(&words), MAX_PAGES)?);
        }
        for place in 0..2 * (MAX_PAGES + MAX_SKILLS) {
            paths.extend(rankings.iter().filter_map(|ranking| ranking.get(place).cloned()));
        }
        paths.extend(self.newest_pages(MAX_PAGES).into_iter().take(MAX_PAGES));
        paths.extend(recall::newest(layout::skills(self.root())).into_iter().take(MAX_SKILLS));
        let mut seen = HashSet::new();
        Ok(self
            .load(paths.into_iter().filter(|path| seen.insert(path.clone())))
            .filter(|page| !page.pointer)
            .collect())
    }

    fn describe(&self, page: &Page, whole: bool, job: &Job) -> Result<Value> {
        let text = self.redact(&page.body);
        let mut entry = json!({
            "id": page.id,
            "title": self.redact(&page.title),
            "summary": self.redact(&page.summary),
            "updated": time(page.updated),
            "text": if whole { &text } else { clip(&text, EXCERPT_BYTES) },
        });
        if whole && !page.cites.is_empty() {
            let cite = |cite: &crate::Cite| json!({"path": cite.path, "quote": self.redact(&cite.quote), "stale": cite.stale});
            entry["cites"] = page.cites.iter().map(cite).collect();
        }
        let succeeded = job.turns.iter().flat_map(|turn| &turn.succeeded);
        if page.kind == PageKind::Wiki && self.is_proven(page.name(), job, succeeded, &page.body)? {
            entry["promotable"] = true.into();
        }
        Ok(entry)
    }

    /// Whether one of the commands that `succeeded` in the job also did so for this page in another session.
    pub(crate) fn is_proven<'a>(
        &self,
        page: &str,
        job: &Job,
        succeeded: impl Iterator<Item = &'a String>,
        procedure: &str,
    ) -> Result<bool> {
        let mut store = lock(&self.queue);
        let mut earlier = store.created()?.prepare_cached(
            "SELECT 1 FROM proofs WHERE page = ? AND session <> ? AND command = ?",
        )?;
        for command in succeeded.filter(|command| crate::proof::proves(command, procedure)) {
            if earlier.exists([page, job.session.as_str(), command])? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn time(milliseconds: i64) -> Value {
    jiff::Timestamp::from_second(milliseconds / 1000).unwrap_or_default().to_string().into()
}
