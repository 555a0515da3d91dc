//! Events as the lines that a person reads.

use std::time::Instant;

use console::{Style, style};
use journal::{Answer, Event, Outcome, PageRef, Question, Record, Status, Step, StepStatus, Usage};

use super::excerpt::{self, cut};
use super::figures::{count, duration};
use super::markdown::{render, wrap};
use super::stream::Stream;
use crate::output::inert;

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];

/// How the model's replies are shown.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Replies {
    /// As they come, with their reasoning.
    #[default]
    Streamed,
    /// Without the answer, which goes elsewhere.
    Interim,
    /// Whole, with the tasks and the questions between them.
    Replayed,
}

#[derive(Default)]
pub struct Transcript {
    replies: Replies,
    pub width: usize,
    settled: String,
    /// Whether the last line is an item of a list of tool calls and notices. Nothing at the start.
    in_list: Option<bool>,
    stream: Option<Stream>,
    /// The tool calls that have not finished: id, title and last line of output.
    running: Vec<(String, String, String)>,
    began: i64,
}

impl Transcript {
    pub fn new(replies: Replies, width: usize) -> Self {
        Self { replies, width, ..Self::default() }
    }

    /// The lines that are final, since the last call.
    pub fn take(&mut self) -> String {
        std::mem::take(&mut self.settled)
    }

    pub fn add(&mut self, record: &Record) {
        let (streams, replays) =
            (self.replies == Replies::Streamed, self.replies == Replies::Replayed);
        match &record.event {
            Event::TurnStarted { task, resumed, .. } => {
                self.began = record.at;
                match (resumed, replays) {
                    (true, _) => self.note(&format!("Resuming: {}", project::one_line(task))),
                    (_, true) => self.message(task),
                    _ => {}
                }
            }
            Event::Steered { text, .. } if replays => self.message(text),
            Event::Text { text } if streams => self.fragment(text, false),
            Event::Reasoning { text } if streams => self.fragment(text, true),
            Event::Reply(_) if streams => self.end_stream(),
            Event::Reply(reply) if replays || !reply.calls.is_empty() => self.markdown(&reply.text),
            Event::Retrying { reason, seconds } => {
                self.end_stream();
                self.warn(&format!("{reason} Trying again in {}.", duration(seconds * 1e3)));
            }
            Event::ToolStarted { id, title, .. } => {
                self.running.push((id.clone(), title.clone(), String::new()))
            }
            Event::ToolProgress { id, text } => {
                if let Some(call) = self.running.iter_mut().find(|call| call.0 == *id) {
                    call.2 = text.trim_end().rsplit(['\n', '\r']).next().unwrap_or_default().into();
                }
            }
            Event::ToolFinished { .. } => self.tool(&record.event),
            Event::Plan { steps } => self.plan(steps),
            Event::Approval { question, .. } if replays => self.question(question),
            Event::Answered { answer: Answer::Once, .. } => self.note("Allowed once."),
            Event::Answered { answer: Answer::Session, .. } => {
                self.note("Allowed for this session.")
            }
            Event::SaveNeeded { paths } => {
                self.warn(&format!("Save {} to go on.", paths.join(", ")))
            }
            Event::Compacted { .. } => {
                self.note("Summarised the earlier conversation to make room.")
            }
            Event::Undone { paths, .. } if replays => {
                self.note(&format!("Undone: {}", paths.join(", ")))
            }
            Event::Recalled { pages } => self.pages("Recalled", pages),
            Event::Learned { pages } => self.pages("Learned", pages),
            Event::Notice { text } => self.warn(text),
            Event::TurnEnded { outcome, text, rounds, usage: Usage { input, cached, output } } => {
                self.end_stream();
                self.running.clear();
                match outcome {
                    Outcome::Done => {}
                    Outcome::Failed => self.error(text),
                    _ => self.warn(text),
                }
                if *rounds > 0 {
                    let (time, rounds) = (
                        duration((record.at - self.began) as f64),
                        count(*rounds as usize, "round"),
                    );
                    let tokens = format!("{input} tokens in ({cached} cached), {output} out");
                    let summary =
                        format!("{time} · {rounds} · {tokens} · session {}", record.session);
                    self.paragraph(&wrap(&style(summary).dim().to_string(), 0, self.width));
                }
            }
            _ => {}
        }
    }

    /// The lines that may still change.
    pub fn live(&self) -> Vec<String> {
        self.stream.as_ref().map(|stream| stream.preview(self.width)).unwrap_or_default()
    }

    /// What is going on, with a spinner. `keys` says what the user can do about it.
    pub fn activity(&self, since: Instant, keys: &str) -> Vec<String> {
        let elapsed = since.elapsed();
        let spinner = style(SPINNER[(elapsed.as_millis() / 100) as usize % SPINNER.len()]).cyan();
        let mut lines = Vec::new();
        for (_, title, progress) in &self.running {
            lines.push(format!("{spinner} {}", cut(title, self.width)));
            lines.extend(
                (!progress.is_empty())
                    .then(|| format!("  {}", style(cut(progress, self.width)).dim())),
            );
        }
        let lead = if lines.is_empty() { format!("{spinner} Working") } else { " ".into() };
        lines.push(format!("{lead} {}", style(format!("{} s · {keys}", elapsed.as_secs())).dim()));
        lines
    }

