//! A session as Markdown that only ever grows at its end, so that it can be streamed into a buffer.

use std::collections::HashMap;

use agent::one_line;
use journal::{Answer, Event, Outcome, PageRef, Record, Status, Step, StepStatus};

const USER: &str = "You";
const AGENT: &str = "WorkDSH";

/// A session starts by recalling the whole index, which would fill the screen.
const MAX_NAMED_PAGES: usize = 3;

#[derive(Default)]
pub struct Transcript {
    /// Not taken yet.
    added: String,
    speaker: &'static str,
    /// The last thing written was an item of a list.
    in_list: bool,
    /// The reply so far, as its fragments gave it.
    streamed: String,
    /// The titles of the calls that are running.
    calls: HashMap<String, String>,
    /// How many messages were written when they were sent, and have yet to come back as events.
    echoes: usize,
    seq: Option<i64>,
}

impl Transcript {
    /// Whether a text holds a conversation.
    pub fn is_in(text: &str) -> bool {
        text.lines().any(|line| line.strip_prefix("## ") == Some(USER))
    }

    /// The text that was added since the last call.
    pub fn take(&mut self) -> String {
        printable(&std::mem::take(&mut self.added))
    }

    /// A message that is about to be submitted.
    pub fn sent(&mut self, text: &str) {
        self.echoes += 1;
        self.user(text);
    }

    /// The answer to a message that started no turn.
    pub fn reply(&mut self, text: &str) {
        self.echoes = self.echoes.saturating_sub(1);
        self.paragraph(AGENT, text.trim());
    }

    /// A record that it has already seen is skipped.
    pub fn record(&mut self, record: &Record) {
        if record.seq.is_some() && record.seq <= self.seq {
            return;
        }
        self.seq = self.seq.max(record.seq);
        match &record.event {
            Event::TurnStarted { .. } | Event::Steered { .. } if self.echoes > 0 => {
                self.echoes -= 1
            }
            Event::TurnStarted { resumed: true, .. } => self.item("Resumed"),
            Event::TurnStarted { task: text, .. } | Event::Steered { text, .. } => self.user(text),
            Event::Text { text } => self.stream(text),
            Event::Reply(reply) => {
                // A chat that was opened in mid-reply has missed its start.
                self.streamed.truncate(self.streamed.trim_end().len());
                let rest = reply.text.trim_start().strip_prefix(&self.streamed);
                if rest.is_none() {
                    self.streamed.clear();
                }
                self.stream(rest.unwrap_or(&reply.text));
                self.streamed.clear();
            }
            Event::Retrying { reason, .. } => {
                self.streamed.clear();
                self.item(&format!("Trying again: {}", one_line(reason)));
            }
            Event::ToolStarted { id, name, title, .. } if name != "update_plan" => {
                self.calls.insert(id.clone(), one_line(title));
            }
            Event::ToolFinished { id, status, exit_code, .. } => {
                let Some(title) = self.calls.remove(id) else { return };
                self.item(&match (status, exit_code) {
                    (_, Some(code)) if *code != 0 => format!("✗ {title} (exit status {code})"),
                    (Status::Ok, _) => format!("✓ {title}"),
                    (Status::Failed, _) => format!("✗ {title} (failed)"),
                    (Status::Denied, _) => format!("✗ {title} (denied)"),
                    (Status::Interrupted, _) => format!("✗ {title} (interrupted)"),
                    (Status::Skipped, _) => format!("✗ {title} (skipped)"),
                });
            }
            Event::Plan { steps } => {
                self.paragraph(
                    AGENT,
                    &format!("**Plan**\n{}", steps.iter().map(step).collect::<String>()),
                );
            }
            Event::Approval { question, .. } => {
                self.item(
                    &format!("**Allow this?** {} ({})", question.title, question.reason)
                        .replace('\n', "\n  "),
                );
            }
            Event::Answered { answer, .. } => self.item(&match answer {
                Answer::Once => "Allowed once".into(),
                Answer::Session => "Allowed for this session".into(),
                Answer::No { reason } if reason.is_empty() => "Denied".into(),
                Answer::No { reason } => format!("Denied: {}", one_line(reason)),
            }),
            Event::SaveNeeded { paths } => {
                self.item(&format!("**Save to continue:** {}", paths.join(", ")))
            }
            Event::Compacted { .. } => self.item("Summarised the earlier steps, to make room"),
            Event::Recalled { pages } => self.pages("Recalled", pages),
            Event::Learned { pages } => self.pages("Learned", pages),
            Event::Notice { text } => self.item(text),
            Event::TurnEnded { outcome, text, .. } => {
                (self.streamed, self.calls, self.echoes) = Default::default();
                if *outcome != Outcome::Done {
                    self.paragraph(AGENT, &format!("> {}", text.trim().replace('\n', "\n> ")));
                }
            }
            _ => {}
        }
    }

    fn user(&mut self, text: &str) {
        self.paragraph(USER, text.trim());
    }

    fn stream(&mut self, fragment: &str) {
        let fragment = if self.streamed.is_empty() { fragment.trim_start() } else { fragment };
        // White space is held back until more follows it.
        if fragment.trim().is_empty() {
            self.streamed += fragment;
            return;
        }
        if self.streamed.is_empty() || self.speaker != AGENT || self.in_list {
            self.paragraph(AGENT, "");
        }
        let written = self.streamed.trim_end().len();
        self.streamed += fragment;
        self.added += self.streamed[written..].trim_end();
    }

    fn pages(&mut self, verb: &str, pages: &[PageRef]) {
        if pages.len() > MAX_NAMED_PAGES {
            return self.item(&format!("{verb} {} pages", pages.len()));
        }
        for PageRef { title, path, stale, .. } in pages {
            let note = if *stale { " (stale)" } else { "" };
            self.item(&format!("{verb} [{}](../../{path}){note}", one_line(title)));
        }
    }

    fn item(&mut self, text: &str) {
        if self.in_list {
            self.added += &format!("\n- {text}");
        } else {
            self.paragraph(AGENT, &format!("- {text}"));
        }
        self.in_list = true;
    }

    fn paragraph(&mut self, speaker: &'static str, text: &str) {
        if std::mem::replace(&mut self.speaker, speaker) != speaker {
            self.added += &format!("\n\n## {speaker}");
        }
        self.added += &format!("\n\n{text}");
        self.in_list = false;
    }
}

fn step(Step { step, status, result }: &Step) -> String {
    let (mark, note) = match status {
        StepStatus::Pending => (' ', ""),
        StepStatus::InProgress => (' ', " (now)"),
        StepStatus::Completed => ('x', ""),
        StepStatus::Failed => (' ', " (failed)"),
    };
    let result = if result.is_empty() { String::new() } else { format!(": {}", one_line(result)) };
    format!("\n- [{mark}] {}{note}{result}", one_line(step))
}

/// Without control characters, which a terminal that shows the file would obey.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "")
}
