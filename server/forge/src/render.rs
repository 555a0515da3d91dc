//! The files that the forge writes.

use journal::SessionId;
use serde_json::{Value, json};

use crate::Cite;
use crate::front_matter::compose;
use crate::page::one_line;
use crate::verdict::{Content, Text};

const MAX_KEYWORDS: usize = 30;

/// A case's content, with what the host has added and checked.
pub struct Draft<'a> {
    pub id: &'a str,
    pub content: &'a Content,
    pub cites: Vec<Cite>,
    pub sessions: Vec<SessionId>,
}

impl Draft<'_> {
    pub fn title(&self) -> String {
        self.content.title.line(200)
    }

    fn summary(&self) -> String {
        self.content.summary.line(1000)
    }

    fn keywords(&self) -> Value {
        self.content.keywords.0.iter().take(MAX_KEYWORDS).map(|word| one_line(word, 200)).collect()
    }

    fn cites(&self) -> Value {
        self.cites.iter().map(|cite| json!({"path": cite.path, "quote": cite.quote})).collect()
    }

    /// `follows` names a page that could not be rewritten.
    pub fn page(&self, follows: Option<&str>) -> String {
        let fields = json!({
            "title": self.title(), "summary": self.summary(), "keywords": self.keywords(),
            "sessions": self.sessions, "cites": self.cites(),
        });
        let follows = follows
            .map(|id| format!("This is newer than `{id}`, and adds to it.\n\n"))
            .unwrap_or_default();
        compose(fields, &format!("{}{follows}{}", self.opening(), self.story()))
    }

    pub fn skill(&self) -> String {
        let metadata = json!({
            "title": self.title(), "keywords": self.keywords().to_string(),
            "sessions": json!(self.sessions).to_string(), "cites": self.cites().to_string(),
        });
        let Content { inputs, steps, verify, .. } = self.content;
        let procedure = [
            ("Inputs", list(inputs, false)),
            ("Steps", list(steps, true)),
            ("Verification", list(verify, false)),
        ];
        let body = [self.opening(), procedure.map(section).concat(), self.story()].concat();
        compose(
            json!({"name": self.id, "description": self.summary(), "metadata": metadata}),
            &body,
        )
    }

    /// What is left of a page once it is a skill.
    pub fn pointer(&self) -> String {
        let fields = json!({"title": self.title(), "summary": self.summary(), "skill": self.id, "sessions": self.sessions});
        compose(
            fields,
            &format!(
                "# {}\n\nThis is now the skill [{id}](../../../skills/{id}/SKILL.md).",
                self.title(),
                id = self.id
            ),
        )
    }

    fn opening(&self) -> String {
        format!("# {}\n\n{}\n\n", self.title(), self.summary())
    }

    fn story(&self) -> String {
        let Content { goal, feedback, evidence, decisions, outcome, blockers, next, .. } =
            self.content;
        let parts = [
            ("Goal", goal),
            ("The user's corrections", feedback),
            ("Evidence", evidence),
            ("Decisions", decisions),
            ("Outcome", outcome),
            ("Blockers", blockers),
            ("Where to continue", next),
        ];
        let prose =
            |text: &Text| if let [one] = &text.0[..] { one.clone() } else { list(text, false) };
        parts.map(|(heading, text)| section((heading, prose(text)))).concat()
    }
}

fn section((heading, text): (&str, String)) -> String {
    if text.is_empty() { text } else { format!("## {heading}\n\n{text}\n\n") }
}

fn list(items: &Text, numbered: bool) -> String {
    let item = |(number, text): (usize, &String)| {
        let mark = if numbered { format!("{number}. ") } else { "- ".into() };
        format!("{mark}{}", text.replace('\n', &format!("\n{:1$}", "", mark.len())))
    };
    (1..).zip(&items.0).map(item).collect::<Vec<_>>().join("\n")
}