    /// What the user said.
    pub fn message(&mut self, text: &str) {
        self.paragraph(&format!(
            "{} {}\n",
            style('›').cyan().bold(),
            inert(text).replace('\n', "\n  ")
        ));
    }

    pub fn markdown(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.paragraph(&render(text.trim_end(), self.width));
        }
    }

    /// Every character of it, with a bar beside each line so that none can pass for ours.
    pub fn question(&mut self, Question { title, reason, .. }: &Question) {
        let bar = style('┃').yellow();
        let rows = |text: &str, look: Style| -> String {
            let text = inert(text);
            let rows: String =
                text.lines().map(|line| wrap(line, 0, self.width.saturating_sub(2))).collect();
            rows.lines().map(|row| format!("{bar} {}\n", look.apply_to(row))).collect()
        };
        let lines = rows(title, Style::new().bold()) + &rows(reason, Style::new());
        self.paragraph(&lines);
    }

    pub fn note(&mut self, text: &str) {
        self.item(style('·').dim(), &style(inert(text)).dim().to_string());
    }

    pub fn warn(&mut self, text: &str) {
        self.item(style('!').yellow().bold(), &inert(text));
    }

    pub fn error(&mut self, text: &str) {
        self.item(style('✗').red().bold(), &inert(text));
    }

    /// Leaves an empty line before whatever comes next.
    pub fn gap(&mut self) {
        if self.in_list.take().is_some() {
            self.settled += "\n";
        }
    }

    fn paragraph(&mut self, lines: &str) {
        self.gap();
        self.settled += lines;
        self.in_list = Some(false);
    }

    fn item(&mut self, mark: impl std::fmt::Display, styled: &str) {
        if self.in_list.replace(true) == Some(false) {
            self.settled += "\n";
        }
        for line in format!("{mark} {}", styled.replace('\n', "\n  ")).lines() {
            self.settled += &wrap(line, 2, self.width);
        }
    }

    fn fragment(&mut self, text: &str, is_reasoning: bool) {
        if self.stream.as_ref().is_none_or(|stream| stream.is_reasoning != is_reasoning) {
            if text.trim().is_empty() {
                return;
            }
            self.end_stream();
            self.paragraph("");
            self.stream = Some(Stream::new(is_reasoning));
            return self.fragment(text.trim_start_matches('\n'), is_reasoning);
        }
        self.settled.extend(self.stream.as_mut().map(|stream| stream.push(text, self.width)));
    }

    fn end_stream(&mut self) {
        self.settled.extend(self.stream.take().map(|stream| stream.rest(self.width)));
    }

    fn tool(&mut self, finished: &Event) {
        let Event::ToolFinished { id, name, status, output, ms, exit_code, diff } = finished else {
            return;
        };
        let call = self
            .running
            .iter()
            .position(|call| call.0 == *id)
            .map(|index| self.running.remove(index));
        let mark = match status {
            Status::Ok if name == "update_plan" => return,
            Status::Ok => style('✓').green(),
            Status::Failed => style('✗').red(),
            Status::Denied | Status::Interrupted | Status::Skipped => style('–').yellow(),
        };
        let title = call.map_or(name.clone(), |call| call.1);
        let time = if *ms > 0.0 { duration(*ms) } else { String::new() };
        self.item(mark, &format!("{}  {}", inert(&title), style(time).dim()));

        self.settled += &match diff {
            Some(diff) => excerpt::of_diff(diff, self.width),
            None if exit_code.is_some() => excerpt::of_command(output, self.width),
            None if *status != Status::Ok => excerpt::of_error(output, self.width),
            None => return,
        };
    }

    fn plan(&mut self, steps: &[Step]) {
        self.item(style('≡').cyan(), "Plan");
        for Step { step, status, result } in steps {
            let (mark, look) = match status {
                StepStatus::Pending => (style('○').dim(), Style::new()),
                StepStatus::InProgress => (style('●').cyan(), Style::new().bold()),
                StepStatus::Completed => (style('✓').green(), Style::new()),
                StepStatus::Failed => (style('✗').red(), Style::new()),
            };
            let result = if result.is_empty() { String::new() } else { format!(": {result}") };
            let line =
                format!("  {mark} {}{}", look.apply_to(inert(step)), style(inert(&result)).dim());
            self.settled += &wrap(&line, 4, self.width);
        }
    }

    fn pages(&mut self, verb: &str, pages: &[PageRef]) {
        for PageRef { title, path, stale, .. } in pages {
            let remark = format!("{}{}", inert(path), if *stale { " (stale)" } else { "" });
            self.item(
                style('◆').magenta(),
                &format!("{verb} {}  {}", inert(title), style(remark).dim()),
            );
        }
    }
}
