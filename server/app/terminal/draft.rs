//! The line that the user types during a turn: a message for the agent, or the answer to its question.
//!
//! Keys that were meant for a message must never answer. So a question is put only once the line is empty and the
//! keyboard has been still, and one key answers it only if no other follows, as one would in "you forgot…".

use std::time::{Duration, Instant};

use console::style;
use journal::{Answer, Question};

use super::keys::Key;
use crate::output::inert;

const STILL: Duration = Duration::from_millis(700);
/// A longer question may have scrolled out of sight.
const LONG_QUESTION: usize = 15;

#[derive(Debug, PartialEq)]
pub enum Intent {
    Send(String),
    /// Show the question: keys answer it from now on.
    Ask(Question),
    Answer(String, Answer),
    Cancel,
}

#[derive(Default)]
pub struct Draft {
    pub text: String,
    last_key: Option<(Key, Instant)>,
    question: Option<(String, Question, Stage)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Held,
    Asked,
    Refused,
}

impl Draft {
    pub fn hold(&mut self, id: String, question: Question) {
        self.question = Some((id, question, Stage::Held));
    }

    /// The turn is over. Half an answer is no message.
    pub fn drop_question(&mut self) {
        if self.question.take().is_some_and(|(.., stage)| stage != Stage::Held) {
            self.text.clear();
        }
    }

    pub fn has_question(&self) -> bool {
        self.question.is_some()
    }

    pub fn press(&mut self, key: Key, now: Instant) -> Option<Intent> {
        self.last_key = Some((key, now));
        match key {
            Key::Typed(character) | Key::Pasted(character) => self.text.push(character),
            Key::Backspace => _ = self.text.pop(),
            Key::EraseWord => {
                self.text.truncate(self.text.trim_end().rfind(' ').map_or(0, |space| space + 1))
            }
            Key::EraseLine => self.text.clear(),
            Key::Enter => return self.enter(),
            Key::Escape => return Some(Intent::Cancel),
            Key::EndOfInput if self.has_question() => return Some(Intent::Cancel),
            Key::EndOfInput | Key::Other => {}
        }
        None
    }

    /// What follows from no key being pressed.
    pub fn wait(&mut self, now: Instant) -> Option<Intent> {
        if self.last_key.is_some_and(|(_, at)| now - at < STILL) {
            return None;
        }
        match (self.question.as_mut()?, self.last_key) {
            ((_, question, stage @ Stage::Held), _) if self.text.is_empty() => {
                *stage = Stage::Asked;
                Some(Intent::Ask(question.clone()))
            }
            ((.., Stage::Asked), Some((Key::Typed('y' | 'a' | 'n'), _)))
                if self.text.len() == 1 =>
            {
                self.enter()
            }
            _ => None,
        }
    }

    fn enter(&mut self) -> Option<Intent> {
        let text = std::mem::take(&mut self.text).trim().to_owned();
        let answer =
            match (self.question.as_mut().map(|(.., stage)| stage), text.to_lowercase().as_str()) {
                (Some(Stage::Refused), _) => Answer::No { reason: text },
                (_, "") => return None,
                (None | Some(Stage::Held), _) => return Some(Intent::Send(text)),
                (_, "y" | "yes") => Answer::Once,
                (_, "a") => Answer::Session,
                (Some(stage), "n" | "no") => {
                    *stage = Stage::Refused;
                    return None;
                }
                _ => Answer::No { reason: text },
            };
        self.question.take().map(|(id, ..)| Intent::Answer(id, answer))
    }

    /// What the keys do now, if there is a question.
    pub fn help(&self) -> Option<String> {
        let (_, question, stage) = self.question.as_ref()?;
        let [y, a, n] = ["y", "a", "n"].map(|key| style(key).yellow().bold());
        Some(match stage {
            Stage::Held if self.text.is_empty() => return None,
            Stage::Held => {
                style("A question waits. Send or erase your line to see it.").yellow().to_string()
            }
            Stage::Asked => {
                let length =
                    Some(question.title.lines().count()).filter(|lines| *lines > LONG_QUESTION);
                let length = length.map(|lines| format!(" all {lines} lines")).unwrap_or_default();
                format!("Allow{length}?  {y} once   {a} for this session   {n} no")
            }
            Stage::Refused => "Tell the agent why not, or just press Enter.".into(),
        })
    }

    /// The end of the text, on one line.
    pub fn line(&self, width: usize) -> String {
        let mut room = width.saturating_sub(3);
        let fits = |(_, character): &(usize, char)| {
            let needed = console::measure_text_width(character.encode_utf8(&mut [0; 4])).max(1);
            room.checked_sub(needed).map(|left| room = left).is_some()
        };
        let start = self
            .text
            .char_indices()
            .rev()
            .take_while(fits)
            .last()
            .map_or(self.text.len(), |(at, _)| at);
        format!(
            "{} {}",
            style('›').cyan().bold(),
            inert(&self.text[start..]).replace('\n', "↵").replace('\t', " ")
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `?` is a question from the agent, `_` a pause, `$` Enter, `<` Backspace, `.` the end of input, and `Y` a pasted y.
    fn outcome(script: &str) -> String {
        let (mut draft, mut now, mut seen) = (Draft::default(), Instant::now(), Vec::new());
        for step in script.chars() {
            now += if step == '_' { STILL } else { STILL / 4 };
            let pressed = match step {
                '?' => {
                    let [title, reason, scope] = Default::default();
                    draft.hold(String::new(), Question { title, reason, scope });
                    None
                }
                '_' => None,
                '$' => draft.press(Key::Enter, now),
                '<' => draft.press(Key::Backspace, now),
                '.' => draft.press(Key::EndOfInput, now),
                'Y' => draft.press(Key::Pasted('y'), now),
                key => draft.press(Key::Typed(key), now),
            };
            seen.extend(pressed.or_else(|| draft.wait(now)).map(|intent| match intent {
                Intent::Ask(_) => "asked".into(),
                Intent::Send(text) => format!("sent {text}"),
                Intent::Answer(_, Answer::No { reason }) => format!("no: {reason}"),
                Intent::Answer(_, answer) => format!("{answer:?}"),
                Intent::Cancel => "cancelled".into(),
            }));
        }
        seen.join(", ")
    }

    #[test]
    fn only_a_key_that_was_meant_as_an_answer_is_one() {
        for (script, expected) in [
            ("?y_", "asked, Once"),
            ("?yes$", "asked, Once"),
            ("?a_", "asked, Session"),
            ("?n_$", "asked, no: "),
            ("?n_y_$", "asked, no: y"),
            ("?you forgot$", "asked, no: you forgot"),
            ("?and_", "asked"),
            ("?yo<_", "asked"),
            ("?Y_", "asked"),
            ("?$_$_", "asked"),
            ("?y._", "asked, cancelled"),
            ("y?__", ""),
            ("y_?$_", "sent y, asked"),
            ("wh?_y_$_", "sent why, asked"),
            ("go$?y$_", "sent go, sent y, asked"),
            ("?y$?y$_", "asked, Once, sent y, asked"),
        ] {
            assert_eq!(outcome(script), expected, "{script}");
        }
    }
}
